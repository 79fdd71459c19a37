"""Items that are texts, from one column or from several that are joined."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.hub import has_weights
from fewlabel.encoders.joined import Joined, Member
from fewlabel.encoders.languages import default_members, foreign_share, is_for_english
from fewlabel.encoders.text import TextEncoder
from fewlabel.encoders.words import WordEncoder
from fewlabel.errors import FewlabelError, listing
from fewlabel.media.base import LONGEST_SHOWN, Medium
from fewlabel.progress import log
from fewlabel.store import Item, ProjectFile
from fewlabel.tables import Cell, ColumnChoice, Source
from fewlabel.terminal import TERMINAL_CODES

NOTABLY_FOREIGN = 0.1


class Text(Medium):
    copies_share_labels = True

    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        text, table, image = choice.parts
        return {"columns": text} if text and not table and not image else None

    def __str__(self) -> str:
        return f"text from the column {listing(self.layout.columns)}"

    def _contents(self, source: Source) -> Sequence[str]:
        is_plain_list = source.columns == ["text"]
        is_own_text = source.main_text and not all(map(source.find, self.layout.columns))
        names = source.columns if is_plain_list else source.main_text if is_own_text else self.layout.columns
        columns = map(source.texts, names)
        joined = ("\n".join(filter(None, parts)) for parts in zip(*columns, strict=True))
        return [unicodedata.normalize("NFC", TERMINAL_CODES.sub("", text)) for text in joined]

    def load_encoder(self, spec: Spec) -> Encoder:
        if "members" in spec:
            members = [Member(self._load_member(one), one["reads"], one["share"]) for one in spec["members"]]
            return Joined(members, spec)
        return TextEncoder(spec)

    def _load_member(self, member: dict[str, Any]) -> Encoder:
        return WordEncoder(member["spec"]) if "terms" in member["spec"] else TextEncoder(member["spec"])

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        options = options | {"mean_length": sum(map(len, contents)) // len(contents)}
        return TextEncoder(options) if "name" in options else Joined(default_members(contents, options))

    def relocated(self, spec: Spec, name: str) -> Encoder:
        """Among several models, the one that has moved is known by its checksum."""
        if "members" not in spec:
            return super().relocated(spec, name)
        members = deepcopy(spec["members"])
        for member in members:
            if "sha256" in member["spec"] and has_weights(member["spec"] | {"name": name}):
                member["spec"]["name"] = name
                return self.load_encoder(spec | {"members": members})
        raise FewlabelError(f"The weights of {name} are not the ones that the features were made with.")

    def report_misfit(self, spec: Spec, contents: Sequence[Any]) -> None:
        if is_for_english(spec) and (share := foreign_share(contents)) >= NOTABLY_FOREIGN:
            log.warning(
                f"About {share:.0%} of these texts seem not to be in English, which the model was made for. "
                "Add them to the project, run `fewlabel reencode`, and label some of them."
            )

    def class_contents(self, names: list[str]) -> dict[str, str]:
        return class_phrases(names)

    @property
    def has_text(self) -> bool:
        return True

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
