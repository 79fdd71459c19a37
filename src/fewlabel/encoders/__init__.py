"""Items to features. To add an encoder, write a file and name it in `load_encoder`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.plain import PixelEncoder, ReadyMade, TableEncoder
from fewlabel.encoders.text import TextEncoder
from fewlabel.errors import FewlabelError
from fewlabel.sources.features import open_features
from fewlabel.sources.layout import Layout

__all__ = ["Encoder", "Spec", "load_encoder", "new_encoder"]


def load_encoder(layout: Layout, spec: Spec) -> Encoder:
    if layout.kind == "table":
        return TableEncoder(spec, layout)
    if layout.kind == "images" and spec.get("name") == "pixels":
        return PixelEncoder()
    loaders = {"text": TextEncoder, "images": ImageEncoder, "features": ReadyMade}
    return loaders[layout.kind](spec)  # type: ignore[abstract]


def new_encoder(layout: Layout, contents: Sequence[Any], origin: Path | None, wishes: Spec) -> Encoder:
    """The encoder for a new project. `wishes` holds what the user asked for, such as a model's name."""
    if layout.kind in ("text", "images"):
        return load_encoder(layout, wishes)
    if wishes:
        raise FewlabelError(f"Encoder options apply to text and images, but this source is read as {layout}.")
    if layout.kind == "table":
        return TableEncoder.fit(layout, contents)
    assert origin is not None
    return ReadyMade({"width": open_features(origin).shape[1]})
