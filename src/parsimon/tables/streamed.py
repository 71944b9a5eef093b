"""A table in pieces becomes a lazy X and y. A first pass finds the levels and the medians."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats
from parsimon.tables import columns, recipe
from parsimon.tables.encode import Encoded, named_columns
from parsimon.tables.predictors import MAX_LEVELS, Predictors
from parsimon.tables.target import read_target

_SAMPLE_CELLS = 5_000_000  # for medians


@dataclass
class _Survey:
    """What some pieces hold, in the rows that have a target."""

    lengths: list[int]
    dropped: int
    notes: list[str]
    targets: list[Any]
    sample: Floats  # the numeric columns, after a random key by which rows stay in it
    missing: Floats
    levels: dict[str, Counter[Any]] = field(default_factory=dict)

    def __add__(self, other: "_Survey") -> "_Survey":
        levels = {name: own + other.levels[name] for name, own in self.levels.items()}
        for name, counts in levels.items():
            _check_levels(name, counts)
        return _Survey(
            self.lengths + other.lengths,
            self.dropped + other.dropped,
            self.notes + other.notes,
            list(dict.fromkeys(self.targets + other.targets))[:MAX_LEVELS],
            _thinned(np.vstack([self.sample, other.sample])),
            self.missing + other.missing,
            levels,
        )


def _thinned(sample: Floats) -> Floats:
    most = max(_SAMPLE_CELLS // sample.shape[1], 1_000)
    return sample[sample[:, 0].argpartition(most)[:most]] if len(sample) > most else sample


def _check_levels(name: str, counts: Counter[Any]) -> None:
    if len(counts) > 4 * MAX_LEVELS:
        raise ValueError(f"Column {name!r} has over {MAX_LEVELS:,} levels; name it with --ignore.")


def _with_target(table: pd.DataFrame, names: list[str], target: str) -> pd.DataFrame:
    if absent := [name for name in (target, *names) if name not in table]:
        raise ValueError(f"Column {absent[0]!r} is missing from a part of the table.")
    column = table[target]
    has_target = (column if column.dtype.kind in "fiub" else columns.as_text(column)).notna()
    return table if has_target.all() else table[has_target]


def _survey(
    whole: pd.DataFrame, k: int, target: str, numbers: list[str], factors: list[str]
) -> _Survey:
    table = _with_target(whole, numbers + factors, target)
    key = np.random.default_rng(k).random(len(table))
    sample = np.array([key, *(columns.numbers_only(table[name]) for name in numbers)]).T
    levels = {
        name: Counter(
            columns.as_levels(table[name]).fillna(recipe.MISSING_LEVEL).value_counts().to_dict()
        )
        for name in factors
    }
    targets = table[target].unique()[:MAX_LEVELS].tolist()
    missing = np.isnan(sample).sum(axis=0)[1:]
    return _Survey(
        [len(table)],
        len(whole) - len(table),
        whole.attrs.get("notes", []),
        targets,
        _thinned(sample),
        missing,
        levels,
    )


def _encoded(whole: pd.DataFrame, steps: list[recipe.Step], target: str, one: str | None) -> Floats:
    """The terms, and then y."""
    table = _with_target(whole, [], target)
    X = recipe.apply(steps, table)[0]
    if one is None:
        y = columns.numbers_only(table[target])
    else:
        y = recipe.Factor(target, recipe.MISSING_LEVEL, [one]).codes(table[target])[0] + 1.0
    return np.column_stack([X if isinstance(X, np.ndarray) else X.toarray(), y])


def encode_lazily(
    pieces: Sequence[Any],
    target: str,
    factors: Collection[str] = (),
    ignore: Collection[str] = (),
    family: str | None = None,
    positive: str | None = None,
) -> Encoded:
    """`encode` for delayed frames. The first with rows settles which columns hold numbers."""
    from dask import array, delayed

    first = next(filter(len, (piece.compute() for piece in pieces)), pd.DataFrame())
    target, factors, ignore = named_columns(first, target, factors, ignore)
    found, numbers, levels = Predictors(), list[str](), list[str]()
    offered = [name for name in first.columns if name != target and name not in ignore]
    for name in offered:
        is_asked = name in factors or isinstance(first[name].dtype, pd.CategoricalDtype)
        if (values := None if is_asked else columns.as_numbers(first[name])) is not None:
            is_label = values.count() > 1 and columns.is_row_number(
                name, values.dropna().to_numpy()
            )
        else:
            is_label = name not in factors and columns.is_label(columns.as_levels(first[name]))
        if not is_label:
            (levels if values is None else numbers).append(name)

    tasks = [delayed(_survey)(piece, k, target, numbers, levels) for k, piece in enumerate(pieces)]
    while len(tasks) > 1:
        tasks = [reduce(lambda a, b: a + b, tasks[k : k + 2]) for k in range(0, len(tasks), 2)]
    survey = tasks[0].compute()
    if (n := sum(survey.lengths)) < 3:
        raise ValueError(f"Only {n} rows have a value of {target!r}; 3 are needed.")
    _, family, classes, note = read_target(pd.Series(survey.targets, name=target), family, positive)
    found.note_dropped(survey.dropped, n + survey.dropped)
    for name in offered:
        if name in numbers:
            place = numbers.index(name)
            found.number(name, survey.sample[:, 1 + place], int(survey.missing[place]))
        elif name in levels:
            found.factor(name, pd.Series(survey.levels[name]))
        else:
            found.note_identifier(name)
    width, notes = len(found.check(target)) + 1, found.sentences()
    encoded = delayed(_encoded)
    steps, one = delayed(found.recipe, traverse=False), classes and classes[1]
    both = array.concatenate(
        [
            array.from_delayed(encoded(piece, steps, target, one), (length, width), float)
            for piece, length in zip(pieces, survey.lengths, strict=True)
            if length
        ]
    )
    rows, described = np.empty(0, np.int64), (target, family, classes, found.recipe)
    return Encoded(
        both[:, :-1],
        both[:, -1],
        rows,
        *described,
        {},
        found.identifiers,
        survey.notes + notes + note,
    )
