"""Point sets as instruments and files deliver them. In `truth`, clutter is -1."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import ndtr

import mmlvision as mv
from benchmarks import clouds
from benchmarks.measuring import peak_memory


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def joined(parts, clutter=()):
    """The points of all parts and then the clutter, and each point's part."""
    truth = np.repeat([*range(len(parts)), -1], [*map(len, parts), len(clutter)])
    return np.concatenate([*parts, np.reshape(clutter, (-1, parts[0].shape[1]))]), truth


def heading(angle):
    return np.stack([np.cos(angle), np.sin(angle)], -1)


def box(low, size):
    """Six faces, each a corner and two sides: low x, high x, low y, high y, bottom, top."""
    sides = np.diag(np.asarray(size, float))
    return [(low + far * sides[i], sides[i - 1], sides[i - 2]) for i in range(3) for far in (0, 1)]


def sampled(rng, faces, count):
    return [corner + rng.random((count, 2)) @ [u, v] for corner, u, v in faces]


def cast(rays, faces):
    """How far each ray from the origin runs, in its own lengths, and the face that it meets. Infinite for none."""
    reach = np.full((len(faces), len(rays)), np.inf)
    for row, (corner, u, v) in zip(reach, faces, strict=True):
        with np.errstate(all="ignore"):
            t = (corner @ np.cross(u, v)) / (rays @ np.cross(u, v))
            place = (t[:, None] * rays - corner) @ np.linalg.pinv([u, v])
        hit = (t > 0) & (abs(place - 0.5) <= 0.5).all(1)
        row[hit] = t[hit]
    return reach.min(0), reach.argmin(0)


def sixteen_rings(rng):
    """The rays of a spinning lidar: 2 degrees from ring to ring, and 0.2 along each."""
    up, around = np.radians(np.meshgrid(np.arange(-15, 16, 2), np.arange(0, 360, 0.2))).reshape(2, -1)
    return np.c_[np.cos(up)[:, None] * heading(around + rng.uniform(0, 7)), np.sin(up)]


def assert_parts(found, truth, wrong=0.05):
    """One shape for each part, and at most this share of wrong labels."""
    count, share = len(np.unique(truth[truth >= 0])), clouds.wrong_labels(found.labels, truth)
    assert len(found) == count and share <= wrong, f"{len(found)} shapes for {count}, {share:.1%} wrong labels"


def assert_rounds(found, centers, radii, tolerance):
    """These circles or spheres and no others, with centre and radius within the tolerance."""
    off = np.linalg.norm(found.centers[:, None] - centers, axis=2)
    hits = (np.maximum(off, abs(found.radii[:, None] - radii)) < tolerance).any(0).sum()
    assert hits == len(found) == len(centers), f"{hits} of {len(centers)} found, and {len(found) - hits} others"


# How points are stored


def test_planar_lines_with_a_zero_third_column(rng):
    """Four noisy segments and some clutter, stored as (x, y, 0). The same four lines as from (x, y)."""
    angles = rng.uniform(0, 3) + np.arange(4) * np.pi / 4
    parts = [rng.uniform(2, 8, 2) + rng.uniform(-3, 3, (200, 1)) * along for along in heading(angles)]
    points, truth = joined(parts, rng.uniform(0, 10, (100, 2)))
    points += rng.normal(0, rng.uniform(0.01, 0.02), points.shape)
    assert_parts(mv.fit_lines(np.c_[points, np.zeros(len(points))]), truth, 0.07)


@pytest.mark.parametrize("options", [{}, {"n": 1, "clutter": False}, {"radius": (1, 3)}])
@pytest.mark.parametrize("column", range(3))
def test_a_circle_with_a_constant_column(rng, column, options):
    for _ in range(10):
        found = mv.fit_circles(
            np.insert(rng.normal(5 + 2 * heading(rng.uniform(0, 7, 200)), 0.002), column, 7, 1), **options
        )
        assert_rounds(found, [np.insert([5, 5], column, 7)], 2, 0.001)
        assert abs(found.normals[0, column]) == pytest.approx(1)


def test_invalid_returns_stored_as_zeros(rng):
    """A floor and two walls in map coordinates, where 12 to 30 % of the rows are (0, 0, 0) for "no return".
    Three planes, and those rows are labelled -1."""
    faces = box(rng.uniform([3e5, 4e6, 50], [7e5, 6e6, 500]), rng.uniform(2.5, 3.5, 3))
    points, truth = joined(sampled(rng, faces[::2], 10_000))
    points += rng.normal(0, 0.004, points.shape)
    invalid = rng.random(len(points)) < rng.uniform(0.12, 0.3)
    points[invalid], truth[invalid] = 0, -1
    assert_parts(mv.fit_planes(points), truth, 0.02)


def test_survey_coordinates_in_a_float32_file(rng, tmp_path):
    """A hall's walls and roof in map coordinates, saved as float32, which rounds northings to 50 cm. Five planes."""
    faces = box(np.zeros(3), rng.uniform([30, 20, 10], [45, 30, 14]))
    points, truth = joined(sampled(rng, faces[:4] + faces[5:], 4000))
    cos, sin = heading(rng.uniform(0.2, 1.3))
    points = points @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + rng.normal(0, 0.01, points.shape)
    np.save(tmp_path / "hall.npy", np.float32(points + rng.uniform([3e5, 4.3e6, 50], [7e5, 6e6, 500])))
    assert_parts(mv.fit_planes(mv.read_points(tmp_path / "hall.npy")), truth)


@pytest.mark.parametrize("northing", [4.3e6, 6e6, 8e6])
@pytest.mark.parametrize("angle", [0, 0.6, 1.2])
def test_float32_northings_blur_only_the_faces_that_lie_across_them(rng, northing, angle):
    """They are rounded to 50 cm anywhere in that range, and the heights of this low hall hardly at all."""
    faces = box(np.zeros(3), [35, 25, 6.5])
    points, truth = joined(sampled(rng, faces[:4] + faces[5:], 4000))
    cos, sin = heading(angle)
    points = rng.normal(points @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], 0.01)
    found = mv.fit_planes(np.float32(points + np.array([5e5, northing, 100])))
    assert_parts(found, truth)
    assert found.rms[abs(found.normals[:, 2]).argmax()] < 0.02


def test_coarse_northings_do_not_hide_a_low_step_in_level_ground(rng):
    points, truth = joined([rng.uniform(0, [50, 80, 0], (3000, 3)) + at for at in ([0, 0, 0], [50, 0, 0.3])])
    assert_parts(mv.fit_planes(np.round(rng.normal(points, 0.01) * [100, 2, 1000]) / [100, 2, 1000]), truth)


# Many shapes, and many points


def test_a_thousand_short_segments(rng):
    """1,000 well-parted dashes of 30 points, each turned its own way, on a grid. At least 98 % come back."""
    cells = np.mgrid[:40, :25].reshape(2, -1).T
    along = np.linspace(-0.25, 0.25, 30)[:, None]
    points, truth = joined([cell + along * heading(rng.uniform(0, np.pi)) for cell in cells])
    found = mv.fit_lines(points + rng.normal(0, 0.004, points.shape))
    wrong = clouds.wrong_labels(found.labels, truth)
    assert 980 <= len(found) <= 1020 and wrong < 0.03, f"{len(found)} lines for 1,000, {wrong:.1%} wrong labels"


def test_small_ball_in_three_million_points(rng):
    """A room scan with one target ball of radius 7 cm, whose near half has 300 points. That ball alone."""
    size, center = rng.uniform([6, 5, 2.6], [9, 7, 3.2]), rng.uniform([1, 1, 0.8], [4, 4, 1.8])
    cap = clouds.directions(rng, 300, 3)
    cap[:, 0] = abs(cap[:, 0])
    points, _ = joined([center + 0.07 * cap], np.concatenate(sampled(rng, box(np.zeros(3), size), 500_000)))
    points += rng.normal(0, 0.001, points.shape)
    assert_rounds(mv.fit_spheres(points), [center], 0.07, 0.002)


def a_million(kind, rng, stray):
    count = round(1e6 * (1 - stray))
    if kind == "planes":
        points = clouds.room(rng, count)[0]
    else:
        along, ring = rng.uniform(-1, 1, (count, 1)), heading(rng.uniform(0, 2 * np.pi, count))
        points = rng.normal({"lines": along * [1, 0.5], "circles": ring, "cylinders": np.c_[ring, along]}[kind], 0.003)
    return np.r_[points, rng.uniform(points.min(0), points.max(0), (1_000_000 - count, points.shape[1]))]


@pytest.mark.parametrize(
    ("kind", "stray", "options"),
    [
        ("planes", 0.25, {}),
        ("planes", 0.25, {"n": 1, "clutter": False}),
        ("planes", 0, {"method": "ao"}),
        ("cylinders", 0, {"kinds": None}),
        ("cylinders", 0.5, {}),
        ("lines", 0.5, {}),
        ("circles", 0, {"kinds": None}),
    ],
)
def test_a_million_points_take_under_twice_their_memory(kind, stray, options):
    points, options = a_million(kind, np.random.default_rng(0), stray), {"kinds": kind, "threads": 2} | options
    mv.fit(points[::10], **options)
    assert peak_memory(lambda: mv.fit(points, **options)) < 2 * points.nbytes


def test_a_result_does_not_change_with_the_points_or_the_memberships(rng):
    points = clouds.room(rng, 20_000)[0]
    untouched, found = mv.fit_planes(points.copy(), method="ao"), mv.fit_planes(points, method="ao")
    points[:] = 0
    found.memberships.sum_duplicates()
    assert np.array_equal(found.rms, untouched.rms) and found.labels.dtype == np.int32


# Measurement


def test_one_heavy_weight(rng):
    """One point on a line weighs 100,000 times the rest, to pin the fit there. The line keeps all its points."""
    start, along = rng.uniform(-5, 5, 2), heading(rng.uniform(0, np.pi))
    points, truth = joined([start + rng.uniform(0, 10, (300, 1)) * along])
    points[1:] += rng.normal(0, 0.02, (299, 2))
    assert_parts(mv.fit_lines(points, weights=np.r_[1e5, np.ones(299)]), truth, 0.03)


@pytest.mark.parametrize("dimension", [2, 3], ids=["circle", "sphere"])
def test_radius_from_many_noisy_points(rng, dimension):
    """200,000 points, with noise of 6 to 8 % of the radius in each coordinate. The radius is within 4 standard errors,
    and these stay near noise / sqrt(count). The plain orthogonal fit is too large by (d - 1) noise² / 2r."""
    radius = rng.uniform(5, 50)
    noise = rng.uniform(0.06, 0.08) * radius
    points, truth = joined([rng.normal(radius * clouds.directions(rng, 200_000, dimension), noise)])
    found = (mv.fit_circles if dimension == 2 else mv.fit_spheres)(points)
    assert_parts(found, truth)
    off, error = found.radii[0] - radius, found.radius_errors[0]
    assert abs(off) < 4 * error < 8 * noise / np.sqrt(len(points)), f"{off / error:+.1f} standard errors of {error:.2g}"


def test_roundness_of_a_slightly_oval_part(rng):
    """360 probe points round a shaft that is 20 µm out of round, with n=1. All count, and the roundness shows it."""
    angle, radius = np.radians(np.arange(360)), rng.uniform(10, 25)
    reach = radius + 0.01 * np.cos(2 * angle + rng.uniform(0, 7)) + rng.normal(0, 0.0003, 360)
    points, truth = joined([reach[:, None] * heading(angle)])
    found = mv.fit_circles(points, n=1)
    right = np.ptp(least_squares(lambda c: np.hypot(*(points - c[:2]).T) - c[2], [0, 0, radius]).fun)
    message = f"{found.counts[0]} of 360 points, roundness {1e3 * found.roundness[0]:.1f} µm for {1e3 * right:.1f}"
    assert found.counts[0] >= 355 and abs(found.roundness[0] / right - 1) < 0.1, message
    assert_parts(found, truth)


# Simulated instruments


def test_sixteen_ring_lidar_in_a_room(rng):
    """One turn of a 16-ring lidar sees four walls and a tilted board. Five planes, and no ring is one."""
    size, across = rng.uniform([6, 5, 4], [9, 7, 4]), heading(rng.uniform(1.1, 2))
    board = np.array([1.6, -0.5, -0.4]), np.r_[across, 0], np.array([0.2, 0, 0.8])
    rays = sixteen_rings(rng)
    reach, truth = cast(rays, [*box(-size * rng.uniform(0.45, 0.55, 3), size)[:4], board])
    points = rays * rng.normal(reach, rng.uniform(0.01, 0.02))[:, None]
    assert_parts(mv.fit_planes(points), truth)


@pytest.mark.parametrize("side", [8, 11, 20])
def test_the_nodes_of_an_exact_mesh(side):
    nodes = np.mgrid[:side, :side, :side].reshape(3, -1).T
    on = np.c_[nodes == 0, nodes == side - 1]
    truth = np.where(on.sum(1) == 1, on.argmax(1), clouds.UNKNOWN)[on.any(1)]  # an edge may go to either face
    assert_parts(mv.fit_planes(nodes[on.any(1)] * 0.7 + 12.3), truth, 0.01)


def test_readings_repeated_with_a_tiny_jitter(rng):
    """A probe reads each of 50 places on a bore eight times, and repeats far better than the bore is round."""
    places = rng.normal(12, 0.04, (50, 1)) * heading(np.arange(50) * np.pi / 25)
    points, truth = joined([rng.normal(np.repeat(places, 8, axis=0), 0.0005)])
    found = mv.fit_circles(points)
    assert_rounds(found, [[0, 0]], 12, 0.05)
    assert_parts(found, truth)


@pytest.mark.parametrize("jitter", [0.001, 0.03])
@pytest.mark.parametrize("passes", [2, 5, 10])
@pytest.mark.parametrize(
    ("scene", "fit"),
    [("segments", "lines"), ("arcs", "circles"), ("scatter", "lines"), ("domes", "spheres"), ("slabs", "hyperplanes")],
)
def test_passes_that_repeat_far_within_the_noise_give_the_shapes_of_one(rng, scene, fit, passes, jitter):
    points, _, noise = getattr(clouds, scene)(rng)
    fit = getattr(mv, f"fit_{fit}")
    once, merged = fit(points), fit(rng.normal(np.tile(points, (passes, 1)), jitter * noise))
    assert len(merged) == len(once)
    assert clouds.wrong_labels(merged.labels[: len(points)], once.labels) < 0.03


def test_the_nodes_on_both_sides_of_a_thin_plate_are_not_repeats(rng):
    points, truth = joined([np.c_[np.mgrid[:30, :30].reshape(2, -1).T, np.full(900, side)] for side in (0, 0.1)])
    assert_parts(mv.fit_planes(rng.normal(points, 0.002)), truth, 0.01)


def test_tiny_holes_far_apart_are_not_repeats(rng):
    centers = rng.uniform(0, 1000, (20, 2))
    points = np.concatenate([center + 0.2 * heading(rng.uniform(0, 7, 60)) for center in centers])
    assert_rounds(mv.fit_circles(rng.normal(points, 0.002)), centers, 0.2, 0.005)


def test_tiny_dashes_far_apart_are_not_repeats(rng):
    dashes = rng.uniform(0, 1000, (20, 1, 2)) + rng.uniform(0, 0.3, (20, 40, 1)) * heading(rng.uniform(0, 7, (20, 1)))
    assert len(mv.fit_lines(rng.normal(dashes, 0.002).reshape(-1, 2))) == 20


def test_any_random_state_gives_the_same_walls_under_noise_that_grows_with_range(rng):
    size = np.array([5.5, 4.5, 2.7])
    points, truth = joined(sampled(rng, box(-0.2 * size, size), 8000))
    points += rng.normal(size=points.shape) * 0.001 * (1 + (points**2).sum(1, keepdims=True))
    first, *others = (mv.fit_planes(points, random_state=seed) for seed in range(3))
    assert_parts(first, truth)
    for other in others:
        assert (abs(other.offsets - first.offsets) < 2 * first.offset_errors).all()


def test_a_known_radius_finds_faint_pins(rng):
    centers = 6 * np.mgrid[:4, :3].reshape(2, -1).T + rng.uniform(-1, 1, (12, 2))
    parts = [center + heading(rng.uniform(0, 7) + np.arange(16) * np.pi / 8) for center in centers]
    points = rng.normal(joined(parts, rng.uniform(-3, [21, 15], (400, 2)))[0], 0.02)
    found = mv.fit_circles(points, radius=(0.97, 1.03))
    assert_rounds(found, centers, 1, 0.07)


def test_the_terraces_of_a_depth_camera(rng):
    """A floor and two walls, in disparities that are rounded to an eighth of a pixel."""
    (cy, sy), (cp, sp) = heading(rng.uniform([0.4, 0.15], [0.7, 0.3]))
    camera = np.array([[cy, -sy, 0], [-sy * sp, -cy * sp, -cp], [sy * cp, cy * cp, -sp]])
    rays = np.c_[(np.mgrid[:320, :240].reshape(2, -1).T - [159.5, 119.5]) / 290, np.ones(76_800)]
    depth, truth = cast(rays @ camera, box(np.array([-9, -9, -1.3]), [11.5, 12.8, 9]))
    disparity = np.round(8 * rng.normal(43.5 / depth, 0.03)) / 8
    assert_parts(mv.fit_planes(rays * (43.5 / disparity)[:, None]), truth, 0.06)


def test_the_nearest_terrace_of_a_wall_far_behind_a_table_is_no_plane(rng):
    """The next depths before it are the table's, whose steps are six times as fine."""
    rays = np.c_[(np.mgrid[:240, :320].reshape(2, -1).T[:, ::-1] - [159.5, 119.5]) / 290, np.ones(76_800)]
    on_table = rays[:, 1] > -0.15
    for tilt in rng.uniform(-0.03, 0.03, (20, 2)):
        depth = np.where(on_table, 0.7 / (1 + 1.2 * rays[:, 1]), rng.uniform(1.9, 2.3) / (1 + rays[:, :2] @ tilt))
        disparity = np.round(8 * rng.normal(43.5 / depth, 0.02)) / 8
        assert_parts(mv.fit_planes(rays * (43.5 / disparity)[:, None]), on_table.astype(int))


@pytest.mark.parametrize("frames", [3, 8])
def test_the_frames_of_a_standing_lidar_are_its_walls_and_no_pieces_of_rings(rng, frames):
    """Each frame has its own noise along the same rays, so a piece of a ring is a dense ribbon, and exactly flat."""
    size, rays = rng.uniform([4, 4, 4], [6, 6, 4]), sixteen_rings(rng)
    rays = np.tile(rays[rays[:, 0] > 0.5], (frames, 1))
    reach, truth = cast(rays, box(-size / 2, size)[:4])
    assert_parts(mv.fit_planes(rays * rng.normal(reach, 0.01)[:, None]), truth)


def test_a_crowned_road_is_two_thin_planes_without_the_car(rng):
    faces = [(np.array([-60, 0, -1.8]), [120, 0, 0], [0, y, -1.2]) for y in (-60, 60)]
    rays = sixteen_rings(rng)
    reach, truth = cast(rays, faces + box(np.array([4, 3, -2.1]), [4.5, 1.8, 1.8]))
    rays, reach, truth = rays[reach < 60], reach[reach < 60], truth[reach < 60]
    points = rays * rng.normal(reach, 0.025)[:, None]
    found = mv.fit_planes(points)
    ground = [k for k in range(len(found)) if np.mean(found.labels[truth < 2] == k) > 0.05]
    assert len(ground) == 2
    assert found.rms[ground].max() < 0.03
    assert np.isin(found.labels[truth < 2], ground).mean() > 0.93
    assert not np.isin(found.labels[(truth >= 2) & (points[:, 2] > -1.6)], ground).any()


def test_the_sweeps_of_an_airborne_lidar_through_trees_are_no_planes(rng):
    """Each sweep is a vertical sheet, which in a tree is full of points."""
    points = np.c_[np.repeat(np.arange(100.0), 120), rng.uniform(0, 100, 12_000), np.zeros(12_000)]
    crowns = np.linalg.norm(points[:, None, :2] - rng.uniform(15, 85, (5, 2)), axis=2).min(1) < 9
    points[crowns, 2] = rng.uniform(5, 12, crowns.sum())
    found = mv.fit_planes(points + rng.normal(0, [0.004, 0.004, 0.03], points.shape))
    assert (abs(found.normals[:, 0]) < 0.9).all()
    assert np.mean(found.labels[~crowns] == 0) > 0.99
    assert not (found.labels[crowns] == 0).any()


def test_roofs_and_undulating_ground_are_separate_thin_planes(rng):
    points = np.c_[rng.uniform(0, 120, (15_000, 2)), np.zeros(15_000)]
    points[:, 2] = 0.04 * points[:, 0] + 0.1 * np.sin(points[:, 0] / 9) * np.cos(points[:, 1] / 7)
    house, (u, v) = points[:, :2] // 30 @ [4, 1], (points[:, :2] % 30 - 15).T
    roofs = (abs(u) < 7) & (abs(v) < 9)
    points[roofs, 2] = (8 + 0.7 * house - 0.5 * abs(u))[roofs]
    found = mv.fit_planes(points + rng.normal(0, 0.04, points.shape))
    assert np.mean(found.labels[~roofs] == 0) > 0.95
    assert np.mean(found.labels[roofs] > 0) > 0.95
    assert found.rms.max() < 4 * 0.04


@pytest.mark.parametrize("seed", range(4))
def test_rolling_ground_is_thin_planes_and_the_same_level_field_however_it_is_turned(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 200, (2, 25_000))
    hills = np.clip((x - 110) / 90, 0, 1) ** 2 * (2 + np.sin(y / 15 + seed))
    points = np.c_[x, y, rng.normal(3 * hills + 0.04 * np.sin(x / 9) * np.cos(y / 7), 0.03)]
    one, other = (mv.fit_planes(points @ np.linalg.qr(rng.normal(size=(3, 3)))[0], random_state=k) for k in range(2))
    for found in one, other:
        assert found.rms.max() < 6 * 0.03
        assert np.mean(found.labels >= 0) > 0.9
        assert np.mean(found.labels[x < 110] == 0) > 0.97
    assert np.mean((one.labels == 0) == (other.labels == 0)) > 0.93


@pytest.mark.parametrize("decimals", [1, 6])
def test_hilly_ground_among_bushes_is_the_same_thin_planes_for_any_random_state(rng, decimals):
    x, y = rng.uniform(0, 200, (2, 25_000))
    bushes = rng.exponential(2, len(x)) * (rng.random(len(x)) < 0.2)
    heights = np.sin(x / 30 + rng.uniform(0, 7)) * np.cos(y / 40) + bushes
    points = np.c_[x, y, rng.normal(heights, 0.03).round(decimals)]
    one, other = (mv.fit_planes(points, random_state=k) for k in range(2))
    greatest = one.counts.argmax()
    both = np.bincount(other.labels[one.labels == greatest] + 1)[1:]
    assert both.max() > 0.9 * max(one.counts[greatest], other.counts[both.argmax()])
    assert 0.03 < one.rms[greatest] < 6 * max(0.03, 10.0**-decimals / 2)  # no terrace, and no slab


@pytest.mark.parametrize("sag", [0.005, 0.02])
def test_a_finely_measured_floor_that_sags_is_one_plane(rng, sag):
    points, truth = joined(sampled(rng, box(np.zeros(3), [8, 6, 3])[::2], 9000))
    points[truth == 2, 2] -= sag * np.sin(points[truth == 2, :2] * np.pi / [8, 6]).prod(1)
    assert_parts(mv.fit_planes(rng.normal(points, 0.0005 * (1 + (truth == 2))[:, None])), truth, 0.01)


def test_one_winding_line_beside_a_scan_is_no_plane(rng):
    """One ring of a lidar may be all that it sees of a far thing."""
    ring = rng.normal(np.c_[0.6 * heading(np.linspace(0, 5, 90)) + [5, 0], np.ones(90)], 0.003)
    found = mv.fit_planes(np.r_[rng.normal(sampled(rng, box(np.zeros(3), [3, 3, 2])[4:5], 5000)[0], 0.003), ring])
    assert len(found) == 1


def test_lone_rings_through_far_bushes_are_no_planes(rng):
    """Only one ring meets each of the far bushes, so nothing near it shows that it is a ring."""
    rays, wrong = sixteen_rings(rng), 0
    rings = np.unique(rays[:, 2], return_inverse=True)[1]
    for _ in range(5):
        reach = np.where(rays[:, 2] < -0.05, -1.8 / rays[:, 2], np.inf)
        for bearing, (distance, ring) in enumerate(zip(rng.uniform(15, 50, 24), rng.integers(8, 16, 24), strict=True)):
            bush = (rays[:, :2] @ heading(bearing * np.pi / 12) > 0.996 * np.hypot(*rays[:, :2].T)) & (
                (rings == ring) if bearing % 2 else (rings > 7)
            )
            reach[bush] = rng.normal(distance, 1, bush.sum())
        seen = reach < np.inf
        found = mv.fit_planes((rays[seen] * rng.normal(reach[seen], 0.02)[:, None]) + rng.uniform(-50, 50, 3))
        wrong += sum(
            np.bincount(rings[seen][found.labels == k]).max() > 0.9 * found.counts[k] for k in range(len(found))
        )
    assert wrong == 0


def test_a_small_plate_that_is_far_more_exact_than_the_rest_is_a_plane(rng):
    walls = [rng.normal(part, 0.005) for part in sampled(rng, box(np.zeros(3), [3, 3, 2])[::2], 5000)]
    plate = rng.normal(sampled(rng, [(np.ones(3), [0.3, 0, 0.1], [0, 0.3, 0])], 300)[0], 0.0001)
    points, truth = joined([*walls, plate])
    assert_parts(mv.fit_planes(points), truth)


def test_two_sheets_closer_than_their_points_are_two_planes(rng):
    points, truth = joined(sampled(rng, box(np.zeros(3), [1, 1, 0.03])[4:], 2000))
    assert_parts(mv.fit_planes(rng.normal(points, 0.002)), truth, 0.005)


def test_the_rounded_rims_of_coplanar_panels_are_no_slab(rng):
    places = rng.uniform(0, [1.2, 0.4], (30_000, 2))
    inward = np.minimum(places % [0.6, 0.2], [0.6, 0.2] - places % [0.6, 0.2]).min(1)
    found = mv.fit_planes(np.c_[places, rng.normal(-10 * np.maximum(0.03 - inward, 0) ** 2, 0.0003)])
    assert np.mean(found.labels[inward > 0.03] >= 0) > 0.99
    assert found.rms.max() < 3 * 0.0003


# Jobs


def test_the_skirt_of_echoes_at_a_ball_is_no_second_ball(rng):
    """Beams that half miss the ball return from behind its rim."""
    unit = clouds.directions(rng, 9000, 3)
    rim = np.c_[1.01 * heading(rng.uniform(0, 7, 350)), -rng.uniform(0, 0.4, 350)]
    points = np.r_[rng.normal(unit[unit[:, 2] > 0], 0.003), rng.normal(rim, 0.01)]
    assert_rounds(mv.fit_spheres(points), [[0, 0, 0]], 1, 0.01)


def test_the_veil_between_a_ball_and_the_wall_behind_it_is_seldom_a_second_ball(rng):
    """A wide beam returns the mean range of all that it meets."""
    wrong = 0
    for _ in range(40):
        beams = np.mgrid[-1.7:1.7:100j, -1.7:1.7:100j].reshape(2, -1).T + rng.uniform(0, 0.03, 2)
        aside, width = np.hypot(*beams.T), rng.uniform(0.01, 0.04)
        ranges = np.sqrt(np.maximum(1 - aside**2, width)) + (wall := rng.uniform(1, 3))
        points = np.c_[beams, rng.normal(ndtr((1 - aside) / width) * ranges - wall, 0.005)]
        wrong += len(mv.fit_spheres(points)) != 1
    assert wrong <= 3  # about one in 40


def test_a_pipe_has_no_spherical_zones(rng):
    for length in range(2, 12):
        pipe = np.c_[heading(rng.uniform(0, rng.choice([np.pi, 2 * np.pi]), 2000)), rng.uniform(4, 4 + length, 2000)]
        points = rng.normal(np.r_[clouds.directions(rng, 1000, 3), pipe], 0.015)
        assert_rounds(mv.fit_spheres(points), [[0, 0, 0]], 1, 0.01)


def test_a_few_points_that_bend_no_more_than_a_rough_plane_are_no_ball(rng):
    """Their rms distance from their plane is under twice the noise. A thousand such points do show a ball."""
    for count, balls in [(50, 0)] * 20 + [(1000, 1)]:
        places = 0.3 * np.sqrt(rng.random((count, 1))) * heading(rng.uniform(0, 7, count))
        assert len(mv.fit_spheres(rng.normal(np.c_[places, np.sqrt(1 - (places**2).sum(1))], 0.009))) == balls


def test_stems_are_circles_and_clumps_of_leaves_are_not(rng):
    centers, radii = 2.5 * np.mgrid[:3, :3].reshape(2, -1).T + rng.uniform(-0.5, 0.5, (9, 2)), rng.uniform(0.1, 0.3, 9)
    parts = []
    for center, radius in zip(centers, radii, strict=True):
        angle = rng.uniform(0, 7) + np.arcsin(rng.uniform(-1, 1, int(900 * radius)))
        bark = sum(0.012 * radius * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 5))
        parts.append(center + rng.normal(radius + bark, 0.004)[:, None] * heading(angle))
        parts.append(rng.normal(center + 0.8 * heading(rng.uniform(0, 7)), 0.1, (40, 2)))
    assert_rounds(mv.fit_circles(joined(parts, rng.uniform(-1, 6, (200, 2)))[0]), centers, radii, radii / 5)


def test_an_oval_stem_that_is_denser_on_one_side_is_mostly_one_circle(rng):
    wrong = 0
    for facing in rng.uniform(0, 7, 50):
        angle = rng.vonmises(facing, 1.2, 130)
        radius = 0.08 + 0.005 * np.cos(2 * angle + rng.uniform(0, 7))
        stem = rng.normal(radius, 0.004)[:, None] * heading(angle)
        found = mv.fit_circles(np.r_[stem, rng.uniform(-3, 3, (200, 2))])
        wrong += len(found) != 1 or abs(found.parameters - [0, 0, 0.08]).max() > 0.015
    assert wrong <= 6  # about one in 25 comes out as its densest arc


def test_small_half_circles_seldom_give_a_chord(rng):
    """Posts before a planar lidar. Their middles are straight within the noise."""
    chords = 0
    for _ in range(300):
        bearings = (np.arange(6) + rng.uniform(-0.2, 0.2, 6))[:, None]
        posts = 0.12 * heading(bearings + np.pi + np.arcsin(np.linspace(-0.98, 0.98, 32)))
        posts += rng.normal(1.5, 0.008, (6, 32, 1)) * heading(bearings)
        wall = np.c_[np.linspace(-4, 4, 400), rng.normal(4, 0.008, 400)]
        chords += len(mv.fit_lines(joined([*posts, wall])[0])) - 1
    assert 0 <= chords <= 24  # about one scan in 27 has one


def test_twigs_on_either_side_of_a_stem_are_seldom_a_flat_arc(rng):
    """Any two such twigs lie on a circle within their noise."""
    false = 0
    for degrees in np.linspace(8, 30, 40):
        twigs = rng.uniform(0.3, 0.9, (2, 25, 1)) * heading(rng.uniform(0, 7) + np.radians([0, 180 - degrees]))[:, None]
        false += len(mv.fit_circles(joined(list(rng.normal(twigs, 0.012)), rng.uniform(-3, 3, (200, 2)))[0]))
    assert false <= 4


def test_twigs_that_a_stem_joins_are_seldom_an_arc(rng):
    """The stem fills the gap between them, so a line on one can run on into the other."""
    false = 0
    for degrees in np.linspace(15, 50, 300):
        radius, facing = rng.uniform(0.1, 0.15), rng.uniform(0, 7)
        stem = rng.normal(radius, 0.004, (110, 1)) * heading(rng.uniform(0, 7) + np.arcsin(rng.uniform(-1, 1, 110)))
        twigs = (radius + rng.uniform(0, 0.6, (2, 25, 1))) * heading(facing + np.radians([0, 180 - degrees]))[:, None]
        found = mv.fit_circles(joined([stem, *rng.normal(twigs, 0.012)], rng.uniform(-3, 3, (150, 2)))[0])
        false += np.sum(found.radii > 2 * radius)
    assert false <= 15  # about one pair in 30


def test_two_twigs_at_an_angle_are_seldom_an_arc(rng):
    false = 0
    for degrees in np.linspace(60, 130, 150):
        twigs = rng.uniform(0.15, 0.75, (2, 25, 1)) * heading(rng.uniform(0, 7) + np.radians([0, degrees]))[:, None]
        false += len(mv.fit_circles(joined(list(rng.normal(twigs, 0.012)), rng.uniform(-3, 3, (20, 2)))[0]))
    assert false <= 3  # about one pair in a hundred


def test_clumps_that_line_up_by_chance_are_seldom_a_line_or_a_circle(rng):
    scenes = [rng.normal(rng.random((20, 1, 2)), rng.uniform(0.005, 0.03, (20, 1, 1)), (20, 35, 2)) for _ in range(50)]
    assert sum(len(fit(each.reshape(-1, 2))) for each in scenes for fit in (mv.fit_lines, mv.fit_circles)) <= 10


def test_a_long_row_of_dots_is_a_line(rng):
    dots = rng.normal(np.arange(30)[:, None, None] * [0.8, 0.6], 0.1, (30, 20, 2)).reshape(-1, 2)
    assert list(mv.fit_lines(dots).counts > 570) == [True]


def test_small_half_circles_are_found(rng):
    """Posts before a planar lidar, whose noise is a fifteenth of their radius."""
    missed = 0
    for _ in range(100):
        bearings = (np.arange(6) + rng.uniform(-0.2, 0.2, 6))[:, None]
        posts = 0.12 * heading(bearings + np.pi + np.arcsin(np.linspace(-0.98, 0.98, 32)))
        posts += rng.normal(rng.uniform(1, 2, (6, 1, 1)), 0.008, (6, 32, 1)) * heading(bearings)
        missed += abs(len(mv.fit_circles(np.concatenate(posts))) - 6)
    assert missed <= 1


@pytest.mark.parametrize("count", [12, 16, 40])
def test_a_square_plate_is_no_circle_but_its_hole_is(rng, count):
    corners = 0.6 * heading(rng.uniform(0, 2) + np.arange(5) * np.pi / 2)
    outline = np.concatenate([np.linspace(*corners[i : i + 2], count, endpoint=False) for i in range(4)])
    points, _ = joined([0.2 * heading(np.arange(48) * np.pi / 24)], outline)
    assert_rounds(mv.fit_circles(rng.normal(points, 0.012)), [[0, 0]], 0.2, 0.015)


def test_no_segment_crosses_an_opening_wider_than_its_walls(rng):
    along = np.r_[np.linspace(0, 1.7, 40), np.linspace(4.3, 6.1, 60)]
    found = mv.fit_lines(np.c_[along, rng.normal(0, 0.01, 100)])
    assert sorted(found.counts) == [40, 60]


def tables_before_a_camera(rng, tops, others=()):
    """A depth frame of some level tops above a floor, turned and moved at random. Only the tops' points have a part."""
    (cos, sin), height = heading(rng.uniform(0.5, 0.9)), rng.uniform(1.7, 2.1)
    camera = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])  # right, down, forward
    rays = np.c_[(np.mgrid[:240, :320].reshape(2, -1).T[:, ::-1] - [159.5, 119.5]) / 290, np.ones(76_800)] @ camera
    middle = np.array([0, (height - 0.75) * cos / sin, 0.75 - height])
    faces = [(middle + np.array([low, -0.35, 0]), [high - low, 0, 0], [0, 0.7, 0]) for low, high in tops]
    faces += [(np.array([-9, -1, -height]), [18, 0, 0], [0, 9, 0]), *((middle + at, u, v) for at, u, v in others)]
    depth, truth = cast(rays, faces)
    points = rays * np.where(depth < np.inf, depth + rng.normal(0, 0.002, len(depth)), np.nan)[:, None]
    return points @ np.linalg.qr(rng.normal(size=(3, 3)))[0] + rng.uniform(-9, 9, 3), np.where(
        depth < np.inf, truth, -1
    )


@pytest.mark.parametrize("gap", [0.2, 0.5])
def test_two_table_tops_at_one_height_are_two_planes_if_the_floor_shows_between_them(rng, gap):
    points, truth = tables_before_a_camera(rng, [(-0.8, -gap / 2), (gap / 2, 0.7)])
    assert_parts(mv.fit_planes(points), truth, 0.02)


@pytest.mark.parametrize("rise", [-0.04, 0.04])
def test_a_groove_parts_a_table_though_its_walls_are_planes_and_a_ridge_does_not(rng, rise):
    walls = [(np.array([side, -0.35, 0]), [-side, 0, rise], [0, 0.7, 0]) for side in (-0.06, 0.06)]
    points, truth = tables_before_a_camera(rng, [(-0.8, -0.06), (0.06, 0.7)], walls)
    labels = mv.fit_planes(points).labels
    left, right = (np.median(labels[truth == top]) for top in (0, 1))
    assert min(left, right) >= 0
    assert (left != right) == (rise < 0)


def test_the_shadow_of_a_post_parts_neither_a_table_nor_the_floor(rng):
    post = np.array([-0.06, -0.6, -0.75]), [0.12, 0, 0], [0, 0, 1.7]
    points, truth = tables_before_a_camera(rng, [(-0.8, 0.7)], [post])
    assert_parts(mv.fit_planes(points), truth, 0.02)


def test_a_piece_of_a_wall_beyond_a_wide_gap_is_never_left_as_clutter(rng):
    for _ in range(40):
        along = np.r_[np.linspace(0, 3.4, 190), rng.uniform(0.5, 1.2) + np.linspace(3.4, 4.8, 60)]
        assert np.mean(mv.fit_lines(rng.normal(along[:, None] * heading(rng.uniform(0, 3)), 0.008)).labels < 0) < 0.05


def turned(points, rng):
    return np.float32(points @ np.linalg.qr(rng.normal(size=(points.shape[1],) * 2))[0] + 1)


@pytest.mark.parametrize("tilt", [0, 3e-4])
def test_the_stairs_of_pixels_are_no_lines_once_they_are_turned_or_seen_in_perspective(rng, tilt):
    angles = rng.uniform(0, 0.6, 5) + 1.25 * np.arange(5)
    corners = 170 * np.c_[np.cos(angles), np.sin(angles)]
    pixels = np.unique(np.linspace(corners, np.roll(corners, 1, 0), 600).reshape(-1, 2).round(), axis=0)
    assert len(mv.fit_lines(turned(pixels / (1 + tilt * pixels[:, :1]), rng))) == 5


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_layers_of_turned_voxels_are_no_planes(rng, decimals):
    corner = rng.uniform(-30, 30, (60_000, 3))
    corner[np.arange(60_000), np.arange(60_000) % 3] = 30
    assert len(mv.fit_planes(turned(np.unique(turned(corner, rng).round(), axis=0), rng).round(decimals))) == 3


@pytest.mark.parametrize("decimals", [2, 3, 4, 9])
def test_the_terraces_of_a_depth_frame_are_no_planes_in_the_worlds_coordinates(rng, decimals):
    rays = np.dstack([*np.mgrid[-120:120, -160:160] / 260, np.ones((240, 320))]).reshape(-1, 3)
    depths = rng.uniform(2.5, 3.5) / (rays @ [rng.uniform(0.1, 0.2), rng.uniform(0.1, 0.2), 1])
    depths = 350 / np.round(rng.normal(350 / depths, 0.1))
    found = mv.fit_planes(turned(rays * depths[:, None], rng).round(decimals))
    assert len(found) == 1 and found.counts[0] > 0.95 * len(rays)


def test_the_floor_under_a_level_depth_camera_is_one_plane(rng):
    """Its disparity grows by a whole step every few rows, so its points lie exactly on several planes."""
    rays = np.dstack([*np.mgrid[40:160, -160:160] / 290, np.ones((120, 320))]).reshape(-1, 3)
    disparities = np.round(rng.normal(290 * rays[:, 0], 0.4))
    assert len(mv.fit_planes(rays * (290 / disparities)[:, None])) == 1


def test_the_far_and_noisy_terraces_of_a_floor_are_no_seams(rng):
    rays = np.dstack([*np.mgrid[-30:120, -160:160] / 290, np.ones((150, 320))]).reshape(-1, 3)
    for pitch in rng.uniform(0.3, 0.5, 8):
        disparities = np.round(rng.normal(rng.uniform(200, 500) * (rays[:, 0] + pitch), 0.2))
        assert len(mv.fit_planes(rays / disparities[:, None])) == 1


@pytest.mark.parametrize("decimals", [3, 9])
def test_the_exact_faces_of_shelves_are_no_terraces(rng, decimals):
    faces = [face for level in range(8) for face in box(np.array([0, 0, 0.3 * level]), [1, 0.4, 0.018])[4:]]
    assert len(mv.fit_planes(turned(np.concatenate(sampled(rng, faces, 600)), rng).round(decimals))) == 16


def test_an_exact_polygon_with_even_steps_keeps_its_short_sides(rng):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])
    points = np.linspace(corners, np.roll(corners, 1, 0), 14, endpoint=False).reshape(-1, 2)
    found = mv.fit_lines(turned(points, rng))
    assert len(found) == 4 and found.rms.max() < 1e-5


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_level_lawn_does_not_swallow_its_bank(seed):
    """As an rms over the whole park, the bank is as slight as the warp of a floor."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 400, (2, 25_000))
    heights = 0.002 * np.maximum(x - 350, 0) ** 2 + 0.04 * np.sin(x / 9) * np.cos(y / 7)
    found = mv.fit_planes(np.c_[x, y, rng.normal(heights, 0.03)] @ np.linalg.qr(rng.normal(size=(3, 3)))[0])
    assert found.rms.max() < 6 * 0.03
    assert np.mean(found.labels[x < 350] == 0) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_a_hill_has_the_same_great_band_however_it_is_turned(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 200, (2, 25_000))
    heights = 1.5 * np.sin(x / 45 + seed) * np.cos(y / 60) + 0.3 * np.sin(x / 11 + y / 17)
    points = np.c_[x, y, rng.normal(heights, 0.05)]
    turned = [mv.fit_planes(points @ np.linalg.qr(rng.normal(size=(3, 3)))[0]) for _ in range(5)]
    first, *others = (found.labels == found.counts.argmax() for found in turned)
    assert all((first & other).sum() > 0.8 * (first | other).sum() for other in others)


@pytest.mark.parametrize("seed", range(4))
def test_the_bends_of_a_noisy_bank_do_not_widen_its_bands(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, 100, (2, 20_000))
    bank = x > 70
    heights = rng.normal(bank * (3 + 0.3 * (x - 70) + 0.5 * np.sin(y / 3 + seed) * np.cos(x / 4)), 0.03 + 0.07 * bank)
    found = mv.fit_planes(np.c_[x, y, heights])
    assert found.rms.max() < 3 * np.sqrt(0.03 * 0.1)  # halfway between the noises of the field and the bank
    assert np.mean(found.labels[bank] >= 0) > 0.9
