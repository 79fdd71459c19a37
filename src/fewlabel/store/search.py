"""Searching the items by words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.store.items import Items
from fewlabel.tables.batches import joined
from fewlabel.tables.polars import pl
from fewlabel.tables.values import storable, texts_of

# Neither lower case nor Unicode's decomposition makes these plain.
PLAIN_FORMS = dict(zip("‘’‚ʼ‛“”„«»‐–—øłđıς", "'''''\"\"\"\"\"---oldiσ", strict=True)) | {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
}


def containing(items: Items, words: Sequence[str]) -> Ints:
    """Find the items whose id or cells hold all the words, whatever their letter case, accents and kind of quotes."""
    found, start = [np.zeros(0, int)], 0
    for frame in joined(frame for _, frame in items.frames(items.columns())) if words else ():
        ids = items.id_column(range(start, start + frame.height))
        texts = pl.select(pl.concat_str(ids, *map(texts_of, frame), separator=" ")).to_series()
        found.append(start + has_all(texts, words).arg_true().to_numpy().astype(int))
        start += frame.height
    return np.concatenate(found)


def has_all(texts: pl.Series, words: Sequence[str]) -> pl.Series:
    plain, wanted = _plain(texts), _plain(pl.Series(list(map(storable, words))))
    return pl.select(pl.all_horizontal(plain.str.contains(word, literal=True) for word in wanted)).to_series()


def _plain(texts: pl.Series) -> pl.Series:
    texts = texts.str.to_lowercase()
    rows = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()  # Most texts are ASCII, and need nothing more.
    unaccented = texts[rows].str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.to_lowercase()
    return texts.scatter(rows, unaccented.str.replace_many(PLAIN_FORMS)) if len(rows) else texts
