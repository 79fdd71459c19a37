"""A project that keeps itself ready: it encodes and refits in the background, and never makes a person wait."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from fewlabel.arrays import Ints, scramble
from fewlabel.errors import FewlabelError
from fewlabel.heads import Examples, Head, Model
from fewlabel.pool import Pool
from fewlabel.progress import log
from fewlabel.project import advice, auditing
from fewlabel.project.project import Project
from fewlabel.project.workspace import Workspace

LEASE_SECONDS = 300
PICKS_AHEAD = 24
POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Snapshot:
    """The latest fit. Nothing in it changes, so any thread may read it."""

    revision: int
    pool: Pool
    picks: list[int]
    classes: list[str]  # The model's, by their names at that revision.
    class_names: dict[int, str]  # By the classes' ids.
    model: Model | None
    head: Head
    examples: Examples


class Live:
    def __init__(self, folder: Path) -> None:
        self.project = Project(folder)
        self.snapshot: Snapshot | None = None
        self.encoded = len(self.project.workspace.items) if self.project.workspace.comparison else 0
        self.problems: dict[str, str] = {}
        self._blank: set[int] = set()
        self._audit_lock = threading.Lock()
        self._wake, self._stop = threading.Event(), threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(job, Workspace(folder, partial=True)), daemon=True)
            for job in (self._encode, self._refit)
            if not self.project.workspace.comparison
        ]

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

    def hand_out(self, holder: str, count: int, keep: list[int], mode: str = "strategy") -> list[int]:
        """Renew the items that `holder` keeps, take back its others, and give it `count` new ones."""
        workspace = self.project.workspace
        action = self._open_audit(holder) if mode == "audit" and count else None
        with workspace.log.changing():
            workspace.handouts.release_from(holder)
            workspace.handouts.renew(keep, holder, LEASE_SECONDS)
            workspace.handouts.hand_out(keep, holder, mode, LEASE_SECONDS)
            fresh = self._fresh(holder, count, action)
            if count and not fresh and not keep:  # all that is left was skipped, so its time has come
                out = workspace.handouts.out()
                workspace.handouts.release(item for item, handout in out.items() if handout.how == "skip")
                fresh = self._fresh(holder, count, action)
        return fresh

    def _fresh(self, holder: str, count: int, audit: int | None) -> list[int]:
        workspace = self.project.workspace
        if audit is not None:
            return auditing.hand_out(workspace, audit, count, holder, LEASE_SECONDS)
        if workspace.comparison:
            return workspace.handouts.hand_out(
                workspace.comparison.next_items(), holder, "compare", LEASE_SECONDS, count
            )
        picks = self.snapshot.picks if self.snapshot else []
        fresh = workspace.handouts.hand_out(picks, holder, "strategy", LEASE_SECONDS, count)
        if len(fresh) < count:  # the model is not ready, or the person is faster than it
            self.changed()
            taken = workspace.log.state().effective().keys() | self._blank
            spare = (item for item in _shuffled(len(workspace.items)).tolist() if item not in taken)
            enough = islice(spare, count + len(workspace.handouts.out()))
            fresh += workspace.handouts.hand_out(enough, holder, "random", LEASE_SECONDS, count - len(fresh))
        return fresh

    def _open_audit(self, who: str) -> int:
        if self.encoded < len(self.project.workspace.items):
            raise FewlabelError("The items are still being read. An audit can start when that has finished.")
        with self._audit_lock:
            return auditing.open_audit(self.project.workspace, who)

    def _repeat(self, job: Callable[[Workspace], None], workspace: Workspace) -> None:
        if hasattr(os, "nice"):
            with suppress(OSError):
                os.nice(10)  # on Linux this lowers only this thread, so requests and the browser come first
        while not self._stop.is_set():
            try:
                job(workspace)
                self.problems.pop(job.__name__, None)
            except Exception as error:  # labelling goes on without a model, and the page says why
                if self.problems.get(job.__name__) != str(error):
                    log.warning(f"{error}", exc_info=not isinstance(error, FewlabelError | OSError))
                self.problems[job.__name__] = str(error)
                self._stop.wait(5 * POLL_SECONDS)

    def _encode(self, workspace: Workspace) -> None:
        self._count_encoded(workspace)
        for _ in workspace.encode_batches(shuffled=True):
            self._count_encoded(workspace)
            if self._stop.is_set():
                return
        started = time.monotonic()
        workspace.notice_pictures()
        # Looking at every file of a large folder must take only a small part of the time.
        self._stop.wait(max(POLL_SECONDS, 20 * (time.monotonic() - started)))

    def _count_encoded(self, workspace: Workspace) -> None:
        features = workspace.features
        self._blank = set(np.flatnonzero(features.done & ~features.readable).tolist())
        self.encoded = int(features.done.sum())

    def _refit(self, workspace: Workspace) -> None:
        asked = self._wake.wait(POLL_SECONDS if self.snapshot else POLL_SECONDS / 10)
        self._wake.clear()
        workspace.features.refresh()
        if self._stop.is_set() or not workspace.features.readable.any():
            return
        (state, revision), last = workspace.log.state_and_revision(), self.snapshot
        if last and not asked and last.revision == revision and last.pool is workspace.pool():
            return
        learner = workspace.learner()
        picks, classes = learner.ask(PICKS_AHEAD).tolist(), [str(name) for name in learner.model_classes]
        model = learner.model if learner.examples.is_varied else None
        names = state.classes.current_by_id()
        self.snapshot = Snapshot(
            revision, learner.pool, picks, classes, names, model, learner.fitted_head(), learner.examples
        )
        advice.note_round(workspace, learner)


def _shuffled(count: int, most: int = 200_000) -> Ints:
    """The order in which items are encoded, so that the first labels can be learned from at once."""
    return np.argsort(scramble(np.arange(0, count, count // most + 1))) * (count // most + 1)
