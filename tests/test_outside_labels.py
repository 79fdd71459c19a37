"""Labels from a language model or a rule are evidence, and not answers."""

import numpy as np
import pytest
from conftest import blobs, fill_in, read_csv, write_csv
from test_goals import finish, labels_of

from fewlabel import FewlabelError, Project

NAMES = np.array(["ant", "bee", "cat"])


def guesses(y, wrong_share, seed=0):
    rng = np.random.default_rng(seed)
    return NAMES[np.where(rng.random(len(y)) < wrong_share, (y + rng.integers(1, 3, len(y))) % 3, y)]


def table_with(X, **more):
    return {f"x{number}": column.tolist() for number, column in enumerate(X.T)} | {k: list(v) for k, v in more.items()}


@pytest.fixture
def told(tmp_path):
    """A project whose every item has a label from a source, a fifth of them wrong."""
    X, y = blobs(1200, spread=2)
    project, theirs = Project.create(tmp_path / "p", table_with(X)), guesses(y, 0.2)
    project.tell(range(1200), theirs, source="llm")
    return project, NAMES[y], theirs


def test_a_sources_mistakes_are_listed_before_any_person_has_answered(told, cli, tmp_path):
    _, truth, theirs = told
    cli("mistakes", "p", "-n", 200, "-o", "list.csv")
    rows = read_csv(tmp_path / "list.csv")
    items = [int(row["id"]) for row in rows]
    assert len(rows) == 200
    assert np.mean(theirs[items] != truth[items]) > 0.9
    assert np.mean([row["suggestion"] for row in rows] == truth[items]) > 0.9
    assert {row["given_by"] for row in rows} == {"llm"}
    said = cli("tell", "p", fill_in(tmp_path / "list.csv", {str(item): str(truth[item]) for item in items})).err
    assert "Stored 200" in said
    assert "not stored" not in said


def test_with_no_goal_ask_and_audit_check_the_outside_labels(told, cli):
    project, truth, theirs = told
    assert project.status()["advice"]["next"] != "stop"
    asked = [int(question["id"]) for question in project.ask(20)]
    assert np.mean(theirs[asked] != truth[asked]) > 0.8
    ids = [int(question["id"]) for question in project.audit(400)]
    project.tell(ids, truth[ids])
    status, actual = project.status(), np.mean(theirs == truth)
    for interval in (status["audit"], status["sources"]["llm"]["accuracy"]):
        assert actual - 0.1 < interval["low"] <= actual <= interval["high"] < actual + 0.1
    assert "'llm' gave 1,200 labels, about" in cli("status", "p").out


def test_a_script_that_answers_what_is_asked_comes_to_an_end(project, table):
    for _ in range(3):
        ids = [int(question["id"]) for question in project.ask(40)]
        project.tell(ids, [table[1][item] for item in ids], source="rule")
    assert not project.ask(40)


def test_good_sources_save_labels_and_useless_ones_cost_few(tmp_path):
    X, y = blobs(1500, spread=1.1)
    sources = {"none": None, "good": guesses(y, 0.03), "useless": guesses(y, 2 / 3), "shifted": NAMES[(y + 1) % 3]}
    costs = {}
    for name, theirs in sources.items():
        source = table_with(X) if theirs is None else table_with(X, gpt=theirs)
        project = Project.create(tmp_path / name, source, accuracy=0.95, predicted=None if theirs is None else "gpt")
        finish(project, NAMES[y], batch=40)
        assert np.mean(labels_of(project) == NAMES[y]) >= 0.95
        costs[name] = len(project.labels)
    assert max(costs["good"], costs["shifted"]) < 0.5 * costs["none"]
    assert costs["useless"] < 1.2 * costs["none"]


def test_each_source_keeps_its_own_votes_and_gets_its_own_accuracy(tmp_path):
    X, y = blobs(1500, spread=0.8)
    project = Project.create(tmp_path / "p", table_with(X), accuracy=0.9)
    votes = {"good": guesses(y, 0.06), "poor": guesses(y, 0.5, seed=1)[:700]}
    for name, theirs in votes.items():
        project.tell(range(len(theirs)), theirs, source=name)
    finish(project, truth := NAMES[y])
    for name, about in project.status()["sources"].items():
        assert about["labels"] == len(votes[name])
        assert about["accuracy"]["low"] <= np.mean(votes[name] == truth[: about["labels"]]) <= about["accuracy"]["high"]
    for row in (row for row in project.export() if row["label_source"] in votes):
        assert row["label"] == votes[row["label_source"]][int(row["id"])]


def test_a_file_is_finished_from_predictions_alone(tmp_path, cli):
    rng = np.random.default_rng(0)
    y, sure = rng.integers(3, size=1500), rng.beta(4, 0.7, 1500)
    theirs = NAMES[np.where(rng.random(1500) < sure, y, (y + 1) % 3)]
    rows = [[guess, f"{100 * one:.1f}%"] for guess, one in zip(theirs, sure, strict=True)]
    options = ["--predicted", "Guess", "--predicted-confidence", "sure", "--accuracy", 0.95]
    cli("init", "p", write_csv(tmp_path / "in.csv", ["guess", "sure"], rows[:1400]), *options)
    cli("add", "p", write_csv(tmp_path / "in.csv", ["guess", "sure"], rows))
    project = Project(tmp_path / "p")
    assert project.status()["sources"]["guess"]["labels"] == 1500
    assert project.ask(1).columns == ["id", "suggestion", "label"]
    finish(project, NAMES[y])
    assert len(project.labels) < 900  # With no regard to the confidence, it would take about 1,200.
    assert np.mean(labels_of(project) == NAMES[y]) >= 0.95
    cli("export", "p", "-o", "out.csv")
    assert "Stored 0 new" in cli("tell", "p", "out.csv").err
    assert "no model" in cli("model", "p", "-o", "m", expect=2).err


def test_the_predictions_are_neither_learned_from_nor_shown(tmp_path):
    X, y = blobs(100, width=2)
    project = Project.create(
        tmp_path / "p", table_with(X, a=NAMES[y], b=[0.9] * 100), predicted="a", predicted_confidence="b"
    )
    assert project.status()["columns"] == ["x0", "x1"]
    assert project.audit(5).columns == ["id", "x0", "x1", "label"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predicted_confidence": "b"}, "needs --predicted"),
        ({"predicted": "a", "label": "a"}, "anything else"),
        ({"predicted": "a", "predicted_confidence": "b"}, "has -3"),
        ({"predicted": "c"}, "no column"),
    ],
)
def test_bad_columns_of_predictions_are_refused(tmp_path, options, message):
    with pytest.raises(FewlabelError, match=message):
        Project.create(tmp_path / "p", {"x": [1, 2], "a": ["u", "v"], "b": [0.5, -3]}, **options)
    assert not (tmp_path / "p").exists()


def test_a_saved_model_does_not_learn_what_people_have_shown_to_be_wrong(tmp_path):
    X, y = blobs(600, spread=3)
    project = Project.create(tmp_path / "p", table_with(X, gpt=NAMES[(y + 1) % 3]), predicted="gpt")
    project.tell(range(60), NAMES[y[:60]])
    assert np.mean([row["label"] for row in project.predict(table_with(X))] == NAMES[y]) > 0.95


def test_a_script_that_answers_a_goal_is_stopped(project, table):
    project.set_goal(accuracy=0.9)
    with pytest.raises(FewlabelError, match="need a person"):
        for _ in range(5):
            ids = [int(question["id"]) for question in project.ask(40)]
            project.tell(ids, [table[1][item] for item in ids], source="llm")


@pytest.mark.parametrize("flags", [["--predicted", "gpt,other"], ["--predicted", "gpt", "--predicted", "other"]])
def test_two_messy_models_in_one_file(cli, tmp_path, flags):
    rows = [[7, "ANT", "ant"], [2, "ant", ""], [3, "I can't help with that.", "bee"], [4, "ant", "\x1b[32mBee\x1b[0m"]]
    said = cli(
        "init", "p", write_csv(tmp_path / "in.csv", ["x", "gpt", "other"], rows), "--classes", "bee,ant", *flags
    ).err
    assert "1 row with no known class" in said
    status = Project(tmp_path / "p").status()
    assert {name: one["labels"] for name, one in status["sources"].items()} == {"gpt": 3, "other": 3}
    assert (status["classes"], status["columns"]) == (["bee", "ant"], ["x"])
    assert Project.create(tmp_path / "q", tmp_path / "in.csv", predicted="gpt").classes[0] == "ant"


def test_an_empty_row_cannot_shift_a_bare_list_of_predictions(cli, tmp_path):
    (tmp_path / "in.csv").write_text('label_by_llm\nant\nbee\n""\nbee\nant\n')
    assert "line 3: the next row is empty" in cli("init", "p", "in.csv", "--predicted", "label_by_llm", expect=2).err


def test_revised_predictions_and_late_confidences_are_taken(tmp_path):
    project = Project.create(tmp_path / "p", {"id": ["a", "b"], "gpt": ["u", "v"]}, id="id", predicted="gpt")
    assert project.add({"id": ["b", "a", "c"], "gpt": ["u", "u", "v"]}) == 1
    assert [row["label"] for row in project.export()] == ["u", "u", "v"]
    path = tmp_path / "rule.csv"
    assert project.tell_file(write_csv(path, ["id", "label"], [["a", "u"]]), source="rule") == 1
    write_csv(path, ["id", "label", "confidence"], [["a", "u", 0.7]])
    assert [project.tell_file(path, source="rule") for _ in range(2)] == [1, 0]


def test_a_persons_answer_is_no_less_new_for_agreeing_with_a_source(tmp_path):
    X, y = blobs(100)
    source, known = table_with(X, gpt=NAMES[y]), {str(item): str(NAMES[code]) for item, code in enumerate(y)}
    first, again = (Project.create(tmp_path / name, source, predicted="gpt") for name in ("first", "again"))
    first.ask(20, batch := tmp_path / "batch.csv")
    fill_in(batch, known)
    with pytest.raises(FewlabelError, match="20 new answers"):
        first.ask(20, batch)
    assert again.tell_file(batch) == 20
    first.add(source | {"mine": list(known.values())}, label="mine")
    assert len(first.labels) == 100
