"""Pools larger than the working set, other devices, and a cluster."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from conftest import blobs, require

from fewlabel import FewlabelError, Learner, Project
from fewlabel.compute import devices
from fewlabel.pool import Pool
from fewlabel.pool.blocks import Block
from fewlabel.pool.geometry import geometry_of
from fewlabel.pool.neighbours import nearest
from fewlabel.pool.sketch import Sketch
from fewlabel.project import Predictor
from fewlabel.strategies import uncertainty


@pytest.fixture
def small_working_set(monkeypatch):
    monkeypatch.setattr("fewlabel.pool.geometry.WORKING_SET", 1600)


def test_a_rare_class_is_found_and_items_outside_the_working_set_are_asked(small_working_set):
    X, y = blobs(19_000, classes=6, width=70, spread=1)
    outside = np.setdiff1d(np.arange(len(X)), Pool(X).sample(1600))[:8]  # so that no random sample would hold it
    X[outside], y[outside] = X[outside] * 0.3 + np.random.default_rng(5).normal(size=70), 6
    learner = Learner(X)
    for _ in range(15):
        ids = learner.ask(10)
        learner.tell(ids, y[ids])
    assert set(learner.classes) == set(range(7))
    assert not np.isin(list(learner.labels), geometry_of(learner.pool).ids).all()
    assert np.mean(learner.predict() == y) > 0.99


def test_the_shortcut_finds_most_true_neighbours_and_is_saved_with_the_model(small_working_set, tmp_path):
    X, y = blobs(5000, classes=20, width=10, spread=2)
    np.save(tmp_path / "x.npy", X)
    project = Project.create(tmp_path / "p", tmp_path / "x.npy")
    embedding = geometry_of(project.trainer.pool()).embedding
    exact, quick = (
        search(embedding.anchors[::8], embedding.anchors, 10)[0] for search in (nearest, embedding.cells.nearest)
    )
    assert np.mean([len({*one} & {*other}) for one, other in zip(exact, quick, strict=True)]) > 9
    project.tell(range(60), y[:60])
    project.save_model(tmp_path / "m")
    saved = [row["label"] for row in Predictor.load(tmp_path / "m").predict(tmp_path / "x.npy")]
    assert np.mean(np.array(saved) == [row["label"] for row in project.export()]) > 0.995


@pytest.fixture
def strict_tensors(monkeypatch):
    """Give a GPU if there is one, and otherwise PyTorch's own CPU device.

    CPU tensors forgive two things that a GPU's do not: mixing with NumPy, and being made without a device.
    """
    require("torch")
    import torch

    monkeypatch.setattr(torch.Tensor, "__array__", lambda *_, **__: pytest.fail("NumPy was handed a tensor"))
    with torch.device("meta"):
        yield "cpu:0" if devices._fault("cuda") else "cuda"


@pytest.mark.parametrize("width", [10, 70])
@pytest.mark.parametrize(("head", "strategy"), [("auto", "auto"), ("softmax", "margin"), ("softmax", "entropy")])
def test_tensors_give_the_same_picks_and_predictions_as_numpy(head, strategy, width, monkeypatch, strict_tensors):
    X, y = blobs(900, width=width, spread=0.4)
    monkeypatch.setattr("fewlabel.pool.geometry.WORKING_SET", 400)
    monkeypatch.setattr(devices, "WORTH_A_COPY", 1)
    monkeypatch.setattr("fewlabel.pool.pool.has_room", lambda *_: strategy == "margin")
    copies, batches, predictions = [], [], []
    monkeypatch.setattr("fewlabel.heads.base.to_host", lambda x: copies.append(name) or devices.to_host(x))
    for name in ("cpu", strict_tensors):
        monkeypatch.setenv("FEWLABEL_DEVICE", name)
        learner = Learner(X, head=head, strategy=strategy)
        learner.tell(range(20), y[:20])
        batches.append(learner.ask(5).tolist())
        predictions.append(learner.predict_proba(X))
    assert set(copies) == {strict_tensors}
    assert batches[0] == batches[1]
    assert np.abs(predictions[0] - predictions[1]).mean() < 1e-3


@pytest.mark.parametrize("blocks", [(), (Block("text", 7, 1.0), Block("columns", 3, 1.0, is_table=True))])
def test_tensors_score_a_table_as_numpy_does_even_in_reverse_order(blocks, monkeypatch, strict_tensors):
    X, y = blobs(600, width=10, spread=0.6)
    monkeypatch.setattr(devices, "WORTH_A_COPY", 1)
    monkeypatch.setenv("FEWLABEL_DEVICE", "cpu")
    learner = Learner(Pool(X, blocks=blocks))
    learner.tell(range(40), y[:40])
    expected = learner.predict_proba(X[::-1])
    monkeypatch.setenv("FEWLABEL_DEVICE", strict_tensors)
    assert learner.model.parts.columns is not None
    assert np.abs(learner.predict_proba(X[::-1]) - expected).mean() < 1e-4


def test_a_saved_model_gives_the_same_labels_on_tensors(tmp_path, monkeypatch, strict_tensors):
    X, y = blobs(600, width=10, spread=0.6)
    np.save(tmp_path / "x.npy", X)
    monkeypatch.setattr(devices, "WORTH_A_COPY", 1)
    monkeypatch.setenv("FEWLABEL_DEVICE", "cpu")
    project = Project.create(tmp_path / "p", tmp_path / "x.npy")
    project.tell(range(40), y[:40])
    project.save_model(tmp_path / "m")
    labels = []
    for name in ("cpu", strict_tensors):
        monkeypatch.setenv("FEWLABEL_DEVICE", name)
        labels.append([row["label"] for row in Predictor.load(tmp_path / "m").predict(tmp_path / "x.npy")])
    assert labels[0] == labels[1]


def test_an_unknown_device_is_named(monkeypatch):
    require("torch")
    monkeypatch.setenv("FEWLABEL_DEVICE", "abacus")
    with pytest.raises(FewlabelError, match="--device cpu"):
        devices.device()


@pytest.fixture
def card(monkeypatch):
    """Pretend that there is a card, by making its tensors on the CPU."""
    require("torch")
    import torch

    ones = torch.ones
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices.shutil, "which", lambda program: program)
    monkeypatch.setattr(devices, "_resolve", cache(devices._resolve.__wrapped__))
    monkeypatch.setenv("FEWLABEL_DEVICE", "auto")


def test_auto_takes_a_card_only_for_encoding_and_a_named_one_serves_all_large_work(card, monkeypatch):
    assert devices.device() == "cuda"
    assert devices.device_for(1e20) is None
    monkeypatch.setenv("FEWLABEL_DEVICE", "cuda")
    assert (devices.device_for(1e20), devices.device_for(1)) == ("cuda", None)


def no_kernel(*_):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice.")


@pytest.mark.parametrize(("product", "reason"), [(no_kernel, "no kernel image"), (lambda a, b: 0 * a, "wrong result")])
def test_auto_falls_back_to_the_cpu_if_an_available_card_cannot_compute(product, reason, card, monkeypatch):
    monkeypatch.setattr("torch.Tensor.__matmul__", product)
    assert devices.device() is None
    monkeypatch.setenv("FEWLABEL_DEVICE", "cuda")
    with pytest.raises(FewlabelError, match=f"{reason}.*--device cpu"):
        devices.device()


POOLS = {
    "plain": lambda X: X,
    "half precision": lambda X: X.astype(np.float16),
    "mostly zeros": lambda X: (X > 1.5).astype(np.uint8),
    "far from zero, in mixed units": lambda X: (X + 50) * np.geomspace(1e-3, 1e3, X.shape[1]),
    "wild rows": lambda X: X * np.where(np.arange(len(X)) % 500 == 499, 1e4, 1)[:, None],
    "a constant column": lambda X: np.c_[X, np.ones(len(X))],
}


@pytest.mark.parametrize("kind", POOLS)
@pytest.mark.parametrize("classes", [2, 30])
@pytest.mark.parametrize("strategy", ["margin", "entropy", "confidence"])
def test_screening_picks_what_a_full_scan_does(strategy, classes, kind, monkeypatch):
    monkeypatch.setattr(uncertainty, "SKETCHED_CELLS", range(2**30))
    monkeypatch.setattr(uncertainty, "FIRST_LOOK", 0)
    monkeypatch.setattr("fewlabel.pool.sketch.SCALING_SAMPLE", 300)
    X, y = blobs(6000, classes=classes, width=48, spread=0.6)
    learner = Learner(POOLS[kind](X), head="softmax", strategy=strategy)
    learner.tell(range(100), y[:100])
    for _ in range(3):
        full = learner.strategy.score(learner.predict_proba())
        full[~learner.pool.distinct] = full[learner.pool.original[list(learner.labels)]] = -1
        ids = learner.ask(10)
        assert full[ids] == pytest.approx(np.sort(full)[::-1][:10], abs=1e-3 if "far" in kind else 1e-5)
        learner.tell(ids, y[ids])
    assert learner.strategy._sketch is not None


@pytest.mark.parametrize("kind", POOLS)
def test_a_sketch_stays_within_its_bound_and_the_bound_is_not_idle(kind):
    X, y = blobs(6000, classes=5, width=48, spread=0.6)
    learner = Learner(POOLS[kind](X), head="softmax")
    learner.tell(range(100), y[:100])
    layer = learner.model.scaled(0.2)
    rough, bound = np.hsplit(Sketch(learner.pool).map(layer.weights, layer.bias, lambda p, e: np.c_[p, e]), [5])
    usual = rough.min(axis=1) > 1e-20
    errors = np.log(rough[usual]) - learner.pool.features[usual].astype(float) @ layer.weights - layer.bias
    worst = np.ptp(errors, axis=1) / (2 * bound[usual, 0])
    assert usual.mean() > 0.99
    assert 0.2 < worst.max() < 1


ON_A_CLUSTER = """
import os, pathlib, signal, sys
import numpy as np
from conftest import blobs
from fewlabel import Project
from fewlabel.pool import geometry, pool

folder, (X, y) = pathlib.Path(sys.argv[1]), blobs(6000, spread=1)
pool.SHARD_ROWS, geometry.WORKING_SET, pool.CHUNK_ROWS = 500, 500, 500
np.save(folder / "x.npy", X)
results = []
for address in ("", "local"):
    os.environ["FEWLABEL_RAY"] = address
    project = Project.create(folder / f"p{address}", folder / "x.npy", strategy="margin")
    project.tell(range(30), y[:30])
    texts = Project.create(folder / f"t{address}", [f"text number {i}" for i in range(300)]).trainer.pool().features
    labels = [[row["label"] for row in table] for table in (project.export(), project.predict(folder / "x.npy"))]
    results.append(([row["id"] for row in project.ask(10)], labels, texts.tolist()))
assert results[0] == results[1]

def dies_once(rows):
    if rows[0, 0] == X[3000, 0] and not (folder / "killed").exists():
        (folder / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return np.c_[rows.sum(axis=1), np.full(len(rows), os.getpid())]

sums, workers = project.trainer.pool().map(dies_once).T
assert np.array_equal(sums, X.sum(axis=1)) and (folder / "killed").exists()
assert os.getpid() not in workers and len(set(workers)) >= 2
"""


def test_a_local_ray_cluster_gives_the_same_results_even_when_a_worker_is_killed(text_model, tmp_path):
    require("ray")
    environment = os.environ | {"PYTHONPATH": os.path.dirname(__file__)}  # noqa: PTH120
    result = subprocess.run(
        [sys.executable, "-c", ON_A_CLUSTER, tmp_path], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
