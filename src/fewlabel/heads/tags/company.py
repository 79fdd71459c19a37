"""How labels inform each other: one gains from those that it is often given with, and loses to a strong rival."""

from dataclasses import dataclass

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, library, sigmoid
from fewlabel.heads.tags.weighing import says_of, weigh_scores
from fewlabel.scores import lead

NEVER = -30  # The logit of a label that nobody has given.


@dataclass(frozen=True)
class Company:
    slopes: Floats
    biases: Floats
    pulls: Floats  # What each label's chance adds to the logit of each other.
    rivalry: float

    def __call__(self, logits: Floats) -> Floats:
        """Turn each label's logit by itself into its chance."""
        chances = sigmoid(logits)
        return sigmoid(self.slopes * logits + self.biases + chances @ self.pulls + self.rivalry * _rivals(logits))


def fit_company(logits: Floats, targets: Floats) -> Company:
    is_given, is_known = (targets == 1).astype(np.float32), (~np.isnan(targets)).astype(np.float32)
    rates, meetings = is_given.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1), is_given.T @ is_known
    others = 1 - np.eye(len(rates), dtype=np.float32)
    together = others * (is_given.T @ is_given - meetings * rates) / (meetings + 2)
    chances, centre = sigmoid(logits), recipe.COMPANY_CENTRE
    kinds = [np.ones_like(logits), logits - centre, chances @ together, chances @ others, _rivals(logits)]
    shared, own = weigh_scores(
        kinds, targets, [centre, 1, 0, 0, 0], recipe.COMPANY_SPREAD, recipe.OWN_LINE, says_of(targets)
    )
    biases, slopes = (shared[:2] + own).T
    # The answers that speak of a late label begin with its first example, so at first they overstate how common it is.
    biases += np.log(np.maximum(is_known.mean(axis=0), 1e-3)) / np.maximum(is_given.sum(axis=0), 1)
    biases = np.where(is_given.any(axis=0), biases - slopes * centre, np.float32(NEVER))
    return Company(slopes, biases, shared[2] * together + shared[3] * others, float(shared[4]))


def _rivals(logits: Floats) -> Floats:
    """For each label, give the highest logit among the others."""
    xp = library(logits)
    first = xp.amax(logits, axis=1, keepdims=True)
    rivals: Floats = first - (logits == first) * lead(logits)[:, None]
    return rivals
