"""A source holds rows of cells under named columns, whatever file they came from."""

import hashlib
import json
import time
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from fewlabel.errors import FewlabelError, listing
from fewlabel.progress import log
from fewlabel.tables.label_studio import Task

Cell = Any  # A cell is anything that JSON can hold.
LONGEST_CELL = 1_000_000
MOST_COLUMNS = 10_000


@dataclass
class Source:
    is_table: ClassVar = True  # A source that stands for other files, such as a folder of pictures, is a subclass.

    columns: list[str]
    rows: Sequence[list[Cell]]
    path: Path | None = None
    lines: Sequence[int] = ()  # The line of each row in the file, for messages.
    notes: list[str] = field(default_factory=list)  # These tell the user what was left out.
    tasks: Sequence[Task] | None = None  # One task per row, if the rows are Label Studio's tasks.
    is_plain_text: bool = False  # Whether the format has no types, so that a number looks like a text.
    main_text: Sequence[str] = ()  # The columns to learn from by default, if the format says which they are.

    @property
    def name(self) -> str:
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
            raise FewlabelError(f"{self.name} has no column {name!r}. Its columns are {listing(self.columns, 20)}.")
        return column

    def cells(self, name: str) -> list[Cell]:
        index = self.columns.index(self.require(name))
        return [row[index] for row in self.rows]

    def texts(self, name: str) -> list[str]:
        return [as_text(cell).strip() for cell in self.cells(name)]

    def only(self, rows: Sequence[int]) -> "Source":
        """Return a source with just these rows, which must be in ascending order."""
        if len(rows) == len(self.rows):
            return self
        lines = self.lines and [self.lines[row] for row in rows]
        tasks = self.tasks and [self.tasks[row] for row in rows]
        return replace(self, rows=[self.rows[row] for row in rows], lines=lines, tasks=tasks)

    def without_blank_rows(self) -> "Source":
        return self.only([row for row, cells in enumerate(self.rows) if any(cell not in (None, "") for cell in cells)])

    def without_unreadable(self) -> "Source":
        """Leave out the rows whose files cannot be read. A table has none."""
        return self

    def fingerprint(self) -> str:
        summary = hashlib.sha256()
        for start in range(0, len(self.rows), 10_000):
            summary.update(json.dumps(self.rows[start : start + 10_000]).encode())
        return summary.hexdigest()

    def report_notes(self) -> None:
        for note in self.notes:
            log.warning(note)

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}" if self.lines else f"{self.name}, row {row + 1}"


def fold(text: str) -> str:
    """Return a key that ignores letter case, spacing and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def storable(text: str) -> str:
    """Escape lone surrogates, which JSON files and file names can hold but SQLite cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and abs(cell) < 1e15:
        return str(int(cell)) if cell.is_integer() else float.__repr__(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def as_cell(value: object) -> Cell:
    """Convert a typed value from a spreadsheet, a Parquet file or a frame to something that JSON can hold."""
    if isinstance(value, float) and not abs(value) < float("inf"):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): as_cell(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_cell(part) for part in value]
    return as_cell(value.tolist()) if hasattr(value, "tolist") else str(value)


def unique_names(names: Iterable[str]) -> list[str]:
    """Trim the column names, fill in the blank ones and number the repeats."""
    result: dict[str, None] = {}
    for index, given in enumerate(names, 1):
        if index > MOST_COLUMNS:
            raise FewlabelError(f"The table has more than {MOST_COLUMNS:,} columns. Save wide features as a .npy file.")
        name = given.strip() or f"column_{index}"
        while name in result:
            name = f"{name}_{index}"
        result[name] = None
    return list(result)


def read_text(path: Path) -> str:
    import chardet

    data = path.read_bytes()
    guess = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    return data.decode(guess or "utf-8")
