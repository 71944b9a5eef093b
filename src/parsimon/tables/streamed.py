"""A table in pieces becomes a lazy X and y. A first pass finds the levels and the medians."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import combined
from parsimon.tables import columns, recipe
from parsimon.tables.columns import Kind
from parsimon.tables.encode import Encoded, check_rows, named_columns
from parsimon.tables.predictors import MAX_LEVELS, Predictors
from parsimon.tables.read import frame_of
from parsimon.tables.target import read_target

_SAMPLE_CELLS, _FEWEST_SAMPLED = 5_000_000, 1_000  # for medians
_MOST_SPELLINGS = 4 * MAX_LEVELS


@dataclass
class _Survey:
    """What some pieces hold, in the rows that have a target."""

    lengths: list[int]
    dropped: int
    notes: list[str]
    targets: list[Any]  # distinct values
    sample: Floats  # a random key, by which rows stay in it, and then the numeric columns
    missing: Ints  # by numeric column
    levels: dict[str, Counter[Any]]

    def __add__(self, other: _Survey) -> _Survey:
        levels = {name: own + other.levels[name] for name, own in self.levels.items()}
        for name, counts in levels.items():
            if len(counts) > _MOST_SPELLINGS:
                raise ValueError(
                    f"Column {name!r} has over {MAX_LEVELS:,} levels; name it with --ignore."
                )
        return _Survey(
            lengths=self.lengths + other.lengths,
            dropped=self.dropped + other.dropped,
            notes=self.notes + other.notes,
            targets=list(dict.fromkeys(self.targets + other.targets))[:MAX_LEVELS],
            sample=_thinned(np.vstack([self.sample, other.sample])),
            missing=self.missing + other.missing,
            levels=levels,
        )


def _thinned(sample: Floats) -> Floats:
    most = max(_SAMPLE_CELLS // sample.shape[1], _FEWEST_SAMPLED)
    return sample[sample[:, 0].argpartition(most)[:most]] if len(sample) > most else sample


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
    levels = {name: columns.as_levels(table[name]).fillna(recipe.MISSING_LEVEL) for name in factors}
    return _Survey(
        lengths=[len(table)],
        dropped=len(whole) - len(table),
        notes=whole.attrs.get("notes", []),
        targets=table[target].unique()[:MAX_LEVELS].tolist(),
        sample=_thinned(sample),
        missing=np.isnan(sample[:, 1:]).sum(axis=0),
        levels={name: Counter(column.value_counts().to_dict()) for name, column in levels.items()},
    )


def _encoded(
    whole: pd.DataFrame, steps: list[recipe.Step], target: str, positive: str | None
) -> Floats:
    """The terms, and then y."""
    table = _with_target(whole, [], target)
    X, _ = recipe.apply(steps, table)
    if positive is None:
        y = columns.numbers_only(table[target])
    else:
        codes, _ = recipe.Factor(target, recipe.MISSING_LEVEL, [positive]).codes(table[target])
        y = (codes == 0).astype(float)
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

    pieces = [delayed(frame_of)(piece) for piece in pieces]
    first = next(filter(len, (piece.compute() for piece in pieces)), pd.DataFrame())
    target, factors, ignore = named_columns(first, target, factors, ignore)
    kinds = {
        name: columns.classify(first[name], name in factors)[0]
        for name in first.columns
        if name != target and name not in ignore
    }
    numbers = [name for name, kind in kinds.items() if kind is Kind.NUMBER]
    levels = [name for name, kind in kinds.items() if kind is Kind.FACTOR]
    survey = combined(
        [delayed(_survey)(piece, k, target, numbers, levels) for k, piece in enumerate(pieces)], add
    )
    check_rows(sum(survey.lengths), target)
    response = read_target(pd.Series(survey.targets, name=target), family, positive)
    found = _predictors(kinds, survey)

    width = len(found.terms(target)) + 1
    steps = delayed(found.recipe, traverse=False)
    positive = response.classes[1] if response.classes else None
    blocks = [
        array.from_delayed(delayed(_encoded)(piece, steps, target, positive), (n, width), float)
        for piece, n in zip(pieces, survey.lengths, strict=True)
        if n
    ]
    both = array.concatenate(blocks)
    return Encoded(
        X=both[:, :-1],
        y=both[:, -1],
        rows=np.empty(0, np.int64),
        target=target,
        family=response.family,
        classes=response.classes,
        recipe=found.recipe,
        gaps={},
        identifiers=found.identifiers,
        notes=survey.notes + found.sentences() + response.notes,
    )


def _predictors(kinds: dict[str, Kind], survey: _Survey) -> Predictors:
    found = Predictors()
    found.note_dropped(survey.dropped, sum(survey.lengths) + survey.dropped)
    numeric = zip(survey.sample.T[1:], survey.missing.tolist(), strict=True)
    for name, kind in kinds.items():
        if kind is Kind.NUMBER:
            found.number(name, *next(numeric))
        elif kind is Kind.FACTOR:
            found.factor(name, pd.Series(survey.levels[name]))
        else:
            found.note_identifier(name)
    return found
