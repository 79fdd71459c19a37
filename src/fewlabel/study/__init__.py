"""Experiments on data whose labels are all known."""
