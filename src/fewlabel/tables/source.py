"""A source holds rows of cells under named columns, whatever file they came from."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.compute import on_all_cores
from fewlabel.errors import FewlabelError, listing
from fewlabel.progress import log
from fewlabel.tables.batches import Batches
from fewlabel.tables.label_studio import Task
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.values import Cell, as_text, cells_of, fold, is_filled, is_json, storable, texts_of

LONGEST_CELL = 1_000_000
MOST_COLUMNS = 10_000


@dataclass
class Source:
    is_table: ClassVar = True  # A source that stands for other files, such as a folder of pictures, is a subclass.

    columns: list[str]
    rows: Sequence[list[Cell]]  # These are turned into `Batches`.
    path: Path | None = None
    lines: Sequence[int] | Ints = ()  # The line of each row in the file, for messages.
    notes: list[str] = field(default_factory=list)  # These tell the user what was left out.
    tasks: Sequence[Task] | None = None  # One task per row, if the rows are Label Studio's tasks.
    is_plain_text: bool = False  # Whether the format has no types, so that a number looks like a text.
    main_text: Sequence[str] = ()  # The columns to learn from by default, if the format says which they are.
    naming: Sequence[str] = ()  # The only other columns that tell equal texts apart, if the format says which.
    reading: Reading = field(default_factory=Reading)
    nested: Mapping[str, list[str]] = field(default_factory=dict)  # Each column of records, and those of its fields.
    file_column: str | None = None  # If several files were read as one, this column names each row's file.
    files: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rows = self.batches

    @property
    def batches(self) -> Batches:
        return Batches.of(self.rows, len(self.columns))

    @property
    def name(self) -> str:
        if len(self.files) > 1:
            return f"the table from {len(self.files):,} files"
        return self.path.name if self.path else "the data"

    @property
    def folder(self) -> Path:
        """The folder from which the paths in a table's cells start."""
        return self.path.resolve().parent if self.path else Path.cwd()

    @property
    def saved_at(self) -> float:
        return self.path.stat().st_mtime if self.path else time.time()

    def find(self, name: str) -> str | None:
        """Return the column of this name, whatever its letter case and spacing."""
        matches = [name] if name in self.columns else [column for column in self.columns if fold(column) == fold(name)]
        if len(matches) > 1:
            found = listing(matches)
            raise FewlabelError(f"{self.name} has the columns {found}. Spell one exactly, or rename the others.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        if (column := self.find(name)) is None:
            found = listing(self.columns, 20)
            advice = " If that is an item, pass --header 0." if self.is_plain_text and len(self.columns) == 1 else ""
            raise FewlabelError(f"{self.name} has no column {name!r}. Its columns are {found}.{advice}")
        return column

    def index(self, name: str) -> int:
        return self.columns.index(self.require(name))

    def column(self, name: str) -> Iterator[pl.Series]:
        """Yield the column, a batch at a time."""
        return self.batches.column(self.index(name))

    def cells(self, name: str) -> list[Cell]:
        return [cell for part in self.column(name) for cell in cells_of(part)]

    def texts(self, name: str) -> list[str]:
        return [as_text(cell).strip() for cell in self.cells(name)]

    def text_column(self, name: str) -> pl.Series:
        return pl.concat([pl.Series(dtype=pl.String), *map(texts_of, self.column(name))])

    def filled_rows(self, name: str) -> Ints:
        return is_filled(self.text_column(name)).arg_true().to_numpy().astype(int)

    def only(self, rows: Sequence[int] | Ints) -> Self:
        """Return a source with just these rows, which must be in ascending order."""
        if len(rows) == len(self.rows):
            return self
        lines = np.asarray(self.lines)[np.asarray(rows, int)] if len(self.lines) else ()
        tasks = self.tasks and [self.tasks[row] for row in rows]
        return replace(self, rows=self.batches.take(rows), lines=lines, tasks=tasks)

    def parts(self) -> Iterator[Self]:
        """Yield the rows of each file by themselves, since each file may write its numbers in its own way."""
        if not self.file_column:
            yield self
            return
        start = 0
        for count, name in self.text_column(self.file_column).rle().struct.unnest().iter_rows():
            rows = slice(start, start + count)
            part = replace(self, rows=self.rows[rows], lines=self.lines[rows], path=self.files[name])
            yield replace(part, files={name: self.files[name]}, file_column=None)
            start += count

    def without_blank_rows(self) -> Self:
        blank = [start + rows_equal(frame, ()) for start, frame in zip(self.batches.starts, self.batches.frames())]  # noqa: B905
        return self.only(np.delete(np.arange(len(self.rows)), np.concatenate(blank))) if any(map(len, blank)) else self

    def without_unreadable(self) -> Source:
        """Leave out the rows whose files cannot be read. A table has none."""
        return self

    def check_cell_lengths(self) -> None:
        for start, frame in zip(self.batches.starts, self.batches.frames(), strict=False):
            for column in (column for column in frame if column.estimated_size() > LONGEST_CELL):
                texts = column if column.dtype == pl.String else _texts_in(column)
                may_be_long = (texts.str.len_bytes() > LONGEST_CELL).any()  # Bytes are quicker to count.
                if may_be_long and (long := texts.str.len_chars() > LONGEST_CELL).any():
                    place = self.place(start + long.arg_true()[0])
                    raise FewlabelError(f"{place}: a cell is longer than {LONGEST_CELL:,} characters, the limit.")

    def fingerprint(self) -> str:
        """Hash the cells, column by column, so that it does not matter where the batches end."""
        hashes = [hashlib.sha256() for _ in self.columns]
        for frame in self.batches.frames():
            on_all_cores(lambda pair: pair[0].update(_bytes_of(pair[1])), list(zip(hashes, frame, strict=False)))
        return hashlib.sha256(b"".join(one.digest() for one in hashes)).hexdigest()

    def report_notes(self) -> None:
        """Tell the user each note once."""
        for note in dict.fromkeys(self.notes):
            log.warning(note)
        self.notes.clear()

    def place(self, row: int) -> str:
        name = self.rows[row][self.index(self.file_column)] if self.file_column else self.name
        return f"{name}, line {self.lines[row]}" if len(self.lines) and self.lines[row] else f"{name}, row {row + 1}"


def rows_equal(frame: pl.DataFrame, texts: Sequence[str]) -> Ints:
    """Find the rows that hold these texts and nothing more, spaces aside."""
    rows = None
    for index, column in enumerate(frame):
        cells = texts_of(column if rows is None else column.gather(rows)).str.strip_chars()
        same = (cells == (texts[index].strip() if index < len(texts) else "")).arg_true()
        rows = same if rows is None else rows.gather(same)
        if rows.is_empty():
            break
    return np.arange(0) if rows is None else rows.to_numpy().astype(int)


def _texts_in(column: pl.Series) -> pl.Series:
    """Return the cells that are texts in a column of mixed types."""
    cells = cells_of(column) if is_json(column) else []
    return pl.Series([storable(cell) if isinstance(cell, str) else "" for cell in cells], dtype=pl.String)


def _bytes_of(column: pl.Series) -> bytes:
    if column.dtype.is_float():
        return column.cast(pl.Float64).fill_nan(None).fill_null(np.inf).to_numpy().tobytes()
    return bytes(texts_of(column).str.join("\x1f").cast(pl.Binary).item() + b"\x1f")


def check_width(columns: int) -> int:
    if columns > MOST_COLUMNS:
        raise FewlabelError(f"The table has more than {MOST_COLUMNS:,} columns. Save wide features as a .npy file.")
    return columns


def unique_names(names: Iterable[str]) -> list[str]:
    """Trim the column names, fill in the blank ones and number the repeats."""
    result: dict[str, None] = {}
    for index, given in enumerate(names, 1):
        check_width(index)
        name = given.strip() or f"column_{index}"
        while name in result:
            name = f"{name}_{index}"
        result[name] = None
    return list(result)


def text_encoding(path: Path) -> str:
    """The first block that is not plain ASCII shows the encoding."""
    import chardet

    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**23), b"")
        first = next(blocks, b"")
        telling = next((block for block in chain([first], blocks) if not block.isascii()), first)
    return chardet.detect(telling, max_bytes=len(telling) + 1, prefer_superset=True)["encoding"] or "utf-8"


def read_text(path: Path) -> str:
    return path.read_bytes().decode(text_encoding(path))
