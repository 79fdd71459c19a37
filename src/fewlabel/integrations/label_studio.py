"""Keeping a Label Studio project supplied with our next items, and taking in its answers.

Only our side makes calls, so Label Studio needs no webhook, ML backend or weakened setting.
"""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

from fewlabel.answers.annotations import picture_mark, tell_annotations
from fewlabel.errors import FewlabelError, counted
from fewlabel.export.table import Table
from fewlabel.files import replacing
from fewlabel.progress import log
from fewlabel.project import Project
from fewlabel.store.handouts import HOLD_SECONDS
from fewlabel.tables import label_studio, read
from fewlabel.tables.added import OURS
from fewlabel.tables.label_studio import moment

OUR_ID = OURS + "id"
PICTURE_SIDE = 640
FETCHED_AT_ONCE, LISTED_AT_ONCE = 200, 1000
CHOICE_MODES = {"choice": "single", "choices": "multiple"}


def configuration(project: Project) -> str:
    """Return the labelling configuration that goes with our tasks."""
    shown, choices = label_studio.SHOWN, label_studio.CHOICES
    form = project.medium.shown_as
    item = f'<{form.capitalize()} name="{shown}" value="${form}"/>'
    if form == "image" and project.medium.layout.columns:
        item += '<Text name="beside" value="$text"/>'
    if project.task.control == "number":
        return f'<View>{item}<Number name="{choices}" toName="{shown}"/></View>'
    if len(project.classes) < 2:
        raise FewlabelError(
            "Label Studio needs the classes in advance. Pass --classes to `init`, or label a few items first."
        )
    options = "".join(f"<Choice value={quoteattr(name)}/>" for name in project.classes)
    mode = CHOICE_MODES[project.task.control]
    return f'<View>{item}<Choices name="{choices}" toName="{shown}" choice="{mode}">{options}</Choices></View>'


def as_tasks(project: Project, questions: Table) -> list[dict[str, Any]]:
    """Turn questions into tasks. Pictures travel inside them, so Label Studio needs no access to the folder."""
    medium, tasks = project.medium, []
    items = project.file.items.at(project.positions(question["id"] for question in questions))
    for item, question in zip(items, questions, strict=True):
        # Label Studio's flat exports write their own number over `id`, so ours is there under a second name too.
        data = {"id": item.id, OUR_ID: item.id}
        if medium.shown_as == "image":
            picture = base64.b64encode(medium.as_jpeg(project.file, item, PICTURE_SIDE) or b"").decode()
            data[label_studio.IMAGE] = f"data:image/jpeg;base64,{picture}"
            data[label_studio.PICTURE] = picture_mark(item.digest)
        if medium.shown_as == "text" or medium.layout.columns:
            data["text"] = medium.as_text(item)
        tasks.append(label_studio.task(data, question.get("suggestion")))
    return tasks


def write_tasks(project: Project, count: int, path: Path) -> int:
    """Write the next items as a file to import, and return their number."""
    with project.outputs.writing(path), replacing(path) as draft:
        tasks = as_tasks(project, project.ask(count))
        draft.write_text(json.dumps(tasks, indent=1))
    return len(tasks)


def _is_ours(data: dict[str, Any]) -> bool:
    """Someone may have added tasks of their own. A bare id serves only with a text that can be checked against it."""
    return OUR_ID in data or {"id", "text"} <= data.keys()


def _record(task: Any) -> dict[str, Any]:
    """Return a task from the SDK as a JSON export would hold it, but without its picture."""
    data = {name: value for name, value in task.data.items() if name != label_studio.IMAGE}
    data.setdefault(OUR_ID, data.get("id"))
    return {"id": task.id, "data": data, "updated_at": task.updated_at, label_studio.ANNOTATIONS: task.annotations}


class Seen(NamedTuple):
    """What an earlier exchange found in a task."""

    edited: float | None  # Label Studio changes this whenever an annotation is made, edited or deleted.
    item: int | None  # Its position, unless someone else added the task.
    is_open: bool


class Bridge:
    """The Label Studio project is made on first use, or again if it was deleted. Its number is kept in our project."""

    def __init__(self, project: Project, url: str, key: str) -> None:
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            advice = "run pip install label-studio-sdk"
            raise FewlabelError(f"This needs the extra `label-studio`: {advice}.") from error
        self._project, self._url = project, url.rstrip("/")
        self._seen: dict[int, Seen] = {}
        with self._explaining():  # The client refuses an expired token by itself.
            self._client = LabelStudio(base_url=self._url, api_key=key)

    def exchange(self, open_tasks: int) -> tuple[int, int]:
        """Take in new answers, then top the unanswered tasks up to `open_tasks`. Return how many came and went."""
        with self._explaining():
            number = self._their_project()
            return self._take_in(number), self._top_up(number, open_tasks)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from httpx import HTTPError, InvalidURL
        from label_studio_sdk.core.api_error import ApiError

        try:
            yield
        except ApiError as error:
            detail = str(error.body.get("detail", error.body) if isinstance(error.body, dict) else error.body)[:200]
            if error.status_code == HTTPStatus.UNAUTHORIZED:
                advice = "Make a new one in Label Studio, under Account & Settings, and set LABEL_STUDIO_API_KEY."
                raise FewlabelError(f"The access token was refused: {detail.rstrip('.')}. {advice}") from error
            raise FewlabelError(f"Label Studio answered {error.status_code}: {detail}") from error
        except (HTTPError, InvalidURL) as error:
            raise FewlabelError(f"Could not reach Label Studio at {self._url}: {error}.") from error
        except json.JSONDecodeError as error:
            raise FewlabelError(f"The server at {self._url} did not answer as Label Studio does.") from error

    def _their_project(self) -> int:
        file, setting, wanted = self._project.file, f"label studio {self._url}", configuration(self._project)
        task = self._project.task.name
        if (known := file.settings().get(setting)) is None or self._is_gone(known["id"]):
            title = f"fewlabel {self._project.folder.resolve().stem}"[:50]
            known = {"id": self._client.projects.create(title=title, label_config=wanted).id}
        elif set(self._project.classes) - set(known["classes"]) or known.get("task") != task:
            self._client.projects.update(known["id"], label_config=wanted)
        file.configure(**{setting: known | {"classes": self._project.classes, "task": task}})
        return int(known["id"])

    def _is_gone(self, number: int) -> bool:
        from label_studio_sdk.core.api_error import ApiError

        try:
            self._client.projects.get(number)
        except ApiError as error:
            return bool(error.status_code == HTTPStatus.NOT_FOUND)
        return False

    def _changed_tasks(self, number: int) -> list[Any]:
        """List only when each task last changed, since a whole task has its picture. Forget those that are gone."""
        tasks = self._client.tasks
        listed = tasks.list(project=number, fields="task_only", include="id,updated_at", page_size=LISTED_AT_ONCE)
        times = {task.id: moment(task.updated_at) for task in listed}
        self._seen = {id: seen for id, seen in self._seen.items() if times.get(id) == seen.edited}
        changed: list[Any] = []
        for ids in batched(sorted(times.keys() - self._seen.keys()), FETCHED_AT_ONCE, strict=False):
            query = json.dumps({"selectedItems": {"all": False, "included": ids}})
            changed += tasks.list(project=number, fields="all", query=query, page_size=FETCHED_AT_ONCE)
        return changed

    def _take_in(self, number: int) -> int:
        project, changed = self._project, self._changed_tasks(number)
        records = {task.id: _record(task) for task in changed if _is_ours(task.data)}
        if strange := sum(bool(task.annotations) for task in changed if task.id not in records):
            log.warning(f"Left out the annotations of {counted(strange, 'task')} that fewlabel did not send.")
        project.medium.notice_changes(project.file)
        came = 0
        if records:
            table = read(list(records.values()))
            came = tell_annotations(
                project.file, table, "Label Studio", control=label_studio.CHOICES, undone_counts=True
            )
        items = dict(zip(records, project.positions(one["data"][OUR_ID] for one in records.values()), strict=True))
        for task in changed:  # The client gives some tasks' times as text, and others' as dates.
            self._seen[task.id] = Seen(moment(task.updated_at), items.get(task.id), not task.annotations)
        return came

    def _top_up(self, number: int, open_tasks: int) -> int:
        project, file = self._project, self._project.file
        ours = [(seen.item, seen.is_open) for seen in self._seen.values() if seen.item is not None]
        # Whatever is over there stays out of our batches, however long it waits.
        answers = file.log.state().answers  # An answered item may have to go there again, for a later label.
        waiting = [item for item, is_open in ours if is_open or item not in answers]
        file.handouts.hand_out(waiting, project.who, "strategy", HOLD_SECONDS)
        missing = open_tasks - sum(is_open for _, is_open in ours)
        new = as_tasks(project, project.ask(missing)) if missing > 0 else []
        if new:
            self._client.projects.import_tasks(number, request=new)
        return len(new)
