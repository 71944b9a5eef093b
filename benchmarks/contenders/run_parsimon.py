"""parsimon at its defaults."""

from harness import main

import parsimon as ps


def path(job, threads):
    result = ps.lasso_path(job.X, job.y, alphas=job.alphas, l1_ratio=job.l1_ratio)
    return lambda: result.coef  # As for the peers that return sparse paths, unpacking is untimed.


def cv(job, threads):
    model = ps.Lasso(alphas=job.alphas, cv=job.splits).fit(job.X, job.y)
    return lambda: model.path_.coef


def single(job, threads):
    return ps.Lasso(alpha=job.alphas[0]).fit(job.X, job.y).coef_


def loo(job, threads):
    return ps.Ridge(alphas=job.alphas).fit(job.X, job.y).coef_


main({"path": path, "cv": cv, "single": single, "loo": loo})
