"""The Bayesian lasso as a method: the posterior's medians, or its mode."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices import RowMatrix
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.bayes.diagnostics import mixing
from parsimon.solvers.bayes.gibbs import Data, Learning, sweep
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.methods import Method
from parsimon.solvers.penalized.pilot import pilot
from parsimon.solvers.penalized.sqrt_lasso import where_equal

LARGEST_SYSTEM = 3_000
_MOST_ENTRIES = 200_000_000  # of a dense copy of wide data
_MOST_STORED = 20_000_000  # Past this many numbers, draws are thinned.
_CHUNK_WORK = 3e9  # between reports of progress
_TILE_ENTRIES = 250_000
_SIGMA, _LAM, _SPREAD = -3, -2, -1  # the rows of the draws that follow the coefficients


class Posterior(NamedTuple):
    """What was learned. ``columns`` has rows of lower and upper ends, ESS and R-hat."""

    lam: float
    sigma: float
    columns: Floats | None


@dataclass(frozen=True)
class Bayesian(Method):
    """Without ``lam`` or a Gamma ``hyperprior`` on its square, lam is found by Monte-Carlo EM."""

    lam: float | None
    hyperprior: tuple[float, float] | None
    wants_mode: bool
    n_draws: int
    burn_in: int
    level: float
    seeds: list[np.random.SeedSequence]  # one for each chain

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        live = problem.matrix.norm.nonzero()[0]
        lam = self.lam
        table = np.zeros((4, problem.matrix.n_columns))
        table[2:] = np.nan
        if live.size == 0 or problem.null_deviance == 0:
            fit = Posterior(lam or np.inf, problem.y_norm, None if self.wants_mode else table)
            return _point(problem, live[:0], np.empty(0), fit)
        if self.wants_mode and lam:
            return _mode(problem, lam)
        draws = self._sample(problem, live)
        sigma, lam = np.median(draws[_SIGMA]).item(), np.median(draws[_LAM]).item()
        if self.wants_mode:
            return _mode(problem, lam)
        table[2:, live] = mixing(draws[: live.size])
        shares = 0.5 + np.array([-1, 0, 1]) * self.level / 2
        lower, median, upper = _quantiles(draws[: live.size], shares)
        table[:2, live] = np.array([lower, upper]) * problem.matrix.inverse_scale[live]
        return _point(problem, live, median, Posterior(lam, sigma, table))

    def _sample(self, problem: Problem, live: Ints) -> Floats:
        """Quantities by chains by draws, as `sweep` lists them."""
        _check_size(problem, live)
        n_chains = len(self.seeds)
        kept = ceil(self.n_draws / n_chains)
        thin = max(1, min(ceil(live.size * self.n_draws / _MOST_STORED), kept // 100))
        if self.wants_mode and not self.hyperprior:
            kept = thin = 1
        lam = self.lam or _first_lam(problem, live)

        with progress.task(self.burn_in + kept) as advance:
            chains = _Chains(_data(problem, live), live.size, lam, self.seeds, advance)
            learning = Learning(*self.hyperprior) if self.hyperprior else Learning()
            settle = self.burn_in
            if not self.lam and not self.hyperprior:
                settle = self.burn_in // 10
                chains.learn_lam(self.burn_in - settle)
            chains.run(1, max(settle, 1), learning)
            return chains.run(kept // thin, thin, learning)


class _Chains:
    """The state of each chain, which starts from the prior. ``advance`` is told of each sweep."""

    def __init__(
        self,
        data: Data,
        p: int,
        lam: float,
        seeds: list[np.random.SeedSequence],
        advance: Callable[[int], None],
    ) -> None:
        self._data, self._p, self._advance = data, p, advance
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._lams = np.full(len(seeds), lam)
        self._variances = [rng.exponential(2 / lam**2, p) for rng in self._rngs]
        self._sweep_work = data.vector.size**2 * (p if data.is_wide else p / 3) + 300 * p

    def run(self, count: int, thin: int, learning: Learning) -> Floats:
        """``count`` draws from each chain, ``thin`` sweeps apart."""
        n_chains = self._lams.size
        draws = np.empty((self._p + 3, n_chains, count))

        def extend(start: int, stop: int, k: int) -> float:
            state = self._rngs[k], self._variances[k], self._lams[k]
            return sweep(self._data, learning, *state, thin, draws[:, k], start, stop)

        step = 1 + int(_CHUNK_WORK / self._sweep_work / thin)
        for start in range(0, count, step):
            stop = min(start + step, count)
            sweeps = thin * (stop - start)
            work = self._sweep_work * sweeps / 20
            self._lams[:] = threads.run(partial(extend, start, stop), range(n_chains), work)
            self._advance(sweeps)
        return draws

    def learn_lam(self, sweeps: int) -> None:
        """By EM. That jitters for ever, so its later steps are averaged."""
        draws = self.run(100, max(sweeps // 100, 1), Learning(pace=min(self._p / 200, 1)))
        self._lams[:] = np.sqrt(2 * self._p / draws[_SPREAD, :, 40:].mean())


def _quantiles(draws: Floats, shares: Floats) -> Floats:
    """A row for each share. It sorts the draws in place, which is faster than `np.quantile`."""
    ordered = draws.reshape(len(draws), -1)
    ordered.sort(axis=1)
    places = shares * (ordered.shape[1] - 1)
    below, above = np.floor(places).astype(int), np.ceil(places).astype(int)
    return (ordered[:, below] + ordered[:, above]).T / 2


def _check_size(problem: Problem, live: Ints) -> None:
    size = min(problem.matrix.n_rows, live.size)
    if size > LARGEST_SYSTEM or size * live.size > _MOST_ENTRIES:
        raise ValueError(
            f"Gibbs sampling is limited to {LARGEST_SYSTEM:,} for the smaller of rows and columns, "
            f'and to {_MOST_ENTRIES:,} for their product; give lam with method="em".'
        )


def _data(problem: Problem, live: Ints) -> Data:
    matrix, n = problem.matrix, problem.matrix.n_obs
    total = n * problem.null_deviance
    freedom = n - problem.matrix.scaling.fit_intercept
    if not (isinstance(matrix, RowMatrix) and live.size > problem.matrix.n_rows):
        gram = np.ascontiguousarray(n * problem.matrix.gram(live))
        return Data(gram, n * problem.Xty[live], total, freedom, is_wide=False)
    columns = np.empty((live.size, problem.matrix.n_rows))
    for span in threads.spans(live.size, columns.size // _TILE_ENTRIES):
        columns[span] = n**0.5 * matrix.dense_columns(live[span]).T
    return Data(columns, n**0.5 * problem.response.values, total, freedom, is_wide=True)


def _first_lam(problem: Problem, live: Ints) -> float:
    """From a pilot fit. One that interpolates says little of the noise, so that has a floor."""
    coef = pilot(problem, "auto")[live]
    mse = problem.correlate([problem.matrix.take(live)], coef[None])[1][0]
    least = problem.null_deviance * (1e-12 if 2 * live.size < problem.matrix.n_rows else 0.1)
    size = max(np.abs(coef).sum(), 1e-6 * problem.y_norm / problem.matrix.norm.max())
    return float(live.size * max(mse, least) ** 0.5 / size)


def _mode(problem: Problem, lam: float) -> CoefPath:
    """The fixed point of EM: the lasso at ``lam * sigma / n``, with the best sigma for that fit."""
    n = problem.matrix.n_obs
    count = n + np.count_nonzero(problem.matrix.norm) + 2 - problem.matrix.scaling.fit_intercept

    def sigma(mse: Floats, size: Floats) -> Floats:
        return (lam * size + np.sqrt((lam * size) ** 2 + 4 * count * n * mse)) / (2 * count)

    path = where_equal(problem, np.array([lam / n]), sigma)
    noise = sigma(path.mse, np.abs(path.values) @ (1 / problem.matrix.inverse_scale[path.columns]))
    path.grid = path.alphas = lam * noise / n
    path.details = Posterior(lam, float(noise[0]), None)
    return path


def _point(problem: Problem, columns: Ints, coef: Floats, fit: Posterior) -> CoefPath:
    mse = np.array([problem.null_deviance])
    if columns.size:
        mse = problem.correlate([problem.matrix.take(columns)], coef[None])[1]
    alphas = np.array([fit.lam * fit.sigma / problem.matrix.n_obs if fit.sigma else 0.0])
    return CoefPath.of(problem, columns, coef[None], mse=mse, alphas=alphas, details=fit)
