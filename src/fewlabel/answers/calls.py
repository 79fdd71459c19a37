"""Answers that come as ids and labels, from a call or from the page."""

from collections.abc import Sequence

from fewlabel.answers.labels import Labels
from fewlabel.answers.recording import as_handed_out, record
from fewlabel.store import Event, ProjectFile

SKIP_SECONDS = 3600


def vote(
    file: ProjectFile,
    positions: Sequence[int],
    values: Sequence[object] | None,
    context: Event,
    who: str,
    token: str | None,
    names_at: int | None = None,
) -> int:
    """Store a vote like `context` on each item, and return how many were new. Without `values`, votes have no label."""
    labels = Labels(file)
    given: list[tuple[int, str | None]] = [(item, None) for item in positions]
    if values is not None:
        given = [(item, label) for item, label in zip(positions, labels.of(values), strict=True) if label]
    context = context._replace(settles=context.how == "review")
    with file.log.changing():
        handouts = file.handouts.latest(positions)
        # An item that has come back may have been looked at again at any time since.
        handouts = {item: one if one.until else one._replace(seen=None) for item, one in handouts.items()}
        drafts = [as_handed_out(context._replace(item=item, value=label), handouts.get(item)) for item, label in given]
        # Only the page says which revision's names it has on show.
        receipt = record(file, labels, drafts, who, token=token, names_at=names_at, live_at=names_at)
        file.handouts.release_from(who, positions)
    return receipt.stored


def skip(file: ProjectFile, positions: Sequence[int], who: str, token: str | None) -> None:
    with file.log.changing():
        if positions:
            file.log.append([Event("skip", position) for position in positions], who, token)
        file.handouts.release(positions)
        file.handouts.hand_out(positions, who, "skip", SKIP_SECONDS)
