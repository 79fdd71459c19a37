"""Every item with its label: a person's where there is one, and otherwise the model's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.progress import log
from fewlabel.project.calibrating import calibrated_readout
from fewlabel.project.outputs import SHOWN_DECIMALS, Readout
from fewlabel.project.tables import Table, labelled_table
from fewlabel.project.workspace import Workspace
from fewlabel.sources.base import as_text
from fewlabel.store.origins import locate
from fewlabel.store.sheets import Export


def judge_pool(workspace: Workspace) -> tuple[Readout, Array]:
    """The model's verdict on each item, and how to read it."""
    try:
        if not any(answer.label for answer in workspace.log.state().effective().values()):
            raise NeedsLabelsError("There are no labels to learn from yet.")
        readout = calibrated_readout(workspace)
        return readout, workspace.judge(readout)
    except (FewlabelError, OSError) as error:  # people's labels must come out even when the model cannot be had
        log.warning(f"The model labelled nothing. {error}")
        readout = Readout([] if workspace.is_regression else [""])
        return readout, readout.none(0)


def export_of(workspace: Workspace, readout: Readout, verdicts: Array) -> Export:
    """The labels that an export of these verdicts shows."""
    state, revision = workspace.log.state_and_revision()
    shown = readout.none(len(workspace.items))
    shown[: len(verdicts)] = verdicts.astype(float).round(SHOWN_DECIMALS) if readout.classes else verdicts
    given = {item: (answer.label, answer.source) for item, answer in state.effective().items()}
    return Export(revision, readout.classes, given, shown)


def present_export(workspace: Workspace) -> Export:
    return export_of(workspace, *judge_pool(workspace))


def warn_of_changed_features(workspace: Workspace) -> None:
    """An export has no features, so its ids are all that ties a label to a row."""
    for origin in workspace.items.origins() if workspace.layout.kind == "features" else ():
        if origin.path and Path(origin.path).is_file():
            try:
                locate(origin, "features", workspace.folder)
            except FewlabelError:
                log.warning(f"{origin.path} has changed since it was added. The ids are its rows as they were then.")


def export_table(workspace: Workspace, export: Export) -> Table:
    items, readout, verdicts = workspace.items, Readout(export.classes), export.verdicts
    own = items.columns()

    def is_empty(column: str) -> bool:
        return not any(as_text(item.cells.get(column)).strip() for page in items.pages() for item in page)

    def rows() -> Iterator[tuple[list[Any], tuple[Any, ...]]]:
        for page in items.pages():
            by_model = readout.cells(verdicts[page[0].position : page[-1].position + 1])
            by_model += [readout.given(None, None)] * (len(page) - len(by_model))
            for item, cells in zip(page, by_model, strict=True):
                if answer := export.given.get(item.position):
                    cells = readout.given(*answer)
                yield [item.cells.get(column) for column in own], (item.id, *cells)

    return labelled_table(own, workspace.layout.id, is_empty, rows, readout.columns)
