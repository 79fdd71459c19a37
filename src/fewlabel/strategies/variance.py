"""Strategies for models that know their own variance. It does not depend on the answers, so a batch can spread out."""

from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints, squared_lengths
from fewlabel.strategies.base import Informed, Round
from fewlabel.strategies.greedy import lazy_greedy
from fewlabel.strategies.herding import Herding

REFERENCE_ITEMS = 1500


class Variance(Informed):
    """Ask where the prediction varies most, given the picks before."""

    needs, partner = "variance", "logistic"

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        pool, candidates, picks = round.pool, round.candidates, list[int]()

        def left_after_picks(some: Ints) -> Floats:
            rows, picked = pool.rows(candidates[some]), pool.rows(candidates[picks])
            shared = model.covariance(picked, rows)
            answers = model.covariance(picked, picked) + np.diag(model.noise(picked))
            return np.asarray(model.variance(rows) - (shared * np.linalg.solve(answers, shared)).sum(axis=0))

        return candidates[lazy_greedy(pool.map(model.variance, candidates), count, left_after_picks, picks.append)]


class VarianceReduction(Informed):
    """Ask where an answer lowers the variance of the whole pool most (Cohn, 1996), judged on a fresh sample of it."""

    needs, partner = "variance", "logistic"

    def __init__(self) -> None:
        self._start = Herding()

    def pick_blind(self, round: Round, count: int) -> Ints:
        return self._start.pick(round, count)

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        ids = round.shortlist(REFERENCE_ITEMS)
        waiting = np.setdiff1d(round.taken, round.examples.ids)[:REFERENCE_ITEMS]
        rows = round.pool.rows(np.r_[ids, waiting])
        covariance, noise, picks = model.covariance(rows, rows), model.noise(rows), list[int]()
        for turn in range(len(waiting) + min(count, len(ids))):
            if turn < len(waiting):  # These items have been handed out, and will be answered.
                pick = len(ids) + turn
            else:
                gains = squared_lengths(covariance) / (covariance.diagonal() + noise)
                gains[picks] = -1
                pick = int(gains[: len(ids)].argmax())
                picks.append(pick)
            covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + noise[pick]))
        return ids[picks]
