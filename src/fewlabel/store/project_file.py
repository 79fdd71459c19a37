"""The SQLite file that holds all of a project but its cache. docs/format.md describes it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from safetensors.numpy import load, save

from fewlabel.errors import FewlabelError, StorageError
from fewlabel.records import flatten, rebuild
from fewlabel.store.database import Database
from fewlabel.store.handouts import Handouts
from fewlabel.store.items import Items
from fewlabel.store.log import Log
from fewlabel.store.migration import migrate
from fewlabel.store.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA
from fewlabel.store.sheets import Sheets
from fewlabel.tasks import task_named
from fewlabel.tasks.base import Task
from fewlabel.trust import Audit

FILE_NAME = "project.sqlite"


class ProjectFile:
    def __init__(self, path: Path, new: bool = False) -> None:
        if not new and not path.is_file():
            raise FewlabelError(f"{path.parent} is not a fewlabel project. Make one with: fewlabel init PROJECT SOURCE")
        self.folder = path.parent
        self.database = Database(path, APPLICATION_ID, FORMAT_VERSION, SCHEMA if new else "")
        self.database.require_json()
        if self.database.version < FORMAT_VERSION:
            try:
                migrate(self.database, self.folder)
            except StorageError as error:  # A project on a read-only or full disk must still open, and export.
                with self.database.as_private_copy(error):
                    migrate(self.database, self.folder)
        self.items, self.log, self.sheets = Items(self.database), Log(self.database), Sheets(self.database)
        self.handouts = Handouts(self.database, self.log, self.items)
        self._audits: dict[int, Audit] = {}
        self._derived: tuple[object, dict[object, Any]] = None, {}

    @property
    def task(self) -> Task:
        """The task as the project has it now, since another process may have changed it."""
        return task_named(self.setting("task"))

    @property
    def sought(self) -> str | None:
        """Today's name of the class that the project's goal is to find, if it is."""
        terms = self.setting("find")
        with self.log.reading() as state:
            return state.classes.label(terms["class_id"]) if terms else None

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.database.rows("SELECT name, value FROM settings")}

    def setting(self, name: str) -> Any:
        return json.loads(self.setting_text(name))

    def setting_text(self, name: str) -> str:
        return str(self.database.value("SELECT value FROM settings WHERE name = ?", name) or "null")

    def configure(self, **settings: Any) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self.database.many("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def save_audit(self, action: int, audit: Audit) -> None:
        self.database.rows("INSERT INTO audits VALUES (?, ?)", action, save(flatten(audit)))

    def audit(self, action: int) -> Audit:
        if action not in self._audits:
            arrays = load(self.database.value("SELECT arrays FROM audits WHERE action = ?", action))
            self._audits[action] = rebuild(Audit, arrays)
        return self._audits[action]

    def derived[Result](self, name: object, compute: Callable[[], Result]) -> Result:
        """Compute something from the log and the items only once, until either changes."""
        version, (known, results) = (self.log.revision, len(self.items), self.items.missing()), self._derived
        if version != known:
            self._derived = _, results = version, {}
        if name not in results:
            results[name] = compute()
        result: Result = results[name]
        return result
