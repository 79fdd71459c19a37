"""Several encoders as one. Their features stand side by side, and the default head weighs them by the answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encoders.base import Encoder, Spec


class Member(NamedTuple):
    encoder: Encoder
    reads: str  # A key of an item's content, such as "text". A content that is only a text stands for that part.
    share: float  # For each of its blocks, before any answer has been given.


class Joined(Encoder):
    """An item that lacks a part gets the member's `stand_in` there.

    One that lacks all parts, or has a part that cannot be read, has no features.
    """

    def __init__(self, members: Sequence[Member], spec: Spec | None = None) -> None:
        self.members = members
        blocks = [block for member in members for block in member.encoder.blocks(member.share)]
        self.spec = (spec or {}) | {
            "name": " + ".join(member.encoder.title for member in members),
            "width": sum(block.width for block in blocks),
            "blocks": list(map(list, blocks)),
            "members": [{"spec": one.encoder.spec, "reads": one.reads, "share": one.share} for one in members],
        }
        self.batch_size = min(member.encoder.batch_size for member in members)
        self.can_use_gpu = any(member.encoder.can_use_gpu for member in members)

    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        contents = [{"text": content} if isinstance(content, str) else content for content in contents]
        parts, has_any = [], np.zeros(len(contents), bool)
        for encoder, reads, _ in self.members:
            features = np.tile(encoder.stand_in(), (len(contents), 1))
            if given := [row for row, content in enumerate(contents) if content.get(reads)]:
                features[given] = encoder.encode([contents[row][reads] for row in given], origin)
            has_any[given] = True
            parts.append(features)
        joined = np.hstack(parts)
        joined[~has_any | np.isnan(joined).any(axis=1)] = np.nan
        return joined
