"""Parquet files and data frames, whose columns carry their types."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError
from fewlabel.tables.batches import BATCH_CELLS, Batches, frame_of
from fewlabel.tables.encoding import frame_columns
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
    if isinstance(frame, pl.DataFrame):
        return _from_columns(frame.columns, frame_of(map(_plain, frame)))
    columns = frame_columns(frame)
    return _from_columns(list(columns), frame_of(map(_converted, columns.values())))


def from_matrix(features: Array) -> Source:
    return _from_columns([f"feature_{i}" for i in range(features.shape[1])], frame_of(map(_converted, features.T)))


def _from_columns(names: list[str], frame: pl.DataFrame) -> Source:
    slices: Iterator[pl.DataFrame] = frame.iter_slices(BATCH_CELLS // frame.width)
    return Source(unique_names(names), Batches(slices, len(names)))


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return column_of(column.to_list()) if column.dtype == pl.Object else column


def _converted(values: Array) -> pl.Series:
    if values.ndim == 1 and values.dtype.kind in "fiubM":
        return pl.Series(values=values.astype({"f": "f8", "M": "M8[us]"}.get(values.dtype.kind, values.dtype)))
    return column_of(values.tolist())
