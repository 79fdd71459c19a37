"""An image encoder, DINOv2 by default. It runs in 8 bits on ONNX Runtime, or through transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.compute import core_count, on_all_cores, session_of
from fewlabel.encoders import pytorch
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.hub import ModelFiles
from fewlabel.errors import FewlabelError
from fewlabel.tables.images import open_image

DEFAULT_MODEL = "facebook/dinov2-small"
SIDE, QUICK_SIDE = 224, 210
SIDES = range(28, 1025)
CROP = 0.875  # Projects of release 0.2.0 see only the middle of each picture.
DEVICE_BATCH, CPU_BATCH = 64, 4


class ImageEncoder(Encoder):
    """Whether it runs in 8 bits is settled when a project is made, and kept in the spec."""

    def __init__(self, spec: Spec) -> None:
        from fewlabel.compute import dinov2

        files = ModelFiles({"name": DEFAULT_MODEL} | spec)
        if spec.get("side", SIDE) not in SIDES:
            raise FewlabelError(f"--image-side must be from {SIDES[0]} to {SIDES[-1]} pixels, not {spec['side']}.")
        config = files.json(files.first("config.json"))
        if not (preprocessing := files.json("preprocessor_config.json")):
            raise FewlabelError(f"{files.name} has no preprocessor_config.json, so it is not a model for pictures.")
        weights = files.require(pytorch.WEIGHTS)
        self.spec = spec | files.pin([pytorch.WEIGHTS])
        if "sha256" not in spec:
            self.spec["reads_all"] = True
        self._mean = np.array(preprocessing["image_mean"], np.float32) * 255
        self._spread = np.array(preprocessing["image_std"], np.float32) * 255
        if "sha256" not in spec and dinov2.is_supported(config, weights) and not pytorch.has_gpu():
            self.spec = {"side": QUICK_SIDE} | self.spec | {"precision": "int8"}
        side = self.spec.setdefault("side", SIDE)
        self.batch_size, self._model = 8 * core_count(), None
        if self.spec.get("precision") == "int8":
            self._session = session_of(dinov2.build(config, weights, side))
            self.spec["width"] = config["hidden_size"]
        else:
            self._model, self.can_use_gpu = pytorch.TorchModel(weights.parent, self._forward), True
            if not self._model.has_pooler and not self.spec.get("reads_all"):
                problem = f"{files.name} has no weights for its pooler, so this project's features were random."
                raise FewlabelError(f"{problem} Run `fewlabel reencode PROJECT --encoder {files.name}`.")
            self.batch_size = 16 * DEVICE_BATCH if self._model.device else 4 * CPU_BATCH
            self.spec["width"] = self._model([np.zeros((side, side, 3), np.uint8)], 1).shape[1]

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        assert origin is not None
        paths = [origin / name for name in contents]
        if self._model is None:
            return self.rows(on_all_cores(self._vector, paths))
        squares = on_all_cores(self._square, paths)
        readable = [square for square in squares if square is not None]
        vectors = iter(self._model(readable, DEVICE_BATCH if self._model.device else CPU_BATCH) if readable else ())
        return self.rows([None if square is None else next(vectors) for square in squares])

    def _square(self, path: Path) -> Array | None:
        from PIL.Image import Resampling

        side = self.spec["side"]
        if (image := open_image(path, round(side / CROP))) is None:
            return None
        if self.spec.get("reads_all"):
            return np.asarray(image.resize((side, side), Resampling.BICUBIC))
        half, x, y = CROP * min(image.size) / 2, image.width / 2, image.height / 2
        return np.asarray(image.resize((side, side), Resampling.BICUBIC, (x - half, y - half, x + half, y + half)))

    def _vector(self, path: Path) -> Floats | None:
        if (square := self._square(path)) is None:
            return None
        return np.ravel(self._session.run(None, {"pixels": (square - self._mean) / self._spread})[0])

    def _forward(self, model: Any, squares: Any) -> Any:
        pixels = squares.float()
        pixels = (pixels - pixels.new_tensor(self._mean)) / pixels.new_tensor(self._spread)
        output = getattr(model, "vision_model", model)(pixel_values=pixels.permute(0, 3, 1, 2))
        has_pooler = self._model and self._model.has_pooler
        return output.pooler_output.flatten(1) if has_pooler else output.last_hidden_state[:, 0]
