"""A seeded simulation of how well each method, at its defaults, predicts and selects."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import toeplitz

import parsimon as ps

REPEATS = 20
MODELS = [
    *(ps.Lasso(), ps.ElasticNet(), ps.Ridge(), ps.AdaptiveLasso(), ps.RelaxedLasso(), ps.VISA()),
    *(ps.SCAD(), ps.MCP(), ps.Bridge(), ps.SqrtLasso(), ps.Dantzig()),
    *(ps.BayesianLasso(n_draws=2_000), ps.Stepwise()),
]


@dataclass(frozen=True)
class Scene:
    n: int
    p: int
    true_columns: int
    serial: float  # AR(1) correlation
    signal_to_noise: float

    def score(self, model, seed):
        """The share of the signal's variance that is missed, and the true and false picks."""
        rng, covariance = np.random.default_rng(seed), toeplitz(self.serial ** np.arange(self.p))
        X = rng.standard_normal((self.n, self.p)) @ np.linalg.cholesky(covariance).T
        beta = np.zeros(self.p)
        beta[rng.choice(self.p, self.true_columns, replace=False)] = rng.choice(
            [-1, 1], self.true_columns
        )
        signal = beta @ covariance @ beta
        model.fit(X, X @ beta + rng.normal(0, (signal / self.signal_to_noise) ** 0.5, self.n))
        error, kept = model.coef_ - beta, model.get_support()
        return error @ covariance @ error / signal, kept[beta != 0].sum(), kept[beta == 0].sum()


SCENES = {
    "Strong": Scene(100, 200, 5, 0.3, 6.0),
    "Weak": Scene(100, 200, 5, 0.3, 0.7),
    "Collinear": Scene(100, 200, 5, 0.9, 3.0),
    "Dense": Scene(100, 60, 30, 0.3, 2.0),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"| Method | {' | '.join(SCENES)} |\n|---{'|--:' * len(SCENES)}|")
    for model in MODELS:
        means = (
            np.mean([s.score(model, seed) for seed in range(REPEATS)], axis=0)
            for s in SCENES.values()
        )
        cells = (f"{missed:.1%} ({true:.1f} + {false:.1f})" for missed, true, false in means)
        print(f"| `{type(model).__name__}` | {' | '.join(cells)} |", flush=True)
