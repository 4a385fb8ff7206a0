"""Gives the rows of `detect --track` their ids, in order, as the workers' reports come in."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmlvision.cli.formats import Table, as_text
from mmlvision.cli.task import Report, Task
from mmlvision.io.frames import Frame
from mmlvision.results.tracks import SEEN, Tracker


class Sightings(NamedTuple):
    tables: list[Table]
    seen: np.ndarray
    image_shape: tuple[int, int]


class Following:
    """A video or a stack is one sequence, and so are the pictures of one folder. No id is given out twice."""

    def __init__(self, files: list[str]) -> None:
        self.places, self.tracker = {file: place for place, file in enumerate(files)}, Tracker()
        self.latest: tuple[str, int | None, tuple[int, ...]] | None = None  # file, frame and size

    def goes_on(self, file: str, number: int | None) -> bool:
        """A frame that is done out of its turn, since it failed before or has changed, starts afresh."""
        if self.latest is None:
            return False
        before, its_number, _ = self.latest
        if number is None or its_number is None:
            alike = number == its_number and Path(file).parent == Path(before).parent
            return alike and self.places[before] < self.places[file]
        return file == before and its_number < number

    def with_ids(self, frame: Frame, report: Report, task: Task) -> Report:
        (tables, seen, size), file = report.sightings, str(frame.source)
        if not self.goes_on(file, frame.number):
            self.tracker = Tracker(count=self.tracker.count)
        elif self.latest and size != self.latest[2]:
            raise ValueError(f"--track needs frames of one size, {self.latest[2]}; this has {size}")
        ids, self.latest = iter(self.tracker.follow(seen, size).tolist()), (file, frame.number, size)
        tables = [(kind, columns | {"id": [next(ids) for _ in columns["bits"]]}) for kind, columns in tables]
        text = as_text(tables, task.style, file, frame.number, picture=True, header=task.header)
        alive = {name: self.tracker.tracks[name].tolist() for name in SEEN.names or ()}
        state = {"frame": frame.number, "size": size, "count": self.tracker.count, "alive": alive}
        return report._replace(text=text, notes={"tracks": state})

    def recall(self, file: str | None, state: dict[str, Any]) -> None:
        """Takes up what the journal says of the tracks after a frame."""
        self.tracker, self.latest = Tracker(count=state["count"]), None
        if file:
            self.latest = file, state["frame"], tuple(state["size"])
            self.tracker.tracks = np.zeros(len(state["alive"]["id"]), SEEN)
            for name, column in state["alive"].items():
                self.tracker.tracks[name] = column
