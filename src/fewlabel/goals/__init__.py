"""A goal is what a person labels for. To add one, write a subclass of `Goal` and name it in `GOALS`."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from fewlabel.errors import FewlabelError, listing
from fewlabel.goals.base import Goal, Wanted
from fewlabel.goals.open_ended import OpenEnded

__all__ = ["GOALS", "Goal", "Wanted", "goal_in"]

# A goal's name is its keyword in `Project.create`, and the setting that holds its terms.
GOALS = {
    "accuracy": "fewlabel.goals.accuracy:Accuracy",
    "shares": "fewlabel.goals.shares:Shares",
    "comparison": "fewlabel.goals.compare:Comparison",
}


def goal_in(settings: Mapping[str, Any]) -> Goal:
    names = [name for name in GOALS if settings.get(name) is not None]
    if len(names) > 1:
        raise FewlabelError(f"A project has one goal, so choose among {listing(names)}.")
    return resolve_name(GOALS[names[0]])(names[0], settings[names[0]]) if names else OpenEnded("", None)
