"""The goal of knowing each class's share of the file, or the mean of its numbers, to within a margin."""

from fewlabel.auditing import findings
from fewlabel.errors import FewlabelError
from fewlabel.goals.outlook import Outlook
from fewlabel.goals.proving import Course, Proving
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report, Task
from fewlabel.trust import Checks
from fewlabel.trust.audit import weights_for
from fewlabel.trust.planning import Cost, draws_for_width

TELLING_DRAWS = 50  # From here on, the intervals so far forecast better than the model does.
NARROWING = 1.4  # The draws grow as this power of how much narrower the intervals must get.


class Shares(Proving):
    """A goal whose terms are that margin. For numbers, it is in the labels' own unit."""

    learning = 0.5  # It freezes early, when a model still improves quickly.

    def check(self, task: Task) -> None:
        largest = 0.5 if task.has_classes else float("inf")
        if not isinstance(self.terms, int | float) or not 0 < self.terms < largest:
            example = "between 0 and 0.5, such as 0.03 for ±3 points" if task.has_classes else "above 0"
            raise FewlabelError(f"The margin for the shares must be a number {example}, not {self.terms!r}.")

    def aim(self, task: Task) -> str:
        if task.has_classes:
            return f"every class's share is known to within {100 * self.terms:g} points"
        return f"the mean is known to within {self.terms:g}"

    def result(self, file: ProjectFile) -> Report | None:
        if (shares := findings.shares(file)) is None or findings.reach_of(shares) > self.terms:
            return None
        intervals = {name: interval._asdict() for name, interval in shares.items()}
        return {"intervals": intervals, "sentence": f"Done: {self.aim(file.task)}, with 95% confidence."}

    def last_proof(self, file: ProjectFile) -> Report | None:
        if not (result := self.result(file)):
            return None
        covers = f"the true labels of the project's {len(file.items):,} rows"
        facts = {"kind": self.name, self.name: self.terms, "rows": len(file.items), "intervals": result["intervals"]}
        return facts | {"sentence": f"With 95% confidence, {self.aim(file.task)}.", "covers": covers}

    def cost(self, outlook: Outlook, last: Checks | None, risk: float) -> Cost:
        labels = [vote.label for vote in outlook.file.log.state().answers.values() if vote.label]
        variances, unit, count = outlook.file.task.share_variances(outlook.outputs, labels)
        # The answered rows leave no doubt, so the open ones may have more.
        margin = self.terms / unit * (1 + outlook.settled / (len(outlook.items) * outlook.copies))

        def draws(more: int, shrinkage: float) -> int:
            weights = weights_for(outlook.doubts * shrinkage)
            return draws_for_width(variances * shrinkage, weights, margin, risk / count, outlook.copies)

        return draws

    def course(self, outlook: Outlook, checks: Checks) -> Course:
        answers, picks = checks.sample.answers, outlook.items[outlook.ranking(outlook.doubts)].tolist()
        draws = self.cost(outlook, checks, checks.risk)(0, 1) - answers
        shares = outlook.file.task.shares(checks, outlook.file.log.classes().current())
        if answers >= TELLING_DRAWS and not len(checks.uncovered) and shares:
            draws = round(answers * ((findings.reach_of(shares) / self.terms) ** NARROWING - 1))
        return Course(picks, 0, min(max(draws, 1), int(checks.is_open.sum())))

    def may_restart(self, file: ProjectFile, checks: Checks) -> bool:
        """A model's forecast is too hopeful to give up draws for, unless the items or earlier answers have changed."""
        return len(checks.uncovered) > 0 or file.log.state().last_correction > checks.audit.revision
