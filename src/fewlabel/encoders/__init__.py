"""Items to features. To add an encoder, write a file and name it in `load_encoder`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.plain import PixelEncoder, ReadyMade, TableEncoder
from fewlabel.encoders.text import TextEncoder
from fewlabel.errors import FewlabelError
from fewlabel.pool.cluster import cluster_address, spread
from fewlabel.sources.features import open_features
from fewlabel.sources.layout import Layout

__all__ = ["Encoder", "Job", "Spec", "encode_jobs", "load_encoder", "new_encoder"]

Job = tuple[Sequence[Any], Path | None]  # some items' contents, and their source's path


def load_encoder(layout: Layout, spec: Spec) -> Encoder:
    if layout.kind == "table":
        return TableEncoder(spec, layout)
    if layout.kind == "images" and spec.get("name") == "pixels":
        return PixelEncoder()
    loaders = {"text": TextEncoder, "images": ImageEncoder, "features": ReadyMade}
    return loaders[layout.kind](spec)  # type: ignore[abstract]


def encode_jobs(
    encoder: Encoder, layout: Layout, jobs: Iterable[Job], then: Callable[[Floats], Array] = np.asarray
) -> Iterator[Array]:
    """`then` of the features for each job, in order: from this process, or from the cluster if there is one."""
    if not cluster_address():
        return (then(encoder.encode(*job)) for job in jobs)
    return spread(partial(_encode_job, json.dumps([asdict(layout), encoder.spec]), then), jobs)


def _encode_job(description: str, then: Callable[[Floats], Array], job: Job) -> Array:
    return then(_workers_encoder(description).encode(*job))


@lru_cache(1)
def _workers_encoder(description: str) -> Encoder:
    layout, spec = json.loads(description)
    return load_encoder(Layout(**layout), spec)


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
