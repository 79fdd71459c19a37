"""Storing the items that a person already knows to be relevant, as the start of a search."""

from collections.abc import Sequence

from fewlabel.answers import calls
from fewlabel.errors import FewlabelError, counted
from fewlabel.names import ANY_LABELS
from fewlabel.progress import log
from fewlabel.store import Event, ProjectFile
from fewlabel.store.search import containing
from fewlabel.tables import as_text
from fewlabel.training.near_copies import are_one_thing
from fewlabel.training.terms import words_in

MOST_CANDIDATES = 1000
SHORTEST_NUMBER = 6  # A shorter one is more likely a wrong id than a cell such as a PubMed number.


def store_known(file: ProjectFile, name: str, known: Sequence[str], who: str) -> None:
    """An item that has a person's answer keeps it, so that a command can be run again."""
    items, answers = dict.fromkeys(item for one in known for item in _named(file, one)), file.log.state().answers
    new = [item for item in items if item not in answers]
    if denied := [
        item for item in items if item in answers and name not in file.task.names_in(answers[item].label or "")
    ]:
        log.warning(
            f"{counted(len(denied), 'known item')} got another answer before, which stays: {file.items.listed(denied)}."
        )
    if new:
        # With several labels an item, this says nothing about the other labels.
        context = Event("label", how="import", unseen=ANY_LABELS if file.task.list_columns else None)
        calls.vote(file, new, [name] * len(new), context, who, None)
        log.info(f"Stored {counted(len(new), 'known item')}: {file.items.listed(new)}.")


def _named(file: ProjectFile, wanted: str) -> list[int]:
    """Find the item with this id, or the near-copies with this cell, apart from letter case and punctuation."""
    if by_id := file.items.positions([wanted]):
        return list(by_id.values())
    words = words_in(wanted)
    candidates = (
        file.items.at(containing(file.items, words)[:MOST_CANDIDATES].tolist())
        if not wanted.isdecimal() or len(wanted) >= SHORTEST_NUMBER
        else []
    )
    equal = [item.position for item in candidates if words in (words_in(as_text(cell)) for cell in item.cells.values())]
    if not equal or not are_one_thing(file, equal):
        problem = "Several different items have the cell" if equal else "No item has the id or the whole cell"
        like = (
            f" Those words are in {file.items.listed((one.position for one in candidates), 3)}." if candidates else ""
        )
        raise FewlabelError(f"{problem} {wanted[:80]!r}, so nothing was changed. Name the known item by its id.{like}")
    return equal
