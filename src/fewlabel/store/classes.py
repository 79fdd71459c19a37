"""A project's classes. Each keeps its id through renames and merges, so that either can be undone at any time."""

from dataclasses import dataclass, field


@dataclass
class Classes:
    names: dict[int, str] = field(default_factory=dict)  # Every id has a name, even if its class is out of use.
    in_use: dict[int, None] = field(default_factory=dict)  # The ids in use, in order of first use.
    merged_into: dict[int, int] = field(default_factory=dict)
    used_names: dict[str, int] = field(default_factory=dict)  # Each name that a class has gone by, oldest first.

    def __copy__(self) -> "Classes":
        return Classes(dict(self.names), dict(self.in_use), dict(self.merged_into), dict(self.used_names))

    def current(self) -> list[str]:
        return list(self.current_by_id().values())

    def current_by_id(self) -> dict[int, str]:
        return {class_id: self.names[class_id] for class_id in self.in_use}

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

    def use(self, class_id: int, name: str) -> None:
        self.in_use.setdefault(self.heir(class_id))
        self._note_name(class_id, name)

    def rename(self, class_id: int, name: str) -> None:
        self._note_name(class_id, self.names[class_id])
        self.names[class_id] = name
        self._note_name(class_id, name)

    def merge(self, class_id: int, target: int) -> None:
        class_id = self.heir(class_id)
        if class_id != self.heir(target):
            self.merged_into[class_id] = target
            self.in_use = {self.heir(known): None for known in self.in_use}

    def delete(self, class_id: int) -> None:
        """The id stays known, so that a later answer with its name brings the same class back."""
        self.in_use.pop(class_id, None)

    def _note_name(self, class_id: int, name: str) -> None:
        self.used_names.pop(name, None)
        self.used_names[name] = class_id
