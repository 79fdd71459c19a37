"""A medium is a kind of item. To add one, write a subclass of `Medium` and name it in `MEDIA`."""

from pkgutil import resolve_name

from fewlabel.errors import FewlabelError, listing, worded
from fewlabel.media.base import Medium
from fewlabel.store import ProjectFile
from fewlabel.tables import ColumnChoice, Layout

__all__ = ["Medium", "choose_medium", "medium_for", "medium_of"]

# A new source goes to the first of these that claims it.
MEDIA = {
    "images": "fewlabel.media.pictures:Pictures",
    "documents": "fewlabel.media.documents:Documents",
    "features": "fewlabel.media.features:Features",
    "text": "fewlabel.media.text:Text",
    "table": "fewlabel.media.columns:Columns",
    "mixed": "fewlabel.media.mixed:Mixed",
    "mixed with images": "fewlabel.media.picture_rows:PictureRows",
    "votes": "fewlabel.media.votes:Votes",
}


def medium_for(layout: Layout) -> Medium:
    medium: Medium = resolve_name(MEDIA[layout.kind])(layout)
    return medium


def medium_of(file: ProjectFile) -> Medium:
    return medium_for(Layout(**file.setting("layout")))


def choose_medium(choice: ColumnChoice) -> Medium:
    for kind, name in MEDIA.items():
        medium: type[Medium] = resolve_name(name)
        if type(choice.source) is medium.source_type and (fields := medium.claim(choice)) is not None:
            fields |= {"predicted": choice.predicted, "predicted_confidence": choice.predicted_confidence}
            return medium(Layout(kind, id=choice.id, label=choice.label, **fields))
    problem = f"Found nothing to learn from in {choice.source.name}, whose columns are {listing(choice.source.columns)}"
    advice = worded("Pass --text COLUMN or --columns A,B", in_form="Choose a column to learn from")
    raise FewlabelError(f"{problem}. {advice}.")
