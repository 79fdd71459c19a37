"""Ways to look through a live project: cards for items, search, one class at a glance, and the whole pool."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, largest, unit
from fewlabel.errors import FewlabelError
from fewlabel.media.telltales import telltale_columns
from fewlabel.pool import Pool
from fewlabel.pool.geometry import WORKING_SET, geometry_of
from fewlabel.store import PERSON
from fewlabel.store.search import containing
from fewlabel.training import Snapshot
from fewlabel.training.mistakes import likely_mistakes_of
from fewlabel.web.live import LEASE_SECONDS, Live

SUGGESTIONS = 9
PAGE = 24
MAP_POINTS = 1200
CLOSE_CALL = 0.25
RANKING = np.dtype([("first", int), ("second", int), ("first_chance", float), ("second_chance", float)])

Card = dict[str, Any]


def cards(live: Live, positions: Sequence[int], suggest: bool = True) -> list[Card]:
    """Describe each item as the page shows it, with its answer so far and the model's likeliest classes."""
    medium = live.project.medium
    medium.notice_changes(live.file, positions)
    with live.file.log.reading() as state:
        revision, answers = state.revision, {position: state.latest(position) for position in positions}
        blind = state.owed()
    suggestions = _suggestions(live, [item for item in positions if item not in blind]) if suggest else {}
    result, hidden = [], telltale_columns(live.file, medium.side_columns)
    for whole in live.file.items.at(positions):
        item = whole._replace(cells={name: cell for name, cell in whole.cells.items() if name not in hidden})
        card = {"id": item.id, "seen": revision, "suggestions": suggestions.get(item.position, []), **medium.card(item)}
        if item.position in blind:
            card["blind"] = True
        elif answer := answers[item.position]:
            is_outside = answer.source != PERSON
            who = answer.source if is_outside else answer.who
            card["answer"] = {"label": answer.label, "who": who, "outside": is_outside}
        result.append(card)
    return result


def search(live: Live, words: str) -> list[Card]:
    wanted = words.split()[:20]
    found = cards(live, [item.position for item in containing(live.file.items, wanted, 2 * PAGE)])
    # A hit in a hidden column, such as that of the predicted labels, would give a blind check's label away.
    return [card for card in found if not card.get("blind") or _shows_all(card, wanted)]


def _shows_all(card: Card, words: list[str]) -> bool:
    shown = " ".join([card["id"], card.get("text", ""), *(cell for _, cell in card.get("fields", ()))]).casefold()
    return all(word.casefold() in shown for word in words)


def similar(live: Live, position: int) -> list[Card]:
    """Return the item, and then the unanswered items that are most like it."""
    if not live.project.medium.has_features:
        raise FewlabelError("This project has no features, so it cannot tell which items are alike.")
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


def grid(live: Live, name: str, holder: str) -> list[Card]:
    """Return the unanswered items that the model puts in one class, surest first. They are reserved for `holder`."""
    snapshot = _trained(live)
    ids = snapshot.pool.sample(WORKING_SET)
    if name not in snapshot.classes:
        return []
    ranking = _ranking(snapshot, ids)
    inside = ranking["first"] == snapshot.classes.index(name)
    live.hand_out(holder, 0, [])  # This takes back the items that the holder had.
    blind = live.file.log.state().owed()
    surest = [item for item in ids[inside][np.argsort(-ranking["first_chance"][inside])].tolist() if item not in blind]
    return cards(live, live.file.handouts.hand_out(surest, holder, "grid", LEASE_SECONDS, PAGE))


def mistakes(live: Live) -> list[Card]:
    _trained(live)
    found = likely_mistakes_of(live.project.trainer, PAGE)
    shown = cards(live, [one.item for one in found], suggest=False)
    return [card | {"instead": one.suggestion} for card, one in zip(shown, found, strict=True) if "answer" in card]


def disagreements(live: Live) -> list[Card]:
    state = live.file.log.state()
    disputed = dict(list(state.disagreements().items())[: 4 * PAGE])
    shown = zip(cards(live, list(disputed), suggest=False), disputed.values(), strict=True)
    return [card | {"opinions": list(votes.items()), "seen": state.revision} for card, votes in shown]


def overview(live: Live) -> dict[str, Any]:
    """Give the share of the pool that the model puts in each class, and the pairs of classes that it wavers between."""
    snapshot = _trained(live)
    ranking = _ranking(snapshot, snapshot.pool.sample(WORKING_SET))
    first, second = ranking["first"], ranking["second"]
    close = ranking["first_chance"] - ranking["second_chance"] < CLOSE_CALL
    pairs = Counter(map(tuple, np.sort(np.c_[first, second][close]).tolist()))
    names = snapshot.classes
    shares = np.bincount(first, minlength=len(names)) / len(first)
    confused = [[names[one], names[other], count / len(first)] for (one, other), count in pairs.most_common(8)]
    return {"shares": list(zip(names, shares.tolist(), strict=True)), "confused": confused}


def pool_map(live: Live) -> list[dict[str, Any]]:
    """Place a sample of the items in the unit square, so that items that are alike lie near each other."""
    snapshot = live.snapshot
    if not live.project.medium.has_features or not (pool := snapshot.pool if snapshot else live.pool):
        return []
    ids, places = pool.sample(MAP_POINTS), pool.cache.get("map", lambda: {"places": _lay_out(pool)})["places"]
    predicted = snapshot.predict(ids).labels() if snapshot and snapshot.classes else [None] * len(ids)
    state, items = live.file.log.state(), live.file.items.at(ids.tolist())
    answers, blind = state.effective(), state.owed()
    points = []
    for item, (x, y), guess in zip(items, places.round(4).tolist(), predicted, strict=True):
        if item.position in blind:  # Even without a colour, its place among the others would suggest a class.
            continue
        label = answers[item.position].label if item.position in answers else guess
        points.append({"id": item.id, "x": x, "y": y, "labelled": item.position in state.answers, "label": label})
    return points


def _lay_out(pool: Pool) -> Floats:
    from sklearn.manifold import TSNE

    points = geometry_of(pool).embedding(pool.rows(pool.sample(MAP_POINTS))).joint
    if len(points) < 5:
        return np.random.default_rng(0).random((len(points), 2))
    places = TSNE(perplexity=min(40, len(points) / 4), max_iter=400, angle=0.8, random_state=0).fit_transform(points)
    return np.asarray((places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9), float)


def _trained(live: Live) -> Snapshot:
    live.project.task.require_classes("This view")
    if snapshot := _usable_snapshot(live):
        return snapshot
    raise FewlabelError("The model is not ready yet. It needs labels of at least two classes, and a moment to learn.")


def _usable_snapshot(live: Live) -> Snapshot | None:
    """Return the snapshot unless a class was renamed since its fit, as its names may then stand for other classes."""
    snapshot, classes = live.snapshot, live.file.log.classes()
    if snapshot and all(classes.label(class_id) == name for class_id, name in snapshot.class_names.items()):
        return snapshot
    return None


def _ranking(snapshot: Snapshot, ids: Array) -> Array:
    """Give each item's two likeliest classes, and their probabilities."""

    def top_two(probabilities: Floats) -> Array:
        codes = np.argpartition(-probabilities, 1, axis=1)[:, :2]
        return np.rec.fromarrays([*codes.T, *np.take_along_axis(probabilities, codes, 1).T], RANKING)

    return snapshot.model.score_pool(snapshot.pool, ids, top_two)


def _suggestions(live: Live, positions: Sequence[int]) -> dict[int, list[tuple[str, float]]]:
    snapshot, current = _usable_snapshot(live), live.project.classes
    if not snapshot or not snapshot.classes or not (known := list(filter(snapshot.pool.has, positions))):
        return {}
    suggestions = {}
    for position, row in zip(known, snapshot.outputs(np.array(known)), strict=True):
        likeliest = [(snapshot.classes[code], round(float(row[code]), 3)) for code in largest(row, SUGGESTIONS)]
        suggestions[position] = [(name, chance) for name, chance in likeliest if name in current]
    return suggestions
