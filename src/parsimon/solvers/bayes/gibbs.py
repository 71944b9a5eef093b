"""One Markov chain for the Bayesian lasso (Park and Casella 2008).

Coefficient j is normal with variance ``sigma**2 * variance[j]``, and those variances are
exponential with rate ``lam**2 / 2``. Sigma is drawn with the coefficients integrated out.
"""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Floats
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import WIDTH, add_gram
from parsimon.solvers.quadratic import cholesky

_TILE = 128  # columns that stay in cache from their scaling to their product


class Data(NamedTuple):
    """Z'Z and Z'y; or, if ``is_wide``, Z' and y. Sums are over rows, and not means."""

    matrix: Floats
    vector: Floats
    total: float  # y'y
    freedom: float  # the rows, less one for an intercept
    is_wide: bool


class Learning(NamedTuple):
    """How lam moves: by its Gamma prior on ``lam**2``, by stochastic EM at a ``pace``, or not."""

    shape: float = 0.0
    rate: float = 0.0
    pace: float = 0.0


@kernel
def sweep(
    data: Data,
    learning: Learning,
    rng: np.random.Generator,
    variance: Floats,
    lam: float,
    thin: int,
    draws: Floats,
    start: int,
    stop: int,
) -> float:
    """Fill the columns ``start:stop`` of ``draws``, each after ``thin`` sweeps; return lam.

    A draw is the coefficients, sigma, lam, and the sum of the variances.
    """
    matrix, vector, total, freedom, is_wide = data
    p = variance.size
    size = vector.size
    width = (size + WIDTH - 1) // WIDTH * WIDTH
    system = np.zeros((size, width)) if is_wide else matrix
    chol = np.empty((size, width))
    tile = np.zeros((_TILE, width))
    order = np.arange(size)
    ridge = np.empty(size)
    mean = np.empty(size)
    noise = np.empty(size)
    coef = np.empty(p)
    for count in range(start * thin, stop * thin):
        for i in range(size):
            mean[i] = vector[i]
            noise[i] = rng.standard_normal()
        if is_wide:
            _row_system(matrix, variance, rng, tile, system, noise, coef)
        for i in range(size):  # The last term keeps a dependent column in the factor.
            ridge[i] = 1 / (1.0 if is_wide else variance[i]) + 2 * cholesky.DEPENDENT * system[i, i]
        cholesky.append(system, ridge, chol, order, cholesky.EMPTY, size, cholesky.DEPENDENT)
        if not is_wide:
            for i in range(size - 1, -1, -1):
                value = 0.0
                for k in range(i + 1):
                    value += chol[i, k] * noise[k]
                noise[i] = value
        cholesky.solve(chol, order, size, mean)
        cholesky.solve(chol, order, size, noise)

        fitted = 0.0
        for i in range(size):
            fitted += vector[i] * mean[i]
        unexplained = max(fitted if is_wide else total - fitted, 1e-14 * total)
        sigma = np.sqrt(unexplained / (2 * rng.standard_gamma(freedom / 2)))
        for i in range(size):
            mean[i] -= sigma * noise[i]
        spread = 0.0
        for j in range(p):
            if is_wide:
                value = 0.0
                for i in range(size):
                    value += matrix[j, i] * mean[i]
                coef[j] = sigma * coef[j] + variance[j] * value
            else:
                coef[j] = mean[j]
            # The reciprocal of an inverse Gaussian, in a form that is safe at a zero coefficient.
            centre = abs(coef[j]) / (lam * sigma)
            half = (rng.standard_normal() / lam) ** 2 / 2
            root = centre + half + np.sqrt(half * (half + 2 * centre))
            variance[j] = root if rng.random() * (root + centre) < root else centre**2 / root
            spread += variance[j]

        if learning.shape:
            lam = np.sqrt(rng.standard_gamma(p + learning.shape) / (learning.rate + spread / 2))
        elif learning.pace:
            lam = 1 / np.sqrt((1 - learning.pace) / lam**2 + learning.pace * spread / (2 * p))
        if (count + 1) % thin == 0:
            place = count // thin
            for j in range(p):
                draws[j, place] = coef[j]
            draws[p, place], draws[p + 1, place], draws[p + 2, place] = sigma, lam, spread
    return lam


@kernel
def _row_system(
    columns: Floats,
    variance: Floats,
    rng: np.random.Generator,
    tile: Floats,
    system: Floats,
    noise: Floats,
    prior: Floats,
) -> None:
    """Form Z D Z', draw from the prior, and add that draw's fit to ``noise``.

    This costs n**2 * p and not p**3 (Bhattacharya, Chakraborty and Mallick 2016).
    """
    p, n = columns.shape
    for i in range(n):
        for k in range(system.shape[1]):
            system[i, k] = 0.0
    for first in range(0, p, _TILE):
        depth = min(_TILE, p - first)
        for row in range(depth):
            j = first + row
            root = np.sqrt(variance[j])
            normal = rng.standard_normal()
            prior[j] = root * normal
            for i in range(n):
                tile[row, i] = root * columns[j, i]
                noise[i] += normal * tile[row, i]
        add_gram(tile, depth, system)
