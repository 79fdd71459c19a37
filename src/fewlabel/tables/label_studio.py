"""Label Studio's tasks and exports."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from fewlabel.arrays import as_list
from fewlabel.errors import FewlabelError, listing

if TYPE_CHECKING:
    from fewlabel.tables.source import Source

CHOICES, SHOWN = "label", "item"  # The names of our two tags in a labelling configuration.
ANNOTATIONS = "annotations"
PICTURE = "fewlabel_picture"  # In our tasks, this says which picture was sent.
FLAT_COLUMNS = ("annotation_id", "annotator")  # JSON-MIN and CSV exports have these, and one row per annotation.


class Reference(NamedTuple):
    """What a vote keeps of the annotation that it came from."""

    annotation: str
    task: str | None
    edited: float | None

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str) -> Reference:
        return cls(**json.loads(text))


class Annotation(NamedTuple):
    label: Any
    who: str
    reference: Reference


class Task(NamedTuple):
    number: str | None
    annotations: list[Annotation]  # The oldest comes first. A cancelled one is a skip, and is left out.
    is_whole: bool  # Whether these are all the annotations that the task has.
    edited: float | None


def is_task(record: Any) -> bool:
    if not isinstance(record, dict) or not isinstance(record.get("data"), dict):
        return False
    return ANNOTATIONS in record or record.keys() <= {"id", "data", "predictions", "meta"}


def read_task(record: dict[str, Any]) -> Task:
    number = None if record.get("id") is None else str(record["id"])
    annotations = list(_annotations(record.get(ANNOTATIONS), number))
    return Task(number, annotations, ANNOTATIONS in record, moment(record.get("updated_at")))


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Return the task's own data, with its latest label. The task's id is Label Studio's, and is left out."""
    given = read_task(record).annotations
    return dict(record["data"]) | ({"label": given[-1].label, ANNOTATIONS: record[ANNOTATIONS]} if given else {})


def is_flat_export(source: Source) -> bool:
    return source.tasks is None and all(map(source.find, FLAT_COLUMNS))


def flat_tasks(source: Source) -> list[Task]:
    """Make a task from each row of a JSON-MIN or CSV export."""
    names = ("id", *FLAT_COLUMNS, "updated_at", CHOICES)
    columns = [source.texts(name) if source.find(name) else [""] * len(source.rows) for name in names]
    tasks = []
    for number, annotation, user, edited, label in zip(*columns, strict=True):
        reference = Reference(annotation, number, moment(edited))
        is_submitted = label or (annotation and source.find(CHOICES))
        given = [Annotation(_flat_label(label) if label else [], _name(user), reference)] if is_submitted else []
        tasks.append(Task(number, given, False, None))
    return tasks


def moment(timestamp: object) -> float | None:
    try:
        parsed = datetime.fromisoformat(str(timestamp))
    except ValueError:
        return None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _annotations(entries: Any, task: str | None) -> Iterator[Annotation]:
    try:
        for place, entry in enumerate(sorted(entries or (), key=lambda entry: moment(entry.get("updated_at")) or 0)):
            if not entry.get("was_cancelled") and (label := _label_in(entry["result"])) is not None:
                reference = Reference(str(entry.get("id", f"place {place}")), task, moment(entry.get("updated_at")))
                yield Annotation(label, _name(entry.get("completed_by")), reference)
    except (AttributeError, KeyError, TypeError) as error:
        raise FewlabelError("The annotations are not in Label Studio's JSON format.") from error


def _label_in(results: list[dict[str, Any]]) -> Any:
    """An annotation that was submitted with nothing chosen gives an empty list."""
    ours = [result for result in results if result["type"] in ("choices", "number")]
    ours = [result for result in ours if result.get("from_name") == CHOICES] or ours
    if len(controls := {result.get("from_name") for result in ours}) > 1:
        problem = (
            f"A Label Studio annotation has several labels, from the controls {listing(sorted(map(str, controls)))}"
        )
        raise FewlabelError(f"{problem}. Give the one that holds the answer the name {CHOICES!r}.")
    return _labels([result["value"] for result in ours]) if ours or not results else None


def _flat_label(cell: str) -> Any:
    """A flat export writes a single choice as it is, and several choices or a number as JSON."""
    if not cell.startswith(('{"choices":', '[{"number":')):
        return cell
    try:
        values = json.loads(cell)
    except ValueError as error:
        raise FewlabelError(f"The label {cell[:40]!r} is not in Label Studio's format.") from error
    return _labels(values if isinstance(values, list) else [values])


def _labels(values: list[dict[str, Any]]) -> Any:
    labels = [label for value in values for label in value.get("choices", [value.get("number")])]
    return labels[0] if len(labels) == 1 else labels


def _name(user: Any) -> str:
    name = user.get("email") or user.get("id") if isinstance(user, dict) else user
    return f"Label Studio {name or 'user'}"


def task(data: dict[str, Any], suggestion: Any) -> dict[str, Any]:
    if suggestion is None:
        return {"data": data}
    kind, value = ("choices", as_list(suggestion)) if isinstance(suggestion, str | list) else ("number", suggestion)
    result = {"from_name": CHOICES, "to_name": SHOWN, "type": kind, "value": {kind: value}}
    return {"data": data, "predictions": [{"model_version": "fewlabel", "result": [result]}]}
