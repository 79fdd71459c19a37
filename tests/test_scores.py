import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from fewlabel import FewlabelError, scores


@given(st.integers(0, 999), st.integers(2, 12))
def test_scores_match_their_definitions(seed, classes):
    p = np.random.default_rng(seed).dirichlet(np.full(classes, 0.3), 20)
    ordered = np.sort(p, axis=1)
    assert np.allclose(scores.entropy(p), entropy(p, base=2, axis=1))
    assert np.allclose(scores.least_confidence(p), 1 - ordered[:, -1])
    assert np.allclose(scores.margin(p), 1 - ordered[:, -1] + ordered[:, -2])


@given(st.lists(st.integers(0, 500), min_size=2, max_size=30, unique=True))
def test_with_two_classes_the_three_rules_rank_alike(thousandths):
    p = np.array([[t / 1000, 1 - t / 1000] for t in thousandths])
    orders = [np.argsort(score(p)).tolist() for score in (scores.entropy, scores.least_confidence, scores.margin)]
    assert orders[0] == orders[1] == orders[2]


def test_entropy_prefers_the_spread_item_and_the_others_the_close_call():
    p = [[0.7] + [1 / 30] * 9, [0.6, 0.4] + [0] * 8]
    assert scores.entropy(p).round(3).tolist() == [1.832, 0.971]
    assert scores.least_confidence(p).argmax() == scores.margin(p).argmax() == 1


def test_only_margin_tells_a_tie_from_a_clear_lead():
    p = [[0.5, 0.5] + [0] * 8, [0.5] + [1 / 18] * 9]
    assert scores.least_confidence(p).tolist() == [0.5, 0.5]
    assert scores.margin(p) == pytest.approx([1, 1 - 0.5 + 1 / 18])


@pytest.mark.parametrize("bad", [[[2.0, -1.0]], [[np.nan, 0.5]], 0.5])
def test_anything_but_probabilities_is_refused(bad):
    with pytest.raises(FewlabelError):
        scores.margin(bad)
