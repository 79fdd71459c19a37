"""The use cases, each written once. The command line and the page only call these."""

from fewlabel.project.predictor import Predictor
from fewlabel.project.project import Project

__all__ = ["Predictor", "Project"]
