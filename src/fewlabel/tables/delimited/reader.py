"""CSV and TSV files, and text files with one item per line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.errors import FewlabelError
from fewlabel.tables.delimited.dialect import find_dialect, numbered_rows
from fewlabel.tables.delimited.quoting import NO_SEPARATOR, Block, blocks_in
from fewlabel.tables.grid import NumberedFrame, head_of, table_under
from fewlabel.tables.header import SAMPLE, SURE, Header, Row, find_header, header_score
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source, check_width, rows_equal, text_encoding
from fewlabel.tables.values import fold

START_CHARACTERS = 2**19
FEW_SPANS = 20  # Cells with line breaks are worth a word if under one in this many has any.


def read_delimited(path: Path, reading: Reading) -> Source:
    with path.open(encoding=text_encoding(path), newline="") as file:
        dialect = find_dialect(_start_of(file), path.name, reading)
        file.seek(0)
        blocks = blocks_in(file, dialect.separator, dialect.has_quoting)
        first = next(blocks, Block(b"", dialect.separator))
        head = head_of(numbered_rows(first), reading)[1]
        header = find_header(_with_row_names(head, dialect.separator), path.name, reading)
        body = _Body(path.name, header, reading)
        source = table_under(header, body.frames(chain([first], blocks)), path, reading)
    return replace(source, is_plain_text=True, notes=[*dialect.notes, *source.notes, *body.notes.values()])


def read_lines(path: Path, reading: Reading) -> Source:
    encoding = text_encoding(path)
    with path.open(encoding=encoding) as file:
        start = file.read(START_CHARACTERS).removesuffix("\n").split("\n")[:SAMPLE]
    first_cells = {fold(cell.strip(' "')) for line in start for cell in re.split("[,;|\t]", line)}
    has_header = len(reading.expected) > 1 and not first_cells.isdisjoint(map(fold, reading.expected))
    has_tabs = sum("\t" in line for line in start) > 0.9 * len(start)  # Spreadsheets save such tables as .txt.
    if has_header or has_tabs or _is_table(start) or reading.separator is not None or reading.header_lines:
        return read_delimited(path, reading)
    with path.open(encoding=encoding) as file:
        numbered = [(number, line.rstrip("\n")) for number, line in enumerate(file, 1) if line.strip()]
    return Source(["text"], [[line] for _, line in numbered], path, [number for number, _ in numbered])


def _start_of(file: TextIO) -> str:
    """Read the first lines, and no part of a cell in quotes that goes on below them."""
    start = file.read(START_CHARACTERS) + file.readline()
    if len(start) < START_CHARACTERS or not len((block := Block(start.encode(), NO_SEPARATOR)).last_lines):
        return start
    return block.data[: block.breaks[block.last_lines[-1]] + 1].decode()


def _is_table(lines: list[str]) -> bool:
    """Say whether some separator cuts all lines alike, and the first one into names."""
    tables = ([line.split(separator) for line in lines if line.strip()] for separator in ",;|")
    even = (rows for rows in tables if len(rows) > 2 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1)
    return any(header_score(rows[0], rows[1:]) >= SURE for rows in even)


def _with_row_names(head: list[tuple[int, Row]], separator: str) -> list[tuple[int, Row]]:
    """R writes a name before each row, and no cell above those in the header."""
    if len(head) < 3:
        return head
    (line, names), rows = head[0], [row for _, row in head[1:]]
    starts = [row[0] for row in rows]
    are_names = len(set(starts)) == len(rows) if separator == "\t" else starts[:2] == ["1", "2"]
    is_short = len(names) > 1 and all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows)
    return [(line, ["", *names]), *head[1:]] if are_names and is_short else head


class _Body:
    """The rows under a header, with a check that none has been merged with another."""

    def __init__(self, name: str, header: Header, reading: Reading) -> None:
        self._name, self._header, self._reading = name, header, reading
        self._width = check_width(len(header.names))
        self.notes: dict[str, str] = {}  # There is one note for each kind of doubt.

    def frames(self, blocks: Iterator[Block]) -> Iterator[NumberedFrame]:
        line = 1
        for block in blocks:
            lines = line + block.first_lines
            skipped = int(np.searchsorted(lines, self._header.first_line))
            frame = self._fitted(_parsed(block, self._width).slice(skipped), block, lines, skipped)
            self._check_strays(block, line)
            if self._reading.quotes is None:
                self._check_spans(block, frame, line, skipped)
            yield lines[skipped:], frame
            line += len(block.breaks)

    def _fitted(self, frame: pl.DataFrame, block: Block, lines: Ints, skipped: int) -> pl.DataFrame:
        if frame.width == self._width:
            return frame
        if len(wide := np.delete(np.arange(frame.height), rows_equal(frame[:, self._width :], ())) + skipped):
            raise FewlabelError(
                f"{self._name}, line {lines[wide[0]]} has {block.widths[wide[0]]} cells but the header has "
                f"{self._width}. Put quotes around a value that holds the separator. "
                "If each line is one text, pass --separator none."
            )
        return frame[:, : self._width]

    def _check_strays(self, block: Block, line: int) -> None:
        for stray in (stray for stray in block.strays if line + stray >= self._header.first_line):
            problem = f'{self._name}, line {line + stray}: a quote (") is never closed'
            if block.widths[np.searchsorted(block.last_lines, stray)] != self._width:
                raise FewlabelError(f"{problem}. Close it, or double it.")
            self.notes.setdefault("stray", f"{problem}, so it is read as a part of the text.")

    def _check_spans(self, block: Block, frame: pl.DataFrame, line: int, skipped: int) -> None:
        """Two typed quotes can look like one cell with line breaks. Then each of its lines is a row like the others."""
        firsts, lasts = block.first_lines[skipped:], block.last_lines[skipped:]
        if not len(spans := np.flatnonzero(lasts > firsts)):
            return
        misfits = np.r_[0, np.cumsum(block.line_widths != self._width)]
        for row in spans[misfits[lasts[spans] + 1] == misfits[firsts[spans]]][:SAMPLE].tolist():
            problem = f"In {self._name}, quotes make one row of lines {line + firsts[row]} to {line + lasts[row]}"
            advice = "If the quotes are a part of the texts, pass --no-quotes"
            lines = [block.line(one).split(block.separator) for one in range(firsts[row], lasts[row] + 1)]
            beside = [index for index, cell in enumerate(lines[0]) if not cell.startswith('"')]
            if block.separator == "\t" or _are_like_others(lines, beside, frame, row):
                raise FewlabelError(f"{problem}, but each looks like a row by itself. {advice}, or else --quotes.")
            if FEW_SPANS * (len(spans) - 1) < frame.height and all(line[i].strip() for line in lines for i in beside):
                self.notes.setdefault("span", f"{problem}. {advice}.")


def _are_like_others(lines: list[list[str]], columns: list[int], frame: pl.DataFrame, row: int) -> bool:
    """Say whether more than one of the lines has cells like other rows', in those columns that follow a pattern."""
    others = frame.slice(max(row - SAMPLE, 0), 2 * SAMPLE)
    shapes = {index: set(others.to_series(index).str.replace_all(r"\d+", "0")) for index in columns}
    patterns = {index: usual for index, usual in shapes.items() if len(usual) <= max(others.height / 2, 2)}
    cells = [(usual, re.sub(r"\d+", "0", line[index].strip())) for line in lines for index, usual in patterns.items()]
    fitting = sum(bool(cell) and cell in usual for usual, cell in cells)
    return fitting > len(patterns) and fitting >= 0.8 * sum(bool(cell) for _, cell in cells)


def _parsed(block: Block, width: int) -> pl.DataFrame:
    """Read every cell as text. There are more columns than `width` if some row has more cells."""
    try:
        frame = _read_block(block, width)
    except pl.exceptions.ComputeError:
        frame = _read_block(block, check_width(int(block.widths.max())))
    assert frame.height == len(block.last_lines)
    return frame.fill_null("")


def _read_block(block: Block, width: int) -> pl.DataFrame:
    separator, quote = block.separator, '"' if block.has_quoting else None
    names = separator.join(map(str, range(width))).encode()  # Under a header, Polars keeps even a first empty line.
    return pl.read_csv(names + b"\n" + block.unpadded(), separator=separator, quote_char=quote, infer_schema=False)
