"""Single numbers and dates, as people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial

from fewlabel.tables.schema.units import CURRENCIES, LONG_UNITS

MISSING = {"", "-", "?", "na", "<na>", "n/a", "nan", "nat", "null", "none", "inf", "-inf", "infinity", "-infinity"}
MONEY = "|".join(map(re.escape, CURRENCIES))
NUMBER = re.compile(
    rf"(?P<before>[-+(]?) ?(?P<currency>{MONEY})? ?(?P<inner>-?)"
    r"(?P<digits>(?:\d{1,3}(?:[ '’]\d{3})+|\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+)"
    rf"(?P<exponent>e[-+]?\d+)? ?(?P<unit>%|{MONEY}|[a-zμ°/]{{1,5}}[23]?|{'|'.join(LONG_UNITS)})?"
    r"(?P<after>[-)]?)",
    re.IGNORECASE,
)
LONGEST_VALUE = 50  # A text of this length or more is never read as a number or a date.
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be over a thousand, or little more than one.
DATE = re.compile(
    r"(?:\d{1,4}[-/. ](?:\d{1,2}|[a-z]{3,9})[-/. ]\d{2,4}|\d{4}[-/]\d\d?[-/]\d)(?:(?:t|,? )\d.*)?"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4}.*"
)
EPOCH = datetime(1899, 12, 30, tzinfo=UTC)  # Counted from this day, dates agree with spreadsheets' serial numbers.


def tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold().replace("−", "-")


def is_missing(text: str) -> bool:
    return text in MISSING or (text.startswith("#") and text.endswith(("!", "?", "n/a")))


def is_number(text: str) -> bool:
    return len(text) < LONGEST_VALUE and NUMBER.fullmatch(tidy(text)) is not None


def is_date(text: str) -> bool:
    return len(text) < LONGEST_VALUE and DATE.fullmatch(tidy(text)) is not None


def plain_digits(text: str, mark: str) -> str | None:
    """Spell a tidied number as Python does, if it can be read with this decimal mark."""
    if not (parts := NUMBER.fullmatch(text)) or mark_shown(text) not in (None, mark):
        return None
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
    return "-" * is_negative(parts) + digits + (parts["exponent"] or "")


def is_negative(parts: re.Match[str]) -> bool:
    return "-" in parts["before"] + parts["inner"] + parts["after"] or parts["before"] == "("


def unit_of(text: str) -> str:
    """Return what follows a number's digits, in its own letter case. A currency sign is not a unit."""
    unit = parts["unit"] if len(text) < LONGEST_VALUE and (parts := NUMBER.fullmatch(tidy(text))) else None
    if not unit or unit in "$€£¥₹":
        return ""
    return unicodedata.normalize("NFKC", text).strip().rstrip("-)")[-len(unit) :]


@lru_cache(maxsize=1024)
def mark_shown(text: str) -> str | None:
    """Return the decimal mark, if this number alone settles it."""
    parts = NUMBER.fullmatch(text)
    marks = re.findall(r"[.,]", parts["digits"]) if parts else []
    if not parts or not marks or (GROUPED.fullmatch(parts["digits"]) and not parts["exponent"]):
        return None
    last: str = marks[-1]
    return last if marks.count(last) == 1 else {".": ",", ",": "."}[last]


@lru_cache(maxsize=2**16)
def days_of(text: str, day_first: bool) -> float | None:
    from dateutil.parser import parse

    if not is_date(text):
        return None
    day_first = day_first and not text[:4].isdecimal()  # The month always follows a year that comes first.
    # Python's own parser is fifty times as fast. A zone's name is not known everywhere, so it counts as UTC.
    for read in (datetime.fromisoformat, partial(parse, dayfirst=day_first, tzinfos=lambda name, offset: offset or 0)):
        with suppress(ValueError, OverflowError):
            moment: datetime = read(text.upper())
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds() / 86400
    return None
