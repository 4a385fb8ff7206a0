"""Maps against closed forms and data whose order is known."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from mmlvision import Pairs, TopologicalMap
from mmlvision.sets.models.lattice import ElasticNodes, Lattice, SmoothedNodes


@pytest.mark.parametrize("options", [{}, {"regulariser": "elastic"}, {"method": "ao"}, {"temperature": 0.01}])
@pytest.mark.parametrize("shape", [(12,), (7, 5), (4, 3, 3)])
def test_a_lattice_unfolds_over_a_box_of_its_own_shape(shape, options):
    X = np.random.default_rng(0).random((3000, len(shape))) * shape
    fitted = TopologicalMap(shape, **options).fit(X)
    assert fitted.nodes_.shape == (*shape, len(shape))
    assert fitted.topographic_error(X) < 0.02
    assert fitted.quantization_error(X) < 1.15 * np.linalg.norm(X % 1 - 0.5, axis=1).mean()


def test_a_closed_lattice_goes_round_a_ring():
    turns = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    X = np.c_[np.cos(turns), np.sin(turns)]
    fitted = TopologicalMap((20,), closed=True).fit(X)
    assert fitted.topographic_error(X) == 0
    np.testing.assert_allclose(fitted.u_matrix(), 2 * np.pi / 20, rtol=0.25)


def test_the_errors_are_those_of_their_definitions():
    X = load_digits().data
    fitted = TopologicalMap((12, 12)).fit(X)
    distances = cdist(X, fitted.nodes_.reshape(144, -1))
    first, second = (np.array(np.divmod(nodes, 12)).T for nodes in distances.argsort(1)[:, :2].T)
    np.testing.assert_array_equal(fitted.transform(X), first)
    assert fitted.quantization_error(X) == pytest.approx(distances.min(1).mean())
    assert fitted.topographic_error(X) == np.mean(np.linalg.norm(first - second, axis=1) > 1.5)
    assert fitted.quantization_error(X) < 17
    assert fitted.topographic_error(X) < 0.25
    np.testing.assert_array_equal(fitted.plot_u_matrix(Figure().subplots()).images[0].get_array(), fitted.u_matrix())


@pytest.mark.parametrize("kind", [ElasticNodes, SmoothedNodes])
def test_a_refit_minimises_the_regularised_error(kind):
    rng = np.random.default_rng(1)
    X, nodes, weights, pairs = rng.random((30, 2)), rng.random((12, 2)), rng.random(360), Pairs.every(30, 12)
    family, steps = kind(Lattice((3, 4), (False, False)), 0.7), cdist(*[np.indices((3, 4)).reshape(2, -1).T] * 2)

    def errors(nodes):
        squares, bell = cdist(nodes, X, "sqeuclidean"), np.exp(-(steps**2) / (2 * 0.7**2))
        if kind is SmoothedNodes:
            return (bell @ squares / bell.sum(1)[:, None]).ravel()
        return (squares + 0.7 * (cdist(nodes, nodes, "sqeuclidean") * (steps == 1)).sum(1)[:, None]).ravel()

    np.testing.assert_allclose(family.distances(X, family.rows(nodes), pairs), errors(nodes))
    best = family.refit(X, family.rows(nodes), pairs, weights)[:, :2]
    assert all(weights @ errors(best) < weights @ errors(rng.normal(best, 1e-4)) for _ in range(20))


def test_kohonens_rule_moves_nodes_towards_the_data_and_orders_them():
    X, stream = np.random.default_rng(0).random((6000, 2)), TopologicalMap((6, 6))
    for block in np.split(X, [1, 2, *range(100, 6000, 100)]):
        stream.partial_fit(block)
    assert stream.topographic_error(X) < 0.03
    assert stream.quantization_error(X) < 0.075
    far = np.array([[3.0, 3.0]])
    assert stream.quantization_error(far) > stream.partial_fit(far).quantization_error(far)
