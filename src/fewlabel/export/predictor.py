"""A trained model that reads raw input, with or without its project."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError
from fewlabel.export.outputs import writing_predictions
from fewlabel.export.table import Table, labelled_table
from fewlabel.files import Place, replacing
from fewlabel.heads import SAVED_MODELS, Model
from fewlabel.media import medium_for
from fewlabel.media.view import View
from fewlabel.pool import Pool
from fewlabel.progress import progress
from fewlabel.records import flatten, rebuild
from fewlabel.tables import Layout
from fewlabel.tables.writing import Output
from fewlabel.tasks import task_named
from fewlabel.tasks.base import Task

MODEL_FORMAT = 3  # Format 2 has no parts for several views, and format 1 has none for tables either.


@dataclass
class Predictor:
    view: View
    task: Task
    model: Model
    classes: list[str]
    calibration: float

    @classmethod
    def load(cls, path: Place, encoder: str | None = None) -> Predictor:
        """Open a saved model. `encoder` names the folder that holds its encoder, if that is elsewhere now."""
        from safetensors import SafetensorError, safe_open

        if not Path(path).is_file():
            raise FewlabelError(f"There is no project or model at {path}.")
        try:
            with safe_open(str(path), "np") as file:
                about = json.loads(file.metadata()["fewlabel"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            message = f"{path} is not a fewlabel model. Save one with: fewlabel model PROJECT -o FILE"
            raise FewlabelError(message) from error
        if about["format"] > MODEL_FORMAT:
            raise FewlabelError(f"{path} was saved by a newer fewlabel. Upgrade to use it.")
        medium, spec = medium_for(Layout(**about["layout"])), about["encoder"]
        loaded = medium.relocated(spec, str(encoder)) if encoder else medium.load_encoder(spec)
        view = View(medium, loaded.spec, loaded)
        # Models of release 0.2.0 do not name their task.
        task = about.get("task", "classification" if about["readout"]["classes"] else "regression")
        return cls(view, task_named(task), rebuild(SAVED_MODELS[about["model"]], arrays), **about["readout"])

    def save(self, path: Place) -> None:
        """Write one safetensors file with the head's arrays and a JSON note of the classes, columns and encoder."""
        from safetensors.numpy import save

        kind = type(self.model).__name__
        if kind not in SAVED_MODELS or not is_dataclass(self.model):
            message = "This head cannot be saved without pickle. Pass --dense to save one layer that imitates it."
            raise FewlabelError(message)
        about = {"format": MODEL_FORMAT, "model": kind, "task": self.task.name, "encoder": self.view.encoder.spec}
        about["readout"] = {"classes": self.classes, "calibration": self.calibration}
        about["layout"] = asdict(self.view.medium.layout)
        with replacing(Path(path)) as draft:
            draft.write_bytes(save(flatten(self.model), {"fewlabel": json.dumps(about)}))

    def predict(self, data: Any, **flags: Any) -> Table:
        """Label a file, a folder, a data frame or a list of texts. The result has the same columns as an export."""
        medium, step = self.view.medium, self.view.encoder.batch_size
        source = medium.read(data, flags)
        source.report_notes()
        contents = medium.contents(source)
        source.report_notes()
        medium.report_misfit(self.view.spec, contents)
        id_column = medium.layout.id and source.find(medium.layout.id)
        ids, parts = medium.ids(source, id_column), []
        starts = range(0, len(contents), step)
        jobs = ((contents[start : start + step], medium.origin_path(source)) for start in starts)
        batches = self.view.encode(jobs, then=partial(_records, self.task, self.model, self.calibration))
        with progress("Predicting", len(contents)) as advance:
            for start, batch in zip(starts, batches, strict=True):
                parts += [(start + rows, records) for rows, records in batch]
                advance(min(step, len(contents) - start))
        predictions = self.task.predictions.gathered(len(contents), self.classes, parts)
        medium.report_unreadable(ids[row] for row in np.flatnonzero(~predictions.exists).tolist())

        def cells(span: range) -> list[Sequence[Any]]:
            rows = predictions.at(np.arange(span.start, span.stop)).cells()
            return [list(ids[span.start : span.stop]), *zip(*rows, strict=True)]

        untyped = dict.fromkeys(source.columns if source.is_plain_text else ())
        own = Output(source.columns, source.batches.frames, source.nested, untyped, [source.reading])
        table = labelled_table(own, medium.layout, id_column, ("id", *predictions.columns), cells, self.task)
        return replace(table, guard=writing_predictions)


def _records(task: Task, model: Model, calibration: float, features: Floats) -> list[tuple[Ints, Array]]:
    """Give the rows that can be read, if there are any, with their records."""
    readable = ~np.isnan(features[:, 0])
    if not len(rows := np.flatnonzero(readable)):
        return []
    score = partial(task.predictions.records, calibration=calibration)
    return [(rows, model.score_features(Pool(features, present=readable), rows, score))]
