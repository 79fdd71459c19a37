"""The cache that makes a search by words quick in a large project. It has a file for each segment of the items."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from importlib.metadata import version
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Mask
from fewlabel.compute import core_count, on_all_cores
from fewlabel.errors import FewlabelError
from fewlabel.files import SPARE_BYTES
from fewlabel.store.mapped import map_arrays, write_arrays
from fewlabel.store.pages import page_bytes
from fewlabel.store.postings import Postings
from fewlabel.store.project_file import ProjectFile
from fewlabel.store.search import plain_texts, plain_words, scan
from fewlabel.tables.polars import pl

SEGMENT_BYTES = 2**23  # That is at most 16 pages, whose items can be numbered in two bytes. A wide table gets fewer.
ABANDONED_SECONDS = 3600


class Segment(NamedTuple):
    """Some whole pages. Items are only ever appended, so the earlier segments outlast an `add`."""

    span: range
    sources: tuple[str, ...]  # Their fingerprints show if the project's file was replaced while it was open.


class WordIndex:
    """One thread may run `updates` while others search. What is not in the index yet is scanned."""

    def __init__(self, file: ProjectFile) -> None:
        self._items, self._folder = file.items, file.folder / "cache" / "words"
        self._ready: dict[Segment, Postings] = {}
        self._updated_for: list[Segment] = []

    def containing(self, words: Sequence[str]) -> Mask:
        """Mark the items that `search.containing` finds."""
        if not words:
            return np.zeros(len(self._items), bool)
        plain, segments = plain_words(words), self._segments()
        shares = list(batched(segments, -(-len(segments) // core_count()), strict=False))
        found = on_all_cores(lambda share: [self._search(segment, plain) for segment in share], shares)
        return np.concatenate(list(chain.from_iterable(found)))

    def updates(self) -> Iterator[None]:
        """Bring the index up to date, and yield after each segment. A project of one segment is quick to scan."""
        if (segments := self._segments()) == self._updated_for or len(segments) < 2:
            return
        self._ready = {segment: self._ready[segment] for segment in segments if segment in self._ready}
        for segment in segments:
            if segment not in self._ready and (postings := self._postings(segment.span)):
                self._ready[segment] = postings
            yield
        self._remove_leftovers(segments)
        self._updated_for = segments

    def _segments(self) -> list[Segment]:
        pages, sources = self._items.page_spans(), self._items.spans()
        page_count = max(SEGMENT_BYTES // page_bytes(len(self._items.columns())), 1)
        spans = (range(some[0].start, some[-1].stop) for some in batched(pages, page_count, strict=False))
        return [
            Segment(span, tuple(origin.fingerprint for origin, own in sources if own.start < span.stop))
            for span in spans
        ]

    def _search(self, segment: Segment, words: list[str]) -> Mask:
        if not (postings := self._ready.get(segment)):
            return scan(self._items, words, segment.span)
        found = np.ones(len(segment.span), bool)
        # The longest word is likely the rarest, and where it is missing the others need no look.
        for word in sorted(dict.fromkeys(" ".join(words).split()), key=len, reverse=True):
            found &= postings.containing(word)
            if not found.any():
                return found
        # A few characters become a space when they are made plain, such as ´, and the index cannot see across one.
        return scan(self._items, words, segment.span) if any(map(str.isspace, "".join(words))) else found

    def _postings(self, span: range) -> Postings | None:
        """Open a segment's file, or else write it. A full or read-only disk only costs time."""
        # Another release of Polars may know more characters, or write a number in another way.
        key = self._items.checksum(span) + f"{recipe.VERSION} {version('polars')}".encode()
        path = self._folder / str(span.start)
        if not (arrays := map_arrays(path, key)):
            with suppress(OSError, FewlabelError):
                self._folder.mkdir(parents=True, exist_ok=True)
                if os.access(self._folder, os.W_OK) and shutil.disk_usage(self._folder).free > SPARE_BYTES:
                    postings = Postings.of(pl.concat(plain_texts(self._items, span)))
                    write_arrays(path, key, (getattr(postings, field.name) for field in fields(postings)))
            arrays = map_arrays(path, key)
        return Postings(*arrays) if arrays else None

    def _remove_leftovers(self, segments: list[Segment]) -> None:
        """These are another project file's segments, and the drafts of killed processes. A new one may be in use."""
        names = {str(segment.span.start) for segment in segments}
        with suppress(OSError):
            for path in self._folder.iterdir():
                if path.name not in names and path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    path.unlink()
