"""A cluster that cannot do the work ends the command in one line. All of them are on loopback."""

import json
import logging
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil
import pytest
from dask import delayed
from distributed import get_client
from oracles import AUTO_MPG, TESTS

import parsimon as ps
from parsimon.cli import cluster

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")


class Nodes:
    """Dask's processes, each started by the manual's command with its addresses made loopback."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def start(self, role, *options, package=None):
        """``package`` is the source of a parsimon that hides the real one from this process."""
        manual = (TESTS.parent / "docs" / "large-data.md").read_text("utf-8")
        command = re.search(rf"^dask {role} .*", manual, re.MULTILINE)[0]
        command = re.sub(r"10\.0\.0\.\d+", "127.0.0.1", command).replace(":8787", ":0")
        assert "--host 127.0.0.1 --dashboard-address 127.0.0.1:" in command
        if role == "worker":
            command = re.sub(r"tcp://\S+", self.address, command)
        folder = self.folder / str(len(self.processes))
        folder.mkdir()
        if package:
            (folder / "parsimon.py").write_text(package)
        process = subprocess.Popen(
            [sys.executable, "-m", *shlex.split(command), *options],
            cwd=folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.processes.append(process)
        return process

    def scheduler(self, package=None):
        file = self.folder / "scheduler.json"
        process = self.start("scheduler", "--port=0", f"--scheduler-file={file}", package=package)
        while not (file.exists() and file.read_text().endswith("}")):
            assert process.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        return process

    def worker(self, package=None):
        return self.start("worker", "--nthreads=1", package=package)


def kill(process, how=signal.SIGKILL):
    """With its children, so that no nanny is left to replace a worker."""
    if process.poll() is None:
        os.killpg(process.pid, how)


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 120)  # A busy machine starts workers slowly.
    nodes = Nodes(tmp_path)
    yield nodes
    for process in nodes.processes:
        kill(process)
        process.wait()
    logging.disable(logging.NOTSET)


@contextmanager
def failing(nodes, message):
    with pytest.raises(ValueError, match=message), cluster.connected(nodes.address):
        yield


def wait_while(action):
    """Wait for a task that outlasts the test, and act once it has been sent."""
    threading.Timer(0.5, action).start()
    delayed(time.sleep)(120).compute()


def test_the_manuals_commands_listen_only_where_they_are_told(nodes):
    processes = [psutil.Process(node.pid) for node in (nodes.scheduler(), nodes.worker())]
    with cluster.connected(nodes.address):
        assert delayed(os.getpid)().compute() != os.getpid()
    processes += processes[1].children(recursive=True)
    sockets = [socket for process in processes for socket in process.net_connections()]
    hosts = [socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN]
    assert len(hosts) >= 5  # the scheduler, the nanny, the worker and two status pages
    assert set(hosts) == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("role", "package", "fault"),
    [
        ("scheduler", "raise ImportError", "cannot import parsimon"),
        ("worker", "raise ImportError", "cannot import parsimon"),
        ("worker", "__version__ = '0.0.1'", f"has parsimon 0.0.1 .* parsimon {ps.__version__}"),
    ],
)
def test_a_node_without_our_version_is_named(nodes, run, role, package, fault):
    nodes.scheduler(package if role == "scheduler" else None)
    if role == "worker":
        nodes.worker(package)
    status, out, error = run(AUTO_MPG, "--target", "mpg", "--scheduler", nodes.address)
    assert (status, out) == (1, "")
    assert re.fullmatch(rf"Error: The {role} at tcp://127.0.0.1:\d+ {fault}.*\n", error)


def test_a_worker_that_joins_later_is_checked_too(nodes):
    nodes.scheduler()
    nodes.worker()
    with failing(nodes, "worker at .* cannot import parsimon"):
        wait_while(lambda: nodes.worker("raise ImportError"))


def test_the_wait_for_a_worker_ends(nodes, monkeypatch):
    nodes.scheduler()
    worker = nodes.worker()
    with failing(nodes, "has no workers"):
        monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
        wait_while(lambda: kill(worker))
    with pytest.raises(ValueError, match="has no workers"), cluster.connected(nodes.address):
        pytest.fail("The work began with no worker.")


@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM"])
def test_a_scheduler_that_dies_ends_the_command_in_one_line(nodes, how):
    scheduler = nodes.scheduler()
    nodes.worker()
    options = "--target", "origin", "--positive", "usa", "--scheduler", nodes.address
    command = [sys.executable, "-m", "parsimon", "select", AUTO_MPG, *options]
    with cluster.connected(nodes.address):
        child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while child.poll() is None and not any(get_client().processing().values()):
            time.sleep(0.01)
    kill(scheduler, signal.Signals[how])
    lines = child.communicate(timeout=60)[1].splitlines()
    lines = [line for line in lines if not re.fullmatch(r"\w+: \d+%|Compiling .*", line)]
    assert lines == [f"Error: The connection to the scheduler at {nodes.address} was lost."]


def test_the_wait_for_a_silent_scheduler_ends(nodes, monkeypatch):
    scheduler = nodes.scheduler()
    nodes.worker()
    with failing(nodes, "connection to the scheduler at .* was lost"):
        monkeypatch.setattr(cluster, "_SILENT_SECONDS", 1)
        wait_while(lambda: kill(scheduler, signal.SIGSTOP))


def test_an_error_of_the_work_is_its_own_and_a_deadly_task_is_explained(nodes, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    nodes.scheduler()
    nodes.worker()
    with failing(nodes, "invalid literal"):
        get_client().submit(int, "x").result()
    with failing(nodes, "keep dying"):
        delayed(os._exit)(1).compute()
