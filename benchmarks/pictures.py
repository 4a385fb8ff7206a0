"""The detectors' accuracy and speed beside OpenCV's, on generated scenes and labelled photographs."""

import json
import multiprocessing
import random
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import mmlvision as mv
from benchmarks import scenes
from benchmarks.measuring import fastest, table
from benchmarks.picture_peers import PEERS, peers_for, shapes
from benchmarks.picture_scoring import Tally
from mmlvision.threads import cores

SEED = 0
SCENES_PER_SUITE = 20
THREADS = 2
METHODS = ("hci", "ao")
TIMED = 20  # pictures of a suite, at most. They are drawn at random, as some sets cycle through noise levels.
RIMS_ONLY = {"circles-coins"}  # sets that label a coin's rim and not the rings stamped on it
CONTENDER = 2  # times the quickest peer's first lap: a slower peer is not timed again


class Suite(NamedTuple):
    name: str
    kind: str
    cases: list[scenes.Scene]


class Score(NamedTuple):
    tally: Tally
    laps: list[float]

    @property
    def ms(self):
        return 1e3 * np.mean(self.laps)

    @property
    def shapes_per_picture(self):
        return self.tally.shapes / len(self.laps)


def generated(name):
    kind, make = scenes.SUITES[name]
    seeds = ([SEED, zlib.crc32(name.encode()), n] for n in range(SCENES_PER_SUITE))
    return Suite(name, kind, [make(np.random.default_rng(seed)) for seed in seeds])


def labelled(folder):
    about = json.loads((folder / "truth.json").read_text())
    flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION
    cases = [
        (cv2.imread(str(folder / "images" / name), flags), shapes(about["kind"], true))
        for name, true in sorted(about["images"].items())
    ]
    return Suite(folder.name, about["kind"], cases)


def ours(kind, image, **options):
    return shapes(kind, getattr(mv, f"detect_{kind}")(image, **options))


def contest(suite, entrants, threads, tries, scored=True):
    """Each entrant's score. They take turns on each picture, so that a busy machine slows all alike."""
    cv2.setNumThreads(threads)
    scores = {name: Score(Tally(suite.name in RIMS_ONLY), []) for name in entrants}
    for image, true in suite.cases:
        for name, detect in entrants.items():
            found, seconds = fastest(partial(detect, image), tries)
            scores[name].laps.append(seconds)
            if scored:
                scores[name].tally.add(suite.kind, found, true)
    return scores


def judge(load):
    """The pictures of a suite that will be timed, and every detector's score on the whole suite."""
    suite = load()
    methods = {method: partial(ours, suite.kind, method=method, threads=1) for method in METHODS}
    scores = contest(suite, methods | peers_for(suite.kind, [image for image, _ in suite.cases]), 1, 1)
    timed = random.Random(0).sample(suite.cases, min(TIMED, len(suite.cases)))
    return suite._replace(cases=timed), scores


def accuracy(suite, hci, ao, peers):
    """The title of the suite's table, and its row. Where there is nothing to find, the false shapes are counted."""
    if not hci.tally.true:
        false = {name: score.shapes_per_picture for name, score in peers.items()}
        row = {"HCI": hci.shapes_per_picture, "AO": ao.shapes_per_picture}
        row |= {"Edge Drawing": next(iter(false.values())), "best peer": min(false, key=false.get)}
        return "False shapes a picture", row | {"its count": min(false.values())}
    best = max(peers, key=lambda name: peers[name].tally.f)
    row = {"F": f"{hci.tally.f:.3f}", "px": f"{hci.tally.px:.3f}"}
    row |= {"F with AO": f"{ao.tally.f:.3f}", "px with AO": f"{ao.tally.px:.3f}", "best peer": best}
    row |= {"its F": f"{peers[best].tally.f:.3f}", "its px": f"{peers[best].tally.px:.3f}"}
    return f"Accuracy: {suite.kind} (px is the median error of the matches)", row


def speed(suite, peers):
    """Times beside Edge Drawing with its defaults, and beside the fastest peer, however little that one finds."""
    default, quickest = next(iter(peers)), min(score.ms for score in peers.values())
    names = [name for name, score in peers.items() if name == default or score.ms < CONTENDER * quickest]

    def race(names, threads, method):
        """One method at a time: the second would find the processor warmed up by the first."""
        entrants = {name: PEERS[suite.kind][name] for name in names}
        entrants[method] = partial(ours, suite.kind, method=method, threads=threads)
        return contest(suite, entrants, threads, 3, scored=False)

    shared, with_ao, alone = race(names, THREADS, "hci"), race([default], THREADS, "ao"), race([default], 1, "hci")
    best, ms = min(names, key=lambda name: shared[name].ms), shared["hci"].ms
    return {
        "ms": ms,
        "ms with AO": with_ao["ao"].ms,
        "Edge Drawing, ms": shared[default].ms,
        "speed-up": shared[default].ms / ms,
        "on one thread": alone[default].ms / alone["hci"].ms,
        "fastest peer": best,
        "its ms": shared[best].ms,
        "its F": f"{peers[best].tally.f:.3f}" if peers[best].tally.true else "",
        "speed-up over it": shared[best].ms / ms,
    }


def run(data: Path | None) -> None:
    loaders = [partial(labelled, file.parent) for file in (sorted(data.glob("*/truth.json")) if data else [])]
    loaders += [partial(generated, name) for name in scenes.SUITES]
    with ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn")) as pool:
        judged = list(pool.map(judge, loaders))  # all of them, so that nothing else runs while we time
    accuracies, speeds, threads_before = defaultdict(list), defaultdict(list), cv2.getNumThreads()
    for suite, peers in judged:
        title, row = accuracy(suite, peers.pop("hci"), peers.pop("ao"), peers)
        accuracies[title].append({"suite": suite.name} | row)
        speeds[suite.kind].append({"suite": suite.name} | speed(suite, peers))
    cv2.setNumThreads(threads_before)
    for title, rows in sorted(accuracies.items()):
        table(title, rows)
    for kind, rows in sorted(speeds.items()):
        table(f"Speed: {kind} (a picture, on {THREADS} threads unless stated)", rows)
