"""Grids and duality gaps from plain NumPy, sharing no code with any contender."""

import numpy as np
from scipy import sparse


def column_sd(X):
    if not sparse.issparse(X):
        return X.std(axis=0)
    return np.sqrt(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2)


def _correlations(X, residuals):
    sd = column_sd(X)
    return (residuals @ X) / X.shape[0] / np.where(sd > 0, sd, np.inf)


def alpha_max(X, y, l1_ratio):
    return np.abs(_correlations(X, y - y.mean())).max() / l1_ratio


def distance(X, coef, other):
    """The largest difference between standardized coefficients, over the largest of them."""
    sd = column_sd(X)
    return float(np.abs((coef - other) * sd).max() / np.abs(coef * sd).max())


def worst_gap(X, y, coef, alphas, l1_ratio):
    """The largest duality gap over the null objective; ``coef`` is in the units of X."""
    y = y - y.mean()
    residuals = y - (X @ coef.T).T
    residuals -= residuals.mean(axis=1, keepdims=True)
    beta = coef * column_sd(X)
    l1, l2 = alphas * l1_ratio, alphas * (1 - l1_ratio)
    # The elastic net is a lasso on X stacked over a multiple of the identity.
    corr = _correlations(X, residuals) - l2[:, None] * beta
    loss = (residuals**2).mean(axis=1) + l2 * (beta**2).sum(axis=1)
    shrink = 1 / np.maximum(1, np.abs(corr).max(axis=1) / l1)
    primal = loss / 2 + l1 * np.abs(beta).sum(axis=1)
    dual = shrink * (residuals @ y) / y.size - shrink**2 * loss / 2
    return float((primal - dual).max() / (y.var() / 2))
