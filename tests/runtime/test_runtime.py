"""Compiling, importing, threads and forks."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_array_equal
from oracles import TESTS, draw
from threadpoolctl import threadpool_info, threadpool_limits

import parsimon as ps
from parsimon.runtime import progress, threads
from parsimon.runtime.openmp import on_a_new_thread

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def run_python(code, timeout=200, **environment):
    preamble = "import parsimon as ps; from oracles import *\n"
    done = subprocess.run(
        [sys.executable, "-c", preamble + code],
        env=os.environ | environment,
        cwd=TESTS,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def ask(question, **settings):
    """With real pools in BLAS and OpenMP, whatever this process was given."""
    pools = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], "2")
    return run_python(f"from in_a_process import *\n{question}", **settings, **pools)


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


def test_it_works_where_no_folder_is_writable(tmp_path):
    """Kernels can do without a cache, and fits write nothing else; see the test of forks."""
    (tmp_path / "file").touch()  # Permissions do not bind root, but no folder can be in a file.
    assert int(run_python(COUNT_COMPILES, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache"))) > 0


def test_importing_and_help_load_nothing_heavy():
    code = """
import sys, parsimon.cli
parsimon.cli.app(["fit", "--help"], standalone_mode=False)
print([name for name in ("numpy", "numba", "sklearn", "pandas") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\n[]\n")


@needs_fork
def test_every_estimator_fits_alike_after_a_fork_and_writes_only_its_kernels():
    assert ask("print(faults_of_each_estimator())", timeout=900) == "[]"


@needs_fork
def test_every_reduction_is_alike_after_a_fork():
    assert ask("print(faults_of_each_reduction())") == "[]"


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal.")
def test_ctrl_c_stops_a_job_on_a_new_thread():
    assert ask("interrupt_a_job_on_a_new_thread()") == "1"


@pytest.mark.parametrize("limit", [1, 3])
def test_a_new_thread_has_the_callers_limit_on_openmp_and_hands_back_errors(limit):
    with threadpool_limits(limit, "openmp"):
        assert on_a_new_thread(threadpool_info) == threadpool_info()
    with pytest.raises(ZeroDivisionError):
        on_a_new_thread(lambda: 1 / 0)


@needs_fork
@pytest.mark.skipif(joblib.cpu_count() < 2 or not threadpool_info(), reason="needs a BLAS pool")
def test_what_one_thread_holds_is_not_left_held_for_others_or_for_a_child():
    assert ask("print(faults_of_overlapping_fits() + faults_of_a_fork_while_compiling())") == "[]"


def test_a_thread_can_fit_after_the_main_one_has_ended():
    assert ask("fit_once_the_main_thread_has_ended()") == "True"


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
