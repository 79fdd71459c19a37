"""Blending the numbers of outside sources with a model's, by least squares on people's answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.heads import Model, Score
from fewlabel.pool import Pool
from fewlabel.store import State
from fewlabel.store.votes import Vote
from fewlabel.training.trainer import Snapshot
from fewlabel.trust.held_out import FEW_FOLDS, held_out

PRIOR_ANSWERS = 2  # That all guesses are equally good counts as this many answers.


@dataclass(frozen=True)
class Blend(Model):
    guesses: Callable[[Ints], Floats]  # It gives a column for each source and the model, less the `centre`.
    centre: float
    weights: Floats
    deviation: float

    def predict(self, features: Floats) -> Floats:
        raise NotImplementedError("The numbers of outside sources say nothing about new items.")

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        values = self.centre + self.guesses(ids) @ self.weights
        return score(np.column_stack([values, np.full(len(ids), self.deviation)]))


def blend(state: State, pool: Pool, own: Snapshot | None, classes: list[str], has_features: bool) -> Blend:
    """`own` is the model of people's answers, if there is one. It also stands in where a source gave no number."""
    truth = _numbers(state.answers, len(pool))
    theirs = np.column_stack([_numbers(votes, len(pool)) for votes in state.sources.values() if votes])
    answered = own.examples.ids if own else np.flatnonzero(~np.isnan(truth))
    centre = float(truth[answered].mean() if len(answered) else np.nanmean(theirs))

    def guesses(ids: Ints, ours: Floats | None = None) -> Floats:
        if ours is None:
            ours = own.outputs(ids)[:, 0] if own else np.full(len(ids), centre)
        filled = np.where(np.isnan(theirs[ids]), ours[:, None], theirs[ids])
        return np.asarray(np.column_stack([ours, filled]) - centre)

    unseen = held_out(own.head, pool, own.examples, np.arange(len(answered)), FEW_FOLDS)[:, 0] if own else None
    known, targets = guesses(answered, unseen), truth[answered] - centre
    prior = np.r_[bool(own), np.ones(theirs.shape[1])] / (bool(own) + theirs.shape[1])
    firmness = PRIOR_ANSWERS * max(float(np.var(targets)) if len(targets) else 0, 1e-12) * np.eye(len(prior))
    weights = prior + np.linalg.lstsq(known.T @ known + firmness, known.T @ (targets - known @ prior))[0]
    errors = targets - known @ weights
    return Blend(guesses, centre, weights, float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan)


def _numbers(votes: dict[int, Vote], size: int) -> Floats:
    numbers = np.full(size, np.nan)
    items = [item for item in votes if item < size]
    numbers[items] = np.array([votes[item].label for item in items], float)
    return numbers
