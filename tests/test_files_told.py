"""Batches and exports that come back edited, late or twice."""

import shutil

import pandas as pd
import pytest
from conftest import blobs, edit, fill_in, read_csv, write, write_csv
from xlsxwriter import Workbook

from fewlabel import FewlabelError, Project


def other_than(label):
    return "ant" if label != "ant" else "bee"


SPOILED = {
    "an unknown id": lambda rows: rows[1].update(id="9999"),
    "a label that is too long": lambda rows: rows[1].update(label="x" * 300),
    "no id": lambda rows: rows[1].update(id="", label="ant"),
    "another name for the label column": lambda rows: [
        {name.replace("label", "answer"): cell for name, cell in row.items()} for row in rows
    ],
    "another item's cells": lambda rows: rows[0].update(a="77"),
}


@pytest.mark.parametrize("command", ["ask", "audit", "export", "mistakes", "label-studio tasks"])
@pytest.mark.parametrize("spoil", [*SPOILED, "an open quote"])
def test_a_file_whose_answers_cannot_be_read_is_never_overwritten(command, spoil, taught, cli, tmp_path):
    path = tmp_path / "batch.csv"
    fill_in(path, {row["id"]: "ant" for row in taught.ask(3, path)})
    edit(path, SPOILED[spoil]) if spoil in SPOILED else path.write_text(path.read_text() + '4,"open\n')
    before = path.read_bytes()
    assert "another name" in cli(*command.split(), "project", "-o", path, expect=2).err
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "work",
    [
        lambda rows: [row | {"my notes": "check this"} for row in rows],
        lambda rows: rows[0].update(suggestion="wasp"),
        lambda rows: rows[0].update(a="77"),
    ],
)
def test_work_that_tell_does_not_store_is_not_overwritten_either(work, taught, tmp_path):
    taught.ask(3, path := tmp_path / "batch.csv")
    taught.tell_file(edit(path, work))
    with pytest.raises(FewlabelError, match="another name"):
        taught.ask(3, path)


def test_every_way_of_writing_spares_untold_answers(taught, table, cli, tmp_path):
    path = write_csv(tmp_path / "batch.csv", ["id", "label"], [[40, "ant"]])
    taught.save_model(tmp_path / "model")
    for writing in (taught.ask(2).write, taught.export().write, taught.predict(table[0]).write, taught.save_model):
        with pytest.raises(FewlabelError, match="another name"):
            writing(path)
    cli("predict", "model", table[0], "-o", path, expect=2)
    assert read_csv(path) == [{"id": "40", "label": "ant"}]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "parquet"])
def test_files_with_no_untold_work_are_replaced(suffix, taught, table, cli, tmp_path):
    path = tmp_path / f"file.{suffix}"
    path.touch()
    for writing in (taught.export, lambda path: taught.ask(3, path), taught.export):
        writing(path)
        taught.tell([len(taught.labels)], [table[1][len(taught.labels)]])
    rows = [row | {"label": "ant"} for row in taught.ask(2, path)]
    write(path, list(rows[0]), [list(row.values()) for row in rows])
    taught.tell([row["id"] for row in rows], ["ant", "ant"])
    assert len(taught.ask(4, path)) == 4
    for _ in range(2):
        cli("predict", "project", table[0], "-o", f"predicted.{suffix}")


def test_a_corrected_model_row_is_the_persons_answer(taught, table, cli, tmp_path):
    cli("export", "project", "-o", path := tmp_path / "out.csv")
    before, wanted = taught.labels, {id: other_than(table[1][int(id)]) for id in ("50", "60")}
    fill_in(path, wanted)
    assert "another name" in cli("export", "project", "-o", path, expect=2).err
    assert "Stored 2 new" in cli("tell", "project", path).err
    assert taught.labels == before | wanted
    cli("export", "project", "-o", path)
    assert {row["id"]: row["label"] for row in read_csv(path) if row["label_source"] == "person"} == before | wanted


@pytest.mark.parametrize(
    "rework",
    [
        lambda rows: sorted(rows, key=lambda row: row["confidence"]),
        lambda rows: [row for row in rows if row["id"] == "50"],
        lambda rows: [{name: row[name] for name in ("id", "label", "label_source")} for row in rows],
        lambda rows: [row | {"confidence": row["confidence"] and f"{float(row['confidence']):.0%}"} for row in rows],
        lambda rows: rows[50].update(confidence=""),
        lambda rows: [row | {"label": row["label"].upper()} for row in rows],
    ],
)
def test_an_older_export_gives_only_its_changed_cells(rework, taught, table, tmp_path):
    taught.export(tmp_path / "out.csv")
    taught.tell([0, 1, 70], [other_than(label) for label in (*table[1][:2], table[1][70])])
    taught.rename_class("cat", "puss")
    taught.export(tmp_path / "newer.csv")
    before, changed = taught.labels, other_than(table[1][50])
    saved = edit(fill_in(tmp_path / "out.csv", {"50": changed}, tmp_path / "edited.csv"), rework)
    assert taught.tell_file(saved) == 1
    assert taught.labels == before | {"50": changed}
    assert sorted(taught.classes) == ["ant", "bee", "puss"]


@pytest.mark.parametrize(
    ("name", "rework"),
    [
        ("saved as.csv", lambda row: {name.replace("label_s", "Label S"): cell for name, cell in row.items()}),
        ("saved as.csv", lambda row: row | {"label_source": ""}),
        ("saved as.csv", lambda row: {name: row[name] for name in ("id", "label", "confidence")}),
    ],
)
def test_the_models_labels_are_no_answers_when_label_source_is_gone(name, rework, taught, tmp_path):
    taught.export(path := tmp_path / "out.csv")
    fill_in(path, {"50": "wasp"})
    assert taught.tell_file(edit(path, lambda rows: list(map(rework, rows)), tmp_path / name)) == 1


def test_answers_that_are_saved_under_an_exports_name_all_count(taught, table, tmp_path):
    taught.export(path := tmp_path / "out.csv")
    rows = [[row["id"], table[1][int(row["id"])]] for row in taught.audit(30)]
    assert taught.tell_file(write_csv(path, ["id", "label"], rows)) == 30


def test_going_back_to_a_whole_list_under_a_new_name(project, tmp_path):
    for name, label in (("a", "ant"), ("b", "bee"), ("c", "ant")):
        rows = [[id, label] for id in range(5)]
        assert project.tell_file(write_csv(tmp_path / f"{name}.csv", ["id", "label"], rows)) == 5


@pytest.mark.parametrize("columns", [["x"], ["x", "suggestion"]])
def test_a_source_may_have_a_column_called_suggestion(columns, tmp_path, caplog):
    records = [{"x": number * 1.5, "suggestion": "pq"[number % 2]} for number in range(30)]
    project, path = Project.create(tmp_path / "p", records, columns=columns), tmp_path / "batch.csv"
    for asking in (project.ask, project.ask, project.audit, project.ask):
        labels = {row["id"]: "ab"[turn % 2] for turn, row in enumerate(asking(4, path))}
        assert project.tell_file(fill_in(path, labels)) == 4
    assert "not the changes" not in caplog.text


@pytest.mark.parametrize("columns", [("id", "a", "label"), ("id", "label")])
def test_a_table_that_may_be_an_export_or_a_persons_list_is_refused_until_it_says(columns, taught, tmp_path):
    rows = [{name: row[name] for name in columns} for row in taught.export()]
    with pytest.raises(FewlabelError, match="label_source"):
        taught.tell_file(rows)
    assert taught.tell_file([row | {"label_source": "person"} for row in rows]) == 108


def test_tell_says_how_many_answers_it_replaced_and_which_later_ones_stay(taught, table, cli, tmp_path):
    taught.export(path := tmp_path / "out.csv")
    taught.tell([0], [other_than(table[1][0])])
    fill_in(path, {id: other_than(table[1][int(id)]) for id in ("1", "2", "90")})
    said = cli("tell", "project", path, "--who", "first").err
    assert "Stored 3 new" in said
    assert "Replaced 2 earlier answers" in said
    assert "later answers stay: '0'" in said


@pytest.mark.parametrize("name", ["file.csv", "a copy.csv"])
@pytest.mark.parametrize("kind", ["batch", "export"])
def test_telling_a_file_again_reverts_no_correction(kind, name, taught, tmp_path):
    path = tmp_path / "file.csv"
    first, second = [row["id"] for row in taught.ask(2, path)]
    if kind == "export":
        taught.export(path)
    taught.tell_file(fill_in(path, {first: "wasp"}))
    taught.tell([first], ["gnat"])
    assert taught.tell_file(fill_in(path, {second: "wasp"}, tmp_path / name)) == 1
    assert (taught.labels[first], taught.labels[second]) == ("gnat", "wasp")


def test_a_list_of_answers_that_grows_reverts_no_correction(project, tmp_path):
    project.tell_file(path := write_csv(tmp_path / "a.csv", ["id", "label"], [[0, "ant"]]))
    project.tell([0], ["bee"])
    assert project.tell_file(path) == 0
    assert project.tell_file(write_csv(path, ["id", "label"], [[0, "ant"], [1, "ant"]])) == 1
    assert project.labels == {"0": "bee", "1": "ant"}
    assert project.tell_file(write_csv(tmp_path / "b.csv", ["id", "label"], [[0, "ant"]])) == 1


@pytest.mark.parametrize("id", ["3", "50"])
def test_a_cell_that_is_as_exported_again_may_be_another_copy_so_it_is_named_and_kept(id, taught, tmp_path, caplog):
    taught.export(path := tmp_path / "out.csv")
    untouched = shutil.copy(path, tmp_path / "untouched.csv")
    for label in ("wasp", "gnat", "wasp"):
        assert taught.tell_file(fill_in(path, {id: label})) == 1
    assert taught.tell_file(fill_in(untouched, {"70": "wasp"}, path)) == 1
    assert taught.labels[id] == "wasp"
    assert f"later answers stay: '{id}'" in caplog.text
    with pytest.raises(FewlabelError, match="another name"):
        taught.export(path)


@pytest.mark.parametrize("columns", [["label"], ["label", "label_source", "confidence"]])
def test_labels_that_were_sorted_without_their_rows_are_refused(columns, tmp_path):
    X, y = blobs(120, width=4, spread=1.5)
    project = Project.create(tmp_path / "p", X)
    project.tell(range(12), y[:12])
    project.export(path := tmp_path / "out.csv")

    def sort_alone(rows):
        ordered = sorted(rows, key=lambda row: row[columns[-1]])
        return [row | {name: other[name] for name in columns} for row, other in zip(rows, ordered, strict=True)]

    with pytest.raises(FewlabelError, match="sorted without"):
        project.tell_file(edit(path, sort_alone))


@pytest.mark.parametrize("extra", ["a sheet", "a comment"])
def test_a_workbook_with_more_than_the_table_is_kept(extra, taught, tmp_path):
    rows = list(taught.ask(2, path := tmp_path / "batch.xlsx"))
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate([rows[0], *(row.values() for row in rows)]):
            sheet.write_row(number, 0, list(cells))
        book.add_worksheet().write_row(0, 0, ["id", 7]) if extra == "a sheet" else sheet.write_comment(1, 1, "unsure")
    taught.tell_file(path)
    with pytest.raises(FewlabelError, match="another name"):
        taught.ask(2, path)


@pytest.mark.parametrize("name", ["batch.csv", "theirs.csv"])
def test_a_second_person_who_gives_the_same_answers_is_heard(name, taught, tmp_path):
    path = tmp_path / "batch.csv"
    labels = {row["id"]: "wasp" for row in taught.ask(3, path)}
    taught.tell_file(fill_in(path, labels))
    assert taught.acting_as("second").tell_file(fill_in(path, labels, tmp_path / name)) == 3
    taught.undo()
    assert labels.items() <= taught.labels.items()


def test_a_list_that_grows_under_a_new_name_reverts_no_correction(project, tmp_path):
    rows = [[id, "ant"] for id in range(6)]
    project.tell_file(write_csv(tmp_path / "a.csv", ["id", "label"], rows[:4]))
    project.tell([0], ["bee"])
    rows[1][1] = "cat"
    assert project.tell_file(write_csv(tmp_path / "a v2.csv", ["id", "label"], rows)) == 3
    assert [project.labels[id] for id in "015"] == ["bee", "cat", "ant"]


def test_repeating_a_rename_in_an_old_export_is_no_answer(taught, tmp_path):
    taught.export(path := tmp_path / "out.csv")
    taught.rename_class("cat", "puss")
    path.write_text(path.read_text().replace("cat", "puss"))
    assert taught.tell_file(path) == 0


def test_a_label_that_fits_two_exports_is_named_and_its_file_kept(taught, table, tmp_path, caplog):
    taught.export()
    taught.tell([0], ["wasp"])
    taught.export(tmp_path / "out.csv")
    path = edit(fill_in(tmp_path / "out.csv", {"0": table[1][0]}), lambda rows: rows[:12], tmp_path / "mine.csv")
    assert taught.tell_file(path) == 0
    assert "later answers stay: '0'" in caplog.text
    with pytest.raises(FewlabelError, match="another name"):
        taught.export(path)


def test_two_people_edit_copies_of_one_export(taught, tmp_path):
    taught.export(tmp_path / "out.csv")
    before = taught.labels
    for who, labels in (("second", {"50": "wasp", "60": "wasp"}), ("third", {"60": "gnat", "70": "gnat"})):
        taught.acting_as(who).tell_file(fill_in(tmp_path / "out.csv", labels, tmp_path / "download.csv"))
    assert taught.labels == before | {"50": "wasp", "60": "gnat", "70": "gnat"}
    assert taught.status()["disagreements"] == 1


def test_a_file_counts_again_once_its_tell_is_undone(taught, tmp_path):
    taught.export(path := tmp_path / "out.csv")
    taught.tell_file(fill_in(path, {"50": "wasp"}))
    taught.undo()
    assert taught.tell_file(path) == 1


def test_an_export_that_never_was_a_file_can_be_told(taught):
    frame = pd.DataFrame(taught.export())
    taught.tell([20, 21], ["wasp", "wasp"])
    frame.loc[50, "label"] = "gnat"
    frame.loc[51, "label_source"] = "person"
    assert taught.tell_file(frame) == 2
    assert [taught.labels[id] for id in ("20", "50", "51")] == ["wasp", "gnat", frame.loc[51, "label"]]


def test_model_rows_of_an_export_that_the_project_never_made_are_no_answers(taught, table, tmp_path, caplog):
    twin = Project(shutil.copytree(tmp_path / "project", tmp_path / "twin"))
    taught.export(tmp_path / "ours.csv")
    twin.tell(range(12, 20), ["wasp"] * 8)
    twin.export(tmp_path / "theirs.csv")
    assert taught.tell_file(tmp_path / "theirs.csv") == 8
    assert "set its label_source to person" in caplog.text
    with pytest.raises(FewlabelError, match="another name"):
        taught.export(tmp_path / "theirs.csv")


def test_edits_in_the_persons_own_label_column_are_named(table, cli, tmp_path):
    rows = [row | {"label": table[1][n] if n < 12 else ""} for n, row in enumerate(read_csv(table[0]))]
    cli("init", "p", write_csv(tmp_path / "in.csv", list(rows[0]), [row.values() for row in rows]), "--label", "label")
    cli("export", "p", "-o", path := tmp_path / "out.csv")
    fill_in(path, {"50": "wasp"})
    assert "'fewlabel_label'" in cli("tell", "p", path, expect=2).err
    fill_in(path, {"60": "wasp"}, column="fewlabel_label")
    assert "'fewlabel_label'" in cli("tell", "p", path).err
    assert [Project("p").labels.get(id) for id in ("50", "60")] == [None, "wasp"]
    cli("export", "p", "-o", path, expect=2)


def test_class_names_that_a_spreadsheet_respelled_are_not_edits(project, table, tmp_path):
    names = {"ant": "01", "bee": "1,000", "cat": "1"}
    project.tell(range(12), [names[label] for label in table[1][:12]])
    project.export(path := tmp_path / "out.csv")
    edit(path, lambda rows: [row | {"label": str(int(row["label"].replace(",", "")))} for row in rows])
    assert project.tell_file(path) == 0


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_numbers_that_a_spreadsheet_rounded_are_not_edits(decimals, table, tmp_path):
    project = Project.create(tmp_path / "p", table[0], task="regression")
    project.tell(range(20), [100 * float(row["a"]) + 1 / 3 for row in read_csv(table[0])[:20]])
    project.export(path := tmp_path / "out.csv")
    edit(path, lambda rows: [row | {"label": f"{float(row['label']):.{decimals}f}"} for row in rows])
    assert project.tell_file(fill_in(path, {"50": "7777"})) == 1
    assert project.labels["50"] == "7777"
