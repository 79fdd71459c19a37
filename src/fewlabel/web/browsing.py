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
from fewlabel.store import PERSON, State
from fewlabel.store.search import containing
from fewlabel.store.votes import Vote
from fewlabel.tasks.base import Task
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
        revision, task, blind = state.revision, live.project.task, state.owed()
        again = {item: state.answers[item] for item in state.incomplete().intersection(positions)}
        votes = {item: vote for item in positions if item not in blind and (vote := state.latest(item))}
        answers = {item: _answer(task, vote) for item, vote in votes.items()}
        for position in again.keys() - blind:
            answers[position] |= _lacks(state, again[position])
    advice = _advice(live, [item for item in positions if item not in blind], again) if suggest else {}
    result, hidden = [], telltale_columns(live.file, medium.side_columns)
    for whole in live.file.items.at(positions):
        item = whole._replace(cells={name: cell for name, cell in whole.cells.items() if name not in hidden})
        card = {"id": item.id, "seen": revision, "suggestions": [], **advice.get(item.position, {})}
        if item.position in again:
            card["again"] = again[item.position].seq
        if item.position in blind:
            card["blind"] = True
        elif item.position in answers:
            card["answer"] = answers[item.position]
        result.append(card | medium.card(item))
    return result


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


def _public(task: Task, label: str | None) -> Any:
    return None if label is None else task.public(label)


def _answer(task: Task, vote: Vote) -> dict[str, Any]:
    is_outside = vote.source != PERSON
    return {"label": _public(task, vote.label), "who": vote.source if is_outside else vote.who, "outside": is_outside}


def _lacks(state: State, vote: Vote) -> dict[str, Any]:
    """Say why an answer is incomplete."""
    return {"unasked": sorted(map(state.classes.label, state.unasked(vote))), "chose_one": not vote.is_set}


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
    guesses = snapshot.predict(ids)
    # A whole label counts as a name too, which gives a grid of the items that get no label.
    codes = [code for code, label in enumerate(guesses.classes) if name in (label, *snapshot.task.names_in(label))]
    inside = np.isin(guesses.rows["code"], codes)
    live.hand_out(holder, 0, [])  # This takes back the items that the holder had.
    state = live.file.log.state()
    left_out = state.answers.keys() | state.owed()
    surest = ids[inside][np.argsort(-guesses.rows["confidence"][inside])].tolist()
    free = (item for item in surest if item not in left_out)
    return cards(live, live.file.handouts.hand_out(free, holder, "grid", LEASE_SECONDS, PAGE))


def mistakes(live: Live) -> list[Card]:
    public = _trained(live).task.public
    found = likely_mistakes_of(live.project.trainer, PAGE)
    shown = cards(live, [one.item for one in found], suggest=False)
    pairs = zip(shown, found, strict=True)
    return [card | {"instead": public(one.suggestion)} for card, one in pairs if "answer" in card]


def disagreements(live: Live) -> list[Card]:
    state, task = live.file.log.state(), live.project.task
    disputed = dict(list(state.disagreements().items())[: 4 * PAGE])
    return [
        card | {"opinions": [(who, _public(task, label)) for who, label in votes.items()], "seen": state.revision}
        for card, votes in zip(cards(live, list(disputed), suggest=False), disputed.values(), strict=True)
        if not card.get("blind")
    ]


def overview(live: Live) -> dict[str, Any]:
    """Give the share of the pool that the model puts in each class, and the pairs of classes that it wavers between."""
    snapshot = _trained(live)
    ids = snapshot.pool.sample(WORKING_SET)
    labels = snapshot.predict(ids).labels()
    counts, pairs = snapshot.task.counts(labels), _close_calls(snapshot, ids, labels)
    return {
        "shares": [(name, counts[name] / len(ids)) for name in snapshot.classes],
        "confused": [[*pair, count / len(ids)] for pair, count in pairs.most_common(8)],
    }


def _close_calls(snapshot: Snapshot, ids: Array, labels: list[str]) -> Counter[tuple[str, ...]]:
    """Count the items whose two likeliest classes are nearly level, and which get only one of the two."""
    if len(snapshot.classes) < 2:
        return Counter()
    ranking = _ranking(snapshot, ids)
    close = np.flatnonzero(ranking["first_chance"] - ranking["second_chance"] < CLOSE_CALL)
    codes = np.sort(np.c_[ranking["first"], ranking["second"]][close]).tolist()
    pairs = zip(((snapshot.classes[one], snapshot.classes[other]) for one, other in codes), close, strict=True)
    return Counter(pair for pair, row in pairs if len(set(pair).intersection(snapshot.task.names_in(labels[row]))) == 1)


def pool_map(live: Live) -> list[dict[str, Any]]:
    """Place a sample of the items in the unit square, so that items that are alike lie near each other."""
    snapshot = live.snapshot
    if not live.project.medium.has_features or not (pool := snapshot.pool if snapshot else live.pool):
        return []
    ids, places = pool.sample(MAP_POINTS), pool.cache.get("map", lambda: {"places": _lay_out(pool)})["places"]
    predicted = snapshot.predict(ids).labels() if snapshot and snapshot.classes else [None] * len(ids)
    state, items = live.file.log.state(), live.file.items.at(ids.tolist())
    answers, blind, task = state.effective(), state.owed(), live.project.task
    points = []
    for item, (x, y), guess in zip(items, places.round(4).tolist(), predicted, strict=True):
        if item.position in blind:  # Even without a colour, its place among the others would suggest a class.
            continue
        label = _public(task, answers[item.position].label if item.position in answers else guess)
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
    raise FewlabelError(
        f"The model is not ready yet. It needs {live.project.task.least_labels}, and a moment to learn."
    )


def _usable_snapshot(live: Live) -> Snapshot | None:
    """Return the snapshot unless a class was renamed since its fit, as its names may then stand for other classes."""
    snapshot, classes = live.snapshot, live.file.log.classes()
    if snapshot and all(classes.label(class_id) == name for class_id, name in snapshot.class_names.items()):
        return snapshot
    return None


def _ranking(snapshot: Snapshot, ids: Array) -> Array:
    """Give each item's two likeliest classes, and their probabilities."""

    def top_two(outputs: Floats) -> Array:
        probabilities = snapshot.task.probabilities(outputs)
        codes = np.argpartition(-probabilities, 1, axis=1)[:, :2]
        return np.rec.fromarrays([*codes.T, *np.take_along_axis(probabilities, codes, 1).T], RANKING)

    return snapshot.model.score_pool(snapshot.pool, ids, top_two)


def _advice(live: Live, positions: Sequence[int], again: dict[int, Vote]) -> dict[int, Card]:
    """Give the likeliest classes as `suggestions`, and as `chosen` those that the model would give."""
    snapshot, current = _usable_snapshot(live), set(live.project.classes)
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
