"""Searching the items by words, by reading them all. An index must find just what this does."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fewlabel.arrays import Ints, Mask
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
    return np.flatnonzero(scan(items, plain_words(words), range(len(items)))) if words else np.zeros(0, int)


def scan(items: Items, plain: Sequence[str], span: range) -> Mask:
    """Read some whole pages, and mark the items that hold all these plain words."""
    return np.concatenate([_holds(texts, plain) for texts in plain_texts(items, span)])


def has_all(texts: pl.Series, words: Sequence[str]) -> Mask:
    return _holds(_plain(texts), plain_words(words))


def plain_texts(items: Items, span: range) -> Iterator[pl.Series]:
    """Yield what is searched in the items of some whole pages, a batch at a time."""
    start = span.start
    for frame in joined(frame for _, frame in items.frames(items.columns(), span)):
        ids = items.id_column(range(start, start + frame.height))
        yield _plain(pl.select(pl.concat_str(ids, *map(texts_of, frame), separator=" ")).to_series())
        start += frame.height


def plain_words(words: Sequence[str]) -> list[str]:
    return _plain(pl.Series(list(map(storable, words)))).to_list()


def _holds(texts: pl.Series, words: Sequence[str]) -> Mask:
    return np.all([texts.str.contains(word, literal=True).to_numpy() for word in words], axis=0)


def beyond_ascii(texts: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Make a slow change that does nothing to ASCII, which most texts are, only to the other texts."""
    rows = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    return texts.clone().scatter(rows, change(texts[rows])) if len(rows) else texts


def _plain(texts: pl.Series) -> pl.Series:
    def without_accents(some: pl.Series) -> pl.Series:
        unaccented = some.str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.to_lowercase()
        return unaccented.str.replace_many(PLAIN_FORMS)

    return beyond_ascii(texts.str.to_lowercase(), without_accents)
