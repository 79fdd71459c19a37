"""Telling which new items are unlike a project's own, and whether a batch of them has drifted."""

from fewlabel.novelty.drift import Drift, drift_in
from fewlabel.novelty.limits import Limits
from fewlabel.novelty.reference import Reference
from fewlabel.novelty.surroundings import Surroundings

__all__ = ["Drift", "Limits", "Reference", "Surroundings", "drift_in"]
