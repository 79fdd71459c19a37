"""The labels that come with a source."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from fewlabel.answers.annotations import annotation_drafts
from fewlabel.answers.choices import gaps_in_export
from fewlabel.answers.labels import ANY_GAPS, Labels, read_confidences
from fewlabel.answers.recording import record, source_name
from fewlabel.answers.rows import WITHOUT_MAKERS
from fewlabel.answers.telling import answers_ever
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.names import clean_name, set_text
from fewlabel.progress import log
from fewlabel.store import MODEL, PERSON, Event, ProjectFile
from fewlabel.store.events import VoteKind
from fewlabel.tables import Layout, Source, fold
from fewlabel.tables.added import (
    columns_named,
    gaps_column_of,
    predicted_columns,
    signs_of_predict,
    source_column_of,
    source_columns,
)
from fewlabel.tables.label_studio import label_columns


def import_labels(
    file: ProjectFile, source: Source, column: str, positions: Sequence[int], known: Collection[int], who: str
) -> int:
    """Store the labels in a column, and return how many were new. `positions` has an item for each row.

    On the items that were `known` before, a label is new only if the item has never had it. Otherwise adding a file
    again would revert the corrections that were made in the project.
    """
    labels, maker_column = Labels(file), _maker_column(file, source, column)
    if not source.tasks and not maker_column:
        filled = source.filled_rows(column).tolist()
        source, positions = source.only(filled), [positions[row] for row in filled]
    values = labels.read(source, column, ANY_GAPS)
    source.report_notes()
    makers = source.texts(maker_column) if maker_column else [""] * len(values)
    sources = {maker: source_name(maker or PERSON) for maker in set(makers) if fold(maker) != MODEL}
    drafts, annotated = [], set()
    if source.tasks and (control := label_columns(source.tasks).get(column)):
        tasks = list(zip(positions, source.tasks, strict=True))
        drafts = annotation_drafts(file, labels, tasks, control, source.saved_at)
        annotated = {item for item, task in tasks if any(one.label(control) is not None for one in task.annotations)}
    old = answers_ever(file, labels, list(set(positions).intersection(known)))
    standing, overridden = file.log.state().effective(), []
    gaps_column = maker_column and gaps_column_of(source, maker_column)
    stated = source.texts(gaps_column) if gaps_column else [""] * len(values)
    gaps = gaps_in_export(file, values, stated) if maker_column else [None] * len(values)
    for item, value, maker, gap in zip(positions, values, makers, gaps, strict=True):
        if maker not in sources or item in annotated or not (value or fold(maker) == PERSON):
            continue
        if not old or (item, labels.key(value), sources[maker]) not in old:
            kind: VoteKind = "label" if value else "unusable"
            drafts.append(Event(kind, item, value or None, source=sources[maker], how="import", unseen=gap))
        elif item in standing and not labels.agrees(value, standing[item]):
            overridden.append(item)
    if overridden:
        log.warning(
            f"{source.name} has {counted(len(overridden), 'label')} from before a later answer. "
            f"The later answers stay: {file.items.listed(overridden)}. To go back to such a label, `tell` it."
        )
    if by_model := sum(maker not in sources for maker in makers):
        other_way = "" if predicted_columns(source) else ", or run `fewlabel tell` on the project that exported them"
        log.warning(
            f"Left out {counted(by_model, 'label')} whose {maker_column} is 'model'. If you corrected some of those, "
            f"set theirs to 'person' and read the file again{other_way}."
        )
    return record(file, labels, drafts, who, note=source.name if source.path else None).stored


def _maker_column(file: ProjectFile, source: Source, column: str) -> str | None:
    """Find the column that says who gave these labels. No guess may pass for an answer, and no correction be lost."""
    maker = source_column_of(source, column)
    if not signs_of_predict(source, file.items.columns()):
        return maker
    ours, latest = (next(iter(some), None) for some in (columns_named(source, "label"), source_columns(source)))
    if column == ours and not latest:
        raise FewlabelError(f"{source.name} has predictions, so nothing was stored. {WITHOUT_MAKERS}")
    if ours in (column, None) or not latest:  # With no such column, ours has been renamed.
        return latest
    if maker or PERSON in map(fold, source.text_column(latest).unique()):
        problem = f"In {source.name}, the predictions are in {ours!r}, and {latest!r} says who gave them"
        raise FewlabelError(f"{problem}, so nothing was stored. Make your corrections there, and pass --label {ours}.")
    return None


def import_predictions(file: ProjectFile, source: Source, layout: Layout, positions: Sequence[int], who: str) -> None:
    """Store the labels that models or rules gave, each column as the votes of a source that has its name."""
    for column, stated in zip_longest(layout.predicted, layout.predicted_confidence):
        if not source.find(column):
            continue
        name = f"{column} column" if fold(column) in (MODEL, PERSON) else clean_name(column)
        labels, known = Labels(file), file.log.state().sources.get(name, {})
        values = _as_classes(file, labels, source, source.require(column))
        rows = zip(positions, values, read_confidences(source, stated and source.find(stated)), strict=True)
        source.report_notes()
        drafts = [
            Event("label", item, value, source=name, how="import", confidence=confidence)
            for item, value, confidence in rows
            if value and not (item in known and labels.agrees(value, known[item]))
        ]
        record(file, labels, drafts, who, note=f"the column {column!r}")


def _as_classes(file: ProjectFile, labels: Labels, source: Source, column: str) -> list[str]:
    """A language model spells as it likes, and sometimes refuses. If the classes were named, nothing else is one."""
    task, is_closed = file.task, bool(file.setting("classes"))
    values = labels.read(source, column, ANY_GAPS, drops_strays=is_closed)
    if not any(values):
        source.notes.append(f"The column {column!r} has no labels.")
    if not task.has_classes:
        return values
    counts = Counter(filter(None, values))
    commonest = {labels.key(name): name for name, _ in reversed(task.counts(values).most_common())}
    classes = set(map(labels.key, file.log.classes().current())) if is_closed else commonest.keys()
    keys = {value: list(map(labels.key, task.names_in(value))) for value in counts}
    spelt = {
        value: set_text(map(commonest.__getitem__, keys[value])) for value in counts if classes >= set(keys[value])
    }
    if strays := [value for value in counts if value not in spelt]:
        rows = counted(sum(map(counts.__getitem__, strays)), "row")
        source.notes.append(f"In the column {column!r}, {rows} with no known class got no label: {listing(strays)}.")
    return [spelt.get(value, "") for value in values]
