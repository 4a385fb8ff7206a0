"""The point fitters beside RANSAC, and how they scale with points, dimensions, shapes and threads."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import mmlvision as mv
from benchmarks import clouds
from benchmarks.measuring import fastest, peak_memory, table

# name: what is fitted, the generator, and the number of clouds
SUITES = {
    "segments": ("lines", clouds.segments, 20),
    "segments in space": ("lines", partial(clouds.segments, dimension=3), 20),
    "arcs": ("circles", clouds.arcs, 20),
    "arcs of ellipses": ("ellipses", partial(clouds.arcs, flattest=0.4), 10),
    "domes": ("spheres", clouds.domes, 5),
    "rooms": ("hyperplanes", clouds.room, 4),
    "slabs in 5-D": ("hyperplanes", clouds.slabs, 10),
}
LABELLED = ("evops-icl", "roof-ntnu", "jlinkage-lines")
FRAMES = {  # the file, and Open3D's threshold in metres
    "KITTI": ("scans/street/frame_0.npz", 0.1),
    "640 x 480 depth, a desk": ("scans/depth/desk.npz", 0.025),
    "640 x 480 depth, a table": ("scans/table/scene_31.npz", 0.008),
}
MAD_TO_SIGMA = 1.4826


def labelled(folder):
    """A folder's kind of shape, and its clouds with the noise that their labels imply."""
    from benchmarks.ransac import residuals

    kind, cases = json.loads((folder / "about.json").read_text())["kind"].replace("planes", "hyperplanes"), []
    for case in map(np.load, sorted(folder.glob("*.npz"))):
        points, labels = case["points"].astype(float), case["labels"].astype(int)
        if folder.name == "evops-icl":  # its unlabelled points include flat things
            labels[labels < 0] = clouds.UNKNOWN
        groups = [points[labels == label] for label in range(labels.max() + 1)]
        offsets = np.concatenate([residuals(kind, group, group) for group in groups if len(group) > 3])
        cases.append((points, labels, MAD_TO_SIGMA * np.median(offsets)))
    return kind, cases


def contest(name, kind, cases):
    from benchmarks.ransac import one_by_one, peer_for

    peer, inliers = peer_for(kind, cases[0][0].shape[1])
    rows = []
    for points, true, sigma in cases:
        count = len(np.unique(true[true >= 0]))
        ours, seconds = fastest(partial(getattr(mv, f"fit_{kind}"), points), 2)
        theirs, peer_seconds = fastest(partial(one_by_one, inliers, points, count, sigma), 2)
        errors = [100 * clouds.wrong_labels(labels, true) for labels in (ours.labels, theirs)]
        rows.append([*errors, 100 * (len(ours) == count), 1e3 * seconds, 1e3 * peer_seconds])
    wrong, peer_wrong, right, ms, peer_ms = np.mean(rows, 0)
    figures = {"wrong labels, %": wrong, "peer's, %": peer_wrong, "right count, %": right, "ms": ms}
    return {"suite": name, "peer": peer} | figures | {"peer's ms": peer_ms, "speed-up": peer_ms / ms}


def beside_peers(data):
    suites = {
        name: (kind, [make(np.random.default_rng([index, case])) for case in range(count)])
        for index, (name, (kind, make, count)) in enumerate(SUITES.items())
    }
    suites |= {name: labelled(data / name) for name in LABELLED if data and (data / name).is_dir()}
    rows = [contest(name, *suite) for name, suite in suites.items()]
    table("Point sets, beside RANSAC that is told the count and the noise", rows)


def frames(data):
    """Whole frames of instruments, beside Open3D looped for as many planes as were found, at a threshold that suits."""
    from benchmarks.ransac import by_open3d, one_by_one

    rows = []
    for name, (file, threshold) in FRAMES.items():
        if data and (data / file).exists():
            points = np.load(data / file)["points"]
            found, seconds = fastest(partial(mv.fit_planes, points), 3)
            present = points[np.isfinite(points).all(1)].astype(float)
            peer = fastest(partial(one_by_one, by_open3d, present, len(found), threshold / 3), 1)[1]
            times = {"ms": 1e3 * seconds, "Open3D's ms": 1e3 * peer, "speed-up": peer / seconds}
            rows.append({"frame": name, "points": f"{len(present):,}", "planes": len(found)} | times)
    if rows:
        table("Frames of instruments, beside Open3D looped for as many planes", rows)


def false_alarms():
    scatters = [clouds.scatter(np.random.default_rng(seed))[0] for seed in range(100)]
    fits = (mv.fit_lines, mv.fit_circles, mv.fit_ellipses)
    alarms = {fit.__name__: sum(len(fit(points)) > 0 for points in scatters) for fit in fits}
    table("Clouds with a shape reported, of 100 that have none", [alarms])


def timings(fit, points):
    """The result, and the milliseconds of HCI on one thread and two, and of AO on two."""
    tries = 3 if points.size < 1e7 else 2
    result, one = fastest(partial(fit, points, threads=1), tries)
    two = fastest(partial(fit, points, threads=2), tries)[1]
    soft = fastest(partial(fit, points, threads=2, method="ao"), tries)[1]
    return result, {"ms, 1 thread": 1e3 * one, "ms, 2 threads": 1e3 * two, "ms, AO": 1e3 * soft}


def by_points(counts=(100, 1000, 10**4, 10**5, 10**6, 10**7)):
    rows = []
    for count in counts:
        points, true, _ = clouds.room(np.random.default_rng(0), count)
        result, times = timings(mv.fit_hyperplanes, points)
        extra = {
            f"memory / input, {method.upper()}": peak_memory(partial(mv.fit_hyperplanes, points, method=method))
            / points.nbytes
            for method in ("hci", "ao")
        }
        found = {"planes": f"{len(result)} of {true.max() + 1}"}
        found["wrong labels, %"] = 100 * clouds.wrong_labels(result.labels, true)
        rows.append({"points": f"{count:,}"} | found | times | extra)
    table("One room, by its number of points", rows)


def one_shape(kind, dimensions, rng):
    """One shape with a tenth of clutter, and ten points for each dimension if that is over 2,000."""
    count = max(2000, 10 * dimensions)
    if kind == "lines":
        exact = rng.uniform(-1, 1, (count, 1)) * rng.uniform(0.5, 1, dimensions)
    elif kind == "spheres":
        exact = clouds.directions(rng, count, dimensions) * dimensions**0.5
    else:
        exact, normal = rng.uniform(-1, 1, (count, dimensions)), clouds.directions(rng, 1, dimensions)
        exact -= exact @ normal.T * normal
    return clouds.assemble(rng, [exact], 0.003, 0.1)


def by_dimensions(dimensions=(2, 3, 10, 50, 500)):
    rows = []
    for kind in ("lines", "hyperplanes", "spheres"):
        for d in dimensions:
            points, true, _ = one_shape(kind, d, np.random.default_rng(d))
            result, seconds = fastest(partial(getattr(mv, f"fit_{kind}"), points), 2)
            found = {"found": len(result), "wrong labels, %": 100 * clouds.wrong_labels(result.labels, true)}
            rows.append({"kind": kind, "dimensions": d, "points": f"{len(points):,}"} | found | {"ms": 1e3 * seconds})
    table("One shape in clutter, by its dimensions", rows)


def by_shapes(sides=(3, 10, 30)):
    rows, rng = [], np.random.default_rng(0)
    for side in sides:
        rings = [0.4 * clouds.directions(rng, 60, 2) + centre for centre in np.ndindex(side, side)]
        result, times = timings(mv.fit_circles, clouds.assemble(rng, rings, 0.005, 0.05)[0])
        rows.append({"circles": side * side, "found": len(result)} | times)
    table("A plate of circles of 60 points, by their number", rows)


def run(data: Path | None) -> None:
    beside_peers(data)
    frames(data)
    false_alarms()
    by_points()
    by_dimensions()
    by_shapes()


if __name__ == "__main__":
    run(Path(sys.argv[1]) if sys.argv[1:] else None)
