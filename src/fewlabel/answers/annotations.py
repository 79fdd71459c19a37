"""Label Studio's annotations as votes. Each counts once, whether it comes in a file or from the server."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fewlabel.answers.labels import Labels
from fewlabel.answers.recording import as_handed_out, record
from fewlabel.answers.rows import Rows
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.names import name_key, name_of
from fewlabel.progress import log
from fewlabel.store import Event, ProjectFile
from fewlabel.store.classes import Classes
from fewlabel.store.log import Entry
from fewlabel.tables import Source, label_studio
from fewlabel.tables.added import EXPORTED, LISTED
from fewlabel.tables.label_studio import CHOICES, PICTURE, Annotation, Reference, Task, flat_tasks, is_flat_export

Known = tuple[Reference, Entry]  # An annotation that was stored before, with its vote.
ItemTasks = Sequence[tuple[int, Task]]  # Tasks, each with the position of its item.


class Answer(NamedTuple):
    item: int
    annotation: Annotation
    label: str


def has_annotations(table: Source) -> bool:
    return table.tasks is not None or is_flat_export(table)


def tell_annotations(
    file: ProjectFile, table: Source, who: str, *, control: str | None = None, undone_counts: bool = False
) -> int:
    """Store what is new in one of Label Studio's exports, as one action, and return the number of new answers."""
    rows, labels = Rows(file, table), Labels(file)
    ours = [column for name in (*EXPORTED, *LISTED) if name != "id" and (column := rows.column(name))]
    tasks = rows.source.tasks or flat_tasks(rows.source, _unknown_columns(rows), ours)
    control = control or _answering_control(file, rows, labels, tasks)
    if nameless := len(table.rows) - len(tasks):
        log.warning(f"Left out {counted(nameless, 'task')} with no id of an item.")
    rows.check({row for row, task in enumerate(tasks) if task.annotations})
    kept = [(rows.positions[row], tasks[row]) for row in _rows_with_todays_picture(file, rows, tasks)]
    with file.log.changing():
        drafts = annotation_drafts(file, labels, kept, control, table.saved_at, undone_counts=undone_counts)
        return record(file, labels, drafts, who, note=table.name if table.path else "Label Studio").stored


def _unknown_columns(rows: Rows) -> list[str]:
    """JSON-MIN has several choices as a record, whose own column is wanted, and not those of its fields."""
    nested = rows.source.nested
    fields = {name for names in nested.values() for name in names}
    return [name for name in (*rows.strange_columns(), *nested) if name not in fields]


def _answering_control(file: ProjectFile, rows: Rows, labels: Labels, tasks: Sequence[Task]) -> str:
    """Choose once for all tasks, so that an answer to another question never stands in for a missing one."""
    controls = label_studio.controls_in(tasks)
    if CHOICES in controls or not controls:
        return CHOICES

    def has_a_class(control: str) -> bool:
        given = (one.label(control) for task in tasks for one in task.annotations)
        names = (name for label in given for name in (label if isinstance(label, list) else [label]))
        return any(name is not None and labels.is_class(str(name)) for name in names)

    def has_numbers(control: str) -> bool:
        return any(isinstance(one.label(control), int | float) for task in tasks for one in task.annotations)

    fitting = [control for control in controls if label_studio.column_of(control) == rows.layout.label]
    fitting = fitting or list(filter(has_a_class if file.task.has_classes else has_numbers, controls))
    # With no classes to go by, a lone control serves. In a flat export it might be a field for comments.
    if not fitting and rows.source.tasks and not file.log.classes().in_use:
        fitting = controls
    if len(fitting) != 1:
        advice = " If its choices are new here, first add them with `tell --classes`." if not fitting else ""
        names = listing(fitting or controls)
        doubt = f"whether the control {names}" if len(controls) == 1 else f"which of the controls {names}"
        raise FewlabelError(
            f"It is not clear {doubt} holds this project's labels, so nothing was stored. "
            f"In the export, give the control with the labels the name {CHOICES!r}.{advice}"
        )
    return fitting[0]


def _rows_with_todays_picture(file: ProjectFile, rows: Rows, tasks: Sequence[Task]) -> list[int]:
    """Label Studio shows a picture as it was sent, whatever has become of its file."""
    if not rows.source.find(PICTURE):
        return list(range(len(tasks)))
    digests = dict(file.items.digests_at(rows.positions))
    marks = zip(rows.source.texts(PICTURE), rows.positions, strict=True)
    is_same = [not sent or sent == picture_mark(digests[item]) for sent, item in marks]
    if replaced := [row for row, task in enumerate(tasks) if task.annotations and not is_same[row]]:
        log.warning(f"Left out the annotations of {rows.ids(replaced)}: Label Studio showed other pictures for them.")
    return [row for row in range(len(tasks)) if is_same[row]]


def picture_mark(digest: bytes | None) -> str:
    """Write a digest with a word in front, which keeps a spreadsheet from taking it for a number."""
    return f"digest {digest.hex()}" if digest else ""


def annotation_drafts(
    file: ProjectFile, labels: Labels, tasks: ItemTasks, control: str, listed_at: float, *, undone_counts: bool = False
) -> list[Event]:
    """Make a vote for each annotation that is new or has another label, and a withdrawal for each that is gone.

    `listed_at` is when the tasks were listed, by our clock. It serves if they carry no times of their own. With
    `undone_counts`, an annotation whose vote was undone is not taken again.
    """
    positions = [item for item, _ in tasks]
    known = defaultdict[int | None, list[Known]](list)
    for entry in file.log.votes_on(positions):
        if entry.event.reference and (undone_counts or not entry.undone):
            known[entry.event.item].append((Reference.from_json(entry.event.reference), entry))
    given = [(item, one) for item, task in tasks for one in task.annotations]
    given.sort(key=lambda pair: pair[1].reference.edited or 0)
    read = _labels_in(file, labels, given, control)
    answers = [Answer(item, one, label) for (item, one), label in zip(given, read, strict=True) if label]
    handouts, drafts = file.handouts.latest(positions), []
    for item, annotation, label in _new_answers(file, labels, answers, known):
        draft = Event("label", item, label, who=name_of(annotation.who), reference=annotation.reference.to_json())
        drafts.append(as_handed_out(draft, handouts.get(item))._replace(seen=None))
    listed = {(item, annotation.reference.annotation) for item, annotation, _ in answers}
    return _withdrawals(file, tasks, known, listed, listed_at) + drafts


def _labels_in(file: ProjectFile, labels: Labels, given: list[tuple[int, Annotation]], control: str) -> list[str]:
    read = labels.of(one.label(control) for _, one in given)
    if empty := [item for (item, _), label in zip(given, read, strict=True) if not label]:
        log.warning(
            f"Left out {counted(len(empty), 'annotation')} with no choice or number in the control {control!r}: "
            f"{file.items.listed(dict.fromkeys(empty))}."
        )
    return read


def _new_answers(
    file: ProjectFile, labels: Labels, answers: list[Answer], known: dict[int | None, list[Known]]
) -> list[Answer]:
    """An annotation that was stored before is new only if a later edit changed its label or brought it back."""
    classes_at: dict[int, Classes] = {}

    def has_changed(label: str, entry: Entry) -> bool:
        if labels.key(label) == labels.key(entry.event.value or ""):
            return False
        if not file.task.has_classes:
            return True
        # An old name was stored as the class that it stood for then, and it may stand for another today.
        if entry.action.id not in classes_at:
            classes_at[entry.action.id] = file.log.state_at(entry.seq).classes
        then = classes_at[entry.action.id]
        meant = {name_key(name): then.label(one) for name, one in then.old_names().items()}
        names = {name_key(meant.get(name_key(name), name)) for name in file.task.names_in(label)}
        return names != set(map(name_key, file.task.names_in(entry.event.value or "")))

    new, unedited = [], []
    for answer in answers:
        reference = answer.annotation.reference
        versions = [pair for pair in known[answer.item] if pair[0].annotation == reference.annotation]
        if not versions:
            new.append(answer)
            continue
        last, entry = versions[-1]
        if not reference.edited or not last.edited or reference.edited > last.edited:
            is_back = reference.edited and last.edited and _is_withdrawn(file, entry)
            if is_back or has_changed(answer.label, entry):
                new.append(answer)
        elif reference.edited == last.edited and has_changed(answer.label, entry):
            unedited.append(answer.item)
    if unedited:
        log.warning(
            f"Left out {counted(len(unedited), 'annotation')} with another label than was stored, but no later edit "
            f"in Label Studio: {file.items.listed(dict.fromkeys(unedited))}. To change a label, correct it here."
        )
    return new


def _is_withdrawn(file: ProjectFile, vote: Entry) -> bool:
    events = (entry.event for entry in file.log.entries(item=vote.event.item) if not entry.undone)
    return any(event.kind == "withdraw" and event.value == str(vote.seq) for event in events)


def _withdrawals(
    file: ProjectFile, tasks: ItemTasks, known: dict[int | None, list[Known]], listed: set[tuple[int, str]], at: float
) -> list[Event]:
    """An export that is older than an annotation lacks it too, so only a later one shows that it was deleted."""
    latest = max((task.edited for _, task in tasks if task.edited), default=None)
    state, withdrawals = file.log.state(), []
    for item, task in tasks:
        standing = {vote.seq for vote in state.votes(item)} if task.is_whole and known[item] else set()
        for reference, entry in known[item]:
            is_gone = reference.task in (None, task.number) and (item, reference.annotation) not in listed
            is_later = latest > reference.edited if latest and reference.edited else at > entry.action.at
            if entry.seq in standing and is_gone and is_later:
                withdrawals.append(Event("withdraw", item, str(entry.seq), who=entry.event.who))
    if items := {event.item for event in withdrawals}:
        log.warning(
            f"Annotations of {counted(len(items), 'item')} no longer count: in Label Studio they were deleted or "
            "cancelled, or have no label now."
        )
    return withdrawals
