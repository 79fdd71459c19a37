"""The base class of tasks. A task holds everything that depends on the kind of label."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError
from fewlabel.heads import HEADS, Dense, Examples, Head, Model, make_head
from fewlabel.pool import Pool
from fewlabel.strategies import Strategy, make_strategy
from fewlabel.tables import Source
from fewlabel.tasks.predictions import Predictions
from fewlabel.trust import Audit, Checks, Interval

Label = Any  # A string or a number, or a list of those.
VoteKind = Literal["label", "labels", "number"]
Control = Literal["choice", "choices", "number"]
Settings = MutableMapping[str, Any]
Report = dict[str, Any]  # Plain values, as `status` gives them.


class Context(NamedTuple):
    """What a project knows when it reads labels."""

    settings: Settings  # Changes to these are stored with the answers.
    is_first: bool  # Whether it has no answers yet.
    classes: Container[str]  # The keys of its classes' names.
    drops_strays: bool = False  # Whether a label that is no class will be left out, and so needs no refusal.


class Doubted(NamedTuple):
    item: int
    probability: float  # The model's chance for the label that was given.
    suggestion: str


class Fit(NamedTuple):
    """A model, with all that it takes to fit it again."""

    head: Head
    pool: Pool
    examples: Examples
    model: Model


class Imitation(NamedTuple):
    """A model that is one dense layer."""

    model: Model
    calibration: float
    layer: Dense
    activation: str  # The ONNX operator that makes probabilities of its logits.
    notes: Report  # What else it takes to turn those into labels.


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
    vote_kind: ClassVar[VoteKind]
    control: ClassVar[Control]  # How the page and Label Studio take an answer.
    value: ClassVar[type]
    list_columns: ClassVar[tuple[str, ...]] = ()  # Those of our columns that hold lists, where a format has them.
    evidence: ClassVar[str]  # The function that weighs outside sources, as a key of `training.evidence.WEIGHERS`.
    replaces: ClassVar[str | None] = None  # The task whose projects can change to this one.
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

    def names_in(self, label: str) -> list[str]:
        """List the classes in a stored label."""
        return [label] if self.has_classes else []

    def counts(self, labels: Iterable[str | None]) -> Counter[str]:
        """Count how many of some stored labels have each class."""
        counts = Counter[str]()
        for label, count in Counter(filter(None, labels)).items():
            counts.update(dict.fromkeys(self.names_in(label), count))
        return counts

    def public(self, label: str) -> Any:
        """Give a stored label in the form that Python and JSON show."""
        return label

    def check_name(self, name: str) -> None:
        """Refuse a name that no class can have."""
        return

    def probabilities(self, outputs: Floats) -> Floats:
        """Give each class's probability."""
        return outputs

    def calibrated_probabilities(self, outputs: Floats, calibration: float) -> Floats:
        """Give the probabilities that go with the confidence of `Predictions`. It takes classes."""
        raise NotImplementedError

    def hedged(self, confidence: Floats, trust: Floats, class_count: int) -> Floats:
        """Lower the confidence in items that the model is trusted with only in part, towards that of a blind guess."""
        return trust * confidence

    def hedged_probabilities(self, probabilities: Floats, trust: Floats) -> Floats:
        """Do the same to each class's probability. It takes classes."""
        raise NotImplementedError

    def predicted(self, labels: Array) -> Any:
        """Give what `likeliest` found in the form that `Learner.predict` returns."""
        return labels

    def judge(self, outputs: Floats, classes: list[str], labels: Sequence[str | None]) -> tuple[Floats, list[str]]:
        """Give the chance that each of these labels is right, and the likeliest other label. It takes classes."""
        raise NotImplementedError

    def mistakes(self, fit: Fit, classes: list[str], among: Container[int]) -> list[Doubted]:
        """List the examples that the model would label otherwise, had it not been told. It takes classes."""
        raise NotImplementedError

    def imitate(self, teacher: Model, calibration: float, pool: Pool, ids: Ints) -> Imitation:
        """Fit one layer to what a model says of some items. It takes classes."""
        raise NotImplementedError

    def largest_error(self, labels: list[str]) -> float:
        """Return the error that makes a loss of 1 in an audit that begins with these labels."""
        return 1.0

    @abstractmethod
    def checked(self, label: object) -> Label:
        """Return a label as a learner keeps it, and refuse what it cannot take."""

    @abstractmethod
    def examples(self, ids: Ints, features: Floats, labels: list[Label], among: list[Collection[Label]]) -> Examples:
        """`among` has the classes that each answer chose from."""

    @abstractmethod
    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        """Turn a model's outputs into labels."""

    @abstractmethod
    def read(self, source: Source, column: str, context: Context) -> list[str]:
        """Parse each cell into the text that is stored, which is empty if the cell has no label."""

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
    def share_variances(self, outputs: Floats, labels: list[str]) -> tuple[Floats, float, int]:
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
