"""The labels that are most likely to be wrong, whether people or outside sources gave them."""

from typing import NamedTuple

import numpy as np

from fewlabel.store.state import State
from fewlabel.training.evidence import chances_of, weigh
from fewlabel.training.trainer import Snapshot, Trainer
from fewlabel.trust.held_out import likely_mistakes

DOUBTED = 2 / 3  # An outside label is listed if its chance of being right is under this.


class Mistake(NamedTuple):
    item: int
    given: str
    given_by: str
    probability: float  # The chance that the label is right.
    suggestion: str


def likely_mistakes_of(trainer: Trainer, count: int) -> list[Mistake]:
    """List the least believable first, and leave out the labels that have had a second look."""
    state = trainer.file.log.state()
    people = trainer.of_people().update() if state.outside else trainer.snapshot()
    found = _by_people(people, state) if people else []
    if state.outside and (judge := weigh(trainer)):
        found += _by_sources(judge, state)
    return sorted(found, key=lambda one: one.probability)[:count]


def _by_people(snapshot: Snapshot, state: State) -> list[Mistake]:
    names, doubts = (
        snapshot.classes,
        likely_mistakes(snapshot.head, snapshot.pool, snapshot.examples, state.unreviewed()),
    )
    return [
        Mistake(item, names[given], state.answers[item].who, round(probability, 4), names[suggested])
        for item, given, probability, suggested in doubts
    ]


def _by_sources(judge: Snapshot, state: State) -> list[Mistake]:
    """An item that an audit is waiting for must not be shown with a label."""
    closed = state.answers.keys() | state.owed()
    votes = {item: vote for item, vote in state.outside.items() if item not in closed and judge.pool.has(item)}
    items, labels = np.fromiter(votes, int), [vote.label or "" for vote in votes.values()]
    chances, rivals = chances_of(judge, items, labels)
    return [
        Mistake(item, labels[row], votes[item].source, round(float(chances[row]), 4), judge.classes[rivals[row]])
        for row, item in enumerate(votes)
        if chances[row] < DOUBTED
    ]
