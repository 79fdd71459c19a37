"""Many runs of a policy at once, on arms with known chances of a reward."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fewlabel.arrays import Floats, Ints
from fewlabel.bandits.policy import Policy
from fewlabel.errors import FewlabelError

MOST_CELLS = 20_000_000


class Simulation(NamedTuple):
    """Each array but `times` is shaped (times, runs)."""

    times: Ints
    cumulative_regret: Floats
    simple_regret: Floats
    done: np.ndarray[tuple[int, ...], np.dtype[np.bool_]]


def simulate(
    policy: Policy, means: ArrayLike, steps: int, runs: int = 1000, seed: int = 0, looks: int = 30
) -> Simulation:
    """Run copies of `policy` on Bernoulli arms. `means` has one entry per arm, or a row of them per run."""
    means = np.asarray(means, float)
    if means.shape[-1:] != (len(policy.arms),) or not ((means >= 0) & (means <= 1)).all():
        raise FewlabelError(f"Give a mean from 0 to 1 for each of the {len(policy.arms)} arms.")
    if steps < 1 or not 0 < runs * len(policy.arms) <= MOST_CELLS:
        raise FewlabelError(f"Steps and runs must be at least 1, and runs × arms at most {MOST_CELLS:,}.")
    means = np.broadcast_to(means, (runs, len(policy.arms)))
    gaps = means.max(axis=1, keepdims=True) - means
    policy, rng, rows = deepcopy(policy), np.random.default_rng([seed, 1]), np.arange(runs)
    before = policy.asked.copy()
    for field in policy.fresh:
        setattr(policy, field, np.tile(getattr(policy, field), (runs, 1)))
    policy.bind()
    chances, firsts = means.ravel(), rows * len(policy.arms)
    times, looked = np.unique(np.geomspace(steps, 1, looks).round().astype(int)), []
    for stretch in np.diff(times, prepend=0):
        for _ in range(stretch):
            at = firsts + policy.priorities().argmax(axis=1)
            policy.pulled(at)
            policy.time += 1
            policy.rewarded(at, (rng.random(runs) < chances[at]).astype(float))
        looked.append((((policy.asked - before) * gaps).sum(axis=1), gaps[rows, policy.leader()], policy.settled()))
    return Simulation(times, *map(np.array, zip(*looked, strict=True)))
