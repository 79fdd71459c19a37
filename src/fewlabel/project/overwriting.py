"""Refusing to write over files that hold work."""

from contextlib import suppress
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.project.answers import answer_events, find_positions, read_answers
from fewlabel.project.workspace import Workspace
from fewlabel.sources import read
from fewlabel.sources.writing import writer_for

LARGEST_EDITED_FILE = 50_000_000  # bytes


def check_output(workspace: Workspace, path: Path) -> None:
    """Refuse to write over the project's own files."""
    ours = [workspace.file.database.path, *(Path(origin.path) for origin in workspace.items.origins() if origin.path)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in ours):
        raise FewlabelError(f"{path} is one of the project's own files. Choose another name.")


def check_table_output(workspace: Workspace, path: Path) -> None:
    """Also refuse to write over a file with answers that the project has not been told."""
    writer_for(path)
    check_output(workspace, path)
    untold = 0
    with suppress(FewlabelError):
        if path.is_file() and path.stat().st_size < LARGEST_EDITED_FILE:
            ids, labels, _ = read_answers(read(path, ("id", "label")))
            ledger, answered = workspace.log.ledger(), [row for row, label in enumerate(labels) if label]
            positions = find_positions(workspace.items, [ids[row] for row in answered])
            events = answer_events(
                workspace.settings["task"], ledger.classes, positions, [labels[row] for row in answered]
            )
            known = {(item, answer.label) for item, answer in ledger.effective().items()}
            if new := {(event.item, event.value) for event in events} - known:
                untold = len(new - {(entry.event.item, entry.event.value) for entry in workspace.log.entries()})
    if untold:
        raise FewlabelError(
            f"{path} holds {untold:,} answers that the project does not have. Run `fewlabel tell` on it first, "
            "or choose another name."
        )
