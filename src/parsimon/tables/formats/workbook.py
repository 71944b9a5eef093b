"""A sheet of a workbook."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parsimon.tables.cells.column import spelt
from parsimon.tables.formats import layout, packed
from parsimon.tables.formats.options import ReadOptions, check_size

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

type Merged = list[tuple[tuple[int, int], tuple[int, int]]]  # the first and last cell of each


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    import python_calamine as calamine

    try:
        with packed.opened(path) as file:
            source = BytesIO(file.read())
        with calamine.CalamineWorkbook.from_filelike(source) as book:
            has_merges = packed.suffix_of(path) != ".ods"  # that can be read
            sheet = _chosen(book, path, options.sheet, has_merges)
            check_size(path, (sheet.total_height + 1) * (sheet.total_width + 1), "cells")
            grid = np.array(sheet.to_python(skip_empty_area=False, empty_as_none=True), object)
            merged = sheet.merged_cell_ranges if has_merges else []
    except calamine.CalamineError as error:
        raise ValueError(f"{path} is not a workbook that can be read: {error}.") from None
    grid[grid == ""] = None
    return from_grid(grid, merged, path, options)


def _chosen(book: Any, path: Path, wanted: str | None, has_merges: bool) -> Any:
    """The one sheet with a table. A hidden one counts only if it is asked for."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    visible = [own.name for own in sheets if own.visible == SheetVisibleEnum.Visible]
    asked = visible
    if wanted is not None:
        asked = [own.name for own in sheets if own.name.casefold() == wanted.strip().casefold()]
    loaded = (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in asked)
    narrowest = 2 if len(asked) > 1 else 1  # Beside other sheets, one column is a remark.
    found = [s for s in loaded if s.height > 1 and s.width >= narrowest]
    if len(found) != 1:
        where = f" in a sheet {wanted!r}" if wanted else ""
        fault = "several tables" if found else f"no table{where}"
        raise ValueError(f"{path} has {fault}; name one of {', '.join(visible)} with --sheet.")
    return found[0]


def _text(rows: np.ndarray) -> list[list[str]]:
    return [["" if cell is None else spelt(cell).strip() for cell in row] for row in rows]


def from_grid(grid: np.ndarray, merged: Merged, path: Path, options: ReadOptions) -> pd.DataFrame:
    """The table among some cells, of which the empty are None."""
    top = int(pd.notna(grid).any(axis=1).argmax())
    head = _text(grid[top : top + layout.HEAD_ROWS])
    at = top + ((layout.find_header(head) or 0) if options.header else layout.first_data(head))
    width = int(pd.notna(grid[at:]).any(axis=0).sum())
    for (row, column), (last_row, last_column) in merged:
        if row < grid.shape[0] and column < grid.shape[1]:
            # Across the header or half the table it is a heading or a remark, and no value.
            is_value = row > at and 2 * (last_column - column) < width
            stop = last_column if is_value else column
            grid[row : last_row + 1, column : stop + 1] = grid[row, column]
    grid = grid[at:, pd.notna(grid[at:]).any(axis=0)]
    if options.transpose:
        grid, at = grid[pd.notna(grid).any(axis=1)].T, 0
    names, skipped, notes = layout.made_up(grid.shape[1]), 0, list[str]()
    if options.header:
        names = _text(grid[:1])[0]
        if not options.every_row:
            layout.check_header(names, str(path))
        count, notes = layout.subheaders(
            _text(grid[1 : layout.HEAD_ROWS]), at + 2, options.every_row
        )
        skipped = 1 + count
    body = pd.DataFrame(grid[skipped:], range(at + skipped + 1, at + len(grid) + 1), dtype=object)
    body = layout.without_footer(layout.noted(body, notes), options.every_row)
    table = layout.without_headers(layout.named(body, names, str(path)))
    is_last = layout.at_end(layout.empty_rows(table))
    return layout.without_empty(table, is_last if options.every_row else None).infer_objects()
