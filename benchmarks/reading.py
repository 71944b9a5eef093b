"""Reading and typing a file, beside pandas.read_csv alone: time, and memory above start-up."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

# Each runs in a process of its own, after its imports, and prints seconds and megabytes.
HARNESS = """
import gc, sys, time
from pathlib import Path
import pandas
from parsimon.tables import Hints, encode, read_table
from parsimon.tables.typed import describe
gc.set_threshold(200_000)  # as the command does
path = Path(sys.argv[1])
def peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
before, start = peak(), time.perf_counter()
{job}
print(time.perf_counter() - start, peak() - before)
"""
JOBS = [
    "pandas.read_csv(path, **{options})",
    "describe(read_table(path), 'y', Hints())",  # all that is learned of each column
    "encode(read_table(path), 'y')",  # and the matrix of terms as well
]


def numbers(rng, n, p):
    return pd.DataFrame(rng.standard_normal((n, p + 1)).round(4), columns=[*range(p), "y"])


def with_gaps(rng, n, p):
    table = numbers(rng, n, p)
    return table.mask((rng.random(table.shape) < 0.03) & (table.columns != "y"))


def mixed(rng, n, p):
    """Numbers, an identifier, a count, two factors, postcodes and dates."""
    return numbers(rng, n, p).assign(
        id=np.arange(n),
        visits=rng.poisson(4, n),
        region=rng.choice(["north", "south", "east", "west", "NA"], n),
        member=rng.choice(["yes", "no"], n),
        postcode=rng.choice(["01002", "02139", "10001", "94110"], n),
        date=np.datetime64("2024-01-01") + rng.integers(0, 300, n).astype("m8[D]"),
    )


def dressed(rng, n, p):
    """`mixed`, with prices that are nearly all different."""
    return mixed(rng, n, p).assign(price=[f"${x:,.2f}" for x in rng.uniform(0, 50_000, n)])


TALL, WIDE = 1_000_000, 20_000
TABLES = {
    "1,000,000 x 20 numbers": (numbers, TALL, 20, {}),
    "250,000 x 20 numbers": (numbers, TALL // 4, 20, {}),
    "1,000,000 x 20, with gaps": (with_gaps, TALL, 20, {}),
    "1,000,000 x 20, decimal commas": (numbers, TALL, 20, {"sep": ";", "decimal": ","}),
    "1,000,000 x 16, with factors and dates": (mixed, TALL, 10, {}),
    "1,000,000 x 17, also with money": (dressed, TALL, 10, {}),
    "200 x 20,000 numbers": (numbers, 200, WIDE, {}),
    "200 x 5,000 numbers": (numbers, 200, WIDE // 4, {}),
    "200 x 20,000, with gaps": (with_gaps, 200, WIDE, {}),
    "200 x 20,000, with factors and dates": (mixed, 200, WIDE, {}),
}


def write(name, path):
    make, n, p, options = TABLES[name]
    table = make(np.random.default_rng(0), n, p)
    table = table.rename(columns=lambda k: k if isinstance(k, str) else f"x{k}")
    table.to_csv(path, index=False, na_rep="NA", **options)


def measure(job, path):
    printed = subprocess.check_output([sys.executable, "-c", HARNESS.format(job=job), path])
    return [float(figure) for figure in printed.split()]


def row(name, path, repeats):
    """They take turns, and each has its best time."""
    jobs = [job.format(options=TABLES[name][-1]) for job in JOBS]
    runs = np.array([[measure(job, path) for job in jobs] for _ in range(repeats)])
    (theirs, their_memory), (ours, _), (whole, our_memory) = runs.min(axis=0)
    size = path.stat().st_size / 1e6
    return (
        f"| {name} | {size:.0f} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} "
        f"| {whole / theirs:.2f} | {their_memory:.0f} | {our_memory:.0f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="tables whose names have this text")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="where to keep the files between runs")
    arguments = parser.parse_args()
    print(
        "| Table | MB | pandas, s | Read and typed, s | Ratio | With X | pandas, MB | With X, MB |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for k, name in enumerate(TABLES):
            if arguments.only in name:
                path = (arguments.folder or Path(scratch)) / f"{k}.csv"
                if not path.exists():
                    write(name, path)
                print(row(name, path, arguments.repeats), flush=True)
