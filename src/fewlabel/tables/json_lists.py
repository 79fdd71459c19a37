"""Finding the list of records in JSON, wherever the program that wrote it has put it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables import label_studio
from fewlabel.tables.reading import Reading

DEEPEST_LIST = 6  # The list of records is looked for this many levels down.
TOP = "."  # This names the outermost list.
PAGING = re.compile(r"(.*_)?(page|next|cursor|offset|start_?at|has_more)(_.*|Page.*)?", re.IGNORECASE)


def records_among(values: Iterator[Any], path: Path, reading: Reading, notes: list[str]) -> Iterable[Any]:
    """`values` are a file's documents. Each may be a record, a list of records, or one page of an API's answer."""
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0], dict):
        return _records_in(first[0], path, reading, notes)
    values = iter(first[0]) if len(first) == 1 and isinstance(first[0], list) else chain(first, values)
    page: Any = next(values, None)
    lists = dict(_lists_in(page)) if isinstance(page, dict) and not label_studio.is_task(page) else {}
    records = chain([page], values) if first not in ([], [[]]) else ()
    tables = [name for name, part in lists.items() if part and isinstance(part[0], dict)]
    if reading.sheet == TOP:
        return records
    if reading.sheet:
        name = _named(lists, path, reading.sheet)
    elif len(tables) == 1 and not any(isinstance(part, str) and " " in part for part in page.values()):
        name = tables[0]
        if not any(map(PAGING.fullmatch, page)):
            notes.append(f"Each record of {path.name} is an item. For those in its list, pass --sheet {name}.")
            return records
        advice = f"To take each page as an item, pass --sheet {TOP}"
        notes.append(f"{path.name} holds pages, so the items are the records in their lists {name!r}. {advice}")
    else:
        return records
    return (record for one in records if isinstance(one, dict) for record in dict(_lists_in(one)).get(name, ()))


def _records_in(document: dict[str, Any], path: Path, reading: Reading, notes: list[str]) -> list[Any]:
    lists = dict(_lists_in(document))
    if reading.sheet:
        return lists[_named(lists, path, reading.sheet)]
    if (rows := _saved_table(document)) is not None:
        return rows
    tables = [name for name, part in lists.items() if any(isinstance(one, dict | list) for one in part[:100])]
    texts = [name for name, part in lists.items() if any(isinstance(one, str) for one in part[:100])]
    if _is_a_record(document, path, reading, bool(tables)) or not (found := tables or texts):
        if path.suffix.lower() == ".json" and not reading.expected:
            notes.append(f"{path.name} is read as one item.")
        return [document]
    found.sort(key=lambda name: (name != "data", -len(lists[name])))
    if found[0] != "data" and len(found) > 1 and 10 * len(lists[found[1]]) > len(lists[found[0]]):
        raise FewlabelError(f"{path.name} has several lists: {listing(found)}. Choose one with --sheet.")
    if others := [name for name in (*tables, *texts) if name != found[0]]:
        notes.append(f"Read the list {found[0]!r}, and left out {listing(others)}. --sheet chooses another.")
    return lists[found[0]]


def _is_a_record(document: dict[str, Any], path: Path, reading: Reading, has_tables: bool) -> bool:
    if path.suffix.lower() != ".json" or (label_studio.is_task(document) and label_studio.ANNOTATIONS in document):
        return True
    if has_tables:
        return bool(reading.expected) and all(name.split(".")[0] in document for name in reading.expected)
    return any(isinstance(document.get(name), str) for name in ("text", *reading.expected))


def _named(lists: dict[str, list[Any]], path: Path, name: str) -> str:
    if name not in lists:
        raise FewlabelError(f"{path.name} has no list {name!r}. Its lists are {listing(lists) or 'none'}.")
    return name


def _lists_in(document: dict[str, Any], depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    for key, part in document.items():
        if isinstance(part, list):
            yield key, part
        elif isinstance(part, dict) and depth < DEEPEST_LIST:
            yield from ((f"{key}.{name}", found) for name, found in _lists_in(part, depth + 1))


def _saved_table(document: dict[str, Any]) -> list[Any] | None:
    """Return the rows of a table that was saved by its columns or by its ids, if this is one."""
    parts = list(document.values())
    are_ids = len(parts) > 2 and all(re.search(r"\d", key) for key in document)
    if are_ids and all(isinstance(part, str) for part in parts):
        return [{"id": key, "text": text} for key, text in document.items()]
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
