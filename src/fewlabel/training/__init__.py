"""Fitting a model to a project's items and answers."""

from fewlabel.training.encoding import Encoding
from fewlabel.training.evidence import final_fit, weigh
from fewlabel.training.predicting import predict_all
from fewlabel.training.trainer import Snapshot, Trainer

__all__ = ["Encoding", "Snapshot", "Trainer", "final_fit", "predict_all", "weigh"]
