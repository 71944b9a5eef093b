"""Grids and duality gaps from plain NumPy, sharing no code with any contender."""

import numpy as np
from scipy import sparse, special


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


def worst_glm_gap(X, y, coef, alphas, family):
    """`worst_gap` for a lasso under another loss, with the best intercept for each point."""
    is_binomial, gaps, sd = family == "binomial", [], column_sd(X)

    def entropy(mean):
        return special.xlogy(mean, mean) + (
            special.xlogy(1 - mean, 1 - mean) if is_binomial else -mean
        )

    for slopes, alpha in zip(coef, alphas, strict=True):
        eta = X @ slopes
        eta -= eta.mean()
        for _ in range(30):
            mean = special.expit(eta) if is_binomial else np.exp(eta)
            step = (y - mean).sum() / (mean * (1 - is_binomial * mean)).sum()
            if abs(step) < 1e-14:
                break
            eta += np.clip(step, -1, 1)
        loss = ((np.logaddexp(0, eta) if is_binomial else mean) - y * eta).mean()
        shrink = 1 / max(1, np.abs((y - mean) @ X / np.where(sd, sd, 1)).max() / (len(y) * alpha))
        dual = -entropy(y - shrink * (y - mean)).mean()
        gaps.append(loss + alpha * np.abs(slopes) @ sd - dual)
    return max(gaps) / (entropy(y).mean() - entropy(y.mean()))


def worst_power_gap(X, y, coef, alphas, power):
    """`worst_glm_gap` for a log link and a variance of ``mean**power``, with 1 < power <= 2."""
    gaps, sd = [], column_sd(X)

    def loss(eta):
        rising = eta if power == 2 else np.exp((2 - power) * eta) / (2 - power)
        return y * np.exp((1 - power) * eta) / (power - 1) + rising

    def derivatives(eta):
        falling, rising = y * np.exp((1 - power) * eta), np.exp((2 - power) * eta)
        return falling - rising, (power - 1) * falling + (2 - power) * rising

    for slopes, alpha in zip(coef, alphas, strict=True):
        eta = X @ slopes
        eta -= eta.mean()
        eta += np.log(y @ np.exp((1 - power) * eta) / np.exp((2 - power) * eta).sum())
        primal = loss(eta).mean() + alpha * np.abs(slopes) @ sd
        dual_point = derivatives(eta)[0]
        dual_point /= max(1, np.abs(_correlations(X, dual_point)).max() / alpha)
        for _ in range(8):  # Each row's conjugate, by Newton's method.
            neg_grad, curvature = derivatives(eta)
            eta += np.clip((neg_grad - dual_point) / curvature, -2, 2)
        gaps.append(primal - (loss(eta) + dual_point * eta).mean())
    least = 1 + np.log(y) if power == 2 else y ** (2 - power) / ((power - 1) * (2 - power))
    return max(gaps) / (loss(np.log(y.mean())) - least).mean()


def _orthonormal_groups(X, width):
    """Groups by rows by columns, and the triangular factors that lead to them."""
    centred = (X - X.mean(axis=0)) / len(X) ** 0.5
    return np.linalg.qr(centred.reshape(len(X), -1, width).transpose(1, 0, 2))


def group_alpha_max(X, y, width):
    Q, _ = _orthonormal_groups(X, width)
    return np.linalg.norm((y - y.mean()) @ Q, axis=1).max() / (len(X) * width) ** 0.5


def worst_group_gap(X, y, coef, alphas, width):
    Q, R = _orthonormal_groups(X, width)
    y, bounds = (y - y.mean()) / len(X) ** 0.5, alphas * width**0.5
    residuals = y - coef @ (X - X.mean(axis=0)).T / len(X) ** 0.5
    size = np.linalg.norm(R @ coef.T.reshape(len(R), width, -1), axis=1).sum(axis=0)
    shrink = 1 / np.maximum(1, np.linalg.norm(residuals @ Q, axis=2).max(axis=0) / bounds)
    loss = (residuals**2).sum(axis=1)
    return float(
        (loss / 2 + bounds * size - shrink * (residuals @ y) + shrink**2 * loss / 2).max()
        / (y @ y / 2)
    )
