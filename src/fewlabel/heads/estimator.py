"""Any scikit-learn estimator as a head, or any object with the same methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, one_hot
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.pool import Pool


@dataclass(frozen=True)
class FittedClassifier(Model):
    estimator: Any
    class_count: int

    def predict(self, features: Floats) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(features))
        # Without probabilities, the estimator's own verdict gets all the weight.
        return one_hot(np.asarray(self.estimator.predict(features), int), self.class_count)


class EstimatorHead(Head):
    """Fits a fresh copy of the estimator on the features as they are."""

    def __init__(self, estimator: Any, seed: int) -> None:
        from sklearn.base import clone

        self.estimator = clone(estimator, safe=False)
        self.has_probabilities = hasattr(estimator, "predict_proba")
        if hasattr(estimator, "get_params"):
            unseeded = [name for name, value in estimator.get_params().items() if value is None]
            self.estimator.set_params(**{name: seed for name in unseeded if name.split("__")[-1] == "random_state"})

    def fit(self, pool: Pool, examples: Examples) -> Model:
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        estimator.fit(examples.features, examples.targets)
        return FittedClassifier(estimator, examples.class_count)
