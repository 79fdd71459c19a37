"""Handing out items as a table of questions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.project.advice import note_round
from fewlabel.project.answers.telling import disagreement_text
from fewlabel.project.auditing import certified
from fewlabel.project.tables import Table
from fewlabel.project.workspace import Workspace
from fewlabel.sources.added import DISAGREEMENT, DOUBT_COLUMNS, THEIRS, bare_name
from fewlabel.sources.base import unique_names
from fewlabel.store.items import Item
from fewlabel.store.origins import locate
from fewlabel.trust.held_out import likely_mistakes

HOLD_SECONDS = 24 * 3600
MOST_ASKED = 100_000
Listed = tuple[list[int], dict[str, list[Any]]]  # Some items, and the columns that say why each is listed.


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_ASKED:
        raise FewlabelError(f"Ask for between 1 and {MOST_ASKED:,} items at a time, not {count:,}.")


def choose(workspace: Workspace, count: int, who: str) -> list[int]:
    chosen: list[int] = []
    # Another process may claim some of the picks first.
    while len(chosen) < count and (picks := workspace.learner().ask(count - len(chosen)).tolist()):
        chosen += workspace.handouts.hand_out(picks, who, "strategy", HOLD_SECONDS)
    note_round(workspace, workspace.learner())
    return chosen


def choose_uncertified(workspace: Workspace, count: int, who: str, accuracy: float) -> list[int]:
    uncovered = np.isnan(certified(workspace, accuracy)[1][:, 0]) & workspace.pool().present
    uncovered[list(workspace.log.state().effective())] = False
    return workspace.handouts.hand_out(map(int, np.flatnonzero(uncovered)), who, "uncertified", HOLD_SECONDS, count)


def suggestions(workspace: Workspace, positions: list[int]) -> list[Any]:
    learner = workspace.learner()
    if not positions or not learner.examples.is_varied:
        return [None] * len(positions)
    readout = workspace.readout()
    return [
        cells[0]
        for cells in readout.cells(learner.model.score_pool(learner.pool, np.array(positions), readout.verdicts))
    ]


def question_table(workspace: Workspace, positions: list[int], **extra: Sequence[Any]) -> Table:
    """The id, the item, any `extra` columns, and an empty label."""
    layout = workspace.layout
    shown = ["path"] if layout.kind == "images" else layout.columns

    def cells(item: Item) -> list[Any]:
        if layout.kind == "images":
            return [str(image_path(workspace, item))]
        return [item.cells.get(column, item.content if layout.kind == "text" else None) for column in shown]

    rows = [
        [item.id, *cells(item), *(values[row] for values in extra.values()), None]
        for row, item in enumerate(workspace.items.at(positions))
    ]
    # `tell` looks for its columns by name, so an item's own column must not pass for one of them.
    reserved = {"id", "label", "label_source", *extra}
    names = [THEIRS + name if bare_name(name) in reserved else name for name in shown]
    return Table(unique_names(["id", *names, *extra, "label"]), lambda: rows)


def doubts(workspace: Workspace, count: int) -> Listed:
    learner, unreviewed = workspace.trained(), workspace.log.state().unreviewed()
    found = likely_mistakes(learner.fitted_head(), learner.pool, learner.examples, unreviewed)[:count]
    labels, classes = learner.labels, learner.model_classes
    columns: tuple[list[Any], ...] = (
        [labels[doubt.item] for doubt in found],
        [round(doubt.probability, 4) for doubt in found],
        [classes[doubt.suggested] for doubt in found],
    )
    return [doubt.item for doubt in found], dict(zip(DOUBT_COLUMNS, columns, strict=True))


def disputes(workspace: Workspace) -> Listed:
    opinions = workspace.log.state().disagreements()
    return list(opinions), {DISAGREEMENT: list(map(disagreement_text, opinions.values()))}


def image_path(workspace: Workspace, item: Item) -> Path:
    root = locate(workspace.items.origin_of(item.position), "images", workspace.folder)
    return Path(root or "", item.content)
