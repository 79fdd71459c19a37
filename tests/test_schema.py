"""Numbers, dates and units mean the same in every file of a project, and keep their types in exports."""

import json
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from conftest import require, write
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from fewlabel import FewlabelError, Project
from fewlabel.media import choose_medium
from fewlabel.project import Predictor
from fewlabel.tables import ColumnChoice, Reading, Source, read
from fewlabel.tables.values import as_cell, as_text, column_of, texts_of

INPUTS = Path(__file__).parent / "inputs"
DAY_ONE = date(1899, 12, 30)


def column(cells, **flags):
    return Source(["x"], [[cell] for cell in cells], reading=Reading(**flags))


def values(first, later=None, **flags):
    """Return what the model reads in the later file, of a project that was made from the first."""
    medium = choose_medium(ColumnChoice(column(first, **({} if later else flags)), columns=["x"]))
    return [value for (value,) in medium.contents(column(later or first, **flags))]


def day(*parts):
    return (date(*parts) - DAY_ONE).days


@pytest.mark.parametrize("marks", [(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")])
@pytest.mark.parametrize("form", ["{}", "${}", "{} €", "{} kg"])
@settings(max_examples=8)
@given(cents=st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20))
def test_numbers_in_any_style_are_pythons_own(cents, marks, form):
    spelt = [form.format(f"{one / 100:,.2f}".translate(dict(zip(b",.", marks, strict=True)))) for one in cents]
    assert values(spelt) == [one / 100 for one in cents]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%b %d, %Y %H:%M:%S"],
)
@settings(max_examples=15)
@given(moments=st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=10))
def test_moments_in_any_style_are_pythons_own(moments, form):
    moments = [one.replace(microsecond=0) for one in (*moments, datetime(2024, 1, 31))]
    days = [(one - datetime(1899, 12, 30)) / timedelta(days=1) for one in moments]
    assert values([one.strftime(form) for one in moments]) == pytest.approx(days, abs=1e-6, rel=0)


@pytest.mark.parametrize(
    ("first", "later", "numbers"),
    [
        (["1.234,5", "2.000"], ["2.000", "3.500"], [2000, 3500]),
        (["1,234.5", "2.000"], ["2.000", "3,500"], [2, 3500]),
        (["1,5", "2,5"], ["1.5", "2.25"], [1.5, 2.25]),
        (["1,5", "2,5"], [2.125, 3], [2.125, 3]),
        (["31/01/2024", "01/02/2024"], ["03/04/2024"], [day(2024, 4, 3)]),
        (["01/31/2024", "01/02/2024"], ["03/04/2024", "2024/03/05"], [day(2024, 3, 4), day(2024, 3, 5)]),
        (["31/01/2024", "01/02/2024"], ["2024/03/05"], [day(2024, 3, 5)]),
        (["500 MB", "750 MB", "2 GB"], ["1 GB", "1.5 TB", "20 mb"], [1000, 1_500_000, 20]),
        (["900000", "640000", "1"], ["850k", "$1.2M", "$2m"], [850_000, 1_200_000, 2_000_000]),
        (["5 min", "30 min"], ["2 hours", "90 s"], [120, 1.5]),
        ([0.5, 0.25], ["75%"], [0.75]),
        (["50%", "25%"], [0.75], [75]),
        (["1", "2", "3", "4", "5+"], ["unknown", "<1", "2"], [None, 1, 2]),
        (["7 kg", "8 kg"], ["9 cm", "2 kg"], [None, 2]),
    ],
)
def test_a_later_file_follows_the_first(first, later, numbers):
    assert values(first, later) == pytest.approx(numbers)


@pytest.mark.parametrize(
    ("first", "later", "flag", "numbers"),
    [
        (["1,234", "2"], None, {"decimal": ","}, [1.234, 2]),
        (["1,5", "2,5"], ["2.000", "3.5"], {"decimal": "."}, [2, 3.5]),
        (["01/02/2024"], None, {"dates": "mdy"}, [day(2024, 1, 2)]),
        (["31/01/2024"], ["12/31/2024", "01/02/2024"], {"dates": "mdy"}, [day(2024, 12, 31), day(2024, 1, 2)]),
    ],
)
def test_what_could_mean_two_things_names_the_flag_that_settles_it(first, later, flag, numbers):
    with pytest.raises(FewlabelError, match=f"--{next(iter(flag))}"):
        values(first, later)
    assert values(first, later, **flag) == numbers


@given(st.lists(st.none() | st.floats(), min_size=1))
def test_a_column_of_floats_is_spelt_as_each_is_by_itself(numbers):
    assert texts_of(column_of(numbers)).to_list() == [as_text(as_cell(number)) for number in numbers]


def test_a_column_that_has_become_words_is_refused():
    with pytest.raises(FewlabelError, match="Most of the column"):
        values(["1", "2"], ["red"] * 6)


def test_a_saved_model_and_add_read_numbers_as_the_project_did(tmp_path):
    (tmp_path / "a.csv").write_text("size;label\n1,5;small\n2,5;small\n3,5;small\n1.900;big\n2.100;big\n2.400,5;big\n")
    (tmp_path / "b.csv").write_text("size\n2.000\n")
    project = Project.create(tmp_path / "p", tmp_path / "a.csv", label="label")
    project.save_model(tmp_path / "model")
    assert Predictor.load(tmp_path / "model").predict(tmp_path / "b.csv")[0]["label"] == "big"
    project.add(tmp_path / "b.csv")
    assert project.file.items.at([6])[0].content == [2000]


def test_units_are_converted_and_codes_are_categories(tmp_path, caplog):
    project = Project.create(tmp_path / "p", INPUTS / "units.csv")
    first, second, *_, fifth = project.file.items.contents(range(5))
    assert [first, second, fifth[2]] == [[500, 850_000, 1, "02134"], [2000, 1_200_000, 2, "94103"], 5]
    assert "'GB' are converted into 'MB'" in caplog.text


def test_units_that_cannot_be_converted_are_named():
    source = column(["$5", "€7", "$9", "€2"])
    assert choose_medium(ColumnChoice(source)).layout.numeric == []
    assert "'$', '€'" in source.notes[0]


def test_categories_overrides_a_columns_kind(cli):
    cli("init", "p", INPUTS / "units.csv", "--categories", "Rooms,size")
    assert Project("p").medium.layout.numeric == ["price"]


def test_each_of_several_files_has_its_own_style(cli):
    Path("a.csv").write_text("size,colour\n1.5,red\n2.25,blue\n")
    Path("b.csv").write_text("Colour;Size\nred;3,5\n")
    write(Path("c.parquet"), ["size", "colour"], [[4.125, "blue"]])
    cli("init", "p", "a.csv", "b.csv", "c.parquet", "--label", "file")
    project = Project("p")
    assert list(project.file.items.contents(range(4))) == [[1.5, "red"], [2.25, "blue"], [3.5, "red"], [4.125, "blue"]]
    assert list(project.labels.values()) == ["a.csv", "a.csv", "b.csv", "c.parquet"]
    assert project.add(["a.csv", "b.csv", "c.parquet"]) == 0


def test_gaps_in_a_label_column_are_no_classes_unless_named(tmp_path, caplog):
    options = {"source": INPUTS / "missing-labels.csv", "label": "label", "encode": False}
    project = Project.create(tmp_path / "p", **options)
    assert (len(project.labels), sorted(project.classes)) == (4, ["billing", "delivery"])
    assert "--classes" in caplog.text
    assert list(Project.create(tmp_path / "q", **options, classes=["NA"]).labels.values()).count("NA") == 4


def test_no_class_is_named_after_a_list(tmp_path):
    project = Project.create(tmp_path / "p", INPUTS / "label-lists.jsonl", label="label", encode=False)
    assert (project.task.name, project.classes) == ("multilabel", ["billing", "delivery"])
    assert list(project.labels.values())[1:4] == [["billing"], ["billing", "delivery"], []]
    with pytest.raises(FewlabelError, match=r"several values.*--task multilabel"):
        Project.create(tmp_path / "r", INPUTS / "label-lists.jsonl", label="label", task="classification", encode=False)
    rows = [{"x": 1, "label": ["a"]}, {"x": 2, "label": []}]
    assert Project.create(tmp_path / "q", rows, label="label").labels == {"0": "a"}


def exported(project, path):
    project.export(path)
    if path.suffix == ".parquet":
        return pl.read_parquet(path).to_dict(as_series=False)
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_numbers_and_dates_from_csv_get_their_types_and_codes_stay_texts(tmp_path, suffix):
    texts = {"ref": ["007", "8", "9"], "long": ["1234567890123456789", "2", "3"], "odd": ["1e5", "2", "3"]}
    texts |= {
        "user_id": ["5", "6", "7"],
        "weight": ["5 kg", "6 kg", "7 kg"],
        "zoned": ["2024-01-31T10:30:05+02:00"] * 3,
    }
    typed = {"n": ["1", "20", "3"], "price": ["1,50", "2.000", "3"], "day": ["31.01.2024", "01.02.2024", "02.02.2024"]}
    typed |= {"at": ["2024-01-31 10:30:05"] * 3}
    columns = texts | typed
    (tmp_path / "a.csv").write_text("\n".join(map(";".join, [columns, *zip(*columns.values(), strict=True)])))
    project = Project.create(tmp_path / "p", tmp_path / "a.csv")
    project.tell([0, 1], ["1", "2"])
    back = exported(project, tmp_path / f"out.{suffix}")
    assert {name: back[name] for name in texts} == texts
    assert (back["n"], back["price"], back["label"][:2]) == ([1, 20, 3], [1.5, 2000, 3], ["1", "2"])
    assert (back["day"][1], back["at"][0]) == (date(2024, 2, 1), datetime(2024, 1, 31, 10, 30, 5))
    assert project.tell_file(tmp_path / f"out.{suffix}") == project.add(tmp_path / f"out.{suffix}") == 0
    assert exported(project, tmp_path / f"out.{suffix}") == back


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
@pytest.mark.parametrize("kind", ["parquet", "xlsx", "frame"])
def test_dates_stay_dates(tmp_path, kind, suffix):
    columns = {"day": [date(2024, 1, 31), date(2024, 2, 1)], "at": [datetime(2024, 1, 31), datetime(2024, 2, 1, 9, 30)]}
    frame = pl.DataFrame(columns)
    frame.write_parquet(tmp_path / "a.parquet")
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(number, 0, row)
    project = Project.create(tmp_path / "p", frame if kind == "frame" else tmp_path / f"a.{kind}")
    back = exported(project, tmp_path / f"out.{suffix}")
    assert (back["day"], back["at"][1]) == (columns["day"], columns["at"][1])


def test_parquet_keeps_the_microseconds_of_a_time_in_csv(tmp_path):
    moments = [datetime(2024, 1, 31, 10, 30, 5, 999_999), datetime(1960, 2, 1, 0, 0, 0, 1)]
    (tmp_path / "a.csv").write_text("\n".join(["at", *map(str, moments)]))
    assert exported(Project.create(tmp_path / "p", tmp_path / "a.csv"), tmp_path / "out.parquet")["at"] == moments


def test_nested_cells_come_back_as_they_came(tmp_path):
    records = [
        {"x": 1, "empty": {}, "mixed": {"a": 2}, "ragged": {"a": 1}, "even": {"a": [1], "b": {"c": "d"}}},
        {"x": 2, "empty": {}, "mixed": {"a": "two"}, "ragged": {"b": 1}, "even": {"a": [2], "b": {"c": "e"}}},
    ]
    project = Project.create(tmp_path / "p", records)
    assert [{name: row[name] for name in records[0]} for row in project.export()] == records
    back = exported(project, tmp_path / "out.parquet")
    assert back["even"] == [record["even"] for record in records]
    for name in ("empty", "mixed", "ragged"):
        assert list(map(json.loads, back[name])) == [record[name] for record in records]
    assert exported(project, tmp_path / "out.xlsx")["even.b.c"] == ["d", "e"]
    for name in ("out.parquet", "out.xlsx", "out.json", "out.csv") * 2:
        project.export(tmp_path / name)
        assert project.tell_file(tmp_path / name) == project.add(tmp_path / name) == 0


def test_a_list_that_is_too_long_for_a_sheet_is_refused_and_not_cut(tmp_path):
    with pytest.raises(FewlabelError, match="'numbers' is too long"):
        write(tmp_path / "a.xlsx", ["numbers"], [[list(range(10_000))]])


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "csv", "json"])
def test_dates_beyond_pythons_years_are_read_and_exported(tmp_path, suffix):
    days = pl.Series("day", [0, 3_000_000, -800_000, 2**31 - 1], pl.Int32).cast(pl.Date)
    frame = pl.DataFrame({"day": days, "x": [1, 5, 2, 7], "inner": days.head(3).extend_constant(None, 1)})
    frame.with_columns(pl.struct("inner")).write_parquet(tmp_path / "a.parquet")
    Project.create(tmp_path / "p", tmp_path / "a.parquet").export(tmp_path / f"out.{suffix}")
    days = [cell.lstrip("'") for cell in read(tmp_path / f"out.{suffix}").cells("day")]
    assert days[:3] == ["1970-01-01", "+10183-09-21", "-0221-09-04"]


def test_a_table_that_does_not_fit_in_memory_gives_the_same_project(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"key": [f"k{i}" for i in range(500)], "x": rng.normal(size=500), "kind": ["a", "b"] * 250})
    frame.write_csv(tmp_path / "a.csv")

    def job(name):
        project = Project.create(tmp_path / name, tmp_path / "a.csv", id="key")
        project.tell(["k3", "k444"], ["yes", "no"])
        assert project.add(tmp_path / "a.csv") == 0
        return project.file.items.origins()[0].fingerprint, list(project.export()), project.file.items.at([499, 7])

    whole = job("whole")
    monkeypatch.setattr("fewlabel.tables.batches.HELD_BYTES", 3000)
    monkeypatch.setattr("fewlabel.tables.delimited.quoting.BLOCK", 1000)
    monkeypatch.setattr("fewlabel.store.pages.PAGE_ROWS", 16)
    assert job("in parts") == whole


@pytest.mark.parametrize(
    "document",
    [
        {"data": {"items": [{"text": "a"}, {"text": "b"}]}},
        {"meta": {"page": 1}, "data": {"items": [{"text": "a"}, {"text": "b"}]}, "errors": []},
        {"title": "My texts", "texts": ["a", "b"]},
        {"x1": {"text": "a", "tags": ["t"]}, "x2": {"text": "b"}},
        {"text": {"0": "a", "1": "b"}, "n": {"0": 1, "1": 2}},
        {"version": 2, "text": ["a", "b"], "n": [1, 2]},
    ],
)
def test_the_records_are_found_in_any_json(tmp_path, document):
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert read(tmp_path / "a.json").cells("text") == ["a", "b"]


def test_json_with_several_lists_names_the_flag(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"train": [{"text": "a"}], "test": [{"text": "b"}]}))
    with pytest.raises(FewlabelError, match="--sheet"):
        read(tmp_path / "a.json")
    assert read(tmp_path / "a.json", Reading(sheet="test")).cells("text") == ["b"]


def test_json_lines_are_read_in_blocks_and_a_field_may_come_late(tmp_path, monkeypatch):
    monkeypatch.setattr("fewlabel.tables.records.BLOCK", 20)
    monkeypatch.setattr("fewlabel.tables.records.BATCH_ROWS", 8)
    records = [{"text": f"text {i}"} | ({"late": i} if i > 6 else {}) for i in range(9)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "a.json").write_text(json.dumps(records, indent=1))
    for name in ("a.jsonl", "a.json"):
        assert list(read(tmp_path / name).rows) == [[one["text"], one.get("late")] for one in records]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)) + '\n{"text" 1}\n')
    with pytest.raises(FewlabelError, match="line 10"):
        read(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("first", "later", "numbers"),
    [
        (["100 USD", "50 USD", "120 USD"], ["15000 JPY", "$7", "5 kg"], [None, 7, None]),
        (["5 kg", "7 kg"], ["$7", "8"], [None, 8]),
        (["R$ 1.200,50", "R$ 3,00"], ["R$ 2.000"], [2000]),
        (["850K", "5M", "100"], ["2B", "3m"], [2e9, 3e6]),
        (["2 years", "3 years"], ["10+ years", "< 1 year"], [10, 1]),
        (["1,5", "2,5"], ["1,200.50", "3.5", "2.000"], [1200.5, 3.5, 2]),
        (["2024/11/15 9:05"], ["2024/1/5 6:00", "2024-01-05 06:00:00 CET"], [day(2024, 1, 5) + 0.25] * 2),
    ],
)
def test_money_bounds_and_short_dates(first, later, numbers):
    assert values(first, later) == pytest.approx(numbers)


def test_what_only_looks_like_dates_does_not_stop_a_project():
    source = column(["45-67-8901", "46-68-8902", "45-67-8901"])
    assert choose_medium(ColumnChoice(source)).layout.numeric == []


def test_files_in_two_styles_are_each_read_rightly_and_exported_as_they_were(tmp_path):
    german, american = tmp_path / "de.csv", tmp_path / "us.csv"
    german.write_text("x;day;n\n1.200,50;13.01.2024;1\n2.000;02.03.2024;2\n")
    american.write_text("x,day,n\n2.000,03/02/2024,3\n")
    both = Project.create(tmp_path / "both", [german, american], decimal=".", dates="mdy")
    added = Project.create(tmp_path / "added", german)
    added.add(american, decimal=".", dates="mdy")
    for project in (both, added):
        assert list(project.file.items.contents([1, 2])) == [[2000, day(2024, 3, 2), 2], [2, day(2024, 3, 2), 3]]
        back = exported(project, project.folder.with_suffix(".parquet"))
        assert (back["x"][1:], back["day"][2], back["n"]) == (["2.000", "2.000"], "03/02/2024", [1, 2, 3])


def test_codes_that_look_like_values_stay_texts(tmp_path):
    codes = {"app": ["2.3.11", "4.10.20"], "born": ["15/03/65", "16/03/66"], "icd": ["250.00", "250.0"]}
    codes |= {"host": ["192.168.100.200", "192.168.100.201"], "padded": [" a", "a"]}
    write(tmp_path / "a.csv", ["x", *codes], zip([5, 9], *codes.values(), strict=True))
    back = exported(Project.create(tmp_path / "p", tmp_path / "a.csv", columns="x"), tmp_path / "out.parquet")
    assert {name: back[name] for name in codes} == codes


@pytest.mark.parametrize(
    "document",
    [
        [{"page": 1, "results": [{"text": "a"}, {"text": "b"}]}, {"page": 2, "results": [{"text": "c"}]}],
        {"t1": "a", "t2": "b", "t3": "c"},
        {"range": "A1:B4", "values": [["text", "n"], ["a", 1], ["b", 2], ["c"]]},
        {"data": [{"text": "a"}, {"text": "b"}, {"text": "c"}], "includes": {"users": [{"name": "x"}]}},
    ],
)
def test_pages_keyed_texts_and_rows_in_json(tmp_path, document):
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert read(tmp_path / "a.json").cells("text") == ["a", "b", "c"]


def test_a_pandas_frame_keeps_its_types_and_its_named_index(tmp_path):
    columns = {"big": pd.array([1234567890123456789, None], "Int64"), "wait": pd.to_timedelta([5, 7], "s")}
    columns |= {"price": [Decimal("1.50"), Decimal("2.25")], "mixed": pd.array([True, 2], object), "x": [1.5, np.nan]}
    frame = pd.DataFrame(columns, pd.Index(["a", "b"], name="key"))
    project = Project.create(tmp_path / "p", frame, id="key", columns="x")
    assert [(row["key"], row["mixed"], row["x"]) for row in project.export()] == [("a", True, 1.5), ("b", 2, None)]
    back = exported(project, tmp_path / "out.parquet")
    assert (back["big"], back["price"]) == ([1234567890123456789, None], columns["price"])
    assert back["wait"] == [timedelta(seconds=5), timedelta(seconds=7)]


def test_a_dictionary_of_columns_and_a_lazy_frame_are_tables():
    columns = {"text": ["a", "b", "c"], "n": [1, 2, 3]}
    assert list(read(columns).rows) == list(read(pl.LazyFrame(columns)).rows) == [["a", 1], ["b", 2], ["c", 3]]


def test_a_zone_of_half_hours_keeps_its_moments(tmp_path):
    require("pyarrow")
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-01-31T07:00:00+05:30"])})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert datetime.fromisoformat(read(source).cells("at")[0]) == frame["at"][0]


def test_a_list_of_labels_in_csv_is_no_class(tmp_path):
    write(tmp_path / "a.csv", ["x", "label"], [[1, "['a']"], [5, "[]"], [7, "[other]"]])
    assert Project.create(tmp_path / "p", tmp_path / "a.csv", label="label").labels == {"0": "a", "2": "[other]"}


def test_tell_takes_the_flags_that_its_messages_name(cli):
    write(Path("a.csv"), ["x"], [[1], [5], [7]])
    write(Path("numbers.csv"), ["id", "label"], [[0, "1,500"]])
    write(Path("classes.csv"), ["id", "label"], [[0, "NA"], [1, "EU"]])
    cli("init", "p", "a.csv", "--task", "regression")
    assert "--decimal" in cli("tell", "p", "numbers.csv", expect=2).err
    cli("tell", "p", "numbers.csv", "--decimal", ".")
    cli("init", "q", "a.csv")
    assert "--classes" in cli("tell", "q", "classes.csv").err
    cli("tell", "q", "classes.csv", "--classes", "NA")
    assert (Project("p").labels, Project("q").labels) == ({"0": "1500"}, {"0": "NA", "1": "EU"})


def test_labels_in_kelvin_are_not_thousands(tmp_path):
    rows = [{"x": 1, "label": "300 K"}, {"x": 5, "label": "77 K"}]
    assert Project.create(tmp_path / "p", rows, label="label", task="regression").labels == {"0": "300", "1": "77"}


def test_numbers_in_32_bits_are_the_same_rows(tmp_path):
    frame = pl.DataFrame({"x": pl.Series([0.1, 0.7, 3.3], dtype=pl.Float32)})
    frame.write_csv(tmp_path / "a.csv")
    assert Project.create(tmp_path / "p", tmp_path / "a.csv").add(frame) == 0


def test_the_pages_themselves_can_be_the_items(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"page": n, "words": [{"x": 1}, {"x": 2}]} for n in (1, 2)]))
    assert "--sheet ." in read(tmp_path / "a.json").notes[0]
    assert read(tmp_path / "a.json", Reading(sheet=".")).cells("page") == [1, 2]
