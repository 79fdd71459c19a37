"""Items that are rows of a .npy file of ready-made features. The file stays where it is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.plain import ReadyMade
from fewlabel.errors import FewlabelError
from fewlabel.media.base import Medium
from fewlabel.media.matching import Known
from fewlabel.progress import log
from fewlabel.store import Arrivals, Item, Origin, ProjectFile
from fewlabel.store.digests import feature_digests
from fewlabel.store.origins import locate_features
from fewlabel.tables import Source
from fewlabel.tables.features import NO_ROW, FeatureFile, open_features
from fewlabel.tables.polars import pl


class Features(Medium):
    source_type = FeatureFile
    is_outside = True

    def __str__(self) -> str:
        return "ready-made features"

    def _contents(self, source: Source) -> Sequence[int]:
        return range(len(source.rows))

    def load_encoder(self, spec: Spec) -> Encoder:
        return ReadyMade(spec)

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        self.refuse_options(options)
        return ReadyMade({"width": open_features(Path(origin or "")).shape[1]})

    def digests(self, source: Source, contents: Sequence[Any]) -> pl.Series:
        return feature_digests(Path(source.path or ""))

    def known_rows(self, file: ProjectFile, arrivals: Arrivals, origin: Origin) -> Known:
        """Features are read from their file again when the cache is lost, so a later version of it takes over."""
        ReadyMade(file.setting("encoder")).encode([0], arrivals.source.path)  # This refuses a file of the wrong width.
        known = super().known_rows(file, arrivals, origin)
        rows = {position: row for row, position in known.items()}
        for earlier, span in file.items.spans():
            if known and (earlier.path == origin.path or all(position in rows for position in span)):
                file.items.set_contents({position: rows.get(position, NO_ROW) for position in span})
                file.items.save_origin(replace(origin, start=earlier.start, mark=earlier.mark))
        return known

    def locate(self, file: ProjectFile, origin: Origin) -> Path:
        return locate_features(origin, file.folder)

    def warn_before_export(self, file: ProjectFile) -> None:
        """An export has no features, so its ids are all that ties a label to a row."""
        for origin in file.items.origins():
            try:
                if origin.path and Path(origin.path).is_file():
                    self.locate(file, origin)
            except FewlabelError:
                log.warning(f"{origin.path} has changed since it was added. The ids are its rows as they were then.")

    def card(self, item: Item) -> dict[str, Any]:
        return {}
