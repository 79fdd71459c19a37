"""The default head as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fewlabel.arrays import Array, Floats
from fewlabel.learner import Learner
from fewlabel.pool import Pool


class FewlabelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for partly labelled data. Rows whose label is `unlabelled` shape the model but give no answer.

    That is −1 by default, as in scikit-learn's own semi-supervised estimators, except when the labels are just ±1.

    >>> FewlabelClassifier().fit([[0], [1], [2], [7], [8], [9]], [0, -1, -1, -1, -1, 1]).predict([[3], [6]]).tolist()
    [0, 1]
    """

    def __init__(self, head: object = "auto", unlabelled: object = -1) -> None:
        self.head = head
        self.unlabelled = unlabelled

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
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
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float32, reset=False)
        # In float64, a row's result does not depend on the rows beside it as far as scikit-learn's checks can tell.
        probabilities = Pool(features).map(lambda rows: self.model_.predict(rows.astype(float)))[:, self.columns_]
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
