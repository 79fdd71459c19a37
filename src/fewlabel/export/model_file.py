"""The file of a saved model: arrays in the safetensors format, and a JSON note of everything else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError
from fewlabel.files import Place, replacing
from fewlabel.tasks.base import Report

# Format 2 has no reference for new items and no parts for several views. Format 1 has no part for tables either.
MODEL_FORMAT = 3


def write_model(path: Place, about: Report, arrays: dict[str, Array]) -> None:
    from safetensors.numpy import save

    with replacing(Path(path)) as draft:
        draft.write_bytes(save(arrays, {"fewlabel": json.dumps({"format": MODEL_FORMAT} | about)}))


def read_model(path: Place) -> tuple[Report, dict[str, Array]]:
    with _opened(path) as (about, file):
        return about, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def model_status(path: Place) -> Report:
    """Say what a saved model is, as plain values. It reads neither the arrays nor the encoder."""
    with _opened(path) as (about, _):
        facts = {"kind": about["layout"]["kind"], "columns": about["layout"]["columns"]}
        facts |= {"task": about["task"], "encoder": about["encoder"]["name"]}
        return facts | {name: about[name] for name in ("classes", "descriptions", "proof", "false_alarms")}


@contextmanager
def _opened(path: Place) -> Iterator[tuple[Report, Any]]:
    from safetensors import SafetensorError, safe_open

    if not Path(path).is_file():
        raise FewlabelError(f"There is no project or model at {path}.")
    try:
        with safe_open(str(path), "np") as file:
            about = json.loads(file.metadata()["fewlabel"])
            if about["format"] > MODEL_FORMAT:
                raise FewlabelError(f"{path} was saved by a newer fewlabel. Upgrade to use it.")
            classes = about["readout"]["classes"]
            # Models of release 0.2.0 have none of these.
            lacking = {"task": "classification" if classes else "regression", "classes": classes, "descriptions": {}}
            yield lacking | {"proof": None, "false_alarms": None} | about, file
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        message = f"{path} is not a fewlabel model. Save one with: fewlabel model PROJECT -o FILE"
        raise FewlabelError(message) from error
