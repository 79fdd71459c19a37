"""What the goals that end in a proof share: they learn, freeze the predictions, and check those blind.

All choices here rest on forecasts, and only change the cost. Whether a goal is met is read from the log alone.
"""

import math
from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from fewlabel.auditing import audits
from fewlabel.auditing.reading import all_checks, unanswered
from fewlabel.errors import counted
from fewlabel.files import read_note, write_note
from fewlabel.goals.base import Goal, Wanted
from fewlabel.goals.lessons import can_plan, has_unlearned_items, lessons
from fewlabel.goals.outlook import Outlook
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report, Task
from fewlabel.training import Snapshot, Trainer, predict_all, weigh
from fewlabel.trust import Checks
from fewlabel.trust.audit import risk_of
from fewlabel.trust.planning import Cost, after_learning

SMALLEST_BATCH = 10
RESTART_GAIN, RESTART_ANSWERS = 1.2, 60  # A new audit must promise to be cheaper by this factor, and this many more.
FIRST_DRAWS, DRAWS_PER_PICK = 20, 0.15  # Once an audit has begun, it gets at least these.
TYPICAL_COST = 15  # Before any forecast, a job is guessed to take this many answers times the root of its size.
FORECAST_NOTE = "cache/forecast.json"


class Course(NamedTuple):
    """How to finish with an audit that has begun."""

    picks: list[int]
    clears: int  # How many of the picks it will take.
    draws: int


class Proving(Goal):
    runs_audits = promises = True
    learning: ClassVar[float] = 0.25  # The power by which errors fall with the labels, around the time of a freeze.

    @abstractmethod
    def result(self, file: ProjectFile) -> Report | None:
        """Return the finished job's facts with a `sentence`, or None if the goal is not met."""

    @abstractmethod
    def aim(self, task: Task) -> str:
        """Finish the sentence "About 100 more answers until"."""

    @abstractmethod
    def cost(self, outlook: Outlook, last: Checks | None, risk: float) -> Cost:
        """Return the forecast of the answers that a new audit takes."""

    @abstractmethod
    def course(self, outlook: Outlook, checks: Checks) -> Course:
        """Plan for the items that the audit covers."""

    def may_restart(self, file: ProjectFile, checks: Checks) -> bool:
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
        if not outlook or not len(outlook.items) or not (last or can_plan(trainer, outlook)):
            return Wanted(lessons(trainer, outlook, last, count))
        first = trainer.of_people().drifted(file.handouts.returned())
        hoped = _without_late_draws(file, last) if last else None
        cost = self.cost(outlook, hoped, risk_of(audits.next_attempt(file)))
        # Without features, answers still show how far to trust a source.
        power = self.learning if trainer.has_features else self.learning / 10
        more, left = after_learning(cost, outlook.labels, round(len(outlook.items) * outlook.copies), power)
        if last and hoped:
            course = self.course(outlook, hoped)
            answers = len(last.uncovered) + course.clears + course.draws
            if answers <= RESTART_GAIN * left + RESTART_ANSWERS or not self.may_restart(file, last):
                return self._follow(trainer, last, course, count)
        if more or not trainer.encoding.cache.done.all() or first or (last and has_unlearned_items(trainer, last)):
            self._note(file, left)
            picks = lessons(trainer, outlook, last, count)
            return Wanted(picks, last.action, min(_due_draws(last), count // 2)) if last else Wanted(picks)
        predictions = predict_all(file, outlook.snapshot)
        audits.start(file, state, outlook.gaps.laid_over(predictions, np.arange(len(predictions))), state.settled())
        last = next(all_checks(file))
        return Wanted([]) if self.result(file) else self._follow(trainer, last, self.course(outlook, last), count)

    def _follow(self, trainer: Trainer, checks: Checks, course: Course, count: int) -> Wanted:
        """Draws go first, since they show how many picks are needed. But among many errors, a draw shows little."""
        file, out = trainer.file, trainer.file.handouts.out()
        self._note(file, left := len(checks.uncovered) + course.clears + course.draws)
        if left <= SMALLEST_BATCH and (overdue := audits.overdue_draws(file, checks.action)):
            file.handouts.release(overdue)  # Nothing else is missing, so whoever asks may answer them.
            course, left = course._replace(draws=course.draws + len(overdue)), left + len(overdue)
        count = min(count, max(left, SMALLEST_BATCH))
        draws = min(course.draws, count) if course.clears or len(checks.uncovered) else count
        if course.clears > course.draws:
            draws = min(_due_draws(checks), count // 2)
        returned = file.handouts.returned()
        # A pick of an item that the audit covers would change its course, so only the others may go first.
        first = np.array(trainer.of_people().drifted(), int)
        picks = [*first[np.isin(first, checks.uncovered)].tolist(), *checks.uncovered.tolist(), *course.picks]
        picks = sorted((item for item in dict.fromkeys(picks) if item not in out), key=returned.__contains__)
        return Wanted(picks[:count], checks.action, draws, count)

    def report(self, file: ProjectFile) -> Report:
        about = {"kind": self.name, self.name: self.terms}
        if result := self.result(file):
            return about | {"done": True, "answers_left": 0} | result
        note, open_count = read_note(file.folder / FORECAST_NOTE), int(unanswered(file).sum())
        last, guess = next(all_checks(file), None), min(round(TYPICAL_COST * math.sqrt(open_count)), open_count)
        aim, uncovered = self.aim(file.task), min(len(last.uncovered), guess) if last else 0
        is_noted = note.get("goal") == self._job(file)
        if is_noted or uncovered:
            noted = note["answers"] - len(file.log.state().settled()) if is_noted else 0
            # The forecast knows nothing of the items that have lost their cover since.
            left = max(noted, uncovered if uncovered > note.get("uncovered", 0) or not is_noted else 0, SMALLEST_BATCH)
            left = min(round(left, min(2 - len(str(left)), -1)), open_count)
            sentence = f"About {counted(left, 'more answer')} until {aim}."
        else:
            left, sentence = guess, f"Answer what comes until {aim}. A forecast will follow."
        return about | {"done": False, "answers_left": left, "sentence": sentence + _missing_checks(file)}

    def promise(self, file: ProjectFile) -> tuple[str, bool]:
        report = self.report(file)
        if not report["done"]:
            return f"The goal is not met, so nothing is promised about this file. {report['sentence']}", False
        is_proven = self.proof(file) or not unanswered(file).any()
        return report["sentence"] + ("" if is_proven else " The rows' own labels have no promise."), True

    def _job(self, file: ProjectFile) -> list[object]:
        """A forecast holds only while these stay as they are."""
        return [self.name, self.terms, len(file.items), file.log.state().last_new_label()]

    def _note(self, file: ProjectFile, left: int) -> None:
        last, answers = next(all_checks(file), None), len(file.log.state().settled()) + left
        note = {"goal": self._job(file), "answers": answers}
        write_note(file.folder / FORECAST_NOTE, note | {"uncovered": len(last.uncovered) if last else 0})


def _without_late_draws(file: ProjectFile, checks: Checks) -> Checks:
    """A plan trusts that a draw which is merely late will get its answer."""
    state, out = file.log.state(), file.handouts.out()
    put_off = (item for item, draw in state.drawn.get(checks.action, {}).items() if audits.is_put_off(draw, state))
    lost = [*(item for item in put_off if item not in out), *(item for item in out if out[item].how == "skip")]
    return checks.without(np.isnan(checks.errors.values) & ~np.isin(checks.audit.items[checks.sample.rows], lost))


def _due_draws(checks: Checks) -> int:
    """Say how many draws are due, to see what the model overlooks while other items are asked."""
    draws = int(checks.sample.is_drawn.sum())
    due = FIRST_DRAWS + round(DRAWS_PER_PICK * (len(checks.sample.rows) - draws))
    return 0 if len(checks.uncovered) else max(due - draws, 0)


def _missing_checks(file: ProjectFile) -> str:
    last, out = next(all_checks(file), None), file.handouts.out()
    if not last:
        return ""
    sample = last.sample
    gaps = last.audit.items[sample.rows[sample.is_skipped & np.isnan(last.errors.values)]].tolist()
    skipped = sum(item not in out or out[item].how == "skip" for item in gaps)
    return f" Blind checks with no answer count as wrong; there are {skipped:,}." if skipped else ""
