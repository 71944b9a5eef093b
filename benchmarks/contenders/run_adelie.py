"""adelie at its defaults, except that it may not end a path early."""

import adelie as ad
import numpy as np
from harness import main, orthonormal_groups


def standardize(job, threads):
    if job.sparse:
        mean = np.asarray(job.X.mean(axis=0)).ravel()
        variance = np.asarray(job.X.power(2).mean(axis=0)).ravel() - mean**2
        sd = np.sqrt(np.where(variance > 0, variance, 1))
        Z = job.X.copy()
        Z.data /= np.repeat(sd, np.diff(Z.indptr))
        return ad.matrix.sparse(Z, n_threads=threads), sd
    Z = np.subtract(job.X, job.X.mean(axis=0), order="F")
    sd = np.sqrt(np.einsum("ij,ij->j", Z, Z) / job.n)
    Z /= sd
    return ad.matrix.dense(Z, n_threads=threads), sd


def solve(Z, job, threads, weights=None, groups=None):
    return ad.grpnet(
        Z,
        getattr(ad.glm, job.family)(job.y, weights=weights),
        groups=groups,
        alpha=job.l1_ratio,
        lmda_path=job.alphas,
        early_exit=False,
        progress_bar=False,
        n_threads=threads,
    )


def path(job, threads):
    Z, sd = standardize(job, threads)
    state = solve(Z, job, threads)
    return lambda: state.betas.toarray() / sd


def cv(job, threads):
    """``cv_grpnet`` takes neither folds nor a grid, so this is its loop over row weights."""
    Z, sd = standardize(job, threads)
    errors = np.zeros(job.alphas.size)
    for train, test in job.splits:
        fit = solve(Z, job, threads, np.bincount(train, minlength=job.n) / train.size)
        fitted = fit.betas.multiply(1 / sd).tocsr() @ job.X[test].T
        fitted = (fitted.toarray() if job.sparse else fitted) + fit.intercepts[:, None]
        errors += ((fitted - job.y[test]) ** 2).sum(axis=1)
    state = solve(Z, job, threads)
    return lambda: state.betas.toarray() / sd


def groups(job, threads):
    Z, restore = orthonormal_groups(job)
    state = solve(
        ad.matrix.dense(Z, n_threads=threads), job, threads, groups=np.arange(0, job.p, job.width)
    )
    return lambda: restore(state.betas.toarray())


main(globals() | {"single": path})
