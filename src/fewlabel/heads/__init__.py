"""Heads turn labelled examples into a model. To add one, write a file and name it in `HEADS`."""

from collections.abc import Callable
from copy import copy

from fewlabel.errors import FewlabelError
from fewlabel.heads.auto import AutoHead, Stack
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.heads.estimator import EstimatorHead
from fewlabel.heads.softmax import Dense, SoftmaxHead

__all__ = ["HEADS", "SAVED_MODELS", "Examples", "Head", "Model", "SoftmaxHead", "make_head"]

HEADS: dict[str, Callable[[], Head]] = {"auto": AutoHead, "softmax": SoftmaxHead}
# The models that are plain arrays, by the name that a saved file gives.
SAVED_MODELS: dict[str, type[Model]] = {"Stack": Stack, "Dense": Dense}


def make_head(head: object, seed: int) -> Head:
    if isinstance(head, Head):
        return copy(head)  # learners must not share a warm start
    if isinstance(head, str) and head in HEADS:
        return HEADS[head]()
    if hasattr(head, "fit") and not isinstance(head, type):
        return EstimatorHead(head, seed)
    raise FewlabelError(
        f"Unknown head {head!r}. Use one of {', '.join(HEADS)}, or an instance of a scikit-learn estimator."
    )
