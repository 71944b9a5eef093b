"""Time parsimon and its peers on the same data, alphas and folds, each in its own process."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy import sparse

from benchmarks import judge
from benchmarks.workloads import OTHER, STANDARD, WORKLOADS

SCRIPTS = Path(__file__).parent / "contenders"
PEERS = Path(__file__).parents[1] / ".peers"
COMMANDS = {
    "parsimon": [sys.executable, SCRIPTS / "run_parsimon.py"],
    "glmnet": [PEERS / "r/bin/Rscript", SCRIPTS / "run_glmnet.R"],
    "adelie": [PEERS / "adelie/bin/python", SCRIPTS / "run_adelie.py"],
    "scikit-learn": [sys.executable, SCRIPTS / "run_sklearn.py"],
    "skglm": [PEERS / "python/bin/python", SCRIPTS / "run_skglm.py"],
    "glum": [PEERS / "python/bin/python", SCRIPTS / "run_glum.py"],
    "ikpls": [PEERS / "python/bin/python", SCRIPTS / "run_ikpls.py"],
    "pyprimal": [PEERS / "python/bin/python", SCRIPTS / "run_pyprimal.py"],
}
COMMANDS |= {
    name: [PEERS / "r/bin/Rscript", SCRIPTS / f"run_{name}.R"]
    for name in ("leaps", "step", "lars", "mboost", "stabs")
}


@dataclass(frozen=True)
class Suite:
    title: str
    task: str
    workloads: tuple[str, ...]
    l1_ratio: float = 1.0
    peers: tuple[str, ...] = ("glmnet", "adelie", "scikit-learn")
    settings: dict = field(default_factory=dict)


def search(title, task, workloads, *peers, **settings):
    return Suite(title, task, workloads, peers=peers, settings=settings)


SAME_ANSWER = ("loo", "subsets", "step", "forward", "lars", "boost", "dantzig", "pls")
DENSE = ("small", "wide", "square", "tall")
RESAMPLED = ("200 x 5,000", "genes", "1,000 x 100")
SUITES = {
    "path": Suite("Lasso path", "path", tuple(STANDARD)),
    "net": Suite("Elastic-net path", "path", tuple(STANDARD), l1_ratio=0.5),
    "cv": Suite("Lasso with 10-fold cross-validation", "cv", DENSE),
    "single": Suite("Lasso at one alpha", "single", tuple(STANDARD)),
    "loo": Suite("Ridge with leave-one-out", "loo", DENSE, 0.0, ("scikit-learn",)),
    "other": Suite("Lasso path on other shapes", "path", tuple(OTHER)),
    "subsets": search("Best subset of every size", "subsets", ("1,000 x 40",), "leaps", size=40),
    "optimum": search("Best subset by BIC, proved", "optimum", ("1,000 x 100", "100,000 x 100")),
    "forward": search("Forward to 100 columns", "forward", ("5,000 x 500",), "leaps", size=100),
    "lars": search("LARS-lasso", "lars", ("5,000 x 500", "wide"), "lars", "scikit-learn"),
    "boost": search("1,000 boosting steps", "boost", ("5,000 x 500",), "mboost", n_steps=1000),
    "relaxed": search("Relaxed lasso path", "relaxed", ("wide",), "glmnet"),
    "relaxed-cv": search("Relaxed lasso with 10-fold CV", "relaxed_cv", ("wide",), "glmnet"),
    "scad": search("SCAD path", "concave", ("wide", "square"), "skglm", model="SCAD"),
    "mcp": search("MCP path", "concave", ("wide", "square"), "skglm", model="MCP"),
    "dantzig": search("Dantzig path", "dantzig", ("200 x 1,000",), "pyprimal"),
    "pls": search("PLS with 10-fold CV", "pls", ("5,000 x 500", "tall", "wide", "genes"), "ikpls"),
    "stability": search("Stability selection", "stability", RESAMPLED, "stabs"),
    "bootstrap": search("128 bootstrap paths", "bootstrap", RESAMPLED, "glmnet"),
    "groups": search("Group lasso path, groups of 5", "groups", DENSE, "adelie", "skglm", width=5),
}
SUITES |= {
    f"{family}-{task}": search(f"{name} {title}", task, DENSE, "glmnet", "adelie", family=family)
    for family, name in [("binomial", "Logistic lasso"), ("poisson", "Poisson lasso")]
    for task, title in [("path", "path"), ("cv", "with 10-fold CV")]
}
SUITES |= {
    f"{family}-path": search(
        f"{family.title()} lasso path", "path", DENSE, "glmnet", "glum", family=family, power=power
    )
    for family, power in [("gamma", 2), ("tweedie", 1.5)]
}
SUITES |= {
    f"step-{direction}-{start}": search(
        f"Stepwise by BIC, {direction} from the {start} model",
        "step",
        ("1,000 x 60",),
        "step",
        direction=direction,
        start=start,
    )
    for direction, start in [
        ("forward", "empty"),
        ("backward", "full"),
        ("both", "empty"),
        ("both", "full"),
    ]
}


def grid(suite, workload, X, y):
    if suite.task == "loo":
        return np.geomspace(1e3, 1e-3, 100)
    alphas = judge.alpha_max(X, y, suite.l1_ratio) * np.geomspace(1, workload.depth, 100)
    alphas *= y.mean() ** (1 - suite.settings.get("power", 1))
    return alphas[50:51] if suite.task == "single" else alphas


def write_job(folder, suite, X, y, alphas):
    n, p = X.shape
    job = {"task": suite.task, "l1_ratio": suite.l1_ratio, "n": n, "p": p, "family": "gaussian"}
    job |= {"sparse": sparse.issparse(X), "seconds": 1.5, "slow": 3} | suite.settings
    (folder / "job.json").write_text(json.dumps(job))
    fold = np.random.default_rng(0).permutation(n) % 10
    arrays = {"y": y, "alphas": alphas, "fold": fold.astype(np.int32), "values": X}
    if sparse.issparse(X):
        arrays["values"] = X.data
        arrays |= {name: getattr(X, name).astype(np.int32) for name in ("indices", "indptr")}
    for name, array in arrays.items():
        array.tofile(folder / name)


def time_contender(name, suite, folder, limit):
    """Its best time in seconds, with one thread or with all, or the reason that there is none."""
    program = Path(COMMANDS[name][0])
    if program.is_relative_to(PEERS) and not (program.parents[1] / "installed").exists():
        return "missing"
    has_threads = name in ("adelie", "ikpls") or (name, suite.task) == ("scikit-learn", "cv")
    times = []
    for threads in (1, os.cpu_count()) if has_threads else (1,):
        command = [*COMMANDS[name], folder, str(threads)]
        try:
            done = subprocess.run(
                command, stdout=subprocess.PIPE, timeout=limit, check=True, cwd=SCRIPTS
            )
            times.append(float(done.stdout.split()[-1]))
        except subprocess.TimeoutExpired:
            continue
        except subprocess.CalledProcessError:
            return "failed"
    return min(times, default="timed out")


def race(suite, workload, contenders, limit):
    """Yield each contender's time and its cell of the table."""
    family, width = suite.settings.get("family", "gaussian"), suite.settings.get("width")
    X, y = workload.draw(family=family)
    if width:
        X = X[:, : X.shape[1] // width * width]
    alphas = grid(suite, workload, X, y)
    if width:
        alphas *= judge.group_alpha_max(X, y, width) / alphas[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_job(folder, suite, X, y, alphas)
        first = None
        for contender in contenders:
            seconds = time_contender(contender, suite, folder, limit)
            if isinstance(seconds, str):
                yield np.inf, seconds
                continue
            cell = f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f}"
            coef = np.fromfile(folder / "coef").reshape(-1, X.shape[1])
            if suite.task in SAME_ANSWER:
                first = coef if first is None else first
                cell += f" [{judge.distance(X, first, coef):.0e}]" * (coef is not first)
            elif suite.task in ("path", "cv", "single") and len(coef) == len(alphas):
                if power := suite.settings.get("power"):
                    gap = judge.worst_power_gap(X, y, coef, alphas, power)
                elif family != "gaussian":
                    gap = judge.worst_glm_gap(X, y, coef, alphas, family)
                else:
                    gap = judge.worst_gap(X, y, coef, alphas, suite.l1_ratio)
                cell += f" ({gap:.0e})"
            elif width:
                cell += f" ({judge.worst_group_gap(X, y, coef, alphas, width):.0e})"
            yield seconds, cell


def floor(workload):
    """The ms of the least that any method must do: one Gram product if tall, else one read."""
    X, y = workload.draw()
    is_tall = X.shape[0] >= 8 * X.shape[1] and not sparse.issparse(X)
    return 1e3 * min(timeit.repeat(lambda: X.T @ (X if is_tall else y), number=1, repeat=5))


def report(suite, workloads, contenders, limit):
    print(f"\n### {suite.title}\n\n| Workload | Limit | {' | '.join(contenders)} | Speed-up |")
    print("|---" + "|--:" * (len(contenders) + 2) + "|")
    ratios = []
    for name in workloads:
        times, cells = zip(*race(suite, WORKLOADS[name], contenders, limit), strict=True)
        ratio = min(times[1:], default=np.inf) / times[0]
        compared = contenders[0] == "parsimon" and 0 < ratio < np.inf
        ratios += [ratio] * bool(compared)
        cells = f"{floor(WORKLOADS[name]):.3g}", *cells
        print(f"| {name} | {' | '.join(cells)} | {f'{ratio:.1f}x' * bool(compared)} |", flush=True)
    if len(ratios) > 1:
        print(
            f"| geometric mean |{' |' * (len(contenders) + 1)} **{geometric_mean(ratios):.1f}x** |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--contenders", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--limit", type=float, default=45, help="seconds for each process")
    options = parser.parse_args()
    print("Best time in ms (worst relative duality gap) [distance from our coefficients].")
    for suite in map(SUITES.get, options.suites):
        contenders = [name for name in ("parsimon", *suite.peers) if name in options.contenders]
        report(suite, options.workloads or suite.workloads, contenders, options.limit)


if __name__ == "__main__":
    main()
