"""Ranking a project's items in a search for one class. Texts are ranked by their words until they are encoded."""

import threading
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import BLOCK_ROWS, Floats, Ints, Mask, scramble, unit
from fewlabel.compute import on_all_cores
from fewlabel.heads.relevance import Vectors, relevance, scouts
from fewlabel.memo import Memo
from fewlabel.pool import Cache, Pool, chunks
from fewlabel.pool.basis import Basis
from fewlabel.pool.blocks import slices
from fewlabel.pool.scaling import Scaling
from fewlabel.records import flatten, rebuild
from fewlabel.training.near_copies import Copies, apart_by_doi, sets_among
from fewlabel.training.terms import Terms
from fewlabel.training.trainer import Trainer

BASIS_SAMPLE = 8000
TIE_BREAK = 1e-4


class Wish(NamedTuple):
    """What is known of a class before any answer."""

    name: str
    description: str = ""
    trust: float = 0  # In the description.


class Ranker:
    """Any thread may call a ranker, but not inside a transaction."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._file, self._medium = trainer, trainer.file, trainer.encoding.view.medium
        self._lock, self._memo = threading.RLock(), Memo()
        # Polars may hash a word in another way after an upgrade.
        self._cache = Cache(self._file.folder / "cache", f"{self._file.setting('salt')} {version('polars')}")

    def scores(self, wish: Wish, found: Ints, rejected: Ints) -> Floats:
        """Score every item. One that there is nothing to go by for comes last, in the order of the encoding."""
        with self._lock:
            count, pool = len(self._file.items), self._pool()
            vectors = self._vectors(count, pool)
            prior = self._memo.get("description", (wish, count, pool), lambda: self._described(wish, count, pool))
            prior = prior + self._said_by_sources(wish.name, count)
        scores = relevance(vectors, found, rejected, prior)
        if self._trainer.has_features and not self._medium.has_text:
            waiting = np.flatnonzero(~_present(pool, count))
            scores[waiting[np.argsort(scramble(waiting))]] = scores.min() - 1 - np.arange(len(waiting))
        return scores

    def scouts(self, unread: Ints, read: Ints, count: int) -> list[int]:
        with self._lock:
            size, pool = len(self._file.items), self._pool()
            places = self._vectors(size, pool).dense
        unread = unread if self._medium.has_text else unread[_present(pool, size)[unread]]
        return scouts(places, unread, read, count) if places.size else []

    def copies(self) -> Copies:
        with self._file.log.reading() as state:
            count, replaced = len(self._file.items), max(state.replaced.values(), default=0)
        with self._lock:
            # A picture's content is known once it is encoded.
            key = count, replaced, None if self._medium.has_text else self._pool()
            return self._memo.get("copies", key, lambda: Copies(self._sets(count)))

    def _sets(self, count: int) -> Ints:
        sets = np.arange(count)
        if self._medium.has_text and self._medium.shown_as == "text":
            sets = self._stored(
                "near-copies", count, lambda: sets_among(self._file, np.arange(count), self._terms(count))
            )
        if self._medium.copies_share_labels:
            sets = sets[self._file.items.first_equal()[:count]]
        return apart_by_doi(sets, self._file, np.arange(count))

    def _pool(self) -> Pool | None:
        trainer = self._trainer
        if not trainer.has_features:
            return None
        if trainer.waits:
            return trainer.pool()
        cache = trainer.encoding.cache
        is_usable = cache.readable.any() and (cache.done.all() or not self._medium.has_text)
        return trainer.pool(may_lag=True) if is_usable else None

    def _vectors(self, count: int, pool: Pool | None) -> Vectors:
        def make() -> Vectors:
            terms = self._terms(count) if self._medium.has_text else None
            topics = self._stored("topics", count, terms.topics) if terms else np.zeros((count, 0), np.float32)
            return vectors_of(terms, topics, pool, has_pictures=self._medium.shown_as == "image")

        return self._memo.get("vectors", (count, pool), make)

    def _terms(self, count: int) -> Terms:
        batches = (self._medium.texts(self._file.items.contents(part)) for part in chunks(np.arange(count)))
        return self._memo.get(
            "terms",
            count,
            lambda: rebuild(Terms, self._cache.get("terms", lambda: flatten(Terms.of(batches)), self._key(count))),
        )

    def _described(self, wish: Wish, count: int, pool: Pool | None) -> Floats:
        if not wish.description:  # Ties are broken at random, since a file may be sorted.
            return (scramble(np.arange(count)) * (TIE_BREAK / 2**64)).astype(np.float32)
        terms = self._terms(count)
        likeness, lengths = terms.likeness(wish.description), np.diff(terms.starts)

        def by_meaning(pool: Pool) -> dict[str, Floats]:
            target = unit(pool.scaling(self._trainer.encoding.view.encoder.encode([wish.description], None)))[0]
            return {"likeness": np.nan_to_num(pool.map(lambda rows: unit(pool.scaling(rows)) @ target, threads=True))}

        if pool:
            meant = pool.cache.get("description", partial(by_meaning, pool), wish.description)["likeness"]
            likeness[: len(pool)] += meant[:count] * _encoder_weight(terms) ** 2
        # A description is short, so by either measure it is most like the short texts, such as bare titles.
        likeness *= np.sqrt(np.minimum(lengths / max(float(np.median(lengths)), 1), 1))
        likeness -= likeness.mean()
        return np.asarray(likeness * (wish.trust / max(float(likeness.max()), 1e-6)))

    def _said_by_sources(self, name: str, count: int) -> Floats:
        def average() -> Floats:
            chances, sources, task = np.zeros(count, np.float32), self._file.log.state().sources, self._file.task
            for votes in sources.values():
                for item, vote in votes.items():
                    sure = 1 if vote.confidence is None else vote.confidence
                    chances[item] += 0.5 + sure / 2 if name in task.names_in(vote.label or "") else (1 - sure) / 2
            return recipe.SOURCE_TRUST * chances / max(len(sources), 1)

        with self._file.log.reading() as state:
            key = name, count, state.last_rewrite if state.sources else 0
        return self._memo.get("sources", key, average)

    def _stored(self, name: str, count: int, compute: Callable[[], Any]) -> Any:
        return self._cache.get(name, lambda: {"array": compute()}, self._key(count))["array"]

    def _key(self, count: int) -> str:
        return f"{count} {self._file.items.origin_of(count - 1).mark}"


def vectors_of(terms: Terms | None, topics: Floats, pool: Pool | None, has_pictures: bool = False) -> Vectors:
    """Join the words, their topics and the encoders' features. The longer the texts, the more their words count."""
    from scipy.sparse import csr_array

    count, weight = len(topics), _encoder_weight(terms) if terms and not has_pictures else 1.0
    places = (
        pool.cache.get("search", lambda: {"places": _places(pool, weight)}, f"{weight:.2f}")["places"]
        if pool
        else topics[:, :0]
    )
    dense = places  # It may take gigabytes, so it is copied only if it must change.
    if topics.shape[1] or weight != 1 or len(places) != count:
        dense = np.zeros((count, topics.shape[1] + places.shape[1]), np.float32)
        dense[:, : topics.shape[1]] = topics * recipe.TOPIC_WEIGHT**0.5
        np.multiply(places[:count], weight**0.5, out=dense[: len(places), topics.shape[1] :])
    return Vectors(terms.matrix if terms else csr_array((count, 0), dtype=np.float32), dense)


def _encoder_weight(terms: Terms) -> float:
    return min(recipe.ENCODER_TERMS * (len(terms.starts) - 1) / max(len(terms.values), 1), recipe.MOST_ENCODER_WEIGHT)


def _places(pool: Pool, weight: float) -> Floats:
    """Columns beside a text keep their say, however little the encoders have."""
    factor = pool.scaling.factor.copy()
    for block, part in zip(pool.blocks, slices(pool.blocks), strict=True):
        factor[part] /= min(weight, 1) ** 0.5 if block.is_table else 1
    basis = Basis.fit(Scaling(pool.scaling.mean, factor), pool.rows(pool.sample(BASIS_SAMPLE)), bool(pool.blocks))
    present = np.flatnonzero(pool.present)
    places = np.zeros((len(pool), basis(pool.rows(present[:1]))[1].shape[1]), np.float32)

    def fill(items: Ints) -> None:
        places[items] = basis(pool.rows(items))[1]

    on_all_cores(fill, chunks(present, BLOCK_ROWS))
    places -= places.sum(axis=0, dtype=float) / len(present)
    places[~pool.present] = 0
    return places


def _present(pool: Pool | None, count: int) -> Mask:
    present = np.zeros(count, bool)
    if pool:
        present[: len(pool)] = pool.present[:count]
    return present
