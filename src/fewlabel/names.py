"""Names of classes and people, as they are stored and compared."""

import getpass
import re
import unicodedata
from collections.abc import Iterable, Sized
from contextlib import suppress
from functools import lru_cache

from fewlabel.errors import FewlabelError
from fewlabel.tables import as_cell, as_text, fold, storable
from fewlabel.terminal import CONTROL, TERMINAL_CODES

LONGEST_NAME = 200
MOST_CLASSES = 2000
BETWEEN_LABELS, NO_LABELS = ";", "(none)"
ANY_LABELS = "(any)"  # What an answer may lack if its author could give only one label.
# Data frames write 3 as 3.0 when the column has gaps. Three zeros are left alone, since 3,000 may be three thousand.
WHOLE_NUMBER = re.compile(r"(-?\d+)[.,](?:00?|0{4,})")


def clean_name(value: object) -> str:
    """Return a name as it is stored: trimmed, and on one line. It is empty for a missing value."""
    text = unicodedata.normalize("NFC", CONTROL.sub(" ", TERMINAL_CODES.sub("", as_text(as_cell(value)))))
    name = " ".join(storable(text).split())
    if len(name) > LONGEST_NAME:
        raise FewlabelError(f"The name {name[:40]!r}... is longer than {LONGEST_NAME} characters, which is the limit.")
    return name


def clean_names(values: Iterable[object]) -> list[str]:
    texts = [as_text(as_cell(value)) for value in values]
    names = {text: clean_name(text) for text in set(texts)}
    return [names[text] for text in texts]


@lru_cache(4096)
def name_key(name: str) -> str:
    """Return a key that `Spam`, `spam` and `spam.` share."""
    key = fold(unicodedata.normalize("NFKC", name))
    return whole[1] if (whole := WHOLE_NUMBER.fullmatch(key)) else key.removesuffix(".") or key


def set_text(names: Iterable[str]) -> str:
    """Write an item's several labels as one text, which does not depend on their order."""
    return BETWEEN_LABELS.join(sorted(set(names), key=lambda name: (name_key(name), name))) or NO_LABELS


def names_in_set(text: str) -> list[str]:
    """Undo `set_text`."""
    return [] if text in (NO_LABELS, "") else text.split(BETWEEN_LABELS)


def check_class_count(classes: Sized) -> None:
    if len(classes) > MOST_CLASSES:
        raise FewlabelError(f"These labels make {len(classes):,} classes, and the limit is {MOST_CLASSES:,}.")


def first_spellings(values: Iterable[object]) -> list[str]:
    """Return each value's class, in the spelling in which that class first appears."""
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(name_key(name), name) for name in clean_names(values)]
    check_class_count(set(spellings) - {""})
    return names


def name_of(who: str | None) -> str:
    with suppress(OSError, KeyError):  # Some containers have no login name.
        return clean_name(who) or getpass.getuser()
    return "anonymous"
