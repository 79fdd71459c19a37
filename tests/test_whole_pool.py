"""Scoring every item of a large pool: the shortcut, rough neighbours, an export's columns, and memory."""

import tracemalloc

import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st

from fewlabel import Learner, Project
from fewlabel.arrays import unit
from fewlabel.heads import gaussian_process, shortcut
from fewlabel.pool import Pool
from fewlabel.pool.blocks import Block
from fewlabel.pool.cells import roughly_nearest
from fewlabel.pool.geometry import Embedding
from fewlabel.tables.values import cells_of
from fewlabel.tasks.classes import ClassPredictions
from fewlabel.tasks.predictions import Predictions

ITEMS = 60_000
VIEWS = (Block("one", 40, 1.0), Block("other", 30, 1.0))


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr("fewlabel.pool.geometry.WORKING_SET", 1600)
    monkeypatch.setattr(shortcut, "LEAST_ITEMS", 30_000)


def both_ways(X, y, told, blocks=()):
    learner = Learner(Pool(X, blocks=blocks))
    learner.tell(told, y[told])
    models = learner.model, learner.model.for_whole(learner.pool)
    return learner, *(model.score_pool(learner.pool, np.arange(len(X)), np.asarray) for model in models)


@pytest.mark.parametrize(
    ("width", "blocks"),
    [
        (70, ()),
        (6, ()),
        (400, (VIEWS[0], Block("wide", 360, 1.0))),
        (70, VIEWS),
        (70, (VIEWS[0], Block("columns", 30, 1.0, is_table=True))),
    ],
)
def test_the_shortcut_keeps_the_labels_and_spares_the_full_model_most_items(width, blocks):
    X, y = blobs(ITEMS, classes=5, width=width, spread=4.5 / width**0.5)
    X[:, -1] = 1  # This says that an item came with its columns.
    _, full, quick = both_ways(X, y, np.arange(200), blocks)
    assert np.mean(full.argmax(axis=1) == quick.argmax(axis=1)) >= 0.999
    assert np.mean(np.isclose(full, quick, rtol=1e-3, atol=0).all(axis=1)) < 0.5
    assert abs(full.max(axis=1).mean() - quick.max(axis=1).mean()) < 0.02


def test_the_shortcut_keeps_a_class_that_is_too_rare_to_count_in_its_test():
    """The class lies on both sides of the others, where one layer cannot learn it."""
    X, y = blobs(ITEMS, classes=2, width=70, spread=2)
    rare = np.arange(0, ITEMS, 3000)
    side = np.resize([1, -1], len(rare))[:, None] * (X[y == 0].mean(axis=0) - X.mean(axis=0) + 2)
    X[rare], y[rare] = X.mean(axis=0) + side + 0.05 * X[rare], 2
    learner, full, quick = both_ways(X, y, np.r_[rare[:6], 1:60])
    code = learner.model_classes.index(2)
    assert (full.argmax(axis=1)[rare] == code).all()
    assert np.array_equal(full.argmax(axis=1)[rare], quick.argmax(axis=1)[rare])


def test_the_shortcut_treats_copies_alike():
    X, y = blobs(ITEMS, classes=5, width=70, spread=0.5)
    X[-10_000:] = X[:10_000]
    _, _, quick = both_ways(X, y, np.arange(200))
    assert np.allclose(quick[-10_000:], quick[:10_000], atol=1e-3)


def test_a_rare_class_must_be_ruled_out_at_longer_odds_than_any_that_it_was_seen_to_lose_at():
    guesses = np.tile(np.float32([0.9, 0.0999, 0.0001]), (shortcut.TESTED + 3, 1))
    labels = np.r_[np.zeros(shortcut.TESTED, int), 1, 1, 2]
    assert shortcut._odds_needed(guesses, labels) == pytest.approx([1, shortcut.RARE_ODDS, 9000])


def test_a_large_export_has_the_labels_that_the_goal_proved_and_embeds_few_items(tmp_path, monkeypatch):
    X, y = blobs(ITEMS, classes=3, width=70, spread=0.8)
    np.save(tmp_path / "x.npy", X)
    project = Project.create(tmp_path / "p", tmp_path / "x.npy")
    project.tell(range(100), y[:100])
    embedded, embed = [], Embedding.__call__
    monkeypatch.setattr(Embedding, "__call__", lambda self, rows: embedded.append(len(rows)) or embed(self, rows))
    plain = [row["label"] for row in project.export()]
    assert sum(embedded) < shortcut.TESTED + ITEMS / 5
    assert np.mean(np.array(plain) == y.astype(str)) > 0.99

    project.set_goal(accuracy=0.95)
    while questions := list(project.ask(50)):
        project.tell([one["id"] for one in questions], y[[int(one["id"]) for one in questions]])
    checks, rows = project.goal.proof(project.file), list(project.export())
    frozen = zip(checks.audit.items[checks.is_open], checks.audit.predicted[checks.is_open], strict=True)
    assert checks.is_open.sum() > 0.9 * ITEMS
    assert all(rows[item]["label"] == checks.classes[code] for item, code in frozen)


def test_an_export_is_the_same_whether_its_fits_were_cached_or_not(tmp_path):
    X, y = blobs(ITEMS, classes=4, width=8, spread=1)
    np.save(tmp_path / "x.npy", X)
    Project.create(tmp_path / "p", tmp_path / "x.npy").tell(range(150), y[:150])
    fresh, cached = ([(row["label"], row["confidence"]) for row in Project(tmp_path / "p").export()] for _ in range(2))
    assert fresh == cached


@pytest.mark.parametrize("crowd", [0, 2500])
def test_rough_neighbours_are_mostly_the_true_ones_and_begin_with_the_item_itself(crowd):
    X, _ = blobs(4000, classes=30, width=20, spread=2)
    X[:crowd] = X[0] + 0.03 * X[:crowd]
    items = unit(X)
    found, products = roughly_nearest(items, items, 10, 0.1)
    exact = np.argsort(-(items[::20] @ items.T))[:, :10]
    assert np.mean([len({*one} & {*other}) for one, other in zip(exact, found[::20], strict=True)]) > 9
    assert np.array_equal(found[:, 0], np.arange(len(items)))
    assert np.allclose(products, np.einsum("id,ikd->ik", items, items[found]), atol=1e-5)


NAMES = st.sampled_from(["a", "1", "=b", "\ud800"])


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, np.nan]), st.floats(0, 1, width=32)), min_size=3, max_size=8),
    st.lists(NAMES, min_size=2, max_size=2),
    st.dictionaries(st.integers(0, 2), st.tuples(st.none() | NAMES, st.sampled_from(["person", "rule"]))),
)
def test_an_exports_columns_equal_its_rows_made_one_by_one(rows, classes, answers):
    predictions = ClassPredictions(ClassPredictions.pack(*np.array(rows).T), classes)
    quick, plain = predictions.series(answers), Predictions.series(predictions, answers)
    assert list(map(cells_of, quick)) == list(map(cells_of, plain))


def test_a_gaussian_process_needs_no_more_memory_for_more_labels_or_items(monkeypatch):
    monkeypatch.setattr(gaussian_process, "MOST_CENTRES", 500)
    monkeypatch.setattr(gaussian_process, "TUNING_LABELS", 50)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    X = np.random.default_rng(0).normal(size=(16_000, 2)).astype(np.float32)
    y = np.sin(X[:, 0]) + X[:, 1]
    learner = Learner(X, task="regression")
    learner.tell(range(len(X)), y)
    tracemalloc.start()
    predicted = learner.predict()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) * 500 / 2
    assert np.std(predicted - y) < 0.01
