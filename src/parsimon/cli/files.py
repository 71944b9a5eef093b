"""What commands read and write."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from parsimon.cli import streaming
from parsimon.cli.terminal import stage
from parsimon.runtime.files import replacing
from parsimon.tables import Encoded, encode, read_table
from parsimon.tables.read import PARQUET, labels
from parsimon.tables.write import beside, write_csv

Panel = tuple[Callable[..., Any], Any]
"""A function of `parsimon.plot`, and what it is to draw."""

_PICTURES = (".png", ".svg", ".pdf")


def read(options: dict[str, Any], keep_empty: bool = False) -> pd.DataFrame:
    with stage("Reading"):
        return read_table(options["file"], options["sheet"], options["encoding"], keep_empty)


def read_encoded(options: dict[str, Any]) -> Encoded:
    """The table that a command's options describe."""
    if streaming.is_wanted(options):
        return streaming.read_encoded(options)
    lists = options["factor"] or [], options["ignore"] or []
    return encode(
        read(options), options["target"], *lists, options.get("family"), options["positive"]
    )


def check_outputs(inputs: Sequence[Path], **outputs: Path | None) -> None:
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
            is_linked = path.exists() and other.exists() and path.samefile(other)
            is_inside = path.resolve().is_relative_to(other.resolve())
            if is_linked or (is_inside and (path.suffix.lower() in PARQUET or not other.is_dir())):
                raise ValueError(f"--{option} would overwrite {str(other)!r}, which is {role}.")
        taken.append((path, f"also --{option}"))


def write_beside(
    results: pd.DataFrame, table: pd.DataFrame, names: list[str], options: dict[str, Any]
) -> None:
    """Write results after these columns of the table, or if there are none its row numbers."""
    typed = labels(table, names, options["file"], options["encoding"])
    write_csv([beside(results, typed)], options["output"])


def save_picture(file: Path, panels: Sequence[Panel]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.5 * len(panels), 4.5), layout="constrained")
    for place, (draw, subject) in enumerate(panels, 1):
        draw(subject, ax=figure.add_subplot(1, len(panels), place))
    with replacing(file) as draft:
        figure.savefig(draft, dpi=130)
