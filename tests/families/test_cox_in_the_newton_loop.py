"""The Newton loop solves a loss that is no sum over rows and has no intercept: Cox's."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

from parsimon.estimators import parameters
from parsimon.matrices import Scaling, Scan
from parsimon.penalties.penalty import Penalty
from parsimon.solvers.null_fit import null_fit
from parsimon.solvers.options import SolverOptions
from parsimon.solvers.path import PathSolver
from parsimon.solvers.prox_newton.losses import Derivatives, TiledLoss
from parsimon.solvers.prox_newton.subsolver import ProxNewton
from parsimon.solvers.subsolver import Residuals

RNG = np.random.default_rng(0)
N, P = 200, 6
X = RNG.standard_normal((N, P)) + 0.5 * RNG.standard_normal((N, 1))
TIME = RNG.exponential(np.exp(-X[:, :3] @ [1.0, -0.7, 0.4]))
DIED = (RNG.random(N) < 0.7).astype(float)


def partial_likelihood(b):
    """Its mean negative log, with the negative gradient and the Hessian of that."""
    risk = (TIME[:, None] <= TIME) * np.exp(X @ b)
    chance = (risk / risk.sum(axis=1, keepdims=True))[DIED > 0]
    expected, means = chance.sum(axis=0), chance @ X
    loss = DIED @ (np.log(risk.sum(axis=1)) - X @ b)
    return loss / N, (DIED - expected) @ X / N, (X.T * expected @ X - means.T @ means) / N


class CoxLoss(TiledLoss):
    """The last entry of a model is its intercept, which has no gradient and stays zero."""

    def derivatives(self, models, anchors, steps, far):
        _, neg_grad, hessians = map(
            np.array, zip(*map(partial_likelihood, models[:, :P]), strict=True)
        )
        centers = np.tile([*np.zeros(P), 1.0, 1.0], (anchors.size, 1))
        n_far = (np.abs(X @ steps[:, :P].T) > far).sum(axis=0)
        return Derivatives(np.pad(neg_grad, [(0, 0), (0, 1)]), hessians[anchors], centers, n_far)

    def measure(self, models, thresholds):
        loss, neg_grad, _ = map(np.array, zip(*map(partial_likelihood, models[:, :P]), strict=True))
        return Residuals(Scan.whole(self.index, neg_grad), 2 * loss, np.full(loss.size, np.inf))


class CoxNewton(ProxNewton):
    def _use(self, columns):
        self._is_tiled = True
        self._loss = CoxLoss(self.problem, columns)
        return self._loss


def test_the_path_equals_statsmodels():
    # A Poisson problem lends its matrix and scales. Its own loss is never evaluated.
    lender = parameters.design(X, DIED, family="poisson", scaling=Scaling(False, False)).problem
    loss, neg_grad, _ = partial_likelihood(np.zeros(P))
    response = lender.response._replace(Xty=neg_grad)
    problem, penalty = replace(lender, response=response, null_deviance=2 * loss), Penalty.lasso(P)
    solver = PathSolver(CoxNewton(problem, penalty, SolverOptions(), null_fit(problem, penalty)))
    path = solver.coef_path(solver.solve(np.array([0.15, 0.05, 0.0])))

    model = PHReg(TIME, X, DIED)
    assert path.converged
    assert not path.intercept.any()
    assert_allclose(path.coef[2], model.fit().params, atol=1e-8)
    for alpha, coef in zip(path.alphas[:2], path.coef[:2], strict=True):
        score, is_kept = model.score(coef) / N, coef != 0
        assert 0 < is_kept.sum() < P
        assert_allclose(score[is_kept], alpha * np.sign(coef[is_kept]), atol=1e-8)
        assert np.abs(score[~is_kept]).max() < alpha
