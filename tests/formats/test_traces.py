"""One exchange, as each framework traces it, must give the same turns."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import secondear
from secondear.features.monitor import arrivals, traces
from secondear.formats.traces.frameworks import read_messages
from secondear.records.settings import Settings
from secondear.workspace import Workspace
from tests.properties.damage import as_json, assert_sound, changed, damaged_json, seeded
from tests.properties.documents import attributes
from tests.properties.test_logs import check_import, imported

CASES = Path(__file__).parents[1] / "data/traces"
ASK, RESULT, REPLY = "Is the ferry on time?", "Ten minutes late", "It is a little late."
ARGUMENTS = {"route": "north"}
EXCHANGE = [("caller", ASK), ("agent", "ferry"), ("tool", RESULT), ("agent", REPLY)]
USER = {"role": "user", "content": ASK}
CALL = {"id": "c1", "type": "function", "function": {"name": "ferry", "arguments": json.dumps(ARGUMENTS)}}
DEFINITION = {
    "role": "tool",
    "content": {"type": "function", "function": {"name": "ferry", "parameters": {}}},
}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def langchain(kind, **values):
    return {"lc": 1, "type": "constructor", "id": ["messages", f"{kind}Message"], "kwargs": values}


def gemini(role, **part):
    return {"role": role, "parts": [{"text": None, "function_call": None, "thought": None} | part]}


def pydantic(kind, part_kind, **part):
    return {"kind": kind, "parts": [{"part_kind": part_kind, **part}]}


# The question, the call, its result and the reply.
FORMS = {
    "openai": [
        USER,
        assistant(None, tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "c1", "content": RESULT},
        assistant(REPLY),
    ],
    "responses": [
        USER,
        {"type": "function_call", "call_id": "c1", "id": "f", "name": "ferry", "arguments": ARGUMENTS},
        {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        assistant([{"type": "output_text", "text": REPLY}], type="message"),
    ],
    "anthropic": [
        USER,
        assistant(
            [
                {"type": "thinking", "thinking": "Hm"},
                {"type": "tool_use", "id": "c1", "name": "ferry", "input": ARGUMENTS},
            ]
        ),
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": RESULT}]},
        assistant([{"type": "text", "text": REPLY}]),
    ],
    "gemini": [
        gemini("user", text=ASK),
        gemini("model", functionCall={"name": "ferry", "args": ARGUMENTS}),
        gemini("user", function_response={"name": "ferry", "response": RESULT}),
        gemini("model", text=REPLY),
    ],
    "langchain": [
        langchain("Human", content=ASK),
        langchain("AI", content="", tool_calls=[{"name": "ferry", "args": ARGUMENTS, "id": "c1"}]),
        langchain("Tool", content=RESULT, tool_call_id="c1", id="other"),
        langchain("AI", content=REPLY),
    ],
    "langgraph": [
        USER,
        assistant("", additional_kwargs={"tool_calls": [CALL]}),
        {"role": "ferry", "content": RESULT},
        {"type": "AIMessageChunk", "content": REPLY},
    ],
    "pydantic": [
        pydantic("request", "user-prompt", content=ASK),
        pydantic("response", "tool-call", tool_name="ferry", args=ARGUMENTS, tool_call_id="c1"),
        pydantic("request", "tool-return", tool_name="ferry", content=RESULT, tool_call_id="c1"),
        pydantic("response", "text", content=REPLY),
    ],
    "vercel": [
        USER,
        assistant([{"type": "tool-call", "toolCallId": "c1", "toolName": "ferry", "input": ARGUMENTS}]),
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": RESULT}}
            ],
        },
        assistant(REPLY),
    ],
    "koog": [USER, assistant(json.dumps([CALL])), {"role": "tool", "content": RESULT}, assistant(REPLY)],
    "react": [
        USER,
        assistant(f"Thought: Look.\nAction: ferry\nAction Input: {json.dumps(ARGUMENTS)}"),
        {"role": "tool", "content": RESULT},
        assistant(f"Thought: Done.\nFinal Answer: {REPLY}"),
    ],
}


def said(conversation):
    return [(turn.role, turn.text or turn.tool_calls[0].name) for turn in conversation.turns]


def spans_of(form, has_tool_span=True):
    ask, call, result, reply = FORMS[form]
    return [
        ("chain", {"question": ASK}, {"answer": REPLY}),
        ("llm", [ask, DEFINITION], call),
        *([("tool", ARGUMENTS, RESULT)] if has_tool_span else []),
        ("llm", {"messages": [ask, call, result, DEFINITION]}, reply),
    ]


def as_langfuse(spans):
    types = {"llm": "GENERATION", "tool": "TOOL", "chain": "SPAN"}
    observations = [
        {"id": n, "type": types[kind], "name": "ferry", "startTime": f"2026-03-02T09:00:0{n}Z"}
        | {"input": json.dumps(json.dumps(shown)), "output": told}
        for n, (kind, shown, told) in enumerate(spans)
    ]
    return {"trace": {"id": "t"}, "observations": observations}


def as_langsmith(spans):
    return [
        {"id": n, "trace_id": "t", "run_type": kind.upper(), "name": "ferry", "thread_id": "t"}
        | {"start_time": f"2026-03-02T09:00:0{n}Z", "inputs": shown, "outputs": {"output": told}}
        for n, (kind, shown, told) in enumerate(spans)
    ]


def otlp(*values):
    spans = [
        {"traceId": "ab" * 16, "spanId": f"{n:016}", "name": "ferry", "attributes": attributes(own)}
        | {"startTimeUnixNano": str((1_772_442_000 + n) * 10**9)}
        for n, own in enumerate(values)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def as_langsmith_otlp(spans):
    return otlp(
        *(
            {"langsmith.span.kind": kind, "langsmith.metadata.thread_id": "t"}
            | {"gen_ai.prompt": json.dumps(shown), "gen_ai.completion": json.dumps(told)}
            for kind, shown, told in spans
        )
    )


EXPORTS = [as_langfuse, as_langsmith, as_langsmith_otlp]


@pytest.mark.parametrize("has_tool_span", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_every_framework_gives_the_same_turns(form, has_tool_span):
    for export in EXPORTS:
        [chat] = imported(as_json(export(spans_of(form, has_tool_span))))
        assert (chat.id, said(chat), chat.warnings) == ("t", EXCHANGE, ())
        assert json.loads(chat.turns[1].tool_calls[0].arguments) == ARGUMENTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_trace_reads_the_same_however_it_was_saved(encoding):
    for export in EXPORTS:
        data = json.dumps(export(spans_of("gemini")), indent=2).replace("\n", "\r\n").encode(encoding)
        assert said(*imported(data)) == said(*imported(gzip.compress(data), "log.json.gz")) == EXCHANGE


@seeded(60)
@given(st.sampled_from(list(FORMS)), st.sampled_from(EXPORTS), st.data())
def test_a_damaged_trace_gives_conversations_or_clear_errors(form, export, data):
    check_import(data.draw(damaged_json(export(spans_of(form)))))


@seeded(150)
@given(st.sampled_from(list(FORMS.values())).flatmap(changed))
def test_damaged_messages_never_raise(messages):
    for role in ("caller", "agent"):
        assert all(isinstance(turn.text, str) for turn in read_messages(messages, role).turns)


@pytest.mark.parametrize(
    "odd",
    [
        {"verdict": 3},
        '{"role": "assistant", "cont',
        "Reply(text='a')",
        {"role": "critic", "content": "Bad"},
        assistant([{"type": "plan", "content": "x"}]),
    ],
)
def test_what_is_not_understood_is_counted_and_is_not_speech(odd, caplog):
    [chat] = imported(as_json(as_langfuse([("llm", [USER], odd)])))
    assert said(chat) == [("caller", ASK)]
    assert "In 1 of its spans" in chat.warnings[0] and "in 1 of the spans" in caplog.text


def test_results_of_parallel_calls_find_their_calls():
    calls = [{"type": "tool_use", "id": route, "name": "ferry", "input": {"route": route}} for route in "ab"]
    tools = [("tool", {"input": {"route": route}}, f"Late on {route}") for route in "ba"]
    [chat] = imported(as_json(as_langfuse([("llm", [USER], assistant(calls)), *tools])))
    assert [(turn.tool_call_id, turn.text) for turn in chat.turns[2:]] == [
        ("b", "Late on b"),
        ("a", "Late on a"),
    ]


def test_a_result_that_a_span_and_a_prompt_word_differently_counts_once():
    spans = spans_of("gemini")
    spans[2] = ("tool", ARGUMENTS, {"wrapped": RESULT})
    assert said(*imported(as_json(as_langfuse(spans)))) == EXCHANGE


def test_the_outer_span_supplies_the_reply_after_the_tools():
    spans = [("chain", ASK, REPLY), ("tool", ARGUMENTS, RESULT)]
    assert said(*imported(as_json(as_langfuse(spans)))) == EXCHANGE


def test_a_prompt_written_as_one_text_is_split_by_role():
    turns = read_messages("system: Be brief.\nuser: Hi\nthere", "caller").turns
    assert [(turn.role, turn.text) for turn in turns] == [("system", "Be brief."), ("caller", "Hi\nthere")]


def test_vercel_s_own_attributes():
    ask, call, result, _ = FORMS["vercel"]
    request = otlp(
        {
            "ai.operationId": "ai.generateText",
            "ai.prompt": json.dumps({"prompt": ASK}),
            "ai.response.text": REPLY,
        },
        {"ai.prompt.messages": json.dumps([ask]), "ai.response.toolCalls": json.dumps(call["content"])},
        {"ai.toolCall.name": "ferry", "ai.toolCall.id": "c1", "ai.toolCall.result": json.dumps(RESULT)},
        {"ai.prompt.messages": json.dumps([ask, call, result]), "ai.response.text": REPLY},
    )
    assert said(*imported(as_json(request))) == EXCHANGE


def test_the_sample_traces():
    secondear.run(CASES, judge="none")
    scored = {item.id: item for item in Workspace().all_scored()}
    turns = {id: said(item.conversation) for id, item in scored.items()}
    assert turns["t-gem"][1:] == [("agent", "It opens at nine.")]
    assert (turns["t-js"][2], scored["t-js"].scores["tool_errors"]) == (
        ("tool", "Error: ticket not found"),
        1,
    )
    assert turns["t-vc"][1:] == [("agent", "trackParcel"), ("tool", '{"at": "depot"}')]
    assert (turns["pc-1"][2], turns["pc-1"][-1]) == (("agent", "We have soup,"), ("caller", "Thanks, bye."))
    assert (len(turns["00000000-0000-4000-8000-000000000099"]), len(turns["s1"])) == (4, 2)
    assert turns["call-keypad"][1:-1] == [("caller", "[keypad] 42")]
    assert scored["call-v"].conversation.agent == "v3"
    assert [scored[f"call-{n}"].scores.get("completed") for n in range(1, 7)] == [1, 1, None, None, 0, 1]


def test_speech_spans_give_the_same_turns_when_they_arrive_live():
    body = (CASES / "pipecat-trace/trace.json").read_bytes()
    spans = list(
        traces.to_store(arrivals.telemetry(body, "traces", True, Settings()).steps, Settings(), None)
    )
    with Workspace().database.writing() as db:
        for span in reversed(spans):
            live = traces.grown_by(db, [span])
    [from_file] = imported(body)
    assert (live[0].turns, live[0].warnings) == (from_file.turns, from_file.warnings)
    assert_sound(live)
