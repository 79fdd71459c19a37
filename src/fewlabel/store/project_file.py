"""The one file of value in a project. docs/format.md describes it."""

import json
from pathlib import Path
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError, StorageError
from fewlabel.store.database import Database
from fewlabel.store.handouts import Handouts
from fewlabel.store.items import Items
from fewlabel.store.log import Log
from fewlabel.store.migration import migrate
from fewlabel.store.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA
from fewlabel.store.sheets import Sheets

FILE_NAME = "project.sqlite"


class ProjectFile:
    def __init__(self, path: Path, new: bool = False) -> None:
        if not new and not path.is_file():
            raise FewlabelError(f"{path.parent} is not a fewlabel project. Make one with: fewlabel init PROJECT SOURCE")
        self.database = Database(path, APPLICATION_ID, FORMAT_VERSION, SCHEMA if new else "")
        if self.database.version < FORMAT_VERSION:
            try:
                migrate(self.database, path.parent)
            except StorageError as error:  # A project on a read-only or full disk must still open, and export.
                with self.database.as_private_copy(error):
                    migrate(self.database, path.parent)
        self.items, self.log, self.sheets = Items(self.database), Log(self.database), Sheets(self.database)
        self.handouts = Handouts(self.database, self.log, self.items)
        self._audit: tuple[int, dict[str, Array]] | None = None

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.database.rows("SELECT name, value FROM settings")}

    def setting(self, name: str) -> Any:
        return json.loads(self.database.value("SELECT value FROM settings WHERE name = ?", name) or "null")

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
