"""Digests of what goes into a kernel's machine code.

That is more than its own file. Compiling copies in the kernels that it calls, and freezes the
constants that any of them reads. No digest depends on a file's date or place.
"""

import hashlib
import os
from collections.abc import Iterator
from enum import Enum, EnumType
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

_COMPILER_IMPORTS = (b"import numba", b"from numba", b"from llvmlite")

_sources: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def of_extensions(package: Path) -> str:
    """The files that import the compiler. They set its options and extend it, for all kernels."""
    found = []
    for folder, subfolders, names in package.walk():
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            if name.endswith(".py") and name.removesuffix(".py").isidentifier():
                source = (folder / name).read_bytes()
                if any(line in source for line in _COMPILER_IMPORTS):
                    found.append(hashlib.sha256(source).digest())
    return digest(*sorted(found))


def of_source(function: FunctionType) -> str:
    """The function's file when this was first asked, which must be as soon as it is defined.

    The file may be replaced later, while the process goes on with the old code.
    """
    if function not in _sources:
        path = function.__code__.co_filename
        status = os.stat(path)
        _sources[function] = _of_file(path, status.st_ctime_ns, status.st_size)
    return _sources[function]


@cache
def _of_file(path: str, *version: int) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def of_kernel(function: FunctionType) -> str:
    """The function, and all that it reaches by name within its package."""
    return digest(*_Reach(function.__module__.partition(".")[0]).facts(function))


class _Reach:
    """A walk from a function through the values that it names, which visits each function once."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._seen: set[object] = set()

    def facts(self, value: Any, names: tuple[str, ...] = ()) -> Iterator[object]:
        """``names`` are those in the code that refers to the value, so also its attributes."""
        match value:
            case Enum():
                yield value.name, value.value
            case None | int() | float() | complex() | str() | bytes() | np.generic():
                yield value
            case np.ndarray():
                yield value.dtype, value.shape, value.tobytes()
            case tuple():
                yield len(value), getattr(value, "_fields", None)
                for item in value:
                    yield from self.facts(item)
            case EnumType():
                yield from self.facts(tuple(value))
            case type():
                yield value.__name__, getattr(value, "_fields", None)
                yield getattr(value, "_field_defaults", None)
            case CodeType():
                yield value.co_code, value.co_names
                yield from self.facts(value.co_consts)
            case ModuleType() if self._is_new(value.__name__, (value, names)):
                yield from self._named(vars(value), names)
            case FunctionType() if self._is_new(value.__module__, value):
                yield from self._function(value)
            case _ if isinstance(inner := getattr(value, "__wrapped__", None), FunctionType):
                yield from self.facts(inner)  # a kernel or an intrinsic
            case _:
                yield getattr(value, "__name__", type(value).__name__)

    def _is_new(self, module: str | None, key: object) -> bool:
        if str(module).partition(".")[0] != self._package or key in self._seen:
            return False
        self._seen.add(key)
        return True

    def _function(self, function: FunctionType) -> Iterator[object]:
        yield _sources.get(function)
        names = _names_in(function.__code__)
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        for value in (function.__code__, function.__defaults__, *closure):
            yield from self.facts(value, names)
        yield from self._named(function.__globals__, names)

    def _named(self, scope: dict[str, Any], names: tuple[str, ...]) -> Iterator[object]:
        for name in names:
            if name in scope:
                yield from self.facts(scope[name], names)


def _names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that the code uses, with those of the functions inside it."""
    inner = (_names_in(const) for const in code.co_consts if isinstance(const, CodeType))
    return sum(inner, code.co_names)
