"""Several labels an item, in projects and files."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from conftest import TAGS, read_csv, tagged, write_csv
from hypothesis import given
from hypothesis import strategies as st

from fewlabel import FewlabelError, Project
from fewlabel.integrations import label_studio
from fewlabel.names import set_text
from fewlabel.project import Predictor
from fewlabel.tasks.tags import micro_f1

X, SETS = tagged()


@pytest.fixture
def make(tmp_path):
    def make(name="p", features=X, task="multilabel", **options):
        np.save(tmp_path / f"{name}.npy", features)
        return Project.create(tmp_path / name, tmp_path / f"{name}.npy", task=task, **options)

    return make


def answer(project, questions, truth=SETS, without=()):
    ids = [question["id"] for question in questions]
    project.tell(ids, [[name for name in truth[int(id)] if name not in without] for id in ids])
    return ids


def finish(project, truth=SETS):
    asked = 0
    while questions := project.ask(30):
        asked += len(answer(project, questions, truth))
        assert asked < 2 * len(truth)
    return asked


def share_right(table, truth=SETS):
    return np.mean([row["label"] == one for row, one in zip(table, truth, strict=True)])


def with_late_refund(project, count=150):
    answer(project, project.ask(count), without=["refund"])
    return {int(id) for id in project.labels if "refund" in SETS[int(id)]}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "json", "parquet", "ris"])
def test_an_export_comes_back_with_peoples_sets_and_no_others(make, tmp_path, suffix):
    project, path = make(), tmp_path / f"out.{suffix}"
    project.tell(range(80), SETS[:80])
    table = project.export(path)
    assert [row["label"] for row in table][:80] == SETS[:80]
    assert micro_f1([row["label"] for row in table], SETS) > 0.9
    assert project.tell_file(path) == 0
    other = make("other")
    other.tell_file(path)
    assert other.labels == project.labels


def test_each_format_writes_sets_in_its_own_way(make, tmp_path):
    project = make()
    project.tell(range(3), [["b", "a"], [], ["=1+1"]])
    project.mark_unusable([3])
    for suffix in ("csv", "jsonl", "parquet"):
        project.export(tmp_path / f"out.{suffix}")
    assert [row["label"] for row in read_csv(tmp_path / "out.csv")][:4] == ["a;b", "(none)", "'=1+1", ""]
    lists = [["a", "b"], [], ["=1+1"], None]
    assert [json.loads(line)["label"] for line in (tmp_path / "out.jsonl").read_text().splitlines()][:4] == lists
    assert pl.read_parquet(tmp_path / "out.parquet")["label"].to_list()[:4] == lists


SPELLINGS = ["a;b", "b;a", " B ; a ;", "a, b", "b|a", "a\nb", "a；b", "a;b;a", "['a', 'b']", '["b","a"]']
SPELLINGS += ['"a";"b"', "- a\n- b"]
SPELLINGS += ["['a' 'b']", "{a,b}", "[a, b]", '{"choices": ["a", "b"]}', ["b", "a"], {"a", "b"}, np.array(["a", "b"])]


def test_a_set_is_read_however_it_is_written(make):
    project = make(classes=["a", "b"])
    project.tell(range(len(SPELLINGS)), SPELLINGS)
    project.tell(range(100, 107), ["(none)", "None", "(NONE)", "[]", [], "", None])
    assert list(project.labels.values()) == [["a", "b"]] * len(SPELLINGS) + [[]] * 5
    assert project.classes == ["a", "b"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("a/a", "one label or several"),
        ("a a", "one label or several"),
        ("x, y", "one label or several"),
        ("a;(none)", "none applies"),
        (["a;b"], "No label can"),
        ([0, 1, 0], "places"),
    ],
)
def test_an_unclear_set_is_refused_and_nothing_is_stored(make, cell, message):
    project = make(classes=["a"])
    with pytest.raises(FewlabelError, match=message):
        project.tell([0, 1], ["a", cell])
    assert not project.labels


@pytest.mark.parametrize("column", ["", "Label 2"])
def test_a_second_label_in_the_next_cell_is_not_passed_over(make, tmp_path, column):
    project = make()
    with pytest.raises(FewlabelError, match="in one cell"):
        project.tell_file(write_csv(tmp_path / "a.csv", ["id", "label", column], [[0, "a", "B"], [1, "b", ""]]))
    assert not project.labels
    assert project.tell_file(write_csv(tmp_path / "a.csv", ["id", "label", column], [[0, "a", "not sure"]])) == 1


def test_a_label_may_hold_a_comma(make, tmp_path):
    project = make()
    project.tell([0, 1, 2], [["price, fees", "price"], ["fees"], ["price, fees"]])
    project.export(tmp_path / "out.csv")
    assert project.tell_file(tmp_path / "out.csv") == 0
    project.tell([3], ["Price, Fees"])
    assert project.labels["3"] == ["price, fees"]


def test_a_batch_with_lists_goes_through_pandas(make, tmp_path, caplog):
    project = make()
    project.tell(range(60), SETS[:60])
    project.ask(20, tmp_path / "batch.parquet")
    frame = pd.read_parquet(tmp_path / "batch.parquet")
    frame.assign(label=frame["suggestion"]).to_csv(tmp_path / "batch.csv", index=False)
    assert project.tell_file(tmp_path / "batch.csv") == 20
    assert [project.labels[id] for id in frame["id"]] == list(map(list, frame["suggestion"]))
    assert "suggestion was changed" not in caplog.text


def test_several_labels_in_a_project_of_classes_name_the_flag(make, cli, tmp_path):
    project = make(task=None)
    answers = write_csv(tmp_path / "a.csv", ["id", "label"], [[0, "a"], [1, "a;b"]])
    assert "--task multilabel" in cli("tell", project.folder, answers, expect=2).err
    assert not project.labels
    cli("tell", project.folder, answers, "--task", "multilabel")
    assert project.labels == {"0": ["a"], "1": ["a", "b"]}


def test_a_change_of_task_keeps_the_answers_and_splits_classes(make):
    project = make(task=None, classes=["a;b", "B ; c", "(none)"], head="softmax")
    project.tell(range(5), ["a", "a;b", "b ; c", "(none)", "d"])
    project.acting_as("Ann").tell([0], ["d"])
    project.set_task("multilabel")
    expected = {"0": ["d"], "1": ["a", "B"], "2": ["B", "c"], "3": [], "4": ["d"]}
    assert {id: [name.lower() for name in one] for id, one in Project(project.folder).labels.items()} == {
        id: [name.lower() for name in one] for id, one in expected.items()
    }
    assert sorted(map(str.lower, project.classes)) == ["a", "b", "c", "d"]
    assert (project.status()["incomplete"], project.status()["disagreements"]) == (5, 1)
    assert len(project.ask(5)) == 5
    with pytest.raises(FewlabelError, match="cannot change"):
        project.set_task("classification")


def test_answers_from_before_the_change_are_not_taken_to_be_whole(make):
    """Each of those gave only one of its item's labels, and they make up half of the file."""
    project, some = make(task=None, accuracy=0.9), [item for item in range(400) if SETS[item]]
    project.tell(some, [SETS[item][0] for item in some])
    project.set_task("multilabel")
    finish(project)
    assert share_right(project.export()) >= 0.9
    assert project.status()["disagreements"] == 0


def test_earlier_items_that_likely_have_a_late_label_are_asked_again(make):
    project = make()
    lacking, earlier = with_late_refund(project), set(map(int, project.labels))
    asked = [int(id) for _ in range(10) for id in answer(project.acting_as("Ann"), project.ask(10))]
    again = earlier.intersection(asked)
    assert len(again & lacking) >= 0.85 * len(lacking) > 10
    assert len(again & lacking) > 0.5 * len(again)
    assert len(asked) == len(set(asked))
    assert project.status()["incomplete"] <= len(earlier - again) + 10
    assert project.status()["disagreements"] == 0


def test_an_answer_is_completed_by_a_new_look_and_not_by_an_old_list(make, tmp_path):
    project = make(features=X[:30])
    project.tell(range(30), [["a"], []] * 15)
    project.add_class("b")
    assert project.tell(range(30), [["a"], []] * 15) == 0
    assert project.status()["advice"]["next"] == "label"
    assert project.shares()["b"] == {"estimate": 0, "low": 0, "high": 1}
    project.ask(30, tmp_path / "batch.csv")
    rows = read_csv(tmp_path / "batch.csv")
    assert {row["suggestion"] for row in rows} == {"a", "(none)"}
    write_csv(tmp_path / "batch.csv", rows[0], [(row | {"label": row["suggestion"]}).values() for row in rows])
    assert project.tell_file(tmp_path / "batch.csv") == 30
    assert (project.status()["incomplete"], len(project.ask())) == (0, 0)


def test_a_batch_from_before_a_colleagues_label_says_nothing_about_it(make):
    project = make(classes=TAGS[:3])
    ann, bob = project.acting_as("Ann"), project.acting_as("Bob")
    hers, his = ann.ask(10), bob.ask(10)
    bob.add_class("refund")
    answer(bob, his)
    answer(ann, hers, without=["refund"])
    assert project.file.log.state().incomplete() == {int(row["id"]) for row in hers}


def incomplete(project):
    return project.file.log.state().incomplete()


def filled(project, path, count, without=("refund",), columns=None):
    """Ask for a batch and fill it in, but do not tell it yet."""
    project.ask(count, path)
    rows = [row | {"label": set_text(set(SETS[int(row["id"])]) - set(without))} for row in read_csv(path)]
    columns = columns or list(rows[0])
    write_csv(path, columns, [[row[column] for column in columns] for row in rows])
    return {int(row["id"]) for row in rows}


@pytest.mark.parametrize("columns", [None, ["id", "label"]])
@pytest.mark.parametrize("knows", [False, True])
def test_a_batch_from_before_ones_own_label_says_nothing_about_it_unless_it_uses_it(make, tmp_path, columns, knows):
    project = make(classes=TAGS[:3])
    items = filled(project, tmp_path / "old.csv", 60, [] if knows else ["refund"], columns)
    project.add_class("refund")
    project.tell_file(tmp_path / "old.csv")
    assert incomplete(project) == (set() if knows else items)


def test_a_batch_from_the_time_of_one_label_is_incomplete(make):
    project = make(task=None, classes=TAGS)
    ids = [row["id"] for row in project.ask(5)]
    project.set_task("multilabel")
    project.tell(ids, ["app"] * 5)
    assert incomplete(project) == set(map(int, ids))


def test_label_studio_tasks_from_before_a_label_say_nothing_about_it(make):
    project = make(classes=TAGS[:3])
    tasks = label_studio.as_tasks(project, project.ask(3))
    project.add_class("refund")
    results = [[{"from_name": "label", "type": "choices", "value": {"choices": [name]}}] for name in ("app", "refund")]
    project.tell_file([task | {"annotations": [{"result": one}]} for task, one in zip(tasks, results, strict=False)])
    assert incomplete(project) == {int(tasks[0]["data"]["id"])}


@pytest.mark.parametrize("change", ["delete", "merge"])
def test_answers_from_a_time_when_a_label_was_gone_say_nothing_about_it(make, change):
    project = make(classes=TAGS)
    project.tell(range(10), SETS[:10])
    project.delete_class("refund") if change == "delete" else project.rename_class("refund", "billing")
    between = answer(project.acting_as("Ann"), project.ask(10), without=["refund"])
    assert not incomplete(project)
    project.undo()
    assert incomplete(project) == set(map(int, between))


@pytest.mark.parametrize("change", ["delete", "merge"])
def test_a_batch_from_a_time_when_a_label_was_gone_says_nothing_about_it(make, tmp_path, change):
    project = make(classes=TAGS)
    project.delete_class("refund") if change == "delete" else project.rename_class("refund", "billing")
    items = filled(project, tmp_path / "old.csv", 20)
    project.undo()
    project.tell_file(tmp_path / "old.csv")
    assert incomplete(project) == items


def test_gaps_outlast_an_undo_and_a_correction_and_end_with_a_later_batch(make, tmp_path):
    project = make(features=X[:20], classes=TAGS[:3])
    items, seen = {int(row["id"]) for row in project.ask(20)}, project.file.log.revision
    project.add_class("refund")
    project.ask(20, tmp_path / "new.csv", again=True)
    rows = read_csv(tmp_path / "new.csv")
    project.tell(items, [[name for name in SETS[item] if name != "refund"] for item in items], seen=seen)
    assert incomplete(project) == items
    project.tell([0], [["app", "billing", "delivery"]])
    assert incomplete(project) == items
    write_csv(
        tmp_path / "new.csv", rows[0], [(row | {"label": set_text(SETS[int(row["id"])])}).values() for row in rows]
    )
    project.tell_file(tmp_path / "new.csv")
    assert not incomplete(project)


def test_a_list_that_is_undone_and_told_again_keeps_its_gaps(make, tmp_path):
    project = make(classes=TAGS[:3])
    items = filled(project, tmp_path / "old.csv", 20, columns=["id", "label"])
    project.add_class("refund")
    project.tell_file(tmp_path / "old.csv")
    project.undo()
    project.tell_file(tmp_path / "old.csv")
    assert incomplete(project) == items


def test_ones_own_list_that_was_undone_before_a_label_came_says_nothing_about_it(make, monkeypatch):
    project, answers = make(), {"id": [0, 1], "label": ["a;b", "a"]}
    project.tell_file(answers)
    project.undo()
    project.add_class("c")
    replays, state_at = [], project.file.log.state_at
    monkeypatch.setattr(project.file.log, "state_at", lambda revision: replays.append(revision) or state_at(revision))
    project.tell_file(answers)
    assert incomplete(project) == {0, 1}
    assert len(replays) == 1


@pytest.mark.parametrize("names", [("refund", "app"), ("app", "refund")])
def test_a_merge_of_two_real_labels_keeps_the_gaps(make, names):
    project = make(classes=TAGS[:3])
    answer(project, [{"id": item} for item in range(20)], without=["refund"])
    project.tell(range(20, 100), SETS[20:100])
    project.rename_class(*names)
    assert incomplete(project) == set(range(20))


@pytest.mark.parametrize("first", [["app", "none"] * 3, [["app"], ["app", "billing"]] * 3])
def test_an_export_says_nothing_about_labels_that_its_project_did_not_offer(tmp_path, first):
    rows = [{"x": float(row[0])} for row in X[:30]]
    project = Project.create(tmp_path / "p", rows, task=None if first[0] == "app" else "multilabel")
    project.tell(range(6), first)
    project.export(tmp_path / "out.csv")
    other = Project.create(tmp_path / "q", tmp_path / "out.csv", label="label", task="multilabel", classes=TAGS)
    assert incomplete(other) == set(range(6))


def test_the_export_of_a_project_that_started_from_ours_gives_only_peoples_answers(tmp_path):
    rows = [{"x": 100.0 * (item % 3) + item / 7} for item in range(90)]
    project = Project.create(tmp_path / "p", rows, head="tree")
    project.tell([0, 1], ["a", "b"])
    project.export(tmp_path / "first.csv")
    other = Project.create(tmp_path / "q", tmp_path / "first.csv", label="label", head="tree")
    other.tell([2], ["c"])
    other.export(tmp_path / "second.csv")
    project.tell_file(tmp_path / "second.csv")
    assert project.labels == {"0": "a", "1": "b", "2": "c"}


def test_an_old_batch_keeps_a_later_label_that_it_could_not_name(make):
    project = make(classes=TAGS[:3])
    first, second = (row["id"] for row in project.acting_as("Bob").ask(2))
    seen = project.file.log.revision
    project.acting_as("Ann").tell([first, second], [["app", "refund"], ["app"]])
    project.acting_as("Bob").tell([first, second], [["app"], ["app"]], seen=seen)
    assert project.labels == {first: ["app", "refund"], second: ["app"]}
    assert (project.status()["disagreements"], project.status()["incomplete"]) == (0, 0)


def test_an_old_batch_brings_no_deleted_label_back_but_undo_does(make, tmp_path):
    project = make(classes=TAGS)
    items = filled(project, tmp_path / "old.csv", 40, without=[])
    project.acting_as("Ann").delete_class("refund")
    project.tell_file(tmp_path / "old.csv")
    assert project.labels == {str(item): [name for name in SETS[item] if name != "refund"] for item in items}
    assert "refund" not in project.classes
    project.acting_as("Ann").undo()
    assert project.labels == {str(item): SETS[item] for item in items}
    assert not incomplete(project)


def test_only_a_page_that_saw_a_label_go_can_bring_it_back(make):
    project = make(classes=TAGS)
    before = project.file.log.revision
    project.acting_as("Ann").delete_class("refund")
    project.tell([0], [["app", "refund"]], seen=before, names_at=before)
    project.tell([1], [["refund"]], seen=before, names_at=project.file.log.revision)
    assert project.labels == {"0": ["app"], "1": ["refund"]}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_export_hands_its_incomplete_answers_on_as_such(tmp_path, suffix):
    rows = [{"x": float(row[0]), "y": float(row[1])} for row in X[:60]]
    project = Project.create(tmp_path / "p", rows)
    project.tell(range(5), ["app", "billing"] * 2 + ["app"])
    project.set_task("multilabel")
    project.tell(range(5, 10), [["app", "billing"], []] * 2 + [[]])
    project.tell(range(10, 15), [["refund"], []] * 2 + [[]])
    table = project.export(path := tmp_path / f"out.{suffix}")
    assert [row["label_gaps"] for row in table][:16] == ["(any)"] * 5 + ["refund"] * 5 + [None] * 6
    assert project.tell_file(path) == 0
    started = Project.create(tmp_path / "started", path, label="label", task="multilabel")
    told = Project.create(tmp_path / "told", rows, task="multilabel")
    told.tell_file(path)
    for other in (started, told):
        assert other.labels == project.labels
        assert [list(row.values())[-1] for row in other.export()] == [row["label_gaps"] for row in table]
    assert started.medium.layout.columns == project.medium.layout.columns


def test_an_outside_source_adds_no_label_to_those_that_were_named(make):
    project = make(classes=TAGS)
    project.tell([0], [["app"]])
    assert project.tell([1, 2], ["I cannot help with that", "App;refund"], source="llm") == 1
    assert (project.classes, incomplete(project)) == (list(TAGS), set())


def test_a_file_with_a_row_for_each_label_is_refused(make):
    project = make()
    with pytest.raises(FewlabelError, match="several rows"):
        project.tell_file({"id": [9, 9], "label": ["a", "b"]})


@pytest.mark.parametrize("mend", ["merge", "delete", "undo"])
def test_a_typo_that_is_mended_costs_no_answer_and_no_proof(make, mend):
    project = make(classes=TAGS, accuracy=0.9)
    finish(project)
    item = next(row["id"] for row in project.export() if row["label"] == ["app"] and row["label_source"] == "model")
    project.tell([item], [["apq"]])
    assert not project.status()["goal"]["done"]
    {
        "merge": lambda: project.rename_class("apq", "app"),
        "delete": lambda: project.delete_class("apq"),
        "undo": project.undo,
    }[mend]()
    assert project.status()["goal"]["done"]
    assert project.status()["incomplete"] == 0


@pytest.mark.parametrize("is_late", [False, True])
def test_a_proven_file_has_whole_sets_right(make, is_late):
    features, truth = tagged(1200, signal=0.45)
    project = make(features=features, accuracy=0.9)
    while is_late and (questions := project.ask(50)):
        answer(project, questions, truth, without=["refund"])
    project.add_class("refund")
    assert finish(project, truth) < 900
    assert share_right(project.export(), truth) >= 0.9
    assert set(project.status()["goal"]["classes"]) == set(TAGS)
    assert "| refund |" in project.report()


def test_precision_recall_and_shares_hold_the_truth(make):
    features, truth = tagged(1500, signal=0.3)
    project = make(features=features, classes=TAGS, shares=0.06)
    assert finish(project, truth) < 1000
    checks = project.status()["audit"]["classes"]
    for name, share in project.shares().items():
        assert share["low"] <= np.mean([name in one for one in truth]) <= share["high"]
        assert checks[name]["recall"]["low"] < checks[name]["recall"]["high"]
    project.set_goal(accuracy=0.8)
    finish(project, truth)
    exported = [row["label"] for row in project.export()]
    for name, quality in project.status()["goal"]["classes"].items():
        ours, true = (np.array([name in one for one in sets]) for sets in (exported, truth))
        assert quality["precision"]["low"] <= true[ours].mean() <= quality["precision"]["high"]
        assert quality["recall"]["low"] <= ours[true].mean() <= quality["recall"]["high"]


def test_shares_count_what_incomplete_answers_do_say(make):
    project = make(classes=TAGS[:3])
    answer(project, [{"id": item} for item in range(len(SETS) - 150)], without=["refund"])
    project.add_class("refund")
    answer(project, project.audit(100))
    for name, share in project.shares().items():
        assert share["low"] <= np.mean([name in one for one in SETS]) <= share["high"]
        assert (share["high"] - share["low"] < 0.1) == (name != "refund")
    exported = np.array(["refund" in row["label"] for row in project.export()])
    recall = project.status()["audit"]["classes"]["refund"]["recall"]
    assert recall["low"] <= exported[["refund" in one for one in SETS]].mean() <= recall["high"]
    assert recall["estimate"] < 0.5


def test_an_audit_is_blind_and_measures_whole_sets(make):
    features, truth = tagged(900, signal=0.35)
    project = make(features=features)
    project.tell(range(100), truth[:100])
    true = share_right(list(project.export())[100:], truth[100:])
    questions = project.audit(200)
    assert "suggestion" not in questions.columns
    answer(project, questions, truth)
    audit = project.status()["audit"]
    assert audit["low"] <= true <= audit["high"] < audit["low"] + 0.25
    assert project.calibration()["calibrated"]["error"] < 0.15
    project.add_class("new")
    assert project.status()["audit"] is None


@pytest.mark.parametrize("write", [";".join, str, list])
def test_a_column_of_earlier_sets_is_kept_out_of_sight(tmp_path, write):
    pairs = [[TAGS[row % 4], TAGS[(row + 1) % 4]] for row in range(40)]
    rows = [{"x": row**0.5, "old": write(pair), "town": f"t{row % 3}"} for row, pair in enumerate(pairs)]
    project = Project.create(tmp_path / "p", rows, columns=["x"], task="multilabel", classes=TAGS)
    assert {"old", "town"}.intersection(project.ask(3).columns) == {"town"}


def test_likely_mistakes_are_a_missing_and_a_false_label(make):
    project, sets = make(), [list(one) for one in SETS[:200]]
    missing, false = (next(row for row in range(200) if ("app" in sets[row]) == has) for has in (True, False))
    sets[missing].remove("app")
    sets[false].append("app")
    project.tell(range(200), sets)
    found = {int(row["id"]): row for row in project.likely_mistakes(2)}
    assert {item: row["suggestion"] for item, row in found.items()} == {item: SETS[item] for item in (missing, false)}


def test_outside_sets_are_weighed_and_measured(tmp_path):
    rng = np.random.default_rng(0)
    theirs = [one if rng.random() < 0.9 else [str(rng.choice(TAGS))] for one in SETS]
    rows = [{"id": str(row), "llm": one} for row, one in enumerate(theirs)]
    project = Project.create(tmp_path / "p", rows, id="id", predicted="llm", accuracy=0.8)
    assert finish(project) < 300
    assert share_right(project.export()) >= 0.8
    accuracy = project.status()["sources"]["llm"]["accuracy"]
    assert accuracy["low"] <= np.mean([one == true for one, true in zip(theirs, SETS, strict=True)]) <= accuracy["high"]


def test_saved_and_dense_models_give_lists(make, tmp_path):
    project = make()
    project.tell(range(150), SETS[:150])
    project.save_model(tmp_path / "full.safetensors")
    assert project.save_model(tmp_path / "dense.safetensors", dense=True) > 0.9
    source = tmp_path / "p.npy"
    full, dense = (Predictor.load(tmp_path / f"{name}.safetensors").predict(source) for name in ("full", "dense"))
    assert list(full) == list(project.predict(source))
    assert share_right(full) > 0.9
    session = onnxruntime.InferenceSession(tmp_path / "dense.onnx")
    notes = {name: json.loads(value) for name, value in session.get_modelmeta().custom_metadata_map.items()}
    chosen = session.run(None, {"features": X})[0] > notes["thresholds"]
    assert [sorted(np.array(notes["classes"])[row]) for row in chosen] == [row["label"] for row in dense]


def test_texts_learn_from_names_and_copies_share_their_set(tmp_path, texts):
    topics = list(texts.items())
    pairs = [(topics[i], topics[(7 * i + 3) % len(topics)]) for i in range(len(topics))]
    items = [f"{one}. {other}" for (one, _), (other, _) in pairs]
    truth = [sorted({one, other}) for (_, one), (_, other) in pairs]
    project = Project.create(tmp_path / "p", [*items, items[0]], task="multilabel", classes=sorted(set(texts.values())))
    project.tell([0], [["food", "sport", "weather"]])
    for _ in range(3):
        answer(project, project.ask(10), truth)
    *rows, copy = project.export()
    assert micro_f1([row["label"] for row in rows], truth) > 0.85
    assert (copy["label"], copy["confidence"]) == (["food", "sport", "weather"], 1)


def test_label_studio_gives_several_choices_or_none(make):
    project = make(classes=TAGS)
    project.tell(range(60), SETS[:60])
    assert 'choice="multiple"' in label_studio.configuration(project)
    tasks = label_studio.as_tasks(project, questions := project.ask(4))
    assert [task["predictions"][0]["result"][0]["value"]["choices"] for task in tasks] == [
        row["suggestion"] for row in questions
    ]
    ours = {"from_name": "label", "type": "choices", "value": {"choices": ["refund", "app"]}}
    mood = {"from_name": "mood", "type": "choices", "value": {"choices": ["angry"]}}
    given = [{"result": [mood, ours]}, {"result": []}, {"result": [], "was_cancelled": True}]
    given.append({"result": [{"type": "textarea", "value": {"text": ["unsure"]}}]})
    assert project.tell_file([task | {"annotations": [one]} for task, one in zip(tasks, given, strict=True)]) == 2
    assert [project.labels.get(row["id"]) for row in questions] == [["app", "refund"], [], None, None]


def test_simulate_reads_sets_and_matrices(cli, tmp_path):
    rows = [[*row[:20], ";".join(one) or "(none)"] for row, one in zip(X.tolist(), SETS, strict=True)]
    table = write_csv(tmp_path / "t.csv", [*(f"x{column}" for column in range(20)), "label"], rows)
    np.savez(tmp_path / "t.npz", X=X, y=[[name in one for name in TAGS] for one in SETS])
    for source in ([table, "--label", "label", "--task", "multilabel"], [tmp_path / "t.npz"]):
        result = cli("simulate", *source, "--seeds", 1, "--budget", 60, "--json", "-o", tmp_path / "c.png")
        assert json.loads(result.out)["scores"]["auto"][-1] > 0.7


NAMES = st.sampled_from("abcd")
STEPS = st.one_of(
    st.tuples(st.just("tell"), st.integers(0, 4), st.frozensets(NAMES)),
    st.tuples(st.just("merge"), NAMES, NAMES),
    st.tuples(st.just("delete"), NAMES, st.none()),
    st.tuples(st.just("undo"), st.none(), st.none()),
)


@given(st.lists(STEPS, max_size=14))
def test_the_log_follows_a_plain_model_of_sets(tmp_path_factory, steps):
    """The model has the sets by id, and the class that each name stands for."""
    project = Project.create(
        tmp_path_factory.mktemp("p") / "p", [{"x": x} for x in (0.5, 3.1, 2.2, 7.4, 1.9)], task="multilabel"
    )
    past = [({}, {})]
    for kind, first, second in steps:
        (sets, meaning), revision = past[-1], project.file.log.revision
        if kind == "tell":
            project.tell([first], [list(second)])
            meaning = {name: name for name in second} | meaning
            sets = sets | {str(first): {meaning[name] for name in second}}
        elif kind == "undo" and len(past) > 1:
            project.undo()
            past.pop()
        elif kind == "merge" and first != second and {first, second} <= set(meaning.values()):
            project.rename_class(first, second)
            meaning = {name: second if known == first else known for name, known in meaning.items()}
            sets = {id: {second if name == first else name for name in one} for id, one in sets.items()}
        elif kind == "delete" and first in meaning.values():
            project.delete_class(first)
            meaning = {name: known for name, known in meaning.items() if known != first}
            sets = {id: one - {first} for id, one in sets.items()}
        if kind != "undo" and project.file.log.revision > revision:
            past.append((sets, meaning))
        assert project.labels == {id: sorted(one) for id, one in past[-1][0].items()}
        assert sorted(project.classes) == sorted(set(past[-1][1].values()))
    assert Project(project.folder).labels == project.labels
