"""Other tools behind fewlabel's ask, tell and predict, tuned well beyond their defaults.

All get the features centred and at unit length, and logistic regression at C = 30.
"""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from fewlabel.arrays import unit

warnings.simplefilter("ignore")


class Peer:
    def __init__(self, features):
        self.mean = features.mean(axis=0)
        self.features = unit(features - self.mean)
        self.labels = np.full(len(features), np.nan)

    def tell(self, ids, labels):
        self.labels[ids] = labels


class ByHand(Peer):
    """Margin sampling as one writes it with scikit-learn, with a warm start."""

    def __init__(self, features, classes, seed=0):
        super().__init__(features)
        self.rng, self.model, self.fitted = np.random.default_rng(seed), None, 0

    def fit(self):
        known = ~np.isnan(self.labels)
        if known.sum() != self.fitted:
            if self.model is None or len(self.model.classes_) != len(set(self.labels[known])):
                self.model = LogisticRegression(alpha=1 / 30, max_iter=300, warm_start=True)
            self.model.fit(self.features[known], self.labels[known])
            self.fitted = known.sum()
        return self.model

    def ask(self, count):
        candidates = np.flatnonzero(np.isnan(self.labels))
        if len(set(np.delete(self.labels, candidates))) < 2:
            return self.rng.choice(candidates, count, replace=False)
        top_two = np.partition(self.fit().predict_proba(self.features), -2, axis=1)[candidates, -2:]
        return candidates[np.argsort(top_two[:, 1] - top_two[:, 0])[:count]]

    def predict(self, features):
        if len(seen := set(self.labels[~np.isnan(self.labels)])) < 2:
            return np.full(len(features), seen.pop())
        return self.fit().predict(unit(features - self.mean))


class ActiveML(ByHand):
    """A strategy of scikit-activeml."""

    def __init__(self, features, classes, seed=0, name="margin"):
        from skactiveml import pool
        from skactiveml.classifier import SklearnClassifier

        super().__init__(features, classes, seed)
        uncertainty = {"margin": "margin_sampling", "entropy": "entropy", "confidence": "least_confident"}
        others = {
            "random": pool.RandomSampling,
            "coreset": pool.CoreSet,
            "herding": pool.MaxHerding,
            "badge": pool.Badge,
            "falcun": pool.Falcun,
            "dropquery": pool.DropQuery,
            "committee": pool.QueryByCommittee,
        }
        if name in uncertainty:
            self.strategy = pool.UncertaintySampling(uncertainty[name], random_state=seed)
        else:
            self.strategy = others[name](random_state=seed)
        classifier = SklearnClassifier(
            LogisticRegression(alpha=1 / 30, max_iter=300), classes=classes, random_state=seed
        )
        self.options = {} if name in ("random", "coreset", "herding") else {"clf": classifier}
        if name == "committee":
            from sklearn.ensemble import BaggingClassifier

            bagging = BaggingClassifier(classifier.estimator, 5, random_state=seed)
            self.options = {"ensemble": SklearnClassifier(bagging, classes=classes, random_state=seed)}

    def ask(self, count):
        return self.strategy.query(self.features, self.labels, batch_size=count, **self.options)
