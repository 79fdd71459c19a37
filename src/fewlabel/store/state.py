"""What the log of events adds up to: the classes, and each item's votes."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Set
from copy import copy
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from fewlabel.names import ANY_LABELS, names_in_set, set_text
from fewlabel.store.classes import Arrival, Classes
from fewlabel.store.events import PERSON, VOTES, Event
from fewlabel.store.votes import Vote, is_disputed, opinions, without_classes

MOST_SLIPS, ALIKE_NAMES = 3, 0.8  # A merged label was a slip if it had so few answers, or a name so like the other's.
SECOND_LOOKS = ("review", "mistakes", "history")
Parked = dict[int, tuple[Vote, ...]]  # A picture's votes, by the item that had it. It is never changed in place.
BYSTANDERS = ("skip", "audit", "search", "draw", "unreadable", "add_class")  # These events change no label.


class Draw(NamedTuple):
    """How an audit has asked about one item."""

    first: int  # The action that first handed it out.
    times: int
    answers_then: int  # How many items people had answered when it last went out.
    aim: float | None = None  # In a search, the recall that was to be proven when it first went out.


@dataclass
class State:
    revision: int = 0
    last_rewrite: int = 0  # Since this revision, the only change to the labels is that people answered further items.
    last_correction: int = 0  # The same, but leaving aside all that outside sources said.
    last_outside: int = 0  # The last vote of an outside source.
    classes: Classes = field(default_factory=Classes)
    answers: dict[int, Vote] = field(default_factory=dict)  # People's latest votes, in order of first answer.
    earlier: dict[int, tuple[Vote, ...]] = field(default_factory=dict)  # The votes that those have replaced.
    outside: dict[int, Vote] = field(default_factory=dict)  # The latest votes of scripts and language models.
    sources: dict[str, dict[int, Vote]] = field(default_factory=dict)  # The same, for each source by itself.
    unreadable: set[int] = field(default_factory=set)  # The items that were found to have nothing to learn from.
    set_aside: dict[str, Parked] = field(default_factory=dict)  # The votes on pictures that are gone, by digest.
    replaced: dict[int, int] = field(default_factory=dict)  # The revision at which an item's picture last changed.
    audits: dict[int, list[list[int]]] = field(default_factory=dict)  # The classes in each label that an audit froze.
    drawn: dict[int, dict[int, Draw]] = field(default_factory=dict)  # The items that each audit has handed out.
    search: int | None = None  # The action that began the draws for finding a class. All such goals share them.
    several_since: Arrival | None = None  # Since when an item may have several labels.

    def copy(self) -> State:
        parts = {name: copy(value) for name, value in vars(self).items()}
        for name in ("sources", "drawn"):
            parts[name] = {key: dict(items) for key, items in parts[name].items()}
        return State(**parts)

    def effective(self) -> dict[int, Vote]:
        """Return the vote that counts for each item. A person's answer overrides one from an outside source."""
        return self.outside | self.answers

    def latest(self, item: int | None) -> Vote | None:
        """Look up one item's entry in `effective`."""
        return None if item is None else self.answers.get(item) or self.outside.get(item)

    def standing(self, source: str) -> dict[int, Vote]:
        """The latest votes that a new one from this source would replace."""
        return self.answers if source == PERSON else self.sources.get(source, {})

    def votes(self, item: int) -> tuple[Vote, ...]:
        """People's votes on the item, oldest first."""
        return (*self.earlier.get(item, ()), self.answers[item]) if item in self.answers else ()

    def disagreements(self) -> dict[int, dict[str, str | None]]:
        return {item: opinions(self.votes(item)) for item in self.earlier if is_disputed(self.votes(item))}

    def set_aside_count(self) -> int:
        return sum(map(len, self.set_aside.values()))

    def unreviewed(self) -> set[int]:
        """The items that a person has answered, and nobody has given a second look."""
        return {item for item, answer in self.answers.items() if answer.how not in SECOND_LOOKS}

    def unasked(self, vote: Vote) -> set[int]:
        """The classes that a vote says nothing about, since they came later."""
        return (
            self.classes.in_use.keys()
            - self.classes.known_at(vote.moment)
            - set(map(self.classes.heir, vote.class_ids))
        )

    def gaps_in(self, vote: Vote) -> str:
        """Write the labels that an incomplete answer may lack."""
        return set_text(map(self.classes.label, self.unasked(vote))) if vote.is_set else ANY_LABELS

    def gaps_by_class(self, items: Iterable[int]) -> Counter[str]:
        """Count how many of some incomplete answers may lack each class."""
        every, votes = set(self.classes.in_use), map(self.answers.__getitem__, items)
        lacking = (
            self.unasked(vote) if vote.is_set else every - set(map(self.classes.heir, vote.class_ids)) for vote in votes
        )
        return Counter(self.classes.label(known) for some in lacking for known in some)

    def last_new_label(self) -> int:
        """The last action that made earlier answers incomplete. With one label an item, there is none."""
        if self.several_since is None:
            return 0
        return max([self.several_since.action, *(came.action for came in self.classes.in_use.values())])

    def incomplete(self) -> set[int]:
        """The items whose answer may lack a label: it predates that label, or the change to several labels."""
        if not (last := self.last_new_label()):
            return set()
        return {item for item, vote in self.answers.items() if not self._is_complete(vote, last)}

    def settled(self) -> Set[int]:
        """The items that have a person's complete answer."""
        return self.answers.keys() - incomplete if (incomplete := self.incomplete()) else self.answers.keys()

    def complete_votes(self, item: int, last_new_label: int) -> list[Vote]:
        votes = self.votes(item)
        if votes and not self._is_complete(votes[-1], last_new_label):
            return []
        return [vote for vote in votes if self._is_complete(vote, last_new_label)]

    def _is_complete(self, vote: Vote, last_new_label: int) -> bool:
        if not last_new_label or vote.label is None:
            return True
        has_gaps = not self.classes.in_use.keys().isdisjoint(vote.unseen) and bool(self.unasked(vote))
        return vote.is_set and vote.action >= last_new_label and not has_gaps

    def owed(self) -> set[int]:
        """The items that an audit has drawn and that have no answer yet. They must never come with a suggestion."""
        incomplete = self.incomplete()
        return {
            item
            for drawn in self.drawn.values()
            for item, draw in drawn.items()
            if item not in self.answers or (item in incomplete and self.answers[item].action < draw.first)
        }

    def audit_classes(self, action: int) -> list[str | None]:
        """Today's names for the labels that an audit's model predicted, or None for a class that is gone."""
        present = map(self.classes.present, self.audits[action])
        return [set_text(names) if names or self.several_since else None for names in present]

    def apply(self, event: Event, action: int, seq: int) -> None:
        self._note_change(event, seq)
        if event.kind in VOTES:
            self._vote(event, action, seq)
        elif event.class_id is not None:
            self._change_class(event, event.class_id, Arrival(action, seq))
        elif event.kind == "allow_several":
            self.several_since = Arrival(action, seq)
        elif event.kind == "audit":
            frozen = json.loads(event.value or "[]")  # Before format 5, each is one class or null.
            self.audits[action] = [one if isinstance(one, list) else list(filter(None, [one])) for one in frozen]
        elif event.kind == "draw" and event.item is not None and event.sample is not None:
            drawn = self.drawn.setdefault(event.sample, {})
            draw = drawn.get(event.item, Draw(action, 0, 0, float(event.value) if event.value else None))
            drawn[event.item] = draw._replace(times=draw.times + 1, answers_then=len(self.answers))
        elif event.kind == "search":
            self.search = action
        elif event.kind == "unreadable" and event.item is not None:
            self.unreadable.add(event.item)
        elif event.item is not None and event.value is not None:
            self._change_item(event, event.item, event.value, seq)

    def _note_change(self, event: Event, seq: int) -> None:
        if event.kind in VOTES and event.source != PERSON:
            self.last_rewrite = self.last_outside = seq
        elif event.kind in VOTES and event.item not in self.answers:
            self.last_rewrite = seq if event.item in self.outside else self.last_rewrite
        elif event.kind not in BYSTANDERS:
            self.last_rewrite = self.last_correction = seq

    def _vote(self, event: Event, action: int, seq: int) -> None:
        assert event.item is not None and event.who is not None
        label, is_set, unseen = event.value, event.kind == "labels", frozenset[int](json.loads(event.unseen or "[]"))
        names, class_ids = names_in_set(label or "") if is_set else [label or ""], []
        for class_id, name in zip(event.classes(), names, strict=False):
            if class_id not in unseen or class_id in self.classes.in_use:  # An old batch brings no deleted label back.
                self.classes.use(class_id, name, Arrival(action, seq), event.who)
                class_ids.append(class_id)
        context = event.who, event.source, event.how, bool(event.settles), action, seq
        vote = Vote(label, tuple(class_ids), *context, event.confidence, self._is_blind(event), is_set, unseen)
        vote = self._named(vote)
        if is_set:
            vote = vote._replace(settles=vote.settles or self._only_completes(event.item, vote))
        self._add(event.item, vote)
        if event.sample is not None and event.source == PERSON:  # The logs of older formats have no events for draws.
            self.drawn.setdefault(event.sample, {}).setdefault(event.item, Draw(action, 1, 0))

    def _only_completes(self, item: int, vote: Vote) -> bool:
        """To add a label that an earlier answer could not give is no disagreement with that answer."""
        if not (votes := self.votes(item)) or is_disputed(votes) or votes[-1].label is None:
            return False
        before, now = (set(map(self.classes.heir, one.class_ids)) for one in (votes[-1], vote))
        return before < now and (not votes[-1].is_set or now - before <= self.unasked(votes[-1]))

    def _is_blind(self, event: Event) -> bool:
        if event.source != PERSON or event.how in (*SECOND_LOOKS, "grid"):
            return False
        if event.suggested is not None:
            return not event.suggested
        return event.sample is not None or any(event.item in drawn for drawn in self.drawn.values())

    def _add(self, item: int, vote: Vote) -> None:
        if vote.source != PERSON:
            self.outside[item] = self.sources.setdefault(vote.source, {})[item] = vote
            return
        if item in self.answers:
            self.earlier[item] = self.votes(item)
        self.answers[item] = vote

    def _keep(self, item: int, votes: list[Vote]) -> None:
        """Make these the people's votes on an item."""
        self.earlier.pop(item, None)
        if len(votes) > 1:
            self.earlier[item] = tuple(votes[:-1])
        if votes:
            self.answers[item] = votes[-1]
        else:
            self.answers.pop(item, None)

    def _change_item(self, event: Event, item: int, value: str, seq: int) -> None:
        if event.kind == "withdraw":
            self._keep(item, [vote for vote in self.votes(item) if vote.seq != int(value)])
        elif event.kind == "content_left":
            self.outside.pop(item, None)
            self.unreadable.discard(item)
            outside = [votes.pop(item) for votes in self.sources.values() if item in votes]
            parked = self.set_aside.get(value, {})
            if votes := (*parked.get(item, ()), *outside, *self.votes(item)):
                self.set_aside[value] = parked | {item: votes}
            self._keep(item, [])
            self.replaced[item] = seq
        elif event.kind == "content_came" and (parked := self.set_aside.get(value, {})):
            self._take_back(item, value, owner=item if item in parked else next(iter(parked)))
        elif event.kind == "content_kept":
            self._take_back(item, value, owner=item)
            self.replaced.pop(item, None)  # That replacement no longer counts, but one before it may.
            if event.seen:
                self.replaced[item] = event.seen

    def _take_back(self, item: int, digest: str, owner: int) -> None:
        """Give an item the votes that were set aside when a picture left its owner."""
        parked = dict(self.set_aside.pop(digest, {}))
        votes = [*self.votes(item), *parked.pop(owner, ())]
        if parked:
            self.set_aside[digest] = parked
        self._keep(item, [])
        for vote in sorted(votes, key=lambda vote: vote.seq):
            self._add(item, vote)

    def _change_class(self, event: Event, class_id: int, arrival: Arrival) -> None:
        if event.kind == "add_class":
            self.classes.use(class_id, event.value or "", arrival, event.who or "")
        elif event.kind == "delete_class":
            self._delete_class(class_id, arrival.seq)
        elif event.kind == "describe_class":
            self.classes.descriptions[class_id] = event.description()
        elif event.kind == "split_class":
            self._split_class(class_id, event.classes())
        else:
            if event.merged_into is None:
                self.classes.rename(class_id, event.value or "")
            else:
                self._merge_class(self.classes.heir(class_id), self.classes.heir(event.merged_into))
            self._change_votes(self._named)

    def _merge_class(self, source: int, target: int) -> None:
        """Mending a slip costs no answer. After a merge of two real labels, the gaps of either remain."""
        in_use, (old, new) = self.classes.in_use, (self.classes.names[known].casefold() for known in (source, target))
        uses = sum(source in map(self.classes.heir, vote.class_ids) for vote in self.answers.values())
        is_stray = uses <= MOST_SLIPS and (target not in in_use or in_use.get(source, (0, 0)) >= in_use[target])
        is_slip = not self.several_since or is_stray or SequenceMatcher(None, old, new).ratio() >= ALIKE_NAMES
        self.classes.merge(source, target, is_slip)
        if not is_slip:
            self._change_votes(lambda one: one._replace(unseen=one.unseen | {target}) if source in one.unseen else one)

    def _change_votes(self, change: Callable[[Vote], Vote]) -> None:
        for votes in (self.answers, self.outside, *self.sources.values()):
            votes.update({item: change(vote) for item, vote in votes.items()})
        self.earlier = {item: tuple(map(change, votes)) for item, votes in self.earlier.items()}
        for digest, parked in self.set_aside.items():
            self.set_aside[digest] = {item: tuple(map(change, votes)) for item, votes in parked.items()}

    def _split_class(self, class_id: int, parts: tuple[int, ...]) -> None:
        def split(vote: Vote) -> Vote:
            if class_id not in map(self.classes.heir, vote.class_ids):
                return vote
            return vote._replace(class_ids=parts, label=set_text(map(self.classes.label, parts)))

        if class_id in self.classes.in_use:
            self._change_votes(split)
            self.classes.split(class_id, parts)

    def _delete_class(self, class_id: int, revision: int) -> None:
        deleted = {known for known in self.classes.names if class_id in self.classes.lineage(known)}
        self.classes.delete(class_id, revision)
        for item in list(self.answers):
            self._keep(item, without_classes(self.votes(item), deleted))
        for name, votes in self.sources.items():
            self.sources[name] = {item: one for item, vote in votes.items() for one in without_classes([vote], deleted)}
        remaining = (pair for votes in self.sources.values() for pair in votes.items())
        self.outside = dict(sorted(remaining, key=lambda pair: pair[1].seq))
        for digest, parked in list(self.set_aside.items()):
            left = {item: tuple(without_classes(votes, deleted)) for item, votes in parked.items()}
            self.set_aside[digest] = {item: votes for item, votes in left.items() if votes}
        self.set_aside = {digest: parked for digest, parked in self.set_aside.items() if parked}
        self._change_votes(self._named)
        for action, frozen in self.audits.items():
            self.audits[action] = [[known for known in one if known not in deleted] for one in frozen]

    def _named(self, vote: Vote) -> Vote:
        """The vote under its classes' present names."""
        if not vote.class_ids and not vote.is_set:
            return vote
        label = set_text(map(self.classes.label, vote.class_ids))
        return vote if label == vote.label else vote._replace(label=label)
