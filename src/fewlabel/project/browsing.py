"""Ways to look through a live project: cards for items, search, one class at a glance, and the whole pool."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, largest, unit
from fewlabel.errors import FewlabelError
from fewlabel.pool import Pool
from fewlabel.pool.geometry import WORKING_SET, geometry_of
from fewlabel.project.live import LEASE_SECONDS, Live, Snapshot
from fewlabel.sources.base import as_text
from fewlabel.trust.held_out import likely_mistakes

SUGGESTIONS = 9
PAGE = 24
LONGEST_TEXT = 20_000
MAP_POINTS = 1200
CLOSE_CALL = 0.25

Card = dict[str, Any]


def cards(live: Live, positions: Sequence[int], suggest: bool = True) -> list[Card]:
    """Each item as the page shows it, with its answer so far and the model's likeliest classes."""
    workspace, layout = live.project.workspace, live.project.workspace.layout
    workspace.notice_pictures(positions)
    state, revision = workspace.log.state_and_revision()
    answers, suggestions = state.effective(), _suggestions(live, positions) if suggest else {}
    result = []
    for item in workspace.items.at(positions):
        card: Card = {"id": item.id, "seen": revision, "suggestions": suggestions.get(item.position, [])}
        if layout.kind == "text":
            card["text"] = item.content[:LONGEST_TEXT] + "…" * (len(item.content) > LONGEST_TEXT)
        elif layout.kind == "table":
            card["fields"] = [[name, as_text(item.cells.get(name))[:LONGEST_TEXT]] for name in layout.columns]
        elif layout.kind == "images":
            card["image"] = item.digest.hex() if item.digest else "unread"
        if answer := answers.get(item.position):
            card["answer"] = {"label": answer.label, "who": answer.who}
        result.append(card)
    return result


def search(live: Live, words: str) -> list[Card]:
    found = live.project.workspace.items.containing(words.split()[:20], 2 * PAGE)
    return cards(live, [item.position for item in found])


def similar(live: Live, position: int) -> list[Card]:
    """The item, then the unanswered items most like it."""
    if not live.snapshot or position >= len(pool := live.snapshot.pool) or not pool.present[position]:
        raise FewlabelError("This item has not been read yet. Try again in a moment.")
    answered = [position, *live.project.workspace.log.state().answers]
    others = np.flatnonzero(pool.distinct & ~np.isin(np.arange(len(pool)), answered, kind="table"))
    target = unit(pool.scaling(pool.rows(np.array([position]))))[0]
    likeness = pool.map(lambda rows: unit(pool.scaling(rows)) @ target, others, threads=True)
    return cards(live, [position, *others[largest(likeness, PAGE - 1)].tolist()])


def grid(live: Live, name: str, holder: str) -> list[Card]:
    """Unanswered items that the model puts in one class, surest first. They are reserved for `holder`."""
    snapshot, handouts = _trained(live), live.project.workspace.handouts
    ids = snapshot.pool.sample(WORKING_SET)
    if name not in snapshot.classes:
        return []
    ranking = _ranking(snapshot, ids)
    inside = ranking[:, 0] == snapshot.classes.index(name)
    live.hand_out(holder, 0, [])
    surest = ids[inside][np.argsort(-ranking[inside, 2])].tolist()
    return cards(live, handouts.hand_out(surest, holder, "grid", LEASE_SECONDS, PAGE))


def mistakes(live: Live) -> list[Card]:
    """People's labels that the model doubts most, leaving out those that have had a second look."""
    snapshot, open_to_doubt = _trained(live), live.project.workspace.log.state().unreviewed()
    doubts = likely_mistakes(snapshot.head, snapshot.pool, snapshot.examples, open_to_doubt)[:PAGE]
    shown = cards(live, [doubt.item for doubt in doubts], suggest=False)
    return [card | {"instead": snapshot.classes[d.suggested]} for card, d in zip(shown, doubts, strict=True)]


def disagreements(live: Live) -> list[Card]:
    state, revision = live.project.workspace.log.state_and_revision()
    disputed = dict(list(state.disagreements().items())[: 4 * PAGE])
    shown = zip(cards(live, list(disputed), suggest=False), disputed.values(), strict=True)
    return [card | {"opinions": list(votes.items()), "seen": revision} for card, votes in shown]


def overview(live: Live) -> dict[str, Any]:
    """The share of the pool that the model puts in each class, and the pairs of classes that it wavers between."""
    snapshot = _trained(live)
    ranking = _ranking(snapshot, snapshot.pool.sample(WORKING_SET))
    first, second = ranking[:, :2].astype(int).T
    close = ranking[:, 2] - ranking[:, 3] < CLOSE_CALL
    pairs = Counter(
        zip(np.minimum(first, second)[close].tolist(), np.maximum(first, second)[close].tolist(), strict=True)
    )
    shares = np.bincount(first, minlength=len(snapshot.classes)) / len(first)
    return {
        "shares": list(zip(snapshot.classes, shares.tolist(), strict=True)),
        "confused": [
            [snapshot.classes[a], snapshot.classes[b], count / len(first)] for (a, b), count in pairs.most_common(8)
        ],
    }


def pool_map(live: Live) -> list[dict[str, Any]]:
    """A sample of the items as points in the unit square, near each other when they are alike."""
    if not (snapshot := live.snapshot):
        return []
    pool, workspace = snapshot.pool, live.project.workspace
    ids, places = pool.sample(MAP_POINTS), pool.cache.get("map", lambda: {"places": _lay_out(pool)})["places"]
    predicted = (
        [snapshot.classes[int(code)] for code in _ranking(snapshot, ids)[:, 0]]
        if snapshot.model and snapshot.classes
        else [None] * len(ids)
    )
    answers = workspace.log.state().effective()
    return [
        {"id": item.id, "x": x, "y": y, "labelled": item.position in answers}
        | {"label": answers[item.position].label if item.position in answers else guess}
        for item, (x, y), guess in zip(
            workspace.items.at(ids.tolist()), places.round(4).tolist(), predicted, strict=True
        )
    ]


def _lay_out(pool: Pool) -> Floats:
    from sklearn.manifold import TSNE

    points = geometry_of(pool).embedding(pool.rows(pool.sample(MAP_POINTS))).joint
    if len(points) < 5:
        return np.random.default_rng(0).random((len(points), 2))
    places = TSNE(perplexity=min(40, len(points) / 4), max_iter=400, angle=0.8, random_state=0).fit_transform(points)
    return np.asarray((places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9), float)


def _trained(live: Live) -> Snapshot:
    live.project.workspace.require_classes("This view")
    if not (snapshot := live.snapshot) or not snapshot.model or _has_old_names(live, snapshot):
        raise FewlabelError(
            "The model is not ready yet. It needs labels of at least two classes, and a moment to learn."
        )
    return snapshot


def _has_old_names(live: Live, snapshot: Snapshot) -> bool:
    """Until the next fit, a name in the model may stand for another class."""
    state = live.project.workspace.log.state()
    names = {class_id: state.classes.label(class_id) for class_id in snapshot.class_names}
    return names != snapshot.class_names


def _ranking(snapshot: Snapshot, ids: Array) -> Array:
    """Four columns: the two likeliest classes, and their probabilities."""

    def top_two(probabilities: Floats) -> Array:
        codes = np.argpartition(-probabilities, 1, axis=1)[:, :2]
        return np.hstack([codes, np.take_along_axis(probabilities, codes, 1)])

    assert snapshot.model
    return snapshot.model.score_pool(snapshot.pool, ids, top_two)


def _suggestions(live: Live, positions: Sequence[int]) -> dict[int, list[tuple[str, float]]]:
    if not (snapshot := live.snapshot) or not snapshot.model or not snapshot.classes or _has_old_names(live, snapshot):
        return {}
    pool, current = snapshot.pool, live.project.workspace.log.state().classes.current()
    if not (known := [position for position in positions if position < len(pool) and pool.present[position]]):
        return {}
    return {
        position: [
            (snapshot.classes[code], round(float(row[code]), 3))
            for code in largest(row, SUGGESTIONS)
            if snapshot.classes[code] in current
        ]
        for position, row in zip(known, snapshot.model.score_pool(pool, np.array(known), lambda p: p), strict=True)
    }
