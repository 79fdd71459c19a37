"""The labels that are most likely to be wrong, whether people or outside sources gave them."""

from typing import NamedTuple

from fewlabel.store.state import State
from fewlabel.training.evidence import judge_outside
from fewlabel.training.trainer import Snapshot, Trainer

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
    found += _by_sources(trainer, state)
    return sorted(found, key=lambda one: one.probability)[:count]


def _by_people(snapshot: Snapshot, state: State) -> list[Mistake]:
    votes = state.answers
    doubts = snapshot.task.mistakes(snapshot.fit, snapshot.classes, state.unreviewed() - state.owed())
    return [
        Mistake(item, votes[item].label or "", votes[item].who, round(probability, 4), suggestion)
        for item, probability, suggestion in doubts
    ]


def _by_sources(trainer: Trainer, state: State) -> list[Mistake]:
    """An item that an audit is waiting for must not be shown with a label."""
    closed = state.answers.keys() | state.owed()
    judged = judge_outside(trainer, (item for item in state.outside if item not in closed))
    return [
        Mistake(item, label, state.outside[item].source, round(chance, 4), rival)
        for item, label, chance, rival in zip(
            judged.items.tolist(), judged.labels, judged.chances.tolist(), judged.rivals, strict=False
        )
        if chance < DOUBTED
    ]
