"""Latency by stage, on synthetic logs in each platform's form."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

import secondear
from secondear.formats import stage_times
from secondear.records.conversation import Conversation, StageTime, Turn, hash_of_turns
from secondear.records.incidents import find_incidents
from secondear.records.latency import timed_replies
from secondear.records.score import Assessment, Moment, Source
from secondear.records.scored import ScoredConversation
from secondear.text.history import joined_histories
from tests import calls

LIVEKIT = Path(__file__).parents[1] / "data" / "livekit-5s-gap.json"
EPOCH_S = 1_790_000_000


def run(tmp_path, *records):
    path = tmp_path / "log.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return secondear.run(path, workspace=tmp_path / "space", judge="none")


def stages(scored):
    return {
        reply.turn: [(time.name or time.stage, time.duration_s) for time in reply.stages]
        for reply in timed_replies(scored)
    }


def vapi(id, latencies, version="v1", replies=2):
    messages = [{"role": "bot", "message": "Hello.", "secondsFromStart": 0}]
    for number in range(replies):
        messages += [
            {"role": "user", "message": f"Question {number}", "secondsFromStart": 10 * number + 2},
            {"role": "bot", "message": f"Answer {number}", "secondsFromStart": 10 * number + 8},
        ]
    artifact = {"messages": messages, "performanceMetrics": {"turnLatencies": latencies}}
    return {"id": id, "assistantVersion": version, "artifact": artifact}


def latency(model_ms, endpointing_ms=300):
    total_ms = model_ms + endpointing_ms + 100
    return {"endpointingLatency": endpointing_ms, "modelLatency": model_ms, "turnLatency": total_ms}


def span(name, start_s, end_s, attributes):
    return {
        "traceId": "ab",
        "spanId": f"{name}{start_s}",
        "name": name,
        "startTimeUnixNano": str(EPOCH_S * 10**9 + round(start_s * 1e9)),
        "endTimeUnixNano": str(EPOCH_S * 10**9 + round(end_s * 1e9)),
        "attributes": [
            {"key": key, "value": {"stringValue" if isinstance(value, str) else "doubleValue": value}}
            for key, value in attributes.items()
        ],
    }


def trace(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def chat(asked, answer):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([{"role": "user", "content": asked}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "content": answer}]),
    }


def test_a_slow_livekit_reply_is_a_fault_of_which_a_tool_took_most(tmp_path):
    result = secondear.run(LIVEKIT, workspace=tmp_path)
    [scored] = result.conversations
    assert [i.cause.duration_s for i in find_incidents(scored) if i.cause.kind == "response_gap"] == [5]
    assert stages(scored) == {
        3: [("endpointing", 0.6), ("recognition", 0.3), ("model", 0.7), ("book", 3), ("synthesis", 0.3)]
    }
    assert scored.scores["latency_tool_p95_s"] == 3
    assert '"book"' in result.summary.latency.sentence
    secondear.export(tmp_path / "stages.csv", table="stages", workspace=tmp_path)
    rows = csv.DictReader((tmp_path / "stages.csv").read_text().splitlines())
    assert ("book", "3.0", "0.1") in [(row["name"], row["duration_s"], row["unexplained_s"]) for row in rows]


def test_vapis_list_is_tied_to_turns_only_if_it_has_an_entry_for_each_answer(tmp_path):
    fits, short = run(
        tmp_path, vapi("a", [latency(412), latency(-1)]), vapi("b", [latency(900)])
    ).conversations
    assert stages(fits) == {2: [("endpointing", 0.3), ("model", 0.412)], 4: [("endpointing", 0.3)]}
    assert stages(short) == {None: [("endpointing", 0.3), ("model", 0.9)]}
    assert short.scores["latency_model_p50_s"] == 0.9
    assert "latency_tool_p50_s" not in short.scores


def test_retells_lists_are_tied_one_by_one(tmp_path):
    entries = [
        {"role": "user", "content": "Book it"},
        {"role": "tool_call_invocation", "tool_call_id": "t", "name": "book", "time_sec": 2},
        {"role": "tool_call_result", "tool_call_id": "t", "content": "ok", "time_sec": 3.25},
        {"role": "agent", "content": "Booked"},
    ]
    lists = {"e2e": {"values": [2100]}, "llm": {"values": [640]}, "tts": {"values": [100, 300]}}
    call = {"call_id": "c", "transcript_with_tool_calls": entries, "latency": lists}
    [scored] = run(tmp_path, call).conversations
    assert dict(stages(scored)[3]) == {"book": 1.25, "model": 0.64}
    assert scored.scores["latency_synthesis_p50_s"] == 0.2


def test_elevenlabs_figures_gather_on_the_spoken_reply(tmp_path):
    def entry(role, message, at_s, **metrics):
        timed = {f"convai_{name}": {"elapsed_time": value} for name, value in metrics.items()}
        return {
            "role": role,
            "message": message,
            "time_in_call_secs": at_s,
            "conversation_turn_metrics": {"metrics": timed},
        }

    tool = {"request_id": "r", "tool_name": "find", "tool_latency_secs": 1.5, "result_value": "ok"}
    transcript = [
        entry("user", "Where is it?", 1, asr_trailing_service_latency=0.05),
        entry("agent", None, 3, llm_service_ttfb=0.8) | {"tool_calls": [tool]},
        entry("agent", None, 4) | {"tool_results": [tool]},
        entry("agent", "Here.", 6, llm_service_ttfb=0.4, tts_service_ttfb=0.2, ttf_audio_since_silence=3.5),
    ]
    record = {"conversation_id": "c", "agent_id": "a", "transcript": transcript}
    [scored] = run(tmp_path, record).conversations
    assert stages(scored) == {
        3: [("recognition", 0.05), ("model", 0.8), ("model", 0.4), ("find", 1.5), ("synthesis", 0.2)]
    }
    assert scored.scores["reported_response_gap_p50_s"] == 3.5


def test_pipecat_spans_give_times_to_first_byte_and_never_the_length_of_speech(tmp_path):
    spans = trace(
        span("turn", 0, 9, {"turn.user_bot_latency_seconds": 0.9}),
        span("stt", 1, 3, {"gen_ai.operation.name": "stt", "transcript": "Hi", "metrics.ttfb": 0.2}),
        span("llm", 3, 5, chat("Hi", "Hello. Welcome.") | {"metrics.ttfb": 0.7}),
        span("tts", 4, 6, {"gen_ai.operation.name": "tts", "text": "Hello.", "metrics.ttfb": 0.15}),
        span("tts", 6, 8, {"gen_ai.operation.name": "tts", "text": "Welcome.", "metrics.ttfb": 0.5}),
    )
    [scored] = run(tmp_path, spans).conversations
    assert stages(scored) == {1: [("recognition", 0.2), ("model", 0.7), ("synthesis", 0.15)]}
    [reply] = timed_replies(scored)
    assert (reply.gap_s, reply.unexplained_s, reply.overlap_s) == (0.9, 0, 0.15)


def test_livekit_spans_go_with_the_model_call_beside_them(tmp_path):
    spans = trace(
        span("user_turn", 0, 2, {"lk.end_of_turn_delay": 0.5}),
        span("llm_node", 2, 4, {"lk.response.ttft": 0.6}),
        span("llm_request", 2.01, 4, chat("Hi", "Hello")),
        span("tts_node", 2.02, 5, {"lk.response.ttfb": 0.25}),
        span("llm_node", 12, 14, {"lk.response.ttft": 0.9}),
        span("tts_node", 12.01, 15, {"lk.response.ttfb": 0.35}),
        span("llm_request", 12.02, 14, chat("Bye", "Goodbye")),
    )
    [scored] = run(tmp_path, spans).conversations
    assert stages(scored) == {
        1: [("endpointing", 0.5), ("model", 0.6), ("synthesis", 0.25)],
        3: [("model", 0.9), ("synthesis", 0.35)],
    }


def test_a_trace_that_was_stored_without_stages_gains_them_when_read_again(tmp_path):
    timed = span("llm", 1, 2.5, chat("Hi", "Hello"))
    [before] = run(tmp_path, trace(timed | {"endTimeUnixNano": None})).conversations
    [after] = run(tmp_path, trace(timed)).conversations
    assert "latency_model_p50_s" not in before.scores
    assert after.scores["latency_model_p50_s"] == 1.5
    assert after.conversation.key == before.conversation.key
    assert joined_histories(after.conversation.turns, before.conversation.turns) == after.conversation.turns


def test_a_model_call_that_ends_as_it_starts_has_no_time(tmp_path):
    [scored] = run(tmp_path, trace(span("llm", 1, 1, chat("Hi", "Hello")))).conversations
    assert [turn.text for turn in scored.conversation.turns] == ["Hi", "Hello"]
    assert "latency_model_p50_s" not in scored.scores


def test_a_retell_tool_that_is_called_as_the_call_starts_is_timed(tmp_path):
    entries = [
        {"role": "tool_call_invocation", "tool_call_id": "t", "name": "look_up", "time_sec": 0},
        {"role": "tool_call_result", "tool_call_id": "t", "content": "ok", "time_sec": 1.5},
        {"role": "agent", "content": "Hello, Ann."},
    ]
    [scored] = run(tmp_path, {"call_id": "c", "transcript_with_tool_calls": entries}).conversations
    assert stages(scored) == {2: [("look_up", 1.5)]}


def test_stages_change_no_hash():
    turn = Turn(role="agent", text="Hello", start_s=1)
    timed = replace(turn, stages=(StageTime(stage="model", duration_s=1),), wait_s=2)
    assert hash_of_turns((timed,)) == hash_of_turns((turn,))


@pytest.mark.parametrize("value", [None, True, -1, "soon", [], float("nan"), EPOCH_S, 10**400])
def test_a_figure_that_is_no_duration_is_missing(value):
    assert stage_times.seconds(value) is None


def test_the_stage_that_grows_is_blamed_and_not_the_longest(tmp_path):
    quick = vapi("a", [latency(100, 1500)] * 2, "v1")
    slow = vapi("b", [latency(1000, 1500)] * 2, "v2")
    summary = run(tmp_path, quick, slow).summary.latency
    assert (summary.slow_stage, summary.slow_replies) == ("model", 2)
    medians = {name: (rows[1].p50_s.value, rows[1].p50_s.n) for name, rows in summary.versions.items()}
    assert medians == {"v1": (0.1, 2), "v2": (1, 2)}


@pytest.mark.parametrize("clock_error_s", [0, 0.4, 3])
def test_gaps_are_matched_by_time_even_if_one_is_missing_and_the_logs_clock_is_off(clock_error_s):
    model = (StageTime(stage="model", duration_s=0.5),)
    turns = []
    for start_s in (10, 20, 30):
        answer = Turn(role="agent", text="Yes", start_s=start_s + clock_error_s, stages=model)
        turns += [Turn(role="caller", text="Well?"), answer]
    gaps = tuple(Moment(kind="response_gap", start_s=start, end_s=end) for start, end in ((9, 10), (28, 30)))
    heard = Assessment(
        source=Source(kind="measure", name="signal", fingerprint=""), input_hash="", moments=gaps
    )
    call = Conversation(id="c", source="log", turns=tuple(turns))
    replies = timed_replies(ScoredConversation(conversation=call, assessments=(heard,)))
    assert [reply.unexplained_s for reply in replies] == [0.5, None, 1.5]


@pytest.mark.slow
def test_a_reply_is_lined_up_with_the_gap_that_was_heard(tmp_path, open_page):
    calls.write(tmp_path / "call.wav", calls.exchange(gap_s=3))
    record = vapi("call", [latency(700)], replies=1)
    record["artifact"]["messages"][-1]["secondsFromStart"] = None
    record["artifact"]["stereoRecordingUrl"] = "call.wav"
    result = run(tmp_path, record)
    [reply] = timed_replies(result.conversations[0])
    assert (reply.gap_from, reply.gap_s) == ("audio", pytest.approx(3, abs=0.2))
    assert reply.unexplained_s == pytest.approx(reply.gap_s - 1)

    report = tmp_path / "report.html"
    calls.command("run", tmp_path / "log.jsonl", "--workspace", tmp_path / "space", "--out", report)
    page = open_page(report)
    assert "no stage explains" in page.inner_text("#latency")
    assert page.locator(".stage-bar i").count() == 3
