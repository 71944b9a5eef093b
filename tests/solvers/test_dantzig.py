"""The Dantzig selector."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import cases, draw, prepare, real_data, reference_coef
from scipy.linalg import hadamard
from scipy.optimize import linprog

import parsimon as ps
from parsimon.solvers import dantzig


@pytest.fixture(params=["simplex", "program"])
def one_way(request, monkeypatch):
    """Only the simplex, or only what it falls back on."""
    if request.param == "simplex":
        monkeypatch.delattr(dantzig, "_program")
    else:
        monkeypatch.setattr(dantzig._Simplex, "follow", lambda *arguments: iter(()))


def assert_optimal(X, y, coef, alpha, **rows):
    Z, centred, scale = prepare(X, y, **rows)
    gram, target, beta = Z.T @ Z, centred @ Z, coef * scale
    limits = np.concatenate([alpha + target, alpha - target])
    least = linprog(np.ones(2 * len(gram)), np.block([[gram, -gram], [-gram, gram]]), limits).fun
    assert np.abs(target - gram @ beta).max() <= alpha + 1e-9
    assert np.abs(beta).sum() == pytest.approx(least, rel=1e-6, abs=1e-9)


@pytest.mark.bounds
@cases("dantzig_*")
def test_it_equals_the_reference(case, held, one_way):
    X, y = real_data(case["data"])
    model = ps.Dantzig(alphas=case["params"]["alphas"], criterion="gcv").fit(held(X.to_numpy()), y)
    sd = X.std(ddof=0).to_numpy()
    beta, expected = model.path_.coef * sd, reference_coef(case["expected"], X.shape[1]) * sd
    assert_allclose(np.abs(beta).sum(axis=1), case["expected"]["l1_norm"], rtol=1e-6)
    assert_allclose(beta, expected, atol=1e-6 * np.abs(expected).max())
    assert model.path_.dual_gap.max() <= 1e-7


@pytest.mark.parametrize("seed", range(30))
def test_ties_and_copies_equal_the_linear_program(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(6, 30), rng.integers(4, 40)
    X, y = rng.integers(0, 2, (n, p)) + (seed % 2) * rng.normal(size=(n, p)), np.arange(n) % 3
    X[:, 0] = -X[:, 1]
    rows = {"standardize": seed % 3 > 0, "fit_intercept": seed % 5 > 0}
    path = ps.Dantzig(criterion="gcv", **rows).fit(X, y).path_
    for coef, alpha in zip(path.coef[::33], path.alphas[::33], strict=True):
        assert_optimal(X, y, coef, alpha, **rows)


def test_orthogonal_columns_are_soft_thresholded(one_way):
    X = hadamard(8)[:, 1:5].astype(float)
    assert_allclose(ps.Dantzig(0.5).fit(X, X @ [2, -2, 0.3, 1]).coef_, [1.5, -1.5, 0, 0.5])


def test_the_certificate_rejects_a_wrong_vertex(monkeypatch, base):
    follow = dantzig._Simplex.follow

    for spoil in (
        lambda v: v._replace(coef=0.99 * v.coef),
        lambda v: v._replace(coef=1.01 * v.coef),
    ):
        monkeypatch.setattr(
            dantzig._Simplex, "follow", lambda *a, spoil=spoil: map(spoil, follow(*a))
        )
        assert_optimal(*base, ps.Dantzig(0.2).fit(*base).coef_, 0.2)


def test_refits_use_only_the_kept_columns(held):
    X, y = draw(40, 70, correlation=0.4)
    kept = ps.Dantzig(0.3).fit(X, y).get_support()
    gauss, double = (ps.Dantzig(0.3, refit=kind).fit(held(X), y).coef_ for kind in (True, "double"))
    assert not np.any([gauss[~kept], double[~kept]])
    assert_allclose(gauss[kept], np.linalg.lstsq(X[:, kept] - X[:, kept].mean(axis=0), y)[0])
    assert_optimal(X[:, kept], y, double[kept], 0.15)
