"""The errors that a user can cause and fix."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_is_in_form = ContextVar("is_in_form", default=False)


class FewlabelError(ValueError):
    """A problem with the input. The message names the cause and the fix."""


class NeedsLabelsError(FewlabelError):
    """There are too few labels to do what was asked."""


class UnreadableCellError(FewlabelError):
    """A cell is no number or date, or could be two. The message speaks of a file's rows and of flags."""


class StorageError(FewlabelError):
    """The input was fine but could not be stored, so the same call may work later."""


def worded(usually: str, *, in_form: str) -> str:
    """Choose the advice for whoever will read it. The start screen's form has fields where a command has flags."""
    return in_form if _is_in_form.get() else usually


@contextmanager
def wording_for_form() -> Iterator[None]:
    with _is_in_form.set(True):
        yield


def where_classes_are_named() -> str:
    return worded("in --classes", in_form="under “The classes”")


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote and clip the first few values, for a message."""
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def check_one_label_each(ids: Sized, labels: Sized) -> None:
    if len(ids) != len(labels):
        raise FewlabelError(f"Got {len(ids)} ids but {len(labels)} labels. Give one label per id.")
