"""An answer that predicts, reports and saves itself."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parsimon import families
from parsimon.report import words
from parsimon.runtime.files import replacing
from parsimon.runtime.text import plain
from parsimon.selection import saved
from parsimon.tables import ReadOptions, columns, frame_of, read_table, recipe
from parsimon.tables.cells.dates import Order
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.target import typed

# What is as true of the dense model as of the chosen one
_SHARED = (
    "rows_used",
    "columns_offered",
    "forced",
    "notes",
    "warnings",
    "look_alikes",
    "comparison",
    "description",
)


class Selection:
    """The answer that `select` returns and `load` reads back. Print it to read it in words.

    Parameters
    ----------
    answer : dict
        The fields of an answer, as ``--json`` prints them.

    Attributes
    ----------
    selected : list of str
        The kept columns, strongest first.
    coefficients : Series
        By term, in the user's units. A factor has a term ``column=level`` for each but one level.
    intercept : float
        The intercept.
    method, target, family : str
        The names of the method that made the model, of what it predicts, and of its loss.
    held_out : dict
        The error of the whole procedure on rows that it never saw, beside that of the mean.
    frequency : Series
        The share of bootstrap samples in which each kept column is kept again.
    stand_ins : dict
        For a kept column, the columns that could replace it, with their correlations.
    comparison : DataFrame
        The candidates, as in `compare`.
    dense : Selection or None
        A model with many columns, if one predicts clearly better.
    answer : dict
        Everything, as ``--json`` prints it.

    See Also
    --------
    select : Makes one from a table.
    load : Reads a saved one.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True, scaled=False).frame
    >>> answer = ps.select(table, "target")
    >>> answer.predict(table[answer.selected][:2]).round()
    array([211.,  67.])
    """

    def __init__(self, answer: dict[str, Any]) -> None:
        self.answer = answer
        self.method, self.target, self.family = answer["method"], answer["target"], answer["family"]
        self.selected, self.intercept = answer["selected"], answer["intercept"]
        self.coefficients = pd.Series(answer["coefficients"], dtype=float, name="coefficient")
        self.held_out = answer["held_out"]

    @property
    def frequency(self) -> pd.Series:
        """The share of bootstrap samples in which each kept column is kept again."""
        return pd.Series(self.answer.get("frequency", {}), dtype=float, name="frequency")

    @property
    def stand_ins(self) -> dict[str, dict[str, float]]:
        """For a kept column, the columns that could replace it, with their correlations."""
        return dict(self.answer.get("stand_ins", {}))

    @property
    def comparison(self) -> pd.DataFrame:
        """The candidates, as in `compare`."""
        names = ["method", "error", "se", "size", "stability", "seconds"]
        return pd.DataFrame(self.answer.get("comparison"), columns=names).set_index("method")

    @property
    def dense(self) -> Selection | None:
        """A model with many columns, if one predicts clearly better."""
        shared = {key: self.answer[key] for key in _SHARED if key in self.answer}
        return Selection(self.answer["dense"] | shared) if "dense" in self.answer else None

    def as_written(self, decimal: Mark | None = None, date_order: Order | None = None) -> Selection:
        """Adapt the model to new rows whose numbers or dates are written another way.

        Parameters
        ----------
        decimal : {".", ","}, optional
            Their decimal mark; by default that of the fit.
        date_order : {"day-first", "month-first"}, optional
            The order of their dates; by default that of the fit.

        Returns
        -------
        Selection
            The same model, which reads them so.
        """
        steps = recipe.as_written(saved.recipe_of(self.answer), decimal, date_order)
        return Selection(self.answer | {"columns": list(map(recipe.record_of, steps))})

    def reading(self, options: ReadOptions) -> ReadOptions:
        """How to read a file of new rows, so that its reader settles nothing that the fit has."""
        steps = saved.recipe_of(self.answer)
        numbers = [step for step in steps if isinstance(step, recipe.Number)]
        mark = numbers[0].decimal if numbers else None
        text = [s.name for s in steps if not isinstance(s, recipe.Number) or s.decimal != mark]
        text += self.answer["identifiers"] + self.answer["dates"]
        return replace(options, decimal=mark, text=text, every_row=True)

    def predictions(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[recipe.Remark]]:
        """What the command writes, and remarks on what had to be filled in or is far off."""
        steps, products = saved.recipe_of(self.answer), self.answer["products"]
        X, notes = recipe.apply(steps, table)
        terms = pd.Index(recipe.terms_of(steps), dtype=object)
        eta = X @ self.coefficients.reindex(terms, fill_value=0.0).to_numpy() + self.intercept
        for term in sorted(products.keys() & set(self.coefficients.index)):
            parts = [X @ (terms == part["term"]) - part["center"] for part in products[term]]
            eta += self.coefficients[term] * np.prod(parts, axis=0)
        family = families.named(self.family)
        mean = family.mean(eta)
        if not family.is_classification:
            return pd.DataFrame({"prediction": mean}, table.index), notes
        labels = typed(self.answer["classes"], self.answer["class_type"])[(eta > 0).astype(int)]
        return pd.DataFrame({"prediction": labels, "probability": mean}, table.index), notes

    def identifiers_in(self, table: pd.DataFrame) -> list[str]:
        """The table's columns that labelled the rows when the model was fitted."""
        known = set(map(columns.folded, self.answer["identifiers"] + self.answer["dates"]))
        return [name for name in table.columns if columns.folded(name) in known]

    def predict(self, table: Any) -> np.ndarray:
        """Predict new rows.

        A missing number is the median that the fit saw. A level that it never saw counts as the
        commonest. That, and a value far outside the range that it saw, give a warning.

        Parameters
        ----------
        table : frame or the path of a file
            Only the kept columns are needed, by name.

        Returns
        -------
        ndarray of shape (n_rows,)
            The mean of the target, or its likelier class, in the type that the target had.
        """
        return self._predicted(table)["prediction"].to_numpy()

    def predict_proba(self, table: Any) -> np.ndarray:
        """Predict the chance of each class, for a target with two.

        Parameters
        ----------
        table : frame or the path of a file
            New rows, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            A column for each of ``answer["classes"]``.
        """
        if not families.named(self.family).is_classification:
            raise ValueError(f"{self.target!r} was not fitted as two classes; use predict.")
        chance = self._predicted(table)["probability"].to_numpy()
        return np.column_stack([1 - chance, chance])

    def _predicted(self, table: Any) -> pd.DataFrame:
        if isinstance(table, str | os.PathLike):
            table = read_table(Path(table), self.reading(ReadOptions()))
        found, remarks = self.predictions(frame_of(table))
        for remark in remarks:
            if remark.is_warning:
                warnings.warn(remark.text, stacklevel=3)
        return found

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """Make one HTML page that needs nothing else.

        Parameters
        ----------
        path : str or path, optional
            A file to write it to, whole or not at all.

        Returns
        -------
        str
            The page.
        """
        from parsimon.report.page import page

        text = page(self.answer)
        if path is not None:
            with replacing(path) as draft:
                draft.write_text(text, "utf-8")
        return text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write plain JSON, which `load` and ``parsimon predict`` read.

        Parameters
        ----------
        path : str or path
            The file, which is written whole or not at all.
        """
        saved.write(self.answer, path)

    def __repr__(self) -> str:
        lines = [
            words.headline(self.answer),
            *words.verdicts(self.answer),
            *words.warnings(self.answer),
            *self.answer["notes"],
        ]
        return "\n".join(map(plain, lines))

    def _repr_html_(self) -> str:
        from parsimon.report.page import fragment

        return fragment(self.answer)


def load(path: str | os.PathLike[str]) -> Selection:
    """Read a model that `Selection.save` or ``--save`` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : str or path
        A file from this release or an earlier one. A newer format or a damaged file is refused.

    Returns
    -------
    Selection
        The model, ready to predict.

    See Also
    --------
    Selection.save : Writes the file.

    Examples
    --------
    >>> import tempfile
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> answer = ps.select(load_diabetes(as_frame=True, scaled=False).frame, "target")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     answer.save(f"{folder}/model.json")
    ...     again = ps.load(f"{folder}/model.json")
    >>> again.coefficients.equals(answer.coefficients)
    True
    """
    return Selection(saved.read(path))
