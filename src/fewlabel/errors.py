"""The errors that a user can cause and fix."""

from collections.abc import Iterable, Sized
from itertools import islice


class FewlabelError(ValueError):
    """A problem with the input. The message names the cause and the fix."""


class NeedsLabelsError(FewlabelError):
    """There are too few labels to do what was asked."""


class StorageError(FewlabelError):
    """The input was fine but could not be stored, so the same call may work later."""


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote and clip the first few values, for a message."""
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def check_one_label_each(ids: Sized, labels: Sized) -> None:
    if len(ids) != len(labels):
        raise FewlabelError(f"Got {len(ids)} ids but {len(labels)} labels. Give one label per id.")
