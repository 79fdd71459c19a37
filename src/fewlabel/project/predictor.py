"""A trained model that reads raw input, with or without its project."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.encoders import Encoder, encode_jobs, load_encoder
from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.heads import SAVED_MODELS, Model
from fewlabel.pool import Pool
from fewlabel.progress import log, progress
from fewlabel.project.intake import ids_of
from fewlabel.project.outputs import Readout
from fewlabel.project.overwriting import spare_all_but_predictions
from fewlabel.project.tables import Table, labelled_table
from fewlabel.records import flatten, rebuild
from fewlabel.sources import read
from fewlabel.sources.added import unguarded
from fewlabel.sources.images import unreadable_note
from fewlabel.sources.layout import Layout

MODEL_FORMAT = 2  # 1 is the same, without the part for tables


@dataclass
class Predictor:
    layout: Layout
    encoder: Encoder
    model: Model
    readout: Readout

    @classmethod
    def load(cls, path: str | PathLike[str], encoder: str | None = None) -> "Predictor":
        """Open a saved model. `encoder` names the folder that holds its encoder, if that is elsewhere now."""
        from safetensors import SafetensorError, safe_open

        if not Path(path).is_file():
            raise FewlabelError(f"There is no project or model at {path}.")
        try:
            with safe_open(str(path), "np") as file:
                about = json.loads(file.metadata()["fewlabel"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise FewlabelError(
                f"{path} is not a fewlabel model. Save one with: fewlabel model PROJECT -o FILE"
            ) from error
        if about["format"] > MODEL_FORMAT:
            raise FewlabelError(f"{path} was saved by a newer fewlabel. Upgrade to use it.")
        layout, spec = Layout(**about["layout"]), about["encoder"] | ({"name": encoder} if encoder else {})
        model = rebuild(SAVED_MODELS[about["model"]], arrays)
        return cls(layout, load_encoder(layout, spec), model, Readout(**about["readout"]))

    def save(self, path: str | PathLike[str]) -> None:
        """One safetensors file: the head's arrays, and a JSON note of the classes, the columns and the encoder."""
        from safetensors.numpy import save

        kind = type(self.model).__name__
        if kind not in SAVED_MODELS or not is_dataclass(self.model):
            raise FewlabelError(
                "This head cannot be saved without pickle. Pass --dense to save one layer that imitates it."
            )
        about = {"format": MODEL_FORMAT, "model": kind, "readout": asdict(self.readout)}
        about |= {"layout": asdict(self.layout), "encoder": self.encoder.spec}
        with replacing(Path(path)) as draft:
            draft.write_bytes(save(flatten(self.model), {"fewlabel": json.dumps(about)}))

    def predict(self, data: Any) -> Table:
        """Label a file, a folder, a data frame or a list of texts. The result has the same columns as an export."""
        source = unguarded(read(data, self.layout.columns))
        source.report_notes()
        contents = self.layout.contents(source)
        id_column = self.layout.id and source.find(self.layout.id)
        ids = ids_of(source, Layout(self.layout.kind, id=id_column), 0)
        judged = self.readout.none(len(contents))
        starts = range(0, len(contents), step := self.encoder.batch_size)
        jobs = ((contents[start : start + step], source.path and source.path.resolve()) for start in starts)
        with progress("Predicting", len(contents)) as advance:
            judge = partial(_judge, self.model, self.readout)
            for start, verdicts in zip(starts, encode_jobs(self.encoder, self.layout, jobs, judge), strict=True):
                judged[start : start + step] = verdicts
                advance(len(verdicts))
        if self.layout.kind == "images" and (broken := np.flatnonzero(np.isnan(judged[:, 0]))).size:
            log.warning(unreadable_note([ids[row] for row in broken.tolist()]))

        def rows() -> Iterator[tuple[list[Any], tuple[Any, ...]]]:
            for start in range(0, len(judged), step):
                for row, verdict in enumerate(self.readout.cells(judged[start : start + step]), start):
                    yield source.rows[row], (ids[row], *verdict)

        table = labelled_table(
            source.columns, id_column, lambda name: not any(source.texts(name)), rows, self.readout.columns
        )
        return replace(table, guard=_writing_predictions)


@contextmanager
def _writing_predictions(path: Path) -> Iterator[None]:
    spare_all_but_predictions(path)
    yield


def _judge(model: Model, readout: Readout, features: Floats) -> Array:
    verdicts = readout.none(len(features))
    if (readable := ~np.isnan(features[:, 0])).any():
        pool = Pool(features, present=readable)
        verdicts[readable] = model.score_features(pool, np.flatnonzero(readable), readout.verdicts)
    return verdicts
