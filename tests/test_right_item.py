"""An answer lands on the item that it was given for, or is refused."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import blobs, edit, read_csv, write_csv
from hypothesis import given
from hypothesis import strategies as st

from fewlabel import FewlabelError, Project
from fewlabel.training.ranking import Ranker

WITH_GAPS = ["heavy rain", "", "apple pie", None, "  ", "thick fog"]


def as_json(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "bring",
    [
        lambda folder: WITH_GAPS,
        lambda folder: pd.Series(WITH_GAPS).replace({None: np.nan}),
        lambda folder: pd.DataFrame({"text": WITH_GAPS}),
        lambda folder: pl.DataFrame({"text": WITH_GAPS}),
        lambda folder: [{"text": text} if text is not None else {} for text in WITH_GAPS],
        lambda folder: as_json(folder, "a.json", json.dumps(WITH_GAPS)),
        lambda folder: as_json(folder, "a.jsonl", "\n".join(json.dumps({"text": text}) for text in WITH_GAPS)),
    ],
)
def test_lists_frames_and_json_keep_every_position(bring, text_model, tmp_path):
    project = Project.create(tmp_path / "p", bring(tmp_path))
    project.tell([0, 2], ["weather", "food"])
    for rows in (project.export(), project.predict(bring(tmp_path))):
        assert [row["label"] for row in rows] == ["weather", None, "food", None, None, "weather"]
        assert [rows[position]["text"] for position in (0, 2, 5)] == ["heavy rain", "apple pie", "thick fog"]


def test_another_projects_batch_is_refused_by_name(cli, texts, tmp_path):
    for name, order in (("one", list(texts)), ("two", list(texts)[::-1])):
        cli("init", name, write_csv(tmp_path / f"{name}.csv", ["note"], [[text] for text in order]))
    cli("ask", "one", "-o", "batch.csv")
    edit(tmp_path / "batch.csv", lambda rows: [row | {"label": texts[row["note"]]} for row in rows])
    assert read_csv(tmp_path / "batch.csv")[0]["note"] in cli("tell", "two", "batch.csv", expect=2).err
    assert Project("two").labels == {}
    assert "Stored 10 new" in cli("tell", "one", "batch.csv").err


@pytest.mark.parametrize("columns", [["id", "x", "label"], ["id", "label"]])
def test_answers_under_the_sources_own_ids_are_refused(columns, cli, tmp_path):
    rows = [{"id": number + 1, "x": number * 1.5 + 7, "label": "low"} for number in range(20)]
    cli("init", "p", write_csv(tmp_path / "in.csv", ["id", "x"], [[row["id"], row["x"]] for row in rows]))
    write_csv(tmp_path / "answers.csv", columns, [[row[name] for name in columns] for row in rows[:5]])
    assert "own column 'id'" in cli("tell", "p", "answers.csv", expect=2).err
    assert Project("p").labels == {}
    asked = [row["id"] for row in cli("ask", "p", "-n", 3).rows]
    cli("tell", "p", write_csv(tmp_path / "answers.csv", ["id", "label"], [[id, "low"] for id in asked]))
    assert set(Project("p").labels) == set(asked)


def test_a_column_of_ids_that_was_sorted_by_itself_is_refused(project, tmp_path):
    project.ask(10, tmp_path / "batch.csv")

    def sort_the_ids_alone(rows):
        ids = sorted(row["id"] for row in rows)
        return [row | {"id": id, "label": "ant"} for row, id in zip(rows, ids, strict=True)]

    with pytest.raises(FewlabelError, match=r"batch\.csv, line"):
        project.tell_file(edit(tmp_path / "batch.csv", sort_the_ids_alone))


@pytest.fixture
def odd_ids(tmp_path):
    ids = ["035", "35", "0042", "1", "1.10", "1.1", "1234567890123456789", "1234567890123456780", "2e3", "2000"]
    source = write_csv(tmp_path / "in.csv", ["key", "x"], [[id, 100 + number] for number, id in enumerate(ids)])
    return Project.create(tmp_path / "p", source, id="key")


@pytest.mark.parametrize(
    ("written", "x", "meant"),
    [
        ("35", 100, "035"),
        ("35", 101, "35"),
        ("42", 102, "0042"),
        ("1.1", 104, "1.10"),
        ("1.23457E+18", 107, "1234567890123456780"),
        ("1234567890123450000", 106, "1234567890123456789"),
        ("2.00E+03", 108, "2e3"),
        ("2,000", 109, "2000"),
    ],
)
def test_an_id_that_a_spreadsheet_changed_finds_its_item_by_the_rest_of_the_row(odd_ids, written, x, meant, tmp_path):
    odd_ids.tell_file(write_csv(tmp_path / "a.csv", ["id", "x", "label"], [[written, x, "yes"]]))
    assert odd_ids.labels == {meant: "yes"}


@pytest.mark.parametrize("written", ["35", "1.1", "1,000", "1.000", "1.23457E+18", "2000"])
def test_an_id_that_could_be_two_items_is_refused(odd_ids, written, tmp_path):
    with pytest.raises(FewlabelError, match="nothing was stored"):
        odd_ids.tell_file(write_csv(tmp_path / "a.csv", ["id", "label"], [[written, "yes"]]))
    assert odd_ids.labels == {}


def test_in_python_a_string_is_the_id_as_written_and_a_number_may_have_lost_its_zeros(odd_ids):
    odd_ids.tell(["35", 42], ["a", "b"])
    assert odd_ids.labels == {"35": "a", "0042": "b"}
    for id in (35, "1,000"):
        with pytest.raises(FewlabelError):
            odd_ids.tell([id], ["c"])


@pytest.mark.parametrize(
    ("stored", "saved"),
    [
        ("007", "7"),
        ("1.50", "1,5"),
        ("3.14159265358979", "3.141592654"),
        ("1234.5", "1,234.50"),
        ("0.25", "25%"),
        ("1234567890123456789", "1.23457E+18"),
        ("true", "TRUE"),
        (True, "TRUE"),
        ("2024-01-31", "1/31/2024"),
        ("2024-01-31 10:15:30", "31.01.2024 10:15"),
        ("2024-01-31", 45322),
        ("1-2", "02-Jan"),
        ("N/A", ""),
        ("=SUM(A1)", "'=SUM(A1)"),
        ("- see above", "#NAME?"),
        ("two\nlines ", "two\r\nlines"),
        ("Crème brûlée", "CrÃ¨me brÃ»lÃ©e"),
        ("Crème brûlée", "Cr?me br?l?e"),
        ("ありがとう", "?????"),
        ("ありがとう", "ありがとう".encode().decode("mac_roman")),
        ("す", "ã\uf181™"),
        ("word " * 9000, ("word " * 9000)[:32767]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_a_spreadsheet_does_to_a_cell_is_allowed_for(stored, saved):
    from fewlabel.tables.cells import could_become

    assert could_become(stored, saved)


@pytest.mark.parametrize(
    ("stored", "saved"),
    [
        ("👍", "👎"),
        ("good 👍", "good 👎"),
        ("ありがとう", "すみません"),
        ("спасибо", "извините"),
        ("order 17 is late", "order 18 is late"),
        ("order 1.7", "order 17"),
        ("1.25", "1.26"),
        ("1000", "1001"),
        ("-3", "3"),
        ("5 kg", "5 g"),
        ("2024-01-31", "1/30/2024"),
        ("a short text", "a short"),
        ("a short text", ""),
        ("a short text", "???"),
    ],
)
def test_another_value_is_no_spreadsheets_doing(stored, saved):
    from fewlabel.tables.cells import could_become

    assert not could_become(stored, saved)


@given(st.floats(-1e12, 1e12), st.sampled_from([".10g", ".2f", ",.3f", ".5E"]), st.booleans())
def test_a_number_is_known_in_any_number_format(number, format_, decimal_comma):
    from fewlabel.tables.cells import could_become

    shown = format(number, format_)
    assert could_become(repr(number), shown.translate(str.maketrans(".,", ",.")) if decimal_comma else shown)


def test_only_equal_content_is_a_copy(text_model, tmp_path):
    preamble = "This message is confidential and meant for its addressee alone. " * 30
    texts = ["👍", "👎", "แย่มาก", "👍", "awful service", "great service", "Great Service"]
    texts += [preamble + ending for ending in ("I love it.", "I hate it.", "Terrible.")]
    project = Project.create(tmp_path / "p", texts)
    project.tell([0, 4, 5, 7], ["positive", "negative", "positive", "positive"])
    rows = list(project.export())
    assert (rows[3]["label"], rows[3]["confidence"]) == ("positive", 1)
    assert all(rows[lookalike]["confidence"] < 0.7 for lookalike in (1, 2, 8, 9))
    assert len(set(project.trainer.pool().original[7:].tolist())) == 3  # The endings give them their own features.
    assert (rows[6]["label"], rows[6]["confidence"] > 0.9) == ("positive", True)


def test_a_preamble_that_all_texts_share_makes_no_lookalikes(texts, tmp_path):
    preamble = "This message is confidential and meant for its addressee alone. " * 5
    project = Project.create(tmp_path / "p", [preamble + text for text in texts])
    project.tell(range(0, len(texts), 4), list(texts.values())[::4])
    confidences = [row["confidence"] for row in project.export() if row["label_source"] == "model"]
    assert sum(confidence > 0.9 for confidence in confidences) > 0.9 * len(confidences)


def test_copies_with_different_labels_make_nothing_certain(text_model, tmp_path):
    project = Project.create(tmp_path / "p", ["fine", "fine", "fine", "other words"])
    project.tell([0, 1], ["good", "bad"])
    assert project.export()[2]["confidence"] <= 0.5


def restored(project, backup):
    project.close()
    (project.folder / "project.sqlite").write_bytes(backup)
    return Project(project.folder)


def test_items_that_are_added_to_a_restored_project_do_not_get_the_features_of_the_lost_ones(tmp_path):
    X, y = blobs(900, spread=8)
    first, lost, other = np.split(X, 3)
    for name, rows in {"first": first, "lost": lost + 40, "other": other}.items():
        np.save(tmp_path / f"{name}.npy", rows)
    project = Project.create(tmp_path / "p", tmp_path / "first.npy")
    project.tell(range(30), y[:30])
    backup = (project.folder / "project.sqlite").read_bytes()
    project.add(tmp_path / "lost.npy")
    assert project.status()["drift"]
    project = restored(project, backup)
    project.add(tmp_path / "other.npy")
    assert [row["label"] for row in project.export()][300:] == list(map(str, y[600:]))
    assert project.status()["drift"] is None


def test_a_restored_project_neither_ranks_by_lost_words_nor_keeps_a_lost_encoders_features(tmp_path, texts):
    project = Project.create(tmp_path / "p", list(texts))
    backup = (project.folder / "project.sqlite").read_bytes()
    added = ["Zebras live in the zoo", "A bill that is due", "The train is late"]
    for batch in (added, added[::-1]):
        project = restored(project, backup)
        project.add(batch)
        scores = Ranker(project.trainer)._terms(len(texts) + len(batch)).likeness("zebras")
        assert scores.argmax() == len(texts) + batch.index(added[0])
    for encoder in ("sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"):
        project = restored(project, backup)
        project.reencode(encoder)
        expected = project.encoding.view.encoder.encode(list(texts)[:1], None)
        assert np.allclose(project.trainer.pool().features[:1], expected)
