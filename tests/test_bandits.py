import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.optimize import brentq
from scipy.special import rel_entr

from fewlabel import FewlabelError, bandits
from fewlabel.bandits.experiment import Experiment
from fewlabel.bandits.policy import make_policy
from fewlabel.bandits.regret import kl_bound

MEANS = {"a": 0.2, "b": 0.8, "c": 0.4}


@pytest.fixture(params=bandits.POLICIES)
def make(request):
    return lambda arms=MEANS, **options: make_policy(request.param, arms, 2000, **options)


def play(policy, steps, seed=0, scale=1):
    rng, arms = np.random.default_rng(seed), []
    for _ in range(steps):
        arms.append(arm := policy.ask())
        policy.tell(arm, scale * float(rng.random() < MEANS[arm]))
    return arms


def test_every_policy_finds_and_favours_the_best_arm(make):
    policy = make(reward_range=(0, 50))
    assert policy.best is None
    arms = play(policy, 2500, scale=50)
    assert policy.best == "b"
    assert arms[-300:].count("b") > 220
    assert all(arm.low <= 50 * MEANS[arm.arm] <= arm.high for arm in policy.summary())
    assert [arm.pulls for arm in policy.summary()] == [arms.count(name) for name in MEANS]


def test_a_simulated_run_is_the_live_policys_run(make):
    luck, live, regret = np.random.default_rng([5, 1]), make(seed=3), 0
    for _ in range(400):
        arm = live.ask()
        live.tell(arm, float(luck.random() < MEANS[arm]))
        regret += 0.8 - MEANS[arm]
    simulated = bandits.simulate(make(seed=3), list(MEANS.values()), 400, runs=1, seed=5).cumulative_regret[-1, 0]
    assert simulated == pytest.approx(regret)


def test_saved_state_resumes_exactly(make):
    policy = make(seed=1)
    play(policy, 100)
    policy.ask(3)
    resumed = bandits.from_json(policy.to_json())
    assert play(resumed, 300, seed=9) == play(policy, 300, seed=9)
    assert resumed.to_json() == policy.to_json()


@pytest.mark.parametrize(
    ("arm", "reward"),
    [("a", np.nan), ("a", 1.5), ("a", "1"), ("a", None), ("z", 1), (["a", "z"], [1, 1]), (["a", "b"], [1]), (["a"], 1)],
)
def test_a_bad_reward_changes_nothing(make, arm, reward):
    policy = make()
    before = policy.to_json()
    with pytest.raises(FewlabelError):
        policy.tell(arm, reward)
    assert policy.to_json() == before


def test_late_rewards_new_arms_and_exclusions(make):
    policy = make(["a", "c"])
    batch = policy.ask(40)
    assert sum(arm.pending for arm in policy.summary()) == 40
    assert min(batch.count("a"), batch.count("c")) > 2
    policy.tell(batch, [MEANS[arm] for arm in batch])
    policy.add("b")
    assert "b" not in policy.ask(20, exclude="b")
    play(policy, 1500)
    assert policy.best == "b"
    with pytest.raises(FewlabelError, match="Every arm"):
        policy.ask(exclude=MEANS)


def test_ucb_tries_the_untried_arm_next_and_an_idle_arms_bound_rises():
    policy = bandits.UCB(["A", "B", "C"])
    policy.tell(["A", "B"] * 200, [0.1, 0.9] * 200)
    assert policy.ask() == "C"
    before = policy.summary()[0].high
    policy.tell(["B"] * 100, [0.9] * 100)
    assert policy.summary()[0].high > before


@given(st.floats(0, 1), st.floats(1e-5, 20))
def test_the_kl_bound_solves_its_equation(mean, level):
    def excess(q):
        return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - level

    exact = 1.0 if mean > 1 - 1e-9 or excess(1 - 1e-12) < 0 else brentq(excess, max(mean, 1e-300), 1 - 1e-12)
    assert kl_bound(np.array([mean]), np.array([level]))[0] == pytest.approx(exact, abs=2e-4)


def test_thompson_picks_each_arm_with_its_posterior_chance():
    policy = bandits.Thompson(["a", "b"])
    policy.tell("a", 1)
    assert policy.ask(4000).count("a") / 4000 == pytest.approx(2 / 3, abs=0.025)  # P(Beta(2, 1) > uniform)


def test_halving_keeps_to_its_budget():
    policy, spent = bandits.SequentialHalving(8, budget=240), 0
    while not policy.done:
        arm = policy.ask()
        policy.tell(arm, arm / 7)
        spent += 1
    assert (spent, policy.best) == (240, 7)
    assert [arm.pulls for arm in policy.summary()] == [10, 10, 10, 10, 30, 30, 70, 70]


def test_elimination_is_wrong_no_more_often_than_promised():
    result = bandits.simulate(bandits.SuccessiveElimination(3, confidence=0.9), [0.4, 0.6, 0.35], 5000, runs=1000)
    assert result.done[-1].mean() > 0.9
    assert (result.done & (result.simple_regret > 0)).any(axis=0).mean() <= 0.1


def test_an_experiment_from_the_shell(cli, tmp_path):
    cli("bandit", "create", "e.db", "--arms", "Red,blue", "--policy", "ucb", "--low", -5, "--high", 5)
    assert "exists already" in cli("bandit", "create", "e.db", "--arms", "x", expect=2).err
    assert cli("bandit", "ask", "e.db", "-n", 2).out.split() == ["Red", "blue"]
    cli("bandit", "tell", "e.db", "blue", -2)
    (tmp_path / "rewards.csv").write_text("Arm;Reward\nred ;2,5\nblue;9\n")
    assert "from -5 to 5" in cli("bandit", "tell", "e.db", "rewards.csv", expect=2).err
    (tmp_path / "rewards.csv").write_text("Arm;Reward\nred ;2,5\n")
    cli("bandit", "tell", "e.db", "rewards.csv")
    cli("bandit", "add", "e.db", "green")
    status = json.loads(cli("bandit", "status", "e.db", "--json").out)
    assert [(arm["pulls"], arm["mean"]) for arm in status["arms"]] == [(1, 2.5), (1, pytest.approx(-2)), (0, None)]
    assert "so far is Red" in cli("bandit", "status", "e.db").out
    assert "thompson" in cli("bandit", "simulate", "--means", "0.3,0.6", "--trials", 300, "--runs", 20).out
    ucb, uniform = json.loads(
        cli("bandit", "simulate", "--means", "0.1,0.9", "--policies", "ucb,uniform", "--json").out
    )
    assert ucb["cumulative_regret"] < uniform["cumulative_regret"]
    assert Image.open(tmp_path / "regret.png").width > 1000


def test_several_processes_lose_no_reward(tmp_path):
    experiment = Experiment.create(tmp_path / "e.db", bandits.Thompson(["a", "b"]))
    script = """
import pathlib, sys
from fewlabel.bandits.experiment import Experiment
experiment = Experiment(pathlib.Path(sys.argv[1]))
for _ in range(25):
    with experiment.changing() as policy:
        arm = policy.ask()
    experiment.tell([arm], [1])
"""
    workers = [subprocess.Popen([sys.executable, "-c", script, tmp_path / "e.db"]) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    assert np.sum([arm[1:3] for arm in experiment.policy.summary()], axis=0).tolist() == [100, 0]
