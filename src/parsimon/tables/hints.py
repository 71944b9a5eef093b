"""What the user says of a table's columns, where its cells cannot say it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from parsimon.families.base import Family
from parsimon.tables.cells.column import spelt
from parsimon.tables.cells.dates import ORDERS, Order
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.columns import find

_NO_CODES = "none"


@dataclass(frozen=True)
class Hints:
    """The fields are the options of the same names.

    ``missing`` has codes, ``column=code`` for one column, and ``none`` against guessing any.
    Columns to ``keep`` are never identifiers. Unless ``derives``, no term says that a value is
    missing, and dates only label the rows.
    """

    factors: Collection[str] = ()
    ignore: Collection[str] = ()
    keep: Collection[str] = ()
    missing: Collection[str] = ()
    reference: Collection[str] = ()  # column=level
    decimal: Mark | None = None
    date_order: Order | None = None
    family: Family | None = None
    positive: str | None = None
    derives: bool = True
    # `resolved` sorts these out by column.
    own_missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    bases: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, allowed in (("decimal", (".", ",")), ("date_order", ORDERS)):
            if getattr(self, name) not in (None, *allowed):
                raise ValueError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}.")

    @property
    def guesses_codes(self) -> bool:
        return _NO_CODES not in self.missing

    @property
    def text(self) -> list[str]:
        """The names of columns whose cells are to be kept as they were typed."""
        return [*self.factors, *(pair.partition("=")[0] for pair in self.reference)]

    def codes(self, name: str) -> tuple[str, ...]:
        """What the user calls missing in this column."""
        if not (self.missing or self.own_missing):
            return ()
        shared = (code for code in self.missing if code != _NO_CODES)
        return (*shared, *self.own_missing.get(name, ()))

    def resolved(self, names: Sequence[str], target: str) -> Hints:
        """With names as the table spells them."""
        bases = {}
        for pair in self.reference:
            if "=" not in pair:
                raise ValueError(f"--reference needs COL=LEVEL, not {pair!r}.")
            name, level = _split(pair, names)
            bases[name] = level
        own: dict[str, tuple[str, ...]] = {}
        for pair in self.missing:
            if "=" in pair[1:]:
                name, code = _split(pair, names)
                own[name] = (*own.get(name, ()), code)
        factors = {find(names, name) for name in self.factors} | bases.keys()
        ignore = {find(names, name) for name in self.ignore}
        if target in factors | ignore:
            raise ValueError(f"The target {target!r} cannot be ignored or made a factor.")
        return replace(
            self,
            factors=factors,
            ignore=ignore,
            keep={find(names, name, "predictor") for name in self.keep},
            missing=[code.strip() for code in self.missing if "=" not in code[1:]],
            own_missing=own,
            bases=bases,
        )


def _split(pair: str, names: Sequence[str]) -> tuple[str, str]:
    """``column=value``, where either may have an equals sign of its own."""
    cuts = [k for k, character in enumerate(pair) if character == "="]
    cut = next((k for k in cuts if pair[:k] in names), cuts[0])
    return find(names, pair[:cut]), pair[cut + 1 :].strip()


def listed(given: Any) -> list[str]:
    """One value, several or none as a list of text; a mapping as ``key=value``."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [f"{key}={value}" for key, values in given.items() for value in listed(values)]
    is_one = np.isscalar(given) or not isinstance(given, Iterable)
    return [spelt(value) for value in ([given] if is_one else given)]
