"""Items that are texts, from one column or from several that are joined."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.text import TextEncoder
from fewlabel.errors import FewlabelError, listing
from fewlabel.media.base import LONGEST_SHOWN, Medium
from fewlabel.store import Item, ProjectFile
from fewlabel.tables import Cell, ColumnChoice, Source, fold
from fewlabel.terminal import TERMINAL_CODES

TEXT_NAMES = {"text", "message", "body", "content", "sentence", "review", "comment", "question", "description", "tweet"}


class Text(Medium):
    copies_share_labels = True

    @classmethod
    def claim(cls, choice: ColumnChoice) -> list[str] | None:
        if choice.text or choice.columns:
            return choice.text or None
        column = _text_column(choice.sorts, choice.source)
        return [column] if column else None

    def __str__(self) -> str:
        return f"text from the column {listing(self.layout.columns)}"

    def _contents(self, source: Source) -> Sequence[str]:
        is_plain_list = source.columns == ["text"] and len(self.layout.columns) == 1
        columns = map(source.texts, source.columns if is_plain_list else self.layout.columns)
        joined = ("\n".join(filter(None, parts)) for parts in zip(*columns, strict=True))
        return [unicodedata.normalize("NFC", TERMINAL_CODES.sub("", text)) for text in joined]

    def load_encoder(self, spec: Spec) -> Encoder:
        return TextEncoder(spec)

    def class_contents(self, names: list[str]) -> dict[str, str]:
        return class_phrases(names)

    def identity(self, item: Item) -> Hashable:
        """Encoders ignore letter case, spacing and accents on purpose."""
        letters = unicodedata.normalize("NFD", item.content.casefold())
        return "".join(letter for letter in letters if not letter.isspace() and not "\u0300" <= letter <= "\u036f")

    def shown_cells(self, file: ProjectFile, item: Item) -> list[Cell]:
        return [item.cells.get(column, item.content) for column in self.shown_columns]

    def as_text(self, item: Item) -> str:
        return str(item.content)

    def card(self, item: Item) -> dict[str, Any]:
        return {"text": item.content[:LONGEST_SHOWN] + ("…" if len(item.content) > LONGEST_SHOWN else "")}


def class_phrases(names: list[str]) -> dict[str, str]:
    """Write class names as plain words, such as "card arrival" for card_arrival. Codes like "3" or "B" say nothing."""
    phrases = {name: re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip() for name in names}
    return {name: phrase for name, phrase in phrases.items() if re.search(r"[^\W\d]{3}", phrase)}


def _text_column(sorts: dict[str, str], source: Source) -> str | None:
    """Choose the column that holds the text, given each column's sort. Return None if this is no table of texts."""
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
        problem = f"It is not clear what to learn from in {source.name}: {listing(candidates)} could be the text."
        raise FewlabelError(f"{problem} Pass --text {candidates[0]!r}, or {alternative}.")
    return None
