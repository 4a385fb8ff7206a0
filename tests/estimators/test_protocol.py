"""Every estimator as scikit-learn and its users treat it, and on awkward data."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mmlvision as mv
from mmlvision import sets

GRIDS = {
    mv.Clustering: {"n_clusters": [2, 3]},
    mv.LocalPCA: {"n_subspaces": [1, 3]},
    mv.SubspaceClassifier: {"n_subspaces": [1, 2]},
    mv.TopologicalMap: {"shape": [(2, 2), (5,)]},
    mv.FeedforwardNet: {"hidden": [(2,), (4, 3)]},
    mv.MixtureOfExperts: {"n_experts": [1, 2]},
    mv.MultisetModel: {"n_sets": [1, 3]},
}
VARIANTS = [
    *(kind() for kind in GRIDS),
    mv.Clustering(3),
    mv.Clustering(2, temperature="anneal"),
    mv.Clustering(2, clutter=True),
    mv.Clustering(clutter=True, method="ao"),
    mv.Clustering(criterion="eq33"),
    mv.LocalPCA(2, 1),
    mv.LocalPCA(minor=True, method="ao"),
    mv.SubspaceClassifier(n_subspaces=2, dual=True),
    mv.TopologicalMap((3, 1, 2), closed=True, regulariser="elastic", method="ao"),
    mv.MixtureOfExperts(2, expert="polynomial", method="hci", q=1.5),
    mv.MultisetModel([sets.Point(), sets.Manifold(), sets.Sphere()], clutter=True, q=1.5),
    mv.MultisetModel([sets.Box()], 1),
]


@pytest.mark.parametrize("kind", GRIDS)
def test_passes_scikit_learns_checks(kind):
    check_estimator(kind(), on_skip=None)


@pytest.mark.parametrize("kind", GRIDS)
def test_a_pipeline_in_a_grid_search_takes_a_data_frame_and_pickles(kind):
    X, y = make_blobs(90, 3, random_state=0)
    frame, pipeline = pd.DataFrame(X, columns=list("abc")), make_pipeline(StandardScaler(), kind())
    grid = {f"{kind.__name__.lower()}__{name}": values for name, values in GRIDS[kind].items()}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=2, error_score="raise").fit(frame, y)
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abc")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(frame), search.predict(frame))


def awkward():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(41, 3))
    yield from (np.ones((7, 2)), noise[:3], noise[:, :1], noise * 1e-30, noise * 1e30, noise + 1e9)
    yield from (np.c_[noise[:, 0], np.zeros(41), 2 * noise[:, 0]], np.r_[noise, [[1e12, 0, 0]]])
    yield from (np.repeat(noise[:2], 9, axis=0), rng.integers(2, size=(33, 5)), rng.normal(size=(5, 9)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", VARIANTS, ids=repr)
def test_awkward_data_gives_finite_answers_and_is_left_alone(estimator):
    for X in awkward():
        before = X.copy()
        X.flags.writeable = False
        fitted = clone(estimator).fit(X, np.arange(len(X)) % 2)
        for method in ("predict", "transform", "predict_proba", "score_samples"):
            assert not hasattr(fitted, method) or np.isfinite(getattr(fitted, method)(X)).all()
        np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("estimator", [mv.Clustering(), mv.Clustering(7), mv.LocalPCA(), mv.TopologicalMap()], ids=repr)
def test_threads_change_nothing(estimator):
    X = make_blobs(25_000, 3, centers=5, random_state=1)[0]
    one, many = (clone(estimator).set_params(threads=threads).fit(X) for threads in (1, 3))
    np.testing.assert_array_equal(one.model_.shapes[0], many.model_.shapes[0])


@pytest.mark.parametrize("estimator", [mv.Clustering(), mv.Clustering(4), mv.LocalPCA(), mv.MultisetModel()], ids=repr)
def test_units_and_origin_change_nothing(estimator):
    X = make_blobs(400, 3, centers=4, random_state=3)[0]
    labels = [clone(estimator).fit(points).labels_ for points in (X, X / 1000, X + np.array([5e5, 5e6, 0]))]
    assert all(len(set(zip(labels[0], other, strict=True))) == 4 for other in labels)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (mv.Clustering(0), "n_clusters"),
        (mv.Clustering(21), "n_clusters"),
        (mv.Clustering(method="em"), "method"),
        (mv.Clustering(temperature=0), "temperature"),
        (mv.Clustering(criterion="eq32"), "noise"),
        (mv.Clustering(2, init=[[0, 0]]), "init"),
        (mv.Clustering(threads=0), "threads"),
        (mv.Clustering(random_state="a"), "random_state"),
        (mv.LocalPCA(1, 4), "n_components"),
        (mv.SubspaceClassifier(3), "n_components"),
        (mv.TopologicalMap(10), "shape"),
        (mv.TopologicalMap((10**4, 10**4)), "shape"),
        (mv.TopologicalMap(closed=[True]), "closed"),
        (mv.FeedforwardNet(8), "hidden"),
        (mv.FeedforwardNet(q=0.5), "q"),
        (mv.MixtureOfExperts(expert="polynomial", degree=100), "degree"),
        (mv.MultisetModel([sets.Line]), "families"),
        (mv.MultisetModel([sets.Line()], [1, 2]), "n_sets"),
        (mv.MultisetModel(sets.Ellipse()), "Ellipse"),
        (mv.MultisetModel(sets.Sphere(), inputs=1), "inputs"),
        (mv.MultisetModel(metric=np.ones((3, 3))), "metric"),
    ],
    ids=repr,
)
def test_a_bad_option_is_named(estimator, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2)


def test_data_whose_squares_would_overflow_is_refused():
    X = np.random.default_rng(0).normal(size=(9001, 2))
    X[4000] = 1e200
    with pytest.raises(ValueError, match="rescale"):
        mv.Clustering(2).fit(X)


def test_importing_one_family_loads_neither_scikit_learn_nor_the_others():
    code = "import sys, mmlvision.sets.line; print({'sklearn', 'mmlvision.sets.models.point'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
