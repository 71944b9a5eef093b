"""The Bayesian lasso."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, kkt_violation, prepare, real_data, with_peak
from scipy import signal
from sklearn.exceptions import ConvergenceWarning

import parsimon as ps
from parsimon.designs import memory
from parsimon.runtime import progress
from parsimon.solvers.bayes import posterior
from parsimon.solvers.bayes.diagnostics import mixing


def test_two_columns_equal_quadrature(held):
    X, y = draw(12, 2, correlation=0.6)
    weights = 1.0 + np.arange(12) % 2
    Z, centred, scale = prepare(X, y, weights)
    axis, n, lam = np.linspace(-5, 5, 401), 18, 3.0
    b = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    rss, size = n * ((centred - b @ Z.T) ** 2).sum(axis=-1), np.abs(b).sum(axis=-1)
    density = sum(
        s ** -(n + 1) * np.exp(-rss / (2 * s**2) - lam * size / s) for s in np.geomspace(0.2, 8, 80)
    )
    model = ps.BayesianLasso(lam, n_draws=100_000).fit(held(X), y, weights)
    for j in range(2):
        mass = density.sum(axis=1 - j) / density.sum()
        expected = np.interp([0.025, 0.5, 0.975], mass.cumsum() - mass / 2, axis)
        assert_allclose(
            np.array([model.lower_, model.coef_, model.upper_])[:, j] * scale[j],
            expected,
            atol=0.02,
        )


@pytest.mark.bounds
def test_both_samplers_draw_from_one_posterior(monkeypatch):
    X, y = draw(15, 25)
    wide = ps.BayesianLasso(3, n_draws=60_000).fit(X, y)
    monkeypatch.setattr(memory, "_should_reduce", lambda *shape: True)
    tall = ps.BayesianLasso(3, n_draws=60_000).fit(X, y)
    width = tall.upper_ - tall.lower_
    for name in ("lower_", "coef_", "upper_"):
        assert 0 < np.abs((getattr(wide, name) - getattr(tall, name)) / width).max() < 0.04


def test_diabetes_equals_park_and_casella():
    X, y = real_data("diabetes")
    root, model = len(y) ** 0.5, ps.BayesianLasso(n_draws=40_000).fit(X, y)
    assert model.lam_ / root == pytest.approx(0.237, abs=0.008)
    medians = [-3, -215, 524, 308, -170, -4, -153, 93, 520, 63]
    assert_allclose(model.coef_ * X.std(ddof=0) * root, medians, atol=6)
    assert model.sigma_ == pytest.approx(54.2, abs=0.1)
    assert list(model.selected_) == ["sex", "bmi", "bp", "s5"]
    summary = model.summary().iloc[1:]
    assert (summary["lower"] < summary["coefficient"]).all()
    assert summary.loc["bmi", "upper"] == model.upper_[2]
    prior = ps.BayesianLasso(hyperprior=(1, 1.78 / len(y)), n_draws=40_000).fit(X, y)
    assert prior.lam_ / root == pytest.approx(0.277, abs=0.005)


@pytest.mark.parametrize("p", [8, 60])
def test_the_mode_is_the_limit_of_em(held, p):
    X, y = draw(40, p)
    Z, centred, scale = prepare(X, y)
    Z, centred, lam = Z * 40**0.5, centred * 40**0.5, 12.0
    beta, sigma = np.ones(p), 1.0
    for _ in range(3000):
        root = np.sqrt(np.abs(beta) / (lam * sigma))
        g = np.linalg.solve((Z * root).T @ (Z * root) + np.eye(p), centred @ Z * root)
        beta = root * g
        sigma = ((((centred - Z @ beta) ** 2).sum() + g @ g) / (40 + p + 1)) ** 0.5
    model = ps.BayesianLasso(lam, method="em").fit(held(X), y)
    assert_allclose(model.coef_ * scale, beta, atol=2e-3)
    assert model.sigma_ == pytest.approx(sigma, rel=1e-4)
    assert kkt_violation(X, y, model.coef_, [model.alpha_]) < 1e-9


def test_a_seed_reproduces_the_result_on_any_threads_and_progress_adds_up():
    X, y = draw(40, 300)
    steps, settings = [], {"n_draws": 2000, "burn_in": 1000}
    with progress.reporting_to(steps.append):
        first = ps.BayesianLasso(**settings).fit(X, y).coef_
    assert sum(steps) == pytest.approx(1)
    assert_array_equal(ps.BayesianLasso(n_jobs=1, **settings).fit(X, y).coef_, first)
    assert (ps.BayesianLasso(random_state=1, **settings).fit(X, y).coef_ != first).all()


def test_diagnostics_of_an_autoregressive_chain():
    noise = np.random.default_rng(0).standard_normal((2, 4, 20_000))
    draws = signal.lfilter([1], [1, -0.8], noise)
    draws[1, 0] += 4
    ess, r_hat = mixing(np.ascontiguousarray(draws))
    assert ess[0] == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert r_hat[0] < 1.005 < 1.3 < r_hat[1]
    assert ess[1] < 20


def test_chains_that_disagree_warn():
    with pytest.warns(ConvergenceWarning, match="R-hat"):
        assert not ps.BayesianLasso(n_draws=40, burn_in=0).fit(*draw(20, 200)).converged_


def test_constants_copies_and_exact_fits(base, held):
    X, y = base
    X[:, 4], X[:, 5] = X[:, 0] + 1e9, 0.1
    model = ps.BayesianLasso().fit(held(X), y)
    assert model.coef_[5] == 0
    assert model.coef_[0] + model.coef_[4] == pytest.approx(2, abs=0.3)
    assert not ps.BayesianLasso().fit(held(X), np.ones(60)).coef_.any()
    assert_allclose(
        ps.BayesianLasso().fit(held(X[:, :4]), 2 * X[:, 1]).coef_, [0, 2, 0, 0], atol=1e-4
    )


def test_thinning_keeps_the_answer(base, monkeypatch):
    expected = ps.BayesianLasso().fit(*base)
    monkeypatch.setattr(posterior, "_MOST_STORED", 12_000)
    model = ps.BayesianLasso().fit(*base)
    assert model.ess_.max() < 2600 < expected.ess_.min()
    assert_allclose(model.coef_, expected.coef_, atol=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {"lam": 0},
        {"hyperprior": (1, 0)},
        {"hyperprior": (1, 1), "lam": 1},
        {"n_draws": 3},
        {"method": "vb"},
        {"level": 95},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(base, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        ps.BayesianLasso(**settings).fit(*base)


@pytest.mark.filterwarnings("ignore:The chains disagree")
def test_sampling_wide_data_holds_one_copy_of_it():
    X, y = draw(200, 10_000)
    model = ps.BayesianLasso(lam=50, n_draws=10, burn_in=1, n_chains=1)
    model.fit(X[:20, :50], y[:20])  # Kernels load outside the count.
    _, peak = with_peak(lambda: model.fit(X, y))
    assert peak < 1.5 * X.nbytes
