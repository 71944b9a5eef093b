"""A file's bytes, compressed or not, and a message for whatever reading them raises."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
_CODECS[".zstd"] = _CODECS[".zst"]

KNOWN = "CSV, a workbook, Parquet, Stata, SPSS, SAS, ARFF or libsvm"


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (*_CODECS, ".zip")


def suffix_of(path: Path) -> str:
    """The end of the name of the table itself, inside any compression."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return PurePosixPath(_member(archive, path)).suffix.lower()
    return (path.with_suffix("") if is_packed(path) else path).suffix.lower()


def opened(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return archive.open(_member(archive, path))
    return import_module(_CODECS[suffix]).open(path) if suffix in _CODECS else path.open("rb")


def _member(archive: zipfile.ZipFile, path: Path) -> str:
    """Its one file, apart from hidden ones and a page that describes the data."""
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not any(part.startswith((".", "__")) for part in PurePosixPath(member.filename).parts)
        and not PurePosixPath(member.filename).name.lower().startswith(("readme", "licen"))
    ]
    if len(files) != 1:
        raise ValueError(f"{path} holds {len(files)} files; unpack it, and name the table's.")
    if files[0].flag_bits & 1:
        raise ValueError(f"{path} needs a password; unpack it first.")
    return files[0].filename


@contextmanager
def reading(path: Path, encoding: str) -> Iterator[None]:
    """Turn whatever reading this file raises into a message."""
    from compression.zstd import ZstdError

    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding.upper()} text; give its --encoding, such as cp1252 or "
            f"utf-16. If it is no text at all, save it as {KNOWN}."
        ) from None
    except LookupError as error:
        if type(error) is not LookupError:  # A KeyError or an IndexError is no unknown codec.
            raise
        raise ValueError(f"There is no text encoding {encoding!r}.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise ValueError(f"{path} is not a regular table: {cause}.") from None
