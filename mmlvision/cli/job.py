"""Runs a task over many inputs: through the workers, to the table, the other files and the summary."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mmlvision.cli.guard import Guard, check_distinct
from mmlvision.cli.inputs import fingerprint, has_changed, list_inputs
from mmlvision.cli.journal import Entry, Journal, journal_path
from mmlvision.cli.messages import explain, progress_bar, say
from mmlvision.cli.outputs import encoded, is_stream, real_path, whole_file
from mmlvision.cli.products import Products, Writer
from mmlvision.cli.startup import end_loading
from mmlvision.cli.streams import check_standard_output, print_data
from mmlvision.cli.summary import Record, say_summary, summary_table
from mmlvision.cli.table import Table, is_resumable, open_table, outdated_path
from mmlvision.cli.task import Report, Task
from mmlvision.cli.work import Reports, on_cluster, on_this_machine
from mmlvision.io.frames import Frame
from mmlvision.results.kinds import counted
from mmlvision.threads import thread_count

Write = Callable[[bytes, Entry], None]  # takes a frame's rows, and what the journal keeps of it


class Request(NamedTuple):
    """The arguments that every job takes."""

    sources: Sequence[str]
    others: Sequence[str]  # files that are read too, and so never written over
    output: Path | None
    summary: Path | None
    resume: bool
    overwrite: bool
    quiet: bool
    threads: int | None
    scheduler: str | None


class Job:
    def __init__(self, request: Request, task: Task) -> None:
        self.request, self.task = request, task
        self.records = list_inputs(request.sources, task, request.quiet)
        self.files_by_key = {record.key: file for file, record in self.records.items()}
        self.guard = Guard([*self.records, *request.others], request.overwrite)
        self.products = {
            product.name: Products(product, target, request.sources, len(self.records), self.guard)
            for product, target in task.targets.items()
        }
        self.following = None
        if getattr(task, "track", False):
            from mmlvision.cli.tracks import Following

            self.following = Following(list(self.records))
        self.dimensions: int | None = None  # of the points in the table
        self.started = False  # whether any frame is done, so that the table has its header
        self.just_resumed = False
        # Excel takes a CSV file for UTF-8 only if it has this mark, and other readers are happier without.
        self.mark = "\ufeff" if request.output and not all(map(str.isascii, self.records)) else ""

    def run(self) -> bool:
        """Whether every file was read."""
        request = self.request
        self.check_outputs()
        places = {file: place for place, file in enumerate(self.records)}
        # Rows on a terminal show the progress themselves.
        wanted = not request.quiet and (request.output is not None or not sys.stdout.isatty())
        with (
            self.table() as write,
            contextlib.closing(self.reports()) as reports,
            progress_bar(len(places), wanted) as advance,
        ):
            for frame, wait in reports:
                if report := self.collect(frame, wait):
                    self.store(frame, report, write)
                end_loading()
                advance(places[str(frame.source)] + (frame.number is None))
        if request.summary and (self.started or is_stream(request.summary) or not os.path.exists(request.summary)):
            with whole_file(request.summary) as file:
                file.write(encoded(self.mark + summary_table(self.records, self.task.counted_kinds)))
        if not request.quiet:
            say_summary(self.records)
            for name, products in self.products.items():
                if not products.named:
                    say(f"The {name} files are in {products.target}")
        return not any(record.error for record in self.records.values())

    def check_outputs(self) -> None:
        request = self.request
        named = [products.target for products in self.products.values() if products.named]
        folders = {real_path(products.target) for products in self.products.values() if not products.named}
        check_distinct(
            [request.output, request.output and journal_path(request.output), request.summary, *named, *folders]
        )
        begun = bool(request.output and is_resumable(request.output))
        self.just_resumed = continuing = request.resume and begun
        if not request.output:
            check_standard_output()
        else:
            resumable = ", or --resume to finish it" if begun else ""
            self.guard.check(request.output, may_exist=continuing, other_way=resumable)
            self.guard.check(journal_path(request.output), may_exist=True)
        if request.summary:
            self.guard.check(request.summary, may_exist=continuing)
        for products, file in itertools.product(self.products.values(), () if continuing else self.records):
            products.check(file)

    def settings(self) -> Entry:
        """All that decides what is written. A job is resumed only with the same."""
        settings, summary = self.task.settings() | {"format": self.task.style}, self.request.summary
        settings |= {name: [str(real_path(it.target)), str(it.root)] for name, it in self.products.items()}
        return settings | {"summary": summary and str(real_path(summary))}

    @contextlib.contextmanager
    def table(self) -> Iterator[Write]:
        request = self.request
        if request.output is None:
            yield lambda rows, _: print_data(rows)
        elif is_stream(request.output):
            with whole_file(request.output) as stream:
                yield lambda rows, _: stream.writelines([rows])
        else:
            with open_table(request.output, request.resume) as table:
                if request.resume:
                    self.recall(table.journal)
                    self.forget_changed_files(table)
                else:
                    table.journal.start(self.settings(), request.overwrite)
                yield table.journal.add

    def file_of(self, entry: Entry) -> str | None:
        """The input that a journal's entry is of. A file that has moved with the job's folder is known by its name."""
        if entry["key"] in self.files_by_key:
            return self.files_by_key[entry["key"]]
        return entry["file"] if entry["file"] in self.records and not os.path.exists(entry["key"]) else None

    def recall(self, journal: Journal) -> None:
        """Marks the finished frames."""
        unchecked = set()
        for entry in journal.resume(self.settings(), self.request.overwrite):
            file, self.dimensions = self.file_of(entry), entry.get("dimensions", self.dimensions)
            if self.following and "tracks" in entry:
                self.following.recall(file, entry["tracks"])
            if entry.get("outdated"):
                if file:
                    self.records[file].outdated = True
                continue
            if file:
                self.records[file].add(entry)
                self.records[file].fingerprint = entry.get("fingerprint")
            if not (file and "fingerprint" in entry):
                unchecked.add(entry["file"])
        if unchecked:
            say(
                f"{journal.path} keeps the rows of {counted(len(unchecked), 'file')}, such as {min(unchecked)}, "
                "that cannot be checked for changes: no longer among the inputs, or measured by version 0.1.0"
            )
        self.started = not journal.empty
        if self.started and self.task.style == "csv":
            self.task = replace(self.task, header=tuple(journal.first_line().decode("utf-8-sig").rstrip().split(",")))
        self.guard.overwrite |= journal.overwrite

    def forget_changed_files(self, table: Table) -> None:
        changed = {file: record.key for file, record in self.records.items() if has_changed(file, record)}
        if not changed:
            return
        self.guard.check(outdated_path(table.path), may_exist=True)
        header = table.journal.first_line() if self.task.header else b""
        table.set_aside(lambda entry: self.file_of(entry) in changed, header, self.settings())
        for file, key in changed.items():
            self.records[file] = Record(key, outdated=True)
            say(f"{file} has changed, and is measured again. Its earlier rows are in {outdated_path(table.path)}")

    def frames_left(self, file: str) -> Iterator[Frame]:
        record = self.records[file]
        try:
            if self.request.output and not record.fingerprint:
                record.fingerprint = fingerprint(file)
        except OSError as error:
            return iter([Frame(file, None, error)])
        return self.task.frames(file, record.frames - record.undrawn)

    def reports(self) -> Reports:
        frames = itertools.chain.from_iterable(map(self.frames_left, self.records))
        if self.request.scheduler:
            return on_cluster(self.task, frames, self.request.scheduler)
        return on_this_machine(self.task, frames, thread_count(self.request.threads))

    def collect(self, frame: Frame, wait: Callable[[], Report]) -> Report | None:
        """A frame's report. If it failed, it is named and skipped; if the workers are gone, the job ends."""
        file = str(frame.source)
        try:
            return self.fitted_in(frame, wait())
        except (BrokenExecutor, CancelledError) as error:
            raise OSError(f"a worker was lost at or soon after {file}") from error
        except Exception as error:
            self.fail(frame, explain(error).removeprefix(f"{file}: ").removeprefix(f"{Path(file)}: "))
            return None

    def fitted_in(self, frame: Frame, report: Report) -> Report:
        """A report as the table takes it, after those before it."""
        dimensions = report.notes.get("dimensions")
        if report.text.header and self.dimensions not in (None, dimensions):
            others = f"the table's columns are those for {self.dimensions}"
            raise ValueError(f"it has {dimensions} coordinates, and {others}. See --columns, or use --format jsonl")
        self.dimensions = dimensions
        if self.following and (frame.number or 0) not in self.records[str(frame.source)].frames:
            return self.following.with_ids(frame, report, self.task)
        return report

    def fail(self, frame: Frame, reason: str) -> None:
        self.records[str(frame.source)].error = reason
        say(f"Error: {frame.source}{'' if frame.number is None else f', frame {frame.number}'}: {reason}")

    def store(self, frame: Frame, report: Report, write: Write) -> None:
        record, number = self.records[str(frame.source)], frame.number or 0
        undrawn = False in [self.save(frame, name, writer) for name, writer in report.products.items()]
        rows, shapes = ("", {}) if number in record.frames else (report.text.rows, report.shapes)
        header = self.mark + report.text.header if report.text.header and not self.started else ""
        entry: Entry = {"file": frame.source, "key": record.key, "frame": number, "shapes": shapes}
        entry |= report.notes | {"fingerprint": record.fingerprint, "undrawn": undrawn}
        write(encoded(header + rows), entry)
        self.started, self.just_resumed = True, False
        record.add(entry)

    def save(self, frame: Frame, name: str, writer: Writer | Exception) -> bool:
        """Whether all went well. A failed overlay, or the like, costs the frame none of its rows."""
        file = str(frame.source)
        try:
            if isinstance(writer, Exception):
                raise writer
            self.products[name].save(file, frame.number, writer, self.just_resumed or self.records[file].outdated)
        except Exception as error:
            self.fail(frame, f"no {name}: {explain(error)}")
            return False
        return True
