"""How far a project has got."""

from collections import Counter
from typing import Any

from fewlabel.project import advice, auditing
from fewlabel.project.workspace import Workspace


def status_of(workspace: Workspace) -> dict[str, Any]:
    state = workspace.log.state()
    counts = Counter(answer.label for answer in state.answers.values())
    status: dict[str, Any] = {
        "items": len(workspace.items),
        "labelled": len(state.answers) - counts[None],
        "classes": state.classes.current(),
        "labels_by_class": {name: counts[name] for name in state.classes.current()},
        "labelled_by_outside_sources": len(state.outside.keys() - state.answers.keys()),
        "unusable": counts[None],
        "handed_out": len(workspace.handouts.out()),
        "disagreements": len(state.disagreements()),
        "labels_of_replaced_pictures": state.set_aside_count(),
        "task": workspace.settings["task"],
        "kind": workspace.layout.kind,
        "columns": workspace.layout.columns,
        "encoder": workspace.settings["encoder"]["name"],
        "audit": auditing.report(workspace),
    }
    if workspace.comparison:
        status["comparison"] = workspace.comparison.report()
    return status | {"advice": advice.advise(workspace, status)}
