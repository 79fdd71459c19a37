"""What a spreadsheet may do to a cell that nobody touched, between opening a file and saving it."""

import re
from decimal import Decimal
from itertools import product
from typing import NamedTuple

import numpy as np

from fewlabel.tables.schema.numbers import LONGEST_VALUE, days_of, is_date, is_missing, plain_digits, tidy, unit_of
from fewlabel.tables.values import Cell, as_text
from fewlabel.terminal import CONTROL

SHORTEST_CUT = 250  # Some programs keep 255 characters of a cell, and Excel keeps 32,767.
KEPT_DIGITS = 15
FORMULA_ERROR = re.compile(r"#[\w/ ]+[!?]?|err:\d+")
DAY_AND_MONTH = re.compile(r"\d{1,4}[-/.]\d{1,4}|\d{1,4}[-/. ]*[^\W\d]{3,9}\.?|[^\W\d]{3,9}[-/. ]*\d{1,4}")
SHORT_DATE = re.compile(r"\d\d?[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3}[- ]\d\d")
TIME = re.compile(r"(\d\d?):(\d\d)(?::[\d.]+)?(?: ?[ap]m)?")
TRUTH_VALUES = {"true": "1", "false": "0"}
CODE_PAGES = ("cp1252", "latin-1", "mac_roman", "cp1250", "cp1251")
UNDEFINED = re.compile(r"[\x80-\x9f\uf180-\uf19f]")  # What programs make of a byte that a code page lacks.
QUOTES = str.maketrans("‘’“”", "''\"\"")


class ShownNumber(NamedTuple):
    value: Decimal
    step: Decimal  # The value of the last digit that is shown.


def could_become(original: Cell, saved: Cell, *, rounded: bool = True) -> bool:
    """Whether `saved` may be the `original` cell, in another format or with the usual damage."""
    if (before := as_text(original)) == (after := as_text(saved)):
        return True
    old, new = _plain(before), _plain(after)
    if old == new or (is_missing(old) and new in ("", "nan")) or TRUTH_VALUES.get(old) == new:
        return True
    if CONTROL.search(before) and old.replace(" ", "") == new.replace(" ", ""):  # A form feed may become a space.
        return True
    if len(new) >= SHORTEST_CUT and old.startswith(new):
        return True
    if old.startswith(("=", "+", "-", "@")) and FORMULA_ERROR.fullmatch(new):
        return True
    if max(len(old), len(new)) < LONGEST_VALUE and (_same_number(old, new, rounded) or _same_moment(old, new)):
        return True
    return _garbled(before, after)


def readings(text: str) -> list[ShownNumber]:
    """Return what a number may mean: first with a decimal point, and then with a decimal comma."""
    if len(text) >= LONGEST_VALUE:
        return []
    digits = (plain_digits(tidy(text), mark) for mark in ".,")
    # No spreadsheet writes so long an exponent, and it would overflow.
    values = [Decimal(one) for one in dict.fromkeys(digits) if one and len(one.partition("e")[2]) < 5]
    return [ShownNumber(value, Decimal(1).scaleb(int(value.as_tuple().exponent))) for value in values]


def _plain(text: str) -> str:
    return " ".join(CONTROL.sub("", tidy(text).replace("_x000d_", "")).translate(QUOTES).lstrip("'").split())


def _same_number(old: str, new: str, rounded: bool) -> bool:
    old_unit, new_unit = unit_of(old), unit_of(new)
    if old_unit.strip("%") != new_unit.strip("%"):
        return False
    scale = Decimal(100) ** (new_unit.count("%") - old_unit.count("%"))
    if not rounded:
        return any(before.value * scale == after.value for before in readings(old)[:1] for after in readings(new)[:1])
    return any(
        abs(before.value * scale - after.value) <= after.step / 2 + abs(after.value).scaleb(1 - KEPT_DIGITS)
        or _is_widened(before.value, after)
        for before, after in product(readings(old), readings(new))
    )


def _is_widened(before: Decimal, after: ShownNumber) -> bool:
    """A number that was stored in 32 bits comes back with many more decimals."""
    return (
        after.step < Decimal("1e-8") and abs(before) < 10**9 and float(np.float32(float(before))) == float(after.value)
    )


def _same_moment(old: str, new: str) -> bool:
    if (old_time := TIME.fullmatch(old)) and (new_time := TIME.fullmatch(new)):
        return int(old_time[1]) % 12 == int(new_time[1]) % 12 and old_time[2] == new_time[2]
    if not is_date(old):  # A spreadsheet takes 1-2 or MARCH1 for a date, and what it makes of that depends on the day.
        return bool(DAY_AND_MONTH.fullmatch(old) and (is_date(new) or SHORT_DATE.fullmatch(new)))
    if TIME.fullmatch(new) and max(_days(old), default=1) < 1:  # A sheet has no days before 1900, and keeps the time.
        return True
    serial_numbers = {int(reading.value) for reading in readings(new)}
    return bool(SHORT_DATE.fullmatch(new)) or not _days(old).isdisjoint(_days(new) | serial_numbers)


def _days(text: str) -> set[int]:
    return {int(days) for day_first in (True, False) if is_date(text) and (days := days_of(text, day_first))}


def _garbled(before: str, after: str) -> bool:
    """Whether the text was read or saved in the wrong encoding, which leaves its ASCII characters as they were."""
    if before.isascii() or _ascii_part(before) != _ascii_part(after):
        return False
    after = UNDEFINED.sub("\ufffd", after)
    kept = re.sub(r"[\x00-\x7f\ufffd]", "", after)
    if set(kept) <= set(before) and len(re.findall("[?\ufffd]", after)) > before.count("?"):
        return True
    misread = (before.encode(errors="replace").decode(page, errors="replace") for page in CODE_PAGES)
    misread = (UNDEFINED.sub("\ufffd", text).strip() for text in misread)
    is_mostly_ascii = len(_ascii_part(before)) > len(before) / 2
    # Old encodings have no emoji and no East Asian script, so a text that gained either was not merely misread.
    fits_old_encoding = bool(kept) and all("\x80" <= character < "\u2600" for character in kept)
    return after.strip() in misread or (is_mostly_ascii and fits_old_encoding)


def _ascii_part(text: str) -> str:
    return re.sub(r"[^!-~]|[?'\"-]", "", text)
