"""In CSV, a text that a spreadsheet would run as a formula gets a leading apostrophe."""

import re
from collections.abc import Callable

from fewlabel.tables.polars import pl

# Leading apostrophes are part of the match, so that `unguard` can tell ours from the user's own.
FORMULA = re.compile(r"'*[\s\x1c-\x1f]*[=+\-@]")
PLAIN_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?|[-+]")


def guard(text: str) -> str:
    return "'" + text if FORMULA.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def guarded_column(texts: pl.Series) -> pl.Series:
    return _changed(texts, guard)


def unguarded_column(column: pl.Series) -> pl.Series:
    return _changed(column, unguard) if column.dtype == pl.String else column


def _changed(texts: pl.Series, change: Callable[[str], str]) -> pl.Series:
    is_suspect = texts.str.contains(f"^{FORMULA.pattern}")
    if is_suspect.any():
        is_suspect &= ~texts.str.contains(f"^(?:{PLAIN_NUMBER.pattern})$")
    rows = is_suspect.arg_true()
    return texts.clone().scatter(rows, list(map(change, texts.gather(rows)))) if len(rows) else texts
