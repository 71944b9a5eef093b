"""An output that cannot be written is refused before the work, in one line, and nothing is lost."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from oracles import AUTO_MPG, TESTS

import parsimon as ps

MODEL = TESTS / "saved" / "cars-v1.json"
OUTPUTS = [
    (["select"], ["--target", "mpg", "--save"]),
    (["select"], ["--target", "mpg", "--report"]),
    (["fit"], ["--target", "mpg", "--save"]),
    (["fit"], ["--target", "mpg", "--plot"]),
    (["intervals"], ["--target", "mpg", "--plot"]),
    (["predict", str(MODEL)], ["--output"]),
]

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX permissions.")


@pytest.fixture(params=["its folder is read-only", "it is read-only"])
def locked(request, tmp_path, monkeypatch):
    """A file that may not be replaced, and the reason. Afterwards it must be as it was."""
    folder = tmp_path / "out"
    folder.mkdir()
    file = folder / "answer.png"
    file.write_text("precious")
    if "folder" in request.param:
        folder.chmod(0o555)
        if os.geteuid() == 0:
            monkeypatch.setattr(os, "mkdir", as_if_not_root(os.mkdir))
    else:
        file.chmod(0o444)
    yield file, request.param
    folder.chmod(0o755)
    assert list(folder.iterdir()) == [file]
    assert file.read_text() == "precious"


def as_if_not_root(mkdir):
    def bound_by_permissions(path, *arguments):
        if not Path(path).parent.stat().st_mode & 0o200:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        mkdir(path, *arguments)

    return bound_by_permissions


@pytest.mark.parametrize(("command", "options"), OUTPUTS, ids=lambda words: words[-1][-9:])
def test_a_read_only_output_is_refused_before_the_table_is_read(run, locked, command, options):
    file, reason = locked
    outcome = run(file.parent.parent / "absent.csv", *options, str(file), command=command)
    assert outcome == (1, "", f"Error: Cannot write {str(file)!r}: {reason}.\n")


@pytest.mark.parametrize("method", ["save", "report"])
def test_an_answer_does_not_replace_what_is_read_only(locked, method):
    file, reason = locked
    with pytest.raises(ValueError, match=reason):
        getattr(ps.load(MODEL), method)(file)


def test_a_name_that_cannot_be_made_is_refused_first(run, tmp_path):
    link = tmp_path / "link.json"
    link.symlink_to(tmp_path / "gone" / "model.json")
    for path, cause in [(link, errno.ENOENT), (tmp_path / ("x" * 300), errno.ENAMETOOLONG)]:
        _, _, error = run(tmp_path / "absent.csv", "--target", "y", "--save", str(path))
        assert error == f"Error: Cannot write {str(path)!r}: {os.strerror(cause)}.\n"


def test_the_check_leaves_nothing_behind(run, tmp_path):
    _, _, error = run(tmp_path / "absent.csv", "--target", "y", "--save", str(tmp_path / "m.json"))
    assert "Cannot read" in error
    assert not list(tmp_path.iterdir())


def errors_of(arguments, stdout):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-m", "parsimon", *arguments]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=environment)
    assert done.returncode == 1
    return done.stderr.decode().splitlines()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="It needs a full device.")
@pytest.mark.parametrize(
    "arguments",
    [["--version"], ["predict", MODEL, AUTO_MPG], ["select", AUTO_MPG, "--target", "mpg"]],
    ids=["at exit", "as CSV", "as text"],
)
def test_a_full_standard_output_gets_one_line(arguments):
    with open("/dev/full", "w") as full:
        *before, last = errors_of(arguments, full)
    assert last == "Error: Cannot write to standard output: No space left on device."
    assert not [line for line in before if "Error" in line or "Traceback" in line]


def test_a_closed_standard_output_gets_one_line():
    command = ["sh", "-c", '"$0" -m parsimon --version >&-', sys.executable]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: Cannot write to standard output: Bad file descriptor.\n"


def test_a_reader_that_has_left_gets_no_complaint():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        assert errors_of(["--version"], pipe) == []


@pytest.mark.parametrize("command", ["select", "fit"])
def test_the_answer_is_printed_though_the_disk_fills_up(run, tmp_path, monkeypatch, command):
    write_text = Path.write_text

    def full(path, *given, **options):
        if path.name == "model.json":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_text(path, *given, **options)

    monkeypatch.setattr(Path, "write_text", full)
    flags = ["--target", "mpg", "--save", str(tmp_path / "model.json")]
    status, printed, error = run(AUTO_MPG.read_text("utf-8"), *flags, command=command)
    assert status != 0
    assert "No space left" in error
    assert "model_year" in printed
