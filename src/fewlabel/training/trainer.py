"""The sole owner of a project's learner. It takes answers from the log, and gives out snapshots and picks."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, scramble
from fewlabel.errors import NeedsLabelsError
from fewlabel.heads import Examples, Head, Model
from fewlabel.learner import Learner
from fewlabel.pool import Pool
from fewlabel.store import ProjectFile, State
from fewlabel.store.votes import Moment, Vote
from fewlabel.tasks.base import Fit, Task
from fewlabel.tasks.predictions import Predictions
from fewlabel.training.added import Added
from fewlabel.training.encoding import Encoding
from fewlabel.training.reliance import note_reliance

Choices = dict[Moment, frozenset[str]]
UNTAUGHT = -1  # This comes before every revision of the log, so the learner must start again.


@dataclass(frozen=True)
class Snapshot:
    """The fit at one revision of the log. Nothing in it changes, so any thread may read it."""

    revision: int
    task: Task
    pool: Pool
    examples: Examples
    head: Head
    model: Model
    classes: list[str]  # The class of each of the model's outputs, by its name at that revision.
    class_names: dict[int, str]  # All classes at that revision, by their ids.

    def outputs(self, ids: Ints) -> Floats:
        return self.model.score_pool(self.pool, ids, np.asarray)

    @property
    def fit(self) -> Fit:
        return Fit(self.head, self.pool, self.examples, self.model)

    def rows_of(self, items: Ints) -> Ints:
        """Find each item's place among the examples, or −1 if it is none of them."""
        rows = {item: row for row, item in enumerate(self.examples.ids.tolist())}
        return np.array([rows.get(item, -1) for item in items.tolist()], int)

    def predict(self, ids: Ints, calibration: float = 1.0) -> Predictions:
        return self.task.predictions.of(self.records(ids, calibration), self.classes)

    def records(self, ids: Ints, calibration: float) -> Array:
        return self.model.score_pool(self.pool, ids, partial(self.task.predictions.records, calibration=calibration))


class Trainer:
    """Any thread may call a trainer, but not inside a transaction. If `waits` is false, its owner runs the encoding."""

    def __init__(self, file: ProjectFile, encoding: Encoding, waits: bool = True, hears_sources: bool = True) -> None:
        self.file, self.encoding, self.waits, self._hears_sources = file, encoding, waits, hears_sources
        self._of_people = Trainer(file, encoding, waits, hears_sources=False) if hears_sources else self
        self._lock = threading.RLock()
        self._learner: Learner | None = None
        self._revision, self._answer_count = UNTAUGHT, 0
        self._class_names: dict[int, str] = {}
        self._unusable: set[int] = set()

    @property
    def has_features(self) -> bool:
        return self.encoding.view.medium.has_features

    def of_people(self) -> Trainer:
        """Return a trainer that learns from people's answers alone, and not from outside sources."""
        with self.file.log.reading() as state:
            return self._of_people if state.outside else self

    def pool(self, may_lag: bool = False) -> Pool:
        if self.waits:
            self.encoding.finish()
        return self.encoding.pool(may_lag)

    def snapshot(self, doubted: Sequence[int] = ()) -> Snapshot:
        """Fit to every answer and every encoded item, with no warm start, so that all processes get the same model.

        The labels of the `doubted` items are left out.
        """
        if not self.has_features:
            raise NeedsLabelsError(
                "This project has labels from outside and nothing to learn from, so it has no model."
            )
        with self._lock:
            self.pool()
            Added(self.file).judge(self.encoding)
            learner = self._catch_up()
            examples, classes = learner.examples, list(map(str, learner.model_classes))
            if doubted:
                examples, kept = examples[~np.isin(examples.ids, doubted)].renumbered()
                classes = [classes[code] for code in kept[: examples.class_count]]
            if not examples.is_varied:
                raise NeedsLabelsError(f"The model needs {learner.task.least_labels}. Label some more items first.")
            head, _ = learner.task.method(*map(self.file.setting, ("head", "strategy", "seed")))
            return self._publish(
                learner.task, Fit(head, learner.pool, examples, head.fit(learner.pool, examples)), classes
            )

    def update(self) -> Snapshot | None:
        """Refit quickly, on a pool that may lag behind the encoding. There is no fit until two labels differ."""
        if not self.has_features:
            return None
        with self._lock:
            learner = self._catch_up()
            if not learner.examples.is_varied:
                return None
            fit = Fit(learner.fitted_head(), learner.pool, learner.examples, learner.model)
            return self._publish(learner.task, fit, list(map(str, learner.model_classes)))

    def pick(self, count: int, avoid: Iterable[int] = ()) -> list[int]:
        """Choose the items whose labels would teach the most, among those that are not out already."""
        if not self.has_features:
            return self._at_random(count, avoid)
        with self._lock:
            learner, avoided = self._catch_up(), set(avoid)
            learner.release()
            first = self.drifted(avoided)[:count]
            idle = (*self._unusable, *self.file.items.missing(), *self.file.handouts.out(), *avoided, *first)
            learner.hold([item for item in idle if learner.pool.has(item)])
            return [*first, *learner.ask(count - len(first)).tolist()]

    def drifted(self, avoid: Iterable[int] = ()) -> list[int]:
        """List the items that stand for what is new in the batches that have drifted, unless they are out already."""
        (added := Added(self.file)).judge(self.encoding)
        if not (first := added.first()):
            return []
        state = self.file.log.state()
        idle = {*state.unreadable, *self.file.items.missing(), *self.file.handouts.out(), *avoid}
        answered = self._heard(state)
        return [item for item in first if item not in answered and item not in idle]

    def _heard(self, state: State) -> dict[int, Vote]:
        return state.effective() if self._hears_sources else state.answers

    def _at_random(self, count: int, avoid: Iterable[int]) -> list[int]:
        state, is_free = self.file.log.state(), np.ones(len(self.file.items), bool)
        is_free[[*self._heard(state), *self.file.handouts.out(), *avoid]] = False
        items = np.flatnonzero(is_free)
        return list(items[np.argsort(scramble(items))[:count]].tolist())

    def _publish(self, task: Task, fit: Fit, classes: list[str]) -> Snapshot:
        head, pool, examples, model = fit
        note_reliance(self.file, pool, model, len(examples))
        return Snapshot(self._revision, task, pool, examples, head, model, classes, self._class_names)

    def _catch_up(self) -> Learner:
        """Tell the learner people's new answers. After any other change to the labels or the pool, it starts again."""
        pool = self.pool(may_lag=True)
        if self._learner is None or self._learner.pool is not pool or self._learner.task != self.file.task:
            options = {name: self.file.setting(name) for name in ("head", "strategy", "task", "seed")}
            self._learner, self._revision = Learner(pool, **options), UNTAUGHT
        with self.file.log.reading() as state:
            if must_restart := self._revision < (state.last_rewrite if self._hears_sources else state.last_correction):
                votes = list(self._heard(state).items())
            else:
                votes = list(islice(state.answers.items(), self._answer_count, None))
            revision, answer_count, class_names = state.revision, len(state.answers), state.classes.current_by_id()
            choices = _choices(state, votes)
        self._revision = UNTAUGHT  # If the teaching is interrupted, the next call starts again.
        if must_restart:
            self._learner.reset()
            self._unusable, self._class_names = set(), {}
        self._tell(self._learner, votes, choices)
        if class_names != self._class_names:
            self._describe(self._learner, list(class_names.values()))
        self._revision, self._answer_count, self._class_names = revision, answer_count, class_names
        return self._learner

    def _tell(self, learner: Learner, votes: list[tuple[int, Vote]], choices: Choices) -> None:
        """Tell each action's votes in one call, so that the learner sees the same order however often it catches up."""
        self._unusable.update(item for item, vote in votes if vote.label is None)
        usable = ((item, vote) for item, vote in votes if vote.label is not None and learner.pool.has(item))
        for moment, action in groupby(usable, key=lambda pair: pair[1].moment):
            labels = {item: learner.task.value(vote.label) for item, vote in action}
            learner.tell(list(labels), labels.values(), among=choices.get(moment))

    def _describe(self, learner: Learner, names: list[str]) -> None:
        """A class's made-up example is the mean of its name with its description, and of its examples."""
        view, cache, described = self.encoding.view, learner.pool.cache, self.file.log.classes().described()
        made_up = {name: [phrase] for name, phrase in view.medium.class_contents(names).items()}
        for name in described.keys() & names if view.medium.has_text else ():
            text, examples = described[name]
            made_up[name] = list(filter(None, [": ".join(filter(None, [*made_up.get(name, ()), text])), *examples]))
        if made_up := {name: made_up[name] for name in names if name in made_up}:
            contents = [content for some in made_up.values() for content in some]
            stored = cache.get("class-names", lambda: {"rows": view.encoder.encode(contents, None)}, repr(contents))
            parts = np.split(stored["rows"], np.cumsum(list(map(len, made_up.values())))[:-1])
            learner.describe({name: part.mean(axis=0) for name, part in zip(made_up, parts, strict=True)})


def _choices(state: State, votes: list[tuple[int, Vote]]) -> Choices:
    """List the labels that each vote could give, if an item has several. Equal lists are one object."""
    moments = {vote.moment for _, vote in votes} if state.several_since else set()
    shared: dict[frozenset[str], frozenset[str]] = {}
    known = {moment: frozenset(map(state.classes.label, state.classes.known_at(moment))) for moment in moments}
    return {moment: shared.setdefault(names, names) for moment, names in known.items()}
