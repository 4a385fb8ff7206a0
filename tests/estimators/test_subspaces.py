"""LocalPCA and SubspaceClassifier against PCA and generated subspaces."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold, cross_val_score

from mmlvision import LocalPCA, SubspaceClassifier


def cloud(n=500, d=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * np.geomspace(8, 0.25, d) @ np.linalg.qr(rng.normal(size=(d, d)))[0] + 5


def subspaces(dimensions, seed, apart=0.0, n=200, d=20, noise=0.05):
    rng = np.random.default_rng(seed)
    bases = [np.linalg.qr(rng.normal(size=(d, r)))[0].T for r in dimensions]
    X = np.concatenate([rng.normal(size=(n, len(basis))) @ basis + apart * rng.normal(size=d) for basis in bases])
    order = rng.permutation(len(X))
    return (X + rng.normal(0, noise, X.shape))[order], order // n


@pytest.mark.parametrize(("n", "d"), [(500, 6), (500, 70), (30, 300)])
def test_one_subspace_is_pca(n, d):
    X = cloud(n, d)
    ours, theirs = LocalPCA(1, 3).fit(X), PCA(3, svd_solver="full").fit(X)
    np.testing.assert_allclose(ours.components_[0], theirs.components_, atol=1e-9)
    np.testing.assert_allclose(ours.explained_variance_[0], theirs.explained_variance_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-8)
    np.testing.assert_allclose(ours.inverse_transform(ours.transform(X)), theirs.inverse_transform(theirs.transform(X)))


def test_minor_components_are_pcas_last():
    X = cloud()
    ours, theirs, kept = LocalPCA(1, 2, minor=True).fit(X), PCA().fit(X), PCA(4).fit(X)
    np.testing.assert_allclose(ours.components_[0], theirs.components_[:3:-1], atol=1e-9)
    np.testing.assert_allclose(ours.explained_variance_[0], theirs.explained_variance_[:3:-1])
    np.testing.assert_allclose(ours.reconstruct(X), kept.inverse_transform(kept.transform(X)))


@pytest.mark.parametrize("method", ["hci", "ao"])
@pytest.mark.parametrize(("dimensions", "apart"), [([2, 3, 5], 0), ([1, 2, 4, 6], 1), ([2, 2, 3, 4, 5], 0)])
def test_finds_the_number_and_dimensions_of_subspaces(dimensions, apart, method):
    X, y = subspaces(dimensions, len(dimensions), apart)
    fitted = LocalPCA(method=method).fit(X)
    assert sorted(fitted.n_components_) == dimensions
    assert adjusted_rand_score(y, fitted.labels_) > 0.97
    assert min(fitted.description_lengths_, key=fitted.description_lengths_.get) == len(dimensions)
    np.testing.assert_allclose(fitted.inverse_transform(*fitted.encode(X)), fitted.reconstruct(X), atol=1e-12)
    assert -fitted.score(X) == pytest.approx(0.05**2 * (20 - np.mean(dimensions)), rel=0.1)


def test_finds_subspaces_among_many_dimensions():
    assert sorted(LocalPCA().fit(subspaces([2, 3, 5], 0, d=300)[0]).n_components_) == [2, 3, 5]


def test_local_mca_finds_crossing_planes():
    X, y = subspaces([2, 2, 2], 1, apart=0.5, d=3, noise=0.01)
    fitted = LocalPCA(3, 1, minor=True).fit(X)
    assert adjusted_rand_score(y, fitted.labels_) > 0.9
    np.testing.assert_allclose(np.sqrt(fitted.explained_variance_), 0.01, rtol=0.2)


@pytest.mark.parametrize("minor", [False, True])
def test_lmser_converges_to_the_batch_answer_from_a_poor_start(minor):
    X, stream = cloud(20_000), LocalPCA(1, 2, minor=minor)
    for row in X[:70]:
        stream.partial_fit(row[None])
    for block in np.array_split(X[70:], 40):
        stream.partial_fit(block)
    batch = LocalPCA(1, 2, minor=minor).fit(X)
    np.testing.assert_allclose(stream.components_[0], batch.components_[0], atol=0.02)
    np.testing.assert_allclose(stream.explained_variance_[0], batch.explained_variance_[0], rtol=0.03)
    np.testing.assert_allclose(stream.means_, batch.means_)


def test_local_lmser_sharpens_each_subspace():
    X, y = subspaces([2, 2, 2], 0, apart=1, n=3000, noise=0.2)
    stream, batch = LocalPCA(3, 2).partial_fit(X[:100]), LocalPCA(3, 2).fit(X)

    def worst_angle():
        return max(min(subspace_angles(a.T, b.T)[0] for b in batch.components_) for a in stream.components_)

    assert worst_angle() > 0.1
    stream.partial_fit(X[100:])
    assert worst_angle() < 0.02
    assert adjusted_rand_score(y, stream.predict(X)) == 1


@pytest.mark.parametrize("dual", [False, True])
def test_the_classifier_reads_digits(dual):
    folds = KFold(5, shuffle=True, random_state=0)
    assert cross_val_score(SubspaceClassifier(dual=dual), *load_digits(return_X_y=True), cv=folds).mean() >= 0.98


def test_the_dual_classifier_measures_along_the_minor_components():
    X, y = subspaces([2, 2, 2], 0, d=5)
    fitted = SubspaceClassifier(3, dual=True).fit(X, y)
    minor = [PCA().fit(X[y == label]).transform(X)[:, 2:] for label in range(3)]
    np.testing.assert_allclose(-fitted.decision_function(X), np.square(minor).sum(2).T, atol=1e-9)


def test_a_class_may_be_several_subspaces():
    X, y = subspaces([1, 1, 1, 1], 0, apart=0.7, d=4)
    assert SubspaceClassifier(1, n_subspaces=2).fit(X, y % 2).score(X, y % 2) > 0.98
    assert SubspaceClassifier(1).fit(X, y % 2).score(X, y % 2) < 0.9
