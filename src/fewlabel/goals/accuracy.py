"""The goal of a file in which every row has a label, and a stated share of all rows is right."""

from dataclasses import replace

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.auditing import wording
from fewlabel.auditing.reading import all_checks, unanswered
from fewlabel.errors import FewlabelError, counted
from fewlabel.goals.outlook import Outlook
from fewlabel.goals.proving import Course, Proving
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report, Task
from fewlabel.trust import Checks
from fewlabel.trust.audit import weights_for
from fewlabel.trust.planning import Correction, Cost, cheapest_proof


class Accuracy(Proving):
    """A goal whose terms are that share."""

    def check(self, task: Task) -> None:
        task.require_classes("A promised accuracy")
        if not isinstance(self.terms, int | float) or not 0 < self.terms < 1:
            raise FewlabelError(f"The accuracy must lie between 0 and 1, such as 0.95, not {self.terms!r}.")

    def aim(self, task: Task) -> str:
        return f"at least {100 * self.terms:g}% of the file is proven right"

    def proof(self, file: ProjectFile) -> Checks | None:
        return next((checks for checks in all_checks(file) if checks.proves(self.terms)), None)

    def last_proof(self, file: ProjectFile) -> Report | None:
        """A proof still holds for its own rows after more have been added."""
        for checks in all_checks(file):
            earlier = replace(checks, uncovered=checks.uncovered[checks.uncovered < checks.audit.pool_size])
            if (frozen := int(checks.is_open.sum())) and earlier.proves(self.terms):
                facts = {"rows": earlier.size, "rows_by_model": frozen, "blind_answers": checks.sample.answers}
                facts["rows_left_out"] = len(file.items) - earlier.size
                promise = f"At least {100 * self.terms:g}% of {earlier.size:,} rows are right, with 95% confidence."
                sentence = " ".join([promise, *wording.class_caveats(checks.class_qualities)])
                covers = (
                    f"{earlier.size:,} of the project's {len(file.items):,} rows: {earlier.size - frozen:,} with a "
                    f"person's answer, and {frozen:,} with a label that was frozen for the proof"
                )
                return {"kind": self.name, self.name: self.terms, **facts, "sentence": sentence, "covers": covers}
        return None

    def result(self, file: ProjectFile) -> Report | None:
        state, needs_proof = file.log.state(), unanswered(file).any()
        checks = self.proof(file) if needs_proof else None
        if needs_proof and not checks:
            return None
        rows = checks.size if checks else len(state.answers)
        facts: Report = {"rows": rows, "unreadable": len(file.items) - rows, "blind_answers": 0, "classes": {}}
        parts = [f"Done: people have answered all {counted(rows, 'row')}."]
        if checks:
            facts["blind_answers"] = checks.sample.answers
            facts["classes"] = checks.class_qualities
            promise = f"at least {100 * self.terms:g}% of the {rows:,} rows are right, with 95% confidence"
            parts = [f"Done: {promise}.", *wording.class_caveats(facts["classes"])]
        if facts["unreadable"]:
            parts.append(f"That leaves out {counted(facts['unreadable'], 'row')} with nothing to read.")
        return facts | {"sentence": " ".join(parts)}

    def cost(self, outlook: Outlook, last: Checks | None, risk: float) -> Cost:
        correction = FrozenLabels(outlook, last).correction if last else Correction()
        allowed = int((1 - self.terms) * (outlook.settled + len(outlook.items) * outlook.copies))
        ordered = np.sort(outlook.doubts)[::-1]

        def answers(more: int, shrinkage: float) -> int:
            if not len(doubts := ordered[round(more / outlook.copies) :] * shrinkage):
                return 0
            corrected = correction(doubts, shrinkage)
            return cheapest_proof(corrected, weights_for(doubts), allowed, risk, None, outlook.copies).answers

        return answers

    def course(self, outlook: Outlook, checks: Checks) -> Course:
        if checks.most_wrong <= checks.allowed(self.terms):  # Only the items that it does not cover are left.
            return Course([], 0, 0)
        frozen = FrozenLabels(outlook, checks)
        order = outlook.ranking(frozen.doubts)
        order = order[frozen.rows[order] >= 0]
        doubts, weights = frozen.correction(frozen.doubts[order]), checks.audit.weights[frozen.rows[order]]
        allowed, lightest = checks.allowed(self.terms), checks.audit.weights.min()
        plan = cheapest_proof(doubts, weights / lightest, allowed, checks.risk, checks.errors, outlook.copies)
        return Course(outlook.items[order].tolist(), *plan)


class FrozenLabels:
    """How the frozen labels look to the present model, which has learned from all answers since."""

    rows: Ints  # For each of the outlook's items, its place in the audit, or −1 if that does not cover it.
    doubts: Floats  # And the chance that its frozen label is wrong.

    def __init__(self, outlook: Outlook, checks: Checks) -> None:
        file, audit = outlook.file, checks.audit
        row_of = np.full(len(file.items), -1)
        row_of[audit.items[checks.is_open]] = np.flatnonzero(checks.is_open)
        self.rows = row_of[outlook.items]
        self.doubts = outlook.doubts_about([checks.classes[code] for code in audit.predicted[self.rows].tolist()])
        # A slip that was corrected still costs the bets, but says nothing about the rows that are left.
        errors = checks.errors if checks.errors.rivals is None else replace(checks.errors, values=checks.errors.rivals)
        self.correction = Correction.of(errors, float(self.doubts[self.rows >= 0].sum()) * outlook.copies)
