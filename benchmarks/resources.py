"""Start-up time, memory, and how both grow with the data."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from dataclasses import replace
from pathlib import Path

from scipy import sparse

import parsimon as ps
from benchmarks.workloads import STANDARD

FIT = """
from sklearn.datasets import load_diabetes
from {} import {} as Model
Model().fit(*load_diabetes(return_X_y=True))
"""
JOBS = {"path": ps.lasso_path, "CV": lambda X, y: ps.Lasso().fit(X, y)}


def seconds(*command, runs=9, **environment):
    def run():
        subprocess.run(command, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)

    return min(timeit.repeat(run, number=1, repeat=runs))


def start_up():
    python, ours = (sys.executable, "-c"), FIT.format("parsimon", "Lasso")
    print("\n### Start-up\n\n| Fresh process | Seconds | Beside | Seconds | Ratio |")
    print("|---|--:|---|--:|--:|")
    help_ = seconds(Path(sys.executable).with_name("parsimon"), "--help")
    warm = seconds(*python, ours)
    for name, own, peer, code in [
        ("`parsimon --help`", help_, "`import numpy`", "import numpy"),
        (
            "`Lasso()` on diabetes",
            warm,
            "`LassoCV()`",
            FIT.format("sklearn.linear_model", "LassoCV"),
        ),
    ]:
        other = seconds(*python, code)
        print(f"| {name} | {own:.2f} | {peer} | {other:.2f} | {own / other:.2f} |")
    with tempfile.TemporaryDirectory() as empty:
        cold = seconds(*python, ours, runs=1, NUMBA_CACHE_DIR=empty)
    print(f"| The one-time compile for that fit | {cold - warm:.1f} | | | |")


def cost(job, X, y):
    """The best time, and the peak of the bytes allocated beyond the data."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        job(X, y)
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    job(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def memory():
    print("\n### Memory\n\n| Workload | X, MB | Path, MB | CV, MB |\n|---|--:|--:|--:|")
    for name in ("wide-corr", "tall", "sparse"):
        X, y = STANDARD[name].draw()
        size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
        peaks = [cost(job, X, y)[1] for job in JOBS.values()]
        print(
            f"| {name} | {size / 1e6:.0f} |", *(f"{p / 1e6:.0f} ({p / size:.0%}) |" for p in peaks)
        )


def growth():
    print("\n### Ten times the data\n\n| Workload | Job | Time | Memory |\n|---|---|--:|--:|")
    for name, axis in [("tall", "n"), ("wide", "p")]:
        small = STANDARD[name]
        large = replace(small, **{axis: 10 * getattr(small, axis)})
        data = small.draw(), large.draw()
        for title, job in JOBS.items():
            (time_1, peak_1), (time_10, peak_10) = (cost(job, *pair) for pair in data)
            ratios = f"{time_10 / time_1:.1f}x | {peak_10 / peak_1:.1f}x"
            print(f"| {name}, {axis} x 10 | {title} | {ratios} |")


if __name__ == "__main__":
    start_up()
    memory()
    growth()
