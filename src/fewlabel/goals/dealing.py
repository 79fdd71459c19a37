"""Making up a batch in a search: the likeliest items, the draws that are due, and the near-copies of each."""

from itertools import islice, takewhile

from fewlabel.auditing import audits
from fewlabel.auditing.search import Search
from fewlabel.goals.pacing import Pace
from fewlabel.store import Event
from fewlabel.store.events import PROGRAM
from fewlabel.training.near_copies import Copies

MOST_COPIES = 10  # Of one item, at a time.
SMALLEST_BATCH = 10


class Deal:
    """It is made and handed out in one transaction. Only a first item with its near-copies can exceed the `count`."""

    def __init__(self, search: Search, recall: float, copies: Copies, count: int) -> None:
        self._search, self._file, self._recall, self._copies, self._room = search, search.file, recall, copies, count
        self._groups: dict[int, list[int]] = {}
        self._draws: list[int] = []
        self._taken = set[int]()

    def fill(self, picks: list[int], insists: bool) -> None:
        file, search, pace = self._file, self._search, Pace.of(self._search, self._recall)
        action = search.state.search or 0
        if not pace.draws_left:  # Nothing else is missing, so whoever asks may answer these.
            file.handouts.release(audits.overdue_draws(file, action))
        is_last_resort = not pace.draws_left or all(item in search.draws for item in picks)
        read = set(search.read.tolist())
        upcoming = audits.next_draws(file, action, search.order, read, self._room, insists or is_last_resort)
        is_picking = pace.picks_left or search.owed - search.draws.keys() - file.handouts.out().keys()
        returned = [item for item in upcoming if item in search.draws]  # These count against the proof until answered.
        if not is_picking:
            self._room = min(self._room, max(len(returned) + pace.draws_left, SMALLEST_BATCH))
        draws = returned if is_picking else upcoming[: self._room]
        self._taken = set(file.handouts.out()).difference(draws)
        self._draws = list(takewhile(lambda item: item in self._taken or self._take(item), draws))
        for item in picks:
            if search.is_unread[item] and item not in self._taken and item not in search.draws:
                self._take(item)

    def hand_out(self, holder: str, seconds: float) -> list[int]:
        file, draws = self._file, set(self._draws)
        if draws:
            action = self._search.state.search or file.log.append([Event("search")], PROGRAM)
            audits.draw(file, action, self._draws, holder, seconds, self._recall)
        items = [item for first in sorted(self._groups, key=draws.__contains__) for item in self._groups[first]]
        granted = draws.union(file.handouts.hand_out(items, holder, "strategy", seconds))
        return [item for item in items if item in granted]

    def _take(self, item: int) -> bool:
        others = (one for one in self._copies.of(item) if one != item and one not in self._taken)
        free = list(islice(filter(self._search.is_unread.__getitem__, others), MOST_COPIES))
        group = [*free[:1], item, *free[1:]] if free[:1] == self._copies.of(item)[:1] else [item, *free]
        if self._groups and len(group) > self._room:
            return False
        self._groups[item] = group
        self._taken.update(group)
        self._room -= len(group)
        return True
