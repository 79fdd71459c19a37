"""The short report that goes with a proven file, for a paper or a client. It is written in Markdown."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

from fewlabel.auditing import wording
from fewlabel.auditing.reading import unanswered
from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.store import MODEL, PERSON, ProjectFile
from fewlabel.store.sheets import Export
from fewlabel.tasks.base import Report
from fewlabel.trust.rounding import with_range

TITLE = "# Labelling report"
SEAL = b"\n<!-- fewlabel "
MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$!]")
METHOD = """\
People answered the items that fewlabel chose. The labels for all other rows were then frozen, and a random sample of
those rows was answered with no suggestion on show. Each row's answer is weighted by its chance of being drawn. The
bounds are confidence sequences by betting (Waudby-Smith and Ramdas), so they hold whenever the checking stops. A drawn
row with no blind answer counts against each bound. The 5% risk covers all the samples that the project has drawn.

"Right" means "as these people would have answered". Their answers count as right, and their own mistakes are not
measured."""


def check_place(path: Path) -> None:
    if path.suffix.lower() not in (".md", ".txt"):
        raise FewlabelError(f"The report is written in Markdown, so its name must end in .md or .txt, unlike {path}.")
    if not path.exists() or not (old := path.read_bytes().replace(b"\r\n", b"\n")):
        return
    if old != _sealed(old.rpartition(SEAL)[0]):
        problem = "has been edited" if old.startswith(TITLE.encode()) else "is not a report of fewlabel's"
        raise FewlabelError(f"{path} exists, and {problem}. Choose another name, or delete it.")


def write_report(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(_sealed(text.encode(errors="replace")))


def _sealed(text: bytes) -> bytes:
    """A checksum in a comment shows whether anyone has added to a report, so that their work is not written over."""
    return text + SEAL + b"%08x -->\n" % zlib.crc32(text)


def report_text(file: ProjectFile, status: Report, export: Export) -> str:
    goal, state = status["goal"], file.log.state()
    promise = goal["sentence"].removeprefix("Done: ")
    parts = [*heading(file), "## The promise", escaped(promise[0].upper() + promise[1:])]
    if intervals := goal.get("intervals"):
        rows = [[name, with_range(file.task.shown(one))] for name, one in intervals.items()]
        parts += [
            table(["", "Estimate (interval)"], rows),
            f"{file.task.shares_hold} The rows' labels have no promise.",
        ]
    if classes := goal.get("classes"):
        counts = file.task.counts(export.shown_labels(list(range(len(file.items)))))
        rows = [[name, f"{counts[name]:,}", *wording.class_cells(one)] for name, one in classes.items()]
        parts += ["## Classes", table(["Class", "Rows", "Precision", "Recall", "Note"], rows)]
        parts.append("Each class's intervals hold with 95% confidence, but not those of all classes at once.")

    makers = Counter((vote.who, PERSON) for vote in state.answers.values())
    makers.update((source, "outside source") for _, source in export.given.values() if source != PERSON)
    is_modelled = export.predictions.exists
    is_modelled[list(export.given)] = False
    makers["fewlabel", MODEL] = int(is_modelled.sum())
    makers["nobody", "nothing to read"] = len(file.items) - makers.total()
    rows = [[who, kind, f"{count:,}"] for (who, kind), count in makers.items() if count]
    parts += ["## Who labelled what", table(["Who", "Kind", "Rows"], rows)]
    checked = (status["audit"] or {}).get("answers", 0)
    parts.append(
        f"Of people's answers, {goal.get('blind_answers', checked):,} were blind checks, and {status['unusable']:,} "
        f"marked a row as not usable, which leaves it empty. Open disagreements: {status['disagreements']:,}."
    )
    if status["incomplete"]:
        parts.append(
            f"{status['incomplete']:,} of their answers predate a label, and may lack it. Those do not count as right, "
            "and were sampled like the model's rows."
        )
    parts += [escaped(wording.source_sentence(name, source)) for name, source in status["sources"].items()]
    if status["sources"] and status["unusable"]:
        parts.append("An outside source's label for a row that is not usable counts as wrong.")
    features = [] if status["encoder"] == "none" else [f"The model's features: {escaped(status['encoder'])}."]
    method = METHOD if unanswered(file).any() else "People answered every row."
    return "\n\n".join([*parts, "## Method", method, *features]) + "\n"


def heading(file: ProjectFile) -> list[str]:
    return [TITLE, f"Project {escaped(file.folder.resolve().name)}, {date.today()}, fewlabel {version('fewlabel')}."]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escaped(text: str) -> str:
    return MARKUP.sub(lambda mark: "\\" + mark[0], text)
