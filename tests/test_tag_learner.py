"""Several labels an item, in the library: the maths against independent answers, and every method."""

from itertools import product

import numpy as np
import pytest
from conftest import TAGS, tagged
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score

from fewlabel import FewlabelError, Learner
from fewlabel.heads.tags.base import best_thresholds
from fewlabel.heads.tags.independent import BIAS_FEATURE, fit_sigmoids
from fewlabel.heads.tags.keywords import fit_keywords
from fewlabel.heads.tags.ridge import fit_ridge
from fewlabel.heads.tags.weighing import weigh_scores
from fewlabel.integrations.sklearn import FewlabelClassifier
from fewlabel.strategies import STRATEGIES, tags
from fewlabel.tasks.tags import micro_f1

STRATEGY_NAMES = [*tags.UNCHANGED, *tags.ADAPTED]
METHODS = [("auto", name) for name in STRATEGY_NAMES] + [("logistic", "margin"), ("logistic", "auto")]
METHODS += [("svm", "random"), (LogisticRegression(), "entropy"), ("auto", lambda chances: chances.sum(axis=1))]


def marks_of(sets):
    return np.array([[name in one for name in TAGS] for one in sets])


def taught(X, sets, rounds, **options):
    learner = Learner(X, task="multilabel", **options)
    for _ in range(rounds):
        ids = learner.ask(10)
        learner.tell(ids, [sets[i] for i in ids])
    return learner


@pytest.mark.parametrize(("head", "strategy"), METHODS, ids=lambda one: str(one)[:12])
def test_each_method_learns_from_nothing_and_asks_no_item_twice(head, strategy):
    X, sets = tagged()
    learner = taught(X, sets, 12, head=head, strategy=strategy)
    assert len(learner.labels) == 120
    assert micro_f1(learner.predict(), sets) > 0.8
    assert learner.predict(X[:5]) == learner.predict()[:5]
    assert learner.predict(X[:0]) == []


@pytest.mark.parametrize("name", sorted(set(STRATEGIES) - set(STRATEGY_NAMES)))
def test_the_other_strategies_are_refused_by_name(name):
    with pytest.raises(FewlabelError, match=f"'{name}' does not apply to several labels.*margin"):
        Learner(tagged(20)[0], task="multilabel", strategy=name)


def test_the_order_of_labels_means_nothing_and_none_is_an_answer():
    X, sets = tagged(200)
    one, other = (Learner(X, task="multilabel") for _ in range(2))
    one.tell(range(60), sets[:60])
    other.tell(range(60), [[*labels[::-1], *labels[:1]] for labels in sets[:60]])
    assert one.labels == other.labels == dict(enumerate(sets[:60]))
    assert [] in one.labels.values()
    assert np.array_equal(one.predict_proba(), other.predict_proba())
    assert one.classes == sorted(TAGS)


def test_answers_that_are_all_alike_give_a_model():
    learner = Learner(tagged(50)[0], task="multilabel", classes=["b", "a"])
    learner.tell([0, 1], [[], []])
    assert learner.predict()[:2] == [[], []]
    assert len(learner.ask(3)) == 3
    learner.tell([0, 1], [["a"], ["a"]])
    assert learner.predict_proba()[5].tolist() == [0, 1]


@pytest.mark.parametrize("labels", [[[0, 1, 0], [1, 1, 0]], [None, ["a"]], [[["a"]], []], [{"a": 1}, []], [[0.5], []]])
def test_what_is_no_list_of_labels_is_refused_whole(labels):
    learner = Learner(tagged(20)[0], task="multilabel")
    with pytest.raises(FewlabelError):
        learner.tell([0, 1], labels)
    assert not learner.labels


def test_a_list_in_a_learner_of_classes_names_the_task():
    with pytest.raises(FewlabelError, match="multilabel"):
        Learner(tagged(20)[0]).tell([0], [["a", "b"]])


@pytest.mark.parametrize("head", ["auto", "logistic"])
def test_earlier_answers_do_not_count_against_a_late_label(head):
    X, sets = tagged(900, rates=(0.4, 0.3, 0.2, 0.3))
    found = []
    for declared in ((), TAGS):
        learner = Learner(X, task="multilabel", head=head, classes=declared)
        learner.tell(range(400), [[name for name in one if name != "refund"] for one in sets[:400]])
        learner.tell(range(400, 440), sets[400:440])
        found.append(f1_score(marks_of(sets)[:, 3], marks_of(learner.predict())[:, 3]))
    assert found[0] > 0.85
    assert found[1] < found[0] - 0.15  # There the label was on offer, so the same answers say no.


def test_the_default_finds_a_rare_label_sooner_than_chance():
    X, sets = tagged(3000, rates=(0.4, 0.3, 0.2, 0.01), signal=0.6)
    learner = Learner(X, task="multilabel", classes=TAGS)
    first = [*range(20), next(item for item in range(20, 3000) if "refund" in sets[item])]
    learner.tell(first, [sets[item] for item in first])
    for _ in range(10):
        ids = learner.ask(10)
        learner.tell(ids, [sets[i] for i in ids])
    assert sum("refund" in one for one in learner.labels.values()) >= 6  # Chance would add about one.


def test_one_example_of_each_label_is_enough_to_learn_from():
    rng = np.random.default_rng(0)
    classes = np.arange(600) % 15
    features = rng.normal(size=(15, 80))[classes] + 0.7 * rng.normal(size=(600, 80))
    learner = Learner(features, task="multilabel")
    learner.tell(range(15), classes[:15, None])
    assert micro_f1(learner.predict(), classes[:, None]) > 0.8


def test_labels_that_go_together_pull_each_other():
    X, sets = tagged(800, signal=0.35)
    sets = [[*one, "twin"] if "app" in one else one for one in sets]
    learner = Learner(X, task="multilabel")
    learner.tell(range(300), sets[:300])
    pulls, code = learner.model.company.pulls, learner.model_classes.index
    assert abs(pulls[code("app"), code("twin")] - pulls[code("billing"), code("twin")]) > 0.05


@given(st.integers(0, 1000), st.sampled_from([5, 30, 70]))
def test_least_squares_and_its_left_out_scores_match_scikit_learn(seed, width):
    rng = np.random.default_rng(seed)
    features, targets = rng.normal(size=(60, width)).astype("f") / width**0.5, (rng.random((60, 3)) < 0.3).astype("f")
    inputs = np.c_[features, np.ones(60)]
    fitted = fit_ridge(features, targets, 0.6)
    assert np.allclose(
        fitted.layer.logits(features), Ridge(0.6, fit_intercept=False).fit(inputs, targets).predict(inputs), atol=1e-3
    )
    without_first = Ridge(0.6, fit_intercept=False).fit(inputs[1:], targets[1:])
    assert np.allclose(fitted.unseen[0], without_first.predict(inputs[:1])[0], atol=1e-3)


@pytest.mark.parametrize("known", [15, 70])
def test_least_squares_leaves_out_what_is_unknown(known):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(100, 8)).astype("f") / 3
    targets, inputs = (features[:, :2] > 0).astype("f"), np.c_[features, np.ones(100)]
    exact = Ridge(0.6, fit_intercept=False).fit(inputs[-known:], targets[-known:, 1]).predict(inputs)
    targets[:-known, 1] = np.nan
    assert np.allclose(fit_ridge(features, targets, 0.6).layer.logits(features)[:, 1], exact, atol=0.02)


def test_the_sigmoid_layer_matches_scikit_learn():
    X, sets = tagged(150, signal=0.3)
    X, targets = X / 8, marks_of(sets).astype("f")
    targets[:50, 1] = np.nan
    layer, inputs = fit_sigmoids(X, targets, 0.1), np.c_[X, np.full(150, BIAS_FEATURE)]
    theirs = LogisticRegression(alpha=1 / 10, fit_intercept=False, tol=1e-8).fit(inputs[50:], targets[50:, 1])
    assert np.allclose(layer.logits(X)[:, 1], theirs.decision_function(inputs), atol=0.15)


def test_the_weights_are_those_of_a_general_optimiser():
    rng = np.random.default_rng(0)
    kinds = [np.ones((80, 3)), *rng.normal(size=(2, 80, 3))]
    targets = (kinds[1] + rng.normal(size=(80, 3)) > 0.5).astype("f")
    targets[:30, 0] = np.nan
    prior, spreads, own_spreads = np.array([-1, 1, 0.5]), np.array([1, 2, 0.5]), np.array([1, 0.3])

    def surprise(values):
        shared, own = values[:3], values[3:].reshape(3, 2)
        logits = np.tensordot(shared, kinds, 1) + own[:, 0] + own[:, 1] * kinds[1]
        fit = np.nansum(np.logaddexp(0, logits) - targets * logits)
        return fit + (((shared - prior) / spreads) ** 2).sum() / 2 + ((own / own_spreads) ** 2).sum() / 2

    ours = weigh_scores(kinds, targets, prior, spreads, own_spreads)
    assert np.allclose(np.r_[ours.shared, ours.own.ravel()], minimize(surprise, np.zeros(9)).x, atol=0.01)


def test_a_keyword_score_leaves_out_its_own_answer():
    rng = np.random.default_rng(0)
    words = (rng.random((40, 30)) < 0.15).astype("f")
    targets = np.c_[words[:, 0], rng.random(40) < 0.3].astype("f")
    _, unseen = fit_keywords(words, slice(0, 30), targets)
    for row in range(10):
        others, _ = fit_keywords(np.delete(words, row, 0), slice(0, 30), np.delete(targets, row, 0))
        assert np.allclose(unseen[row], others.scores(words[row : row + 1])[0], atol=1e-4)


def test_no_thresholds_on_a_grid_give_a_higher_expected_f1():
    chances = np.random.default_rng(0).beta([0.6, 0.15], [0.8, 2.0], (3000, 2)).astype("f")

    def expected(thresholds):
        chosen = chances > thresholds
        hits, sizes = 2 * (chances * chosen).sum(axis=0), chosen.sum(axis=0) + chances.sum(axis=0)
        return hits.sum() / sizes.sum() + (hits / sizes).mean()

    assert (
        expected(best_thresholds(chances)) >= max(map(expected, product(np.linspace(0.02, 0.8, 40), repeat=2))) - 1e-3
    )


def test_the_classic_scores_are_those_of_the_distribution_over_sets():
    chances = np.random.default_rng(0).random((20, 3))
    sets = np.array(list(product([0, 1], repeat=3)))
    joint = np.sort(np.where(sets, chances[:, None], 1 - chances[:, None]).prod(axis=2), axis=1)
    outputs = np.c_[chances, np.full((20, 3), 0.5)]
    assert np.allclose(tags.entropy(outputs), -(joint * np.log2(joint)).sum(axis=1))
    assert np.allclose(tags.least_confidence(outputs), 1 - joint[:, -1])
    assert np.array_equal(np.argsort(tags.margin(outputs)), np.argsort(joint[:, -2] / joint[:, -1]))


def test_the_classifier_takes_an_indicator_matrix_with_gaps():
    X, sets = tagged()
    truth = marks_of(sets).astype(int)
    y = np.c_[truth, np.zeros(len(X), int)]
    y[150:], y[:75, 3] = -1, -1
    classifier = FewlabelClassifier().fit(X, y)
    assert f1_score(truth, classifier.predict(X)[:, :4], average="macro") > 0.9
    assert classifier.predict_proba(X).shape == (len(X), 5)
    assert not classifier.predict(X)[:, 4].any()
    with pytest.raises(FewlabelError, match="only 1, 0"):
        FewlabelClassifier().fit(X, 2 * truth)
