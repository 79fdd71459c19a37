"""What earlier releases stored. Each `.json` file has what release 0.2.0 said of the project beside it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_label_studio import annotation

from fewlabel import Project
from fewlabel.errors import StorageError
from fewlabel.project import Predictor

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def stored(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(12.0).reshape(6, 2))
    (tmp_path / "pictures").mkdir()
    for number in range(4):
        Image.new("RGB", (4, 4), (250 * (number % 2), 10 * number, 0)).save(tmp_path / f"pictures/{number}.png")

    def restore(name):
        (tmp_path / "old").mkdir()
        with closing(sqlite3.connect(tmp_path / "old/project.sqlite")) as connection:
            connection.executescript((FORMATS / f"{name}.sql").read_text())
        return tmp_path / "old"

    return restore


def query(folder, sql):
    with closing(sqlite3.connect(folder / "project.sqlite")) as connection:
        return connection.execute(sql).fetchall()


def assert_alike(new, old):
    """The new value may have more keys, and its numbers may differ in their last digits."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_alike(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_alike(*pair)
    else:
        assert new == (pytest.approx(old, rel=1e-12, abs=1e-6) if isinstance(old, float) else old)


@pytest.mark.parametrize("name", ["history", "numbers", "comparison", "pictures", "features"])
def test_a_project_of_format_1_opens_whole(name, stored):
    folder, before = stored(f"1-{name}"), json.loads((FORMATS / f"1-{name}.json").read_text())
    audit = before["status"]["audit"] or {}
    figures = [audit.pop(name) for name in ("estimate", "low", "high") if audit]  # They depend on today's method.
    for _ in range(2):
        project = Project(folder)
        assert project.labels == before["labels"]
        if figures:
            assert [project.status()["audit"][name] for name in ("estimate", "low", "high")] == pytest.approx(
                figures, rel=0.1
            )
        assert_alike(project.history(), before["history"])
        assert_alike(project.status(), before["status"])
    exported = {row["id"] for row in project.export() if row["label_source"] == "person" and row["label"] is not None}
    assert exported == before["labels"].keys()


def test_a_project_of_the_first_release_opens_whole(stored):
    project = Project(stored("1"))
    status = project.status()
    assert (status["labels_by_class"], status["unusable"], status["disagreements"]) == ({"low": 4, "high": 4}, 1, 1)
    assert status["audit"]["answers"] == 4
    assert [row["label"] for row in project.export()] == ["low"] * 6 + ["high"] * 6 + [None]


def test_a_migrated_file_is_like_a_new_one(stored, project):
    old = Project(stored("1-history")).folder
    for sql in (
        "SELECT type, name, tbl_name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY name",
        "SELECT t.name, c.* FROM sqlite_schema t, pragma_table_info(t.name) c ORDER BY 1, 2",
        "PRAGMA user_version",
    ):
        assert query(old, sql) == query(project.folder, sql)


def test_a_project_of_format_4_gains_the_columns_for_sets(stored):
    project = Project(stored("1-history"))
    for column in ("class_ids", "unseen"):
        query(project.folder, f"ALTER TABLE events DROP COLUMN {column}")
    query(project.folder, "PRAGMA user_version = 4")
    assert Project(project.folder).labels == json.loads((FORMATS / "1-history.json").read_text())["labels"]


def test_a_project_of_format_1_can_change_to_several_labels(stored):
    project = Project(stored("1-history"))
    before = project.labels
    project.set_task("multilabel")
    assert Project(project.folder).labels == {id: [label] for id, label in before.items()}
    assert all(isinstance(row["label"], list) for row in project.export() if row["label_source"] == "model")


def test_work_goes_on_where_it_stopped(stored):
    project = Project(stored("1-history"), "first")
    answers, labels = project.status()["audit"]["answers"], project.labels
    assert "'cat' to 'puss'" in project.undo()
    project.tell([28, 9], ["bee", "ant"])
    assert project.status()["audit"]["answers"] == answers + 2
    project.redo()
    assert project.labels == labels | {"28": "bee", "9": "ant"}
    rows = [{"x": row["x"]} for row in project.export()]
    assert project.add([*rows, {"x": 999}]) == 1


def test_a_list_that_format_1_was_told_reverts_no_correction(stored):
    project = Project(stored("1-renamed-audit"), "first")
    told = [entry for entry in project.history() if entry["kind"] == "label"]
    rows = [{"id": entry["id"], "label": entry["value"]} for entry in told if entry["action"] == told[-1]["action"]]
    project.tell([rows[0]["id"]], ["wasp"])
    assert project.acting_as(told[-1]["who"]).tell_file(rows) == 0


def test_annotations_that_format_1_took_in_do_not_undo_corrections(stored):
    project = Project(stored("1-history"))
    tasks = [
        {"id": id, "data": {"id": str(id)}, "annotations": [annotation(number, "ant", minute=0)]}
        for id, number in ((13, 41), (14, 42))
    ]
    assert project.tell_file(tasks) == 0
    assert (project.labels["13"], project.labels["14"]) == ("bee", "puss")


def test_an_audit_that_an_undone_rename_had_spoiled_is_right_again(stored):
    before = json.loads((FORMATS / "1-renamed-audit.json").read_text())
    project = Project(stored("1-renamed-audit"))
    assert project.labels == before["labels"]
    assert before["status"]["audit"]["estimate"] < 0.7 < 0.95 < project.status()["audit"]["estimate"]


def test_pictures_of_format_1_are_known_by_content_from_then_on(stored, tmp_path):
    project = Project(stored("1-pictures"))
    first = next(iter(project.labels))
    Image.new("RGB", (4, 4), "white").save(tmp_path / "pictures" / first)
    assert first not in project.labels


def test_pictures_of_format_2_keep_their_digests(stored, tmp_path):
    Image.new("RGB", (4, 4), "white").save(tmp_path / "pictures/0.png")
    assert Project(stored("2-pictures")).labels == {"1.png": "red"}


def test_a_migrated_project_knows_its_source_and_how_it_wrote_numbers(stored):
    project = Project(stored("1-numbers"))
    rows = [{"x": item.cells["x"]} for item in project.file.items.at(range(len(project.file.items)))]
    assert project.add(rows) == 0
    assert project.medium.layout.styles.keys() == {"x"}


def test_a_migration_that_fails_changes_nothing(stored, monkeypatch):
    folder = stored("1-history")
    before = (folder / "project.sqlite").read_bytes()
    monkeypatch.setattr("fewlabel.store.migration.pack_items", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Project(folder)
    assert (folder / "project.sqlite").read_bytes() == before


def test_a_read_only_project_of_format_1_exports(stored, monkeypatch, tmp_path):
    folder, connect = stored("1-history"), sqlite3.connect
    before = (folder / "project.sqlite").read_bytes()
    monkeypatch.setattr(
        sqlite3, "connect", lambda address, **options: connect(address.replace("=rw", "=ro"), **options)
    )
    project = Project(folder)
    assert project.export(tmp_path / "out.csv")[0]["label"] == "bee"
    with pytest.raises(StorageError, match="read-only"):
        project.tell([0], ["ant"])
    assert (folder / "project.sqlite").read_bytes() == before


def test_a_model_of_format_1_predicts_as_it_did():
    model = Predictor.load(FORMATS / "model-1.safetensors")
    rows = model.predict([{"size": 2, "kind": "a."}, {"size": 4.6, "kind": "b"}, {"size": 9, "kind": "b"}])
    assert [(row["label"], round(row["confidence"], 2)) for row in rows] == [("low", 1.0), ("low", 0.99), ("high", 1.0)]


def test_a_model_of_format_2_predicts_as_it_did():
    rows = Predictor.load(FORMATS / "model-2.safetensors").predict([{"x": 1}, {"x": 21}, {"x": 43}])
    assert [(row["label"], row["confidence"]) for row in rows] == [("ant", 0.9835), ("bee", 0.9999), ("puss", 0.9938)]
