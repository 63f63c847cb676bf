"""Time and memory stay in proportion to the input. Work is counted in calls, so no clock is needed."""

import gzip
import json
import sys
from pathlib import Path

import pytest

from secondear.domains.domain import read_domain
from secondear.features.monitor import arrivals
from secondear.formats import json_records, json_text, toml_file
from secondear.formats.json_text import DEEPEST
from secondear.formats.rule_file import read_rules
from secondear.formats.tables import limits, read_table
from secondear.formats.traces import history, steps
from secondear.formats.traces.turns import turns_of
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.records.errors import InputError
from tests.properties.damage import as_json, peak_bytes, saved
from tests.properties.documents import ASKED, CHAT, attributes
from tests.properties.test_challenges import SPOKEN, read
from tests.properties.test_logs import SETTINGS, imported
from tests.properties.test_sheets import ROWS, SHEET_XML, as_parquet, with_sheet
from tests.properties.test_small_parsers import length_of


def chat(**more):
    return as_json({"messages": [ASKED], **more})


def spans(shared, count):
    resource = {"attributes": attributes({f"k{number}": "v" for number in range(shared)})}
    return as_json(
        {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [{"traceId": "a"}] * count}]}]}
    )


def simulations(count):
    runs = [{"task_id": count - 1, "termination_reason": "user_stop"}] * count
    return as_json(
        {"info": {"user_info": {}}, "tasks": [{"id": id} for id in range(count)], "simulations": runs}
    )


def posted_chat(body):
    return arrivals.chat_logs(body, SETTINGS)


def posted_spans(body):
    return arrivals.telemetry(body, "traces", True, SETTINGS)


def rules(data):
    return read_rules(Path(saved("rules.toml", data)))


def table(data):
    return read_table(saved("table", data))


def database(data):
    saved("policy.md", b"Be kind.")
    saved("database.json", data)
    return read_domain(".")


GROWING = {
    "messages": (posted_chat, lambda n: as_json(CHAT | {"messages": CHAT["messages"] * (n // 10)})),
    "nested attributes": (posted_chat, lambda n: chat(metadata={f"k{k}": {"a": 1} for k in range(n)})),
    "a long name over many": (posted_chat, lambda n: chat(**{"k" * 8 * n: {f"a{k}": 1 for k in range(n)}})),
    "an unclosed secret": (posted_chat, lambda n: chat(note='"token": "' + "a" * 50 * n)),
    "shared attributes": (posted_spans, lambda n: spans(n, n // 4)),
    "tasks and simulations": (imported, lambda n: simulations(n // 2)),
    "broken lines": (imported, lambda n: as_json(CHAT) + b'\n{"a' * n),
    "a dotted key": (rules, lambda n: b"a." * 4 * n + b"a = 1"),
    "quotes": (table, lambda n: b"id,text\n" + b'"a" b,"c"\n' * n),
    "turn numbers": (
        read,
        lambda n: as_json(SPOKEN | {f"user_turn_{k}_transcript": "a" for k in range(1, n)}),
    ),
    "a database": (database, lambda n: as_json({str(k): [[]] for k in range(n)})),
    "empty chunks": (length_of, lambda n: b"RIFF\0\0\0\0WAVE" + bytes(8 * n)),
}


@pytest.mark.parametrize("name", GROWING)
def test_memory_grows_no_faster_than_the_input(name):
    job, make = GROWING[name]
    peak_bytes(lambda: job(make(8)))  # what is imported or cached at first use does not count
    small = make(100)
    large = make(480)
    growth = peak_bytes(lambda: job(large)) - peak_bytes(lambda: job(small))
    assert growth < 150 * (len(large) - len(small))


def calls_in(job):
    count = 0
    earlier = sys.getprofile()

    def counted(*_):
        nonlocal count
        count += 1

    sys.setprofile(counted)
    try:
        job()
    finally:
        sys.setprofile(earlier)
    return count


def test_each_simulation_finds_its_task_at_once():
    small, large = (calls_in(lambda count=count: imported(simulations(count))) for count in (100, 400))
    assert large < 4.4 * small


def test_a_long_trace_is_put_together_in_linear_work(monkeypatch):
    monkeypatch.setattr(history, "_LOOK_BACK", 10)
    system = Turn(role="system", text="Be kind")
    trace = []
    turns = []
    for id in map(str, range(200)):
        asked = Turn(role="caller", text=id)
        call = ToolCall(name="find", id=id)
        told = Turn(role="agent", text="", tool_calls=(call,))
        result = Turn(role="tool", text=id, tool_call_id=id)
        shared = {"source": "", "trace": "t", "id": id, "at": None}
        trace.append(steps.Step(**shared, kind="model", shown=[system, *turns[-2:], asked], said=[told]))
        trace.append(steps.Step(**shared, kind="tool", call=call, said=[result]))
        turns += [asked, told, result]
    assert turns_of(trace) == [system, *turns]
    assert calls_in(lambda: turns_of(trace)) < 4.4 * calls_in(lambda: turns_of(trace[:100]))


@pytest.mark.parametrize("depth", [DEEPEST + 1, 600, 950, 100_000])
def test_deep_nesting_is_refused_everywhere(depth):
    nested = b"[" * depth + b'"\\u0000"' + b"]" * depth
    record = b'{"messages": [], "a": %s}' % nested
    for job, data in (
        (posted_chat, record),
        (posted_spans, record),
        (database, record),
        (rules, b"a=" + nested),
    ):
        with pytest.raises(InputError, match="nested more than"):
            job(data)
    for data in (record, record + b"\n" + record):
        assert "nested more than" in imported(data)[0].error
        assert "nested more than" in read(data)[0].error


def test_the_deepest_nesting_that_is_allowed_is_read():
    nested = json.loads('{"a":' * (DEEPEST - 2) + '"\\u0000"' + "}" * (DEEPEST - 2))
    run = {"id": "1", "run_type": "llm", "inputs": [ASKED], "extra": {"metadata": nested}}
    assert isinstance(imported(as_json(run))[0], Conversation)
    assert posted_chat(chat(metadata=nested)).conversations
    assert database(as_json(nested)).world()


@pytest.mark.parametrize("text", [b"%s = 1", b"[%s]", b"b = {%s = 1}"])
@pytest.mark.parametrize("part", [b"a", b' "a" '])
def test_a_key_of_very_many_parts_is_refused_unparsed(text, part, monkeypatch):
    monkeypatch.delattr(toml_file.tomllib, "loads")
    with pytest.raises(InputError, match="nested more than"):
        rules(text % b".".join([part] * 1000))


def test_sizes_over_the_limits_are_refused(monkeypatch):
    for module, name in ((json_text, "LARGEST_BYTES"), (toml_file, "_LARGEST_BYTES"), (limits, "MAX_BYTES")):
        monkeypatch.setattr(module, name, 1000)
    for job, data in ((database, b" " * 1001), (rules, b" " * 1001), (table, gzip.compress(b"a\n" * 501))):
        with pytest.raises(InputError, match="the limit of"):
            job(data)
    assert "over 500 attributes" in posted_spans(spans(501, 1)).rejected[0]


@pytest.mark.parametrize("start", [b'{}\n{"a": "', b'[{}, {"a": "'])
def test_a_record_that_unpacks_hugely_is_refused_and_not_held(start, monkeypatch):
    for name in ("LARGEST_BYTES", "_WHOLE_CHARACTERS", "_BLOCK_CHARACTERS"):
        monkeypatch.setattr(json_records, name, 10_000)
    path = saved("log.gz", gzip.compress(start + b"a" * 10_000_000))
    records = []
    assert peak_bytes(lambda: records.extend(json_records.json_records(path))) < 2_000_000
    assert "over the limit" in str(records[-1][2])


def test_a_far_cell_is_refused_whatever_size_the_sheet_states():
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns is over the limit"):
        table(with_sheet(SHEET_XML.replace(b'r="C3"', b'r="XFD1048576"')))


def test_a_parquet_page_that_states_two_billion_values_is_refused():
    data = as_parquet(ROWS)
    count = data.index(b"\x15\x04", 10) + 1  # of the first page's values, in Thrift's compact form
    with pytest.raises(InputError, match="cannot read it as Parquet"):
        table(data[:count] + b"\xfe\xff\xff\xff\x07" + data[count + 1 :])
