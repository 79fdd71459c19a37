"""Every item with its label: a person's where there is one, and otherwise the model's."""

from collections.abc import Iterator
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.progress import log
from fewlabel.project.calibrating import calibrated_readout
from fewlabel.project.outputs import Readout
from fewlabel.project.tables import Table, labelled_table
from fewlabel.project.workspace import Workspace
from fewlabel.sources.base import as_text


def judge_pool(workspace: Workspace) -> tuple[Readout, Array]:
    """The model's verdict on each item, and how to read it."""
    try:
        if not any(answer.label for answer in workspace.log.ledger().effective().values()):
            raise NeedsLabelsError("There are no labels to learn from yet.")
        readout = calibrated_readout(workspace)
        return readout, workspace.judge(readout)
    except (FewlabelError, OSError) as error:  # people's labels must come out even when the model cannot be had
        log.warning(f"The model labelled nothing. {error}")
        readout = Readout([] if workspace.is_regression else [""])
        return readout, readout.none(0)


def export_table(workspace: Workspace, readout: Readout, verdicts: Array) -> Table:
    items, answers = workspace.items, workspace.log.ledger().effective()
    own = list(dict.fromkeys(column for origin in items.origins() for column in origin.columns))

    def is_empty(column: str) -> bool:
        return not any(as_text(item.cells.get(column)).strip() for page in items.pages() for item in page)

    def rows() -> Iterator[tuple[list[Any], tuple[Any, ...]]]:
        for page in items.pages():
            by_model = readout.cells(verdicts[page[0].position : page[-1].position + 1])
            by_model += [readout.given(None, None)] * (len(page) - len(by_model))
            for item, cells in zip(page, by_model, strict=True):
                if answer := answers.get(item.position):
                    cells = readout.given(answer.label, answer.source)
                yield [item.cells.get(column) for column in own], (item.id, *cells)

    return labelled_table(own, workspace.layout.id, is_empty, rows, readout.columns)
