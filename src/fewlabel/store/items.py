"""The project's own copy of its items, and where they came from."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fewlabel.store.database import Database

PAGE = 1000
SEARCHED_PAGE = 20_000
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True)
class Origin:
    """One source. Its items hold the positions from `start` up to the next source's."""

    start: int
    path: str | None
    relative_path: str | None  # from the project's folder, for when both have moved together
    fingerprint: str
    columns: list[str]


class Item(NamedTuple):
    position: int
    id: str
    cells: dict[str, Any]
    content: Any  # what the encoder reads


def storable(text: str) -> str:
    """SQLite takes no lone surrogates, which JSON files and file names can hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


class Items:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        return int(self._database.value("SELECT coalesce(max(position) + 1, 0) FROM items"))

    def origins(self) -> list[Origin]:
        rows = self._database.rows("SELECT * FROM sources ORDER BY start")
        return [Origin(start, *map(json.loads, rest)) for start, *rest in rows]

    def origin_of(self, position: int) -> Origin:
        return [origin for origin in self.origins() if origin.start <= position][-1]

    def save_origin(self, origin: Origin) -> None:
        start, *rest = vars(origin).values()
        self._database.rows("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", start, *map(json.dumps, rest))

    def append(self, origin: Origin, items: Iterable[tuple[str, list[Any], Any]]) -> None:
        """Add (id, cells, content) triples, at the positions from `origin.start`."""
        rows = (
            (position, storable(id), origin.start, storable(_to_json(cells)) if cells else "[]", _content_json(content))
            for position, (id, cells, content) in enumerate(items, origin.start)
        )
        with self._database.transaction():
            self.save_origin(origin)
            self._database.many("INSERT INTO items VALUES (?, ?, ?, ?, ?)", rows)

    def positions(self, ids: Sequence[str]) -> dict[str, int]:
        """The positions of those of the ids that exist."""
        wanted = json.dumps([storable(id) for id in ids])
        return dict(
            self._database.rows("SELECT id, position FROM items WHERE id IN (SELECT value FROM json_each(?))", wanted)
        )

    def at(self, positions: Sequence[int]) -> list[Item]:
        found = self._select("position IN (SELECT value FROM json_each(?))", json.dumps(list(map(int, positions))))
        by_position = {item.position: item for item in found}
        return [by_position[position] for position in positions]

    def contents(self, positions: Sequence[int]) -> list[Any]:
        rows = self._database.rows(
            "SELECT content FROM json_each(?) AS wanted CROSS JOIN items ON position = wanted.value",
            json.dumps(positions),
        )
        return list(json.loads(f"[{','.join(content for (content,) in rows)}]"))

    def pages(self) -> Iterator[list[Item]]:
        """Every item. Each page is its own short read, so writers are not kept waiting."""
        for start in range(0, len(self), PAGE):
            yield self._select("position >= ? AND position < ?", start, start + PAGE)

    def containing(self, words: Sequence[str], limit: int) -> list[Item]:
        """The first items whose id or cells hold all the words, in any letter case."""
        test = " AND ".join(["instr(casefold(items.id || ' ' || cells), ?)"] * len(words)) or "0"
        wanted, found = [storable(_to_json(word.casefold())[1:-1]) for word in words], list[Item]()
        for start in range(0, len(self), SEARCHED_PAGE):  # in short reads, so that answers are saved meanwhile
            where = f"position >= ? AND position < ? AND {test} LIMIT ?"
            found += self._select(where, start, start + SEARCHED_PAGE, *wanted, limit - len(found))
            if len(found) == limit:
                break
        return found

    def _select(self, where: str, *parameters: Any) -> list[Item]:
        rows = self._database.rows(f"SELECT position, id, source, cells, content FROM items WHERE {where}", *parameters)
        columns = {origin.start: origin.columns for origin in self.origins()}
        values = json.loads(f"[{','.join(f'[{row[3]},{row[4]}]' for row in rows)}]")  # one parse is many times faster
        return [
            Item(row[0], row[1], dict(zip(columns[row[2]], cells, strict=True)), content)
            for row, (cells, content) in zip(rows, values, strict=True)
        ]


def _content_json(content: Any) -> str:
    return str(content) if isinstance(content, int) else storable(_to_json(content))
