"""Separators, quotes and headers: no row vanishes, merges with another, or is made from a header."""

import csv
import io
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewlabel import FewlabelError, Project
from fewlabel.tables import Reading, read

INPUTS = Path(__file__).parent / "inputs"
TEXTS = (INPUTS / "no-header.csv").read_text().splitlines()
TEAMS = ["north", "south", "north"] * 4


@pytest.fixture
def load(tmp_path):
    def save_and_read(lines, name="a.csv", **flags):
        (tmp_path / name).write_bytes((lines if isinstance(lines, str) else "\n".join(lines) + "\n").encode())
        return read(tmp_path / name, Reading(**flags))

    return save_and_read


@pytest.mark.parametrize(
    ("name", "columns", "text"),
    [
        ("no-header.csv", ["text"], "text"),
        ("header-like-values.csv", ["text", "spam"], "text"),
        ("unnamed-column.csv", ["text", "column_2", "team"], "text"),
        ("survey-three-headers.csv", ["StartDate", "ResponseId", "Q1"], "Q1"),
        ("nested.json", ["key", "fields", "fields.summary", "fields.priority.name"], "fields.summary"),
        ("texts.csv.gz", ["text"], "text"),
    ],
)
def test_twelve_texts_are_twelve_items(name, columns, text):
    source = read(INPUTS / name)
    assert (source.columns, source.cells(text)) == (columns, TEXTS)


def test_typed_quotes_and_commas_stay_in_their_texts():
    lines = (INPUTS / "stray-quotes.tsv").read_text().splitlines()[1:]
    assert list(read(INPUTS / "stray-quotes.tsv").rows) == [line.split("\t") for line in lines]
    lines = (INPUTS / "commas-in-one-column.csv").read_text().splitlines()[1:]
    assert list(read(INPUTS / "commas-in-one-column.csv").rows) == [[line] for line in lines]


def test_an_empty_text_keeps_its_place():
    assert read(INPUTS / "texts-beside-a-version.json").texts("text") == [*TEXTS[:2], "", *TEXTS[3:]]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@given(
    rows=st.lists(
        st.lists(st.text('ab é,;\t"\n\r\\', max_size=5).map("x{}y".format), min_size=3, max_size=3), max_size=9
    ),
    separator=st.sampled_from(",;\t"),
    block=st.integers(24, 90),
)
def test_whatever_the_standard_writes_reads_back_in_blocks_of_any_size(
    tmp_path_factory, rows, separator, ending, quoting, block
):
    def line(row):
        csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        return text.getvalue().removesuffix("\r\n") + ending

    path = tmp_path_factory.mktemp("csv") / "a.csv"
    path.write_bytes("".join(map(line, [["id", "text", "label"], *rows])).encode())
    with patch.multiple("fewlabel.tables.delimited.quoting", BLOCK=block, LOOKAHEAD=40):
        assert list(read(path, Reading(["id", "text", "label"], quotes=True)).rows) == rows


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("typed", ['"Fast is what you said', 'The 24" screen', '"Never" again', 'It was 24"', '"'])
@pytest.mark.parametrize("row", [0, 5, 11])
def test_a_typed_quote_among_quoted_cells_merges_nothing(load, separator, typed, row):
    texts = [f"{text}{separator} really" if number % 2 else text for number, text in enumerate(TEXTS)]
    cells = [f'"{text}"' if separator in text else text for text in texts]
    texts[row] = cells[row] = typed
    source = load(map(separator.join, zip(["text", *cells], ["team", *TEAMS], strict=True)))
    assert (source.cells("text"), source.cells("team")) == (texts, TEAMS)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_two_typed_quotes_that_look_like_one_cell_are_not_merged(load, separator):
    texts = [*TEXTS[:2], '"Fast is what you said', *TEXTS[3:8], 'It was 24"', *TEXTS[9:]]
    lines = list(map(separator.join, zip(["text", *texts], ["team", *TEAMS], strict=True)))
    with pytest.raises(FewlabelError, match=r"lines 4 to 10.*--no-quotes"):
        load(lines)
    assert load(lines, quotes=False).cells("text") == texts
    assert len(load(lines, quotes=True).rows) == 6


def test_a_text_with_line_breaks_and_commas_is_one_item(load):
    source = load(["text,team", '"Hello,\nthanks",north', *(f"{text},south" for text in TEXTS)])
    assert source.cells("text") == ["Hello,\nthanks", *TEXTS]
    assert (source.place(1), source.notes) == ("a.csv, line 4", [])


def test_spaces_after_a_separator_are_padding_unless_they_are_in_quotes(load):
    assert list(load(["id, text", "1,   a b", '2, " c"', ' 3," d"']).rows) == [["1", "a b"], ["2", " c"], ["3", " d"]]


def test_backslashes_and_undoubled_quotes_inside_quoted_cells(load):
    assert load(['"text","n"', '"a \\"b\\", c","1"']).cells("text") == ['a "b", c']
    assert load(['"text","n"', '"a 24" screen, big","1"', '"b","2"']).cells("text") == ['a 24" screen, big', "b"]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (",text,team", ["column_1", "text", "team"]),
        (",feedback,team", ["column_1", "feedback", "team"]),
        ("ref,feedback,", ["ref", "feedback", "column_3"]),
        ("ref,What could we do better?,north", ["ref", "What could we do better?", "north"]),
        ("Tickets of May\n\nref,feedback,team", ["ref", "feedback", "team"]),
    ],
)
def test_a_header_is_found_though_it_is_odd(load, header, columns):
    source = load([header, *(f"r{number},{text},{TEAMS[number]}" for number, text in enumerate(TEXTS))])
    assert (source.columns, len(source.rows)) == (columns, 12)


@pytest.mark.parametrize("header", ["country,1990,2000,2010", "country,2019,2021,2024", "sample,400,410,420"])
def test_years_and_wavelengths_are_names(load, header):
    source = load([header, "France,56.7,59.1,62.9", "Peru,22.1,26.5,29", "Japan,123.5,126.8,128.1"])
    assert (source.columns, len(source.rows)) == (header.split(","), 3)


@pytest.mark.parametrize(
    "lines",
    [
        [f"{team},{text}" for team, text in zip(TEAMS, TEXTS, strict=True)],
        [f"{number + 100},{text}" for number, text in enumerate(TEXTS)],
        [f"{text}\t{number % 2}" for number, text in enumerate(TEXTS)],
        [f"Hello, {text}" for text in TEXTS],
        [f"Why, {text}?" if number % 3 == 0 else f"{text}?" for number, text in enumerate(TEXTS)],
    ],
)
def test_a_first_row_like_the_others_is_an_item(load, lines):
    source = load(lines)
    assert len(source.rows) == 12
    assert "--header 1" in " ".join(source.notes)


def test_the_header_flag_settles_it(load):
    assert load(["apple", "pear", "plum"], header=0).cells("text") == ["apple", "pear", "plum"]
    assert "--header 0" in load(["apple", "pear", "plum"]).notes[0]
    assert load(TEXTS, header=1).columns == TEXTS[:1]
    assert list(load(["a,b", "c,d", "e,f", "g,h"], header="2-3").rows) == [["g", "h"]]
    with pytest.raises(FewlabelError, match="--header takes"):
        load(TEXTS, header="first")


@pytest.mark.parametrize(
    ("top", "columns"),
    [
        (["Start,Q1,Q2", "Start Date,Why did you write?,Age"], ["Start", "Q1", "Q2"]),
        (["StartDate,Q1,Q2", "Start Date,Tell us more,"], ["StartDate", "Q1", "Q2"]),
        (["Start Date,About you,", ",Open-Ended Response,Age"], ["Start Date", "About you", "About you: Age"]),
    ],
)
def test_a_surveys_second_header_is_no_item(load, top, columns):
    source = load([*top, *(f"2026-03-{day + 10},{text},{day + 20}" for day, text in enumerate(TEXTS))])
    assert (source.columns, source.cells(columns[1])) == (columns, TEXTS)


def test_an_odd_first_item_is_no_second_header(load):
    source = load(["text,age,rooms", "Where is it?,unknown,unknown", *(f"{text},{len(text)},2" for text in TEXTS)])
    assert len(source.rows) == 13


def test_a_repeated_header_is_left_out_with_a_note(load):
    source = load(["text,team", "a,b", "text,team", "c,d"])
    assert (source.cells("text"), source.notes) == (
        ["a", "c"],
        ["Left out 1 repeat of the header, the first on line 3."],
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accents_may_come_late_in_a_large_file(tmp_path, encoding):
    late = "Crème brûlée, très bon à côté de la forêt"
    (tmp_path / "a.csv").write_text(
        "text\tn\n" + "plain words here\t1\n" * 450_000 + f"{late}\t2\n" * 200_000, encoding
    )
    source = read(tmp_path / "a.csv")
    assert (len(source.rows), source.rows[-1]) == (650_000, [late, "2"])


def test_a_file_is_read_in_the_same_way_when_it_has_grown(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("red|big\nblue|small\n")
    project = Project.create(tmp_path / "p", path, header=0)
    path.write_text("red|big\nblue|small\ngreen|tiny\n")
    assert project.add(path) == 1


def test_a_backslash_before_a_doubled_quote_is_part_of_the_text(load):
    assert load(["n,code", '1,"say \\""hi\\"""', "2,plain"]).cells("code") == ['say \\"hi\\"', "plain"]


def test_ditto_marks_merge_no_rows(load):
    lines = ["text,city,n", f"{TEXTS[0]},Oslo,1", f'{TEXTS[1]},",2', f'{TEXTS[2]},",3', f"{TEXTS[3]},Rome,4"]
    with pytest.raises(FewlabelError, match="--no-quotes"):
        load(lines)


@pytest.mark.parametrize(
    ("name", "top", "form", "bottom"),
    [
        ("a.csv", "text,n", "{1},{0}", ["Grand Total,78", "Source: our own records"]),
        ("a.csv", "text,n", "{1},{0}", ["(12 rows)"]),
        ("a.csv", "text,n", "{1},{0}", ["\ufefftext,n"]),
        ("a.txt", "text;n", "{1};{0}", []),
        ("a.tsv", '"text"\t"n"', '"{0}"\t"{1}"\t{0}', []),
        ("a.csv", "text,Sales,\n,2023,2024", "{1},{0},5", []),
    ],
)
def test_what_programs_put_around_a_table_is_no_item(load, name, top, form, bottom):
    assert load([top, *(form.format(*row) for row in enumerate(TEXTS, 1)), *bottom], name).cells("text") == TEXTS


def test_a_cell_that_is_longer_than_the_sample_for_the_dialect_stays_whole(load):
    text = "a line, and more\n" * 40_000
    assert load(["text,n", f'"{text}",1', f'"{text}",2']).cells("text") == [text, text]


@pytest.mark.parametrize(
    ("top", "form", "is_item"),
    [
        (["text,age", "I would rather not say,prefer not to say"], "{1},{0}", True),
        (["title,price,year", "sofa,on request,unknown"], "lamp,{0},{0}", True),
        (["Q1,Q2", "Why is it so slow?,Fine"], "{1},{2}", True),
        (["Great product,north"], "{1},{2}", True),
        (["Q1,Q2", "Your comments,Overall satisfaction"], "{1},{2}", False),
        (["comment,shop", "What could we do better?,Which shop was it?"], "{1},{2}", False),
        (["Country,1/22/20,1/23/20"], "Peru {0},{0},{0}", False),
        (["Review Text,north"], "Send {0} boxes,{2}", False),
    ],
)
def test_an_odd_row_at_the_top_is_told_from_a_header(load, top, form, is_item):
    assert len(load([*top, *map(form.format, range(12), TEXTS, TEAMS, strict=False)]).rows) == 12 + is_item
