"""The default head as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fewlabel.arrays import Array, Floats
from fewlabel.errors import FewlabelError
from fewlabel.heads.tags.base import chances_in, chosen_in
from fewlabel.learner import Learner
from fewlabel.pool import Pool


class FewlabelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for partly labelled data. Rows whose label is `unlabelled` shape the model but give no answer.

    That is −1 by default, as in scikit-learn's own semi-supervised estimators, except when the labels are just ±1.
    For several labels an item, `y` has a column of 1 and 0 for each label, in which any cell may be `unlabelled`.

    >>> FewlabelClassifier().fit([[0], [1], [2], [7], [8], [9]], [0, -1, -1, -1, -1, 1]).predict([[3], [6]]).tolist()
    [0, 1]
    """

    def __init__(self, head: object = "auto", unlabelled: object = -1) -> None:
        self.head = head
        self.unlabelled = unlabelled

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, multi_output=True)
        y = y.toarray() if issparse(y) else y
        self.is_multilabel_ = y.ndim == 2 and y.shape[1] > 1
        return self._fit_several(X, y) if self.is_multilabel_ else self._fit_one(X, column_or_1d(y, warn=True))

    def _fit_several(self, X: Floats, y: Array) -> Self:
        is_known = y != self.unlabelled
        if not np.isin(y[is_known], (0, 1)).all():
            raise FewlabelError(f"With a column for each label, y can hold only 1, 0 and {self.unlabelled!r}.")
        learner = Learner(X, task="multilabel", head=self.head)
        patterns, groups = np.unique(is_known, axis=0, return_inverse=True)
        for group in np.flatnonzero(patterns.any(axis=1)):
            rows, among = np.flatnonzero(groups == group), set(np.flatnonzero(patterns[group]).tolist())
            learner.tell(rows, [np.flatnonzero(row == 1) for row in y[rows]], among=among)
        self.model_, self.columns_ = learner.model, np.array(learner.model_classes, int)
        self.classes_, self.dtype_ = np.arange(y.shape[1]), y.dtype
        return self

    def _fit_one(self, X: Floats, y: Array) -> Self:
        # NumPy turns a number among strings into a string, so the mark is looked for in that form too.
        marks = {self.unlabelled, str(self.unlabelled), f"{self.unlabelled}.0"}
        is_plus_minus = set(y.tolist()) in ({-1, 1}, {"-1", "1"})
        known = np.flatnonzero([is_plus_minus or label not in marks for label in y.tolist()])
        check_classification_targets(y[known])
        self.classes_, codes = np.unique(y[known], return_inverse=True)
        learner = Learner(X, head=self.head)
        learner.tell(known, codes)
        self.model_, self.columns_ = learner.model, np.argsort(learner.model_classes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        if self.is_multilabel_:
            return self._by_label(chances_in(outputs))
        return np.asarray(outputs[:, self.columns_] / outputs.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        if self.is_multilabel_:
            return self._by_label(chosen_in(outputs).astype(self.dtype_))
        return np.asarray(self.classes_[outputs[:, self.columns_].argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float32, reset=False)
        # In float64, a row's result does not depend on the rows beside it as far as scikit-learn's checks can tell.
        return Pool(features).map(lambda rows: self.model_.predict(rows.astype(float)))

    def _by_label(self, values: Array) -> Array:
        """A label that no row has gets 0."""
        result = np.zeros((len(values), len(self.classes_)), values.dtype)
        result[:, self.columns_] = values
        return result
