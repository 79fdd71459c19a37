"""The files that a project writes. A file is written over only if it is known to hold no work that would be lost."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from fewlabel.answers.annotations import has_annotations
from fewlabel.answers.telling import answers_ever, read_told, sheet_at
from fewlabel.errors import FewlabelError, StorageError, counted
from fewlabel.export.table import Table
from fewlabel.files import Place
from fewlabel.store import MODEL, PERSON, ProjectFile
from fewlabel.store.digests import file_digest
from fewlabel.store.sheets import LIST, PREDICTIONS, Export
from fewlabel.tables import ANSWERS, read
from fewlabel.tables.added import columns_named

NOTES = "~/.cache/fewlabel"  # A saved model has no project to remember what it wrote.


@dataclass(frozen=True)
class Outputs:
    file: ProjectFile
    who: str
    present: Callable[[], Export]  # It makes the export that would be written now.

    def deliver[Rows: Table](self, table: Rows, path: Place | None, kind: str, origin: int | None = None) -> Rows:
        """Guard every file that the table is written to, and write it to `path` if there is one."""
        table = replace(table, guard=partial(self.writing, kind=kind, origin=origin))
        if path is not None:
            table.write(path)
        return table

    @contextmanager
    def writing(self, path: Path, kind: str = LIST, origin: int | None = None) -> Iterator[None]:
        """Surround the writing of a file, so that the project will know whether anyone has changed it."""
        self.spare_work(path, kind)
        yield
        if path.is_file():
            with suppress(StorageError):  # A read-only project must still export.
                self.file.sheets.save(sheet_at(path, kind, origin, self.who))
        if kind == PREDICTIONS:
            _note_predictions(path)

    def spare_own_files(self, path: Path) -> None:
        ours = [self.file.database.path, *(Path(origin.path) for origin in self.file.items.origins() if origin.path)]
        if path.exists() and any(file.exists() and path.samefile(file) for file in ours):
            raise FewlabelError(f"{path} is one of the project's own files. Choose another name.")

    def spare_work(self, path: Path, kind: str = LIST) -> None:
        """Refuse to write a table of this `kind` over a file that may hold work that the project lacks."""
        self.spare_own_files(path)
        if not _has_content(path):
            return
        sheets, digest, undone = self.file.sheets, file_digest(path), self.file.log.undone()
        # Only the latest version counts, since a label that is changed back to the exported one is an answer too.
        latest = sheets.at(str(path.resolve()))[-1:]
        known = latest or sheets.with_digest(digest)
        if any(sheet.digest == digest and sheet.is_spent and sheet.action not in undone for sheet in known):
            return
        if kind == PREDICTIONS and not latest and _holds_predictions(path):
            return
        try:
            reason = self._untold_work(path)
        except FewlabelError as error:
            reason = f"It cannot be read as answers: {error}"
            if any(sheet.kind == PREDICTIONS and sheet.digest != digest for sheet in latest):
                reason = "It has changed since `predict` wrote it."
        if not reason and any(sheet.digest == digest and not sheet.is_spent for sheet in latest):
            reason = "The last `fewlabel tell` left out some of it."
        if reason:
            raise FewlabelError(
                f"{path} was not written over, since it may hold work that the project lacks. "
                f"Choose another name, or delete it.\n{reason}"
            )

    def _untold_work(self, path: Path) -> str | None:
        if has_annotations(table := read(path, ANSWERS)):
            return "It holds Label Studio's tasks, and is not as fewlabel wrote it."
        told = read_told(self.file, table, self.who, PERSON, self.present)
        # The project has a label if it is the item's own now, or was given some other way after the file was saved.
        items, standing = [draft.item or 0 for draft in told.drafts], self.file.log.state().answers
        given = answers_ever(self.file, told.labels, items, since=table.saved_at)
        given |= {(item, told.labels.key(standing[item].label or ""), PERSON) for item in items if item in standing}
        if untold := sum(
            (draft.item, told.labels.key(draft.value or ""), PERSON) not in given for draft in told.drafts
        ):
            return f"It holds {counted(untold, 'new answer')}. Run `fewlabel tell` on it first."
        return told.misplaced or next(iter(told.leftovers), None)


@contextmanager
def writing_predictions(path: Path) -> Iterator[None]:
    """Write only over earlier predictions that nobody is known to have changed."""
    if _has_content(path) and not _holds_predictions(path):
        raise FewlabelError(
            f"{path} exists, and may hold more than a model's labels. Choose another name, or delete it."
        )
    yield
    _note_predictions(path)


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _note_place(path: Path) -> Path:
    return Path(NOTES, sha256(bytes(path.resolve())).hexdigest()[:32]).expanduser()


def _note_predictions(path: Path) -> None:
    with suppress(OSError, RuntimeError):  # There may be no home folder, or none that can be written to.
        if path.is_file() and (digest := file_digest(path)):
            _note_place(path).parent.mkdir(parents=True, exist_ok=True)
            _note_place(path).write_bytes(digest)


def _holds_predictions(path: Path) -> bool:
    with suppress(OSError, RuntimeError):
        if _note_place(path).read_bytes() != file_digest(path):
            return False
    with suppress(FewlabelError):
        table = read(path, ANSWERS)
        if columns := columns_named(table, "label_source"):
            return set(table.text_column(columns[0]).unique()) <= {MODEL, ""}
    return False
