"""The estimators beside scikit-learn and MiniSom, and each by itself on small and large inputs."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from minisom import MiniSom
from sklearn import datasets
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_friedman1
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mmlvision as mv
from benchmarks.measuring import fastest, peak_memory, table

SIZES = [(1_000, 2), (1_000, 500), (20_000, 16), (200_000, 2), (200_000, 16), (20_000, 500)]


def timed(estimator, *arrays, tries=2):
    """The fitted estimator, and milliseconds."""
    fitted, seconds = fastest(lambda: clone(estimator).fit(*arrays), tries)
    return fitted, 1e3 * seconds


def blobs(n, d, count, spread=1.0):
    return make_blobs(n, d, centers=count, cluster_std=spread, random_state=1)


def flats(n, d, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    bases = [np.linalg.qr(rng.normal(size=(d, r)))[0].T for r in dimensions]
    X = np.concatenate([rng.normal(size=(n // len(bases), len(basis))) @ basis for basis in bases])
    return X + rng.normal(0, 0.05, X.shape), np.arange(len(X)) // (n // len(bases))


def zigzag(n, d, pieces, seed=0):
    """A broken line along the first input, with noise 0.1."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, pieces, (n, d))
    return X, np.interp(X[:, 0], np.arange(pieces + 1), 2 * (np.arange(pieces + 1) % 2)) + rng.normal(0, 0.1, n)


def k_means(dimensions=(2, 4, 8, 16, 128)):
    rows = []
    for d in dimensions:
        for count in (8, 50):
            kinds = {"blobs": blobs(200_000, d, count)[0], "wide blobs": blobs(200_000, d, count, 4 * d**0.25)[0]}
            for kind, X in (
                kinds | ({"uniform": np.random.default_rng(0).random((200_000, d))} if d < 99 else {})
            ).items():
                (theirs, slow), (ours, fast) = timed(KMeans(count, random_state=0), X), timed(mv.Clustering(count), X)
                row = {"dimensions": d, "clusters": count, "data": kind, "KMeans ms": slow, "ours ms": fast}
                rows.append(row | {"speed": slow / fast, "inertia": f"{ours.inertia_ / theirs.inertia_ - 1:+.2%}"})
    table("k-means on 200,000 points; speed and inertia are ours against KMeans", rows)


def sweep(X):
    tries = (KMeans(count, random_state=0).fit_predict(X) for count in range(2, 61))
    return max(tries, key=partial(calinski_harabasz_score, X))


def counts(data):
    cases = {f"{k} blobs in {d}-d": blobs(150 * k, d, k, 0.5) for k, d in ((3, 2), (8, 5), (20, 10), (40, 32))}
    for file in sorted((data / "franti").glob("*.npz")) if data else []:
        with np.load(file) as case:
            cases[file.stem] = case["points"].astype(float), case["labels"]
    rows = []
    for name, (X, y) in cases.items():
        row = {"data": name, "clusters": len(np.unique(y))}
        for who, find in (("sweep", sweep), ("ours", mv.Clustering().fit_predict)):
            labels, seconds = fastest(partial(find, X), 2)
            row |= {
                f"{who} count": labels.max() + 1,
                f"{who} ARI": adjusted_rand_score(y, labels),
                f"{who} ms": 1e3 * seconds,
            }
        rows.append(row)
    table("Choosing the count, beside KMeans from 2 to 60 judged by Calinski-Harabasz", rows)


def bundled_tables():
    def mixture(X):
        tries = (GaussianMixture(count, random_state=0).fit(X) for count in range(1, 13) if 4 * count < len(X))
        return min(tries, key=lambda fitted: fitted.bic(X)).predict(X)

    rows = []
    for name in "iris", "wine", "breast_cancer", "digits", "diabetes", "linnerud":
        raw, y = getattr(datasets, f"load_{name}")(return_X_y=True, **({"scaled": False} if name == "diabetes" else {}))
        classified, folds = name not in ("diabetes", "linnerud"), KFold(5, shuffle=True, random_state=0)
        for columns, X in ("raw", raw), ("standardised", StandardScaler().fit_transform(raw)):
            row = {"table": name, "columns": columns, "classes": len(np.unique(y)) if classified else ""}
            for who, labels in ("mixture", mixture(X)), ("ours", mv.Clustering().fit_predict(X)):
                row[f"{who} count"] = len(np.unique(labels))
                row[f"{who} ARI"] = round(adjusted_rand_score(y, labels), 2) if classified else ""
            for who, model in ("LDA", LinearDiscriminantAnalysis()), ("SubspaceClassifier", mv.SubspaceClassifier()):
                row[who] = cross_val_score(model, X, y, cv=folds).mean() if classified else ""
            rows.append(row)
    table("scikit-learn's tables: clusters beside a full Gaussian mixture chosen by BIC, and 5-fold accuracy", rows)


def maps():
    X, rows = load_digits().data, []

    def minisom():
        som = MiniSom(12, 12, 64, sigma=1, random_seed=0)
        som.random_weights_init(X)
        som.train(X, 10_000, random_order=True)
        return som

    stream = X[np.random.default_rng(0).integers(len(X), size=10_000)]
    entrants = {
        "MiniSom, sigma 1, 10,000 steps": minisom,
        "TopologicalMap": lambda: mv.TopologicalMap((12, 12)).fit(X),
        "elastic": lambda: mv.TopologicalMap((12, 12), regulariser="elastic").fit(X),
        "AO": lambda: mv.TopologicalMap((12, 12), method="ao").fit(X),
        "partial_fit, 10,000 steps": lambda: mv.TopologicalMap((12, 12)).partial_fit(stream),
    }
    for name, train in entrants.items():
        som, seconds = fastest(train)
        errors = {"quantisation error": som.quantization_error(X), "topographic error": som.topographic_error(X)}
        rows.append({"map": name, "ms": 1e3 * seconds} | errors)
    table("A 12 by 12 map of the digits", rows)


def peers():
    rows, digits, folds = [], load_digits(return_X_y=True), KFold(5, shuffle=True, random_state=0)

    def compare(task, measure, quality, ours, peer, *arrays):
        (theirs, slow), (fitted, fast) = timed(peer, *arrays), timed(ours, *arrays)
        row = {"task": task, "peer": type(peer[-1] if hasattr(peer, "named_steps") else peer).__name__}
        rows.append(
            row
            | {"peer ms": slow, "ours ms": fast, "measure": measure, "peer's": quality(theirs), "ours": quality(fitted)}
        )

    for n, d in ((1_000, 20), (200_000, 20), (20_000, 500)):
        X = flats(n, d, [5])[0]
        error = lambda pca, X=X: float(np.mean((pca.inverse_transform(pca.transform(X)) - X) ** 2))  # noqa: E731
        compare(f"PCA, {n:,} x {d}", "squared error", error, mv.LocalPCA(1, 5), PCA(5), X)
    X, y = blobs(100_000, 8, 10, 3)
    agreement = lambda fitted: adjusted_rand_score(y, fitted.predict(X))  # noqa: E731
    mixture = GaussianMixture(10, covariance_type="spherical", random_state=0)
    compare("soft k-means, 100,000 x 8", "ARI", agreement, mv.Clustering(10, method="ao"), mixture, X)
    accuracy = lambda fitted: cross_val_score(clone(fitted), *digits, cv=folds).mean()  # noqa: E731
    compare("digits", "5-fold accuracy", accuracy, mv.SubspaceClassifier(), SVC(), *digits)
    test = make_friedman1(5_000, noise=1, random_state=1)
    error = lambda net: float(np.std(net.predict(test[0]) - test[1]))  # noqa: E731
    for n in (1_000, 20_000):
        mlp = make_pipeline(
            StandardScaler(),
            MLPRegressor(hidden_layer_sizes=32, activation="tanh", solver="lbfgs", max_iter=300, random_state=0),
        )
        compare(
            f"Friedman 1, {n:,} points",
            "error / noise",
            error,
            mv.FeedforwardNet(),
            mlp,
            *make_friedman1(n, noise=1, random_state=0),
        )
    table("Other estimators beside their peers", rows)


def recovery():
    dimensions = [np.random.default_rng(seed).integers(1, 7, 3 + seed % 3) for seed in range(30)]
    found = [mv.LocalPCA().fit(flats(200 * len(own), 20, own, seed)[0]) for seed, own in enumerate(dimensions)]
    right = sum(sorted(fitted.n_components_) == sorted(own) for fitted, own in zip(found, dimensions, strict=True))
    pieces = [1 + seed % 6 for seed in range(30)]
    experts = [mv.MixtureOfExperts().fit(*zigzag(600, 1, count, seed)) for seed, count in enumerate(pieces)]
    tests = [zigzag(5_000, 1, count, 99) for count in pieces]
    worst = max(np.std(fitted.predict(X) - y) / 0.1 for fitted, (X, y) in zip(experts, tests, strict=True))
    counted = sum(fitted.n_experts_ == count for fitted, count in zip(experts, pieces, strict=True))
    grid = make_blobs(100_000, centers=6 * np.indices((10, 10)).reshape(2, -1).T, random_state=0)[0]
    clusters, ms = timed(mv.Clustering(), grid)
    results = {
        "3 to 5 subspaces through one point in 20-d": f"number and dimensions right in {right} of 30",
        "1 to 6 pieces of a broken line": f"number right in {counted} of 30; error at most {worst:.2f} of the noise",
        "10 by 10 grid of blobs, 100,000 points": f"{clusters.n_clusters_} clusters in {ms:.0f} ms",
    }
    table("Structure recovered unaided", [{"data": name, "result": result} for name, result in results.items()])


def sizes(shapes=SIZES):
    rows = []
    for n, d in shapes:
        round_, flat, broken = blobs(n, d, 5), flats(n, d, [min(d - 1, 3)] * 3), zigzag(n, min(d - 1, 15), 3)
        cases = [
            *(
                (estimator, round_)
                for estimator in (mv.Clustering(), mv.Clustering(5), mv.MultisetModel(), mv.TopologicalMap())
            ),
            *((estimator, flat) for estimator in (mv.LocalPCA(), mv.SubspaceClassifier())),
            *((estimator, broken) for estimator in (mv.MixtureOfExperts(), mv.FeedforwardNet())),
        ]
        for estimator, (X, y) in cases:
            row = {"estimator": repr(estimator), "points": f"{len(X):,} x {X.shape[1]}"}
            both = "method" in estimator.get_params()
            for method, threads in (("hci", 1), ("hci", 2), ("ao", 1), ("ao", 2)):
                variant = clone(estimator).set_params(method=method, threads=threads) if both else estimator
                shown = both or (method, threads) == ("hci", 1)
                row[f"{method.upper()}, {threads}"] = (
                    timed(variant, X, y, tries=1 if n > 1_000 else 2)[1] if shown else ""
                )
            rows.append(row | {"MB": peak_memory(partial(clone(estimator).fit, X, y)) / 1e6})
    table("Milliseconds to fit, by method and threads, and peak memory", rows)


def run(data: Path | None) -> None:
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    k_means()
    counts(data)
    bundled_tables()
    maps()
    peers()
    recovery()
    sizes()
