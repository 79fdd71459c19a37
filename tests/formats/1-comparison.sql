-- A project as release 0.2.0 stored it, dumped by SQLite. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, who TEXT NOT NULL, source TEXT NOT NULL, token TEXT UNIQUE
);
INSERT INTO "actions" VALUES(1,1.79891405107508945467e+09,'first','person',NULL);
INSERT INTO "actions" VALUES(2,1.79891405108100175852e+09,'first','person',NULL);
CREATE TABLE audits (action INTEGER PRIMARY KEY, arrays BLOB NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, action INTEGER NOT NULL, kind TEXT NOT NULL,
    item INTEGER, value TEXT, previous TEXT, how TEXT
);
INSERT INTO "events" VALUES(1,1,'add_class',NULL,'ant',NULL,NULL);
INSERT INTO "events" VALUES(2,1,'add_class',NULL,'bee',NULL,NULL);
INSERT INTO "events" VALUES(3,1,'add_class',NULL,'cat',NULL,NULL);
INSERT INTO "events" VALUES(4,2,'label',2,'cat',NULL,'compare');
INSERT INTO "events" VALUES(5,2,'label',5,'cat',NULL,'compare');
INSERT INTO "events" VALUES(6,2,'label',11,'cat',NULL,'compare');
CREATE TABLE handouts (item INTEGER PRIMARY KEY, holder TEXT NOT NULL, how TEXT NOT NULL, until REAL NOT NULL);
INSERT INTO "handouts" VALUES(2,'first','compare',0.0);
INSERT INTO "handouts" VALUES(5,'first','compare',0.0);
INSERT INTO "handouts" VALUES(11,'first','compare',0.0);
CREATE TABLE items (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, source INTEGER NOT NULL, cells TEXT, content TEXT
);
INSERT INTO "items" VALUES(0,'0',0,'["item 0","ant","ant"]','"item 0"');
INSERT INTO "items" VALUES(1,'1',0,'["item 1","bee","bee"]','"item 1"');
INSERT INTO "items" VALUES(2,'2',0,'["item 2","cat","bee"]','"item 2"');
INSERT INTO "items" VALUES(3,'3',0,'["item 3","ant","ant"]','"item 3"');
INSERT INTO "items" VALUES(4,'4',0,'["item 4","bee","bee"]','"item 4"');
INSERT INTO "items" VALUES(5,'5',0,'["item 5","cat","bee"]','"item 5"');
INSERT INTO "items" VALUES(6,'6',0,'["item 6","ant","ant"]','"item 6"');
INSERT INTO "items" VALUES(7,'7',0,'["item 7","bee","bee"]','"item 7"');
INSERT INTO "items" VALUES(8,'8',0,'["item 8","cat","bee"]','"item 8"');
INSERT INTO "items" VALUES(9,'9',0,'["item 9","ant","ant"]','"item 9"');
INSERT INTO "items" VALUES(10,'10',0,'["item 10","bee","bee"]','"item 10"');
INSERT INTO "items" VALUES(11,'11',0,'["item 11","cat","bee"]','"item 11"');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('layout','{"kind": "text", "columns": ["text"], "numeric": [], "id": null, "label": null}');
INSERT INTO "settings" VALUES('encoder','{"name": "none"}');
INSERT INTO "settings" VALUES('wishes','{}');
INSERT INTO "settings" VALUES('classes','["ant", "bee", "cat"]');
INSERT INTO "settings" VALUES('task','"classification"');
INSERT INTO "settings" VALUES('head','"auto"');
INSERT INTO "settings" VALUES('strategy','"auto"');
INSERT INTO "settings" VALUES('seed','0');
INSERT INTO "settings" VALUES('comparison','{"candidates": ["a", "b"], "confidence": 0.95, "tolerance": 0.01}');
INSERT INTO "settings" VALUES('salt','113446430624510');
CREATE TABLE sources (start INTEGER PRIMARY KEY, path TEXT, relative_path TEXT, fingerprint TEXT, columns TEXT);
INSERT INTO "sources" VALUES(0,'null','null','"a3de150dc51b2f5734a8333e854c7c5df3862b8b62c398a9755b141975988fb1"','["text", "a", "b"]');
CREATE INDEX undos ON events (seq) WHERE kind = 'undo';
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
COMMIT;
PRAGMA application_id = 1181054796;
PRAGMA user_version = 1;
