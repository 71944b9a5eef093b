"""The parameters that concern columns: groups, penalty factors, ``keep`` and ``interactions``."""

from collections.abc import Iterable, Mapping
from itertools import combinations, product
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.penalties.limits import Limits
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import refuse_masked
from parsimon.solvers.subsets.terms import Terms

MOST_PRODUCTS = 200_000
WIDEST_GROUP = 5_000
_MASKS = ("keep", "known", "columns")  # parameters that name columns, or mark them
_BY_COLUMN = (
    "penalty_factor",
    "lower",
    "upper",
    "feature_groups",
    "pilot",
    "keep",
)  # among an estimator's


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def in_order(values: Any, name: str, labels: Any) -> Any:
    """A parameter as it is or, if it is a Series with a value for each column, by their labels.

    ``labels`` are those of a frame's columns, or None.
    """
    if isinstance(values, np.ndarray):
        refuse_masked(values, name)
    if labels is None or not _is_by_column(values, name):
        return values
    own, labels = values.index.tolist(), list(labels)
    if own == labels:
        return values.to_numpy()
    if len(own) == len(labels) == len(set(own)) and set(own) == set(labels):
        place = {label: j for j, label in enumerate(own)}
        return values.to_numpy()[[place[label] for label in labels]]
    is_default = own == list(range(len(own)))
    if any(isinstance(label, str) for label in own) or (set(own) & set(labels) and not is_default):
        raise ValueError(f"The index of {name} must have each column name of X once.")
    return values.to_numpy()


def _is_by_column(values: Any, name: str) -> bool:
    """A Series might instead list some columns, or groups of them."""
    if not (hasattr(values, "reindex") and values.ndim == 1):
        return False
    return values.dtype.kind == "b" if name in _MASKS else not any(map(_is_list, values))


def matched(model: Any, labels: Any, sources: Ints | None = None) -> Any:
    """A clone for X without its labels, whose parameters are `in_order`.

    If X has been encoded, ``sources`` has the place of the column that each term came from.
    """
    changes = {}
    for key, value in model.get_params().items():
        name = key.rpartition("__")[2]
        if name in _BY_COLUMN and labels is not None and _is_by_column(value, name):
            value = in_order(value, name, labels)
            is_spread = sources is not None and len(value) == len(labels)
            changes[key] = value[sources] if is_spread else value
    return clone(model).set_params(**changes)


def positions(columns: Any, name: str, design: Design) -> list[int]:
    """One column or several, by name or position, or a mask."""
    p = design.n_features
    given = list(columns) if _is_list(columns) else [columns]
    if len(given) == p and all(isinstance(column, bool | np.bool_) for column in given):
        return np.flatnonzero(given).tolist()
    found = []
    for column in given:
        if isinstance(column, str) and design.names is not None and column in design.names:
            found.append(int((design.names == column).argmax()))
        elif isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) < p:
            found.append(int(column))
        else:
            known = "" if design.names is None else "a column name of X or "
            raise ValueError(f"{name} has {column!r}, which is not {known}a position below {p}.")
    return found


def groups(feature_groups: Any, design: Design) -> tuple[Ints, dict[int, str]]:
    """Each column's group, numbered in order of first appearance, and the names that were given.

    Groups come as a label for each column, as lists of columns, or as a mapping to such lists.
    """
    p = design.n_features
    if feature_groups is None:
        return np.arange(p), {}
    if (
        isinstance(feature_groups, np.ndarray)
        and feature_groups.shape == (p,)
        and feature_groups.dtype.kind in "iu"
    ):
        _, first, code = np.unique(feature_groups, return_index=True, return_inverse=True)
        return first.argsort().argsort()[code], {}
    given = list(feature_groups) if _is_list(feature_groups) else None
    labels: list[Any] = [None] * p
    if isinstance(feature_groups, Mapping) or (given is not None and all(map(_is_list, given))):
        lists = (
            feature_groups if isinstance(feature_groups, Mapping) else dict(enumerate(given or []))
        )
        for label, columns in lists.items():
            for j in positions(columns, "feature_groups", design):
                if labels[j] not in (None, label):
                    raise ValueError(f"feature_groups puts column {j} in two groups.")
                labels[j] = label
    elif given is not None and len(given) == p and not any(map(_is_list, given)):
        labels = given
    else:
        raise ValueError(
            f"feature_groups must be a label for each of the {p} columns, or lists of columns."
        )
    codes: dict[Any, int] = {}
    keys = [(j,) if label is None or label != label else label for j, label in enumerate(labels)]
    code = np.array([codes.setdefault(key, len(codes)) for key in keys])
    return code, {number: key for key, number in codes.items() if isinstance(key, str)}


def members(label: Ints) -> list[Ints]:
    """The columns of each group."""
    return np.split(label.argsort(kind="stable"), np.bincount(label).cumsum()[:-1])


def titles(label: Ints, given: dict[int, str], design: Design) -> list[str]:
    """Each group's given name, or else those of its columns."""
    names = design.column_names
    return [given.get(k) or ", ".join(names[j] for j in at) for k, at in enumerate(members(label))]


def penalized(design: Design, feature_groups: Any, penalty_factor: Any) -> Design:
    """The design with its groups, and without the columns whose penalty factor is infinite."""
    label, scaling = None, design.scaling
    if feature_groups is not None:
        label, _ = groups(feature_groups, design)
        if (widest := np.bincount(label).max()) > WIDEST_GROUP:
            raise ValueError(f"A group has {widest:,} columns, and the limit is {WIDEST_GROUP:,}.")
        label = label if widest > 1 else None
    if penalty_factor is not None:
        excluded = np.flatnonzero(_factors(penalty_factor, design, label) == np.inf).tolist()
        scaling = scaling._replace(dropped=tuple(sorted({*scaling.dropped, *excluded})))
    return design.twin(scaling, label)


def penalty(
    l1_ratio: Any, penalty_factor: Any, design: Design, box: Limits | None = None
) -> Penalty:
    """On a design that is `penalized`."""
    l1 = parameters.number(l1_ratio, "l1_ratio", high=1)
    if penalty_factor is None:
        return Penalty(l1, 1 - l1, np.ones(design.X.shape[1]), box)
    factor = _factors(penalty_factor, design, design.groups)
    return Penalty(l1, 1 - l1, np.where(factor < np.inf, factor, 1.0), box)


def limits(lower: Any, upper: Any, positive: Any, design: Design) -> Limits | None:
    """In the user's units; None if there are none."""
    if not parameters.flag(positive, "positive") and lower is None and upper is None:
        return None
    lower = _per_column(-np.inf if lower is None else lower, "lower", design)
    upper = _per_column(np.inf if upper is None else upper, "upper", design)
    for name, values, is_wrong in (("lower", lower, lower > 0), ("upper", upper, upper < 0)):
        if is_wrong.any():
            j = int(is_wrong.argmax())
            raise ValueError(
                f"{name} must allow a coefficient of zero, but is {values[j]:g} for the column "
                f"{design.column_names[j]!r}."
            )
    if positive:
        lower = np.zeros(lower.size)
    if np.isinf(lower).all() and np.isinf(upper).all():
        return None
    if design.groups is not None:
        raise ValueError(
            "positive, lower and upper do not apply to feature_groups, whose coding is arbitrary."
        )
    return Limits(lower, upper)


def _factors(penalty_factor: Any, design: Design, label: Ints | None) -> Floats:
    if np.ndim(penalty_factor) == 0:
        raise ValueError("penalty_factor must be a sequence, with a number for each column.")
    factor = _per_column(penalty_factor, "penalty_factor", design)
    if factor.min() < 0:
        raise ValueError(
            f"penalty_factor must not be negative, but is {factor.min():g} for the column "
            f"{design.column_names[factor.argmin()]!r}."
        )
    if (
        label is not None
        and (factor != factor[np.unique(label, return_index=True)[1]][label]).any()
    ):
        raise ValueError("penalty_factor must be the same for all columns of a group.")
    return factor


def _per_column(values: Any, name: str, design: Design) -> Floats:
    """A number for each column, or one for all. It may be infinite."""
    p = design.X.shape[1]
    try:
        values = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold a number for each column: {error}.") from None
    if values.shape not in ((), (p,)):
        raise ValueError(
            f"{name} must have one value for each of the {p} columns of X, but has shape "
            f"{values.shape}."
        )
    values = np.full(p, values)
    if np.isnan(values).any():
        column = design.column_names[np.isnan(values).argmax()]
        raise ValueError(f"{name} is NaN for the column {column!r}.")
    return values


def products(interactions: Any, label: Ints, design: Design) -> Ints:
    """The pairs of columns to multiply. A pair of groups gives every pair of their columns."""
    if interactions is None or (isinstance(interactions, bool | np.bool_) and not interactions):
        return np.empty((0, 2), np.int64)
    widths = np.bincount(label)
    if _is_list(interactions):
        asked = [positions(pair, "interactions", design) for pair in interactions]
        if any(len(pair) != 2 for pair in asked):
            raise ValueError("interactions must list pairs of columns.")
        pairs = sorted({(min(label[pair]), max(label[pair])) for pair in asked})
        if any(a == b and widths[a] > 1 for a, b in pairs):
            raise ValueError("interactions pairs two columns of one group; groups pair as wholes.")
        _check_count(sum(widths[a] * widths[b] for a, b in pairs))
    elif isinstance(interactions, bool | np.bool_) or interactions == "quadratic":
        _check_count((label.size**2 - int(widths @ widths)) // 2)
        pairs = list(combinations(range(widths.size), 2))
        if interactions == "quadratic":
            pairs += [(a, a) for a in np.flatnonzero(widths == 1)]
    else:
        raise ValueError(
            f'interactions must be True, "quadratic" or pairs of columns, not {interactions!r}.'
        )
    parts = members(label)
    columns = [pair for a, b in pairs for pair in product(parts[a], parts[b])]
    return np.array(columns, np.int64).reshape(-1, 2)


def _check_count(count: int) -> None:
    if count > MOST_PRODUCTS:
        raise ValueError(
            f"interactions would make {count:,} products, and the limit is {MOST_PRODUCTS:,}; "
            "name the pairs to try."
        )


def terms(label: Ints, keep: Any, design: Design) -> Terms:
    """The groups of the user's columns, and then a unit for each pair of groups multiplied."""
    n_groups = int(label.max()) + 1
    pairs = np.empty((0, 2), np.int64)
    if design.interactions:
        pairs, code = np.unique(label[design.interactions.pairs], axis=0, return_inverse=True)
        label = np.append(label, n_groups + code)
    n_terms = n_groups + len(pairs)
    parents = np.full((n_terms, 2), n_terms)
    is_forced = np.zeros(n_terms, bool)
    parents[n_groups:] = pairs
    if keep is not None:
        is_forced[label[positions(keep, "keep", design)]] = True
    return Terms(label, parents, is_forced)
