"""Items are stored in pages of a few thousand, column by column. A million SQL rows would take ten times as long."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice, starmap
from typing import Any, Literal

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.compute import on_all_cores
from fewlabel.store.database import Database
from fewlabel.tables.batches import Batches, packed, size_of, unpacked
from fewlabel.tables.polars import pl
from fewlabel.tables.values import cells_of, column_of

PAGE_ROWS, PAGE_BYTES = 4096, 2**19
COLUMN_BYTES = 2**14  # Each column of a page has a cost of its own, so a wide table gets larger pages.
WHOLE = "content"  # The one column of contents that are not rows of a table.
EVERYTHING = range(2**62)
Part = Literal["cells", "contents", "digests"]
_unpacked = lru_cache(64)(unpacked)  # The key is the page's own bytes, so the cache is never stale.


class Pages:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def item_count(self) -> int:
        return int(self._database.value("SELECT start + count FROM pages ORDER BY start DESC LIMIT 1") or 0)

    def append(self, first: int, cells: Batches, contents: Sequence[Any], digests: pl.Series) -> None:
        def pages() -> Iterator[tuple[Any, ...]]:
            for start, frame in zip(cells.starts, cells.frames(), strict=False):
                rows = slice(start, start + frame.height)
                parts = digests[rows].to_frame("digest"), frame_for(contents[rows]), frame
                size = page_bytes(frame.width)
                step = int(np.clip(size * frame.height // max(*map(size_of, parts), 1), 1, PAGE_ROWS))
                starts = range(0, frame.height, step)
                blobs = on_all_cores(partial(_packed_pages, starts), parts)
                for at, *page in zip(starts, *blobs, strict=True):
                    yield first + start + at, min(step, frame.height - at), *page

        self._database.many("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", pages())

    def spans(self, within: range = EVERYTHING) -> list[range]:
        """The positions of each page that starts within this span."""
        query = "SELECT start, start + count FROM pages WHERE start >= ? AND start < ? ORDER BY start"
        return list(starmap(range, self._database.rows(query, within.start, within.stop)))

    def all(self, part: Part, within: range = EVERYTHING) -> Iterator[tuple[int, pl.DataFrame]]:
        """Yield each page, with its first position. Each is its own short read, so writers are not kept waiting."""
        return ((span.start, self.read(span.start, part)) for span in self.spans(within))

    def holding(self, positions: Ints) -> Iterator[tuple[int, Ints]]:
        """Yield the start of each page that has any of these ascending positions, with their rows in it."""
        query = "SELECT start, count FROM pages WHERE start <= ? ORDER BY start DESC LIMIT 1"
        done = 0
        while done < len(positions):
            start, count = self._database.rows(query, int(positions[done]))[0]
            end = int(np.searchsorted(positions, start + count))
            if end == done:
                raise IndexError(f"There is no item {positions[done]}.")
            yield start, positions[done:end] - start
            done = end

    def stored(self, start: int, part: Part) -> bytes:
        data: bytes = self._database.value(f"SELECT {part} FROM pages WHERE start = ?", start)
        return data

    def read(self, start: int, part: Part, rows: Ints | None = None) -> pl.DataFrame:
        frame = _unpacked(self.stored(start, part))
        return frame if rows is None or len(rows) == frame.height else frame[rows]

    def change(self, start: int, part: Part, frame: pl.DataFrame) -> None:
        self._database.write(f"UPDATE pages SET {part} = ? WHERE start = ?", packed(frame), start)


def page_bytes(width: int) -> int:
    """Give about the most that a page with so many columns holds."""
    return max(PAGE_BYTES, COLUMN_BYTES * width)


def _packed_pages(starts: range, frame: pl.DataFrame) -> list[bytes]:
    return [packed(frame.slice(start, starts.step)) for start in starts]


def frame_for(contents: Sequence[Any]) -> pl.DataFrame:
    return contents.whole() if isinstance(contents, Batches) else column_of(contents).to_frame(WHOLE)


def contents_in(frames: Iterable[pl.DataFrame]) -> Sequence[Any]:
    remaining = iter(frames)
    first = list(islice(remaining, 1))
    if first and first[0].columns != [WHOLE]:
        return Batches(chain(first, remaining))
    return [content for frame in chain(first, remaining) for content in cells_of(frame.to_series())]
