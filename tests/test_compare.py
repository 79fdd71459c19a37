import json

import numpy as np
import pytest
from conftest import write_csv

from fewlabel import Project
from fewlabel.trust import contest


def candidates(rng, accuracies, size):
    truth = rng.integers(3, size=size)
    return truth, np.array(
        [np.where(rng.random(size) < a, truth, (truth + rng.integers(1, 3, size)) % 3) for a in accuracies]
    )


def test_a_wrong_verdict_is_as_rare_as_promised_even_for_a_close_race():
    rng = np.random.default_rng(0)
    truth, predictions = candidates(rng, [0.9, 0.9, 0.89], 1500)
    accuracy, wrong = (predictions == truth).mean(axis=1), 0
    for _ in range(runs := 80):
        order, answers = rng.permutation(1500), np.full(1500, contest.UNANSWERED)
        while not (verdict := contest.judge(predictions[:, order], answers, 0.2, 0.002)).done:
            asked = contest.worth_asking(predictions[:, order], answers, verdict)[:40]
            answers[asked] = truth[order][asked]
        wrong += accuracy[verdict.remaining[0]] < accuracy.max() - 0.002
    assert wrong <= 0.2 * runs


@pytest.fixture
def race(tmp_path):
    truth, predictions = candidates(np.random.default_rng(1), [0.75, 0.97, 0.85], 2000)
    names = np.array(["ant", "bee", "cat"])
    rows = [
        [f"item number {i}", names[a].upper(), names[b], names[c], names[b]]
        for i, (a, b, c) in enumerate(predictions.T)
    ]
    return write_csv(tmp_path / "race.csv", ["text", "old", "new", "vendor", "twin"], rows), names[truth], predictions


def test_a_comparison_from_the_shell(cli, race, tmp_path):
    path, truth, predictions = race
    assert "still in the running" in cli("compare", path, "--candidates", "old,NEW,vendor", "--tolerance", 0).out
    while asked := cli("ask", "race.fewlabel", "-n", 20).rows:
        assert list(asked[0]) == ["id", "text", "label"]
        assert all(len(set(predictions[:, int(row["id"])])) > 1 for row in asked)
        cli(
            "tell",
            "race.fewlabel",
            write_csv(tmp_path / "a.csv", ["id", "label"], [[r["id"], truth[int(r["id"])]] for r in asked]),
        )
    report = json.loads(cli("compare", "race.fewlabel", "--json").out)
    assert (report["best"], report["tie"], report["dropped"]) == ("new", False, ["old", "vendor"])
    assert Project("race.fewlabel").status()["labelled"] < 200
    assert "new is the most accurate" in cli("status", "race.fewlabel").out
    assert {row["label_source"] for row in cli("export", "race.fewlabel").rows} == {"", "person"}


def test_equal_columns_tie_without_a_label(cli, race):
    assert "or tied with it" in cli("compare", race[0], "--candidates", "new,twin").out
    assert "2 to 50" in cli("compare", race[0], "--candidates", "new", "--project", "other", expect=2).err
