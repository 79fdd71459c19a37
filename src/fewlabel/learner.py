"""The ask and tell loop."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, as_list, scramble
from fewlabel.errors import FewlabelError, NeedsLabelsError, check_one_label_each, listing
from fewlabel.heads import Examples, Head, Model
from fewlabel.heads.base import Constant
from fewlabel.names import check_class_count
from fewlabel.pool import Pool
from fewlabel.strategies import Round
from fewlabel.summaries import summary_html
from fewlabel.tables.encoding import TableTransform, is_frame, typed_columns
from fewlabel.tables.features import as_features
from fewlabel.tasks import task_named
from fewlabel.tasks.base import Label


class Learner:
    """Asks for the labels that matter most, and learns from the answers.

    `X` is an array or memory map of ready-made features, or a data frame of raw columns. Items are named by their
    position in it.

    >>> X = [[0, 0], [0, 1], [9, 9], [9, 8]]
    >>> learner = Learner(X)
    >>> ids = learner.ask(2)
    >>> learner.tell(ids, ["low" if i < 2 else "high" for i in ids])
    >>> learner.predict([[1, 0], [8, 9]]).tolist()
    ['low', 'high']
    """

    _examples: Examples | None
    _model: Model | None

    def __init__(
        self,
        X: Any,
        *,
        head: object = "auto",
        strategy: object = "auto",
        task: str = "classification",
        classes: Iterable[Label] = (),
        seed: int = 0,
    ) -> None:
        self.task = task_named(task)
        self.head, self.strategy = self.task.method(head, strategy, seed)
        self._table = TableTransform.fit(typed_columns(X)) if is_frame(X) else None
        self.pool = X if isinstance(X, Pool) else Pool(as_features(self._encode(X)))
        self._rng = np.random.default_rng(seed)
        self.reset(classes)

    def reset(self, classes: Iterable[Label] = ()) -> None:
        """Forget all labels and handed-out items, but keep the preparation of the pool."""
        self._declared = self.task.classes_in(self._checked(classes))
        self._labels: dict[int, Label] = {}
        self._among: dict[int, Collection[Label]] = {}  # The classes that each answer chose from.
        self._descriptions: dict[Label, Floats] = {}
        self._held: set[int] = set()
        self._seen = frozenset(self._declared)
        self._changed()

    def ask(self, count: int = 10) -> Ints:
        """Return the positions of the next items to label, best first. They are not asked again until released."""
        if not isinstance(count, Integral) or count < 0:
            raise FewlabelError(f"Ask for a whole number of items, 0 or more, not {count!r}.")
        batch = np.empty(0, int)
        while len(batch) < count:
            taken = np.concatenate([np.fromiter(self._held | self._labels.keys(), int), batch])
            if not len(candidates := self._candidates(taken)):
                break
            turn = Round(self.pool, candidates, taken, self.examples, self.head, self._informed_model, self._rng)
            batch = np.concatenate([batch, self.strategy.pick(turn, min(count - len(batch), len(candidates)))])
        self._held.update(batch.tolist())
        return batch

    def tell(self, ids: Any, labels: Any, *, among: Collection[Label] | None = None) -> None:
        """Record all of the answers, or none if there is an error. A new label for an item replaces its old one.

        With several labels an item, an answer says nothing about a label that was not `among` its choices. By
        default those are the labels that were declared or told so far, in this call too.
        """
        positions, values = self._positions(ids), self._checked(labels)
        check_one_label_each(positions, values)
        if not self._seen.issuperset(given := self.task.classes_in(values)):
            check_class_count(self.task.classes_in([*self._labels.values(), *values]))
            self._seen = self._seen.union(given)
        self._among.update(dict.fromkeys(positions.tolist(), self._seen if among is None else among))
        # Heads learn from the order of the answers, and the order within one call may be that of a sorted file.
        for i in np.argsort(scramble(positions), kind="stable"):
            self._labels[int(positions[i])] = values[i]
        self._changed()

    def describe(self, descriptions: Mapping[Label, Any]) -> None:
        """Give each of these classes a made-up example, such as the features of the class's name."""
        rows = as_features(list(descriptions.values()), self.pool.width).astype(np.float32)
        self._descriptions.update(zip(self.task.classes_in(self._checked(descriptions)), rows, strict=True))
        self._seen = self._seen.union(self._descriptions)
        self._changed()

    def hold(self, ids: Any) -> None:
        """Keep items out of later batches, as if they had been handed out."""
        self._held.update(self._positions(ids).tolist())

    def release(self, ids: Any = None) -> None:
        """Take back handed-out items that will get no answer. Without `ids`, take back all of them."""
        self._held = set() if ids is None else self._held.difference(self._positions(ids).tolist())

    @property
    def labels(self) -> dict[int, Label]:
        return {item: copy(label) for item, label in self._labels.items()}

    @property
    def classes(self) -> list[Label]:
        """The declared classes in their given order, then the others, sorted."""
        others = set(self.model_classes).difference(self._declared)
        return self._declared + sorted(others, key=lambda label: (isinstance(label, str), label))

    def predict(self, X: Any = None) -> Any:
        """Return the likeliest label, value or list of labels of each new item, or of each item in the pool."""
        return self.task.predicted(self._score(X, partial(self.task.likeliest, classes=self.model_classes)))

    def predict_proba(self, X: Any = None) -> Floats:
        """Return probabilities, with the columns in the order of `classes`. A class with no example gets 0."""
        if "probabilities" not in self.head.offers:
            raise FewlabelError("This head gives no probabilities. Use predict, or a head such as 'softmax'.")
        known = self._score(X, self.task.probabilities)
        columns = {label: column for column, label in enumerate(self.classes)}
        probabilities = np.zeros((len(known), len(columns)), known.dtype)
        probabilities[:, [columns[label] for label in self.model_classes]] = known
        return probabilities

    @property
    def model(self) -> Model:
        """The head fitted to the labels so far. Its columns are `model_classes`."""
        if not len(self.examples):
            raise NeedsLabelsError("There are no labels to predict from yet. Ask for some items and tell their labels.")
        if self._model is None:
            if self.examples.is_varied:
                self._model = self.head.fit(self.pool, self.examples)
            else:
                self._model = Constant(self.examples.constant_output())
        return self._model

    def fitted_head(self) -> Head:
        """Return a copy of the head as it is after a fit to the labels so far, for cross-validation."""
        self._informed_model()
        return copy(self.head)

    @property
    def model_classes(self) -> list[Label]:
        return self.task.classes_in([*self._checked(self._descriptions), *self._labels.values()])

    @property
    def examples(self) -> Examples:
        if self._examples is None:
            # The descriptions come first, so that every later answer can be forecast with their help.
            ids = np.array([-1] * len(self._descriptions) + list(self._labels), int)
            features, labels = self.pool.rows(ids), [*self._checked(self._descriptions), *self._labels.values()]
            for row, description in enumerate(self._descriptions.values()):
                features[row] = description
            among = [self._seen] * len(self._descriptions) + [self._among[item] for item in self._labels]
            self._examples = self.task.examples(ids, features, labels, among)
        return self._examples

    def __repr__(self) -> str:
        return f"<Learner: {len(self._labels):,} of {len(self.pool):,} items labelled, {len(self.classes)} classes>"

    def _repr_html_(self) -> str:
        counts = Counter(name for label in self._labels.values() for name in self.task.classes_in([label]))
        return summary_html(repr(self)[1:-1], {label: counts[label] for label in self.classes})

    def _changed(self) -> None:
        self._examples = self._model = None

    def _informed_model(self) -> Model | None:
        return self.model if self.examples.is_varied else None

    def _candidates(self, taken: Ints) -> Ints:
        """List the items that have no copy among the taken ones. If there are none, list one of each set of copies."""
        fresh = self.pool.distinct.copy()
        fresh[self.pool.original[taken]] = False
        if fresh.any():
            return np.flatnonzero(fresh)
        rest = np.setdiff1d(np.flatnonzero(self.pool.present), taken)
        return np.sort(rest[np.unique(self.pool.original[rest], return_index=True)[1]])

    def _score(self, X: Any, score: Any) -> Array:
        model = self.model
        if X is None:
            return model.score_pool(self.pool, np.arange(len(self.pool)), score)
        features = as_features(self._encode(X), self.pool.width)
        if not len(features):
            return np.asarray(score(np.empty((0, len(self.examples.constant_output())), np.float32)))
        return model.score_features(Pool(features), np.arange(len(features)), score)

    def _encode(self, X: Any) -> Any:
        if self._table is None:
            return X
        if not is_frame(X):
            message = "This learner was given a data frame, so new items must be a frame with the same columns."
            raise FewlabelError(message)
        return self._table(typed_columns(X))

    def _positions(self, ids: Any) -> Ints:
        positions = np.atleast_1d(np.asarray(list(ids) if isinstance(ids, set) else ids))
        if positions.ndim != 1 or (len(positions) and positions.dtype.kind not in "iu"):
            raise FewlabelError("Ids must be a list of whole numbers: the items' positions in X.")
        if len(unknown := positions[(positions < 0) | (positions >= len(self.pool))]):
            raise FewlabelError(f"Unknown ids {listing(unknown)}. Positions run from 0 to {len(self.pool) - 1}.")
        return positions.astype(int)

    def _checked(self, labels: Any) -> list[Label]:
        return [
            self.task.checked(value.item() if isinstance(value, np.generic) else value) for value in as_list(labels)
        ]
