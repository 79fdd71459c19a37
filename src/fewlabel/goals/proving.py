"""What the goals that end in a proof share: they learn, freeze the predictions, and check those blind.

All choices here rest on forecasts, and only change the cost. Whether a goal is met is read from the log alone.
"""

import math
from abc import abstractmethod
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from fewlabel.auditing import audits
from fewlabel.auditing.reading import all_checks, unanswered
from fewlabel.errors import counted
from fewlabel.files import read_note, write_note
from fewlabel.goals.base import Goal, Wanted
from fewlabel.goals.outlook import Outlook
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report, Task
from fewlabel.training import Snapshot, Trainer, predict_all, weigh
from fewlabel.trust import Checks
from fewlabel.trust.audit import risk_of
from fewlabel.trust.planning import after_learning

FIRST_LABELS = 40  # With fewer, a model's confidence says too little to plan by.
LABELS_PER_CLASS = 2
SMALLEST_BATCH = 10
COVERING = 0.5  # The strategy picks until the labels number this share of the errors that are left.
RESTART_GAIN, RESTART_ANSWERS = 1.2, 60  # A new audit must promise to be cheaper by this factor, and this many more.
WATCHING = 0.15  # Once an audit has begun, there are at least this many draws for each pick.
CROWDED = 1.0  # If the picks outnumber the draws by this factor, they go first.
FORECAST_NOTE = "cache/forecast.json"


class Course(NamedTuple):
    """How to finish with an audit that has begun."""

    picks: list[int]
    clears: int  # How many of the picks it will take.
    draws: int


class Proving(Goal):
    runs_audits = True
    learning: ClassVar[float] = 0.25  # The power by which errors fall with the labels, around the time of a freeze.

    @abstractmethod
    def result(self, file: ProjectFile) -> Report | None:
        """Return the finished job's facts with a `sentence`, or None if the goal is not met."""

    @abstractmethod
    def aim(self, task: Task) -> str:
        """Finish the sentence "About 100 more answers until"."""

    @abstractmethod
    def cost(self, outlook: Outlook, last: Checks | None, risk: float, more: int, shrinkage: float) -> int:
        """Forecast the answers for a new audit, after `more` labels have shrunk the other doubts by a factor."""

    @abstractmethod
    def course(self, outlook: Outlook, checks: Checks) -> Course:
        """Plan for the items that the audit covers."""

    def may_restart(self, checks: Checks) -> bool:
        return True

    def model(self, trainer: Trainer) -> Snapshot | None:
        return weigh(trainer)

    def next_items(self, trainer: Trainer, count: int) -> Wanted:
        file, state = trainer.file, trainer.file.log.state()
        snapshot = self.model(trainer)
        audits.note_unreadable(trainer)
        if self.result(file):
            return Wanted([])
        outlook, last = Outlook.of(file, snapshot) if snapshot else None, next(all_checks(file), None)
        if not outlook or not len(outlook.items) or not (last or _can_plan(trainer, outlook)):
            return Wanted(_lessons(trainer, outlook, count))
        cost = partial(self.cost, outlook, last, risk_of(audits.next_attempt(file)))
        # Without features, answers still show how far to trust a source.
        power = self.learning if trainer.has_features else self.learning / 10
        more, left = after_learning(cost, outlook.labels, round(len(outlook.items) * outlook.copies), power)
        if last:
            course = self.course(outlook, last)
            answers = len(last.uncovered) + course.clears + course.draws
            if answers <= RESTART_GAIN * left + RESTART_ANSWERS or not self.may_restart(last):
                return self._follow(trainer, last, course, count)
        if more or not trainer.encoding.cache.done.all() or _has_unlearned_items(trainer, last):
            self._note(file, left)
            lessons = _lessons(trainer, outlook, count)
            return Wanted(lessons, last.action, min(_watching(last), count // 2)) if last else Wanted(lessons)
        audits.start(file, state, predict_all(file, outlook.snapshot))
        last = next(all_checks(file))
        return Wanted([]) if self.result(file) else self._follow(trainer, last, self.course(outlook, last), count)

    def _follow(self, trainer: Trainer, checks: Checks, course: Course, count: int) -> Wanted:
        """Draws go first, since they show how many picks are needed. But among many errors, a draw shows little."""
        file, out = trainer.file, trainer.file.handouts.out()
        self._note(file, left := len(checks.uncovered) + course.clears + course.draws)
        count = min(count, max(left, SMALLEST_BATCH))
        draws = min(course.draws, count) if course.clears or len(checks.uncovered) else count
        if course.clears > CROWDED * course.draws:
            draws = min(_watching(checks), count // 2)
        returned = file.handouts.returned()
        picks = [*checks.uncovered.tolist(), *course.picks]
        picks = sorted((item for item in picks if item not in out), key=returned.__contains__)
        return Wanted(picks[:count], checks.action, draws, count)

    def report(self, file: ProjectFile) -> Report:
        about = {"kind": self.name, self.name: self.terms}
        if result := self.result(file):
            return about | {"done": True, "answers_left": 0} | result
        note, open_count = read_note(file.folder / FORECAST_NOTE), int(unanswered(file).sum())
        if note.get("goal") != [self.name, self.terms, len(file.items)]:
            left = min(round(15 * math.sqrt(open_count)), open_count)
            sentence = (
                f"Answer what comes until {self.aim(file.task)}. It is too early to say how many answers that takes."
            )
            return about | {"done": False, "answers_left": left, "sentence": sentence}
        left = max(note["answers"] - len(file.log.state().answers), SMALLEST_BATCH)
        left = min(round(left, 2 - len(str(left)) if left >= 100 else -1), open_count)
        sentence = f"About {counted(left, 'more answer')} until {self.aim(file.task)}.{_missing_checks(file)}"
        return about | {"done": False, "answers_left": left, "sentence": sentence}

    def _note(self, file: ProjectFile, left: int) -> None:
        answers = len(file.log.state().answers) + left
        write_note(file.folder / FORECAST_NOTE, {"goal": [self.name, self.terms, len(file.items)], "answers": answers})


def _watching(checks: Checks) -> int:
    """Say how many draws are due, to see what the model overlooks while other items are asked."""
    due = round(WATCHING * int((~checks.sample.is_drawn).sum())) + FIRST_LABELS // 2 - int(checks.sample.is_drawn.sum())
    return 0 if len(checks.uncovered) else max(due, 0)


def _can_plan(trainer: Trainer, outlook: Outlook) -> bool:
    has_sources = bool(trainer.file.log.state().outside)
    needed = max(FIRST_LABELS, 0 if has_sources else LABELS_PER_CLASS * len(outlook.snapshot.classes))
    return outlook.labels >= min(needed, len(outlook.items))


def _has_unlearned_items(trainer: Trainer, last: Checks | None) -> bool:
    """A model can be sure and wrong about new items, so it sees some of them before it is frozen again."""
    if not last or not trainer.has_features:
        return False
    added = len(trainer.file.items) - last.audit.pool_size
    return sum(item >= last.audit.pool_size for item in trainer.file.log.state().answers) < min(
        FIRST_LABELS, added // 10
    )


def _lessons(trainer: Trainer, outlook: Outlook | None, count: int) -> list[int]:
    """Cover the pool while labels still teach much. Then ask about the least sure items, which settles most errors."""
    file, people = trainer.file, trainer.of_people()
    out, returned = file.handouts.out(), file.handouts.returned()
    last = next(all_checks(file), None)
    picks = []
    if last and _has_unlearned_items(trainer, last):
        picks = people.pick(count, avoid=[*returned, *range(last.audit.pool_size)])
    elif not outlook or _is_covering(trainer, outlook):
        picks = people.pick(count, avoid=returned)
    if len(picks) < count and outlook and len(outlook.items):
        ranked = [item for item in outlook.items[outlook.ranking(outlook.doubts)].tolist() if item not in out]
        best = np.array(ranked[: 5 * count], int)  # One of each set of copies goes first.
        picks += [
            *best[np.sort(np.unique(outlook.snapshot.pool.original[best], return_index=True)[1])].tolist(),
            *ranked,
        ]
    return list(dict.fromkeys([*picks, *returned]))


def _is_covering(trainer: Trainer, outlook: Outlook) -> bool:
    if not trainer.has_features:
        return False
    is_own_method = trainer.file.setting("strategy") != "auto" or "probabilities" not in outlook.snapshot.head.offers
    errors = outlook.doubts.sum() * outlook.copies
    return is_own_method or outlook.labels < max(FIRST_LABELS, COVERING * errors)


def _missing_checks(file: ProjectFile) -> str:
    last, out = next(all_checks(file), None), file.handouts.out()
    if not last:
        return ""
    sample = last.sample
    gaps = last.audit.items[sample.rows[sample.is_drawn & np.isnan(last.errors.values)]].tolist()
    skipped = sum(item not in out or out[item].how == "skip" for item in gaps)
    return f" Skipped blind checks count as wrong until they are answered; there are {skipped:,}." if skipped else ""
