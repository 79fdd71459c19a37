"""Label Studio's annotations as votes. Each counts once, whether it comes in a file or from the server."""

from collections import defaultdict
from collections.abc import Sequence

from fewlabel.answers.labels import Labels
from fewlabel.answers.recording import as_handed_out, record
from fewlabel.answers.rows import Rows
from fewlabel.errors import counted
from fewlabel.names import name_of
from fewlabel.progress import log
from fewlabel.store import Event, ProjectFile
from fewlabel.store.log import Entry
from fewlabel.tables import Source
from fewlabel.tables.label_studio import PICTURE, Annotation, Reference, Task, flat_tasks, is_flat_export

Known = tuple[Reference, Entry]  # An annotation that was stored before, with its vote.
ItemTasks = Sequence[tuple[int, Task]]  # Tasks, each with the position of its item.


def has_annotations(table: Source) -> bool:
    return table.tasks is not None or is_flat_export(table)


def tell_annotations(file: ProjectFile, table: Source, who: str, *, undone_counts: bool = False) -> int:
    """Store what is new in one of Label Studio's exports, as one action, and return the number of new answers."""
    rows, labels = Rows(file, table), Labels(file)
    tasks = rows.source.tasks or flat_tasks(rows.source)
    rows.check({row for row, task in enumerate(tasks) if task.annotations})
    kept = [(rows.positions[row], tasks[row]) for row in _rows_with_todays_picture(file, rows, tasks)]
    with file.log.changing():
        drafts = annotation_drafts(file, labels, kept, table.saved_at, undone_counts=undone_counts)
        return record(file, labels, drafts, who, note=table.name if table.path else "Label Studio").stored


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
    file: ProjectFile, labels: Labels, tasks: ItemTasks, listed_at: float, *, undone_counts: bool = False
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
    handouts, drafts, listed = file.handouts.latest(positions), [], set[tuple[int, str]]()
    for (item, annotation), label in zip(given, labels.of(one.label for _, one in given), strict=True):
        listed.update([(item, annotation.reference.annotation)] if label else ())
        if label and _is_new(annotation, label, known[item], labels):
            draft = Event("label", item, label, who=name_of(annotation.who), reference=annotation.reference.to_json())
            drafts.append(as_handed_out(draft, handouts.get(item))._replace(seen=None))
    return _withdrawals(file, tasks, known, listed, listed_at) + drafts


def _is_new(annotation: Annotation, label: str, known: list[Known], labels: Labels) -> bool:
    versions = [pair for pair in known if pair[0].annotation == annotation.reference.annotation]
    if not versions:
        return True
    last, entry = versions[-1]
    edited = annotation.reference.edited
    is_later = edited is None or last.edited is None or edited >= last.edited
    return is_later and labels.key(label) != labels.key(entry.event.value or "")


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
            is_later = latest >= reference.edited if latest and reference.edited else at > entry.action.at
            if entry.seq in standing and is_gone and is_later:
                withdrawals.append(Event("withdraw", item, str(entry.seq), who=entry.event.who))
    if items := {event.item for event in withdrawals}:
        log.warning(f"Annotations of {counted(len(items), 'item')} were deleted in Label Studio, and no longer count.")
    return withdrawals
