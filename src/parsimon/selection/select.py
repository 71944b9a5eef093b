"""`select`: from a table to a `Selection`."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from parsimon import families
from parsimon.analysis.held_out import streamed_design_of
from parsimon.estimators import parameters
from parsimon.estimators.docs import documented
from parsimon.families.base import Family
from parsimon.runtime import progress, threads
from parsimon.runtime.chunks import is_lazy, not_in_memory
from parsimon.selection.candidates import Candidates
from parsimon.selection.findings import findings
from parsimon.selection.procedure import Procedure
from parsimon.selection.sample import Sample, TableSample, check_size, streamed_sample
from parsimon.selection.selection import Selection
from parsimon.tables import Encoded, Hints, ReadOptions, columns, encode, frame_of, read_table
from parsimon.tables.cells import levels, numbers
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.dates import Order
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.frames import with_target
from parsimon.tables.hints import listed
from parsimon.tables.streamed import encode_lazily
from parsimon.tables.time import instants


@documented
def select(
    table: Any,
    target: Any,
    *,
    keep: Any = (),
    ignore: Any = (),
    factors: Any = (),
    missing: Any = (),
    reference: Any = (),
    decimal: Mark | None = None,
    date_order: Order | None = None,
    weights: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    family: Family | str | None = None,
    positive: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> Selection:
    """Find which columns of a table matter for ``target``, the model, and how sure that is.

    It keeps the subset whose every column beats the best that noise would offer, unless another
    model predicts clearly better. The error that it reports is that of the whole procedure, on
    rows that it never saw.

    Parameters
    ----------
    table : pandas, polars, pyarrow or Dask frame, array, or the path of a file
        It may have text, dates, missing values and identifiers.
    target : column name or array of shape (n_rows,)
        What to predict: a column of the table, or a value for each row.
    keep : column name or list of them, default=()
        Columns to have in any model.
    ignore : column name or list of them, default=()
        Columns to leave out.
    factors : column name or list of them, default=()
        Columns to treat as levels, even if they hold numbers.
    missing : value, list of them, or mapping from columns to those, default=()
        Codes that mean a missing value, beside conventional ones such as -999. With ``"none"``
        among them, no code is guessed.
    reference : mapping from columns to levels, default=()
        The level of a factor that the others are compared with; by default the commonest.
    decimal : {".", ","}, optional
        The decimal mark of text such as ``3,504``, where the table does not show which it is.
    date_order : {"day-first", "month-first"}, optional
        The order of text such as ``01/02/2024``, where the table does not show which it is.
    weights : column name, optional
        How much each row counts in the fit. The evidence still comes from the rows there are.
    groups : column name, optional
        Rows with one value in it, such as a patient's, are never split between folds.
    time : column name, optional
        Models are then tested only on rows later than those they were fitted to. Not with
        ``groups``.
    family : str or Family, optional
        The loss, as in `Lasso`, with its theta or delta given if it has one. By default binomial
        for a target with two values, else Gaussian.
    positive : label, optional
        The class to predict, against all the rest.

    Returns
    -------
    Selection
        The kept columns and their model, which prints, predicts, reports and saves itself.

    See Also
    --------
    Lasso, BestSubset : One method, with all its settings, on a matrix of numbers.
    compare : The held-out errors of methods that you choose.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> answer = ps.select(table, "target")
    >>> sorted(answer.selected)
    ['bmi', 'bp', 's1', 's2', 's5', 'sex']
    """
    given = {"weights": weights, "groups": groups, "time": time}
    roles = {role: str(name) for role, name in given.items() if name is not None}
    if "groups" in roles and "time" in roles:
        raise ValueError("Give groups or time, not both: folds follow one or the other.")
    family = None if family is None else families.named(family)
    if family and family.needs_pilot:
        raise ValueError(
            f"select does not estimate the parameter of the {family.name} family. Fit one "
            "method with it, such as the lasso, or choose another family."
        )
    hints = Hints(
        factors=listed(factors),
        ignore=[*listed(ignore), *roles.values()],
        keep=listed(keep),
        missing=listed(missing),
        reference=listed(reference),
        decimal=decimal,
        date_order=date_order,
        family=family,
        positive=None if positive is None else listed(positive)[0],
    )
    seed = int(check_random_state(random_state).randint(2**31))
    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown():
        if isinstance(table, str | os.PathLike):
            text = [*hints.text, *listed(groups)]
            table = read_table(Path(table), ReadOptions(decimal=decimal, text=text))
        if not np.isscalar(target):
            table, target = with_target(table, target)
        if is_lazy(table) or isinstance(table, Encoded):
            if roles:
                raise not_in_memory(f"select with {next(iter(roles))}")
            data = table if isinstance(table, Encoded) else _encoded_lazily(table, target, hints)
            return _conclude(streamed_sample(streamed_design_of(data), seed), data, hints, seed)
        table = frame_of(table)
        data = encode(table, str(target), hints)
        return _conclude(_sample(table, data, roles, hints, seed), data, hints, seed)


def _encoded_lazily(table: Any, target: Any, hints: Hints) -> Encoded:
    if not hasattr(table, "columns"):
        raise ValueError("With Dask, give one frame and the name of its target column.")
    pieces = table.to_delayed()
    return encode_lazily(lambda text: pieces, str(target), hints)


def _conclude(sample: Sample, data: Encoded, hints: Hints, seed: int) -> Selection:
    label = data.label
    is_kept = np.zeros(data.owner.size, bool)
    for name in hints.keep:
        is_kept[label[data.positions(name)]] = True
    procedure = Procedure(sample, Candidates(label, is_kept, sample.n_rows, sample.evidence))
    if procedure.problem.null_deviance == 0:
        raise ValueError(
            f"The target {data.target!r} has one value, so there is nothing to predict."
        )
    if is_kept[label].sum() > sample.n_rows / 2:
        raise ValueError(f"keep has {is_kept[label].sum():,} terms, over half as many as the rows.")
    answer = findings(procedure, data, seed)
    answer["forced"] = [data.recipe[k].name for k in np.unique(data.owner[is_kept])]
    answer["description"] = data.description(answer["selected"])
    return Selection(answer | {"notes": data.notes, "warnings": procedure.warnings(data.terms)})


def _sample(
    table: pd.DataFrame, data: Encoded, roles: dict[str, str], hints: Hints, seed: int
) -> TableSample:
    """``roles`` names the columns of weights, groups and time that there are."""
    given = {
        role: table[columns.find(list(table.columns), name)].iloc[data.rows]
        for role, name in roles.items()
    }
    weights, labels, units = None, None, "rows"
    if (column := given.get("weights")) is not None:
        weights = _weights(column, hints.decimal, table.attrs.get("marks", ()))
        data.notes.append(f"Rows are weighted by {column.name}.")
    if (column := given.get("groups")) is not None:
        labels, units = _groups(column), "groups"
        data.notes.append(f"Rows with the same {column.name} stay together in every test.")
    if (column := given.get("time")) is not None:
        labels, units = pd.factorize(instants(column, hints.date_order), sort=True)[0], "times"
        data.notes.append(f"Models are tested only on rows later in {column.name}.")
    design = parameters.design(
        data.X, data.y, weights, family=data.family, groups=labels
    ).in_memory()
    check_size(design, units)
    return TableSample(design, data.gaps, "time" in roles, seed)


def _weights(series: pd.Series, decimal: Mark | None, marks: Collection[Mark]) -> np.ndarray:
    """With a mean of one among the rows that count, so that their scale does not matter."""
    column = Column.of(series)
    mark = numbers.learn_mark(column, decimal, marks)
    weights = column.by_row(numbers.read(column, mark, numbers.learn_unit(column)), np.nan)
    if (is_bad := ~(weights >= 0)).any():
        row = series.index[is_bad][0]
        raise ValueError(f"The weights in {column.name!r} are missing or negative in row {row}.")
    return weights / weights[weights > 0].mean() if weights.any() else weights


def _groups(series: pd.Series) -> np.ndarray:
    column = Column.of(series)
    labels = levels.by_row(column)
    if column.n_blank:
        row = series.index[pd.isna(labels)][0]
        raise ValueError(f"The groups in {column.name!r} are missing in row {row}.")
    return pd.factorize(labels)[0]
