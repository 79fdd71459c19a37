"""A project on disk: the SQLite file that matters, and the cache of features beside it."""

from fewlabel.store.events import MODEL, PERSON, VOTES, Event
from fewlabel.store.items import Arrivals, Item, Origin
from fewlabel.store.project_file import FILE_NAME, ProjectFile
from fewlabel.store.state import State

__all__ = ["FILE_NAME", "MODEL", "PERSON", "VOTES", "Arrivals", "Event", "Item", "Origin", "ProjectFile", "State"]
