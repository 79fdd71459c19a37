"""Bringing an older project up to today's format, with the same labels, classes and history."""

import json
import re
from pathlib import Path

from fewlabel.store.database import Database
from fewlabel.store.events import PERSON, Event
from fewlabel.store.log import COLUMNS, Log
from fewlabel.store.packing import pack_items
from fewlabel.store.schema import FORMAT_VERSION, TABLES
from fewlabel.store.sheets import LIST, Sheet, Sheets
from fewlabel.tables.label_studio import Reference, moment

REBUILT = ("actions", "events", "handouts")
NEW_EVENT_COLUMNS = {"confidence REAL": 4, "class_ids TEXT": 5, "unseen TEXT": 5}  # With its first format.
# Format 1 kept a Label Studio annotation's number and time at the end of its action's token.
ANNOTATION_TOKEN = re.compile(r"(?:version='|^\S+ \d+ )(\S+) (.+?)(?:'\))?$")


def migrate(database: Database, folder: Path) -> None:
    with database.transaction():
        if database.version == FORMAT_VERSION:  # Another process has migrated the file meanwhile.
            return
        if database.version == 1:
            _convert_log(database)
        else:
            for column, version in NEW_EVENT_COLUMNS.items():
                if database.version < version:
                    database.rows(f"ALTER TABLE events ADD COLUMN {column}")
        if database.version < 3:
            pack_items(database, folder)
        database.rows(f"PRAGMA user_version = {FORMAT_VERSION}")


def _convert_log(database: Database) -> None:
    for statement in ("DROP INDEX undos", "DROP TRIGGER no_update", "DROP TRIGGER no_delete"):
        database.rows(statement)
    for table in REBUILT:
        database.rows(f"ALTER TABLE {table} RENAME TO old_{table}")
    for table in (*REBUILT, "classes", "exports", "batches", "sheets"):
        for statement in TABLES[table]:
            database.rows(statement)
    database.rows("INSERT INTO actions SELECT id, at, who, token, NULL FROM old_actions")
    sample = "CASE how WHEN 'audit' THEN (SELECT max(action) FROM audits) END"
    database.rows(f"INSERT INTO handouts SELECT *, NULL, {sample}, NULL FROM old_handouts")
    _convert_events(database)
    _remember_lists(database)
    for table in REBUILT:
        database.rows(f"DROP TABLE old_{table}")


def _convert_events(database: Database) -> None:
    undone = {int(action) for (action,) in database.rows("SELECT value FROM old_events WHERE kind = 'undo'")}
    classes, audit, converted = _ClassIds(Log(database)), None, []
    columns = "seq, action, kind, item, value, previous, how, who, source, token"
    query = f"SELECT {columns} FROM old_events JOIN old_actions ON old_actions.id = action ORDER BY seq"
    for seq, action, kind, item, value, previous, how, who, source, token in database.rows(query):
        audit = action if kind == "audit" else audit
        sample = audit if how == "audit" and source == PERSON else None
        reference = _reference(token) if who.startswith("Label Studio") else None
        event = Event(kind, item, value, previous=previous, who=who, source=source, how=how, sample=sample)
        # In format 1, every second look settled its item.
        event = event._replace(settles=how == "review", reference=reference)
        converted.append((seq, action, *classes.fill_in(event, action in undone)))
    database.many(f"INSERT INTO events (seq, action, {COLUMNS}) VALUES (?, ?{', ?' * len(Event._fields)})", converted)


def _remember_lists(database: Database) -> None:
    """Format 1 kept no record of the files that it was told. An action with several answers may have been one."""
    for action, who, source, cells in database.rows(
        "SELECT action, who, source, json_group_array(json_array(item, value)) FROM events "
        "WHERE kind IN ('label', 'number') GROUP BY action HAVING count(*) > 1"
    ):
        Sheets(database).save(Sheet(None, None, None, LIST, None, dict(json.loads(cells)), who, source, action))


def _reference(token: str | None) -> str | None:
    parts = ANNOTATION_TOKEN.search(token or "")
    return Reference(parts[1], None, moment(parts[2])).to_json() if parts else None


class _ClassIds:
    """The ids for class names, which follow each name through the log as format 1 did, so that no label changes."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._ids: dict[str, int] = {}
        self._in_use: set[str] = set()
        self._undone_names: dict[str, int] = {}

    def fill_in(self, event: Event, is_undone: bool) -> Event:
        name, old = event.value or "", event.previous or ""
        if event.kind in ("label", "add_class"):
            if not is_undone:
                self._in_use.add(name)
            return event._replace(class_id=self._id(name))
        if event.kind == "delete_class":
            if not is_undone:
                self._in_use.discard(old)
            return event._replace(class_id=self._id(old))
        if event.kind == "rename":
            merged_into = self._id(name) if name != old and name in self._in_use else None
            return event._replace(class_id=self._rename(old, name, is_undone), merged_into=merged_into)
        if event.kind == "audit":
            # An audit may know a class by a name that was undone afterwards.
            renamed = {known: id for known, id in self._undone_names.items() if known not in self._in_use}
            return event._replace(value=json.dumps([renamed.get(one) or self._id(one) for one in json.loads(name)]))
        return event

    def _rename(self, old: str, new: str, is_undone: bool) -> int:
        class_id = self._id(old)
        if is_undone:
            self._undone_names[new] = class_id
        elif new != old:
            del self._ids[old]
            if new not in self._in_use:
                self._ids[new] = class_id
            if old in self._in_use:
                self._in_use = self._in_use - {old} | {new}
        return class_id

    def _id(self, name: str) -> int:
        if name not in self._ids:
            self._ids[name] = self._log.new_class(name)
        return self._ids[name]
