"""Label Studio's tasks and exports."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from fewlabel.arrays import as_list
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.tables.source import Source

CHOICES, SHOWN = "label", "item"  # The names of our two tags in a labelling configuration.
ANNOTATIONS = "annotations"
IMAGE, PICTURE = "image", "fewlabel_picture"  # In our tasks, these hold a picture and say which one it is.
FLAT_COLUMNS = ("annotation_id", "annotator")  # JSON-MIN and CSV exports have these, and one row per annotation.
FLAT_DETAILS = ("id", "created_at", "updated_at", "lead_time", "agreement", "history")
KINDS = ("choices", "taxonomy", "number")  # These are the kinds of control that can give a label.
FLAT_JSON = re.compile(rf'\[?{{"({"|".join(KINDS)})":')
BETWEEN_LEVELS = " / "  # Label Studio shows a path in a taxonomy in this way.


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
    chosen: dict[str, list[Any]]  # The values in each control. A value in a taxonomy is a list: the path to it.
    is_blank: bool  # Whether it was submitted with nothing at all in it.
    who: str
    reference: Reference

    def label(self, control: str) -> Any:
        """Return one label or a list of them, or None if the annotation is about other controls only."""
        if control not in self.chosen:
            return [] if self.is_blank else None
        labels = [_path_name(value) if isinstance(value, list) else value for value in self.chosen[control]]
        return labels[0] if len(labels) == 1 else labels


class Task(NamedTuple):
    number: str | None
    annotations: list[Annotation]  # The oldest comes first. A cancelled one is no answer, and is left out.
    is_whole: bool  # Whether these are all the annotations that the task has.
    edited: float | None  # The latest time that it or any of its annotations gives, even a cancelled one.


def is_task(record: Any) -> bool:
    if not isinstance(record, dict) or not isinstance(record.get("data"), dict):
        return False
    return ANNOTATIONS in record or record.keys() <= {"id", "data", "predictions", "meta"}


def read_task(record: dict[str, Any]) -> Task:
    number = None if record.get("id") is None else str(record["id"])
    annotations = list(_annotations(record.get(ANNOTATIONS), number))
    times = (moment(part.get("updated_at")) for part in (record, *(record.get(ANNOTATIONS) or ())))
    return Task(number, annotations, ANNOTATIONS in record, max(filter(None, times), default=None))


def controls_in(tasks: Iterable[Task]) -> list[str]:
    return sorted({control for task in tasks for annotation in task.annotations for control in annotation.chosen})


def label_columns(tasks: Iterable[Task]) -> dict[str, str]:
    """Name the columns that hold the tasks' labels, each with its control. If it is unclear, every control gets one."""
    controls = controls_in(tasks)
    if CHOICES in controls or not controls:
        return {CHOICES: CHOICES}
    return {CHOICES if len(controls) == 1 else column_of(control): control for control in controls}


def column_of(control: str) -> str:
    """The ending keeps such a column from being learned from."""
    return f"{control}_{CHOICES}"


def flattened(record: dict[str, Any], task: Task, columns: dict[str, str]) -> dict[str, Any]:
    """Return the task's own data, with its latest labels. The task's id is Label Studio's, and is left out."""
    given = ((column, one.label(control)) for one in task.annotations for column, control in columns.items())
    latest = {column: label for column, label in given if label is not None}
    return dict(record["data"]) | latest | ({ANNOTATIONS: record[ANNOTATIONS]} if latest else {})


def is_flat_export(source: Source) -> bool:
    return source.tasks is None and all(map(source.find, FLAT_COLUMNS))


def flat_tasks(source: Source, unknown: Collection[str], ours: Collection[str]) -> list[Task]:
    """Make a task from each row of a JSON-MIN or CSV export.

    Any of the `unknown` columns may be a control's. So may those that are named like `ours`, but they give no labels.
    """
    others = [name for name in unknown if name not in (*FLAT_COLUMNS, *FLAT_DETAILS, PICTURE, IMAGE)]
    controls = {name: source.texts(name) for name in ([CHOICES] if source.find(CHOICES) else others)}
    filled = [source.texts(name) for name in (*others, *ours)]
    names = ("id", *FLAT_COLUMNS, "updated_at")
    columns = [source.texts(name) if source.find(name) else [""] * len(source.rows) for name in names]
    tasks = []
    for row, (number, annotation, user, edited) in enumerate(zip(*columns, strict=True)):
        chosen = {control: _flat_values(cells[row]) for control, cells in controls.items() if cells[row]}
        is_blank = not chosen and not any(cells[row] for cells in filled)
        given = Annotation(chosen, is_blank, _name(user), Reference(annotation, number, moment(edited)))
        tasks.append(Task(number, [given] if annotation or chosen.get(CHOICES) else [], False, None))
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
            if not entry.get("was_cancelled"):
                reference = Reference(str(entry.get("id", f"place {place}")), task, moment(entry.get("updated_at")))
                yield Annotation(
                    _chosen(entry["result"]), not entry["result"], _name(entry.get("completed_by")), reference
                )
    except (AttributeError, KeyError, TypeError) as error:
        raise FewlabelError("The annotations are not in Label Studio's JSON format.") from error


def _chosen(results: list[dict[str, Any]]) -> dict[str, list[Any]]:
    chosen: dict[str, list[Any]] = {}
    for result in results:
        if result["type"] in KINDS:
            chosen.setdefault(str(result.get("from_name", "")), []).extend(_values(result["value"]))
    return chosen


def _flat_values(cell: str) -> list[Any]:
    """A flat export writes a single choice as it is, and anything else as JSON."""
    if not FLAT_JSON.match(cell):
        return [cell]
    try:
        parsed = json.loads(cell)
        return [value for one in (parsed if isinstance(parsed, list) else [parsed]) for value in _values(one)]
    except (ValueError, AttributeError, TypeError) as error:
        raise FewlabelError(f"The label {cell[:40]!r} is not in Label Studio's format.") from error


def _values(value: dict[str, Any]) -> list[Any]:
    return list(value.get("choices", value.get("taxonomy", [value.get("number")])))


def _path_name(path: list[Any]) -> str:
    """The last level alone may be in several branches, so only the whole path can name a class."""
    return BETWEEN_LEVELS.join(map(str, path))


def _name(user: Any) -> str:
    name = user.get("email") or user.get("id") if isinstance(user, dict) else user
    return f"Label Studio {name or 'user'}"


def task(data: dict[str, Any], suggestion: Any) -> dict[str, Any]:
    if suggestion is None:
        return {"data": data}
    kind, value = ("choices", as_list(suggestion)) if isinstance(suggestion, str | list) else ("number", suggestion)
    result = {"from_name": CHOICES, "to_name": SHOWN, "type": kind, "value": {kind: value}}
    return {"data": data, "predictions": [{"model_version": "fewlabel", "result": [result]}]}
