"""The columns for which there is plain evidence, without any resampling."""

import numpy as np

from parsimon.designs import MemoryDesign
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.penalized.reweighted import FirstStage, Relaxed
from parsimon.tuning.criteria import Criterion


def ebic_support(design: MemoryDesign, lasso: Penalized) -> tuple[CoefPath, int]:
    """The lasso's supports, refitted without a penalty, and the best of them by EBIC.

    Each row counts once, whatever its weight.
    """
    if design.weights is not None:
        design = design.weighted(design.weights / design.weights[design.rows].mean())
    path = Relaxed(FirstStage(lasso), 0.0, False).path(design.problem)
    score = Criterion("ebic", design).score(path.mse, path.df)
    if path.unbounded is not None:
        score[path.unbounded] = np.inf
    return path, int(score.argmin())
