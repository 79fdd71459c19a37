"""What the product says about accuracy is true of the file that the person gets."""

import re

import numpy as np
import pytest
from conftest import blobs, write_csv

from fewlabel import Project
from fewlabel.auditing import findings


class Job:
    """A project on ready-made features, with a person who knows the true labels."""

    def __init__(self, folder, X, y, rounds=3, **options):
        np.save(folder / "x.npy", X)
        self.project, self.truth = Project.create(folder / "p", folder / "x.npy", who="ann", **options), y.astype(str)
        for _ in range(rounds):
            self.answer(self.project.ask(20))

    def answer(self, questions, who="ann", **context):
        ids = [question["id"] for question in questions]
        self.project.acting_as(who).tell(ids, self.truth[list(map(int, ids))], **context)
        return ids

    def unchecked(self, table):
        """Whether each label that is not a person's is right."""
        rows = (row for row in table if row["label"] and row["label_source"] != "person")
        return [row["label"] == self.truth[int(row["id"])] for row in rows]


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path, *blobs(3000, spread=1.3))


@pytest.fixture
def easy(tmp_path):
    return Job(tmp_path, *blobs(3000, spread=2.2))


def test_a_figure_covers_only_the_items_that_it_was_measured_on(easy, cli, tmp_path):
    easy.answer(easy.project.audit(500))
    assert "You can stop" in cli("status", "p").out
    np.save(tmp_path / "more.npy", blobs(4000, seed=5)[0] + 9)
    easy.project.add(tmp_path / "more.npy")
    said = cli("status", "p").out
    assert "You can stop" not in said
    assert "4,000 items added since" in said
    assert easy.project.status()["advice"]["next"] != "stop"


@pytest.mark.parametrize("before_the_audit", [True, False])
def test_a_certified_export_holds_no_unchecked_outside_labels(easy, before_the_audit):
    def tell_nonsense():
        ids = [str(item) for item in range(0, 3000, 2) if str(item) not in easy.project.labels]
        easy.project.tell(ids, np.random.default_rng(0).integers(3, size=len(ids)), source="llm")

    steps = [tell_nonsense, lambda: easy.answer(easy.project.audit(500))]
    for step in steps if before_the_audit else steps[::-1]:
        step()
    right = easy.unchecked(easy.project.export(accuracy=0.85))
    assert len(right) > 1000
    assert np.mean(right) >= 0.85


def test_no_advice_to_stop_while_a_rare_class_is_missed(tmp_path, cli):
    X, y = blobs(4000, classes=2, spread=5)
    y[np.random.default_rng(0).choice(4000, 6, replace=False)] = 2  # These look like any other item.
    X[:34] += 12
    y[:34] = 2
    job = Job(tmp_path, X, y)
    job.answer(job.project.audit(300))
    said = cli("status", "p").out
    assert "You can stop" not in said
    assert "too rare to vouch for" in said
    classes = job.project.status()["audit"]["classes"]
    assert [classes[name]["too_rare"] for name in "012"] == [False, False, True]
    assert classes["0"]["recall"]["low"] > 0.9 < classes["0"]["precision"]["low"]


def test_no_advice_to_stop_when_no_accuracy_covers_anything(tmp_path):
    job = Job(tmp_path, *blobs(3000, spread=0.3))
    job.answer(job.project.audit(1500))
    assert job.project.certificate(0.9)["covered"] < 30
    assert job.project.status()["advice"]["next"] != "stop"


def test_a_new_audit_takes_nothing_from_the_certificate_of_the_last(easy):
    easy.answer(easy.project.audit(400))
    easy.answer(easy.project.ask(150))
    covered = easy.project.certificate(0.9)["covered"]
    easy.answer(easy.project.audit(1))
    assert easy.project.certificate(0.9)["covered"] >= covered - 1 > 1000


def test_a_colleagues_labels_leave_an_audit_in_progress_alone(job):
    job.answer(job.project.audit(50))
    waiting = list(job.project.audit(50))
    job.answer(job.project.acting_as("bob").ask(100), "bob")
    job.answer(job.project.audit(50))
    job.answer(waiting)
    audit = job.project.status()["audit"]
    assert (audit["answers"], audit["skipped"]) == (150, 0)


def test_an_answer_belongs_to_the_sample_that_drew_it(job):
    late = list(job.project.audit(200))
    job.answer(job.project.audit(30, new=True))
    job.answer(late)
    audit = job.project.status()["audit"]
    assert (audit["answers"], audit["skipped"]) == (30, 0)
    assert job.project.certificate(0.7)["covered"] > 1000


@pytest.mark.parametrize("labels", [3, 10, 100])
def test_regression_gives_no_interval_before_an_audit(tmp_path, labels):
    X = np.random.default_rng(0).uniform(-2, 2, (500, 2))
    project = Project.create(tmp_path / "p", write_csv(tmp_path / "in.csv", "ab", X.tolist()), task="regression")
    project.tell(range(labels), np.sin(3 * X[:labels, 0]))
    for rows in (project.export(), project.predict(tmp_path / "in.csv")):
        assert {(row["confidence"], row["label_low"], row["label_high"]) for row in rows} == {(None, None, None)}
        assert None not in {row["label"] for row in rows}


def test_no_range_is_shown_narrower_than_it_is(job, cli):
    job.answer(job.project.audit(400))
    audit, said = job.project.status()["audit"], cli("status", "p").out
    low, high = map(float, re.search(r"between ([\d.]+)% and ([\d.]+)%", said).groups())
    assert low <= 100 * audit["low"] < low + 0.1
    assert high - 0.1 < 100 * audit["high"] <= high


def test_the_first_blind_answer_is_scored_whatever_review_makes_of_it(job):
    guesses = {row["id"]: row["label"] for row in job.project.export()}
    ids = job.answer(job.project.audit(300))
    before = job.project.status()["audit"]
    job.project.tell(ids, [guesses[id] for id in ids], how="review")
    after = job.project.status()["audit"]
    assert (after["estimate"], after["low"]) == (before["estimate"], before["low"])


def test_a_grid_confirmation_is_no_evidence(job):
    guesses = {row["id"]: row["label"] for row in job.project.export()}
    actual = np.mean(job.unchecked(job.project.export()))
    job.answer(job.project.audit(5))
    confirmed = [question["id"] for question in job.project.audit(10)]
    job.project.tell(confirmed, [guesses[id] for id in confirmed], how="grid", suggested=True)
    job.answer(job.project.audit(20))
    audit = job.project.status()["audit"]
    assert (audit["answers"], audit["skipped"]) == (25, 10)
    assert audit["low"] <= actual


def test_undoing_an_audit_does_not_refund_its_risk(tmp_path):
    widths = []
    for undoes in (False, True):
        (folder := tmp_path / str(undoes)).mkdir()
        job = Job(folder, *blobs(3000, spread=9))
        job.answer(job.project.audit(1))
        if undoes:
            job.project.undo()
        job.answer(job.project.audit(200, new=True, again=True))
        widths.append(1 - job.project.status()["audit"]["low"])
    assert widths[1] == pytest.approx(widths[0], rel=0.02)


def test_the_interval_and_the_certificate_share_one_risk(easy):
    easy.answer(easy.project.audit(300))
    checks, count = findings.latest(easy.project.file), easy.project.status()["audit"]["items"]

    def low_and_covered(risk):
        low = 1 - checks.errors.interval(risk).high / count
        return pytest.approx(low), checks.audit.certify(checks.errors, 0.97, risk, checks.is_open).covered.sum()

    stated = easy.project.status()["audit"]["low"], easy.project.certificate(0.97)["covered"]
    assert checks.risk <= 0.05
    assert stated == low_and_covered(checks.risk / 2)
    assert stated[0] != low_and_covered(checks.risk)[0]
    assert stated[1] < low_and_covered(checks.risk)[1]
