"""A text as the words and pairs of words that it has, weighted by TF-IDF. It reads the whole text, in any script."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, largest, unit
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.pool.blocks import Block

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, so each character counts as one.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
VOWEL_SIGNS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0dff"  # `\w` leaves these out of a word.
WORD = re.compile(rf"(?:[^\W{UNSPACED}]|[{VOWEL_SIGNS}]){{1,40}}|\S")


def terms_of(text: str) -> Counter[str]:
    words = WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return Counter([*words, *map(" ".join, pairwise(words))])


class WordEncoder(Encoder):
    batch_size = 2000

    def __init__(self, spec: Spec) -> None:
        self.spec = spec | {"name": "words", "width": max(len(spec["terms"]), 1)}
        self._columns = {term: column for column, term in enumerate(spec["terms"])}
        self._rarity = np.array(spec["rarity"] or [0], np.float32)

    @classmethod
    def fit(cls, texts: Sequence[str]) -> WordEncoder:
        """Keep the terms that split the texts most evenly. One that nearly all of them share says nothing."""
        counts = Counter[str]()
        for text in texts:
            counts.update(terms_of(text).keys())
        terms = [term for term, count in counts.items() if count > 1]
        shares = np.array([counts[term] for term in terms]) / max(len(texts), 1)
        fewest, most = recipe.VOCABULARY
        size = np.clip(recipe.VOCABULARY_PER_TERM * counts.total() // max(len(texts), 1), fewest, most)
        kept = largest(shares * (1 - shares), size)
        return cls({"terms": [terms[i] for i in kept], "rarity": (1 - np.log(shares[kept])).round(2).tolist()})

    def blocks(self, share: float) -> list[Block]:
        return [Block(self.title, self.spec["width"], share, is_sparse=True)]

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        counts = np.zeros((len(contents), self.spec["width"]), np.float32)
        for row, text in zip(counts, contents, strict=True):
            known = {self._columns[term]: count for term, count in terms_of(text).items() if term in self._columns}
            row[list(known)] = 1 + np.log(list(known.values()))
        return unit(counts * self._rarity)
