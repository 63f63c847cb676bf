"""Sheets as people lay them out: turns under any heading, dates apart from times, versions in Excel."""

import io
from datetime import UTC, datetime

import pytest
import xlsxwriter

from secondear import InputError
from secondear.formats.call_sheet import typed_column
from secondear.formats.conversations.reading import Context
from secondear.formats.conversations.turn_sheet import is_turn_sheet, read_turn_sheet
from secondear.formats.events import read_events
from secondear.formats.runs import read_runs
from secondear.formats.tables import read_table
from tests.properties.damage import saved

MOMENT = datetime(2026, 3, 2, 14, 5, tzinfo=UTC)


def table(*lines):
    return read_table(saved("sheet", "\n".join(lines).encode()))


def conversations(*lines):
    sheet = table(*lines)
    assert is_turn_sheet(sheet)
    reads = read_turn_sheet(sheet, Context(source="sheet", place="sheet", default_id="", zone=UTC))
    return [read if isinstance(read, InputError) else read.conversation for read in reads]


@pytest.mark.parametrize("text", ["Message body", "Utterance text", "What was said", "Nachricht"])
@pytest.mark.parametrize("role", ["Speaker", "Sender type"])
def test_turns_are_found_under_other_headings(role, text):
    (chat,) = conversations(
        f"Conversation ID,Turn,{role},Topic,{text}", "a,1,user,Late fee,Hi there", "a,2,bot,Late fee,Good day"
    )
    assert [(turn.role, turn.text) for turn in chat.turns] == [("caller", "Hi there"), ("agent", "Good day")]


def test_ratings_of_each_speaker_are_no_turns():
    assert not is_turn_sheet(
        table("call,speaker,rater,pace,why", "a,user,x,1,Too slow", "a,bot,x,2,Too fast")
    )


@pytest.mark.parametrize("later", ["{}", ""], ids=["filled", "merged"])
def test_one_id_under_two_versions_is_two_conversations(later):
    rows = [row for v in ("v1", "v2") for row in (f"a,{v},1,user,Hi", f"a,{later.format(v)},2,bot,I am {v}")]
    chats = conversations("id,version,turn,role,text", *rows)
    assert [(chat.agent, [turn.text for turn in chat.turns]) for chat in chats] == [
        ("v1", ["Hi", "I am v1"]),
        ("v2", ["Hi", "I am v2"]),
    ]


def test_a_handover_is_one_conversation():
    assert len(conversations("id,agent,turn,role,text", "a,triage,1,bot,Hi", "a,billing,2,bot,Ho")) == 1


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date,Time", "2026-03-02,14:05"),
        ("Date,Start time", "2 Mar 2026,2:05 PM"),
        ("Date,Time (UTC)", "2026-03-02 00:00:00,14:05:00"),
        ("Date,Talk time,Time", "02.03.2026,03:20,14h05"),
    ],
)
def test_a_date_and_a_time_are_joined_in_every_kind_of_sheet(header, cells):
    assert typed_column(table(header, cells), "Start time" if "Start" in header else "Date", UTC) == [MOMENT]
    assert read_runs(table(f"id,{header}", f"a,{cells}"), UTC).frame["started_at"][0] == MOMENT
    assert next(read_events(table(f"event,user,{header}", f"refund,u,{cells}"), UTC)).at == MOMENT
    assert conversations(f"id,role,text,{header}", f"a,user,Hi,{cells}")[0].started_at == MOMENT


def test_a_bad_time_of_day_is_named():
    with pytest.raises(InputError, match='line 2, column "Time": "25:00"'):
        table("Date,Time", "2026-03-02,25:00").times("Date", UTC)


def test_versions_are_read_as_excel_shows_them():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 2, ["Version", "score"])
        for row, form in enumerate(["0.0", "0.00", "General"], 2):
            sheet.write_row(row, 2, [1.1, 1.1], book.add_format({"num_format": form}))
    read = read_table(saved("book", file.getvalue()))
    assert read.frame.rows() == [("1.1", "1.1"), ("1.10", "1.1"), ("1.1", "1.1")]
    assert "row 5: the version 1.1 is stored as a number" in read.notes[0]
