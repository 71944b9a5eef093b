"""scikit-learn at its defaults, on columns standardized in the cheapest way."""

import numpy as np
from harness import main
from sklearn.linear_model import Lasso, LassoCV, RidgeCV, enet_path, lars_path
from sklearn.utils.sparsefuncs import inplace_column_scale, mean_variance_axis


def standardize(job):
    if job.sparse:
        mean, variance = mean_variance_axis(job.X, axis=0)
        sd = np.sqrt(np.where(variance > 0, variance, 1))
        Z = job.X.copy()
        inplace_column_scale(Z, 1 / sd)
        return Z, sd, {"X_offset": mean / sd, "X_scale": np.ones(job.p)}
    Z = job.X - job.X.mean(axis=0)
    sd = np.sqrt(np.einsum("ij,ij->j", Z, Z) / job.n)
    Z /= sd
    return Z, sd, {}


def path(job, threads):
    Z, sd, centring = standardize(job)
    y = job.y - job.y.mean()
    coef = enet_path(Z, y, alphas=job.alphas, l1_ratio=job.l1_ratio, copy_X=False, **centring)[1]
    return coef.T / sd


def cv(job, threads):
    Z, sd, _ = standardize(job)
    return LassoCV(alphas=job.alphas, cv=job.splits, n_jobs=threads).fit(Z, job.y).coef_ / sd


def single(job, threads):
    Z, sd, _ = standardize(job)
    return Lasso(alpha=job.alphas[0], copy_X=False).fit(Z, job.y).coef_ / sd


def loo(job, threads):
    Z, sd, _ = standardize(job)
    return RidgeCV(alphas=job.n * job.alphas).fit(Z, job.y).coef_ / sd


def lars(job, threads):
    Z, sd, _ = standardize(job)
    options = {"method": "lasso", "Gram": "auto", "max_iter": 8 * min(job.n, job.p)}
    return lars_path(Z, job.y - job.y.mean(), copy_X=False, **options)[2][:, -1] / sd


main(globals())
