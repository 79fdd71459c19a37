"""What sets the three formats apart: how a line is tagged, and which tags fill which columns."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from fewlabel.tables.references.fields import Excerpt, Field, Names, Prose, Tags

TYPE = "reference_type"
NO_TYPE = "GEN"  # RIS demands a type, and this one says nothing.
USED_TAGS = "ris_tags"  # This column lists the less usual tags of a record, so that an export can use the same.
YEAR = r"(?<!\d)\d{4}"
WEB_OF_SCIENCE_TYPES = {"J": "JOUR", "B": "BOOK", "S": "CHAP", "C": "CONF", "P": "PAT"}


@dataclass(frozen=True)
class Format:
    prefix: str  # This goes before a tag that has no field, to name its column.
    signature: re.Pattern[str]  # A line that no other kind of file is likely to have.
    tagged_line: re.Pattern[str]  # Its groups are the tag, what follows the tag, and the value.
    first_tag: str
    last_tag: str | None
    list_tags: frozenset[str]  # Under these tags a further line is a further value, and not more of the same.
    fields: Mapping[str, Field]
    take_type: Callable[[Tags], str]  # It returns the type as RIS names it, and removes a tag that says no more.
    file_tags: frozenset[str] = frozenset()  # These are about the file, and belong to no record.
    is_written: bool = False  # Whether fewlabel exports to this format.

    def cells(self, tags: Tags) -> dict[str, str]:
        """Return a record's cells by column, with none that is empty."""
        rest, unusual = dict(tags), []
        cells = {TYPE: self.take_type(rest)}
        for name, field in self.fields.items():
            if tag := next((tag for tag in field.tags if tag in rest), None):
                cells[name] = field.cell(rest[tag])
                unusual += [tag] if tag != field.tags[0] else []
                if field.uses_up(rest[tag]):
                    del rest[tag]
        if self.is_written:
            cells[USED_TAGS] = " ".join(unusual)
        cells |= {self.prefix + tag: "\n".join(values) for tag, values in rest.items()}
        return {name: cell for name, cell in cells.items() if cell}


def _ris_type(tags: Tags) -> str:
    kind = " ".join(tags.pop("TY", ()))
    return "" if kind == NO_TYPE else kind


def _pubmed_type(tags: Tags) -> str:
    if "BTI" not in tags:
        return "JOUR"
    return "CHAP" if "TI" in tags else "BOOK"


def _web_of_science_type(tags: Tags) -> str:
    kind = WEB_OF_SCIENCE_TYPES.get(" ".join(tags.get("PT", ())), "")
    if kind:
        del tags["PT"]
    return kind


RIS = Format(
    prefix="ris_",
    signature=re.compile(r"^(TY  ?- +[A-Z]{3,7}|ER  ?-|VN  - Ovid Technologies)[ \t]*$", re.MULTILINE),
    tagged_line=re.compile(r"([A-Z][A-Z0-9])(  -| -(?!\S))(.*)"),
    first_tag="TY",
    last_tag="ER",
    list_tags=frozenset({"AU", "A1", "A2", "A3", "A4", "KW", "N1", "UR"}),
    fields={
        "title": Prose(("TI", "T1")),
        "abstract": Prose(("AB", "N2")),
        "authors": Names(("AU", "A1")),
        "year": Excerpt(("PY", "Y1", "DA"), YEAR),
        "journal": Field(("T2", "JF", "JO", "JA")),
        "volume": Field(("VL",)),
        "issue": Field(("IS",)),
        "pages": Field(("SP",)),
        "last_page": Field(("EP",)),
        "doi": Field(("DO",)),
        "keywords": Names(("KW",)),
        "language": Field(("LA",)),
        "issn": Field(("SN",)),
        "url": Field(("UR",)),
        "accession_number": Field(("AN",)),
        "notes": Field(("N1",)),
    },
    take_type=_ris_type,
    is_written=True,
)

PUBMED = Format(
    prefix="pubmed_",
    signature=re.compile(r"^PMID- *\d+[ \t]*$", re.MULTILINE),
    tagged_line=re.compile(r"(?=.{4}-)([A-Z][A-Z0-9]{1,3}) *(-)(?!\S)(.*)"),
    first_tag="PMID",
    last_tag=None,
    list_tags=frozenset(),
    fields={
        "title": Prose(("TI", "BTI", "TT")),
        "abstract": Prose(("AB", "OAB")),
        "authors": Names(("FAU", "AU", "CN")),
        "year": Excerpt(("DP",), YEAR),
        "journal": Field(("JT", "TA", "BTI")),
        "volume": Field(("VI",)),
        "issue": Field(("IP",)),
        "pages": Field(("PG",)),
        "doi": Excerpt(("AID", "LID"), r"(?m)^\S+(?= \[doi\])"),
        "keywords": Names(("OT", "MH")),
        "language": Field(("LA",)),
        "issn": Field(("IS",)),
        "accession_number": Field(("PMID",)),
    },
    take_type=_pubmed_type,
)

WEB_OF_SCIENCE = Format(
    prefix="wos_",
    signature=re.compile(r"^(FN .*\nVR 1\.0|PT [A-Z] *\n[A-Z][A-Z0-9] \S.*)[ \t]*$", re.MULTILINE),
    tagged_line=re.compile(r"([A-Z][A-Z0-9])()(?!\S)(.*)"),
    first_tag="PT",
    last_tag="ER",
    list_tags=frozenset({"AU", "AF", "BA", "BE", "BF", "CA", "GP", "C1", "CR"}),
    fields={
        "title": Prose(("TI",)),
        "abstract": Prose(("AB",)),
        "authors": Names(("AF", "AU", "CA")),
        "year": Excerpt(("PY", "EA"), YEAR),
        "journal": Field(("SO",)),
        "volume": Field(("VL",)),
        "issue": Field(("IS",)),
        "pages": Field(("BP",)),
        "last_page": Field(("EP",)),
        "doi": Field(("DI",)),
        "keywords": Names(("DE", "ID")),
        "language": Field(("LA",)),
        "issn": Field(("SN",)),
        "accession_number": Field(("UT",)),
    },
    take_type=_web_of_science_type,
    file_tags=frozenset({"FN", "VR", "EF"}),
)

FORMATS = (RIS, PUBMED, WEB_OF_SCIENCE)
