"""A project's classes. Each keeps its id through renames and merges, so that either can be undone at any time."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fewlabel.store.events import Description
from fewlabel.store.votes import Moment


class Arrival(NamedTuple):
    """When a class came into use."""

    action: int
    seq: int


@dataclass
class Classes:
    names: dict[int, str] = field(default_factory=dict)  # Every id has a name, even if its class is out of use.
    in_use: dict[int, Arrival] = field(default_factory=dict)  # The ids in use, in order of first use.
    merged_into: dict[int, int] = field(default_factory=dict)
    used_names: dict[str, int] = field(default_factory=dict)  # Each name that a class has gone by, oldest first.
    users: dict[tuple[int, str], None] = field(default_factory=dict)  # Who has added or given each class.
    deleted_at: dict[int, int] = field(default_factory=dict)  # The revision at which a class that is gone was deleted.
    descriptions: dict[int, Description] = field(default_factory=dict)

    def __copy__(self) -> Classes:
        return Classes(**{name: dict(part) for name, part in vars(self).items()})

    def current(self) -> list[str]:
        return list(self.current_by_id().values())

    def current_by_id(self) -> dict[int, str]:
        return {class_id: self.names[class_id] for class_id in self.in_use}

    def described(self) -> dict[str, Description]:
        """The classes in use that have a description. A merged class keeps its own, or else takes the other's."""
        merged_first = sorted(self.descriptions.items(), key=lambda pair: pair[0] in self.in_use)
        return {name: one for known, one in merged_first if any(one) for name in self.present([known])}

    def old_names(self) -> dict[str, int]:
        """Each name that a class in use has gone by, with the id that had it."""
        return {name: class_id for name, class_id in self.used_names.items() if self.heir(class_id) in self.in_use}

    def lineage(self, class_id: int) -> list[int]:
        """Return the class, then the one that it was merged into, and so on."""
        lineage = [class_id]
        while lineage[-1] in self.merged_into:
            lineage.append(self.merged_into[lineage[-1]])
        return lineage

    def heir(self, class_id: int) -> int:
        """The class that holds this one's labels today."""
        return self.lineage(class_id)[-1] if class_id in self.merged_into else class_id

    def label(self, class_id: int) -> str:
        return self.names[self.heir(class_id)]

    def present(self, class_ids: Iterable[int]) -> list[str]:
        """Today's names for those of some classes that are still in use."""
        return [self.names[heir] for heir in map(self.heir, class_ids) if heir in self.in_use]

    def known_at(self, moment: Moment) -> set[int]:
        action, unseen = moment
        return {known for known, came in self.in_use.items() if came.action <= action} - unseen

    def use(self, class_id: int, name: str, arrival: Arrival, who: str) -> None:
        heir = self.heir(class_id)
        self.in_use.setdefault(heir, arrival)
        self.users[heir, who] = None
        self.deleted_at.pop(heir, None)
        self._note_name(class_id, name)

    def rename(self, class_id: int, name: str) -> None:
        self._note_name(class_id, self.names[class_id])
        self.names[class_id] = name
        self._note_name(class_id, name)

    def merge(self, class_id: int, target: int, is_slip: bool) -> None:
        class_id = self.heir(class_id)
        if class_id != self.heir(target):
            arrivals = [self.in_use[known] for known in (class_id, self.heir(target)) if known in self.in_use]
            self.merged_into[class_id] = target
            self._hand_on({known: [self.heir(known)] for known in self.in_use})
            if arrivals and not is_slip:  # The earlier answers may lack the class for what the later one stood for.
                self.in_use[self.heir(target)] = max(arrivals)

    def split(self, class_id: int, parts: Iterable[int]) -> None:
        self._hand_on({known: [known] for known in self.in_use} | {class_id: list(map(self.heir, parts))})
        self.used_names = {name: known for name, known in self.used_names.items() if self.heir(known) != class_id}

    def delete(self, class_id: int, revision: int) -> None:
        """The id stays known, so that a later answer with its name brings the same class back."""
        self.in_use.pop(class_id, None)
        self.deleted_at[class_id] = revision

    def _hand_on(self, heirs: dict[int, list[int]]) -> None:
        """A class has been in use since the first of those that went into it."""
        before, self.in_use = self.in_use, {}
        for known, arrival in before.items():
            for heir in heirs[known]:
                self.in_use[heir] = min(self.in_use.get(heir, arrival), arrival)

    def _note_name(self, class_id: int, name: str) -> None:
        self.used_names.pop(name, None)
        self.used_names[name] = class_id
