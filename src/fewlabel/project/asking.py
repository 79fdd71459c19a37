"""Choosing items, and handing them out as a table of questions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from fewlabel.answers.telling import disagreement_text
from fewlabel.auditing.findings import certified
from fewlabel.errors import StorageError, counted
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
from fewlabel.tables.added import (
    ANSWERED_COPY,
    DISAGREEMENT,
    DOUBT_COLUMNS,
    GIVEN_BY,
    LISTED,
    SAME_AS,
    THEIRS,
    bare_name,
)
from fewlabel.tables.source import unique_names
from fewlabel.tables.values import as_text
from fewlabel.tables.writing import Output
from fewlabel.training import Trainer
from fewlabel.training.gaps import gaps_in
from fewlabel.training.mistakes import likely_mistakes_of

MOST_OTHER_COLUMNS = 50
Extra = dict[str, Sequence[Any]]  # Columns that go beside the items, such as the model's suggestion.


def choose(goal: Goal, trainer: Trainer, count: int, who: str, insists: bool) -> list[int]:
    chosen: list[int] = []
    last = None
    # Another process may claim some of the picks first.
    while len(chosen) < count and (wanted := goal.next_items(trainer, count - len(chosen))) != last:
        granted = goal.hand_out(trainer.file, wanted, who, HOLD_SECONDS, count - len(chosen), insists)
        chosen += granted
        if granted == wanted.picks or wanted.audit is not None or goal.is_quick:
            break
        last = wanted
    if not chosen and (report := goal.report(trainer.file)):
        log.info(report["sentence"])
    return chosen


def choose_uncertified(trainer: Trainer, count: int, who: str, accuracy: float) -> list[int]:
    file = trainer.file
    checks, covered, _ = certified(file, accuracy)
    uncovered = trainer.pool().present.copy()
    uncovered[checks.audit.items[covered]] = uncovered[list(file.log.state().answers)] = False
    return file.handouts.hand_out(map(int, np.flatnonzero(uncovered)), who, "uncertified", HOLD_SECONDS, count)


def suggestions(goal: Goal, trainer: Trainer, positions: list[int]) -> Extra:
    with trainer.file.log.reading() as state:
        blind, has_answered = state.owed(), any(item in state.answers for item in positions)
    shown = [item for item in positions if item not in blind]
    snapshot = goal.model(trainer) if shown else None
    labels = dict(zip(shown, snapshot.predict(np.array(shown)).labels(), strict=True)) if snapshot else {}
    if has_answered:
        gaps = gaps_in(trainer.file, snapshot)
        labels |= {
            item: label for item, label in zip(gaps.items.tolist(), gaps.suggestions, strict=True) if item not in blind
        }
    return {"suggestion": list(map(labels.get, positions))}


def near_copies(goal: Goal, trainer: Trainer, positions: list[int]) -> Extra:
    """Say which questions are near-copies of an earlier one, and which of an item that has its answer."""
    if not len((copies := goal.copies(trainer)).sets):
        return {}
    ids, answers, extra = trainer.file.items.ids, trainer.file.log.state().answers, Extra()
    if firsts := copies.among(positions):
        count = counted(len(firsts), "near-copy", "near-copies")
        log.info(f"The batch has {count}. Left empty in a file, one gets the label of the row that {SAME_AS} names.")
        extra[SAME_AS] = list(map(dict(zip(firsts, ids(list(firsts.values())), strict=True)).get, positions))
    if answered := copies.answered(positions, answers):
        notes = {item: f"Item {ids([other])[0]}: {answers[other].label}" for item, other in answered.items()}
        extra[ANSWERED_COPY] = list(map(notes.get, positions))
    return extra


def doubts(trainer: Trainer, count: int) -> tuple[list[int], Extra]:
    found = likely_mistakes_of(trainer, count)
    columns = {name: [getattr(one, name) for one in found] for name in DOUBT_COLUMNS}
    if trainer.file.log.state().outside:
        columns[GIVEN_BY] = [one.given_by for one in found]
    return [one.item for one in found], dict(columns)


def disputes(file: ProjectFile) -> tuple[list[int], Extra]:
    opinions = file.log.state().disagreements()
    return list(opinions), {DISAGREEMENT: list(map(disagreement_text, opinions.values()))}


def columns_to_show(file: ProjectFile) -> tuple[list[str], set[str]]:
    """Return the other columns that go with an item, and those of all its columns that would give its label away."""
    medium = medium_of(file)
    # A goal that reads columns of its own compares predictions, and the other columns may be more of those.
    others = [] if goal_in(file.settings()).columns else medium.other_columns(file)
    others = [name for name in others if bare_name(name) not in LISTED][:MOST_OTHER_COLUMNS]
    return others, telltale_columns(file, [*medium.side_columns, *others])


def batch(outputs: Outputs, positions: list[int], extra: Extra, path: Place | None) -> Table:
    """Make a table of each item's id, its content, any `extra` columns and an empty label. Record what went out."""
    file, medium = outputs.file, medium_of(outputs.file)
    items = file.items.at(positions)
    others, hidden = columns_to_show(file)
    columns = [*medium.shown_columns, *others]
    is_shown = [name not in hidden for name in columns]
    rows = [
        [item.id, *compress([*medium.shown_cells(file, item), *map(item.cells.get, others)], is_shown), *added, None]
        for item, *added in zip(items, *extra.values(), strict=True)
    ]
    # `tell` looks for its columns by name, so an item's own column must not pass for one of them.
    reserved = {"id", "label", "label_source", SAME_AS, *extra, *file.task.list_columns}
    names = [THEIRS + name if bare_name(name) in reserved else name for name in compress(columns, is_shown)]
    suggested, number = map(as_text, extra.get("suggestion", [""] * len(positions))), None
    with suppress(StorageError):  # A read-only project can still list its likely mistakes.
        number = file.sheets.save_batch(file.log.revision, dict(zip(positions, suggested, strict=True)))
    table = Output.of(unique_names(["id", *names, *extra, "label"]), rows)
    table = replace(table, lists=dict.fromkeys(file.task.list_columns, file.task.public))
    return outputs.deliver(Table(table), path, BATCH, number)


def reserved_batch(outputs: Outputs, positions: list[int], extra: Extra, path: Place | None) -> Table:
    """Make a batch of items that were handed out. They are released if the batch cannot be written."""
    handouts = outputs.file.handouts
    try:
        suggested = set(compress(positions, (cell is not None for cell in extra.get("suggestion", ()))))
        handouts.note_suggested(positions, suggested)
        table = batch(outputs, positions, extra, path)
    except BaseException:
        handouts.release(positions)
        raise
    if not positions and not goal_in(outputs.file.settings()).is_met(outputs.file):
        waiting = len(handouts.out())
        hint = (
            f" {waiting:,} are skipped, or handed out and unanswered; pass --again to get yours back."
            if waiting
            else ""
        )
        log.warning(f"There are no items left to ask about.{hint}")
    return table
