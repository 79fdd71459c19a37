"""The goal of finding a class, as people use it."""

import json
import shutil

import numpy as np
import pytest
from conftest import TAGS, edit, fill_in, read_csv, tagged, write_csv

from fewlabel import FewlabelError, Project

ABSTRACT = (
    "We followed {} patients in twelve clinics over three years, and gave half of them the usual care while the others "
    "got a new kind of reminder by post, which raised attendance a little and cost less than had been feared before."
)


def haystack(size=500, easy=40, hidden=0, seed=0):
    """The first rows are relevant. The hidden ones form a tight cluster on the far side from the others."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(size, 10))
    rows[:easy, :4] += 3
    rows[easy : easy + hidden] = 0.3 * rows[easy : easy + hidden] + [-2, -2, -2, -2, 3, 3, 0, 0, 0, 0]
    return rows, ["fraud" if item < easy + hidden else "fine" for item in range(size)]


def answer(project, labels, most=10**6, batch=20):
    order = []
    while len(order) < most and (questions := project.ask(batch)):
        items = [int(question["id"]) for question in questions]
        project.tell(items, [labels[item] for item in items])
        order += items
    return order


def goal(project):
    return project.status()["goal"]


@pytest.fixture
def search(tmp_path):
    rows, labels = haystack()
    return Project.create(tmp_path / "p", rows, find="fraud", known=[0], who="first"), labels


@pytest.fixture
def papers(tmp_path, texts, text_model):
    rows = [[f"Reminders for patients in clinics, part {name}", ABSTRACT.format(name)] for name in ["one"]]
    rows += [[text, ""] for text in texts]
    rows += [[rows[0][0].upper() + ".", ABSTRACT.format("1") + " (c) 2020"], [rows[0][0], ""]]
    path = write_csv(tmp_path / "papers.csv", ["title", "abstract"], rows)
    return path, {"text": ["title", "abstract"], "encoder": text_model.spec["name"], "find": "relevant"}


def test_the_likeliest_come_first_and_the_end_is_proven(search):
    project, labels = search
    assert goal(project)["answers_left"] > 300 and not goal(project)["done"]
    order = answer(project, labels)
    assert sum(item < 40 for item in order[:80]) == 39
    report = goal(project)
    assert report["done"] and report["answers_left"] == 0 and report["proven_recall"] >= 0.95
    assert (report["found"], report["read"], report["unread"]) == (40, len(order) + 1, 499 - len(order))
    assert len(set(order)) == len(order) < 420 and report["curve"][-1] == [len(order) + 1, 40]
    assert goal(Project(project.folder)) == report
    shutil.rmtree(project.folder / "cache")
    assert goal(Project(project.folder)) == report


def test_a_second_unlike_kind_is_found_from_nothing(tmp_path):
    rows, labels = haystack(hidden=10)
    project = Project.create(tmp_path / "p", rows, find="fraud")
    order = answer(project, labels, batch=10)
    assert goal(project)["done"] and set(range(50)) <= set(order[:250])


def test_stopping_early_gives_what_is_proven_so_far(search, tmp_path, caplog):
    project, labels = search
    answer(project, labels, most=260)
    project.mark_unusable([unusable := next(row["id"] for row in project.export() if row["find_rank"] == 1)])
    report, rows = goal(project), list(project.export(report=tmp_path / "report.md"))
    assert not report["done"] and 0.4 < report["proven_recall"] < 0.95 and "not done" in caplog.text
    assert "A rough estimate, not a proof" in report["sentence"] and "it is not proven" in project.report()
    for row, label in zip(rows, labels, strict=True):
        status = {"fraud": "found", "fine": "rejected", None: "unread"}[
            project.labels.get(row["id"]) if row["label"] else None
        ]
        assert row["find_status"] == ("unusable" if row["id"] == unusable else status) and row["label"] in (None, label)
    assert sorted(row["find_rank"] for row in rows if row["find_rank"]) == list(range(1, report["unread"] + 1))
    text = (tmp_path / "report.md").read_text()
    assert "| Screened: included (found) | 40 | 40 |" in text and f"(unread) | {report['unread']} |" in text


def test_a_lower_recall_is_proven_sooner_and_a_higher_one_goes_on_from_it(search):
    project, labels = search
    project.set_goal(recall=0.8)
    first = len(answer(project, labels))
    assert goal(project)["done"] and 0.8 <= goal(project)["proven_recall"] < 0.95 and first < 250
    project.set_goal(recall=0.95)
    assert not goal(project)["done"]
    assert first + len(answer(project, labels)) < 450 and goal(project)["done"]


def test_draws_that_never_get_an_answer_prove_nothing(search):
    project, labels = search
    answer(project, labels, most=160)
    lost = [int(question["id"]) for question in project.acting_as("away").ask(20)]
    assert len(project.file.log.state().owed().intersection(lost)) == 20
    order = answer(project, labels)
    assert goal(project)["done"] and set(lost) <= set(order) and goal(project)["unread"] > 50


def test_a_skipped_draw_comes_back(search):
    project, labels = search
    answer(project, labels, most=160)
    project.skip([skipped := project.ask(1)[0]["id"]])
    assert "Skipped items that it waits for: 1." in goal(project)["sentence"]
    assert int(skipped) in answer(project, labels)[20:] and goal(project)["done"]


def test_added_items_and_an_undo_reopen_the_search(search):
    project, labels = search
    answer(project, labels)
    project.undo()
    assert not goal(project)["done"]
    project.redo()
    assert goal(project)["done"]
    more, more_labels = haystack(200, 10, seed=1)
    project.add(more)
    assert not goal(project)["done"] and goal(project)["proven_recall"] < 0.9
    assert sum(500 <= item < 510 for item in answer(project, labels + more_labels)[:20]) >= 5, "the likeliest first"
    assert goal(project)["done"] and goal(project)["found"] >= 48


def test_a_search_for_another_class_begins_with_its_own_likeliest_items(tmp_path):
    rows, labels = haystack(hidden=10)
    labels[40:50] = ["theft"] * 10
    project = Project.create(tmp_path / "p", rows[::-1], find="theft", known=[459])
    answer(project, labels[::-1], most=10, batch=5)
    project.tell([499, *range(200)], ["fraud"] + ["fine"] * 200, how="strategy")
    project.set_goal(find="fraud")
    assert sum(int(question["id"]) >= 460 for question in project.ask(20)) >= 15


def test_one_searchs_rejections_never_prove_another(search):
    project, labels = search
    answer(project, labels, most=100)
    with pytest.raises(FewlabelError, match="may still be 'travel'"):
        project.set_goal(find="travel")
    project.set_task("multilabel")
    project.set_goal(find="travel")
    assert goal(project)["read"] == 0


def test_the_sought_class_cannot_be_lost(search):
    project, _ = search
    for change in (lambda: project.delete_class("Fraud"), lambda: project.rename_class("fraud", "not fraud")):
        with pytest.raises(FewlabelError, match="must stay"):
            change()
    assert "1 answer" in project.undo() and project.classes == ["fraud", "not fraud"]


def test_the_goal_follows_its_class_and_a_correction_counts(search):
    project, labels = search
    answer(project, labels, most=60)
    project.rename_class("fraud", "scam")
    project.rename_class("fine", "fraud")
    assert (goal(project)["find"], goal(project)["found"]) == ("scam", 40)
    project.acting_as("second").tell([1], ["fraud"])
    assert goal(project)["found"] == 39 and "Open disagreements: 1." in project.report()


@pytest.mark.parametrize("label", ["yes", "1", "fruad"])
def test_an_answer_that_means_the_class_is_never_taken_for_a_rejection(search, label):
    project, _ = search
    with pytest.raises(FewlabelError, match="would count as a rejection"):
        project.tell([1, 100], [label, "no"])
    assert project.labels == {"0": "fraud"}
    project.add_class(label)
    assert project.tell([1], [label]) == 1


def test_a_label_column_that_calls_the_class_otherwise_is_refused(cli, tmp_path):
    write_csv(tmp_path / "t.csv", ["a", "b", "label"], [[n, n % 7, ["yes", "no", ""][min(n, 2)]] for n in range(30)])
    assert "Find 'yes'" in cli("init", "p", "t.csv", "--label", "label", "--find", "fraud", expect=2).err
    assert "1 found as 'yes', of 2 read" in cli("init", "p", "t.csv", "--label", "label", "--find", "YES").err
    assert "1 found as 'yes'" in cli("init", "p", "t.csv", "--label", "label", "--find", "yes").err


@pytest.mark.parametrize(
    ("terms", "problem"),
    [
        ({"recall": 0.9}, "goes with --find"),
        ({"find": "ant", "recall": 95}, "at most 1"),
        ({"find": "ant", "accuracy": 0.9}, "one goal"),
        ({"find": " "}, "needs a name"),
        ({"find": "ant", "about": "small"}, "have none"),
        ({"find": "ant", "known": [0, "nobody"]}, "No item has"),
    ],
)
def test_bad_terms_change_nothing(project, terms, problem):
    with pytest.raises(FewlabelError, match=problem):
        project.set_goal(**terms)
    assert goal(project) is None and not project.classes and not project.labels


def test_one_label_among_several(tmp_path):
    rows, labels = tagged(400, signal=1.5, rates=(0.4, 0.3, 0.2, 0.1))
    project = Project.create(tmp_path / "p", rows, task="multilabel")
    early = [item for item in range(400) if TAGS[3] in labels[item]][:3]
    project.tell(early, [[name for name in labels[item] if name != TAGS[3]] for item in early])
    project.set_goal(find=TAGS[3])
    assert goal(project)["read"] == 0, "those answers could not give the label"
    answer(project, labels)
    found = {int(row["id"]) for row in project.export() if row["find_status"] == "found"}
    assert goal(project)["done"] and found == {item for item in range(400) if TAGS[3] in labels[item]}


def test_outside_labels_lead_the_ranking_and_are_never_found(tmp_path):
    path = write_csv(tmp_path / "t.csv", ["key", "rule"], [[f"k{n}", "ok" if n % 20 else "fraud"] for n in range(200)])
    project = Project.create(tmp_path / "p", path, id="key", predicted="rule", find="fraud")
    assert {question["id"] for question in project.ask(10)} == {f"k{n}" for n in range(0, 200, 20)}
    assert goal(project)["found"] == 0 and {row["find_status"] for row in project.export()} == {"unread"}


def test_pictures_are_found_and_a_copy_comes_with_its_original(tmp_path, pictures):
    shutil.copy(pictures / "red" / "1.png", pictures / "blue" / "copy.png")
    project = Project.create(tmp_path / "p", pictures, encoder="pixels", find="red", known=["red/0.png"])
    questions = {question["id"]: question["same_as"] for question in project.ask(6)}
    assert questions == {f"red/{n}.png": None for n in range(2, 6)} | {
        "blue/copy.png": None,
        "red/1.png": "blue/copy.png",
    }


def test_a_description_starts_the_search(tmp_path, papers, texts):
    path, options = papers
    project = Project.create(tmp_path / "p", path, **options, about="storms and other bad conditions outdoors")
    assert [texts.get(question["title"]) for question in project.ask(8)] == ["weather"] * 8


def test_a_known_title_names_its_copies_too(tmp_path, papers):
    path, options = papers
    project = Project.create(tmp_path / "p", path, **options, known=["reminders for patients in clinics: part one"])
    assert project.labels == dict.fromkeys(["0", "97", "98"], "relevant")
    assert "| Screened: included (found) | 3 | 1 |" in project.report()
    assert [row["find_copy_of"] for row in project.export()][-3:] == [None, "0", "0"]


def test_one_answer_in_a_batch_settles_its_near_copies(tmp_path, papers):
    path, options = papers
    project = Project.create(tmp_path / "p", path, **options, about="reminders for patients")
    project.ask(6, batch := tmp_path / "batch.csv")
    first, copy, other, *rest = read_csv(batch)
    assert {first["id"], copy["id"], other["id"]} == {"0", "97", "98"} and len(rest) == 3
    assert [row["same_as"] for row in read_csv(batch)] == ["", first["id"], first["id"], "", "", ""]
    fill_in(batch, {first["id"]: "relevant", other["id"]: "not relevant"})
    edit(batch, lambda rows: rows[::-1])
    assert project.tell_file(batch) == 3 and project.tell_file(batch) == 0
    assert project.labels == {first["id"]: "relevant", copy["id"]: "relevant", other["id"]: "not relevant"}
    project.export(export := tmp_path / "export.csv")
    assert project.tell_file(fill_in(export, {"5": "relevant"})) == 1


def test_two_databases_are_counted_and_only_the_same_papers_are_joined(tmp_path, papers):
    _, options = papers
    header, title = ["title", "abstract", "DOI", "pmid"], "Reminders for patients in clinics"
    rows = [[f"Paper {n}", f"About topic {n}", f"10.1/{n}", 11223300 + n] for n in range(8)]
    one = write_csv(tmp_path / "one.csv", header, [[title, "[No abstract available]", "", ""], *rows])
    rows = [[title, ABSTRACT.format(who), doi, ""] for who, doi in [("all young", "10.1/A"), ("old", "10.1/b")]]
    two = write_csv(tmp_path / "two.csv", header, [*rows, [title, ABSTRACT[:150], "https://doi.org/10.1/a", ""]])
    project = Project.create(tmp_path / "p", [one, two], **options, known=[11223303])
    with pytest.raises(FewlabelError, match="Several different items"):
        project.set_goal(known=[title])
    project.ask(20, batch := tmp_path / "batch.csv")
    assert {row["id"]: row["same_as"] for row in read_csv(batch) if row["same_as"]} == {"0": "9", "11": "9"}
    project.tell([11], ["relevant"])
    project.tell_file(fill_in(batch, {"9": "not relevant"}))
    assert project.labels == {"4": "relevant", "11": "relevant", "9": "not relevant", "0": "not relevant"}
    project.export(report=(report := tmp_path / "report.md"))
    assert all(part in report.read_text() for part in ("| one.csv | 9 |", "| two.csv | 3 |", "(rejected) | 2 | 1 |"))
    project.add(write_csv(tmp_path / "three.csv", header, [[title.upper(), ABSTRACT.format("young"), "10.1/a", ""]]))
    assert [row["answered_copy"] for row in project.ask(20) if row["id"] == "12"] == ["Item 9: not relevant"]
    project.export(report=report)
    report.write_text(report.read_text() + "My notes")
    with pytest.raises(FewlabelError, match="has been edited"):
        project.export(report=report)


def test_finding_what_a_proof_ruled_out_reopens_the_search(search):
    project, labels = search
    answer(project, labels)
    project.set_goal(known=[row["id"] for row in project.export() if row["find_status"] == "unread"][:5])
    assert not goal(project)["done"] and "the proof began again" in goal(project)["sentence"]
    assert len(answer(project, labels)) > 30 and goal(project)["done"]


def test_simulate_draws_the_recall_curve(cli, tmp_path):
    rows, labels = haystack(300, 25)
    write_csv(tmp_path / "t.csv", [*"abcdefghij", "kind"], [[*row, one] for row, one in zip(rows, labels, strict=True)])
    arguments = ["simulate", "t.csv", "--label", "kind", "--seeds", 2, "--find"]
    runs = json.loads(cli(*arguments, "Fraud", "--json").out)["runs"]
    assert all(24 <= run["reads_to_recall"] < 40 and 200 < run["reads_to_proof"] < 300 for run in runs)
    assert (tmp_path / "curves.png").stat().st_size > 10_000
    assert "not reached" in cli(*arguments, "fraud", "--budget", 50).out
    assert "The labels are 'fraud', 'fine'" in cli(*arguments, "scam", expect=2).err
