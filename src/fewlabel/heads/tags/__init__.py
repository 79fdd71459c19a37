"""The heads for several labels an item."""
