"""What outside sources and people's answers say together. Each task has its own way to weigh them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.heads import Examples, Model, SoftmaxHead
from fewlabel.pool import Pool, chunks
from fewlabel.store.state import State
from fewlabel.training.blending import blend
from fewlabel.training.class_evidence import MOST_CELLS, weigh_classes
from fewlabel.training.tag_evidence import weigh_tags
from fewlabel.training.trainer import Snapshot, Trainer

FEWEST_JUDGES = 30  # It takes this many of people's answers to keep an outside label from the model.
# Each takes the state, the pool, the model of people's answers, the classes, and whether the pool has features.
WEIGHERS: dict[str, Callable[[State, Pool, Snapshot | None, list[str], bool], Model]] = {
    "classes": weigh_classes,
    "tags": weigh_tags,
    "numbers": blend,
}


class Judged(NamedTuple):
    """Some outside labels."""

    items: Ints
    labels: list[str]
    chances: Floats  # The chance that each is right.
    rivals: list[str]  # The likeliest other label.


def weigh(trainer: Trainer) -> Snapshot | None:
    """Return the best judgement of the pool's items, from people's answers and from all outside sources."""
    file, people = trainer.file, trainer.of_people()
    own, state, task = people.update(), file.log.state(), file.task
    classes = list(dict.fromkeys([*(own.classes if own else ()), *state.classes.current()]))
    # If people have seen only one class so far, there is no fit, but there is a judgement.
    if (task.has_classes and not classes) or (not state.outside and (own or not classes or not state.answers)):
        return own
    pool, none = own.pool if own else people.pool(may_lag=True), np.zeros(0, int)
    model = WEIGHERS[task.evidence](state, pool, own, classes, trainer.has_features)
    if own:
        return replace(own, model=model, classes=classes)
    examples, names = Examples(none, pool.rows(none), none), state.classes.current_by_id()
    return Snapshot(state.revision, task, pool, examples, SoftmaxHead(), model, classes, names)


def judge_outside(trainer: Trainer, items: Iterable[int]) -> Judged:
    """Judge the outside labels of those of the items that can be read. A number gets the chance 0."""
    outside, task = trainer.file.log.state().outside, trainer.file.task
    known = np.fromiter((item for item in filter(trainer.pool(may_lag=True).has, items) if item in outside), int)
    judged = Judged(known, [outside[item].label or "" for item in known.tolist()], np.zeros(len(known), np.float32), [])
    if len(known) and task.has_classes and (judge := weigh(trainer)):
        for part in chunks(np.arange(len(known)), MOST_CELLS // len(judge.classes)):
            labels = judged.labels[part[0] : part[-1] + 1]
            judged.chances[part], rivals = task.judge(judge.outputs(known[part]), judge.classes, labels)
            judged.rivals.extend(rivals)
    return judged


def final_fit(trainer: Trainer) -> Snapshot:
    """Fit the model for an export or for new items. It skips the outside labels that people's answers speak against."""
    state, doubted = trainer.file.log.state(), []
    trainer.pool()
    if trainer.file.task.has_classes and len(state.answers) >= FEWEST_JUDGES:
        judged = judge_outside(trainer, state.outside.keys() - state.answers.keys())
        doubted = judged.items[judged.chances < 0.5].tolist()
    return trainer.snapshot(doubted)
