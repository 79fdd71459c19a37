"""What the project remembers of tables that went out or came back, so that it can tell later what a person changed."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabel.store.database import Database
from fewlabel.tables import as_text
from fewlabel.tasks.predictions import Predictions

# A table begins as one of these. A list is a table that fewlabel did not write.
EXPORT, BATCH, PREDICTIONS, LIST = "export", "batch", "predictions", "list"


@dataclass(frozen=True)
class Export:
    """The labels that an export showed."""

    revision: int
    given: dict[int, tuple[str | None, str]]  # The label and the source of each item that had an answer.
    predictions: Predictions
    id: int | None = None

    def shown_labels(self, positions: list[int]) -> list[str]:
        predicted = zip(positions, self.predictions.at(np.array(positions, int)).labels(), strict=True)
        return [as_text(self.given[item][0] if item in self.given else label) for item, label in predicted]


class Batch(NamedTuple):
    """A list of questions."""

    id: int
    revision: int
    suggestions: dict[int, str]  # The suggestion for each item, which is empty if the batch showed none.


class Sheet(NamedTuple):
    """One version of a file, as the project wrote it or was told it."""

    path: str | None
    digest: bytes | None  # The digest of the file's bytes.
    modified: int | None
    kind: str
    origin: int | None  # The number of its export or batch.
    cells: dict[int, str]  # The labels that a person had typed into it, by item.
    who: str
    source: str | None = None  # This is None for a file that the project wrote.
    action: int | None = None
    is_spent: bool = True  # Whether the project has all the work that is in it.


class Sheets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save_export(self, export: Export) -> int:
        """Return the export's number. One that equals an earlier export is not stored again."""
        answers = json.dumps({"classes": export.predictions.classes, "given": list(export.given.items())}).encode()
        predictions = export.predictions.to_bytes()
        digest = hashlib.sha256(b"%d" % export.revision + answers + hashlib.sha256(predictions).digest()).digest()
        packed = zlib.compress(answers, 1), zlib.compress(predictions, 1)
        with self._database.transaction():
            insert = "INSERT OR IGNORE INTO exports VALUES (NULL, ?, ?, ?, ?)"
            self._database.rows(insert, digest, export.revision, *packed)
            return int(self._database.value("SELECT id FROM exports WHERE digest = ?", digest))

    def exports(self, kind: type[Predictions]) -> Iterator[Export]:
        """Yield the exports newest first, and one at a time, since each can be large."""
        for (number,) in self._database.rows("SELECT id FROM exports ORDER BY id DESC"):
            query = "SELECT revision, answers, verdicts FROM exports WHERE id = ?"
            revision, answers, packed = self._database.rows(query, number)[0]
            about = json.loads(zlib.decompress(answers))
            given = {item: (label, source) for item, (label, source) in about["given"]}
            yield Export(revision, given, kind.from_bytes(zlib.decompress(packed), about["classes"]), number)

    def save_batch(self, revision: int, suggestions: dict[int, str]) -> int:
        insert = "INSERT INTO batches VALUES (NULL, ?, ?)"
        return self._database.insert(insert, revision, json.dumps(list(suggestions.items())))

    def batches(self) -> list[Batch]:
        rows = self._database.rows("SELECT id, revision, suggestions FROM batches ORDER BY id")
        return [Batch(number, revision, dict(json.loads(suggestions))) for number, revision, suggestions in rows]

    def save(self, sheet: Sheet) -> None:
        row = sheet._asdict() | {"path": json.dumps(sheet.path), "cells": json.dumps(list(sheet.cells.items()))}
        self._database.write(f"INSERT INTO sheets VALUES (NULL{', ?' * len(row)})", *row.values())

    def at(self, path: str | None) -> list[Sheet]:
        return self._select("path = ?", json.dumps(path)) if path else []

    def with_digest(self, digest: bytes | None) -> list[Sheet]:
        return self._select("digest = ?", digest)

    def versions(self, kind: str, origin: int | None) -> list[Sheet]:
        """The sheets that began as this export or batch or, with no origin, all of the kind that have none."""
        return self._select("kind = ? AND origin IS ?", kind, origin)

    def _select(self, where: str, *parameters: object) -> list[Sheet]:
        """Return the matching sheets, oldest first."""
        query = f"SELECT {', '.join(Sheet._fields)} FROM sheets WHERE {where} ORDER BY id"
        stored = self._database.rows(query, *parameters)
        return [Sheet._make(row)._replace(path=json.loads(row[0]), cells=dict(json.loads(row[5]))) for row in stored]
