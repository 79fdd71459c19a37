"""Proposing themes to someone who has no classes yet: groups of items, with what tells each from the rest."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Ints, largest, scramble
from fewlabel.errors import FewlabelError
from fewlabel.pool.geometry import geometry_of
from fewlabel.store import Item
from fewlabel.training.terms import words_in
from fewlabel.web.browsing import require_features
from fewlabel.web.cards import cards
from fewlabel.web.live import Live

MOST_THEMES = 30
SAMPLE = 3000
TELLING, TYPICAL = 6, 4
LONGEST_READ = 3000  # In characters.
PAIR_GAIN = 1.6  # A pair of words says more than either, though it is rarer.
LEAST_LIFT = 1.5  # A telling word is at least this many times as common in its theme as in the rest.


def themes(live: Live, count: int) -> list[dict[str, Any]]:
    """Group a sample of the items that are encoded so far, the largest group first."""
    from sklearn.cluster import KMeans

    live.project.task.require_classes("Proposing themes")
    require_features(live)
    if not live.project.encoding.cache.readable.any():
        raise FewlabelError("The items are still being read. Themes will come in a moment.")
    geometry = geometry_of(live.project.trainer.pool())
    rows = np.sort(largest(scramble(geometry.ids).astype(float), SAMPLE))
    ids, places = geometry.ids[rows], geometry.joint[rows]
    groups = KMeans(max(min(count, len(ids) // TYPICAL), 1), n_init=3, random_state=0).fit(places)
    traits, state = _traits(live, live.file.items.at(ids.tolist())), live.file.log.state()
    is_free = ~np.isin(ids, [*state.answers, *state.owed()])
    everywhere, found = Counter(trait for some in traits for trait in some), []
    for group in largest(sizes := np.bincount(groups.labels_), int(np.count_nonzero(sizes))):
        members = np.flatnonzero(groups.labels_ == group)
        free = members[is_free[members]]
        # The very centre tends to hold near-copies of one item, so the typical items are spread over the inner third.
        inner = free[largest(places[free] @ groups.cluster_centers_[group], max(len(free) // 3, TYPICAL))]
        typical = ids[inner[:: max(len(inner) // TYPICAL, 1)][:TYPICAL]].tolist()
        words = _telling(traits, members, everywhere)
        found.append({"share": len(members) / len(ids), "words": words, "items": cards(live, typical, suggest=False)})
    return found


def _traits(live: Live, items: list[Item]) -> list[set[str]]:
    """A text has its words and their pairs. A table's row has its categories, and its high and low numbers."""
    medium = live.project.medium
    if medium.has_text:
        texts = medium.texts([item.content for item in items])
        return [_phrases(words_in(text[:LONGEST_READ])) for text in texts]
    traits: list[set[str]] = [set() for _ in items]
    if not isinstance(items[0].content, list | tuple):
        return traits
    for name, cells in zip(medium.layout.columns, zip(*(item.content for item in items), strict=True), strict=False):
        is_numeric = name in medium.layout.numeric
        levels = _levels(name, np.array(cells, float)) if is_numeric else [cell and f"{name}: {cell}" for cell in cells]
        for some, level in zip(traits, levels, strict=True):
            some.update(filter(None, [level]))
    return traits


def _phrases(words: list[str]) -> set[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    def is_plain(word: str) -> bool:
        return word.isdigit() or (word.isascii() and len(word) < 2) or word in ENGLISH_STOP_WORDS

    kept = ["" if is_plain(word) else word for word in words]
    # In a script with no spaces each character counts as a word, so a pair of those is written without one.
    pairs = (
        ("" if len(one + other) == 2 else " ").join((one, other)) for one, other in pairwise(kept) if one and other
    )
    return {*kept, *pairs} - {""}


def _levels(name: str, numbers: Array) -> list[str]:
    low, high = np.quantile(known, [1 / 3, 2 / 3]) if len(known := numbers[~np.isnan(numbers)]) else (0, 0)
    return [f"low {name}" if number < low else f"high {name}" if number > high else "" for number in numbers.tolist()]


def _telling(traits: list[set[str]], members: Ints, everywhere: Counter[str]) -> list[str]:
    """Rank the traits by what each adds to the divergence between the theme and the rest."""
    inside, rest = Counter(trait for member in members.tolist() for trait in traits[member]), len(traits) - len(members)
    scores = {}
    for trait, count in inside.items():
        share, elsewhere = count / len(members), (everywhere[trait] - count + 1) / (rest + 1)
        if count > 1 and share > LEAST_LIFT * elsewhere:
            scores[trait] = share * np.log(share / elsewhere)
    telling: list[str] = []
    for trait in sorted(scores, key=lambda trait: (-scores[trait] * (PAIR_GAIN if " " in trait else 1), trait)):
        if not any(f" {trait} " in f" {other} " or f" {other} " in f" {trait} " for other in telling):
            telling.append(trait)
        if len(telling) == TELLING:
            break
    return telling
