"""The whole pool at a glance: what the model makes of it, and a map."""

from collections import Counter
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.pool import Pool
from fewlabel.pool.geometry import WORKING_SET, geometry_of
from fewlabel.training import Snapshot
from fewlabel.web.browsing import trained
from fewlabel.web.cards import public
from fewlabel.web.live import Live

MAP_POINTS = 1200
CLOSE_CALL = 0.25
RANKING = np.dtype([("first", int), ("second", int), ("first_chance", float), ("second_chance", float)])


def overview(live: Live) -> dict[str, Any]:
    """Give the share of the pool that the model puts in each class, and the pairs of classes that it wavers between."""
    snapshot = trained(live)
    ids = snapshot.pool.sample(WORKING_SET)
    labels = snapshot.predict(ids).labels()
    counts, pairs = snapshot.task.counts(labels), _close_calls(snapshot, ids, labels)
    return {
        "shares": [(name, counts[name] / len(ids)) for name in snapshot.classes],
        "confused": [[*pair, count / len(ids)] for pair, count in pairs.most_common(8)],
    }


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
        label = public(task, answers[item.position].label if item.position in answers else guess)
        points.append({"id": item.id, "x": x, "y": y, "labelled": item.position in state.answers, "label": label})
    return points


def _close_calls(snapshot: Snapshot, ids: Array, labels: list[str]) -> Counter[tuple[str, ...]]:
    """Count the items whose two likeliest classes are nearly level, and which get only one of the two."""
    if len(snapshot.classes) < 2:
        return Counter()
    ranking = _ranking(snapshot, ids)
    close = np.flatnonzero(ranking["first_chance"] - ranking["second_chance"] < CLOSE_CALL)
    codes = np.sort(np.c_[ranking["first"], ranking["second"]][close]).tolist()
    pairs = zip(((snapshot.classes[one], snapshot.classes[other]) for one, other in codes), close, strict=True)
    return Counter(pair for pair, row in pairs if len(set(pair).intersection(snapshot.task.names_in(labels[row]))) == 1)


def _ranking(snapshot: Snapshot, ids: Array) -> Array:
    """Give each item's two likeliest classes, and their probabilities."""

    def top_two(outputs: Floats) -> Array:
        probabilities = snapshot.task.probabilities(outputs)
        codes = np.argpartition(-probabilities, 1, axis=1)[:, :2]
        return np.rec.fromarrays([*codes.T, *np.take_along_axis(probabilities, codes, 1).T], RANKING)

    return snapshot.model.score_pool(snapshot.pool, ids, top_two)


def _lay_out(pool: Pool) -> Floats:
    from sklearn.manifold import TSNE

    points = geometry_of(pool).embedding(pool.rows(pool.sample(MAP_POINTS))).joint
    if len(points) < 5:
        return np.random.default_rng(0).random((len(points), 2))
    places = TSNE(perplexity=min(40, len(points) / 4), max_iter=400, angle=0.8, random_state=0).fit_transform(points)
    return np.asarray((places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9), float)
