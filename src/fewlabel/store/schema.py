"""The tables of a project file. docs/format.md describes them."""

APPLICATION_ID = 0x4665774C  # "FewL"
FORMAT_VERSION = 5
# These are the statements that make each table.
TABLES = {
    "settings": ["CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)"],
    "sources": ["CREATE TABLE sources (start INTEGER PRIMARY KEY, about TEXT NOT NULL)"],
    "pages": [
        """CREATE TABLE pages (
            start INTEGER PRIMARY KEY, count INTEGER NOT NULL, digests BLOB, contents BLOB, cells BLOB
        )"""
    ],
    "ids": ["CREATE TABLE ids (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE)"],
    "pictures": [
        "CREATE TABLE pictures (position INTEGER PRIMARY KEY, digest BLOB, stamp TEXT, thumbnail BLOB)",
        "CREATE INDEX missing_pictures ON pictures (position) WHERE stamp = ''",
    ],
    "classes": ["CREATE TABLE classes (id INTEGER PRIMARY KEY, name TEXT NOT NULL)"],
    "actions": [
        """CREATE TABLE actions (
            id INTEGER PRIMARY KEY, at REAL NOT NULL, who TEXT NOT NULL, token TEXT UNIQUE, note TEXT
        )"""
    ],
    "events": [
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY, action INTEGER NOT NULL, kind TEXT NOT NULL, item INTEGER, value TEXT,
            class_id INTEGER, previous TEXT, merged_into INTEGER, who TEXT NOT NULL, source TEXT NOT NULL, how TEXT,
            suggested INTEGER, sample INTEGER, seen INTEGER, settles INTEGER NOT NULL, reference TEXT,
            confidence REAL, class_ids TEXT, unseen TEXT
        )""",
        "CREATE INDEX undos ON events (seq) WHERE kind IN ('undo', 'redo')",
        "CREATE INDEX actions_events ON events (action)",
        "CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END",
        "CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END",
    ],
    "handouts": [
        """CREATE TABLE handouts (
            item INTEGER PRIMARY KEY, holder TEXT NOT NULL, how TEXT NOT NULL, until REAL NOT NULL,
            seen INTEGER, sample INTEGER, suggested INTEGER
        )"""
    ],
    "audits": ["CREATE TABLE audits (action INTEGER PRIMARY KEY, arrays BLOB NOT NULL)"],
    "exports": [
        """CREATE TABLE exports (
            id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, revision INTEGER NOT NULL,
            answers BLOB NOT NULL, verdicts BLOB NOT NULL
        )"""
    ],
    "batches": ["CREATE TABLE batches (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, suggestions TEXT NOT NULL)"],
    "sheets": [
        """CREATE TABLE sheets (
            id INTEGER PRIMARY KEY, path TEXT, digest BLOB, modified INTEGER, kind TEXT NOT NULL, origin INTEGER,
            cells TEXT NOT NULL, who TEXT NOT NULL, source TEXT, action INTEGER, is_spent INTEGER NOT NULL
        )"""
    ],
}
SCHEMA = ";".join(statement for statements in TABLES.values() for statement in statements)
