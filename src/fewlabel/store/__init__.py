"""A project on disk: the SQLite file that matters, and the cache of features beside it."""
