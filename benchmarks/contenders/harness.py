"""What every Python contender shares: reading a job, timing it, and writing the answer.

A job is a folder of raw binary arrays, so that R and another NumPy can read it too.
"""

import json
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse

LONGEST_WARM_UP = 12  # seconds; a first run also pays for lazy imports


def read_job(folder):
    job = SimpleNamespace(**json.loads((folder / "job.json").read_text()))
    job.y, job.alphas = np.fromfile(folder / "y"), np.fromfile(folder / "alphas")
    fold = np.fromfile(folder / "fold", np.int32)
    job.splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    values = np.fromfile(folder / "values")
    if job.sparse:
        structure = [np.fromfile(folder / name, np.int32) for name in ("indices", "indptr")]
        job.X = sparse.csc_matrix((values, *structure), shape=(job.n, job.p))
    else:
        job.X = values.reshape(job.n, job.p)
    return job


def orthonormal_groups(job):
    """For peers that do not whiten groups: the columns, and a function back to the units of X."""
    centred = np.subtract(job.X, job.X.mean(axis=0), order="F")
    blocks = centred.T.reshape(-1, job.width, job.n)
    whitener = np.linalg.inv(np.linalg.cholesky(blocks @ blocks.transpose(0, 2, 1) / job.n))

    def restore(coef):
        return np.einsum("kga,gab->kgb", coef.reshape(len(coef), -1, job.width), whitener)

    return (whitener @ blocks).reshape(job.p, job.n).T, restore


def main(tasks):
    """Run ``tasks[job.task](job, threads)``, which returns coefficients in the units of X."""
    warnings.simplefilter("ignore")
    folder, threads = Path(sys.argv[1]), int(sys.argv[2])
    job = read_job(folder)
    times = []
    while len(times) < 3 or (sum(times[1:]) < job.seconds and len(times) < 500):
        start = time.perf_counter()
        answer = tasks[job.task](job, threads)
        times.append(time.perf_counter() - start)
        if times[-1] > (job.slow if len(times) > 1 else LONGEST_WARM_UP):
            break
    coef = answer() if callable(answer) else answer
    np.ascontiguousarray(coef, dtype=float).tofile(folder / "coef")
    print(min(times))
