"""The files that keep compiled kernels. None is trusted, and none has to be writable."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_SEAL_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class KernelFile:
    """One kernel for one signature and machine, as ``module.version.name.nbc``.

    ``version`` stands for the content of ``source``, and ``fingerprint`` for all that went into the
    code. The file starts with a hash of that and of its own content, which fails alike for one that
    is stale and one that is damaged. Either is then replaced under the same name.
    """

    folders: Sequence[Path]  # in order of preference
    source: Path
    version: str
    name: str
    fingerprint: str

    def read(self) -> bytes | None:
        for folder in self.folders:
            with suppress(OSError):
                stored = (folder / self._file_name).read_bytes()
                content = stored[_SEAL_BYTES:]
                if stored[:_SEAL_BYTES] == self._seal(content):
                    return content
        return None

    def write(self, content: bytes) -> None:
        """To the first folder that takes it, if any does."""
        for folder in self.folders:
            # Other processes see the file whole or not at all.
            draft = folder / f"{self._prefix}{os.urandom(8).hex()}.nbc"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                self._remove_outdated(folder)
                draft.write_bytes(self._seal(content) + content)
                draft.replace(folder / self._file_name)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()

    @property
    def _prefix(self) -> str:
        return f"{self.source.stem}.{self.version}."

    @property
    def _file_name(self) -> str:
        return f"{self._prefix}{self.name}.nbc"

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self.fingerprint.encode() + content).digest()

    def _remove_outdated(self, folder: Path) -> None:
        """Those of this module's other versions, and of modules that are gone."""
        modules = {file.stem for file in self.source.parent.glob("*.py")} - {self.source.stem}
        for file in folder.glob("*.nb[ci]"):
            if file.name.partition(".")[0] not in modules and not file.name.startswith(
                self._prefix
            ):
                with suppress(OSError):
                    file.unlink()
