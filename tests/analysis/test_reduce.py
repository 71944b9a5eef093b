"""`reduce` and its command."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import AUTO_MPG, with_peak
from scipy import sparse
from scipy.stats import zscore
from sklearn.decomposition import FactorAnalysis
from sklearn.manifold import trustworthiness

import parsimon as ps
from parsimon.analysis import principal
from parsimon.runtime import threads

METHODS = ["pca", "fa", "ica", "lpp", "tsne", "pls"]


def factors(n=300, seed=0):
    rng = np.random.default_rng(seed)
    sources = rng.uniform(-1, 1, (n, 3))
    X = sources.repeat([5, 4, 3], axis=1) + 0.3 * rng.standard_normal((n, 12))
    return pd.DataFrame(X, np.arange(n)[::-1], list("abcdefghijkl")), sources


@pytest.mark.parametrize("n", [300, 10])
def test_pca_is_the_eigenvectors_of_the_correlations(n):
    X = factors(n)[0]
    found, (values, vectors) = ps.reduce(X, n_components=3), np.linalg.eigh(X.corr())
    assert_allclose(found.explained, values[:-4:-1] / 12)
    assert_allclose(found.loadings.abs(), np.abs(vectors[:, :-4:-1]) * values[:-4:-1] ** 0.5)
    assert_allclose(found.scores.var(ddof=0), values[:-4:-1])


@pytest.mark.parametrize("method", ["pca", "fa"])
def test_the_number_of_components_is_found_and_explained(method):
    found = ps.reduce(factors()[0], method)
    assert (found.n_components, "eigenvalue above" in found.rule) == (3, True)
    noise = np.random.default_rng(0).standard_normal((200, 8))
    assert "no eigenvalue" in ps.reduce(noise, method).rule


def test_factor_analysis_reaches_the_likelihoods_maximum():
    X = factors()[0]
    loadings = ps.reduce(X, "fa").loadings
    other = FactorAnalysis(3, tol=1e-11, svd_method="lapack").fit((X - X.mean()) / X.std(ddof=0))
    assert_allclose(loadings @ loadings.T, other.components_.T @ other.components_, atol=1e-4)
    assert loadings.abs().to_numpy().argmax(axis=1).tolist() == [0] * 5 + [1] * 4 + [2] * 3


def test_ica_unmixes():
    sources = factors(3000)[1]
    found = ps.reduce(sources @ [[1, 1, 0.5], [1, -0.2, 1], [0.3, 1, -1]], "ica")
    assert np.abs(np.corrcoef(found.scores.T, sources.T)[:3, 3:]).max(axis=0).min() > 0.995


def test_tsne_keeps_neighbours():
    X = factors(120)[0]
    found = ps.reduce(X, "tsne")
    assert found.loadings is None
    assert trustworthiness(X, found.scores) > 0.9


@pytest.mark.parametrize("method", ["pca", "fa", "ica", "lpp", "pls"])
def test_order_and_sign_survive_units_constants_and_reordering(method):
    X, sources = factors()
    y = sources @ [1, 2, 3] if method == "pls" else None
    found = ps.reduce(X, method, 3, y=y)
    moved = (X * np.logspace(-6, 6, 12)).iloc[:, ::-1].assign(a=X["a"] + 1e7, flat=0.1)
    other = ps.reduce(moved, method, 3, y=y)
    assert found.scores.index.equals(X.index)
    assert_allclose(other.scores, found.scores, atol=2e-3)
    assert_allclose(found.loadings.max(), found.loadings.abs().max())
    if method != "fa":
        assert_allclose(found.loadings, np.corrcoef(X.T, found.scores.T)[:12, 12:], atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_components": 13}, "at most 12"),
        ({"method": "pls"}, "needs y"),
        ({"method": "a"}, "pca"),
    ],
)
def test_what_cannot_be_done_is_explained(settings, cause):
    with pytest.raises(ValueError, match=cause):
        ps.reduce(factors()[0], **settings)


@pytest.mark.parametrize("method", METHODS)
def test_the_command_writes_scores_and_draws(run, tmp_path, method):
    scores, picture, cars = (
        tmp_path / "s.csv",
        tmp_path / "p.svg",
        pd.read_csv(AUTO_MPG)[::4].dropna(),
    )
    options = ["--method", method, "--target", "mpg", "--color", "origin", "--n-components", "2"]
    options += ["--output", str(scores), "--plot", str(picture)]
    assert run(cars.to_csv(index=False), *options, command="reduce")[0] == 0
    X, written = cars.drop(columns=["mpg", "origin", "name"]), pd.read_csv(scores)
    expected = ps.reduce(X, method, 2, y=cars["mpg"] if method == "pls" else None).scores
    assert_allclose(written[expected.columns], expected, atol=1e-6)
    assert written["name"].tolist() == cars["name"].tolist()
    assert "japan" in picture.read_text()


def test_identifiers_stay_as_typed_and_never_become_formulas(run, tmp_path):
    names = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "a;=b", 'é "q"', "-5"]
    table = factors(8)[0].assign(id=[f"00{k}" for k in range(8)], **{"=who": names})
    scores = tmp_path / "s.csv"
    _, out, _ = run(table.to_csv(index=False), "--output", str(scores), "--json", command="reduce")
    header, *rows = csv.reader(scores.read_text("utf-8").splitlines())
    assert header[:2] == ["id", "'=who"]
    assert len(header) == 2 + json.loads(out)["n_components"]
    assert [row[0] for row in rows] == table["id"].tolist()
    assert [row[1] for row in rows] == [f"'{name}" for name in names[:5]] + names[5:]


def test_no_output_overwrites_the_input(run, tmp_path):
    content = factors(8)[0].to_csv()
    (tmp_path / "link.csv").symlink_to(tmp_path / "table.csv")
    status, _, error = run(content, "--output", str(tmp_path / "link.csv"), command="reduce")
    assert (status, "overwrite" in error) == (1, True)
    assert (tmp_path / "table.csv").read_text() == content


@pytest.mark.parametrize("shape", [(90, 40), (40, 90)], ids=str)
@pytest.mark.parametrize("largest", [10, 1000], ids=["leading", "all"])
@pytest.mark.parametrize("held", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
def test_every_way_to_the_components_equals_an_svd(monkeypatch, shape, largest, held):
    monkeypatch.setattr(principal, "_LARGEST_SPECTRUM", largest)
    X = np.random.default_rng(0).integers(9, size=shape).astype(float)
    left, singular, _ = np.linalg.svd(zscore(X), full_matrices=False)
    X[:, 1] += 1e13
    found = ps.reduce(held(np.column_stack([np.full(len(X), 7.0), X])), n_components=3)
    assert found.eigenvalues.size == (3 if largest == 10 else 40)
    assert_allclose(found.eigenvalues[:3], singular[:3] ** 2 / len(X), rtol=1e-6)
    assert_allclose(found.scores.abs(), np.abs(left[:, :3] * singular[:3]), atol=1e-4)
    assert_allclose(found.loadings[1:], np.corrcoef(X.T, found.scores.T)[:-3, -3:], atol=1e-5)
    assert not found.loadings.iloc[0].any()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("method", "shape"),
    [(method, (40_000, 200)) for method in ("pca", "fa", "ica", "pls")]
    + [(method, (400, 20_000)) for method in ("pca", "ica")],
    ids=str,
)
def test_a_memory_map_is_not_copied(tmp_path, dtype, method, shape):
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(shape[0], 2))
    X = (sources @ rng.standard_normal((2, shape[1])) + rng.random(shape)).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    y = sources[:, 0] if method == "pls" else None
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    with threads.limit(1):
        ps.reduce(mapped[:300, :50], method, 2, y=y if y is None else y[:300])  # compiles
        found, peak = with_peak(lambda: ps.reduce(mapped, method, 2, y=y))
    assert peak < 3 * X.size
    assert_allclose(found.scores, ps.reduce(X, method, 2, y=y).scores, atol=1e-5)


def test_the_scree_marks_the_edge_that_chose_the_components(monkeypatch):
    monkeypatch.setattr(principal, "_LARGEST_SPECTRUM", 5)
    found = ps.reduce(factors()[0].assign(flat=1.0), n_components=2)
    ax = ps.plot.scree(found, ax=Figure().add_subplot())
    assert found.eigenvalues.size == 2
    assert_allclose(ax.lines[0].get_ydata(), (1 + (12 / 299) ** 0.5) ** 2)
