"""The Bayesian lasso as a method: the posterior's medians, or its mode."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem, RowProblem
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.bayes.diagnostics import mixing
from parsimon.solvers.bayes.gibbs import Data, Learning, sweep
from parsimon.solvers.methods import Method
from parsimon.solvers.path import CoefPath
from parsimon.solvers.pilot import pilot
from parsimon.solvers.self_scaled import where_equal

LARGEST_SYSTEM = 3_000
_MOST_ENTRIES = 200_000_000  # of a dense copy of wide data
_MOST_STORED = 20_000_000  # Past this many numbers, draws are thinned.
_CHUNK_WORK = 3e9  # between reports of progress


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
        live, lam = problem.norm.nonzero()[0], self.lam
        table = np.zeros((4, problem.n_columns))
        table[2:] = np.nan
        if live.size == 0 or problem.null_mse == 0:
            fit = Posterior(lam or np.inf, problem.y_norm, None if self.wants_mode else table)
            return _point(problem, live[:0], np.empty(0), fit)
        if self.wants_mode and lam:
            return _mode(problem, lam)
        draws = self._sample(problem, live)
        sigma, lam = np.median(draws[-3]).item(), np.median(draws[-2]).item()
        if self.wants_mode:
            return _mode(problem, lam)
        table[2:, live] = mixing(draws[:-3])
        ordered = draws[:-3].reshape(live.size, -1)
        ordered.sort(axis=1)
        places = (0.5 + np.array([-self.level, self.level, 0]) / 2) * (ordered.shape[1] - 1)
        *ends, median = (
            ordered[:, np.floor(places).astype(int)] + ordered[:, np.ceil(places).astype(int)]
        ).T / 2
        table[:2, live] = ends * problem.inverse_scale[live]
        return _point(problem, live, median, Posterior(lam, sigma, table))

    def _sample(self, problem: Problem, live: Ints) -> Floats:
        """Quantities by chains by draws, as `sweep` lists them."""
        data, p, n_chains = _data(problem, live), live.size, len(self.seeds)
        kept = -(-self.n_draws // n_chains)
        thin = max(1, min(-(-p * self.n_draws // _MOST_STORED), kept // 100))
        if self.wants_mode and not self.hyperprior:
            kept = thin = 1
        rngs = [np.random.default_rng(seed) for seed in self.seeds]
        lams = np.full(n_chains, self.lam or _first_lam(problem, live))
        variances = [rng.exponential(2 / lams[0] ** 2, p) for rng in rngs]
        work = data.vector.size**2 * (p if data.is_wide else p / 3) + 300 * p

        with progress.task(self.burn_in + kept) as advance:

            def run(count: int, thin: int, learning: Learning) -> Floats:
                draws, step = np.empty((p + 3, n_chains, count)), 1 + int(_CHUNK_WORK / work / thin)
                for start in range(0, count, step):
                    span = start, min(start + step, count)

                    def extend(k: int, span: tuple[int, int] = span) -> float:
                        return sweep(
                            data, learning, rngs[k], variances[k], lams[k], thin, draws[:, k], *span
                        )

                    lams[:] = threads.run(
                        extend, range(n_chains), work * thin * (span[1] - start) / 20
                    )
                    advance(thin * (span[1] - start))
                return draws

            learning, settle = Learning(*self.hyperprior or ()), self.burn_in
            if not self.lam and not self.hyperprior:
                # EM jitters for ever, so its later steps are averaged, and then lam is fixed.
                settle = self.burn_in // 10
                spreads = run(
                    100, max((self.burn_in - settle) // 100, 1), Learning(pace=min(p / 200, 1))
                )[-1]
                lams[:] = np.sqrt(2 * p / spreads[:, 40:].mean())
            run(1, max(settle, 1), learning)
            return run(kept // thin, thin, learning)


def _data(problem: Problem, live: Ints) -> Data:
    n, size = problem.n_obs, min(problem.n_rows, live.size)
    if size > LARGEST_SYSTEM or size * live.size > _MOST_ENTRIES:
        raise ValueError(
            f"Gibbs sampling is limited to {LARGEST_SYSTEM:,} for the smaller of rows and columns, "
            f'and to {_MOST_ENTRIES:,} for their product; give lam with method="em".'
        )
    rest = n * problem.null_mse, n - problem.scaling.fit_intercept
    if isinstance(problem, RowProblem) and live.size > problem.n_rows:
        return Data(
            (n**0.5 * problem.dense_columns(live).T).copy(), n**0.5 * problem.y, *rest, True
        )
    return Data((n * problem.gram(live)).copy(), n * problem.target[live], *rest, False)


def _first_lam(problem: Problem, live: Ints) -> float:
    """From a pilot fit. One that interpolates says little of the noise, so that has a floor."""
    coef = pilot(problem, "auto")[live]
    mse = problem.correlate([problem.take(live)], coef[None])[1][0]
    least = problem.null_mse * (1e-12 if 2 * live.size < problem.n_rows else 0.1)
    size = max(np.abs(coef).sum(), 1e-6 * problem.y_norm / problem.norm.max())
    return float(live.size * max(mse, least) ** 0.5 / size)


def _mode(problem: Problem, lam: float) -> CoefPath:
    """The fixed point of EM: the lasso at ``lam * sigma / n``, with the best sigma for that fit."""
    n = problem.n_obs
    count = n + np.count_nonzero(problem.norm) + 2 - problem.scaling.fit_intercept

    def sigma(mse: Floats, size: Floats) -> Floats:
        return (lam * size + np.sqrt((lam * size) ** 2 + 4 * count * n * mse)) / (2 * count)

    path = where_equal(problem, np.array([lam / n]), sigma)
    noise = sigma(path.mse, np.abs(path.values) @ (1 / problem.inverse_scale[path.columns]))
    path.grid = path.alphas = lam * noise / n
    path.details = Posterior(lam, float(noise[0]), None)
    return path


def _point(problem: Problem, columns: Ints, coef: Floats, fit: Posterior) -> CoefPath:
    mse = np.array([problem.null_mse])
    if columns.size:
        mse = problem.correlate([problem.take(columns)], coef[None])[1]
    alphas = np.array([fit.lam * fit.sigma / problem.n_obs if fit.sigma else 0.0])
    return CoefPath.of(problem, columns, coef[None], mse=mse, alphas=alphas, details=fit)
