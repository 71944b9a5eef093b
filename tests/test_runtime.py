"""Compiling, importing, threads and forks."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from oracles import TESTS, draw
from threadpoolctl import threadpool_info

import parsimon as ps
from parsimon.runtime import progress, threads


def run_python(code, **environment):
    preamble = "import parsimon as ps; from oracles import *\n"
    done = subprocess.run(
        [sys.executable, "-c", preamble + code],
        env=os.environ | environment,
        cwd=TESTS,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


COUNT_COMPILES = """
from parsimon.runtime.jit import on_compile
compiles = []
with on_compile(lambda: compiles.append(1)):
    X, y = draw(30, 100)
    path = ps.Lasso().fit(X, y).path_
assert kkt_violation(X, y, path.coef, path.alphas) < 1e-10
print(len(compiles))
"""


def test_a_long_fit_draws_a_bar_only_on_a_screen(monkeypatch, capsys, base):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    ps.BayesianLasso().fit(*base)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "has_screen", lambda: True)
    ps.BayesianLasso().fit(*base)
    assert "100%" in capsys.readouterr().err


def test_a_second_process_compiles_nothing(tmp_path):
    # A generic processor also exercises the product's narrow tile.
    environment = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    assert int(run_python(COUNT_COMPILES, **environment)) > 0
    assert int(run_python(COUNT_COMPILES, **environment)) == 0


def test_it_works_where_no_folder_is_writable():
    # Permissions do not bind root, so refuse the probe that Numba writes to each folder.
    refuse = """
import tempfile
def refuse(*arguments, **settings): raise PermissionError
tempfile.TemporaryFile = refuse
"""
    assert int(run_python(refuse + COUNT_COMPILES)) > 0


def test_importing_and_help_load_nothing_heavy():
    code = """
import sys, parsimon.cli
parsimon.cli.app(["fit", "--help"], standalone_mode=False)
print([name for name in ("numpy", "numba", "sklearn", "pandas") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\n[]\n")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_as_its_parent_did():
    code = """
import os
X, y = draw(100, 6000)
parent = ps.Lasso().fit(X, y).tuning_.score
if os.fork() == 0:
    os._exit(7 if (ps.Lasso().fit(X, y).tuning_.score == parent).all() else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code) == "7"


@pytest.mark.parametrize("shape", [(4000, 100), (100, 4000)])
def test_concurrent_fits_equal_a_serial_one_and_restore_blas(shape):
    X, y = draw(*shape)
    serial, before = ps.Lasso().fit(X, y).tuning_.score, threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for score in pool.map(lambda _: ps.Lasso().fit(X, y).tuning_.score, range(4)):
            assert_array_equal(score, serial)
    assert threadpool_info() == before


def test_an_error_in_any_thread_reaches_the_caller():
    with threads.limit(2), pytest.raises(ZeroDivisionError):
        threads.run(lambda k: 1 / (k - 5), range(50), work=1e9)


def test_only_the_outermost_task_reports_progress():
    reports = []
    with progress.reporting_to(reports.append):
        ps.Lasso(cv=4).fit(*draw(100, 4000))
    assert sum(reports) == pytest.approx(1)
    assert reports[-5:] == pytest.approx([0.2] * 4 + [0])
