"""The `Design` for the user's X, y and weights, in whatever form they come."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d

from parsimon import families
from parsimon.designs import Design, MemoryDesign
from parsimon.designs.dask_columns import DaskColumnsDesign
from parsimon.estimators import chunked
from parsimon.estimators.outcomes import read_classes, refuse_constant
from parsimon.estimators.parameters.settings import flag
from parsimon.matrices import Scaling
from parsimon.matrices.dask_columns import Columns
from parsimon.runtime import containers, inputs
from parsimon.runtime.alignment import aligned, computed
from parsimon.runtime.chunks import is_lazy
from parsimon.solvers.penalized.nuisance import estimate_family


def scaling(standardize: Any, fit_intercept: Any) -> Scaling:
    return Scaling(flag(standardize, "standardize"), flag(fit_intercept, "fit_intercept"))


def design(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    scaling: Scaling = Scaling(),  # noqa: B008
    family: Any = "gaussian",
    offset: Any = None,
    groups: Any = None,
) -> Design:
    """Of two classes, the second in sorted order counts as one."""
    family = families.named(family)
    if y is None:
        inputs.target(None, 0)
    X = containers.collected(X)
    names = inputs.column_names(X)
    X, vectors = aligned(X, y=y, sample_weight=sample_weight, offset=offset, groups=groups)
    groups = vectors.pop("groups")
    fields = {"names": names, "scaling": scaling, "has_offset": offset is not None}
    if chunked.is_streamed(X, family):
        row_groups = inputs.row_groups(groups, X.shape[0])
        return replace(chunked.streamed_design(X, vectors, family), row_groups=row_groups, **fields)  # type: ignore[arg-type]
    y, sample_weight, offset = (computed(vectors) if is_lazy(X) else vectors).values()
    kind = DaskColumnsDesign if is_lazy(X) else MemoryDesign
    X = Columns(X) if is_lazy(X) else inputs.matrix(X)
    n, p = X.shape
    classes = None
    if family.is_classification:
        y = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
        classes, positive = read_classes(y)
        y = y if positive is None else (y == positive).astype(float)
    y = inputs.target(y, n)
    weights = inputs.row_weights(sample_weight, n)
    if weights is not None and not weights.all() and kind is MemoryDesign:
        assert_all_finite(X, input_name="X")  # Sums would reveal a NaN, but skip these rows.
    if not family.is_quadratic:
        family.check(y)
        refuse_constant(y if weights is None else y[weights > 0], family)
    offset = None if offset is None else inputs.offsets(offset, n)
    if offset is not None and family.is_quadratic:
        y, offset = y - offset, None
    return kind(
        X=X,
        n_features=p,
        y=y,
        weights=weights,
        offset=offset,
        family=family,
        pilot=estimate_family,
        classes=classes,
        row_groups=inputs.row_groups(groups, n),
        **fields,  # type: ignore[arg-type]
    )


def plain_design(X: Any, y: Any = None, names: np.ndarray | None = None) -> MemoryDesign:
    """Least squares on arrays that have been checked; without y, for the columns alone."""
    y = np.zeros(X.shape[0]) if y is None else y
    return MemoryDesign(X=X, n_features=X.shape[1], y=y, names=names)
