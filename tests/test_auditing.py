import json

import numpy as np
import pytest
from conftest import blobs, read_csv, write_csv
from PIL import Image

from fewlabel import FewlabelError, Project


@pytest.fixture
def job(tmp_path):
    """A project of 3,000 items in overlapping classes with 60 labels, and a function that answers questions."""
    X, y = blobs(3000, spread=1.3)
    np.save(tmp_path / "x.npy", X)
    project = Project.create(tmp_path / "p", tmp_path / "x.npy")

    def answer(questions):
        ids = [question["id"] for question in questions]
        project.tell(ids, y[list(map(int, ids))])
        return ids

    for _ in range(3):
        answer(project.ask(20))
    return project, answer, y.astype(str)


def model_accuracy(table, truth):
    return [row["label"] == truth[int(row["id"])] for row in table if row["label_source"] == "model"]


def test_without_an_audit_there_is_no_accuracy_and_no_promise(job, cli):
    assert job[0].status()["audit"] is None
    assert "right" not in cli("status", "p").out
    assert "fewlabel audit" in cli("export", "p", "--accuracy", 0.95, expect=2).err
    assert "between 0 and 1" in cli("export", "p", "--accuracy", 95, expect=2).err


def test_audit_status_and_certified_export_on_the_command_line(job, cli, tmp_path):
    project, _, truth = job
    actual = np.mean(model_accuracy(project.export(), truth))
    asked = cli("audit", "p", "-n", 600).rows
    assert list(asked[0]) == ["id", "label"]
    cli(
        "tell",
        "p",
        write_csv(tmp_path / "a.csv", ["id", "label"], [[r["id"], truth[int(r["id"])]] for r in asked[::-1]]),
    )
    audit = json.loads(cli("status", "p", "--json").out)["audit"]
    assert audit["answers"] == 600
    assert abs(audit["estimate"] - actual) < 0.05
    assert 0 < audit["high"] - audit["low"] < 0.13
    assert set(audit["by_class"]) == {"0", "1", "2"}
    assert not audit["older_model"]
    assert "with 95% confidence" in cli("status", "p").out

    assert "at least 85% of them right" in cli("export", "p", "--accuracy", 0.85, "-o", "out.csv").err
    rows = read_csv(tmp_path / "out.csv")
    assert len(right := model_accuracy(rows, truth)) > 1000
    assert np.mean(right) >= 0.85
    empty = {row["id"] for row in cli("export", "p", "--accuracy", 0.97).rows if not row["label"]}
    assert {row["id"] for row in cli("ask", "p", "--below", 0.97, "-n", 3000).rows} == empty != set()

    assert "temperature" in cli("calibration", "p", "-o", "reliability.png").out
    assert Image.open(tmp_path / "reliability.png").width > 400
    exported = [row for row in project.export() if row["label_source"] == "model"]
    assert abs(np.mean([row["confidence"] for row in exported]) - np.mean(model_accuracy(exported, truth))) < 0.04


def test_a_small_audit_says_how_many_more_answers_it_needs(job):
    project, answer, _ = job
    answer(project.audit(15))
    certificate = project.certificate(0.95)
    assert certificate["covered"] == 0
    assert 100 < certificate["more_answers"] < 2000
    assert project.status()["advice"]["next"] == "audit"


def test_an_audit_continues_until_the_model_has_moved_on(job):
    project, answer, _ = job
    answer(project.audit(30))
    answer(project.ask(2))
    answer(project.audit(30))
    audit = project.status()["audit"]
    assert (audit["answers"] >= 60, audit["labels_since"], audit["older_model"]) == (True, 2, True)
    answer(project.ask(40))
    answer(project.audit(10))
    assert project.status()["audit"]["answers"] == 10


def test_skipping_the_models_errors_cannot_raise_the_lower_bound(job):
    project, answer, truth = job
    predicted = [row["label"] for row in project.export()]
    actual = np.mean(model_accuracy(project.export(), truth))
    answer(
        [question for question in project.audit(800) if predicted[int(question["id"])] == truth[int(question["id"])]]
    )
    audit = project.status()["audit"]
    assert audit["skipped"] > 30
    assert audit["low"] <= actual + 0.01


def test_outside_answers_are_no_audit_answers(job):
    project, _, truth = job
    ids = [question["id"] for question in project.audit(50)]
    project.tell(ids, truth[list(map(int, ids))], source="llm")
    assert project.status()["audit"] is None


def test_a_rename_leaves_the_audit_as_it_was(job):
    project, answer, _ = job
    answer(project.audit(300))
    before = project.status()["audit"]
    project.rename_class("1", "one")
    assert project.status()["audit"]["low"] == before["low"]
    assert {row["label"] for row in project.export(accuracy=0.7)} - {None} == {"0", "one", "2"}


def test_advice_goes_from_labelling_to_auditing_to_stopping(project, table):
    steps = [project.status()["advice"]["next"]]
    for hand_out in [project.ask] * 6 + [project.audit] * 6:
        ids = [question["id"] for question in hand_out(10)]
        project.tell(ids, [table[1][int(id)] for id in ids])
        steps.append(project.status()["advice"]["next"])
    assert list(dict.fromkeys(steps)) == ["label", "audit", "stop"]
    with pytest.raises(FewlabelError, match="Every item"):
        project.audit(new=True)


def test_a_mistake_is_listed_until_it_has_had_a_second_look(project, table, cli):
    labels = table[1][:40]
    project.tell(range(40), ["ant" if labels[0] != "ant" else "bee", *labels[1:]])
    first = cli("mistakes", "project").rows[0]
    assert (first["id"], first["suggestion"], first["label"]) == ("0", labels[0], "")
    project.tell([0], [first["given"]], how="review")
    assert cli("mistakes", "project").rows == []


def test_the_dense_model_agrees_in_both_formats(project, table, cli, tmp_path):
    import onnxruntime

    project.tell(range(30), table[1][:30])
    assert "agrees with the full model on 100.0%" in cli("model", "project", "-o", "m.safetensors", "--dense").err
    assert [row["label"] for row in cli("predict", "m.safetensors", table[0]).rows] == table[1]
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    probabilities = session.run(None, {"features": np.array(project.trainer.pool().features)})[0]
    assert [classes[code] for code in probabilities.argmax(axis=1)] == table[1]


def test_regression_from_a_file_to_intervals_and_a_model(cli, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (1500, 2))
    y = 1000 + 100 * np.sin(2 * X[:, 0]) + rng.normal(0, 10, 1500)
    cli("init", "p", write_csv(tmp_path / "in.csv", ["a", "b"], X.tolist()), "--task", "regression")
    for command, count in (("ask", 15), ("ask", 25), ("audit", 200)):
        answers = "".join(f"{row['id']};{y[int(row['id'])]:.2f}\n" for row in cli(command, "p", "-n", count).rows)
        (tmp_path / "answers.csv").write_text("id;label\n" + answers.replace(".", ","))
        cli("tell", "p", "answers.csv")
    audit = json.loads(cli("status", "p", "--json").out)["audit"]
    assert audit["low"] < 9.5 < audit["high"] < 20
    assert "is off by about" in cli("status", "p").out
    cli("model", "p", "-o", "m")
    for rows in (cli("export", "p").rows, cli("predict", "m", "in.csv").rows):
        covered = [float(r["label_low"]) < y[int(r["id"])] < float(r["label_high"]) for r in rows if r["confidence"]]
        assert 0.85 < np.mean(covered) < 0.95
    assert (
        "'about 3'" in cli("tell", "p", write_csv(tmp_path / "a.csv", ["id", "label"], [[0, "about 3"]]), expect=2).err
    )
    assert "applies to classes" in cli("export", "p", "--accuracy", 0.9, expect=2).err


def test_audit_answers_count_however_late_or_piecemeal_they_come(job, monkeypatch):
    project, _, truth = job
    monkeypatch.setattr("fewlabel.project.project.HOLD_SECONDS", 0)
    ids = [question["id"] for question in project.audit(40)]
    labels = truth[list(map(int, ids))].tolist()
    assert [project.tell(ids, labels[:25] + [""] * 15), project.tell(ids, labels)] == [25, 15]
    project.tell_file(list(project.export()))
    audit = project.status()["audit"]
    assert (audit["answers"], audit["older_model"]) == (40, False)


def test_blank_rows_do_not_still_need_a_person(tmp_path, texts, text_model):
    rows = [{"key": number, "text": text} for number, text in enumerate([*texts, "", "", ""])]
    project = Project.create(tmp_path / "p", rows, id="key", text="text", encoder=text_model.spec["name"])
    topics = list(texts.values())
    project.tell(range(0, 96, 4), topics[::4])
    ids = [question["id"] for question in project.audit(100)]
    project.tell(ids, [topics[int(id)] for id in ids])
    assert project.certificate(0.9)["left"] == 0
