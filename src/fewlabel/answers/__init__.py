"""From what a person gave, in a call or in a file, to votes in the log."""
