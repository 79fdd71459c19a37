"""The two classic learners of active-learning theory: a threshold on a line, and a halfspace through the origin."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlabel.arrays import Floats, one_hot, squared_lengths
from fewlabel.errors import FewlabelError
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.pool import Pool, digest

DESCENT_STEPS = 80
ANNEALING = 6


@dataclass(frozen=True)
class Separator(Model):
    """The second class lies where features @ normal > level. `band` is how near to that a useful question lies."""

    normal: Floats
    level: float
    band: float = 0.0

    def predict(self, features: Floats) -> Floats:
        return one_hot((features @ self.normal > self.level).astype(int), 2)

    def boundary_distance(self, features: Floats) -> Floats:
        return np.asarray(np.abs(features @ self.normal - self.level))


@dataclass
class ThresholdHead(Head):
    """The posterior median of the threshold, when each answer is wrong with the chance `noise`.

    Without noise that is the middle of the gap between the classes, so asking nearest to it is bisection.
    """

    noise: float = 0.0
    offers = ("boundary_distance", "threshold")

    def fit(self, pool: Pool, examples: Examples) -> Separator:
        if pool.width != 1 or examples.class_count != 2:
            raise FewlabelError(
                "The head 'threshold' takes one feature and two classes. Use head='softmax' with strategy='distance'."
            )
        order = np.argsort(examples.features[:, 0])
        places, second = examples.features[order, 0].astype(float), examples.targets[order]
        # Count the mistakes of a threshold in each gap between answers, supposing that the second class lies above it.
        mistakes = (np.cumsum(second) + (1 - second).sum() - np.cumsum(1 - second))[:-1]
        sign = 1.0 if mistakes.min() <= len(second) - mistakes.max() else -1.0
        mistakes = mistakes if sign > 0 else len(second) - mistakes
        mass = np.maximum(np.diff(places), 1e-300) * (self.noise / (1 - self.noise)) ** (mistakes - mistakes.min())
        below = np.r_[0, np.cumsum(mass)]
        return Separator(np.array([sign]), sign * float(np.interp(below[-1] / 2, below, places)))


@dataclass
class HalfspaceHead(Head):
    """Margin-based learning (Balcan, Broder and Zhang, 2007), for two classes around the origin.

    Each epoch finds the normal within an angle β of the last that best fits the epoch's labels, then narrows β.
    """

    narrowing: float = 0.65
    labels_per_dimension: int = 4
    growth: float = 1.0  # The labels per epoch grow by this factor. Noisy answers need about 1 / narrowing².
    offers = ("boundary_distance", "band")

    def fit(self, pool: Pool, examples: Examples) -> Separator:
        if examples.class_count != 2:
            raise FewlabelError("The head 'halfspace' takes two classes. Use head='softmax' with strategy='distance'.")
        signed = examples.features.astype(float) * (2 * examples.targets - 1)[:, None]
        spread = math.sqrt(squared_lengths(pool.rows(pool.sample(1000))).mean() / pool.width)
        normal, angle = _unit(signed[: pool.width].sum(axis=0)), math.pi
        start, size = 0, self.labels_per_dimension * pool.width + 4.0
        while (stop := start + round(size)) <= len(signed):
            fit = partial(_best_within, signed[start:stop], normal, angle, angle * spread)
            key = digest(signed[start:stop], normal, np.array(angle))
            normal = pool.cache.get(f"epoch-{start}", fit, key)["normal"]
            angle, start, size = angle * self.narrowing, stop, size * self.growth
        if start == 0:  # The first epoch is not complete, so seek the fewest mistakes on the labels so far.
            for turn in range(ANNEALING):
                normal = _best_within(signed, normal, angle / 2**turn, angle / 2**turn * spread)["normal"]
        return Separator(normal, 0.0, angle * spread / 2)


def _best_within(signed: Floats, centre: Floats, angle: float, width: float) -> dict[str, Floats]:
    """Run projected descent on a logistic loss at the scale of the band, as a convex stand-in for the mistakes."""
    normal = centre
    for step in range(DESCENT_STEPS):
        pull = (1 - np.tanh(signed @ normal * (10 / width))) @ signed
        normal = _unit(normal + min(angle, 1) * 0.3 * 0.95**step * _unit(pull - (pull @ normal) * normal))
        if normal @ centre < math.cos(angle):
            normal = math.cos(angle) * centre + math.sin(angle) * _unit(normal - (normal @ centre) * centre)
    return {"normal": normal}


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-300))
