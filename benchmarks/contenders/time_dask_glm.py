"""The seconds of dask-glm's lasso by its quickest solver, on standardized columns."""

import sys
import time

import dask.array as da
import numpy as np
from dask_glm import algorithms, families

data = np.load(sys.argv[1])
X, y = (data["X"] - data["X"].mean(axis=0)) / data["X"].std(axis=0), data["y"] - data["y"].mean()
X, y = (
    da.from_array(X, (int(data["rows"]), -1)).persist(),
    da.from_array(y, int(data["rows"])).persist(),
)
times = []
for solver in (algorithms.admm, algorithms.proximal_grad):
    start = time.perf_counter()
    solver(X, y, family=families.Normal, regularizer="l1", lamduh=2 * len(y) * float(data["alpha"]))
    times.append(time.perf_counter() - start)
print(min(times))
