"""Every public name has a whole numpydoc docstring, which agrees with the code."""

import ast
import dataclasses
import doctest
import inspect
import pydoc
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate
from oracles import TESTS
from sklearn.base import BaseEstimator

import parsimon as ps
from parsimon.runtime.docstrings import Glossary

NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (ps, ps.plot, ps.families)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
CLASSES = {name: value for name, value in NAMES.items() if isinstance(value, type)}
ESTIMATORS = [name for name, cls in CLASSES.items() if issubclass(cls, BaseEstimator)]

# Users read these and never construct one, so their fields are documented as attributes.
RESULTS = ["parsimon.CoefPath", "parsimon.Reduction", "parsimon.Tuning"]

# These are for the package's other modules, which is the only reason that they have no underscore.
PLUMBING = {
    "parsimon.Selection": {"identifiers_in", "predictions", "reading"},
    "parsimon.CoefPath": {
        "details_as",
        "discard_df",
        "label",
        "linear_predictor",
        "note_columns",
        "of",
        "offsets",
    },
}

STYLE = {"ES01": "A summary that says everything needs no second paragraph."}
STYLE_OF_METHODS = STYLE | {
    "EX01": "The example is in the docstring of the class.",
    "SA01": "So are the alternatives.",
}


def public_methods():
    """Each of our methods, by the class that documents it; an override may inherit its text."""
    for name, cls in CLASSES.items():
        for method, value in inspect.getmembers(cls, callable):
            is_public = not method.startswith("_") and method not in PLUMBING.get(name, ())
            if is_public and value.__module__.startswith("parsimon."):
                owners = [base for base in cls.__mro__ if method in vars(base)]
                owner = next((base for base in owners if getattr(base, method).__doc__), owners[0])
                yield f"{owner.__module__}.{owner.__name__}.{method}", getattr(owner, method)


METHODS = dict(public_methods())


def section(value, title):
    return NumpyDocString(inspect.getdoc(value))[title]


def attributes(cls):
    entries = section(cls, "Attributes")
    assert all(entry.type and entry.desc for entry in entries)
    return {name for entry in entries for name in entry.name.split(", ")}


def errors(name, ignored):
    return [error for error in validate(name)["errors"] if error[0] not in ignored]


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_passes_numpydoc(name):
    assert errors(name, [*STYLE, "PR01"] if name in RESULTS else STYLE) == []


@pytest.mark.parametrize("name", METHODS)
def test_a_public_method_passes_numpydoc(name):
    assert errors(name, STYLE_OF_METHODS) == []


@pytest.mark.parametrize("name", [name for name in NAMES | METHODS if name not in RESULTS])
def test_the_stated_defaults_are_those_of_the_signature(name):
    value = (NAMES | METHODS)[name]
    stated = {}
    for entry in section(value, "Parameters"):
        if found := re.search(r", default=(.+)$", entry.type):
            stated[entry.name] = ast.literal_eval(found[1])
        elif entry.type.endswith(", optional"):
            stated[entry.name] = None
    parameters = inspect.signature(value).parameters.values()
    assert stated == {p.name: p.default for p in parameters if p.default is not p.empty}


@pytest.mark.parametrize("name", NAMES)
def test_help_and_signatures_can_evaluate_the_annotations(name):
    value = NAMES[name]
    text = pydoc.render_doc(value, renderer=pydoc.plaintext)
    assert value.__doc__.splitlines()[0] in text
    for method, function in inspect.getmembers(value, callable):
        if not method.startswith("_"):
            inspect.signature(function)


@pytest.mark.parametrize("name", NAMES)
def test_the_alternatives_exist(name):
    homes = ["", name.rpartition(".")[0] + "."]
    for others, _ in section(NAMES[name], "See Also"):
        for other, _ in others:
            assert any(pydoc.locate(home + other) for home in homes), other


def test_the_reference_lists_every_public_name():
    page = (TESTS.parent / "docs" / "reference.md").read_text("utf-8")
    assert set(re.findall(r"^::: parsimon\.(\w+)$", page, re.MULTILINE)) == set(ps.__all__)


def fits(cls):
    """The estimator at its defaults, and in each way that gives it other attributes."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((80, 3)), columns=["a", "b", "c"])
    y = X["a"].rename("y") + rng.standard_normal(80)
    yield cls().fit(X, {ps.LogisticLasso: y > 0, ps.PoissonLasso: y.abs()}.get(cls, y))
    if "family" in cls().get_params():
        few = {"n_resamples": 4} if "n_resamples" in cls().get_params() else {}
        yield cls(family="binomial", **few).fit(X, y > 0)
    if cls in (ps.PLS, ps.PCR):
        yield cls().fit(X, np.column_stack([y, X["b"]]))
    others = {
        ps.ADL: {"selector": "lasso"},
        ps.BayesianLasso: {"method": "em", "lam": 1},
        ps.Bridge: {"q": 1},
        ps.Lars: {"method": "lasso"},
        ps.SqrtLasso: {"criterion": "cv"},
    }
    if cls in others:
        yield cls(**others[cls]).fit(X, y)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_attributes_are_those_of_the_fitted_estimator(name):
    found = {attribute for model in fits(NAMES[name]) for attribute in dir(model)}
    assert attributes(NAMES[name]) == {a for a in found if re.fullmatch(r"[a-z]\w*_", a)}


@pytest.mark.parametrize("name", RESULTS)
def test_the_attributes_of_a_result_are_its_fields_and_properties(name):
    cls = NAMES[name]
    found = [field.name for field in dataclasses.fields(cls)]
    found += [member for member in vars(cls) if not callable(getattr(cls, member))]
    assert attributes(cls) == {member for member in found if not member.startswith("_")}


def test_the_attributes_of_a_selection_are_those_that_it_has():
    answer = ps.load(TESTS / "saved" / "cars-v1.json")
    found = {name for name in dir(answer) if not callable(getattr(answer, name))}
    assert attributes(ps.Selection) == {name for name in found if not name.startswith("_")}


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs_and_prints_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(NAMES[name].__doc__, {}, name, None, None)
    report = []
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    pyplot.close("all")
    assert attempted
    assert not failed, "".join(report)


def test_a_glossary_fills_what_is_left_out_in_the_order_of_the_signature():
    glossary = Glossary("a : int\n    Shared.\nb : int\n    Shared.\nc_ : str\n    One,\n    two.")

    @glossary.fill
    def function(a, *, b):
        """Summary.

        Parameters
        ----------
        b : float
            Own.

        Attributes
        ----------
        c_, a
        """

    assert function.__doc__ == (
        "Summary.\n\nParameters\n----------\na : int\n    Shared.\nb : float\n    Own.\n\n"
        "Attributes\n----------\nc_ : str\n    One,\n    two.\na : int\n    Shared.\n"
    )


@pytest.mark.parametrize("value", [ps.Lasso, ps.lasso_path])
def test_a_module_loads_without_its_docstrings_as_under_python_oo(value):
    module = inspect.getmodule(value)
    names = {"__name__": module.__name__}
    exec(compile(inspect.getsource(module), module.__file__, "exec", optimize=2), names)
    stripped = names[value.__name__]
    assert "Examples" not in (stripped.__doc__ or "")
    assert list(inspect.signature(stripped).parameters) == list(inspect.signature(value).parameters)
