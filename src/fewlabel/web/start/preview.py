"""What a project would make of a dropped file, with each column's role, so that a person can correct it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError, listing, wording_for_form
from fewlabel.media import Medium, choose_medium
from fewlabel.names import BETWEEN_LABELS
from fewlabel.tables import ColumnChoice, Layout, Reading, Source, read
from fewlabel.tables.added import unguarded
from fewlabel.tables.images import as_path
from fewlabel.tables.layout import label_advice
from fewlabel.tables.reading import FLAGS
from fewlabel.tables.schema.numbers import is_number
from fewlabel.tasks.cells import has_lists
from fewlabel.web.requests import Fields
from fewlabel.web.start.uploads import Drop

SHOWN_ROWS, SHOWN_COLUMNS, LONGEST_CELL = 3, 200, 160
# Each role is the keyword of `Project.create` that names its columns.
MANY = ("text", "columns", "categories", "predicted")
SINGLE = {"image": "has the pictures", "id": "has the ids", "label": "has your labels"}
ROLE_OF_SORT = {"numbers": "columns", "categories": "categories", "prose": "text", "long prose": "text"}
JUDGED_LABELS, MOST_NUMBERED_CLASSES = 2000, 30


def flags_in(fields: Fields) -> dict[str, Any]:
    given = fields.part("flags")
    given.refuse_others(*FLAGS)
    flags: dict[str, Any] = {name: given.text(name) for name in FLAGS if given.value(name)}
    return flags | ({"quotes": flags["quotes"] == "yes"} if "quotes" in flags else {})


def choices_in(fields: Fields) -> dict[str, Any]:
    """Turn the columns of each role into keywords. With no `roles`, the columns are chosen for the person."""
    roles = fields.part("roles")
    roles.refuse_others(*MANY, *SINGLE)
    choices: dict[str, Any] = {role: roles.texts(role) for role in MANY}
    for role, deed in SINGLE.items():
        if len(columns := roles.texts(role)) > 1:
            raise FewlabelError(f"Only one column {deed}, so choose among {listing(columns)}.")
        choices[role] = next(iter(columns), None)
    return choices | {"columns": [*choices["columns"], *choices["categories"]]}


def source_of(drop: Drop, fields: Fields) -> Source:
    return unguarded(read(drop.sources, Reading(**flags_in(fields))))


def medium_for(drop: Drop, source: Source, fields: Fields) -> Medium:
    choices = choices_in(fields)
    is_chosen = any(choices[role] for role in ("text", "columns", "image"))
    medium = choose_medium(ColumnChoice(source, **choices))
    if "roles" in fields and source.is_table and not is_chosen and medium.layout.columns:
        raise FewlabelError("Choose at least one column to learn from.")
    if medium.layout.image:
        _require_pictures_inside(drop.folder, source, medium.layout.image)
    return medium


@wording_for_form()
def preview(drop: Drop, fields: Fields) -> dict[str, Any]:
    """A `problem` leaves as much of the preview as there is, since the person needs that to mend it."""
    shown: dict[str, Any] = {"columns": [], "notes": [], "problem": None}
    try:
        source = source_of(drop, fields)
        sample = source.only(range(min(SHOWN_ROWS, len(source.rows))))
        cells = {name: [text[:LONGEST_CELL] for text in sample.texts(name)] for name in source.columns[:SHOWN_COLUMNS]}
        shown |= {"items": len(source.rows), "is_table": source.is_table, "notes": source.notes}
        shown["columns"] = [{"name": name, "cells": some} for name, some in cells.items()]
        shown["roles"] = _likely_roles(source)
        medium = medium_for(drop, source, fields)
        shown |= {"learns_from": str(medium), "has_text": medium.has_text, "roles": _roles(medium)}
        medium.contents(source)  # This finds the cells that could be read in two ways.
        shown["labels"] = medium.layout.label and _about_labels(source, medium.layout.label)
        _note_sparse_columns(source, shown["roles"])
    except FewlabelError as error:
        shown["problem"] = str(error)
    return shown | {"notes": list(dict.fromkeys(shown["notes"]))}


def _about_labels(source: Source, column: str) -> dict[str, Any]:
    """Count the labels that a file has, and say which `task` they suggest."""
    cells = source.only(rows := source.filled_rows(column)[:JUDGED_LABELS].tolist()).texts(column)
    distinct = list(dict.fromkeys(cells))
    are_amounts = all(map(is_number, distinct)) and (
        len(distinct) > MOST_NUMBERED_CLASSES or any(re.search(r"\d[.,]\d*[1-9]", one) for one in distinct)
    )
    are_lists = has_lists(source.only(rows).cells(column)) or any(BETWEEN_LABELS in one for one in distinct)
    task = "regression" if distinct and are_amounts else "multilabel" if are_lists else ""
    return {
        "count": len(source.filled_rows(column)),
        "some": [one[:LONGEST_CELL] for one in distinct[:5]],
        "task": task,
    }


def _note_sparse_columns(source: Source, roles: dict[str, list[str]]) -> None:
    """A column that someone has begun to fill in is more likely their labels than something to learn from."""
    columns = [] if roles["label"] else [*roles["categories"], *roles["columns"]][:SHOWN_COLUMNS]
    if sparse := [name for name in columns if 2 * len(source.filled_rows(name)) < len(source.rows)]:
        source.notes.append(f"{listing(sparse)} is empty in most rows. {label_advice()}")


def _likely_roles(source: Source) -> dict[str, list[str]]:
    """Give the roles that the columns' cells suggest, for when they cannot yet be read as a whole."""
    roles: dict[str, list[str]] = {}
    sorts = ColumnChoice(replace(source, notes=[])).sorts if source.is_table else {}
    for name, sort in sorts.items():
        if sort in ROLE_OF_SORT:
            roles.setdefault(ROLE_OF_SORT[sort], []).append(name)
    return roles


def _roles(medium: Medium) -> dict[str, list[str]]:
    layout: Layout = medium.layout
    text = layout.text or (layout.columns if medium.has_text else [])
    table = [name for name in layout.columns if name not in (*text, layout.image)]
    numbers, categories = ([name for name in table if (name in layout.numeric) == kind] for kind in (True, False))
    single = {role: list(filter(None, [getattr(layout, role)])) for role in SINGLE}
    return {"text": text, "columns": numbers, "categories": categories, "predicted": layout.predicted, **single}


def _require_pictures_inside(folder: Path, source: Source, column: str) -> None:
    """A dropped table must not make the server show pictures from elsewhere on its disk."""
    for part in source.parts():
        for cell in filter(None, part.texts(column)):
            if not Path(os.path.normpath(part.folder / as_path(cell))).is_relative_to(folder.resolve()):
                raise FewlabelError(
                    f"The picture {cell[:LONGEST_CELL]!r} is not among the dropped files. Drop the table and its "
                    "pictures as one folder, or run: fewlabel label FILE"
                )
