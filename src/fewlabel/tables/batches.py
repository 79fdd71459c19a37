"""Rows, kept column by column in batches. Any number of them fit, since the later batches wait in a temporary file."""

import threading
import weakref
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, zip_longest
from tempfile import TemporaryFile
from typing import IO, Any, overload

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.tables.polars import pl
from fewlabel.tables.values import Cell, cells_of, column_of, nothing

BATCH_ROWS = 65_536
BATCH_CELLS = 2**21
HELD_BYTES = 2**28
WINDOW_ROWS = 64  # Rows become Python values this many at a time.


def frame_of(columns: Iterable[pl.Series], height: int = 0) -> pl.DataFrame:
    """Columns are named by their position, since Polars takes some names for patterns. There is always one."""
    named = {str(index): column for index, column in enumerate(columns)}
    return pl.DataFrame(named or {"0": nothing(height)})


def frames_of(rows: Iterable[Sequence[object]], width: int) -> Iterator[pl.DataFrame]:
    remaining = iter(rows)
    while part := list(islice(remaining, batch_rows(width))):
        columns = list(zip_longest(*part))
        yield frame_of(map(column_of, [*columns, *[[None] * len(part)] * (width - len(columns))]), len(part))


def joined(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small frames of the same types into larger ones, since each frame has a cost of its own."""
    for _, alike in groupby(frames, lambda frame: frame.dtypes):
        while some := list(islice(alike, 16)):
            yield pl.concat(some, rechunk=True)


def batch_rows(width: int) -> int:
    return min(BATCH_ROWS, BATCH_CELLS // max(width, 1))


def rows_of(frame: pl.DataFrame) -> list[list[Cell]]:
    return list(map(list, zip(*map(cells_of, frame), strict=True)))


def packed(frame: pl.DataFrame) -> bytes:
    """Write a frame as a compressed Arrow stream."""
    return frame.write_ipc_stream(None, compression="lz4").getvalue()


def unpacked(data: bytes, columns: list[int] | None = None) -> pl.DataFrame:
    return pl.read_ipc_stream(data, columns=columns)


def size_of(frame: pl.DataFrame) -> int:
    """Polars' own estimate leaves out the 16 bytes with which it points to each text."""
    return int(frame.estimated_size()) + 16 * frame.height * sum(dtype == pl.String for dtype in frame.dtypes)


class Batches(Sequence[list[Cell]]):
    """A column may have another type in each batch. A batch that lacks the last columns has nothing in them."""

    def __init__(self, frames: Iterable[pl.DataFrame], width: int | None = None) -> None:
        self.starts, widest, held = [0], 0, 0
        self.dtypes: set[tuple[pl.DataType, ...]] = set()  # The columns' types in each kind of batch.
        self._parts: list[pl.DataFrame | _Spilled] = []
        self._latest: tuple[int, pl.DataFrame] | None = None
        self._window: tuple[range, list[list[Cell]]] = (range(0), [])
        spill: _Spill | None = None
        for frame in frames:
            widest = max(widest, frame.width)
            if frame.height:
                held += size_of(frame)
                self.dtypes.add(tuple(frame.dtypes))
                spill = (spill or _Spill()) if held > HELD_BYTES else None
                self._parts.append(_Spilled(spill, frame) if spill else frame)
                self.starts.append(self.starts[-1] + frame.height)
        self.width = widest if width is None else width

    @classmethod
    def of(cls, rows: Iterable[Sequence[object]], width: int) -> Batches:
        return rows if isinstance(rows, Batches) else cls(frames_of(rows, width), width)

    def frames(self, columns: Sequence[int | None] | None = None) -> Iterator[pl.DataFrame]:
        """Yield each batch, with all its columns or with these. None stands for an empty column."""
        return (self._frame(number, columns) for number in range(len(self._parts)))

    def column(self, index: int) -> Iterator[pl.Series]:
        return (frame.to_series() for frame in self.frames([index]))

    def whole(self) -> pl.DataFrame:
        """Join the batches, whose types must agree."""
        return pl.concat(self.frames(), how="vertical_relaxed")

    def take(self, rows: Sequence[int] | Ints) -> Batches:
        """Select some rows, which must be in ascending order."""
        wanted = np.asarray(rows, int)
        parts = enumerate(np.split(wanted, np.searchsorted(wanted, self.starts[1:-1])))
        return Batches((self._batch(i)[part - self.starts[i]] for i, part in parts if len(part)), self.width)

    def sample(self, size: int) -> Batches:
        """Choose about `size` rows, always the same ones. Evenly spaced rows could miss a pattern that repeats."""
        return self.take(np.flatnonzero(np.random.default_rng(0).random(len(self)) < size / len(self)))

    def __len__(self) -> int:
        return self.starts[-1]

    def __iter__(self) -> Iterator[list[Cell]]:
        for frame in self.frames():
            for part in frame.iter_slices(16 * WINDOW_ROWS):
                yield from self._rows(part)

    @overload
    def __getitem__(self, row: int) -> list[Cell]: ...

    @overload
    def __getitem__(self, row: slice) -> Batches: ...

    def __getitem__(self, row: int | slice) -> Any:
        if isinstance(row, slice):
            return self._slice(range(len(self))[row])
        row, (window, rows) = range(len(self))[row], self._window
        if row not in window:
            number = bisect_right(self.starts, row) - 1
            rows = self._rows(self._batch(number).slice(row - self.starts[number], WINDOW_ROWS))
            window = range(row, row + len(rows))
            self._window = window, rows
        return rows[row - window.start]

    def _slice(self, rows: range) -> Batches:
        if rows.step != 1 or not rows:
            return self.take(rows)
        numbers = range(bisect_right(self.starts, rows[0]) - 1, bisect_right(self.starts, rows[-1]))
        parts = (self._batch(i)[max(rows.start - self.starts[i], 0) : rows.stop - self.starts[i]] for i in numbers)
        return Batches(parts, self.width)

    def _rows(self, frame: pl.DataFrame) -> list[list[Cell]]:
        return rows_of(frame) if self.width else [[]] * frame.height

    def _batch(self, number: int) -> pl.DataFrame:
        """The latest batch is kept, since rows are mostly asked for in their order."""
        if (latest := self._latest) is None or latest[0] != number:
            latest = self._latest = number, self._frame(number, None)
        return latest[1]

    def _frame(self, number: int, columns: Sequence[int | None] | None) -> pl.DataFrame:
        part, wanted = self._parts[number], range(self.width) if columns is None else columns
        present = sorted({index for index in wanted if index is not None and index < part.width})
        frame = part.load(present or [0]) if isinstance(part, _Spilled) else part
        if columns is None and frame.width == self.width:
            return frame
        found = {index: frame.get_column(str(index)) for index in present}
        return frame_of((found[index] if index in found else nothing(frame.height) for index in wanted), frame.height)


class _Spill:
    def __init__(self) -> None:
        self.file: IO[bytes] = TemporaryFile()  # noqa: SIM115
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)


class _Spilled:
    """A batch in the temporary file."""

    def __init__(self, spill: _Spill, frame: pl.DataFrame) -> None:
        self._spill, self.width = spill, frame.width
        self._start, self._size = spill.file.tell(), spill.file.write(packed(frame))

    def load(self, columns: list[int]) -> pl.DataFrame:
        with self._spill.lock:
            self._spill.file.seek(self._start)
            data = self._spill.file.read(self._size)
        return unpacked(data, columns)


class Listed(Sequence[Any]):
    """A column that reads like a list, at a fraction of a list's memory."""

    def __init__(self, column: pl.Series) -> None:
        self.column = column

    def __len__(self) -> int:
        return len(self.column)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.column)

    def __getitem__(self, row: Any) -> Any:
        return Listed(self.column[row]) if isinstance(row, slice) else self.column.item(row)
