"""Keeping a Label Studio project supplied with our next items, and taking in its answers.

Only our side makes calls, so Label Studio needs no webhook, ML backend or weakened setting.
"""

import base64
import json
from http import HTTPStatus
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from fewlabel.answers.annotations import picture_mark, tell_annotations
from fewlabel.errors import FewlabelError
from fewlabel.export.table import Table
from fewlabel.files import replacing
from fewlabel.project import Project
from fewlabel.store.handouts import HOLD_SECONDS
from fewlabel.tables import label_studio, read
from fewlabel.tables.added import OURS

PICTURE_SIDE = 640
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
        data = {"id": item.id, OURS + "id": item.id}
        if medium.shown_as == "image":
            picture = base64.b64encode(medium.as_jpeg(project.file, item, PICTURE_SIDE) or b"").decode()
            data |= {"image": f"data:image/jpeg;base64,{picture}", label_studio.PICTURE: picture_mark(item.digest)}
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


def _record(task: Any) -> dict[str, Any]:
    """Return a task from the SDK as a JSON export would hold it, but without its picture."""
    data = {name: value for name, value in task.data.items() if name != "image"}
    return {"id": task.id, "data": data, "updated_at": task.updated_at, label_studio.ANNOTATIONS: task.annotations}


class Bridge:
    """The Label Studio project is made on first use, or again if it was deleted. Its number is kept in our project."""

    def __init__(self, project: Project, url: str, key: str) -> None:
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            advice = "in fewlabel's folder, run pip install '.[label-studio]'"
            raise FewlabelError(f"This needs the extra `label-studio`: {advice}.") from error
        self._project, self._url = project, url.rstrip("/")
        self._client = LabelStudio(base_url=self._url, api_key=key)

    def exchange(self, open_tasks: int) -> tuple[int, int]:
        """Take in new answers, then top the unanswered tasks up to `open_tasks`. Return how many came and went."""
        from httpx import HTTPError
        from label_studio_sdk.core.api_error import ApiError

        try:
            return self._exchange(self._their_project(), open_tasks)
        except ApiError as error:
            raise FewlabelError(f"Label Studio answered {error.status_code}: {str(error.body)[:200]}") from error
        except HTTPError as error:
            raise FewlabelError(f"Could not reach Label Studio at {self._url}: {error}.") from error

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

    def _exchange(self, number: int, open_tasks: int) -> tuple[int, int]:
        project, file = self._project, self._project.file
        listed = self._client.tasks.list(project=number, fields="all", page_size=200)
        tasks = [task for task in listed if "id" in task.data]  # Someone may have added tasks of their own.
        records = list(map(_record, tasks))
        project.medium.notice_changes(file)
        came = tell_annotations(file, read(records), "Label Studio", undone_counts=True) if records else 0
        # Whatever is over there stays out of our batches, however long it waits.
        positions = project.positions(task.data["id"] for task in tasks)
        answers = file.log.state().answers  # An answered item may have to go there again, for a later label.
        waiting = [
            item for item, task in zip(positions, tasks, strict=True) if item not in answers or not task.annotations
        ]
        file.handouts.hand_out(waiting, project.who, "strategy", HOLD_SECONDS)
        missing = open_tasks - sum(not task.annotations for task in tasks)
        new = as_tasks(project, project.ask(missing)) if missing > 0 else []
        if new:
            self._client.projects.import_tasks(number, request=new)
        return came, len(new)
