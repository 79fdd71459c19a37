"""Records inside cells. Each of their fields gets a column of its own, such as `fields.priority.name`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fewlabel.tables.batches import Batches, frame_of
from fewlabel.tables.polars import pl
from fewlabel.tables.records import DEEPEST_JSON
from fewlabel.tables.source import Source, check_width
from fewlabel.tables.values import Cell, cells_of, column_of

MOST_FIELDS = 500  # Records with more fields than this are maps, such as of words to their counts.
Keys = tuple[str, ...]


def with_nested_fields(source: Source, expected: Sequence[str]) -> Source:
    """The column of records stays too, so that an export in JSON or Parquet has it as it came."""
    structs = {index for types in source.batches.dtypes for index, one in enumerate(types) if one == pl.Struct}
    # A text may hold a record as JSON. It is read as one only if a field of it is asked for.
    lacking = [name for name in expected if name not in source.columns]
    structs |= {i for i, column in enumerate(source.columns) if any(name.startswith(f"{column}.") for name in lacking)}
    fields = {index: keys for index in sorted(structs) if (keys := _fields_in(source, index))}
    nested = {
        source.columns[index]: [".".join([source.columns[index], *one]) for one in fields[index]] for index in fields
    }
    columns = [*source.columns, *(name for names in nested.values() for name in names)]
    if not nested or len(set(columns)) < check_width(len(columns)):
        return source

    def widened(frame: pl.DataFrame) -> pl.DataFrame:
        records = {index: _records(frame.to_series(index)) for index in fields}
        added = ([_field(record, keys) for record in records[index]] for index in fields for keys in fields[index])
        return frame_of([*frame, *map(column_of, added)])

    return replace(source, columns=columns, rows=Batches(map(widened, source.batches.frames())), nested=nested)


def _fields_in(source: Source, index: int) -> list[Keys]:
    found: dict[Keys, bool] = {}  # Whether each field ever has a value.
    for part in source.batches.column(index):
        for cell in _records(part):
            if not isinstance(cell, dict | None) or len(found) > MOST_FIELDS:
                return []
            for keys, value in _leaves(cell or {}):
                found[keys] = found.get(keys, False) or value is not None
    # A record that is null in some rows has no column itself, if it has fields in others.
    parents = {keys[:length] for keys in found for length in range(len(keys))}
    return [keys for keys, has_value in found.items() if has_value or keys not in parents]


def _records(column: pl.Series) -> list[Cell]:
    cells = cells_of(column)
    with suppress(ValueError, RecursionError):
        return [json.loads(cell or "null") for cell in cells] if column.dtype == pl.String else cells
    return cells


def _leaves(record: dict[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Cell]]:
    for key, value in record.items():
        if isinstance(value, dict) and len(above) < DEEPEST_JSON:
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _field(record: Cell, keys: Keys) -> Cell:
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record
