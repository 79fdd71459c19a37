"""A file is written over only if it is known to hold no work that would be lost."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from fewlabel.errors import FewlabelError, StorageError, counted
from fewlabel.project.answers.annotations import has_annotations
from fewlabel.project.answers.telling import answers_ever, read_told, sheet_at
from fewlabel.project.exporting import present_export
from fewlabel.project.workspace import Workspace
from fewlabel.sources import read
from fewlabel.sources.added import columns_named
from fewlabel.store.digests import file_digest
from fewlabel.store.events import MODEL, PERSON
from fewlabel.store.sheets import LIST, PREDICTIONS


def spare_own_files(workspace: Workspace, path: Path) -> None:
    ours = [workspace.file.database.path, *(Path(origin.path) for origin in workspace.items.origins() if origin.path)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in ours):
        raise FewlabelError(f"{path} is one of the project's own files. Choose another name.")


def spare_work(workspace: Workspace, who: str, path: Path, kind: str = LIST) -> None:
    """`kind` is what is about to be written."""
    spare_own_files(workspace, path)
    if not _has_content(path):
        return
    sheets, digest, undone = workspace.file.sheets, file_digest(path), workspace.log.undone()
    # Only the latest version counts, since a label that is changed back to the exported one is an answer too.
    latest = sheets.at(str(path.resolve()))[-1:]
    known = latest or sheets.with_digest(digest)
    if any(sheet.digest == digest and sheet.is_spent and sheet.action not in undone for sheet in known):
        return
    if kind == PREDICTIONS and not latest and _holds_predictions(path):
        return
    try:
        reason = _untold_work(workspace, who, path)
    except FewlabelError as error:
        reason = f"It cannot be read as answers: {error}"
    if not reason and any(sheet.digest == digest and not sheet.is_spent for sheet in latest):
        reason = "The last `fewlabel tell` left out some of it."
    if reason:
        raise FewlabelError(
            f"{path} was not written over, since it may hold work that the project lacks. "
            f"Choose another name, or delete it.\n{reason}"
        )


@contextmanager
def writing(workspace: Workspace, who: str, kind: str, origin: int | None, path: Path) -> Iterator[None]:
    """Surround the writing of a file, so that the project will know whether anyone has changed it."""
    spare_work(workspace, who, path, kind)
    yield
    if path.is_file():
        with suppress(StorageError):  # A read-only project must still export.
            workspace.file.sheets.save(sheet_at(path, kind, origin, who))


def spare_all_but_predictions(path: Path) -> None:
    """A saved model has no project that would remember what it wrote."""
    if _has_content(path) and not _holds_predictions(path):
        raise FewlabelError(f"{path} exists, and holds more than a model's labels. Choose another name, or delete it.")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _holds_predictions(path: Path) -> bool:
    with suppress(FewlabelError):
        table = read(path, ("id", "label"))
        if columns := columns_named(table, "label_source"):
            return set(table.texts(columns[0])) <= {MODEL, ""}
    return False


def _untold_work(workspace: Workspace, who: str, path: Path) -> str | None:
    if has_annotations(table := read(path, ("id", "label"))):
        return "It holds Label Studio's tasks, and is not as fewlabel wrote it."
    told = read_told(workspace.file, table, who, PERSON, partial(present_export, workspace))
    # The project has a label if it is the item's own now, or was given some other way after the file was saved.
    items, standing = [draft.item or 0 for draft in told.drafts], workspace.log.state().effective()
    given = answers_ever(workspace.file, told.labels, items, since=table.saved_at)
    given |= {(item, told.labels.key(standing[item].label or "")) for item in items if item in standing}
    if untold := sum((draft.item, told.labels.key(draft.value or "")) not in given for draft in told.drafts):
        return f"It holds {counted(untold, 'new answer')}. Run `fewlabel tell` on it first."
    return told.misplaced or next(iter(told.leftovers), None)
