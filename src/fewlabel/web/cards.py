"""Describing items as the page shows them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabel.arrays import largest
from fewlabel.media.base import LONGEST_SHOWN
from fewlabel.project.asking import columns_to_show
from fewlabel.store import PERSON, Item, State
from fewlabel.store.votes import Vote, is_disputed
from fewlabel.tables import as_text
from fewlabel.tasks.base import Task
from fewlabel.training import Snapshot
from fewlabel.training.added import Added
from fewlabel.web.live import Live

SUGGESTIONS = 9
LONGEST_OTHER = 500  # Of a cell that the model does not read.

Card = dict[str, Any]


def cards(live: Live, positions: Sequence[int], suggest: bool = True) -> list[Card]:
    """Describe each item, with its answer so far and the model's likeliest classes."""
    live.project.medium.notice_changes(live.file, positions)
    with live.file.log.reading() as state:
        revision, blind, incomplete = state.revision, state.owed(), state.incomplete()
        again = {item: state.answers[item] for item in incomplete.intersection(positions)}
        not_blind = [item for item in positions if item not in blind]
        standing = _standing(live.project.task, state, not_blind, incomplete)
    advice = _advice(live, not_blind, again) if suggest else {}
    result, columns, unusual = [], _columns(live), set(Added(live.file).first()) - blind
    for item in live.file.items.at(positions):
        card = {"id": item.id, "seen": revision, "suggestions": [], **advice.get(item.position, {})}
        if item.position in again:
            card["again"] = again[item.position].seq
        if item.position in unusual:
            card["has_drifted"] = True
        if item.position in blind:
            card["blind"] = True
        elif item.position in standing:
            card["answer"] = standing[item.position]
        result.append(card | _content(live, item, *columns))
    return result


def whole(live: Live, position: int) -> Card:
    """Give an item's text and cells, however long they are."""
    (item,), medium = live.file.items.at([position]), live.project.medium
    card = _content(live, item, *_columns(live))
    for part in card.keys() & {"fields", "others"}:
        card[part] = [[name, as_text(item.cells.get(name))] for name, _ in card[part]]
    return (
        card | {"id": item.id, "is_cut": False} | ({"text": medium.texts([item.content])[0]} if "text" in card else {})
    )


def answers(live: Live, ids: list[str]) -> dict[str, Any]:
    """Give the answers that some items have now, and None for one that has none or is a blind check."""
    positions = live.project.positions(ids)
    with live.file.log.reading() as state:
        standing = _standing(live.project.task, state, list(set(positions) - state.owed()), state.incomplete())
        return {
            "revision": state.revision,
            "answers": [[id, standing.get(item)] for id, item in zip(ids, positions, strict=True)],
        }


def join_copies(live: Live, cards: dict[int, Card], new: list[int]) -> None:
    """Put each of the new items' cards into that of its first near-copy, and name any near-copy that has its answer."""
    copies = live.goal.copies(live.project.trainer)
    with live.file.log.reading() as state:
        for item, other in copies.answered(new, state.answers).items():
            cards[item]["answered_copy"] = {
                "id": live.file.items.ids([other])[0],
                **_answer(live.project.task, state.answers[other]),
            }
    for item, first in copies.among(new).items():
        cards[first].setdefault("copies", []).append(cards.pop(item))


def public(task: Task, label: str | None) -> Any:
    return None if label is None else task.public(label)


def usable_snapshot(live: Live) -> Snapshot | None:
    """Return the snapshot unless a class was renamed since its fit, as its names may then stand for other classes."""
    snapshot, classes = live.snapshot, live.file.log.classes()
    if snapshot and all(classes.label(class_id) == name for class_id, name in snapshot.class_names.items()):
        return snapshot
    return None


def _columns(live: Live) -> tuple[list[str], set[str]]:
    """Finding the columns to hide reads a sample of the items, so it is done once for each list of classes."""
    return live.remembered("columns", tuple(live.project.classes), lambda: columns_to_show(live.file))


def _content(live: Live, item: Item, others: list[str], hidden: set[str]) -> Card:
    cells = {name: cell for name, cell in item.cells.items() if name not in hidden}
    card = live.project.medium.card(item._replace(cells=cells))
    shown = {name for name, _ in card.get("fields", ())}
    rest = [[name, text] for name in others if name not in shown and (text := as_text(cells.get(name)))]
    lengths = [len(card.get("text", "")), *(len(cell) for _, cell in card.get("fields", ()))]
    is_cut = max(lengths) >= LONGEST_SHOWN or any(len(text) > LONGEST_OTHER for _, text in rest)
    cut = [[name, text[:LONGEST_OTHER] + "…" * (len(text) > LONGEST_OTHER)] for name, text in rest]
    return card | ({"others": cut} if cut else {}) | ({"is_cut": True} if is_cut else {})


def _standing(task: Task, state: State, items: list[int], incomplete: set[int]) -> dict[int, dict[str, Any]]:
    standing = {item: _answer(task, vote) for item in items if (vote := state.latest(item))}
    for item in incomplete.intersection(items):
        standing[item] |= _lacks(state, state.answers[item])
    for item in standing.keys() & state.earlier.keys():
        standing[item]["is_disputed"] = is_disputed(state.votes(item))
    return standing


def _answer(task: Task, vote: Vote) -> dict[str, Any]:
    is_outside = vote.source != PERSON
    return {"label": public(task, vote.label), "who": vote.source if is_outside else vote.who, "outside": is_outside}


def _lacks(state: State, vote: Vote) -> dict[str, Any]:
    """Say why an answer is incomplete."""
    return {"unasked": sorted(map(state.classes.label, state.unasked(vote))), "chose_one": not vote.is_set}


def _advice(live: Live, positions: Sequence[int], again: dict[int, Vote]) -> dict[int, Card]:
    """Give the likeliest classes as `suggestions`, and as `chosen` those that the model would give."""
    snapshot, current = usable_snapshot(live), set(live.project.classes)
    if not snapshot or not snapshot.classes or not (known := list(filter(snapshot.pool.has, positions))):
        return {}
    task, outputs, advice = snapshot.task, snapshot.outputs(np.array(known)), dict[int, Card]()
    guesses = task.likeliest(outputs, snapshot.classes).tolist()
    for item, row, guess in zip(known, task.probabilities(outputs), guesses, strict=True):
        likeliest = [(snapshot.classes[code], round(float(row[code]), 3)) for code in largest(row, SUGGESTIONS)]
        advice[item] = {"suggestions": [(name, chance) for name, chance in likeliest if name in current]}
        if item not in again:
            advice[item]["chosen"] = [name for name in task.classes_in([guess]) if name in current]
        elif completed := live.completions.get((item, again[item].label or "")):
            advice[item]["chosen"] = [name for name in task.names_in(completed) if name in current]
    return advice
