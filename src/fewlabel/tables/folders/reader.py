"""Reading a folder as the pictures, the documents or the tables that it mainly holds."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewlabel.compute import on_all_cores
from fewlabel.errors import FewlabelError, counted
from fewlabel.progress import progress
from fewlabel.tables.added import bare_name
from fewlabel.tables.folders.documents import UnreadableError, document_text
from fewlabel.tables.folders.file_kinds import COMPRESSORS, Groups, Kind, grouped, main_kind, suffix_of
from fewlabel.tables.folders.walking import MOST_NAMED, Walk, named
from fewlabel.tables.images import open_image, unreadable_note
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import LONGEST_CELL, Source
from fewlabel.tables.values import as_text, storable

ReadTables = Callable[[list[Path]], Source]
OUR_COLUMNS = ({"label", "label_source"}, {"id", "label", "suggestion"})  # These mark an export and a batch.
OUR_NAMES = re.compile(rb"label_source|suggestion")
SEARCHED_BYTES = 2**16


class PictureFolder(Source):
    is_table = False
    path: Path

    def without_unreadable(self) -> Source:
        paths = paths_in(self)
        readable = on_all_cores(lambda path: open_image(self.path / path, 8) is not None, paths)
        if broken := [path for path, is_fine in zip(paths, readable, strict=True) if not is_fine]:
            self.notes.append(unreadable_note(broken))
        return self.only([row for row, is_fine in enumerate(readable) if is_fine])


class DocumentFolder(Source):
    """A table with a row for each document. Its `path` is their folder, an archive or the only document."""


def paths_in(source: Source) -> list[str]:
    """Return the paths in a folder's rows. `Source.texts` would take off a space that belongs to a name."""
    return list(map(as_text, source.cells("path")))


def read_folder(root: Path, reading: Reading, read_tables: ReadTables, kind: Callable[[Path], Kind]) -> Source:
    """Read the commonest kind of file below `root`, and note all that is left out. `kind` may look into a file."""
    walk = Walk(root)
    groups, notes = grouped(walk.files, lambda path: kind(root / path)), walk.notes
    if main_kind(groups, reading.files) == Kind.TABLE:
        groups, ours = _without_our_tables(root, groups, read_tables)
        if ours:
            notes.append(f"Left out {counted(len(ours), 'table')} that fewlabel wrote: {named(ours)}.")
    main = main_kind(groups, reading.files)
    notes += _notes_on_the_rest(groups, main)
    if main is None:
        raise FewlabelError(" ".join([f"{root} holds no images, documents or tables.", *notes]))
    paths = groups[main]
    if main == Kind.PICTURE:
        source: Source = PictureFolder(["path", "folder"], [[one.as_posix(), one.parent.name] for one in paths], root)
    elif main == Kind.DOCUMENT:
        source = _read_documents(root, paths)
    else:
        source = read_tables([root / path for path in paths])
    is_one_table = main == Kind.TABLE and len(paths) == 1
    source = replace(source, path=source.path if is_one_table else root, notes=[*notes, *source.notes])
    return replace(source, reading=replace(reading, files=f"{main}s"))


def read_documents(paths: Sequence[Path]) -> Source:
    """Read some documents as if they were all that their common folder holds."""
    paths = [path.parent.resolve() / path.name for path in paths]
    root = Path(os.path.commonpath([path.parent for path in paths]))
    source = _read_documents(root, [path.relative_to(root) for path in paths])
    return replace(source, path=paths[0]) if len(paths) == 1 else source


def _read_documents(root: Path, paths: Sequence[Path]) -> Source:
    with progress("Reading documents", len(paths)) as advance:

        def text_or_error(path: Path) -> str | UnreadableError:
            try:
                return document_text(root / path)[: LONGEST_CELL + 1]
            except UnreadableError as error:
                return UnreadableError(*error.args)  # A new error does not keep the parser's data alive.
            finally:
                advance(1)

        results = on_all_cores(text_or_error, paths)
    texts, skipped = {}, defaultdict[str, list[Path]](list)
    for path, result in zip(paths, results, strict=True):
        if isinstance(result, str):
            texts[path] = result
        else:
            skipped[str(result)].append(path)
    notes = [f"Skipped {counted(len(some), 'document')}, {why}: {named(some)}." for why, some in skipped.items()]
    if not texts:
        raise FewlabelError(" ".join(["Found no text to read.", *notes]))
    if long := [path for path, text in texts.items() if len(text) > LONGEST_CELL]:
        notes.append(f"Read the first {LONGEST_CELL:,} characters of {counted(len(long), 'document')}: {named(long)}.")
    rows = [
        [storable(path.as_posix()), storable(path.parent.name), text[:LONGEST_CELL]] for path, text in texts.items()
    ]
    return DocumentFolder(["path", "folder", "text"], rows, root, notes=notes, main_text=["text"])


def _without_our_tables(root: Path, groups: Groups, read_tables: ReadTables) -> tuple[Groups, list[Path]]:
    """Set exports and batches aside, unless the folder has nothing else to read."""
    ours = [path for path in groups[Kind.TABLE] if _is_ours(root / path, read_tables)]
    rest = groups | {Kind.TABLE: [path for path in groups[Kind.TABLE] if path not in ours]}
    return (rest, ours) if main_kind(rest) else (groups, [])


def _is_ours(path: Path, read_tables: ReadTables) -> bool:
    with suppress(FewlabelError):  # The fault is reported if the table is read for its rows.
        if _may_have_our_columns(path):
            names = set(map(bare_name, read_tables([path]).columns))
            return any(columns <= names for columns in OUR_COLUMNS)
    return False


def _may_have_our_columns(path: Path) -> bool:
    """This saves reading most tables twice. Column names are at the start of a file or, in Parquet, at its end."""
    if suffix_of(path) in (".xlsx", ".xls", ".ods"):
        return True
    if suffix_of(path) in COMPRESSORS:
        return False
    with path.open("rb") as file:
        start = file.read(SEARCHED_BYTES)
        file.seek(max(0, file.seek(0, os.SEEK_END) - SEARCHED_BYTES))
        return bool(OUR_NAMES.search(start + file.read()))


def _notes_on_the_rest(groups: Groups, main: Kind | None) -> list[str]:
    notes = [
        f"Reading the {main}s, and leaving out {counted(len(paths), kind)}: {named(paths)}. "
        f"For those, pass --files {kind}s."
        for kind, paths in groups.items()
        if paths and kind not in (main, Kind.OTHER)
    ]
    if others := groups[Kind.OTHER]:
        commonest = Counter(suffix_of(path) or "with no ending" for path in others).most_common(MOST_NAMED)
        endings = ", ".join(f"{count:,} {ending}" for ending, count in commonest)
        notes.append(f"Left out {counted(len(others), 'file')} that fewlabel does not read ({storable(endings)}).")
    return notes
