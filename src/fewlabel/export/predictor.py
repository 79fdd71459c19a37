"""A trained model that reads raw input, with or without its project."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError, listing
from fewlabel.export.model_file import read_model, write_model
from fewlabel.export.outputs import writing_predictions
from fewlabel.export.predicted import Predicted, Verdicts
from fewlabel.export.table import labelled_table
from fewlabel.files import Place
from fewlabel.heads import SAVED_MODELS, Model
from fewlabel.media import medium_for
from fewlabel.media.view import View
from fewlabel.novelty import Limits, Reference, drift_in
from fewlabel.novelty.reference import JUDGEMENT
from fewlabel.pool import Pool
from fewlabel.progress import progress
from fewlabel.records import flatten, rebuild
from fewlabel.tables import Layout, Source
from fewlabel.tables.writing import Output
from fewlabel.tasks import task_named
from fewlabel.tasks.base import Report, Task

REFERENCE = "reference."  # This goes before the names of the reference's arrays.


class Scored(NamedTuple):
    """The rows of one batch that can be read, with what the model and the reference make of them."""

    rows: Ints
    records: Array
    chances: Array  # This and the next are empty if they were not wanted.
    judged: Array


@dataclass
class Predictor:
    view: View
    task: Task
    model: Model
    classes: list[str]  # The class of each of the model's outputs.
    calibration: float
    reference: Reference | None = None  # Models of release 0.2.0 have none.
    all_classes: list[str] = field(default_factory=list)  # In the project's order, with those that have no example.
    descriptions: Report = field(default_factory=dict)
    proof: Report | None = None

    @classmethod
    def load(cls, path: Place, encoder: str | None = None) -> Predictor:
        """Open a saved model. `encoder` names the folder that holds its encoder, if that is elsewhere now."""
        about, arrays = read_model(path)
        medium, spec = medium_for(Layout(**about["layout"])), about["encoder"]
        loaded = medium.relocated(spec, str(encoder)) if encoder else medium.load_encoder(spec)
        view, model = View(medium, loaded.spec, loaded), rebuild(SAVED_MODELS[about["model"]], arrays)
        notes = {"all_classes": about["classes"], "descriptions": about["descriptions"], "proof": about["proof"]}
        if "limits" in about:
            notes["reference"] = replace(rebuild(Reference, arrays, REFERENCE), limits=Limits(**about["limits"]))
        return cls(view, task_named(about["task"]), model, **about["readout"], **notes)

    def save(self, path: Place) -> None:
        """Write one safetensors file with the arrays and a JSON note of the classes, columns and encoder."""
        kind = type(self.model).__name__
        if kind not in SAVED_MODELS or not is_dataclass(self.model):
            message = "This head cannot be saved without pickle. Pass --dense to save one layer that imitates it."
            raise FewlabelError(message)
        about: Report = {"model": kind, "task": self.task.name, "encoder": self.view.encoder.spec}
        about["readout"] = {"classes": self.classes, "calibration": self.calibration}
        about["layout"] = asdict(self.view.medium.layout)
        about |= {"classes": self.all_classes, "descriptions": self.descriptions, "proof": self.proof}
        arrays = flatten(self.model)
        if self.reference:
            about |= {"limits": asdict(self.reference.limits), "false_alarms": self.reference.false_alarms}
            arrays |= flatten(self.reference, REFERENCE)
        write_model(path, about, arrays)

    def features(self, data: Any, **flags: Any) -> Floats:
        """Give the features of what `predict` takes, which are the input of the dense ONNX graph.

        An item that cannot be read gets a row of NaN.
        """
        batches = (features for _, features in self._encoded(*self._read(data, flags), np.asarray, "Encoding"))
        return np.concatenate([np.empty((0, self.view.spec["width"]), np.float32), *batches], dtype=np.float32)

    def predict(self, data: Any, *, probabilities: bool = False, **flags: Any) -> Predicted:
        """Label a file, a folder, a data frame or a list of texts.

        The result has an export's columns, then `unfamiliar` and, with `probabilities`, a column for each class.
        """
        if probabilities:
            self.task.require_classes("--probabilities")
        medium, (source, contents) = self.view.medium, self._read(data, flags)
        id_column = medium.layout.id and source.find(medium.layout.id)
        ids = medium.ids(source, id_column)
        score = partial(_scored, self.task, self.model, self.calibration, self.reference, probabilities)
        batches = self._encoded(source, contents, score, "Predicting")
        parts = [self._settled(part, span, contents) for span, part in batches if part]
        predictions = self.task.predictions.gathered(len(contents), self.classes, (part[:2] for part in parts))
        medium.report_unreadable(ids[row] for row in np.flatnonzero(~predictions.exists).tolist())
        verdicts, drift = Verdicts(self.task, predictions, self.classes), None
        if self.reference:
            judged = np.concatenate([np.empty(0, JUDGEMENT), *(part.judged for part in parts)])
            verdicts = verdicts.marked(self.reference, judged["score"])
            (drift := drift_in(judged, self.reference)).announce()
        if probabilities:
            chances = np.concatenate([np.empty((0, len(self.classes)), np.float32), *(part.chances for part in parts)])
            verdicts = verdicts.with_chances(chances, self.all_classes)
        if medium.is_outside:
            verdicts = verdicts.with_checksums(medium.digests_now(source, contents))

        def cells(span: range) -> list[Sequence[Any]]:
            return [list(ids[span.start : span.stop]), *verdicts.cells(span)]

        untyped = dict.fromkeys(source.columns if source.is_plain_text else ())
        own = Output(source.columns, source.batches.frames, source.nested, untyped, [source.reading])
        table = labelled_table(own, medium.layout, id_column, ("id", *verdicts.columns), cells, self.task)
        return Predicted(table.output, writing_predictions, drift)

    def _read(self, data: Any, flags: dict[str, Any]) -> tuple[Source, Sequence[Any]]:
        refuse_lone_text(data)
        medium = self.view.medium
        source = medium.read(data, flags)
        source.report_notes()
        contents = medium.contents(source)
        source.report_notes()
        medium.report_misfit(self.view.spec, contents)
        return source, contents

    def _encoded[Result](
        self, source: Source, contents: Sequence[Any], then: Callable[[Floats], Result], title: str
    ) -> Iterator[tuple[slice, Result]]:
        step, origin = self.view.encoder.batch_size, self.view.medium.origin_path(source)
        spans = [slice(start, min(start + step, len(contents))) for start in range(0, len(contents), step)]
        batches = self.view.encode(((contents[span], origin) for span in spans), then)
        with progress(title, len(contents)) as advance:
            for span, batch in zip(spans, batches, strict=True):
                yield span, batch
                advance(span.stop - span.start)

    def _settled(self, part: Scored, span: slice, contents: Sequence[Any]) -> Scored:
        """Number a batch's rows as the source does, and add what only their cells can show."""
        medium, judged = self.view.medium, part.judged
        if self.reference and medium.has_table:
            judged = self.reference.with_limits(judged, medium.table(contents[span]), part.rows)
        return part._replace(rows=span.start + part.rows, judged=judged)


def refuse_lone_text(data: Any) -> None:
    if isinstance(data, str) and not os.path.exists(data):  # noqa: PTH110 (`Path` takes "" for this folder.)
        raise FewlabelError(f"There is no file or folder {listing([data])}. If it is a text, pass a list: [text].")


def _scored(
    task: Task, model: Model, calibration: float, reference: Reference | None, probabilities: bool, features: Floats
) -> Scored | None:
    readable = ~np.isnan(features[:, 0])
    if not len(rows := np.flatnonzero(readable)):
        return None
    pool = Pool(features, present=readable)
    outputs = model.score_features(pool, rows, np.asarray)
    chances = task.calibrated_probabilities(outputs, calibration) if probabilities else np.empty(0)
    judged = reference.judge(pool, rows) if reference else np.empty(0)
    return Scored(rows, task.predictions.records(outputs, calibration), chances, judged)
