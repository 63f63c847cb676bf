import gzip
import io
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import fsspec
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from secondear.formats.tables import Table, TableOptions, decode_text, limits, normal_name, read_table
from secondear.records.errors import InputError

SOURCE = "memory://tables/calls.csv"
CLEAN = "id,agent,score\n007,Zoë,4\n008,Max,3\n"
ROWS = [("007", "Zoë", "4"), ("008", "Max", "3")]


def read(content: str | bytes, expected=("id",), **options) -> Table:
    with fsspec.open(SOURCE, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return read_table(SOURCE, expected=expected, options=TableOptions(**options))


def column(*cells: str, name="x", **options) -> Table:
    return read(f"id\t{name}\n" + "".join(f"r{at}\t{cell}\n" for at, cell in enumerate(cells)), **options)


def workbook(**sheets: list[list]) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def parquet(**columns) -> bytes:
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "markdown": "| id | agent | score |\n|---|---|---|\n| 007 | Zoë | 4 |\n| 008 | Max | 3 |\n",
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "decomposed": CLEAN.replace("ë", "e\u0308"),
    "padded": CLEAN.replace(",", "\u00a0, "),
    "padded quotes": 'id,agent,score\n"007" , "Zoë" ,4\n008,Max,3\n',
    "title": "Calls of March\n\n" + CLEAN,
    "title with a comma": "Calls, March\n" + CLEAN,
    "facts above": "Exported,2024-03-01\nBy,Ann\n\n" + CLEAN,
    "comment": "# one, two, three\n" + CLEAN,
    "empty rows and columns": ",,,,\n,id,,agent,score\n\n,007,,Zoë,4\n,,,,\n,008,,Max,3\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("008", "id,agent,score\n008"),
    "pandas index": ",id,agent,score\n0,007,Zoë,4\n1,008,Max,3\n",
    "total": CLEAN + "Total,,7\n",
    "closing note": CLEAN + "\nExported by Ann\n",
    "guarded ids": CLEAN.replace("007", '="007"'),
    "units": CLEAN.replace("007", ",,(points)\n007"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "commented json": '// calls\n{"id":"007","agent":"Zoë","score":4}\n{"id":"008","agent":"Max","score":3}',
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(a=[["Calls"], [], ["id", "agent", "score"], ["007", "Zoë", 4.0], ["008", "Max", 3]]),
    "parquet": parquet(id=["007", "008"], agent=["Zoë", "Max"], score=[4.0, 3.0]),
    "json lines": '{"id":"007","agent":"Zoë","score":4.0}\n\n{"score":3,"id":"008","agent":"Max"}\n',
    "json": '[{"id":"007","agent":"Zoë","score":4},\n{"id":"008","agent":"Max","score":3}]',
    "wrapped json": '{"calls": [{"id":"007","agent":"Zoë","score":4},{"id":"008","agent":"Max","score":3}]}',
}


@pytest.mark.parametrize("expected", [(), ("id",)], ids=["unaided", "aided"])
@pytest.mark.parametrize("kind", SAVED_AS)
def test_any_way_of_saving_gives_the_clean_table(kind, expected):
    frame = read(SAVED_AS[kind], expected).frame
    assert (frame.columns, frame.rows()) == (["id", "agent", "score"], ROWS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,name\na,Ann\nname,id\nBo,b\n", "line 3: the header is repeated .* another order"),
        ("id,Score,score\na,1,2\n", 'line 1: two columns have the same name, "Score" and "score"'),
        ("id,name\na,Ann\nb,Lee, Bo\n", "line 3: more cells"),
        ("id,name\na,Lee, Bo\nb,Kim, Jo\n", "line 2: more cells"),
        ('id,name\na,"Ann\nb,Bo\n', "line 2: a quote opens"),
        ('id,name\na,"Ann\nb,"Bo"\n', "line 2: a quote opens"),
        ("id,score\na,1\nb,2\nTotal,9\n", 'line 4: the row "Total" looks like a summary'),
        ('{"id": 1}\n{"id": \n', "line 2: the JSON"),
        ('{"id": 1, "id": 2}', '"id" is repeated'),
        ("[[1, 2]]", "each row as an object"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
        (b"RIFF\x24\xf0\0\0WAVEfmt \x10\0\0\0", "not a t"),
        (SAVED_AS["xlsx"][:900], "as a workbook"),
        (SAVED_AS["parquet"][:90], "as Parquet"),
        ("a," * 20_000, "over the limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
@pytest.mark.parametrize("expected", [(), ("id",)], ids=["unaided", "aided"])
def test_a_faulty_file_is_refused_with_its_cause(content, message, expected):
    with pytest.raises(InputError, match=message):
        read(content, expected)


def test_local_paths_are_taken_literally(tmp_path):
    path = tmp_path / "calls [1].csv"
    with pytest.raises(InputError, match="no such file"):
        read_table(str(path))
    path.write_text(CLEAN, encoding="utf-8")
    assert read_table(str(path)).frame.rows() == ROWS


def test_size_is_limited_also_after_unpacking(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "a" * 2000)
    for content in (b"a" * 2000, gzip.compress(b"a" * 2000), packed.getvalue()):
        with pytest.raises(InputError, match="limit of 1,000 bytes"):
            read(content)


def test_rows_keep_their_lines_across_titles_and_quoted_newlines():
    table = read('Calls\n\nid,note\na,"one\r\ntwo"\n\nb\n')
    assert table.frame.rows() == [("a", "one\ntwo"), ("b", None)]
    assert table.lines.to_list() == [4, 7]
    assert table.place(1, "note") == f'{SOURCE}, line 7, column "note"'


def test_a_footer_that_is_left_out_is_noted():
    assert read(CLEAN + "Total,,7\n").notes == (f"{SOURCE}, line 4: left out as a footer.",)


def test_a_label_that_recurs_is_no_footer():
    assert read("dimension,score\ntotal,1\ntone,2\ntotal,3\n").frame.height == 3


def test_data_that_holds_an_expected_name_is_no_header():
    assert read("who,kind\nann,human\nbo,judge\n", ["human"]).frame.columns == ["who", "kind"]


def test_a_single_column_is_not_split():
    assert read("id\na;1\nb;2\n").frame["id"].to_list() == ["a;1", "b;2"]


def test_the_apostrophe_that_guards_a_formula_is_undone():
    assert column("'=1+1", "'-3", "'@bo", "'tis").texts("x").to_list() == ["=1+1", "-3", "@bo", "'tis"]


def test_nested_values_become_json_text():
    assert read('{"id": "a", "tags": ["é", 1]}').frame["tags"][0] == '["é", 1]'
    assert read(parquet(id=["a"], tags=[{"k": 1}])).frame["tags"][0] == '{"k": 1}'


def test_the_sheet_is_found_by_its_header_or_named():
    book = workbook(About=[["by", "on"], ["Ann", "Monday"]], Calls=[[], ["id", "x"], ["a", 1]])
    assert read(book).place(0) == f'{SOURCE}, sheet "Calls", row 3'
    assert read(book, sheet="about").frame.columns == ["by", "on"]
    with pytest.raises(InputError, match=r'"About", "Calls".*--sheet'):
        read(book, ())


def test_workbook_cells_keep_their_values():
    rows = [
        ["id", "x", "day", "clock"],
        ["a", 1.234, date(2024, 1, 2), time(9, 30)],
        ["b", 1e-12],
        ["c", "2,5"],
    ]
    table = read(workbook(a=rows), decimal=",")
    assert table.numbers("x").to_list() == [1.234, 1e-12, 2.5]
    assert table.frame.row(0)[2:] == ("2024-01-02", "09:30:00")


@pytest.mark.parametrize("header", ["Agent Version ", "agentVersion", "AGENT-VERSION", "agent_version"])
def test_headers_match_in_any_case(header):
    assert column("a", name=header).find("version", "agent_version", "id") == header.strip()


def test_a_header_is_never_taken_for_a_pattern():
    assert column("1,5", name="^a$").values("^a$") == [1.5]
    assert read('{"^a$": 1.5, "*": "x"}').numbers("^a$").to_list() == [1.5]


def test_normal_names_keep_letters_and_digits():
    names = {"Q0": "q0", "Größe (m)": "größe_m", "ASRModel": "asr_model", "callIDs": "call_ids", "#": "#"}
    assert {header: normal_name(header) for header in names} == names


def test_a_named_encoding_is_used():
    assert decode_text("Привет".encode("cp1251"), "a.json", "cp1251") == "Привет"
    with pytest.raises(InputError, match="--encoding"):
        decode_text(b"a", "a.json", "nonsense")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "id,price\na,£5 \u2013 “ok”\n",
        "id,name\n" + "a,b\n" * 60_000 + "c,José\n",
        '{"text": "<meta charset=windows-1252> José"}',
        "# coding: latin-1\nJosé",
        "ID3,name\na,José\n",
    ],
    ids=["signs", "late", "markup", "comment", "like an MP3"],
)
def test_text_comes_back_from_each_encoding(text, encoding):
    assert decode_text(text.encode(encoding), "a.csv") == text


def test_a_code_page_draws_one_warning_that_names_the_option(caplog):
    for _ in range(2):
        decode_text("id,name\na,Привет\n".encode("cp1251"), "russian.csv")
    assert caplog.text.count("--encoding") == 1


def test_na_is_text_except_among_numbers():
    assert column("NA", "N/A", "None", "-").texts("x").to_list() == ["NA", None, "None", None]
    assert column("NA", "#N/A", "None", "2").numbers("x").to_list() == [None, None, None, 2]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["3,5", "1.234", "1.234,5"], [3.5, 1234, 1234.5]),
        (["3.5", "1,234", "1.234"], [3.5, 1234, 1.234]),
        (["1\u202f234,5", "1'234.5", "12,34,567"], [1234.5, 1234.5, 1234567]),
        (["\u22122", "(3)", "+4", "1e-3", "\uff15"], [-2, -3, 4, 0.001, 5]),
        (["TRUE", "no", "Pass", "fail"], [1, 0, 1, 0]),
        (["57.7%", "5 %"], [0.577, 0.05]),
        (["$1.50", "-$2"], [1.5, -2]),
    ],
)
def test_numbers_are_read_however_they_are_spelt(cells, numbers):
    assert column(*cells).numbers("x").to_list() == numbers


@pytest.mark.parametrize("cell", ["good", "4/5", "1,2,3", "inf", "1e999", "3 4", "50%", "1.234", "1,234"])
def test_a_doubtful_number_is_refused_at_its_place(cell):
    with pytest.raises(InputError, match=f'line 3, column "x": "{cell}"'):
        column("2", cell).numbers("x")


def test_an_ambiguous_number_follows_the_option_or_the_file():
    assert column("1.234", decimal=",").numbers("x")[0] == 1234
    assert column("1.234", decimal=".").numbers("x")[0] == 1.234
    assert read("id,x\na,1.234\n").numbers("x")[0] == 1.234
    assert read("id;x;y\na;1,234;0,5\n").numbers("x")[0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        read("id;x;model\na;1,234;3.5\n").numbers("x")


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-14T13:30:00Z",
        "2024-03-14 14:30",
        "2024-03-14 13:30:00 UTC",
        "2024/3/14 8:30 -05:00",
        "14.03.2024 14:30",
        "3/14/24 2:30 PM",
        "14-Mar-2024 14:30",
        "March 14th, 2024 at 2:30 p.m.",
        "Thu, 14 Mar 2024 13:30:00 GMT",
        "1710423000",
        "1710423000000",
        "45365.6041666667",
        "20240314143000",
    ],
)
def test_times_are_read_however_they_are_spelt(cell):
    moments = column(cell, "n/a").times("x", ZoneInfo("Europe/Berlin"))
    assert moments == [datetime(2024, 3, 14, 13, 30, tzinfo=UTC), None]


def test_day_and_month_follow_the_column_or_the_option():
    assert column("01/02/2024", "13/02/2024").times("x", UTC)[0] == datetime(2024, 2, 1, tzinfo=UTC)
    assert column("01/02/2024", date_order="mdy").times("x", UTC)[0] == datetime(2024, 1, 2, tzinfo=UTC)
    with pytest.raises(InputError, match=r"line 2.*--date-order"):
        column("01/02/2024").times("x", UTC)
    with pytest.raises(InputError, match="opposite orders"):
        column("13/02/2024", "02/13/2024").times("x", UTC)


@pytest.mark.parametrize(
    "cell", ["soon", "2024-02-30", "14:30", "2024", "March 2024", "1.71042E+12", "2024-03-14 14:30 CST"]
)
def test_a_doubtful_time_is_refused(cell):
    with pytest.raises(InputError, match="is not a date"):
        column(cell).times("x", UTC)


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["1", "NA", "2.0"], [1, None, 2]), (["1,5", "2"], [1.5, 2.0]), (["TRUE", "false"], [True, False])],
)
def test_attributes_are_typed_by_their_whole_column(cells, values):
    assert repr(column(*cells).values("x")) == repr(values)


@pytest.mark.parametrize(
    "cells", [["007", "8"], ["+4930123"], ["4155550123"], ["1.10", "1.1"], ["1,234"], ["NA", "EU"], ["yes"]]
)
def test_attributes_that_numbers_would_change_stay_text(cells):
    assert column(*cells).values("x") == cells


def test_a_version_keeps_its_last_zero():
    assert column("1.9", "1.10", name="Agent version").values("Agent version") == ["1.9", "1.10"]


PIECES = [*(bytes([byte]) for byte in b',;\t"\n\n\r 01.-{}[]:\0\xe9'), b"id", b"Total", b"sep=", b'{"id":']


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join))
def test_any_bytes_give_a_table_or_an_input_error(content):
    try:
        table = read(content)
    except InputError:
        return
    assert len(table.lines) == table.frame.height
    for name in table.frame.columns:
        assert len(table.values(name)) == table.frame.height
        with suppress(InputError):
            table.numbers(name)
        with suppress(InputError):
            table.times(name, UTC)
