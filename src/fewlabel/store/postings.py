"""Finding any part of a word in some thousands of texts, without reading them.

A token is a run of characters between spaces. A word without a space can only lie inside one token, so it is enough
to look through the distinct tokens, and to list the texts that hold those.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewlabel.arrays import Array, Ints, Mask
from fewlabel.tables.polars import pl

# The commonest parts of words are in too many tokens to collect, so their answers are stored.
COMMON_PARTS, LONGEST_PART = 96, 3
SAMPLED_TOKENS, SAMPLED_LENGTH = 1000, 20
SPARSE = 256  # Once only one place in so many can still match, it is quicker to look at those alone.


@dataclass(frozen=True)
class Postings:
    tokens: Array  # The distinct tokens in UTF-8, each followed by a space.
    token_ends: Ints
    byte_counts: Ints  # How often each byte is in `tokens`.
    rows: Ints  # The texts that hold the first token, then those that hold the second, and so on.
    row_starts: Ints
    common: Array  # The commonest parts of words, in the form of `tokens`.
    common_rows: Array  # For each of them, one bit for each text.
    count: Ints  # The number of texts.

    @classmethod
    def of(cls, texts: pl.Series) -> Postings:
        tokens, rows, row_starts = _grouped(texts)
        joined, none = _as_bytes(tokens), np.zeros(0, np.uint8)
        bare = cls(
            tokens=joined,
            token_ends=_narrow(np.cumsum(tokens.str.len_bytes().to_numpy() + 1)),
            byte_counts=np.bincount(joined, minlength=256),
            rows=_narrow(rows),
            row_starts=_narrow(row_starts),
            common=none,
            common_rows=none,
            count=np.array(len(texts)),
        )
        sampled = np.linspace(0, len(rows), min(SAMPLED_TOKENS, len(rows)), endpoint=False)
        common = _common_parts(tokens[np.searchsorted(row_starts, sampled, "right") - 1])
        common_rows = np.array([np.packbits(bare.containing(part)) for part in common], np.uint8)
        return replace(bare, common=_as_bytes(pl.Series(common, dtype=pl.String)), common_rows=common_rows)

    def containing(self, word: str) -> Mask:
        """Mark the texts that hold this word, which must not be empty or have any white space."""
        wanted, count = word.encode(), int(self.count)
        if wanted in self._common:
            return np.unpackbits(self.common_rows[self._common[wanted]], count=count).view(bool)
        found = np.zeros(count, bool)
        if len(places := self._places(wanted)):
            tokens = self.token_ends.searchsorted(places.astype(self.token_ends.dtype), "right")
            found[self._rows_of(tokens)] = True
        return found

    @cached_property
    def _common(self) -> dict[bytes, int]:
        return {part: index for index, part in enumerate(self.common.tobytes().split(b" ")[:-1])}

    def _places(self, word: bytes) -> Ints:
        """Find each place in `tokens` at which the word starts. This is several times as fast as `bytes.find`."""
        rarest_first = sorted(enumerate(word), key=lambda pair: self.byte_counts[pair[1]])
        size, remaining = len(self.tokens) - len(word), iter(rarest_first)
        if size <= 0 or not self.byte_counts[rarest_first[0][1]]:
            return np.zeros(0, int)
        bits: Array = np.array(255, np.uint8)  # One bit for each place is quicker to count and to list than one byte.
        for offset, byte in remaining:
            bits = bits & np.packbits(self.tokens[offset : offset + size] == byte)
            if np.count_nonzero(bits) * SPARSE < size:
                break
        places = _set_bits(bits)
        for offset, byte in remaining if len(places) else ():
            places = places[self.tokens[offset:][places] == byte]
        return places

    def _rows_of(self, tokens: Ints) -> Ints:
        """Join these tokens' runs of `rows`."""
        starts, ends = self.row_starts[tokens].astype(int), self.row_starts[tokens + 1].astype(int)
        lengths = ends - starts
        places = np.repeat(ends - np.cumsum(lengths), lengths)
        places += np.arange(len(places))
        return self.rows[places]


def _set_bits(bits: Array) -> Ints:
    filled = (bits != 0).nonzero()[0]
    inside = np.unpackbits(bits[filled]).view(bool).nonzero()[0]
    places: Ints = 8 * filled[inside >> 3] + (inside & 7)
    return places


def _grouped(texts: pl.Series) -> tuple[pl.Series, Ints, Ints]:
    """Return the distinct tokens, the texts that hold each in turn, and where each token's texts start."""
    split = pl.DataFrame({"token": texts.str.replace_all("\n", " ", literal=True).str.split(" ")}).with_row_index("row")
    groups = split.explode("token").filter(pl.col("token") != "").group_by("token").agg("row")
    rows = groups["row"].explode().to_numpy()
    starts = np.r_[0, np.cumsum(groups["row"].list.len().to_numpy(), dtype=int)]
    is_new = np.ones(len(rows) + 1, bool)  # A text that repeats a token is listed once.
    is_new[1:-1] = rows[1:] != rows[:-1]
    is_new[starts] = True
    return groups["token"], rows[is_new[:-1]], np.cumsum(is_new)[starts] - 1


def _common_parts(sample: pl.Series) -> list[str]:
    parts = Counter(
        token[start : start + length]
        for token in sample.str.head(SAMPLED_LENGTH)
        for length in range(1, LONGEST_PART + 1)
        for start in range(len(token) - length + 1)
    )
    return [part for part, _ in parts.most_common(COMMON_PARTS)]


def _as_bytes(tokens: pl.Series) -> Array:
    return np.frombuffer((tokens + " ").str.join("").cast(pl.Binary).item(), np.uint8)


def _narrow(numbers: Ints) -> Ints:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
