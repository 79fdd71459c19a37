import json

import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import softmax

from fewlabel.study import episodes, rates, simplex
from fewlabel.study.simulation import saving


@given(st.lists(st.floats(-20, 20), min_size=2, max_size=6))
def test_clr_undoes_the_softmax_up_to_a_constant(logits):
    assert np.allclose(simplex.clr(softmax(logits)), np.array(logits) - np.mean(logits))


def test_the_logistic_normal_density_matches_samples():
    mean, covariance = np.array([0.6, 0, -0.3]), np.array([[0.5, 0.1, 0], [0.1, 0.3, 0], [0, 0, 0.4]])
    points = simplex.grid(300)
    mass = simplex.logistic_normal_density(points, mean, covariance) / 300**2
    samples = softmax(np.random.default_rng(0).multivariate_normal(mean, covariance, 50_000), axis=1)
    assert mass.sum() == pytest.approx(1, abs=0.01)
    assert np.allclose(mass @ points, samples.mean(axis=0), atol=0.01)


@given(st.integers(0, 9999))
def test_episodes_follow_the_meta_dataset_rules(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(range(60), rng.integers(2, 200, 60))
    support, query = episodes.draw_episode(episodes.class_groups(labels, None)[0], rng)
    classes, queries = np.unique(labels[query], return_counts=True)
    assert 5 <= len(classes) <= 50
    assert set(labels[support]) == set(classes)
    assert set(queries) == {min(10, np.bincount(labels)[classes].min() // 2)}
    assert len(support) <= 500
    assert not set(support) & set(query)


def test_a_curve_that_is_twice_as_fast_saves_twofold():
    counts = np.arange(5, 805, 5)
    assert saving(counts, 1 - np.exp(-counts / 200), 1 - np.exp(-counts / 400)) == pytest.approx(2, rel=0.02)


def test_thresholds_are_learned_at_the_rates_of_the_theory(monkeypatch):
    monkeypatch.setattr(rates, "POOL", 20_000)
    setting = rates.Setting(1, False, (6, 12), 1)
    passive, active = (
        np.median([rates.excess_risks(setting, on, seed) for seed in range(40)], axis=0) for on in (False, True)
    )
    assert 1.3 < passive[0] / passive[1] < 3.5
    assert 30 < active[0] / active[1] < 130


def test_the_study_commands(cli, project, table, tmp_path, monkeypatch):
    X, y = blobs(240, classes=6, spread=1)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    np.savez(tmp_path / "apart.npz", X=blobs()[0], y=blobs()[1])
    project.tell(range(12), table[1][:12])
    monkeypatch.setattr(rates, "POOL", 5000)
    for command in ("simplex", "simplex project"):
        cli("study", *command.split())
    report = json.loads(cli("study", "rates", "--runs", 1, "--json").out)
    assert [row["slope"] < 0 for row in report["rates"][:2]] == [True, True]
    assert report["error_split"][0]["estimation_error"] > report["error_split"][-1]["estimation_error"]
    assert json.loads(cli("study", "regime", "apart.npz", "--json").out) == {"regime": "separated"}
    assert cli("study", "regime", "apart.npz").out.strip() == "separated"
    assert cli("study", "regime", "data.npz", "--dimensions", 2).out.strip() == "overlapping"
    overlapping = [int(line.split()[1][:-1]) for line in cli("study", "overlap", "--runs", 4).out.splitlines()[1:]]
    assert overlapping == sorted(overlapping)
    assert overlapping[-1] > overlapping[0]
    assert "auto" in cli("study", "fewshot", "data.npz", "--episodes", 2).out
    report = json.loads(cli("study", "fewshot", "data.npz", "--episodes", 2, "--no-penalty", "--json").out)
    assert list(report) == ["random", "entropy", "confidence", "margin"]
    assert report["margin"]["share_within_15"]["mean"] <= report["margin"]["share_within_1"]["mean"]
    assert len([Image.open(path) for path in (tmp_path / "figures").iterdir()]) == 7
