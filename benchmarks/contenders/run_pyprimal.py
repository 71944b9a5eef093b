"""pyprimal's parametric simplex, with enough steps to reach the last alpha."""

import numpy as np
from harness import main
from pyprimal import dantzig_solver


def dantzig(job, threads):
    sd = job.X.std(axis=0)
    Z, last = (job.X - job.X.mean(axis=0)) / sd, job.n * job.alphas[-1]
    fit = dantzig_solver(Z, job.y - job.y.mean(), max_it=20_000, lambda_threshold=last)
    return lambda: (
        np.array([np.interp(-job.n * job.alphas, -fit.lambda_, b) for b in fit.beta]).T / sd
    )


main(globals())
