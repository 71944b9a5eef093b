"""PLS, PCR and LPP against R, scikit-learn and dense linear algebra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same_model, cases, draw, real_data, with_peak
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import parsimon as ps
from parsimon.solvers.least_squares import components

each_model = pytest.mark.parametrize("model", [ps.PLS, ps.PCR])
each_shape = pytest.mark.parametrize("p", [12, 150])


def peer(model, k):
    if model is ps.PLS:
        return PLSRegression(k, tol=1e-26, max_iter=10_000)
    return make_pipeline(StandardScaler(), PCA(k, svd_solver="full"), LinearRegression())


@cases("pls_*")
def test_pls_equals_r(case):
    (X, y), settings, expected = real_data(case["data"]), case["params"], case["expected"]
    for k, coef, level in zip(
        settings["n_components"], expected["coef"], expected["intercept"], strict=True
    ):
        model = ps.PLS(k, standardize=settings["scale"]).fit(X, y)
        assert_same_model(model.coef_, np.array(coef), X)
        assert model.intercept_ == pytest.approx(level, rel=1e-6)
    tuning = ps.PLS(criterion="loo", standardize=settings["scale"]).fit(X, y).tuning_
    assert_allclose(tuning.score[:11] ** 0.5, expected["rmsep_loo"], rtol=1e-6)


@each_model
@each_shape
@pytest.mark.parametrize("n_responses", [0, 3])
@pytest.mark.parametrize("largest", [3000, 0], ids=["matrix", "passes"])
def test_fits_and_folds_equal_scikit_learn(held, monkeypatch, model, p, n_responses, largest):
    monkeypatch.setattr(components, "_LARGEST_MATRIX", largest)
    X, y = draw(48, p, correlation=0.5)
    if n_responses:
        y = np.column_stack([y, 50 * X[:, 3] - y, np.sin(X[:, 5])])
    assert_allclose(model(4).fit(held(X), y).predict(X), peer(model, 4).fit(X, y).predict(X))
    errors = [
        (peer(model, 3).fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2
        / (y[train].var(axis=0) if n_responses else 1)
        for train, test in KFold(3).split(X)
    ]
    assert model(cv=KFold(3)).fit(held(X), y).tuning_.score[3] == pytest.approx(np.mean(errors))


@each_model
@each_shape
def test_scores_loadings_and_shares_describe_the_fit(model, p):
    X, y = draw(48, p, correlation=0.5)
    fit, Z = model(3).fit(X, y), StandardScaler().fit_transform(X)
    T = fit.transform(X)
    assert_allclose(T, fit.x_scores_)
    assert_allclose(T.T @ T / 48, np.diag(fit.explained_variance_), atol=1e-10)
    assert_allclose(np.linalg.lstsq(T, Z)[0].T, fit.x_loadings_, atol=1e-10)
    assert_allclose(T @ fit.y_loadings_[0] + y.mean(), fit.predict(X))
    left = ((Z - T @ fit.x_loadings_.T) ** 2).mean()
    assert fit.explained_variance_ratio_.sum() == pytest.approx(1 - left)
    assert fit.y_explained_ratio_.sum() == pytest.approx(fit.score(X, y))
    assert_array_equal(fit.x_loadings_.max(axis=0), np.abs(fit.x_loadings_).max(axis=0))


def test_vip_is_its_formula(base):
    other = PLSRegression(3).fit(*base)
    squares = other.y_loadings_[0] ** 2 * (other.x_scores_**2).sum(axis=0)
    expected = np.sqrt(6 * other.x_weights_**2 @ squares / squares.sum())
    assert_allclose(ps.PLS(3).fit(*base).vip_, expected)


@each_model
@each_shape
def test_all_components_are_least_squares_of_least_norm(held, model, p):
    X, y = draw(40, p)
    X[:, 3], X[:, 4] = X[:, 0] - X[:, 1], 0.1
    fit, Z = model(500).fit(held(X), y), StandardScaler().fit_transform(X)
    expected = np.linalg.lstsq(Z, y - y.mean(), rcond=1e-10)[0]
    assert_allclose(fit.coef_ * X.std(axis=0), expected, atol=1e-6)
    assert fit.n_components_ <= min(p - 2, 39)


def test_pls_stops_when_the_signal_runs_out():
    X = linalg.hadamard(8)[:, 1:]
    model = ps.PLS(5).fit(X, X[:, 0] + 2 * X[:, 1])
    assert model.n_components_ == 1
    assert_allclose(model.coef_, [1, 2, 0, 0, 0, 0, 0], atol=1e-12)
    flat = ps.PLS(2).fit(X, np.ones((8, 2)))
    assert_array_equal([flat.vip_, *flat.coef_], 0)


def test_tuning_goes_on_while_more_components_help():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 60))
    assert ps.PCR().fit(X, X.sum(axis=1) + rng.standard_normal(300)).n_components_ > 55


def test_several_responses_keep_their_names():
    X, y = real_data("diabetes")
    model = ps.PLS(2).fit(X.drop(columns="s6"), pd.DataFrame({"y": y, "s6": X["s6"]}))
    assert model.summary().loc["bmi", "s6"] == model.paths_[1].coef[2, 2] != 0


@pytest.mark.parametrize("weights", ["heat", "binary"])
@pytest.mark.parametrize(("n", "p"), [(70, 6), (1100, 16)], ids=["one tile", "two tiles"])
def test_lpp_solves_the_dense_generalized_problem(weights, n, p):
    X, _ = draw(n, p, correlation=0.5)
    Z = StandardScaler().fit_transform(X)
    squares = cdist(Z, Z, "sqeuclidean")
    is_near = (squares <= np.sort(squares)[:, 5:6]) & (squares > 0)
    is_edge = is_near | is_near.T
    W = is_edge * (np.exp(-squares / squares[is_edge].mean()) if weights == "heat" else 1)
    D = np.diag(W.sum(axis=1))
    Z -= np.average(Z, axis=0, weights=D.diagonal())
    values, vectors = linalg.eigh(Z.T @ (D - W) @ Z, Z.T @ D @ Z)
    model = ps.LPP(3, weights=weights).fit(X)
    assert sparse.issparse(model.affinity_)
    assert_allclose(model.eigenvalues_, values[:3])
    assert_allclose(np.abs(model.transform(X)), np.abs(Z @ vectors[:, :3]))


def test_lpp_without_standardizing_finds_neighbours_in_the_units_of_x():
    X, _ = draw(70, 6)
    nearest = kneighbors_graph(X, 5)
    model = ps.LPP(weights="binary", standardize=False).fit(X)
    W, scores = model.affinity_.toarray(), model.transform(X)
    assert_array_equal(W, (nearest + nearest.T).toarray() > 0)
    assert_allclose(scores.T @ (W.sum(axis=1)[:, None] * scores), np.eye(2), atol=1e-10)


def test_no_row_is_its_own_neighbour_among_many_copies():
    W = ps.LPP(n_neighbors=2).fit(draw(5, 3)[0].repeat(8, axis=0)).affinity_
    assert not W.diagonal().any()
    assert (W != 0).sum(axis=1).min() >= 2


def test_lpp_makes_one_copy_of_a_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", draw(6000, 100)[0])
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    ps.LPP().fit(X[:50])  # Kernels load outside the count.
    _, peak = with_peak(lambda: ps.LPP(n_jobs=1).fit(X).transform(X))
    assert peak < 2 * X.nbytes


@pytest.mark.parametrize("offset", [0, 1e7])
def test_wide_lpp_is_laplacian_eigenmaps(offset):
    X = draw(30, 80)[0] + offset
    model = ps.LPP(3).fit(X)
    W = model.affinity_.toarray()
    values, vectors = linalg.eigh(np.diag(W.sum(axis=1)) - W, np.diag(W.sum(axis=1)))
    assert_allclose(model.eigenvalues_, values[1:4], atol=1e-7)
    assert_allclose(np.abs(model.transform(X)), np.abs(vectors[:, 1:4]), atol=1e-6)


def test_lpp_orders_the_parts_of_a_split_graph_by_the_variance_that_they_explain():
    X = real_data("auto_mpg")[0].to_numpy()
    X[:, -2:] *= [1e3, 1e-3]
    model = ps.LPP(n_neighbors=3).fit(X)
    degree = model.affinity_.sum(axis=1)
    root = np.sqrt(degree)[:, None]

    def weighted(columns):
        return root * (columns - np.average(columns, axis=0, weights=degree))

    parts = np.linalg.qr(weighted(X[:, -2:]))[0]
    turn = np.linalg.svd(parts.T @ weighted(X / X.std(axis=0)))[0]
    assert_allclose(model.eigenvalues_, 0, atol=1e-12)
    assert_allclose(np.abs(model.transform(X)), np.abs(parts @ turn / root), atol=1e-8)
    first = ps.LPP(1, n_neighbors=3).fit(X[::-1, ::-1]).transform(X[:, ::-1])
    assert_allclose(first, model.transform(X)[:, :1], atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_lpp_takes_parts_that_are_all_alike_in_the_order_of_the_columns(seed):
    level = np.random.default_rng(seed).permutation(24) % 4
    X = np.column_stack([np.ones(24), np.eye(4)[level]])
    scores = ps.LPP(3).fit_transform(X)
    contrasts = np.array([[3, -1, -1, -1], [0, 2, -1, -1], [0, 0, 1, -1]]).T[level]
    assert_allclose(scores, contrasts / np.sqrt(5 * (contrasts**2).sum(axis=0)), atol=1e-10)


def test_lpp_ignores_copies_and_constants():
    X, new = np.split(draw(70, 3)[0], [60])

    def padded(rows):
        return np.column_stack([rows, rows, np.ones(len(rows))])

    model = ps.LPP(5).fit(padded(X))
    assert_allclose(model.transform(padded(new)), ps.LPP(3).fit(X).transform(new), atol=1e-10)
