"""An image encoder from transformers, DINOv2 by default."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.hub import ModelFiles
from fewlabel.errors import FewlabelError
from fewlabel.pool.devices import device
from fewlabel.sources.images import open_image

DEFAULT_MODEL = "facebook/dinov2-small"
SIDE = 224
CROP = 0.875


class ImageEncoder(Encoder):
    batch_size = 16

    def __init__(self, spec: Spec) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise FewlabelError(
                "Images need PyTorch and transformers. Install the extra `images`: in fewlabel's folder, "
                "run pip install '.[images]'."
            ) from error
        files = ModelFiles({"name": DEFAULT_MODEL, "side": SIDE} | spec)
        folder = files.require("config.json").parent
        preprocessing = json.loads(files.require("preprocessor_config.json").read_bytes())
        self.spec = files.pin(files.require("model.safetensors"))
        self._mean, self._spread = (
            np.array(preprocessing[key], np.float32) * 255 for key in ("image_mean", "image_std")
        )
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True)
        self._model = getattr(model, "vision_model", model).eval().to(device() or "cpu")
        self._torch = torch
        self.spec["width"] = len(self._vector(np.zeros((self.spec["side"],) * 2 + (3,), np.float32)))

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        assert origin is not None
        threads = self._torch.get_num_threads()
        self._torch.set_num_threads(1)
        try:
            return self.each(self._encode_file, [origin / name for name in contents])
        finally:
            self._torch.set_num_threads(threads)

    def _encode_file(self, path: Path) -> Floats | None:
        from PIL.Image import Resampling

        side = self.spec["side"]
        if (image := open_image(path, round(side / CROP))) is None:
            return None
        half, x, y = CROP * min(image.size) / 2, image.width / 2, image.height / 2
        square = image.resize((side, side), Resampling.BICUBIC, (x - half, y - half, x + half, y + half))
        return self._vector((np.asarray(square, np.float32) - self._mean) / self._spread)

    def _vector(self, pixels: Floats) -> Floats:
        with self._torch.inference_mode():
            output = self._model(
                pixel_values=self._torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device() or "cpu")
            )
        return np.asarray(output.pooler_output.flatten().float().cpu().numpy())
