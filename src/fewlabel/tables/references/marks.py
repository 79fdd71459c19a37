"""How an RIS record carries the columns that RIS has no tag for.

The label is a keyword, so that reference managers can filter by it and people can correct it there. The other
columns share one note, in JSON. A second note says what the table calls a field, where that is not the usual name.

    KW  - fewlabel label: include
    N1  - fewlabel columns: {"id": "7", "label_source": "model", "confidence": "0.93"}
    N1  - fewlabel names: {"title": "text"}
"""

import html
import json
import re
from dataclasses import dataclass, field

from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.references.fields import Tags, one_line
from fewlabel.tables.values import as_text

LABEL = "label"
MARKED_TAGS = ("KW", "N1")
MARK = re.compile(r"(<p>)?fewlabel (label|columns|names):(.*)", re.IGNORECASE)


@dataclass
class Marks:
    label: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)

    def lines(self) -> list[tuple[str, str]]:
        """Return each mark as a tag and a value."""
        lines = [] if self.label is None else [("KW", f"fewlabel label: {self.label}")]
        for kind, cells in (("columns", self.columns), ("names", self.names)):
            if cells:
                lines.append(("N1", f"fewlabel {kind}: {json.dumps(cells, ensure_ascii=False)}"))
        return [(tag, one_line(value)) for tag, value in lines]

    def laid_over(self, cells: dict[str, str]) -> dict[str, str]:
        """Return the row that the table had, given the cells of the record's fields."""
        labelled = cells if self.label is None else cells | {LABEL: self.label}
        return {self.names.get(name, name): cell for name, cell in labelled.items()} | self.columns


def take_marks(tags: Tags, place: str) -> Marks:
    """Remove the marks from a record's tags, and return them."""
    texts: dict[str, list[str]] = {"label": [], "columns": [], "names": []}
    for tag in MARKED_TAGS:
        others = []
        for value in tags.get(tag, ()):
            if not (found := MARK.match(value)):
                others.append(value)
                continue
            # Zotero keeps notes as HTML, and exports them so.
            text = html.unescape(found[3].removesuffix("</p>")) if found[1] else found[3]
            texts[found[2].lower()].append(text.strip())
        if others:
            tags[tag] = others
        else:
            tags.pop(tag, None)
    label, columns, names = (_only(texts[kind], kind, place) for kind in ("label", "columns", "names"))
    return Marks(label, _cells(columns, place), _cells(names, place))


def _only(texts: list[str], kind: str, place: str) -> str | None:
    if len(filled := list(dict.fromkeys(filter(None, texts)))) > 1:
        raise FewlabelError(f"{place}: the reference has 'fewlabel {kind}:' twice, with {listing(filled)}. Delete one.")
    return next(iter(filled or texts), None)


def _cells(text: str | None, place: str) -> dict[str, str]:
    try:
        return {name: as_text(cell) for name, cell in json.loads(text).items()} if text else {}
    except (ValueError, AttributeError, RecursionError) as error:
        problem = f"{place}: a note that starts with 'fewlabel' is damaged."
        raise FewlabelError(f"{problem} Restore it, and edit only the keyword 'fewlabel label:'.") from error
