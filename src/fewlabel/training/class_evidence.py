"""Weighing the classes of outside sources against a model, by how well each foretells people's answers.

Every piece of evidence gives logits for all classes, and they are added with weights that are fitted to those answers.
So a useless source loses its say within a few dozen answers, and a good one needs no features to help.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, scramble, softmax
from fewlabel.heads import Dense, Model, Score
from fewlabel.heads.softmax import fit_dense
from fewlabel.heads.stacking import stack_weights
from fewlabel.pool import Pool, chunks, digest
from fewlabel.store.state import State
from fewlabel.store.votes import Vote
from fewlabel.training.trainer import Snapshot
from fewlabel.trust.held_out import FEW_FOLDS, held_out

PRESUMED_ODDS = 4  # Until people's answers show otherwise, a source is taken to be right four times in five.
ECHOED = range(20, 4000)  # A model learns from this many of a source's labels.
ECHO_PENALTY = 1 / 10
MOST_CELLS = 2_000_000  # No part gives more logits than this at once.
GROWTH = 1.1  # The weights are fitted again when people's answers have grown by this factor.


class Part(NamedTuple):
    prior: float  # Its weight before any answer.
    logits: Callable[[Ints], Floats]
    # For a part that has learned from people's answers, its logits for those items as if it had not seen their own.
    held_out: Callable[[Ints], Floats] | None = None


@dataclass(frozen=True)
class Weighed(Model):
    parts: list[Part]
    weights: Floats
    class_count: int

    def predict(self, features: Floats) -> Floats:
        raise NotImplementedError("The labels of outside sources say nothing about new items.")

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        def probabilities(chunk: Ints) -> Floats:
            each = [weight * part.logits(chunk) for weight, part in zip(self.weights, self.parts, strict=True)]
            return softmax(np.sum(each, axis=0, dtype=np.float32))

        return np.concatenate([score(probabilities(chunk)) for chunk in chunks(ids, MOST_CELLS // self.class_count)])


def weigh_classes(state: State, pool: Pool, own: Snapshot | None, classes: list[str], has_features: bool) -> Weighed:
    codes, count = {name: code for code, name in enumerate(classes)}, len(classes)
    truth = _codes(state.answers, codes, len(pool))
    answered = np.array([item for item in state.answers if pool.has(item) and truth[item] >= 0], int)
    parts = [_Record(np.zeros(len(pool), int), truth, answered, count).part(0.1, lambda counts, _: np.log1p(counts))]
    parts += [_own_model(own, count)] if own else []
    for number, votes in enumerate(filter(None, state.sources.values())):
        theirs = _codes(votes, codes, len(pool))
        parts += _opinions(theirs, _sureness(votes, len(pool)), count)
        record = _Record(theirs, truth, answered, count)
        parts += [record.part(0.3, _reliability), record.part(0.5, _confusion)]
        parts += _echo(pool, theirs, count, f"echo-{number}") if has_features else []
    some = answered[:: len(answered) * count // MOST_CELLS + 1]
    return Weighed(parts, _weights(pool, parts, some, truth, _version(state, parts)), count)


def _version(state: State, parts: list[Part]) -> str:
    return f"{state.last_outside} {len(parts)} {int(math.log(len(state.answers) + 1, GROWTH))}"


def _weights(pool: Pool, parts: list[Part], answered: Ints, truth: Ints, version: str) -> Floats:
    prior = np.array([part.prior for part in parts], np.float32)

    def fit() -> dict[str, Array]:
        logits = np.array([(part.held_out or part.logits)(answered).T for part in parts], np.float32)
        return {"weights": stack_weights([logits], [truth[answered]], prior)}

    return pool.cache.get("evidence", fit, version)["weights"] if len(answered) else prior


def _codes(votes: dict[int, Vote], codes: dict[str, int], size: int) -> Ints:
    """Give the class of each item's vote, or −1."""
    items, result = np.fromiter(votes, int, len(votes)), np.full(size, -1)
    given = np.fromiter((codes.get(vote.label or "", -1) for vote in votes.values()), int, len(votes))
    result[items[items < size]] = given[items < size]
    return result


def _sureness(votes: dict[int, Vote], size: int) -> Floats:
    """Give the log odds that a source has stated for each label, less those that are presumed."""
    items, result = np.fromiter(votes, int, len(votes)), np.zeros(size, np.float32)
    stated = np.clip(np.array([vote.confidence for vote in votes.values()], float), 0.001, 0.999)
    result[items[items < size]] = np.nan_to_num(np.log(stated / (1 - stated) / PRESUMED_ODDS))[items < size]
    return result


class _Record:
    """How often people have given each class to the items of each group. An item whose group is −1 is in none."""

    def __init__(self, groups: Ints, truth: Ints, answered: Ints, count: int) -> None:
        self._groups, self._truth, self._answered = groups, truth, answered[groups[answered] >= 0]
        self._table = np.zeros((groups.max() + 2, count), np.float32)
        np.add.at(self._table, (groups[self._answered], truth[self._answered]), 1)

    def part(self, prior: float, logits: Callable[[Floats, Ints], Floats]) -> Part:
        """`logits` takes the counts for some items' groups, and those groups."""
        return Part(
            prior,
            lambda ids: logits(self._table[self._groups[ids]], self._groups[ids]),
            lambda ids: logits(self._at_the_time(ids), self._groups[ids]),
        )

    def _at_the_time(self, ids: Ints) -> Floats:
        """Later questions were chosen in the light of an item's answer, so only earlier ones may foretell it."""
        so_far, rows = np.zeros_like(self._table), {item: row for row, item in enumerate(ids.tolist())}
        counts = np.zeros((len(ids), so_far.shape[1]), np.float32)
        for item in self._answered.tolist():
            if item in rows:
                counts[rows[item]] = so_far[self._groups[item]]
            so_far[self._groups[item], self._truth[item]] += 1
        return counts


def _reliability(counts: Floats, given: Ints) -> Floats:
    """How often the source was right where it gave this label."""
    right = (counts * _marked(given, 1, counts.shape[1])).sum(axis=1)
    return _marked(given, np.log((right + 2) / (counts.sum(axis=1) - right + 2)), counts.shape[1])


def _confusion(counts: Floats, given: Ints) -> Floats:
    """Which class it was where the source was wrong. This leaves the odds of the source's own label as they are."""
    is_other = 1 - _marked(given, 1, counts.shape[1])
    others = (counts + 1 / counts.shape[1]) * is_other
    mean = others.sum(axis=1, keepdims=True) / max(counts.shape[1] - 1, 1)
    return np.asarray(np.log(np.where(is_other > 0, others / np.maximum(mean, 1e-9), 1)))


def _own_model(own: Snapshot, count: int) -> Part:
    def logits(probabilities: Floats) -> Floats:
        unknown = (0, 0), (0, count - probabilities.shape[1])
        return np.asarray(np.log(np.pad(probabilities, unknown) + np.float32(0.1 / (len(own.examples) + 2))))

    def unseen(ids: Ints) -> Floats:
        rows = own.rows_of(ids)
        probabilities = np.zeros((len(ids), len(own.classes)))
        probabilities[rows >= 0] = held_out(own.head, own.pool, own.examples, rows[rows >= 0], FEW_FOLDS)
        return logits(probabilities)

    return Part(0.7, lambda ids: logits(own.outputs(ids)), unseen)


def _opinions(theirs: Ints, sureness: Floats, count: int) -> list[Part]:
    """A source's label, and its stated confidence."""
    return [
        Part(0.7, lambda ids: _marked(theirs[ids], math.log(PRESUMED_ODDS * max(count - 1, 1)), count)),
        Part(0.7, lambda ids: _marked(theirs[ids], sureness[ids], count)),
    ]


def _echo(pool: Pool, theirs: Ints, count: int, name: str) -> list[Part]:
    """What a source has said of similar items. It shows the source's slips, and speaks for items that it left out."""
    items = np.flatnonzero((theirs >= 0) & pool.present)
    items = np.sort(items[np.argsort(scramble(items))[: ECHOED.stop]])
    if len(items) < ECHOED.start:
        return []

    def fit() -> dict[str, Array]:
        features, targets = pool.scaling(pool.rows(items)), _marked(theirs[items], 1, count)
        whole = fit_dense(features, targets, ECHO_PENALTY, tolerance=1e-3)
        folds, unseen = scramble(pool.original[items].astype(int) + 1) % FEW_FOLDS, np.zeros_like(targets)
        for fold in np.unique(folds).tolist():
            if (folds != fold).any():
                layer = fit_dense(features[folds != fold], targets[folds != fold], ECHO_PENALTY, tolerance=1e-3)
                unseen[folds == fold] = layer.logits(features[folds == fold])
        return {"unseen": unseen, **vars(whole.after(pool.scaling))}

    fitted = pool.cache.get(name, fit, digest(items, theirs[items], np.array([count])))

    def logits(ids: Ints) -> Floats:
        result = pool.map(Dense(fitted["weights"], fitted["bias"]).logits, ids)
        is_taught = np.isin(ids, items)
        result[is_taught] = fitted["unseen"][np.searchsorted(items, ids[is_taught])]
        return result

    return [Part(0.6, logits)]


def _marked(codes: Ints, values: Floats | float, count: int) -> Floats:
    """Put each row's value in the column of its code. A row whose code is −1 stays 0."""
    rows = np.zeros((len(codes), count + 1), np.float32)
    rows[np.arange(len(codes)), codes] = values
    return rows[:, :-1]
