import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from conftest import write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fewlabel import FewlabelError
from fewlabel.media import choose_medium
from fewlabel.tables import Source, read
from fewlabel.tables.guarding import guard, unguard
from fewlabel.tables.images import open_image
from fewlabel.tables.layout import ColumnChoice
from fewlabel.tables.schema.parsing import read_numbers

CLEAN = 'id,text,price\n007,"Crème brûlée, très bon",1.5\n1e5,Il était une fois,20\n3,Où est la gare ?,3.25\n'
ROWS = [["007", "Crème brûlée, très bon", 1.5], ["1e5", "Il était une fois", 20], ["3", "Où est la gare ?", 3.25]]
SEMICOLONS = "id;text;price\n007;Crème brûlée, très bon;1,5\n1e5;Il était une fois;20\n3;Où est la gare ?;3,25\n"
RECORDS = [dict(zip(["id", "text", "price"], row, strict=True)) for row in ROWS]
SAVED = {
    "clean.csv": CLEAN.encode(),
    "bom.CSV": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac.csv": CLEAN.replace("\n", "\r").encode(),
    "semicolons.csv": SEMICOLONS.encode(),
    "tabs.tab": SEMICOLONS.replace(";", "\t").encode(),
    "hint.csv": f"sep=;\n{SEMICOLONS}".encode(),
    "unicode.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "title.csv": f"Prices, in euros\n\n{CLEAN}".encode(),
    "padded title.csv": f"Prices;;\nExported by:;me;\n;;\n{SEMICOLONS};;\n".encode(),
    "gaps.csv": CLEAN.replace("\n", "\n  \n,,\n").encode(),
    "header.csv": CLEAN.replace("id,text,price", " ID ,Text , PRICE").encode(),
    "spare column.csv": CLEAN.replace("\n", ",\n").encode(),
    "totals.csv": f"{CLEAN}Total,,24.75\n".encode(),
    "units.csv": CLEAN.replace("price\n", "price\n,,EUR\n").encode(),
    "no units.csv": CLEAN.replace("price\n", "price\n-,,-\n").encode(),
    "list.json": json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"count": 3, "items": RECORDS}).encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)).encode(),
}


def values(source):
    return [
        list(row) for row in zip(source.texts("id"), source.texts("text"), read_numbers(source, "price"), strict=True)
    ]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name)

    return save


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved_the_table_is_the_same(saved, name):
    assert values(saved(SAVED[name], name)) == ROWS


def test_parquet_and_a_workbook_with_a_title_and_a_cover_sheet(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "a.parquet")
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Prices")
        for number, row in enumerate([list(RECORDS[0]), *ROWS], 2):
            sheet.write_row(number, 1, row)
    assert values(read(tmp_path / "a.parquet")) == values(read(tmp_path / "a.xlsx")) == ROWS


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("id;text\n1;red, ripe\n", ["id", "text"], [["1", "red, ripe"]]),
        ("text\nred, ripe\nplain\n", ["text"], [["red, ripe"], ["plain"]]),
        ('text\n"red, ripe"\n"a; b"\n', ["text"], [["red, ripe"], ["a; b"]]),
        ("1.5,2\n3,4\n", ["column_1", "column_2"], [["1.5", "2"], ["3", "4"]]),
        ("0,1\n3,4\n", ["0", "1"], [["3", "4"]]),
        (",a,b\n0,x,y\n1,z,w\n", ["column_1", "a", "b"], [["0", "x", "y"], ["1", "z", "w"]]),
        ("a,b\nred,NaN\nx,1\ny,2\n", ["a", "b"], [["red", "NaN"], ["x", "1"], ["y", "2"]]),
        ("a,b\nred,two\nx,1\ny,2\n", ["a", "b"], [["red", "two"], ["x", "1"], ["y", "2"]]),
        ("a,a\n1,2\n", ["a", "a_2"], [["1", "2"]]),
        ("id,label\n1\n2,x\n", ["id", "label"], [["1", ""], ["2", "x"]]),
    ],
)
def test_awkward_tables(saved, content, columns, rows):
    source = saved(content)
    assert (source.columns, list(source.rows)) == (columns, rows)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells"),
        ("a.csv", '"a","b","c"\n1,2,3\n4,"cut sho\n', "line 3: a quote"),
        ("a.csv", "a,b\n1," + "x" * 1_100_000, "longer than"),
        ("a.json", '[{"a": 1},\n{"a" 2}]', "line 2"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", '[{"a":' + "[" * 60 + "]" * 60 + "}]", "nested"),
        ("a.xlsx", "text", "spreadsheet"),
        ("a.parquet", "text", "Parquet"),
        ("a.npy", "text", "numpy.save"),
        ("a.pptx", "text", "ending in"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(saved, name, content, message):
    with pytest.raises(FewlabelError, match=message):
        saved(content, name)


def choose_layout(source, **options):
    return choose_medium(ColumnChoice(source, **options)).layout


def column(*cells):
    return read_numbers(Source(["x"], [[cell] for cell in cells]), "x")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,234", "2"], [1234.5, 1234, 2]),
        (["1.234,5", "1.234", "1\u00a0234,5"], [1234.5, 1234, 1234.5]),
        (["(3)", "3-", "−3", "1e3", "$5", "7 kg", "50%", "１２"], [-3, -3, -3, 1000, 5, 7, 50, 12]),
        (["", "n/a", "#DIV/0!", "NaN", None, 4], [None] * 5 + [4]),
        (["2024-01-31", "31 Jan 2024", "31.01.2024", "2024/01/31", 45322], [45322] * 5),
        (["1/31/2024", "2/1/2024"], [45322, 45323]),
        (["31/1/2024", "1/2/2024"], [45322, 45323]),
    ],
)
def test_numbers_and_dates_as_people_write_them(cells, numbers):
    assert column(*cells) == numbers


@pytest.mark.parametrize(
    "cells",
    [["1,234", "2"], ["01/02/2024", "03/04/2024"], ["1", "about 2"], ["1.5", "2.5", "3,5"], ["2024-01-31", "45322"]],
)
def test_an_unclear_number_is_never_guessed(cells):
    with pytest.raises(FewlabelError, match="'x'"):
        column(*cells)


def table(**columns):
    return Source(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


SENTENCES = [f"this is a sentence of ordinary length, number {i}" for i in range(30)]
NUMBERS, GROUPS, NAMES = (
    [str(i * i % 17) for i in range(30)],
    ["a", "b"] * 15,
    [f"Mr. Name Number{i}" for i in range(30)],
)


@pytest.mark.parametrize(
    ("source", "kind", "columns"),
    [
        (table(note=SENTENCES, split=GROUPS, stars=NUMBERS), "mixed", ["note", "split", "stars"]),
        (table(Text=SENTENCES, subject=SENTENCES), "text", ["Text", "subject"]),
        (table(name=NAMES, age=NUMBERS), "mixed", ["name", "age"]),
        (table(word=[f"w{chr(97 + i)}x" * 2 for i in range(30)]), "text", ["word"]),
        (table(customerID=NUMBERS, age=NUMBERS, sex=GROUPS, Label=GROUPS), "table", ["age", "sex"]),
        (table(n=[str(i) for i in range(30)], age=NUMBERS, empty=[""] * 30), "table", ["age"]),
    ],
)
def test_the_layout_is_worked_out(source, kind, columns):
    layout = choose_layout(source)
    assert (layout.kind, layout.columns) == (kind, columns)


def test_a_table_with_nothing_to_learn_from_names_the_flag():
    source = table(id=NUMBERS, label=GROUPS)
    with pytest.raises(FewlabelError, match="--text"):
        choose_layout(source)


def test_the_id_and_label_columns_are_never_features():
    source = table(key=NUMBERS, age=NUMBERS, kind=GROUPS)
    assert choose_layout(source, id="KEY", label="kind").columns == ["age"]
    with pytest.raises(FewlabelError, match="cannot be features"):
        choose_layout(source, columns=["age", "kind"], label="kind")


@given(st.text("'=+-@ \t1a.", max_size=6))
def test_guarding_is_reversible_and_leaves_no_formula(text):
    assert unguard(guard(text)) == text
    assert not guard(text).lstrip().startswith(("=", "@", "+a", "-a"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
def test_what_is_written_reads_back(tmp_path, suffix):
    cells = ["007", "1e5", "1234567890123456789", "=1+1", 'a "b",\nc', "مرحبا", "-5"]
    write(tmp_path / f"a.{suffix}", ["id", "n"], [[cell, 1] for cell in cells])
    assert [unguard(cell) for cell in read(tmp_path / f"a.{suffix}").cells("id")] == cells


def test_a_picture_is_opened_as_a_person_sees_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.uint16([[1000, 4000]])).save(tmp_path / "deep.png")
    assert open_image(tmp_path / "turned.jpg", 256).size == (20, 40)
    assert open_image(tmp_path / "clear.png", 256).getpixel((0, 0)) == (255, 255, 255)
    assert open_image(tmp_path / "deep.png", 256).getpixel((0, 0)) == (63, 63, 63)
