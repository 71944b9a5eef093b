"""Seeded raw data, as users hold it: C order or CSC, each column with its own mean and scale."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, sparse, special

SIGNAL_TO_NOISE = 3


@dataclass(frozen=True)
class Workload:
    n: int
    p: int
    depth: float = 1e-2  # last alpha over first
    serial: float = 0.0  # AR(1) correlation of neighbouring columns
    common: float = 0.0  # correlation of all pairs
    density: float = 1.0
    true_columns: int = 20

    def draw(self, seed=0, family="gaussian"):
        rng = np.random.default_rng(seed)
        Z = self._sparse(rng) if self.density < 1 else self._dense(rng)
        beta = np.zeros(self.p)
        true = rng.choice(self.p, min(self.true_columns, self.p // 2), replace=False)
        beta[true] = rng.choice([-1, 1], true.size)
        mean = Z @ beta
        y = 10 + mean + rng.normal(0, mean.std() / SIGNAL_TO_NOISE**0.5, self.n)
        if family == "binomial":
            y = (rng.random(self.n) < special.expit(3 * mean / mean.std())).astype(float)
        if family == "poisson":
            y = rng.poisson(np.exp(1 + 0.7 * mean / mean.std())).astype(float)
        if family == "gamma":
            y = rng.gamma(2, np.exp(0.7 * mean / mean.std()) / 2)
        if family == "tweedie":  # With power 1.5: a Poisson number of exponential claims.
            root = np.exp(0.35 * mean / mean.std())
            y = rng.gamma(rng.poisson(root), root)
        scales = np.exp(rng.uniform(-2, 2, self.p))
        if self.density < 1:
            return (Z @ sparse.diags_array(scales)).tocsc().sorted_indices(), y
        Z += rng.normal(0, 3, self.p)
        Z *= scales
        return Z, y

    def _dense(self, rng):
        Z = rng.standard_normal((self.n, self.p))
        if self.serial:
            Z[:, 1:] *= np.sqrt(1 - self.serial**2)
            Z = signal.lfilter([1], [1, -self.serial], Z, axis=1)
        if self.common:
            Z *= np.sqrt(1 - self.common)
            Z += np.sqrt(self.common) * rng.standard_normal((self.n, 1))
        return np.ascontiguousarray(Z)

    def _sparse(self, rng):
        shape = (self.n, self.p)
        return sparse.random_array(
            shape, density=self.density, format="csc", rng=rng, data_sampler=rng.standard_normal
        )


@dataclass(frozen=True)
class Table:
    """A real table with a numeric target, which for classes is split at its median."""

    file: Path
    target: str
    depth: float

    def draw(self, family="gaussian"):
        X = pd.read_csv(self.file)
        y = X.pop(self.target).to_numpy(float)
        if family == "binomial":
            y = (y > y.mean() if np.unique(y).size == 2 else y > np.median(y)).astype(float)
        return np.ascontiguousarray(X, float), y


STANDARD = {
    "small": Workload(442, 10, 1e-4, serial=0.6),
    "wide": Workload(200, 20_000, 1e-2),
    "wide-corr": Workload(400, 40_000, 1e-2, common=0.5),
    "square": Workload(2_000, 2_000, 1e-2, serial=0.7),
    "tall": Workload(100_000, 200, 1e-4, serial=0.7),
    "sparse": Workload(5_000, 100_000, 5e-2, density=0.002, true_columns=200),
}

# A guard against fitting the engine to the six above.
OTHER = {
    "genes": Workload(80, 5_000, 1e-2, serial=0.9),
    "collinear": Workload(1_000, 300, 1e-4, serial=0.95),
    "broad": Workload(1_000, 6_000, 2e-2, serial=0.5, true_columns=60),
    "deep": Workload(20_000, 1_500, 1e-3, common=0.3, true_columns=100),
    "sparse-tall": Workload(50_000, 3_000, 1e-2, density=0.005, true_columns=100),
    "sparse-filled": Workload(800, 10_000, 2e-2, density=0.05, true_columns=40),
}

# The survey's inputs, which had no part in choosing any constant.
DATA = Path(__file__).parents[1] / "tests/data"
UNSEEN = {
    "60 x 25": Workload(60, 25, 1e-3, serial=0.9, true_columns=6),
    "5,000 x 45": Workload(5_000, 45, 1e-4, common=0.8, true_columns=10),
    "600 x 450": Workload(600, 450, 1e-3, serial=0.95),
    "120 x 1,500": Workload(120, 1_500, 1e-2, common=0.95, true_columns=8),
    "500 x 12,000": Workload(500, 12_000, 3e-2, serial=0.8, true_columns=30),
    "40 x 150,000": Workload(40, 150_000, 1e-2, serial=0.3, true_columns=5),
    "300,000 x 30": Workload(300_000, 30, 1e-3, serial=0.5, true_columns=10),
    "20,000 x 30,000, 0.05%": Workload(20_000, 30_000, 5e-2, density=0.0005, true_columns=300),
    "8,000 x 1,200, 1.5%": Workload(8_000, 1_200, 1e-2, density=0.015, true_columns=50),
    "300 x 6,000, 30%": Workload(300, 6_000, 2e-2, density=0.3),
    "diabetes": Table(DATA / "diabetes.csv", "progression", 1e-4),
    "breast cancer": Table(DATA / "breast_cancer.csv", "malignant", 1e-3),
    "gasoline": Table(DATA / "gasoline.csv.gz", "octane", 1e-2),
}

SEARCHES = {
    f"{n:,} x {p:,}": Workload(n, p, serial=0.7)
    for n, p in [(1_000, 40), (1_000, 60), (1_000, 100), (100_000, 100), (5_000, 500), (200, 1_000)]
}

SEARCHES["200 x 5,000"] = Workload(200, 5_000)

WORKLOADS = STANDARD | OTHER | SEARCHES | UNSEEN
