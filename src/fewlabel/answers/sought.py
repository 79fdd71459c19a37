"""Guarding a search against a label that is meant as its class. Under another name, that would count as a rejection."""

import re
from collections.abc import Collection
from itertools import zip_longest

from fewlabel.names import name_key

YES = {
    *("yes", "y", "1", "true", "x", "+", "✓", "✔", "include", "included", "in", "relevant", "eligible", "accept"),
    *("accepted", "keep", "found", "positive"),
}
NO = {
    *("no", "n", "0", "false", "-", "✗", "not", "exclude", "excluded", "out", "irrelevant", "ineligible", "reject"),
    *("rejected", "other", "negative", "e", "ex", "exc", "excl"),
}
UNSURE = {"maybe", "unsure", "unclear", "?", "skip"}
SHORTEST_MISSPELT = 5


def opposite_of(sought: str) -> str:
    return f"not {sought}"


def mistaken_for(sought: str, new: Collection[str], others: Collection[str]) -> str | None:
    """Find one of the `new` names that may mean the sought class, or doubt. `others` are the project's classes."""
    key = name_key(sought)

    def is_like(name: str) -> bool:
        text, word = name_key(name), _first_word(name)
        is_part = not key.isdigit() and (key.startswith(text) or word == key or text.startswith(f"{key} "))
        # Among numbered classes, and beside the class 0, a 1 is just another class.
        return is_part or word in UNSURE or (word in YES and key not in NO and (key == "1" or not key.isdigit()))

    names = [name for name in (*new, *others) if name_key(name) != key]
    is_yes_or_no = (key in YES and key.isalpha()) or all(
        _first_word(name) in NO or is_like(name) or _is_one_slip(name_key(name), key) for name in names
    )
    suspects = (name for name in new if name_key(name) != key and _first_word(name) not in NO)
    return next(
        (name for name in suspects if (is_yes_or_no and is_like(name)) or _is_one_slip(name_key(name), key)), None
    )


def _first_word(name: str) -> str:
    return re.split(r"(?<=.)[\s,:;(?!/-]", name_key(name))[0]


def _is_one_slip(typed: str, right: str) -> bool:
    """Say whether one letter is added, lost, changed or swapped with the next. "grade B" is no slip for "grade A"."""
    if len(right) < SHORTEST_MISSPELT:
        return len(right) > 2 and typed == f"{right}s"
    words = (re.split(r"[\W_]+", text) for text in (typed, right))
    differing = [pair for pair in zip_longest(*words, fillvalue="") if pair[0] != pair[1]]
    if len(differing) != 1 or min(map(len, differing[0])) < 3:
        return False
    mine, theirs = differing[0]
    while mine and theirs and mine[0] == theirs[0]:
        mine, theirs = mine[1:], theirs[1:]
    while mine and theirs and mine[-1] == theirs[-1]:
        mine, theirs = mine[:-1], theirs[:-1]
    is_small = max(len(mine), len(theirs)) == 1 or (len(mine) == 2 and mine == theirs[::-1])
    return is_small and (mine + theirs).isalpha()
