"""Tables in every format, and the sheets that are read from them."""

import csv
import io
import json
import math
import zipfile
from datetime import UTC, datetime
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from secondear.formats.call_files import CallFiles
from secondear.formats.call_sheet import read_call_sheet
from secondear.formats.conversations.reading import Context
from secondear.formats.conversations.turn_sheet import is_turn_sheet, read_turn_sheet
from secondear.formats.events import read_events
from secondear.formats.files import File
from secondear.formats.manifest import read_manifest
from secondear.formats.ratings import SheetHints, read_ratings
from secondear.formats.runs import read_runs
from secondear.formats.tables import TableOptions, read_table
from secondear.formats.tables.cell_error import CellError
from secondear.formats.tables.numbers import parse_numbers
from secondear.formats.tables.times import parse_times
from secondear.records.selection import Selection
from tests.properties.damage import (
    ODD_TEXTS,
    assert_sound,
    changed,
    damaged_file,
    damaged_json,
    or_a_clear_error,
    saved,
    seeded,
    spliced,
    words,
)

ZONE = ZoneInfo("Asia/Tokyo")
OPTIONS = TableOptions()
ROWS = [["id", "score", "at"], ["a", "4.5", "2026-03-02"], ["b", "3", "2026-03-03 09:00"]]
ODD_CELLS = [
    *(text for text in ODD_TEXTS if text.isprintable()),
    *("Total", "line", "row", "cell", "id", "score", "kind", "judge", "rater", "version", "agent", "0", "5%"),
    *("0001-01-01T00:00:00", "2026-03-02T09:00:00Z", "-1e308", "N/A", "answer_01_prob", "prob_" + "9" * 30),
]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(errors="replace")


def as_records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def as_parquet(rows):
    pl.DataFrame(as_records(rows)).write_parquet(file := io.BytesIO(), compression="uncompressed")
    return file.getvalue()


def as_workbook(rows):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True, "strings_to_numbers": True}) as book:
        book.set_properties({"created": datetime(2026, 3, 2)})
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


WORKBOOK = as_workbook(ROWS)
SHEET_PART = "xl/worksheets/sheet1.xml"
SHEET_XML = zipfile.ZipFile(io.BytesIO(WORKBOOK)).read(SHEET_PART)


def with_sheet(xml):
    with zipfile.ZipFile(io.BytesIO(WORKBOOK)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, xml if name == SHEET_PART else old.read(name))
    return file.getvalue()


def check_table(data):
    with or_a_clear_error():
        table = read_table(saved("table", data), expected=["id"])
        assert len(table.lines) == table.frame.height
        assert_sound([table.frame.columns, table.frame.rows()])
        for column in table.frame.columns:
            assert_sound(table.values(column))
            with or_a_clear_error():
                assert_sound(table.numbers(column).to_list())
            with or_a_clear_error():
                assert_sound(table.times(column, ZONE))


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(damaged_file(as_csv(ROWS)), id="delimited"),
        pytest.param(damaged_json(as_records(ROWS)), id="json"),
        pytest.param(spliced(as_parquet(ROWS)), id="parquet"),
        pytest.param(spliced(WORKBOOK) | spliced(SHEET_XML).map(with_sheet), id="workbook"),
    ],
)
@seeded(40)
@given(data=st.data())
def test_a_damaged_file_gives_a_table_or_a_clear_error(files, data):
    check_table(data.draw(files))


@pytest.mark.parametrize(
    "write",
    [
        as_csv,
        lambda rows: as_csv(rows, ";"),
        lambda rows: as_csv(rows, "\t").decode().encode("utf-16"),
        lambda rows: json.dumps(as_records(rows)).encode(),
        as_parquet,
        as_workbook,
    ],
)
@seeded(12)
@given(
    st.lists(st.tuples(words, st.text('a,;|"\n \t', max_size=6).map("<{}>".format)), min_size=1, max_size=5)
)
def test_cells_come_back_from_every_format(write, rows):
    table = read_table(saved("table", write([("id", "text"), *rows])), expected=["id", "text"])
    assert (table.frame.columns, table.frame.rows()) == (["id", "text"], rows)


@seeded(50)
@given(st.lists(st.floats(-1e12, 1e12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans())
def test_numbers_come_back_in_every_notation(numbers, marks, is_stated):
    cells = pl.Series([f"{number:,.2f}".translate(str.maketrans(",.", marks)) for number in numbers])
    parsed = parse_numbers(cells, marks[1] if is_stated else None, lambda _: None)
    assert parsed.to_list() == [round(number, 2) for number in numbers]


@seeded(60)
@given(st.lists(st.text("0123456789.,-+e%$() '", min_size=1, max_size=8), min_size=1, max_size=3))
def test_any_cells_give_finite_numbers_or_name_the_bad_one(cells):
    try:
        assert all(map(math.isfinite, parse_numbers(pl.Series(cells), None, lambda _: None)))
    except CellError as error:
        assert error.value in cells and str(error)


@seeded(100)
@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)).map(
        lambda at: at.replace(microsecond=0, tzinfo=UTC)
    ),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S%z",
            "%d/%m/%Y %H:%M:%S",
            "%a, %d %b %Y %H:%M:%S GMT",
            "%B %d, %Y at %I:%M:%S %p",
            None,
        ]
    ),
)
def test_times_come_back_in_every_notation(moment, form):
    cell = moment.strftime(form) if form else str(int(moment.timestamp()) * 1000)
    assert parse_times([cell], UTC, "dmy") == {cell: moment}


@seeded(150)
@given(
    st.one_of(map(spliced, [b"0001-01-01T00:00+02:00", b"31/12/9999 11:59 pm", b"2 Mar 26", b"1772442000"]))
)
def test_any_cell_gives_a_time_or_a_clear_error(cell):
    with or_a_clear_error(CellError):
        assert_sound(list(parse_times([cell.decode(errors="replace")], ZONE, None).values()))


def ratings(path):
    return read_ratings([path], SheetHints(), OPTIONS, Selection(), ZONE).rows.rows()


def runs(path):
    return read_runs(read_table(path), ZONE).frame.rows()


def events(path):
    return list(read_events(read_table(path), ZONE))


def turns(path):
    table = read_table(path)
    context = Context(source=path, place=path, default_id="", zone=ZONE)
    return list(read_turn_sheet(table, context)) if is_turn_sheet(table) else []


def call_sheet(path):
    files = {name: File(uri=f"{name}.wav", kind="audio", named=False) for name in "ab"}
    calls = [CallFiles(id=name, base=PurePosixPath(name), files={None: file}) for name, file in files.items()]
    return list(read_call_sheet(File(uri=path, kind="table", named=True), calls, ZONE, OPTIONS).values())


def manifest(path):
    return read_manifest(path, OPTIONS)


SHEETS = {
    "long": (
        ratings,
        "item,rater,kind,dimension,score,version,tier a,Ann,human,tone,4,v1,x a,m,judge,tone,3,v1,x",
    ),
    "wide": (ratings, "item,Ann,Bob,judge,probability a,4,5,4,0.5 b,2,,3,1"),
    "by dimension": (ratings, "item,rater,tone,pace a,Ann,4,5 a,Bob,3,2"),
    "beside a judge": (ratings, "item,rater,score,judge_score a,Ann,4,5 a,Bob,3,5"),
    "probabilities": (ratings, "item,answer_1_prob,answer_2_prob a,0.5,0.5 b,0,1"),
    "runs": (runs, "id,agent,reward,started_at,gap_s a,v1,1,2026-03-02T09:00:00,0.5 b,v2,0,,2"),
    "events": (events, "event,call,user,at,value refund,a,,,5 refund,,u,2026-03-02,"),
    "turns": (
        turns,
        "id,role,text,turn,start,time,tool,reward a,user,Hi,1,0,2026-03-02,,1 a,bot,Ho,2,1,,pay,",
    ),
    "calls": (call_sheet, "file,agent,date,duration_s,channels,tier a.wav,v1,2026-03-02,5,mono,1 b,v2,,,,2"),
    "manifest": (
        manifest,
        "item,original,defect,severity,start_s,end_s,amount,seed a,b,clipping,mild,0,1,3,7 c,b,,,,,,",
    ),
}


def grid(name):
    return [line.split(",") for line in SHEETS[name][1].split()]


def check_sheet(name, rows):
    lines = [row if isinstance(row, list) else [row] for row in rows]
    with or_a_clear_error():
        assert_sound(SHEETS[name][0](saved("sheet.csv", as_csv(lines))))


@pytest.mark.parametrize("name", SHEETS)
def test_each_sheet_is_read_before_it_is_damaged(name):
    records = SHEETS[name][0](saved("sheet.csv", as_csv(grid(name))))
    assert records and not any(isinstance(record, Exception) for record in records)


@pytest.mark.parametrize("name", SHEETS)
@seeded(20)
@given(data=st.data())
def test_a_damaged_sheet_gives_records_or_a_clear_error(name, data):
    check_sheet(name, data.draw(changed(grid(name), st.sampled_from(ODD_CELLS))))
