"""Choosing which columns of a source the model reads, and whether as text, numbers or categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.added import bare_name, exported_columns
from fewlabel.tables.images import SUFFIXES, are_there
from fewlabel.tables.numbers import is_date, is_missing, is_number, read_numbers, tidy
from fewlabel.tables.source import Source, as_text, fold

SAMPLE = 2000
ID_NAME = re.compile(r"(.*[_ .-])?(id|uuid|guid)|index|unnamed: ?\d+|__index_level_\d+__")
LABEL_NAME = re.compile(r"(fewlabel_)*(labels?|target|class|label_(source|low|high)|confidence|suggestion|annotations)")
PREDICTION_NAME = re.compile(r"(.*[_ .-])?(labels?|pred|predicted|predictions?|confidence|proba|truth|gold)([_ .-].*)?")
TEXT_NAMES = {"text", "message", "body", "content", "sentence", "review", "comment", "question", "description", "tweet"}
PROSE_BYTES = 12
LONG_PROSE_BYTES = 35


@dataclass(frozen=True)
class Layout:
    kind: str  # A key of `MEDIA`.
    columns: list[str] = field(default_factory=list)  # The columns that the encoder reads.
    numeric: list[str] = field(default_factory=list)  # Those of them that hold numbers or dates.
    id: str | None = None
    label: str | None = None
    text: list[str] = field(default_factory=list)  # In a mixed layout, those of the columns that hold the text.
    image: str | None = None  # In a mixed layout, the one that holds the paths of pictures.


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
        image: str | None = None,
    ) -> None:
        if not source.rows:
            raise FewlabelError(" ".join([f"{source.name} holds no items.", *source.notes]))
        self.source = source
        text = text if text or columns or image else source.main_text
        self.id, self.label = id and source.require(id), label and source.require(label)
        self._hidden, self._left_out = hidden, (self.id, self.label, *hidden)
        self.text, self.columns = list(map(source.require, text)), list(map(source.require, columns))
        self.image = image and source.require(image)
        if not id and (theirs := source.find("id")):
            advice = f"To use the column {theirs!r}, pass --id {theirs}."
            source.notes.append(f"Items are named by their row number from 0. {advice}")
        self.named = [*self.text, *self.columns, *filter(None, [self.image])]
        if self.named:
            self._check(self.named)

    @cached_property
    def sorts(self) -> dict[str, str]:
        """What each column that may be learned from holds: numbers, categories, names, prose and so on."""
        names = self.columns if self.named else self.source.columns
        sorts = {name: _sort_of(self.source, name) for name in names if name not in self._left_out}
        return sorts if self.named else _usable(sorts, self.source)

    @cached_property
    def parts(self) -> tuple[list[str], list[str], str | None]:
        """The columns to read as text, those to read as a table, and the one with the paths of pictures."""
        if self.named:
            return self.text, self.columns, self.image
        pictures = [name for name, sort in self.sorts.items() if sort == "pictures"]
        if len(pictures) > 1:
            self.source.notes.append(f"Only the pictures in {pictures[0]!r} are read. --image chooses another column.")
        sorts = {name: sort for name, sort in self.sorts.items() if sort not in ("pictures", "paths")}
        text = _text_columns(sorts, must_have_one=not pictures)
        table = [name for name, sort in sorts.items() if name not in text and sort != "names"]
        table = list(filter(self._may_go_beside, table)) if text or pictures else table
        # Beside the hidden columns of predictions that are compared, the other columns may be more of those.
        return text, [] if text and self._hidden else table, next(iter(pictures), None)

    def numeric(self, columns: Sequence[str]) -> list[str]:
        return [name for name in columns if self.sorts[name] in ("numbers", "counter")]

    def _may_go_beside(self, name: str) -> bool:
        """Nobody asked for this column, so a fault in it must not keep the text or the pictures from being labelled."""
        try:
            if self.sorts[name] == "numbers":
                read_numbers(self.source, name)
        except FewlabelError as error:
            self.source.notes.append(f"Not learning from {name!r}. {error}")
            return False
        if is_echo := self._echoes_the_labels(name):
            self.source.notes.append(f"Not learning from {name!r}, since it repeats the labels.")
        return not is_echo

    def _echoes_the_labels(self, name: str) -> bool:
        if not self.label or self.sorts[name] != "categories":
            return False
        pairs = zip(self.source.texts(name), self.source.texts(self.label), strict=True)
        matches = [fold(cell) == fold(label) for cell, label in pairs if label]
        return len(matches) >= 10 and sum(matches) > 0.9 * len(matches)

    def _check(self, chosen: list[str]) -> None:
        if not self.source.is_table:
            raise FewlabelError(f"--text, --columns and --image apply to tables, and {self.source.name} is not one.")
        if twice := listing(name for name in {*self.columns, self.image} if name and chosen.count(name) > 1):
            raise FewlabelError(f"The column {twice} is named twice. Give it to one of --text, --columns and --image.")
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
    if sum(text.endswith(tuple(SUFFIXES)) for text in texts) > 0.9 * len(texts):
        return _sort_of_paths(source, name)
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


def _sort_of_paths(source: Source, name: str) -> str:
    if are_there(source.folder, source.texts(name)):
        return "pictures"
    source.notes.append(f"The pictures that {name!r} names are not in {source.folder}, so that column is left out.")
    return "paths"


def _text_columns(sorts: dict[str, str], must_have_one: bool) -> list[str]:
    """Prose is text. So is a column that is named like one, and a table's only column of words."""
    worded = [name for name, sort in sorts.items() if sort != "numbers"]
    named = [name for name in worded if fold(name) in TEXT_NAMES]
    surely_text = {name for name in named if sorts[name] != "categories" or fold(name) in ("text", "body")}
    if text := [name for name in worded if "prose" in sorts[name] or name in surely_text]:
        return text
    if not must_have_one or len(worded) < len(sorts):
        return []
    return worded if len(worded) == 1 else [name for name in worded if sorts[name] == "names" or name in named]


def is_about_labels(column: str) -> bool:
    """Say whether a column's name suggests labels or predictions, which neither the model nor the person may see."""
    name = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column))
    return bool(LABEL_NAME.fullmatch(name) or PREDICTION_NAME.fullmatch(name))


def _mean_bytes(texts: set[str]) -> float:
    return sum(len(text.encode(errors="replace")) for text in texts) / len(texts)


def _usable(sorts: dict[str, str], source: Source) -> dict[str, str]:
    exported = exported_columns(source)
    labels = [name for name, sort in sorts.items() if is_about_labels(name) and sort != "empty"]
    if unused := [name for name in labels if name not in exported or bare_name(name) == "label"]:
        advice = "If that holds labels, pass --label to start from them."
        source.notes.append(f"Not learning from {listing(unused)}. {advice}")
    # An underscore goes into a name such as userId, so that it matches as user_id does.
    ids = [name for name in sorts if ID_NAME.fullmatch(fold(re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", name)))]
    left_out = {*labels, *ids}
    return {name: sort for name, sort in sorts.items() if sort not in ("empty", "counter") and name not in left_out}
