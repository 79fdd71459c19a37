"""Giving a table's columns their types for Excel and Parquet. Codes such as 007 stay texts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.tables.cells import KEPT_DIGITS
from fewlabel.tables.names import is_code_name, is_id_name
from fewlabel.tables.polars import pl
from fewlabel.tables.schema.numbers import EPOCH, tidy
from fewlabel.tables.schema.parsing import Parser
from fewlabel.tables.schema.styles import Style, Survey, settle
from fewlabel.tables.source import Source
from fewlabel.tables.values import cells_of, is_json, texts_of

# These have a leading zero or plus sign, more digits than a spreadsheet keeps, or a letter e but no point, as in 1e5.
CODE = rf"^\s*(?:-?0\d|\+\d|-?\d{{{KEPT_DIGITS + 1},}}\s*$|\d+[eE]\d+\s*$)"
ZONE = re.compile(r".*:\d\d.*(z|[-+]\d\d:?\d\d|utc|gmt|[a-z]{2}t)")
Typing = Callable[["pl.Series"], "pl.Series"]


def value_typing(table: Source, name: str, known: Style | None, *, may_mix: bool) -> Typing | None:
    """If a column of texts holds numbers or dates, return what converts a batch of it. Other cells become null.

    Only if the format `may_mix` types in a column can it have any other cells than gaps.
    """
    survey = Survey(table.column(name))
    try:
        style = settle(table, name, {name: survey}, {name: known} if known else {})
    except FewlabelError:
        return None
    spellings = [one for one, _, _ in survey.spellings]
    if style.is_date:
        is_kept_as_text = any(ZONE.fullmatch(tidy(shape)) for shape in survey.counts)
    else:
        is_kept_as_text = is_id_name(name) or is_code_name(name) or any(one.unit or one.currency for one in spellings)
        is_kept_as_text = is_kept_as_text or any(texts_of(one).str.contains(CODE).any() for one in table.column(name))
    if is_kept_as_text or not 2 * (survey.date_count if style.is_date else survey.number_count) > survey.filled_count:
        return None
    parser, is_whole = Parser(style, lambda one: 1 if one.is_exact else None), True
    for column in table.column(name):
        values = parser(column)
        is_whole = is_whole and bool(
            (values == np.round(values))[~np.isnan(values)].all() and not (abs(values) > 2**53).any()
        )
    if parser.odd_count and not may_mix:
        return None
    has_decimals = any(re.search(r":" if style.is_date else r"\.\d\d?$|,\d\d?$", shape) for shape in survey.counts)
    return partial(_as_dates if style.is_date else _as_numbers, parser, is_whole and not has_decimals)


def one_type(columns: Callable[[], Iterable[pl.Series]]) -> Typing:
    """Return what gives all batches of a column the same type. It is text if no other would keep every cell."""
    dtypes = {column.dtype for column in columns() if column.null_count() < len(column)}
    dtypes = dtypes or {column.dtype for column in columns() if not is_json(column)} - {pl.Null()}
    if len(dtypes) == 1 and not any(map(is_json, columns())):
        return partial(_cast, dtypes.pop())
    if dtypes and all(dtype in (pl.Date, pl.Datetime) and not getattr(dtype, "time_zone", None) for dtype in dtypes):
        return partial(_cast, pl.Datetime)
    with suppress(TypeError, OverflowError, ValueError, pl.exceptions.PolarsError):
        dtype = pl.concat(
            [_inferred(column).clear() for column in map(pl.Series.to_frame, columns())], how="vertical_relaxed"
        ).dtypes[0]
        typing = partial(_rebuilt, dtype)
        if _is_storable(dtype) and all(cells_of(typing(column)) == cells_of(column) for column in columns()):
            return typing
    return _as_texts


def _as_numbers(parser: Parser, is_whole: bool, column: pl.Series) -> pl.Series:
    return pl.Series(parser(column), nan_to_null=True).cast(pl.Int64 if is_whole else pl.Float64)


def _as_dates(parser: Parser, is_whole: bool, column: pl.Series) -> pl.Series:
    milliseconds = pl.Series(np.round(parser(column) * 86_400_000 + EPOCH.timestamp() * 1000), nan_to_null=True)
    return milliseconds.cast(pl.Int64).cast(pl.Datetime("ms")).cast(pl.Date if is_whole else pl.Datetime("us"))


def _cast(dtype: Any, column: pl.Series) -> pl.Series:
    return (
        column.cast(dtype)
        if column.null_count() < len(column)
        else pl.repeat(None, len(column), dtype=dtype, eager=True)
    )


def _inferred(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({"": pl.Series(cells_of(frame.to_series()), strict=False)})


def _rebuilt(dtype: Any, column: pl.Series) -> pl.Series:
    return pl.Series(cells_of(column), dtype=dtype, strict=False)


def _as_texts(column: pl.Series) -> pl.Series:
    return texts_of(column).set(column.is_null() | (column.struct[0].is_null() if is_json(column) else False), None)


def _is_storable(dtype: Any) -> bool:
    """Parquet has no record without fields."""
    if isinstance(dtype, pl.Struct):
        return bool(dtype.fields) and all(_is_storable(field.dtype) for field in dtype.fields)
    return _is_storable(dtype.inner) if isinstance(dtype, pl.List) else dtype not in (pl.Object, pl.Null, pl.Int128)
