"""Policies that keep the cumulative regret low."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.bandits.policy import Arm, Policy
from fewlabel.errors import FewlabelError

UNTRIED = 1e30


class UniformExploration(Policy):
    """Try each arm (T/K)^⅔ (2 ln 2T²)^⅓ times, at most T/K, then keep to the best. T is the `horizon`."""

    name = "uniform"

    def __init__(self, arms: Iterable[Arm] | int, horizon: int = 1000, **options: Any) -> None:
        super().__init__(arms, **options)
        if horizon < 1:
            raise FewlabelError("The horizon must be at least 1.")
        self.horizon = horizon

    def priorities(self) -> Floats:
        each = self.horizon / len(self.arms)
        quota = max(1, min(math.ceil(each ** (2 / 3) * (2 * math.log(2 * self.horizon**2)) ** (1 / 3)), int(each)))
        return np.where(self.asked < quota, 2 + quota - self.asked, self.mean)


class EpsilonGreedy(Policy):
    """Pull a random arm with the chance `epsilon`, by default (K ln t / t)^⅓, and otherwise the best so far."""

    name = "epsilon-greedy"
    fresh: ClassVar = Policy.fresh | {"mean": 0.0}  # An untried arm is not presumed the best, so only chance picks it.

    def __init__(self, arms: Iterable[Arm] | int, epsilon: float | None = None, **options: Any) -> None:
        super().__init__(arms, **options)
        if epsilon is not None and not 0 <= epsilon <= 1:
            raise FewlabelError("Epsilon must lie between 0 and 1.")
        self.epsilon = epsilon

    def priorities(self) -> Floats:
        epsilon, mean = self.epsilon, self.mean
        if epsilon is None:
            epsilon = (len(self.arms) * math.log(self.time + 2) / (self.time + 2)) ** (1 / 3)
        explores: Any = self.rng.random(None if mean.ndim == 1 else len(mean)) < epsilon
        if mean.ndim == 1:
            return self.rng.random(len(mean)) if explores else mean
        priorities = mean.copy()
        priorities[explores] = self.rng.random((np.count_nonzero(explores), mean.shape[-1]))
        return priorities


class UCB(Policy):
    """Pull untried arms, then the one with the largest mean + √(ln(1 + t ln² t) / 2n). Pending pulls count in n."""

    name = "ucb"
    fresh: ClassVar = Policy.fresh | {"narrowness": UNTRIED}
    narrowness: Floats  # This is 1 / √(2n), kept up to date so that a decision is one product and one sum.

    def pulled(self, at: Any) -> None:
        self.cells.asked[at] = asked = self.cells.asked[at] + 1
        self.cells.narrowness[at] = (2 * asked) ** -0.5

    def priorities(self) -> Floats:
        bounds: Floats = self.narrowness * math.sqrt(self.exploration())
        bounds += self.mean
        return bounds

    def exploration(self) -> float:
        t = self.time + 2
        return math.log(1 + t * math.log(t) ** 2)

    def shown_bounds(self) -> tuple[Floats, Floats]:
        """Return the bounds that the rule itself uses, which widen while an arm is idle."""
        radius = np.sqrt(self.exploration() / np.maximum(2 * self.count, 1e-12))
        return self.mean - radius, self.mean + radius


class KLUCB(UCB):
    """Bound each arm by the largest q with n KL(mean, q) ≤ ln(1 + t ln² t), where KL is the Bernoulli divergence."""

    name = "kl-ucb"

    def priorities(self) -> Floats:
        # The last term puts untried arms first, and prefers the least tried of the arms whose bound is 1.
        return np.asarray(kl_bound(self.mean, self.exploration() / np.maximum(self.asked, 1)) + 1e-6 * self.narrowness)

    def shown_bounds(self) -> tuple[Floats, Floats]:
        level = self.exploration() / np.maximum(self.count, 1e-12)
        return 1 - kl_bound(1 - self.mean, level), kl_bound(self.mean, level)


def kl_bound(mean: Floats, level: Floats) -> Floats:
    """Return the largest q with KL(mean, q) ≤ level."""
    # Newton's method comes down on it from above, in u = −ln(1 − q), where KL is convex and nearly straight.
    p = np.clip(mean, 1e-12, 1 - 1e-12)
    target = level - p * np.log(p) - (1 - p) * np.log1p(-p)
    u = np.minimum(target / (1 - p), -np.log(np.maximum(1 - p - np.sqrt(level / 2), 1e-300)))
    for _ in range(6):
        q = -np.expm1(-u)
        u = u - ((1 - p) * u - p * np.log(q) - target) / np.maximum(1 - p / q, 1e-12)
    return np.asarray(-np.expm1(-u))


class Thompson(Policy):
    """Sample each arm's Beta posterior. A reward between the extremes counts as part success, part failure."""

    name = "thompson"
    fresh: ClassVar = Policy.fresh | {"successes": 1.0, "failures": 1.0}
    successes: Floats
    failures: Floats

    def rewarded(self, at: Any, reward: Any) -> None:
        super().rewarded(at, reward)
        self.cells.successes[at] += reward
        self.cells.failures[at] += 1 - reward

    def priorities(self) -> Floats:
        # Beta(a, b) orders the arms as Gamma(a) / Gamma(b) does, and one call draws both.
        draws = self.rng.standard_gamma((self.successes, self.failures))
        return np.asarray(draws[0] / draws[1])
