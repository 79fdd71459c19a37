"""The sheets of an OpenDocument spreadsheet. Calamine would lose its merged cells, and spell out its empty ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from fewlabel.tables.source import LONGEST_CELL
from fewlabel.tables.workbooks.sheet import Merge, Sheet, SparseRow, is_filled

OFFICE, STYLE, TABLE, TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
# A few bytes can repeat a cell or a space without end, so the size of the file is no limit.
MOST_CELLS = 100_000_000
MOST_CHARACTERS = 2**31
LAST_ROW, LAST_COLUMN = 2**24, 2**14  # These are as far as LibreOffice goes.
DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
Run = tuple[range, list[tuple[range, Any]]]  # Some equal rows, and the columns of each value in them.


class OdsBook:
    def __init__(self, content: IO[bytes]) -> None:
        self.hidden: set[str] = set()
        self._sheets: dict[str, Sheet] = {}
        self._cell_count = self._character_count = 0
        self._start_sheet()
        hiding_styles = set()
        for _, element in iterparse(content):
            if element.tag == f"{TABLE}table-row":
                self._add_row(element)
                element.clear()
            elif element.tag == f"{STYLE}style" and element.find(f"*[@{TABLE}display='false']") is not None:
                hiding_styles.add(element.get(f"{STYLE}name"))
            elif element.tag == f"{TABLE}table":
                if name := element.get(f"{TABLE}name"):  # One without a name is the cache of a link.
                    self._sheets[name] = Sheet(name, partial(_rows, self._runs), self._merges, self._has_comments)
                    self.hidden |= {name} if element.get(f"{TABLE}style-name") in hiding_styles else set()
                self._start_sheet()
                element.clear()
        self.names = list(self._sheets)

    def sheet(self, name: str) -> Sheet:
        return self._sheets[name]

    def _start_sheet(self) -> None:
        self._runs: list[Run] = []
        self._merges: list[Merge] = []
        self._height, self._has_comments = 0, False

    def _add_row(self, row: Element) -> None:
        numbers, columns, values = _next_range(self._height, row, "number-rows-repeated"), range(0), []
        self._height = numbers.stop
        for cell in row:
            columns = _next_range(columns.stop, cell, "number-columns-repeated")
            self._has_comments |= cell.find(f"{OFFICE}annotation") is not None
            if not is_filled(value := _value(cell)):
                continue
            if numbers.stop > LAST_ROW or columns.stop > LAST_COLUMN:
                raise ValueError("a cell lies beyond the edge of its sheet")
            self._count(value, len(numbers) * len(columns))
            values.append((columns, value))
            if len(spanned := _next_range(numbers.start, cell, "number-rows-spanned")) > 1:
                self._merges += [Merge(spanned.start, spanned[-1], column) for column in columns]
        if values:
            self._runs.append((numbers, values))

    def _count(self, value: object, repeats: int) -> None:
        self._cell_count += repeats
        self._character_count += repeats * len(value) if isinstance(value, str) else 0
        if self._cell_count > MOST_CELLS or self._character_count > MOST_CHARACTERS:
            raise ValueError(f"it has more than {MOST_CELLS:,} filled cells or 2 GiB of text, which is the limit")


def _rows(runs: list[Run]) -> Iterator[SparseRow]:
    for numbers, values in runs:
        cells = {column: value for columns, value in values for column in columns}
        yield from ((number, cells) for number in numbers)


def _next_range(start: int, element: Element, count_name: str) -> range:
    return range(start, start + max(int(element.get(TABLE + count_name, 1)), 1))


def _value(cell: Element) -> Any:
    with suppress(ValueError, OverflowError):  # A value that Python cannot hold is read as it is shown.
        if (kind := cell.get(f"{OFFICE}value-type")) != "string" and (number := cell.get(f"{OFFICE}value")):
            return float(number)
        if kind == "boolean":
            return cell.get(f"{OFFICE}boolean-value", "").lower() in ("true", "1")
        if moment := cell.get(f"{OFFICE}date-value"):
            return (datetime if "T" in moment else date).fromisoformat(moment)
        if duration := DURATION.fullmatch(cell.get(f"{OFFICE}time-value", "")):
            days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
            span = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds) * (-1 if duration[1] else 1)
            return span if span.days else (datetime.min + span).time()
    return cell.get(f"{OFFICE}string-value") if f"{OFFICE}string-value" in cell.attrib else _shown_text(cell)


def _shown_text(cell: Element) -> str:
    parts, length = [], 0
    for paragraph in cell.findall(f"{TEXT}p"):
        for part in _parts(paragraph):
            parts.append(part)
            if (length := length + len(part)) > LONGEST_CELL:
                raise ValueError(f"a cell is longer than {LONGEST_CELL:,} characters, the limit")
        parts.append("\n")
    return "".join(parts[:-1])


def _parts(element: Element) -> Iterator[str]:
    if element.tag == f"{TEXT}s":
        yield " " * min(int(element.get(f"{TEXT}c", 1)), LONGEST_CELL)
    yield {f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}.get(element.tag, element.text or "")
    for child in element:
        yield from _parts(child)
        yield child.tail or ""
