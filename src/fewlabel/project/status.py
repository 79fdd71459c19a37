"""How far a project has got."""

from collections import Counter
from typing import Any

from fewlabel.project import advice, auditing
from fewlabel.project.workspace import Workspace


def status_of(workspace: Workspace) -> dict[str, Any]:
    ledger = workspace.log.ledger()
    counts = Counter(answer.label for answer in ledger.answers.values())
    status: dict[str, Any] = {
        "items": len(workspace.items),
        "labelled": len(ledger.answers) - counts[None],
        "classes": list(ledger.classes),
        "labels_by_class": {name: counts[name] for name in ledger.classes},
        "labelled_by_outside_sources": len(ledger.outside.keys() - ledger.answers.keys()),
        "unusable": counts[None],
        "handed_out": len(workspace.log.handed_out()),
        "disagreements": len(ledger.disagreements()),
        "task": workspace.settings["task"],
        "kind": workspace.layout.kind,
        "columns": workspace.layout.columns,
        "encoder": workspace.settings["encoder"]["name"],
        "audit": auditing.report(workspace),
    }
    if workspace.comparison:
        status["comparison"] = workspace.comparison.report()
    return status | {"advice": advice.advise(workspace, status)}
