"""The start screen: from a dropped file to a project."""
