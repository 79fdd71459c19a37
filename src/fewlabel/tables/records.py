"""JSON and JSON Lines, and lists of records or texts."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from fewlabel.arrays import as_list
from fewlabel.errors import FewlabelError
from fewlabel.tables import label_studio
from fewlabel.tables.batches import BATCH_ROWS, Batches, frames_of
from fewlabel.tables.grid import table_in
from fewlabel.tables.json_lists import records_among
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source, check_width, text_encoding, unique_names
from fewlabel.tables.values import fold

DEEPEST_JSON = 50
BLOCK = 2**24


def read_json(path: Path, reading: Reading) -> Source:
    """Read one document that holds a list of records, or one record per line."""
    notes: list[str] = []
    with path.open(encoding=text_encoding(path)) as file:
        records = iter(records_among(_values_in(file, path.name), path, reading, notes))
        first = list(islice(records, 1))
        if first and isinstance(first[0], list):  # These are rows of cells, as in a sheet.
            rows = (row if isinstance(row, list) else [row] for row in chain(first, records))
            source = table_in(enumerate(map(partial(_shallow, path.name), rows), 1), path, reading)
        else:
            source = from_records(chain(first, records), path.name)
        return replace(source, path=path, notes=[*notes, *source.notes])


def _values_in(file: TextIO, name: str) -> Iterator[Any]:
    decoder, blank = json.JSONDecoder(strict=False), json.decoder.WHITESPACE  # type: ignore[attr-defined]
    text, at, lines_before = "", 0, 0
    while True:
        try:
            value, at = decoder.raw_decode(text, at := blank.match(text, at).end())
            yield value
        except json.JSONDecodeError as error:
            # A value that runs into the end of the text goes on in the rest of the file.
            is_cut = error.msg.startswith("Unterminated") or not text[error.pos :].strip()
            if is_cut and (more := file.read(BLOCK if at else max(BLOCK, 3 * len(text))) + file.readline()):
                text, at, lines_before = text[at:] + more, 0, lines_before + text.count("\n", 0, at)
            elif at < len(text):
                line = lines_before + error.lineno
                raise FewlabelError(f"{name}, line {line} is not valid JSON: {error.msg}.") from error
            else:
                return
        except RecursionError as error:
            raise _too_deep(name) from error


def from_records(records: Iterable[Any], name: str = "the data") -> Source:
    """Dictionaries become rows, and plain strings become a column of text. An empty record keeps its place."""
    remaining, tasks = iter(records), None
    first = list(islice(remaining, 1))
    if first and label_studio.is_task(first[0]) and all(map(label_studio.is_task, first := [*first, *remaining])):
        tasks = list(map(label_studio.read_task, first))
        labels = label_studio.label_columns(tasks)
        first = [label_studio.flattened(record, task, labels) for record, task in zip(first, tasks, strict=True)]
    numbered, columns = enumerate(chain(first, remaining), 1), _Columns()

    def frames() -> Iterator[pl.DataFrame]:
        while rows := [columns.row(_fields(*record, name)) for record in islice(numbered, BATCH_ROWS // 4)]:
            yield from frames_of(rows, len(columns.places))

    rows = Batches(frames())
    return Source(unique_names(columns.places or ["text"]), rows, tasks=tasks)


def from_columns(columns: Mapping[Any, Any]) -> Source:
    lists = [as_list(values) for values in columns.values() if not isinstance(values, str)]
    if len(lists) < len(columns) or len(set(map(len, lists))) != 1:
        raise FewlabelError("A dictionary must hold columns of equal length. Put a single record in a list.")
    return from_records(dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


class _Columns:
    """The fields seen so far. Spellings of one name share a column, unless a record has two of them."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self._spellings: dict[str, str] = {}
        self._keys: tuple[Any, ...] = ()
        self._indices: list[int] = []

    def row(self, fields: dict[Any, Any]) -> list[Any]:
        if (keys := tuple(fields)) != self._keys:
            names: dict[str, None] = {}
            for key in map(str, keys):
                column = self._spellings.setdefault(fold(key), key)
                names[key if column in names or (column != key and column in fields) else column] = None
            self._keys, self._indices = keys, [self.places.setdefault(name, len(self.places)) for name in names]
            check_width(len(self.places))
        row = [None] * len(self.places)
        for index, value in zip(self._indices, fields.values(), strict=False):
            row[index] = value
        return row


def _fields(number: int, record: Any, name: str) -> dict[Any, Any]:
    if isinstance(record, dict):
        return record if {list, dict}.isdisjoint(map(type, record.values())) else _shallow(name, record)
    # A column of a data frame has NaN or pandas' NA where a text is missing.
    if record is None or (record == "" if isinstance(record, str) else str(record) in ("nan", "<NA>")):
        return {}
    if not isinstance(record, str):
        raise FewlabelError(f"{name}, item {number} is neither a text nor a record with named fields.")
    return {"text": str(record)}


def _shallow[Record](name: str, value: Record) -> Record:
    """Return the value, unless it is nested too deeply."""
    level, depth = list[Any]([value]), 0
    while depth <= DEEPEST_JSON and (level := [item for item in level if isinstance(item, list | dict)]):
        level = [part for item in level for part in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    if depth > DEEPEST_JSON:
        raise _too_deep(name)
    return value


def _too_deep(name: str) -> FewlabelError:
    return FewlabelError(f"{name} is nested more than {DEEPEST_JSON} levels deep, which is the limit.")
