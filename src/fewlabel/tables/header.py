"""Finding the header among the first rows of a table: below any titles, and above any rows that only describe it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from operator import contains
from typing import NamedTuple

from fewlabel.errors import FewlabelError
from fewlabel.tables.names import is_usual_name
from fewlabel.tables.reading import Reading
from fewlabel.tables.schema.numbers import is_date, is_missing, is_number, tidy
from fewlabel.tables.values import fold

HEADER_SEARCH = 30
SAMPLE = 200
SURE = 3  # The vote of a cell that can hardly be anything but a name.
UNIT = re.compile(r"[(\[].{1,12}[)\]]|[^\d\s]{1,6}|")
NO_UNIT = re.compile(r"[(\[].{1,12}[)\]]|-|(?i:units?):?|")
YEAR = re.compile(r"(19|20)\d\d(\.0)?")
QUESTION_CODE = re.compile(r"[QqV]\d[\w.]*")
SURVEY_MARKS = re.compile(r'\{"ImportId":.*|(Open-Ended )?Response')  # Qualtrics and SurveyMonkey write these.

Row = list[str]


class Header(NamedTuple):
    names: Row  # These are all empty if the table has no header.
    first_line: int  # The items are on this line and below it.
    notes: list[str]


def find_header(head: Sequence[tuple[int, Row]], name: str, reading: Reading) -> Header:
    """`head` has the first rows that hold anything, each with its line. `name` is the file's."""
    if not head:
        raise FewlabelError(f"{name} is empty.")
    lines, width = [line for line, _ in head], max(len(row) for _, row in head)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for _, row in head]
    if reading.header is not None:
        given = [row for line, row in head if line in reading.header_lines]
        if reading.header_lines and not given:
            raise FewlabelError(f"In {name}, line {reading.header} is empty, so it cannot be the header.")
        return Header(_joined(given) if given else [""] * width, reading.header_lines.stop, [])
    named, notes = _row_with(reading.expected, rows), []
    start = _first_table_row(rows, lines, reading.expected) if named is None else named
    if start:
        above = "the lines above it were left out. To keep them, pass --header with the header's line, or 0"
        notes.append(f"The table starts on line {lines[start]}; {above}.")
    score = SURE if named is not None else header_score(rows[start], rows[start + 1 :], reading.expected)
    is_numbered = reading.expected and all(re.fullmatch(r"column_\d+", column) for column in reading.expected)
    if score < (-1 if width > 1 else 0) or (is_numbered and score <= 0):
        called = "its columns are called column_1, column_2 and so on" if width > 1 else "its column is called text"
        notes.append(f"{name} has no header, so {called}. If line {lines[start]} is one, pass --header {lines[start]}.")
        return Header([""] * width, lines[start], notes)
    if score < SURE:
        notes.append(f"Line {lines[start]} of {name} is taken for the header. If it is an item, pass --header 0.")
    end = start + 1 + _describing_rows(rows[start], rows[start + 1 :])
    notes += [
        f"Line {line} describes the columns, and was left out. If it is an item, pass --header {lines[start]}."
        for line in lines[start + 1 : end]
    ]
    return Header(_joined([row for _, row in head[start:end]]), lines[end - 1] + 1, notes)


def header_score(row: Row, below: Sequence[Row], expected: Sequence[str] = ()) -> float:
    """Each cell votes on whether the row is a header, with a positive number, or an item like those below it."""
    if counted := _evenly_rising(row):
        return SURE if counted > 3 else 0
    others, known = [other for other in below if other != row], set(map(fold, expected))
    columns = [_filled(others, index) for index in range(min(len(row), SAMPLE))]
    votes = [SURE if fold(cell) in known else _vote(cell, column) for cell, column in zip(row, columns, strict=False)]
    # A survey has a whole sentence over each column, so sentences count only once.
    return sum(vote for vote in votes if vote is not None) - (None in votes)


def is_value(text: str) -> bool:
    return is_number(text) or is_date(text)


def _vote(cell: str, column: Row) -> float | None:
    """Return None for a sentence above other sentences."""
    counts = Counter(column)
    if is_missing(tidy(cell)) or not column:
        return SURE * is_usual_name(cell)
    if _are_values(column):
        is_alike = is_value(cell) and any(is_date(text) == is_date(cell) for text in column)
        return SURE if not is_alike else 1 if _is_year_over(cell, column) else -2
    if is_usual_name(cell):
        return 0 if counts[cell] > 2 else SURE
    if counts[cell] > 2 or (_shape(cell) != cell and _shape(cell) in map(_shape, column)):
        return -1.5
    length, lengths = _word_count(cell), list(map(_word_count, column))
    may_be_name = length <= 3 and cell[-1] not in ".!。"
    if may_be_name and (length == 1 < min(lengths) or any(map(is_usual_name, cell.split()))):
        return 1
    if sum(lengths) < 3 * len(column):
        return float(cell not in counts and 20 * sum(count == 1 for count in counts.values()) < len(column))
    if _is_lone_question(cell, column):
        return 1
    return 0.25 if may_be_name and (length == 1 or 5 * sum(other <= 3 for other in lengths) < len(column)) else None


def _is_year_over(cell: str, column: Row) -> bool:
    return bool(YEAR.fullmatch(cell)) and 2 * sum(map(bool, map(YEAR.fullmatch, column))) < len(column)


def _row_with(names: Sequence[str], rows: list[Row]) -> int | None:
    wanted = set(map(fold, names))
    return next((i for i, row in enumerate(rows[:HEADER_SEARCH]) if wanted and wanted <= set(map(fold, row))), None)


def _first_table_row(rows: list[Row], lines: list[int], expected: Sequence[str]) -> int:
    counts = [sum(map(bool, row)) for row in rows]
    if max(counts) == 1:
        gaps = [i for i, (line, following) in enumerate(pairwise(lines), 1) if following > line + 1]
        is_set_off = len(gaps) == 1 and gaps[0] < 4 and header_score(rows[gaps[0]], rows[gaps[0] + 1 :]) > 0
        return _row_with(["text"], rows[:3]) or (gaps[0] if is_set_off else 0)
    usual = max(2, Counter(reversed(counts)).most_common(1)[0][0])
    tried = [i for i, row in enumerate(rows[:HEADER_SEARCH]) if not (counts[i] == 2 and row[0].endswith(":"))]
    full = next((i for i in tried if counts[i] >= usual), 0)
    # A header may leave some columns unnamed, as data frames do with their index.
    wide = [i for i in tried if i < full and (counts[i] >= max(2, usual / 2) or counts[i] + (not rows[i][0]) >= usual)]
    return max([*wide, full], key=lambda i: header_score(rows[i], rows[full + 1 :], expected))


def _describing_rows(header: Row, below: list[Row]) -> int:
    """Count the rows under the header that hold units, a survey's questions or its import ids."""
    marked = [i for i, row in enumerate(below[:2], 1) if _is_survey_mark(row, below[i:])]
    if marked or len(header) < 2 or len(below) < 3:
        return max(marked, default=0)
    # A name that is merged down into the row of units stands in both rows.
    units = ["" if cell == name else cell for cell, name in zip(below[0], header, strict=True)]
    return int(_holds_units(units, below[1:20]) or _describes(below[0], header, below[1:]))


def _is_survey_mark(row: Row, below: list[Row]) -> bool:
    marked = [i for i, cell in enumerate(row) if SURVEY_MARKS.fullmatch(cell)]
    is_among_items = any(row[i] in _filled(below, i) for i in marked)
    return bool(marked) and not is_among_items and not any(map(is_date, row)) and (row[0] == "" or 0 in marked)


def _holds_units(row: Row, below: list[Row]) -> bool:
    numeric = [i for i, column in enumerate(zip(*below, strict=True)) if all(map(is_number, column))]
    has_units = any(not is_missing(tidy(row[i])) for i in numeric) or (bool(numeric) and {*row} <= {"-", ""})
    return has_units and all((UNIT if i in numeric else NO_UNIT).fullmatch(cell) for i, cell in enumerate(row))


def _describes(row: Row, header: Row, below: list[Row]) -> bool:
    """Words in columns of numbers may be only odd cells, and a question may be an answer. It takes more than that."""
    columns = [_filled(below, index) for index in range(len(row))]
    has_groups = not all(header)  # Years may stand under a name that is merged across them.
    years = {cell for cell, column in zip(row, columns, strict=True) if has_groups and _is_year_over(cell, column)}
    if any(map(is_value, set(row) - years)) or any(map(contains, columns, row, strict=False)):
        return False
    filled = [
        (cell, column) for cell, column in zip(row, columns, strict=True) if not is_missing(tidy(cell)) and column
    ]
    words = [cell for cell, column in filled if _are_values(column)]
    choices = [len(cell) > max(map(len, column)) for cell, column in filled if 3 * len(set(column)) <= len(column)]
    questions = [cell for cell, column in filled if _is_lone_question(cell, column)]
    has_echo = any(cell and _letters(cell) == _letters(name) for cell, name in zip(row, header, strict=True))
    has_codes = any(map(QUESTION_CODE.fullmatch, header))
    if words and (has_echo or not set(words).isdisjoint(questions) or (has_groups and len(set(words)) > 1)):
        return True
    is_unlike_answers = len(set(words)) > 1 or any(choices) or bool(words and questions)
    return len(questions) == len(filled) > 1 or (has_codes and is_unlike_answers)


def _is_lone_question(cell: str, column: Row) -> bool:
    return cell.endswith(("?", ":")) and 5 * sum(text.endswith(cell[-1]) for text in column) < len(column)


def _joined(rows: list[Row]) -> Row:
    """The first row has the names. Where it has none, the second has the part of a group that began to the left."""
    first, second = rows[0], rows[1] if len(rows) > 1 else []
    names, group = [], ""
    for index in range(max(len(first), len(second))):
        name, part = (row[index].strip() if index < len(row) else "" for row in (first, second))
        group = name or group
        names.append(name or (part and (f"{group}: {part}" if group else part)))
    return names


def _evenly_rising(row: Row) -> int:
    """Count the row's numbers if they rise in equal steps, as 0, 1, 2 or wavelengths do. Those are names."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    steps = {after - before for before, after in pairwise(numbers)}
    are_names = (
        2 * len(numbers) > len(row) and len(steps) == 1 and (steps == {1} or len(numbers) > 2) and min(steps) > 0
    )
    return len(numbers) * are_names


def _filled(rows: Sequence[Row], index: int) -> Row:
    return [row[index] for row in rows if index < len(row) and not is_missing(tidy(row[index][:20]))]


def _are_values(column: Row) -> bool:
    first = column[:40]
    return bool(first) and sum(map(is_value, first)) >= 0.8 * len(first)


def _word_count(text: str) -> int:
    """Scripts that have no spaces get a word for every three characters."""
    return len(text[:200].split()) + len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{3}", text[:200]))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text) if len(text) < 100 else text


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))
