"""Which columns of a source the model reads, and as what."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any, Literal

from fewlabel.errors import FewlabelError, listing
from fewlabel.pool.table import category
from fewlabel.sources.added import bare_name, exported_columns
from fewlabel.sources.base import Source, as_text, fold
from fewlabel.sources.numbers import is_date, is_missing, is_number, read_numbers, tidy
from fewlabel.terminal import TERMINAL_CODES

SAMPLE = 2000
ID_NAME = re.compile(r"(.*[_ .-])?(id|uuid|guid)|index|unnamed: ?\d+|__index_level_\d+__")
LABEL_NAME = re.compile(r"(fewlabel_)*(labels?|target|class|label_(source|low|high)|confidence|suggestion|annotations)")
TEXT_NAMES = {"text", "message", "body", "content", "sentence", "review", "comment", "question", "description", "tweet"}
PROSE_BYTES = 12
LONG_PROSE_BYTES = 35


@dataclass(frozen=True)
class Layout:
    kind: Literal["text", "table", "images", "features"]
    columns: list[str] = field(default_factory=list)  # what the encoder reads
    numeric: list[str] = field(default_factory=list)  # those of them that hold numbers or dates
    id: str | None = None
    label: str | None = None

    def contents(self, source: Source) -> Sequence[Any]:
        """What the encoder reads for each row: a text, a list of values, a relative path or a row number."""
        if source.kind != self.kind.replace("text", "table"):
            raise FewlabelError(f"{source.name} is the wrong kind of source: the model reads {self}.")
        if self.kind == "features":
            return range(len(source.rows))
        if self.kind == "images":
            return source.texts("path")
        if self.kind == "text":
            names = source.columns if source.columns == ["text"] and len(self.columns) == 1 else self.columns
            joined = ("\n".join(filter(None, parts)) for parts in zip(*map(source.texts, names), strict=True))
            return [unicodedata.normalize("NFC", TERMINAL_CODES.sub("", text)) for text in joined]
        spell = cache(lambda text: category(tidy(text)))
        columns = [
            read_numbers(source, name) if name in self.numeric else list(map(spell, source.texts(name)))
            for name in self.columns
        ]
        return list(zip(*columns, strict=True))

    def __str__(self) -> str:
        if self.kind == "text":
            return f"text from the column {listing(self.columns)}"
        if self.kind == "table":
            groups = {"numeric": self.numeric, "categorical": [c for c in self.columns if c not in self.numeric]}
            parts = [f"{len(names)} {sort} ({listing(names, 5)})" for sort, names in groups.items() if names]
            return f"table columns: {' and '.join(parts)}"
        return "images" if self.kind == "images" else "ready-made features"


def choose_layout(
    source: Source,
    text: Sequence[str] = (),
    columns: Sequence[str] = (),
    id: str | None = None,
    label: str | None = None,
    hidden: Sequence[str] = (),
) -> Layout:
    """Follow the user's options, and work out the rest from the cells. `hidden` columns are never chosen."""
    if not source.rows:
        raise FewlabelError(" ".join([f"{source.name} holds no items.", *source.notes]))
    id, label = id and source.require(id), label and source.require(label)
    chosen = [source.require(name) for name in (*text, *columns)]
    if not id and (theirs := source.find("id")):
        source.notes.append(
            f"Items are named by their row number from 0. To use the column {theirs!r}, pass --id {theirs}."
        )
    if source.kind != "table":
        if chosen:
            raise FewlabelError(f"--text and --columns apply to tables, and {source.name} is not one.")
        return Layout(source.kind, id=id, label=label)
    if text and columns:
        raise FewlabelError("Pass either --text or --columns: a project reads text or table columns, not both.")
    if label in chosen or (columns and id in chosen):
        raise FewlabelError("The id and label columns cannot be features. Leave them out of --text and --columns.")
    exported = exported_columns(source)
    if added := [name for name in chosen if name in exported]:
        raise FewlabelError(f"An export added the column {listing(added)}, so it cannot be learned from. Leave it out.")
    if text:
        return Layout("text", chosen, id=id, label=label)
    sorts = {name: _sort_of(source, name) for name in chosen or source.columns if name not in (id, label, *hidden)}
    if not chosen:
        sorts = _usable(sorts, source, exported)
        if text_column := _text_column(sorts, source):
            return Layout("text", [text_column], id=id, label=label)
        chosen = [name for name, sort in sorts.items() if sort != "names"]
    if not chosen:
        raise FewlabelError(
            f"Found nothing to learn from in {source.name}, whose columns are {listing(source.columns)}. "
            "Pass --text COLUMN or --columns A,B."
        )
    return Layout("table", chosen, [name for name in chosen if sorts[name] in ("numbers", "counter")], id, label)


def _sort_of(source: Source, name: str) -> str:
    index = source.columns.index(name)
    rows = source.rows[:: len(source.rows) // SAMPLE + 1]
    texts = [text for row in rows if not is_missing(text := tidy(as_text(row[index])[:1000]))]
    if not texts:
        return "empty"
    if sum(is_number(text) or is_date(text) for text in texts) > 0.65 * len(texts):
        counts_up = index == 0 and all(map(str.isdecimal, texts)) and len(texts) > 2 and len(texts[0]) < 20
        steps = {int(b) - int(a) for a, b in pairwise(texts)} if counts_up else set()
        return "counter" if steps == {len(source.rows) // SAMPLE + 1} else "numbers"
    distinct = set(texts)
    if len(distinct) <= 100 and 2 * len(distinct) <= len(texts) and _mean_bytes(distinct) < LONG_PROSE_BYTES:
        return "categories"
    has_words = sum(" " in text or not text.isascii() for text in distinct) > len(distinct) / 2
    if has_words and _mean_bytes(distinct) >= PROSE_BYTES:
        return "long prose" if _mean_bytes(distinct) >= LONG_PROSE_BYTES else "prose"
    return "names" if len(distinct) > max(0.9 * len(texts), 20) else "categories"


def _mean_bytes(texts: set[str]) -> float:
    return sum(len(text.encode(errors="replace")) for text in texts) / len(texts)


def _usable(sorts: dict[str, str], source: Source, exported: list[str]) -> dict[str, str]:
    labels = [name for name, sort in sorts.items() if LABEL_NAME.fullmatch(fold(name)) and sort != "empty"]
    if unused := [name for name in labels if name not in exported or bare_name(name) == "label"]:
        source.notes.append(
            f"Not learning from {listing(unused)}. If that holds labels, pass --label to start from them."
        )
    return {
        name: sort
        for name, sort in sorts.items()
        if sort not in ("empty", "counter") and name not in labels
        if not ID_NAME.fullmatch(fold(re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", name)))
    }


def _text_column(sorts: dict[str, str], source: Source) -> str | None:
    worded = [name for name, sort in sorts.items() if sort != "numbers"]
    prose = [name for name in worded if "prose" in sorts[name]]
    named = [name for name in worded if fold(name) == "text" or (fold(name) in TEXT_NAMES and prose in ([], [name]))]
    if len(named) == 1 and (sorts[named[0]] != "categories" or fold(named[0]) == "text" or len(worded) == len(sorts)):
        return named[0]
    if len(sorts) == len(worded) == 1:
        return worded[0]
    names = [name for name in worded if sorts[name] == "names"]
    if len(prose) == 1 and len(sorts) - len(worded) <= (2 if sorts[prose[0]] == "long prose" else 0):
        return prose[0]
    if candidates := prose or (names if len(worded) == len(sorts) else []):
        others = [name for name in sorts if name not in candidates]
        alternative = f"--columns {','.join(others[:6])} to use table columns" if others else "several with --text A,B"
        raise FewlabelError(
            f"It is not clear what to learn from in {source.name}: {listing(candidates)} could be the text. "
            f"Pass --text {candidates[0]!r}, or {alternative}."
        )
    return None
