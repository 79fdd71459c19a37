"""BADGE (Ash and others, 2020): k-means++ seeding among the gradients that the predicted labels would cause."""

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot, squared_lengths
from fewlabel.heads import Model, Score
from fewlabel.strategies.base import Informed, Round

MOST_CANDIDATES = 50_000


def _class_errors(probabilities: Floats) -> Floats:
    return probabilities - one_hot(probabilities.argmax(axis=1), probabilities.shape[1])


class Badge(Informed):
    """A gradient is (p − onehot) ⊗ x. The dot product of two splits into two factors, so none is ever formed."""

    needs = "probabilities"

    def __init__(self, errors: Score = _class_errors) -> None:
        self._errors = errors

    def pick_with(self, model: Model, round: Round, count: int) -> Ints:
        ids = round.shortlist(max(MOST_CANDIDATES, count))
        errors, features = model.score_pool(round.pool, ids, self._errors), round.pool.scaling(round.pool.rows(ids))
        lengths = (squared_lengths(errors) * squared_lengths(features)).astype(float)
        picks, gaps = [int(lengths.argmax())], np.full(len(ids), np.inf)
        while len(picks) < count:
            last = picks[-1]
            gaps = np.minimum(gaps, lengths + lengths[last] - 2 * (errors @ errors[last]) * (features @ features[last]))
            chances = np.maximum(gaps, 1e-30)
            chances[picks] = 0
            picks.append(int(round.rng.choice(len(ids), p=chances / chances.sum())))
        return ids[picks]
