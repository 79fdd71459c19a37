import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import blobs
from sklearn.svm import SVC

from fewlabel import FewlabelError, Learner


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
def test_a_bad_feature_is_named(bad):
    X = np.zeros((5000, 4))
    X[4500, 2] = bad
    with pytest.raises(FewlabelError, match="row 4500, column 2"):
        Learner(X)


@pytest.mark.parametrize("X", [[], [1, 2], [["a"]], np.zeros((0, 3)), np.zeros((3, 0))])
def test_other_things_are_not_features(X):
    with pytest.raises(FewlabelError):
        Learner(X)


@pytest.mark.parametrize(
    ("ids", "labels"),
    [(range(10), "abcdefghi"), ([0, 20], "ab"), ([0, -1], "ab"), ([0.5], "a"), ([0, 1], ["a", None]), ([0], [np.nan])],
)
def test_a_bad_tell_stores_nothing(ids, labels):
    learner = Learner(blobs(20)[0])
    with pytest.raises(FewlabelError):
        learner.tell(ids, list(labels))
    assert learner.labels == {}


def test_a_later_label_replaces_the_earlier():
    learner = Learner(blobs(20)[0])
    learner.tell([3, 3, 4], ["a", "b", "c"])
    learner.tell(np.int64(4), "d")
    assert learner.labels == {3: "b", 4: "d"}
    assert learner.classes == ["b", "d"]


@pytest.mark.parametrize("names", [[10, -3, 7], ["1", 1, "x"], [True, False, True]])
def test_labels_are_kept_as_given(names):
    X, y = blobs(60)
    learner = Learner(X)
    learner.tell(range(60), [names[c] for c in y])
    predicted = learner.predict(X).tolist()
    assert [(type(label), label) for label in predicted] == [(type(names[c]), names[c]) for c in y]


def test_too_many_classes_are_refused():
    with pytest.raises(FewlabelError, match="limit"):
        Learner(blobs(2001)[0]).tell(range(2001), range(2001))


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_scaled_and_encoded_with_no_row_dropped(frame_type):
    rng = np.random.default_rng(0)
    colours = rng.choice(["red", "Blue", None], 90).tolist()
    income = [None if rng.random() < 0.2 else float(rng.normal(5e4, 1e4)) for _ in colours]
    frame = frame_type({"colour": colours, "income": income})
    learner = Learner(frame)
    learner.tell(range(30), [str(colour) for colour in colours[:30]])
    assert np.mean(learner.predict(frame) == [str(colour) for colour in colours]) > 0.95
    assert learner.predict(frame_type({"income": [5e4], "colour": [" BLUE"]})).tolist() == ["Blue"]
    with pytest.raises(FewlabelError, match="income"):
        learner.predict(frame_type({"colour": ["red"]}))


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", blobs()[0].astype(np.float16))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    learner = Learner(mapped)
    assert len(learner.ask(4)) == 4
    assert np.shares_memory(learner.pool.features, mapped)


def test_a_classifier_is_no_head_for_regression_and_text_is_no_number():
    with pytest.raises(FewlabelError, match="not a head for regression"):
        Learner(blobs()[0], head=SVC(), task="regression")
    with pytest.raises(FewlabelError, match="finite number"):
        Learner(blobs()[0], task="regression").tell([0], ["1"])


@pytest.mark.parametrize("module", ["fewlabel.cli", "fewlabel.project"])
def test_heavy_libraries_load_on_first_use(module):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not {"scipy", "sklearn", "polars", "onnxruntime", "torch", "matplotlib", "PIL"} & set(loaded.split())
