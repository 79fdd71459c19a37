"""Every item with its label: a person's where there is one, and otherwise the model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.progress import log
from fewlabel.project.auditing import temperature
from fewlabel.project.predictor import labelled_by_model
from fewlabel.project.tables import Table, labelled_table
from fewlabel.project.workspace import Workspace
from fewlabel.sources.base import as_text


def judge_pool(workspace: Workspace) -> tuple[list[str], Array]:
    """The model's classes, and its verdict on each item. Where it has none, the row is NaN."""
    try:
        if not any(answer.label for answer in workspace.log.ledger().effective().values()):
            raise NeedsLabelsError("There are no labels to learn from yet.")
        return workspace.judge(temperature(workspace))
    except (FewlabelError, OSError) as error:  # people's labels must come out even when the model cannot be had
        log.warning(f"The model labelled nothing. {error}")
        return [], np.empty((0, 2))


def export_table(workspace: Workspace, classes: list[str], judged: Array) -> Table:
    items, answers = workspace.items, workspace.log.ledger().effective()
    own = list(dict.fromkeys(column for origin in items.origins() for column in origin.columns))

    def is_empty(column: str) -> bool:
        return not any(as_text(item.cells.get(column)).strip() for page in items.pages() for item in page)

    def rows() -> Iterator[tuple[list[Any], tuple[Any, ...]]]:
        for page in items.pages():
            by_model = labelled_by_model(classes, judged[page[0].position : page[-1].position + 1])
            by_model += [(None, None, None)] * (len(page) - len(by_model))
            for item, verdict in zip(page, by_model, strict=True):
                if answer := answers.get(item.position):
                    verdict = answer.label, answer.source, None
                yield [item.cells.get(column) for column in own], (item.id, *verdict)

    return labelled_table(own, workspace.layout.id, is_empty, rows)
