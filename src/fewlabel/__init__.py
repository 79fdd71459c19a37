"""Label a few items, and let a model label the rest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewlabel import bandits, scores
    from fewlabel.errors import FewlabelError
    from fewlabel.learner import Learner
    from fewlabel.project import Project

__all__ = ["FewlabelError", "Learner", "Project", "bandits", "scores"]

_HOMES = {"FewlabelError": "errors", "Learner": "learner", "Project": "project"}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that the command line starts quickly.
    if name in _HOMES:
        return getattr(import_module(f"fewlabel.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"fewlabel.{name}")
    raise AttributeError(f"module 'fewlabel' has no attribute {name!r}")
