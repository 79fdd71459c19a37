"""The part for words that give a label away by themselves, as "thanks" does gratitude."""

from dataclasses import dataclass

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, library, sigmoid


@dataclass(frozen=True)
class Keywords:
    start: int  # The place of the first word among the features.
    strengths: Floats  # For each word and label.
    weight: float = 1.0

    def scores(self, features: Floats) -> Floats:
        has_word = library(features).sign(features[:, self.start : self.start + len(self.strengths)])
        return self.weight * _squashed(has_word @ self.strengths)


def fit_keywords(features: Floats, words: slice, targets: Floats) -> tuple[Keywords, Floats]:
    """Also return each example's scores as if it had not been told."""
    has_word = np.sign(features[:, words])
    is_given, is_known = (targets == 1).astype(np.float32), (~np.isnan(targets)).astype(np.float32)
    hits, uses = has_word.T @ is_given, has_word.T @ is_known
    given, known = is_given.sum(axis=0), is_known.sum(axis=0)
    strengths = _strengths(hits, uses, given, known)
    without_yes = has_word @ _strengths(hits - 1, uses - 1, given - 1, known - 1)
    without_no = has_word @ _strengths(hits, np.maximum(uses - 1, hits), given, np.maximum(known - 1, given))
    return Keywords(words.start, strengths), _squashed(is_given * without_yes + (1 - is_given) * without_no)


def _strengths(hits: Floats, uses: Floats, given: Floats, known: Floats) -> Floats:
    """Multiply the chance that a word changes a label's rate by how much it raises it."""
    from scipy.special import betaln

    result, (words, labels) = np.zeros_like(hits), np.nonzero(hits > 0)
    hits, uses, given, known = hits[words, labels], uses[words, labels], given[labels], known[labels]
    others = given - hits
    apart = betaln(hits + 1, uses - hits + 1) + betaln(others + 0.5, np.maximum(known - uses - others, 0) + 0.5)
    odds = apart - betaln(given + 0.5, known - given + 0.5) + np.log(recipe.KEYWORDS_PER_LABEL / len(result))
    lift = (hits + 0.5) / (uses + 1.5) - (given + 0.5) / (known + 1)
    result[words, labels] = sigmoid(recipe.KEYWORD_TRUST * odds) * np.maximum(lift, 0)
    return result


def _squashed(sums: Floats) -> Floats:
    """The first telling word says more than each further one."""
    xp = library(sums)
    squashed: Floats = xp.sqrt(xp.tanh(sums).clip(min=0) + 0.01) - 0.1
    return squashed
