"""Finding the items that are the same thing with small differences, such as one paper from two databases."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Ints, Mask, scramble
from fewlabel.pool import chunks
from fewlabel.training.terms import Terms

LONG_TEXT = 30  # In distinct words. In a shorter text, one other word may well change the meaning.
SHORT_TEXT, SHORTEST_TITLE = 8, 4
SAME_WORDS, SAME_WORDS_UNDER_ONE_TITLE = 0.8, 0.6  # As a share of the words that either text has.
SIGNATURE, SORTED_BY = 12, 3


@dataclass(frozen=True, eq=False)
class Copies:
    sets: Ints  # For each item, the first item of its set of near-copies.

    def of(self, item: int) -> list[int]:
        """List the item's near-copies."""
        return (
            [other for other in self._members.get(int(self.sets[item]), ()) if other != item]
            if item < len(self.sets)
            else []
        )

    def among(self, items: Iterable[int]) -> dict[int, int]:
        """For each of the items that is a near-copy of an earlier one of them, give the first such."""
        firsts: dict[int, int] = {}
        pairs = ((item, firsts.setdefault(int(self.sets[item]), item)) for item in items if item < len(self.sets))
        return {item: first for item, first in pairs if first != item}

    @cached_property
    def _members(self) -> dict[int, list[int]]:
        members: dict[int, list[int]] = {}
        for item in np.flatnonzero(self.sets != np.arange(len(self.sets))).tolist():
            members.setdefault(int(self.sets[item]), [int(self.sets[item])]).append(item)
        return members


def sets_of_texts(terms: Terms, is_whole_item: bool) -> Ints:
    """Join texts with nearly the same words, and those with one title of which one has nothing else.

    If the text `is_whole_item`, a short one joins those that differ only in letter case, punctuation and order.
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
        is_bare = shorter <= title_sizes[left] + 2  # A database may add "No abstract".
        is_near = (overlap >= SAME_WORDS) | (has_same_title & (is_bare | (overlap >= SAME_WORDS_UNDER_ONE_TITLE)))
        return np.asarray(
            np.where(longer >= LONG_TEXT, is_near, (overlap == 1) & (shorter >= SHORT_TEXT) & is_whole_item)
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
    return first_of_each(fullest)


def first_of_each(keys: Array) -> Ints:
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(firsts[places])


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
    pairs = np.array([order[:-1], order[1:]])
    yield pairs[:, title_keys[pairs[0]] == title_keys[pairs[1]]]


def _per_row(operation: np.ufunc, matrix: Any, values: Array) -> Array:
    """Reduce the `values` of the columns that each row has."""
    result, is_filled = np.zeros(matrix.shape[0], values.dtype), np.diff(matrix.indptr) > 0
    result[is_filled] = operation.reduceat(values[matrix.indices], matrix.indptr[:-1][is_filled])
    return result
