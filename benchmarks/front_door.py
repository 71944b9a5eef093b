"""The command line: ``select`` beside one cv.glmnet(relax=TRUE), and ``fit`` beside a script."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.answers import ROOT, write_for_r
from benchmarks.speed import PEERS, SCRIPTS
from benchmarks.workloads import Workload
from parsimon.tables import encode, read_table

LIMIT = 90  # seconds for R, which also has to read the table
SCRIPT = """
import sys, pandas, sklearn.linear_model as linear
X = pandas.read_csv(sys.argv[1])
y = X.pop(sys.argv[2])
linear.LassoCV(cv=10).fit((X - X.mean()) / X.std(), y)
"""


def command(file, target):
    return timed("-m", "parsimon", "select", file, "--target", target)


def timed(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    return time.perf_counter() - start


def fit_beside_a_script(files):
    """``parsimon fit`` also tests the tuned fit on held-out rows, which the script does not."""
    print("\n| Table | `parsimon fit`, s | pandas and `LassoCV` |\n|---|--:|--:|")
    for file, target in files:
        ours = "-m", "parsimon", "fit", file, "--target", target, "--method", "lasso"
        own, other = (
            min(timed(*arguments) for _ in range(3))
            for arguments in (ours, ("-c", SCRIPT, file, target))
        )
        print(f"| {Path(file).name.split('.')[0]} | {own:.2f} | {other:.2f} |", flush=True)


def glmnet(file, target, folder):
    """It gets the numbers ready, and times only its fit."""
    data, numbers = encode(read_table(file), target), folder / "numbers"
    write_for_r(numbers, np.column_stack([data.y, data.X]))
    arguments = [PEERS / "r/bin/Rscript", SCRIPTS / "answer_glmnet.R", data.family, numbers]
    try:
        subprocess.run(arguments, check=True, timeout=LIMIT)
    except subprocess.TimeoutExpired:
        return f"over {LIMIT - 10}"
    return f"{np.fromfile(folder / 'numbers.fit')[0]:.2f}"


def write(file, n, p):
    X, y = Workload(n, p, serial=0.5).draw()
    pd.DataFrame(X).add_prefix("x").assign(y=y).round(4).to_csv(file, index=False)
    return file, "y"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", nargs=2, action="append", default=[], metavar=("FILE", "TARGET"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Start-up is imports and kernels, which a one-column fit loads too.
        code = "import gc; gc.disable(); "
        code += "import parsimon as ps, numpy as np, parsimon.cli.answers; ps.select; "
        code += "ps.Lasso(0.1).fit(np.eye(3), [1, 2, 4]); gc.freeze()"
        times = [timed("-c", code) for _ in range(3)]
        print("| Table | Command, s | After start-up | cv.glmnet |\n|---|--:|--:|--:|")
        tables = [(ROOT / "examples/auto_mpg.csv", "mpg"), *parser.parse_args().table]
        for file, target in [*tables, write(folder / "1,000,000 x 50.csv", 1_000_000, 50)]:
            own, title = min(command(file, target) for _ in range(2)), Path(file).name.split(".")[0]
            other = glmnet(Path(file), target, folder)
            print(f"| {title} | {own:.2f} | {own - min(times):.2f} | {other} |", flush=True)
        shapes = [(300, 5_000), (200_000, 40)]
        made = [write(folder / f"{n:,} x {p:,}.csv", n, p) for n, p in shapes]
        fit_beside_a_script([(ROOT / "tests/data/diabetes.csv", "progression"), *made])
