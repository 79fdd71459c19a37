"""A project's public interface, through which the command line, the page and the integrations work."""

from fewlabel.export.predictor import Predictor
from fewlabel.project.project import Project

__all__ = ["Predictor", "Project"]
