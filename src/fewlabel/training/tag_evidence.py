"""Weighing outside sources' sets of labels against a model, one label at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, sigmoid
from fewlabel.heads import Score
from fewlabel.heads.tags.base import TagModel, chances_in
from fewlabel.heads.tags.weighing import weigh_scores
from fewlabel.names import names_in_set
from fewlabel.pool import Pool, chunks
from fewlabel.store import State
from fewlabel.store.votes import Vote
from fewlabel.training.trainer import Snapshot
from fewlabel.trust.held_out import FEW_FOLDS, held_out

PRESUMED_CHANCE = 0.8  # Until people's answers show otherwise, so many of a source's labels are taken to be right.
# The prior weights, and how far they may stray: of the bias, the label's rate, and the model's logit beyond that rate.
PRIOR, SPREAD = (0.0, 1.0, 0.7), (0.5, 0.3, 0.5)
# The same for each source: of its yes, its no, and its stated confidence.
SOURCE_PRIOR, SOURCE_SPREAD = (1.0, -1.6, 0.5), (0.5, 1.5, 0.5)
OWN_BIAS = 0.7


@dataclass(frozen=True)
class WeighedTags(TagModel):
    logits: Callable[[Ints], Floats]

    def predict(self, features: Floats) -> Floats:
        raise NotImplementedError("The labels of outside sources say nothing about new items.")

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        return np.concatenate([score(self.outputs(sigmoid(self.logits(chunk)))) for chunk in chunks(ids)])


def weigh_tags(state: State, pool: Pool, own: Snapshot | None, classes: list[str], has_features: bool) -> WeighedTags:
    """Each label gets its likelier side, since a source's own labels are the ones to beat."""
    sources, count = [votes for votes in state.sources.values() if votes], len(classes)
    answered = own.examples.ids[own.examples.ids >= 0] if own else np.array([*filter(pool.has, state.answers)], int)
    truth, known = _marks(state, state.answers, answered, classes), own.examples.class_count if own else 0
    seen = np.vstack([truth, *(_marks(state, votes, pool.sample(2000), classes) for votes in sources)])
    rates = _logit((np.nansum(seen, axis=0) + 0.5) / ((~np.isnan(seen)).sum(axis=0) + 1))

    def scores(ids: Ints, outputs: Floats | None) -> list[Floats]:
        kinds = [np.ones((len(ids), count)), np.tile(rates, (len(ids), 1)), np.zeros((len(ids), count))]
        if outputs is not None:
            kinds[2][:, :known] = _logit(chances_in(outputs)) - rates[:known]
        for votes in sources:
            marks = _marks(state, votes, ids, classes)
            stated = np.array([votes[item].confidence if item in votes else None for item in ids.tolist()], float)
            sureness = np.nan_to_num(_logit(stated) - _logit(np.array(PRESUMED_CHANCE)))[:, None]
            lift = np.maximum(_logit(np.array(PRESUMED_CHANCE)) - rates, 1)
            kinds += [(marks == 1) * lift, 1.0 * (marks == 0), np.nan_to_num(2 * marks - 1) * sureness]
        return kinds

    unseen = held_out(own.head, pool, own.examples, np.flatnonzero(own.examples.ids >= 0), FEW_FOLDS) if own else None
    prior, spread = PRIOR + SOURCE_PRIOR * len(sources), SPREAD + SOURCE_SPREAD * len(sources)
    shared, biases = weigh_scores(scores(answered, unseen), truth, prior, spread, [OWN_BIAS])

    def logits(ids: Ints) -> Floats:
        return np.asarray(np.tensordot(shared, scores(ids, own.outputs(ids) if own else None), 1) + biases[:, 0])

    return WeighedTags(np.full(count, 0.5, np.float32), logits)


def _marks(state: State, votes: dict[int, Vote], items: Ints, classes: list[str]) -> Floats:
    """Give 1 where an item's vote has a label, 0 where it could have, and otherwise NaN."""
    rows: dict[object, Floats] = {}
    marks = np.full((len(items), len(classes)), np.nan, np.float32)
    for row, item in enumerate(items.tolist()):
        if (vote := votes.get(item)) and vote.label:
            if (key := (vote.label, vote.moment)) not in rows:
                values = dict.fromkeys(map(state.classes.label, state.classes.known_at(vote.moment)), 0.0)
                values |= dict.fromkeys(names_in_set(vote.label), 1.0)
                rows[key] = np.array([values.get(name, np.nan) for name in classes])
            marks[row] = rows[key]
    return marks


def _logit(chances: Floats) -> Floats:
    clipped = np.clip(chances, 1e-4, 1 - 1e-4)
    return np.asarray(np.log(clipped / (1 - clipped)))
