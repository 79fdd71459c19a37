"""Searching the items by words."""

from collections.abc import Sequence

from fewlabel.store.items import Item, Items
from fewlabel.tables.batches import joined
from fewlabel.tables.polars import pl
from fewlabel.tables.values import storable, texts_of


def containing(items: Items, words: Sequence[str], limit: int) -> list[Item]:
    """Find the first items whose id or cells hold all the words, in any letter case."""
    wanted, found, start = [storable(word.casefold()) for word in words], list[int](), 0
    for frame in joined(frame for _, frame in items.frames(items.columns())) if words else ():
        ids = items.id_column(range(start, start + frame.height))
        texts = pl.select(pl.concat_str(ids, *map(texts_of, frame), separator=" ").str.to_lowercase()).to_series()
        # Polars cannot fold letters such as ß, so Python looks again at every row that is not plain ASCII.
        is_beyond_ascii = texts.str.len_bytes() > texts.str.len_chars()
        rows = (texts.str.contains(wanted[0], literal=True) | is_beyond_ascii).arg_true()
        folded = zip(rows, map(str.casefold, texts[rows]), strict=True)
        found += (start + row for row, text in folded if all(word in text for word in wanted))
        start += frame.height
        if len(found) >= limit:
            break
    return items.at(found[:limit])
