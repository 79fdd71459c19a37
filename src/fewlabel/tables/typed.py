"""Parquet files and data frames, whose columns carry their types."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError
from fewlabel.tables.batches import BATCH_CELLS, Batches, frame_of
from fewlabel.tables.encoding import frame_names
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source, unique_names
from fewlabel.tables.values import column_of


def read_parquet(path: Path, reading: Reading) -> Source:
    try:
        file = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        columns, count = unique_names(file.collect_schema().names()), file.select(pl.len()).collect().item()
        step = 2 * BATCH_CELLS // max(len(columns), 4)
        frames = (frame_of(map(_plain, file.slice(start, step).collect())) for start in range(0, count, step))
        return Source(columns, Batches(frames, len(columns)), path)
    except pl.exceptions.PolarsError as error:
        raise FewlabelError(f"{path.name} is not a readable Parquet file: {error}") from error


def from_frame(frame: Any) -> Source:
    """Take a frame of pandas or Polars, an Arrow table or a Hugging Face dataset."""
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if isinstance(frame, pl.DataFrame):
        return _from_columns(frame.columns, frame_of(map(_plain, frame)))
    if hasattr(frame, "with_format"):
        frame = frame.with_format("arrow")[:]
    elif hasattr(frame, "reset_index") and all(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    names = frame_names(frame)
    return _from_columns(list(map(str, names)), frame_of(_plain(_foreign(frame[name])) for name in names))


def from_matrix(features: Array) -> Source:
    columns = features.T.astype(float if features.dtype.kind == "f" else features.dtype)
    return _from_columns([f"feature_{i}" for i in range(len(columns))], frame_of(map(pl.Series, columns)))


def _from_columns(names: list[str], frame: pl.DataFrame) -> Source:
    slices: Iterator[pl.DataFrame] = frame.iter_slices(BATCH_CELLS // frame.width)
    return Source(unique_names(names), Batches(slices, len(names)))


def _plain(column: pl.Series) -> pl.Series:
    if (getattr(column.dtype, "time_zone", None) or "").startswith(("+", "-")):
        return column.dt.convert_time_zone("UTC")
    if column.dtype in (pl.Categorical, pl.Enum, pl.Binary):
        with suppress(pl.exceptions.PolarsError):  # Some programs store texts as bytes, and other bytes stay.
            return column.cast(pl.String)
    return column_of(column.to_list()) if column.dtype == pl.Object else column


def _foreign(column: Any) -> pl.Series:
    """Polars keeps a column's type. It cannot take every one, and it needs PyArrow for some of pandas'."""
    if str(getattr(column, "dtype", "")) != "object":
        with suppress(ImportError, ValueError, TypeError, pl.exceptions.PolarsError):
            return pl.Series(column)
    if not hasattr(column, "isna"):
        return column_of(column.to_pylist())
    return column_of([None if is_gap else value for value, is_gap in zip(column, column.isna(), strict=True)])
