"""Opening a SQLite file safely, for many processes and threads."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fewlabel.errors import FewlabelError, StorageError

LOCK_WAIT_SECONDS = 120
IN_LIST = "IN (SELECT value FROM json_each(?))"  # The list is passed as JSON, so it can have any length.
ADVICE = {
    "SQLITE_FULL": "The disk is full. Free some space and try again.",
    "SQLITE_IOERR": "The disk may be full or failing.",
    "SQLITE_READONLY": "The file or its folder is read-only. Copy it somewhere writable.",
    "SQLITE_CANTOPEN": "Check that the file and its folder can be read and written.",
    "SQLITE_BUSY": "Another process is holding it. Try again when that has finished.",
    "SQLITE_CORRUPT": "The file is damaged. Restore it from a copy.",
    "SQLITE_NOTADB": "The file is damaged. Restore it from a copy.",
}


class Database:
    """A connection that uses the rollback journal, not WAL, so the file is always whole and can be copied alone."""

    def __init__(self, path: Path, application_id: int, version: int, schema: str = "") -> None:
        """With a `schema`, set up a new file. Otherwise check that the file is ours, and not from a later release."""
        self.path = path
        self.lock = threading.RLock()
        self._refusal = ""
        with self._guarded():
            # Even slashes are escaped, since SQLite refuses the host that `as_uri` makes of a Windows network path.
            address = f"file:{quote(bytes(path.resolve()), safe='')}?mode={'rwc' if schema else 'rw'}"
            self._connection = sqlite3.connect(
                address, timeout=LOCK_WAIT_SECONDS, uri=True, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = EXTRA")
            self._connection.execute("PRAGMA cache_size = -131072")  # This many KiB hold the index of millions of ids.
            if schema:
                header = f"PRAGMA application_id = {application_id}; PRAGMA user_version = {version}"
                self._connection.executescript(f"BEGIN; {schema}; {header}; COMMIT")
        if self.value("PRAGMA application_id") != application_id:
            raise FewlabelError(f"{path} is damaged, or is not the kind of file that this command works on.")
        if self.version > version:
            problem = f"{path} has format {self.version}, and this fewlabel reads up to {version}."
            raise FewlabelError(f"{problem} Upgrade fewlabel; the file is untouched.")

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def require_json(self) -> None:
        """Before release 3.38, SQLite has its JSON functions only if whoever built it asked for them."""
        try:
            self.rows("SELECT json_array()")
        except sqlite3.OperationalError as error:
            problem = f"This Python has SQLite {sqlite3.sqlite_version}, built without its JSON functions."
            raise FewlabelError(f"{problem} Use a Python with SQLite 3.38 or later.") from error

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        with self._guarded():
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def write(self, sql: str, *parameters: Any) -> Any:
        with self.transaction():
            return self.value(sql, *parameters)

    def insert(self, sql: str, *parameters: Any) -> int:
        """Insert one row, and return its number. `RETURNING` would need SQLite 3.35, which Debian 11 lacks."""
        with self.transaction():
            self.rows(sql, *parameters)
            return int(self.value("SELECT last_insert_rowid()"))

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all changes or none, with no other writer in between. They are on disk when the outermost block ends."""
        if self._refusal:
            raise StorageError(self._refusal)
        with self._guarded():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    @contextmanager
    def as_private_copy(self, reason: StorageError) -> Iterator[None]:
        """Go on with a temporary copy of the file. After the block, any change is refused for this reason."""
        with self._guarded():
            copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            self._connection.backup(copy)
            self._connection.close()
            self._connection = copy
            yield
            self._refusal = str(reason)

    def close(self) -> None:
        self._connection.close()

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                primary_code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
                if advice := ADVICE.get(primary_code):
                    raise StorageError(f"Could not use {self.path}: {error}. {advice} Nothing was changed.") from error
                raise
