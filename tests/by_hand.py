"""The manual's rules, in plain and slow NumPy, to recompute what is printed.

Nothing here calls the package.
"""

import re
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

MEANS = {"gaussian": np.positive, "binomial": special.expit, "poisson": np.exp}
VARIANCES = {"gaussian": np.ones_like, "binomial": lambda m: m * (1 - m), "poisson": np.positive}


def assert_shows(text, expected):
    """Every number in the text is the next of these, to the digits that it shows."""
    shown = re.findall(r"(?<![\w.])(-?\d[\d,]*(?<!,)(?:\.(\d+))?(?:e([+-]\d+))?)(%?)", text)
    assert len(shown) == len(expected), f"{text}\nshould have {expected}"
    for (number, decimals, exponent, percent), value in zip(shown, expected, strict=True):
        scale = 100 if percent else 1
        rounding = 0.5 * 10.0 ** (int(exponent or 0) - len(decimals))
        if not (decimals or exponent or percent) and abs(value) < 10:
            rounding = 0.005  # Such a number is whole, or has lost only zeros.
        miss = abs(float(number.replace(",", "")) - scale * value)
        assert miss <= rounding + scale * abs(value) * 1e-6 + 1e-12, (
            f"{number} is not {value} in\n{text}"
        )


def invented_table(family, n=200, seed=0):
    """Two strong columns, a factor, a weak column, a stand-in and noise; one has gaps."""
    rng = np.random.default_rng(seed)
    strong, gappy, weak, noise, blur = rng.standard_normal((5, n))
    site = rng.choice(["big", "mid", "small"], n, p=[0.45, 0.3, 0.25])
    eta = strong - 0.8 * gappy + 0.15 * weak + 1.5 * (site == "mid") - 0.8 * (site == "small")
    y = {
        "gaussian": 10 + eta + rng.standard_normal(n),
        "binomial": (rng.random(n) < special.expit(1.6 * eta)).astype(int),
        "poisson": rng.poisson(np.exp(1 + 0.5 * eta)),
    }[family]
    gappy[::17] = np.nan
    table = {"strong": 50 + 10 * strong, "gappy": gappy / 5, "site": site, "weak": weak}
    table |= {"twin": 0.5 * blur - strong, "noise": noise, "w": rng.uniform(1, 3, n), "y": y}
    return pd.DataFrame(table).round(4)


def sources(columns):
    """The table's own columns. Whether one is missing is selected apart, and counts as it."""
    return frozenset(name.removesuffix(" is missing") for name in columns)


@dataclass(frozen=True)
class Rows:
    """Terms with their gaps, the column that each is selected with, the target and the weights."""

    X: np.ndarray
    terms: list
    columns: list
    y: np.ndarray
    w: np.ndarray
    family: str

    @classmethod
    def of(cls, table, family, weights=None):
        X = pd.get_dummies(table.drop(columns=["y", "w"]), prefix_sep="=", drop_first=True)
        if "gappy" in X:
            X.insert(X.columns.get_loc("gappy") + 1, "gappy is missing", X["gappy"].isna())
        w = np.ones(len(table)) if weights is None else table[weights].to_numpy()
        columns = [term.split("=")[0] for term in X]
        y = table["y"].to_numpy(float)
        return cls(X.to_numpy(float), list(X), columns, y, w / w.mean(), family)

    def __getitem__(self, rows):
        return replace(self, X=self.X[rows], y=self.y[rows], w=self.w[rows])

    def filled(self, teacher=None):
        medians = np.nanmedian((teacher or self).X, axis=0)
        return replace(self, X=np.where(np.isnan(self.X), medians, self.X))

    def has(self, columns):
        return np.array([column in columns for column in self.columns])

    def used(self, model):
        return frozenset(np.array(self.columns)[model[1:] != 0].tolist())

    def mean(self, values):
        return self.w @ values / self.w.sum()

    @property
    def sd(self):
        return np.sqrt(self.mean((self.X - self.mean(self.X)) ** 2))

    def predict(self, model):
        """A model is its intercept, and then a slope for each term."""
        return MEANS[self.family](model[0] + self.X @ model[1:])

    def deviances(self, model):
        y, mean = self.y, self.predict(model)
        if self.family == "binomial":
            return -2 * np.log(np.where(y == 1, mean, 1 - mean))
        if self.family == "poisson":
            return 2 * (special.xlogy(y, y / mean) - y + mean)
        return (y - mean) ** 2

    def error(self, model):
        return self.mean(self.deviances(model))

    def fit(self, is_in, l1=0.0, l2=0.0):
        """Newton's method on standardized terms. Either penalty may have a value for each term."""
        center, sd = self.mean(self.X), self.sd
        A = np.column_stack([np.ones(len(self.y)), ((self.X - center) / sd)[:, is_in]])
        l1, l2 = (np.append(0, np.broadcast_to(p, is_in.shape)[is_in]) for p in (l1, l2))
        share = self.w / self.w.sum()
        coef = np.zeros(A.shape[1])
        if self.family == "poisson":
            coef[0] = np.log(self.mean(self.y))
        for _ in range(1 if self.family == "gaussian" else 50):
            mean = MEANS[self.family](A @ coef)
            hessian = A.T * (share * VARIANCES[self.family](mean)) @ A
            target = hessian @ coef + A.T @ (share * (self.y - mean))
            before, coef = coef, _lasso(hessian + np.diag(l2), target, l1, coef)
            if np.abs(coef - before).max() < 1e-5:  # The next step would be about its square.
                break
        slopes = np.zeros(is_in.size)
        slopes[is_in] = coef[1:] / sd[is_in]
        return np.append(coef[0] - center @ slopes, slopes)

    def first_alpha(self, keep=()):
        """The penalty at which the lasso takes its first column."""
        residual = self.y - self.predict(self.fit(self.has(keep)))
        return np.abs(self.mean(self.X * residual[:, None]) / self.sd)[~self.has(keep)].max()

    def subsets(self):
        names = list(dict.fromkeys(self.columns))
        return [set(some) for k in range(len(names) + 1) for some in combinations(names, k)]


def _lasso(hessian, target, l1, start):
    """Minimize b'Hb / 2 - target'b + l1'|b|: sweep until the signs are those of the solution."""
    coef = start.copy()
    while True:
        is_on = (coef != 0) | (l1 == 0)
        exact = np.zeros(coef.size)
        exact[is_on] = np.linalg.solve(
            hessian[is_on][:, is_on], (target - l1 * np.sign(coef))[is_on]
        )
        is_balanced = np.abs(target - hessian @ exact) <= l1 * (1 + 1e-9)
        if is_balanced[~is_on].all() and (l1 * exact * coef >= 0).all():
            return exact
        for j in range(coef.size):
            pull = target[j] - hessian[j] @ coef + hessian[j, j] * coef[j]
            is_in = abs(pull) > l1[j] * (1 + 1e-9)
            coef[j] = is_in * (pull - np.sign(pull) * l1[j]) / hessian[j, j]


def ten_folds(rows, seed):
    """Each row's fold: those of a shuffled KFold, or for two classes dealt like cards."""
    n = len(rows.y)
    order = np.random.RandomState(seed).permutation(n)
    fold = np.empty(n, int)
    if rows.family == "binomial":
        fold[sorted(order, key=lambda row: rows.y[row])] = np.arange(n) % 10
    else:
        for k, part in enumerate(np.array_split(order, 10)):
            fold[part] = k
    return fold


def measured(family, error, se=0.0):
    """A mean deviance and its standard error as they are printed; a square gets its root."""
    return (error**0.5, se / (2 * error**0.5)) if family == "gaussian" else (error, se)
