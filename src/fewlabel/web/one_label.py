"""Answers that chose one label, and arrive after the project has changed to several.

A tab may have kept them while the server was away. They are stored as they would have been before the change, so they
are neither lost, nor taken to say that no other label applies.
"""

from collections.abc import Sequence

from fewlabel.answers.labels import Labels
from fewlabel.answers.recording import as_handed_out, record
from fewlabel.errors import FewlabelError
from fewlabel.project import Project
from fewlabel.store import Event


class _OneLabel(Labels):
    def resolve(self, drafts: Sequence[Event], *, names_at: int | None = None) -> list[Event]:
        return [
            event._replace(kind="label", class_id=event.classes()[0], class_ids=None)
            if len(event.classes()) == 1
            else event
            for event in super().resolve(drafts, names_at=names_at)
        ]


def tell_one_label(
    project: Project, ids: list[str], names: list[str], context: Event, token: str, names_at: int | None
) -> None:
    if len(ids) != len(names) or not all(map(str.strip, names)):
        raise FewlabelError("Give one list of labels per id.")
    file, items = project.file, project.positions(ids)
    labels, handouts = _OneLabel(file), file.handouts.latest(items)
    given = zip(items, labels.of(map(project.task.names_in, names)), strict=True)
    context = context._replace(settles=context.how == "review")
    drafts = [as_handed_out(context._replace(item=item, value=label), handouts.get(item)) for item, label in given]
    record(file, labels, drafts, project.who, token=token, names_at=names_at)
