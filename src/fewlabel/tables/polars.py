"""Polars, imported on first use, since it takes longer to load than `status` takes to run."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pl"]


class _Polars:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        # Polars would panic at a time zone such as +05:30. `typed.py` converts those to UTC.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        value = getattr(import_module("polars"), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()
