import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fewlabel import Learner, scores


@pytest.mark.parametrize("strategy", ["auto", "coreset", "herding"])
@pytest.mark.parametrize("width", [1, 2, 100])
@pytest.mark.parametrize("sizes", [(4, 4, 4), (200, 200, 200), (30, 600, 5)])
def test_three_distant_clusters_give_one_item_each(strategy, width, sizes):
    cluster = np.repeat(range(3), sizes)
    X = 50.0 * cluster[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(cluster), width))
    assert sorted(cluster[Learner(X, strategy=strategy).ask(3)]) == [0, 1, 2]


@pytest.mark.parametrize("strategy", ["entropy", "confidence", "margin"])
def test_ids_are_positions_in_the_whole_pool(strategy):
    X = np.array([[-9], [-8], [7], [8], [9], [-7], [6], [0.1], [-6], [-5]])
    learner = Learner(X, head="softmax", strategy=strategy)
    learner.tell(range(5), ["low", "low", "high", "high", "high"])
    assert learner.ask(1).tolist() == [7]


@pytest.mark.parametrize(
    ("strategy", "score"),
    [("entropy", scores.entropy), ("confidence", scores.least_confidence), ("margin", scores.margin)],
)
def test_uncertainty_picks_equal_a_full_sort(strategy, score):
    X, y = blobs(9000, 6, spread=1)
    learner = Learner(X, head="softmax", strategy=strategy)
    learner.tell(range(50), y[:50])
    assert learner.ask(10).tolist() == (50 + np.argsort(-score(learner.predict_proba(X[50:])))[:10]).tolist()


def next_by_brute_force(strategy, X, taken):
    centred = X - X.mean(axis=0)
    distances = cdist(centred, centred, "sqeuclidean") / (centred**2).sum(axis=1).mean()
    gaps = distances[taken].min(axis=0)
    gains = gaps if strategy == "coreset" else np.maximum(np.exp(-distances) - np.exp(-gaps), 0).sum(axis=1)
    gains[taken] = -1
    return gains


@pytest.mark.parametrize("strategy", ["coreset", "herding"])
@given(seed=st.integers(0, 999))
def test_greedy_picks_equal_brute_force_across_rounds_and_releases(strategy, seed):
    X, y = blobs(120, spread=1, seed=seed)
    learner, taken = Learner(X, head="softmax", strategy=strategy), [0, 1]
    learner.tell(taken, y[taken])
    for _ in range(3):
        for pick in learner.ask(4):
            gains = next_by_brute_force(strategy, X, taken)
            assert gains[pick] == pytest.approx(gains.max(), rel=1e-3)
            taken.append(pick)
        learner.release([taken.pop(-3)])


def test_a_plain_function_is_a_strategy():
    X, y = blobs(50)
    learner = Learner(X, head="softmax", strategy=lambda probabilities: probabilities.max(axis=1))
    learner.tell(range(10), y[:10])
    assert learner.ask(1)[0] == 10 + learner.predict_proba(X[10:]).max(axis=1).argmax()


@pytest.mark.parametrize("strategy", ["dropout", "distance", "deepest-leaf", "variance"])
def test_the_default_head_gives_way_to_the_one_that_a_strategy_needs(strategy):
    X, y = blobs(40, classes=2)
    learner = Learner(X, strategy=strategy)
    learner.tell(range(10), y[:10])
    assert len(learner.ask(3)) == 3
