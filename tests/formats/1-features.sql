-- A project as release 0.2.0 stored it, dumped by SQLite. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, who TEXT NOT NULL, source TEXT NOT NULL, token TEXT UNIQUE
);
INSERT INTO "actions" VALUES(1,1.79891405118465089792e+09,'first','person',NULL);
CREATE TABLE audits (action INTEGER PRIMARY KEY, arrays BLOB NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, action INTEGER NOT NULL, kind TEXT NOT NULL,
    item INTEGER, value TEXT, previous TEXT, how TEXT
);
INSERT INTO "events" VALUES(1,1,'label',0,'low',NULL,'import');
INSERT INTO "events" VALUES(2,1,'label',5,'high',NULL,'import');
CREATE TABLE handouts (item INTEGER PRIMARY KEY, holder TEXT NOT NULL, how TEXT NOT NULL, until REAL NOT NULL);
CREATE TABLE items (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, source INTEGER NOT NULL, cells TEXT, content TEXT
);
INSERT INTO "items" VALUES(0,'0',0,'[]','0');
INSERT INTO "items" VALUES(1,'1',0,'[]','1');
INSERT INTO "items" VALUES(2,'2',0,'[]','2');
INSERT INTO "items" VALUES(3,'3',0,'[]','3');
INSERT INTO "items" VALUES(4,'4',0,'[]','4');
INSERT INTO "items" VALUES(5,'5',0,'[]','5');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('layout','{"kind": "features", "columns": [], "numeric": [], "id": null, "label": null}');
INSERT INTO "settings" VALUES('encoder','{"width": 2, "name": "none"}');
INSERT INTO "settings" VALUES('wishes','{}');
INSERT INTO "settings" VALUES('classes','[]');
INSERT INTO "settings" VALUES('task','"classification"');
INSERT INTO "settings" VALUES('head','"auto"');
INSERT INTO "settings" VALUES('strategy','"auto"');
INSERT INTO "settings" VALUES('seed','0');
INSERT INTO "settings" VALUES('comparison','null');
INSERT INTO "settings" VALUES('salt','229170280069961');
CREATE TABLE sources (start INTEGER PRIMARY KEY, path TEXT, relative_path TEXT, fingerprint TEXT, columns TEXT);
INSERT INTO "sources" VALUES(0,'"/nowhere/x.npy"','"../x.npy"','"6a578ac6db2b2810727c5115cd37e35e92756d720c80dfb697eeb38580279963"','[]');
CREATE INDEX undos ON events (seq) WHERE kind = 'undo';
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
COMMIT;
PRAGMA application_id = 1181054796;
PRAGMA user_version = 1;
