"""The files that commands write."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from parsimon.runtime.files import check_writable, replacing
from parsimon.tables.read import PARQUET

Panel = tuple[Callable[..., Any], Any]
"""A function of `parsimon.plot`, and what it is to draw."""

_PICTURES = (".png", ".svg", ".pdf")


def check(inputs: Sequence[Path], **outputs: Path | None) -> None:
    """Fail before the work, not after it. The keywords are the names of the options."""
    taken = [(path, "an input") for path in inputs]
    for option, path in outputs.items():
        if path is None:
            continue
        if option == "plot" and path.suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot needs a file name that ends in {', '.join(_PICTURES)}.")
        if not path.parent.is_dir():
            raise ValueError(f"There is no folder {str(path.parent)!r} for --{option}.")
        if path.is_dir():
            raise ValueError(f"--{option} needs a file, and {str(path)!r} is a folder.")
        for other, role in taken:
            if _would_spoil(path, other):
                raise ValueError(f"--{option} would overwrite {str(other)!r}, which is {role}.")
        check_writable(path)
        taken.append((path, f"also --{option}"))


def _would_spoil(output: Path, other: Path) -> bool:
    """Whether it is the other by any name, or would be read as a part of that folder."""
    if output.exists() and other.exists() and output.samefile(other):
        return True
    is_inside = output.resolve().is_relative_to(other.resolve())
    return is_inside and (output.suffix.lower() in PARQUET or not other.is_dir())


def save_picture(file: Path, panels: Sequence[Panel]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.5 * len(panels), 4.5), layout="constrained")
    for place, (draw, subject) in enumerate(panels, 1):
        draw(subject, ax=figure.add_subplot(1, len(panels), place))
    with replacing(file) as draft:
        figure.savefig(draft, dpi=130)
