"""Items that are documents in a folder. Their texts are copied into the project, so a label stays with its text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from fewlabel.compute import on_all_cores
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.media.base import LONGEST_SHOWN
from fewlabel.media.folder_ids import in_known_folder, is_same_place, known_inside, prefixed
from fewlabel.media.matching import Known
from fewlabel.media.text import Text
from fewlabel.progress import log
from fewlabel.store import Arrivals, Item, Origin, ProjectFile
from fewlabel.store.digests import content_digests
from fewlabel.store.origins import locate
from fewlabel.tables import Cell, ColumnChoice, Source, storable
from fewlabel.tables.folders.documents import UnreadableError, document_text
from fewlabel.tables.folders.reader import DocumentFolder, paths_in
from fewlabel.tables.source import LONGEST_CELL


class Documents(Text):
    source_type = DocumentFolder
    files = "documents"

    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        if choice.columns or choice.image or choice.id not in (None, "path"):
            raise FewlabelError(f"--columns, --image and --id apply to tables, and {choice.source.name} has documents.")
        return super().claim(choice)

    def __str__(self) -> str:
        return "the text of documents"

    def contents(self, source: Source) -> Sequence[Any]:
        """Any table with a text will do. Nobody chose the name `text`, so its column may have another."""
        if not source.is_table:
            raise FewlabelError(f"{source.name} is the wrong kind of source: the model reads {self}.")
        if source.columns == ["text"] or all(map(source.find, self.layout.columns)):
            return self._contents(source)
        columns, _, _ = ColumnChoice(source).parts
        text = Text(replace(self.layout, columns=columns or self.layout.columns))
        contents = text.contents(source)
        log.info(f"Reading the {text}.")
        return contents

    def ids(self, source: Source, column: str | None, start: int = 0) -> Sequence[str]:
        return paths_in(source) if isinstance(source, DocumentFolder) else super().ids(source, column, start)

    def anchored(self, file: ProjectFile, source: Source) -> Source:
        return in_known_folder(file, source) if isinstance(source, self.source_type) else source

    def added_ids(self, file: ProjectFile, source: Source, origin: Origin) -> Sequence[str]:
        """An edited document is a new item, whose id has a number after its path."""
        if not isinstance(source, DocumentFolder):
            return super().added_ids(file, source, origin)
        ids = prefixed(file, origin, paths_in(source))
        digests = content_digests(self.contents(source)).to_list()
        versions, rows = list(ids), list(range(len(ids)))
        for number in count(2):
            positions = file.items.positions([versions[row] for row in rows])
            stored = dict(file.items.digests_at(positions.values()))
            taken = {row: positions[id] for row in rows if (id := storable(versions[row])) in positions}
            if not (rows := [row for row, position in taken.items() if stored[position] != digests[row]]):
                break
            for row in rows:
                versions[row] = f"{ids[row]} ({number})"
        _report_edits(file, [version for version, id in zip(versions, ids, strict=True) if version != id])
        return versions

    def known_rows(self, file: ProjectFile, arrivals: Arrivals, origin: Origin) -> Known:
        """A document is known by its id or, in a copy of a known folder, by its path and its text together."""
        if not isinstance(source := arrivals.source, DocumentFolder):
            return super().known_rows(file, arrivals, origin)
        ids, digests = list(map(storable, arrivals.ids or ())), arrivals.digests.to_list()
        copies = file.items.with_digests(digests)
        items = file.items.stream(sorted((position for position, _ in copies), reverse=True))
        namesakes = {(item.cells.get("path"), item.digest): item.position for item in items}
        by_id = file.items.positions(ids)
        rows = enumerate(zip(ids, paths_in(source), digests, strict=True))
        found = {row: by_id.get(id, namesakes.get((path, digest))) for row, (id, path, digest) in rows}
        stored = dict(copies)
        inside = known_inside(file, source).items()
        found |= {row: item for row, item in inside if found[row] is None and stored.get(item) == digests[row]}
        new_texts = {digests[row] for row, position in found.items() if position is None}
        unmatched = {position for position, digest in copies if digest in new_texts} - set(found.values())
        _report_moves(file, origin, unmatched)
        return {row: position for row, position in found.items() if position is not None}

    def is_later_version(self, file: ProjectFile, origin: Origin, known: Known) -> bool:
        return any(is_same_place(earlier, origin) for earlier in file.items.origins())

    def warn_before_export(self, file: ProjectFile) -> None:
        """Only the labelled documents are read again, since reading all could take minutes."""
        labelled, edited = sorted(file.log.state().effective()), list[int]()
        for origin, span in file.items.spans():
            with suppress(FewlabelError):  # The project does not need its sources, so they may be gone.
                items = file.items.at([position for position in labelled if position in span])
                edited += _edited(locate(origin, file.folder, Path.exists), items)
        if edited:
            log.warning(
                f"{counted(len(edited), 'labelled document')} changed: {file.items.listed(edited)}. Each label is "
                "exported with the text that it was given for. `fewlabel add` takes a new text as a new item."
            )

    def other_columns(self, file: ProjectFile) -> list[str]:
        """The id says where a document is."""
        return [name for name in super().other_columns(file) if name not in ("path", "folder")]

    def shown_cells(self, file: ProjectFile, item: Item) -> list[Cell]:
        """A whole document may not fit in a spreadsheet's cell."""
        return [cell[:LONGEST_SHOWN] if isinstance(cell, str) else cell for cell in super().shown_cells(file, item)]


def _report_edits(file: ProjectFile, versions: list[str]) -> None:
    known = file.items.positions(versions)
    if new := [id for id in versions if storable(id) not in known]:
        log.warning(
            f"{counted(len(new), 'document')} changed. The old texts keep their ids and labels, "
            f"and the new texts are new items: {listing(new)}."
        )


def _report_moves(file: ProjectFile, origin: Origin, unmatched: set[int]) -> None:
    """The `unmatched` items have the text of a new file, and are not among the files of the source."""
    spans = [span for earlier, span in file.items.spans() if is_same_place(earlier, origin)]
    if moved := sorted(position for position in unmatched if any(position in span for span in spans)):
        log.warning(
            f"{counted(len(moved), 'document')} moved, and each new place is a new item. "
            f"Whatever label the new place gives, the old items stay with theirs: {file.items.listed(moved)}."
        )


def _edited(place: Path, items: list[Item]) -> list[int]:
    """Return the positions of the items whose files now have another text. `place` is the source that they are from."""

    def is_edited(item: Item) -> bool:
        name = item.cells.get("path")
        path = place if name == place.name and place.is_file() else place / str(name)
        try:
            return path.is_file() and document_text(path)[:LONGEST_CELL] != item.cells.get("text")
        except UnreadableError:
            return True

    return [item.position for item, changed in zip(items, on_all_cores(is_edited, items), strict=True) if changed]
