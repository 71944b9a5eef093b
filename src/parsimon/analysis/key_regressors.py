"""Which columns carry a least-squares fit, and which only repeat others."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from parsimon.estimators import columns, parameters
from parsimon.estimators.docs import documented
from parsimon.runtime import containers
from parsimon.runtime.arrays import DEPENDENT, Floats
from parsimon.solvers.least_squares.ols import ALIASED, null_space, refined
from parsimon.tuning import Criterion

_COLLINEAR = 10  # the usual limit for a variance inflation factor


@documented
def key_regressors(
    X: Any, y: ArrayLike, *, feature_groups: Any = None, sample_weight: ArrayLike | None = None
) -> pd.DataFrame:
    """Fit least squares to all columns, and say which carry the fit and which repeat others.

    There must be more rows than columns.

    Returns
    -------
    DataFrame
        A row for each column or group, in their order. ``coefficient`` is in the user's units, and
        ``standardized`` in standard deviations of y and of the column; for a group that is the
        size of its joint effect. ``adjr2_change`` is what dropping it adds to the adjusted R², so
        a key regressor's is far below zero. ``vif`` is the variance inflation factor, per column
        for a group, and ``collinear`` says that it is above 10. A column that others determine has
        an infinite ``vif`` and no coefficient.

    See Also
    --------
    drop_test : The cost of dropping a column, on held-out rows.
    BestSubset : Chooses the columns to keep.
    parsimon.plot.key_regressors : Draws the table.

    References
    ----------
    Fox and Monette (1992), Generalized collinearity diagnostics, J. Amer. Statist. Assoc. 87.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> table = ps.key_regressors(X, y)
    >>> table["adjr2_change"].idxmin(), table["vif"].idxmax()
    ('bmi', 's1')
    """
    X = containers.collected(X)
    feature_groups = columns.in_order(feature_groups, "feature_groups", getattr(X, "columns", None))
    design = parameters.design(X, y, sample_weight)
    label, group_names = columns.groups(feature_groups, design)
    problem = design.problem
    live = problem.matrix.norm.nonzero()[0]
    if design.n_distinct <= live.size + 1:
        raise ValueError(
            f"key_regressors fits all {live.size:,} columns at once, which needs at least "
            f"{live.size + 2:,} distinct rows, not {design.n_distinct:,}. Select columns first."
        )
    coef, mse, chol = refined(design, live)
    gram, inverse = problem.matrix.gram(live), chol.solve(np.eye(live.size))
    null = null_space(gram, chol)
    y_sd = problem.y_norm or 1.0

    rows = []
    errors, sizes = [mse], [chol.kept.size]  # with all columns, then without each group
    for group, name in enumerate(columns.titles(label, group_names, design)):
        members, at = np.flatnonzero(label == group), np.flatnonzero(label[live] == group)
        own, part = gram[np.ix_(at, at)], coef[at]
        # Only contrasts that no null vector touches are lost when the group goes.
        contrasts = _complement(null[at])
        lost = part @ contrasts
        spread = contrasts.T @ inverse[np.ix_(at, at)] @ contrasts
        errors.append(mse + float(lost @ np.linalg.solve(spread, lost)))
        sizes.append(chol.kept.size - lost.size)
        slope, effect, vif = np.nan, np.nan, np.inf
        if at.size and lost.size == np.linalg.matrix_rank(own, tol=DEPENDENT, hermitian=True):
            vif = np.exp(np.linalg.slogdet(spread @ contrasts.T @ own @ contrasts)[1] / lost.size)
            effect = float(part @ own @ part) ** 0.5 / y_sd
            if members.size == 1:
                slope, effect = part[0] * problem.matrix.inverse_scale[members[0]], part[0] / y_sd
        rows.append((name, slope, effect, vif))

    table = pd.DataFrame(rows, columns=["term", "coefficient", "standardized", "vif"])
    adjustment, _ = Criterion("adjr2", design).terms(np.array(sizes, float))
    unexplained = adjustment * np.maximum(errors, 0.0)
    table.insert(3, "adjr2_change", unexplained[0] - unexplained[1:])
    return table.assign(collinear=table["vif"] > _COLLINEAR).set_index("term")


def _complement(vectors: Floats) -> Floats:
    """An orthonormal basis of what is orthogonal to the columns of ``vectors``."""
    if vectors.size == 0:
        return np.eye(len(vectors))
    left, singular, _ = np.linalg.svd(vectors)
    return left[:, np.count_nonzero(singular > ALIASED) :]
