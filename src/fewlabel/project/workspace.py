"""A project's file together with what is derived from it: features, and a learner that knows the labels."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby, tee
from pathlib import Path

import numpy as np

from fewlabel.arrays import Array, Ints, scramble
from fewlabel.encoders import Encoder, Job, encode_jobs, load_encoder
from fewlabel.errors import FewlabelError, NeedsLabelsError, counted
from fewlabel.learner import Learner
from fewlabel.pool import Pool
from fewlabel.pool.pool import chunks
from fewlabel.progress import log, progress
from fewlabel.project import copies, pictures
from fewlabel.project.comparing import Comparison
from fewlabel.project.outputs import Readout
from fewlabel.sources.images import unreadable_note
from fewlabel.sources.layout import Layout
from fewlabel.store.features import FeatureCache
from fewlabel.store.origins import locate
from fewlabel.store.project_file import FILE_NAME, ProjectFile
from fewlabel.store.state import State

JUDGED_AT_ONCE = 1_000_000  # enough to fill a GPU or a cluster


class Workspace:
    """If `partial`, it learns from the items that are encoded so far, and leaves the encoding to someone else."""

    def __init__(self, folder: Path, partial: bool = False) -> None:
        self.folder, self._partial = folder, partial
        self.file = ProjectFile(folder / FILE_NAME)
        self.items, self.log, self.handouts = self.file.items, self.file.log, self.file.handouts
        self.settings = self.file.settings()
        self.layout = Layout(**self.settings["layout"])
        self.is_regression = self.settings["task"] == "regression"
        self._features: FeatureCache | None = None
        self._pool: Pool | None = None
        self._learner: Learner | None = None
        self._taught: State | None = None

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.layout, self.settings["encoder"])

    @cached_property
    def comparison(self) -> Comparison | None:
        return Comparison(self.file) if self.settings["comparison"] else None

    @property
    def features(self) -> FeatureCache:
        if self.settings["comparison"]:
            raise FewlabelError("This project compares columns of labels, and has no model of its own.")
        count, replaced = len(self.items), self.log.state().replaced if self.layout.kind == "images" else {}
        if self._features is None or len(self._features.done) != count or self._features.replaced != replaced:
            width, salt = self.settings["encoder"]["width"], self.settings["salt"]
            self._features, self._pool = FeatureCache(self.folder / "cache", count, width, salt, replaced), None
        return self._features

    def notice_pictures(self, positions: Iterable[int] | None = None) -> int:
        """Look for pictures that were replaced, by default among all items, and return their number."""
        if self.layout.kind != "images":
            return 0
        if positions is None:
            positions = self.items.digested() if self._partial else range(len(self.items))
        return pictures.notice_changes(self.file, self.folder, positions)

    def notice_labelled_pictures(self) -> None:
        """This is quick, and enough for whoever reads people's labels alone."""
        state = self.log.state()
        self.notice_pictures(chain(state.answers, state.outside, state.replaced))

    def encode(self) -> None:
        """Encode the items that have no features yet. An interrupted run loses one batch at most."""
        if not (waiting := np.flatnonzero(~self.features.done)).size:
            return
        log.info(f"Encoding {counted(len(waiting), 'item')}.")
        with progress("Encoding", len(waiting)) as advance:
            for batch in self.encode_batches():
                advance(len(batch))
        if self.layout.kind == "images" and (broken := waiting[~self.features.readable[waiting]]).size:
            log.warning(unreadable_note([item.id for item in self.items.at(broken.tolist())]))

    def encode_batches(self, shuffled: bool = False) -> Iterator[Ints]:
        """Encode a batch at each step. In shuffled order, what is done at any moment is a fair sample of the pool."""
        cache, spans = self.features, self.items.spans()
        cache.refresh()
        waiting = np.flatnonzero(~cache.done)
        if not waiting.size:
            return
        if shuffled:
            waiting = waiting[np.argsort(scramble(waiting))]
        ends = [span.stop for _, span in spans]
        places = {
            origin.start: locate(origin, self.layout.kind, self.folder)
            for origin, span in spans
            if not cache.done[span.start : span.stop].all()
        }
        batches = (np.sort(batch) for batch in chunks(waiting, self.encoder.batch_size))
        parts, for_jobs = tee(
            part for batch in batches for part in np.split(batch, np.searchsorted(batch, ends)) if len(part)
        )

        def job(positions: Ints) -> Job:
            self.notice_pictures(positions.tolist())  # The digest must be that of the picture that is encoded.
            return self.items.contents(positions.tolist()), places[max(s for s in places if s <= positions[0])]

        for part, features in zip(parts, encode_jobs(self.encoder, self.layout, map(job, for_jobs)), strict=True):
            cache.store(part, features)
            yield part

    def pool(self) -> Pool:
        if not self._partial:
            self.encode()
        ready, known = self.features.readable.sum(), self._pool.present.sum() if self._pool else 0
        # Preparing a pool takes seconds, so a growing one is taken up only when it has doubled.
        if self._pool is None or ready >= 2 * known or (ready > known and self.features.done.all()):
            if not self.features.readable.any():
                raise FewlabelError("None of the project's items can be read.")
            self._pool = self.features.pool()
        return self._pool

    def learner(self) -> Learner:
        """A learner that has been told every answer, and holds back the items that are out."""
        pool, state = self.pool(), self.log.state()
        if self._learner is None or self._learner.pool is not pool:
            options = {name: self.settings[name] for name in ("head", "strategy", "task", "seed")}
            self._learner, self._taught = Learner(pool, **options), None
        if self._taught is not state:
            self._teach(self._learner, state)
            self._taught = state
        self._learner.release()
        idle = [item for item, answer in state.effective().items() if answer.label is None] + self.items.missing()
        self._learner.hold([item for item in (*idle, *self.handouts.out()) if item < len(pool) and pool.present[item]])
        return self._learner

    def trained(self) -> Learner:
        if not (learner := self.learner()).examples.is_varied:
            wanted = "two different labels" if self.is_regression else "labels of at least two classes"
            raise NeedsLabelsError(f"The model needs {wanted}. Label some more items first.")
        return learner

    def readout(self) -> Readout:
        return Readout([str(name) for name in self.trained().model_classes])

    def judge(self, readout: Readout) -> Array:
        """The model's verdicts on all items. An item that cannot be read gets none."""
        learner, verdicts = self.trained(), readout.none(len(self.items))
        with progress("Predicting", len(present := np.flatnonzero(learner.pool.present))) as advance:
            for part in chunks(present, JUDGED_AT_ONCE):
                verdicts[part] = learner.model.score_pool(learner.pool, part, readout.verdicts)
                advance(len(part))
        # Equal table rows may still be different things, but an equal text or picture is the same item.
        if readout.classes and self.layout.kind in ("text", "images"):
            copies.doubt_lookalikes(self.file, learner, verdicts, is_text=self.layout.kind == "text")
            copies.judge_copies(self.file, readout.classes, verdicts)
        return verdicts

    def require_classes(self, feature: str) -> None:
        if self.is_regression:
            raise FewlabelError(f"{feature} applies to classes, and this project predicts numbers.")

    def _teach(self, learner: Learner, state: State) -> None:
        pool = learner.pool
        learner.reset(state.classes.current())
        usable = [
            (answer.action, item, answer.label)
            for item, answer in state.effective().items()
            if answer.label is not None and item < len(pool) and pool.present[item]
        ]
        for _, group in groupby(usable, key=lambda row: row[0]):
            _, items, labels = zip(*group, strict=True)
            learner.tell(items, list(map(float, labels)) if self.is_regression else labels)
        if self.layout.kind == "text" and (phrases := class_phrases(state.classes.current())):
            texts = list(phrases.values())
            features = pool.cache.get("class-names", lambda: {"rows": self.encoder.encode(texts, None)}, repr(texts))
            learner.describe(dict(zip(phrases, features["rows"], strict=True)))


def class_phrases(names: list[str]) -> dict[str, str]:
    """Class names as plain words, such as "card arrival" for card_arrival. Codes like "3" or "B" say nothing."""
    phrases = {name: re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip() for name in names}
    return {name: phrase for name, phrase in phrases.items() if re.search(r"[^\W\d]{3}", phrase)}
