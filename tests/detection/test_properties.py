"""No picture may crash a kernel or give NaN. Run with NUMBA_BOUNDSCHECK=1 to catch bad indices."""

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import mmlvision as mv


def pattern(rng, height, width):
    y, x = np.mgrid[:height, :width]
    period, turn = rng.uniform(1, 20), rng.choice([0, np.pi / 4, rng.uniform(0, np.pi)])
    u, v = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    reach = np.hypot(x - rng.uniform(0, width), (y - rng.uniform(0, height)) * rng.uniform(0.2, 1))
    return [
        rng.random((height, width)),
        cv2.GaussianBlur(rng.random((height, width)), (0, 0), period / 4) > 0.5,
        (u // period + v // period) % 2,
        u // period % 2,
        reach // period % 2,
        np.sin(reach / period * 3 + np.arctan2(y - height / 2, x - width / 2)) / 2 + 0.5,
        rng.random((height, width)) < 0.02,
    ][rng.integers(7)].astype(float)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 4, 5, 6, 9, 17, 40, 101, 203, 450]),
    st.sampled_from([1, 3, 5, 7, 8, 16, 33, 97, 200, 411]),
    st.sampled_from(
        [(np.uint8, 255), (np.uint16, 65535), (np.float32, 3e38), (np.float64, 1e-310), (np.float64, -1e308)]
    ),
    st.sampled_from([mv.detect, mv.detect_lines, mv.detect_circles, mv.detect_ellipses]),
    st.fixed_dictionaries(
        {},
        optional={
            "n": st.sampled_from([1, 1000]),
            "stroke_width": st.sampled_from([0, 9, 1e12]),
            "noise": st.sampled_from([0, 1e300]),
            "method": st.just("ao"),
        },
    ),
)
def test_any_picture_gives_finite_shapes(seed, height, width, levels, detect, options):
    rng = np.random.default_rng(seed)
    image = (np.dstack([pattern(rng, height, width) for _ in range(rng.choice([1, 1, 1, 3, 4]))]) * levels[1]).astype(
        levels[0]
    )
    if image.dtype.kind == "f" and rng.random() < 0.3:
        image[pattern(rng, height, width) > 0.7] = rng.choice([np.nan, np.inf])
    found = detect(image, mask=pattern(rng, height, width) > 0.3 if rng.random() < 0.2 else None, **options)
    for shapes in (found.lines, found.circles, found.ellipses) if detect is mv.detect else (found,):
        assert np.isfinite(np.c_[shapes, shapes.bits, shapes.widths]).all()
        assert (np.diff(shapes.bits) <= 0).all() or "n" in options
        assert (shapes.bits > 0).all() or "n" in options
        assert len(shapes) <= options.get("n", np.inf)
        assert not np.isnan(np.array(list(shapes.to_dict().values()), float)).any()
