"""Every item with its label: a person's where there is one, and otherwise the model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewlabel.auditing.findings import calibrate
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.export.table import Table, labelled_table
from fewlabel.progress import log
from fewlabel.store import ProjectFile
from fewlabel.store.sheets import Export
from fewlabel.tables import as_text
from fewlabel.tasks.predictions import Predictions
from fewlabel.training import Trainer, predict_all


def present_export(trainer: Trainer) -> Export:
    """Make the export for the project as it is now. If there can be no model, it still holds people's labels."""
    file = trainer.file
    try:
        if not any(answer.label for answer in file.log.state().effective().values()):
            raise NeedsLabelsError("There are no labels to learn from yet.")
        snapshot = trainer.snapshot()
        calibration, _ = calibrate(file, snapshot)
        return export_of(file, predict_all(file, snapshot, calibration))
    except (FewlabelError, OSError) as error:
        log.warning(f"The model labelled nothing. {error}")
        return export_of(file, file.task.predictions.blank(len(file.items), []))


def export_of(file: ProjectFile, predictions: Predictions) -> Export:
    state = file.log.state()
    given = {item: (answer.label, answer.source) for item, answer in state.effective().items()}
    return Export(state.revision, given, predictions)


def export_table(file: ProjectFile, export: Export, id_column: str | None) -> Table:
    own, predictions = file.items.columns(), export.predictions

    def is_empty(column: str) -> bool:
        return not any(as_text(item.cells.get(column)).strip() for page in file.items.pages() for item in page)

    def rows() -> Iterator[tuple[list[Any], tuple[Any, ...]]]:
        for page in file.items.pages():
            by_model = predictions.at(np.arange(page[0].position, page[-1].position + 1)).cells()
            for item, cells in zip(page, by_model, strict=True):
                if item.position in export.given:
                    label, source = export.given[item.position]
                    cells = predictions.given(label and file.task.value(label), source)
                yield [item.cells.get(column) for column in own], (item.id, *cells)

    return labelled_table(own, id_column, is_empty, rows, ("id", *predictions.columns))
