"""The tables that a project gives out: questions, and labelled rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from fewlabel.files import Place
from fewlabel.progress import log
from fewlabel.tables import Layout, fold
from fewlabel.tables.added import free_name
from fewlabel.tables.batches import frame_of
from fewlabel.tables.polars import pl
from fewlabel.tables.values import column_of, is_filled
from fewlabel.tables.writing import Output, write
from fewlabel.tasks.base import Task

type Column = Sequence[Any] | pl.Series


@dataclass
class Table:
    """A table that reads like a list of dictionaries, one per row. Rows are made as they are needed."""

    output: Output
    guard: Callable[[Path], AbstractContextManager[object]] = nullcontext  # It refuses a file that may hold work.

    @property
    def columns(self) -> list[str]:
        return self.output.deep().columns

    def __iter__(self) -> Iterator[dict[str, Any]]:
        columns = self.columns
        return (dict(zip(columns, row, strict=True)) for row in self.output.deep().rows())

    def __len__(self) -> int:
        return sum(frame.height for frame in self.output.frames())

    def __getitem__(self, row: int) -> dict[str, Any]:
        return list(self)[row] if row < 0 else list(islice(self, row + 1))[row]

    def write(self, path: Place | None = None) -> None:
        """Write the table in the format that the file name ends in. Without a path, CSV goes to standard output."""
        with nullcontext() if path is None else self.guard(Path(path)):
            write(None if path is None else Path(path), self.output)


def labelled_table(
    own: Output,
    layout: Layout,
    id_column: str | None,
    added: Sequence[str],
    cells: Callable[[range], Iterable[Column]],
    task: Task,
) -> Table:
    """Make a table of the user's `own` columns and then the `added` ones. `cells` gives those for some rows, by column.

    An added column never overwrites: it takes a prefix, unless the user's column of that name is the id or is empty.
    """
    columns, places = list(own.columns), []
    for name in added:
        theirs = next((column for column in own.columns if fold(column) == name), None)
        if theirs and (theirs == id_column if name == "id" else _is_empty(own, theirs)):
            places.append(own.columns.index(theirs))
            continue
        places.append(len(columns))
        columns.append(free_name(name, columns))
        if theirs:
            log.warning(f"The source has its own column {theirs!r}, which is kept. Ours is called {columns[-1]}.")

    def frames() -> Iterator[pl.DataFrame]:
        start = 0
        for frame in own.frames():
            made = cells(range(start, start + frame.height))
            ours = (one if isinstance(one, pl.Series) else column_of(one) for one in made)
            merged = dict(enumerate(frame)) | dict(zip(places, ours, strict=True))
            yield frame_of(merged[place] for place in range(len(columns)))
            start += frame.height

    # What the model reads as a text or as a category is one, whatever it looks like.
    texts = {id_column, *(columns[place] for place in places), *(set(layout.columns) - set(layout.numeric))}
    untyped = {name: None for name in own.untyped if name not in texts}
    styles = {name: style for name, style in layout.settled.items() if name in untyped}
    lists = {
        columns[place]: task.public for name, place in zip(added, places, strict=True) if name in task.list_columns
    }
    return Table(replace(own, columns=columns, frames=frames, untyped=untyped | styles, lists=lists))


def _is_empty(table: Output, name: str) -> bool:
    index = table.columns.index(name)
    return not any(is_filled(frame.to_series(index)).any() for frame in table.frames())
