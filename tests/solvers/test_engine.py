"""Each route through the solvers, at sizes that reach it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import draw, kkt_violation, lasso_gaps, prepare
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import parsimon as ps
from parsimon.estimators import parameters
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.products import add_product
from parsimon.solvers.quadratic import choice, cholesky, descent


@pytest.mark.bounds
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.02])
@pytest.mark.parametrize(
    ("n", "p", "correlation"), [(3000, 150, 0.9), (150, 3000, 0.5), (300, 1100, 0.0)]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_large_dense_paths_are_exact(n, p, correlation, l1_ratio, order):
    X, y = draw(n, p, correlation=correlation)
    path = ps.lasso_path(np.asarray(X, order=order), y, l1_ratio=l1_ratio)
    assert kkt_violation(X, y, path.coef, path.alphas, l1_ratio) < 1e-9
    assert path.df[0] == 0 < path.df[1]
    assert path.alphas[-1] / path.alphas[0] == pytest.approx(1e-2 if n < p else 1e-4)


@pytest.mark.parametrize("density", [0.004, 0.05])
@pytest.mark.bounds
def test_large_sparse_paths_meet_their_gap(density):
    X, y = draw(1200, 4000, density=density)
    path = ps.lasso_path(sparse.csc_array(X), y)
    assert path.values[-1].astype(bool).sum() > 700
    assert lasso_gaps(X, y, path.coef, path.alphas).max() < 1e-7


@pytest.mark.bounds
def test_descent_alone_meets_the_gap_where_no_factor_fits(monkeypatch, held):
    monkeypatch.setattr(choice, "_LARGEST_GRAM", 0)
    monkeypatch.setattr(descent, "EXACT_SUPPORT", 0)
    X, y = draw(80, 200, correlation=0.3)
    path = ps.lasso_path(held(X), y)
    assert 1e-11 < lasso_gaps(X, y, path.coef, path.alphas).max() < 1e-7


def test_the_reported_gap_is_the_true_one_away_from_the_optimum(held, solver):
    X, y = draw(50, 120, correlation=0.8)
    with pytest.warns(ConvergenceWarning):
        path = ps.lasso_path(held(X), y, max_iter=1, solver=solver)
    assert path.dual_gap.max() > 1e-4
    assert_allclose(path.dual_gap, lasso_gaps(X, y, path.coef, path.alphas), atol=1e-8)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("p", [8, 40])
def test_df_is_the_divergence_of_the_fit(held, solver, l1_ratio, p):
    X, y = draw(20, p, correlation=0.5)
    settings = {"l1_ratio": l1_ratio, "solver": solver, "penalty_factor": np.arange(p) % 7 / 3}
    for alphas in ([0.5, 0.05], [0.2]):
        path = ps.lasso_path(held(X), y, alphas=alphas, **settings)
        divergence = sum(
            (
                ps.lasso_path(X, y + 1e-4 * row, alphas=alphas, **settings).predict(X)
                - path.predict(X)
            )[i]
            for i, row in enumerate(np.eye(20))
        )
        assert_allclose(path.df + 1, divergence / 1e-4, atol=1e-3)


def test_an_orthogonal_design_is_soft_thresholded(held, solver):
    noise, y = draw(40, 10)
    X = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(40)
    corr = X.T @ y / 40
    expected = np.sign(corr) * np.maximum(np.abs(corr) - 0.15, 0) / 1.35
    assert 0 < np.count_nonzero(expected) < 10
    model = ps.ElasticNet(alpha=0.5, l1_ratio=0.3, solver=solver).fit(held(X), y)
    assert_allclose(model.coef_, expected, atol=1e-10)


@pytest.mark.parametrize("estimator", [ps.Lasso, ps.ElasticNet, ps.Ridge])
def test_a_slack_bound_gives_least_squares(base, estimator):
    X, y = base
    model = estimator(bound=1e3).fit(X, y)
    assert model.alpha_ == 0
    assert_allclose(model.coef_, np.linalg.lstsq(X - X.mean(axis=0), y)[0])


def test_an_unpenalized_column_can_replace_one_of_a_saturated_fit():
    X, y = draw(30, 70, density=0.4)
    path = ps.VISA(phi=0, criterion="gcv").fit(X, y).path_
    assert path.df.max() == 29
    assert path.dual_gap.max() <= 1e-7


def test_a_slack_bound_on_wide_data_gives_the_end_of_the_path():
    X, y = draw(20, 60)
    model = ps.Lasso(bound=1e3).fit(X, y)
    assert model.alpha_ == 0
    assert_allclose(model.coef_, ps.Lasso(alpha=1e-9).fit(X, y).coef_, atol=1e-6)
    assert not ps.Lasso(bound=0).fit(X, y).coef_.any()


def test_a_pickled_path_keeps_its_df_and_no_training_data():
    X, y = draw(5000, 1200)
    path = ps.lasso_path(X, y, l1_ratio=0.5, alphas=[1.0, 0.5])
    stored = pickle.dumps(path)
    assert len(stored) < 5000
    Z = prepare(X, y)[0][:, path.coef[1] != 0]
    values = np.linalg.eigvalsh(Z.T @ Z)
    assert pickle.loads(stored).df[1] == pytest.approx(np.sum(values / (values + 0.25)))


@pytest.mark.bounds
@pytest.mark.parametrize("shape", [(1, 1, 16), (13, 300, 37), (5, 70, 2100), (300, 2100, 16)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_tiled_product_equals_numpy_and_stays_in_bounds(shape, order):
    rng, (m, k, n) = np.random.default_rng(0), shape
    a, b = np.asarray(rng.random((m, k)), order=order), rng.random((k, n + 3))[:, 1 : n + 1]
    frame = np.ones((m + 20, n + 20))
    expected = frame.copy()
    expected[2 : m + 2, 3 : n + 3] += a @ b
    add_product(a, b, frame[2 : m + 2, 3 : n + 3])
    assert_allclose(frame, expected)


@pytest.mark.bounds
def test_the_factor_follows_appends_and_removals():
    X, _ = draw(80, 30, correlation=0.9)
    X[:, 7] = X[:, 2] - X[:, 5]
    gram, factor, order = X.T @ X, np.empty((30, 30)), np.arange(30)
    size = cholesky.append(gram, np.zeros(30), factor, order, 0, 30, cholesky.DEPENDENT)
    assert sorted(set(range(30)) - set(order[:size])) == [7]
    for place in (0, 27, 11):
        cholesky.remove(factor, order, size, place, np.empty((2, 30)))
        size -= 1
    lower = np.tril(factor[order[:size], :size])
    assert_allclose(lower, np.linalg.cholesky(gram[np.ix_(order[:size], order[:size])]), atol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_a_cold_start_far_down_the_path_with_unequal_penalty_factors(seed):
    X, y = draw(40, 40, seed, correlation=0.999)
    settings = {"l1_ratio": 0.3, "penalty_factor": np.random.default_rng(seed).lognormal(0, 2, 40)}
    path = ps.lasso_path(X, y, alphas=[1e-3], **settings)
    assert kkt_violation(X, y, path.coef, path.alphas, **settings) < 1e-9


def test_hundreds_of_copies_of_each_column_do_not_make_the_search_cycle(solver):
    X, y = draw(5, 1500)
    X = 1.0 * (X > 0)
    path = ps.lasso_path(X, y, solver=solver)
    assert kkt_violation(X, y, path.coef, path.alphas) < 1e-9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(10))
def test_unpenalized_copies_that_differ_by_rounding_do_not_blow_up(seed):
    X, y = draw(60, 60, seed)
    X = X[:, np.arange(60) % 20] + 1e-7 * X
    least_squares = ps.Lasso(alpha=0).fit(X[:, :20], y).path_.mse[0]
    assert np.mean((ps.Lasso(alpha=0).fit(X, y).predict(X) - y) ** 2) < least_squares * 1.001


@pytest.mark.bounds
@pytest.mark.parametrize("count", [2, 8])
@pytest.mark.parametrize("width", [1, 2, 5, 7])
def test_alphas_in_lanes_get_the_fits_that_they_get_alone(held, width, count):
    X, y = draw(53, 70, correlation=0.5, density=0.5)
    design = parameters.design(held(X), y, None)
    problem = design.twin(design.scaling, np.arange(70) // width if width > 1 else None).problem
    penalty = Penalty(0.8, 0.2, np.ones(70)).on(problem.matrix)
    solver = descent.Descent(
        problem, penalty, descent.Gathered(problem.matrix, np.arange(70)), 1e-7
    )
    alphas, (together, alone) = np.geomspace(0.3, 0.03, count), np.zeros((2, count, 70))
    assert solver.minimize(together, alphas, penalty.factor, 5_000)[0] < 5_000
    for k in range(count):
        solver.minimize(alone[k : k + 1], alphas[k : k + 1], penalty.factor, 5_000)
    assert 0 < np.count_nonzero(alone[0]) < np.count_nonzero(alone[-1])
    assert_allclose(together, alone, atol=1e-6)
