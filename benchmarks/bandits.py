"""Bandit policies beside River's and MABWiser's, their regret rates, and their promises.

python benchmarks/bandits.py [--parts peers rates promises]
"""

import argparse
import time

import numpy as np
from common import print_header, print_row, timed

from fewlabel import bandits
from fewlabel.bandits.policy import make_policy

EPSILON = 0.1


def ours(name, count, seed):
    policy = make_policy(name, count, seed=seed, **({"epsilon": EPSILON} if name == "epsilon-greedy" else {}))
    return policy.ask, policy.tell


def river(name, count, seed):
    from river import bandit, proba

    makers = {
        "epsilon-greedy": lambda: bandit.EpsilonGreedy(EPSILON, seed=seed),
        "ucb": lambda: bandit.UCB(delta=1, seed=seed),
        "thompson": lambda: bandit.ThompsonSampling(proba.Beta(seed=seed), seed=seed),
    }
    policy, arms = makers[name](), list(range(count))
    return lambda: policy.pull(arms), policy.update


def mabwiser(name, count, seed):
    from mabwiser.mab import MAB, LearningPolicy

    rules = {
        "epsilon-greedy": LearningPolicy.EpsilonGreedy(EPSILON),
        "ucb": LearningPolicy.UCB1(),
        "thompson": LearningPolicy.ThompsonSampling(),
    }
    policy = MAB(list(range(count)), rules[name], seed=seed)
    policy.fit(list(range(count)), [1] * count)  # it cannot start without data, so each arm gets a free success
    return policy.predict, lambda arm, reward: policy.partial_fit([arm], [int(reward)])


def play(make, name, means, steps, runs):
    """Mean regret, and seconds for one ask and tell."""
    regret, seconds, chances = 0, 0, means.tolist()
    for seed in range(runs):
        (ask, tell), arms = make(name, len(means), seed), []
        draws = np.random.default_rng(seed).random(steps).tolist()
        start = time.perf_counter()
        for draw in draws:
            arms.append(arm := ask())
            tell(arm, draw < chances[arm])
        seconds += time.perf_counter() - start
        regret += (means.max() - means[arms]).sum()
    return regret / runs, seconds / runs / steps


def peers():
    print_header(
        "Arms", "Policy", "Regret: ours, River", "µs: ours, River, MABWiser", "Speed-up", "1,000 runs: speed-up"
    )
    for count, steps, runs in ((10, 3000, 30), (1000, 3000, 2)):
        means = np.random.default_rng(0).permutation(np.linspace(0.1, 0.9, count))
        for name in ("epsilon-greedy", "ucb", "thompson"):
            (regret, ours_each), (theirs, river_each) = (play(make, name, means, steps, runs) for make in (ours, river))
            fastest = min(river_each, other := play(mabwiser, name, means, 30, 1)[1])
            many = timed(lambda: bandits.simulate(ours(name, count, 0)[0].__self__, means, 100, 1000, looks=2))  # noqa: B023
            each = ", ".join(f"{1e6 * seconds:,.1f}" for seconds in (ours_each, river_each, other))
            print_row(
                count,
                name,
                f"{regret:,.0f}, {theirs:,.0f}",
                each,
                f"{fastest / ours_each:.1f}×",
                f"{1e5 * fastest / many:.0f}×",
            )


def rates():
    """Two arms, and for each horizon the gap that hurts most."""
    horizons, gaps = [2000, 8000, 32_000, 128_000], np.geomspace(0.003, 1, 24)
    means = np.c_[0.5 - gaps / 2, 0.5 + gaps / 2].repeat(12, axis=0)
    print_header("Policy", *(f"T = {horizon:,}" for horizon in horizons), "Exponent")
    for name in ("uniform", "epsilon-greedy", "elimination", "ucb"):
        finals = [
            bandits.simulate(make_policy(name, 2, t), means, t, len(means), looks=2).cumulative_regret[-1]
            for t in horizons
        ]
        worst = np.reshape(finals, (len(horizons), len(gaps), -1)).mean(axis=2).max(axis=1)
        print_row(
            name, *(f"{regret:,.0f}" for regret in worst), f"{np.polyfit(np.log(horizons), np.log(worst), 1)[0]:.2f}"
        )


def promises():
    print_header("Successive elimination on", "Runs", "Stopped", "Stopped on a wrong arm")
    for means in ([0.4, 0.5, 0.62, 0.3], [0.5, 0.6]):
        result = bandits.simulate(bandits.SuccessiveElimination(len(means)), means, 20_000, 1000, looks=200)
        wrong = (result.done & (result.simple_regret > 0)).any(axis=0)
        print_row(means, "1,000", f"{result.done.any(axis=0).mean():.1%}", f"{wrong.mean():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["peers", "rates", "promises"])
    for part in parser.parse_args().parts:
        globals()[part]()
