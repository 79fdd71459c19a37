"""Turning what a person gave, in a call or in a file, into votes in the log."""
