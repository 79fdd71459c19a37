"""Making the reference against which new items are judged, from a project's items."""

import json
from dataclasses import asdict, replace

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, largest, one_hot, scramble
from fewlabel.media import medium_of
from fewlabel.novelty import Limits, Reference, Surroundings
from fewlabel.novelty.surroundings import FITTED_ITEMS, MOST_ANCHORS
from fewlabel.pool import Pool
from fewlabel.pool.pool import row_hashes
from fewlabel.records import flatten, rebuild
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Fit

LIMITING_ROWS = 200_000


def reference_for(file: ProjectFile, fit: Fit, stop: int) -> Reference:
    """Make the reference for a model, of the items before `stop`. All that takes no labels is kept in the cache."""
    pool, task = fit.pool, file.task

    def survey() -> dict[str, Array]:
        ids, _ = _anchors(pool, stop)
        hashes = np.unique(pool.map(row_hashes, np.flatnonzero(pool.present[:stop]), threads=True))
        limits = np.array(json.dumps(asdict(_limits(file, stop))))
        return flatten(Surroundings.fit(pool, ids)) | {"ids": ids, "hashes": hashes, "limits": limits}

    stored, chances = pool.cache.get("surroundings", survey, str(stop)), None
    surroundings = rebuild(Surroundings, stored)
    if task.has_classes:
        chances = task.probabilities(fit.model.score_pool(pool, stored["ids"][surroundings.fitted], np.asarray))
    reference = Reference.fit(surroundings, stored["hashes"], chances)
    return replace(reference, limits=Limits(**json.loads(stored["limits"].item())))


def reference_before(file: ProjectFile, pool: Pool, stop: int) -> Reference:
    """Make a reference of the items before this position. It takes no model, and reads only a sample."""
    ids, hashes = _anchors(pool, stop)
    surroundings = Surroundings.fit(pool, ids)
    reference = Reference.fit(surroundings, hashes, _rough_classes(file, pool, stop, surroundings))
    return replace(reference, limits=_limits(file, stop))


def judge_items(file: ProjectFile, pool: Pool, reference: Reference, ids: Ints) -> Array:
    medium = medium_of(file)
    table = medium.table(file.items.contents(ids)) if medium.has_table else {}
    return reference.with_limits(reference.judge(pool, ids), table)


def shuffled(items: Ints, most: int) -> Ints:
    """Choose some of the items in an order that looks random, and is always the same."""
    return items[largest(-scramble(items).astype(float), most)]


def _anchors(pool: Pool, stop: int) -> tuple[Ints, Array]:
    """Choose items of which no two are copies. Also return their hashes, ascending."""
    ids = shuffled(np.flatnonzero(pool.present[:stop]), MOST_ANCHORS)
    hashes, first = np.unique(pool.map(row_hashes, ids), return_index=True)
    # A common item turns up early, and must be no likelier to be a tester for that.
    return np.random.default_rng(0).permutation(ids[first]), hashes


def _rough_classes(file: ProjectFile, pool: Pool, stop: int, surroundings: Surroundings) -> Floats | None:
    """Sort the fitted anchors into classes by ridge regression on the labels. The real model may take many seconds."""
    task, votes = file.task, file.log.state().effective()
    labelled = np.array([item for item, vote in votes.items() if vote.label and item < stop and pool.has(item)], int)
    items = shuffled(labelled, FITTED_ITEMS)
    given = [task.names_in(votes[item].label or "") for item in items.tolist()]
    if len(classes := sorted({name for names in given for name in names})) < 2:
        return None
    targets = np.array([[name in names for name in classes] for names in given], np.float32)
    places = pool.map(surroundings.place, items)
    weights = np.linalg.solve(places.T @ places + np.eye(places.shape[1], dtype=np.float32), places.T @ targets)
    return one_hot((surroundings.anchors[surroundings.fitted] @ weights).argmax(axis=1), len(classes))


def _limits(file: ProjectFile, stop: int) -> Limits:
    if not (medium := medium_of(file)).has_table:
        return Limits()
    rows = np.sort(shuffled(np.arange(stop), LIMITING_ROWS))
    return Limits.fit(medium.table(file.items.contents(rows)), is_whole=len(rows) == stop)
