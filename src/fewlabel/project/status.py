"""The report on how far a project has got."""

from fewlabel.auditing import findings
from fewlabel.goals import Goal
from fewlabel.store import ProjectFile
from fewlabel.store.classes import Classes
from fewlabel.tasks.base import Report
from fewlabel.training.added import Added
from fewlabel.training.reliance import reliance


def status_of(file: ProjectFile, goal: Goal) -> Report:
    state, settings = file.log.state(), file.settings()
    labels = [answer.label for answer in state.answers.values()]
    counts, unusable = file.task.counts(labels), labels.count(None)
    status: Report = {
        "items": len(file.items),
        "labelled": len(state.answers) - unusable,
        "classes": state.classes.current(),
        "labels_by_class": {name: counts[name] for name in state.classes.current()},
        "descriptions": descriptions_in(state.classes),
        "labelled_by_outside_sources": len(state.outside.keys() - state.answers.keys()),
        "unusable": unusable,
        "incomplete": len(state.incomplete()),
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
        "drift": Added(file).report(),
        "goal": goal.report(file),
    }
    if goal.columns:
        status[goal.name] = status["goal"]
    return status | {"advice": goal.advice(file, status)}


def descriptions_in(classes: Classes) -> Report:
    return {name: {"text": one.text, "examples": list(one.examples)} for name, one in classes.described().items()}
