"""The project's own copy of its items, and where they came from."""

from __future__ import annotations  # A NamedTuple would evaluate `pl.Series`, and so import Polars.

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.errors import listing
from fewlabel.store.database import IN_LIST, Database
from fewlabel.store.digests import stored_json
from fewlabel.store.pages import EVERYTHING, Pages, contents_in, frame_for
from fewlabel.tables import Source, storable
from fewlabel.tables.batches import BATCH_ROWS, Batches, frame_of, rows_of
from fewlabel.tables.polars import pl
from fewlabel.tables.values import nothing

STREAMED = 10_000
MISSING = ""  # The stamp of a picture whose file is not there.
MOVED = b""  # The digest of an item whose picture has become another item.


@dataclass(frozen=True)
class Origin:
    """One source. Its items hold the positions from `start` up to the next source's."""

    start: int
    path: str | None
    relative_path: str | None  # The path from the project's folder, for when both have moved together.
    fingerprint: str
    columns: list[str]
    is_plain_text: bool = False  # These two are as in a `Source`.
    nested: dict[str, list[str]] = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)  # What the user said about how to read it.
    file_column: str | None = None  # If several files were read as one, the column that names each row's.
    mark: int = 0  # What is cached for added items goes by this, since a restored project may reuse their positions.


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


class Arrivals(NamedTuple):
    """Items on their way into the project. The id of each is its position, unless there are `ids`."""

    source: Source
    contents: Sequence[Any]
    digests: pl.Series
    ids: Sequence[str] | None

    def only(self, rows: list[int]) -> Arrivals:
        contents = self.contents.take(rows) if isinstance(self.contents, Batches) else [self.contents[i] for i in rows]
        return Arrivals(self.source.only(rows), contents, self.digests[rows], self.ids and [self.ids[i] for i in rows])


class Items:
    def __init__(self, database: Database) -> None:
        self._database, self._pages = database, Pages(database)

    def __len__(self) -> int:
        return self._pages.item_count

    # The sources.

    def origins(self) -> list[Origin]:
        rows = self._database.rows("SELECT start, about FROM sources ORDER BY start")
        return [Origin(start, **json.loads(about)) for start, about in rows]

    def columns(self) -> list[str]:
        """The columns of all sources."""
        return list(dict.fromkeys(column for origin in self.origins() for column in origin.columns))

    def nested(self) -> dict[str, list[str]]:
        """The columns that hold records in every source that has any of their fields, each with those fields."""
        origins, found = self.origins(), dict[str, list[str]]()
        for origin in origins:
            for name, fields in origin.nested.items():
                found[name] = list(dict.fromkeys([*found.get(name, ()), *fields]))
        flat = [set(origin.columns).difference(origin.nested, *origin.nested.values()) for origin in origins]
        return {name: fields for name, fields in found.items() if all(own.isdisjoint([name, *fields]) for own in flat)}

    def spans(self) -> list[tuple[Origin, range]]:
        """Each source, with the positions of its items."""
        origins = self.origins()
        ends = [*(origin.start for origin in origins[1:]), len(self)]
        return [(origin, range(origin.start, end)) for origin, end in zip(origins, ends, strict=True)]

    def origin_of(self, position: int) -> Origin:
        return _origin_at(self.origins(), position)

    def save_origin(self, origin: Origin) -> None:
        about = {name: value for name, value in asdict(origin).items() if name != "start"}
        self._database.rows("INSERT OR REPLACE INTO sources VALUES (?, ?)", origin.start, json.dumps(about))

    def append(self, origin: Origin, arrivals: Arrivals) -> None:
        """Add items, at the positions from `origin.start`."""
        ids, insert_ids = arrivals.ids or (), "INSERT INTO ids SELECT ? + key, value FROM json_each(?)"
        with self._database.transaction():
            self.save_origin(origin)
            self._pages.append(origin.start, arrivals.source.batches, arrivals.contents, arrivals.digests)
            for start in range(0, len(ids), BATCH_ROWS):
                some = json.dumps(list(map(storable, ids[start : start + BATCH_ROWS])))
                self._database.rows(insert_ids, origin.start + start, some)

    # Ids.

    def ids(self, positions: Sequence[int]) -> list[str]:
        query = f"SELECT position, id FROM ids WHERE position {IN_LIST}"
        own = dict(self._database.rows(query, json.dumps(list(map(int, positions)))))
        return [own.get(position, str(position)) for position in positions]

    def id_column(self, span: range) -> pl.Series:
        rows, own = map(json.loads, self._own_ids(span))
        numbers = pl.int_range(span.start, span.stop, eager=True).cast(pl.String)
        return numbers.scatter(rows, own) if own else numbers

    def _own_ids(self, span: range) -> Sequence[str]:
        """Give two lists as JSON, which is quicker than a row for each id: the places in the span, and their ids."""
        lists = "json_group_array(position - ?1), json_group_array(id)"
        query = f"SELECT {lists} FROM ids WHERE position BETWEEN ?1 AND ?2"
        return list(self._database.rows(query, span[0], span[-1])[0])

    def positions(self, ids: Sequence[str]) -> dict[str, int]:
        """The positions of those of the ids that exist."""
        wanted, count = json.dumps([storable(id) for id in ids]), len(self)
        own = dict(self._database.rows(f"SELECT id, position FROM ids WHERE id {IN_LIST}", wanted))
        numbers = [int(id) for id in ids if id not in own and len(id) < 20 and id.isdecimal() and int(id) < count]
        numbered = set(ids).intersection(
            id for id, number in zip(self.ids(numbers), numbers, strict=True) if id == str(number)
        )
        return own | {id: int(id) for id in numbered}

    def ids_like_numbers(self) -> list[tuple[str, int]]:
        """The ids that a spreadsheet may take for numbers and write differently, with their positions."""
        is_fragile = "id != CAST(CAST(id AS INTEGER) AS TEXT) OR length(id) > 11"
        return self._database.rows(f"SELECT id, position FROM ids WHERE id GLOB '[-+.,($0-9]*' AND ({is_fragile})")

    def listed(self, positions: Iterable[int], most: int = 8) -> str:
        """The ids of the first few of these items, for a message."""
        return listing(self.ids(list(islice(positions, most + 1))), most)

    # Digests. A picture's is in the table `pictures`, once its file has been read.

    def digests_at(self, positions: Iterable[int]) -> list[tuple[int, bytes | None]]:
        wanted, digests = _ascending(positions), dict[int, bytes | None]()
        for start, rows in self._pages.holding(wanted):
            digests |= zip((start + rows).tolist(), self._pages.read(start, "digests", rows).to_series(), strict=True)
        query = f"SELECT position, digest FROM pictures WHERE position {IN_LIST}"
        return list((digests | dict(self._database.rows(query, json.dumps(wanted.tolist())))).items())

    def with_digests(self, digests: Iterable[bytes]) -> list[tuple[int, bytes]]:
        """The position and the digest of every item that has one of these digests."""
        if not (wanted := list(digests)):
            return []
        stored = self._digests()
        positions = stored.is_in(pl.Series(wanted, dtype=pl.Binary).implode()).arg_true()
        return list(zip(positions, stored.gather(positions), strict=True))

    def first_equal(self) -> Ints:
        """For each item, the first that has its digest."""
        digests, position = self._digests().rename("digest").to_frame().with_row_index(), pl.col("index")
        first = pl.when(pl.col("digest").is_null()).then(position).otherwise(position.min().over("digest"))
        return digests.select(first).to_series().to_numpy().astype(int)

    def digested(self) -> list[int]:
        """The items whose content has been read. A picture is first read when it is encoded or shown."""
        return self._digests().is_not_null().arg_true().to_list()

    def _digests(self) -> pl.Series:
        digests = pl.concat([frame.to_series() for _, frame in self._pages.all("digests")])
        read = dict(self._database.rows("SELECT position, digest FROM pictures WHERE position < ?", len(digests)))
        return digests.scatter(list(read), pl.Series(list(read.values()), dtype=pl.Binary)) if read else digests

    # Pictures.

    def pictures(self, positions: Iterable[int]) -> list[Picture]:
        digests = dict(self.digests_at(positions))
        query = f"SELECT position, stamp, thumbnail FROM pictures WHERE position {IN_LIST}"
        files = {position: rest for position, *rest in self._database.rows(query, json.dumps(list(digests)))}
        return [
            Picture(position, *picture_in(content), digests[position], *files.get(position, (None, None)))
            for position, content in zip(digests, self.contents(list(digests)), strict=True)
        ]

    def save_pictures(self, pictures: Iterable[Picture]) -> None:
        rows = ((one.position, one.digest, one.stamp, one.thumbnail) for one in pictures)
        self._database.many("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?)", rows)

    def missing(self) -> list[int]:
        """The pictures whose files were not there at the last look."""
        return [position for (position,) in self._database.rows("SELECT position FROM pictures WHERE stamp = ''")]

    def moved_pictures(self) -> list[Picture]:
        """The missing pictures whose content is now in another item's file."""
        missing = [one for one in self.pictures(self.missing()) if one.digest]
        holders = self.pictures(item for item, _ in self.with_digests(one.digest or b"" for one in missing))
        present = {one.digest for one in holders if one.stamp != MISSING}
        return [one for one in missing if one.digest in present]

    # Cells and contents.

    def at(self, positions: Sequence[int]) -> list[Item]:
        wanted, origins, cells = _ascending(positions), self.origins(), []
        for start, rows in self._pages.holding(wanted):
            columns = _origin_at(origins, start).columns
            cells += [dict(zip(columns, row, strict=False)) for row in rows_of(self._pages.read(start, "cells", rows))]
        order, digests = wanted.tolist(), dict(self.digests_at(wanted))
        items = map(Item, order, self.ids(order), cells, self.contents(order), map(digests.get, order), strict=True)
        by_position = dict(zip(order, items, strict=True))
        return [by_position[position] for position in positions]

    def stream(self, positions: Sequence[int]) -> Iterator[Item]:
        """Yield these items, with only some thousands of them in memory at a time."""
        for start in range(0, len(positions), STREAMED):
            yield from self.at(positions[start : start + STREAMED])

    def contents(self, positions: Sequence[int] | Ints) -> Sequence[Any]:
        """The `positions` must be in ascending order."""
        pages = self._pages.holding(np.asarray(positions, int))
        return contents_in(self._pages.read(start, "contents", rows) for start, rows in pages)

    def set_contents(self, contents: dict[int, Any]) -> None:
        for start, _ in self._pages.holding(_ascending(contents)):
            old = enumerate(contents_in([self._pages.read(start, "contents")]), start)
            self._pages.change(start, "contents", frame_for([contents.get(*numbered) for numbered in old]))

    def page_spans(self) -> list[range]:
        return self._pages.spans()

    def checksum(self, span: range) -> bytes:
        """Digest the ids and the cells of some whole pages, as they are stored."""
        columns = [origin.columns for origin, own in self.spans() if own.start < span.stop and span.start < own.stop]
        summary = hashlib.sha256(json.dumps([span.start, span.stop, columns]).encode())
        for text in self._own_ids(span):
            summary.update(text.encode())
        for page in self._pages.spans(span):
            summary.update(self._pages.stored(page.start, "cells"))
        return summary.digest()

    def frames(self, columns: Sequence[str], within: range = EVERYTHING) -> Iterator[tuple[range, pl.DataFrame]]:
        """Yield every page's positions, and its cells in these columns."""
        origins = self.origins()
        for start, frame in self._pages.all("cells", within):
            own = dict(zip(_origin_at(origins, start).columns, frame, strict=False))
            empty = nothing(frame.height)
            yield (
                range(start, start + frame.height),
                frame_of((own.get(name, empty) for name in columns), frame.height),
            )


def picture_in(content: Any) -> tuple[str, str]:
    """Return the path of an item's picture, and whatever else its content has."""
    if isinstance(content, str):
        return content, ""
    return content.get("image", ""), stored_json({name: part for name, part in content.items() if name != "image"})


def _ascending(positions: Iterable[int]) -> Ints:
    return np.unique(np.fromiter(positions, int))


def _origin_at(origins: list[Origin], position: int) -> Origin:
    return [origin for origin in origins if origin.start <= position][-1]
