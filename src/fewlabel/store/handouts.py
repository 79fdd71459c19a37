"""Which items are out with whom, and what each person was shown."""

import json
import time
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from fewlabel.store.database import IN_LIST, Database
from fewlabel.store.items import Items
from fewlabel.store.log import Log

HOLD_SECONDS = 24 * 3600  # How long an item that went out in a batch stays reserved.


class Handout(NamedTuple):
    holder: str
    how: str
    until: float
    seen: int | None  # The revision of the log when the item went out.
    sample: int | None
    suggested: bool | None  # Whether it came with a suggestion, if that is known.


class Handouts:
    def __init__(self, database: Database, log: Log, items: Items) -> None:
        self._database, self._log, self._items = database, log, items

    def out(self) -> dict[int, Handout]:
        return self._select("until > ?", time.time())

    def latest(self, items: Iterable[int]) -> dict[int, Handout]:
        """Return the last handout of each of these items, even if it has expired."""
        return self._select(f"item {IN_LIST}", json.dumps(list(items)))

    def hand_out(
        self,
        items: Iterable[int],
        holder: str,
        how: str,
        seconds: float,
        most: int | None = None,
        sample: int | None = None,
    ) -> list[int]:
        """Reserve those of the items that are not settled, out or missing, and return them."""
        with self._log.changing(), self._log.reading() as state:
            out, settled = {*self.out(), *self._items.missing()}, state.settled()
            granted = list(islice((item for item in items if item not in out and item not in settled), most))
            handout = Handout(holder, how, time.time() + seconds, state.revision, sample, None)
            rows = ((item, *handout) for item in granted)
            self._database.many("INSERT OR REPLACE INTO handouts VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            return granted

    def renew(self, items: Iterable[int], holder: str, seconds: float) -> None:
        """Extend the holder's own handouts of those items that are unanswered."""
        with self._log.changing(), self._log.reading() as state:
            rows = ((time.time() + seconds, item, holder) for item in set(items) - state.settled())
            self._database.many("UPDATE handouts SET until = ? WHERE item = ? AND holder = ?", rows)

    def note_suggested(self, items: Iterable[int], suggested: set[int]) -> None:
        rows = [(item in suggested, item) for item in items]
        self._database.many("UPDATE handouts SET suggested = ? WHERE item = ?", rows)

    def release(self, items: Iterable[int]) -> None:
        """End these handouts. Their rows stay, so that a late answer is still known as, say, part of an audit."""
        wanted = json.dumps(list(items))
        self._database.write(f"UPDATE handouts SET until = 0 WHERE item {IN_LIST} AND until > 0", wanted)

    def release_from(self, holder: str, items: Iterable[int] | None = None) -> None:
        """Take back all that a holder has, or those of the items that it has."""
        held = {item for item, handout in self.out().items() if handout.holder == holder}
        self.release(held if items is None else held.intersection(items))

    def returned(self) -> set[int]:
        """The items that went out, and came back with no person's answer."""
        with self._log.reading() as state:
            back, answers = self._select("until <= ?", time.time()).items(), state.answers
            return {item for item, one in back if item not in answers or answers[item].seq <= (one.seen or 0)}

    def _select(self, where: str, parameter: object) -> dict[int, Handout]:
        rows = self._database.rows(f"SELECT item, {', '.join(Handout._fields)} FROM handouts WHERE {where}", parameter)
        return {row[0]: Handout._make(row[1:]) for row in rows}
