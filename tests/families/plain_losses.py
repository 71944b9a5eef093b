"""Each loss from its textbook, with its optimality conditions. Nothing here calls the package."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, huber, rel_entr, xlogy


class Loss(NamedTuple):
    """Half of each row's deviance and its negative gradient, both of y and eta."""

    value: Callable
    neg_grad: Callable

    def dual(self, y, t):
        """The least of ``loss + t * eta`` over eta, by bisection on its slope."""
        low, high = np.full(t.shape, -300.0), np.full(t.shape, 300.0)
        for _ in range(60):
            eta = (low + high) / 2
            is_falling = self.neg_grad(y, eta) > t
            low, high = np.where(is_falling, eta, low), np.where(is_falling, high, eta)
        return self.value(y, eta) + t * eta


GAUSSIAN = Loss(lambda y, eta: (y - eta) ** 2 / 2, lambda y, eta: y - eta)
BINOMIAL = Loss(
    lambda y, eta: rel_entr(y, expit(eta)) + rel_entr(1 - y, expit(-eta)),
    lambda y, eta: y - expit(eta),
)
POISSON = Loss(
    lambda y, eta: rel_entr(y, np.exp(eta)) - y + np.exp(eta), lambda y, eta: y - np.exp(eta)
)
GAMMA = Loss(
    lambda y, eta: (y - np.exp(eta)) / np.exp(eta) - np.log(y / np.exp(eta)),
    lambda y, eta: (y - np.exp(eta)) / np.exp(eta),
)


def tweedie(p):
    def value(y, eta):
        mean = np.exp(eta)
        perfect = y ** (2 - p) / ((1 - p) * (2 - p))
        return perfect - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)

    return Loss(value, lambda y, eta: (y - np.exp(eta)) * np.exp(eta) ** (1 - p))


def negative_binomial(theta):
    def value(y, eta):
        mean = np.exp(eta)
        return xlogy(y, y / mean) - (y + theta) * np.log((y + theta) / (mean + theta))

    return Loss(value, lambda y, eta: (y - np.exp(eta)) / (1 + np.exp(eta) / theta))


def huber_loss(delta):
    return Loss(
        lambda y, eta: huber(delta, y - eta), lambda y, eta: np.clip(y - eta, -delta, delta)
    )


class Objective:
    """A loss on some rows, for paths: anything with ``coef``, ``intercept`` and ``alphas``."""

    def __init__(self, loss, X, y, sample_weight=None, offset=0.0, fit_intercept=True):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.loss, self.X, self.y, self.offset = loss, X, y, offset
        self.fit_intercept = fit_intercept
        self.share = weights / weights.sum()
        self.centred = X - self.share @ X
        self.sd = np.sqrt(self.share @ self.centred**2)
        self.Z = (self.centred if fit_intercept else X) / self.sd

    def eta(self, path):
        return path.coef @ self.X.T + path.intercept[:, None] + self.offset

    def residuals(self, path):
        return self.loss.neg_grad(self.y, self.eta(path))

    def primal(self, path):
        """That of the lasso."""
        penalty = path.alphas * (np.abs(path.coef) @ self.sd)
        return self.loss.value(self.y, self.eta(path)) @ self.share + penalty

    def gap(self, path):
        """The lasso's primal less its dual at the residual, scaled down until it is feasible."""
        residuals = self.residuals(path)
        largest = np.abs(residuals * self.share @ self.Z).max(axis=1)
        t = residuals / np.maximum(largest / path.alphas, 1)[:, None]
        return self.primal(path) - (self.loss.dual(self.y, t) - t * self.offset) @ self.share

    def breach(self, path, l1_ratio=1.0, penalty_factor=1.0, lower=-np.inf, upper=np.inf):
        """The largest breach of the KKT conditions, over the size of the first point's residual."""
        residuals = self.residuals(path)
        strength = path.alphas[:, None] * penalty_factor
        b, l1 = path.coef * self.sd, strength * l1_ratio
        corr = residuals * self.share @ self.Z - strength * (1 - l1_ratio) * b
        gain_up = np.where(path.coef < upper, corr - np.where(b < 0, -l1, l1), 0)
        gain_down = np.where(path.coef > lower, -corr - np.where(b > 0, -l1, l1), 0)
        bias = np.abs(residuals @ self.share) * self.fit_intercept
        return max(gain_up.max(), gain_down.max(), bias.max()) / self._size(residuals)

    def group_breach(self, path, label):
        """The same for the group lasso, on an orthonormal basis of each group."""
        residuals, root = self.residuals(path), np.sqrt(self.share)
        worst = np.abs(residuals @ self.share).max()
        for group in np.unique(label):
            basis, triangle = np.linalg.qr(self.centred[:, label == group] * root[:, None])
            corr, b = residuals * root @ basis, path.coef[:, label == group] @ triangle.T
            strength = path.alphas[:, None] * np.sqrt(len(triangle))
            length = np.linalg.norm(b, axis=1, keepdims=True)
            pull = np.linalg.norm(corr - strength * b / np.where(length, length, 1), axis=1)
            worst = max(worst, (pull - (strength * (length == 0))[:, 0]).max())
        return worst / self._size(residuals)

    def _size(self, residuals):
        return np.sqrt(residuals[0] ** 2 @ self.share)
