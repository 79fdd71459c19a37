"""Spreadsheets: opening one, and choosing the sheet that has the table."""

import zipfile
import zlib
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.grid import table_in
from fewlabel.tables.header import HEADER_SEARCH
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source
from fewlabel.tables.values import Cell, as_cell, fold
from fewlabel.tables.workbooks.excel import ExcelBook
from fewlabel.tables.workbooks.far_cells import with_sparse_sheets_listed
from fewlabel.tables.workbooks.ods import OdsBook
from fewlabel.tables.workbooks.sheet import Sheet

LARGEST_SHEET = 2**31  # The most bytes that a workbook may unpack to.
DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, LookupError, OverflowError, RuntimeError, ValueError)
Book = ExcelBook | OdsBook


def read_workbook(path: Path, reading: Reading) -> Source:
    from python_calamine import CalamineError

    try:
        book, has_comments = _open(path)
        sheet, others = _choose(book, path, reading)
    except FewlabelError:
        raise
    except (CalamineError, *DAMAGE) as error:
        raise FewlabelError(f"{path.name} is not a readable spreadsheet: {error}") from error
    grid = ((line, list(map(_cell, row))) for line, row in sheet.grid())
    source = table_in(grid, path, reading)
    if has_comments or sheet.has_comments:
        source.notes.append("The comments on cells were left out.")
    if others:
        advice = "" if reading.sheet else " To read another, pass --sheet NAME."
        source.notes.append(f"Read the sheet {sheet.name!r}, and left out {listing(others)}.{advice}")
    return source


def _open(path: Path) -> tuple[Book, bool]:
    """Open the workbook by its content, whatever its name ends in, and say whether it has a file of comments."""
    if not zipfile.is_zipfile(path):
        return ExcelBook(path.read_bytes()), False
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > LARGEST_SHEET:
            raise FewlabelError(f"{path.name} unpacks to more than 2 GiB, which is the limit. Save it as CSV.")
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as content:
                return OdsBook(content), False
        has_comments = any("comment" in name.casefold() for name in archive.namelist())
        return ExcelBook(with_sparse_sheets_listed(archive) or path.read_bytes()), has_comments


def _choose(book: Book, path: Path, reading: Reading) -> tuple[Sheet, list[str]]:
    """Return the sheet to read, and the names of the others that may hold something."""
    visible, empty = [name for name in book.names if name not in book.hidden], set()
    candidates = [_named(book, path, reading.sheet)] if reading.sheet else visible

    def rank(sheet: Sheet) -> tuple[bool, int]:
        top = {fold(str(cell)) for _, cells in islice(sheet.rows(), HEADER_SEARCH) for cell in cells.values()}
        if not top:
            empty.add(sheet.name)
        return {*map(fold, reading.expected)} <= top, sheet.counts.total()

    chosen = max(map(book.sheet, candidates), key=rank, default=None)
    others = [name for name in book.names if name not in empty]
    if chosen is None or chosen.name in empty:
        subject = f"The sheet {chosen.name!r} of {path.name}" if chosen and others else path.name
        advice = f" Pass --sheet with one of {listing(others, 20)}." if others else ""
        raise FewlabelError(f"{subject} is empty.{advice}")
    return chosen, [name for name in others if name != chosen.name]


def _named(book: Book, path: Path, wanted: str) -> str:
    matches = [wanted] if wanted in book.names else [name for name in book.names if fold(name) == fold(wanted)]
    if len(matches) != 1:
        raise FewlabelError(f"{path.name} has no sheet {wanted!r}. Pass --sheet with one of {listing(book.names, 20)}.")
    return matches[0]


def _cell(value: object) -> Cell:
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else as_cell(value)  # A spreadsheet stores every number as a float.
