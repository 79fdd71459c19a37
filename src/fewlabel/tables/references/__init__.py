"""Reference exports, as systematic reviewers bring them: RIS, PubMed's tagged text and Web of Science's plain text."""

from fewlabel.tables.references.reader import holds_references, read_references
from fewlabel.tables.references.writer import write_ris

__all__ = ["holds_references", "read_references", "write_ris"]
