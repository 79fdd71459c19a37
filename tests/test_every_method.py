"""What must hold for every head and every strategy."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

from fewlabel import FewlabelError, Learner
from fewlabel.heads import HEADS
from fewlabel.strategies import STRATEGIES

METHODS = [("auto", "auto"), ("auto", "margin"), ("softmax", "auto"), (RandomForestClassifier(8), "margin")]
METHODS += [("softmax", name) for name in ("random", "entropy", "confidence", "margin", "coreset", "herding")]
METHODS += [("softmax", name) for name in ("badge", "committee", "committee-kl", "committee-region", "distance")]
METHODS += [
    ("network", "dropout"),
    ("svm", "distance"),
    ("svm", "auto"),
    ("tree", "deepest-leaf"),
    ("auto", "committee"),
]
METHODS += [("forest", "deepest-leaf"), ("mahalanobis", "margin"), ("transductive", "entropy")]
# These take two classes or numbers, so they have a suite of their own below.
SPECIAL = [
    ("logistic", "variance"),
    ("logistic", "variance-reduction"),
    ("threshold", "bisection"),
    ("halfspace", "band"),
]
REGRESSION = [("auto", "auto"), ("gp", "variance"), ("linear", "variance"), ("poisson", "variance"), ("tree", "auto")]
REGRESSION += [("forest", "committee"), ("linear", "coreset"), (Ridge(0.01), "random")]


@pytest.fixture(params=METHODS, ids=lambda pair: f"{str(pair[0])[:12]}-{pair[1]}")
def make(request):
    return lambda X, **options: Learner(X, head=request.param[0], strategy=request.param[1], **options)


def test_it_learns_from_nothing(make):
    X, y = blobs()
    learner, names = make(X), np.array(["ant", "bee", "cat"])
    for _ in range(5):
        ids = learner.ask(8)
        learner.tell(ids, names[y[ids]])
    assert len(learner.labels) == 40
    new_X, new_y = blobs(seed=1)
    assert np.mean(learner.predict(new_X) == names[new_y]) > 0.85


def test_copies_come_last(make):
    learner = make(np.repeat([[0, 0], [5, 0], [0, 9]], 3, axis=0))
    ids = learner.ask(5)
    assert len(set(ids)) == 5
    assert sorted(ids[:3] // 3) == [0, 1, 2]


def test_no_copy_of_a_labelled_item_is_asked_while_others_remain(make):
    X, y = blobs(30)
    learner = make(np.vstack([X, X]))
    learner.tell(range(30, 40), y[:10])
    assert sorted(learner.ask(20) % 30) == list(range(10, 30))


def test_the_pool_runs_out_cleanly(make):
    X, y = blobs(12)
    learner = make(X)
    first = learner.ask(7)
    learner.tell(first, y[first])
    assert sorted([*first, *learner.ask(2), *learner.ask(99)]) == list(range(12))
    assert len(learner.ask(3)) == 0


@pytest.mark.parametrize("X", [[[1.0]], np.ones((6, 3)), [[0.0], [1.0]]], ids=["one item", "all alike", "two items"])
def test_degenerate_pools(make, X):
    learner = make(X)
    ids = learner.ask(2)
    learner.tell(ids, ["a", "b"][: len(ids)])
    assert len(learner.ask(9)) == len(X) - len(ids)
    assert set(learner.predict(X)) <= {"a", "b"}


def test_no_labels_and_then_one_class(make):
    X, _ = blobs(40)
    learner = make(X)
    with pytest.raises(FewlabelError, match="no labels"):
        learner.predict(X)
    learner.tell(learner.ask(3), ["only"] * 3)
    assert len(learner.ask(3)) == 3
    assert set(learner.predict(X)) == {"only"}


def test_declared_classes_name_the_columns_and_a_new_class_counts_at_once(make):
    X, y = blobs(90)
    learner, names = make(X, classes=["c", "b", "a"]), np.array(["a", "b", "c"])
    known, late = np.flatnonzero(y < 2)[:20], np.flatnonzero(y == 2)[:10]
    learner.tell(known, names[y[known]])
    learner.ask(2)
    if "probabilities" in learner.head.offers:
        probabilities = learner.predict_proba(X[known])
        assert learner.classes == ["c", "b", "a"]
        assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-4)
        assert np.mean(probabilities.argmax(axis=1) == 2 - y[known]) > 0.9
    learner.tell(late, names[y[late]])
    assert len(learner.ask(2)) == 2
    assert np.mean(learner.predict(X[y == 2]) == "c") > 0.85


@pytest.mark.parametrize("index", [np.arange(30)[::-1] * 10, np.arange(30) // 2])
def test_a_frames_index_does_not_matter(make, index):
    X, y = blobs(30)
    batches = []
    for frame in (pd.DataFrame(X), pd.DataFrame(X, index=index)):
        learner = make(frame)
        learner.tell(range(6), y[:6])
        batches.append(learner.ask(5).tolist())
    assert batches[0] == batches[1]


def test_a_seed_fixes_the_batches_in_any_process():
    script = """
import sys, numpy as np
from conftest import blobs
from test_every_method import METHODS, Learner
np.random.seed(int(sys.argv[1]))
X, y = blobs(60, spread=1)
for head, strategy in METHODS:
    learner = Learner(X, head=head, strategy=strategy, seed=7)
    for _ in range(3):
        print(ids := learner.ask(5))
        learner.tell(ids, y[ids].astype(str))
"""
    here = os.path.dirname(__file__)  # noqa: PTH120
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script, seed], cwd=here, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert outputs[0] == outputs[1]
    assert outputs[0].count(b"\n") == 3 * len(METHODS)


def test_the_suites_leave_no_method_out():
    assert {strategy for _, strategy in METHODS + SPECIAL + REGRESSION} == set(STRATEGIES)
    assert set(HEADS["classification"]) <= {head for head, _ in METHODS + SPECIAL}
    assert set(HEADS["regression"]) <= {head for head, _ in REGRESSION}


@pytest.mark.parametrize(
    ("head", "strategy", "task"),
    [(*pair, "classification") for pair in SPECIAL] + [(*pair, "regression") for pair in REGRESSION],
    ids=str,
)
def test_two_class_and_regression_methods_learn_a_line_and_drain_the_pool(head, strategy, task):
    X = np.repeat(np.linspace(-1, 1, 40), 2)[:, None]
    y = 5 + X[:, 0] if task == "regression" else X[:, 0] > 0
    learner = Learner(X, head=head, strategy=strategy, task=task)
    for _ in range(7):
        ids = learner.ask(3)
        learner.tell(ids, y[ids])
    assert len({id // 2 for id in learner.labels}) == 21
    assert np.abs(1.0 * learner.predict(X) - y).mean() < 0.2
    assert sorted([*learner.labels, *learner.ask(99)]) == list(range(80))


@pytest.mark.parametrize("task", HEADS)
def test_a_pair_that_cannot_work_is_refused_with_one_that_can(task):
    refused = 0
    for head in HEADS[task]:
        for strategy in STRATEGIES:
            try:
                Learner([[0.0]], head=head, strategy=strategy, task=task)
            except FewlabelError as error:
                refused += 1
                if named := re.search(r"Use head='(\w+)' with (?:it|strategy='(\w+)')", str(error)):
                    Learner([[0.0]], head=named[1], strategy=named[2] or strategy, task=task)
                else:
                    Learner([[0.0]], strategy=str(error).rstrip(".").split(", ")[-1], task=task)
    assert refused > 20
