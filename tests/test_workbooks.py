"""Workbooks: merged cells, cells far from the table, and the choice of a sheet."""

import random
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from fewlabel import FewlabelError, Project
from fewlabel.tables import read
from fewlabel.tables.reading import Reading
from fewlabel.tables.workbooks.reader import read_workbook

SAMPLES = Path(__file__).parent / "samples"
MERGED = [[f"item {i}", "spam" if i < 3 else "ham", 1.5 * i] for i in range(6)]
ITEMS = [[f"item {i}", f"class {i % 2}"] for i in range(50)]


def write_xlsx(path, rows, cells=(), merges=(), **options):
    with Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"} | options) as book:
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        for area, value in merges:
            sheet.merge_range(area, value)
        for address, value in cells:
            sheet.write(address, value)
    return path


def ods_cell(value, attributes=""):
    typed = (
        'office:value-type="string"' if isinstance(value, str) else f'office:value-type="float" office:value="{value}"'
    )
    return f"<table:table-cell {typed} {attributes}><text:p>{value}</text:p></table:table-cell>"


def ods_row(*cells, repeats=1):
    written = "".join(cell if str(cell).startswith("<table:") else ods_cell(cell) for cell in cells)
    return f'<table:table-row table:number-rows-repeated="{repeats}">{written}</table:table-row>'


def ods_blanks(count):
    return f'<table:table-cell table:number-columns-repeated="{count}"/>'


def write_ods(path, rows, hidden_rows=()):
    names = ("office", "style", "table", "text")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    style = '<style:style style:name="h"><style:table-properties table:display="false"/></style:style>'
    sheets = f'<table:table table:name="Data">{"".join(rows)}</table:table>'
    if hidden_rows:
        sheets += f'<table:table table:name="Old" table:style-name="h">{"".join(hidden_rows)}</table:table>'
    body = f"<office:automatic-styles>{style}</office:automatic-styles>"
    body += f"<office:body><office:spreadsheet>{sheets}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    return path


def rewrite(path, change):
    """Change the XML of the sheets, as another program might have written it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, change(text) if re.search(r"sheet\d.xml$|content.xml", name) else text)
    return path


@pytest.fixture(params=["xlsx", "sparse xlsx", "xls", "ods"])
def merged(request, tmp_path):
    """A title that is merged sideways, above a table whose labels are merged down over three rows each."""
    if request.param == "xls":
        return SAMPLES / "merged.xls"
    if request.param == "ods":
        rows = [ods_row(ods_cell("Survey", 'table:number-columns-spanned="3"')), ods_row("text", "label", "n")]
        for i, (text, label, n) in enumerate(MERGED):
            cell = "<table:covered-table-cell/>" if i % 3 else ods_cell(label, 'table:number-rows-spanned="3"')
            rows.append(ods_row(text, cell, n))
        return write_ods(tmp_path / "a.ods", rows)
    rows = [[], ["text", "label", "n"], *([text, None, n] for text, _, n in MERGED)]
    stray = [("Z1048576", " ")] if "sparse" in request.param else []
    return write_xlsx(tmp_path / "a.xlsx", rows, stray, [("A1:C1", "Survey"), ("B3:B5", "spam"), ("B6:B8", "ham")])


def test_a_cell_that_is_merged_down_holds_for_each_row(merged, tmp_path):
    source = read(merged)
    assert (source.columns, list(source.rows)) == (["text", "label", "n"], MERGED)
    assert list(source.lines) == [3, 4, 5, 6, 7, 8]
    project = Project.create(tmp_path / "p", merged, columns="n", label="label")
    assert project.status()["labels_by_class"] == {"spam": 3, "ham": 3}


def test_merging_makes_no_items_of_empty_rows(tmp_path):
    merges = [("A2:A3", "a tall row"), ("B2:B1048576", "spam")]
    path = write_xlsx(tmp_path / "a.xlsx", [["text", "label"], [], [], ["another"]], merges=merges)
    assert list(read(path).rows) == [["a tall row", "spam"], ["another", "spam"]]


def test_a_name_that_is_merged_down_into_the_units_makes_no_item(tmp_path):
    rows = [["a", 1.5], ["b", 3.5], ["c", 7.5]]
    path = write_xlsx(tmp_path / "a.xlsx", [[None, "mass"], [None, "(kg)"], *rows], merges=[("A1:A2", "name")])
    assert list(read(path).rows) == rows


def test_a_table_away_from_the_corner_keeps_its_lines_merges_and_unnamed_last_column(tmp_path):
    cells = {"C4": "text", "D4": "label", "C5": "one", "C6": "two", "E6": "unsure", "C7": "three"}
    source = read(write_xlsx(tmp_path / "a.xlsx", [], cells.items(), [("D5:D6", "spam")]), Reading(["text"]))
    assert (source.columns, list(source.lines)) == (["text", "label", "column_3"], [5, 6, 7])
    assert list(source.rows) == [["one", "spam", ""], ["two", "spam", "unsure"], ["three", "", ""]]


def write_with_far_cell(path, column, value):
    if path.suffix == ".xlsx":
        return write_xlsx(path, [["text", "label"], *ITEMS], [(f"{column}1048576", value)])
    rows = [ods_row(*row, ods_blanks(16382)) for row in [["text", "label"], *ITEMS]]
    far = ods_row(ods_blanks({"Z": 25, "XFD": 16383}[column]), value)
    return write_ods(path, [*rows, ods_row(ods_blanks(16384), repeats=1048524), far, ods_row("", repeats=10**15)])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_memory_follows_the_filled_cells(tmp_path):
    cases = [(kind, *far) for kind in ("xlsx", "ods") for far in (("Z", " "), ("XFD", " "), ("XFD", "oops"))]
    paths = [write_with_far_cell(tmp_path / f"{i}.{kind}", *far) for i, (kind, *far) in enumerate(cases)]
    script = (
        "import sys; from fewlabel.tables import read; print(*(len(read(path).rows) for path in sys.argv[1:]));"
        "print(open('/proc/self/status').read())"
    )
    output = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[0] == "50 50 51 50 50 51"
    assert int(re.search(r"VmHWM:\s*(\d+) kB", output)[1]) < 250_000


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_value_far_away_is_kept_with_its_line(suffix, tmp_path):
    source = read(write_with_far_cell(tmp_path / f"a.{suffix}", "XFD", "oops"))
    assert list(source.rows) == [*([*row, ""] for row in ITEMS), ["", "", "oops"]]
    assert source.lines[-1] == 1048576


@pytest.mark.parametrize(
    "respell",
    [
        lambda xml: xml,
        lambda xml: re.sub(r' r="[A-Z]*[12]"', "", xml),
        lambda xml: re.sub(r"<(/?)(\w)", r"<\1x:\2", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r'<c (r="\w+")( [^>/]*)', r"\n<c\2 \1", xml).replace('"', "'"),
    ],
    ids=["as Excel does", "without addresses", "with prefixes", "in another order"],
)
@pytest.mark.parametrize("inline", [False, True])
def test_a_far_cell_changes_no_value(respell, inline, tmp_path):
    rows = [list("abcdefg"), [" <c> & </row>\n", "007", 7, 0.25, True, datetime(2024, 3, 1, 4, 5), time(4, 5)]]
    plain = read(write_xlsx(tmp_path / "a.xlsx", rows))
    far = write_xlsx(tmp_path / "b.xlsx", rows, [("XFD1048576", " ")], constant_memory=inline)
    assert list(read(rewrite(far, respell)).rows) == list(plain.rows)
    assert plain.rows[0][:5] == rows[1][:5]


def test_the_values_of_an_ods_file(tmp_path):
    def typed(kind, value):
        return f'<table:table-cell office:value-type="{kind}" office:{kind}-value="{value}"/>'

    text = "a<text:s text:c='2'/><text:span>b</text:span><text:tab/>c</text:p><text:p>d"
    noted = ods_cell("007").replace("<text:p>", "<office:annotation><text:p>hm</text:p></office:annotation><text:p>")
    cells = [text, noted, ods_cell(7, 'table:number-columns-repeated="2"'), typed("boolean", "false")]
    cells += [typed("date", "2024-03-01"), typed("date", "2024-03-01T04:05:06"), typed("time", "PT04H05M00S")]
    cells += [typed("time", "PT36H00M00S")]
    source = read(write_ods(tmp_path / "a.ods", [ods_row(*"abcdefghi"), ods_row(*cells, repeats=2)]), Reading(["a"]))
    first, second = source.rows
    assert first == second
    assert first[:5] == ["a  b\tc\nd", "007", 7, 7, False]
    moments = [str(date(2024, 3, 1)), "2024-03-01 04:05:06", "04:05:00", "1 day, 12:00:00"]
    assert list(map(str, first[5:])) == moments
    assert source.notes == ["The comments on cells were left out."]


@pytest.mark.parametrize(
    "row",
    [
        ods_row(ods_cell("x", 'table:number-columns-repeated="16384"'), repeats=1048576),
        ods_row("x", repeats=10**30),
        ods_row("x" + "<text:s text:c='999999999999'/>" * 9),
        ods_row("<text:span>" * 5000 + "</text:span>" * 5000),
    ],
    ids=["cells", "rows", "spaces", "nesting"],
)
def test_an_ods_file_that_repeats_without_end_is_refused(row, tmp_path):
    with pytest.raises(FewlabelError, match="not a readable spreadsheet"):
        read(write_ods(tmp_path / "a.ods", [row]))


@pytest.fixture
def sheets(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        for name, count in {"March": 3, "April 2024": 9, "Old": 20, "Blank": 0}.items():
            sheet = book.add_worksheet(name)
            sheet.write_column(0, 0, ["text", *(f"{name} {i}" for i in range(count))] if count else [])
        book.get_worksheet_by_name("March").write("Z9000", " ")
        book.get_worksheet_by_name("Old").hide()
    return tmp_path / "a.xlsx"


def test_the_fullest_visible_sheet_is_read_and_the_note_names_the_flag(sheets):
    note = "Read the sheet 'April 2024', and left out 'March', 'Old'. To read another, pass --sheet NAME."
    assert read(sheets).notes == [note]


@pytest.mark.parametrize(("wanted", "first"), [("march", "March 0"), ("APRIL 2024", "April 2024 0"), ("old", "Old 0")])
def test_a_sheet_is_chosen_by_its_name_in_any_case(sheets, wanted, first):
    assert read_workbook(sheets, Reading(sheet=wanted)).texts("text")[0] == first


@pytest.mark.parametrize(
    ("wanted", "problem"), [("May", "has no sheet 'May'"), ("blank", "'Blank' of a.xlsx is empty")]
)
def test_a_wrong_sheet_is_refused_with_the_names_of_the_others(sheets, wanted, problem):
    with pytest.raises(FewlabelError, match=f"{problem}. Pass --sheet with one of 'March', 'April 2024', 'Old'"):
        read_workbook(sheets, Reading(sheet=wanted))


def test_a_hidden_ods_sheet_is_read_only_by_name(tmp_path):
    path = write_ods(
        tmp_path / "a.ods", [ods_row("text"), ods_row("new")], [ods_row("text"), ods_row("old", repeats=3)]
    )
    assert read(path).texts("text") == ["new"]
    assert read_workbook(path, Reading(sheet="OLD")).texts("text") == ["old"] * 3


def test_a_damaged_workbook_gives_a_plain_error(merged, tmp_path):
    data, path, rng = merged.read_bytes(), tmp_path / f"damaged{merged.suffix}", random.Random(0)
    for attempt in range(300):
        damaged = bytearray(data if attempt % 5 else data[: rng.randrange(1, len(data))])
        for _ in range(rng.choice([1, 4])):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        with suppress(FewlabelError):
            read(path)
