"""Settling how each column of numbers or dates is written. A project does so once, and later files follow it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from fewlabel.compute import on_all_cores
from fewlabel.errors import UnreadableCellError
from fewlabel.tables.batches import Batches
from fewlabel.tables.polars import pl
from fewlabel.tables.schema.numbers import is_date, is_missing, tidy
from fewlabel.tables.schema.shapes import BETWEEN, Spelling, Written, shape_of, spelling_of
from fewlabel.tables.schema.units import MULTIPLES, SURE_MULTIPLES, ratio
from fewlabel.tables.source import Source
from fewlabel.tables.values import texts_of

PLAIN_SAMPLE = 300  # From each batch, this many of the numbers that are written as programs write them are looked at.
CLEAR_MAJORITY = 0.9
DAY_OR_MONTH = r"^(\d\d?)([-/. ])(\d\d?)[-/. ]"


@dataclass(frozen=True)
class Style:
    is_date: bool = False
    decimal: str | None = None  # These two are None if no cell has shown them.
    dates: str | None = None
    unit: str = ""  # Values are converted into this.
    currency: str = ""
    has_multiples: bool = False  # Whether there are values such as 850k, beside which 2m and 2B are multiples too.
    is_small: bool = False  # Whether most values are below 1, as fractions are and percentages are not.

    def factor(self, unit: str, currency: str = "") -> float | None:
        """Return what converts a number with this unit, or None if nothing does."""
        if currency and self.currency and currency != self.currency:
            return None
        are_multiples = unit in MULTIPLES and self.unit in MULTIPLES
        if currency or self.currency or (self.has_multiples and are_multiples):
            return MULTIPLES[unit] / MULTIPLES[self.unit] if are_multiples else None
        if unit == "%" and not self.unit and self.is_small:
            return 0.01
        return ratio(unit, self.unit) or (None if unit else 1)


class Survey:
    """What the cells of one column show about how they are written."""

    def __init__(self, batches: Iterable[pl.Series]) -> None:
        self.counts = Counter[str]()  # The number of cells of each shape, estimated for plain numbers.
        self.examples: dict[str, str] = {}
        self.orders = Counter[str]()  # The number of dates that must be dmy or mdy, or have points as dmy ones do.
        self.unclear_date = ""
        self._typed = Counter[bool]()  # The number of cells that are numbers by their type, by whether they are small.
        for column in batches:
            written = Written(column, ".,")
            if len(written.rows):
                self._count_others(written)
            has_point, has_comma = (written.plain.str.contains(mark, literal=True) for mark in ".,")
            for plain in map(written.plain.filter, (has_point, has_comma, ~(has_point | has_comma))):
                self._count_plain(plain)
            if written.plain.is_empty():
                sizes = abs(written.numbers)
                self._typed.update({True: int((sizes < 1).sum()), False: int((sizes >= 1).sum())})
            if any(re.match(DAY_OR_MONTH, shape) and is_date(shape) for shape in self.counts):
                self._count_orders(written.texts)

    @cached_property
    def spellings(self) -> list[tuple[Spelling, int, str]]:
        """Each way in which numbers are written, with its count and an example."""
        found = ((spelling_of(shape), count, self.examples[shape]) for shape, count in self.counts.items())
        return [(spelling, count, example) for spelling, count, example in found if spelling and not is_date(example)]

    def tally(self, field: str) -> Counter[str]:
        """Count the cells by one field of their spelling, such as their unit."""
        counts = Counter[str]()
        for spelling, count, _ in self.spellings:
            if value := getattr(spelling, field):
                counts[value] += count
        return counts

    @property
    def number_count(self) -> int:
        return self._typed.total() + sum(count for _, count, _ in self.spellings)

    @property
    def date_count(self) -> int:
        return sum(count for shape, count in self.counts.items() if is_date(shape))

    @property
    def filled_count(self) -> int:
        return self._typed.total() + sum(count for shape, count in self.counts.items() if not is_missing(tidy(shape)))

    def is_small(self, unit: str) -> bool:
        """Say whether most of the numbers with this unit are below 1."""
        sizes = Counter(self._typed if not unit else ())
        for spelling, count, example in self.spellings:
            if spelling.unit == unit:
                sizes[bool(re.match(r"0?[.,]|0\b", example[spelling.start :]))] += count
        return sizes[True] > sizes[False]

    def _count_others(self, written: Written) -> None:
        groups = pl.DataFrame({"shape": written.shapes, "text": written.texts}).group_by("shape", maintain_order=True)
        for shape, count, example in groups.agg(pl.len(), pl.first("text")).iter_rows():
            self.counts[shape] += count
            self.examples.setdefault(shape, example)

    def _count_plain(self, numbers: pl.Series) -> None:
        if texts := numbers.head(PLAIN_SAMPLE).to_list():
            shapes = shape_of(BETWEEN.join(texts)).split(BETWEEN)
            self.counts.update({shape: round(n * len(numbers) / len(texts)) for shape, n in Counter(shapes).items()})
            self.examples = dict(zip(shapes[::-1], texts[::-1], strict=True)) | self.examples

    def _count_orders(self, texts: pl.Series) -> None:
        for start, count in texts.str.head(6).value_counts().iter_rows():
            if parts := re.match(DAY_OR_MONTH, start):
                first, second = int(parts[1]), int(parts[3])
                if max(first, second) > 12:
                    self.orders["dmy" if first > 12 else "mdy"] += count
                elif parts[2] == ".":
                    self.orders["points"] += count
                elif first != second and not self.unclear_date:
                    self.unclear_date = texts.filter(texts.str.starts_with(start))[0]


_surveys = WeakKeyDictionary[Batches, dict[int, Survey]]()  # A source is surveyed to choose columns, and to read them.


def surveys_of(source: Source, names: Sequence[str]) -> dict[str, Survey]:
    known, indices = _surveys.setdefault(source.batches, {}), list(map(source.index, names))
    new = [index for index in indices if index not in known]
    known |= zip(new, on_all_cores(lambda index: Survey(source.batches.column(index)), new), strict=True)
    return {name: known[index] for name, index in zip(names, indices, strict=True)}


def survey_of_sample(source: Source) -> Survey:
    """Look at all cells in the first rows together."""
    first = source.batches[:200]
    return Survey(
        texts_of(column) for frame in first.frames() for column in frame[:, :200] if column.dtype == pl.String
    )


def settle(source: Source, name: str, surveys: Mapping[str, Survey], settled: Mapping[str, Style]) -> Style:
    """Find how a file writes a column. The other `surveys` help where the column does not show it itself.

    A file may differ from what the project has `settled` only if it leaves no doubt.
    """
    survey, known, place = surveys[name], settled.get(name), f"In the column {name!r} of {source.name}"
    style = known or Style(is_date=survey.date_count > survey.number_count)

    def beside(field: str) -> list[Survey]:
        value = getattr(style, field)
        return [one for key, one in surveys.items() if not value or getattr(settled.get(key), field, None) == value]

    if style.is_date:
        orders = orders_in([survey]) or orders_in(beside("dates"))
        order = _winner(orders, style.dates, source.reading.dates, bool(source.files))
        if not order and (survey.unclear_date or (survey.orders["points"] and orders)):
            example = survey.unclear_date or next(iter(survey.examples.values()))
            problem = f"the date {example!r} could have its day or its month first"
            raise UnreadableCellError(f"{place}, {problem}. Pass --dates dmy or --dates mdy.")
        return replace(style, dates=order or ("dmy" if survey.orders["points"] else None))
    marks = survey.tally("mark") or sum((one.tally("mark") for one in beside("decimal")), Counter())
    mark = _winner(marks, style.decimal, source.reading.decimal, bool(source.files))
    if not mark and (unclear := [(one.unclear_mark, text) for one, _, text in survey.spellings if one.unclear_mark]):
        shown, example = min(unclear)
        if shown == "," or marks:
            problem = f"the {'comma' if shown == ',' else 'point'} in {example!r} could mark thousands or decimals"
            raise UnreadableCellError(f"{place}, {problem}. Pass the decimal mark, as --decimal . or --decimal ,")
        source.notes.append(f"{place}, the point in {example!r} marks decimals. For thousands, pass --decimal ,")
        mark = "."
    return _with_units(replace(style, decimal=mark), survey, is_new=known is None)


def orders_in(surveys: Sequence[Survey]) -> Counter[str]:
    return +Counter({order: sum(survey.orders[order] for survey in surveys) for order in ("dmy", "mdy")})


def _winner(votes: Counter[str], settled: str | None, flag: str | None, is_one_of_several: bool) -> str | None:
    """What was settled counts as one more vote, and needs only half of them. One typing error must not overturn it."""
    if flag:  # A flag that was given for several files is not meant for one that clearly shows the opposite.
        return next(iter(votes)) if is_one_of_several and len(votes) == 1 else flag
    if len(votes) == 1 and votes.total() > 1:
        return next(iter(votes))
    if settled:
        votes = votes + Counter([settled])
        if 2 * votes[settled] > votes.total():
            return settled
    return next((value for value, count in votes.items() if count >= CLEAR_MAJORITY * votes.total()), None)


def _with_units(style: Style, survey: Survey, is_new: bool) -> Style:
    units, currencies = survey.tally("unit"), survey.tally("currency")
    measures = sum(count for unit, count in units.items() if unit not in MULTIPLES)
    if not style.currency and style.unit in MULTIPLES and currencies.total() > measures:
        style = replace(style, currency=currencies.most_common(1)[0][0])
    style = replace(style, has_multiples=style.has_multiples or not units.keys().isdisjoint(SURE_MULTIPLES))
    if is_new:
        style = replace(style, is_small=survey.is_small(""))
    has_plain = not is_new or survey.number_count > units.total()
    if style.currency:
        units = Counter({unit: count for unit, count in units.items() if unit in MULTIPLES})
    if style.unit or not units or (has_plain and all(map(style.factor, units))):
        return style

    def merit(base: str) -> tuple[int, bool, int]:
        converted = sum(count for unit, count in units.items() if replace(style, unit=base).factor(unit))
        return converted, base in SURE_MULTIPLES, units[base]

    unit = max(units, key=merit)
    if has_plain and (unit in SURE_MULTIPLES or 10 * units.total() < survey.number_count * is_new):
        return style  # Among plain numbers, a rare 12a is an odd cell, and not the column's unit.
    return replace(style, unit=unit, is_small=survey.is_small(unit))
