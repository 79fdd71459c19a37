"""How much a model relies on each of its views. It is kept in the cache, so that `status` need not fit a model."""

from pathlib import Path

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encoders.base import blocks_of
from fewlabel.files import read_note, write_note
from fewlabel.heads import Model
from fewlabel.pool import Pool
from fewlabel.pool.blocks import slices
from fewlabel.store import ProjectFile
from fewlabel.training.encoding import cache_folder

TESTED_ITEMS = 100
GROWTH = 1.2  # The reliance is measured again when the number of labels has changed by this factor.


def note_reliance(file: ProjectFile, pool: Pool, model: Model, label_count: int) -> None:
    """Give each item another item's features for one view, and see how far the model's outputs move."""
    if not pool.blocks or 1 / GROWTH < read_note(_path(file)).get("labels", 0) / label_count < GROWTH:
        return
    rows, swapped = pool.rows(pool.sample(TESTED_ITEMS)), dict[str, Floats]()
    donors = np.random.default_rng(0).permutation(rows)
    for block, part in zip(pool.blocks, slices(pool.blocks), strict=True):
        swapped.setdefault(block.name, rows.copy())[:, part] = donors[:, part]
    outputs = model.predict(rows)
    moves = {name: float(np.nansum(np.abs(model.predict(changed) - outputs))) for name, changed in swapped.items()}
    write_note(_path(file), {"labels": label_count, "moves": moves})


def reliance(file: ProjectFile) -> dict[str, float | None]:
    """Return each view's share, the largest first. There are no shares until a model has been fitted."""
    spec, moves = file.setting("encoder"), read_note(_path(file)).get("moves", {})
    if not (total := sum(moves.values())):
        return dict.fromkeys([block.name for block in blocks_of(spec)] or [spec["name"]])
    return {name: round(moves[name] / total, 2) for name in sorted(moves, key=moves.get, reverse=True)}


def _path(file: ProjectFile) -> Path:
    return cache_folder(file, file.setting("encoder")) / "reliance.json"
