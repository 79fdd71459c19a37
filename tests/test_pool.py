import numpy as np
import pytest
from conftest import blobs
from hypothesis import given
from hypothesis import strategies as st

from fewlabel.pool import Cache, Pool, graph
from fewlabel.pool.geometry import geometry_of
from fewlabel.pool.neighbours import nearest
from fewlabel.pool.scaling import Scaling
from fewlabel.tables.encoding import Categories, TableTransform


@given(st.integers(0, 999), st.integers(1, 300), st.integers(1, 40))
def test_nearest_equals_brute_force(seed, size, count):
    rng = np.random.default_rng(seed)
    items, queries = rng.normal(size=(size, 5)).astype(np.float32), rng.normal(size=(7, 5)).astype(np.float32)
    ids, products = nearest(queries, items, count)
    expected = -np.sort(-(queries @ items.T), axis=1)[:, :count]
    assert np.allclose(products, expected, atol=1e-5)
    assert np.allclose(np.take_along_axis(queries @ items.T, ids, 1), expected, atol=1e-5)


def test_spectrum_equals_a_dense_solver_on_a_graph_in_pieces():
    X, _ = blobs(900, classes=12, width=3, spread=60)
    ids = np.argsort(((X[:, None] - X) ** 2).sum(-1), axis=1)[:, 1:9].astype(np.int32)
    directed = graph.links(ids, np.ones(ids.shape, np.float32), len(X))
    dense = (directed + directed.T).toarray()
    dense /= np.sqrt(np.outer(dense.sum(0), dense.sum(0)))
    values, vectors = graph.spectrum(directed, 40)
    assert np.allclose(values, np.linalg.eigvalsh(dense)[-40:], atol=2e-3)
    assert (values > 0.9999).sum() == 12
    assert np.allclose(vectors.T @ vectors, np.eye(40), atol=1e-3)


@given(
    st.lists(st.lists(st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0]), min_size=3, max_size=3), min_size=1, max_size=60)
)
def test_copies_are_exactly_the_equal_rows(rows):
    assert Pool(np.array(rows)).original.tolist() == [rows.index(row) for row in rows]


def test_columns_are_standardised_only_when_their_units_differ():
    X = np.random.default_rng(0).normal(size=(500, 6)).astype(np.float32)
    alike, mixed = X * np.float32([1, 1.5, 1, 0.7, 1, 1]), X * np.float32([1, 1e4, 1, 1e-3, 1, 30])
    assert np.ptp(Scaling.fit(alike).factor) == 0
    assert np.allclose(Scaling.fit(mixed)(mixed).std(axis=0), 6**-0.5, rtol=1e-3)


@pytest.mark.parametrize("width", [2, 80, 1100])
def test_a_pool_item_is_embedded_just_as_a_new_item_would_be(width):
    X, _ = blobs(200, width=width)
    geometry = geometry_of(Pool(X))
    assert np.allclose(geometry.embedding(X).joint, geometry.joint, atol=5e-3)


def test_the_cache_recomputes_only_when_stale_or_damaged(tmp_path):
    calls = []

    def get(version, key=""):
        return Cache(tmp_path, version).get("x", lambda: calls.append(1) or {"a": np.arange(999.0)}, key)["a"].sum()

    assert [get("1"), get("1"), len(calls)] == [498501, 498501, 1]
    get("2"), get("2", "other")
    assert len(calls) == 3
    data = bytearray((tmp_path / "x.npz").read_bytes())
    data[len(data) // 2] ^= 0xFF
    (tmp_path / "x.npz").write_bytes(data)
    assert [get("2", "other"), len(calls)] == [498501, 4]


def test_a_category_is_the_same_with_a_full_stop_or_terminal_codes():
    column = {"place": Categories.of(["inland", "inland.", "\x1b[32minland\x1b[0m", "inland\x00", "coast"])}
    assert TableTransform.fit(column)(column).argmax(axis=1).tolist() == [1, 1, 1, 1, 0]
    assert TableTransform({}, {"place": ["coast", "inland."]})(column)[1].tolist() == [0, 1]
