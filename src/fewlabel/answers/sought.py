"""Guarding a search against a label that is meant as its class. Under another name, that would count as a rejection."""

from collections.abc import Collection
from itertools import pairwise

from fewlabel.names import name_key

YES = {"yes", "y", "1", "true", "x", "include", "included", "in", "relevant", "keep", "found", "positive", "+"}
NO = {"no", "n", "0", "false", "exclude", "excluded", "out", "irrelevant", "not relevant", "other", "negative", "-"}
UNSURE = {"maybe", "unsure", "?"}
SHORTEST_MISSPELT = 5


def opposite_of(sought: str) -> str:
    return f"not {sought}"


def mistaken_for(sought: str, new: Collection[str], others: Collection[str]) -> str | None:
    """Find one of the `new` names that probably means the sought class. `others` are the project's other classes."""
    key, keys = name_key(sought), {name_key(name) for name in (*new, *others)}
    is_yes_or_no = keys <= {*YES, *NO, *UNSURE, key, name_key(opposite_of(sought))}
    # Among numbered classes, and beside the class 0, a 1 is just another class.
    meant = YES if is_yes_or_no and key not in NO and (key == "1" or not key.isdigit()) else ()
    names = (name for name in new if name_key(name) != key)
    return next((name for name in names if name_key(name) in meant or _is_one_slip(name_key(name), key)), None)


def _is_one_slip(typed: str, right: str) -> bool:
    """Say whether one letter is added, lost, changed or swapped with the next."""
    if len(right) < SHORTEST_MISSPELT:
        return False

    def shortened(text: str) -> list[str | None]:
        """A word of one letter, as in "grade A", is no slip."""
        is_inside = [
            before.isalpha() or after.isalpha() for before, after in zip(f" {text}", f"{text[1:]} ", strict=False)
        ]
        return [text[:at] + text[at + 1 :] if text[at].isalpha() and is_inside[at] else None for at in range(len(text))]

    mine, theirs = shortened(typed), shortened(right)
    is_changed = any(one and one == other for one, other in zip(mine, theirs, strict=False))
    is_swapped = any(
        one and other and (one, other) == pair
        for pair, (other, one) in zip(pairwise(mine), pairwise(theirs), strict=False)
    )
    return right in mine or typed in theirs or is_changed or is_swapped
