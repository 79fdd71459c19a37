"""Writing rows to a file, in the format that its name asks for."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.tables.references import write_ris
from fewlabel.tables.source import Cell, as_text
from fewlabel.terminal import printable

Rows = Iterable[list[Cell]]
# Leading apostrophes are part of the match, so that `unguard` can tell ours from the user's own.
FORMULA = re.compile(r"'*\s*[=+\-@]")
PLAIN_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?|[-+]")
SHEET_ROWS, SHEET_CELL = 1_048_576, 32_767
PARQUET_PAGE = 4096


def guard(cell: Cell) -> str:
    """Return the cell as text, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if not isinstance(cell, str):
        return as_text(cell)
    return "'" + cell if not cell[:1].isalnum() and FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell) else cell


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def write(path: Path | None, columns: list[str], rows: Rows) -> None:
    """Write the rows to `path`, or as CSV to standard output if there is no path."""
    if path is None:
        _write_csv(sys.stdout, columns, rows)
        return
    writer = writer_for(path)
    with replacing(path) as draft:
        writer(draft, columns, rows)


def writer_for(path: Path) -> Callable[[Path, list[str], Rows], None]:
    if (writer := WRITERS.get(path.suffix.lower() or ".csv")) is None:
        raise FewlabelError(f"Cannot write {path.name}. Give a name that ends in {', '.join(WRITERS)}.")
    return writer


def _write_csv(file: TextIO, columns: list[str], rows: Rows, separator: str = ",") -> None:
    spell = (lambda cell: printable(guard(cell))) if file.isatty() else guard
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(map(spell, columns))
    writer.writerows(map(spell, row) for row in rows)


def _delimited(path: Path, columns: list[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        _write_csv(file, columns, rows, "\t" if path.suffix.lower() == ".tsv" else ",")


def _json(path: Path, columns: list[str], rows: Rows) -> None:
    start, between, end = ("[\n", ",\n", "\n]\n") if path.suffix.lower() == ".json" else ("", "\n", "\n")
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(start)
        for number, row in enumerate(rows):
            record = json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)
            file.write(between + record if number else record)
        file.write(end)


def _parquet(path: Path, columns: list[str], rows: Rows) -> None:
    import polars

    def series(cells: Sequence[Cell]) -> polars.Series:
        types = set(map(type, cells)) - {type(None)}
        if types in (set(), {str}, {int}, {float}, {int, float}, {bool}, {list}, {dict}):
            return polars.Series(values=cells, strict=False)
        return polars.Series(values=[None if cell is None else as_text(cell) for cell in cells])

    def joined(parts: list[polars.Series]) -> polars.Series:
        if len(types := {part.dtype for part in parts} - {polars.Null()}) > 1:
            return series([cell for part in parts for cell in part.to_list()])
        kind = types.pop() if types else polars.String()
        return polars.concat([polars.Series(dtype=kind), *(part.cast(kind) for part in parts)])

    # Rows are packed a page at a time, since as Python objects they take many times the memory.
    remaining, packed = iter(rows), [list[polars.Series]() for _ in columns]
    while page := list(islice(remaining, PARQUET_PAGE)):
        for parts, cells in zip(packed, zip(*page, strict=True), strict=True):
            parts.append(series(cells))
    polars.DataFrame(dict(zip(columns, map(joined, packed), strict=True))).write_parquet(path)


def _workbook(path: Path, columns: list[str], rows: Rows) -> None:
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet, text_format = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([columns], rows)):
            for column, cell in enumerate(row):
                if number >= SHEET_ROWS or (isinstance(cell, str) and len(cell) > SHEET_CELL):
                    raise FewlabelError(
                        f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_CELL:,} characters per cell. Write CSV instead."
                    )
                if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
                    sheet.write(number, column, cell)
                elif cell not in (None, ""):
                    sheet.write_string(number, column, as_text(cell), text_format)


WRITERS = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".json": _json,
    ".jsonl": _json,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".ris": write_ris,
}
