"""What people think of an item, given its votes oldest first. The latest vote is always the one that counts."""

from collections.abc import Sequence
from typing import NamedTuple


class Vote(NamedTuple):
    label: str | None  # Today's name of the class, or a number. None means that the item is not usable.
    class_id: int | None
    who: str
    source: str
    how: str | None
    settles: bool
    action: int
    seq: int
    confidence: float | None = None  # How sure an outside source was.
    is_blind: bool = False  # Whether a person gave it with no suggestion on show.


def opinions(votes: Sequence[Vote]) -> dict[str, str | None]:
    """Each person's latest label, from the last vote that settled a disagreement onwards."""
    start = max((index for index, vote in enumerate(votes) if vote.settles), default=0)
    return {vote.who: vote.label for vote in votes[start:]}


def is_disputed(votes: Sequence[Vote]) -> bool:
    return len(set(opinions(votes).values())) > 1


def without_classes(votes: Sequence[Vote], deleted: set[int]) -> list[Vote]:
    """The votes that outlive the deletion of some classes. An answer that was replaced does not come back."""
    if votes[-1].class_id in deleted:
        return []
    latest = {vote.who: vote for vote in votes}
    return [vote for vote in votes if deleted.isdisjoint((vote.class_id, latest[vote.who].class_id))]
