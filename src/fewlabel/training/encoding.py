"""Encoding a project's items for one view, into that view's cache of features."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import tee
from pathlib import Path

import numpy as np

from fewlabel.arrays import Ints, scramble
from fewlabel.encoders.base import Encoder, Spec, blocks_of
from fewlabel.errors import FewlabelError, counted
from fewlabel.media.view import Job, View
from fewlabel.pool import Pool, chunks
from fewlabel.progress import log, progress
from fewlabel.store import ProjectFile
from fewlabel.store.features import FeatureCache, new_mark

MOST_LOST = 0.1  # If more of the pictures are missing, they have moved, and were not deleted on purpose.


class Encoding:
    """One thread may encode while others read the pool. `refusal` is the error message if the project has no model."""

    def __init__(self, file: ProjectFile, view: View, refusal: str | None = None) -> None:
        self._file, self._view, self._refusal = file, view, refusal
        self._lock, self._spec_text = threading.RLock(), ""
        self._cache: FeatureCache | None = None
        self._pool: Pool | None = None

    @property
    def view(self) -> View:
        """The view as the project has it now, since another process may have changed its encoder."""
        with self._lock:
            # A spec holds a whole vocabulary, so it is parsed only when its text has changed.
            if (text := self._file.setting_text("encoder")) != self._spec_text:
                self._spec_text, spec = text, json.loads(text)
                self._view = self._view if spec == self._view.spec else View(self._view.medium, spec)
            return self._view

    @view.setter
    def view(self, view: View) -> None:
        self._view, self._spec_text = view, ""

    @property
    def cache(self) -> FeatureCache:
        if self._refusal:
            raise FewlabelError(self._refusal)
        with self._lock:
            with self._file.log.reading() as state:
                count, replaced = len(self._file.items), dict(state.replaced)
            spec, cache = self.view.spec, self._cache
            folder = cache_folder(self._file, spec)
            if cache is None or (len(cache.done), cache.replaced, cache.folder) != (count, replaced, folder):
                spans, salt = self._file.items.spans(), self._file.setting("salt") + spec.get("mark", 0)
                marks = np.repeat(
                    np.array([one.mark for one, _ in spans], np.uint32), [len(span) for _, span in spans]
                )[:count]
                cache = self._cache = FeatureCache(folder, marks, spec["width"], salt, replaced)
                self._pool = None
            return cache

    def replace(self, encoder: Encoder) -> None:
        """Give the project other features. They get their own folder, since other processes may still use the old."""
        old, missing = cache_folder(self._file, self.view.spec), self._file.items.missing()
        if (lost := int(self.cache.readable[missing].sum())) > MOST_LOST * len(self.cache.done):
            raise FewlabelError(
                f"{counted(lost, 'picture')} cannot be found, so nothing was changed: "
                f"{self._file.items.listed(missing)}. Put them back, or run `fewlabel relocate`."
            )
        encoder.spec["generation"] = self.view.spec.get("generation", 0) + 1
        encoder.spec["mark"] = new_mark()
        encoder.spec["last_audit_before"] = max(self._file.log.state().audits, default=0)
        self._file.configure(encoder=encoder.spec)
        self.view = View(self.view.medium, encoder.spec, encoder)
        for path in old.glob("*.*"):
            with suppress(OSError):
                path.unlink()
        self.finish()

    def finish(self) -> None:
        """Encode the items that have no features yet. An interrupted run loses one batch at most."""
        if not (waiting := np.flatnonzero(~self.cache.done)).size:
            return
        log.info(f"Encoding {counted(len(waiting), 'item')}.")
        with progress("Encoding", len(waiting)) as advance:
            for batch in self.batches():
                advance(len(batch))
        self.report_unreadable(waiting[~self.cache.readable[waiting]].tolist())

    def report_unreadable(self, positions: list[int]) -> None:
        self.view.medium.report_unreadable(item.id for item in self._file.items.at(positions))

    def batches(self, shuffled: bool = False) -> Iterator[Ints]:
        """Encode one batch per step. In shuffled order, the items done at any moment are a fair sample of the pool."""
        with self._lock:
            cache, view = self.cache, self._view
            cache.refresh()
        file, medium, spans = self._file, view.medium, self._file.items.spans()
        if not (waiting := np.flatnonzero(~cache.done)).size:
            return
        if shuffled:
            waiting = waiting[np.argsort(scramble(waiting))]
        ends = [span.stop for _, span in spans]
        unfinished = (origin for origin, span in spans if not cache.done[span.start : span.stop].all())
        places = {origin.start: medium.locate(file, origin) for origin in unfinished}
        batches = map(np.sort, chunks(waiting, view.encoder.batch_size))
        # A job reads from one source, so a batch is split where a source ends.
        splits = (part for batch in batches for part in np.split(batch, np.searchsorted(batch, ends)))
        parts, for_jobs = tee(filter(len, splits))

        def job(positions: Ints) -> Job:
            medium.notice_changes(file, map(int, positions))  # The digest must be that of the file that is encoded.
            start = max(start for start in places if start <= positions[0])
            return file.items.contents(positions), places[start]

        for part, features in zip(parts, view.encode(map(job, for_jobs)), strict=True):
            with self._lock:
                cache.store(part, features)
            yield part

    def pool(self, may_lag: bool = False) -> Pool:
        """Return the items that are encoded so far. With `may_lag`, a growing pool is rebuilt only when it doubles."""
        with self._lock:
            cache = self.cache
            cache.refresh()
            ready, known = cache.readable.sum(), self._pool.present.sum() if self._pool else 0
            if not ready:
                raise FewlabelError("None of the project's items can be read.")
            may_lag = may_lag and bool(ready < 2 * known) and not cache.done.all()
            if self._pool is None or (ready > known and not may_lag):
                self._pool = cache.pool(blocks_of(self._view.spec))
            return self._pool


def cache_folder(file: ProjectFile, spec: Spec) -> Path:
    return file.folder / "cache" / str(spec.get("generation", ""))
