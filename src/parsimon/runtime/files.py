"""Writing a file whole or not at all."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft of the same name, which takes the place of ``path`` if all goes well."""
    with _drafting(path) as (draft, target):
        yield draft
        if draft != target:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise what `replacing` would, short of a full disk, and change nothing."""
    with _drafting(path) as (draft, target):
        if draft != target:
            draft.touch()


@contextmanager
def _drafting(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """Yield where to write, and the file that it is meant for."""
    target = Path(path)
    try:
        if target.exists():
            _refuse_read_only(target)
            if not target.is_file():  # A pipe or a device cannot be replaced.
                yield target, target
                return
        target = target.resolve()
        with _folder_beside(target) as folder:
            yield Path(folder, target.name), target
    except OSError as error:
        raise ValueError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from None


def _refuse_read_only(file: Path) -> None:
    """A rename would ignore the file's permissions, and root may write whatever they say."""
    if not (file.stat().st_mode & _ANYONE_WRITES and os.access(file, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")


def _folder_beside(file: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix=".parsimon-", dir=file.parent)
    except PermissionError:
        raise PermissionError(errno.EACCES, "its folder is read-only") from None
