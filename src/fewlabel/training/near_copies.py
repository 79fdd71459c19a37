"""Finding the items that are the same thing with small differences, such as one paper from two databases."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Ints, Mask, scramble
from fewlabel.media import medium_of
from fewlabel.pool import chunks
from fewlabel.store import ProjectFile
from fewlabel.store.votes import Vote
from fewlabel.tables import as_text, fold
from fewlabel.training.terms import Terms, words_in

LONG_TEXT = 30  # In distinct words. In a shorter text, one other word may well change the meaning.
SHORT_TEXT, SHORTEST_TITLE = 8, 4
SAME_WORDS = 0.8  # As a share of the words that either text has.
SAME_WORDS_UNDER_ONE_TITLE = 0.75  # As a share of the shorter text's words, since an abstract may be cut.
PLACEHOLDER = 4  # A database may put this many words, such as "No abstract available", under a bare title.
DOI = r"10\.\d+/\S*[^\s.]"
SIGNATURE, SORTED_BY = 12, 3


@dataclass(frozen=True, eq=False)
class Copies:
    sets: Ints  # For each item, the fullest item of its set of near-copies. Later items have none.

    def of(self, item: int) -> list[int]:
        """List the item with its near-copies, the fullest first."""
        return self._members.get(int(self.sets[item]), [item]) if item < len(self.sets) else [item]

    def among(self, items: Iterable[int]) -> dict[int, int]:
        """For each of the items that is a near-copy of an earlier one of them, give the first such."""
        firsts: dict[int, int] = {}
        pairs = ((item, firsts.setdefault(int(self.sets[item]), item)) for item in items if item < len(self.sets))
        return {item: first for item, first in pairs if first != item}

    def answered(self, items: Iterable[int], answers: Mapping[int, Vote]) -> dict[int, int]:
        """For each of the items that has a near-copy with a person's label, give that one."""
        pairs = (
            (item, next((one for one in self.of(item) if one != item and one in answers and answers[one].label), None))
            for item in items
        )
        return {item: other for item, other in pairs if other is not None}

    @cached_property
    def _members(self) -> dict[int, list[int]]:
        members: dict[int, list[int]] = {}
        for item in np.flatnonzero(self.sets != np.arange(len(self.sets))).tolist():
            members.setdefault(int(self.sets[item]), [int(self.sets[item])]).append(item)
        return members


def sets_of_texts(terms: Terms, texts_at: Callable[[Ints], Sequence[str]] | None) -> Ints:
    """Join texts with nearly the same words, and those with one title of which one has nothing else.

    If a text is the whole item, `texts_at` gives it, and short ones that differ only in case and punctuation join.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    words, titles = terms.words, terms.titles
    sizes, title_sizes = np.diff(words.indptr), np.diff(titles.indptr)
    title_keys = _per_row(np.add, titles, scramble(np.arange(titles.shape[1])))

    def are_copies(left: Ints, right: Ints) -> Mask:
        common = np.concatenate(
            [np.diff(words[left[part]].multiply(words[right[part]]).indptr) for part in chunks(np.arange(len(left)))]
        )
        shorter, longer = np.minimum(sizes[left], sizes[right]), np.maximum(sizes[left], sizes[right])
        overlap = common / np.maximum(shorter + longer - common, 1)
        has_same_title = (title_keys[left] == title_keys[right]) & (title_sizes[left] >= SHORTEST_TITLE)
        is_part = (shorter <= title_sizes[left] + PLACEHOLDER) | (common >= SAME_WORDS_UNDER_ONE_TITLE * shorter)
        is_near = (overlap >= SAME_WORDS) | (has_same_title & is_part)
        return np.asarray(
            np.where(longer >= LONG_TEXT, is_near, (overlap == 1) & (shorter >= SHORT_TEXT) & bool(texts_at))
        )

    pairs = np.unique(np.hstack(list(_suspects(words, title_keys, sizes))), axis=1)
    left, right = pairs[:, are_copies(*pairs)]
    _, parts = connected_components(coo_array((np.ones(len(left)), (left, right)), (len(sizes),) * 2), directed=False)
    # A chain of small differences can add up, so each member must be near the set's fullest text.
    by_size = np.argsort(-sizes, kind="stable")
    fullest = by_size[np.unique(parts[by_size], return_index=True)[1]][parts]
    members = np.flatnonzero(fullest != np.arange(len(sizes)))
    strays = members[~are_copies(members, fullest[members])]
    fullest[strays] = strays
    if texts_at:
        short = np.flatnonzero((np.bincount(fullest)[fullest] > 1) & (sizes[fullest] < LONG_TEXT))
        firsts: dict[tuple[str, ...], int] = {}  # The same words in another order may say the opposite.
        fullest[short] = [
            firsts.setdefault(tuple(words_in(text)), item)
            for item, text in zip(short.tolist(), texts_at(short), strict=True)
        ]
    return np.asarray(fullest)


def apart_by_doi(sets: Ints, file: ProjectFile, items: Ints) -> Ints:
    """Split the sets of these items where they have different DOIs. `sets` has places among the `items`."""
    columns = [name for name in file.items.columns() if fold(name) == "doi"]
    members = np.flatnonzero(np.bincount(sets)[sets] > 1) if columns else sets[:0]
    members = members[np.argsort(members != sets[members], kind="stable")]
    split, leaders, first_dois = sets.copy(), dict[tuple[int, str], int](), dict[int, str]()
    for member, item in zip(members.tolist(), file.items.stream(items[members].tolist()), strict=True):
        if doi := re.search(DOI, " ".join(as_text(item.cells.get(name)) for name in columns).casefold()):
            own = int(sets[member])
            if first_dois.setdefault(own, doi[0]) != doi[0]:
                split[member] = leaders.setdefault((own, doi[0]), member)
    return split


def sets_among(file: ProjectFile, items: Ints, terms: Terms) -> Ints:
    medium = medium_of(file)
    return sets_of_texts(
        terms, None if medium.side_columns else lambda at: medium.texts(file.items.contents(items[at]))
    )


def are_one_thing(file: ProjectFile, items: list[int]) -> bool:
    medium, ordered = medium_of(file), np.sort(items)
    if len(items) == 1 or not medium.has_text:
        return len(items) == 1
    sets = sets_among(file, ordered, Terms.of([medium.texts(file.items.contents(ordered))]))
    return len(set(apart_by_doi(sets, file, ordered).tolist())) == 1


def _suspects(words: Any, title_keys: Array, sizes: Ints) -> Iterator[Ints]:
    """Sorting by min-hashes puts texts with nearly the same words side by side, so no item is compared with all."""
    vocabulary = np.arange(words.shape[1])
    hashes = (scramble(vocabulary + turn * len(vocabulary)).astype(np.uint32) for turn in range(SIGNATURE))
    signatures = np.array([_per_row(np.minimum, words, one) for one in hashes])
    for turn in range(SIGNATURE):
        order = np.lexsort(np.roll(signatures, turn, axis=0)[:SORTED_BY])
        pairs = np.array([order[:-1], order[1:]])
        yield np.sort(pairs[:, (signatures[:, pairs[0]] == signatures[:, pairs[1]]).mean(axis=0) >= 0.4], axis=0)
    order = np.lexsort((sizes, title_keys))
    keys = title_keys[order]
    pairs = np.array([order, order[np.searchsorted(keys, keys, "right") - 1]])  # Each with the fullest of its title.
    yield pairs[:, pairs[0] != pairs[1]]
    yield np.array([order[:-1], order[1:]])[:, keys[:-1] == keys[1:]]


def _per_row(operation: np.ufunc, matrix: Any, values: Array) -> Array:
    """Reduce the `values` of the columns that each row has."""
    result, is_filled = np.zeros(matrix.shape[0], values.dtype), np.diff(matrix.indptr) > 0
    result[is_filled] = operation.reduceat(values[matrix.indices], matrix.indptr[:-1][is_filled])
    return result
