"""Labels that come with a source, and sources that have grown."""

import shutil

import numpy as np
import pytest
from conftest import blobs, write_csv

from fewlabel import FewlabelError, Project
from fewlabel.integrations.sklearn import FewlabelClassifier


def test_a_project_made_from_an_export_has_the_same_peoples_labels(taught, cli):
    taught.tell([20], ["ant"], source="rules")
    taught.mark_unusable([21])
    cli("export", "project", "-o", "out.csv")
    cli("init", "again", "out.csv", "--label", "label")
    status = Project("again").status()
    assert Project("again").labels == taught.labels
    assert (status["labelled_by_outside_sources"], status["unusable"], status["columns"]) == (1, 1, list("abcd"))
    cli("export", "again", "-o", "out2.csv")
    for number, column in enumerate(["label", "fewlabel_label"]):
        cli("init", f"third{number}", "out2.csv", "--label", column)
        assert (Project(f"third{number}").labels, Project(f"third{number}").status()["columns"]) == (
            taught.labels,
            list("abcd"),
        )


def test_our_added_columns_are_never_learned_from(table, cli):
    project = Project.create("p", table[0], task="regression")
    project.tell(range(9), range(9))
    project.export("out.csv")
    cli("init", "again", "out.csv", "--label", "label", "--task", "regression")
    assert (Project("again").status()["columns"], len(Project("again").labels)) == (list("abcd"), 9)
    assert "label_low" in cli("init", "other", "out.csv", "--columns", "a,label_low", expect=2).err


def rows_of(numbers, labelled=()):
    return [[number * 1.5, number % 7, "yes" * (number in labelled)] for number in numbers]


@pytest.mark.parametrize(
    "numbers", [range(120), range(119, -1, -1), [*range(100, 120), *range(100)], range(30, 120), range(80, 120)]
)
def test_add_takes_only_the_new_rows_of_a_grown_file_and_its_new_labels(numbers, tmp_path):
    path = write_csv(tmp_path / "in.csv", ["x", "y", "kind"], rows_of(range(100), [1]))
    project = Project.create(tmp_path / "p", path, label="kind")
    assert project.add(write_csv(path, ["x", "y", "kind"], rows_of(numbers, [1, 90, 110]))) == 20
    rows = list(project.export())
    assert sorted(float(row["x"]) / 1.5 for row in rows) == list(range(120))
    assert {float(row["x"]) / 1.5 for row in rows if row["label_source"] == "person"} == {1, 90, 110}


@pytest.mark.parametrize("id", [None, "key"])
def test_adding_a_file_again_reverts_no_correction(id, tmp_path):
    def save(*labels):
        return write_csv(tmp_path / "in.csv", ["key", "x", "kind"], [[n, n * n, c] for n, c in enumerate(labels)])

    project = Project.create(tmp_path / "p", save("a", "a", ""), id=id, label="kind", columns="x")
    project.tell([0], ["b"])
    assert project.add(save("a", "c", "c", "a")) == 1
    assert project.labels == {"0": "b", "1": "c", "2": "c", "3": "a"}


def test_labels_in_a_column_that_the_project_does_not_read_are_pointed_out(cli, tmp_path):
    cli("init", "p", write_csv(tmp_path / "in.csv", ["x", "y", "label"], rows_of(range(9))))
    write_csv(tmp_path / "in.csv", ["x", "y", "label"], rows_of(range(10), [2]))
    assert "--label" in cli("add", "p", "in.csv").err
    cli("add", "p", "in.csv", "--label", "label")
    assert (Project("p").labels, Project("p").status()["items"]) == ({"2": "yes"}, 10)


def test_rows_that_repeat_are_counted_and_told_apart_by_their_other_cells(text_model, tmp_path):
    def records(*rows):
        return [{"text": text, "day": day, "kind": kind} for text, day, kind in rows]

    known = [("thanks", 1, ""), ("heavy rain", 1, ""), ("thanks", 2, ""), ("apple pie", 2, "")]
    project = Project.create(tmp_path / "p", records(*known), text="text", label="kind")
    assert project.add(records(("thanks", 3, "new"), ("thanks", 2, "old"), known[1], known[0], known[3])) == 1
    assert project.labels == {"2": "old", "4": "new"}
    assert project.add(["thick fog", "thanks", "pasta", "cheese"]) == 4


def test_a_grown_file_of_features(tmp_path):
    X, y = blobs(120)
    np.save(tmp_path / "x.npy", X[:100])
    project = Project.create(tmp_path / "p", tmp_path / "x.npy")
    project.tell(range(9), y[:9])
    np.save(tmp_path / "x.npy", np.vstack([X[100:], X[:100]]))
    assert project.add(tmp_path / "x.npy") == 20
    shutil.rmtree(tmp_path / "p" / "cache")
    assert [row["label"] for row in Project(tmp_path / "p").export()] == list(map(str, y))


def test_label_goes_on_with_a_file_that_has_grown_and_refuses_another(tmp_path):
    path = write_csv(tmp_path / "in.csv", ["x", "y", "kind"], rows_of(range(20)))
    Project.for_source(path, tmp_path / "p")
    write_csv(path, ["x", "y", "kind"], rows_of(range(25)))
    assert Project.for_source(path, tmp_path / "p").status()["items"] == 25
    write_csv(path, ["x", "y", "kind"], rows_of(range(50, 75)))
    with pytest.raises(FewlabelError, match="has changed"):
        Project.for_source(path, tmp_path / "p")


@pytest.fixture
def numbers(table, tmp_path):
    return Project.create(tmp_path / "p", table[0], task="regression")


def test_numeric_labels_keep_their_scale(numbers, tmp_path):
    numbers.tell(range(5), ["850k", "1.2M", "$2.5 bn", "-3K", "40"])
    assert list(map(float, numbers.labels.values())) == [850e3, 1.2e6, 2.5e9, -3e3, 40]
    source = write_csv(tmp_path / "in.csv", ["x", "price"], [[1, "850k"], [7, "1.2M"]])
    assert Project.create(tmp_path / "q", source, label="price", task="regression").labels == {
        "0": "850000",
        "1": "1200000",
    }


@pytest.mark.parametrize(
    "rounds", [[["850k", "1.2m"]], [["7 kg"], ["500 g"]], [["900000"], ["1.2 mio"]], [["5%", "0.1"]]]
)
def test_numeric_labels_in_mixed_units_are_refused(numbers, rounds):
    for labels in rounds[:-1]:
        numbers.tell(range(len(labels)), labels)
    before = numbers.labels
    with pytest.raises(FewlabelError, match="unit"):
        numbers.tell(range(5, 5 + len(rounds[-1])), rounds[-1])
    assert numbers.labels == before


def test_numeric_labels_may_all_have_one_unit(numbers):
    numbers.tell([0, 1], ["7 kg", "8kg"])
    numbers.tell([2, 3], ["9 KG", "10"])
    assert list(numbers.labels.values()) == ["7", "8", "9", "10"]


@pytest.mark.parametrize(
    "y", [["a", -1, "b"], np.array(["a", -1, "b"]), np.array(["a", -1, "b"], object), ["a", -1.0, "b"]]
)
def test_the_classifier_knows_the_unlabelled_mark_among_strings(y):
    assert FewlabelClassifier().fit([[0], [1], [9]], y).classes_.tolist() == ["a", "b"]


def test_relocating_the_encoder_updates_the_open_project(text_model, tmp_path):
    from fewlabel.encoders.hub import ModelFiles

    project = Project.create(tmp_path / "p", ["heavy rain", "apple pie"])
    folder = ModelFiles({"name": "sentence-transformers/all-MiniLM-L6-v2"}).require("model.safetensors").parent
    project.relocate(encoder=str(shutil.copytree(folder, tmp_path / "moved")))
    assert project.status()["encoder"] == Project(tmp_path / "p").status()["encoder"]
    assert "moved" in project.status()["encoder"]


def test_an_export_comes_back_without_its_guarding_apostrophes(text_model, tmp_path):
    project = Project.create(tmp_path / "p", ["@you hello", "- a point", "'quoted'", "plain"])
    project.tell([0, 3], ["a", "b"])
    project.export(tmp_path / "out.csv")
    assert project.add(tmp_path / "out.csv") == 0
    assert Project.create(tmp_path / "q", tmp_path / "out.csv").export()[0]["text"] == "@you hello"


@pytest.mark.parametrize("id", [None, "key"])
def test_add_knows_the_rows_that_a_spreadsheet_has_respelled(id, tmp_path):
    rows = [[f"{number:03}", (number + 1) / 7, "żółw" + "ab"[number % 2]] for number in range(30)]
    path = write_csv(tmp_path / "in.csv", ["key", "x", "word"], rows[:25])
    project = Project.create(tmp_path / "p", path, id=id, columns=["x", "word"])
    saved = [[int(key), f"{x:.9g}", word.encode().decode("cp1252", "replace")] for key, x, word in rows]
    assert project.add(write_csv(path, ["key", "x", "word"], saved)) == 5


def test_a_file_of_features_in_which_a_row_was_changed_still_serves(tmp_path):
    X, y = blobs(120)
    np.save(path := tmp_path / "x.npy", X[:100])
    project = Project.create(tmp_path / "p", path)
    project.tell(range(9), y[:9])
    X[50] += 1e-3
    np.save(path, X)
    assert project.add(path) == 21
    shutil.rmtree(tmp_path / "p" / "cache")
    assert [row["id"] for row in Project(tmp_path / "p").export() if row["label"] is None] == ["50"]


@pytest.mark.parametrize(
    ("column", "cell", "name", "added"),
    [
        ("order_id", lambda month, row: 1000 * month + row, "jan.csv", 20),
        ("month", lambda month, row: month, "feb.csv", 20),
        ("saved_at", lambda month, row: f"2026-0{month}-28", "jan.csv", 0),
        ("line", lambda month, row: row, "feb.csv", 0),
    ],
)
def test_the_other_columns_say_whether_equal_rows_are_the_same(column, cell, name, added, tmp_path):
    def save(name, month, order):
        rows = [[cell(month, row), x * 1.5, f"m{month}"] for row, x in enumerate(order)]
        return write_csv(tmp_path / name, [column, "x", "kind"], rows)

    project = Project.create(tmp_path / "p", save("jan.csv", 1, range(20)), columns="x", label="kind")
    assert project.add(save(name, 2, range(19, -1, -1))) == added
    assert project.status()["labels_by_class"] == {"m1": added, "m2": 20}


def test_a_new_ticket_may_repeat_a_known_text(tmp_path):
    def tickets(*pairs):
        return [{"ticket": ticket, "x": x * 1.5} for ticket, x in pairs]

    project = Project.create(tmp_path / "p", tickets(*((100 + x, x) for x in range(20))), columns="x")
    assert project.add(tickets((900, 3))) == 1
    assert project.add(tickets(*((100 + x, x) for x in range(5, 20)), (901, 0))) == 1


def test_identical_rows_that_come_on_top_take_no_known_rows_place(tmp_path):
    old = [{"x": number % 2, "kind": "old"} for number in range(10)]
    project = Project.create(
        tmp_path / "p", write_csv(tmp_path / "in.csv", old[0], map(dict.values, old)), label="kind"
    )
    rows = [[0, "new"], [1, "new"], *map(dict.values, old)]
    assert project.add(write_csv(tmp_path / "in.csv", old[0], rows)) == 2
    assert project.labels == {str(id): "old" if id < 10 else "new" for id in range(12)}
