"""skglm at its defaults, on standardized columns in the order that it prefers."""

import numpy as np
from harness import main, orthonormal_groups
from skglm import GroupLasso
from skglm.datafits import Quadratic
from skglm.penalties import SCAD, MCPenalty
from skglm.solvers import AndersonCD


def concave(job, threads):
    Z = np.subtract(job.X, job.X.mean(axis=0), order="F")
    sd = np.sqrt(np.einsum("ij,ij->j", Z, Z) / job.n)
    Z /= sd
    penalty = SCAD(job.alphas[0], 3.7) if job.model == "SCAD" else MCPenalty(job.alphas[0], 3.0)
    solver = AndersonCD(fit_intercept=False)
    return solver.path(Z, job.y - job.y.mean(), Quadratic(), penalty, job.alphas)[1].T / sd


def groups(job, threads):
    (Z, restore), weights = orthonormal_groups(job), np.full(job.p // job.width, job.width**0.5)
    model = GroupLasso(job.width, weights=weights, fit_intercept=False, warm_start=True)
    y = job.y - job.y.mean()
    coef = [model.set_params(alpha=alpha).fit(Z, y).coef_.copy() for alpha in job.alphas]
    return lambda: restore(np.array(coef))


main(globals())
