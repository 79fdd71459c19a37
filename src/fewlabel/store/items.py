"""The project's own copy of its items, and where they came from."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from fewlabel.errors import listing
from fewlabel.store.database import IN_LIST, Database
from fewlabel.tables import storable

PAGE = 1000
MISSING = ""  # The stamp of a picture whose file is not there.
MOVED = b""  # The digest of an item whose picture has become another item.
SEARCHED_PAGE = 20_000
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True)
class Origin:
    """One source. Its items hold the positions from `start` up to the next source's."""

    start: int
    path: str | None
    relative_path: str | None  # The path from the project's folder, for when both have moved together.
    fingerprint: str
    columns: list[str]


class Item(NamedTuple):
    position: int
    id: str
    cells: dict[str, Any]
    content: Any  # What the encoder reads.
    digest: bytes | None


class Picture(NamedTuple):
    """What is known of an item's file. All but the path is None until the file is first read."""

    position: int
    path: str
    beside: str  # If the picture belongs to a row of a table, this is the rest of the row's content.
    digest: bytes | None
    stamp: str | None
    thumbnail: bytes | None


class Arrival(NamedTuple):
    """An item on its way into the project."""

    id: str
    cells: list[Any]
    content: str  # The content as it is stored, in JSON.
    digest: bytes | None


class Items:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        return int(self._database.value("SELECT coalesce(max(position) + 1, 0) FROM items"))

    def origins(self) -> list[Origin]:
        rows = self._database.rows("SELECT * FROM sources ORDER BY start")
        return [Origin(start, *map(json.loads, rest)) for start, *rest in rows]

    def columns(self) -> list[str]:
        """The columns of all sources."""
        return list(dict.fromkeys(column for origin in self.origins() for column in origin.columns))

    def spans(self) -> list[tuple[Origin, range]]:
        """Each source, with the positions of its items."""
        origins = self.origins()
        ends = [*(origin.start for origin in origins[1:]), len(self)]
        return [(origin, range(origin.start, end)) for origin, end in zip(origins, ends, strict=True)]

    def origin_of(self, position: int) -> Origin:
        return [origin for origin in self.origins() if origin.start <= position][-1]

    def save_origin(self, origin: Origin) -> None:
        facts = map(json.dumps, (origin.path, origin.relative_path, origin.fingerprint, origin.columns))
        self._database.rows("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", origin.start, *facts)

    def append(self, origin: Origin, arrivals: Iterable[Arrival]) -> None:
        """Add items, at the positions from `origin.start`."""
        rows = (
            (position, storable(id), origin.start, stored_json(cells), content, digest)
            for position, (id, cells, content, digest) in enumerate(arrivals, origin.start)
        )
        with self._database.transaction():
            self.save_origin(origin)
            self._database.many("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", rows)

    def digests_at(self, positions: Iterable[int]) -> list[tuple[int, bytes | None]]:
        query = f"SELECT position, digest FROM items WHERE position {IN_LIST}"
        return self._database.rows(query, json.dumps(list(positions)))

    def with_digests(self, digests: Iterable[bytes]) -> list[tuple[int, bytes]]:
        """The position and the digest of every item that has one of these digests."""
        wanted = [digest.hex().upper() for digest in digests]
        query = f"SELECT position, digest FROM items WHERE hex(digest) {IN_LIST}"
        return self._database.rows(query, json.dumps(wanted)) if wanted else []

    def digested(self) -> list[int]:
        """The items whose content has been read. A picture is first read when it is encoded or shown."""
        return [position for (position,) in self._database.rows("SELECT position FROM items WHERE digest NOT NULL")]

    def set_digests(self, digests: Iterable[tuple[int, bytes | None]]) -> None:
        self._database.many("UPDATE items SET digest = ?2 WHERE position = ?1", digests)

    def set_contents(self, contents: Iterable[tuple[int, Any]]) -> None:
        rows = ((position, stored_json(content)) for position, content in contents)
        self._database.many("UPDATE items SET content = ?2 WHERE position = ?1", rows)

    def pictures(self, positions: Iterable[int]) -> list[Picture]:
        query = f"SELECT position, content, digest, stamp, thumbnail FROM items WHERE position {IN_LIST}"
        rows = self._database.rows(query, json.dumps(list(positions)))
        return [Picture(position, *picture_in(content), *rest) for position, content, *rest in rows]

    def save_pictures(self, pictures: Iterable[Picture]) -> None:
        rows = ((one.digest, one.stamp, one.thumbnail, one.position) for one in pictures)
        self._database.many("UPDATE items SET digest = ?, stamp = ?, thumbnail = ? WHERE position = ?", rows)

    def missing(self) -> list[int]:
        """The pictures whose files were not there at the last look."""
        return [position for (position,) in self._database.rows("SELECT position FROM items WHERE stamp = ''")]

    def moved_pictures(self) -> list[Picture]:
        """The missing pictures whose content is now in another item's file."""
        missing = [one for one in self.pictures(self.missing()) if one.digest]
        holders = self.pictures(item for item, _ in self.with_digests(one.digest or b"" for one in missing))
        present = {one.digest for one in holders if one.stamp != MISSING}
        return [one for one in missing if one.digest in present]

    def ids_like_numbers(self) -> list[tuple[str, int]]:
        """The ids that a spreadsheet may take for numbers and write differently, with their positions."""
        is_fragile = "id != CAST(CAST(id AS INTEGER) AS TEXT) OR length(id) > 11"
        return self._database.rows(f"SELECT id, position FROM items WHERE id GLOB '[-+.,($0-9]*' AND ({is_fragile})")

    def positions(self, ids: Sequence[str]) -> dict[str, int]:
        """The positions of those of the ids that exist."""
        wanted = json.dumps([storable(id) for id in ids])
        return dict(self._database.rows(f"SELECT id, position FROM items WHERE id {IN_LIST}", wanted))

    def at(self, positions: Sequence[int]) -> list[Item]:
        found = self._select(f"position {IN_LIST}", json.dumps(list(map(int, positions))))
        by_position = {item.position: item for item in found}
        return [by_position[position] for position in positions]

    def stream(self, positions: Sequence[int]) -> Iterator[Item]:
        """Yield these items, with only one page of them in memory at a time."""
        for start in range(0, len(positions), PAGE):
            yield from self.at(positions[start : start + PAGE])

    def listed(self, positions: Iterable[int], most: int = 8) -> str:
        """The ids of the first few of these items, for a message."""
        return listing((item.id for item in self.at(list(islice(positions, most + 1)))), most)

    def contents(self, positions: Sequence[int]) -> list[Any]:
        query = "SELECT content FROM json_each(?) AS wanted CROSS JOIN items ON position = wanted.value"
        rows = self._database.rows(query, json.dumps(positions))
        return list(json.loads(f"[{','.join(content for (content,) in rows)}]"))

    def pages(self) -> Iterator[list[Item]]:
        """Yield every item. Each page is its own short read, so writers are not kept waiting."""
        for start in range(0, len(self), PAGE):
            yield self._select("position >= ? AND position < ?", start, start + PAGE)

    def containing(self, words: Sequence[str], limit: int) -> list[Item]:
        """The first items whose id or cells hold all the words, in any letter case."""
        test = " AND ".join(["instr(casefold(items.id || ' ' || cells), ?)"] * len(words)) or "0"
        wanted, found = [storable(_to_json(word.casefold())[1:-1]) for word in words], list[Item]()
        for start in range(0, len(self), SEARCHED_PAGE):  # Short reads let answers be saved meanwhile.
            where = f"position >= ? AND position < ? AND {test} LIMIT ?"
            found += self._select(where, start, start + SEARCHED_PAGE, *wanted, limit - len(found))
            if len(found) == limit:
                break
        return found

    def _select(self, where: str, *parameters: Any) -> list[Item]:
        query = f"SELECT position, id, source, cells, content, digest FROM items WHERE {where}"
        rows = self._database.rows(query, *parameters)
        columns = {origin.start: origin.columns for origin in self.origins()}
        values = json.loads(f"[{','.join(f'[{row[3]},{row[4]}]' for row in rows)}]")  # One parse is many times faster.
        return [
            Item(row[0], row[1], dict(zip(columns[row[2]], cells, strict=True)), content, row[5])
            for row, (cells, content) in zip(rows, values, strict=True)
        ]


def stored_json(value: Any) -> str:
    """Row numbers and empty rows come by the million, so they skip the encoder."""
    return str(value) if isinstance(value, int) or value == [] else storable(_to_json(value))


def picture_in(stored_content: str) -> tuple[str, str]:
    """Return the path of an item's picture, and whatever else its content has."""
    content = json.loads(stored_content)
    return (content, "") if isinstance(content, str) else (content.pop("image", ""), stored_json(content))
