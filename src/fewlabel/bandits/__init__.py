"""Bandit policies, which spend trials to find, or to profit from, the best of a few options.

>>> policy = UCB(["a", "b"], seed=0)
>>> for _ in range(20):
...     arm = policy.ask()
...     policy.tell(arm, 0.7 if arm == "b" else 0.2)
>>> policy.best
'b'
"""

from fewlabel.bandits.identification import SequentialHalving, SuccessiveElimination
from fewlabel.bandits.policy import POLICIES, ArmSummary, Policy, from_json
from fewlabel.bandits.regret import KLUCB, UCB, EpsilonGreedy, Thompson, UniformExploration
from fewlabel.bandits.simulation import Simulation, simulate

__all__ = [
    "KLUCB",
    "POLICIES",
    "UCB",
    "ArmSummary",
    "EpsilonGreedy",
    "Policy",
    "SequentialHalving",
    "Simulation",
    "SuccessiveElimination",
    "Thompson",
    "UniformExploration",
    "from_json",
    "simulate",
]
