"""`select`: from a table to a `Selection`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from parsimon.analysis.held_out import streamed_design_of
from parsimon.designs import FAMILIES
from parsimon.estimators import parameters
from parsimon.runtime import progress, threads
from parsimon.runtime.chunks import is_lazy, not_in_memory
from parsimon.selection.candidates import Candidates
from parsimon.selection.findings import findings
from parsimon.selection.procedure import Procedure
from parsimon.selection.sample import Sample, TableSample, check_size, streamed_sample
from parsimon.selection.selection import Selection
from parsimon.tables import Encoded, columns, encode, frame_of, read_table
from parsimon.tables.streamed import encode_lazily
from parsimon.tables.time import instants


def select(
    table: Any,
    target: str,
    *,
    keep: Any = (),
    ignore: Any = (),
    factors: Any = (),
    weights: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    family: str | None = None,
    positive: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> Selection:
    """Which columns of a table matter for ``target``, what the model is, and how sure that is.

    Parameters
    ----------
    table : pandas, polars or Dask frame, or the path of a file
        It may have text, missing values and identifiers.
    keep, ignore, factors : column name or list of them
        Columns to have in any model, to leave out, and to treat as levels.
    weights : column name, optional
        How much each row counts in the fit. The evidence still comes from the rows there are.
    groups : column name, optional
        Rows with one value in it, such as a patient's, are never split between folds.
    time : column name, optional
        Models are then tested only on rows later than those they were fitted to.
    family : {"gaussian", "binomial", "poisson"}, optional
        By default binomial for a target with two values, else Gaussian.
    positive : str, optional
        The class to predict, against all the rest.
    """
    given = {"weights": weights, "groups": groups, "time": time}
    roles = {role: str(name) for role, name in given.items() if name is not None}
    if "groups" in roles and "time" in roles:
        raise ValueError("Give groups or time, not both: folds follow one or the other.")
    if family is not None:
        parameters.choice(family, "family", FAMILIES)
    keep, ignore, factors = map(_names, (keep, ignore, factors))
    positive = None if positive is None else str(positive)
    encoding = str(target), factors, [*ignore, *roles.values()], family, positive
    seed = int(check_random_state(random_state).randint(2**31))
    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown():
        if is_lazy(table) or isinstance(table, Encoded):
            if roles:
                raise not_in_memory(f"select with {next(iter(roles))}")
            data = encode_lazily(table.to_delayed(), *encoding) if is_lazy(table) else table
            return _conclude(streamed_sample(streamed_design_of(data), seed), data, keep, seed)
        table = read_table(Path(table)) if isinstance(table, str | os.PathLike) else frame_of(table)
        data = encode(table, *encoding)
        return _conclude(_sample(table, data, roles, seed), data, keep, seed)


def _conclude(sample: Sample, data: Encoded, keep: list[str], seed: int) -> Selection:
    label = data.label
    is_kept = np.zeros(len(data.recipe), bool)
    for name in keep:
        is_kept[label[data.positions(name)]] = True
    procedure = Procedure(sample, Candidates(label, is_kept, sample.n_rows, sample.evidence))
    if procedure.problem.null_mse == 0:
        raise ValueError(
            f"The target {data.target!r} has one value, so there is nothing to predict."
        )
    if is_kept[label].sum() > sample.n_rows / 2:
        raise ValueError(f"keep has {is_kept[label].sum():,} terms, over half as many as the rows.")
    answer = findings(procedure, data, seed)
    forced = [step.name for step, is_on in zip(data.recipe, is_kept, strict=True) if is_on]
    answer |= {"forced": forced, "notes": data.notes, "warnings": procedure.warnings()}
    return Selection(answer)


def _names(given: Any) -> list[str]:
    if given is None:
        return []
    return [str(given)] if np.isscalar(given) else [str(name) for name in given]


def _sample(table: pd.DataFrame, data: Encoded, roles: dict[str, str], seed: int) -> TableSample:
    """``roles`` names the columns of weights, groups and time that there are."""
    given = {
        role: table[columns.find(list(table.columns), name)].iloc[data.rows]
        for role, name in roles.items()
    }
    weights, labels, units = None, None, "rows"
    if (column := given.get("weights")) is not None:
        weights = _weights(column)
        data.notes.append(f"Rows are weighted by {column.name}.")
    if (column := given.get("groups")) is not None:
        labels, units = _groups(column), "groups"
        data.notes.append(f"Rows with the same {column.name} stay together in every test.")
    if (column := given.get("time")) is not None:
        labels, units = pd.factorize(instants(column), sort=True)[0], "times"
        data.notes.append(f"Models are tested only on rows later in {column.name}.")
    design = parameters.design(data.X, data.y, weights, True, True, data.family, groups=labels)
    check_size(design, units)
    return TableSample(design, data.gaps, "time" in roles, seed)


def _weights(column: pd.Series) -> np.ndarray:
    """With a mean of one among the rows that count, so that their scale does not matter."""
    weights = columns.numbers_only(column)
    if (is_bad := ~(weights >= 0)).any():
        row = column.index[is_bad][0]
        raise ValueError(f"The weights in {column.name!r} are missing or negative in row {row}.")
    return weights / weights[weights > 0].mean() if weights.any() else weights


def _groups(column: pd.Series) -> np.ndarray:
    levels = columns.as_levels(column)
    if levels.isna().any():
        row = levels.isna().idxmax()
        raise ValueError(f"The groups in {column.name!r} are missing in row {row}.")
    return pd.factorize(levels)[0]
