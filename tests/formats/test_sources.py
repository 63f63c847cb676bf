"""Logs, traces and platforms' exports."""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

import secondear
from secondear import InputError
from secondear.formats import json_records
from secondear.records.conversation import Turn
from secondear.records.ending import end_reason
from secondear.text.history import unseen
from secondear.workspace import Workspace
from tests.calls import exchange, fresh_command, write
from tests.payloads import ELEVENLABS, LIVEKIT, retell_call, vapi_call


def save(name, *records):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(map(json.dumps, records)))
    return name


def stored():
    return {scored.id: scored for scored in Workspace().all_scored()}


def said(scored):
    return [(turn.role, turn.text or turn.tool_calls[0].name) for turn in scored.conversation.turns]


def test_the_public_sets_come_in_with_their_published_counts(data):
    folders = ("tau2", "tau-bench", "simulatorarena", "services")
    results = [secondear.import_data(data / name) for name in folders]
    assert [(result.conversations, result.failed) for result in results] == [
        (203, []),
        (200, []),
        (50, []),
        (6, []),
    ]
    everything = list(Workspace().all_scored())
    wins = Counter(
        (conversation.agent[:2], conversation.attributes["domain"])
        for scored in everything
        if (conversation := scored.conversation).outcome
        and conversation.outcome.reward
        and "simulator" in conversation.attributes
    )
    assert wins == {
        ("gp", "airline"): 10,
        ("ft", "airline"): 13,
        ("gp", "retail"): 34,
        ("ft", "retail"): 34,
        ("gp", "telecom"): 18,
        ("ft", "telecom"): 30,
    }
    assert (
        sum(
            scored.scores["completed"] == 0
            for scored in everything
            if scored.conversation.agent and scored.conversation.agent.startswith("ft")
        )
        == 6
    )
    assert (
        sum(
            scored.conversation.outcome.reward
            for scored in everything
            if scored.conversation.agent == "gpt-4o" and "trial" in scored.conversation.attributes
        )
        == 84
    )
    right = [
        scored.conversation.attributes["overall_rating"]
        for scored in everything
        if "tutoring" in scored.id and scored.conversation.outcome.reward
    ]
    assert (len(right), round(sum(right) / len(right), 2)) == (29, 7.9)
    assert [role for role, _ in said(stored()["fee618f96dc31e0ca38b2f7b26eb8b29"])] == [
        "system",
        "caller",
        "agent",
        "tool",
        "agent",
    ]
    assert all(
        secondear.import_data(data / name).known_conversations == result.conversations
        for name, result in zip(folders, results, strict=True)
    )
    assert list(Workspace().all_scored()) == everything


def test_star_comes_in_whole_through_the_workers(data):
    assert secondear.import_data(data / "star").conversations == 6205
    assert sum(scored.scores["turns"] for scored in Workspace().all_scored()) == 108_137


def test_a_large_file_streams_to_the_same_result(data, monkeypatch):
    path = data / "tau2/results/base-airline.json"
    secondear.import_data(path)
    whole = [
        (scored.conversation.key, scored.conversation.attributes, scored.scores)
        for scored in stored().values()
    ]
    Path("sorted.json.gz").write_bytes(
        gzip.compress(json.dumps(json.loads(path.read_text()), sort_keys=True, ensure_ascii=False).encode())
    )
    monkeypatch.setattr(json_records, "_WHOLE_CHARACTERS", 5000)
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 777)
    secondear.import_data("sorted.json.gz", workspace="other")
    streamed = list(Workspace("other").all_scored())
    assert (
        next((scored.conversation.key, scored.conversation.attributes, scored.scores) for scored in streamed)[
            1:
        ]
        == whole[0][1:]
    )
    assert len(streamed) == len(whole) == 20


def test_each_platform_gives_turns_tools_times_and_an_end_reason():
    hook = {"message": {**vapi_call("v1"), "type": "end-of-call-report", "call": {"id": "v1"}}}
    ended, analysed = (
        {"event": event, "call": retell_call("r1") | more}
        for event, more in (
            ("call_ended", {}),
            ("call_analyzed", {"call_analysis": {"call_successful": True}}),
        )
    )
    save("in/all.jsonl", {"message": {"type": "status-update"}}, hook, analysed, ended, ELEVENLABS, LIVEKIT)
    result = secondear.run("in")
    assert (len(result.conversations), result.failed) == (4, [])
    for scored in stored().values():
        assert said(scored) == [
            ("caller", "Where is my order?"),
            ("agent", "find_order"),
            ("tool", "Not found"),
            ("agent", "I cannot find it."),
        ]
        assert (scored.scores["tool_errors"], scored.conversation.started_at.isoformat()) == (
            1,
            "2026-03-02T09:00:00+00:00",
        )
        assert scored.scores.get("reported_response_gap_p50_s") == (
            None if scored.id == "e1" else pytest.approx(1.5)
        )
    assert {
        id: (scored.conversation.outcome.end_reason, scored.scores.get("completed"))
        for id, scored in stored().items()
    } == {
        "v1": ("transfer", 1),
        "r1": ("voicemail", None),
        "e1": ("user_stop", 1),
        "l1": ("error", 0),
    }
    assert stored()["r1"].conversation.attributes["platform_success"] is True
    assert not any(b"hunter2" in file.read_bytes() for file in Path(".secondear").iterdir())


@pytest.mark.parametrize(
    ("stated", "ours"),
    {
        "customer-ended-call": "user_stop",
        "assistant-said-end-call-phrase": "agent_stop",
        "agent_hangup": "agent_stop",
        "customer-did-not-answer": "no_answer",
        "silence-timed-out": "silence",
        "exceeded-max-duration": "timeout",
        "pipeline-error-openai-llm-failed": "error",
        "call_transfer": "transfer",
        "transfer_cancelled": "other",
        "Client disconnected: 1000": "user_stop",
        "end_call tool was called.": "agent_stop",
        "hangup": "ended",
    }.items(),
)
def test_end_reasons_map_onto_ours(stated, ours):
    assert end_reason(stated) == ours == end_reason(ours)


def test_recordings_on_disk_join_their_calls_once():
    save("in/export.json", [vapi_call("0b9c4e1d-one"), vapi_call("0b9c4e1d-two"), LIVEKIT])
    write(Path("in/0b9c4e1d-one-1760000-stereo.wav"), exchange(0.8))
    write(Path("in/recordings/audio.ogg"), exchange(2))
    write(Path("in/lone.wav"), exchange(1.2))
    for sources, count in ((["in/export.json"], 3), (["in"], 4)):
        result = secondear.run(*sources, judge="none")
        gaps = {scored.id: scored.scores.get("response_gap_p50_s") for scored in result.conversations}
        assert len(result.conversations) == count
        assert [gaps[id] for id in ("0b9c4e1d-one", "0b9c4e1d-two", "l1")] == [
            pytest.approx(0.8, abs=0.05),
            None,
            pytest.approx(2, abs=0.05),
        ]


def test_the_settings_say_which_version_took_a_call():
    save(
        "calls.jsonl", vapi_call("tagged") | {"assistant": {"metadata": {"build": "b7"}}}, vapi_call("dated")
    )
    Path("secondear.toml").write_text(
        '[versions]\nfield = "assistant.metadata.build"\ndeployed = { old = 2026-01-01, new = '
        "2026-03-02T08:00:00, next = 2026-04-01 }"
    )
    secondear.import_data("calls.jsonl")
    assert {id: scored.conversation.agent for id, scored in stored().items()} == {
        "tagged": "b7",
        "dated": "new",
    }


def emitted_spans():
    """Two requests of one conversation, from the real SDK. Each model call repeats the history."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "shop", "service.version": "v3"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    history = []

    def model(*parts):
        reply = {"role": "assistant", "parts": list(parts)}
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(history),
            "gen_ai.output.messages": json.dumps([reply]),
        }
        with tracer.start_as_current_span("chat", attributes=attributes):
            history.append(reply)

    for _ in range(2):
        with tracer.start_as_current_span(
            "request", attributes={"gen_ai.conversation.id": "c9", "user.id": "u1"}
        ):
            history.append({"role": "user", "parts": [{"type": "text", "content": "Try again"}]})
            model(
                {"type": "reasoning", "content": "Hmm"},
                {"type": "tool_call", "id": f"t{len(history)}", "name": "pay", "arguments": {}},
            )
            with tracer.start_as_current_span(
                "tool", attributes={"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay"}
            ) as span:
                span.set_status(StatusCode.ERROR, "Declined")
            history.append(
                {
                    "role": "tool",
                    "parts": [
                        {"type": "tool_call_response", "id": f"t{len(history) - 1}", "response": "Declined"}
                    ],
                }
            )
            model({"type": "text", "content": "It failed."})
    return exporter.get_finished_spans()


@pytest.mark.parametrize(
    "batches", [[slice(None)], [slice(4, None), slice(4)], [slice(4), slice(4, None), slice(None)]]
)
def test_a_trace_from_the_real_sdk_round_trips_in_any_batches(batches):
    spans = emitted_spans()
    for number, batch in enumerate(batches):
        Path(f"{number}.pb").write_bytes(encode_spans(spans[batch]).SerializeToString())
        secondear.import_data(f"{number}.pb")
    [scored] = stored().values()
    assert (scored.id, scored.conversation.agent, scored.conversation.user) == ("c9", "v3", "u1")
    assert (
        said(scored)
        == [("caller", "Try again"), ("agent", "pay"), ("tool", "Declined"), ("agent", "It failed.")] * 2
    )
    assert scored.scores["tool_errors"] == 2


@pytest.mark.parametrize("window", [None, 1, 3])
def test_history_is_never_repeated_and_a_repeated_yes_is_never_lost(window):
    turns = [
        Turn(role=role, text=text) for reply in "ABC" for role, text in (("caller", "yes"), ("agent", reply))
    ]
    history = []
    for end in (1, 3, 5):
        history += [*unseen(history, turns[:end][-(window or end) :], len(history)), turns[end]]
    assert history == turns


def test_langsmith_threads_become_conversations():
    def message(kind, text):
        return {
            "lc": 1,
            "type": "constructor",
            "id": ["langchain", "schema", "messages", f"{kind}Message"],
            "kwargs": {"content": text},
        }

    talk = [message("Human", "Hi"), message("AI", "Hello"), message("Human", "Bye"), message("AI", "Goodbye")]
    runs = [
        {
            "id": f"{kind}{end}",
            "trace_id": f"t{end}",
            "run_type": kind,
            "session_id": "project",
            "start_time": f"2026-03-02T09:0{end}:00",
        }
        | {
            "inputs": {"messages": [talk[:end]]},
            "outputs": {"generations": [[{"text": "", "message": talk[end]}]]},
            "extra": {"metadata": {"thread_id": "th", "api_key": "x"}},
        }
        for end in (3, 1)
        for kind in ("chain", "llm")
    ]
    secondear.import_data(save("runs.jsonl", *runs))
    assert said(stored()["th"]) == [
        ("caller", "Hi"),
        ("agent", "Hello"),
        ("caller", "Bye"),
        ("agent", "Goodbye"),
    ]
    assert not stored()["th"].conversation.attributes


def test_a_sheet_of_turns_is_read_in_order_and_a_bad_row_costs_one_conversation():
    Path("turns.csv").write_text(
        "Conversation ID;Turn;Speaker;Message;Tier\n007;2;Bot;Sent.;gold\n007;1;Customer;Where is "
        "it?;gold\n8;1;king;Hi;\n"
    )
    result = secondear.import_data("turns.csv")
    assert (said(stored()["007"]), stored()["007"].conversation.attributes) == (
        [("caller", "Where is it?"), ("agent", "Sent.")],
        {"tier": "gold"},
    )
    assert 'line 4: the role "king"' in result.failed[0].error


def test_a_bad_record_is_named_by_its_line_and_an_unknown_file_gets_the_list():
    calls = [retell_call("a"), retell_call("b") | {"start_timestamp": "noon"}, retell_call("c")]
    Path("calls.json").write_text("[\n" + ",\n".join([*map(json.dumps, calls), '{"call_id": "cut']))
    result = secondear.import_data("calls.json")
    assert (sorted(stored()), [failure.error[:6] for failure in result.failed]) == (
        ["a", "c"],
        ["line 3", "line 5"],
    )
    for name in (save("other.json", {"colour": "red"}), save("other.txt", "Dear diary")):
        for job in (secondear.import_data, secondear.run):
            with pytest.raises(InputError, match=r"Langfuse.*tau2-bench"):
                job(name)


PLUGIN = """
class Format:
    def recognises(self, opening_text): return opening_text.startswith("ACME")
    def read(self, uri): return [{"id": "p", "messages": [{"role": "user", "content": open(uri).read()}]}]
class Scorer:
    version, metrics = "1", ["letters", "mood"]
    def score(self, chat_log): return {"letters": len(chat_log["messages"][0]["content"])}
format, scorer = Format(), Scorer()
"""


def test_another_package_can_add_a_format_and_a_scorer(monkeypatch):
    Path("site/acme-1.dist-info").mkdir(parents=True)
    Path("site/acme.py").write_text(PLUGIN)
    Path("site/acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    Path("site/acme-1.dist-info/entry_points.txt").write_text(
        "[secondear.formats]\nacme = acme:format\n[secondear.scorers]\nacme = acme:scorer\n"
    )
    Path("log.acme").write_text("ACME hi")
    monkeypatch.setenv("PYTHONPATH", ":".join(["site", *sys.path]))
    [call] = json.loads(fresh_command("run", "log.acme", "--json").stdout)["conversations"]
    assert (call["id"], call["scores"]["letters"], "mood" in call["unavailable"]) == ("p", 7, True)
