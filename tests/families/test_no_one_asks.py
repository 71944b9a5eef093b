"""Code outside families/ asks what a family can do, and never which one it is."""

import ast
from pathlib import Path

import pytest

import parsimon
from parsimon import families

SOURCE = Path(parsimon.__file__).parent
NAMES = {*families.NAMES, *(name.replace("_", "-") for name in families.NAMES)}
CLASSES = set(families.__all__) - {"Family"}


def names_a_family(node):
    """Whether it is a family's name, class or instance, or a collection that has one."""
    match node:
        case ast.Constant(value=value):
            return value in NAMES
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name in CLASSES or name == "LEAST_SQUARES"
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
            return any(map(names_a_family, parts))
        case ast.BinOp(left=left, right=right):
            return names_a_family(left) or names_a_family(right)
        case ast.Call(func=ast.Attribute(attr="named") | ast.Name(id="named"), args=parts):
            return any(map(names_a_family, parts))
        case ast.Call(func=called):
            return names_a_family(called)
    return False


def asks(node):
    match node:
        case ast.Compare(left=left, comparators=others):
            return any(map(names_a_family, [left, *others]))
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass"), args=[_, kind]):
            return names_a_family(kind)
        case ast.MatchValue(value=value) | ast.MatchClass(cls=value):
            return names_a_family(value)
        case ast.Dict(keys=keys):
            return any(map(names_a_family, keys))
    return False


def questions(code):
    return [node.lineno for node in ast.walk(ast.parse(code)) if asks(node)]


@pytest.mark.parametrize(
    "code",
    [
        'family.name == "gamma"',
        'name not in ("poisson", "negative-binomial")',
        "family == families.Gaussian()",
        'family != families.named("huber")',
        "isinstance(family, families.Huber | int)",
        'words = {"binomial": "odds"}',
        'match name:\n case "tweedie": pass',
    ],
)
def test_each_way_of_asking_is_seen(code):
    assert questions(code)


def test_no_code_outside_families_asks_which_family_it_has():
    files = [file.relative_to(SOURCE).as_posix() for file in SOURCE.rglob("*.py")]
    found = [
        f"{file}:{line}"
        for file in files
        if not file.startswith("families/")
        for line in questions((SOURCE / file).read_text("utf-8"))
    ]
    assert "solvers/path.py" in files
    assert found == []
