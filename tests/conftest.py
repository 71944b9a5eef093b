import sys

import numpy as np
import pytest
from hypothesis import settings
from oracles import base_case
from scipy import sparse

from parsimon.cli import main
from parsimon.designs import memory

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def base():
    return base_case()


@pytest.fixture(params=["moments", "rows-C", "rows-F", "sparse", "sparse-moments"])
def held(request, monkeypatch):
    """Convert X so that it reaches each design, whatever its shape would choose."""
    monkeypatch.setattr(memory, "_should_reduce", lambda *shape: "moments" in request.param)
    if "sparse" in request.param:
        return sparse.csc_array
    return np.asfortranarray if request.param == "rows-F" else np.ascontiguousarray


@pytest.fixture(params=["auto", "cd"])
def solver(request):
    return request.param


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(content, *options, command="fit"):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / ("table.csv.gz" if content[:2] == b"\x1f\x8b" else "table.csv")
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        monkeypatch.setattr(
            sys, "argv", ["parsimon", *np.atleast_1d(command).tolist(), str(path), *options]
        )
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run
