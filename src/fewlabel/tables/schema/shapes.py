"""Reading whole columns of numbers and dates at once.

The shape of a cell is its text with the digits made alike, such as `$1,111.11`. A million cells have a few dozen
shapes, so Python works out each shape once, and Polars applies that to the cells.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.tables.polars import pl
from fewlabel.tables.schema.numbers import GROUPED, LONGEST_VALUE, NUMBER, days_of, is_negative, mark_shown, tidy
from fewlabel.tables.schema.units import CURRENCIES
from fewlabel.tables.values import as_text, cells_of, column_of, is_json, texts_of

BOUNDED = re.compile(r"(?:[<>≤≥~≈]=? ?)?(?P<number>.*)", re.DOTALL)  # 5+ and <1 are near their number.
CLOCK = r"^(?<day>.*?)(?:(?:[tT]|,? +)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?(?<rest>.*))?$"
# These digits tell 0.125 from 1.125, and square metres from cubic ones, so they stay as they are.
KEPT = (b"0.", b"0,", b"m2", b"m3", b"t2")
HIDE = bytes.maketrans(b"023", b"\x10\x12\x13")
ALIKE = bytes.maketrans(b"023456789\x10\x12\x13", b"111111111023")
BETWEEN = "\x1f"


class Spelling(NamedTuple):
    """How the numbers of one shape are written."""

    start: int  # The digits are this slice of the text.
    length: int
    sign: int
    mark: str | None  # The decimal mark, if the shape alone settles it.
    unclear_mark: str | None  # A mark that could be either, as in 1,234.
    unit: str
    currency: str
    is_exact: bool


@lru_cache(maxsize=2**14)
def spelling_of(shape: str) -> Spelling | None:
    bounded = BOUNDED.fullmatch(re.sub(r"(?<=[\da-zA-Z])\+(?= |$)", "", shape))
    if not bounded or len(shape) >= LONGEST_VALUE or not (parts := NUMBER.fullmatch(bounded["number"])):
        return None
    digits, exponent, unit = parts["digits"], parts["exponent"] or "", parts["unit"] or ""
    currency = CURRENCIES.get((parts["currency"] or unit).casefold(), "")
    return Spelling(
        start=bounded.start("number") + parts.start("digits"),
        length=len(digits + exponent),
        sign=-1 if is_negative(parts) else 1,
        mark=mark_shown(tidy(parts[0])),
        unclear_mark=digits[-4] if GROUPED.fullmatch(digits) and not exponent else None,
        unit="" if unit.casefold() in CURRENCIES else unit,
        currency=currency,
        is_exact=parts[0] == shape,
    )


class Written:
    """One batch of a column. `numbers` has those that need no more reading, and `rows` are the other filled cells.

    The first are typed, or are `plain`: nothing but digits, with one of the decimal `marks`.
    """

    def __init__(self, column: pl.Series, marks: str) -> None:
        self.plain = rest = pl.Series(dtype=pl.String)
        self.rows = np.arange(0)
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            numbers = column.cast(pl.Float64)
        else:
            typed, texts = _split(column)
            numbers = _plain_numbers(texts, marks)
            is_rest = numbers.is_null() & (texts != "")
            self.plain, rest = texts.filter(numbers.is_not_null()), texts.filter(is_rest)
            self.rows = is_rest.arg_true().to_numpy().astype(int)
            numbers = numbers if typed is None else numbers.fill_null(typed)
        self.numbers: Floats = numbers.to_numpy()
        self.texts, self.shapes = shaped(rest)

    def read_numbers(self, mark: str, factor: Callable[[Spelling], float | None]) -> Floats:
        """Return the value of each of the `rows`, or NaN. `factor` converts a spelling's unit, or refuses it."""
        known = {shape: one for shape in self.shapes.unique() if (one := spelling_of(shape)) and factor(one)}
        if not known:
            return np.full(len(self.rows), np.nan)
        facts = [(one.start, one.length, one.mark or mark, one.sign * (factor(one) or 0)) for one in known.values()]
        columns = {"start": pl.Int32, "length": pl.Int32, "mark": pl.String, "factor": pl.Float64}
        which = self.shapes.replace_strict(list(known), range(len(known)), default=None, return_dtype=pl.UInt32)
        cells = pl.DataFrame(facts, columns, orient="row").select(pl.all().gather(which))
        digits = pl.lit(self.texts).str.slice("start", "length")
        by_point = digits.str.replace_many([",", " ", "'", "’"], [""])
        by_comma = digits.str.replace_many([".", " ", "'", "’", ","], ["", "", "", "", "."])
        marks = {mark for _, _, mark, _ in facts}
        either = pl.when(pl.col("mark") == ",").then(by_comma).otherwise(by_point)
        plain = either if len(marks) > 1 else by_comma if "," in marks else by_point
        return cells.select(plain.cast(pl.Float64, strict=False) * pl.col("factor")).to_series().to_numpy()

    def read_days(self, day_first: bool) -> Floats:
        """Return each of the `rows` as a count of days, or NaN. Each day and each hour is worked out once."""
        parts = self.texts.str.extract_groups(CLOCK).struct.unnest()
        hours = ("2000-01-01 " + parts["hour"].str.zfill(2) + ":00" + parts["rest"]).fill_null("2000-01-01")
        minutes, seconds = (parts[name].cast(pl.Float64, strict=False).fill_null(0) for name in ("minute", "second"))
        time = _days(hours, False) - (days_of("2000-01-01", False) or 0) + (60 * minutes + seconds) / 86400
        return (_days(parts["day"], day_first) + time).to_numpy()


def shaped(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the texts in their plainest characters, and their shapes."""
    if texts.is_empty():
        return texts, texts
    texts = texts.str.strip_chars().str.head(LONGEST_VALUE).str.replace_all(BETWEEN, " ", literal=True)
    joined = texts.str.join(BETWEEN).item()
    if not joined.isascii():
        joined = unicodedata.normalize("NFKC", joined).replace("−", "-")
        joined = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), joined)
        texts = _split_up(joined)
    return texts, _split_up(shape_of(joined))


def shape_of(text: str) -> str:
    data = text.encode()
    for kept in KEPT:
        data = data.replace(kept, kept.translate(HIDE))
    return data.translate(ALIKE).decode()


def _plain_numbers(texts: pl.Series, marks: str) -> pl.Series:
    has_commas = "," in marks and texts.str.contains(",", literal=True).any()
    numbers = (texts.str.replace(",", ".", literal=True) if has_commas else texts).cast(pl.Float64, strict=False)
    return numbers if "." in marks else numbers.set(texts.str.contains(".", literal=True), None)


def _split_up(joined: str) -> pl.Series:
    return pl.Series([joined]).str.split(BETWEEN).explode()


def _split(column: pl.Series) -> tuple[pl.Series | None, pl.Series]:
    """Return the cells that are numbers by their type, if there can be any, and the others as texts."""
    if not is_json(column):
        return None, texts_of(column)
    cells = cells_of(column)
    numbers = [float(cell) if isinstance(cell, int | float) and abs(cell) < 1e300 else None for cell in cells]
    texts = [as_text(cell) if number is None else "" for cell, number in zip(cells, numbers, strict=True)]
    return pl.Series(numbers, dtype=pl.Float64), texts_of(column_of(texts))


def _days(texts: pl.Series, day_first: bool) -> pl.Series:
    days = {text: days_of(tidy(text), day_first) for text in texts.drop_nulls().unique()}
    return texts.replace_strict(days, default=None, return_dtype=pl.Float64)
