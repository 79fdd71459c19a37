"""Every item with its label: a person's where there is one, and otherwise the model's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabel.arrays import Mask
from fewlabel.auditing.findings import calibrate, frozen_predictions, latest
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.export.table import Column, Table, labelled_table
from fewlabel.progress import log
from fewlabel.store import ProjectFile
from fewlabel.store.sheets import Export
from fewlabel.tables import Layout, Reading
from fewlabel.tables.added import GAPS
from fewlabel.tables.batches import joined
from fewlabel.tables.writing import Output
from fewlabel.tasks.predictions import Predictions
from fewlabel.training import Trainer, final_fit, predict_all
from fewlabel.trust import Checks


def present_export(trainer: Trainer) -> Export:
    """Make the export for the project as it is now. If there can be no model, it still holds people's labels."""
    file = trainer.file
    if not trainer.has_features:
        return answers_export(file)
    try:
        if not any(answer.label for answer in file.log.state().effective().values()):
            raise NeedsLabelsError("There are no labels to learn from yet.")
        snapshot, calibration, _ = calibrate(file, final_fit(trainer))
        predictions = predict_all(file, snapshot, calibration)
        if last := latest(file):
            predictions.vouch_only_for(last.audit.items[last.is_open])
        return export_of(file, predictions)
    except (FewlabelError, OSError) as error:
        log.warning(f"The model labelled nothing. {error}")
        return answers_export(file)


def answers_export(file: ProjectFile) -> Export:
    return export_of(file, file.task.predictions.blank(len(file.items), []))


def export_of(file: ProjectFile, predictions: Predictions) -> Export:
    state = file.log.state()
    given = {item: (answer.label, answer.source) for item, answer in state.effective().items()}
    return Export(state.revision, given, predictions)


def audited_export(file: ProjectFile, checks: Checks, covered: Mask) -> Export:
    """Give people's answers and some of an audit's frozen labels. Outside labels stay only if they are those."""
    state, predictions = file.log.state(), frozen_predictions(file, checks, covered)
    codes, given = np.nan_to_num(predictions.guesses, nan=-1).astype(int).tolist(), dict[int, tuple[str | None, str]]()
    names = [*predictions.classes, None]
    for source, votes in state.sources.items():
        given |= {item: (vote.label, source) for item, vote in votes.items() if vote.label == names[codes[item]]}
    given |= {item: (answer.label, answer.source) for item, answer in state.answers.items()}
    return Export(state.revision, given, predictions)


def export_table(file: ProjectFile, export: Export, layout: Layout, extra: dict[str, Sequence[Any]]) -> Table:
    """`extra` has further columns, with a cell for each item."""
    columns, origins, predictions = file.items.columns(), file.items.origins(), export.predictions
    task, state = file.task, file.log.state()
    if gaps := {item: state.gaps_in(state.answers[item]) for item in state.incomplete()}:
        extra = {GAPS: list(map(gaps.get, range(len(file.items))))} | extra
    own = Output(
        columns,
        lambda: joined(frame for _, frame in file.items.frames(columns)),
        file.items.nested(),
        untyped=dict.fromkeys(name for origin in origins if origin.is_plain_text for name in origin.columns),
        readings=[Reading(**origin.flags) for origin in origins],
    )

    def cells(span: range) -> list[Column]:
        given = {item - span.start: answer for item, answer in export.given.items() if item in span}
        answers = {row: (label and task.value(label), source) for row, (label, source) in given.items()}
        ours = predictions.at(np.arange(span.start, span.stop)).series(answers)
        return [file.items.id_column(span), *ours, *(column[span.start : span.stop] for column in extra.values())]

    added = ("id", *predictions.columns, *extra)
    return labelled_table(own, layout, layout.id, added, cells, task)
