"""Each classic method against an independent statement of it."""

import importlib.util

import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, softmax
from scipy.stats import entropy
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fewlabel import Learner
from fewlabel.heads import SoftmaxHead, gaussian_process, network
from fewlabel.heads.linear import BIAS_FEATURE, LinearHead
from fewlabel.heads.regime import regime
from fewlabel.strategies import committee


def told(X, y, count, **options):
    learner = Learner(X, **options)
    learner.tell(range(count), y[:count])
    return learner


def design(learner, X):
    return np.c_[learner.pool.scaling(X).astype(float), np.full(len(X), BIAS_FEATURE)]


@given(st.integers(0, 999))
def test_linear_variance_picks_are_the_greedy_ones(seed):
    X, _ = blobs(60, width=4, seed=seed)
    y = X @ [1.0, 2, 0, -1] + np.random.default_rng(seed).normal(size=60)
    learner = told(X, y, 8, task="regression", head=LinearHead(0.5), strategy="variance")
    rows, taken = design(learner, X), list(range(8))
    ridge = Ridge(0.5, fit_intercept=False).fit(rows[:8], y[:8] - y[:8].mean())
    assert np.allclose(learner.predict(X), ridge.predict(rows) + y[:8].mean())
    for pick in learner.ask(5):
        variance = np.einsum("ij,jk,ik->i", rows, np.linalg.inv(rows[taken].T @ rows[taken] + 0.5 * np.eye(5)), rows)
        assert variance[pick] == pytest.approx(np.delete(variance, taken).max())
        taken.append(pick)


@pytest.mark.parametrize("head", ["logistic", "poisson"])
def test_generalised_linear_fits_and_variances(head):
    X, classes = blobs(80, 2, width=3, spread=1)
    y = classes if head == "logistic" else np.random.default_rng(0).poisson(np.exp(X[:, 0] / 2)).astype(float)
    learner = told(
        X, y, 50, head=head, strategy="variance", task="regression" if head == "poisson" else "classification"
    )
    rows = design(learner, X)
    if head == "logistic":
        mean = (
            LogisticRegression(alpha=1 / 30, fit_intercept=False, tol=1e-10)
            .fit(rows[:50], y[:50])
            .predict_proba(rows)[:, 1]
        )
        ours, weights = learner.predict_proba(X)[:, 1], mean * (1 - mean)
    else:
        weights = mean = (
            PoissonRegressor(alpha=1 / 30 / 50, fit_intercept=False, tol=1e-10).fit(rows[:50], y[:50]).predict(rows)
        )
        ours = learner.predict(X)
    assert np.allclose(ours, mean, atol=1e-4)
    information = (rows[:50].T * weights[:50]) @ rows[:50] + np.eye(4) / 30
    assert learner.ask(1)[0] == 50 + np.einsum("ij,jk,ik->i", rows, np.linalg.inv(information), rows)[50:].argmax()


def wavy(count=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, 3)).astype(np.float32)
    return X, np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, count)


def test_the_gaussian_process_equals_scikit_learns_and_is_tuned():
    X, y = wavy()
    learner = told(X, y, 80, task="regression")
    model, rows = learner.model, learner.pool.scaling(X).astype(float)
    kernel = model.kernel.curved * Matern(1 / model.kernel.inverse_lengths) + model.kernel.linear * DotProduct(1)
    reference = GaussianProcessRegressor(kernel + WhiteKernel(model.noise_variance), optimizer=None)
    mean, deviation = reference.fit(rows[:80], y[:80] - model.offset).predict(rows[80:], return_std=True)
    assert np.allclose(model.predict(X[80:]), np.c_[mean + model.offset, deviation], atol=1e-4)
    assert model.kernel.inverse_lengths[0] > 4 * model.kernel.inverse_lengths[1:].max()
    assert 0.06 < model.noise_variance**0.5 < 0.15


def test_the_gaussian_process_uses_labels_beyond_its_centres(monkeypatch):
    monkeypatch.setattr(gaussian_process, "MOST_CENTRES", 40)
    X, y = wavy(400)
    assert np.std(told(X, y, 300, task="regression").predict(X[300:]) - y[300:]) < 0.2


def test_variance_reduction_picks_what_lowers_the_total_variance_most():
    X, y = wavy(60)
    learner = told(X, y, 20, task="regression")
    covariance = learner.model.covariance(X[20:], X[20:])
    left = [
        np.trace(covariance - np.outer(c, c) / (c[j] + learner.model.noise_variance)) for j, c in enumerate(covariance)
    ]
    assert learner.ask(1)[0] == 20 + np.argmin(left)


@given(st.integers(0, 999))
def test_committee_measures(seed):
    members = np.random.default_rng(seed).dirichlet(np.ones(4), (5, 30))
    votes = np.eye(4)[members.argmax(axis=2)].mean(axis=0)
    assert np.allclose(committee.vote_entropy(members), entropy(votes, base=2, axis=1))
    assert np.allclose(committee.mean_divergence(members), entropy(members, members.mean(axis=0), 2, 2).mean(axis=0))
    assert np.array_equal(committee.any_disagreement(members), votes.max(axis=1) < 1)


def test_the_networks_gradients():
    rng = np.random.default_rng(0)
    parameters = [rng.normal(size=shape) for shape in [(3, 4), (4,), (4, 2), (2,)]]
    inputs, wanted, kept = (
        rng.normal(size=(6, 3)),
        np.eye(2)[rng.integers(2, size=6)],
        rng.integers(2, size=(6, 4)) * 2.0,
    )

    def loss(flat):
        first, bias, second, last = np.split(flat, [12, 16, 24])
        hidden = np.maximum(inputs @ first.reshape(3, 4) + bias, 0) * kept
        return -(log_softmax(hidden @ second.reshape(4, 2) + last, axis=1) * wanted).sum() / 6

    ours = np.concatenate([part.ravel() for part in network.gradients(parameters, inputs, wanted, kept)])
    assert np.allclose(ours, approx_fprime(np.concatenate([part.ravel() for part in parameters]), loss), atol=1e-5)


def test_badge_draws_by_distance_between_explicit_gradients():
    X, y = blobs(14, spread=1)
    learner = told(X, y, 8, head="softmax", strategy="badge")
    p = learner.predict_proba(X[8:])
    gradients = np.einsum("ic,id->icd", p - np.eye(3)[p.argmax(axis=1)], learner.pool.scaling(X[8:])).reshape(6, -1)
    first, seconds = (gradients**2).sum(axis=1).argmax(), []
    for _ in range(1500):
        learner.release()
        picks = learner.ask(2) - 8
        assert picks[0] == first
        seconds.append(picks[1])
    gaps = ((gradients - gradients[first]) ** 2).sum(axis=1)
    assert np.allclose(np.bincount(seconds, minlength=6) / 1500, gaps / gaps.sum(), atol=0.04)


def test_distance_and_deepest_leaf():
    X, y = blobs(200, 2, spread=0.7)
    distances = np.abs(SVC().fit(X[:60], y[:60]).decision_function(X))
    assert distances[told(X, y, 60, head=SVC(), strategy="distance").ask(1)[0]] <= np.sort(distances[60:])[1]
    learner = told(X, y, 60, head=DecisionTreeClassifier(), strategy="deepest-leaf")
    tree = learner.model.estimator
    depths = tree.tree_.compute_node_depths()[tree.apply(X)]
    assert depths[learner.ask(1)[0]] == depths[60:].max() > depths.min()


@given(st.floats(0.01, 0.99), st.booleans())
def test_bisection_finds_a_threshold_among_1000_points_in_13_labels(threshold, upwards):
    X = np.linspace(0, 1, 1000)[:, None]
    y = (X[:, 0] > threshold) == upwards
    learner = Learner(X, head="threshold", strategy="bisection")
    for _ in range(13):
        ids = learner.ask(1)
        learner.tell(ids, y[ids])
    assert np.array_equal(learner.predict(X), y)


def test_the_halfspace_learner_beats_passive_learning_by_far():
    X = np.random.default_rng(0).normal(size=(40_000, 4))
    y = X @ [1, -2, 0.5, 3] > 0
    learner = Learner(X, head="halfspace", strategy="band")
    for _ in range(60):
        ids = learner.ask(4)
        learner.tell(ids, y[ids])
    passive = LogisticRegression(alpha=1 / 1e4, fit_intercept=False).fit(X[:240], y[:240])
    assert np.mean(learner.predict(X) != y) < np.mean(passive.predict(X) != y) / 3


def cnaps(points, shares, queries, lost):
    logits = []
    for weights in shares.T:
        mean, count = np.average(points, 0, weights), weights.sum()
        own = sum(w * np.outer(z - mean, z - mean) for w, z in zip(weights, points, strict=True)) / (count - lost)
        blend = count / (count + 1) * own + np.cov(points.T) / (count + 1) + np.eye(points.shape[1])
        logits.append([-(z - mean) @ np.linalg.inv(blend) @ (z - mean) for z in queries])
    return softmax(np.transpose(logits), axis=1)


def test_the_mahalanobis_heads_follow_their_formulas():
    X, y = blobs(40, spread=1)
    labels = np.eye(3)[y[:15]]
    assert np.allclose(told(X, y, 15, head="mahalanobis").predict_proba(X), cnaps(X[:15], labels, X, 1), atol=1e-3)
    shares = cnaps(X[:15], labels, X[15:], 0)
    for refit in range(4):
        before, shares = shares, cnaps(X, np.vstack([labels, shares]), X[15:], 0)
        if refit and np.array_equal(before.argmax(axis=1), shares.argmax(axis=1)):
            break
    assert np.allclose(told(X, y, 15, head="transductive").predict_proba(X[15:]), shares, atol=1e-3)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=5), st.lists(st.integers(0, 6), min_size=1, max_size=5))
def test_on_a_line_the_regime_follows_from_the_ranges(left, right):
    gap = max(min(right) - max(left), min(left) - max(right))
    expected = "separated" if gap > 0 else "quasi-separated" if gap == 0 and len({*left, *right}) > 1 else "overlapping"
    assert regime(np.array([*left, *right], float)[:, None], np.repeat([0, 1], [len(left), len(right)])) == expected


@given(st.integers(0, 999))
def test_adding_labels_never_undoes_an_overlap(seed):
    X, y = blobs(30, width=2, spread=1, seed=seed)
    y[:3] = range(3)
    found = [regime(X[:count], y[:count]) == "overlapping" for count in (4, 8, 15, 30)]
    assert found == sorted(found)


def test_an_unpenalised_fit_names_the_regime():
    X, y = blobs(30)
    with pytest.warns(UserWarning, match="labels are separated"):
        assert told(X, y, 30, head=SoftmaxHead(penalty=0)).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("strategy", ["margin", "entropy", "confidence", "coreset", "herding"])
def test_we_pick_what_scikit_activeml_picks(strategy):
    if not importlib.util.find_spec("skactiveml"):
        pytest.skip("scikit-activeml is in the extra `benchmarks`")
    from skactiveml import pool
    from skactiveml.classifier import SklearnClassifier

    X, y = blobs(150, 4, spread=1)
    X = np.vstack([X, -X]) / np.linalg.norm(np.vstack([X, -X]), axis=1, keepdims=True)  # centred and at unit length
    known = np.r_[y[:30], np.full(270, np.nan)]
    methods = {"margin": "margin_sampling", "entropy": "entropy", "confidence": "least_confident"}
    if strategy in methods:
        theirs = pool.UncertaintySampling(methods[strategy]).query(
            X, known, SklearnClassifier(LogisticRegression(), classes=range(4)), batch_size=5
        )
    else:
        peer = pool.CoreSet() if strategy == "coreset" else pool.MaxHerding(metric_dict={"gamma": 1})
        theirs = peer.query(X, known, batch_size=5)
    assert told(X, y, 30, head=LogisticRegression(), strategy=strategy).ask(5).tolist() == list(theirs)


def test_an_unpenalised_fit_does_not_fail_or_wait_where_the_regime_is_costly_to_find():
    X, y = blobs(600, classes=8, width=30, spread=0.1)
    with pytest.warns(UserWarning, match="does not separate"):
        assert len(told(X, y, 600, head=SoftmaxHead(penalty=0)).predict(X)) == 600
