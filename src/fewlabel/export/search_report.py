"""The report on a search for one class, with the counts that a systematic review publishes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fewlabel.export.report import escaped, heading, table
from fewlabel.store import ProjectFile
from fewlabel.tables.added import FIND_COPY, FIND_STATUS
from fewlabel.tables.values import texts_of
from fewlabel.tasks.base import Report

METHOD = """\
People read the items in the order of a model that learned from their answers, mixed with items that were drawn evenly
at random from the unread ones. Neither kind came with a suggestion. The bound rests on the draws alone, and assumes
nothing about the model. It is a confidence sequence for the number of relevant items, made of likelihood ratios for
sampling without replacement, so it holds whenever the reading stops. A drawn item with no answer counts as relevant.

"Relevant" means "as these people would have answered". Their own mistakes are not measured, and an item that they
could not judge counts as not relevant. The recall is that of the items in the project, each near-copy counted."""


def search_report(file: ProjectFile, status: Report, columns: Mapping[str, Sequence[Any]]) -> str:
    goal, state = status["goal"], file.log.state()
    aim = f"The aim was a recall of {100 * goal['recall']:g}%, and it is {'' if goal['done'] else 'not '}proven."
    parts = [*heading(file), "## The promise", escaped(f"{goal['standing']} {aim}")]
    if goal["estimated_left"] is not None and goal["unread"]:
        parts.append(
            f"A rough estimate of the relevant items that are unread, which is no proof: {goal['estimated_left']:,}."
        )

    ids = file.items.id_column(range(len(file.items))).to_list()
    firsts = [first or id for first, id in zip(columns.get(FIND_COPY, [None] * len(ids)), ids, strict=True)]
    rows = Counter(columns[FIND_STATUS])
    # A set of near-copies stands where the furthest of its items has got.
    steps = ("unreadable", "unread", "unusable", "rejected", "found")
    furthest = dict(sorted(zip(firsts, columns[FIND_STATUS], strict=True), key=lambda pair: steps.index(pair[1])))
    sets = Counter(furthest.values())
    counts = {
        "Identified": steps,
        "With nothing to read": steps[:1],
        "Not screened (unread)": steps[1:2],
        "Screened by people": steps[2:],
        "Screened: could not be judged": steps[2:3],
        "Screened: excluded (rejected)": steps[3:4],
        "Screened: included (found)": steps[4:],
    }
    lines = [
        [title, *(f"{sum(one[step] for step in some):,}" for one in (rows, sets))] for title, some in counts.items()
    ]
    parts += ["## Counts", table(["Records", "All", "Without duplicates"], lines)]
    parts.append(
        f"Duplicates: {len(ids) - len(furthest):,}. They are the near-copies that fewlabel found, and the export names "
        f"them in the column {escaped(FIND_COPY)}. Of the screened records, {goal['drawn']:,} were random draws, and "
        f"{goal['found_by_draws']:,} of those were included."
    )
    parts.append(table(["Source", "Records"], [[name, f"{count:,}"] for name, count in _sources(file).items()]))
    reasons = [[name, f"{count:,}"] for name, count in status["labels_by_class"].items() if count]
    parts += ["## Who answered what", table(["Label", "Records"], reasons)]
    people = Counter(who for item in state.answers for who in {vote.who for vote in state.votes(item)})
    parts.append(table(["Who", "Records answered"], [[who, f"{count:,}"] for who, count in people.items()]))
    twice = sum(len({vote.who for vote in state.votes(item)}) > 1 for item in state.earlier)
    parts.append(
        f"Records that two or more people answered: {twice:,}. Open disagreements: {status['disagreements']:,}."
    )
    if in_grid := sum(vote.how == "grid" for vote in state.answers.values()):
        parts.append(f"Answers that were given for a whole page of the model's suggestions at once: {in_grid:,}.")
    about = (
        [f"The description that the search was given: {escaped(' '.join(goal['about'].split()))}"]
        if goal["about"]
        else []
    )
    return "\n\n".join([*parts, "## Method", METHOD, *about]) + "\n"


def _sources(file: ProjectFile) -> Counter[str]:
    counts = Counter[str]()
    for origin, span in file.items.spans():
        if origin.file_column:
            pages = (frame for rows, frame in file.items.frames([origin.file_column]) if rows.start in span)
            counts.update(name for frame in pages for name in texts_of(frame.to_series()))
        else:
            counts[Path(origin.path).name if origin.path else "(no file)"] += len(span)
    return counts
