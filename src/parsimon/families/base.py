"""What the rest of the package may ask of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from parsimon.runtime.arrays import Bools, Floats
from parsimon.runtime.docstrings import Glossary
from parsimon.runtime.exponential import HIGHEST_LOG

_MOST_STEPS = 200  # for the null intercept: enough to bisect any bracket down to rounding

documented = Glossary("""
y : ndarray
    The response of each row.
eta : ndarray
    The linear predictor of each row.
share : ndarray
    The weights of the rows, which sum to 1.
""").fill


@dataclass(frozen=True)
class Family(ABC):
    """A convex loss in the linear predictor eta: half of each row's deviance.

    A subclass gives `deviance` and `row_derivatives`, and overrides what differs from a loss
    whose eta is the mean of any number. With r the negative gradient and h the curvature, a fit
    is certified at the dual point ``s * r``, where s, at most 1, makes it feasible. That costs a
    row its Fenchel-Young gap ``D(s) = loss(eta) + conjugate(-s * r) + s * r * eta``. D is convex,
    with D(1) = 0 and D(0) = deviance / 2, so ``D(s) <= (1 - s) * deviance / 2`` for every loss.

    Attributes
    ----------
    name : str
    has_pearson_bound : bool
        Whether also ``D(s) <= (1 - s)**2 * r**2 / h``, which needs fewer digits of the solver.
    is_quadratic : bool
        Whether the loss is least squares, which needs no Newton steps.
    is_classification : bool
        Whether y is two labels, or the share of the second. Folds are then stratified.
    is_robust : bool
        Whether outliers may hold most of the deviance, so that only its differences count.
    has_dispersion : bool
        Whether the size of the noise is unknown, and so is estimated from the deviance.
    null_predicts_mean : bool
        Whether the best constant prediction is the mean of y.
    mean_range : tuple of float
        The limits of the mean, which no finite eta reaches.
    eta_scale : float
        The change in eta over which the curvature can change severalfold.
    outcome, domain, effect, measure, estimator : str
        Words for y, the values that it may have, a coefficient, the error, and an unpenalized fit.

    See Also
    --------
    parsimon.Lasso : Takes a family, as most estimators do.

    Examples
    --------
    >>> import parsimon as ps
    >>> isinstance(ps.families.Gamma(), ps.families.Family)
    True
    """

    name: ClassVar[str]
    has_pearson_bound: ClassVar[bool] = False
    is_quadratic: ClassVar[bool] = False
    is_classification: ClassVar[bool] = False
    is_robust: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = True
    null_predicts_mean: ClassVar[bool] = True
    mean_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    eta_scale: ClassVar[float] = np.inf
    outcome: ClassVar[str] = "a number"
    domain: ClassVar[str] = "finite"
    effect: ClassVar[str] = "coefficient"
    measure: ClassVar[str] = "deviance"
    estimator: ClassVar[str] = "maximum likelihood"

    @abstractmethod
    @documented
    def deviance(self, y: Floats, eta: Floats) -> Floats:
        """Measure twice each row's loss above that of a perfect fit. The arrays broadcast.

        Returns
        -------
        ndarray
            The deviance of each row.
        """

    @staticmethod
    @abstractmethod
    @documented
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        """Fill in both derivatives of the loss. It is compiled, so write a plain loop.

        Parameters
        ----------
        n : int
            The number of rows. The arrays are pointers, which have no length.
        parameter : float
            The family's `parameter`.
        neg_grad : ndarray
            Gets the negative gradient in eta.
        curvature : ndarray
            Gets the second derivative, or a positive stand-in for it.
        """

    @property
    def parameter(self) -> float:
        """The number that `row_derivatives` is given."""
        return 0.0

    @property
    def predicts_y_itself(self) -> bool:
        """Whether the link is the identity, so that coefficients have the units of y."""
        return self.mean_range == (-np.inf, np.inf)

    @documented
    def mean(self, eta: Floats) -> Floats:
        """Apply the inverse link.

        Returns
        -------
        ndarray
            The mean of y that each eta predicts.
        """
        return eta

    def link(self, mean: Floats) -> Floats:
        """Apply the link.

        Parameters
        ----------
        mean : ndarray
            Values inside `mean_range`.

        Returns
        -------
        ndarray
            The eta that predicts each.
        """
        return mean

    @documented
    def allows(self, y: Floats) -> Bools:
        """Test finite values of y.

        Returns
        -------
        ndarray of bool
            Whether each is in `domain`.
        """
        return (y >= self.mean_range[0]) & (y <= self.mean_range[1])

    @documented
    def recentred(self, y: Floats, offset: Floats) -> tuple[Floats, Floats]:
        """Find a y and an offset with the same loss, and with more digits to spare if it can.

        Parameters
        ----------
        offset : ndarray
            The fixed part of each row's eta.

        Returns
        -------
        tuple of ndarray
            The new y and offset.
        """
        return y, offset

    def event_rate(self, mean: float) -> float:
        """Estimate how many of the rows inform a fit.

        Parameters
        ----------
        mean : float
            The mean of y.

        Returns
        -------
        float
            Their share, which is below 1 if events are rare.
        """
        return 1.0

    @documented
    def information(self, y: Floats, eta: Floats, share: Floats, leverage: float) -> Floats:
        """Compute the expected curvature, which standard errors are made from.

        Parameters
        ----------
        leverage : float
            The mean leverage of the fit: its coefficients over its rows.

        Returns
        -------
        ndarray
            That of each row.
        """
        return self.derivatives(self.mean(eta), eta)[1]

    @property
    def needs_pilot(self) -> bool:
        """Whether a parameter is still to be `estimated`."""
        return False

    @documented
    def estimated(self, y: Floats, eta: Floats, share: Floats) -> Self:
        """Estimate the family's parameter from a fit.

        Returns
        -------
        Family
            This family with that parameter; itself, if it has none to estimate.
        """
        return self

    def pilot_dispersion(self) -> float:
        """Give the size of the noise, once the parameter is known.

        Returns
        -------
        float
            The mean deviance that noise alone would have.
        """
        return 1.0

    @documented
    def check(self, y: Floats, first_row: int = 0) -> None:
        """Refuse a value outside `domain`, with a ValueError that names its row.

        Parameters
        ----------
        first_row : int, default=0
            The number of the first of these rows, if they are a chunk.
        """
        if not (is_allowed := self.allows(y)).all():
            row = int(is_allowed.argmin())
            raise ValueError(
                f"For the {self.name} family y must be {self.domain}, but row "
                f"{first_row + row} (counted from 0) has {y[row]:g}."
            )

    @documented
    def derivatives(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """Differentiate the loss. ``eta`` may have a row for each of some fits.

        Returns
        -------
        neg_grad : ndarray
            The negative gradient, in the shape of eta.
        curvature : ndarray
            The second derivative, as `row_derivatives` gives it.
        """
        from parsimon.runtime import row_loops  # Predicting needs no Numba.

        return row_loops.apply(row_loops.address(self.row_derivatives), self.parameter, y, eta)

    def null_intercept(self, start: float, totals: Callable[[float], Floats]) -> float:
        """Find the best constant, by Newton steps that stay inside a bracket.

        Parameters
        ----------
        start : float
            The first guess.
        totals : callable
            Given an intercept, it sums both `derivatives`, and the size of the first, over rows.

        Returns
        -------
        float
            The intercept of the empty model.
        """
        intercept = start
        low, high = -np.inf, np.inf
        reach = 2 * self.eta_scale
        for _ in range(_MOST_STEPS):
            neg_grad, curvature, size = totals(intercept)
            step = float(np.clip(neg_grad / curvature, -reach, reach))
            if abs(neg_grad) <= 1e-14 * size or abs(step) <= 1e-15 * abs(intercept):
                break
            low, high = (intercept, high) if step > 0 else (low, intercept)
            intercept = intercept + step if low < intercept + step < high else (low + high) / 2
            reach *= 2
        return intercept


@dataclass(frozen=True)
class LogLinkFamily(Family):
    """A family whose mean is ``exp(eta)``, for a y that is not negative."""

    mean_range = (0.0, np.inf)
    eta_scale = 1.0
    domain = "zero or more, never negative"
    effect = "log mean"

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, -HIGHEST_LOG, HIGHEST_LOG))

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)
