"""Columns that say what another says: stand-ins for a kept one, and look-alikes of the target."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from parsimon.designs import MemoryDesign
from parsimon.designs.held_out import misranked
from parsimon.selection.procedure import Procedure
from parsimon.selection.sample import TableSample
from parsimon.solvers.subsets.subset import Subset
from parsimon.tables import Encoded
from parsimon.tables.recipe import Categorical

_STAND_IN = 0.8  # the correlation from which one column could replace another
_MOST_LISTED, _MOST_EXPLAINED = 5, 200
# The shares of the target's variance that a column alone may leave: to be a look-alike, and to have
# its ranks looked at.
_ALIKE, _SUSPECT = 0.02, 0.9
_RANKED_ROWS = 5_000


def stand_ins(
    procedure: Procedure, model: dict[str, Any], data: Encoded
) -> dict[str, dict[str, float]]:
    """For each kept column, the others that correlate most with it, if that is enough.

    A factor has the correlation of its closest term, with no sign, since levels have no order.
    """
    place = {term: j for j, term in enumerate(data.terms)}
    index = np.array(sorted(place[term] for term in list(model["coefficients"])[:_MOST_EXPLAINED]))
    if index.size == 0:
        return {}
    correlations = procedure.problem.matrix.gram_rows(index)
    rows, terms = np.nonzero(np.abs(correlations) >= _STAND_IN)
    close = correlations[rows, terms].clip(-1, 1)
    found: dict[str, dict[str, float]] = {}
    for pair in np.argsort(-np.abs(close), kind="stable"):
        column = data.sources[index[rows[pair]]]
        other = data.sources[terms[pair]]
        others = found.setdefault(column, {})
        if other != column and other not in others and len(others) < _MOST_LISTED:
            has_sign = _is_ordered(data, index[rows[pair]]) and _is_ordered(data, terms[pair])
            others[other] = float(close[pair] if has_sign else abs(close[pair]))
    return {name: found[name] for name in model["selected"] if found.get(name)}


def _is_ordered(data: Encoded, term: int) -> bool:
    """Whether a term is a column's own value, and no indicator."""
    part = data.label[term]
    is_first = part == 0 or data.owner[part - 1] != data.owner[part]
    return is_first and not isinstance(data.recipe[data.owner[part]], Categorical)


def look_alikes(procedure: Procedure, data: Encoded) -> list[str]:
    """Columns that all but determine the target alone: in value, in rank, or by separating it."""
    linear, units = procedure.problem.linear_part, procedure.candidates.terms
    mse, size = Subset(linear, units._replace(is_forced=np.zeros_like(units.is_forced))).moves()
    left = (
        mse
        / (linear.null_deviance or 1.0)
        * linear.matrix.n_rows
        / np.maximum(linear.matrix.n_rows - size, 1e-9)
    )

    def is_alike(unit: int) -> bool:
        if left[unit] < _ALIKE:
            return True
        terms, sample = np.flatnonzero(units.label == unit), procedure.sample
        if left[unit] < _SUSPECT and terms.size == 1 and isinstance(sample, TableSample):
            return _ranks_alike(sample.design, int(terms[0]))
        return False

    closest = np.argsort(left, kind="stable")[:_MOST_LISTED].tolist()
    names = (data.recipe[data.owner[unit]].name for unit in closest if is_alike(unit))
    return list(dict.fromkeys(names))


def _ranks_alike(design: MemoryDesign, term: int) -> bool:
    rows = design.rows[:: 1 + design.n_rows // _RANKED_ROWS]
    x = design.X[:, [term]][rows] @ np.ones(1)  # The product makes a sparse column dense.
    y = design.y[rows]
    if design.family.is_classification:
        if min(y.sum(), (1 - y).sum()) < 10:  # So few may be separated by chance.
            return False
        return bool(abs(misranked(y, x[:, None], np.ones(y.size))[0] - 0.5) > 0.499)
    return bool(
        np.ptp(x) and np.ptp(y) and abs(np.corrcoef(rankdata(x), rankdata(y))[0, 1]) > 0.995
    )
