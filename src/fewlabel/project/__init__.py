"""The front of a project. The command line, the page and the integrations only call this."""

from fewlabel.export.predictor import Predictor
from fewlabel.project.project import Project

__all__ = ["Predictor", "Project"]
