"""Reference exports. The samples are made up, in the layouts of the programs that they are named after."""

import pytest
import rispy
from conftest import read_csv, write, write_csv
from hypothesis import given
from hypothesis import strategies as st

from fewlabel import FewlabelError, Project
from fewlabel.tables import read
from fewlabel.tables.source import LONGEST_CELL, MOST_COLUMNS

OVID = """1.
TY  - JOUR
ID  - 2021-001
T1  - Shade and street heat
A1  - Oak, Ann
A1  - Elm, Bo
Y1  - 2021//
N2  - Streets were cooler.
JF  - Urban Air
M1  - First source; with a remark
M1  - Second source
ER  -

Link to the Ovid Full Text or citation: https://example.org/1

2.
TY  - CHAP
T1  - Ponds
N2  - Ponds were wet.
Link to the Ovid Full Text or citation: https://example.org/2
ER  -
"""
COCHRANE = """Record #1 of 1
Provider: John Wiley & Sons, Ltd.
Content: text/plain; charset="UTF-8"

TY  -  JOUR
AN  -  CN-001
T1  -  Walks for sleep
JA  -  Rest
PY  -  2011/03/12/
N2  -  Walkers slept.
ER  -
"""
ENDNOTE = """TY  - JOUR
AB  - Background: bees dance.
CI - 95% of them,
ER - visits aside.

Results: they danced in
2020.
AB  - Conclusion: more dances.
AU  - Müller, C.
KW  - bees
dance; round
LB  - mine
T2  - Hive
JO  - Hv
TI  - Bees and
their dances
ZZ  - unknown
ER  -
"""
PUBMED = """
PMID- 101
OWN - NLM
IS  - 1234-5678 (Print)
IP  - 2
DP  - 2020 Feb
TI  - Moss on
      north walls.
PG  - 10-9
AB  - Moss grew.
      ER  - is no end here.
FAU - Fern, Di
AU  - Fern D
FAU - Ivy, Ed
AU  - Ivy E
JT  - Wall plants
OT  - moss
OT  - walls
MH  - Bryophyta
AID - S1-2 [pii]
AID - 10.1000/moss.1 [doi]

PMID- 102
DP  - 1999
BTI - A book of lichens
"""
WEB_OF_SCIENCE = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Reed, F
   Rush, G
TI Frogs in
   garden ponds
SO POND LIFE
DE frogs; garden
   ponds
ID AMPHIBIANS
AB Frogs sang.
CR Toad A, 1990, PONDS, V1, P1
   Newt B, 1991, PONDS, V2, P2
PY 2004
BP 7
EP 16
DI 10.1000/frog
UT WOS:0001
ER

PT C
TI Newts
ER

EF
"""
SAMPLES = {"ovid": OVID, "cochrane": COCHRANE, "endnote": ENDNOTE, "pubmed": PUBMED, "wos": WEB_OF_SCIENCE}


@pytest.fixture
def load(tmp_path):
    def load(text, name="references.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read(tmp_path / name)

    return load


def filled(source):
    return [{name: cell for name, cell in zip(source.columns, row, strict=True) if cell} for row in source.rows]


def test_ovid(load):
    source = load(OVID)
    assert filled(source)[0] == {
        "title": "Shade and street heat",
        "abstract": "Streets were cooler.",
        "authors": "Oak, Ann; Elm, Bo",
        "year": "2021",
        "journal": "Urban Air",
        "reference_type": "JOUR",
        "ris_tags": "T1 N2 A1 Y1 JF",
        "ris_ID": "2021-001",
        "ris_Y1": "2021//",
        "ris_M1": "First source; with a remark\nSecond source",
    }
    assert source.texts("abstract")[1] == "Ponds were wet."
    assert (list(source.main_text), list(source.lines)) == (["title", "abstract"], [2, 17])
    assert source.notes == ["Left out 4 lines outside the references. The first is on line 1."]


def test_endnote(load):
    source = load(ENDNOTE)
    assert not source.notes
    assert filled(source) == [
        {
            "title": "Bees and their dances",
            "abstract": "Background: bees dance. CI - 95% of them, ER - visits aside. Results: they danced in 2020. "
            "Conclusion: more dances.",
            "authors": "Müller, C.",
            "journal": "Hive",
            "keywords": "bees\ndance; round",
            "reference_type": "JOUR",
            "ris_LB": "mine",
            "ris_JO": "Hv",
            "ris_ZZ": "unknown",
        }
    ]


def test_pubmed(load):
    source = load(PUBMED, "pubmed.nbib")
    article, book = filled(source)
    assert not source.notes
    assert article == {
        "title": "Moss on north walls.",
        "abstract": "Moss grew. ER  - is no end here.",
        "authors": "Fern, Di; Ivy, Ed",
        "year": "2020",
        "journal": "Wall plants",
        "issue": "2",
        "pages": "10-9",
        "doi": "10.1000/moss.1",
        "keywords": "moss; walls",
        "issn": "1234-5678 (Print)",
        "accession_number": "101",
        "reference_type": "JOUR",
        "pubmed_OWN": "NLM",
        "pubmed_DP": "2020 Feb",
        "pubmed_AU": "Fern D\nIvy E",
        "pubmed_MH": "Bryophyta",
        "pubmed_AID": "S1-2 [pii]\n10.1000/moss.1 [doi]",
    }
    assert book == {"title": "A book of lichens", "year": "1999", "accession_number": "102", "reference_type": "BOOK"}


def test_web_of_science(load):
    source = load(WEB_OF_SCIENCE * 2, "savedrecs.ciw")
    assert not source.notes
    assert filled(source) == 2 * [
        {
            "title": "Frogs in garden ponds",
            "abstract": "Frogs sang.",
            "authors": "Reed, F; Rush, G",
            "year": "2004",
            "journal": "POND LIFE",
            "pages": "7",
            "last_page": "16",
            "doi": "10.1000/frog",
            "keywords": "frogs; garden ponds",
            "accession_number": "WOS:0001",
            "reference_type": "JOUR",
            "wos_ID": "AMPHIBIANS",
            "wos_CR": "Toad A, 1990, PONDS, V1, P1\nNewt B, 1991, PONDS, V2, P2",
        },
        {"title": "Newts", "reference_type": "CONF"},
    ]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("ending", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\r\n", "utf-16")])
def test_line_endings_and_encodings_change_nothing(load, name, ending, encoding):
    plain, saved = load(SAMPLES[name]), load(SAMPLES[name].replace("\n", ending), encoding=encoding)
    assert (filled(saved), saved.lines) == (filled(plain), plain.lines)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("TY - JOUR|TI - a|ZZ - z|AB - x|ER -|TY  - JOUR|TI - b|AB  -y|ER - ", None),
        ("TI  - a|AB  - x|ER  -|TI  - b|AB  - y|ER  -", None),
        ("AB  - x|TI  - a|TY  - JOUR|ER  -|ID  - 2|TY  - JOUR|TI  - b|AB  - y|ER  -", None),
        ("TY  - JOUR|TI  - a|AB  - x|ER  -|\ufeffTY  - JOUR|TI  - b|AB  -|y|ER  -", None),
        ("TY  - JOUR||TI  - a||AB  - x||ER  -||TY  - JOUR||TI  - b||AB  - y||ER  -", None),
        ("TY  - JOUR|TI  - a|AB  - x|ER  - TY  - JOUR|TI  - b|AB  - y|ER  -", "Left out 1 line"),
        ("TY  - JOUR|TI  - a|AB  - x|TY  - JOUR|TI  - b|AB  - y", "Read 2 references with no closing ER"),
        ("TY  - JOUR|TI  - a|AB  - x|2.|TY  - JOUR|TI  - b|AB  - y|ER  -", "Left out 1 line"),
        ("TY  - JOUR|TI  - a|AB  - x||AB  - y|TI  - b|ER  -", "Read 1 reference with no closing ER"),
        ("TI  - a|AB  - x|TY  - JOUR|TI  - b|AB  - y|ER  -", "Read 1 reference with no closing ER"),
        ("<1. >|VN  - Ovid Technologies|TI  - a|AB  - x||<2. >|TI  - b|AB  - y", "Left out 2 lines"),
        ("PMID- 1|TI  - a|AB  - x||Page 2|PMID- 2|TI  - b|AB  - y", "Left out 1 line"),
        ("PT J|TI a|AB x|PT J|TI b|AB y|ER", "Read 1 reference with no closing ER"),
    ],
)
def test_untidy_records_neither_vanish_nor_merge(load, text, note):
    source = load(text.replace("|", "\n"))
    assert (source.texts("title"), source.texts("abstract")) == (["a", "b"], ["x", "y"])
    assert source.notes[0].startswith(note) if note else not source.notes


def test_records_that_nothing_parts_are_pointed_out(load):
    source = load("TY  - JOUR\nTI  - a\nAB  - x\nTI  - b\nAB  - y\nER  -\n")
    assert source.texts("title") == ["a b"]
    assert source.notes[0].startswith("Joined the titles in 1 reference")


@pytest.mark.parametrize(
    "text",
    [
        "TY - thanks a lot\nTI - a calculator\nER - a long wait\n",
        "PT A\nis what I scored\nTI is a maker of chips\n",
        "1. Moss on walls. PMID: 101\n\n2. Frogs in ponds. PMID: 102\n",
        "a ticket\n" * 20 + "TY  - JOUR\nTI  - pasted\nER  -\n" + "a ticket\n" * 20,
    ],
)
def test_ordinary_lines_are_not_references(load, text):
    assert load(text).texts("text") == [line for line in text.splitlines() if line]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("\n1. Walls. 2020;1:2.\n\nMoss.\n\nFern D.\n\nMoss grew.\n\nPMID: 101\n", "abstract.txt", "the format PubMed"),
        ("1: Fern D. Moss. Walls. 2020;1:2.\nPMID: 101.\n\n2: Ivy E. Frogs.\n", "summary.txt", "the format PubMed"),
        ("%0 Journal Article\n%T Moss\n", "other.ris", "holds no references"),
        ("TI  - a\nKW  - fewlabel label: x\nKW  - fewlabel label: y\n", "a.ris", "line 1.*'x', 'y'. Delete one"),
        ('\nTI  - a\nN1  - fewlabel columns: {"id": \n', "a.ris", "line 2.*damaged"),
        ("TI  - a\nN1  - fewlabel columns: [1]\n", "a.ris", "damaged"),
    ],
)
def test_errors_name_the_fix(load, text, name, message):
    with pytest.raises(FewlabelError, match=message):
        load(text, name)


def test_limits(load):
    with pytest.raises(FewlabelError, match="line 1: a cell is longer"):
        load("TI  - a\nAB  - " + "long line\n" * (LONGEST_CELL // 9), "a.ris")
    cells = ", ".join(f'"c{number}": ""' for number in range(MOST_COLUMNS))
    with pytest.raises(FewlabelError, match="more than 10,000 columns"):
        load(f"TI  - a\nN1  - fewlabel columns: {{{cells}}}\n", "a.ris")


def rewritten(source, path):
    write(path, source.columns, source.rows)
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", SAMPLES)
def test_references_read_back_from_ris(load, tmp_path, name):
    source = load(SAMPLES[name])
    entries = rispy.loads(rewritten(source, tmp_path / "out.ris"))
    assert filled(read(tmp_path / "out.ris")) == filled(source)
    assert [entry.get("title") or entry["primary_title"] for entry in entries] == source.texts("title")
    assert [entry["type_of_reference"] for entry in entries] == source.texts("reference_type")


@pytest.mark.parametrize("text", [OVID, COCHRANE])
def test_ris_keeps_its_own_tags(load, tmp_path, text):
    def tagged(text):
        return sorted(" ".join(line.split()) for line in text.splitlines() if line[2:5] == "  -")

    assert tagged(rewritten(load(text), tmp_path / "out.ris")) == tagged(text)


def test_a_table_as_ris(tmp_path):
    columns = ["Title", "text", "authors", "year", "label", "id", "fewlabel_label", "confidence"]
    write(tmp_path / "out.ris", columns, [["a\nER  - \nTY  - JOUR", "b", "Oak; Elm", "May 2020", "old", 7, "new", 0.5]])
    assert (tmp_path / "out.ris").read_bytes().decode().split("\r\n") == [
        "TY  - GEN",
        "TI  - a ER  -  TY  - JOUR",
        "AB  - b",
        "AU  - Oak",
        "AU  - Elm",
        "PY  - 2020",
        "KW  - fewlabel label: new",
        'N1  - fewlabel columns: {"year": "May 2020", "label": "old", "id": "7", "confidence": "0.5"}',
        'N1  - fewlabel names: {"title": "Title", "abstract": "text", "label": "fewlabel_label"}',
        "ER  - ",
        "",
        "",
    ]
    assert list(read(tmp_path / "out.ris").main_text) == ["Title", "text"]


def test_marks_survive_a_reference_manager(load):
    zotero = 'KW  - fewlabel label: yes\nN1  - <p>fewlabel columns: {"id": "a&amp;b"}</p>\nN1  - <p>mine</p>'
    endnote = 'KW  - bees\nfewlabel label:\nfewlabel label: no\nN1  - mine\nfewlabel columns: {"id": "c"}'
    assert filled(load(f"TI  - a\n{zotero}\nER  -\nTI  - b\n{endnote}\nER  -\n")) == [
        {"title": "a", "notes": "<p>mine</p>", "label": "yes", "id": "a&b"},
        {"title": "b", "notes": "mine", "keywords": "bees", "label": "no", "id": "c"},
    ]


NAMES = ["title", "Title", "abstract", "text", "message", "authors", "keywords", "notes", "year", "reference_type"]
NAMES += ["journal", "ris_M1", "ris_ER", "ris_TY", "id", "label", "fewlabel_label", 'odd: "name"']
PIECES = ["\n", "\r", "\u2028", " ", "; ", "ER  - ", "TY  - JOUR", "fewlabel label: x", "2020", "GEN", "é", "語", '"\\']
CELLS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


@given(st.lists(st.sampled_from(NAMES), min_size=1, unique=True), st.data())
def test_any_table_reads_back_apart_from_spacing(tmp_path_factory, columns, data):
    rows = data.draw(st.lists(st.tuples(*[CELLS] * len(columns)).map(list), min_size=1, max_size=3))
    path = tmp_path_factory.getbasetemp() / "any.ris"
    write(path, columns, rows)
    for row, cells in zip(rows, filled(read(path)), strict=True):
        written = {name: cell.split() for name, cell in zip(columns, row, strict=True) if cell.strip()}
        assert {name: cell.split() for name, cell in cells.items()} == written
    assert len(rispy.load(path, encoding="utf-8")) == len(rows)


def as_ris(path, texts):
    path.write_text("".join(f"TY  - JOUR\nT1  - {text}\nN2  - On this.\nY1  - 2020//\nER  - \n\n" for text in texts))


def as_pubmed(path, texts):
    path.write_text("".join(f"PMID- {n}\nOWN - NLM\nTI  - {text}\n\n" for n, text in enumerate(texts)))


def as_table(path, texts):
    write_csv(path, ["message"], [[text.replace(" ", "\n", 1)] for text in texts])


@pytest.mark.parametrize(("name", "save"), [("in.txt", as_ris), ("in.nbib", as_pubmed), ("in.csv", as_table)])
def test_a_review_from_batch_to_corrected_export(cli, tmp_path, texts, name, save):
    def replace_label(file, record, label):
        records = (tmp_path / file).read_text().split("\n\n")
        before, _, after = records[record].partition("fewlabel label:")
        records[record] = f"{before}fewlabel label: {label}\n" + after.partition("\n")[2]
        (tmp_path / file).write_text("\n\n".join(records))

    def by_people(project):
        cli("export", project, "-o", f"{project}.csv")
        rows = read_csv(tmp_path / f"{project}.csv")
        ours = "fewlabel_" if "fewlabel_label" in rows[0] else ""
        return {n: row[f"{ours}label"] for n, row in enumerate(rows) if row[f"{ours}label_source"] == "person"}

    texts = dict(list(texts.items())[::4])
    save(tmp_path / name, texts)
    cli("init", "job", name, "--encoder", "Xenova/all-MiniLM-L6-v2")
    cli("ask", "job", "-n", 9, "-o", "batch.ris")
    answers = {int(id): list(texts.values())[int(id)] for id in read(tmp_path / "batch.ris").texts("id")}
    for record, label in enumerate(answers.values()):
        replace_label("batch.ris", record, label)
    assert "not stored" not in cli("tell", "job", "batch.ris").err

    for _ in range(2):
        cli("export", "job", "-o", "out.ris")
    cli("tell", "job", "out.ris")
    assert by_people("job") == answers

    corrected = max(set(range(len(texts))) - set(answers))
    replace_label("out.ris", corrected, "other")
    assert "1 new answer" in cli("export", "job", "-o", "out.ris", expect=2).err
    assert "not stored" not in cli("tell", "job", "out.ris").err
    assert by_people("job") == answers | {corrected: "other"}

    cli("export", "job", "-o", "out.ris")
    cli("init", "next", "out.ris", "--label", "label", "--encoder", "Xenova/all-MiniLM-L6-v2")
    cli("export", "next", "-o", "next.ris")
    replace_label("next.ris", corrected, "food")
    assert "not stored" not in cli("tell", "next", "next.ris").err
    assert by_people("next") == answers | {corrected: "food"}


def test_formats_that_were_joined_into_one_file_are_refused(load):
    with pytest.raises(FewlabelError, match="several formats"):
        load(f"{ENDNOTE}\n{WEB_OF_SCIENCE}")


def test_a_search_that_was_run_again_adds_only_its_new_references(tmp_path, text_model):
    def search(day, count):
        records = (f"TY  - JOUR\nTI  - Study {n}\nN1  - Export Date: {day}\nER  - \n" for n in range(count))
        (path := tmp_path / f"{day}.ris").write_text("".join(records))
        return path

    assert Project.create(tmp_path / "p", search("May 1", 8), encode=False).add(search("June 9", 10)) == 2
