import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_digits, make_circles
from sklearn.linear_model import LogisticRegression

from fewlabel import Learner, recipe
from fewlabel.heads import Examples, SoftmaxHead, mixture, stacking
from fewlabel.heads.auto import AutoHead
from fewlabel.pool import Pool


@given(st.integers(0, 999), st.integers(2, 6), st.sampled_from([1, 30, 300]))
def test_softmax_finds_scikit_learns_optimum(seed, classes, c):
    X, y = blobs(80, classes, spread=1, seed=seed)
    learner = Learner(X, head=SoftmaxHead(penalty=1 / c, tolerance=1e-7), strategy="margin")
    learner.tell(range(80), y)
    centred = X - X.mean(axis=0)
    inputs = np.c_[centred / np.sqrt((centred**2).sum(axis=1).mean()), np.full(80, 0.3)]
    # With two classes scikit-learn fits one weight vector, the difference of our two, which halves the penalty.
    reference = LogisticRegression(alpha=(0.5 if classes == 2 else 1) / c, fit_intercept=False, tol=1e-9, max_iter=5000)
    assert np.allclose(learner.predict_proba(X), reference.fit(inputs, y).predict_proba(inputs), atol=5e-3)


def test_a_warm_start_reaches_the_same_fit_in_float32():
    X, y = blobs(200, 5, spread=1)
    warm, cold = (Learner(X, head="softmax", strategy="margin") for _ in range(2))
    for stop in (5, 30, 100):
        warm.tell(range(stop), y[:stop])
        warm.predict(X)
    cold.tell(range(100), y[:100])
    assert warm.predict_proba(X).dtype == np.float32
    assert np.allclose(warm.predict_proba(X), cold.predict_proba(X), atol=0.03)


@pytest.mark.parametrize("head", ["softmax", "auto"])
def test_shifting_and_scaling_the_features_changes_nothing(head):
    X, y = blobs(200, spread=1)
    predictions = []
    for features in (X, X * 1e4 + 3e4):
        learner = Learner(features, head=head)
        learner.tell(range(30), y[:30])
        predictions.append(learner.predict(features))
    assert np.mean(predictions[0] == predictions[1]) > 0.98


def test_one_mixture_step_is_shrunk_linear_discriminant_analysis(monkeypatch):
    monkeypatch.setattr(recipe, "MIXTURE_STEPS", 1)
    X, y = blobs(150, spread=1)
    fitted = mixture.fit_mixture(X, mixture.pool_precision(X), np.zeros((150, 3), np.float32), X, y, np.arange(150))
    means = np.array([X[y == c].mean(axis=0) for c in range(3)])
    within = (X - means[y]).T @ (X - means[y]) / 150 + recipe.MIXTURE_SHRINKAGE * (X**2).mean() * np.eye(8)
    distances = np.einsum("ncd,de,nce->nc", X[:, None] - means, np.linalg.inv(within), X[:, None] - means)
    assert np.allclose(fitted.predict(X), softmax(-recipe.MIXTURE_SCALE / 2 * distances, axis=1), atol=1e-3)


def test_stack_weights_equal_a_general_optimisers():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=200)
    truth = np.eye(4)[y].T
    logits = np.stack([truth + rng.normal(size=(4, 200)), -truth + rng.normal(size=(4, 200))]).astype(np.float32)
    prior, recency = np.float32([0.5, 0.5]), np.linspace(0, 2, 202)[1:-1]

    def loss(w):
        fit = log_softmax(np.tensordot(w, logits, 1), axis=0)[y, np.arange(200)] @ recency
        return recipe.WEIGHT_PRECISION / 2 * ((w - prior) ** 2).sum() - fit

    expected = minimize(loss, prior.astype(float), bounds=[(0.01, None)] * 2).x
    assert np.allclose(stacking.stack_weights([logits], [y], prior), expected, atol=0.01)


def accuracy_after(X, y, labels, **options):
    learner = Learner(X[::2], **options)
    for _ in range(labels // 10):
        ids = learner.ask(10)
        learner.tell(ids, y[::2][ids])
    return np.mean(learner.predict(X[1::2]) == y[1::2])


def test_auto_with_30_labels_beats_margin_with_60_on_digits():
    X, y = load_digits(return_X_y=True)
    assert accuracy_after(X, y, 30) > accuracy_after(X, y, 60, head="softmax", strategy="margin")


def test_auto_separates_rings_that_no_line_can():
    assert accuracy_after(*make_circles(600, noise=0.05, factor=0.4, random_state=0), 20) > 0.97


def test_auto_is_not_misled_by_clusters_that_cut_across_the_labels():
    X, _ = blobs(1600, classes=40, width=70, spread=1.5)
    y = np.random.default_rng(1).integers(2, size=1600)
    X[:, 0] = 5 * y + np.random.default_rng(2).normal(size=1600)
    assert accuracy_after(X, y, 150) > 0.95


def test_auto_learns_from_items_outside_its_working_set(monkeypatch):
    monkeypatch.setattr("fewlabel.pool.geometry.WORKING_SET", 40)
    X, y = blobs(200)
    learner = Learner(X)
    learner.tell(range(12), y[:12])
    assert np.mean(learner.predict() == y) > 0.97
    assert sorted(learner.ask(500)) == list(range(12, 200))


def test_descriptions_give_predictions_before_any_label():
    X, y = blobs()
    learner = Learner(X)
    learner.describe({c: X[y == c].mean(axis=0) for c in range(3)})
    assert np.mean(learner.predict(X) == y) > 0.97


def test_one_rare_label_does_not_claim_a_large_part_of_the_pool():
    X, _ = blobs(2000, classes=8, width=70, spread=0.5)
    learner = Learner(X)
    learner.tell(range(200), ["usual"] * 200)
    learner.tell([200], ["rare"])
    assert np.mean(learner.predict() == "rare") < 0.02


def test_auto_finds_the_two_columns_that_matter_in_a_table(monkeypatch):
    X = np.random.default_rng(0).normal(size=(1500, 20))
    y = (X[:, 3] > 0.5) | (np.abs(X[:, 11]) > 1.2)

    def accuracy():
        learner = Learner(X)
        learner.tell(range(200), y[:200])
        return np.mean(learner.predict() == y), learner.model.parts.columns

    with_part, part = accuracy()
    monkeypatch.setattr("fewlabel.recipe.WIDEST_TABLE", 0)
    assert set(np.argsort(part.metric)[-2:]) == {3, 11}
    assert with_part > max(0.9, accuracy()[0] + 0.1)


def test_classes_far_apart_do_not_break_the_stack():
    X, y = blobs(600, classes=12, spread=8)
    learner = Learner(X)
    learner.tell(range(120), [f"kind {label}" for label in y[:120]])
    assert learner.predict().tolist() == [f"kind {label}" for label in y]


def test_the_default_head_takes_classes_that_do_not_turn_up_in_the_order_of_their_numbers():
    X, y = blobs(300)
    ids = np.r_[np.flatnonzero(y != 1)[:20], np.flatnonzero(y == 1)[:10]]
    model = AutoHead().fit(Pool(X), Examples(ids, X[ids], y[ids]))
    assert np.mean(model.predict(X).argmax(axis=1) == y) > 0.95
