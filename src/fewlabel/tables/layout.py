"""Choosing which columns of a source the model reads, and whether as text, numbers or categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.added import bare_name, exported_columns
from fewlabel.tables.numbers import is_date, is_missing, is_number, tidy
from fewlabel.tables.source import Source, as_text, fold

SAMPLE = 2000
ID_NAME = re.compile(r"(.*[_ .-])?(id|uuid|guid)|index|unnamed: ?\d+|__index_level_\d+__")
LABEL_NAME = re.compile(r"(fewlabel_)*(labels?|target|class|label_(source|low|high)|confidence|suggestion|annotations)")
PROSE_BYTES = 12
LONG_PROSE_BYTES = 35


@dataclass(frozen=True)
class Layout:
    kind: str  # A key of `MEDIA`.
    columns: list[str] = field(default_factory=list)  # The columns that the encoder reads.
    numeric: list[str] = field(default_factory=list)  # Those of them that hold numbers or dates.
    id: str | None = None
    label: str | None = None


class ColumnChoice:
    """Checks the user's choice of columns, and finds what each one holds. `hidden` columns are never chosen."""

    def __init__(
        self,
        source: Source,
        text: Sequence[str] = (),
        columns: Sequence[str] = (),
        id: str | None = None,
        label: str | None = None,
        hidden: Sequence[str] = (),
    ) -> None:
        if not source.rows:
            raise FewlabelError(" ".join([f"{source.name} holds no items.", *source.notes]))
        self.source = source
        self.id, self.label = id and source.require(id), label and source.require(label)
        self._left_out = (self.id, self.label, *hidden)
        self.text, self.columns = list(map(source.require, text)), list(map(source.require, columns))
        if not id and (theirs := source.find("id")):
            advice = f"To use the column {theirs!r}, pass --id {theirs}."
            source.notes.append(f"Items are named by their row number from 0. {advice}")
        if chosen := [*self.text, *self.columns]:
            self._check(chosen)

    @cached_property
    def sorts(self) -> dict[str, str]:
        """What each column that may be learned from holds: numbers, categories, names, prose and so on."""
        names = self.columns or self.source.columns
        sorts = {name: _sort_of(self.source, name) for name in names if name not in self._left_out}
        return sorts if self.columns else _usable(sorts, self.source)

    def _check(self, chosen: list[str]) -> None:
        if not self.source.is_table:
            raise FewlabelError(f"--text and --columns apply to tables, and {self.source.name} is not one.")
        if self.text and self.columns:
            raise FewlabelError("Pass either --text or --columns: a project reads text or table columns, not both.")
        if self.label in chosen or self.id in self.columns:
            raise FewlabelError("The id and label columns cannot be features. Leave them out of --text and --columns.")
        exported = exported_columns(self.source)
        if added := listing(name for name in chosen if name in exported):
            raise FewlabelError(f"An export added the column {added}, so it cannot be learned from. Leave it out.")


def _sort_of(source: Source, name: str) -> str:
    index = source.columns.index(name)
    stride = len(source.rows) // SAMPLE + 1
    texts = [text for row in source.rows[::stride] if not is_missing(text := tidy(as_text(row[index])[:1000]))]
    if not texts:
        return "empty"
    if sum(is_number(text) or is_date(text) for text in texts) > 0.65 * len(texts):
        counts_up = index == 0 and all(map(str.isdecimal, texts)) and len(texts) > 2 and len(texts[0]) < 20
        steps = {int(b) - int(a) for a, b in pairwise(texts)} if counts_up else set()
        return "counter" if steps == {stride} else "numbers"
    distinct = set(texts)
    if len(distinct) <= 100 and 2 * len(distinct) <= len(texts) and _mean_bytes(distinct) < LONG_PROSE_BYTES:
        return "categories"
    has_words = sum(" " in text or not text.isascii() for text in distinct) > len(distinct) / 2
    if has_words and _mean_bytes(distinct) >= PROSE_BYTES:
        return "long prose" if _mean_bytes(distinct) >= LONG_PROSE_BYTES else "prose"
    return "names" if len(distinct) > max(0.9 * len(texts), 20) else "categories"


def _mean_bytes(texts: set[str]) -> float:
    return sum(len(text.encode(errors="replace")) for text in texts) / len(texts)


def _usable(sorts: dict[str, str], source: Source) -> dict[str, str]:
    exported = exported_columns(source)
    labels = [name for name, sort in sorts.items() if LABEL_NAME.fullmatch(fold(name)) and sort != "empty"]
    if unused := [name for name in labels if name not in exported or bare_name(name) == "label"]:
        advice = "If that holds labels, pass --label to start from them."
        source.notes.append(f"Not learning from {listing(unused)}. {advice}")
    # An underscore goes into a name such as userId, so that it matches as user_id does.
    ids = [name for name in sorts if ID_NAME.fullmatch(fold(re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", name)))]
    left_out = {*labels, *ids}
    return {name: sort for name, sort in sorts.items() if sort not in ("empty", "counter") and name not in left_out}
