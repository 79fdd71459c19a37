"""The one file of value in a project. docs/format.md describes it."""

import json
from pathlib import Path
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError
from fewlabel.store.database import Database
from fewlabel.store.items import Items
from fewlabel.store.log import Log

FILE_NAME = "project.sqlite"
APPLICATION_ID = 0x4665774C  # "FewL"
FORMAT_VERSION = 1
SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sources (start INTEGER PRIMARY KEY, path TEXT, relative_path TEXT, fingerprint TEXT, columns TEXT);
CREATE TABLE items (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, source INTEGER NOT NULL, cells TEXT, content TEXT
);
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, who TEXT NOT NULL, source TEXT NOT NULL, token TEXT UNIQUE
);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, action INTEGER NOT NULL, kind TEXT NOT NULL,
    item INTEGER, value TEXT, previous TEXT, how TEXT
);
CREATE INDEX undos ON events (seq) WHERE kind = 'undo';
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TABLE handouts (item INTEGER PRIMARY KEY, holder TEXT NOT NULL, how TEXT NOT NULL, until REAL NOT NULL);
CREATE TABLE audits (action INTEGER PRIMARY KEY, arrays BLOB NOT NULL)
"""


class ProjectFile:
    def __init__(self, path: Path, new: bool = False) -> None:
        if not new and not path.is_file():
            raise FewlabelError(f"{path.parent} is not a fewlabel project. Make one with: fewlabel init PROJECT SOURCE")
        self.database = Database(path, APPLICATION_ID, FORMAT_VERSION, SCHEMA if new else "")
        self.items, self.log = Items(self.database), Log(self.database)
        self._audit: tuple[int, dict[str, Array]] | None = None

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.database.rows("SELECT name, value FROM settings")}

    def configure(self, **settings: Any) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self.database.many("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def save_audit(self, action: int, arrays: dict[str, Array]) -> None:
        from safetensors.numpy import save

        self.database.rows("INSERT INTO audits VALUES (?, ?)", action, save(arrays))

    def audit_arrays(self, action: int) -> dict[str, Array]:
        from safetensors.numpy import load

        if not (audit := self._audit) or audit[0] != action:
            audit = self._audit = (
                action,
                load(self.database.value("SELECT arrays FROM audits WHERE action = ?", action)),
            )
        return audit[1]
