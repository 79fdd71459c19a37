"""Polars, imported on first use, since it takes longer to load than `status` takes to run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pl"]


class _Polars:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module("polars"), name)


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()
