"""Texts as sparse vectors of all their words. A rare class is often known by words too rare for a fixed vocabulary."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, unit
from fewlabel.encoders.words import UNSPACED
from fewlabel.store.search import beyond_ascii
from fewlabel.tables.polars import pl

WORD = rf"[^\W_{UNSPACED}]+|[{UNSPACED}]"
SLOTS = 2**22  # For each kind of term: the words, their stems, and the stems in the first line, which is the title.
STEM_LENGTH, TITLE_STEM_LENGTH = 4, 6
LONGEST_TEXT = 100_000
TOPIC_SAMPLE = 20_000


def words_in(text: str) -> list[str]:
    return re.findall(WORD, unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class Terms:
    """These are the parts of a matrix with one row for each text, by TF-IDF, and the slot of each of its columns."""

    values: Floats
    columns: Ints
    starts: Ints
    slots: Ints
    rarity: Floats

    @classmethod
    def of(cls, batches: Iterable[Sequence[str]]) -> Terms:
        from scipy.sparse import vstack

        counts = vstack(list(map(_counts, batches)), format="csr")
        texts_with = np.bincount(counts.indices, minlength=1)
        slots = np.flatnonzero(texts_with).astype(np.int32)
        columns = (np.cumsum(texts_with > 0, dtype=np.int32) - 1)[counts.indices]
        rarity = (1 + np.log((1 + counts.shape[0]) / (1 + texts_with[slots]))).astype(np.float32)
        values = counts.data * rarity[columns]
        # Each kind of term has its own share of a text's length.
        parts = (
            np.repeat(np.arange(counts.shape[0], dtype=np.int32) * 3, np.diff(counts.indptr)) + counts.indices // SLOTS
        )
        lengths = np.bincount(parts, values**2, 3 * counts.shape[0]).reshape(-1, 3)
        values *= np.sqrt(np.array(recipe.TERM_SHARES) / np.maximum(lengths, 1e-9), dtype=np.float32).ravel()[parts]
        return cls(values, columns, counts.indptr, slots, rarity)

    @cached_property
    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), (len(self.starts) - 1, len(self.slots)))

    @property
    def words(self) -> Any:
        return self.matrix[:, : np.searchsorted(self.slots, SLOTS)]

    @property
    def titles(self) -> Any:
        return self.matrix[:, np.searchsorted(self.slots, 2 * SLOTS) :]

    def likeness(self, text: str) -> Floats:
        """Give each text's cosine with this one."""
        counts = _counts([" ".join(text.split())]).toarray()[:, self.slots]
        return np.asarray(self.matrix @ unit(counts * self.rarity)[0])

    def topics(self) -> Floats:
        """Place each text among the main directions of the words, so that words which go together count as alike."""
        from sklearn.utils.extmath import randomized_svd

        sample = self.matrix[:: len(self.starts) // TOPIC_SAMPLE + 1]
        shared = np.flatnonzero(np.bincount(sample.indices, minlength=1) > 1)
        if not (count := min(recipe.TOPICS, sample.shape[0] // 4, len(shared))):
            return np.zeros((self.matrix.shape[0], 0), np.float32)
        directions = np.zeros((len(self.slots), count), np.float32)
        directions[shared] = randomized_svd(sample[:, shared], count, n_iter=4, random_state=0)[2].T
        places = self.matrix @ directions
        return unit(places - places.mean(axis=0))


def _counts(texts: Sequence[str]) -> Any:
    """Return a sparse matrix of 1 + the logarithm of each slot's count."""
    from scipy.sparse import csr_array

    text = pl.Series(list(texts), dtype=pl.String).str.strip_chars().str.head(LONGEST_TEXT)
    text = beyond_ascii(text, lambda some: some.str.normalize("NFKC")).str.to_lowercase()
    frame = text.to_frame("text").with_row_index("row")

    def split(part: pl.Expr) -> pl.DataFrame:
        return frame.select("row", word=part.str.extract_all(WORD)).explode("word").drop_nulls()

    words, titles = split(pl.col("text")), split(pl.col("text").str.extract(r"^(.*)"))
    kinds = (
        words,
        words.with_columns(pl.col("word").str.head(STEM_LENGTH)),
        titles.with_columns(pl.col("word").str.head(TITLE_STEM_LENGTH)),
    )
    rows = np.concatenate([one["row"].to_numpy() for one in kinds]).astype(int)
    slots = np.concatenate([(one["word"].hash() % SLOTS).to_numpy() + kind * SLOTS for kind, one in enumerate(kinds)])
    # NumPy sorts one array of numbers several times as fast as SciPy sorts a matrix's rows.
    width = 3 * SLOTS
    cells, counts = np.unique(rows * width + slots.astype(int), return_counts=True)
    starts = np.searchsorted(cells, np.arange(len(texts) + 1) * width).astype(np.int32)
    values = 1 + np.log(counts.astype(np.float32))
    return csr_array((values, (cells % width).astype(np.int32), starts), (len(texts), width))
