"""Choosing the labels for an export, and saying what is promised about them."""

from pathlib import Path

from fewlabel.auditing import findings, wording
from fewlabel.auditing.reading import unanswered
from fewlabel.errors import FewlabelError, NeedsLabelsError, counted
from fewlabel.export import labelled
from fewlabel.export.report import check_place, report_text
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
    return labelled.present_export(trainer)


def announced(goal: Goal, trainer: Trainer, accuracy: float | None) -> Export:
    if count := len(trainer.file.log.state().incomplete()):
        incomplete = counted(count, "answer")
        log.warning(f"{incomplete} may lack a later label. Those are as given, and marked in the column {GAPS}.")
    if accuracy is not None:
        checks, covered, summary = findings.certified(trainer.file, accuracy)
        log.info(wording.certificate_sentence(summary))
        return labelled.audited_export(trainer.file, checks, covered)
    if goal.runs_audits and (report := goal.report(trainer.file)):
        if report["done"]:
            is_proven = goal.proof(trainer.file) or not unanswered(trainer.file).any()
            log.info(report["sentence"] + ("" if is_proven else " The rows' own labels have no promise."))
        else:
            log.warning(f"The goal is not met, so nothing is promised about this file. {report['sentence']}")
    return present(goal, trainer)


def check_report(goal: Goal, file: ProjectFile, path: Path | None = None, accuracy: float | None = None) -> None:
    if accuracy is not None:
        raise FewlabelError("The report is about the file that the goal proves. Leave out --accuracy.")
    if not (goal.runs_audits and goal.is_met(file)):
        advice = "Go on answering." if goal.runs_audits else "Set one: fewlabel goal PROJECT --accuracy 0.95"
        raise NeedsLabelsError(f"A report needs a goal that is met. {advice}")
    if path:
        check_place(path)


def report(goal: Goal, file: ProjectFile, export: Export) -> str:
    return report_text(file, status_of(file, goal), export)


def shares(goal: Goal, file: ProjectFile) -> dict[str, dict[str, float]]:
    if (found := findings.shares(file)) is None:
        advice = "Go on answering." if goal.runs_audits else "Set a goal: fewlabel goal PROJECT --shares 0.03"
        raise NeedsLabelsError(f"Shares are measured by blind checks, and there are none yet. {advice}")
    return {name: interval._asdict() for name, interval in found.items()}
