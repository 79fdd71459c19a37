"""Which rows of a source are items that the project already has."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import starmap
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.sources import Source
from fewlabel.sources.added import exported_columns
from fewlabel.sources.base import as_text
from fewlabel.sources.cells import could_become
from fewlabel.sources.layout import Layout
from fewlabel.store.digests import file_digests
from fewlabel.store.items import MISSING, Items, Origin, storable

COMPARED_ROWS = 200
MOST_MISSES = 20
Known = dict[int, int]  # From a row of the source to the position of its item.


def known_by_id(
    items: Items, source: Source, layout: Layout, ids: Sequence[str], digests: Sequence[bytes | None]
) -> Known:
    found = items.positions(ids)
    stored = dict(items.digests_at(found.values()))
    known = {row: found[id] for row, id in enumerate(map(storable, ids)) if id in found}
    for row, position in known.items():
        if stored[position] != digests[row] and not _is_respelled(items, position, source, row, layout.columns):
            raise FewlabelError(
                f"{source.place(row)}: the project has a different item with the id {ids[row]!r}. Nothing was added."
            )
    return known | _respelled_rows(items, source, [*layout.columns, layout.id or ""], known)


def known_by_content(
    items: Items, source: Source, layout: Layout, digests: Sequence[bytes | None], arrival: Origin
) -> Known:
    """No row is known unless the source is a later version of an earlier one, since separate files may share a text."""
    known, sure = _equal_rows(items, source, layout, digests)
    respelled = _respelled_rows(items, source, layout.columns, known)
    known, sure = known | respelled, [*sure, *respelled.values()]
    matched = set(known.values())
    for origin, span in items.spans():
        if origin.fingerprint == arrival.fingerprint:
            # Features that were out of reach when their project was migrated have no digests.
            return known or dict(enumerate(span))
        is_mostly_there = 2 * sum(item in span for item in sure) >= min(len(span), len(digests))
        is_that_file = arrival.path is not None and origin.path == arrival.path
        if is_mostly_there or (
            len(span) <= len(matched)
            and matched.issuperset(span)
            and (is_that_file or items.digests(span) == list(digests[: len(span)]))
        ):
            return known
    return {}


def _equal_rows(
    items: Items, source: Source, layout: Layout, digests: Sequence[bytes | None]
) -> tuple[Known, list[int]]:
    """The rows paired with items of equal content, and the items of those pairs that could not be otherwise."""
    old = _groups(items.with_digests(filter(None, set(digests))))
    new = _groups((row, digest) for row, digest in enumerate(digests) if digest in old)
    single = [(rows[0], old[key][0]) for key, rows in new.items() if len(rows) == len(old[key]) == 1]
    # Rows with the same content are told apart by their other cells.
    if len(single) < len(new) and (steady := _steady_columns(items, source, layout, single)):
        for key in [key for key, rows in new.items() if len(rows) + len(old[key]) > 2]:
            stored = ((item.position, [item.cells.get(name) for name in steady]) for item in items.at(old.pop(key)))
            come = ((row, [source.rows[row][index] for index in steady.values()]) for row in new.pop(key))
            for groups, rows in ((old, stored), (new, come)):
                groups |= _groups((index, (key, *(as_text(cell).strip() for cell in cells))) for index, cells in rows)
    known = {row: item for key, rows in new.items() for row, item in zip(rows, old.get(key, ()), strict=False)}
    return known, [old[key][0] for key, rows in new.items() if len(rows) == len(old.get(key, ())) == 1]


def known_pictures(items: Items, source: Source, ids: Sequence[str]) -> Known:
    """A picture is known by its id or, in a copy of a known folder, by its path and its content together."""
    found = items.positions(ids)
    known = {row: found[id] for row, id in enumerate(map(storable, ids)) if id in found}
    paths = {path: row for row, path in enumerate(source.texts("path")) if row not in known}
    namesakes = [one for one in items.pictures(range(len(items)) if paths else ()) if one.path in paths]
    digests = file_digests([Path(source.path or "", one.path) for one in namesakes])
    for picture, digest in zip(namesakes, digests, strict=True):
        if digest and digest == picture.digest and picture.stamp != MISSING:
            known.setdefault(paths[picture.path], picture.position)
    return known


def _respelled_rows(items: Items, source: Source, columns: list[str], known: Known) -> Known:
    """A spreadsheet rounds numbers and garbles texts. Such a row is still known by its place among the others."""
    found: Known = {}
    taken, count, offset, misses = set(known.values()), len(items), 0, 0
    for row in range(len(source.rows) if columns else 0):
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
    (item,), cells = items.at([position]), dict(zip(source.columns, source.rows[row], strict=True))
    pairs = [(item.cells.get(name), cells.get(source.find(name) or "")) for name in columns if name in item.cells]
    return (
        len(pairs) == len(columns) > 0
        and all(source.find(name) for name in columns)
        and all(starmap(could_become, pairs))
    )


def _groups(keyed: Iterable[tuple[int, Hashable]]) -> dict[Hashable, list[int]]:
    groups = defaultdict[Hashable, list[int]](list)
    for index, key in keyed:
        groups[key].append(index)
    return dict(groups)


def _steady_columns(items: Items, source: Source, layout: Layout, pairs: list[tuple[int, int]]) -> dict[str, int]:
    """The other columns that have kept their cells on the rows that are surely the same, each with its index."""
    ignored = {*layout.columns, layout.label, *exported_columns(source)}
    found = {name: source.find(name) for name in items.origins()[0].columns if name not in ignored}
    indices = {name: source.columns.index(column) for name, column in found.items() if column and column not in ignored}
    sample = pairs[:: len(pairs) // COMPARED_ROWS + 1]
    both = list(zip(items.at([item for _, item in sample]), (source.rows[row] for row, _ in sample), strict=True))
    return {
        name: index
        for name, index in indices.items()
        if all(as_text(item.cells.get(name)).strip() == as_text(cells[index]).strip() for item, cells in both)
    }
