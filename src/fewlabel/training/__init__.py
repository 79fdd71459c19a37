"""From a project's items and answers to a fitted model."""

from fewlabel.training.trainer import Snapshot, Trainer

__all__ = ["Snapshot", "Trainer"]
