"""The base class of goals. A goal says what to ask next, how far the job has got, and when it is done."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from fewlabel.errors import FewlabelError
from fewlabel.store import ProjectFile
from fewlabel.tables import Source
from fewlabel.tasks.base import Report
from fewlabel.training import Trainer

Ability = Literal["model", "add", "change classes"]


class Goal(ABC):
    how: ClassVar[str] = "strategy"  # The log's word for how this goal's items were chosen.
    is_blind: ClassVar[bool] = False  # Whether its questions come without the model's suggestion.
    refusals: ClassVar[Mapping[Ability, str]] = {}  # What a project with this goal cannot do, and why.
    when_done: ClassVar[str] = "The goal is met"

    def __init__(self, name: str, terms: Any) -> None:
        """`terms` are what the person asked for, as something that JSON can hold."""
        self.name, self.terms = name, terms

    @property
    def has_model(self) -> bool:
        return "model" not in self.refusals

    def permit(self, ability: Ability) -> None:
        if ability in self.refusals:
            raise FewlabelError(self.refusals[ability])

    @property
    def columns(self) -> list[str]:
        """The source's columns that the goal reads. The model and the person do not see them."""
        return []

    def prepare(self, source: Source) -> list[str]:
        """Check the terms against a new project's source, and return the classes that follow from them."""
        return []

    @abstractmethod
    def next_items(self, trainer: Trainer, count: int) -> list[int]:
        """Return the items to ask next, best first. There may be more than `count`, and some may be out already."""

    @abstractmethod
    def report(self, file: ProjectFile) -> Report | None:
        """Report the progress towards the goal, with at least `done` and a `sentence`. This must not fit a model."""

    def takes_any_item(self, file: ProjectFile) -> bool:
        """Say whether the page may ask about a random item, so that nobody waits for `next_items`."""
        return self.has_model and not (self.report(file) or {}).get("done")

    def advice(self, file: ProjectFile, status: Report) -> Report:
        report = status[self.name]
        return {"next": "stop" if report["done"] else "label", "reason": report["sentence"], "unseen_class_chance": 0.0}
