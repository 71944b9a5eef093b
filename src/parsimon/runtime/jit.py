"""The one way that this package compiles a loop, and keeps the result.

This module leans on Numba's private ones, which is why pyproject.toml caps its version.
"""

import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core import caching, event, serialize
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from parsimon.runtime import fingerprints
from parsimon.runtime.kernel_files import KernelFile

# Full fastmath would assume away NaN, which the input checks rely on seeing.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}

_COMPILER = (
    numba.__version__,
    llvmlite.__version__,
    np.__version__,
    fingerprints.of_extensions(Path(__file__).parents[1]),
)
_NAME_DIGITS = 12  # of a digest, in a file's name

# A child that was forked while another thread compiled or loaded a kernel would wait for it for
# ever, so a fork waits instead.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel[Function: Callable[..., Any]](
    function: Function, signature: Any = None, **options: Any
) -> Function:
    """Compile on first call, or now for a signature, and cache on disk if a folder is writable."""
    compiled = numba.njit(**OPTIONS | options)(function)
    if numba.config.DISABLE_JIT:
        return function
    with suppress(OSError):  # The source may be in no file.
        compiled._cache = _Cache(function)
    if signature is not None:
        compiled.compile(signature)
        compiled.disable_compile()
    return cast(Function, compiled)


def lean[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that allocates nothing, and so need not count references to its arrays."""
    return kernel(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """`lean` for the inside of a hot loop, where a call would cost more than its work."""
    return kernel(function, _nrt=False, forceinline=True)


def callback(function: Callable[..., Any], signature: Any) -> Any:
    """A `kernel` that others call by its ``address``."""
    options = {name: value for name, value in OPTIONS.items() if name != "nogil"}
    compiled = CFunc(function, (signature.args, signature.return_type), {}, options)
    with suppress(OSError):  # The source may be in no file.
        compiled._cache = _Cache(function)
    compiled.compile()
    return compiled


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call ``notify`` before each compile inside; loading from the cache is none."""

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            notify()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


class _Cache(caching.NullCache):
    """In place of Numba's, which sees only a kernel's own file, and fails on a damaged entry."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._source = Path(function.__code__.co_filename)
        self._version = fingerprints.of_source(function)[:_NAME_DIGITS]

    @cached_property
    def _folders(self) -> list[Path]:
        """Numba's own places: NUMBA_CACHE_DIR, or else beside the source or in the user's cache."""
        locators = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if numba.config.CACHE_DIR:
            locators = [caching.UserProvidedCacheLocator]
        return [Path(own(self._function, str(self._source)).get_cache_path()) for own in locators]

    @property
    def cache_path(self) -> str:
        return str(self._folders[0])

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if (content := self._file(signature, context.codegen()).read()) is None:
            return None
        try:
            parts = pickle.loads(content)
        except ImportError, AttributeError:  # It names a class that has moved since.
            return None
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            name = self._function.__name__
            warnings.warn(f"{name} holds an address, so it cannot be cached.", stacklevel=1)
            return
        self._file(signature, result.codegen).write(serialize.dumps(result._reduce()))

    def _file(self, signature: Any, codegen: Any) -> KernelFile:
        function = self._function
        arguments = getattr(signature, "args", signature)
        machine = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), codegen.magic_tuple()
        code = fingerprints.of_kernel(function)
        sibling = code if function.__closure__ else None  # The kernels of a factory share a name.
        variant = fingerprints.digest(signature, sibling, machine, numba.config.BOUNDSCHECK)
        fingerprint = fingerprints.digest(variant, _COMPILER, code, *map(_layout, arguments))
        name = f"{function.__name__.strip('<>')}.{variant[:_NAME_DIGITS]}"
        return KernelFile(self._folders, self._source, self._version, name, fingerprint)


def _layout(argument: Any) -> object:
    """What a type's name leaves out: the order of a named tuple's fields, at any depth."""
    if not isinstance(argument, numba.types.BaseTuple):
        return None
    return getattr(argument, "fields", None), [_layout(item) for item in argument]
