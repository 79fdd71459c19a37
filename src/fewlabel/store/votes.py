"""What people think of an item, given its votes oldest first. The latest vote is always the one that counts."""

from collections.abc import Sequence
from typing import NamedTuple

Moment = tuple[int, frozenset[int]]  # An action, and the classes that its author was not offered.


class Vote(NamedTuple):
    label: str | None  # Today's name of the class, a set's text, or a number. None means that the item is not usable.
    class_ids: tuple[int, ...]
    who: str
    source: str
    how: str | None
    settles: bool
    action: int
    seq: int
    confidence: float | None = None  # How sure an outside source was.
    is_blind: bool = False  # Whether a person gave it with no suggestion on show.
    is_set: bool = False  # Whether its author could give several labels.
    unseen: frozenset[int] = frozenset()

    @property
    def moment(self) -> Moment:
        return self.action, self.unseen


def opinions(votes: Sequence[Vote]) -> dict[str, str | None]:
    """Each person's latest label, from the last vote that settled a disagreement onwards."""
    start = max((index for index, vote in enumerate(votes) if vote.settles), default=0)
    return {vote.who: vote.label for vote in votes[start:]}


def is_disputed(votes: Sequence[Vote]) -> bool:
    return len(set(opinions(votes).values())) > 1


def without_classes(votes: Sequence[Vote], deleted: set[int]) -> list[Vote]:
    """The votes that outlive the deletion of some classes. An answer that was replaced does not come back."""
    if _is_lost(votes[-1], deleted):
        return []
    latest = {vote.who: vote for vote in votes}
    kept = (vote for vote in votes if not _is_lost(vote, deleted) and not _is_lost(latest[vote.who], deleted))
    return [vote._replace(class_ids=tuple(set(vote.class_ids) - deleted)) for vote in kept]


def _is_lost(vote: Vote, deleted: set[int]) -> bool:
    """A set that loses its last label still says that none of the others applies."""
    return not vote.is_set and bool(vote.class_ids) and deleted.issuperset(vote.class_ids)
