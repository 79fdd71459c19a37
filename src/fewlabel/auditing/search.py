"""Reading a search for one class from the log: what is found, what is unread, and what the draws prove."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask
from fewlabel.auditing.reading import departures
from fewlabel.store import ProjectFile, State
from fewlabel.store.state import Draw
from fewlabel.store.votes import Vote
from fewlabel.trust.recall import Tally

ASKED = ("strategy", "audit")  # The ways in which the goal's own questions are answered.


@dataclass(frozen=True)
class Search:
    file: ProjectFile
    state: State
    name: str
    read: Ints  # The items for which a person has said whether they have the class, in the order of those answers.
    read_at: Ints  # For each, the action that first said so.
    is_found: Mask
    is_unusable: Mask
    is_asked: Mask  # Whether this search asked for it. Other answers say nothing about how its picks are faring.
    is_unread: Mask  # For all items. One with nothing to read is neither read nor unread.

    @property
    def found(self) -> Ints:
        return self.read[self.is_found]

    @property
    def rejected(self) -> Ints:
        return self.read[~self.is_found & ~self.is_unusable]

    @property
    def draws(self) -> dict[int, Draw]:
        return self.state.drawn.get(self.state.search or 0, {})

    @cached_property
    def is_drawn(self) -> Mask:
        """Mark those of the read items that a draw asked for."""
        return np.isin(self.read, np.fromiter(self.draws, int), kind="table")

    @cached_property
    def order(self) -> Ints:
        """The random order of the draws. An added item takes a random place in it, and the others keep theirs."""
        order, is_in = _random_order(self.file.setting("search_seed"), len(self.is_unread)), self.is_unread.copy()
        is_in[self.read] = True
        return order[is_in[order]]

    @cached_property
    def owed(self) -> set[int]:
        """The unread items whose turn in that order has come."""
        items, _ = self._departures
        return set(items[self.is_unread[items]].tolist())

    @cached_property
    def _departures(self) -> tuple[Ints, Mask]:
        answered_at = dict(zip(self.read.tolist(), self.read_at.tolist(), strict=True))
        return departures(self.draws, self.order, np.arange(len(self.is_unread)), answered_at)

    @cached_property
    def tally(self) -> Tally:
        draws, count, (items, is_drawn) = self.draws, len(self.is_unread), self._departures
        relevant, aims = np.full(count, np.nan), np.full(count, np.nan)
        relevant[self.read] = self.is_found
        aims[list(draws)] = [draw.aim or np.nan for draw in draws.values()]
        return Tally(len(self.order), relevant[items], is_drawn, _filled(aims[items[is_drawn]]))


def search_of(file: ProjectFile) -> Search:
    name, since = file.sought or "", (file.setting("find") or {}).get("since", 0)
    return file.derived(("search", name, since), partial(_read, file, name, since))


def _read(file: ProjectFile, name: str, since: int) -> Search:
    state, task = file.log.state(), file.task
    has_class = cache(lambda label: label is not None and name in task.names_in(label))
    sought = {known for known, label in state.classes.current_by_id().items() if label == name}

    def is_telling(vote: Vote) -> bool:
        """With several labels an item, an answer that could not have given the class says nothing about it."""
        return vote.label is None or has_class(vote.label) or (vote.is_set and sought.isdisjoint(state.unasked(vote)))

    silent = {item for item in state.incomplete() if not is_telling(state.answers[item])}
    firsts = {item: vote for item, vote in state.answers.items() if item not in silent}
    for item in state.earlier.keys() - silent:
        firsts[item] = next(
            (one for one in state.earlier[item] if not state.several_since or is_telling(one)), firsts[item]
        )
    items = sorted(firsts, key=lambda item: firsts[item].seq) if state.earlier else list(firsts)
    labels = [state.answers[item].label for item in items]
    is_unread = np.ones(len(file.items), bool)
    is_unread[[*items, *state.unreadable, *file.items.missing()]] = False
    return Search(
        file,
        state,
        name,
        np.array(items, int),
        np.array([firsts[item].action for item in items], int),
        np.array(list(map(has_class, labels)), bool),
        np.array([label is None for label in labels], bool),
        np.array([firsts[item].how in ASKED and firsts[item].seq > since for item in items], bool),
        is_unread,
    )


@lru_cache(2)
def _random_order(seed: int, count: int) -> Ints:
    """NumPy promises that a bit generator's raw output never changes."""
    return np.argsort(np.random.PCG64(seed).random_raw(count))


def _filled(aims: Floats) -> Floats:
    """An item that was passed over has the aim of the next one that went out."""
    known = np.flatnonzero(~np.isnan(aims))
    return np.asarray(np.append(aims[known], 1)[np.searchsorted(known, np.arange(len(aims)))])
