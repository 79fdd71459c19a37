"""Reference exports, as systematic reviewers bring them: RIS, PubMed's tagged text and Web of Science's plain text."""

from fewlabel.tables.references.reader import is_references_file, read_references
from fewlabel.tables.references.writer import write_ris

__all__ = ["is_references_file", "read_references", "write_ris"]
