"""What every family must pass. A family's test file derives a class from these."""

import inspect
import pickle
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from families.plain_losses import Objective
from numpy.testing import assert_allclose, assert_array_equal
from oracles import real_data, reference_coef
from scipy import sparse

import parsimon as ps

TAKE_A_FAMILY = [
    kind
    for kind in (getattr(ps, name) for name in ps.__all__)
    if hasattr(kind, "fit") and "family" in inspect.signature(kind).parameters
]
SLOPES = np.array([0.6, -0.5, 0.4])
SHAPES = pytest.mark.parametrize("shape", [(150, 8), (50, 120)], ids=["tall", "wide"])
STORAGES = {
    "sparse": (sparse.csc_array, (150, 8)),
    "wide-sparse": (sparse.csc_array, (50, 120)),
    "tall-dask": (lambda X: da.from_array(X, (80, 8)), (150, 8)),
    "wide-dask": (lambda X: da.from_array(X, (50, 60)), (50, 120)),
}


def assert_equals_glmnet(case, family, held=np.asarray, **options):
    """These answers were solved to 1e-4 of the largest coefficient, and ours to more."""
    X, y = real_data(case["data"])
    alphas, sd = case["params"]["alphas"], X.std().to_numpy()
    path = ps.lasso_path(held(X.to_numpy()), y, alphas=alphas, family=family, **options)
    expected = reference_coef(case["expected"], X.shape[1]) * sd
    assert_allclose(path.coef * sd, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
    assert_array_equal(path.coef != 0, expected != 0)
    assert_allclose(path.intercept, case["expected"]["intercept"], rtol=1e-4)
    assert path.dual_gap.max() <= 1e-7


def assert_same_path(found, expected, atol=1e-6):
    assert np.count_nonzero(expected.coef[-1]) > 1
    assert_allclose(found.alphas, expected.alphas, rtol=1e-7)
    assert_allclose(found.coef, expected.coef, atol=atol)
    assert_allclose(found.intercept, expected.intercept, atol=10 * atol)


def fitted_point(model):
    return SimpleNamespace(
        coef=model.coef_[None],
        intercept=np.array([model.intercept_]),
        alphas=np.array([model.alpha_]),
    )


class FamilyChecks:
    """A subclass has a ``family`` with any parameter given, and the ``default`` that learns it.

    Its ``loss_of`` a family is the plain twin, ``sample`` draws y at some eta, and ``glm`` is
    statsmodels' family.
    """

    @property
    def default(self):
        return self.family

    @property
    def loss(self):
        return self.loss_of(self.family)

    def draw(self, n=150, p=8, seed=0, density=1.0):
        """Correlated columns of unequal scale, of which the first three matter."""
        rng = np.random.default_rng(seed)
        Z = 0.9 * rng.standard_normal((n, p)) + 0.4 * rng.standard_normal((n, 1))
        Z = (Z + 0.3) * (rng.random((n, p)) < density)
        return Z * np.resize([1, 1, 1, 0.2, 5], p), self.sample(rng, 0.5 + Z[:, :3] @ SLOPES)

    def rows(self, n):
        rng = np.random.default_rng(1)
        return {"sample_weight": rng.integers(0, 4, n) * 1.0, "offset": rng.normal(0, 0.3, n)}

    def unpenalized(self, X, y, sample_weight=None, offset=None):
        """The intercept and the slopes."""
        model = sm.GLM(y, sm.add_constant(X), self.glm, freq_weights=sample_weight, offset=offset)
        return model.fit(tol=1e-13).params

    def test_deviance_and_derivatives_are_the_textbook_ones(self):
        _, y = self.draw()
        eta, step = np.random.default_rng(0).normal(0, 3, y.size), 1e-6
        neg_grad, curvature = self.family.derivatives(y, eta)
        assert_allclose(self.family.deviance(y, eta), 2 * self.loss.value(y, eta), atol=1e-10)
        assert_allclose(neg_grad, self.loss.neg_grad(y, eta), atol=1e-12)
        slope = (self.loss.value(y, eta - step) - self.loss.value(y, eta + step)) / (2 * step)
        assert_allclose(neg_grad, slope, rtol=1e-6, atol=1e-6)
        bend = (self.loss.neg_grad(y, eta - step) - self.loss.neg_grad(y, eta + step)) / (2 * step)
        assert_allclose(curvature[bend > 0], bend[bend > 0], rtol=1e-3)

    def test_each_rows_gap_is_within_the_bounds_that_the_family_claims(self):
        _, y = self.draw(400)
        eta = np.random.default_rng(0).normal(0, 3, y.size)
        r, h = self.family.derivatives(y, eta)
        s = np.array([[0.01], [0.3], [0.9], [0.999]])
        gap = self.loss.value(y, eta) + s * r * eta - self.loss.dual(y, s * r)
        assert (gap <= (1 - s) * self.family.deviance(y, eta) / 2 + 1e-9).all()
        if self.family.has_pearson_bound:
            assert (gap <= (1 - s) ** 2 * r**2 / h + 1e-9).all()

    def test_without_a_penalty_it_equals_another_solver(self):
        X, y = self.draw()
        model = ps.Lasso(0, family=self.family).fit(X, y, **self.rows(150))
        expected = self.unpenalized(X, y, **self.rows(150))
        assert_allclose([model.intercept_, *model.coef_], expected, atol=1e-6)

    @SHAPES
    def test_the_path_is_optimal_and_starts_where_a_column_enters(self, shape, solver):
        X, y = self.draw(*shape)
        rows = self.rows(y.size)
        path = ps.lasso_path(X, y, family=self.default, solver=solver, alphas=30, **rows)
        objective = Objective(self.loss_of(path.family), X, y, **rows)
        corr = objective.residuals(path)[0] * objective.share @ objective.Z
        assert not path.coef[0].any()
        assert path.alphas[0] == pytest.approx(np.abs(corr).max())
        assert objective.breach(path) < 1e-7
        # The reported gap forgives each correlation its rounding, which counts over alpha.
        # The plain one takes the residual to sum to zero, which it does to about 1e-9.
        rounding = 1e-9 + 1e-11 * path.alphas[0] / path.alphas
        assert (objective.gap(path) / objective.primal(path)[0] <= path.dual_gap + rounding).all()
        assert path.dual_gap.max() <= 1e-7
        assert_allclose(
            path.mse, 2 * objective.loss.value(y, objective.eta(path)) @ objective.share
        )

    @pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
    @pytest.mark.parametrize("fit_intercept", [True, False])
    @pytest.mark.parametrize("storage", ["wide-sparse", "tall-dask"])
    @pytest.mark.parametrize("max_iter", [1, 2])
    def test_far_from_the_optimum_the_gap_is_still_a_bound(self, storage, fit_intercept, max_iter):
        """The residual is a dual point only if it sums to zero, or there is no intercept."""
        hold, shape = STORAGES[storage]
        X, y = self.draw(*shape)
        given = {"family": self.family, "fit_intercept": fit_intercept, **self.rows(y.size)}
        best = ps.lasso_path(X, y, alphas=5, alpha_min_ratio=0.02, **given)
        rough = ps.lasso_path(hold(X), y, alphas=best.alphas, max_iter=max_iter, **given)
        objective = Objective(self.loss, X, y, fit_intercept=fit_intercept, **self.rows(y.size))
        claimed = rough.dual_gap * objective.primal(best)[0] + 1e-10
        excess = objective.primal(rough) - objective.primal(best)
        assert excess.max() > 1e-6
        assert not rough.converged
        assert (excess <= claimed).all()
        assert fit_intercept or (objective.gap(rough) <= claimed).all()

    @pytest.mark.parametrize("l1_ratio", [0.0, 0.4])
    def test_the_elastic_net_with_penalty_factors_is_optimal(self, l1_ratio):
        X, y = self.draw()
        penalty = {"l1_ratio": l1_ratio, "penalty_factor": np.array([1, 2, 0.5, 0, 1, 1, 3, 1])}
        path = ps.lasso_path(X, y, family=self.family, alphas=12, **penalty)
        assert Objective(self.loss, X, y).breach(path, **penalty) < 1e-7

    @pytest.mark.parametrize("storage", STORAGES)
    def test_groups_are_optimal(self, storage):
        hold, shape = STORAGES[storage]
        X, y = self.draw(*shape)
        label, rows = np.arange(shape[1]) // 3, self.rows(y.size)
        grid = {"alphas": 5, "alpha_min_ratio": 0.1}
        path = ps.lasso_path(hold(X), y, family=self.family, feature_groups=label, **grid, **rows)
        assert path.coef[-1, :3].all()
        assert Objective(self.loss, X, y, **rows).group_breach(path, label) < 1e-6

    @pytest.mark.parametrize("storage", STORAGES)
    def test_storage_makes_no_difference(self, storage):
        hold, shape = STORAGES[storage]
        X, y = self.draw(*shape, density=0.4)
        given = {"family": self.default, "alphas": 5, "alpha_min_ratio": 0.1, **self.rows(y.size)}
        assert_same_path(ps.lasso_path(hold(X), y, **given), ps.lasso_path(X, y, **given))

    def test_a_tall_array_that_is_read_in_tiles_gives_the_same_path(self, monkeypatch):
        X, y = self.draw(2500, 6)
        given = {"family": self.family, "alphas": 20, **self.rows(2500)}
        expected = ps.lasso_path(X, y, **given)
        monkeypatch.setattr("parsimon.solvers.prox_newton.subsolver._TALL_ENTRIES", 0)
        assert_same_path(ps.lasso_path(X, y, **given), expected)

    def test_a_weight_is_so_many_copies_of_the_row(self):
        X, y = self.draw()
        weights = self.rows(150)["sample_weight"]
        copies = np.repeat(np.arange(150), weights.astype(int))
        assert_same_path(
            ps.lasso_path(X, y, family=self.default, alphas=8, sample_weight=weights),
            ps.lasso_path(X[copies], y[copies], family=self.default, alphas=8),
        )

    @pytest.mark.parametrize("kind", TAKE_A_FAMILY, ids=lambda kind: kind.__name__)
    def test_every_estimator_finds_the_columns_and_their_effects(self, kind):
        X, y = self.draw(600, 6)
        quick = {"cv": 3, "alphas": 15, "n_resamples": 20}
        model = kind(family=self.default)
        model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params()})
        if kind is ps.StabilitySelection:
            model.set_params(q=3)
        model = pickle.loads(pickle.dumps(model.fit(X, y)))
        assert model.converged_
        assert model.family_.name == self.family.name
        assert_allclose(model.coef_[:3], SLOPES, atol=0.2)
        assert np.abs(model.coef_ * X.std(axis=0))[3:].max() < 0.15

    @pytest.mark.parametrize("hold", [np.asarray, STORAGES["tall-dask"][0]], ids=["dense", "dask"])
    def test_mcp_is_a_lasso_whose_factors_are_its_own_slopes(self, hold):
        X, y = self.draw()
        model = ps.MCP(0.06, gamma=12, family=self.family).fit(hold(X), y)
        factor = np.maximum(1 - np.abs(model.coef_) * X.std(axis=0) / (12 * 0.06), 0)
        assert ((factor > 0) & (factor < 1)).any()
        assert Objective(self.loss, X, y).breach(fitted_point(model), penalty_factor=factor) < 1e-6

    @pytest.mark.parametrize("hold", [np.asarray, STORAGES["tall-dask"][0]], ids=["dense", "dask"])
    def test_cross_validation_equals_a_loop_that_learns_everything_in_the_fold(self, hold):
        X, y = self.draw()
        rows, fold, alphas = self.rows(150), np.arange(150) % 3, [0.2, 0.05, 0.01]
        model = ps.Lasso(family=self.default, alphas=alphas, cv=fold).fit(hold(X), y, **rows)
        total = 0
        for k in range(3):
            train, test = fold != k, fold == k
            own = {name: vector[train] for name, vector in rows.items()}
            path = ps.lasso_path(X[train], y[train], family=self.default, alphas=alphas, **own)
            eta = path.coef @ X[test].T + path.intercept[:, None] + rows["offset"][test]
            total += 2 * self.loss_of(path.family).value(y[test], eta) @ rows["sample_weight"][test]
        assert_allclose(model.tuning_.score, total / rows["sample_weight"].sum(), rtol=1e-6)

    def test_compare_equals_a_loop_over_folds(self):
        X, y = self.draw()
        fold, total = np.arange(150) % 3, 0
        methods = {"ours": ps.Lasso(0.05, family=self.default)}
        table = ps.compare(X, y, methods, family=self.default, cv=fold)
        for k in range(3):
            train, test = fold != k, fold == k
            path = ps.lasso_path(X[train], y[train], family=self.default, alphas=[1e3, 0.05, 0])
            eta = path.coef @ X[test].T + path.intercept[:, None]
            total += 2 * self.loss_of(path.family).value(y[test], eta).mean(axis=1) / 3
        assert_allclose(table["error"][["empty", "ours", "all-columns"]], total, rtol=1e-5)


class IntervalChecks:
    def test_intervals_cover_as_often_as_they_say(self):
        """600 intervals: the share that cover has a standard error of 0.012."""
        truth, covered = np.append(SLOPES, np.zeros(7)), []
        for seed in range(60):
            table = ps.intervals(*self.draw(200, 10, seed), family=self.default, level=0.9)
            covered.append((table["lower"] < truth) & (truth < table["upper"]))
        assert 0.86 < np.mean(covered) < 0.94


class GlmIntervalChecks(IntervalChecks):
    def test_intervals_equal_statsmodels(self):
        """With Pearson's dispersion, which for counts is never taken to be below one."""
        X, y = self.draw()
        weights = self.rows(150)["sample_weight"]
        model = sm.GLM(y, sm.add_constant(X), self.glm, freq_weights=weights)
        scale = model.fit(tol=1e-13, scale="X2").scale
        scale = scale if self.family.has_dispersion else max(scale, 1.0)
        expected = model.fit(tol=1e-13, scale=float(scale), use_t=True).conf_int()[1:]
        table = ps.intervals(X, y, family=self.family, sample_weight=weights)
        assert_allclose(table[["lower", "upper"]], expected, atol=1e-6)


class RangeChecks:
    """For a family that refuses the value ``outside``."""

    @pytest.mark.parametrize("storage", STORAGES)
    def test_a_y_outside_the_range_is_refused_by_its_row(self, storage):
        hold, shape = STORAGES[storage]
        X, y = self.draw(*shape)
        y[-7] = self.outside
        with pytest.raises(ValueError, match=rf"row {y.size - 7} .*has {self.outside:g}\."):
            ps.Lasso(family=self.default).fit(hold(X), y)
