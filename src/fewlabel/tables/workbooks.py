"""Spreadsheets."""

import zipfile
from pathlib import Path

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.grid import HEADER_SEARCH, table_in
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source, as_cell, fold

LARGEST_SHEET = 2**31  # The most bytes that a workbook may unpack to.


def read_workbook(path: Path, reading: Reading) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    has_comments = False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            has_comments = any("comment" in name.casefold() for name in archive.namelist())
            if sum(part.file_size for part in archive.infolist()) > LARGEST_SHEET:
                raise FewlabelError(f"{path.name} unpacks to more than 2 GiB, which is the limit. Save it as CSV.")
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened}
    except CalamineError as error:
        raise FewlabelError(f"{path.name} is not a readable spreadsheet: {error}") from error

    def rank(name: str) -> tuple[bool, int]:
        top = {fold(str(cell)) for row in sheets[name][:HEADER_SEARCH] for cell in row}
        return {*map(fold, reading.expected)} <= top, sum(map(len, sheets[name]))

    chosen = max(sheets, key=rank)
    # A spreadsheet stores every number as a float.
    grid = (
        [int(cell) if isinstance(cell, float) and cell.is_integer() else as_cell(cell) for cell in row]
        for row in sheets[chosen]
    )
    source = table_in(enumerate(grid, 1), path, reading)
    if has_comments:
        source.notes.append("The comments on cells were left out.")
    if others := [name for name in book.sheet_names if sheets.get(name, True) and name != chosen]:
        source.notes.append(f"Read the sheet {chosen!r}, and left out {listing(others)}.")
    return source
