"""A person says what they need, and answers until it is proven."""

import json
import shutil

import numpy as np
import pytest
from conftest import blobs, fill_in, read_csv, write_csv

from fewlabel import FewlabelError, Project


def make(folder, count=1500, spread=1.7, **options):
    X, y = blobs(count, spread=spread)
    np.save(folder / "x.npy", X)
    return Project.create(folder / "p", folder / "x.npy", who="ann", **options), y.astype(str)


def answer(project, questions, truth):
    ids = [int(question["id"]) for question in questions]
    project.tell(ids, truth[ids])
    return ids


def finish(project, truth, batch=25):
    while questions := project.ask(batch):
        answer(project, questions, truth)
    assert project.status()["goal"]["done"]


def until_blind(project, truth):
    """Answer until a batch has blind checks, and return that batch."""
    while not project.file.log.state().owed():
        questions = list(project.ask(20))
        if not project.file.log.state().owed():
            answer(project, questions, truth)
    return questions


def labels_of(project):
    return np.array([row["label"] for row in project.export()])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fewlabel.project.intake.secrets.randbits", lambda bits: 7)
        project, truth = make(tmp_path_factory.mktemp("done"), accuracy=0.95)
    finish(project, truth)
    return project.folder, truth


@pytest.fixture
def proven(finished, tmp_path):
    return Project(shutil.copytree(finished[0], tmp_path / "p"), "ann"), finished[1]


def test_the_export_is_the_file_that_is_proven(proven):
    project, truth = proven
    goal, labels = project.status()["goal"], labels_of(project)
    assert (goal["answers_left"], goal["rows"]) == (0, 1500)
    assert len(project.labels) < 500
    assert 0.95 <= np.mean(labels == truth) < 1
    assert not project.ask(10)
    for name, quality in goal["classes"].items():
        assert quality["recall"]["low"] <= np.mean(labels[truth == name] == name) <= quality["recall"]["high"]
        assert quality["precision"]["low"] <= np.mean(truth[labels == name] == name) <= quality["precision"]["high"]
    shutil.rmtree(project.folder / "cache")
    assert (labels_of(Project(project.folder)) == labels).all()


def test_a_proof_outlasts_more_right_answers_however_they_come(proven):
    project, truth = proven
    before, rng = labels_of(project), np.random.default_rng(0)
    easy = [item for item in rng.permutation(1500).tolist() if before[item] == truth[item]]
    steps = [
        lambda: project.tell(easy[:300], truth[easy[:300]], how="grid", suggested=True),
        lambda: answer(project, list(project.audit(30))[10:], truth),
        lambda: answer(project, project.audit(5, new=True), truth),
        lambda: project.acting_as("bob").tell(easy[200:600], truth[easy[200:600]]),
        lambda: project.tell(range(1500), rng.permutation(truth), source="noise"),
        lambda: project.rename_class("0", "zero") or project.undo(),
    ]
    for step in steps:
        step()
        assert project.status()["goal"]["done"]
        assert (labels_of(project) == truth).sum() >= (before == truth).sum()


def test_undo_reopens_the_goal_and_redo_closes_it(proven):
    project, _ = proven
    project.undo()
    assert not project.status()["goal"]["done"]
    project.redo()
    assert project.status()["goal"]["done"]


@pytest.mark.parametrize("added", [3, 1500])
def test_add_reopens_the_goal_also_for_items_that_the_model_is_sure_and_wrong_about(proven, tmp_path, added):
    project, truth = proven
    X, _ = blobs(added, classes=1, seed=3, spread=6)
    np.save(tmp_path / "more.npy", X)
    project.add(tmp_path / "more.npy")
    assert not project.status()["goal"]["done"]
    truth, before = np.r_[truth, ["new"] * added], len(project.labels)
    finish(project, truth)
    assert np.mean(labels_of(project) == truth) >= 0.95
    assert len(project.labels) - before <= min(added, 600)


def test_a_changed_goal_keeps_the_checks_so_far(proven, cli):
    project, truth = proven
    assert "at least 90% of the 1,500 rows" in cli("goal", "p", "--accuracy", 0.9).out
    assert not json.loads(cli("goal", "p", "--accuracy", 0.98, "--json").out)["done"]
    finish(project, truth)
    assert np.mean(labels_of(project) == truth) >= 0.98
    assert "no goal" in cli("goal", "p", "--none").out
    assert project.status()["goal"] is None


def test_a_deleted_class_leaves_no_row_without_a_label(proven):
    project, truth = proven
    project.delete_class("2")
    assert not project.status()["goal"]["done"]
    finish(project, truth := np.where(truth == "2", "1", truth))
    assert np.mean(labels_of(project) == truth) >= 0.95


@pytest.mark.parametrize(
    "terms", [{"accuracy": 95}, {"accuracy": "high"}, {"shares": 3}, {"accuracy": 0.9, "shares": 0.1}]
)
def test_a_senseless_goal_is_refused(project, table, tmp_path, terms):
    for call in (project.set_goal, lambda **terms: Project.create(tmp_path / "new", table[0], **terms)):
        with pytest.raises(FewlabelError, match=r"between 0 and|one goal"):
            call(**terms)
    assert project.status()["goal"] is None
    assert not (tmp_path / "new").exists()


def test_the_whole_job_in_files_with_rows_that_are_never_answered(cli, tmp_path):
    X, y = blobs(900, width=4, spread=3)
    cli("init", "p", write_csv(tmp_path / "in.csv", "abcd", X.round(3).tolist()), "--accuracy", 0.9)
    assert "needs a goal that is met" in cli("export", "p", "--report", "r.md", expect=2).err
    assert "nothing is promised" in cli("export", "p").err
    names = np.array(["a|b", "<i>", "=c"])[y]
    known, asked = {str(item): name for item, name in enumerate(names.tolist()) if item % 40}, 0
    while "Wrote" in cli("ask", "p", "-n", 30, "-o", "batch.csv").err:
        asked += len(read_csv(tmp_path / "batch.csv"))
        said = cli("tell", "p", fill_in(tmp_path / "batch.csv", known)).err
    assert "Done: at least 90% of the 900 rows" in said
    assert asked < 250
    cli("export", "p", "-o", "out.jsonl", "--report", "r.md")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert np.mean([row["label"] for row in rows] == names) >= 0.9
    report, by_model = (tmp_path / "r.md").read_text(), sum(row["label_source"] == "model" for row in rows)
    assert f"| fewlabel | model | {by_model} |" in report
    assert all(part in report for part in ("At least 90% of the 900 rows", "## Method", r"| a\|b |", r"\<i\>"))
    (tmp_path / "notes.md").write_text("mine")
    assert "not a report" in cli("export", "p", "--report", "notes.md", expect=2).err


def test_a_blind_check_never_comes_with_a_suggestion(tmp_path):
    project, truth = make(tmp_path, accuracy=0.95)
    drawn = {question["id"] for question in until_blind(project, truth) if question["suggestion"] is None}
    assert drawn == set(map(str, project.file.log.state().owed()))
    project.set_goal()
    assert {question["id"] for question in project.ask(1500, again=True) if question["suggestion"] is None} == drawn


def test_an_old_batch_with_suggestions_is_no_blind_check(tmp_path):
    project, truth = make(tmp_path, count=100)
    answer(project, project.ask(20), truth)
    project.ask(80, tmp_path / "old.csv")
    project.audit(40)
    project.tell_file(fill_in(tmp_path / "old.csv", {str(item): label for item, label in enumerate(truth.tolist())}))
    assert (len(project.labels), project.status()["audit"]) == (100, None)


def test_a_skipped_check_counts_as_wrong_until_it_is_answered(tmp_path):
    project, truth = make(tmp_path, accuracy=0.95)
    ids = [int(question["id"]) for question in until_blind(project, truth) if question["suggestion"] is None]
    project.skip(ids[:-1])
    project.tell(ids[-1:], truth[ids[-1:]])
    assert f"there are {len(ids) - 1}" in project.status()["goal"]["sentence"]
    project.tell(ids, truth[ids])
    assert (project.status()["audit"]["answers"], project.status()["audit"]["skipped"]) == (len(ids), 0)


@pytest.mark.parametrize("count", [1, 12, 60])
def test_a_tiny_file_is_finished_too(tmp_path, count):
    project, truth = make(tmp_path, count=count, accuracy=0.9)
    finish(project, truth, batch=7)
    assert np.mean(labels_of(project) == truth) >= 0.9
    assert "The promise" in project.report()


def test_a_file_with_only_one_class_is_not_labelled_to_the_end(tmp_path):
    project, _ = make(tmp_path, accuracy=0.95)
    finish(project, np.array(["same"] * 1500))
    assert len(project.labels) < 200
    assert set(labels_of(project)) == {"same"}


@pytest.mark.parametrize("head", ["svm", "softmax"])
def test_other_heads_reach_the_goal(tmp_path, head):
    project, truth = make(tmp_path, accuracy=0.9, head=head, strategy="random")
    finish(project, truth)
    assert np.mean(labels_of(project) == truth) >= 0.9
    assert len(project.labels) < 600


def test_rows_with_nothing_to_read_do_not_keep_the_goal_open(tmp_path, texts):
    rows = [*texts, "", " "]
    project = Project.create(tmp_path / "p", rows, accuracy=0.8, encoder="Xenova/all-MiniLM-L6-v2")
    finish(project, np.array([*texts.values(), "", ""]))
    assert "leaves out 2 rows" in project.status()["goal"]["sentence"]


def test_shares_are_right_for_a_class_that_the_export_mostly_misses(tmp_path, cli):
    X, y = blobs(3000, classes=2, spread=5)
    y[::50] = 2  # Nothing in the features gives this class away.
    np.save(tmp_path / "x.npy", X)
    cli("init", "p", "x.npy", "--shares", 0.03)
    assert "none yet" in cli("shares", "p", expect=2).err
    finish(project := Project(tmp_path / "p"), truth := y.astype(str))
    assert len(project.labels) < 800
    assert np.mean(labels_of(project)[::50] == "2") < 0.5
    shares = json.loads(cli("shares", "p", "--json").out)
    for name, one in shares.items():
        assert one["estimate"] - 0.03 <= one["low"] <= np.mean(truth == name) <= one["high"] <= one["estimate"] + 0.03
    assert sum(one["estimate"] for one in shares.values()) == pytest.approx(1, abs=0.005)
    assert "95% confidence" in cli("shares", "p").out

    np.save(tmp_path / "more.npy", blobs(1000, classes=1, seed=4)[0])
    project.add(tmp_path / "more.npy")
    assert project.shares()["2"]["high"] > 0.25
    assert not project.status()["goal"]["done"]


def test_shares_are_exact_once_people_have_answered_all(project, table):
    project.tell(range(119), table[1][:119])
    project.mark_unusable([119])
    share = table[1][:119].count("ant") / 120
    assert project.shares()["ant"] == {"estimate": share, "low": share, "high": share}


@pytest.mark.parametrize("columns", [["x"], ["guess"], ["x", "guess"]])
def test_the_mean_of_numbers_from_features_or_from_a_source(tmp_path, columns):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 2000)
    y = 100 * np.exp(x) + rng.normal(0, 30, 2000)
    known = {"x": x.tolist(), "guess": (1.3 * y + rng.normal(0, 30, 2000)).tolist()}
    options = {"task": "regression", "shares": 40, "predicted": "guess" if "guess" in columns else None}
    project = Project.create(tmp_path / "p", {name: known[name] for name in columns}, **options)
    finish(project, y)
    mean = project.shares()["mean"]
    assert mean["estimate"] - 40 <= mean["low"] <= y.mean() <= mean["high"] <= mean["estimate"] + 40
    assert len(project.labels) < 400  # A survey would take about 700.
    with pytest.raises(FewlabelError, match="applies to classes"):
        project.set_goal(accuracy=0.9)


@pytest.mark.parametrize("who", ["ann", "bob"])
def test_a_batch_that_never_comes_back_costs_little(tmp_path, who):
    costs = []
    for is_abandoned in (False, True):
        (folder := tmp_path / str(is_abandoned)).mkdir()
        project, truth = make(folder, accuracy=0.95)
        answer(project, until_blind(project, truth), truth)
        if is_abandoned:
            project.acting_as(who).ask(40)
        finish(project, truth)
        costs.append(len(project.labels))
    assert costs[1] <= costs[0] + 70


def test_a_class_that_is_split_afterwards_reopens_the_goal(proven):
    project, truth = proven
    moved = np.flatnonzero(truth == "0")[::2]
    truth = np.where(np.isin(np.arange(1500), moved), "x", truth)
    project.tell(unasked := [item for item in moved if str(item) not in project.labels][:150], truth[unasked])
    assert not project.status()["goal"]["done"]
    with pytest.raises(FewlabelError, match="none yet"):
        project.shares()


def test_a_few_rows_of_a_new_class_make_no_certainty(proven):
    project, _ = proven
    project.tell([item for item in range(1500) if str(item) not in project.labels][:5], ["x"] * 5)
    shares = project.shares()
    assert shares["x"]["high"] > 3 * shares["x"]["low"]
    assert sum(one["estimate"] for one in shares.values()) == pytest.approx(1, abs=1e-3)


def test_slips_that_are_corrected_make_no_interval_false(tmp_path):
    project, truth = make(tmp_path, spread=5, accuracy=0.95)
    ids = answer(project, until_blind(project, truth), np.roll(truth, 1))
    project.tell(ids, truth[ids])
    finish(project, truth)
    assert (labels_of(project) == truth).all()
    assert len(project.labels) < 400
    for name, quality in project.status()["goal"]["classes"].items():
        assert quality["precision"]["high"] == quality["recall"]["high"] == 1
        assert project.shares()[name]["low"] <= 1 / 3 <= project.shares()[name]["high"]


def test_a_typo_that_is_corrected_does_not_spoil_the_mean(tmp_path):
    x = np.random.default_rng(0).uniform(0, 10, 1500)
    project = Project.create(tmp_path / "p", {"x": x.tolist()}, task="regression", shares=0.4)
    project.tell([0], [1100])
    answer(project, until_blind(project, x), x)
    project.tell([0], x[:1])
    finish(project, x)
    assert len(project.labels) < 400


def test_setting_rows_aside_proves_nothing_about_the_others(proven):
    project, _ = proven
    project.set_goal(accuracy=0.97)
    assert not project.status()["goal"]["done"]
    project.mark_unusable([item for item in range(1500) if str(item) not in project.labels][:40])
    assert not project.status()["goal"]["done"]
    project.set_goal(accuracy=0.95)
    assert project.status()["goal"]["done"]


def test_a_merge_that_is_undone_at_once_leaves_the_checks_alone(proven):
    project, truth = proven
    project.rename_class("0", "1")
    project.undo()
    checked = [int(entry["id"]) for entry in project.history() if entry["how"] == "audit"][:3]
    project.tell(checked, truth[checked], how="history")
    assert project.status()["goal"]["done"]
