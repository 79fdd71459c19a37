"""Finding the table in a grid of cells, among the titles, empty rows and totals that people put around it."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.tables.numbers import is_missing, is_number, tidy
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Cell, Source, as_cell, as_text, fold, unique_names

HEADER_SEARCH = 30
SAMPLE = 200
UNIT = re.compile(r"[(\[].{1,12}[)\]]|[^\d\s]{1,6}|")
NO_UNIT = re.compile(r"[(\[].{1,12}[)\]]|-|(?i:units?):?|")
NumberedRow = tuple[int, list[Cell]]


def table_in(grid: Iterable[NumberedRow], path: Path, reading: Reading, has_separators: bool = True) -> Source:
    """A row that has all the expected names is the header. Without separators, a longer row has unnamed columns."""
    numbered = [(line, row) for line, row in grid if any(map(_filled, row)) and not _is_code_fence(row)]
    if not numbered:
        raise FewlabelError(f"{path.name} is empty.")
    if not has_separators:
        width = max(len(row) for _, row in numbered)
        numbered = [(line, [*map(as_cell, row), *[""] * (width - len(row))]) for line, row in numbered]
    head = [[fold(as_text(cell)) for cell in row] for _, row in numbered[:SAMPLE]]
    named = [
        i for i, row in enumerate(head[:HEADER_SEARCH]) if reading.expected and {*map(fold, reading.expected)} <= {*row}
    ]
    start = named[0] if named else _first_full_row(head)
    header, body, notes = numbered[start][1], numbered[start + 1 :], []
    if not named and _is_data(head[start], head[start + 1 :]):
        header, body = [""] * len(header), numbered[start:]
        notes.append(f"{path.name} has no header, so its columns are called column_1, column_2 and so on.")
    if start:
        notes.append(f"The table starts on line {numbered[start][0]}; the lines above it were left out.")
    if len(header) > 1:
        body = _without_extras([(line, row) for line, row in body if row != header], header, notes)
    for line, row in body:
        if len(row) > len(header) and any(map(_filled, row[len(header) :])):
            raise FewlabelError(
                f"{path.name}, line {line} has {len(row)} cells but the header has {len(header)}. "
                "Put quotes around a value that holds the separator."
            )
        row += [""] * (len(header) - len(row))
    kept = [i for i, name in enumerate(header) if _filled(name) or any(_filled(row[i]) for _, row in body)]
    rows = [row if len(row) == len(kept) else [row[i] for i in kept] for _, row in body]
    columns = unique_names(as_text(header[i]) for i in kept)
    return Source(columns, rows, path=path, lines=[line for line, _ in body], notes=notes)


def _filled(cell: Cell) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _is_code_fence(row: list[Cell]) -> bool:
    return isinstance(row[0], str) and bool(re.fullmatch(r"```\w*", row[0])) and not any(map(_filled, row[1:]))


def _first_full_row(head: list[list[str]]) -> int:
    counts = [sum(map(bool, row)) for row in head]
    if max(counts) == 1:
        return next((i for i, row in enumerate(head[:3]) if "text" in row), 0)
    usual = max(2, Counter(reversed(counts)).most_common(1)[0][0])
    has_index = all(row[0].isdecimal() for row in head[-2:])  # Data frames leave their index column unnamed.
    for i, row in enumerate(head[:HEADER_SEARCH]):
        is_detail = counts[i] == 2 and row[0].endswith(":")
        if counts[i] + (has_index and not row[0]) >= usual and not is_detail:
            # A row of words right above rows of numbers is a header, though some columns lack a name.
            return i - 1 if i and counts[i - 1] > max(2, usual / 2) and _is_data(row, head[i + 1 :]) else i
    return 0


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    numbers = [cell for cell in row if is_number(cell)]
    if 2 * len(numbers) > len(row):  # Numbers that count up by one, such as years, are column names.
        return not all(cell.isdecimal() and int(cell) == int(numbers[0]) + i for i, cell in enumerate(numbers))
    others = [other for other in below if other != row]
    return len(row) > 1 and any(
        cell and sum(other[i : i + 1] == [cell] for other in others) > 2 and cell not in ("text", "label")
        for i, cell in enumerate(row)
    )


def _without_extras(body: list[NumberedRow], header: list[Cell], notes: list[str]) -> list[NumberedRow]:
    """Drop a row of units under the header, and a row of totals at the end."""
    if len(body) < 3:
        return body
    first, *others = ([as_text(cell).strip() for cell in row] for _, row in body[:20])
    # A name that is merged down into the row of units stands in both rows.
    first = ["" if [cell] == header[i : i + 1] else cell for i, cell in enumerate(first)]
    numeric = [i for i, column in enumerate(zip(first, *others, strict=False)) if all(map(is_number, column[1:]))]
    has_units = any(not is_missing(tidy(first[i])) for i in numeric) or (bool(numeric) and {*first} <= {"-", ""})
    if has_units and all((UNIT if i in numeric else NO_UNIT).fullmatch(cell) for i, cell in enumerate(first)):
        notes.append(f"Line {body[0][0]} holds units, not an item, and was left out.")
        body = body[1:]
    word, *sums = (as_text(cell).strip() for cell in body[-1][1] if _filled(cell))
    if re.fullmatch(r"(grand )?(totals?|sum):?", word.casefold()) and sums and all(map(is_number, sums)):
        notes.append(f"Line {body[-1][0]} holds totals, not an item, and was left out.")
        body = body[:-1]
    return body
