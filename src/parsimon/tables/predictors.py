"""What becomes of each column, and the notes that say so."""

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats
from parsimon.tables import columns
from parsimon.tables.recipe import MISSING_LEVEL, Factor, Number, Step, terms_of

MAX_LEVELS = 5_000
IMPUTED = "Imputed missing values with the median"


class Predictors:
    """A recipe in the making. A column that is of no use gets a note, and no step."""

    def __init__(self) -> None:
        self.recipe: list[Step] = []
        self.identifiers: list[str] = []
        self._notes: dict[str, list[str]] = {}

    def number(self, name: str, sample: Floats, n_missing: int) -> Number | None:
        """``sample`` has the values, or enough of them for a median."""
        if np.isnan(sample).all():
            self._note("Left out as empty", name)
            return None
        self.recipe.append(step := Number(name, float(np.nanmedian(sample))))
        if n_missing:
            self._note(IMPUTED, f"{name} ({n_missing} with {step.fill:g})")
        return step

    def factor(self, name: str, counts: pd.Series) -> Factor | None:
        """``counts`` are by spelling, with `MISSING_LEVEL` for none."""
        counts = counts.groupby(counts.index.map(columns.respelt(counts))).sum().sort_index()
        if len(counts) < 2:
            self._note(f"Left out as {'empty' if MISSING_LEVEL in counts else 'constant'}", name)
            return None
        if len(counts) > MAX_LEVELS:
            raise ValueError(
                f"Column {name!r} has {len(counts):,} levels, and the limit is {MAX_LEVELS:,}; "
                "name it with --ignore."
            )
        if n_missing := counts.get(MISSING_LEVEL):
            self._note("Imputed missing values with a level of their own", f"{name} ({n_missing})")
        base = str(counts.idxmax())
        self._note("Treated as a factor", f"{name} ({len(counts)} levels, against {base})")
        self.recipe.append(step := Factor(name, base, counts.index.drop([base]).tolist()))
        return step

    def note_identifier(self, name: str) -> None:
        self.identifiers.append(name)
        self._note("Left out as an identifier", name)

    def note_dropped(self, count: int, total: int) -> None:
        if count:
            self._note("Dropped rows without a target", f"{count} of {total}")

    def _note(self, what: str, which: str) -> None:
        self._notes.setdefault(what, []).append(which)

    def sentences(self) -> list[str]:
        return [f"{what}: {columns.some(which)}." for what, which in self._notes.items()]

    def terms(self, target: str) -> pd.Index:
        """The terms, if there are any and no two share a name."""
        terms = pd.Index(terms_of(self.recipe))
        if terms.has_duplicates:
            twice = terms[terms.duplicated()][0]
            raise ValueError(f"{twice!r} names both a column and a level of a factor; rename one.")
        if terms.empty:
            purpose = f"to predict {target!r} from" if target else "to work on"
            raise ValueError(" ".join([f"No column is left {purpose}.", *self.sentences()]))
        return terms
