"""The base class of goals. A goal says what to ask next, how far the job has got, and when it is done."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from fewlabel.auditing import audits
from fewlabel.errors import FewlabelError
from fewlabel.store import ProjectFile
from fewlabel.tables import Source
from fewlabel.tasks.base import Report, Task
from fewlabel.training import Snapshot, Trainer, weigh
from fewlabel.training.near_copies import Copies
from fewlabel.trust import Checks

Ability = Literal["model", "add", "change classes", "change goal"]


class Wanted(NamedTuple):
    """What to ask next: some blind draws from an audit, and then the picks."""

    picks: list[int]  # Best first. There may be more than were asked for, and some may be out already.
    audit: int | None = None
    draws: int = 0
    most: int = sys.maxsize  # More questions than this would probably be wasted.
    copies: Copies | None = None  # The near-copies that go out with an item.


class Goal(ABC):
    how: ClassVar[str] = "strategy"  # The log's word for how this goal's items were chosen.
    is_blind: ClassVar[bool] = False  # Whether its questions come without the model's suggestion.
    refusals: ClassVar[Mapping[Ability, str]] = {}  # What a project with this goal cannot do, and why.
    when_done: ClassVar[str] = "The goal is met"
    runs_audits: ClassVar[bool] = False  # Whether it decides by itself when an audit begins.
    promises: ClassVar[bool] = False  # Whether it states something about the export, and so has a report.
    is_quick: ClassVar[bool] = False  # Whether it can choose items while a request waits, so that no plan is needed.
    labels_the_rest: ClassVar[bool] = True  # Whether the export has the model's labels.
    keywords: ClassVar[tuple[str, ...]] = ()  # Those that go with its own, which is its name.

    def __init__(self, name: str, terms: Any) -> None:
        """`terms` are what the person asked for, as something that JSON can hold."""
        self.name, self.terms = name, terms

    @classmethod
    def stated(cls, name: str, keywords: Mapping[str, Any]) -> Self:
        """Make the goal from the keywords that a person gave."""
        return cls(name, keywords[name])

    def settle(self, file: ProjectFile, who: str) -> None:
        """Tie the terms to a project, in the transaction that makes this its goal."""
        return

    @property
    def has_model(self) -> bool:
        return "model" not in self.refusals

    def permit(self, ability: Ability) -> None:
        if ability in self.refusals:
            raise FewlabelError(self.refusals[ability])

    def guard_class(self, file: ProjectFile, old: str, new: str | None) -> None:
        """Refuse to give a class a `new` name or, if there is none, to delete it, where that would break the goal."""
        self.permit("change classes")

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

    def hand_out(
        self, file: ProjectFile, wanted: Wanted, holder: str, seconds: float, count: int, insists: bool = True
    ) -> list[int]:
        """Reserve up to `count` of the wanted items."""
        drawn, count = [], min(count, wanted.most)
        if wanted.audit is not None and (draws := min(wanted.draws, count)):
            drawn = audits.hand_out(file, wanted.audit, draws, holder, seconds, insists)
        return drawn + file.handouts.hand_out(wanted.picks, holder, self.how, seconds, count - len(drawn))

    def copies(self, trainer: Trainer) -> Copies:
        """Return the sets of items that one answer may settle together."""
        return Copies(np.arange(0))

    @abstractmethod
    def report(self, file: ProjectFile) -> Report | None:
        """Report the progress towards the goal, with at least `done`, `answers_left` and a `sentence`.

        This must not fit a model.
        """

    def proof(self, file: ProjectFile) -> Checks | None:
        """Return the audit whose frozen labels make up the export, if the goal has proven them."""
        return None

    def last_proof(self, file: ProjectFile) -> Report | None:
        """Say what the goal has proven, with at least its `kind`, a `sentence`, and the words for what it `covers`."""
        return None

    def export_columns(self, trainer: Trainer) -> dict[str, Sequence[Any]]:
        """Return what the goal adds to an export, with a cell for each item."""
        return {}

    def promise(self, file: ProjectFile) -> tuple[str, bool]:
        """Return the sentence that goes with an export, and whether that has a report, if the goal `promises`."""
        raise NotImplementedError

    def is_met(self, file: ProjectFile) -> bool:
        return bool((self.report(file) or {}).get("done"))

    def advice(self, file: ProjectFile, status: Report) -> Report:
        report = status["goal"]
        return {"next": "stop" if report["done"] else "label", "reason": report["sentence"], "unseen_class_chance": 0.0}
