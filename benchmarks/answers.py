"""How good the answers of `select` are, beside cv.glmnet(relax=TRUE) on the same draws.

The simulations follow Hastie, Tibshirani and Tibshirani (2020).
"""

import argparse
import hashlib
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, signal

import parsimon as ps
from benchmarks.speed import PEERS, SCRIPTS
from parsimon.tables import encode


@dataclass(frozen=True)
class Scene:
    n: int
    p: int
    true_columns: int  # evenly spaced
    serial: float  # AR(1) correlation
    signal_to_noise: float
    decay: float = 1.0  # of each true coefficient from the last

    def __str__(self):
        shape = f"{self.n} x {self.p:,}, AR {self.serial}"
        return f"{shape}, {self.true_columns} true, SNR {self.signal_to_noise}" + ", decaying" * (
            self.decay < 1
        )

    def draw(self, seed):
        """X, y and the coefficients. The noise has variance 1."""
        rng, beta = np.random.default_rng([seed, self.n, self.p]), np.zeros(self.p)
        X = rng.standard_normal((self.n, self.p))
        X[:, 1:] *= (1 - self.serial**2) ** 0.5
        X = signal.lfilter([1], [1, -self.serial], X, axis=1)
        if count := self.true_columns:
            beta[np.linspace(0, self.p - 1, count).round().astype(int)] = self.decay ** np.arange(
                count
            )
            beta *= (self.signal_to_noise / self.variance(beta)) ** 0.5
        return X, X @ beta + rng.standard_normal(self.n), beta

    def variance(self, coef):
        return coef @ linalg.matmul_toeplitz(self.serial ** np.arange(self.p), coef)

    def judge(self, beta, intercept, coef):
        """The wrong columns, and the mean squared error on fresh rows."""
        return ((coef != 0) != (beta != 0)).sum(), 1 + intercept**2 + self.variance(coef - beta)


SCENES = {
    "Few true columns": [
        Scene(100, 10, 3, 0.35, 1.2),
        Scene(100, 10, 5, 0.35, 3.5),
        Scene(200, 50, 4, 0.5, 1.2),
        Scene(500, 100, 5, 0.35, 0.4),
        Scene(500, 100, 5, 0.7, 2.0),
        Scene(100, 1_000, 3, 0.35, 3.5),
        Scene(300, 1_000, 5, 0.35, 1.2),
        Scene(100, 10, 0, 0.35, 0),
        Scene(200, 200, 0, 0.35, 0),
    ],
    "Too weak to find": [Scene(100, 10, 5, 0.35, 0.4), Scene(100, 1_000, 5, 0.35, 1.2)],
    "Many small effects": [
        Scene(200, 100, 50, 0.35, 1.0),
        Scene(150, 50, 50, 0.35, 2.0),
        Scene(100, 500, 50, 0.7, 3.5),
        Scene(500, 100, 40, 0.35, 2.0, decay=0.9),
    ],
}


def write_for_r(file, table):
    table.tofile(file)
    np.array([len(table)], np.int32).tofile(file.with_suffix(".rows"))


def peer(tables, family, cache):
    """Its seconds, intercept and slopes for each X and y. R is slow, so its answers are kept."""
    files = []
    for X, y in tables:
        table = np.column_stack([y, X])
        files.append(cache / hashlib.sha256(table.tobytes()).hexdigest()[:20])
        if not files[-1].with_suffix(".fit").exists():
            write_for_r(files[-1], table)
    if new := [file for file in files if file.exists()]:
        subprocess.run(
            [PEERS / "r/bin/Rscript", SCRIPTS / "answer_glmnet.R", family, *new], check=True
        )
    for file in new:
        file.unlink()
    return [np.fromfile(file.with_suffix(".fit")) for file in files]


def selected(X, y, **options):
    table = pd.DataFrame(X).add_prefix("x")
    answer = ps.select(table.assign(y=y), target="y", **options)
    return answer, answer.coefficients.reindex(table.columns, fill_value=0.0).to_numpy()


def simulate(repeats, cache):
    for title, scenes in SCENES.items():
        print(f"\n| {title} | Wrong columns | glmnet's | Error | glmnet's | Error reported |")
        print("|---" + "|--:" * 5 + "|")
        means = []
        for scene in scenes:
            draws, rows = [scene.draw(seed) for seed in range(repeats)], []
            others = peer((draw[:2] for draw in draws), "gaussian", cache)
            for (X, y, beta), other in zip(draws, others, strict=True):
                answer, coef = selected(X, y)
                own, theirs = (
                    scene.judge(beta, answer.intercept, coef),
                    scene.judge(beta, other[1], other[2:]),
                )
                rows.append((own[0], theirs[0], own[1], theirs[1], answer.held_out["rmse"] ** 2))
            means.append(np.mean(rows, axis=0))
            show(scene, means[-1])
        show("**mean**", np.mean(means, axis=0))


def show(name, row):
    cells = (f"{value:.{2 if k < 2 else 3}f}" for k, value in enumerate(row))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def real_splits(file, target, count=20):
    """Seeded splits with a fifth of the rows held out, and the family."""
    table = pd.read_csv(file)
    data = encode(table.drop(columns="train", errors="ignore"), target)
    splits = []
    for seed in range(count):
        test, train = np.split(
            np.random.default_rng(seed).permutation(data.y.size), [data.y.size // 5]
        )
        splits.append(((data.X[train], data.y[train]), (data.X[test], data.y[test])))
    return splits, "poisson" if target == "art" else data.family


def real(tables, cache):
    print(
        "\n| Table | Columns kept | glmnet's | Held-out error | glmnet's |\n|---" + "|--:" * 4 + "|"
    )
    for file, target in tables:
        (splits, family), rows = real_splits(file, target), []
        others = peer((train for train, _ in splits), family, cache)
        for (train, (X, y)), other in zip(splits, others, strict=True):
            answer, coef = selected(*train, family=family)
            models = [(answer.intercept, coef), (other[1], other[2:])]
            errors = [
                ps.families.named(family).deviance(y, level + X @ slopes).mean()
                for level, slopes in models
            ]
            rows.append([np.count_nonzero(slopes) for _, slopes in models] + errors)
        cells = (f"{value:.4g}" for value in np.mean(rows, axis=0))
        print(f"| {Path(file).name.split('.')[0]} | {' | '.join(cells)} |", flush=True)


ROOT = Path(__file__).parents[1]
TABLES = [
    (ROOT / "examples/auto_mpg.csv", "mpg"),
    (ROOT / "tests/data/diabetes.csv", "progression"),
    (ROOT / "tests/data/gasoline.csv.gz", "octane"),
    (ROOT / "tests/data/birthwt.csv", "low"),
    (ROOT / "tests/data/breast_cancer.csv", "malignant"),
    (ROOT / "tests/data/biochemists.csv", "art"),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--cache", type=Path, help="a folder that keeps glmnet's answers")
    parser.add_argument("--table", nargs=2, action="append", default=[], metavar=("FILE", "TARGET"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        if options.repeats:
            simulate(options.repeats, options.cache or Path(folder))
        real(TABLES + options.table, options.cache or Path(folder))
