"""The append-only log of events, and the record of which items are out with whom."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from fewlabel.store.database import Database
from fewlabel.store.ledger import PERSON, Event, Ledger

UNDONE = "SELECT CAST(value AS INTEGER) FROM events WHERE kind = 'undo'"
JOINED = "events JOIN actions ON actions.id = action"
EVENT = "kind, item, value, previous, how"


class Entry(NamedTuple):
    action: int
    at: float
    who: str
    source: str
    undone: bool
    event: Event


class Log:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ledger, self._seen = Ledger(), 0

    @property
    def revision(self) -> int:
        """Rises with every change, by any process."""
        return int(self._database.value("SELECT coalesce(max(seq), 0) FROM events"))

    def ledger(self) -> Ledger:
        """The present state. Only new events are replayed, unless one of them is an undo."""
        with self._database.lock:
            if (latest := self.revision) != self._seen:
                self._replay(latest)
            return self._ledger

    def _replay(self, latest: int) -> None:
        if self._database.value("SELECT 1 FROM events WHERE kind = 'undo' AND seq > ?", self._seen):
            self._seen, self._ledger = 0, Ledger()
        ledger = self._ledger.copy()  # readers may still hold the old one
        for who, source, action, *event in self._database.rows(
            f"SELECT who, source, action, {EVENT} FROM {JOINED} "
            f"WHERE seq > ?1 AND seq <= ?2 AND action NOT IN ({UNDONE} AND seq <= ?2) ORDER BY seq",
            self._seen,
            latest,
        ):
            ledger.apply(Event(*event), who, source, action)
        self._ledger, self._seen = ledger, latest

    @contextmanager
    def changing(self) -> Iterator[None]:
        """A transaction in which the ledger can be read, checked and added to."""
        state = self._seen, self._ledger
        try:
            with self._database.transaction():
                yield
        except BaseException:
            self._seen, self._ledger = state  # it may have read events that were rolled back
            raise

    def append(self, events: Sequence[Event], who: str, source: str = PERSON, token: str | None = None) -> int:
        """Record one action, and return its number. An action whose `token` is known is not recorded again."""
        with self._database.transaction():
            if (known := self.action_of(token)) is not None:
                return known
            action: int = self._database.value(
                "INSERT INTO actions (at, who, source, token) VALUES (?, ?, ?, ?) RETURNING id",
                *(time.time(), who, source, token),
            )
            self._database.many(
                f"INSERT INTO events (action, {EVENT}) VALUES (?, ?, ?, ?, ?, ?)",
                ((action, *event) for event in events),
            )
            self.release([event.item for event in events if event.item is not None])
            return action

    def action_of(self, token: str | None) -> int | None:
        return self._database.value("SELECT id FROM actions WHERE token = ?", token)  # type: ignore[no-any-return]

    def last_undoable(self, who: str) -> int | None:
        return self._database.value(  # type: ignore[no-any-return]
            f"SELECT action FROM {JOINED} WHERE who = ? AND kind NOT IN ('undo', 'audit') AND action NOT IN ({UNDONE}) "
            "ORDER BY seq DESC LIMIT 1",
            who,
        )

    def entries(
        self, *, item: int | None = None, action: int | None = None, limit: int = -1, offset: int = 0
    ) -> list[Entry]:
        """Events, newest first."""
        rows = self._database.rows(
            f"SELECT action, at, who, source, action IN ({UNDONE}), {EVENT} FROM {JOINED} "
            "WHERE kind NOT IN ('undo', 'audit') AND (?1 IS NULL OR item = ?1) AND (?2 IS NULL OR action = ?2) "
            "ORDER BY seq DESC LIMIT ?3 OFFSET ?4",
            *(item, action, limit, offset),
        )
        return [Entry(row[0], row[1], row[2], row[3], bool(row[4]), Event(*row[5:])) for row in rows]

    def handed_out(self) -> dict[int, tuple[str, str]]:
        """For each item that is out: its holder, and how it was chosen."""
        rows = self._database.rows("SELECT item, holder, how FROM handouts WHERE until > ?", time.time())
        return {item: (holder, how) for item, holder, how in rows}

    def hand_out(
        self, items: Iterable[int], holder: str, how: str, seconds: float, most: int | None = None
    ) -> list[int]:
        """Reserve those of the items that are neither answered nor out, and return them."""
        with self._database.transaction():
            out, answered = self.handed_out(), self.ledger().answers
            granted = list(islice((item for item in items if item not in out and item not in answered), most))
            rows = ((item, holder, how, time.time() + seconds) for item in granted)
            self._database.many("INSERT OR REPLACE INTO handouts VALUES (?, ?, ?, ?)", rows)
            return granted

    def release(self, items: Iterable[int]) -> None:
        """The rows stay, so that an answer that comes late is still known as, say, an audit's."""
        self._database.many("UPDATE handouts SET until = 0 WHERE item = ?", ((item,) for item in items))

    def ways_chosen(self) -> dict[int, str]:
        """How each item was chosen when it was last handed out."""
        return dict(self._database.rows("SELECT item, how FROM handouts"))

    def forget_handouts(self, how: str) -> None:
        self._database.rows("DELETE FROM handouts WHERE how = ?", how)
