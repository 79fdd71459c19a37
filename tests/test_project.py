import shutil
import sqlite3

import numpy as np
import pandas as pd
import polars
import pytest
from conftest import blobs, read_csv, write, write_csv

from fewlabel import FewlabelError, Project
from fewlabel.encoders.plain import TableEncoder
from fewlabel.project import Predictor


def teach(project, truth, count=12):
    ids = [question["id"] for question in project.ask(count)]
    project.tell(ids, [truth[int(id)] for id in ids])
    return ids


def test_the_whole_job(project, table, tmp_path):
    path, truth = table
    ids = teach(project, truth)
    rows = list(project.export())
    assert [row["label"] for row in rows] == truth
    assert {row["id"] for row in rows if row["label_source"] == "person"} == set(ids)
    assert [{name: row[name] for name in "abcd"} for row in rows] == read_csv(path)

    project.save_model(tmp_path / "model")
    expected = list(project.predict(path))
    shutil.rmtree(tmp_path / "project")
    assert list(Predictor.load(tmp_path / "model").predict(path)) == expected
    assert list(expected[0]) == [*rows[0], "unfamiliar"]
    assert [row["label"] for row in expected] == truth


def test_asking_twice_gives_other_items_until_they_are_returned(project):
    first, second = ({question["id"] for question in project.ask(60)} for _ in range(2))
    assert len(first | second) == 120
    assert len(project.ask(5)) == 0
    project.tell(sorted(first)[:2], ["", None])
    assert {question["id"] for question in project.ask(5)} == set(sorted(first)[:2])
    assert len(project.ask(200, again=True)) == 120


@pytest.mark.parametrize(
    ("ids", "labels"), [([0, 1], ["a"]), ([0, 999], ["a", "b"]), ([0, -1], ["a", "b"]), ([0], ["x" * 999])]
)
def test_tell_is_all_or_nothing(project, ids, labels):
    with pytest.raises(FewlabelError):
        project.tell(ids, labels)
    assert project.labels == {}
    assert project.history() == []


def test_the_later_label_counts_and_the_earlier_stays_in_the_history(project, tmp_path):
    project.tell([np.int64(3)], ["old"])
    project.tell(["3"], ["new"])
    reopened = Project(tmp_path / "project")
    assert reopened.labels == {"3": "new"}
    assert [entry["value"] for entry in reopened.history(3)] == ["new", "old"]


def test_spellings_of_a_class_are_one_class(project):
    project.tell(range(5), ["Spam", "spam ", "SPAM", 3, "3.0"])
    assert project.status()["labels_by_class"] == {"Spam": 3, "3": 2}


def test_a_merge_can_be_undone(project):
    project.tell(range(3), ["kitten", "cat", "dog"])
    project.rename_class("kitten", "Cat")
    assert project.status()["labels_by_class"] == {"cat": 2, "dog": 1}
    project.undo()
    assert project.labels == {"0": "kitten", "1": "cat", "2": "dog"}


def test_an_outside_source_teaches_the_model_but_a_person_overrides_it(project):
    project.tell([0], ["ant"])
    project.tell([0, 1], ["bee", "bee"], source="rules")
    rows = list(project.export())
    assert [(row["label"], row["label_source"]) for row in rows[:2]] == [("ant", "person"), ("bee", "rules")]
    assert {row["label"] for row in rows[2:]} == {"ant", "bee"}
    assert project.status()["labelled"] == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_odd_ids_and_labels_survive_a_round_trip(tmp_path, suffix):
    ids = ["007", "7", "1e5", "1234567890123456789", "=2+2"]
    source = write_csv(tmp_path / "in.csv", ["key", "x"], [[id, n] for n, id in enumerate(ids)])
    one, two = (Project.create(tmp_path / name, source, id="key") for name in "ab")
    one.tell(ids[1:], ["=1+1", "-", "@x", "01"])
    assert [row["id"] for row in one.export(tmp_path / f"out.{suffix}")] == ids
    two.tell_file(tmp_path / f"out.{suffix}")
    assert two.labels == one.labels  # and the model's label for 007 did not become a person's


def test_added_columns_never_overwrite_the_users_own(tmp_path):
    header = ["id", "Label", "confidence", "x"]
    project = Project.create(
        tmp_path / "p", write_csv(tmp_path / "in.csv", header, [[9, "mine", "", 1], [0, "", "", 5]])
    )
    project.tell([0], ["ours"])
    first = next(iter(project.export(tmp_path / "out.csv")))
    assert list(first) == [*header, "fewlabel_id", "fewlabel_label", "label_source"]
    assert (first["id"], first["Label"], first["fewlabel_id"], first["fewlabel_label"]) == ("9", "mine", "0", "ours")
    project.tell_file(tmp_path / "out.csv")
    assert project.labels == {"0": "ours"}


def test_adding_items(tmp_path):
    first = write_csv(tmp_path / "1.csv", ["key", "x", "kind"], [["a", 1, "low"], ["b", 9, ""]])
    more = write_csv(tmp_path / "2.csv", ["X", "Key", "Kind", "extra"], [[9, "b", "", ""], [8, "c", "HIGH", "!"]])
    project = Project.create(tmp_path / "p", first, id="key", label="kind", classes=["low", "high"])
    assert [project.add(more), project.add(more)] == [1, 0]
    assert [(row["key"], row["extra"], row["label"]) for row in project.export()] == [
        ("a", None, "low"),
        ("b", None, "high"),
        ("c", "!", "high"),
    ]
    with pytest.raises(FewlabelError, match="different item with the id 'a'"):
        project.add(pd.DataFrame({"key": ["d", "a"], "x": [2, 3]}))
    assert project.status()["items"] == 3


def test_repeated_ids_leave_no_project_behind(tmp_path):
    with pytest.raises(FewlabelError, match=r"line 2 and in\.csv, line 3"):
        Project.create(tmp_path / "p", write_csv(tmp_path / "in.csv", ["key", "x"], [[1, 1], [1, 2]]), id="key")
    assert not (tmp_path / "p").exists()


def test_an_existing_project_is_never_replaced(project, table, tmp_path):
    project.tell([0], ["ant"])
    assert Project.create(tmp_path / "project", table[0]).labels == {"0": "ant"}
    with pytest.raises(FewlabelError, match="already a project"):
        Project.create(tmp_path / "project", table[0], columns=["a"])


def test_an_option_that_cannot_apply_to_a_project_is_named_as_it_is_typed(project):
    with pytest.raises(FewlabelError, match="so --image-side cannot apply"):
        Project.for_source(project.folder, image_side=154)


def test_no_output_goes_over_untold_answers_or_the_projects_files(project, table, tmp_path):
    batch = write_csv(tmp_path / "batch.csv", ["id", "label"], [[4, "ant"]])
    for path in (batch, table[0]):
        with pytest.raises(FewlabelError, match="another name"):
            project.ask(2, path)
    with pytest.raises(FewlabelError, match="own files"):
        project.save_model(tmp_path / "project" / "project.sqlite")
    project.tell_file(batch)
    project.ask(2, batch)
    assert len(read_csv(batch)) == 2


def test_encoding_resumes_where_it_stopped(table, tmp_path, monkeypatch):
    sizes, encode = [], TableEncoder.encode

    def interrupted(self, contents, origin):
        sizes.append(len(contents))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return encode(self, contents, origin)

    monkeypatch.setattr(TableEncoder, "batch_size", 50)
    monkeypatch.setattr(TableEncoder, "encode", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Project.create(tmp_path / "p", table[0])
    assert len(Project(tmp_path / "p").ask(3)) == 3
    Project(tmp_path / "p").ask(3)
    assert sizes == [50, 50, 20, 20]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[::-1], None]
)
def test_a_damaged_or_deleted_cache_is_rebuilt_in_a_moved_project(project, table, tmp_path, damage):
    teach(project, table[1])
    expected = [row["label"] for row in project.export()]
    moved = shutil.copytree(tmp_path / "project", tmp_path / "moved")
    table[0].unlink()
    for path in (moved / "cache").iterdir():
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert [row["label"] for row in Project(moved).export()] == expected


def test_the_preparation_is_cached_across_processes(project, table, tmp_path, monkeypatch):
    teach(project, table[1])
    monkeypatch.setattr("fewlabel.pool.geometry._survey", None)
    assert len(Project(tmp_path / "project").ask(3)) == 3


def test_a_features_file_that_moves_or_changes(tmp_path):
    X, y = blobs(50)
    np.save(tmp_path / "x.npy", X)
    Project.create(tmp_path / "p", tmp_path / "x.npy").tell(range(9), y[:9])
    (tmp_path / "x.npy").rename(tmp_path / "moved.npy")
    np.save(tmp_path / "x.npy", X[::-1])
    shutil.rmtree(tmp_path / "p" / "cache")
    project = Project(tmp_path / "p")
    with pytest.raises(FewlabelError, match=r"has changed.*relocate"):
        project.ask()
    assert sum(row["label"] is not None for row in project.export()) == 9
    project.relocate(tmp_path / "moved.npy")
    assert [row["label"] for row in project.export()] == [str(label) for label in y]


def test_a_newer_format_is_refused_untouched(project, tmp_path):
    path = tmp_path / "project" / "project.sqlite"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = path.read_bytes()
    with pytest.raises(FewlabelError, match="Upgrade"):
        Project(tmp_path / "project")
    assert path.read_bytes() == before


def test_parquet_keeps_each_columns_type_across_pages(tmp_path, monkeypatch):
    monkeypatch.setattr("fewlabel.tables.batches.BATCH_ROWS", 2)
    columns = {
        "late": [None, None, 1, 2],
        "widening": [1, 2, 2.5, None],
        "mixed": [1, 2.0, "x", None],
        "nested": [{"a": 1}, None, {"a": 2}, None],
        "empty": [None] * 4,
    }
    write(tmp_path / "t.parquet", list(columns), map(list, zip(*columns.values(), strict=True)))
    assert polars.read_parquet(tmp_path / "t.parquet").to_dict(as_series=False) == columns | {
        "mixed": ["1", "2", "x", None]
    }
    write(tmp_path / "none.parquet", ["a"], [])
    assert polars.read_parquet(tmp_path / "none.parquet").shape == (0, 1)
