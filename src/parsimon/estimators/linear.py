"""The lasso, the elastic net and ridge."""

from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from parsimon import families
from parsimon.designs import Design
from parsimon.estimators import columns, parameters, warnings
from parsimon.estimators.alpha import AlphaEstimator
from parsimon.estimators.base import estimator
from parsimon.families.base import Family
from parsimon.solvers.methods import Method
from parsimon.solvers.penalized.method import Bounded, Penalized
from parsimon.tuning import Choice


@estimator
class Penalizing(AlphaEstimator):
    """The parameters of every method that has a penalty of strength alpha."""

    penalty_factor: ArrayLike | None = None
    family: str | Family = "gaussian"
    max_size: int | None = None
    feature_groups: Any = None
    tol: float = 1e-7
    max_iter: int = 100_000

    @property
    def family_(self) -> Family:
        """The loss, with any parameter as it was estimated on all rows."""
        return self.path_.family

    def _family(self) -> Family:
        return families.named(self.family)

    def _pose(self, design: Design) -> Design:
        given = self._by_column("feature_groups"), self._by_column("penalty_factor")
        return columns.penalized(design, *given)

    def _lasso(self, design: Design) -> Penalized:
        """The plain lasso at these parameters, which its relatives start from."""
        penalty = columns.penalty(1, self._by_column("penalty_factor"), design)
        options = parameters.solver_options(self.tol, self.max_iter, "auto")
        return Penalized(penalty, options, self._grid(self.max_size))


@estimator
class _Net(Penalizing):
    """The parameters that the three share; they differ in the L1 share of the penalty."""

    bound: float | None = None
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    positive: bool = False
    solver: str = "auto"

    def _l1_ratios(self) -> Sequence[Any]:
        return [1.0]

    def _is_fixed(self) -> bool:
        return (self.alpha is not None or self.bound is not None) and len(self._l1_ratios()) == 1

    def _depends_on_unused(self) -> bool:
        return not self._is_fixed() or self.feature_groups is not None

    def _methods(self, design: Design) -> Sequence[Method]:
        options = parameters.solver_options(self.tol, self.max_iter, self.solver)
        lower, upper = self._by_column("lower"), self._by_column("upper")
        limits = columns.limits(lower, upper, self.positive, design)
        penalties = [
            columns.penalty(ratio, self._by_column("penalty_factor"), design, limits)
            for ratio in self._l1_ratios()
        ]
        if self.bound is not None:
            if self.alpha is not None:
                raise ValueError("Give alpha or bound, not both: each determines the other.")
            if self.max_size is not None:
                raise ValueError("max_size ends a path of alphas, so it does not go with bound.")
            if not design.family.is_quadratic or design.groups is not None:
                raise ValueError(
                    "bound is for least squares on single columns; give alpha instead."
                )
            bound = parameters.number(self.bound, "bound")
            return [Bounded.of(penalty, options, bound) for penalty in penalties]
        grid = self._grid(self.max_size)
        is_mixed = any(penalty.l1 * penalty.l2 for penalty in penalties)
        if grid.alphas is None and is_mixed and design.family.predicts_y_itself:
            # Only the L1 term has the units of y, so a fixed mix would depend on those units.
            y_sd = design.problem.y_norm if design.family.is_robust else design.y_moments[1]
            penalties = [penalty.in_units_of(y_sd or 1.0) for penalty in penalties]
        return [Penalized(penalty, options, grid) for penalty in penalties]


@estimator
class ElasticNet(_Net):
    """Least squares with L1 and L2 penalties: it selects, and keeps correlated columns together.

    With b the coefficients of the standardized columns and f the penalty factors, it minimizes::

        mean squared error / 2 + alpha * sum(f * (l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2))

    Parameters
    ----------
    l1_ratio : float or sequence of float, default=0.5
        The L1 share of the penalty. A sequence is tuned together with alpha. On the automatic
        grid it applies to y over its standard deviation, so the units of y do not matter.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, l1_ratio_, family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Lasso : Fewer columns, and usually one of each set of near duplicates.
    Ridge : All columns, for when each matters a little.
    lasso_path : The whole path, without tuning.

    References
    ----------
    Zou and Hastie (2005), Regularization and variable selection via the elastic net, J. R.
    Statist. Soc. B 67.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.ElasticNet(alpha=20, l1_ratio=0.9).fit(X, y)
    >>> model.selected_.tolist()
    ['bmi', 'bp', 's3', 's4', 's5', 's6']
    """

    l1_ratio: float | Sequence[float] = 0.5

    def _l1_ratios(self) -> Sequence[Any]:
        return parameters.candidates(self.l1_ratio, "l1_ratio")

    def _record(self, method: Method, design: Design) -> None:
        assert isinstance(method, Penalized | Bounded)
        self.l1_ratio_ = method.penalty.l1


@estimator
class Lasso(_Net):
    """Least squares with an L1 penalty, which sets some coefficients exactly to zero.

    With b the coefficients of the standardized columns and f the penalty factors, it minimizes::

        mean squared error / 2 + alpha * sum(f * |b|)

    So alpha is glmnet's ``lambda``. Among near-duplicate columns it tends to keep one.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    ElasticNet : Keeps correlated columns together.
    RelaxedLasso, AdaptiveLasso : Shrink strong columns less, and so keep fewer false ones.
    lasso_path : The whole path, without tuning.
    select : From a table with text, dates and gaps to an answer.

    References
    ----------
    Tibshirani (1996), Regression shrinkage and selection via the lasso, J. R. Statist. Soc. B 58.

    Friedman, Hastie and Tibshirani (2010), Regularization paths for generalized linear models via
    coordinate descent, J. Stat. Softw. 33.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Lasso(criterion="cv1se").fit(X, y).selected_.tolist()
    ['sex', 'bmi', 'bp', 's3', 's5']

    Another loss, with limits on the coefficients and a path that ends early:

    >>> model = ps.Lasso(family="gamma", lower=0, max_size=3).fit(X, y)
    >>> model.selected_.tolist()
    ['bmi', 'bp', 's5']
    """


@estimator
class Ridge(_Net):
    """Least squares with an L2 penalty, which shrinks all coefficients and drops none.

    With b the coefficients of the standardized columns and f the penalty factors, it minimizes::

        mean squared error / 2 + alpha * sum(f * b**2) / 2

    scikit-learn's alpha is n times this one. One decomposition serves all alphas, and by default
    exact leave-one-out chooses among them.

    Parameters
    ----------
    criterion : str, default="loo"
        Any criterion of `Lasso`. "loo" gives way to "cv" if ``cv``, ``groups`` or
        ``feature_groups`` is given, and for any loss but least squares.
    alphas : int or sequence of float, optional
        The alphas to tune over, in any order, or how many an automatic grid has: by default 100,
        log-spaced down from an alpha that shrinks every coefficient about a hundredfold or more.
    alpha_min_ratio : float, optional
        The last alpha of an automatic grid over its first. By default 1e-8, and tuning may go
        lower.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    ElasticNet : Also selects.
    PLS, PCR : Shrink by keeping a few combinations of the columns.

    References
    ----------
    Hoerl and Kennard (1970), Ridge regression: biased estimation for nonorthogonal problems,
    Technometrics 12.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.Ridge().fit(X, y)
    >>> model.selected_.size, round(model.score(X, y), 2)
    (10, 0.52)
    """

    criterion: str = "loo"
    max_size: ClassVar[None] = None  # type: ignore[misc]

    def _l1_ratios(self) -> Sequence[Any]:
        return [0.0]

    def _criterion(self, design: Design) -> str:
        criterion = super()._criterion(design)
        has_formula = design.family.is_quadratic and design.groups is None
        return "cv" if criterion == "loo" and not has_formula else criterion

    def _lower_end(self, choice: Choice, design: Design) -> float | None:
        """The grid follows the largest column, and an alpha that suits it can erase small ones."""
        norms = design.problem.matrix.norm[design.problem.matrix.norm > 0]
        if not self.standardize and 0 < norms.size < design.n_obs and design.groups is None:
            least = design.problem.null_variance * norms.min() ** 2
            if choice.path.grid[-1] > 1e-2 * least:
                return 1e-6 * least
        return super()._lower_end(choice, design)

    def _record(self, method: Method, design: Design) -> None:
        is_automatic = self._is_automatic() and not self._is_fixed()
        if is_automatic and self.tuning_.best in (0, len(self.path_) - 1) and self.coef_.any():
            advice = (
                "the columns may not predict y at all"
                if self.tuning_.best == 0
                else "less shrinkage may do as well; give alphas to try it"
            )
            warnings.warn(f"The best alpha is at an end of the grid: {advice}.", UserWarning)
