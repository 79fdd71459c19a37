"""A view is one way to see the items: a medium with its columns, and an encoder."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.compute import cluster_address, spread
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.media import Medium, medium_for
from fewlabel.tables import Layout

Job = tuple[Sequence[Any], Path | None]  # Some items' contents, and their source's path.


class View:
    def __init__(self, medium: Medium, spec: Spec, encoder: Encoder | None = None) -> None:
        self.medium, self.spec, self._encoder = medium, spec, encoder

    @property
    def encoder(self) -> Encoder:
        """The encoder is loaded on first use, since most commands find their features in the cache."""
        self._encoder = self._encoder or self.medium.load_encoder(self.spec)
        return self._encoder

    def encode(self, jobs: Iterable[Job], then: Callable[[Floats], Any] = np.asarray) -> Iterator[Any]:
        """Encode each job in order, and apply `then` to its features. The cluster does the work, if there is one."""
        if not cluster_address():
            return (then(self.encoder.encode(*job)) for job in jobs)
        work = partial(_encode_on_worker, json.dumps([asdict(self.medium.layout), self.spec]), then)
        return spread(work, jobs, can_use_gpu=self.encoder.can_use_gpu)


def _encode_on_worker(description: str, then: Callable[[Floats], Any], job: Job) -> Any:
    return then(_workers_encoder(description).encode(*job))


@lru_cache(1)
def _workers_encoder(description: str) -> Encoder:
    layout, spec = json.loads(description)
    return medium_for(Layout(**layout)).load_encoder(spec)
