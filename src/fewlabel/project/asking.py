"""Choosing items, and handing them out as a table of questions."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np

from fewlabel.answers.telling import disagreement_text
from fewlabel.auditing.findings import certified
from fewlabel.errors import StorageError
from fewlabel.export.outputs import Outputs
from fewlabel.export.table import Table
from fewlabel.files import Place
from fewlabel.goals import Goal, goal_in
from fewlabel.media import medium_of
from fewlabel.media.telltales import telltale_columns
from fewlabel.progress import log
from fewlabel.store import ProjectFile
from fewlabel.store.handouts import HOLD_SECONDS
from fewlabel.store.sheets import BATCH
from fewlabel.tables.added import DISAGREEMENT, DOUBT_COLUMNS, THEIRS, bare_name
from fewlabel.tables.source import unique_names
from fewlabel.tables.values import as_text
from fewlabel.tables.writing import Output
from fewlabel.training import Trainer
from fewlabel.trust.held_out import likely_mistakes

LISTED = (*DOUBT_COLUMNS, DISAGREEMENT)
MOST_OTHER_COLUMNS = 50
Extra = dict[str, Sequence[Any]]  # Columns that go beside the items, such as the model's suggestion.


def choose(goal: Goal, trainer: Trainer, count: int, who: str) -> list[int]:
    chosen: list[int] = []
    last_picks = None
    # Another process may claim some of the picks first.
    while len(chosen) < count and (picks := goal.next_items(trainer, count - len(chosen))) != last_picks:
        granted = trainer.file.handouts.hand_out(picks, who, goal.how, HOLD_SECONDS, count - len(chosen))
        chosen += granted
        if granted == picks:
            break
        last_picks = picks
    if not chosen and (report := goal.report(trainer.file)):
        log.info(report["sentence"])
    return chosen


def choose_uncertified(trainer: Trainer, count: int, who: str, accuracy: float) -> list[int]:
    file = trainer.file
    predictions, _ = certified(file, accuracy)
    uncovered = ~predictions.exists & trainer.pool().present
    uncovered[list(file.log.state().effective())] = False
    return file.handouts.hand_out(map(int, np.flatnonzero(uncovered)), who, "uncertified", HOLD_SECONDS, count)


def suggestions(trainer: Trainer, positions: list[int]) -> Extra:
    snapshot = trainer.update() if positions else None
    return {"suggestion": snapshot.predict(np.array(positions)).labels() if snapshot else [None] * len(positions)}


def doubts(trainer: Trainer, count: int) -> tuple[list[int], Extra]:
    snapshot, state = trainer.snapshot(), trainer.file.log.state()
    found = likely_mistakes(snapshot.head, snapshot.pool, snapshot.examples, state.unreviewed())[:count]
    given = [snapshot.classes[doubt.given] for doubt in found]
    probabilities = [round(doubt.probability, 4) for doubt in found]
    suggested = [snapshot.classes[doubt.suggested] for doubt in found]
    return [doubt.item for doubt in found], dict(zip(DOUBT_COLUMNS, [given, probabilities, suggested], strict=True))


def disputes(file: ProjectFile) -> tuple[list[int], Extra]:
    opinions = file.log.state().disagreements()
    return list(opinions), {DISAGREEMENT: list(map(disagreement_text, opinions.values()))}


def batch(outputs: Outputs, positions: list[int], extra: Extra, path: Place | None) -> Table:
    """Make a table of each item's id, its content, any `extra` columns and an empty label. Record what went out."""
    file, medium = outputs.file, medium_of(outputs.file)
    items = file.items.at(positions)
    # A goal that reads columns of its own compares predictions, and the other columns may be more of those.
    others = [] if goal_in(file.settings()).columns else medium.other_columns(file)
    others = [name for name in others if bare_name(name) not in LISTED][:MOST_OTHER_COLUMNS]
    hidden = telltale_columns(file, [*medium.side_columns, *others])
    columns = [*medium.shown_columns, *others]
    is_shown = [name not in hidden for name in columns]
    rows = [
        [item.id, *compress([*medium.shown_cells(file, item), *map(item.cells.get, others)], is_shown), *added, None]
        for item, *added in zip(items, *extra.values(), strict=True)
    ]
    # `tell` looks for its columns by name, so an item's own column must not pass for one of them.
    reserved = {"id", "label", "label_source", *extra}
    names = [THEIRS + name if bare_name(name) in reserved else name for name in compress(columns, is_shown)]
    suggested, number = map(as_text, extra.get("suggestion", [""] * len(positions))), None
    with suppress(StorageError):  # A read-only project can still list its likely mistakes.
        number = file.sheets.save_batch(file.log.revision, dict(zip(positions, suggested, strict=True)))
    return outputs.deliver(Table(Output.of(unique_names(["id", *names, *extra, "label"]), rows)), path, BATCH, number)


def reserved_batch(outputs: Outputs, positions: list[int], extra: Extra, path: Place | None) -> Table:
    """Make a batch of items that were handed out. They are released if the batch cannot be written."""
    handouts = outputs.file.handouts
    try:
        handouts.note_suggested(positions, any(cell is not None for cell in extra.get("suggestion", ())))
        table = batch(outputs, positions, extra, path)
    except BaseException:
        handouts.release(positions)
        raise
    if not positions:
        waiting = len(handouts.out())
        hint = f" {waiting:,} are handed out and unanswered; pass --again to get yours back." if waiting else ""
        log.warning(f"There are no items left to ask about.{hint}")
    return table
