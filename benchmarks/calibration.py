"""Seeded simulations of whether intervals, selectors and the drop test keep their promises."""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy import signal, special

import parsimon as ps


@dataclass(frozen=True)
class Scene:
    """The first columns have large coefficients, the next ones small, and the others none."""

    n: int
    p: int
    serial: float = 0.0  # AR(1) correlation
    common: float = 0.0  # correlation of all pairs
    large: int = 3
    family: str = "gaussian"
    is_uneven: bool = False  # whether the noise grows with the first column

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((self.n, self.p))
        X[:, 1:] *= (1 - self.serial**2) ** 0.5
        X = signal.lfilter([1], [1, -self.serial], X, axis=1)
        X = (1 - self.common) ** 0.5 * X + self.common**0.5 * rng.standard_normal((self.n, 1))
        beta = np.zeros(self.p)
        beta[: self.large] = 1.0 if self.family == "gaussian" else 0.4
        beta[self.large : self.large + 2] = 1.5 * self.n**-0.5 * np.array([1, -1])
        mean, noise = X @ beta, rng.standard_normal(self.n)
        if self.family == "binomial":
            return X, rng.random(self.n) < special.expit(mean), beta
        if self.family == "poisson":
            return X, rng.poisson(np.exp(0.5 + mean)), beta
        return X, mean + noise * (np.abs(X[:, 0]) if self.is_uneven else 1), beta

    def coverage(self, repeats, **options):
        """Of large, small and zero coefficients, of the worst one, and the median width."""
        covered, widths = [], []
        for seed in range(repeats):
            X, y, beta = self.draw(seed)
            table = ps.intervals(X, y, family=self.family, **options)
            covered.append((table["lower"] <= beta) & (beta <= table["upper"]))
            widths.append((table["upper"] - table["lower"]).median())
        rate = np.mean(covered, axis=0)
        kinds = np.split(rate, [self.large, self.large + 2])
        return *(kind.mean() for kind in kinds), rate[: self.large + 4].min(), np.median(widths)


SCENES = {
    "200 x 10, AR 0.5": Scene(200, 10, 0.5),
    "100 x 80, AR 0.5": Scene(100, 80, 0.5),
    "200 x 10, uneven noise": Scene(200, 10, is_uneven=True),
    "100 x 500": Scene(100, 500),
    "100 x 500, AR 0.5": Scene(100, 500, 0.5),
    "100 x 500, AR 0.9": Scene(100, 500, 0.9),
    "100 x 500, all pairs 0.5": Scene(100, 500, common=0.5),
    "100 x 500, 10 large": Scene(100, 500, large=10),
    "100 x 500, 10 large, all pairs 0.5": Scene(100, 500, common=0.5, large=10),
    "50 x 200, AR 0.5": Scene(50, 200, 0.5),
    "300 x 10, binomial": Scene(300, 10, 0.5, family="binomial"),
    "300 x 25, binomial": Scene(300, 25, 0.5, family="binomial"),
    "200 x 10, Poisson": Scene(200, 10, 0.5, family="poisson"),
    "100 x 300, Poisson": Scene(100, 300, 0.5, family="poisson"),
}


def intervals(repeats):
    print("| Table | Large | Small | Zero | Worst column | Median width |\n|---" + "|--:" * 5 + "|")
    rows = [(name, scene, {}) for name, scene in SCENES.items()]
    rows.append(('200 x 10, `"bootstrap"`', Scene(200, 10), {"method": "bootstrap"}))
    for name, scene, options in rows:
        *rates, width = scene.coverage(repeats, **options)
        print(f"| {name} | {' | '.join(f'{r:.0%}' for r in rates)} | {width:.2f} |", flush=True)


def easy(seed, p, true_columns):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((400, p))
    return X, X[:, :true_columns] @ np.resize([2, -1.5, 1], true_columns) + rng.standard_normal(400)


def misleading(seed, n=1_000):
    """The third column is most of the sum of the true two, so the lasso takes it first."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 8))
    X[:, 2] = 2 / 3 * (X[:, 0] + X[:, 1]) + X[:, 2] / 3
    return X, X[:, :2] @ [2, 3] + rng.standard_normal(n)


def selectors(repeats):
    def exact(model, draw, true):
        found = (model.fit(*draw(seed)).selected_.tolist() for seed in range(repeats))
        return f"{np.mean([kept == list(range(true)) for kept in found]):.0%}"

    print("| Exactly the true columns | Bolasso | Stability selection |\n|---|--:|--:|")
    for p, true in [(6, 3), (10, 1), (20, 5), (50, 3), (100, 8)]:
        cells = (
            exact(model, lambda seed, p=p, true=true: easy(seed, p, true), true)
            for model in (ps.Bolasso(), ps.StabilitySelection())
        )
        print(f"| {true} of {p} | {' | '.join(cells)} |", flush=True)
    paths = (ps.lars_path(*misleading(seed), method="lasso") for seed in range(repeats))
    ever = np.mean([((path.coef != 0) == (np.arange(8) < 2)).all(axis=1).any() for path in paths])
    print(
        f"\nMisleading design: Bolasso {exact(ps.Bolasso(), misleading, 2)}, any lasso {ever:.0%}."
    )
    for name, scene in [
        ("", Scene(100, 500)),
        ("AR 0.8 ", Scene(100, 500, 0.8)),
        ("", Scene(200, 10)),
    ]:
        noise = np.random.default_rng(repeats).standard_normal((repeats, scene.n))
        fits = [ps.StabilitySelection().fit(scene.draw(k)[0], y) for k, y in enumerate(noise)]
        kept, bound = np.mean([(fit.selected_.size, fit.bound_) for fit in fits], axis=0)
        print(f"Noise, {name}{scene.n} x {scene.p}: {kept:.2f} kept, bound {bound:.2f}.")


def drop_test(repeats):
    print("| Resamples | Coefficient | Needed | Undecided | Droppable |\n|--:|--:|--:|--:|--:|")
    beta = [1, 0.4, 0.2, 0]
    for count in (50, 500, 2_000):
        verdicts = []
        for seed in range(repeats):
            rng = np.random.default_rng(seed)
            X = rng.standard_normal((100, 4))
            table = ps.drop_test(X, X @ beta + rng.standard_normal(100), n_resamples=count)
            verdicts.append(table["verdict"].to_numpy())
        for value, found in list(zip(beta, np.transpose(verdicts), strict=True))[1:]:
            cells = (f"{np.mean(found == v):.1%}" for v in ("needed", "undecided", "droppable"))
            print(f"| {count:,} | {value} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {part.__name__: part for part in (intervals, selectors, drop_test)}
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=200)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.repeats)
        print()
