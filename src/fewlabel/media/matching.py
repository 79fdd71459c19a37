"""Which rows of a source are items that the project already has."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from fewlabel.errors import FewlabelError, counted
from fewlabel.media.other_columns import telling_columns
from fewlabel.progress import log
from fewlabel.store.items import Items, Origin
from fewlabel.tables import Cell, Layout, Source, as_text, could_become, storable

MOST_MISSES = 20
Known = dict[int, int]  # The position of the item for each known row of the source.
Groups = dict[Hashable, list[int]]  # Rows, or positions, by what they have in common.


def known_by_id(
    items: Items, source: Source, layout: Layout, ids: Sequence[str], digests: Sequence[bytes | None]
) -> Known:
    found = items.positions(ids)
    stored = dict(items.digests_at(found.values()))
    known = {row: found[id] for row, id in enumerate(map(storable, ids)) if id in found}
    for row, position in known.items():
        if stored[position] != digests[row] and not _is_respelled(items, position, source, row, layout.columns):
            problem = f"the project has a different item with the id {ids[row]!r}"
            raise FewlabelError(f"{source.place(row)}: {problem}. Nothing was added.")
    return known | _respelled_rows(items, source, [*layout.columns, layout.id or ""], known)


def known_by_content(
    items: Items, source: Source, layout: Layout, digests: Sequence[bytes | None], arrival: Origin
) -> Known:
    """No row is known unless the source is a later version of an earlier one, since separate files may share a text."""
    old = _groups(items.with_digests(filter(None, set(digests))))
    new = _groups((row, digest) for row, digest in enumerate(digests) if digest in old)
    is_same_file = arrival.path is not None and arrival.path in (origin.path for origin in items.origins())
    single = [(rows[0], old[key][0]) for key, rows in new.items() if len(rows) == len(old[key]) == 1]
    naming, steady = telling_columns(items, source, layout, single, is_same_file)
    shared = sum(map(len, new.values()))
    old, new = _split(items, source, old, new, naming, only_repeats=False)
    old, new = _split(items, source, old, new, steady, only_repeats=True)
    sure = [old[key][0] for key, rows in new.items() if len(rows) == len(old.get(key, ())) == 1]
    known = _paired_by_label(items, source, layout, old, new)
    respelled = _respelled_rows(items, source, [*layout.columns, *naming], known)
    known, sure = known | respelled, [*sure, *respelled.values()]
    matched = set(known.values())
    for origin, span in items.spans():
        if origin.fingerprint == arrival.fingerprint:
            # Features that were out of reach when their project was migrated have no digests.
            return known or dict(enumerate(span))
        is_mostly_there = 2 * sum(item in span for item in sure) >= min(len(span), len(digests))
        is_that_file = arrival.path is not None and origin.path == arrival.path
        is_all_there = len(span) <= len(matched) and matched.issuperset(span)
        if is_mostly_there or (is_all_there and is_that_file):
            return known
        if is_all_there and dict(items.digests_at(span)) == dict(zip(span, digests, strict=False)):
            return known  # The source starts with the earlier one, row for row.
    if shared:
        repeats = counted(shared, "row")
        log.warning(f"{source.name} is added whole, as a separate source. It repeats known content in {repeats}.")
    return {}


def _pairs(old: Groups, new: Groups) -> Known:
    return {row: item for key, rows in new.items() for row, item in zip(rows, old.get(key, ()), strict=False)}


def _split(
    items: Items, source: Source, old: Groups, new: Groups, columns: list[str], only_repeats: bool
) -> tuple[Groups, Groups]:
    """Divide the groups of items and of rows that have the same content by their cells in these columns."""
    fewest = 3 if only_repeats else 2  # A group of two is one row and one item, so nothing in it is repeated.
    keys = {key for key in new if key in old and len(new[key]) + len(old[key]) >= fewest} if columns else set()
    key_of = {position: key for key in keys for position in old[key]}
    indices = list(map(source.index, columns))

    def longer(key: Hashable, cells: Iterable[Cell]) -> Hashable:
        return key, *(as_text(cell).strip() for cell in cells)

    found = items.stream(sorted(key_of))
    stored = _groups((item.position, longer(key_of[item.position], map(item.cells.get, columns))) for item in found)
    row_keys = {row: key for key in keys for row in new[key]}
    added = _groups((row, longer(row_keys[row], (source.rows[row][i] for i in indices))) for row in sorted(row_keys))
    old, new = ({key: group for key, group in groups.items() if key not in keys} for groups in (old, new))
    return old | stored, new | added


def _paired_by_label(items: Items, source: Source, layout: Layout, old: Groups, new: Groups) -> Known:
    """Among rows that are alike in all else, those that came with the same label are the same."""
    label = [layout.label] if layout.label and source.find(layout.label) else []
    known = _pairs(*_split(items, source, old, new, label, only_repeats=True))
    taken = set(known.values())
    free_items = {key: [item for item in group if item not in taken] for key, group in old.items()}
    free_rows = {key: [row for row in rows if row not in known] for key, rows in new.items()}
    return known | _pairs(free_items, free_rows)


def _respelled_rows(items: Items, source: Source, columns: list[str], known: Known) -> Known:
    """A spreadsheet rounds numbers and garbles texts. Such a row is still known by its place among the others."""
    if not columns:
        return {}
    found: Known = {}
    taken, count, offset, misses = set(known.values()), len(items), 0, 0
    for row in range(len(source.rows)):
        if row in known:
            offset, misses = known[row] - row, 0
        elif misses < MOST_MISSES and 0 <= (position := row + offset) < count and position not in taken:
            if _is_respelled(items, position, source, row, columns):
                found[row], misses = position, 0
                taken.add(position)
            else:
                misses += 1
    return found


def _is_respelled(items: Items, position: int, source: Source, row: int, columns: list[str]) -> bool:
    item, cells = items.at([position])[0], dict(zip(source.columns, source.rows[row], strict=True))
    for name in columns:
        column = source.find(name)
        if name not in item.cells or column is None or not could_become(item.cells[name], cells[column]):
            return False
    return bool(columns)


def _groups(keyed: Iterable[tuple[int, Hashable]]) -> Groups:
    groups = defaultdict[Hashable, list[int]](list)
    for index, key in keyed:
        groups[key].append(index)
    return dict(groups)
