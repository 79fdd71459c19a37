"""JSON and JSON Lines, and lists of records or texts."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables import label_studio
from fewlabel.tables.batches import BATCH_ROWS, Batches, frames_of
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source, check_width, text_encoding, unique_names
from fewlabel.tables.values import fold

DEEPEST_JSON = 50
DEEPEST_LIST = 6  # The list of records is looked for this many levels down.
BLOCK = 2**24


def read_json(path: Path, reading: Reading) -> Source:
    """Read one document that holds a list of records, or one record per line."""
    notes: list[str] = []
    with path.open(encoding=text_encoding(path)) as file:
        values = _values_in(file, path.name)
        first = list(islice(values, 2))
        records = _records_in(first[0], path, reading, notes) if len(first) == 1 else chain(first, values)
        return replace(from_records(records, path.name), path=path, notes=notes)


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


def _records_in(document: Any, path: Path, reading: Reading, notes: list[str]) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = dict(_lists_in(document))
    if reading.sheet:
        if reading.sheet not in lists:
            raise FewlabelError(f"{path.name} has no list {reading.sheet!r}. Its lists are {listing(lists)}.")
        return lists[reading.sheet]
    if (rows := _saved_frame(document)) is not None:
        return rows
    is_one_line = path.suffix.lower() != ".json"
    has_the_columns = reading.expected and all(name.split(".")[0] in document for name in reading.expected)
    tables = [name for name, part in lists.items() if any(isinstance(one, dict) for one in part[:100])]
    texts = [name for name, part in lists.items() if any(isinstance(one, str) for one in part[:100])]
    if is_one_line or (label_studio.is_task(document) and label_studio.ANNOTATIONS in document):
        return [document]
    if not (found := tables or texts):
        return [document]
    if not tables and any(isinstance(document.get(name), str) for name in ("text", *reading.expected)):
        return [document]
    if tables and has_the_columns:
        return [document]
    found.sort(key=lambda name: -len(lists[name]))
    if len(found) > 1 and 10 * len(lists[found[1]]) > len(lists[found[0]]):
        raise FewlabelError(f"{path.name} has several lists: {listing(found)}. Choose one with --sheet.")
    if others := [name for name in (*tables, *texts) if name != found[0]]:
        notes.append(f"Read the list {found[0]!r}, and left out {listing(others)}. --sheet chooses another.")
    return lists[found[0]]


def _lists_in(document: dict[str, Any], depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    for key, part in document.items():
        if isinstance(part, list):
            yield key, part
        elif isinstance(part, dict) and depth < DEEPEST_LIST:
            yield from ((f"{key}.{name}", found) for name, found in _lists_in(part, depth + 1))


def _saved_frame(document: dict[str, Any]) -> list[Any] | None:
    """Return the rows of a table that was saved by its columns or by its ids, if this is one."""
    parts = list(document.values())
    if parts and all(isinstance(part, dict) for part in parts):
        shared = set(parts[0]).intersection(*parts)
        if all(key.isdecimal() for key in parts[0]) and all(len(part) == len(shared) for part in parts):
            return [{name: column[row] for name, column in document.items()} for row in parts[0]]
        has_values = any(not isinstance(parts[0][key], dict | list) for key in shared)
        is_wrapper = len(parts) == 1 and any(_lists_in(parts[0]))
        return [{"id": key, **record} for key, record in document.items()] if has_values and not is_wrapper else None
    lists = {name: part for name, part in document.items() if isinstance(part, list)}
    if {"columns", "data"} <= lists.keys() and all(isinstance(row, list) for row in lists["data"]):
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    are_columns = not any(isinstance(one, dict) for part in lists.values() for one in part[:1])
    is_alone = len(lists) == len(document) == 1
    if are_columns and len({len(part) for part in lists.values()}) == 1 and (len(lists) > 1 or is_alone):
        is_a_record = any(isinstance(part, str) and " " in part for part in parts) and len(lists) < len(document)
        return (
            None if is_a_record else [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        )
    return None


def from_records(records: Iterable[Any], name: str = "the data") -> Source:
    """Dictionaries become rows, and plain strings become a column of text. An empty record keeps its place."""
    remaining, tasks = iter(records), None
    first = list(islice(remaining, 1))
    if first and label_studio.is_task(first[0]) and all(map(label_studio.is_task, first := [*first, *remaining])):
        first, tasks = list(map(label_studio.flattened, first)), list(map(label_studio.read_task, first))
    numbered, columns = enumerate(chain(first, remaining), 1), _Columns()

    def frames() -> Iterator[pl.DataFrame]:
        while rows := [columns.row(_fields(*record, name)) for record in islice(numbered, BATCH_ROWS // 4)]:
            yield from frames_of(rows, len(columns.places))

    rows = Batches(frames())
    return Source(unique_names(columns.places or ["text"]), rows, tasks=tasks)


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
        if not {list, dict}.isdisjoint(map(type, record.values())) and _depth(record) > DEEPEST_JSON:
            raise _too_deep(name)
        return record
    # A column of a data frame has NaN or pandas' NA where a text is missing.
    if record is None or (record == "" if isinstance(record, str) else str(record) in ("nan", "<NA>")):
        return {}
    if not isinstance(record, str):
        raise FewlabelError(f"{name}, item {number} is neither a text nor a record with named fields.")
    return {"text": str(record)}


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while depth <= DEEPEST_JSON and (level := [item for item in level if isinstance(item, list | dict)]):
        level = [part for item in level for part in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def _too_deep(name: str) -> FewlabelError:
    return FewlabelError(f"{name} is nested more than {DEEPEST_JSON} levels deep, which is the limit.")
