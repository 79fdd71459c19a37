"""A project on disk: the SQLite file that matters, and the cache of features beside it."""

from fewlabel.store.events import MODEL, PERSON, VOTES, Event
from fewlabel.store.items import Item, Origin
from fewlabel.store.project_file import ProjectFile

__all__ = ["MODEL", "PERSON", "VOTES", "Event", "Item", "Origin", "ProjectFile"]
