"""The sheets of an Excel workbook, old or new, as calamine reads them."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from fewlabel.tables.workbooks import far_cells
from fewlabel.tables.workbooks.sheet import Merge, Sheet, SparseRow, is_filled

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


class ExcelBook:
    def __init__(self, data: bytes) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}

    def sheet(self, name: str) -> Sheet:
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
        merges = [Merge(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
        is_listed = any(far_cells.is_address(row[0]) for row in sheet.to_python(nrows=1))
        return Sheet(name, partial(_listed_rows if is_listed else _rows, sheet), merges)


def _rows(sheet: CalamineSheet) -> Iterator[SparseRow]:
    if sheet.start is None:
        return
    # The rows start at the top of the sheet, but their cells start at the first column that is in use.
    for number, row in enumerate(sheet.iter_rows()):
        if row.count("") < len(row) and (cells := _filled(row, sheet.start[1])):
            yield number, cells


def _filled(row: Sequence[object], first_column: int) -> dict[int, object]:
    return {column: value for column, value in enumerate(row, first_column) if is_filled(value)}


def _listed_rows(sheet: CalamineSheet) -> Iterator[SparseRow]:
    if sheet.width == 1:  # None of the listed cells has a value.
        return
    placed = ((*far_cells.place_of(str(address)), value) for address, value in sheet.iter_rows() if is_filled(value))
    for number, cells in groupby(placed, key=lambda cell: cell[0]):
        yield number, {column: value for _, column, value in cells}
