"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft of the same name, which takes the place of ``path`` if all goes well."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            yield target
            return
        target = target.resolve()
        with tempfile.TemporaryDirectory(prefix=".parsimon-", dir=target.parent) as folder:
            yield (draft := Path(folder, target.name))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise ValueError(f"Cannot write {str(path)!r}: {error.strerror}.") from None
