"""The labelling page: a JSON API over a live project, and static files that use it."""
