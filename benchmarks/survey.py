"""Every penalized fit on inputs that nothing was tuned on, as speed-ups over the fastest peer."""

import argparse
from dataclasses import replace
from statistics import geometric_mean

import numpy as np

from benchmarks.speed import SUITES, race
from benchmarks.workloads import UNSEEN

COLUMNS = {
    "path": "Lasso path",
    "net": "Elastic net",
    "single": "One alpha",
    "cv": "CV",
    "binomial-path": "Logistic",
    "groups": "Groups",
}
BRIEF = {"seconds": 0.3, "slow": 0.5}


def speed_up(suite, workload, limit):
    """Ours against the best time of any peer; NaN if none finished, or none takes this input."""
    if "width" in suite.settings and getattr(workload, "density", 1) < 1:
        return np.nan
    peers = [peer for peer in suite.peers if peer != "skglm"]  # It is never the fastest.
    suite = replace(suite, settings=suite.settings | BRIEF)
    own, *others = (seconds for seconds, _ in race(suite, workload, ["parsimon", *peers], limit))
    return min(others) / own if np.isfinite(min(others)) else np.nan


def cell(ratio):
    return "" if np.isnan(ratio) else f"{ratio:.1f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument("--workloads", nargs="+", choices=UNSEEN, default=list(UNSEEN))
    parser.add_argument("--limit", type=float, default=12, help="seconds for each process")
    options = parser.parse_args()
    print(f"| Input | {' | '.join(COLUMNS[name] for name in options.suites)} |")
    print("|---" + "|--:" * len(options.suites) + "|")
    rows = []
    for name in options.workloads:
        rows.append([speed_up(SUITES[key], UNSEEN[name], options.limit) for key in options.suites])
        print(f"| {name} | {' | '.join(map(cell, rows[-1]))} |", flush=True)
    known = ([ratio for ratio in column if ratio > 0] for column in zip(*rows, strict=True))
    means = (f"**{geometric_mean(ratios):.1f}x**" if ratios else "" for ratios in known)
    print(f"| geometric mean | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
