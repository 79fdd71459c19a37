"""Numbers and dates as people write them."""

import re
import unicodedata
from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from itertools import filterfalse, islice

from fewlabel.errors import FewlabelError
from fewlabel.tables.source import Cell, Source, as_text

MISSING = {"", "-", "?", "na", "n/a", "nan", "null", "none", "inf", "-inf", "infinity", "-infinity"}
NUMBER = re.compile(
    r"(?P<before>[-+(]?) ?(?:[$€£¥₹]|usd|eur|gbp|chf)? ?(?P<inner>-?)"
    r"(?P<digits>(?:\d{1,3}(?:[ '’]\d{3})+|\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+)"
    r"(?P<exponent>e[-+]?\d+)? ?(?P<unit>[$€£¥₹%]|[a-zμ°/]{1,5}[23]?)?(?P<after>[-)]?)"
)
PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")
LONGEST_VALUE = 50  # A text of this length or more is never read as a number or a date.
MARK_VOTERS = 5000
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be over a thousand, or little more than one.
DATE = re.compile(r"(\d{1,4})[-/. ](\d{1,2}|[a-z]{3,9})[-/. ](\d{2,4})(?:[t ]\d.*)?|[a-z]{3,9}\.? \d{1,2},? \d{4}.*")
EPOCH = datetime(1899, 12, 30, tzinfo=UTC)  # Counted from this day, dates agree with spreadsheets' serial numbers.


def tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold().replace("−", "-")


def is_missing(text: str) -> bool:
    return text in MISSING or (text.startswith("#") and text.endswith(("!", "?", "n/a")))


def is_number(text: str) -> bool:
    return len(text) < LONGEST_VALUE and NUMBER.fullmatch(tidy(text)) is not None


def is_date(text: str) -> bool:
    return len(text) < LONGEST_VALUE and DATE.fullmatch(tidy(text)) is not None


def read_numbers(source: Source, column: str) -> list[float | None]:
    """Read a column of numbers, or of dates as counts of days. Any other cell raises an error that names it."""
    cells = source.cells(column)
    if all(cell is None or isinstance(cell, int | float) for cell in cells):
        return [None if cell is None else float(cell) for cell in cells]
    if (plain := _plain_numbers(cells, source, column)) is not None:
        return plain
    spellings = {cell: tidy(as_text(cell)) for cell in cells if isinstance(cell, str)}
    written = [text for text in spellings.values() if not is_missing(text)]
    if any(map(is_date, written[:20])):
        day_first = _day_comes_first(written, source, column)
        values = {text: days_of(text, day_first) for text in written}
    else:
        mark = _decimal_mark(written, source, column)
        values = {text: _number(text, mark) for text in written}
    numbers = []
    for row, cell in enumerate(cells):
        text = spellings[cell] if isinstance(cell, str) else ""
        value = cell if isinstance(cell, int | float) else values.get(text)
        if value is None and (text in values or isinstance(cell, list | dict)):
            raise FewlabelError(
                f"{source.place(row)}: the column {column!r} holds numbers or dates, but here it has "
                f"{as_text(cell)[:40]!r}. Correct or empty that cell."
            )
        numbers.append(None if value is None else float(value))
    return numbers


def _plain_numbers(cells: list[Cell], source: Source, column: str) -> list[float | None] | None:
    """Read a column as programs write it, many times faster than in general. Return None for any other column."""
    if set(map(type, cells)) != {str}:
        return None
    gaps = set(filterfalse(PLAIN.fullmatch, cells))
    with_marks = list(islice((cell for cell in cells if "." in cell and cell not in gaps), MARK_VOTERS))
    if not all(is_missing(tidy(gap)) for gap in gaps) or _decimal_mark(with_marks, source, column) != ".":
        return None
    return [None if cell in gaps else float(cell) for cell in cells]


def _number(text: str, mark: str) -> float | None:
    return None if (digits := plain_digits(text, mark)) is None else float(digits)


def plain_digits(text: str, mark: str) -> str | None:
    """Spell a tidied number as Python does, if it can be read with this decimal mark."""
    if not (parts := NUMBER.fullmatch(text)) or _mark_shown(text) not in (None, mark):
        return None
    sign = "-" if "-" in parts["before"] + parts["inner"] + parts["after"] or parts["before"] == "(" else ""
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    return sign + digits + (parts["exponent"] or "")


def unit_of(text: str) -> str:
    """Return what follows a number's digits, in its own letter case. A currency sign is not a unit."""
    unit = parts["unit"] if len(text) < LONGEST_VALUE and (parts := NUMBER.fullmatch(tidy(text))) else None
    if not unit or unit in "$€£¥₹":
        return ""
    return unicodedata.normalize("NFKC", text).strip().rstrip("-)")[-len(unit) :]


@lru_cache(maxsize=1024)
def _mark_shown(text: str) -> str | None:
    """Return the decimal mark, if this number alone settles it."""
    parts = NUMBER.fullmatch(text)
    marks = re.findall(r"[.,]", parts["digits"]) if parts else []
    if not parts or not marks or (GROUPED.fullmatch(parts["digits"]) and not parts["exponent"]):
        return None
    last: str = marks[-1]
    return last if marks.count(last) == 1 else {".": ",", ",": "."}[last]


def _decimal_mark(written: list[str], source: Source, column: str) -> str:
    if not any("," in text or "." in text for text in written):
        return "."
    cells = (cell for row in source.rows[:200] for cell in row)
    beside = (tidy(cell) for cell in cells if isinstance(cell, str) and len(cell) < LONGEST_VALUE)
    for texts in (written[:MARK_VOTERS], beside):
        if votes := Counter(filter(None, map(_mark_shown, texts))):
            return votes.most_common(1)[0][0]
    if unclear := next((text for text in written if "," in text and is_number(text)), None):
        raise FewlabelError(
            f"In the column {column!r} of {source.name}, the comma in {unclear!r} could mark thousands or decimals. "
            "Save the numbers without thousands marks, and with decimal points."
        )
    return "."


def _day_comes_first(written: list[str], source: Source, column: str) -> bool:
    dates = filter(None, map(DATE.fullmatch, written))
    short = [parts for parts in dates if parts[1] and len(parts[1]) < 3 and parts[2].isdecimal()]
    day_first, month_first = (any(int(parts[group]) > 12 for parts in short) for group in (1, 2))
    if short and day_first == month_first and not all("." in parts[0][:3] for parts in short):
        raise FewlabelError(
            f"In the column {column!r} of {source.name}, the date {short[0][0]!r} could have its day or its month "
            "first. Write the dates like 2024-01-31."
        )
    return bool(short) and not month_first


def days_of(text: str, day_first: bool) -> float | None:
    from dateutil.parser import parse

    is_iso = text[4:5] == "-" and text[7:8] == "-"
    try:
        moment = datetime.fromisoformat(text.upper()) if is_iso else parse(text.upper(), dayfirst=day_first)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds() / 86400 if is_date(text) else None
    except (ValueError, OverflowError):
        return None
