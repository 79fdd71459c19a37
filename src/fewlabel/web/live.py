"""A project that keeps itself ready: it encodes, refits and indexes in the background, so that nobody waits."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from fewlabel.arrays import Ints, Mask, scramble
from fewlabel.auditing import audits
from fewlabel.auditing.reading import all_checks
from fewlabel.errors import FewlabelError, StorageError
from fewlabel.goals import Goal, Wanted
from fewlabel.memo import Memo
from fewlabel.pool import Pool
from fewlabel.progress import log
from fewlabel.project import Project
from fewlabel.store.word_index import WordIndex
from fewlabel.training import Snapshot
from fewlabel.training.gaps import gaps_in

LEASE_SECONDS = 300
PICKS_AHEAD = 24
MOST_AHEAD = 240
POLL_SECONDS = 1.0
INDEX_POLL_SECONDS = 3.0
MOST_SHUFFLED = 200_000
TRIAL_SIDE = 16


class Live:
    """Requests read the latest `snapshot`, `pool`, `completions` and picks, which the background threads replace."""

    def __init__(self, folder: Path) -> None:
        self.project = Project(folder, waits=False)
        self.file = self.project.file
        self.words = WordIndex(self.file)
        self.pool: Pool | None = None
        self.encoded = 0 if self.goal.has_model else len(self.file.items)
        self.unreadable: set[int] = set()
        self.problems: dict[str, str] = {}
        self.completions: dict[tuple[int, str], str] = {}  # What the model would make of each incomplete answer.
        self._snapshot: Snapshot | None = None
        self._wanted, self._planned_at = Wanted([]), 0
        self._version: object = None
        self._out: set[int] = set()
        self._taken = 0  # The items that have gone out since the last refit began.
        self._readable: Mask = np.zeros(0, bool)
        self._reported: set[int] = set()
        self._memo = Memo()
        self._audit_lock = threading.Lock()
        self._wake, self._stop = threading.Event(), threading.Event()
        jobs = [self._encode, self._refit, self._index] if self.goal.has_model else [self._index]
        self._threads = [threading.Thread(target=self._repeat, args=[job], daemon=True) for job in jobs]

    @property
    def goal(self) -> Goal:
        return self.project.goal

    @property
    def snapshot(self) -> Snapshot | None:
        """A fit from before the project changed its task is of no use."""
        snapshot = self._snapshot
        return snapshot if snapshot and snapshot.task == self.project.task else None

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()
        for thread in self._threads:
            thread.join()

    def changed(self) -> None:
        """Refit now, without waiting for the next look at the log."""
        self._wake.set()

    def remembered[Result](self, name: str, key: object, compute: Callable[[], Result]) -> Result:
        """Compute something from the items only once, until they or the `key` change."""
        return self._memo.get(name, (key, len(self.file.items)), compute)

    @property
    def holds_up_an_export(self) -> bool:
        """Whether some rows would lack their label. If the encoding has failed, people's labels must still get out."""
        count = len(self.file.items)
        with self.file.log.reading() as state:
            needs_model = self.goal.has_model and self.goal.labels_the_rest and len(state.answers) < count
        return needs_model and self.encoded < count and self._encode.__name__ not in self.problems

    def wait_for_encoding(self) -> None:
        while self.holds_up_an_export:
            if self._stop.wait(POLL_SECONDS / 10):
                raise StorageError("The server is stopping.")

    def spare(self, count: int) -> list[int]:
        """Choose items at random for a tab to keep, in case it loses the server. They are not reserved."""
        total, out = len(self.file.items), self.file.handouts.out()
        items = np.random.default_rng().choice(total, min(total, 20 * count), replace=False).tolist()
        with self.file.log.reading() as state:
            left_out = {*out, *self.unreadable, *state.unreadable, *state.owed(), *self.file.items.missing()}
            return [item for item in items if item not in left_out and item not in state.answers][:count]

    def hand_out(self, holder: str, count: int, keep: list[int], mode: str = "strategy") -> list[int]:
        """Renew the items that `holder` keeps, take back its others, and give it `count` new ones."""
        checked: set[int] = set()
        while True:
            fresh = self._reserve(holder, count, keep, mode)
            unchecked = [item for item in fresh if item not in checked]
            if mode == "audit" or not (damaged := self._damaged_pictures(unchecked)):
                return fresh
            self.unreadable = self.unreadable | damaged
            checked.update(set(fresh) - damaged)

    def answered_since_asked(self, items: list[int]) -> set[int]:
        """Find the items whose question has had its answer, but which a later label has opened again."""
        with self.file.log.reading() as state:
            asked = self.file.handouts.latest(state.incomplete().intersection(items))
            return {item for item, handout in asked.items() if state.answers[item].seq > (handout.seen or 0)}

    def _damaged_pictures(self, positions: list[int]) -> set[int]:
        """Try to open those pictures that the encoding has not yet reached."""
        medium, readable = self.project.medium, self._readable
        unread = (item for item in positions if item >= len(readable) or not readable[item])
        pictures = [item for item in self.file.items.at(list(unread)) if "image" in medium.card(item)]
        with suppress(FewlabelError):  # A folder that is out of reach says nothing about its pictures.
            return {item.position for item in pictures if not medium.as_jpeg(self.file, item, TRIAL_SIDE)}
        return set()

    def _reserve(self, holder: str, count: int, keep: list[int], mode: str) -> list[int]:
        handouts, take = self.file.handouts, self._supply(holder, count, mode)
        with self.file.log.changing():
            handouts.release_from(holder)
            waiting = set(keep) - self.answered_since_asked(keep)
            handouts.renew(waiting, holder, LEASE_SECONDS)
            handouts.hand_out(waiting, holder, mode, LEASE_SECONDS)
            fresh = take() if take else []
            if take and not fresh and not keep:  # Only skipped items are left, so ask those again.
                handouts.release(item for item, handout in handouts.out().items() if handout.how == "skip")
                fresh = take()
        return fresh

    def _supply(self, holder: str, count: int, mode: str) -> Callable[[], list[int]] | None:
        """Do the slow part, which must stay outside a transaction, and return a function that reserves the items."""
        if not count or (mode != "audit" and self.goal.is_met(self.file)):
            return None
        if mode == "audit":
            return partial(audits.hand_out, self.file, self.open_audit(holder), count, holder, LEASE_SECONDS)
        if self.goal.has_model and not self.goal.is_quick:
            return partial(self._take_planned, holder, count)
        return partial(self._take, self.goal.next_items(self.project.trainer, count), holder, count)

    def _take(self, wanted: Wanted, holder: str, count: int) -> list[int]:
        readable = wanted._replace(picks=[item for item in wanted.picks if item not in self.unreadable])
        return self.goal.hand_out(self.file, readable, holder, LEASE_SECONDS, count)

    def _take_planned(self, holder: str, count: int) -> list[int]:
        if self.goal.runs_audits:
            audits.recall_skipped(self.file)
        with self.file.log.reading() as state:
            # A new label makes a pick's answer incomplete, and it takes a later plan to ask for that item again.
            answers, picks = state.answers, self._wanted.picks
            picks = [item for item in picks if item not in answers or answers[item].seq <= self._planned_at]
        fresh = self._take(self._wanted._replace(picks=picks), holder, count)
        # One plan serves many requests, and together they must not make more draws than it asks for.
        self._wanted = self._wanted._replace(draws=max(self._wanted.draws - len(fresh), 0))
        if len(fresh) < count:
            self.changed()  # The model is not ready, or the person is faster than it.
            fresh += self._take_spare(holder, count - len(fresh))
        self._taken += len(fresh)
        return fresh

    def _take_spare(self, holder: str, count: int) -> list[int]:
        """Blind checks go first, since they count towards a goal's proof, and teach as much as any random item."""
        last = next(all_checks(self.file), None) if self.goal.runs_audits else None
        if last and (drawn := audits.hand_out(self.file, last.action, count, holder, LEASE_SECONDS)):
            return drawn
        with self.file.log.reading() as state:
            shuffled = _shuffled(len(self.file.items)).tolist()
            labelled = state.answers if self.goal.runs_audits else state.effective()
            spare = (item for item in shuffled if item not in labelled and item not in self.unreadable)
            enough = list(islice(spare, count + len(self.file.handouts.out())))
        return self.file.handouts.hand_out(enough, holder, "random", LEASE_SECONDS, count)

    def open_audit(self, who: str, new: bool = False) -> int:
        if not self.project.encoding.cache.done.all():
            raise FewlabelError("The items are still being read. An audit can start when that has finished.")
        with self._audit_lock:
            return audits.open_audit(self.project.trainer, who, new, may_renew=False)

    def _repeat(self, job: Callable[[], None]) -> None:
        with suppress(AttributeError, OSError):  # Windows has no `nice`.
            os.nice(10)  # On Linux this lowers only this thread, so requests and the browser come first.
        while not self._stop.is_set():
            try:
                job()
                self.problems.pop(job.__name__, None)
            except Exception as error:  # Labelling goes on without a model, and the page says why.
                if self.problems.get(job.__name__) != str(error):
                    log.warning(str(error), exc_info=not isinstance(error, FewlabelError | OSError))
                self.problems[job.__name__] = str(error)
                self._stop.wait(5 * POLL_SECONDS)

    def _encode(self) -> None:
        self._count_encoded()
        for _ in self.project.encoding.batches(shuffled=True):
            self._count_encoded()
            if self._stop.is_set():
                break
        self._count_encoded()
        unreadable = self.unreadable
        self.project.encoding.report_unreadable(sorted(unreadable - self._reported))
        self._reported = unreadable
        if self._stop.is_set():
            return
        started = time.monotonic()
        self.project.medium.notice_changes(self.file)
        # Looking at every file of a large folder must take only a small part of the time.
        self._stop.wait(max(POLL_SECONDS, 20 * (time.monotonic() - started)))

    def _count_encoded(self) -> None:
        cache = self.project.encoding.cache
        found_early = {item for item in self.unreadable if not cache.done[item]}
        self.unreadable = found_early.union(np.flatnonzero(cache.done & ~cache.readable).tolist())
        self._readable = cache.readable
        self.encoded = int(cache.done.sum())

    def _index(self) -> None:
        """The wait comes first, which leaves the cores to the page's first item."""
        if not self._stop.wait(INDEX_POLL_SECONDS):
            for _ in self.words.updates():
                if self._stop.is_set():
                    break

    def _refit(self) -> None:
        is_asked = self._wake.wait(POLL_SECONDS if self.pool else POLL_SECONDS / 10)
        self._wake.clear()
        if self._stop.is_set() or not self.project.encoding.cache.readable.any():
            return
        trainer = self.project.trainer
        goal, pool = self.goal, trainer.pool(may_lag=True)
        version = self.file.log.revision, goal.name, goal.terms, self.encoded == len(self.file.items)
        out = set(self.file.handouts.out())
        # A tab that has run out of items keeps asking, which changes the picks only if others have gone or come back.
        if version != self._version or pool is not self.pool or (is_asked and out != self._out):
            # A goal's plan must outlast this refit and the next, or a fast person would get random items.
            ahead = min(max(PICKS_AHEAD, 3 * self._taken), MOST_AHEAD) if goal.runs_audits else PICKS_AHEAD
            self._taken = 0
            snapshot, wanted = goal.model(trainer), Wanted([]) if goal.is_quick else goal.next_items(trainer, ahead)
            gaps = gaps_in(self.file, snapshot)
            completions = zip(zip(gaps.items.tolist(), gaps.labels, strict=True), gaps.suggestions, strict=True)
            self.completions = dict(completions)
            with self.file.database.lock:  # A request may be counting down the old plan's draws.
                self._wanted, self._planned_at = wanted._replace(picks=wanted.picks[:MOST_AHEAD]), version[0]
            self._snapshot, self.pool, self._version, self._out = snapshot, pool, version, out


def _shuffled(count: int) -> Ints:
    """Return the order in which items are encoded, so that the model can learn from the first labels at once."""
    step = count // MOST_SHUFFLED + 1
    return np.argsort(scramble(np.arange(0, count, step))) * step
