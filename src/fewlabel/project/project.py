"""A labelling job that is kept on disk, with everything that the command line can do to it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

from fewlabel.answers import calls, classes, history
from fewlabel.answers.annotations import has_annotations, tell_annotations
from fewlabel.answers.ids import find_positions
from fewlabel.answers.recording import asked_again, source_name
from fewlabel.answers.telling import tell_table
from fewlabel.arrays import as_list
from fewlabel.auditing import audits, findings, wording
from fewlabel.errors import FewlabelError, NeedsLabelsError, StorageError, check_one_label_each, counted
from fewlabel.export import distilling, labelled
from fewlabel.export.outputs import Outputs
from fewlabel.export.predicted import Predicted
from fewlabel.export.predictor import Predictor, refuse_lone_text
from fewlabel.export.report import write_report
from fewlabel.export.table import Table
from fewlabel.files import Place
from fewlabel.goals import GOALS, Goal, goal_in, goal_keywords, goal_stated, pursue
from fewlabel.media import choose_medium, medium_of
from fewlabel.media.view import View
from fewlabel.names import ANY_LABELS, name_of
from fewlabel.progress import log
from fewlabel.project import asking, intake, models, results
from fewlabel.project.status import status_of
from fewlabel.store import FILE_NAME, PERSON, Event, ProjectFile
from fewlabel.store.handouts import HOLD_SECONDS
from fewlabel.store.sheets import EXPORT, PREDICTIONS
from fewlabel.summaries import summary_html
from fewlabel.tables import ANSWERS, READERS, ColumnChoice, Reading, Source, paths_among, read
from fewlabel.tables.added import unguarded
from fewlabel.tables.folders.file_kinds import COMPRESSORS
from fewlabel.tables.reading import FLAGS
from fewlabel.tables.writing import writer_for
from fewlabel.tasks.base import Task
from fewlabel.training import Encoding, Trainer, final_fit
from fewlabel.training.added import Added

MOST_ASKED = 100_000


class Project:
    """A folder that holds items and their labels. Any number of processes may use it at once.

    `who` is the name that goes into the log with each change; it defaults to the login name. If `waits` is
    false, the model does not wait for the encoding, and uses the items that are encoded so far.
    """

    def __init__(self, path: Place, who: str | None = None, *, waits: bool = True) -> None:
        self.folder, self.who = Path(path), name_of(who)
        self.file = ProjectFile(self.folder / FILE_NAME)
        self.medium, self._goal = medium_of(self.file), goal_in(self.file.settings())
        view = View(self.medium, self.file.setting("encoder"))
        self.encoding = Encoding(self.file, view, self.goal.refusals.get("model"))
        self.trainer = Trainer(self.file, self.encoding, waits)

    @classmethod
    def create(
        cls,
        path: Place,
        source: Any,
        *,
        text: str | Sequence[str] = (),
        columns: str | Sequence[str] = (),
        categories: str | Sequence[str] = (),
        image: str | None = None,
        id: str | None = None,
        label: str | None = None,
        predicted: str | Sequence[str] | None = (),
        predicted_confidence: str | Sequence[str] | None = (),
        classes: Sequence[str] = (),
        encoder: str | None = None,
        image_side: int | None = None,
        task: str | None = None,
        head: str = "auto",
        strategy: str = "auto",
        seed: int = 0,
        who: str | None = None,
        encode: bool = True,
        **terms: Any,
    ) -> Self:
        """Make a project from a file or several, a folder, a data frame, or a list of texts or records.

        The `task` is "classification", unless the labels come as lists. A goal is named as in `set_goal`.
        Where a file could mean two things, the flags of `Reading` settle it.
        """
        flags = {name: terms.pop(name) for name in FLAGS if name in terms}
        if unknown := terms.keys() - goal_keywords().keys():
            raise TypeError(f"Project.create() got an unexpected keyword argument {min(unknown)!r}")
        text, columns, categories, goal = as_list(text), as_list(columns), as_list(categories), goal_stated(terms)
        outside = as_list(predicted or ()), as_list(predicted_confidence or ())
        expected = [*text, *columns, *categories, *goal.columns, *outside[0], *filter(None, (image, id, label))]
        rows = unguarded(read(source, Reading(expected, **flags)))
        rows = rows.without_blank_rows() if id else rows  # Without ids, dropping a row would renumber the rest.
        if encode:
            rows = rows.without_unreadable()
        classes = [*classes, *goal.prepare(rows)]
        medium = choose_medium(ColumnChoice(rows, text, columns, id, label, goal.columns, image, categories, *outside))
        rows.report_notes()
        if goal.has_model:
            log.info(f"{counted(len(rows.rows), 'item')}. Learning from {medium}.")
        settings: dict[str, Any] = {"task": task, "head": head, "strategy": strategy, "seed": seed, "classes": classes}
        settings[intake.ENCODER_OPTIONS] = _encoder_options(encoder, image_side)
        loaded = intake.create(Path(path), rows, medium, settings, goal, name_of(who))
        project = cls(path, who)
        if loaded:
            project.encoding.view = View(medium, loaded.spec, loaded)
        if encode and goal.has_model:
            project.encoding.finish()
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
        **flags: Any,
    ) -> Self:
        """Make a project that finds the most accurate column of predicted labels. `status` gives the verdict."""
        terms = {"candidates": candidates, "confidence": confidence, "tolerance": tolerance}
        return cls.create(path, source, text=text, id=id, comparison=terms, **flags)

    @classmethod
    def for_source(cls, source: Path | Sequence[Path], path: Path | None = None, **options: Any) -> Self:
        """Open `source` if it is a project. Otherwise open its project, which is made on first use but not encoded."""
        given = {name: value for name, value in options.items() if value or (name in FLAGS and value is not None)}
        terms = {name: options[name] for name in goal_keywords() if options.get(name) is not None}
        given = {name: value for name, value in given.items() if name not in (*terms, "task")}
        project = cls._for_source(source, path, given, terms | {"task": options.get("task")})
        if terms:
            project.set_goal(**terms)
        return project

    @classmethod
    def _for_source(
        cls, source: Path | Sequence[Path], path: Path | None, given: dict[str, Any], terms: dict[str, Any]
    ) -> Self:
        first, *others = paths_among(source)
        if (first / FILE_NAME).exists():
            if given or others:
                extra = f"--{next(iter(given)).replace('_', '-')}" if given else others[0]
                raise FewlabelError(f"{first} is already a project, so {extra} cannot apply to it.")
            return cls(first).with_task(terms["task"])
        path = path or default_folder(first)
        if given or not (path / FILE_NAME).exists():
            return cls.create(path, source, **given, **terms, encode=False)
        project = cls(path).with_task(terms["task"])
        project._notice_labelled()
        intake.catch_up(project.file, project._read(source, {}), project.who)
        return project

    def acting_as(self, who: str) -> Self:
        """Return the same open project, with changes logged under another name."""
        other = copy(self)
        other.who = name_of(who)
        return other

    def close(self) -> None:
        self.file.database.close()

    # The task and the goal.

    @property
    def task(self) -> Task:
        return self.file.task

    def set_task(self, task: str) -> None:
        """Change from one label an item to "multilabel". The answers stay, and a class such as a;b is split."""
        intake.change_task(self.file, task, self.who)

    def with_task(self, task: str | None) -> Self:
        if task:
            self.set_task(task)
        return self

    @property
    def goal(self) -> Goal:
        """The goal as the project has it now, since another process may have changed it."""
        now = goal_in({name: self.file.setting(name) for name in GOALS})
        if (now.name, now.terms) != (self._goal.name, self._goal.terms):
            self._goal = now
        return self._goal

    def set_goal(
        self,
        *,
        accuracy: float | None = None,
        shares: float | None = None,
        find: object = None,
        recall: float | None = None,
        about: str | None = None,
        known: Iterable[object] | None = None,
    ) -> None:
        """Say what `ask` works towards: the share of the file that must be right, the margin for each class's share,
        or a class to `find`, until the `recall` is proven, by default 0.95.

        A search may start from words `about` the class, and from `known` items of it, each named by its id or by a
        whole cell, such as a title. With no keyword, the goal is cleared. All answers so far count for the new goal.
        """
        self.goal.permit("change goal")
        terms = {"accuracy": accuracy, "shares": shares, "find": find, "recall": recall, "about": about, "known": known}
        if find is None and accuracy is None and shares is None and any(one is not None for one in terms.values()):
            terms["find"] = self.file.sought
        pursue(self.file, goal_stated(terms), self.who)

    # The items.

    def add(self, source: Any, *, label: str | None = None, **flags: Any) -> int:
        """Add more items of the same kind, and return how many were new.

        A source that has grown gives only its new rows, and the labels that were filled in since. `label` names their
        column, if it is not the one that the project was made with. `flags` say how to read the file, as in `create`.
        """
        rows = self._read(source, flags).without_unreadable()
        rows.report_notes()
        replaced = self._notice_all()
        added = intake.add(self.file, rows, self.who, label)
        self.encoding.finish()
        if added:
            (batches := Added(self.file)).judge(self.encoding)
            if drift := batches.report():
                log.warning(drift["sentence"])
        return added + replaced

    def relocate(self, source: Place | None = None, *, encoder: str | None = None, edited: bool = False) -> None:
        """Tell the project where its source or its encoder has moved to. The content must be the same.

        With `edited`, a picture that was resized or saved again counts as the same, if it still looks the same.
        """
        if source is not None:
            self.medium.relocate(self.file, read(source, Reading(files=self.medium.files)), edited)
        if encoder is not None:
            self.file.configure(encoder=self.medium.relocated(self.encoding.view.spec, str(encoder)).spec)

    def reencode(self, encoder: str | None = None, *, image_side: int | None = None) -> None:
        """Make new features with this encoder, or with today's default. The labels and the audits stay."""
        self.goal.permit("model")
        self._notice_all()
        places = [self.medium.locate(self.file, origin) for origin in self.file.items.origins()]
        contents = self.file.items.contents(range(len(self.file.items)))
        self.encoding.replace(self.medium.new_encoder(places[0], contents, _encoder_options(encoder, image_side)))
        Added(self.file).judge(self.encoding)

    def positions(self, ids: Iterable[object]) -> list[int]:
        return find_positions(self.file, as_list(ids))

    # Questions.

    def ask(
        self, count: int = 10, output: Place | None = None, *, again: bool = False, below: float | None = None
    ) -> Table:
        """Hand out the next items to label, each with its id and the model's suggestion. They stay reserved for a day.

        With a goal, they are what it needs next, and there are none once it is met. Blind checks have no suggestion.
        `again` first takes back this person's unanswered items. `below` asks for the items that an export at that
        accuracy leaves empty.
        """
        self._prepare_questions(count, output, again)
        if below is None or not self.goal.has_model:
            positions = asking.choose(self.goal, self.trainer, count, self.who, insists=again)
        else:
            positions = asking.choose_uncertified(self.trainer, count, self.who, below)
        extra = {} if self.goal.is_blind else asking.suggestions(self.goal, self.trainer, positions)
        extra |= asking.near_copies(self.goal, self.trainer, positions)
        return asking.reserved_batch(self.outputs, positions, extra, output)

    def audit(self, count: int = 100, output: Place | None = None, *, again: bool = False, new: bool = False) -> Table:
        """Hand out a random sample of the items that the model would label, with no suggestion. Answer it with `tell`.

        It continues the last audit, unless `new` is set, or there is no goal and you have grown the labels by a fifth.
        """
        self._prepare_questions(count, output, again)
        action = audits.open_audit(self.trainer, self.who, new, may_renew=not self.goal.runs_audits)
        positions = audits.hand_out(self.file, action, count, self.who, HOLD_SECONDS)
        return asking.reserved_batch(self.outputs, positions, {}, output)

    def likely_mistakes(self, count: int = 20, output: Place | None = None) -> Table:
        """List the labels by people and by outside sources that are least believable. Correct them with `tell`."""
        self.task.require_classes("The list of likely mistakes")
        self._prepare_questions(count, output, again=False)
        return asking.batch(self.outputs, *asking.doubts(self.trainer, count), output)

    def disagreements(self, output: Place | None = None) -> Table:
        """List the items on which people disagree, with each person's answer. Settle them with `tell_file`."""
        self._prepare_output(output)
        return asking.batch(self.outputs, *asking.disputes(self.file), output)

    # Answers.

    def tell(
        self,
        ids: Iterable[object],
        labels: Iterable[object],
        *,
        source: str = PERSON,
        how: str | None = None,
        token: str | None = None,
        seen: int | None = None,
        suggested: bool | None = None,
        names_at: int | None = None,
        chose_one: bool = False,
    ) -> int:
        """Record answers, all or none, and return how many were new. An empty label leaves its item open.

        With several labels an item, each answer is a list, and [] says that no label applies.

        A `source` other than "person" marks answers from a script or a language model. A call with a `token` that
        has been used before is ignored, so it is safe to repeat. `how`, `seen` and `suggested` are the answers'
        context in the log, which by default comes from the way in which each item was asked. `names_at` is the
        revision of the log whose class names the labels use. `chose_one` says that only one label could be given.
        """
        ids, labels = as_list(ids), as_list(labels)
        check_one_label_each(ids, labels)
        context = Event("label", source=source_name(source), how=how, seen=seen, suggested=suggested)
        context = context._replace(unseen=ANY_LABELS if chose_one else None)
        return calls.vote(self.file, self.noticed(ids), labels, context, self.who, token, names_at)

    def tell_file(self, answers: Any, *, source: str = PERSON, **flags: Any) -> int:
        """Record the answers in the `id` and `label` columns of a file or a data frame, and return how many were new.

        In a batch or an export, only the labels that were typed since the project last saw it are answers.
        """
        table, source = read(answers, replace(ANSWERS, **flags)), source_name(source)
        self._notice_all()
        if has_annotations(table) and source == PERSON:
            table.report_notes()
            return tell_annotations(self.file, table, self.who)
        return tell_table(self.file, table, self.who, source, self.outputs.present)

    def mark_unusable(
        self,
        ids: Iterable[object],
        *,
        how: str | None = None,
        token: str | None = None,
        seen: int | None = None,
        suggested: bool | None = None,
    ) -> None:
        """Set items aside for good: they get no label, and teach the model nothing."""
        context = Event("unusable", how=how, seen=seen, suggested=suggested)
        calls.vote(self.file, self.noticed(ids), None, context, self.who, token)

    def skip(self, ids: Iterable[object], *, token: str | None = None) -> None:
        """Keep items from being asked for an hour."""
        calls.skip(self.file, self.positions(ids), self.who, token)

    def add_class(self, name: str, *, token: str | None = None) -> None:
        self.task.require_classes("Adding a class")
        with self.file.log.changing():
            if events := classes.additions(self.file, [classes.required(name)]):
                self.file.log.append(events, self.who, token)
        if events and (note := asked_again(len(self.file.log.state().incomplete()))):
            log.info(f"Added {events[0].value!r}.{note}")

    def rename_class(self, old: str, new: str, *, token: str | None = None) -> None:
        """Rename a class, or merge it into an existing one. In an answer, the old name still means that class."""
        self.goal.guard_class(self.file, old, new)
        self.task.check_name(classes.required(new))
        with self.file.log.changing():
            self.file.log.append([classes.renaming(self.file.log.classes(), old, new)], self.who, token)

    def describe_class(self, name: str, text: str, examples: Iterable[str] = (), *, token: str | None = None) -> None:
        """Say what a class means, for people and for the model. This replaces its description and its examples."""
        with self.file.log.changing():
            event = classes.describing(self.file.log.classes(), name, text, as_list(examples))
            self.file.log.append([event], self.who, token)

    def delete_class(self, name: str, *, token: str | None = None) -> None:
        """Delete a class, which its items lose. Undo brings it back."""
        self.goal.guard_class(self.file, name, None)
        with self.file.log.changing():
            self.file.log.append([classes.deletion(self.file.log.classes(), name)], self.who, token)

    def undo(self, action: int | None = None, *, token: str | None = None) -> str:
        """Take back one action, by default this person's latest, and return a sentence that says what it was."""
        return history.undo(self.file.log, self.who, action, token)

    def redo(self, *, token: str | None = None) -> str:
        """Restore the action that this person took back last, and return a sentence that says what it was."""
        return history.redo(self.file.log, self.who, token)

    # Reports.

    @property
    def classes(self) -> list[str]:
        return self.file.log.classes().current()

    @property
    def labels(self) -> dict[str, Any]:
        """The labels that people gave, by id."""
        self._notice_labelled()
        answers, public = self.file.log.state().answers, self.task.public
        items = self.file.items.at(list(answers))
        return {item.id: public(label) for item in items if (label := answers[item.position].label)}

    def history(self, id: object = None, *, limit: int = -1, offset: int = 0) -> list[dict[str, Any]]:
        """List what was done to one item, or in the whole project, newest first."""
        return history.records(self.file, None if id is None else self.positions([id])[0], limit, offset)

    def status(self) -> dict[str, Any]:
        """Give the counts, the latest audit and advice, as plain values. It fits no model, so it is quick."""
        self._notice_labelled()
        return status_of(self.file, self.goal)

    def certificate(self, accuracy: float = 0.95) -> dict[str, Any]:
        """Say how many items an export at this accuracy would cover, and whether more audit answers would help."""
        self._notice_all()
        return findings.certified(self.file, accuracy)[2]

    def shares(self) -> dict[str, dict[str, float]]:
        """Give each class's share of the file, or the "mean" of its numbers. All intervals hold with 95% confidence."""
        self._notice_all()
        return results.shares(self.goal, self.file)

    def report(self) -> str:
        """Write the promise, the counts, who labelled what and the method, in Markdown.

        The goal must be met, unless it is a search.
        """
        self._notice_all()
        results.check_report(self.goal, self.file)
        return results.report(self.goal, self.trainer, results.present(self.goal, self.trainer))

    def calibration(self) -> dict[str, Any]:
        """Give the fitted temperature, and the calibration error and reliability bins before and after it."""
        self.task.require_classes("A reliability diagram")
        if findings.latest(self.file):
            *_, report = findings.calibrate(self.file, final_fit(self.trainer))
            if report:
                return report
        raise NeedsLabelsError("Calibration is measured on audit answers. Get some with: fewlabel audit PROJECT")

    def __repr__(self) -> str:
        status = self.status()
        return f"<Project {self.folder}: {status['labelled']:,} of {status['items']:,} items labelled>"

    def _repr_html_(self) -> str:
        status = self.status()
        notes = [wording.audit_sentence(self.task, status["audit"])] if status["audit"] and not status["goal"] else []
        return summary_html(repr(self)[1:-1], status["labels_by_class"], [*notes, status["advice"]["reason"]])

    # Results.

    def export(
        self, output: Place | None = None, *, accuracy: float | None = None, report: Place | None = None
    ) -> Table:
        """Give every source row and column, plus id, label, label_source and confidence.

        If a goal has proven an accuracy, this is the file that it has proven, and `report` names a file for the report.
        With `accuracy`, the audited model labels only as many items as it provably gets right at that rate.
        """
        self._prepare_output(output)
        self.medium.warn_before_export(self.file)
        if report is not None:
            self.outputs.spare_own_files(Path(report))
            results.check_report(self.goal, self.file, Path(report), accuracy)
        export = results.announced(self.goal, self.trainer, accuracy)
        number = None
        with suppress(StorageError):  # A read-only project must still export.
            number = self.file.sheets.save_export(export)
        table = labelled.export_table(self.file, export, self.medium.layout, self.goal.export_columns(self.trainer))
        table = self.outputs.deliver(table, output, EXPORT, number)
        if report is not None:
            write_report(Path(report), results.report(self.goal, self.trainer, export))
        return table

    def predictor(self) -> Predictor:
        """Return the model as it is now, ready for raw input."""
        self._notice_labelled()
        return models.predictor_of(self.trainer)

    def predict(self, source: Any, *, probabilities: bool = False, **flags: Any) -> Predicted:
        """Label new items, and mark the unfamiliar ones. `probabilities` adds a column for each class."""
        refuse_lone_text(source)
        table = self.predictor().predict(source, probabilities=probabilities, **self._flags_for(source, flags))
        return self.outputs.deliver(table, None, PREDICTIONS)

    def save_model(self, path: Place, *, dense: bool = False) -> float:
        """Save the model, and return the share of a held-back sample on which it agrees with the project's.

        `dense` saves one dense layer that imitates the model, as safetensors and beside that as ONNX.
        """
        self.outputs.spare_own_files(Path(path))
        if Path(path).suffix.lower() in READERS:
            self.outputs.spare_work(Path(path))
        if dense:
            self.task.require_classes("--dense")
        predictor = replace(self.predictor(), proof=models.last_proof(self.file, self.goal))
        if dense:
            return distilling.save_dense(predictor, self.trainer.pool(), Path(path))
        predictor.save(path)
        return 1.0

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.file, self.who, partial(results.present, self.goal, self.trainer))

    def noticed(self, ids: Iterable[object]) -> list[int]:
        """Return these items' positions, after checking whether their files were replaced."""
        positions = self.positions(ids)
        self.medium.notice_changes(self.file, positions)
        return positions

    def _read(self, source: Any, flags: dict[str, Any]) -> Source:
        return self.medium.read(source, self._flags_for(source, flags))

    def _flags_for(self, source: Any, flags: dict[str, Any]) -> dict[str, Any]:
        """A file that the project has read before is read in the same way again."""
        places, known = [path.resolve() for path in paths_among(source)[:1]], dict[str, Any]()
        for origin in self.file.items.origins():
            path = Path(origin.path or "")
            is_only_table = origin.flags.get("files") == "tables" and path.parent in places  # It stands for its folder.
            known = origin.flags if path in places or is_only_table else known
        return known | flags

    def _notice_all(self) -> int:
        return self.medium.notice_changes(self.file, range(len(self.file.items)) if self.trainer.waits else None)

    def _notice_labelled(self) -> None:
        """Check only the labelled items' files for changes. This is quick, and enough for reading people's labels."""
        state = self.file.log.state()
        self.medium.notice_changes(self.file, chain(state.answers, state.outside, state.replaced))

    def _prepare_output(self, output: Place | None) -> None:
        """Check for changed items and that the output can be written, so that no work is done in vain."""
        self._notice_all()
        if output is not None:
            writer_for(Path(output))
            self.outputs.spare_work(Path(output))

    def _prepare_questions(self, count: int, output: Place | None, again: bool) -> None:
        if not 1 <= count <= MOST_ASKED:
            raise FewlabelError(f"Ask for between 1 and {MOST_ASKED:,} items at a time, not {count:,}.")
        self._prepare_output(output)
        if again:
            self.file.handouts.release_from(self.who)


def _encoder_options(name: str | None, side: int | None) -> dict[str, Any]:
    return {key: value for key, value in {"name": name and str(name), "side": side}.items() if value}


def default_folder(source: Path) -> Path:
    unpacked = source.with_suffix("") if source.suffix.lower() in COMPRESSORS else source
    return Path(f"{unpacked.resolve().stem}.fewlabel")
