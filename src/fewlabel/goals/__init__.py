"""A goal is what a person labels for. To add one, write a subclass of `Goal` and name it in `GOALS`."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from fewlabel.errors import FewlabelError, listing
from fewlabel.goals.base import Goal, Wanted
from fewlabel.goals.open_ended import OpenEnded
from fewlabel.store import ProjectFile

__all__ = ["GOALS", "Goal", "Wanted", "goal_in", "goal_keywords", "goal_stated", "pursue"]

# A goal's name is its keyword in `Project.create`, and the setting that holds its terms.
GOALS = {
    "accuracy": "fewlabel.goals.accuracy:Accuracy",
    "shares": "fewlabel.goals.shares:Shares",
    "find": "fewlabel.goals.find:Find",
    "comparison": "fewlabel.goals.compare:Comparison",
}


def goal_keywords() -> dict[str, str]:
    """List every keyword that states a goal, with that goal's name."""
    return {keyword: name for name in GOALS for keyword in (name, *resolve_name(GOALS[name]).keywords)}


def goal_stated(keywords: Mapping[str, Any]) -> Goal:
    """Make the goal that a person's keywords ask for. One that is None counts as left out."""
    goal = goal_in(keywords)
    for keyword, name in goal_keywords().items():
        if keywords.get(keyword) is not None and name != goal.name:
            raise FewlabelError(f"--{keyword} goes with --{name}, so give that too.")
    return goal.stated(goal.name, keywords) if goal.name else goal


def goal_in(settings: Mapping[str, Any]) -> Goal:
    names = [name for name in GOALS if settings.get(name) is not None]
    if len(names) > 1:
        raise FewlabelError(f"A project has one goal, so choose among {listing(names)}.")
    return resolve_name(GOALS[names[0]])(names[0], settings[names[0]]) if names else OpenEnded("", None)


def pursue(file: ProjectFile, goal: Goal, who: str) -> None:
    """Make this the project's goal."""
    with file.log.changing():
        goal.check(file.task)
        goal.settle(file, who)
        file.configure(**{name: goal.terms if name == goal.name else None for name in GOALS})
