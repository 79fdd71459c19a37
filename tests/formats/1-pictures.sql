-- A project as release 0.2.0 stored it, dumped by SQLite. Never edit this file.
BEGIN TRANSACTION;
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, who TEXT NOT NULL, source TEXT NOT NULL, token TEXT UNIQUE
);
INSERT INTO "actions" VALUES(1,1.79891405117262625701e+09,'first','person',NULL);
CREATE TABLE audits (action INTEGER PRIMARY KEY, arrays BLOB NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, action INTEGER NOT NULL, kind TEXT NOT NULL,
    item INTEGER, value TEXT, previous TEXT, how TEXT
);
INSERT INTO "events" VALUES(1,1,'label',0,'dark',NULL,'import');
INSERT INTO "events" VALUES(2,1,'label',1,'red',NULL,'import');
CREATE TABLE handouts (item INTEGER PRIMARY KEY, holder TEXT NOT NULL, how TEXT NOT NULL, until REAL NOT NULL);
CREATE TABLE items (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, source INTEGER NOT NULL, cells TEXT, content TEXT
);
INSERT INTO "items" VALUES(0,'0.png',0,'["0.png",""]','"0.png"');
INSERT INTO "items" VALUES(1,'1.png',0,'["1.png",""]','"1.png"');
INSERT INTO "items" VALUES(2,'2.png',0,'["2.png",""]','"2.png"');
INSERT INTO "items" VALUES(3,'3.png',0,'["3.png",""]','"3.png"');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('layout','{"kind": "images", "columns": [], "numeric": [], "id": null, "label": null}');
INSERT INTO "settings" VALUES('encoder','{"name": "pixels", "width": 432}');
INSERT INTO "settings" VALUES('wishes','{"name": "pixels"}');
INSERT INTO "settings" VALUES('classes','[]');
INSERT INTO "settings" VALUES('task','"classification"');
INSERT INTO "settings" VALUES('head','"auto"');
INSERT INTO "settings" VALUES('strategy','"auto"');
INSERT INTO "settings" VALUES('seed','0');
INSERT INTO "settings" VALUES('comparison','null');
INSERT INTO "settings" VALUES('salt','191231147128617');
CREATE TABLE sources (start INTEGER PRIMARY KEY, path TEXT, relative_path TEXT, fingerprint TEXT, columns TEXT);
INSERT INTO "sources" VALUES(0,'"/nowhere/pictures"','"../pictures"','"cec4151f5595d7918f35f64f7c494c847b7872243bfe5b78a2f84c55203ce694"','["path", "folder"]');
CREATE INDEX undos ON events (seq) WHERE kind = 'undo';
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
COMMIT;
PRAGMA application_id = 1181054796;
PRAGMA user_version = 1;
