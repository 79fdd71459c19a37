"""A goal is what a person labels for. To add one, write a subclass of `Goal` and name it in `GOALS`."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from fewlabel.goals.base import Goal
from fewlabel.goals.open_ended import OpenEnded

__all__ = ["GOALS", "Goal", "goal_in"]

# A goal's name is its keyword in `Project.create`, the setting that holds its terms, and its key in `status`.
GOALS = {
    "comparison": "fewlabel.goals.compare:Comparison",
}


def goal_in(settings: Mapping[str, Any]) -> Goal:
    for name, place in GOALS.items():
        if settings.get(name) is not None:
            goal: Goal = resolve_name(place)(name, settings[name])
            return goal
    return OpenEnded("", None)
