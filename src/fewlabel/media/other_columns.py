"""Equal content need not be the same row: two tickets may say "thanks". The other columns can tell them apart."""

import re

from fewlabel.store.items import Items
from fewlabel.tables import Source, as_text, could_become, fold
from fewlabel.tables.added import bare_name, exported_columns
from fewlabel.tables.layout import Layout
from fewlabel.tables.names import ID_NAME, LABEL_NAME
from fewlabel.tables.schema.numbers import is_date

COMPARED_ROWS = 200
CODE = re.compile(r"[\w#/-]{1,64}")


def telling_columns(
    items: Items, source: Source, layout: Layout, pairs: list[tuple[int, int]], is_same_file: bool
) -> tuple[list[str], list[str]]:
    """Return the columns in which a difference means another row, and those that only help to pair repeated content.

    Each of the `pairs` is a row and a position with the same content, which the source and the project have only once.
    """
    ignored = {*layout.columns, layout.label, *exported_columns(source), *source.nested, source.file_column}
    names = [name for name in items.columns() if name not in ignored and source.find(name) not in (None, *ignored)]
    names = [name for name in names if name in source.naming] if source.naming else names
    sample = pairs[:: len(pairs) // COMPARED_ROWS + 1]
    rows, paired = [row for row, _ in sample], items.at([item for _, item in sample])
    first = items.at(range(min(len(items), COMPARED_ROWS)))
    naming, steady = [], []
    for name in names:
        if LABEL_NAME.fullmatch(bare_name(name)):
            continue
        stored, added = [as_text(item.cells.get(name)).strip() for item in first], source.texts(name)
        cells = [(as_text(item.cells.get(name)).strip(), added[row]) for row, item in zip(rows, paired, strict=True)]
        unequal = [(before, after) for before, after in cells if before != after]
        changed = sum(bool(before) and not could_become(before, after) for before, after in unequal)
        if (_counts_rows(stored) and _counts_rows(added)) or changed < len(unequal):
            continue  # A row counter starts again in each file, and respelled or filled-in cells cannot be compared.
        # In a file that is saved again, a column that changes throughout is something like the time of saving.
        is_changed_throughout, is_code = 2 * changed > len(cells), _are_codes(stored) and _are_codes(added)
        is_sure_id = is_code and bool(ID_NAME.fullmatch(fold(name)))
        if is_sure_id or (not is_same_file if is_changed_throughout else is_code):
            naming.append(name)
        elif not unequal:
            steady.append(name)
    return naming, steady


def _counts_rows(texts: list[str]) -> bool:
    start = texts[:COMPARED_ROWS]
    return any(start == [str(number + first) for number in range(len(start))] for first in (0, 1))


def _are_codes(texts: list[str]) -> bool:
    is_unique = len(set(texts)) == len(texts)
    return is_unique and all(CODE.fullmatch(text) and not is_date(text) for text in texts[:COMPARED_ROWS])
