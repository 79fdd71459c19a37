"""A head made from a scikit-learn estimator, or from any object with the same methods."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, one_hot
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.pool import Pool, Scaling
from fewlabel.scores import lead

OFFERS = {"predict_proba": "probabilities", "decision_function": "boundary_distance", "decision_path": "leaf_depth"}


@dataclass(frozen=True)
class Fitted(Model):
    estimator: Any
    class_count: int  # It is 0 in regression.
    scaling: Scaling | None

    def predict(self, features: Floats) -> Floats:
        if not self.class_count:
            return np.column_stack([self._call("predict", features), np.full(len(features), np.nan)])
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self._call("predict_proba", features))
        return one_hot(np.asarray(self._call("predict", features), int), self.class_count)

    def boundary_distance(self, features: Floats) -> Floats:
        """With more than two classes, this is the gap between the two best scores."""
        scores = np.asarray(self._call("decision_function", features))
        return np.abs(scores) if scores.ndim == 1 else lead(scores)

    def leaf_depth(self, features: Floats) -> Floats:
        """For a forest, this is the sum over its trees."""
        paths = self._call("decision_path", features)
        return np.asarray((paths[0] if isinstance(paths, tuple) else paths).sum(axis=1), float).ravel()

    def _call(self, method: str, features: Floats) -> Any:
        return getattr(self.estimator, method)(self.scaling(features) if self.scaling else features)


class EstimatorHead(Head):
    """Each fit uses a fresh copy of the estimator. The features are left as they are unless `scaled` is true."""

    def __init__(self, estimator: Any, task: str, seed: int, scaled: bool = False) -> None:
        from sklearn.base import clone

        self.estimator, self._scaled = clone(estimator, safe=False), scaled
        kind = estimator.__sklearn_tags__().estimator_type if hasattr(estimator, "__sklearn_tags__") else None
        self.task = {"classifier": "classification", "regressor": "regression"}.get(kind or "", task)
        self.offers = tuple(offer for method, offer in OFFERS.items() if hasattr(estimator, method))
        if hasattr(estimator, "get_params"):
            unseeded = [name for name, value in estimator.get_params().items() if value is None]
            self.estimator.set_params(**{name: seed for name in unseeded if name.split("__")[-1] == "random_state"})

    @classmethod
    def named(cls, path: str, task: str, seed: int) -> EstimatorHead:
        module, _, name = path.rpartition(".")
        return cls(getattr(import_module(module), name)(), task, seed, scaled=True)

    def fit(self, pool: Pool, examples: Examples) -> Model:
        from sklearn.base import clone

        estimator, scaling = clone(self.estimator, safe=False), pool.scaling if self._scaled else None
        estimator.fit(scaling(examples.features) if scaling else examples.features, examples.targets)
        return Fitted(estimator, examples.class_count, scaling)
