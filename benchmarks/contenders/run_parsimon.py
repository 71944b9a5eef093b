"""parsimon at its defaults."""

import numpy as np
from harness import main

import parsimon as ps


def path(job, threads):
    result = ps.lasso_path(
        job.X, job.y, alphas=job.alphas, l1_ratio=job.l1_ratio, family=job.family
    )
    return lambda: result.coef  # As for the peers that return sparse paths, unpacking is untimed.


def cv(job, threads):
    model = ps.Lasso(alphas=job.alphas, cv=job.splits, family=job.family).fit(job.X, job.y)
    return lambda: model.path_.coef


def single(job, threads):
    return ps.Lasso(alpha=job.alphas[0]).fit(job.X, job.y).coef_


def loo(job, threads):
    return ps.Ridge(alphas=job.alphas).fit(job.X, job.y).coef_


def subsets(job, threads):
    model = ps.BestSubset().fit(job.X, job.y)
    assert model.table_["proved"].all()
    return model.path_.coef[1:]


def optimum(job, threads):
    model = ps.BestSubset().fit(job.X, job.y)
    assert model.proved_optimal_
    return model.coef_


def step(job, threads):
    return ps.Stepwise(direction=job.direction, start=job.start).fit(job.X, job.y).coef_


def forward(job, threads):
    return ps.Stepwise(job.size, direction="forward").fit(job.X, job.y).coef_


def lars(job, threads):
    return ps.lars_path(job.X, job.y, method="lasso").point(-1)


def boost(job, threads):
    return ps.L2Boost(job.n_steps).fit(job.X, job.y).coef_


def groups(job, threads):
    result = ps.lasso_path(
        job.X, job.y, alphas=job.alphas, feature_groups=np.arange(job.p) // job.width
    )
    return lambda: result.coef


def whole_path(estimator, job):
    """Scoring by GCV costs next to nothing, so this times the paths alone."""
    model = estimator(alphas=job.alphas, criterion="gcv").fit(job.X, job.y)
    return lambda: model.path_.coef


def concave(job, threads):
    return whole_path(getattr(ps, job.model), job)


def dantzig(job, threads):
    return whole_path(ps.Dantzig, job)


def relaxed(job, threads):
    return whole_path(ps.RelaxedLasso, job)


def relaxed_cv(job, threads):
    return ps.RelaxedLasso(alphas=job.alphas, cv=job.splits).fit(job.X, job.y).coef_


def pls(job, threads):
    model = ps.PLS(cv=job.splits).fit(job.X, job.y)
    return model.path_.point(10)


def stability(job, threads):
    return ps.StabilitySelection(bound=1).fit(job.X, job.y).frequency_


def bootstrap(job, threads):
    return ps.Bolasso(alphas=job.alphas, criterion="bic").fit(job.X, job.y).frequency_


main(globals())
