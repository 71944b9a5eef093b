"""Whether chains have mixed, as in Gelman et al., Bayesian Data Analysis, 3rd edition, 11.4-5."""

import numpy as np

from parsimon.runtime.arrays import Floats
from parsimon.runtime.jit import kernel


@kernel
def mixing(draws: Floats) -> Floats:
    """The effective sample size and R-hat of each quantity, from its chains cut in halves.

    ``draws`` is quantities by chains by draws.
    """
    n_halves = 2 * draws.shape[1]
    n = draws.shape[2] // 2
    out = np.empty((2, len(draws)))
    centred = np.empty((n_halves, n))
    means = np.empty(n_halves)
    for j in range(len(draws)):
        for half in range(n_halves):
            chain = draws[j, half // 2, half % 2 * n :]
            total = 0.0
            for t in range(n):
                total += chain[t] - chain[0]
            means[half] = chain[0] + total / n
            for t in range(n):
                centred[half, t] = chain[t] - means[half]
        between = 0.0
        grand = means.sum() / n_halves
        for mean in means:
            between += (mean - grand) ** 2 / (n_halves - 1)
        within = _covariance(centred, 0) * n / (n - 1)
        pooled = within * (n - 1) / n + between
        # Sums of two autocorrelations are positive and fall; past that they are noise.
        time = -1.0
        pair = 2.0
        for lag in range(0, n - 1, 2):
            both = _covariance(centred, lag) + _covariance(centred, lag + 1)
            pair = min(pair, 2 - (2 * within - both) / pooled)
            if not pair > 0:
                break
            time += 2 * pair
        out[0, j] = n_halves * n / max(time, 0.1)
        out[1, j] = np.sqrt(pooled / within)
    return out


@kernel
def _covariance(centred: Floats, lag: int) -> float:
    total = 0.0
    for chain in centred:
        later = chain[lag:]
        for t in range(later.size):
            total += chain[t] * later[t]
    return total / centred.size
