"""Giving a table's columns their types for Excel and Parquet. Codes such as 007 stay texts."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.errors import FewlabelError
from fewlabel.tables.cells import KEPT_DIGITS
from fewlabel.tables.names import is_code_name, is_id_name
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.schema.numbers import EPOCH, is_date
from fewlabel.tables.schema.parsing import Parser
from fewlabel.tables.schema.styles import Style, Survey, orders_in, settle, surveys_of
from fewlabel.tables.source import Source
from fewlabel.tables.values import JSON, cells_of, is_json, texts_of

# These have a leading zero or plus sign, or more digits than a spreadsheet keeps, or are like 1e5 or an IP address.
CODE = rf"^\s*(?:-?0\d|\+\d|-?\d{{{KEPT_DIGITS + 1},}}\s*$|\d+[eE]\d+\s*$|\d+(?:\.\d+){{3}})"
# A typed date has a whole year, and neither a time zone nor more than microseconds.
PLAIN_DATE = re.compile(r"(?=.*\d{4})[^:]*(?::\d\d){0,2}(?:\.\d{1,6})?(?: ?[ap]m)?", re.IGNORECASE)
type Typing = Callable[[pl.Series], pl.Series]


def value_typings(
    table: Source, styles: Mapping[str, Style | None], flags: Sequence[Reading], may_mix: bool
) -> dict[str, Typing]:
    """For each of these columns of texts that holds numbers or dates, return what converts a batch of it.

    Other cells become null, and only if the format `may_mix` types in a column can it have any but gaps. The rows may
    be from files that are written in different ways, so a column stays text if any of its values could mean two things.
    """
    surveys, settled = surveys_of(table, list(styles)), {name: style for name, style in styles.items() if style}
    said: list[Style | Reading] = [*settled.values(), *flags]
    shown, typings = [surveys[name] for name in settled], {}
    all_marks = {mark for one in shown for mark in one.tally("mark")} | {one.decimal for one in said if one.decimal}
    all_orders = {*orders_in(shown), *(one.dates for one in said if one.dates)}
    for name, survey in surveys.items():
        marks, orders = all_marks.union(survey.tally("mark")), all_orders.union(orders_in([survey]))
        if len(marks) > 1 and survey.tally("unclear_mark"):
            continue
        reading = Reading(decimal=min(marks, default=None), dates=min(orders, default=None))
        with suppress(FewlabelError):
            style = settle(replace(table, reading=reading), name, {name: survey}, settled)
            if len(orders) < 2 or not (survey.orders or survey.unclear_date):
                typings[name] = _typing(table, name, survey, style, name in settled, may_mix)
    return {name: typing for name, typing in typings.items() if typing}


def _typing(table: Source, name: str, survey: Survey, style: Style, is_settled: bool, may_mix: bool) -> Typing | None:
    if not (_are_plain_dates(survey) if style.is_date else _are_amounts(table, name, survey)):
        return None
    parser = Parser(style, lambda spelling: 1 if spelling.is_exact else None)
    are_whole = []
    for column in table.column(name):
        values = parser(column)
        are_whole.append(_are_whole(values))
        is_read = ~np.isnan(values)
        # Where nothing says that they are amounts, 250.0 and 250.00 may be two codes.
        if not is_settled and len(np.unique(values[is_read])) < texts_of(column).filter(is_read).n_unique():
            return None
    if parser.odd_count and not may_mix:
        return None
    # A time of 00:00 or a price of 5.00 shows that the column is not one of days or of counts.
    has_fractions = any(re.search(":" if style.is_date else r"[.,]\d\d?$", shape) for shape in survey.counts)
    return partial(_as_dates if style.is_date else _as_numbers, parser, all(are_whole) and not has_fractions)


def one_type(columns: Callable[[], Iterable[pl.Series]]) -> Typing:
    """Return what gives all batches of a column the same type. It is text if no other would keep every cell."""
    dtypes = {column.dtype for column in columns() if column.null_count() < len(column)}
    dtypes = dtypes or {column.dtype for column in columns()} - {pl.Null()}
    if len(dtypes) == 1 and not any(map(is_json, columns())):
        return partial(_cast, dtypes.pop())
    if dtypes and all(dtype in (pl.Date, pl.Datetime) and not getattr(dtype, "time_zone", None) for dtype in dtypes):
        return partial(_cast, pl.Datetime)
    with suppress(TypeError, OverflowError, ValueError, pl.exceptions.PolarsError):
        inferred = [_rebuilt(None, column).clear().to_frame() for column in columns()]
        dtype = pl.concat(inferred, how="vertical_relaxed").dtypes[0]
        if _is_storable(dtype) and all(cells_of(_rebuilt(dtype, one)) == cells_of(one) for one in columns()):
            return partial(_rebuilt, dtype)
    return _as_texts


def _are_plain_dates(survey: Survey) -> bool:
    are_plain = all(PLAIN_DATE.fullmatch(shape) for shape in survey.counts if is_date(shape))
    return are_plain and 2 * survey.date_count > survey.filled_count


def _are_amounts(table: Source, name: str, survey: Survey) -> bool:
    if is_id_name(name) or is_code_name(name) or survey.tally("unit") or survey.tally("currency"):
        return False
    has_codes = (texts_of(column).str.contains(CODE).any() for column in table.column(name))
    return 2 * survey.number_count > survey.filled_count and not any(has_codes)


def _are_whole(values: Floats) -> bool:
    values = values[~np.isnan(values)]
    return bool(((values == np.round(values)) & (abs(values) <= 2**53)).all())


def _as_numbers(parser: Parser, is_whole: bool, column: pl.Series) -> pl.Series:
    return pl.Series(parser(column), nan_to_null=True).cast(pl.Int64 if is_whole else pl.Float64)


def _as_dates(parser: Parser, is_whole: bool, column: pl.Series) -> pl.Series:
    """A count of days is not exact to the microsecond, so the fraction of a second is taken from the text."""
    fraction = texts_of(column).str.extract(r":\d\d(\.\d+)").cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    seconds = pl.Series(np.round(parser(column) * 86_400 - fraction) + EPOCH.timestamp(), nan_to_null=True)
    moments = (seconds.cast(pl.Int64) * 10**6 + pl.Series(np.round(fraction * 10**6), dtype=pl.Int64)).cast(pl.Datetime)
    return moments.cast(pl.Date) if is_whole else moments


def _cast(dtype: Any, column: pl.Series) -> pl.Series:
    is_empty = column.null_count() == len(column)
    return pl.repeat(None, len(column), dtype=dtype, eager=True) if is_empty else column.cast(dtype)


def _rebuilt(dtype: Any, column: pl.Series) -> pl.Series:
    return pl.Series(cells_of(column), dtype=dtype, strict=False)


def _as_texts(column: pl.Series) -> pl.Series:
    return texts_of(column).set((column.struct.field(JSON) if is_json(column) else column).is_null(), None)


def _is_storable(dtype: Any) -> bool:
    """Parquet has no record without fields."""
    if isinstance(dtype, pl.Struct):
        return bool(dtype.fields) and all(_is_storable(field.dtype) for field in dtype.fields)
    return _is_storable(dtype.inner) if isinstance(dtype, pl.List) else dtype not in (pl.Object, pl.Null, pl.Int128)
