"""Packing the items of formats 1 and 2, which had a row of SQL each, into pages."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.store.database import Database
from fewlabel.store.digests import content_digests, digest_column, feature_digests
from fewlabel.store.items import Arrivals, Items, Origin
from fewlabel.store.origins import locate_features
from fewlabel.store.schema import TABLES
from fewlabel.tables import Layout, Source
from fewlabel.tables.batches import BATCH_ROWS, Batches
from fewlabel.tables.features import NO_ROW
from fewlabel.tables.polars import pl
from fewlabel.tables.schema.styles import settle, surveys_of

PLAIN_TEXT = (".csv", ".tsv", ".txt", "")


def pack_items(database: Database, folder: Path) -> None:
    old = [Origin(start, *map(json.loads, rest)) for start, *rest in database.rows("SELECT * FROM sources ORDER BY 1")]
    ends = [*(origin.start for origin in old[1:]), database.value("SELECT count(*) FROM items")]
    layout = Layout(**json.loads(database.value("SELECT value FROM settings WHERE name = 'layout'")))
    has_own_ids = layout.id or database.value("SELECT EXISTS (SELECT 1 FROM items WHERE id != CAST(position AS TEXT))")
    database.rows("DROP TABLE sources")
    for statement in (statement for table in ("sources", "pages", "ids", "pictures") for statement in TABLES[table]):
        database.rows(statement)
    for origin, end in zip(old, ends, strict=True):
        span = range(origin.start, end)
        source = Source(origin.columns, Batches.of(_values(database, "cells", span), len(origin.columns)))
        if layout.kind != "features":
            is_plain_text = origin.path is not None and Path(origin.path).suffix.lower() in PLAIN_TEXT
            origin = replace(origin, fingerprint=source.fingerprint(), is_plain_text=is_plain_text)
        stored = _values(database, "content", span)
        contents = Batches.of(stored, len(layout.columns)) if layout.kind == "table" else list(stored)
        Items(database).append(origin, Arrivals(source, contents, _digests(layout, origin, contents, folder), None))
        if not origin.start:
            _settle_styles(database, source, layout)
    if has_own_ids:
        database.rows("INSERT INTO ids SELECT position, id FROM items")
    if database.version == 2 and (layout.kind == "images" or layout.image):
        database.rows("INSERT INTO pictures SELECT position, digest, stamp, thumbnail FROM items")
    database.rows("DROP TABLE items")


def _values(database: Database, column: str, span: range) -> Iterator[Any]:
    for start in span[::BATCH_ROWS]:
        query = f"SELECT {column} FROM items WHERE position >= ? AND position < ? ORDER BY position"
        rows = database.rows(query, start, min(start + BATCH_ROWS, span.stop))
        yield from json.loads(f"[{','.join(text for (text,) in rows)}]")


def _digests(layout: Layout, origin: Origin, contents: Sequence[Any], folder: Path) -> Any:
    """Pictures get their digests when next looked at. Features that are out of reach get none."""
    if layout.kind == "features":
        with suppress(FewlabelError):
            digests = feature_digests(locate_features(origin, folder))
            return digests.gather(pl.Series(contents).replace(NO_ROW, None))
    return digest_column([None] * len(contents)) if layout.kind in ("features", "images") else content_digests(contents)


def _settle_styles(database: Database, first: Source, layout: Layout) -> None:
    """These formats did not store how numbers and dates were written, but the first source still shows it."""
    surveys, styles = surveys_of(first, layout.numeric), {}
    for name in layout.numeric:
        with suppress(FewlabelError):
            styles[name] = asdict(settle(first, name, surveys, {}))
    database.rows(
        "UPDATE settings SET value = ? WHERE name = 'layout'", json.dumps(asdict(replace(layout, styles=styles)))
    )
