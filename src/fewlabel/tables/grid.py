"""The items under a header, without the empty rows, repeated headers and totals that people put among them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.errors import counted
from fewlabel.tables.batches import Batches, batch_rows, frames_of
from fewlabel.tables.header import SAMPLE, Header, Row, find_header
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.schema.numbers import is_number
from fewlabel.tables.source import Source, check_width, rows_equal, unique_names
from fewlabel.tables.values import as_cell, as_text, is_filled

NumberedRow = tuple[int, Sequence[object]]
type NumberedFrame = tuple[Ints, pl.DataFrame]  # A batch of rows, and the line of each.
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
FOOTER = re.compile(r"\(\d+ rows?( affected)?\)$|(sources?|last updated|data from database):", re.IGNORECASE)


def table_in(grid: Iterable[NumberedRow], path: Path, reading: Reading) -> Source:
    """Find the table in rows of typed cells, each of which comes with its line."""
    rows = iter(grid)
    head, texts = head_of(rows, reading)
    header = find_header(texts, path.name, reading)
    body = ((line, row) for line, row in chain(head, rows) if line >= header.first_line)

    def frames() -> Iterator[NumberedFrame]:
        while part := list(islice(body, batch_rows(len(header.names)))):
            cells = [[None if cell == "" else cell for cell in row] for _, row in part]
            frame = next(frames_of(cells, len(header.names)))
            yield np.array([line for line, _ in part]), frame.with_columns(pl.col(pl.String).fill_null(""))

    return table_under(header, frames(), path, reading)


def head_of(rows: Iterator[NumberedRow], reading: Reading) -> tuple[list[NumberedRow], list[tuple[int, Row]]]:
    """Take enough rows to find the header. Return them as they are, and those that hold anything as texts."""
    head, texts = [], []
    for line, row in rows:
        check_width(len(row))
        cells = [as_text(as_cell(cell)) for cell in row]
        if "".join(cells).strip() and not _is_code_fence(cells):
            head.append((line, row))
            texts.append((line, cells))
        if len(texts) >= SAMPLE + reading.header_lines.stop:
            break
    return head, texts


def table_under(header: Header, frames: Iterable[NumberedFrame], path: Path, reading: Reading) -> Source:
    lines, notes, repeats = [np.arange(0, dtype=np.int32)], list(header.notes), list[int]()
    filled = {index for index, name in enumerate(header.names) if name}

    def items() -> Iterator[pl.DataFrame]:
        for numbers, frame in frames:
            repeated = _repeats(frame, header.names)
            repeats.extend(numbers[repeated].tolist())
            if len(left_out := np.r_[rows_equal(frame, ()), repeated]):
                numbers, frame = np.delete(numbers, left_out), frame[np.delete(np.arange(frame.height), left_out)]
            filled.update(i for i, column in enumerate(frame) if i not in filled and is_filled(column).any())
            lines.append(numbers.astype(np.int32))
            yield frame

    rows = Batches(items())
    if repeats:
        notes.append(f"Left out {counted(len(repeats), 'repeat')} of the header, the first on line {repeats[0]}.")
    kept = sorted(filled)
    if kept != list(range(rows.width)):
        rows = Batches(rows.frames(kept), len(kept))
    names = [header.names[index] if index < len(header.names) else "" for index in kept]
    columns = ["text"] if names == [""] else unique_names(names)
    return _without_last_lines(Source(columns, rows, path, np.concatenate(lines), notes), reading)


def _repeats(frame: pl.DataFrame, names: Row) -> Ints:
    """Files that were joined together repeat their header, with the byte-order mark if they had one."""
    if sum(map(bool, names)) < 2:
        return np.arange(0)
    first, *others = names
    starts = (first, f"\ufeff{first}", f'\ufeff"{first}"')
    return np.sort(np.concatenate([rows_equal(frame, [start, *others]) for start in starts]))


def _without_last_lines(source: Source, reading: Reading) -> Source:
    """Drop the end of a Markdown code block, footers, and a row of totals."""
    count = len(source.rows)
    count -= bool(count and _is_code_fence(list(map(as_text, source.rows[-1]))))
    while count > 2 and reading.header is None and len(source.columns) > 1:
        word, *others = [text for cell in source.rows[count - 1] if (text := as_text(cell).strip())] or [""]
        is_total = TOTAL.fullmatch(word) and others and all(map(is_number, others))
        if not is_total and (others or not FOOTER.match(word)):
            break
        count -= 1
        finding = f"Line {source.lines[count]} holds {'totals' if is_total else 'a footer'}, and was left out."
        source.notes.append(f"{finding} If it is an item, pass --header with the header's line.")
    return source.only(np.arange(count))


def _is_code_fence(row: Row) -> bool:
    return bool(re.fullmatch(r"```\w*", row[0])) and not "".join(row[1:]).strip()
