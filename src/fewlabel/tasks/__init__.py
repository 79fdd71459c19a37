"""A task is a kind of label. To add one, write a subclass of `Task` and name it in `TASKS`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.tasks.base import Task

# The tasks load on first use, so that the command line can list them and still start quickly.
TASKS = {
    "classification": "fewlabel.tasks.classes:Classification",
    "multilabel": "fewlabel.tasks.tags:Multilabel",
    "regression": "fewlabel.tasks.numbers:Regression",
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise FewlabelError(f"Unknown task {name!r}. Use one of {', '.join(TASKS)}.")
    task: Task = resolve_name(TASKS[name])(name)
    return task
