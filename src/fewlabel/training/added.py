"""Whether added items have drifted from the earlier ones, and which of them to ask about first.

The findings are kept in the cache, so that `status` need not read any features.
"""

import math
from functools import cached_property
from pathlib import Path

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, largest, unit
from fewlabel.errors import counted
from fewlabel.files import read_note, write_note
from fewlabel.novelty import Drift, Surroundings, drift_in
from fewlabel.store import ProjectFile
from fewlabel.store.items import Origin
from fewlabel.strategies.greedy import lazy_greedy
from fewlabel.tasks.base import Report
from fewlabel.training.encoding import Encoding, cache_folder
from fewlabel.training.familiarity import judge_items, reference_before, shuffled

JUDGED_ITEMS = 10_000
JUDGED_AGAIN = 3  # If the cache is lost, only so many of the latest batches are judged again.
MOST_SUSPECTS = 2000


class Added:
    """The batches that `add` brought. Each is judged against all the items that came before it."""

    def __init__(self, file: ProjectFile) -> None:
        self._file, self._batches = file, file.items.spans()[1:]
        self._findings: dict[str, Report] = read_note(self._path) if self._batches else {}

    @cached_property
    def _path(self) -> Path:
        return cache_folder(self._file, self._file.setting("encoder")) / "added.json"

    def judge(self, encoding: Encoding) -> None:
        """Judge the batches that are encoded, and have not been judged."""
        for origin, span in self._batches[-JUDGED_AGAIN:]:
            if _key(origin) not in self._findings and encoding.cache.done[: span.stop].all():
                self._findings[_key(origin)] = _judged(self._file, encoding, span)
                write_note(self._path, self._findings)

    def first(self) -> list[int]:
        """List the items to ask about before any others, best first."""
        return [item for origin, _ in reversed(self._batches) for item in self._first_in(origin)]

    def report(self) -> Report | None:
        """Report the latest batch whose first items still lack answers, or else the very latest if it has drifted."""
        for origin, span in (self._unsettled() or self._batches)[-1:]:
            found, waiting = self._findings.get(_key(origin)), self._waiting_in(origin)
            if found and found["drift"]["has_drifted"]:
                drift, source = Drift(**found["drift"]), origin.path and Path(origin.path).name
                facts = {"source": source, "added": len(span), "checked": drift.items, "unfamiliar": drift.unfamiliar}
                return facts | {"to_ask": waiting, "sentence": _sentence(drift, source, len(span), waiting)}
        return None

    def unsettled_from(self) -> int | None:
        """Give the start of the earliest batch that has drifted, and whose first items still lack answers."""
        return next((origin.start for origin, _ in self._unsettled()), None)

    def _unsettled(self) -> list[tuple[Origin, range]]:
        return [(origin, span) for origin, span in self._batches if self._waiting_in(origin)]

    def _waiting_in(self, origin: Origin) -> int:
        with self._file.log.reading() as state:
            return sum(state.latest(item) is None for item in self._first_in(origin))

    def _first_in(self, origin: Origin) -> list[int]:
        return list(self._findings.get(_key(origin), {}).get("first", ()))


def _key(origin: Origin) -> str:
    return f"{origin.start} {origin.mark}"


def _judged(file: ProjectFile, encoding: Encoding, span: range) -> Report:
    readable = encoding.cache.readable
    ids = np.sort(shuffled(span.start + np.flatnonzero(readable[span.start : span.stop]), JUDGED_ITEMS))
    if not len(ids) or not readable[: span.start].any():
        return {}
    pool = encoding.pool()
    reference = reference_before(file, pool, span.start)
    judged = judge_items(file, pool, reference, ids)
    drift, first = drift_in(judged, reference), ids[:0]
    if drift.has_drifted:
        _, distinct = np.unique(judged["hash"], return_index=True)
        foreign = math.ceil(drift.excess * len(distinct))
        suspects = distinct[largest(judged["score"][distinct], min(recipe.SUSPECTS * foreign, MOST_SUSPECTS))]
        count = min(math.ceil(recipe.FIRST_PER_ROOT * math.sqrt(foreign)), len(suspects))
        order = _covering(reference.surroundings, pool.rows(ids[suspects]), judged["score"][suspects], count)
        first = ids[suspects[order]]
    return {"drift": drift._asdict(), "first": first.tolist()}


def _covering(surroundings: Surroundings, features: Floats, scores: Floats, count: int) -> Ints:
    """An item covers those that are nearer to it than to any earlier one. Pick by the sum of the scores it covers.

    A new cluster thus comes before a lone oddity.
    """
    places, needs = surroundings.place(features), scores.copy()
    covers = (1 - unit(places) @ unit(places).T < surroundings.remoteness(places)[1]).astype(np.float32)

    def take(pick: int) -> None:
        needs[covers[pick] > 0] *= recipe.LASTING_NEED

    return lazy_greedy(np.full(len(places), np.inf), count, lambda some: covers[some] @ needs, take)


def _sentence(drift: Drift, source: str | None, added: int, waiting: int) -> str:
    batch = f"The {counted(added, 'item')} added{f' from {source}' if source else ''}"
    sample = "in a sample, " if added > JUDGED_ITEMS else ""
    advice = f" Label what is asked next, starting with {waiting:,} from this batch." if waiting else ""
    return f"{batch} have drifted from the earlier ones: {sample}{drift.finding()}{advice}"
