"""Keeping a slow result in memory for as long as what it was made from stays the same."""

from collections.abc import Callable
from typing import Any


class Memo:
    """Each name keeps only its latest result."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, Any]] = {}

    def get[Result](self, name: str, key: object, compute: Callable[[], Result]) -> Result:
        known = self._known.get(name)
        if not known or known[0] != key:
            known = self._known[name] = key, compute()
        result: Result = known[1]
        return result
