"""The report on how far a project has got."""

from collections import Counter

from fewlabel.auditing import findings
from fewlabel.goals import Goal
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report
from fewlabel.training.reliance import reliance


def status_of(file: ProjectFile, goal: Goal) -> Report:
    state, settings = file.log.state(), file.settings()
    counts = Counter(answer.label for answer in state.answers.values())
    status: Report = {
        "items": len(file.items),
        "labelled": len(state.answers) - counts[None],
        "classes": state.classes.current(),
        "labels_by_class": {name: counts[name] for name in state.classes.current()},
        "labelled_by_outside_sources": len(state.outside.keys() - state.answers.keys()),
        "unusable": counts[None],
        "handed_out": len(file.handouts.out()),
        "disagreements": len(state.disagreements()),
        "labels_of_replaced_pictures": state.set_aside_count(),
        "task": settings["task"],
        "kind": settings["layout"]["kind"],
        "columns": settings["layout"]["columns"],
        "encoder": settings["encoder"]["name"],
        "views": reliance(file),
        "audit": findings.report(file),
        "sources": findings.sources(file),
        "goal": goal.report(file),
    }
    if goal.columns:
        status[goal.name] = status["goal"]
    return status | {"advice": goal.advice(file, status)}
