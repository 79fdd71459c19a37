"""Policies by name, for callers that have only text."""

from collections.abc import Iterable
from typing import Any

from fewlabel.bandits.policy import POLICIES, Arm, Policy
from fewlabel.errors import FewlabelError

PLANNED = {"uniform": "horizon", "halving": "budget"}  # these must know the number of trials in advance


def make_policy(name: str, arms: Iterable[Arm] | int, trials: int | None = None, **options: Any) -> Policy:
    if name not in POLICIES:
        raise FewlabelError(f"Unknown policy {name!r}. Use one of {', '.join(POLICIES)}.")
    if name in PLANNED:
        if trials is None:
            raise FewlabelError(f"The policy {name!r} plans its trials in advance. Pass --trials N.")
        options[PLANNED[name]] = trials
    return POLICIES[name](arms, **options)
