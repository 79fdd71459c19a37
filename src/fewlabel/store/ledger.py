"""What the log of events adds up to: the classes, and each item's answer."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["label", "number", "unusable", "skip", "add_class", "rename", "delete_class", "undo", "audit"]
PERSON = "person"


class Event(NamedTuple):
    kind: Kind
    item: int | None = None
    value: str | None = None
    previous: str | None = None  # the old name, in a rename
    how: str | None = None  # how the item was chosen: strategy, random, audit, search, grid, review or import


class Answer(NamedTuple):
    label: str | None  # None: the item is not usable
    who: str
    source: str
    how: str | None
    action: int


@dataclass
class Ledger:
    classes: dict[str, None] = field(default_factory=dict)  # in order of creation
    answers: dict[int, Answer] = field(default_factory=dict)  # people's, in order of first answer
    outside: dict[int, Answer] = field(default_factory=dict)  # from scripts and language models
    opinions: dict[int, dict[str, str | None]] = field(default_factory=dict)  # where several people have answered
    audit_classes: dict[int, list[str | None]] = field(default_factory=dict)  # today's names for each audit's classes
    audited: dict[int, set[int]] = field(default_factory=dict)  # the items answered in each audit

    def copy(self) -> "Ledger":
        classes, answers, outside, *nested = vars(self).values()
        return Ledger(dict(classes), dict(answers), dict(outside), *deepcopy(nested))

    def apply(self, event: Event, who: str, source: str, action: int) -> None:
        kind, item, value = event[:3]
        if item is not None and kind in ("label", "number", "unusable"):
            if value is not None and kind == "label":
                self.classes.setdefault(value)
            self._answer(item, Answer(value, who, source, event.how, action))
        elif value is not None and kind == "add_class":
            self.classes.setdefault(value)
        elif event.previous is not None:
            self._rename(event.previous, value)
        elif value is not None and kind == "audit":
            self.audit_classes[action] = json.loads(value)

    def has(self, event: Event, who: str, source: str) -> bool:
        """Whether this very answer, by the same giver, is the item's present one."""
        answer = (self.answers if source == PERSON else self.outside).get(event.item or 0)
        return answer is not None and (answer.label, answer.who, answer.source) == (event.value, who, source)

    def effective(self) -> dict[int, Answer]:
        """A person's answer overrides one from an outside source."""
        return self.outside | self.answers

    def disagreements(self) -> dict[int, dict[str, str | None]]:
        return {item: votes for item, votes in self.opinions.items() if len(set(votes.values())) > 1}

    def unreviewed(self) -> set[int]:
        """The items that a person has answered, and nobody has given a second look."""
        return {item for item, answer in self.answers.items() if answer.how != "review"}

    def _answer(self, item: int, answer: Answer) -> None:
        if answer.source != PERSON:
            self.outside[item] = answer
            return
        earlier = self.answers.get(item)
        if answer.how == "audit" and self.audit_classes:
            self.audited.setdefault(max(self.audit_classes), set()).add(item)
        if answer.how == "review":
            self.opinions.pop(item, None)
        elif earlier and (item in self.opinions or earlier.who != answer.who):
            self.opinions.setdefault(item, {earlier.who: earlier.label})[answer.who] = answer.label
        self.answers[item] = answer

    def _rename(self, old: str, new: str | None) -> None:
        """Renaming to an existing class merges the two. Without a new name, the class and its labels go."""
        self.classes = {name: None for known in self.classes if (name := new if known == old else known) is not None}
        for answers in (self.answers, self.outside):
            for item in [item for item, answer in answers.items() if answer.label == old]:
                if new is None:
                    del answers[item]
                else:
                    answers[item] = answers[item]._replace(label=new)
        self.opinions = {
            item: {who: new if label == old else label for who, label in votes.items() if new or label != old}
            for item, votes in self.opinions.items()
            if item in self.answers
        }
        for names in self.audit_classes.values():
            names[:] = [new if name == old else name for name in names]
