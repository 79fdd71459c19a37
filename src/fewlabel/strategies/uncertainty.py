"""Uncertainty sampling: ask about the items whose predictions score highest."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from fewlabel import scores
from fewlabel.arrays import Floats, Ints, largest
from fewlabel.compute import cluster_address, device_for
from fewlabel.compute.cores import one_blas_thread
from fewlabel.heads import Dense, Model, Score
from fewlabel.pool.sketch import Sketch
from fewlabel.strategies.base import Informed, Round

SKETCHED_CELLS = range(10_000_000, 2**30)  # A smaller pool gains nothing, and a larger one's sketch is too big.
FIRST_LOOK = 500
QUICK_FIT = 2000  # A fit to fewer labels than this is quick enough on one thread.

# The most that a score can be if each of the logits behind p may be off by `error`. No probability is then off by
# more than the factor exp(2 × error), and Shannon entropy is at most the Rényi entropy of order ½, which is quicker.
CEILINGS: dict[Score, Callable[[Floats, Floats], Floats]] = {
    scores.margin: lambda p, error: 1 - scores.lead(p) + 2 * error * p.max(axis=1),
    scores.least_confidence: lambda p, error: 1 - p.max(axis=1) * (1 - 2 * error),
    scores.entropy: lambda p, error: 2 * np.log2(np.sqrt(p).sum(axis=1)) + 2 / np.log(2) * error,
}


class Uncertainty(Informed):
    needs = "probabilities"

    def __init__(self, score: Score) -> None:
        self.score = score
        self._rounds = 0
        self._sketch: Sketch | None = None

    def pick(self, round: Round, count: int) -> Ints:
        # After a fit on several threads, BLAS keeps them spinning on the cores that the rough pass needs.
        with one_blas_thread() if self._sketch and len(round.examples) < QUICK_FIT else nullcontext():
            return super().pick(round, count)

    def pick_with(self, model: Model, round: Round, count: int) -> Ints:
        self._rounds += 1
        if isinstance(model, Dense) and self._pays_to_screen(model, round):
            round = replace(round, candidates=self._contenders(model, round, count))
        return round.best(model.score_pool(round.pool, round.candidates, self.score), count)

    def _pays_to_screen(self, model: Dense, round: Round) -> bool:
        """A sketch costs about as much as a scan, so it waits for a sign that there will be more rounds."""
        is_elsewhere = cluster_address() or device_for(len(round.candidates) * model.work)
        fits = round.pool.features.size in SKETCHED_CELLS
        return self._rounds > 1 and fits and not is_elsewhere and any(self.score is known for known in CEILINGS)

    def _contenders(self, model: Dense, round: Round, count: int) -> Ints:
        """The candidates that a rough pass cannot rule out."""
        if self._sketch is None or self._sketch.pool is not round.pool:
            self._sketch = Sketch(round.pool)
        ceilings = self._sketch.map(model.weights, model.bias, CEILINGS[self.score])[round.candidates]
        ceilings[np.isnan(ceilings)] = np.inf
        unknown = int(np.isinf(ceilings).sum())
        promising = round.candidates[largest(ceilings, unknown + FIRST_LOOK + 4 * count)]
        to_beat = np.sort(model.score_pool(round.pool, promising, self.score))[-count]
        return np.asarray(round.candidates[ceilings >= to_beat - 1e-5])
