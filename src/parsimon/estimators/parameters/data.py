"""The `Design` for the user's X, y and weights, in whatever form they come."""

from typing import Any

from sklearn.utils import column_or_1d

from parsimon.designs import FAMILIES, Design, Family, Scaling
from parsimon.designs.dask_columns import Columns, DaskColumnsDesign
from parsimon.estimators import chunked
from parsimon.estimators.parameters.settings import choice, flag
from parsimon.runtime import containers, inputs
from parsimon.runtime.alignment import aligned, computed
from parsimon.runtime.arrays import Floats
from parsimon.runtime.chunks import is_lazy


def design(
    X: Any,
    y: Any,
    sample_weight: Any,
    standardize: Any,
    fit_intercept: Any,
    family: Any = "gaussian",
    offset: Any = None,
    groups: Any = None,
) -> Design:
    """For the binomial family the second of the classes counts as one."""
    scaling = Scaling(flag(standardize, "standardize"), flag(fit_intercept, "fit_intercept"))
    family = FAMILIES[choice(family, "family", FAMILIES)]
    if offset is not None and family is Family.GAUSSIAN:
        raise ValueError(
            "offset is for the Poisson and binomial families; here, subtract it from y."
        )
    if y is None:
        inputs.target(None, 0)
    X = containers.collected(X)
    names = inputs.column_names(X)
    levels = containers.ordered_levels(y) if family is Family.BINOMIAL else None
    X, vectors = aligned(X, y=y, sample_weight=sample_weight, offset=offset, groups=groups)
    groups = vectors.pop("groups")
    if chunked.is_streamed(X, family):
        streamed = chunked.streamed_design(X, vectors, scaling, names, family, levels)
        streamed.row_groups = inputs.row_groups(groups, X.shape[0])
        return streamed
    y, sample_weight, offset = (computed(vectors) if is_lazy(X) else vectors).values()
    kind = DaskColumnsDesign if is_lazy(X) else Design
    X = Columns(X) if is_lazy(X) else inputs.matrix(X)
    n = X.shape[0]
    classes = None
    if family is Family.BINOMIAL:
        y = column_or_1d(y, warn=True)
        classes = inputs.classes(y, levels)
        y = (y == classes[1]).astype(float)
    y = inputs.target(y, n)
    weights = inputs.row_weights(sample_weight, n)
    if family is not Family.GAUSSIAN:
        _check_outcomes(y, weights, family)
    offset = None if offset is None else inputs.offsets(offset, n)
    design = kind(X, y, weights, scaling, names, family, offset)
    design.row_groups = inputs.row_groups(groups, n)
    design.classes = classes
    return design


def _check_outcomes(y: Floats, weights: Floats | None, family: Family) -> None:
    present = y if weights is None else y[weights > 0]
    if family is Family.BINOMIAL and present.min() == present.max():
        raise ValueError("Only one class has a positive sample_weight, and two are needed.")
    if y.min() < 0:
        raise ValueError("The counts in y must not be negative.")
    if not present.any():
        raise ValueError("The counts in y are all zero, so no rate can be estimated.")
