"""The base class of tasks. A task holds everything that depends on the kind of label."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError
from fewlabel.heads import HEADS, Examples, Head, Model, make_head
from fewlabel.pool import Pool
from fewlabel.strategies import Strategy, make_strategy
from fewlabel.tables import Source
from fewlabel.tasks.predictions import Predictions
from fewlabel.trust import Audit, Checks, Interval

Label = str | int | float
Settings = MutableMapping[str, Any]
Report = dict[str, Any]  # Plain values, as `status` gives them.


class Fit(NamedTuple):
    """A model, with all that it takes to fit it again."""

    head: Head
    pool: Pool
    examples: Examples
    model: Model


class Calibrated(NamedTuple):
    model: Model
    calibration: float  # What `Predictions.records` takes.
    report: Report


@dataclass(frozen=True)
class Task(ABC):
    """The log stores each label as text, and `value` turns that text into the label that a learner takes."""

    name: str

    noun: ClassVar[str]  # What a project predicts, for messages.
    has_classes: ClassVar[bool]  # If it has, its predictions have the fields `code` and `confidence`.
    heads: ClassVar[str]  # A key of `HEADS`.
    predictions: ClassVar[type[Predictions]]
    vote_kind: ClassVar[Literal["label", "number"]]  # The log ties a vote of the kind "label" to a class.
    control: ClassVar[Literal["choice", "number"]]  # How the page and Label Studio take an answer.
    value: ClassVar[type]
    loss_step: ClassVar[float] = 1.0
    uncalibrated: ClassVar[float] = 1.0  # The calibration before any audit.
    least_labels: ClassVar[str]  # What a model needs before it can be fitted, for messages.
    working_method: ClassVar[str | None] = None  # What to suggest if a strategy's own partner is not among the heads.
    shares_hold: ClassVar[str]  # The sentence that goes with the shares.
    score_name: ClassVar[str]
    simulated: ClassVar[tuple[str, ...]]  # The methods that `simulate` compares by default.

    def require_classes(self, feature: str) -> None:
        if not self.has_classes:
            raise FewlabelError(f"{feature} applies to classes, and this project predicts {self.noun}.")

    def method(self, head: object, strategy: object, seed: int = 0) -> tuple[Head, Strategy]:
        """Make a head and a strategy that work together. The head "auto" gives way to one that the strategy needs."""
        made_head = make_head(head, self.heads, seed)
        made = make_strategy(self.adapt(strategy, made_head))
        if made.needs is None or made.needs in made_head.offers:
            return made_head, made
        if head == "auto" and made.partner in HEADS[self.heads]:
            return make_head(made.partner, self.heads, seed), made
        raise FewlabelError(
            f"The strategy {strategy!r} needs a head with {made.needs.replace('_', ' ')}, and this one has none. "
            f"Use {self.working_method or f'head={made.partner!r} with it'}, or strategy='auto' with this head."
        )

    def adapt(self, strategy: object, head: Head) -> object:
        """Say what a strategy's name means for this task."""
        return strategy

    def classes_in(self, labels: Iterable[Label]) -> list[Label]:
        return list(dict.fromkeys(labels)) if self.has_classes else []

    def largest_error(self, labels: list[str]) -> float:
        """Return the error that makes a loss of 1 in an audit that begins with these labels."""
        return 1.0

    @abstractmethod
    def check(self, label: object) -> None:
        """Refuse what a learner cannot take as a label."""

    @abstractmethod
    def examples(self, ids: Ints, features: Floats, labels: list[Label]) -> Examples: ...

    @abstractmethod
    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        """Turn a model's outputs into labels."""

    @abstractmethod
    def read(self, source: Source, column: str, settings: Settings, is_first: bool) -> list[str]:
        """Parse each cell into the text that is stored, which is empty if the cell has no label.

        `is_first` says that the project has no answers yet. Changes to its `settings` are stored with the answers.
        """

    @abstractmethod
    def key(self, label: str) -> str:
        """Return a key that two labels share if they are the same answer."""

    @abstractmethod
    def untouched(self, shown: Sequence[str], saved: Sequence[str], key: Callable[[str], str]) -> list[bool]:
        """For each label that an export showed, say whether the one that came back is the same."""

    @abstractmethod
    def loss(self, label: str, guess: Any, audit: Audit, classes: list[str | None]) -> float:
        """Say how wrong one of an audit's guesses is, from 0 to 1."""

    @abstractmethod
    def findings(self, checks: Checks, loss: Interval) -> Report:
        """Report a `measure`, its `estimate`, `low` and `high`, `by_class`, `classes`, and any `largest_error`."""

    @abstractmethod
    def shares(self, checks: Checks, classes: list[str]) -> dict[str, Interval]:
        """Say what the file's true labels add up to. All the intervals hold together."""

    @abstractmethod
    def exact_shares(self, labels: list[str | None], classes: list[str]) -> dict[str, float]:
        """The same for a file whose labels are all known."""

    @abstractmethod
    def share_variances(self, predictions: Predictions, labels: list[str]) -> tuple[Floats, float, int]:
        """Forecast how far each item's answer will move the least certain share, as a variance.

        Also return the unit of that, and how many intervals there will be. `labels` are people's so far.
        """

    @abstractmethod
    def shown(self, interval: Mapping[str, float]) -> dict[str, str]:
        """Write one of the shares for people."""

    @abstractmethod
    def describe(self, findings: Report, evidence: str) -> str:
        """Finish a sentence that begins with "The model"."""

    @abstractmethod
    def calibrate(self, fit: Fit, checks: Checks, rows: Ints) -> Calibrated:
        """Calibrate on an audit. `rows` has each draw's place among the examples, or −1 if it has no blind answer."""

    @abstractmethod
    def agreement(self, before: Array, after: Array) -> float:
        """Say how alike two models' labels for the same items are: 0 by chance, and 1 if they are equal."""

    @abstractmethod
    def score(self, predicted: Array, truth: Array) -> float:
        """Score the predicted labels in a simulation. A perfect score is 1."""
