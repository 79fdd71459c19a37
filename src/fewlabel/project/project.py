"""A labelling job that lasts: everything that the command line does."""

import getpass
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from fewlabel.encoders import load_encoder
from fewlabel.errors import FewlabelError, NeedsLabelsError, listing
from fewlabel.progress import log
from fewlabel.project import advice, asking, auditing, calibrating, distilling, exporting, intake, wording
from fewlabel.project.answers import Spelling, answer_events, clean_name, find_positions, read_answers
from fewlabel.project.comparing import Terms
from fewlabel.project.predictor import Predictor
from fewlabel.project.tables import Table
from fewlabel.project.workspace import Workspace
from fewlabel.sources import Source, read
from fewlabel.sources.images import drop_unreadable
from fewlabel.sources.label_studio import ANNOTATIONS, annotations
from fewlabel.sources.layout import choose_layout
from fewlabel.store.ledger import PERSON, Event
from fewlabel.store.project_file import FILE_NAME
from fewlabel.summaries import summary_html

Place = str | PathLike[str]


class Project:
    """A folder that holds items and their labels. Any number of processes may use it at once.

    `who` is the name that goes into the log with each change; it defaults to the login name. If `partial`, the model
    uses the items that are encoded so far, and does not wait for the rest.
    """

    def __init__(self, path: Place, who: str | None = None, *, partial: bool = False) -> None:
        self.workspace = Workspace(Path(path), partial)
        self.who = _name_of(who)

    @classmethod
    def create(
        cls,
        path: Place,
        source: Any,
        *,
        text: str | Sequence[str] = (),
        columns: str | Sequence[str] = (),
        id: str | None = None,
        label: str | None = None,
        classes: Sequence[str] = (),
        encoder: str | None = None,
        image_side: int | None = None,
        task: str = "classification",
        head: str = "auto",
        strategy: str = "auto",
        seed: int = 0,
        who: str | None = None,
        encode: bool = True,
    ) -> "Project":
        """Make a project from a file, a folder of images, a data frame, or a list of texts or records."""
        text, columns = ([names] if isinstance(names, str) else list(names) for names in (text, columns))
        rows = read(source, [*text, *columns, *filter(None, (id, label))])
        if encode and rows.kind == "images":
            drop_unreadable(rows)
        layout = choose_layout(rows, text, columns, id, label)
        _report_notes(rows)
        log.info(f"{len(rows.rows):,} items. Learning from {layout}.")
        settings = {"task": task, "head": head, "strategy": strategy, "seed": seed, "comparison": None}
        wishes = {name: value for name, value in (("name", encoder and str(encoder)), ("side", image_side)) if value}
        loaded = intake.create(Path(path), rows, layout, wishes, settings, classes, _name_of(who))
        project = cls(path, who)
        if loaded:
            project.workspace.encoder = loaded
        if encode:
            project.workspace.encode()
        return project

    @classmethod
    def compare(
        cls,
        path: Place,
        source: Any,
        candidates: Sequence[str],
        *,
        text: str | Sequence[str] = (),
        id: str | None = None,
        confidence: float = 0.95,
        tolerance: float = 0.01,
    ) -> "Project":
        """Make a project that finds the most accurate column of predicted labels. `status` gives the verdict."""
        rows = read(source, candidates)
        terms = Terms(candidates, confidence, tolerance).checked(rows)
        layout = choose_layout(rows, [text] if isinstance(text, str) else text, (), id, hidden=terms.candidates)
        _report_notes(rows)
        settings = {
            "task": "classification",
            "head": "auto",
            "strategy": "auto",
            "seed": 0,
            "comparison": asdict(terms),
        }
        intake.create(Path(path), rows, layout, {}, settings, terms.classes(rows), _name_of(None))
        return cls(path)

    @classmethod
    def for_source(cls, source: Path, path: Path | None = None, **options: Any) -> "Project":
        """Open `source` if it is a project, or else the project for it, which is made on first use but not encoded."""
        given = {name: value for name, value in options.items() if value}
        if (source / FILE_NAME).exists():
            if given:
                raise FewlabelError(f"{source} is already a project, so --{next(iter(given))} cannot apply to it.")
            return cls(source)
        path = path or Path(f"{source.resolve().stem}.fewlabel")
        if given or not (path / FILE_NAME).exists():
            return cls.create(path, source, **given, encode=False)
        project = cls(path)
        intake.catch_up(project.workspace.file, path, read(source, project.workspace.layout.columns), project.who)
        return project

    def acting_as(self, who: str) -> "Project":
        """The same open project, with changes logged under another name."""
        other = copy(self)
        other.who = _name_of(who)
        return other

    def add(self, source: Any) -> int:
        """Add more items of the same kind, and return how many were new."""
        workspace = self.workspace
        rows = read(source, workspace.layout.columns)
        if rows.kind == "images":
            drop_unreadable(rows)
        _report_notes(rows)
        if rows.kind == workspace.layout.kind == "features" and rows.rows:
            workspace.encoder.encode([0], rows.path)  # the wrong width must be refused before anything is stored
        added = intake.add(workspace.file, workspace.folder, rows, workspace.layout, self.who)
        workspace.encode()
        return added

    def relocate(self, source: Place | None = None, *, encoder: str | None = None) -> None:
        """Say where a moved source or encoder is now. It must be the same one."""
        workspace = self.workspace
        if source is not None:
            intake.relocate(workspace.file, workspace.folder, read(source))
        if encoder is not None:
            workspace.encoder = load_encoder(workspace.layout, workspace.settings["encoder"] | {"name": encoder})
            workspace.file.configure(encoder=workspace.encoder.spec)

    def ask(
        self, count: int = 10, output: Place | None = None, *, again: bool = False, below: float | None = None
    ) -> Table:
        """The next items to label, each with its id and the model's suggestion. They stay reserved for a day.

        `again` first takes back this person's unanswered items. `below` asks for the items that an export at that
        accuracy leaves empty.
        """
        self._prepare_handout(count, output, again)
        if comparison := self.workspace.comparison:
            positions = self.workspace.log.hand_out(
                comparison.next_items(), self.who, "compare", asking.HOLD_SECONDS, count
            )
            return self._deliver(positions, output)
        if below is None:
            positions = asking.choose(self.workspace, count, self.who)
        else:
            positions = asking.choose_uncertified(self.workspace, count, self.who, below)
        return self._deliver(positions, output, suggestion=asking.suggestions(self.workspace, positions))

    def audit(self, count: int = 100, output: Place | None = None, *, again: bool = False, new: bool = False) -> Table:
        """A random sample of the items that the model would label, with no suggestion. Answer it with `tell`.

        It continues the last audit, unless `new` is set or the labels have grown by a fifth since.
        """
        self._prepare_handout(count, output, again)
        action = auditing.open_audit(self.workspace, self.who, new)
        return self._deliver(auditing.hand_out(self.workspace, action, count, self.who, asking.HOLD_SECONDS), output)

    def likely_mistakes(self, count: int = 20, output: Place | None = None) -> Table:
        """People's labels that the model doubts most, each judged without that label. Correct them with `tell`."""
        self.workspace.require_classes("The list of likely mistakes")
        self._prepare_handout(count, output, again=False)
        table = asking.mistake_table(self.workspace, count)
        if output is not None:
            table.write(output)
        return table

    def tell(
        self,
        ids: Iterable[object],
        labels: Iterable[object],
        *,
        source: str = PERSON,
        how: str | None = None,
        token: str | None = None,
    ) -> int:
        """Record answers, all or none, and return how many were new. An empty label leaves its item open.

        A `source` other than "person" marks answers from a script or a language model. A call with a `token` that
        has been used before is ignored, so it is safe to repeat.
        """
        ids, labels, source = _as_list(ids), _as_list(labels), clean_name(source)
        if len(ids) != len(labels):
            raise FewlabelError(f"Got {len(ids)} ids but {len(labels)} labels. Give one label an id.")
        if source.casefold() in ("", "model"):
            raise FewlabelError("Give the source another name: `model` marks the labels that fewlabel itself makes.")
        events = self.workspace.log
        with events.changing():
            ledger, out = events.ledger(), events.handed_out()
            positions = find_positions(self.workspace.items, ids)
            ways = {} if how else events.ways_chosen()
            answers = [
                event._replace(how=how or ways.get(event.item or 0, "import"))
                for event in answer_events(self.workspace.settings["task"], ledger.classes, positions, labels)
            ]
            events.release(position for position in positions if out.get(position, [None])[0] == self.who)
            # Telling a file again, or an export, must not count as new labels. A second look always counts.
            kept = {item for item, count in Counter(positions).items() if count > 1 or how == "review"}
            answers = [event for event in answers if event.item in kept or not ledger.has(event, self.who, source)]
            if answers:
                events.append(answers, self.who, source, token)
        if new := [name for name in self.classes if name not in ledger.classes]:
            log.info(f"New classes: {listing(new)}.")
        return len(answers)

    def tell_file(self, answers: Any, *, source: str = PERSON) -> int:
        """Record the answers in the `id` and `label` columns of a file or a data frame."""
        rows = read(answers, ("id", "label"))
        if rows.is_label_studio and rows.find(ANNOTATIONS) and source == PERSON:  # it says who gave each answer
            given = [
                (id, one)
                for id, cell in zip(rows.cells("id"), rows.cells(ANNOTATIONS), strict=True)
                for one in annotations(cell)
            ]
            with self.workspace.log.changing():
                return sum(self.acting_as(one.who).tell([id], [one.label], token=f"{id} {one}") for id, one in given)
        ids, labels, left_out = read_answers(rows)
        _report_notes(rows)
        if left_out:
            log.warning(
                f"Left out {left_out:,} rows whose label_source is not a person. "
                "To confirm or correct such a row, set its label_source to person."
            )
        return self.tell(ids, labels, source=source)

    def mark_unusable(self, ids: Iterable[object], *, how: str | None = None, token: str | None = None) -> None:
        """Set items aside for good: they get no label, and teach the model nothing."""
        self._record([Event("unusable", position, how=how) for position in self._positions(ids)], token)

    def skip(self, ids: Iterable[object], *, token: str | None = None) -> None:
        """Put items off for an hour."""
        with self.workspace.log.changing():
            self._record([Event("skip", position) for position in self._positions(ids)], token)
            self.workspace.log.hand_out(self._positions(ids), self.who, "skip", 3600)

    def add_class(self, name: str, *, token: str | None = None) -> None:
        self.workspace.require_classes("Adding a class")
        with self.workspace.log.changing():
            self._record([Event("add_class", value=Spelling(self.classes).of([_required(name)])[0])], token)

    def rename_class(self, old: str, new: str, *, token: str | None = None) -> None:
        """Renaming a class to an existing one merges the two."""
        with self.workspace.log.changing():
            old = self._known_class(old)
            others = Spelling(name for name in self.classes if name != old)
            self._record([Event("rename", value=others.of([_required(new)])[0], previous=old)], token)

    def delete_class(self, name: str, *, token: str | None = None) -> None:
        """Its items become unlabelled. Undo brings their labels back."""
        with self.workspace.log.changing():
            self._record([Event("delete_class", previous=self._known_class(name))], token)

    def undo(self, action: int | None = None, *, token: str | None = None) -> None:
        """Take back one action: by default this person's latest. The log keeps both it and the undo."""
        with self.workspace.log.changing():
            action = action or self.workspace.log.last_undoable(self.who)
            if action is None or not self.workspace.log.entries(action=action, limit=1):
                raise FewlabelError(f"There is nothing by {self.who} to undo.")
            self._record([Event("undo", value=str(action))], token)

    @property
    def classes(self) -> list[str]:
        return list(self.workspace.log.ledger().classes)

    @property
    def labels(self) -> dict[str, str]:
        """The labels that people gave, by id."""
        answers = self.workspace.log.ledger().answers
        return {
            item.id: label for item in self.workspace.items.at(list(answers)) if (label := answers[item.position].label)
        }

    def history(self, id: object = None, *, limit: int = -1, offset: int = 0) -> list[dict[str, Any]]:
        """What was done to one item, or in the whole project, newest first."""
        position = None if id is None else self._positions([id])[0]
        entries = self.workspace.log.entries(item=position, limit=limit, offset=offset)
        items = self.workspace.items.at([entry.event.item for entry in entries if entry.event.item is not None])
        ids = {item.position: item.id for item in items}
        return [
            {"id": ids.get(event.item), **{k: v for k, v in event._asdict().items() if k != "item"}}  # type: ignore[arg-type]
            | dict(zip(("action", "at", "who", "source", "undone"), about, strict=True))
            for *about, event in entries
        ]

    def status(self) -> dict[str, Any]:
        """Counts, the latest audit and advice, as plain values. It fits no model, so it is quick."""
        workspace, ledger = self.workspace, self.workspace.log.ledger()
        counts = Counter(answer.label for answer in ledger.answers.values())
        status: dict[str, Any] = {
            "items": len(workspace.items),
            "labelled": len(ledger.answers) - counts[None],
            "classes": list(ledger.classes),
            "labels_by_class": {name: counts[name] for name in ledger.classes},
            "labelled_by_outside_sources": len(ledger.outside.keys() - ledger.answers.keys()),
            "unusable": counts[None],
            "handed_out": len(workspace.log.handed_out()),
            "disagreements": len(ledger.disagreements()),
            "task": workspace.settings["task"],
            "kind": workspace.layout.kind,
            "columns": workspace.layout.columns,
            "encoder": workspace.settings["encoder"]["name"],
            "audit": auditing.report(workspace),
        }
        if workspace.comparison:
            status["comparison"] = workspace.comparison.report()
        return status | {"advice": advice.advise(workspace, status)}

    def certificate(self, accuracy: float = 0.95) -> dict[str, Any]:
        """How many items an export at this accuracy would cover, and whether more audit answers would help."""
        return auditing.certified(self.workspace, accuracy)[2]

    def export(self, output: Place | None = None, *, accuracy: float | None = None) -> Table:
        """Every source row and column, plus id, label, label_source and confidence.

        With `accuracy`, the audited model labels only as many items as it provably gets right at that rate.
        """
        if output is not None:
            asking.check_table_output(self.workspace, Path(output))
        if accuracy is None:
            readout, judged = exporting.judge_pool(self.workspace)
        else:
            readout, judged, summary = auditing.certified(self.workspace, accuracy)
            log.info(wording.certificate_sentence(summary))
        table = exporting.export_table(self.workspace, readout, judged)
        if output is not None:
            table.write(output)
        return table

    def calibration(self) -> dict[str, Any]:
        """The fitted temperature, and the calibration error and reliability bins before and after it."""
        self.workspace.require_classes("A reliability diagram")
        if not (report := calibrating.calibrate(self.workspace)):
            raise NeedsLabelsError("Calibration is measured on audit answers. Get some with: fewlabel audit PROJECT")
        return report

    def predictor(self) -> Predictor:
        """The model as it is now, ready for raw input."""
        workspace = self.workspace
        return Predictor(
            workspace.layout, workspace.encoder, workspace.trained().model, calibrating.calibrated_readout(workspace)
        )

    def predict(self, source: Any) -> Table:
        return self.predictor().predict(source)

    def save_model(self, path: Place, *, dense: bool = False) -> float:
        """Save the model, and return the share of a held-back sample on which it agrees with the project's.

        `dense` saves one dense layer that imitates the model, as safetensors and beside that as ONNX.
        """
        asking.check_output(self.workspace, Path(path))
        if not dense:
            self.predictor().save(path)
            return 1.0
        self.workspace.require_classes("--dense")
        return distilling.save_dense(self.predictor(), self.workspace.pool(), Path(path))

    def __repr__(self) -> str:
        status = self.status()
        return f"<Project {self.workspace.folder}: {status['labelled']:,} of {status['items']:,} items labelled>"

    def _repr_html_(self) -> str:
        status = self.status()
        notes = [wording.audit_sentence(status["audit"])] if status["audit"] else []
        return summary_html(repr(self)[1:-1], status["labels_by_class"], [*notes, status["advice"]["reason"]])

    def _prepare_handout(self, count: int, output: Place | None, again: bool) -> None:
        asking.check_count(count)
        if output is not None:
            asking.check_table_output(self.workspace, Path(output))
        if again:
            out = self.workspace.log.handed_out()
            self.workspace.log.release(item for item, (holder, _) in out.items() if holder == self.who)

    def _deliver(self, positions: list[int], output: Place | None, **extra: Sequence[Any]) -> Table:
        try:
            table = asking.question_table(self.workspace, positions, **extra)
            if output is not None:
                table.write(output)
        except BaseException:
            self.workspace.log.release(positions)
            raise
        if not positions:
            if self.workspace.comparison:
                log.info(self.workspace.comparison.report()["sentence"])
            waiting = len(self.workspace.log.handed_out())
            hint = f" {waiting:,} are handed out and unanswered; pass --again to get yours back." if waiting else ""
            log.warning(f"There are no items left to ask about.{hint}")
        return table

    def _record(self, events: list[Event], token: str | None) -> None:
        if events:
            self.workspace.log.append(events, self.who, token=token)

    def _positions(self, ids: Iterable[object]) -> list[int]:
        return find_positions(self.workspace.items, _as_list(ids))

    def _known_class(self, name: str) -> str:
        if self.workspace.comparison:
            raise FewlabelError("A comparison's classes are those in its candidates' columns, and cannot change.")
        if (known := Spelling(self.classes).find(name)) is None:
            raise FewlabelError(f"There is no class {name!r}. The classes are {listing(self.classes, 20)}.")
        return known


def _as_list(values: Any) -> list[object]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _required(name: str) -> str:
    if not clean_name(name):
        raise FewlabelError("A class needs a name.")
    return name


def _name_of(who: str | None) -> str:
    with suppress(OSError, KeyError):  # some containers have no login name
        return clean_name(who) or getpass.getuser()
    return "anonymous"


def _report_notes(source: Source) -> None:
    for note in source.notes:
        log.warning(note)
