"""Single values that a random search seldom hits, and that a reader is apt to let through."""

import gzip
import json
import math
from datetime import UTC, datetime
from pathlib import Path

import pytest

from secondear.formats import label_studio
from secondear.formats.tables import read_table
from secondear.formats.vendors import registry
from secondear.formats.vendors.signatures import Signed
from secondear.records.errors import InputError
from secondear.records.selection import Condition
from tests.properties import test_challenges as challenges
from tests.properties import test_sheets as sheets
from tests.properties.damage import as_json, assert_sound, saved
from tests.properties.documents import ASKED, AT, LOGS, OTLP, WEBHOOKS, attributes
from tests.properties.test_logs import FRAMED, TASK, check_import, imported
from tests.properties.test_requests import hooked
from tests.properties.test_written_files import FILES, as_toml

BEFORE_TIME = "0001-01-01T00:00:00+23:00"


def swapped(document, old, new):
    assert as_json(old) in as_json(document)
    return as_json(document).replace(as_json(old), as_json(new))


@pytest.mark.parametrize(
    ("form", "old", "new"),
    [
        ("chat", AT, BEFORE_TIME),
        ("langsmith", AT, BEFORE_TIME),
        ("langfuse", "s", ["s"]),
        ("tau2", "Be kind", True),
        ("tau2", 0.2, math.nan),
        ("livekit", 1_772_442_000, 10**17),
        ("traces", "1772442000000000001", str(10**26)),
        ("retell", "r.wav", "http://["),
    ],
)
def test_an_odd_value_in_a_log_gives_a_conversation_or_a_clear_error(form, old, new):
    check_import(swapped(LOGS[form], old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b": 4", b': "4"'),
        (b": 0", b": 0.0"),
        (b'"User:', b'" User:'),
        (b"5}", b'5}, {"human (overall)": NaN}'),
    ],
)
def test_conture_reads_the_same_however_its_values_were_saved(old, new):
    [chat] = imported(as_json(LOGS["conture"]).replace(old, new))
    assert (chat.id, chat.turns[0].text) == ("0", "Hi")
    assert chat.attributes == {"overall_impression": 2, "human_overall": 4.5}


def test_conture_names_the_turn_that_lacks_its_words():
    [failure] = imported(swapped(LOGS["conture"], "User: Hi", None))
    assert 'turn 1: "user" is missing' in failure.error


def test_a_word_with_no_real_time_costs_only_the_words():
    words = [{"word": "a", "start": 1, "end": math.nan}, {"word": "b", "start": 2, "end": 3}]
    entry = {"role": "user", "content": "a b", "words": words}
    [call] = imported(as_json({"call_id": "r", "transcript_object": [entry]}))
    assert [(turn.start_s, turn.end_s, turn.words) for turn in call.turns] == [(1, 3, ())]


def test_the_logs_of_one_trace_stay_out_of_the_next():
    request = json.loads(as_json(OTLP["logs"]))
    events = request["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
    [first] = events
    events.append(
        first | {"traceId": "cd", "body": {"kvlistValue": {"values": attributes({"content": "Bye"})}}}
    )
    assert [[turn.text for turn in chat.turns] for chat in imported(as_json(request))] == [["Hi"], ["Bye"]]


def test_protobuf_that_is_cut_inside_its_gzip_keeps_the_requests_before():
    failure, conversation = imported(gzip.compress(FRAMED * 200)[:-8], "spans.pb.gz")
    assert "cannot be read to its end" in failure.error and conversation.turns


def test_nul_is_replaced_in_every_format():
    [chat] = imported(as_json({"messages": [ASKED]}).replace(b"Hi", b"H\0"))
    [challenge] = challenges.read(challenges.as_parquet(challenges.SPOKEN | {"id": "H\0"}))
    frame = read_table(saved("table", as_json({"H\0": "H\0"}))).frame
    assert {chat.turns[0].text, challenge.id, *frame.columns, frame.item()} == {"H\ufffd"}


def test_twilio_s_time_without_a_zone_is_utc_and_its_account_is_text_or_none():
    fields = dict(WEBHOOKS)["twilio"] | {"RecordingStartTime": "2 Mar 2026 09:00:00 -0000", "AccountSid": []}
    arrival = hooked("twilio", as_json(fields))
    assert arrival.conversations[0].started_at == datetime(2026, 3, 2, 9, tzinfo=UTC)
    assert arrival.fetch.payload["twilio"]["account"] is None


def test_an_address_with_a_bad_port_is_not_signed():
    request = Signed(url="http://example.test:port/", headers={}, body=b"")
    assert not registry.WEBHOOKS["twilio"].check("secret", request)


def test_an_endless_lead_time_is_left_out():
    [annotation] = label_studio.annotations(json.loads(swapped(TASK, 2.5, math.inf)), "here")
    assert annotation.response.seconds == 0
    with pytest.raises(InputError, match="not in Label Studio's form"):
        list(label_studio.annotations(json.loads(swapped(TASK, 2.5, 10**400)), "here"))


def test_a_malformed_message_costs_only_its_challenge():
    bad = challenges.WRITTEN | {"CONVERSATION": [{"role": "user", "parts": [{"function_response": None}]}]}
    failure, challenge = challenges.read(as_json(bad) + b"\n" + as_json(challenges.SPOKEN))
    assert "line 1: it is not as expected" in failure.error and challenge.id == "a"


@pytest.mark.parametrize("name", ["long", "runs", "turns"])
@pytest.mark.parametrize("header", ["*", "^a$", "^$"])
def test_a_header_like_a_pattern_is_a_column_like_any_other(name, header):
    head, *rows = sheets.grid(name)
    path = saved("sheet.csv", sheets.as_csv([[*head, header], *([*row, "x"] for row in rows)]))
    assert sheets.SHEETS[name][0](path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("runs", b"2026-03-02T09:00:00", b"0001-01-01T00:00:00", "is not a date"),
        ("events", b"2026-03-02", b"0001-01-01", "is not a date"),
        ("probabilities", b"0.5,0.5", b"1,-1", "is no probability"),
        ("probabilities", b"0.5,0.5", b"1,1e308", "is no probability"),
    ],
)
def test_a_cell_out_of_range_is_named(name, old, new, message):
    path = saved("sheet.csv", sheets.as_csv(sheets.grid(name)).replace(old, new))
    with pytest.raises(InputError, match=rf"line \d, column .*{message}"):
        assert_sound(sheets.SHEETS[name][0](path))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("tasks", b'"cancelled"', b"nan", "orders.1.status: Input should be a finite number"),
        ("tasks", b'"cancelled"', b"0x" + b"f" * 5000, "finite number"),
        ("tasks", b'"cancelled"', b"9" * 5000, "not valid TOML"),
        ("tasks", b'"Cancel"', b'"\\u0000"', "tasks.0.goal: holds a NUL"),
        ("language", b'"corrects" = "a|b"', b'corrects = "("', "corrects: .* is not an RE2 pattern"),
    ],
    ids=["nan", "hex", "digits", "nul", "pattern"],
)
def test_a_toml_value_that_would_fail_later_is_refused_at_once(name, old, new, message):
    read, document = FILES[name]
    with pytest.raises(InputError, match=message):
        read(Path(saved("own.toml", as_toml(document).replace(old, new))))


def test_a_condition_needs_a_key():
    with pytest.raises(InputError, match="is not a condition"):
        Condition.parse(" =1")
