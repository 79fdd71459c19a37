"""Ways to look through a live project's items: by words, by likeness, by class, and those that need a second look."""

from collections.abc import Set

import numpy as np

from fewlabel.arrays import Mask, largest, unit
from fewlabel.errors import FewlabelError
from fewlabel.pool.geometry import WORKING_SET
from fewlabel.store.search import has_all
from fewlabel.tables.polars import pl
from fewlabel.training import Snapshot
from fewlabel.training.mistakes import likely_mistakes_of
from fewlabel.web.cards import Card, cards, public, usable_snapshot
from fewlabel.web.live import LEASE_SECONDS, Live

PAGE = 24
MOST_WORDS = 20
EXAMPLES = 2
BLOCK = 2**16


def matches(live: Live, words: str) -> Mask:
    """Mark the items that have all the words."""
    wanted = words.split()[:MOST_WORDS]
    found = live.remembered("search", tuple(wanted), lambda: live.words.containing(wanted))
    # A hit in a hidden column, such as that of the predicted labels, would give a blind check's label away.
    if not (blind := [item for item in live.file.log.state().owed() if item < len(found) and found[item]]):
        return found
    shown = [
        " ".join(
            [card["id"], card.get("text", ""), *(cell for _, cell in card.get("fields", []) + card.get("others", []))]
        )
        for card in cards(live, blind, suggest=False)
    ]
    visible = found.copy()
    visible[blind] = has_all(pl.Series(shown), wanted)
    return visible


def page_of(found: Mask, offset: int) -> list[int]:
    """List the marked items that follow the first `offset`. Listing millions would take longer than finding them."""
    listed: list[int] = []
    for start in range(0, len(found), BLOCK):
        block = found[start : start + BLOCK]
        if offset < (count := int(np.count_nonzero(block))) and len(listed) < 2 * PAGE:
            listed += (start + np.flatnonzero(block)[offset : offset + 2 * PAGE - len(listed)]).tolist()
        offset = max(offset - count, 0)
    return listed


def examples(live: Live, names: list[str]) -> list[tuple[str, list[Card]]]:
    """Give the first items that people put in each of these classes, and that nobody disputes."""
    state, task, firsts = live.file.log.state(), live.project.task, {name: list[int]() for name in names}
    left_out = state.disagreements().keys() | state.incomplete()
    for item, vote in state.answers.items():
        for name in firsts.keys() & task.names_in(vote.label or ""):
            if len(firsts[name]) < EXAMPLES and item not in left_out:
                firsts[name].append(item)
    return [(name, cards(live, items, suggest=False)) for name, items in firsts.items()]


def similar(live: Live, position: int) -> list[Card]:
    """Return the item, and then the unanswered items that are most like it."""
    require_features(live)
    state = live.file.log.state()
    if position in (blind := state.owed()):
        raise FewlabelError("This item is a blind check, so the items like it stay hidden until it has an answer.")
    if not (pool := live.pool) or not pool.has(position):
        raise FewlabelError("This item has not been read yet. Try again in a moment.")
    left_out = [position, *state.answers, *blind]
    others = np.flatnonzero(pool.distinct & ~np.isin(np.arange(len(pool)), left_out, kind="table"))
    target = unit(pool.scaling(pool.rows(np.array([position]))))[0]
    likeness = pool.map(lambda rows: unit(pool.scaling(rows)) @ target, others, threads=True)
    return cards(live, [position, *others[largest(likeness, PAGE - 1)].tolist()])


def grid(live: Live, name: str, holder: str, keep: list[int], without: Set[int]) -> list[Card]:
    """Return the unanswered items that the model puts in one class, surest first. They are reserved for `holder`.

    The items to `keep` come first, whatever the model makes of them now.
    """
    snapshot = trained(live)
    ids = snapshot.pool.sample(WORKING_SET)
    guesses = snapshot.predict(ids)
    # A whole label counts as a name too, which gives a grid of the items that get no label.
    codes = [code for code, label in enumerate(guesses.classes) if name in (label, *snapshot.task.names_in(label))]
    inside = np.isin(guesses.rows["code"], codes)
    live.hand_out(holder, 0, [])  # This takes back the items that the holder had.
    state = live.file.log.state()
    left_out = state.answers.keys() | state.owed() | without
    surest = ids[inside][np.argsort(-guesses.rows["confidence"][inside])].tolist()
    free = (item for item in dict.fromkeys(keep + surest) if item not in left_out)
    return cards(live, live.file.handouts.hand_out(free, holder, "grid", LEASE_SECONDS, PAGE))


def mistakes(live: Live) -> list[Card]:
    public = trained(live).task.public
    found = likely_mistakes_of(live.project.trainer, PAGE)
    shown = cards(live, [one.item for one in found], suggest=False)
    pairs = zip(shown, found, strict=True)
    return [card | {"instead": public(one.suggestion)} for card, one in pairs if "answer" in card]


def disagreements(live: Live) -> list[Card]:
    state, task = live.file.log.state(), live.project.task
    disputed = dict(list(state.disagreements().items())[: 4 * PAGE])
    return [
        card | {"opinions": [(who, public(task, label)) for who, label in votes.items()], "seen": state.revision}
        for card, votes in zip(cards(live, list(disputed), suggest=False), disputed.values(), strict=True)
        if not card.get("blind")
    ]


def require_features(live: Live) -> None:
    if not live.project.medium.has_features:
        raise FewlabelError("This project has no features, so it cannot tell which items are alike.")


def trained(live: Live) -> Snapshot:
    live.project.task.require_classes("This view")
    if snapshot := usable_snapshot(live):
        return snapshot
    raise FewlabelError(
        f"The model is not ready yet. It needs {live.project.task.least_labels}, and a moment to learn."
    )
