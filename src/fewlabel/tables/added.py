"""The columns that fewlabel adds to a table, and finding them again in a table that has come back."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fewlabel.tables.batches import Batches, frame_of
from fewlabel.tables.guarding import unguarded_column
from fewlabel.tables.source import Source
from fewlabel.tables.values import fold

OURS = "fewlabel_"  # This goes before the name of an added column, if the user's own data has that name.
THEIRS = "item_"  # In a list of questions, this goes before the name of an item's column, if one of ours has it.
GAPS = "label_gaps"
FIND_STATUS, FIND_RANK, FIND_COPY = "find_status", "find_rank", "find_copy_of"
EXPORTED = (
    "id",
    "label",
    "label_source",
    "confidence",
    "label_low",
    "label_high",
    GAPS,
    FIND_STATUS,
    FIND_RANK,
    FIND_COPY,
)
UNFAMILIAR = "unfamiliar"  # Only `predict` adds this column and the next ones.
CHECKSUM = "checksum"  # It stands for a picture or a row of features, which a table cannot hold.
CHECKSUM_PREFIX = "x"  # Without a letter in front, a spreadsheet would take some checksums for numbers.
PROBABILITY = "proba_"  # With this before it, a class such as 007 stays text, and one such as "label" misleads nobody.
DOUBT_COLUMNS = ("given", "probability", "suggestion")
GIVEN_BY = "given_by"
DISAGREEMENT = "disagreement"
SAME_AS = "same_as"  # In a list of questions, the id of the row whose answer a near-copy takes if it gets none.
ANSWERED_COPY = "answered_copy"
LISTED = (*DOUBT_COLUMNS, GIVEN_BY, DISAGREEMENT, SAME_AS, ANSWERED_COPY)  # What a list of questions may add.


def free_name(name: str, taken: Sequence[str]) -> str:
    folded = {fold(column) for column in taken}
    while fold(name) in folded:
        name = OURS + name
    return name


def bare_name(column: str) -> str:
    name = fold(column).replace(" ", "_")
    while name.startswith(OURS):
        name = name.removeprefix(OURS)
    return name


def columns_named(source: Source, name: str) -> list[str]:
    """Return the columns that have this name after any number of our prefixes, with the last one added first."""
    return sorted((column for column in source.columns if bare_name(column) == name), key=len, reverse=True)


def added_column(source: Source, name: str, own: Collection[str]) -> str | None:
    """Return our column of this name. It is one of the project's `own` columns only if the table has no other."""
    columns, theirs = columns_named(source, name), set(map(fold, own))
    chosen = min(columns, key=lambda column: fold(column) in theirs, default=None)
    return chosen and source.find(fold(chosen))  # This refuses two columns that differ in their letter case alone.


def source_columns(source: Source) -> list[str]:
    """Return the columns in which an export of ours says who gave each label. There are none in any other table."""
    columns = columns_named(source, "label_source")
    return [column for column in columns if {"person", "model"} & set(map(fold, source.text_column(column).unique()))]


def source_column_of(source: Source, label: str) -> str | None:
    """Return the column that says who gave the labels in the column `label`, if an export wrote those."""
    return dict(zip(columns_named(source, "label"), source_columns(source), strict=False)).get(label)


def gaps_column_of(source: Source, maker: str) -> str | None:
    """Return the column of gaps that was written together with the column `maker`, and not by an earlier export."""
    later = source.columns[source.columns.index(maker) :]
    return next((column for column in later if bare_name(column) == GAPS), None)


def exported_columns(source: Source) -> list[str]:
    """If the table is an export, return the columns that the export added or filled in."""
    exports = len(source_columns(source))
    exported = [column for name in EXPORTED for column in columns_named(source, name)[:exports]]
    return exported + predicted_columns(source)


def predicted_columns(source: Source) -> list[str]:
    """Return the columns that only `predict` adds. The user's own columns of such names come before all of ours."""
    start = min(map(source.columns.index, source_columns(source)), default=len(source.columns))
    names = {column: bare_name(column) for column in source.columns[start:]}
    return [column for column, name in names.items() if name in (UNFAMILIAR, CHECKSUM) or name.startswith(PROBABILITY)]


def signs_of_predict(source: Source, own: Collection[str | None]) -> list[str]:
    """Return the columns that show that `predict` wrote the table, even if others have been deleted since."""
    patterns = {UNFAMILIAR: "(?i)^(true|false)?$", CHECKSUM: f"(?i)^({CHECKSUM_PREFIX}[0-9a-f]{{8,}})?$"}
    by_cells = (
        column
        for name, pattern in patterns.items()
        for column in columns_named(source, name)
        if len(source.filled_rows(column)) and source.text_column(column).str.contains(pattern).all()
    )
    return [column for column in dict.fromkeys([*by_cells, *predicted_columns(source)]) if column not in own]


def without_predictions(source: Source, kept: Collection[str | None]) -> Source:
    """If `predict` wrote the table, leave out the columns that it added, since they say nothing of the items."""
    if not (signs := signs_of_predict(source, kept)):
        return source
    makers = source_columns(source)
    filled = {*makers, *columns_named(source, "label")[: len(makers)]}
    ours = filled.union(signs, set(exported_columns(source)) - set(kept))
    places = [place for place, column in enumerate(source.columns) if column not in ours]
    rows = Batches(frame_of(map(frame.to_series, places)) for frame in source.batches.frames())
    nested = {name: fields for name, fields in source.nested.items() if name not in ours}
    return replace(source, columns=[source.columns[place] for place in places], rows=rows, nested=nested)


def unguarded(source: Source) -> Source:
    """If the table is an export in CSV or TSV, take off the apostrophes that were put before some of its texts."""
    if not source.is_plain_text or not source_columns(source):
        return source
    return replace(source, rows=Batches(frame_of(map(unguarded_column, frame)) for frame in source.batches.frames()))
