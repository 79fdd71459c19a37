"""Choosing which columns of a source the model reads, and whether as text, numbers or categories."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError, listing, worded
from fewlabel.tables.added import bare_name, exported_columns, predicted_columns
from fewlabel.tables.images import SUFFIXES, are_there
from fewlabel.tables.names import TEXT_NAMES, is_about_labels, is_code_name, is_id_name
from fewlabel.tables.schema.numbers import is_date, is_missing, tidy
from fewlabel.tables.schema.parsing import Parser
from fewlabel.tables.schema.shapes import BETWEEN, shape_of, spelling_of
from fewlabel.tables.schema.styles import Style, Survey, settle, surveys_of
from fewlabel.tables.source import Source
from fewlabel.tables.values import fold, storable

SAMPLE = 2000
WIDE, WIDE_SAMPLE = 200, 250  # With this many columns, fewer rows of each are looked at.
CODE = re.compile(r"0\d{4,}")  # No amount is written like the postcode 02134.
MOST_ODD = 0.35  # A column of numbers may have this share of other cells.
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
    styles: dict[str, dict[str, Any]] = field(default_factory=dict)  # The `Style` of each numeric column.
    categories: list[str] = field(default_factory=list)  # The columns that the user said are categories.
    predicted: list[str] = field(default_factory=list)  # Columns of labels that models or rules gave.
    predicted_confidence: list[str] = field(default_factory=list)  # If there are any, there is one for each of those.

    @property
    def settled(self) -> dict[str, Style]:
        return {name: Style(**style) for name, style in self.styles.items()}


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
        categories: Sequence[str] = (),
        predicted: Sequence[str] = (),
        predicted_confidence: Sequence[str] = (),
    ) -> None:
        if not source.rows:
            raise FewlabelError(" ".join([f"{source.name} holds no items.", *source.notes]))
        self.source = source
        text = text if text or columns or image else source.main_text
        self.id, self.label = id and source.require(id), label and source.require(label)
        self.predicted = list(map(source.require, predicted))
        self.predicted_confidence = list(map(source.require, predicted_confidence))
        self._check_predicted([*text, *columns, *categories, *filter(None, [id, label, image])])
        self._hidden = hidden
        self._left_out = self.id, self.label, *self.predicted, *self.predicted_confidence, *hidden
        self.text, self.columns = list(map(source.require, text)), list(map(source.require, columns))
        self.image, self.categories = image and source.require(image), list(map(source.require, categories))
        self._styles: dict[str, Style] = {}
        if not id and (theirs := source.find("id")):
            advice = worded(f"pass --id {theirs}", in_form="choose “The items' ids” for it")
            source.notes.append(f"Items are named by their row number from 0. To use the column {theirs!r}, {advice}.")
        self.named = [*self.text, *self.columns, *filter(None, [self.image])]
        if self.named:
            self.columns += [name for name in self.categories if name not in self.columns]
        if self.named or self.categories:
            self._check([*self.text, *(self.columns or self.categories), *filter(None, [self.image])])

    @cached_property
    def sorts(self) -> dict[str, str]:
        """What each column that may be learned from holds: numbers, categories, names, prose and so on."""
        names = self.columns if self.named else self.source.columns
        stride = len(self.source.rows) // (SAMPLE if len(names) < WIDE else WIDE_SAMPLE) + 1
        sample = self.source.only(range(0, len(self.source.rows), stride))
        sorts = {name: _sort_of(sample, name, stride) for name in names if name not in self._left_out}
        sorts = sorts if self.named else _usable(sorts, self.source)
        return sorts | dict.fromkeys(self.categories, "categories")

    @cached_property
    def parts(self) -> tuple[list[str], list[str], str | None]:
        """The columns to read as text, those to read as a table, and the one with the paths of pictures."""
        if self.named:
            return self.text, self._settled(self.columns, may_leave_out=False), self.image
        pictures = [name for name, sort in self.sorts.items() if sort == "pictures"]
        if len(pictures) > 1:
            self.source.notes.append(f"Only the pictures in {pictures[0]!r} are read. --image chooses another column.")
        sorts = {name: sort for name, sort in self.sorts.items() if sort not in ("pictures", "paths")}
        free = {name: sort for name, sort in sorts.items() if name not in self.categories}
        text = _text_columns(free, must_have_one=not pictures and not self.categories)
        table = [name for name, sort in sorts.items() if name not in text and sort != "names"]
        table = [name for name in table if not self._echoes_the_labels(name)] if text or pictures else table
        table = self._settled(table, may_leave_out=bool(text or pictures))
        # Beside the hidden columns of predictions that are compared, the other columns may be more of those.
        return text, [] if text and self._hidden else table, next(iter(pictures), None)

    @property
    def schema(self) -> dict[str, Any]:
        """The layout's fields that say how the table's columns are read."""
        numeric = [name for name in self.parts[1] if name in self._styles]
        styles = {name: asdict(self._styles[name]) for name in numeric}
        return {"numeric": numeric, "styles": styles, "categories": self.categories}

    def _settled(self, table: list[str], may_leave_out: bool) -> list[str]:
        """Settle the styles of the numeric columns, and return the columns that can be used.

        Nobody asked for a column beside a text or a picture, so a doubt about it must not stop the project.
        """
        first, left_out = next(self.source.parts()), []
        surveys = surveys_of(first, [name for name in table if self.sorts[name] in ("numbers", "counter")])
        for name, survey in surveys.items():
            try:
                style = settle(first, name, surveys, {})
            except FewlabelError as error:
                if not may_leave_out:
                    raise
                self.source.notes.append(f"Not learning from {name!r}. {error}")
                left_out.append(name)
                continue
            if problem := _unreadable(first, name, style, survey):
                self.source.notes.append(f"{problem} So it is read as categories.")
            else:
                self._styles[name] = style
        return [name for name in table if name not in left_out]

    def _echoes_the_labels(self, name: str) -> bool:
        if not self.label or self.sorts[name] != "categories" or name in self.categories:
            return False
        pairs = zip(self._labelled.texts(name), self._labelled.texts(self.label), strict=True)
        matches = [fold(cell) == fold(label) for cell, label in pairs]
        if is_echo := len(matches) >= 10 and sum(matches) > 0.9 * len(matches):
            self.source.notes.append(f"Not learning from {name!r}, since it repeats the labels.")
        return is_echo

    @cached_property
    def _labelled(self) -> Source:
        return self.source.only(self.source.filled_rows(self.label or "")[:SAMPLE])

    def _check_predicted(self, others: list[str]) -> None:
        if self.predicted_confidence and len(self.predicted_confidence) != len(self.predicted):
            raise FewlabelError("--predicted-confidence needs --predicted, and must name as many columns.")
        own = [*self.predicted, *self.predicted_confidence]
        if len(set(own) - set(map(self.source.find, others))) < len(own):
            raise FewlabelError("The columns for --predicted and its confidence cannot serve for anything else.")

    def _check(self, chosen: list[str]) -> None:
        if not self.source.is_table:
            raise FewlabelError(f"--text, --columns and --image apply to tables, and {self.source.name} is not one.")
        if twice := listing(name for name in {*self.columns, self.image} if name and chosen.count(name) > 1):
            raise FewlabelError(f"The column {twice} is named twice. Give it to one of --text, --columns and --image.")
        if self.label in chosen or self.id in (*self.columns, *self.categories):
            raise FewlabelError("The id and label columns cannot be features. Leave them out of --text and --columns.")
        exported = exported_columns(self.source)
        if added := listing(name for name in chosen if name in exported):
            raise FewlabelError(f"An export added the column {added}, so it cannot be learned from. Leave it out.")


def _unreadable(source: Source, name: str, style: Style, survey: Survey) -> str | None:
    """Say why a column cannot be read as numbers after all, if too many of its cells would count as empty."""
    odd = sum(count for one, count, _ in survey.spellings if not style.factor(one.unit, one.currency))
    if odd > MOST_ODD * survey.number_count:
        units = listing([*survey.tally("currency"), *survey.tally("unit")])
        return f"The column {name!r} mixes units that cannot be converted ({units})."
    parser = Parser.converting(style, survey)
    read = np.isfinite(parser(next(source.column(name)).head(SAMPLE))).sum() if style.is_date else 0
    return parser.problem(source, name) if parser.odd_count > MOST_ODD * (parser.odd_count + read) else None


def _sort_of(source: Source, name: str, stride: int) -> str:
    """The source has every row that is a multiple of `stride`."""
    texts = [text for cell in source.texts(name) if not is_missing(text := tidy(cell[:1000]))]
    if not texts:
        return "empty"
    if sum(text.endswith(tuple(SUFFIXES)) for text in texts) > 0.9 * len(texts):
        return _sort_of_paths(source, name)
    are_codes = is_code_name(name) or 50 * sum(bool(CODE.fullmatch(text)) for text in texts) > len(texts)
    shapes = Counter(shape_of(BETWEEN.join(map(storable, texts))).split(BETWEEN))
    values = sum(count for shape, count in shapes.items() if spelling_of(shape) or is_date(shape))
    if not are_codes and values > (1 - MOST_ODD) * len(texts):
        counts_up = (
            name == source.columns[0] and all(map(str.isdecimal, texts)) and len(texts) > 2 and len(texts[0]) < 20
        )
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


def _mean_bytes(texts: set[str]) -> float:
    return sum(len(text.encode(errors="replace")) for text in texts) / len(texts)


def label_advice() -> str:
    advice = worded("pass --label to start from them", in_form="choose “Labels that I already have” for it")
    return f"If that holds labels, {advice}."


def _usable(sorts: dict[str, str], source: Source) -> dict[str, str]:
    exported = exported_columns(source)
    labels = [name for name, sort in sorts.items() if is_about_labels(name) and sort != "empty"]
    if unused := [name for name in labels if name not in exported or bare_name(name) == "label"]:
        source.notes.append(f"Not learning from {listing(unused)}. {label_advice()}")
    left_out = {*labels, *filter(is_id_name, sorts), *predicted_columns(source), *source.nested, source.file_column}
    return {name: sort for name, sort in sorts.items() if sort not in ("empty", "counter") and name not in left_out}
