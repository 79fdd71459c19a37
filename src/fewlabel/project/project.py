"""A labelling job that lasts: everything that the command line does."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from fewlabel.encoders import load_encoder
from fewlabel.errors import FewlabelError, NeedsLabelsError, StorageError, counted
from fewlabel.progress import log
from fewlabel.project import (
    asking,
    auditing,
    calibrating,
    distilling,
    exporting,
    intake,
    overwriting,
    relocating,
    wording,
)
from fewlabel.project.answers.names import name_of
from fewlabel.project.comparing import Terms
from fewlabel.project.logbook import Logbook, Place
from fewlabel.project.predictor import Predictor
from fewlabel.project.status import status_of
from fewlabel.project.tables import Table
from fewlabel.sources import READERS, read
from fewlabel.sources.added import unguarded
from fewlabel.sources.base import as_text
from fewlabel.sources.images import drop_unreadable
from fewlabel.sources.layout import choose_layout
from fewlabel.sources.writing import writer_for
from fewlabel.store.project_file import FILE_NAME
from fewlabel.store.sheets import BATCH, EXPORT, PREDICTIONS
from fewlabel.summaries import summary_html


class Project(Logbook):
    """A folder that holds items and their labels. Any number of processes may use it at once.

    `who` is the name that goes into the log with each change; it defaults to the login name. If `partial`, the model
    uses the items that are encoded so far, and does not wait for the rest.
    """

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
        rows = unguarded(read(source, [*text, *columns, *filter(None, (id, label))]))
        rows = rows.without_blank_rows() if id else rows  # With no id, a row is known by its place, so all stay.
        if encode and rows.kind == "images":
            drop_unreadable(rows)
        layout = choose_layout(rows, text, columns, id, label)
        rows.report_notes()
        log.info(f"{counted(len(rows.rows), 'item')}. Learning from {layout}.")
        settings = {"task": task, "head": head, "strategy": strategy, "seed": seed, "comparison": None}
        wishes = {name: value for name, value in (("name", encoder and str(encoder)), ("side", image_side)) if value}
        loaded = intake.create(Path(path), rows, layout, wishes, settings, classes, name_of(who))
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
        rows = rows.without_blank_rows() if id else rows
        terms = Terms(candidates, confidence, tolerance).checked(rows)
        layout = choose_layout(rows, [text] if isinstance(text, str) else text, (), id, hidden=terms.candidates)
        rows.report_notes()
        method = {"task": "classification", "head": "auto", "strategy": "auto", "seed": 0}
        settings = method | {"comparison": asdict(terms)}
        intake.create(Path(path), rows, layout, {}, settings, terms.classes(rows), name_of(None))
        return cls(path)

    @classmethod
    def for_source(cls, source: Path, path: Path | None = None, **options: Any) -> "Project":
        """Open `source` if it is a project, or else the project for it, which is made on first use but not encoded."""
        given = {name: value for name, value in options.items() if value}
        if (source / FILE_NAME).exists():
            if given:
                raise FewlabelError(f"{source} is already a project, so --{next(iter(given))} cannot apply to it.")
            return cls(source)
        path = path or default_folder(source)
        if given or not (path / FILE_NAME).exists():
            return cls.create(path, source, **given, encode=False)
        project = cls(path)
        project.workspace.notice_labelled_pictures()
        rows = unguarded(read(source, project.workspace.layout.columns))
        intake.catch_up(project.workspace.file, path, rows, project.who)
        return project

    def add(self, source: Any, *, label: str | None = None) -> int:
        """Add more items of the same kind, and return how many were new.

        A source that has grown gives only its new rows, and the labels that were filled in since. `label` names their
        column, if it is not the one that the project was made with.
        """
        workspace = self.workspace
        rows = unguarded(read(source, workspace.layout.columns))
        if rows.kind == "images":
            drop_unreadable(rows)
        rows.report_notes()
        if rows.kind == workspace.layout.kind == "features" and rows.rows:
            workspace.encoder.encode([0], rows.path)  # the wrong width must be refused before anything is stored
        replaced = workspace.notice_pictures()
        added = intake.add(workspace.file, workspace.folder, rows, self.who, label)
        workspace.encode()
        return added + replaced

    def relocate(self, source: Place | None = None, *, encoder: str | None = None, edited: bool = False) -> None:
        """Say where a moved source or encoder is now. It must be the same one.

        With `edited`, a picture that was resized or saved again counts as the same, if it still looks the same.
        """
        workspace = self.workspace
        if source is not None:
            relocating.relocate(workspace.file, workspace.folder, read(source), edited)
        if encoder is not None:
            workspace.encoder = load_encoder(workspace.layout, workspace.settings["encoder"] | {"name": encoder})
            workspace.file.configure(encoder=workspace.encoder.spec)
            workspace.settings = workspace.file.settings()

    def ask(
        self, count: int = 10, output: Place | None = None, *, again: bool = False, below: float | None = None
    ) -> Table:
        """The next items to label, each with its id and the model's suggestion. They stay reserved for a day.

        `again` first takes back this person's unanswered items. `below` asks for the items that an export at that
        accuracy leaves empty.
        """
        self._prepare_handout(count, output, again)
        if comparison := self.workspace.comparison:
            positions = self.workspace.handouts.hand_out(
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
        positions, columns = asking.doubts(self.workspace, count)
        return self._batch(positions, output, **columns)

    def disagreements(self, output: Place | None = None) -> Table:
        """The items on which people disagree, with each person's answer. Settle them with `tell_file`."""
        self._prepare_output(output)
        positions, columns = asking.disputes(self.workspace)
        return self._batch(positions, output, **columns)

    def status(self) -> dict[str, Any]:
        """Counts, the latest audit and advice, as plain values. It fits no model, so it is quick."""
        self.workspace.notice_labelled_pictures()
        return status_of(self.workspace)

    def certificate(self, accuracy: float = 0.95) -> dict[str, Any]:
        """How many items an export at this accuracy would cover, and whether more audit answers would help."""
        self.workspace.notice_pictures()
        return auditing.certified(self.workspace, accuracy)[2]

    def export(self, output: Place | None = None, *, accuracy: float | None = None) -> Table:
        """Every source row and column, plus id, label, label_source and confidence.

        With `accuracy`, the audited model labels only as many items as it provably gets right at that rate.
        """
        self._prepare_output(output)
        exporting.warn_of_changed_features(self.workspace)
        if accuracy is None:
            readout, judged = exporting.judge_pool(self.workspace)
        else:
            readout, judged, summary = auditing.certified(self.workspace, accuracy)
            log.info(wording.certificate_sentence(summary))
        export, number = exporting.export_of(self.workspace, readout, judged), None
        with suppress(StorageError):  # A read-only project must still export.
            number = self.workspace.file.sheets.save_export(export)
        return self._written(exporting.export_table(self.workspace, export), output, EXPORT, number)

    def calibration(self) -> dict[str, Any]:
        """The fitted temperature, and the calibration error and reliability bins before and after it."""
        self.workspace.require_classes("A reliability diagram")
        if not (report := calibrating.calibrate(self.workspace)):
            raise NeedsLabelsError("Calibration is measured on audit answers. Get some with: fewlabel audit PROJECT")
        return report

    def predictor(self) -> Predictor:
        """The model as it is now, ready for raw input."""
        workspace = self.workspace
        workspace.notice_labelled_pictures()
        return Predictor(
            workspace.layout, workspace.encoder, workspace.trained().model, calibrating.calibrated_readout(workspace)
        )

    def predict(self, source: Any) -> Table:
        return self._written(self.predictor().predict(source), None, PREDICTIONS)

    def save_model(self, path: Place, *, dense: bool = False) -> float:
        """Save the model, and return the share of a held-back sample on which it agrees with the project's.

        `dense` saves one dense layer that imitates the model, as safetensors and beside that as ONNX.
        """
        overwriting.spare_own_files(self.workspace, Path(path))
        if Path(path).suffix.lower() in READERS:
            overwriting.spare_work(self.workspace, self.who, Path(path))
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

    def _prepare_output(self, output: Place | None) -> None:
        """Refuse a file that cannot be written before the work is done, and not after it."""
        self.workspace.notice_pictures()
        if output is not None:
            writer_for(Path(output))
            overwriting.spare_work(self.workspace, self.who, Path(output))

    def _prepare_handout(self, count: int, output: Place | None, again: bool) -> None:
        asking.check_count(count)
        self._prepare_output(output)
        if again:
            self.workspace.handouts.release_from(self.who)

    def _written(self, table: Table, output: Place | None, kind: str, origin: int | None = None) -> Table:
        table = replace(table, guard=partial(overwriting.writing, self.workspace, self.who, kind, origin))
        if output is not None:
            table.write(output)
        return table

    def _batch(self, positions: list[int], output: Place | None, **extra: Sequence[Any]) -> Table:
        table, number = asking.question_table(self.workspace, positions, **extra), None
        suggestions = dict(zip(positions, map(as_text, extra.get("suggestion", [""] * len(positions))), strict=True))
        with suppress(StorageError):  # A read-only project can still list its likely mistakes.
            number = self.workspace.file.sheets.save_batch(self.workspace.log.revision, suggestions)
        return self._written(table, output, BATCH, number)

    def _deliver(self, positions: list[int], output: Place | None, **extra: Sequence[Any]) -> Table:
        try:
            is_suggested = any(cell is not None for cell in extra.get("suggestion", ()))
            self.workspace.handouts.note_suggested(positions, is_suggested)
            table = self._batch(positions, output, **extra)
        except BaseException:
            self.workspace.handouts.release(positions)
            raise
        if not positions:
            if self.workspace.comparison:
                log.info(self.workspace.comparison.report()["sentence"])
            waiting = len(self.workspace.handouts.out())
            hint = f" {waiting:,} are handed out and unanswered; pass --again to get yours back." if waiting else ""
            log.warning(f"There are no items left to ask about.{hint}")
        return table


def default_folder(source: Path) -> Path:
    return Path(f"{source.resolve().stem}.fewlabel")
