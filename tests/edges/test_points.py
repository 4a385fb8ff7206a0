"""Edge points against the discs that they were drawn from."""

import numpy as np
import pytest

import mmlvision as mv
from mmlvision.compiling import kernel
from mmlvision.crew import ALONE
from mmlvision.edges.layout import lay_out
from mmlvision.edges.noise import REGION, survey
from mmlvision.edges.planes import Planes, blank_planes, halve_planes
from mmlvision.edges.points import OWN_BLUR
from mmlvision.edges.pyramid import SMOOTHING
from tests.detection.drawing import assert_same, discs


@pytest.mark.parametrize("blur", [0.8, 1.5])
def test_places_normals_and_blur(blur):
    edges = mv.edge_points(discs([(80.3, 60.6, 45)], blur=blur, noise=1))
    outward = edges.points - [80.3, 60.6]
    reach = np.hypot(*outward.T)
    assert len(edges) == pytest.approx(2 * np.pi * 45 / 1.11, rel=0.05)
    assert np.sqrt(np.mean((reach - 45) ** 2)) < 0.07
    assert ((edges.normals * outward).sum(1) / reach).min() > np.cos(np.radians(4))
    assert np.median(edges.blurs) == pytest.approx(blur, rel=0.15)
    assert np.median(edges.strengths) == pytest.approx(
        120 / np.sqrt(2 * np.pi * (blur**2 + SMOOTHING**2 + OWN_BLUR)), rel=0.1
    )
    assert not edges.chains.any()


def test_a_chain_is_whole_across_the_strips_of_a_large_picture():
    edges = mv.edge_points(discs([(300, 400, 280)], 600, 800))
    assert not edges.chains.any()
    assert np.hypot(*np.diff(edges.points, axis=0).T).max() < 2


@kernel
def surveyed(board, layers, planes, regions):
    halve_planes(board, layers, planes)
    survey(board, layers, planes, Planes(planes.full[:0], planes.coarse[:0]), regions, 0.0)


@pytest.mark.parametrize("noise", [2, 5, 15])
def test_noise_is_measured_beside_edges(noise):
    layout = lay_out(240, 320, 0)
    regions, finest = np.zeros(layout.layers["rows"] @ layout.layers["columns"], REGION), layout.layers[1]["first_tile"]
    surveyed(ALONE, layout.layers, blank_planes(layout, discs([(80, 60, 45)], 320, 240, noise=noise), ()), regions)
    assert np.median(regions["white"][:finest]) == pytest.approx(noise, rel=0.08)
    assert np.median(regions["grain"][:finest]) == pytest.approx(noise, rel=0.08)


def test_the_point_fitters_take_edge_points():
    true = [(45, 60, 30), (120, 55, 22)]
    assert_same(mv.fit_circles(mv.edge_points(discs(true))), true, 0.1)
