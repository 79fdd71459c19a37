"""Label Studio's JSON tasks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fewlabel.errors import FewlabelError

CHOICES, SHOWN = "label", "item"  # the names of our two tags in a labelling configuration
ANNOTATIONS = "annotations"


class Annotation(NamedTuple):
    label: Any
    who: str
    version: str  # changes when the annotation is edited


def is_task(record: Any) -> bool:
    parts = {"id", "data", ANNOTATIONS, "predictions", "meta"}
    return (
        isinstance(record, dict)
        and isinstance(record.get("data"), dict)
        and (ANNOTATIONS in record or record.keys() <= parts)
    )


def flattened(task: dict[str, Any]) -> dict[str, Any]:
    """The task's own data, with its latest label. The task's id is Label Studio's, and is left out."""
    given = list(annotations(task.get(ANNOTATIONS)))
    return dict(task["data"]) | ({"label": given[-1].label, ANNOTATIONS: task[ANNOTATIONS]} if given else {})


def annotations(entries: Any) -> Iterator[Annotation]:
    """Oldest first. A cancelled one is a skip, not a label."""
    try:
        for entry in sorted(entries or (), key=lambda entry: str(entry.get("updated_at", ""))):
            values = [result["value"] for result in entry["result"] if result["type"] in ("choices", "number")]
            labels = [label for value in values for label in value.get("choices", [value.get("number")])]
            if len(labels) > 1:
                raise FewlabelError(
                    f"A Label Studio annotation has several labels, {labels}, and fewlabel takes one an item."
                )
            if labels and not entry.get("was_cancelled"):
                user = entry.get("completed_by")
                name = user.get("email") or user.get("id") if isinstance(user, dict) else user
                yield Annotation(
                    labels[0], f"Label Studio {name or 'user'}", f"{entry.get('id')} {entry.get('updated_at')}"
                )
    except (AttributeError, KeyError, TypeError) as error:
        raise FewlabelError("The annotations are not in Label Studio's JSON format.") from error


def task(data: dict[str, Any], suggestion: Any) -> dict[str, Any]:
    if suggestion is None:
        return {"data": data}
    kind, value = ("choices", [suggestion]) if isinstance(suggestion, str) else ("number", suggestion)
    result = {"from_name": CHOICES, "to_name": SHOWN, "type": kind, "value": {kind: value}}
    return {"data": data, "predictions": [{"model_version": "fewlabel", "result": [result]}]}
