"""Warnings about a fit, which point at the line that asked for it."""

import inspect
import warnings

from sklearn.exceptions import ConvergenceWarning

from parsimon.solvers.coef_path import CoefPath


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("parsimon."):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_unconverged(path: CoefPath) -> None:
    what = "A fit made for tuning" if path.converged else "The fit"
    if path.n_iter is None:
        warn(f"{what} ends early: rounding on nearly dependent columns hides its next step.")
        return
    gap = None if path.converged else path.dual_gap
    detail = "" if gap is None else f" (relative duality gap {gap.max():.1e})"
    warn(
        f"{what} did not converge{detail}, so coefficients may be wrong. "
        "Raise max_iter, or alpha if it is near zero."
    )


def warn_unbounded() -> None:
    warn(
        "Unpenalized columns separate some rows perfectly, so their coefficients have no finite "
        "best value; they were stopped where predictions no longer change. A larger alpha, or a "
        "penalty on every column, gives a finite answer."
    )
