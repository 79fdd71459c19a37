"""Several tables as one. Columns are matched by their names, and one more says which file each row is from."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.added import free_name
from fewlabel.tables.batches import Batches, frame_of
from fewlabel.tables.polars import pl
from fewlabel.tables.source import Source, check_width
from fewlabel.tables.values import storable

MOST_FILES = 10_000


def read_several(paths: Sequence[Path], read: Callable[[Path], Source]) -> Source:
    if len(paths) == 1:
        return read(paths[0])
    if len(paths) > MOST_FILES or len({path.resolve() for path in paths}) < len(paths):
        raise FewlabelError(f"Give each file once, and at most {MOST_FILES:,} of them.")
    root = os.path.commonpath([path.resolve().parent for path in paths])
    files = {storable(Path(os.path.relpath(path.resolve(), root)).as_posix()): path for path in paths}
    whole, lines, empty = Source([], []), [], list[Source]()

    def frames() -> Iterator[pl.DataFrame]:
        """The column of files comes first for now, since the number of the others is not yet known."""
        for name, path in files.items():
            part = read(path)
            places = _places(whole, part, paths[0])
            whole.notes += [note if part.name in note else f"{name}: {note}" for note in part.notes]
            lines.append(np.asarray(part.lines, int) if len(part.lines) else np.zeros(len(part.rows), int))
            empty.append(part.only([]))
            for frame in part.batches.frames(places):
                yield frame_of([pl.repeat(name, frame.height, eager=True), *frame])

    rows, file_column = Batches(frames()), free_name("file", whole.columns)
    if partial := [name for name in whole.columns if not all(part.find(name) for part in empty)]:
        whole.notes.append(f"Only some of the files have the column {listing(partial)}.")
    return Source(
        [*whole.columns, file_column],
        Batches(rows.frames([*range(1, len(whole.columns) + 1), 0]), len(whole.columns) + 1),
        paths[0],
        np.concatenate(lines),
        whole.notes,
        is_plain_text=any(part.is_plain_text for part in empty),
        main_text=list(dict.fromkeys(name for part in empty for name in part.main_text)),
        naming=empty[0].naming,
        file_column=file_column,
        files=files,
    )


def _places(whole: Source, part: Source, first: Path) -> list[int | None]:
    """Add the part's new columns to the whole, and return the place in the part of each of the whole's columns."""
    if type(part) is not Source or part.tasks is not None or part.file_column:
        raise FewlabelError(f"{part.name} cannot be read together with other files. Add it with `fewlabel add`.")
    shared = {name: found for name in whole.columns if (found := part.find(name))}
    if whole.columns and not shared:
        raise FewlabelError(
            f"{part.name} has none of the columns of {first.name}: it has {listing(part.columns)}, and not "
            f"{listing(whole.columns)}. Give the files the same header, or choose one from a zip with --sheet."
        )
    new = [name for name in part.columns if name not in shared.values()]
    places = [part.index(shared[name]) if name in shared else None for name in whole.columns]
    whole.columns += new
    check_width(len(whole.columns))
    return [*places, *map(part.index, new)]
