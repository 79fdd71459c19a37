"""Storing votes. Every answer passes through here, wherever it was given."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fewlabel.answers.choices import with_choices
from fewlabel.answers.labels import Labels
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.names import clean_name, set_text
from fewlabel.progress import log
from fewlabel.store import MODEL, PERSON, VOTES, Event, ProjectFile
from fewlabel.store.handouts import Handout
from fewlabel.store.state import SECOND_LOOKS, State
from fewlabel.store.votes import is_disputed


class Receipt(NamedTuple):
    action: int | None
    stored: int


def source_name(source: str) -> str:
    name = clean_name(source)
    if name.casefold() in ("", MODEL):
        raise FewlabelError("Give the source another name: `model` marks the labels that fewlabel itself makes.")
    return PERSON if name.casefold() == PERSON else name


def as_handed_out(draft: Event, handout: Handout | None) -> Event:
    """Fill in the vote's context from the way in which its item last went out."""
    if handout is None:
        return draft._replace(how=draft.how or "import")
    # A goal's questions are all answered in one way, whether they were picked or drawn.
    if draft.how not in (None, handout.how, "strategy" if handout.sample else None):
        return draft
    suggested = handout.suggested if draft.suggested is None else draft.suggested
    seen = handout.seen if draft.seen is None else draft.seen
    return draft._replace(how=handout.how, sample=handout.sample, suggested=suggested, seen=seen)


def record(
    file: ProjectFile,
    labels: Labels,
    drafts: Sequence[Event],
    who: str,
    *,
    token: str | None = None,
    note: str | None = None,
    names_at: int | None = None,
    live_at: int | None = None,
) -> Receipt:
    """Store the drafts as one action, leaving out those that change nothing, and say what has changed."""
    with file.log.changing():
        if not (drafts := labels.without_strays(drafts)) or file.log.action_of(token) is not None:
            return Receipt(None, 0)
        with file.log.reading() as state:
            _refuse_replaced_pictures(file, state, drafts)
            _refuse_a_loop(file, state, drafts)
            mentions = Counter(draft.item or 0 for draft in drafts)
            incomplete = state.incomplete()
            shown = file.handouts.latest(incomplete.intersection(mentions))
            events = [
                event._replace(settles=_is_disputed_as_seen(state, event)) if event.settles else event
                for event in with_choices(file, state, labels.resolve(drafts, names_at=names_at), who, live_at)
                if mentions[event.item or 0] > 1
                or not _changes_nothing(state, event, who)
                or (event.item in incomplete and _is_fresh_look(state, event, shown))
            ]
            repeated = len(incomplete.intersection(mentions) - {event.item for event in events})
            voted = {event.item for event in events if event.kind in VOTES and event.item is not None}
            old_labels = {item: state.answers[item].label for item in voted if item in state.answers}
            old_classes = set(state.classes.in_use)
        file.handouts.release(mentions)
        if repeated and drafts[0].source == PERSON:
            answers = counted(repeated, "unchanged answer")
            log.info(f"{answers} may still lack a later label. To confirm one, give it when it is asked again.")
        if not events:
            return Receipt(None, 0)
        action = file.log.append(events, who, token, note)
        with file.log.reading() as state:
            new_classes = [state.classes.names[known] for known in state.classes.in_use if known not in old_classes]
            replaced = sum(state.answers[item].label != old_labels[item] for item in old_labels.keys() - shown.keys())
            earlier = len(state.incomplete()) if new_classes else 0
            disputed = sum(is_disputed(state.votes(item)) for item in voted if item in state.earlier)
    if new_classes:
        sought = file.sought
        rejecting = (
            f" They count as rejections, unless you rename them to {sought!r}."
            if sought and not file.task.list_columns
            else ""
        )
        log.info(f"New classes: {listing(new_classes)}.{asked_again(earlier) or rejecting}")
    if replaced:
        log.info(f"Replaced {counted(replaced, 'earlier answer')}.")
    if disputed:
        log.warning(f"People disagree on {counted(disputed, 'item')}. `fewlabel disagreements` lists them.")
    return Receipt(action, sum(event.kind in VOTES for event in events))


def asked_again(incomplete: int) -> str:
    if not incomplete:
        return ""
    return f" {counted(incomplete, 'earlier answer')} may lack a label, and the likeliest of those will be asked again."


def _refuse_replaced_pictures(file: ProjectFile, state: State, drafts: Sequence[Event]) -> None:
    shown = ((draft.item, draft.seen) for draft in drafts if draft.seen is not None)
    if stale := [item for item, seen in shown if item in state.replaced and seen < state.replaced[item]]:
        problem = f"The picture {file.items.listed(stale)} was replaced after it was shown, so nothing was stored."
        raise FewlabelError(f"{problem} Leave that label out. `fewlabel ask --again` lets the new picture be asked.")


def _refuse_a_loop(file: ProjectFile, state: State, drafts: Sequence[Event]) -> None:
    """A goal asks until a person answers, so a script that answers its questions would go on for ever."""
    earlier = (state.sources.get(draft.source, {}).get(draft.item or 0) for draft in drafts)
    has_answered = all(vote and vote.how != "import" for vote in earlier)
    if has_answered and file.handouts.out().keys() >= {one.item for one in drafts}:
        problem = f"{drafts[0].source!r} has answered all these questions before, so nothing was stored."
        raise FewlabelError(f"{problem} They came again because they need a person's answer.")


def _changes_nothing(state: State, event: Event, who: str) -> bool:
    """A second look always counts, and so does an annotation, which must be known when it comes again."""
    assert event.item is not None
    standing = state.standing(event.source).get(event.item)
    if standing is None or event.kind not in VOTES or event.how in SECOND_LOOKS or event.reference:
        return False
    class_ids = event.classes()
    is_known = class_ids and all(known in state.classes.names for known in class_ids)
    label = set_text(map(state.classes.label, class_ids)) if is_known else event.value
    is_as_sure = event.confidence in (None, standing.confidence)
    return is_as_sure and (standing.label, standing.who, standing.source) == (label, event.who or who, event.source)


def _is_fresh_look(state: State, event: Event, handouts: dict[int, Handout]) -> bool:
    """The same labels complete an answer only if its item was shown anew, and not if an old list is told twice."""
    assert event.item is not None
    seen = event.seen if event.seen is not None else event.item in handouts and handouts[event.item].seen
    newest = max(came.seq for came in (state.several_since, *state.classes.in_use.values()) if came)
    return event.source == PERSON and (seen or 0) >= min(state.answers[event.item].seq, newest)


def _is_disputed_as_seen(state: State, event: Event) -> bool:
    assert event.item is not None
    votes = state.votes(event.item)
    return is_disputed(votes) and (event.seen is None or event.seen >= votes[-1].seq)
