"""What a project and a saved model say about new items, and what is asked after some are added."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import TAGS, blobs, edit, fill_in, read_csv, tagged, write_csv
from PIL import Image

from fewlabel import FewlabelError, Project
from fewlabel.pool import geometry
from fewlabel.project import Predictor
from fewlabel.tables import read
from fewlabel.training import familiarity

NAMES = np.array(["ant", "bee", "cat", "dog", "eel"])
WIDTH = 12


def saved(path, X):
    np.save(path, X)
    return path


def items(count, seed, classes=(0, 1, 2)):
    X, y = blobs(5 * count, 5, WIDTH, seed)
    rows = np.flatnonzero(np.isin(y, classes))[:count]
    return X[rows], NAMES[y[rows]]


def answer(project, truth, count):
    ids = [int(question["id"]) for question in project.ask(count)]
    project.tell(ids, truth[ids])
    return ids


def column(table, name):
    return np.array([row[name] for row in table])


@pytest.fixture
def known(tmp_path):
    """A project of 600 items of three classes, of which 30 are labelled."""
    X, y = items(600, 0)
    project = Project.create(tmp_path / "project", saved(tmp_path / "old.npy", X))
    project.tell(range(30), y[:30])
    return project


@pytest.fixture
def mixed(tmp_path):
    """A file of 300 more such items and then 40 of two other classes, and the labels of all 940."""
    (usual, labels), (strange, others) = items(300, 1), items(40, 2, (3, 4))
    return saved(tmp_path / "new.npy", np.r_[usual, strange]), np.r_[items(600, 0)[1], labels, others]


@pytest.mark.parametrize("head", ["auto", "softmax", "forest"])
@pytest.mark.parametrize("form", ["project", "dense"])
def test_other_classes_are_marked_and_doubted(tmp_path, mixed, head, form, caplog):
    project = Project.create(tmp_path / "project", saved(tmp_path / "old.npy", items(600, 0)[0]), head=head)
    project.tell(range(30), mixed[1][:30])
    project.save_model(tmp_path / "m.safetensors", dense=True)
    table = (project if form == "project" else Predictor.load(tmp_path / "m.safetensors")).predict(mixed[0])
    marks, confidence = column(table, "unfamiliar"), column(table, "confidence")
    assert marks[300:].all() and marks[:300].mean() < 0.05
    assert confidence[300:].mean() < 0.45 and confidence[:300].mean() > 0.8
    assert table.drift.has_drifted and f"{marks.sum()} of 340 items are unfamiliar" in caplog.text


def test_a_row_does_not_depend_on_its_batch_and_a_saved_model_agrees(known, mixed, tmp_path, caplog):
    known.save_model(tmp_path / "m")
    part = known.predict(saved(tmp_path / "part.npy", np.load(mixed[0])[:300]), probabilities=True)
    assert not part.drift.has_drifted and "drifted" not in caplog.text
    whole = Predictor.load(tmp_path / "m").predict(mixed[0], probabilities=True)
    assert list(part) == [pytest.approx(row, abs=2e-4) for row in list(whole)[:300]]


def test_a_large_project_knows_copies_of_all_its_items(tmp_path, monkeypatch):
    monkeypatch.setattr(familiarity, "MOST_ANCHORS", 200)
    X, y = items(2000, 0)
    project = Project.create(tmp_path / "project", saved(tmp_path / "old.npy", X))
    project.tell(range(30), y[:30])
    assert not column(project.predict(tmp_path / "old.npy"), "unfamiliar").any()


@pytest.mark.parametrize("count", [2, 12, 300])
def test_a_wild_number_or_a_new_category_is_unfamiliar(tmp_path, count):
    """The size hardly shows in the features, since the table's own largest one is clipped just as a wild one is."""
    rng = np.random.default_rng(0)
    rows = [{"size": 10 + row % 7, "shop": "north" if row % 2 else "south", "x": rng.normal()} for row in range(count)]
    rows[0]["size"] = 5000
    project = Project.create(tmp_path / "project", rows, columns=["size", "shop", "x"])
    project.tell([0, 1], ["a", "b"])
    project.save_model(tmp_path / "m")
    new = [rows[0], rows[0] | {"size": 1e6}, rows[1] | {"shop": "east"}, rows[1] | {"shop": " NORTH"}]
    assert column(Predictor.load(tmp_path / "m").predict(new), "unfamiliar").tolist() == [False, True, True, False]
    project.add(new[2:3])
    assert not project.predict([rows[1] | {"shop": "east"}])[0]["unfamiliar"]


def test_a_batch_in_another_unit_has_drifted_though_its_features_are_all_equal(taught):
    assert taught.predict([dict.fromkeys("abcd", 1000 + row) for row in range(10)]).drift.has_drifted


def test_a_text_from_nowhere_is_unfamiliar_with_or_without_its_columns(tmp_path, texts):
    rows = [{"text": text, "amount": row % 9, "shop": "ab"[row % 2]} for row, text in enumerate(texts)]
    project = Project.create(tmp_path / "project", rows, text="text", columns=["amount", "shop"])
    project.tell(range(0, 96, 5), list(texts.values())[::5])
    strange, usual = "The compiler rejected my pull request because of a linker error", "Tell me more about the pasta"
    assert column(project.predict([strange, usual]), "unfamiliar").tolist() == [True, False]
    new = [rows[0] | {"amount": 3}, rows[0] | {"amount": 900}, rows[0] | {"shop": "z"}, {"text": "", "amount": 2}]
    assert column(project.predict(new), "unfamiliar").tolist()[:3] == [False, True, True]


def test_pictures_are_judged_and_an_unreadable_one_is_not(tmp_path, pictures):
    project = Project.create(tmp_path / "project", pictures, encoder="pixels")
    project.tell(["red/0.png", "blue/0.png"], ["red", "blue"])
    (new := tmp_path / "new").mkdir()
    (new / "a.png").write_bytes((pictures / "red/1.png").read_bytes()[:60])
    shutil.copy(pictures / "red/1.png", new / "b.png")
    Image.fromarray(np.kron(np.eye(2), np.full((16, 16), 255)).astype(np.uint8)).save(new / "c.png")
    rows = [(row["unfamiliar"], row["proba_red"] is None) for row in project.predict(new, probabilities=True)]
    assert rows == [(None, True), (False, False), (True, False)]


def test_numbers_are_marked_and_their_intervals_doubted(tmp_path, mixed):
    X, _ = items(600, 0)
    truth = X[:, 0] + np.random.default_rng(0).normal(size=600)
    project = Project.create(tmp_path / "project", saved(tmp_path / "old.npy", X), task="regression")
    project.tell(range(30), truth[:30])
    ids = [int(row["id"]) for row in project.audit(130)]
    project.tell(ids, truth[ids])
    table = project.predict(mixed[0])
    assert column(table, "unfamiliar")[300:].all() and column(table, "confidence")[300:].max() < 0.45
    assert np.median(column(table, "confidence")[:300]) == 0.9
    with pytest.raises(FewlabelError, match="--probabilities applies to classes"):
        project.predict(mixed[0], probabilities=True)


def test_each_of_several_labels_has_its_own_probability(tmp_path):
    X, labels = tagged(700)
    project = Project.create(tmp_path / "project", saved(tmp_path / "old.npy", X[:600]), task="multilabel")
    project.tell(range(150), labels[:150])
    strange = np.random.default_rng(0).normal(0, 3, (10, 70)).astype(np.float32)
    table = project.predict(saved(tmp_path / "new.npy", np.r_[X[600:], strange]), probabilities=True)
    for name in TAGS:
        assert np.mean((column(table, f"proba_{name}")[:100] > 0.5) == [name in one for one in labels[600:]]) > 0.9
    assert column(table, "unfamiliar")[100:].all() and column(table, "confidence")[100:].max() < 0.5


def test_probabilities_sum_to_one_and_agree_with_the_confidence(known, mixed):
    ids = [int(row["id"]) for row in known.audit(60)]
    known.tell(ids, np.where(np.arange(60) % 5, mixed[1][ids], "ant"))
    known.add_class("unused")
    assert known.predictor().calibration != 1
    table = known.predict(mixed[0], probabilities=True)
    chances = np.column_stack([column(table, f"proba_{name}") for name in known.classes])
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-3) and not chances[:, -1].any()
    assert np.allclose(chances.max(axis=1), column(table, "confidence"), atol=2e-4)
    assert np.array_equal(np.take(known.classes, chances.argmax(axis=1)), column(table, "label"))


def test_the_new_columns_spare_the_users_own_and_stay_text(cli, project, table, tmp_path):
    names = {"ant": "007", "bee": "=Bee", "cat": "label"}
    project.tell(range(12), [names[name] for name in table[1][:12]])
    write_csv(tmp_path / "new.csv", [*"abcd", "Unfamiliar", "proba_=Bee"], [[1, 2, 3, 4, "mine", "mine too"]])
    cli("predict", "project", "new.csv", "--probabilities", "-o", "out.xlsx")
    header, row = (sheet := read(tmp_path / "out.xlsx")).columns, sheet.rows[0]
    assert row[4:6] == ["mine", "mine too"]
    assert set(header[10:]) == {"fewlabel_unfamiliar", "proba_007", "fewlabel_proba_=Bee", "proba_label"}


def test_predictions_can_be_told_written_over_and_made_a_project(cli, taught, table, tmp_path):
    command = "predict", "project", table[0], "--probabilities", "-o", "out.csv"
    cli(*command)
    cli(*command)
    assert {row["unfamiliar"] for row in read_csv(tmp_path / "out.csv")} == {"false"}
    assert Project.create(tmp_path / "again", tmp_path / "out.csv").status()["columns"] == list("abcd")
    fill_in(tmp_path / "out.csv", {"50": "dog"})
    cli(*command, expect=2)
    assert "not stored" not in cli("tell", "project", "out.csv").err
    assert taught.labels["50"] == "dog"
    cli(*command)


@pytest.mark.parametrize("text", ["some text", "", "a\0b", "long " * 2000])
def test_a_lone_text_is_told_to_be_a_list(taught, text):
    for model in (taught, taught.predictor()):
        with pytest.raises(FewlabelError, match="pass a list"):
            model.predict(text)


def test_the_dense_graph_takes_what_features_gives(taught, table, tmp_path):
    taught.save_model(tmp_path / "m.safetensors", dense=True)
    model = Predictor.load(tmp_path / "m.safetensors")
    (chances,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"features": model.features(table[0])})
    rows = model.predict(table[0], probabilities=True)
    assert np.allclose(chances, np.column_stack([column(rows, f"proba_{name}") for name in model.classes]), atol=1e-4)


@pytest.mark.parametrize("dense", [False, True])
def test_a_saved_model_says_exactly_what_was_proven(known, mixed, tmp_path, cli, dense):
    path = tmp_path / "m.safetensors"
    known.describe_class("ant", "Small, and has six legs")
    known.save_model(path, dense=dense)
    assert Predictor.load(path).proof is None and "no proof" in cli("status", path).out
    known.set_goal(accuracy=0.9)
    while answer(known, mixed[1], 20):
        pass
    by_model = sum(row["label_source"] == "model" for row in known.export())
    known.add(mixed[0])
    known.save_model(path, dense=dense)
    model, shown = Predictor.load(path), cli("status", path).out
    facts = {"kind": "accuracy", "accuracy": 0.9, "rows": 600, "rows_by_model": by_model, "rows_left_out": 340}
    assert facts.items() <= model.proof.items() and model.descriptions == known.status()["descriptions"]
    assert "ant: Small, and has six legs" in shown and "90% of 600 rows" in shown and "nothing about new items" in shown
    assert json.loads(cli("status", path, "--json").out)["proof"] == model.proof


@pytest.mark.parametrize(("goal", "kind"), [({}, "audit"), ({"shares": 0.1}, "shares"), ({"find": "ant"}, "find")])
def test_other_proofs_are_carried_too(known, mixed, tmp_path, goal, kind):
    known.set_goal(**goal)
    while goal and answer(known, mixed[1], 100):
        pass
    if not goal:
        ids = [int(row["id"]) for row in known.audit(20)]
        known.tell(ids, mixed[1][ids])
    known.save_model(tmp_path / "m")
    proof = Predictor.load(tmp_path / "m").proof
    assert (proof["kind"], proof["rows"]) == (kind, 600 if goal else 570)


def test_an_older_model_has_a_status_and_probabilities_but_no_mark(cli):
    path = Path(__file__).parent / "formats" / "model-2.safetensors"
    assert "puss" in cli("status", path).out
    row = Predictor.load(path).predict([{"x": 1}], probabilities=True)[0]
    assert row["proba_ant"] == 0.9835 and "unfamiliar" not in row


@pytest.mark.parametrize("goal", [{}, {"accuracy": 0.9}, {"shares": 0.05}, {"find": "ant"}])
def test_after_a_drift_the_new_classes_are_asked_first(known, mixed, goal, cli):
    known.set_goal(**goal)
    assert "have drifted" in cli("add", "project", mixed[0]).err
    drift = known.status()["drift"]
    assert drift["added"] == 340 and drift["unfamiliar"] >= 40 and drift["sentence"] in cli("status", "project").out
    assert set(mixed[1][answer(known, mixed[1], 2)]) == {"dog", "eel"}
    assert known.status()["drift"]["to_ask"] == drift["to_ask"] - 2


def test_they_are_first_even_outside_the_working_set_and_when_the_cache_is_lost(known, mixed, monkeypatch):
    monkeypatch.setattr(geometry, "WORKING_SET", 48)
    known.add(mixed[0])
    shutil.rmtree(known.folder / "cache")
    project = Project(known.folder)
    first, second = ([int(row["id"]) for row in project.ask(5)] for _ in range(2))
    assert not set(first) & set(second) and min(first[:3]) >= 900 and min(first + second) >= 600


def test_usual_items_are_no_drift_and_do_not_hide_an_earlier_one(known, mixed, tmp_path):
    known.add(saved(tmp_path / "a.npy", items(200, 5)[0]))
    assert known.status()["drift"] is None and not known.trainer.drifted()
    known.add(mixed[0])
    known.add(saved(tmp_path / "b.npy", items(200, 6)[0]))
    assert known.status()["drift"]["source"] == "new.npy"
    known.mark_unusable(known.trainer.drifted())
    assert known.status()["drift"] is None


def test_a_drift_changes_no_blind_draw_and_the_goal_is_still_met(known, mixed, tmp_path):
    known.set_goal(accuracy=0.9)
    while not known.file.log.state().audits:
        answer(known, mixed[1], 10)
    twin = Project(shutil.copytree(known.folder, tmp_path / "twin"))
    known.add(mixed[0])
    assert column(known.audit(15), "id").tolist() == column(twin.audit(15), "id").tolist()
    known.file.handouts.release_from(known.who)
    while answer(known, mixed[1], 20):
        pass
    assert known.status()["goal"]["done"] and np.mean(column(known.export(), "label") == mixed[1]) > 0.99


def corrected(path, rows, label):
    def correct(table):
        for row in rows:
            table[row] |= {"label": label, "label_source": "person"}

    return edit(path, correct)


def test_corrections_to_new_features_never_land_on_the_old_rows_of_those_numbers(known, mixed, tmp_path):
    known.predict(mixed[0]).write(path := tmp_path / "predicted.csv")
    corrected(path, [0, 339], "eel")
    before = known.labels
    with pytest.raises(FewlabelError, match="fewlabel add"):
        known.tell_file(path)
    bare = edit(path, lambda rows: [row.pop("checksum") and row for row in rows], tmp_path / "bare.csv")
    known.add(mixed[0])
    with pytest.raises(FewlabelError, match="needs the column 'checksum'"):
        known.tell_file(bare)
    edit(path, lambda rows: rows[::-1])
    assert (known.tell_file(path), known.tell_file(path)) == (2, 0)
    assert known.labels == before | {"600": "eel", "939": "eel"}


@pytest.mark.parametrize("is_table", [False, True])
def test_corrections_to_new_pictures_never_land_on_their_namesakes(tmp_path, is_table):
    def camera(name, seed):
        (folder := tmp_path / name).mkdir()
        for number, pixels in enumerate(np.random.default_rng(seed).integers(0, 255, (6, 8, 8, 3), np.uint8)):
            Image.fromarray(pixels).save(folder / f"{number}.png")
        (folder / f"6{name}.png").write_bytes(b"damaged")
        return write_csv(folder / "list.csv", ["file"], [[f"{n}.png"] for n in range(6)]) if is_table else folder

    options = {"image": "file"} if is_table else {}
    project, new = Project.create(tmp_path / "p", camera("jan", 0), encoder="pixels", **options), camera("feb", 1)
    project.tell(["0", "1"] if is_table else ["0.png", "1.png"], ["ant", "bee"])
    before = project.labels
    project.predict(new).write(path := tmp_path / "predicted.csv")
    corrected(path, [0], "flower")
    with pytest.raises(FewlabelError, match="fewlabel add"):
        project.tell_file(path)
    with pytest.raises(FewlabelError, match="only the predictions"):
        project.add(path, label="label")
    project.add(new)
    project.tell_file(path)
    assert project.labels == before | {"6" if is_table else "feb/0.png": "flower"}


def keeping(path, columns, rows=slice(None), save_as=None):
    return edit(path, lambda table: [{name: row[name] for name in columns} for row in table[rows]], save_as)


def test_predictions_with_columns_deleted_are_still_known(known, mixed, tmp_path):
    known.predict(mixed[0]).write(path := tmp_path / "predicted.csv")
    corrected(path, [3], "eel")
    known.add(mixed[0])
    before = known.labels
    with pytest.raises(FewlabelError, match="cannot be told from the model's"):
        known.tell_file(keeping(path, ["id", "label", "unfamiliar", "checksum"], save_as=tmp_path / "a.csv"))
    known.tell_file(keeping(path, ["id", "label", "checksum"], slice(3, 4), tmp_path / "b.csv"))
    with pytest.raises(FewlabelError, match="needs the column 'checksum'"):
        known.tell_file(keeping(path, ["id", "label", "label_source"]))
    assert known.labels == before | {"603": "eel"}


def test_guesses_are_not_taken_for_answers_nor_corrections_lost_whichever_column_is_named(taught, tmp_path):
    rows = blobs(9, width=4, seed=3)[0].round(3).tolist()
    path, other, before = tmp_path / "predicted.csv", tmp_path / "other.csv", taught.labels
    taught.predict(write_csv(tmp_path / "new.csv", list("abcd"), rows)).write(path)
    corrected(path, [2], "eel")
    with pytest.raises(FewlabelError, match="needs the column 'a'"):
        taught.tell_file(keeping(path, ["id", "label", "label_source", "unfamiliar"], save_as=other))
    with pytest.raises(FewlabelError, match="cannot be told from the model's"):
        taught.add(keeping(path, [*"abcd", "label", "unfamiliar"], save_as=other), label="label")
    other.write_text(path.read_text().replace(",label,", ",fixed,"))
    taught.add(other, label="fixed")
    assert taught.labels == before | {"122": "eel"}

    own = write_csv(tmp_path / "own.csv", [*"abcd", "label"], [[*row, "ant"] for row in np.add(rows, 1).tolist()])
    taught.predict(own).write(path := tmp_path / "second.csv")
    edit(path, lambda table: table[0].update(fewlabel_label="fox", label_source="person"))
    with pytest.raises(FewlabelError, match="pass --label fewlabel_label"):
        taught.add(path, label="label")
    taught.add(path, label="fewlabel_label")
    assert taught.labels == before | {"122": "eel", "129": "fox"}


def test_added_predictions_bring_their_corrections_and_none_of_our_columns(taught, tmp_path):
    before = taught.export().columns
    new = write_csv(tmp_path / "new.csv", list("abcd"), blobs(9, width=4, seed=3)[0].round(3).tolist())
    taught.predict(new, probabilities=True).write(path := tmp_path / "predicted.csv")
    with pytest.raises(FewlabelError, match="use `fewlabel add` with --label label"):
        taught.tell_file(corrected(path, [2], "eel"))
    assert (taught.add(path, label="label"), taught.add(corrected(path, [4], "fox"), label="label")) == (9, 0)
    assert (taught.add(new), taught.export().columns) == (0, before)
    assert {id: label for id, label in taught.labels.items() if int(id) >= 12} == {"122": "eel", "124": "fox"}


def test_strange_items_stay_doubted_once_added_until_they_are_answered(known, mixed):
    doubted = column(known.predict(mixed[0]), "confidence")[300:]
    known.add(mixed[0])
    assert np.median(doubted) < 0.5
    assert np.median(column(known.predict(mixed[0]), "confidence")[300:]) < 0.5
    confidence = column(known.export(), "confidence")[600:].astype(float)
    assert np.median(confidence[300:]) < 0.5 < 0.9 < np.median(confidence[:300])
    answer(known, mixed[1], known.status()["drift"]["to_ask"])
    assert not column(known.predict(mixed[0]), "unfamiliar").any()
    assert np.nanmedian(column(known.export(), "confidence")[900:].astype(float)) > 0.8


def test_a_drift_that_still_waits_is_reported_before_a_later_one_that_is_answered(known, mixed, tmp_path):
    known.add(mixed[0])
    known.add(saved(tmp_path / "later.npy", items(40, 3)[0] - 30))
    answer(known, np.r_[mixed[1], ["fox"] * 40], known.status()["drift"]["to_ask"])
    drift = known.status()["drift"]
    assert (drift["source"], drift["to_ask"] > 0) == ("new.npy", True)


def test_the_printed_command_keeps_the_name_of_who_was_asked(cli, project):
    said = cli("ask", project.folder, "-o", "my batch.csv", "--who", "Ann Lee").err
    assert said.strip().endswith("'my batch.csv' --who 'Ann Lee'")


def test_predictions_that_someone_has_corrected_are_not_written_over(known, tmp_path):
    known.save_model(tmp_path / "model")
    source, output = saved(tmp_path / "new.npy", items(20, 5)[0]), tmp_path / "out.csv"
    for model in (Predictor.load(tmp_path / "model"),) * 2:
        model.predict(source).write(output)
    output = output.rename(tmp_path / "moved.csv")
    Predictor.load(tmp_path / "model").predict(source).write(output)
    output.write_text(corrected := output.read_text().replace(",ant,", ",bee,", 1))
    for model in (Predictor.load(tmp_path / "model"), known):
        with pytest.raises(FewlabelError, match="Choose another name"):
            model.predict(source).write(output)
    assert output.read_text() == corrected
