"""Heads turn labelled examples into a model. To add one, write a file and name it in `HEADS`."""

from collections.abc import Callable
from copy import copy
from functools import partial

from fewlabel.errors import FewlabelError
from fewlabel.heads.auto import AutoHead, Stack
from fewlabel.heads.base import Examples, Head, Model, Score
from fewlabel.heads.estimator import EstimatorHead
from fewlabel.heads.gaussian_process import GaussianProcess, GaussianProcessHead
from fewlabel.heads.linear import GeneralisedHead, Linear, LinearHead
from fewlabel.heads.mahalanobis import Mahalanobis, MahalanobisHead
from fewlabel.heads.network import Network, NetworkHead
from fewlabel.heads.separators import HalfspaceHead, Separator, ThresholdHead
from fewlabel.heads.softmax import Dense, SoftmaxHead
from fewlabel.heads.tags.auto import TagHead, TagStack
from fewlabel.heads.tags.independent import EachLabel, SigmoidHead, Sigmoids

__all__ = ["HEADS", "SAVED_MODELS", "Dense", "Examples", "Head", "Model", "Score", "SoftmaxHead", "make_head"]

# For each task, the functions that make a head from a seed, by the head's name.
HEADS: dict[str, dict[str, Callable[[int], Head]]] = {
    "classification": {
        "auto": lambda _: AutoHead(),
        "softmax": lambda _: SoftmaxHead(),
        "logistic": lambda _: GeneralisedHead("logit"),
        "network": NetworkHead,
        "mahalanobis": lambda _: MahalanobisHead(),
        "transductive": lambda _: MahalanobisHead(transductive=True),
        "threshold": lambda _: ThresholdHead(),
        "halfspace": lambda _: HalfspaceHead(),
        "svm": partial(EstimatorHead.named, "sklearn.svm.SVC", "classification"),
        "tree": partial(EstimatorHead.named, "sklearn.tree.DecisionTreeClassifier", "classification"),
        "forest": partial(EstimatorHead.named, "sklearn.ensemble.ExtraTreesClassifier", "classification"),
    },
    "multilabel": {"auto": lambda _: TagHead(), "logistic": lambda _: SigmoidHead()},
    "regression": {
        "auto": lambda _: GaussianProcessHead(),
        "gp": lambda _: GaussianProcessHead(),
        "linear": lambda _: LinearHead(),
        "poisson": lambda _: GeneralisedHead("log"),
        "tree": partial(EstimatorHead.named, "sklearn.tree.DecisionTreeRegressor", "regression"),
        "forest": partial(EstimatorHead.named, "sklearn.ensemble.ExtraTreesRegressor", "regression"),
    },
}
HEADS["multilabel"] |= {
    name: partial(lambda make, seed: EachLabel(make(seed)), HEADS["classification"][name])
    for name in ("svm", "tree", "forest")
}
# The models that consist of plain arrays, by the name under which they are saved.
SAVED_MODELS: dict[str, type[Model]] = {
    kind.__name__: kind
    for kind in (Stack, Dense, Linear, GaussianProcess, Network, Mahalanobis, Separator, TagStack, Sigmoids)
}


def make_head(head: object, task: str, seed: int) -> Head:
    made: Head | None = None
    if isinstance(head, Head):
        made = copy(head)  # Learners must not share a warm start.
    elif isinstance(head, str) and head in HEADS[task]:
        made = HEADS[task][head](seed)
    elif hasattr(head, "fit") and not isinstance(head, type):
        made = EstimatorHead(head, task, seed)
        made = EachLabel(made) if task == EachLabel.task and made.task != "regression" else made
    if made is None or made.task != task:
        raise FewlabelError(
            f"{head!r} is not a head for {task}. Use one of {', '.join(HEADS[task])}, "
            "or an instance of a scikit-learn estimator for that task."
        )
    return made
