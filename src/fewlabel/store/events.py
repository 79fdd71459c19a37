"""The entries of the log. docs/format.md says which fields each kind of event uses."""

import json
from typing import Literal, NamedTuple, get_args

PERSON, MODEL = "person", "model"
PROGRAM = "fewlabel"  # The author of the events that no person asked for.
VoteKind = Literal["label", "labels", "number", "unusable"]
ClassKind = Literal["add_class", "rename", "delete_class", "describe_class", "split_class", "allow_several"]
PictureKind = Literal["content_left", "content_came", "content_kept"]
SampleKind = Literal["audit", "search", "draw"]
Kind = Literal[VoteKind, ClassKind, PictureKind, SampleKind, "withdraw", "skip", "unreadable", "undo", "redo"]
VOTES: tuple[VoteKind, ...] = get_args(VoteKind)


class Description(NamedTuple):
    text: str = ""
    examples: tuple[str, ...] = ()


class Event(NamedTuple):
    kind: Kind
    item: int | None = None
    value: str | None = None  # A class's name at the time, a number, a digest, or the number of an action or a vote.
    class_id: int | None = None
    previous: str | None = None  # A class's name before the event, or the thumbnail of a picture that has left.
    merged_into: int | None = None

    # The rest is the context of a vote.
    who: str | None = None  # The log fills in the author of the action, if this is left out.
    source: str = PERSON
    how: str | None = None  # How the item was chosen.
    suggested: bool | None = None  # Whether a suggestion was on show, if that is known.
    sample: int | None = None  # The action that started the audit which drew the item.
    seen: int | None = None  # The revision of the log that the author saw.
    settles: bool = False  # Whether the author had the item's disagreement in view, and decided it.
    reference: str | None = None  # What the vote is called in the tool where it was given, as JSON.
    confidence: float | None = None  # How sure an outside source said that it was, from 0 to 1.
    class_ids: str | None = None  # As JSON, the classes of a vote with several labels, or the parts of a split class.
    unseen: str | None = None  # As JSON, the classes that a set's author was not offered. A draft has their names.

    def classes(self) -> tuple[int, ...]:
        """The classes that a vote gives, or that a class is split into."""
        if self.class_ids is not None:
            return tuple(json.loads(self.class_ids))
        return () if self.class_id is None else (self.class_id,)

    def description(self) -> Description:
        """What a `describe_class` event says."""
        text, *examples = json.loads(self.value or '[""]')
        return Description(text, tuple(examples))
