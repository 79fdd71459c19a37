"""Formats whose cells carry types: JSON, JSON Lines, Parquet, spreadsheets and data frames."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables import label_studio
from fewlabel.tables.encoding import frame_columns
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source, as_cell, fold, read_text, unique_names

DEEPEST_JSON = 50


def read_json(path: Path, reading: Reading) -> Source:
    """Read one document that holds a list of records, or one record per line."""
    text, values, at = read_text(path), [], 0
    decoder, blank = json.JSONDecoder(strict=False), json.decoder.WHITESPACE  # type: ignore[attr-defined]
    try:
        while (at := blank.match(text, at).end()) < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except json.JSONDecodeError as error:
        raise FewlabelError(f"{path.name}, line {error.lineno} is not valid JSON: {error.msg}.") from error
    except RecursionError as error:
        raise _too_deep(path.name) from error
    source = from_records(_records_in(values[0], path) if len(values) == 1 else values, path.name)
    source.path = path
    return source


def _records_in(document: Any, path: Path) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    parts = list(document.values())
    if parts and all(isinstance(part, dict) for part in parts) and len({tuple(part) for part in parts}) == 1:
        if all(key.isdecimal() for key in parts[0]):  # pandas saves a frame as {column: {row: value}}.
            return [{name: column[row] for name, column in document.items()} for row in parts[0]]
        return [{"id": key, **record} for key, record in document.items()]
    lists = {name: part for name, part in document.items() if isinstance(part, list)}
    tables = [name for name, part in lists.items() if part and isinstance(part[0], dict)]
    if len(tables) > 1:
        raise FewlabelError(f"{path.name} has several lists of records: {listing(tables)}. Save one of them by itself.")
    if tables and path.suffix.lower() == ".json":
        return lists[tables[0]]
    if {"columns", "data"} <= lists.keys():
        return [dict(zip(lists["columns"], row, strict=False)) for row in lists["data"]]
    if len(lists) == len(document) and len({len(part) for part in parts}) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def from_records(records: Sequence[Any], name: str = "the data") -> Source:
    """Dictionaries become rows, and plain strings become a column of text. An empty record keeps its place."""
    tasks = None
    if records and all(map(label_studio.is_task, records)):
        records, tasks = list(map(label_studio.flattened, records)), list(map(label_studio.read_task, records))
    spelling: dict[str, str] = {}
    rows = []
    for number, record in enumerate(records, 1):
        if _is_gap(record):
            record = {}
        elif not isinstance(record, str | dict):
            raise FewlabelError(f"{name}, item {number} is neither a text nor a record with named fields.")
        fields = {"text": record} if isinstance(record, str) else record
        if _depth(fields) > DEEPEST_JSON:
            raise _too_deep(name)
        row: dict[str, Any] = {}
        for key, value in fields.items():
            column = spelling.setdefault(fold(str(key)), str(key))
            row[str(key) if column in row else column] = as_cell(value)
        rows.append(row)
    keys = list({key: None for row in rows for key in row}) or ["text"]
    return Source(unique_names(keys), [[row.get(key) for key in keys] for row in rows], tasks=tasks)


def _is_gap(record: Any) -> bool:
    """A column of a data frame has NaN or pandas' NA where a text is missing."""
    return record is None or (record == "" if isinstance(record, str) else str(record) in ("nan", "<NA>"))


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while depth <= DEEPEST_JSON and (level := [item for item in level if isinstance(item, list | dict)]):
        level = [part for item in level for part in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def _too_deep(name: str) -> FewlabelError:
    return FewlabelError(f"{name} is nested more than {DEEPEST_JSON} levels deep, which is the limit.")


def from_frame(frame: Any) -> Source:
    columns = frame_columns(frame)
    lists = [(values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist() for values in columns.values()]
    return Source(unique_names(columns), [[as_cell(value) for value in row] for row in zip(*lists, strict=True)])


def read_parquet(path: Path, reading: Reading) -> Source:
    import polars

    try:
        frame = polars.read_parquet(io.BytesIO(path.read_bytes()))
    except polars.exceptions.PolarsError as error:
        raise FewlabelError(f"{path.name} is not a readable Parquet file: {error}") from error
    rows = [[as_cell(value) for value in row] for row in frame.iter_rows()]
    return Source(unique_names(frame.columns), rows, path=path)
