"""Choosing the labels for an export, and saying what is promised about them."""

from pathlib import Path

from fewlabel.auditing import findings, wording
from fewlabel.errors import FewlabelError, NeedsLabelsError, counted
from fewlabel.export import labelled
from fewlabel.export.report import check_place, report_text
from fewlabel.export.search_report import search_report
from fewlabel.goals import Goal
from fewlabel.progress import log
from fewlabel.project.status import status_of
from fewlabel.store import ProjectFile
from fewlabel.store.sheets import Export
from fewlabel.tables.added import GAPS
from fewlabel.training import Trainer


def present(goal: Goal, trainer: Trainer) -> Export:
    """Make the file that the goal has proven or, failing that, the one from the model as it is now."""
    if checks := goal.proof(trainer.file):
        return labelled.audited_export(trainer.file, checks, checks.is_open)
    return labelled.present_export(trainer) if goal.labels_the_rest else labelled.answers_export(trainer.file)


def announced(goal: Goal, trainer: Trainer, accuracy: float | None) -> Export:
    if count := len(trainer.file.log.state().incomplete()):
        incomplete = counted(count, "answer")
        log.warning(f"{incomplete} may lack a later label. Those are as given, and marked in the column {GAPS}.")
    if accuracy is not None:
        checks, covered, summary = findings.certified(trainer.file, accuracy)
        log.info(wording.certificate_sentence(summary))
        return labelled.audited_export(trainer.file, checks, covered)
    if goal.promises:
        sentence, is_final = goal.promise(trainer.file)[0], goal.is_met(trainer.file)
        (log.info if is_final else log.warning)(sentence)
    return present(goal, trainer)


def check_report(goal: Goal, file: ProjectFile, path: Path | None = None, accuracy: float | None = None) -> None:
    if accuracy is not None:
        raise FewlabelError("The report is about the file that the goal proves. Leave out --accuracy.")
    if not (goal.promises and goal.promise(file)[1]):
        advice = "Go on answering." if goal.promises else "Set one: fewlabel goal PROJECT --accuracy 0.95"
        raise NeedsLabelsError(f"A report needs a goal that is met. {advice}")
    if path:
        check_place(path)


def report(goal: Goal, trainer: Trainer, export: Export) -> str:
    status = status_of(trainer.file, goal)
    if columns := goal.export_columns(trainer):
        return search_report(trainer.file, status, columns)
    return report_text(trainer.file, status, export)


def shares(goal: Goal, file: ProjectFile) -> dict[str, dict[str, float]]:
    if (found := findings.shares(file)) is None:
        advice = "Go on answering." if goal.runs_audits else "Set a goal: fewlabel goal PROJECT --shares 0.03"
        raise NeedsLabelsError(f"Shares are measured by blind checks, and there are none yet. {advice}")
    return {name: interval._asdict() for name, interval in found.items()}
