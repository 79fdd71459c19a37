"""The append-only log of events."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple, get_args

from fewlabel.store.classes import Classes
from fewlabel.store.database import IN_LIST, Database
from fewlabel.store.events import PERSON, VOTES, Event, PictureKind, SampleKind
from fewlabel.store.state import State

COLUMNS = ", ".join(Event._fields)
# These events are not a person's work on the labels, so they are neither listed nor undone.
BOOKKEEPING = (
    "undo",
    "redo",
    "unreadable",
    "split_class",
    "allow_several",
    *get_args(SampleKind),
    *get_args(PictureKind),
)


class Action(NamedTuple):
    id: int
    at: float
    who: str
    note: str | None  # Where its answers came from, such as a file's name.


class Entry(NamedTuple):
    seq: int
    action: Action
    undone: bool
    event: Event


class Log:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._working, self._frozen = State(), State()

    @property
    def revision(self) -> int:
        """A number that rises with every change, by any process."""
        return int(self._database.value("SELECT coalesce(max(seq), 0) FROM events"))

    @contextmanager
    def reading(self) -> Iterator[State]:
        """Lend the present state for a short look. New events change it in place, so no part of it may be kept."""
        with self._database.lock:
            if (latest := self.revision) != self._working.revision:
                # If the replay is interrupted, the next one starts afresh.
                state, self._working = self._working, State()
                self._working = self._replay(State() if self.has_undos_after(state.revision) else state, latest)
            yield self._working

    def state(self) -> State:
        """Return a copy of the present state, which never changes. All readers of one revision share it."""
        with self.reading() as state:
            if self._frozen.revision != state.revision:
                self._frozen = state.copy()
            return self._frozen

    def classes(self) -> Classes:
        with self.reading() as state:
            return copy(state.classes)

    def state_at(self, revision: int) -> State:
        return self._replay(State(), revision)

    def _replay(self, state: State, end: int) -> State:
        undone = self.undone(end)
        state.classes.names = dict(self._database.rows("SELECT id, name FROM classes")) | state.classes.names
        query = f"SELECT seq, action, {COLUMNS} FROM events WHERE seq > ? AND seq <= ? ORDER BY seq"
        for row in self._database.rows(query, state.revision, end):
            if row[1] not in undone:
                state.apply(Event._make(row[2:]), action=row[1], seq=row[0])
        state.revision = end
        return state

    def undone(self, revision: int | None = None) -> dict[int, str]:
        """The actions that are taken back, in the order in which that happened, and who took each back."""
        undone: dict[int, str] = {}
        query = "SELECT kind, value, who FROM events WHERE kind IN ('undo', 'redo') AND seq <= ? ORDER BY seq"
        for kind, action, who in self._database.rows(query, self.revision if revision is None else revision):
            undone.pop(int(action), None)
            if kind == "undo":
                undone[int(action)] = who
        return undone

    @contextmanager
    def changing(self) -> Iterator[None]:
        """A transaction in which the state can be read, checked and added to."""
        # The lock outlasts a rollback, so that no other thread sees a state with the events that were rolled back.
        with self._database.lock:
            before = self._working.revision
            try:
                with self._database.transaction():
                    yield
            except BaseException:
                if self._working.revision != before:
                    self._working, self._frozen = State(), State()
                raise

    def append(self, events: Sequence[Event], who: str, token: str | None = None, note: str | None = None) -> int:
        """Record one action, and return its number. An action whose `token` is known is not recorded again."""
        with self.changing():
            if (known := self.action_of(token)) is not None:
                return known
            insert = "INSERT INTO actions (at, who, token, note) VALUES (?, ?, ?, ?)"
            action = self._database.insert(insert, time.time(), who, token, note)
            rows = ((action, *(event if event.who else event._replace(who=who))) for event in events)
            self._database.many(f"INSERT INTO events (action, {COLUMNS}) VALUES (?{', ?' * len(Event._fields)})", rows)
            return action

    def new_class(self, name: str) -> int:
        """Make an id for a class, which comes into use with the first event that names it."""
        return self._database.insert("INSERT INTO classes (name) VALUES (?)", name)

    def action_of(self, token: str | None) -> int | None:
        action: int | None = self._database.value("SELECT id FROM actions WHERE token = ?", token)
        return action

    def last_undoable(self, who: str) -> int | None:
        where = f"actions.who = ? AND kind NOT IN {BOOKKEEPING} AND action NOT {IN_LIST}"
        query = f"SELECT action FROM events JOIN actions ON actions.id = action WHERE {where} ORDER BY seq DESC LIMIT 1"
        action: int | None = self._database.value(query, who, json.dumps(list(self.undone())))
        return action

    def names_changed_since(self, revision: int) -> bool:
        query = "SELECT 1 FROM events WHERE seq > ? AND kind IN ('rename', 'undo', 'redo')"
        return bool(self._database.value(query, revision))

    def has_undos_after(self, revision: int) -> bool:
        return bool(self._database.value("SELECT 1 FROM events WHERE kind IN ('undo', 'redo') AND seq > ?", revision))

    def has_votes_after(self, revision: int) -> bool:
        return bool(self._database.value(f"SELECT 1 FROM events WHERE seq > ? AND kind IN {VOTES}", revision))

    def was_ever_answered(self, audit: int) -> bool:
        """Whether anyone has answered an item of this audit, even if that was undone."""
        drawn = "SELECT item FROM events WHERE action > ?1 AND sample = ?1"
        query = f"SELECT 1 FROM events WHERE action > ?1 AND source = ?2 AND kind IN {VOTES} AND item IN ({drawn})"
        return bool(self._database.value(f"{query} LIMIT 1", audit, PERSON))

    def departures(self) -> list[tuple[int, str, bytes, int | None]]:
        """Each replaced picture, oldest first: its item, digest and thumbnail, and the replacement before it."""
        query = "SELECT item, value, previous, seen FROM events WHERE kind = 'content_left' ORDER BY seq"
        return [(item, digest, bytes.fromhex(small), seen) for item, digest, small, seen in self._database.rows(query)]

    def restored_classes(self) -> list[tuple[int, int]]:
        """Each merge or deletion that is undone, as its action and that of its last undo."""
        rows = self._database.rows(
            "SELECT change.action, max(undo.action) FROM events AS undo "
            "JOIN events AS change ON change.action = CAST(undo.value AS INTEGER) "
            "WHERE undo.kind IN ('undo', 'redo') AND (change.kind = 'delete_class' OR change.merged_into NOT NULL) "
            "GROUP BY change.action"
        )
        undone = self.undone() if rows else {}
        return [(change, undo) for change, undo in rows if change in undone]

    def entries(
        self, *, item: int | None = None, action: int | None = None, limit: int = -1, offset: int = 0
    ) -> list[Entry]:
        """List what people did, newest first."""
        where = f"kind NOT IN {BOOKKEEPING} AND (?1 IS NULL OR item = ?1) AND {'action =' if action else 'NULL IS'} ?2"
        return self._select(f"{where} ORDER BY seq DESC LIMIT ?3 OFFSET ?4", item, action, limit, offset)

    def votes_on(self, items: Iterable[int]) -> list[Entry]:
        """Every vote that was ever given on these items, oldest first."""
        return self._select(f"kind IN {VOTES} AND item {IN_LIST} ORDER BY seq", json.dumps(list(items)))

    def _select(self, where: str, *parameters: object) -> list[Entry]:
        fields, undone = ", ".join(f"events.{name}" for name in Event._fields), self.undone()
        query = f"SELECT seq, action, at, actions.who, note, {fields} FROM events JOIN actions ON actions.id = action"
        rows = self._database.rows(f"{query} WHERE {where}", *parameters)
        return [Entry(row[0], Action._make(row[1:5]), row[1] in undone, Event._make(row[5:])) for row in rows]
