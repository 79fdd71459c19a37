"""The base class of goals. A goal says what to ask next, how far the job has got, and when it is done."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from fewlabel.auditing import audits
from fewlabel.errors import FewlabelError
from fewlabel.store import ProjectFile
from fewlabel.tables import Source
from fewlabel.tasks.base import Report, Task
from fewlabel.training import Snapshot, Trainer, weigh
from fewlabel.trust import Checks

Ability = Literal["model", "add", "change classes", "change goal"]


class Wanted(NamedTuple):
    """What to ask next: some blind draws from an audit, and then the picks."""

    picks: list[int]  # Best first. There may be more than were asked for, and some may be out already.
    audit: int | None = None
    draws: int = 0
    most: int = sys.maxsize  # More questions than this would probably be wasted.

    def hand_out(
        self, file: ProjectFile, holder: str, how: str, seconds: float, count: int, insists: bool = True
    ) -> list[int]:
        drawn, count = [], min(count, self.most)
        if self.audit is not None and (draws := min(self.draws, count)):
            drawn = audits.hand_out(file, self.audit, draws, holder, seconds, insists)
        return drawn + file.handouts.hand_out(self.picks, holder, how, seconds, count - len(drawn))


class Goal(ABC):
    how: ClassVar[str] = "strategy"  # The log's word for how this goal's items were chosen.
    is_blind: ClassVar[bool] = False  # Whether its questions come without the model's suggestion.
    refusals: ClassVar[Mapping[Ability, str]] = {}  # What a project with this goal cannot do, and why.
    when_done: ClassVar[str] = "The goal is met"
    runs_audits: ClassVar[bool] = False  # Whether it decides by itself when an audit begins.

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

    def check(self, task: Task) -> None:
        """Refuse terms that make no sense for this task."""
        return

    def prepare(self, source: Source) -> list[str]:
        """Check the terms against a new project's source, and return the classes that follow from them."""
        return []

    def model(self, trainer: Trainer) -> Snapshot | None:
        """Refit the model whose suggestions go with the questions."""
        return trainer.update() if trainer.has_features else weigh(trainer)

    @abstractmethod
    def next_items(self, trainer: Trainer, count: int) -> Wanted: ...

    @abstractmethod
    def report(self, file: ProjectFile) -> Report | None:
        """Report the progress towards the goal, with at least `done`, `answers_left` and a `sentence`.

        This must not fit a model.
        """

    def proof(self, file: ProjectFile) -> Checks | None:
        """Return the audit whose frozen labels make up the export, if the goal has proven them."""
        return None

    def is_met(self, file: ProjectFile) -> bool:
        return bool((self.report(file) or {}).get("done"))

    def advice(self, file: ProjectFile, status: Report) -> Report:
        report = status["goal"]
        return {"next": "stop" if report["done"] else "label", "reason": report["sentence"], "unseen_class_chance": 0.0}
