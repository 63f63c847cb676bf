"""A small valid record in each form of log."""

import json

from tests.payloads import ELEVENLABS, LIVEKIT, START_S, retell_call, vapi_call

AT = "2026-03-02T09:00:00Z"
ASKED = {"role": "user", "content": "Hi"}
TOLD = {"role": "assistant", "content": "Hello"}
MESSAGES = [
    ASKED,
    {"role": "assistant", "tool_calls": [{"id": "t", "function": {"name": "find", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "t", "content": "None"},
    {"role": "assistant", "content": [{"type": "text", "text": "Wait"}, {"type": "tool_use", "name": "pay"}]},
    {"role": "user", "parts": [{"function_response": {"id": "u", "response": "Paid"}}]},
]
DETAILS = {"agent": "v1", "started_at": AT, "duration_ms": 10, "reward": 1, "channels": ["agent", "caller"]}
CHAT = {"id": "c", "messages": MESSAGES, "metadata": DETAILS | {"customer": {"tier": 1, "tags": ["a"]}}}


def attributes(values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def _span(number, values, **more):
    ids = {"traceId": "ab" * 16, "spanId": f"{number:016}", "startTimeUnixNano": f"{START_S}00000000{number}"}
    return ids | {"attributes": attributes(values)} | more


_SPANS = [
    _span(1, {"gen_ai.input.messages": json.dumps([ASKED]), "gen_ai.conversation.id": "c", "user.id": "u"}),
    _span(2, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay"}, status={"code": 2}),
    _span(
        3,
        {
            "openinference.span.kind": "LLM",
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.content": "Hello",
            "metadata": '{"tier": 1}',
        },
        events=[{"name": "gen_ai.user.message", "attributes": attributes({"content": "Hi"})}],
    ),
]
_RESOURCE = {"attributes": attributes({"service.name": "shop", "service.version": "v1"})}
_EVENT = {
    "traceId": "ab" * 16,
    "timeUnixNano": f"{START_S}000000000",
    "eventName": "gen_ai.user.message",
    "body": {"kvlistValue": {"values": attributes({"content": "Hi"})}},
}
OTLP = {
    "traces": {"resourceSpans": [{"resource": _RESOURCE, "scopeSpans": [{"spans": _SPANS}]}]},
    "logs": {"resourceLogs": [{"resource": _RESOURCE, "scopeLogs": [{"logRecords": [_EVENT]}]}]},
}
_TICK = {
    "user_chunk": {"contains_speech": True, "content": "Hi"},
    "agent_tool_calls": [{"id": "t", "name": "find"}],
    "agent_tool_results": [{"id": "t", "content": "None"}],
}
_SIMULATION = {"task_id": 1, "termination_reason": "user_stop", "reward_info": {"reward": 1}}
CONTURE = {
    "dialog_id": 0,
    "turns": [{"user": "User: Hi", "chatbot": "Chatbot: Hello", "overall impression": 2}],
    "dialog_ratings": [{"human (overall)": 4}, {"human (overall)": 5}],
}
LOGS = {
    "chat": CHAT,
    "conture": CONTURE,
    "arena": {"user_queries": ["Hi"], "ai_responses": ["Hello"], "problem_1_correctness": "correct"},
    "tau": {"task_id": 1, "trial": 0, "reward": 1, "traj": [ASKED], "info": {"task": {"instruction": "Ask"}}},
    "tau2": {
        "info": {
            "user_info": {"llm": "m"},
            "environment_info": {"policy": "Be kind"},
            "audio_native_config": {"tick_duration_seconds": 0.2},
        },
        "tasks": [{"id": 1, "user_scenario": {"instructions": {"reason_for_call": "Ask"}}}],
        "simulations": [_SIMULATION | {"id": "a", "messages": [ASKED]}, _SIMULATION | {"ticks": [_TICK]}],
    },
    "vapi": vapi_call("v", recording="https://storage.vapi.ai/v.wav"),
    "retell": retell_call("r", recording="r.wav"),
    "elevenlabs": ELEVENLABS,
    "livekit": LIVEKIT,
    **OTLP,
    "langfuse": {
        "id": "t",
        "sessionId": "s",
        "userId": "u",
        "timestamp": AT,
        "metadata": {"tier": 1},
        "observations": [
            {"id": "1", "type": "GENERATION", "startTime": AT, "input": [ASKED], "output": TOLD},
            {"id": "2", "type": "TOOL", "name": "pay", "input": {}, "output": "Paid", "level": "ERROR"},
        ],
    },
    "langsmith": {
        "id": "1",
        "run_type": "llm",
        "start_time": AT,
        "inputs": {"messages": [[{"lc": 1, "id": ["HumanMessage"], "kwargs": {"content": "Hi"}}]]},
        "outputs": {"generations": [[{"message": TOLD}]]},
        "extra": {"metadata": {"thread_id": "s", "tier": 1}},
        "child_runs": [{"id": "2", "run_type": "tool", "name": "pay", "outputs": {"output": "Paid"}}],
    },
}
WEBHOOKS = [
    ("vapi", {"message": {"type": "end-of-call-report", "call": LOGS["vapi"]}}),
    ("retell", {"event": "call_ended", "call": retell_call("r", recording="https://a.retellai.com/r.wav")}),
    ("elevenlabs", ELEVENLABS),
    ("elevenlabs", {"type": "post_call_audio", "data": {"conversation_id": "e", "full_audio": "UklGRg=="}}),
    (
        "twilio",
        {
            "RecordingSid": "RE1",
            "AccountSid": "AC1",
            "RecordingStartTime": "Mon, 02 Mar 2026 09:00:00 +0000",
            "RecordingDuration": "6",
        },
    ),
]
