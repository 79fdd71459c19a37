"""Cells as Python values, and as the columns of Polars that hold them."""

import json
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from fewlabel.tables.polars import pl

Cell = Any  # A cell is anything that JSON can hold.
# A column whose cells have no one type holds each as JSON, in a struct with this one field.
JSON = "fewlabel json"
MOST_DAYS = 90_000_000  # Polars cannot print a date that is further from 1970.


def fold(text: str) -> str:
    """Return a key that ignores letter case, spacing and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def storable(text: str) -> str:
    """Escape lone surrogates, which JSON files and file names can hold but SQLite cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and abs(cell) < 1e15:
        return str(int(cell)) if cell.is_integer() else float.__repr__(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def as_cell(value: object) -> Cell:
    """Convert a typed value from a spreadsheet, a Parquet file or a frame to something that JSON can hold."""
    if isinstance(value, float) and not abs(value) < float("inf"):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): as_cell(part) for key, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [as_cell(part) for part in value]
    return as_cell(value.tolist()) if hasattr(value, "tolist") else str(value)


def column_of(values: Sequence[object]) -> pl.Series:
    """Pack values into a column of their own type if they share one, and otherwise of JSON. None is changed."""
    types: set[type] = {int} if isinstance(values, range) else set(map(type, values)) - {type(None)}
    if types == {date, datetime}:  # A spreadsheet gives a time of midnight as a date.
        values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        types = {datetime}
    dtypes: dict[type, Any] = {
        str: pl.String,
        int: pl.Int64,
        float: pl.Float64,
        bool: pl.Boolean,
        date: pl.Date,
        time: pl.Time,
    }
    if types == {datetime} and not any(getattr(value, "tzinfo", None) for value in values):
        return pl.Series(values=values, dtype=pl.Datetime)
    if types in ({Decimal}, {timedelta}, {bytes}):
        with suppress(ValueError, RuntimeError, TypeError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(values=values)
    if not types:
        return nothing(len(values))
    if len(types) == 1 and (dtype := dtypes.get(*types)):
        with suppress(OverflowError, TypeError, UnicodeError):  # These are huge integers and lone surrogates.
            return pl.Series(values=values, dtype=dtype)
    cells = map(as_cell, values)
    return (
        pl.Series(JSON, [None if cell is None else json.dumps(cell) for cell in cells], pl.String)
        .to_frame()
        .to_struct()
    )


def nothing(length: int) -> pl.Series:
    return pl.Series(dtype=pl.Null).clear(length)


def is_json(column: pl.Series) -> bool:
    return bool(column.dtype == pl.Struct({JSON: pl.String}))


def cells_of(column: pl.Series) -> list[Cell]:
    dtype = column.dtype
    if dtype in (pl.String, pl.Boolean, pl.Null) or dtype.is_integer():
        return column.to_list()
    if dtype.is_float():
        return column.to_list() if np.isfinite(column.to_numpy()).all() else list(map(as_cell, column.to_list()))
    if is_json(column):  # One parse for the whole column is many times faster than one per cell.
        return list(json.loads(f"[{column.struct.field(JSON).fill_null('null').str.join(',').item()}]"))
    if dtype in (pl.Date, pl.Datetime):
        return _date_texts(column).to_list()
    return list(map(as_cell, column.cast(_without_dates(dtype)).to_list()))


def texts_of(column: pl.Series) -> pl.Series:
    """Do what `as_text` does, for a whole column at once."""
    dtype = column.dtype
    if dtype in (pl.String, pl.Boolean, pl.Null, pl.Categorical, pl.Enum) or dtype.is_integer():
        return column.cast(pl.String).fill_null("")
    if dtype in (pl.Date, pl.Datetime):
        return _date_texts(column).fill_null("")
    if dtype.is_float():
        numbers = column.cast(pl.Float64)
        texts, sizes = (
            numbers.cast(pl.String).str.strip_suffix(".0").fill_null(""),
            abs(numbers.fill_null(1).to_numpy()),
        )
        odd = np.flatnonzero(~((sizes > 1e-4) & (sizes < 1e14)))  # Polars spells these in another way than Python.
        return texts.scatter(odd, list(map(as_text, cells_of(numbers[odd])))) if len(odd) else texts
    return pl.Series(values=[storable(as_text(cell)) for cell in cells_of(column)], dtype=pl.String)


def is_filled(column: pl.Series) -> pl.Series:
    """Mark the cells that hold more than spaces."""
    return texts_of(column).str.strip_chars() != ""


def _date_texts(column: pl.Series) -> pl.Series:
    """Python has no dates outside the years 1 to 9999, so Polars writes them. One beyond even that is a bare count."""
    is_far = (column.cast(pl.Date).to_physical().cast(pl.Int64).abs() > MOST_DAYS).fill_null(False)
    form = "%Y-%m-%d" if column.dtype == pl.Date else "%Y-%m-%d %H:%M:%S%.f"
    zone = "%:z" if getattr(column.dtype, "time_zone", None) else ""
    if not is_far.any():
        return column.dt.to_string(form + zone)
    near = pl.select(pl.when(~is_far).then(column)).to_series()
    return near.dt.to_string(form + zone).zip_with(~is_far, column.to_physical().cast(pl.String))


def _without_dates(dtype: Any) -> Any:
    """Return the same nested type, with texts in place of its dates."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _without_dates(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_without_dates(dtype.inner))
    return pl.String if dtype in (pl.Date, pl.Datetime) else dtype
