"""A cached kernel is used exactly when compiling it again would give the same code."""

import ast
import errno
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from in_a_process import kernels

import parsimon
from parsimon.runtime import fingerprints, jit

SOURCES = {
    "caller": """
from parsimon.runtime.jit import kernel
from toy import limits
from toy.callee import scaled
from toy.shapes import Kind

@kernel
def total(pair):
    return scaled(pair.low) + limits.SHIFT + limits.TABLE[1] + Kind.ROUND.value
""",
    "callee": """
from parsimon.runtime.jit import kernel
from toy.limits import SCALE, STEP

@kernel
def scaled(x, step=STEP):
    return SCALE * x + step
""",
    "limits": """
import numpy as np
from toy.base import UNIT

SCALE = 2 * UNIT
SHIFT = 100
STEP = 1000
TABLE = np.array([0, 10000])
""",
    "base": "UNIT = 1\n",
    "shapes": """
from collections import namedtuple
from enum import IntEnum

Pair = namedtuple("Pair", "low high")
Kind = IntEnum("Kind", {"ROUND": 100000})
""",
    "prose": "TITLE = 'toy'\n",
}
TOTAL = 111106


class Toy:
    """A small package with kernels. Each run imports it afresh, as a new process would."""

    def __init__(self, folder):
        self.folder = folder

    def edit(self, module, old, new):
        """The file keeps its date, as under some installers."""
        file = self.folder / f"{module}.py"
        before = file.stat()
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def run(self, after_import=lambda: None):
        """The result, and the number of kernels that had to be compiled."""
        compiles = []
        sys.path.insert(0, str(self.folder.parent))
        importlib.invalidate_caches()
        try:
            from toy import caller, prose, shapes  # noqa: F401

            after_import()
            with jit.on_compile(lambda: compiles.append(1)):
                # Numba's quick dispatch knows a named tuple by its name, so it is passed by.
                pair = shapes.Pair(low=3, high=4)
                return caller.total.compile((numba.typeof(pair),))(pair), len(compiles)
        finally:
            sys.path.pop(0)
            for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
                del sys.modules[name]

    @property
    def cached(self):
        return sorted(self.folder.glob("__pycache__/*"))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    folder = tmp_path / "site" / "toy"
    folder.mkdir(parents=True)
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    toy = Toy(folder)
    assert toy.run() == (TOTAL, 2)
    return toy


@pytest.mark.parametrize(
    ("module", "old", "new", "change"),
    [
        pytest.param("callee", "x + step", "x - step", -2000, id="a callee"),
        pytest.param("base", "1", "2", 6, id="what a callee's constant is made from"),
        pytest.param("limits", "SHIFT = 100", "SHIFT = 200", 100, id="a module's attribute"),
        pytest.param("limits", "STEP = 1000", "STEP = 3000", 2000, id="a default"),
        pytest.param("limits", "10000", "20000", 10000, id="an array"),
        pytest.param("shapes", "100000", "200000", 100000, id="an enum"),
        pytest.param("shapes", "low high", "high low", 0, id="the order of fields"),
    ],
)
def test_an_edit_in_another_file_is_seen(toy, module, old, new, change):
    toy.edit(module, old, new)
    result, compiles = toy.run()
    assert (result, compiles > 0) == (TOTAL + change, True)
    assert toy.run() == (TOTAL + change, 0)
    assert len(toy.cached) == 2 + ("STEP" in old)  # A default is a part of the signature.


def test_another_compiler_replaces_the_entries(toy, monkeypatch):
    monkeypatch.setattr(jit, "_COMPILER", (*jit._COMPILER[:-1], "other extensions"))
    assert toy.run() == (TOTAL, 2)
    assert len(toy.cached) == 2


def test_the_kernels_of_a_factory_are_kept_apart(toy):
    factory = """
def adder(term):
    return kernel(lambda x: x + term)

one, two = adder(1), adder(2)

@kernel"""
    toy.edit("callee", "@kernel", factory)
    toy.edit("callee", "x + step", "x + step + one(0) * 10 + two(0)")
    assert [toy.run(), toy.run()] == [(TOTAL + 12, 4), (TOTAL + 12, 0)]
    assert len(toy.cached) == 4


def test_code_that_was_replaced_after_its_import_is_not_kept_as_the_new(toy):
    shutil.rmtree(toy.folder / "__pycache__")
    assert toy.run(lambda: toy.edit("callee", "x + step", "x - step"))[0] == TOTAL
    assert toy.run()[0] == TOTAL - 2000


def test_other_edits_and_a_copy_compile_nothing(toy, tmp_path):
    toy.edit("prose", "toy", "game")
    toy.edit("limits", "SHIFT", "UNUSED = 5\nSHIFT")
    copy = shutil.copytree(toy.folder, tmp_path / "copy" / "toy", copy_function=shutil.copyfile)
    shutil.rmtree(toy.folder)
    assert Toy(copy).run() == (TOTAL, 0)


def test_entries_of_renamed_kernels_and_modules_are_removed(toy):
    (toy.folder / "__pycache__" / "caller.total-7.py314.nbi").touch()  # as Numba's cache wrote it
    for module in ("caller", "callee"):
        toy.edit(module, "scaled", "stretched")
    toy.edit("caller", "callee", "helper")
    (toy.folder / "callee.py").rename(toy.folder / "helper.py")
    assert toy.run() == (TOTAL, 2)
    assert [file.name.split(".")[0] for file in toy.cached] == ["caller", "helper"]


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:900] + b"?!" + old[902:]],
    ids=["empty", "truncated", "altered"],
)
def test_a_damaged_entry_is_compiled_again_and_mended(toy, damage):
    for file in toy.cached:
        file.write_bytes(damage(file.read_bytes()))
    assert toy.run() == (TOTAL, 2)
    assert toy.run() == (TOTAL, 0)


def test_a_full_disk_costs_only_the_compile_and_revives_no_old_code(toy, monkeypatch, tmp_path):
    def fill_the_disk(file, content):
        file.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    toy.edit("base", "1", "2")
    assert toy.run() == toy.run() == (TOTAL + 6, 2)
    assert len(list(tmp_path.rglob("*.nbc"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="It moves the user's cache by XDG_CACHE_HOME.")
def test_the_users_cache_stands_in_for_a_folder_that_cannot_be_written(toy, tmp_path):
    shutil.rmtree(toy.folder / "__pycache__")
    (toy.folder / "__pycache__").touch()  # This stops root too.
    assert [toy.run(), toy.run()] == [(TOTAL, 2), (TOTAL, 0)]
    assert len(list((tmp_path / "home").rglob("*.nbc"))) == 2


def test_only_files_that_import_the_compiler_count_for_every_kernel(toy):
    def is_changed_by(module, old, new):
        before = fingerprints.of_extensions(toy.folder)
        toy.edit(module, old, new)
        return fingerprints.of_extensions(toy.folder) != before

    assert not is_changed_by("prose", "toy", "game")
    assert is_changed_by("prose", "TITLE", "from numba.extending import overload\nTITLE")
    assert is_changed_by("prose", "game", "toy")


def test_every_kernel_has_the_same_fingerprint_after_edits_to_the_upper_layers(tmp_path):
    """Also in another place, and in a process that hashes strings otherwise."""
    package = Path(parsimon.__file__).parent
    copy = shutil.copytree(package, tmp_path / "parsimon", ignore=shutil.ignore_patterns("*.nbc"))
    for layer in ("cli", "estimators", "report", "selection", "tables"):
        for file in (copy / layer).rglob("*.py"):
            file.write_text(file.read_text("utf-8") + "\nEDITED = True\n", "utf-8")
    code = """
from in_a_process import jit, kernels, ps
assert hasattr(ps.tables, "EDITED")
print([jit._COMPILER, sorted(jit.fingerprints.of_kernel(k.py_func) for k in kernels())])
"""
    paths = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[1])])
    command = [sys.executable, "-c", code]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}, text=True)
    ours = sorted(fingerprints.of_kernel(kernel.py_func) for kernel in kernels())
    assert len(set(ours)) == len(ours) > 50
    assert ast.literal_eval(printed) == [jit._COMPILER, ours]
