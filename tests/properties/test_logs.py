"""Files of JSON and protobuf: logs, traces, platforms' exports, sidecars and Label Studio's results."""

import gzip
import json
from datetime import UTC

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from secondear.formats import json_records, label_studio
from secondear.formats.conversations.chat_log import chat_messages, chat_turns
from secondear.formats.json_text import read_json
from secondear.formats.sidecar import read_sidecar
from secondear.formats.tables import TableOptions
from secondear.formats.transcripts.roles import RoleNames
from secondear.formats.transcripts.turn_lists import TurnLists
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Conversation, Failure, ToolCall, Turn
from secondear.records.selection import Selection
from secondear.records.settings import Settings, Transcripts
from tests.properties.damage import (
    as_json,
    assert_sound,
    damaged_file,
    damaged_json,
    or_a_clear_error,
    plain_texts,
    saved,
    seeded,
    spliced,
    words,
)
from tests.properties.documents import CHAT, DETAILS, LOGS, OTLP

SETTINGS = Settings(time_zone="Asia/Tokyo", versions={"field": "metadata.version"})
PROTOBUF = ParseDict(OTLP["traces"], TracesData()).SerializeToString()
FRAMED = (len(PROTOBUF).to_bytes(4) + PROTOBUF) * 2
SIDECAR = DETAILS | {
    "id": "c",
    "agent_channel": "left",
    "turns": [{"role": "agent", "text": "Hi", "start": 0, "end": 1}],
}
RESULTS = [
    {"from_name": "rate-clarity", "value": {"choices": ["4: Clear"]}},
    {"from_name": "rater-note", "value": {"text": ["Fine"]}},
]
TASK = {
    "data": {label_studio.ITEM: "i"},
    "annotations": [{"completed_by": {"id": 1}, "lead_time": 2.5, "result": RESULTS}],
}


def imported(data, name="log.json"):
    incoming = Sources([saved(name, data)], SETTINGS, TableOptions()).incoming(None, Selection())
    return [item for page in incoming.pages for item in page]


def check_import(data, name="log.json"):
    with or_a_clear_error():
        for item in imported(data, name):
            assert_sound(Exception(item.error) if isinstance(item, Failure) else item)


@pytest.mark.parametrize("form", LOGS)
def test_each_log_is_read_before_it_is_damaged(form):
    items = imported(as_json(LOGS[form]))
    assert items and all(isinstance(item, Conversation) and item.turns for item in items)


@pytest.mark.parametrize("form", LOGS)
@seeded(40)
@given(data=st.data())
def test_a_damaged_log_gives_conversations_or_clear_errors(form, data):
    check_import(data.draw(damaged_json(LOGS[form])))


@seeded(60)
@given(damaged_file(b"\n".join([as_json(CHAT)] * 2)) | damaged_file(json.dumps([CHAT], indent=1).encode()))
def test_damaged_bytes_give_conversations_or_clear_errors(data):
    check_import(data)


@seeded(80)
@given(spliced(PROTOBUF) | spliced(FRAMED) | spliced(gzip.compress(FRAMED, mtime=0)))
def test_damaged_protobuf_gives_conversations_or_clear_errors(data):
    check_import(data, "spans.pb")


def test_protobuf_and_json_give_the_same_turns():
    [framed] = imported(FRAMED, "a.pb")
    [bare] = imported(PROTOBUF, "a.pb")
    [text] = imported(as_json(OTLP["traces"]))
    assert framed.turns == bare.turns == text.turns


@seeded(60)
@given(
    st.lists(
        st.dictionaries(words, plain_texts | st.integers() | st.lists(st.booleans()), max_size=3), min_size=1
    ),
    st.sampled_from(["lines", "array", "object"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
    st.integers(1, 20),
)
def test_records_come_back_wherever_the_blocks_end(records, layout, encoding, block):
    text = {
        "lines": "\r\n".join(json.dumps(record, ensure_ascii=False) for record in records),
        "array": json.dumps(records, ensure_ascii=False),
        "object": json.dumps({"total": 123, "items": records}, ensure_ascii=False, indent=1),
    }[layout]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_WHOLE_CHARACTERS", 4 + block % 8)
        patch.setattr(json_records, "_BLOCK_CHARACTERS", block)
        read_back = json_records.json_records(saved("records.json", text.encode(encoding)))
        assert [record for _, _, record in read_back] == records


def test_a_large_object_may_have_spaces_before_its_colons(monkeypatch):
    monkeypatch.setattr(json_records, "_WHOLE_CHARACTERS", 8)
    path = saved("records.json", b'{"total" : 1, "items" : [{"a" : 1}]}')
    assert [record for _, _, record in json_records.json_records(path)] == [{"a": 1}]


@seeded(40)
@given(damaged_file(as_json(SIDECAR)))
def test_any_bytes_give_storable_json_or_a_clear_error(data):
    with or_a_clear_error():
        text = json.dumps(read_json(saved("one.json", data)), ensure_ascii=False)
        assert b"\\u0000" not in text.replace("\\\\", "").encode()


@seeded(40)
@given(
    st.lists(
        st.builds(Turn, role=st.sampled_from(["caller", "agent", "system"]), text=plain_texts)
        | st.builds(Turn, role=st.just("tool"), text=words, tool_call_id=words)
        | st.builds(
            Turn,
            role=st.just("agent"),
            text=plain_texts,
            tool_calls=st.tuples(st.builds(ToolCall, name=words, arguments=words, id=words)),
        ),
        max_size=5,
    )
)
def test_turns_come_back_from_a_chat_log(turns):
    assert list(chat_turns(chat_messages(turns), "here")) == turns


def check_sidecar(data):
    with or_a_clear_error():
        details = read_sidecar(saved("call.json", data), UTC, None, TurnLists(RoleNames(), Transcripts()))
        assert_sound(details.applied_to(Conversation(id="call", source="call.wav")))
        assert details.channels in (None, "mixed") or len(set(details.channels.values())) == 2


@seeded(100)
@given(damaged_json(SIDECAR))
def test_a_damaged_sidecar_gives_details_or_a_clear_error(data):
    check_sidecar(data)


def check_task(data):
    for _, place, record in json_records.json_records(saved("export.json", data)):
        with or_a_clear_error():
            assert_sound(list(label_studio.annotations(record, place)))


@seeded(80)
@given(damaged_json(TASK))
def test_a_damaged_label_studio_task_gives_annotations_or_a_clear_error(data):
    check_task(data)
