"""CSV and TSV files, and text files with one item per line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.tables.grid import SAMPLE, NumberedRow, table_in
from fewlabel.tables.reading import Reading
from fewlabel.tables.references import holds_references, read_references
from fewlabel.tables.source import LONGEST_CELL, Source, fold, read_text

SEPARATORS = "\t;,|"  # Of two that fit equally well, the earlier wins, as it is less likely to be part of a value.
NO_SEPARATOR = "\x1f"


def read_delimited(path: Path, reading: Reading) -> Source:
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL + 1))
    if hint := re.match(r"sep=(.)(?=[\r\n])", text):
        text, separator = text[hint.end() :], hint[1]
    else:
        start = text[: 2 * LONGEST_CELL]
        separator = max([NO_SEPARATOR, *SEPARATORS], key=lambda separator: _fit(start, separator))
    return replace(table_in(_rows(text, separator, path), path, reading), is_plain_text=True)


def read_lines(path: Path, reading: Reading) -> Source:
    if holds_references(text := read_text(path)):
        return read_references(path, reading)
    lines = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
    first_cells = {fold(cell.strip(' "')) for line in lines[:SAMPLE] for cell in re.split("[,;|\t]", line)}
    has_header = len(reading.expected) > 1 and not first_cells.isdisjoint(map(fold, reading.expected))
    if has_header or (sum("\t" in line for line in lines[:SAMPLE]) > 0.9 * len(lines[:SAMPLE])):
        return read_delimited(path, reading)  # Spreadsheets save tab-separated tables as .txt.
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    return Source(["text"], [[lines[number - 1]] for number in numbers], path=path, lines=numbers)


def _reader(text: str, separator: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _fit(text: str, separator: str) -> int:
    """Count the first rows that this separator cuts into the same number of cells, if that is more than one."""
    try:
        widths = [len(row) for row in islice(_reader(text, separator), SAMPLE) if "".join(row).strip()]
    except csv.Error:
        return 0
    table = list(dropwhile(lambda width: width == 1, widths))
    if not table:
        return 0
    agreeing = Counter(width for width in table if width > 1).most_common(1)[0][1]
    if len(table) == len(widths):  # The very first row is split, so it is a header or data.
        return agreeing
    # Otherwise the first row is either a title, or the header of a single column whose values hold this character.
    return agreeing if agreeing > 1 and agreeing >= 0.6 * len(table) and table.count(1) <= 2 + len(table) // 20 else 0


def _rows(text: str, separator: str, path: Path) -> Iterator[NumberedRow]:
    # A line is added after the text. If it ends up inside a cell, a quote was left open.
    reader, line, held = _reader(text + "\n\x1e", separator), 1, None
    try:
        for row in reader:
            if held:
                yield held
            held, line = (line, row), reader.line_num + 1
    except csv.Error as error:
        raise FewlabelError(
            f"{path.name}, line {line}: a cell is longer than {LONGEST_CELL:,} characters, or a quote is never closed."
        ) from error
    if held and held[1] != ["\x1e"]:
        raise FewlabelError(f'{path.name}, line {held[0]}: a quote (") is never closed. Close it, or double it.')
