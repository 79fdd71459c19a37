"""The maths of unfamiliar items and drift, against independent answers and simulation."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import blobs
from scipy.spatial.distance import cdist, pdist
from scipy.stats import betabinom

from fewlabel import recipe
from fewlabel.novelty import Limits, Reference, Surroundings, drift_in
from fewlabel.novelty.discriminant import Discriminant
from fewlabel.novelty.drift import chance_of_at_least
from fewlabel.novelty.surroundings import _directions, _scaling
from fewlabel.pool import Pool
from fewlabel.pool.pool import row_hashes
from fewlabel.tables.encoding import Categories


def reference_of(X, y):
    surroundings = Surroundings.fit(Pool(X), np.arange(len(X)))
    return Reference.fit(surroundings, np.sort(row_hashes(X)), np.eye(y.max() + 1)[y][surroundings.fitted])


def judged(reference, X):
    return reference.judge(Pool(X), np.arange(len(X)))


@pytest.fixture(scope="module")
def reference():
    return reference_of(*blobs(5000, 5, 16))


@pytest.mark.parametrize(("new", "rank", "testers"), [(1, 1, 5), (3, 1, 60), (40, 12, 40), (5000, 40, 2000)])
def test_the_count_above_a_tester_is_beta_binomial(new, rank, testers):
    for count in {0, 1, new // 30, new // 2, new}:
        expected = betabinom.pmf(np.arange(count, new + 1), new, rank, testers + 1 - rank).sum()
        assert chance_of_at_least(count, new, rank, testers) == pytest.approx(expected, rel=1e-6, abs=1e-250)


def test_the_class_signs_are_ridge_regression_and_the_relative_mahalanobis_distance():
    X, y = blobs(400, 4, 7, spread=1.5)
    old, labels, new = X[:300].astype(float), y[:300], X[300:]
    means = np.array([old[labels == code].mean(axis=0) for code in range(4)])
    within, total = np.cov((old - means[labels]).T, bias=True), np.cov(old.T, bias=True)
    floor = recipe.CLASS_SPREAD_FLOOR * np.trace(within @ within) / np.trace(within) * np.eye(7)
    nearest = cdist(new, means, "mahalanobis", VI=np.linalg.inv(within + floor)).min(axis=1)
    overall = cdist(new, old.mean(axis=0)[None], "mahalanobis", VI=np.linalg.inv(total + floor))[:, 0]
    centred, targets = old - old.mean(axis=0), np.eye(4)[labels]
    weights = np.linalg.solve(centred.T @ centred + 300 * floor, centred.T @ targets)
    ridge = (new - old.mean(axis=0)) @ weights + targets.mean(axis=0)
    classless, distance = Discriminant.fit(X[:300], targets).signs(new)
    assert np.allclose(classless, -ridge.max(axis=1), atol=1e-4)
    assert np.allclose(distance, nearest**2 - overall**2, atol=1e-3)


def test_folding_keeps_the_angles_between_wide_items():
    X = np.cumsum(np.random.default_rng(0).normal(size=(60, 3000)), axis=1).astype(np.float32)
    scaling = _scaling(X, ())
    whole = np.c_[scaling(X), np.full(60, recipe.SPHERE_HEIGHT)]
    folded = _directions(scaling, X)
    assert folded.shape == (60, recipe.NOVELTY_WIDTH + 1)
    assert np.abs(pdist(folded, "cosine") - pdist(whole, "cosine")).mean() < 0.05


@pytest.mark.parametrize(("count", "width", "runs"), [(200, 150, 25), (5000, 24, 3), (1000, 1, 8)])
def test_false_alarms_are_as_stated(count, width, runs):
    """With as many features as items, any map that had seen the testers would flatter them."""
    rates = []
    for seed in range(runs):
        reference = reference_of(*blobs(count, 4, width, seed, spread=1))
        rates.append(
            reference.is_unfamiliar(judged(reference, blobs(2000, 4, width, 100 + seed, 1)[0])["score"]).mean()
        )
    assert reference.false_alarms == 0.02
    assert 0.002 < np.mean(rates) < 0.028


def test_copies_are_familiar_however_lonely_and_however_rounded():
    X, y = blobs(600, 3, 16)
    X[0] = 30
    reference = reference_of(X, y)
    assert not judged(reference, np.r_[X, X * np.float32(1 + 1e-6)])["score"].any()
    assert reference.is_unfamiliar(judged(reference_of(X[1:], y[1:]), X[:1])["score"]).all()


def test_a_familiar_direction_does_not_excuse_a_wild_size(reference):
    X, _ = blobs(20, 5, 16, seed=1)
    mean = reference.surroundings.scaling.mean
    assert reference.is_unfamiliar(judged(reference, mean + 10 * (X - mean))["score"]).all()


def test_a_copy_is_familiar_even_if_it_is_no_anchor(reference):
    strange = np.random.default_rng(0).normal(0, 9, (5, 16)).astype(np.float32)
    knowing = replace(reference, hashes=np.sort(row_hashes(strange[:2])))
    assert knowing.is_unfamiliar(judged(knowing, strange)["score"]).tolist() == [False, False, True, True, True]


def test_drift_takes_more_than_chance_and_more_than_a_trifle(reference):
    rng = np.random.default_rng(0)
    usual = judged(reference, blobs(60_000, 5, 16, seed=1)[0])
    strange = judged(reference, rng.normal(0, 3, (6000, 16)).astype(np.float32))
    for size in (1, 2, 5, 50, 1000):
        assert sum(drift_in(rng.choice(usual, size), reference).has_drifted for _ in range(300)) <= 1
    assert not drift_in(np.r_[usual, strange[:900]], reference).has_drifted
    assert drift_in(np.r_[usual, strange], reference).has_drifted
    assert drift_in(strange[:5], reference).has_drifted
    assert not drift_in(strange[:1].repeat(500), reference).has_drifted
    assert not drift_in(usual[:0], reference).has_drifted


def test_trust_is_whole_for_most_and_under_a_half_beyond_the_mark(reference):
    scores = judged(reference, blobs(5000, 5, 16, seed=1)[0])["score"]
    trust = reference.trust(scores)
    assert np.mean(trust == 1) > 0.93
    assert np.array_equal(trust < 0.5, reference.is_unfamiliar(scores))


def test_limits_know_how_often_their_own_rows_break_them():
    sizes, kinds = np.r_[np.arange(98.0), np.nan, 1000], ["a", "b."] * 49 + ["", "c"]
    columns = {"size": sizes, "kind": Categories.of(np.roll(kinds, 5)), "name": Categories.of(map(str, range(100)))}
    limits = Limits.fit(columns | {"year": np.full(100, 2020.0)})
    assert limits.false_alarms == 0.02  # The size 1000, and the kind c.
    new = {"size": np.array([1400, 1600, -600, np.nan, 5]), "kind": Categories.of(["b", "a", "a", "", "d"])}
    new |= {"name": Categories.of("vwxyz"), "year": np.full(5, 2021.0)}
    assert limits.outside(new).tolist() == [False, True, True, False, True]


def test_items_from_elsewhere_are_marked_even_if_the_projects_own_have_no_close_neighbours():
    """The foreign items are like the project's in direction, and only half as far out again."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 300)).astype(np.float32)
    foreign = 1.5 * rng.normal(size=(200, 300)).astype(np.float32)
    reference = reference_of(X, np.arange(1000) % 2)
    assert reference.is_unfamiliar(judged(reference, foreign)["score"]).mean() > 0.95
