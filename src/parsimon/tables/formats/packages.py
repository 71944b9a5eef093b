"""The files of statistical packages, with their labels and their codes for missing values."""

import re
import warnings
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parsimon.tables.cells.column import as_floats, spelt
from parsimon.tables.formats import layout, packed
from parsimon.tables.formats.options import ReadOptions, check_size

_NO_ANSWER = re.compile(
    r"(?i)refus|missing|unknown|don.?t know|no answer|not (applicable|answered|asked|stated)"
    r"|\b(dk|n/?a|iap)\b"
)


def _labelled(table: pd.DataFrame, labels: Mapping[str, Mapping[Any, Any]]) -> pd.DataFrame:
    """A column whose every value has a label in words is a factor, in the order of its codes.

    Any other keeps its numbers, except those with a label such as "refused".
    """
    for name, own in labels.items():
        values = table[name].dropna().unique()
        is_worded = 2 * len(as_floats([str(label) for label in own.values()])) <= len(own)
        if is_worded and set(values.tolist()) <= own.keys():
            order = dict.fromkeys(spelt(own[value]) for value in sorted(values))
            table[name] = pd.Categorical(table[name].map(own), list(order), ordered=True)
        elif codes := [code for code in values if _NO_ANSWER.search(str(own.get(code, "")))]:
            table[name] = table[name].mask(table[name].isin(codes))
            which = ", ".join(f"{spelt(code)} ({own[code]})" for code in sorted(codes))
            layout.noted(table, [f"Took labelled codes as missing: {which} in {name}."])
    return table


def _stata(content: bytes, path: Path, options: ReadOptions) -> pd.DataFrame:
    reader: Any
    with pd.read_stata(BytesIO(content), iterator=True, convert_categoricals=False) as reader:
        table, sets = reader.read(), reader.value_labels()
        # pandas has no public way to say which set of labels is whose, short of applying them.
        owners = zip(table.columns, reader._lbllist, strict=True)
        return _labelled(table, {name: sets[key] for name, key in owners if key in sets})


def _readstat(what: str) -> Any:
    if not find_spec("pyreadstat"):
        raise ValueError(f"{what} needs pyreadstat: pip install 'parsimon[spss]'.")
    import pyreadstat

    return pyreadstat


def _spss(content: bytes, path: Path, options: ReadOptions) -> pd.DataFrame:
    library = _readstat("SPSS")
    read = library.read_por if packed.suffix_of(path) == ".por" else library.read_sav
    table, facts = read(BytesIO(content))
    return _labelled(table, facts.variable_value_labels)


def _sas(content: bytes, path: Path, options: ReadOptions) -> pd.DataFrame:
    """Its labels are in a catalogue beside it, if anywhere."""
    catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    is_transport = packed.suffix_of(path) == ".xpt"
    if not is_transport and (catalogue := next(filter(Path.is_file, catalogues), None)):
        library = _readstat("A SAS catalogue of labels")
        table, facts = library.read_sas7bdat(BytesIO(content))
        sets = library.read_sas7bcat(catalogue)[1].value_labels
        owners = [(name, key.removesuffix(".")) for name, key in facts.variable_to_label.items()]
        return _labelled(table, {name: sets[key] for name, key in owners if key in sets})
    if is_transport:
        table = pd.read_sas(BytesIO(content), format="xport", encoding=options.encoding)
        # pandas turns the format's zero into its least positive number.
        return table.replace(16.0**-65, 0.0)
    encoding = "infer" if options.encoding == "utf-8" else options.encoding
    return pd.read_sas(BytesIO(content), format="sas7bdat", encoding=encoding)


def _arff(content: bytes, path: Path, options: ReadOptions) -> pd.DataFrame:
    from scipy.io import arff

    records, facts = arff.loadarff(StringIO(content.decode(options.encoding), newline=None))
    table = pd.DataFrame(records)
    for name in facts.names():
        kind, levels = facts[name]
        if kind == "nominal":
            cells = table[name].str.decode(options.encoding)
            table[name] = pd.Categorical(cells.where(cells != "?"), levels)
    return table


def _libsvm(content: bytes, path: Path, options: ReadOptions) -> pd.DataFrame:
    """The label is ``y``, and the feature with index k is ``xk``."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(BytesIO(content), zero_based=True)
    used = np.unique(X.indices)
    check_size(path, y.size * used.size, "cells")
    table = pd.DataFrame(X[:, used].toarray(), columns=[f"x{k}" for k in used]).assign(y=y)
    table.attrs["omits_zeros"] = True
    return table


_READERS: dict[str, tuple[str, Callable[[bytes, Path, ReadOptions], pd.DataFrame]]] = {
    ".dta": ("Stata", _stata),
    **dict.fromkeys((".sav", ".zsav", ".por"), ("SPSS", _spss)),
    **dict.fromkeys((".sas7bdat", ".xpt"), ("SAS", _sas)),
    ".arff": ("ARFF", _arff),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), ("libsvm", _libsvm)),
}
SUFFIXES = tuple(_READERS)


def read_package(path: Path, suffix: str, options: ReadOptions) -> pd.DataFrame:
    name, read = _READERS[suffix]
    with packed.opened(path) as file:
        content = file.read()
    try:
        with warnings.catch_warnings(action="ignore"):
            table = read(content, path, options)
    except MemoryError:
        raise
    except Exception as error:  # These libraries raise whatever a damaged file leads them into.
        raise ValueError(f"{path} cannot be read as {name}: {str(error).rstrip('.')}.") from None
    table.index = pd.RangeIndex(1, len(table) + 1)
    return layout.named(table, [str(name).strip() for name in table.columns], str(path))
