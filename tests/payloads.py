"""One synthetic call in each platform's documented form."""

START_S = 1_772_442_000  # 2 March 2026, 09:00 UTC


def vapi_call(id, created_at="2026-03-02T09:00:00.000Z", recording=None):
    messages = [
        {
            "role": "user",
            "message": "Where is my order?",
            "secondsFromStart": 1,
            "time": 1000,
            "endTime": 3000,
            "duration": 1800,
        },
        {
            "role": "tool_calls",
            "toolCalls": [
                {"id": "t", "function": {"name": "find_order", "arguments": '{"api_key": "hunter2"}'}}
            ],
        },
        {"role": "tool_call_result", "toolCallId": "t", "name": "find_order", "error": "Not found"},
        {
            "role": "bot",
            "message": "I cannot find it.",
            "secondsFromStart": 4.5,
            "time": 4500,
            "endTime": 6000,
        },
    ]
    return {
        "id": id,
        "orgId": "o",
        "status": "ended",
        "createdAt": created_at,
        "startedAt": created_at,
        "endedReason": "assistant-forwarded-call",
        "metadata": {"crmToken": "hunter2", "link": "https://crm.example.test/1?token=hunter2"},
        "assistant": {"server": {"secret": "hunter2"}},
        "artifact": {"messages": messages, "recording": {"stereoUrl": recording}},
    }


def retell_call(id, recording=None):
    entries = [
        {
            "role": "user",
            "content": "Where is my order?",
            "words": [{"word": "Where is my order?", "start": 1, "end": 3}],
        },
        {"role": "tool_call_invocation", "tool_call_id": "t", "name": "find_order", "arguments": "{}"},
        {"role": "tool_call_result", "tool_call_id": "t", "content": "Not found", "successful": False},
        {"role": "node_transition"},
        {
            "role": "agent",
            "content": "I cannot find it.",
            "words": [{"word": "I cannot find it.", "start": 4.5, "end": 6}],
        },
    ]
    return {
        "call_id": id,
        "call_status": "ended",
        "agent_version": 3,
        "start_timestamp": START_S * 1000,
        "disconnection_reason": "voicemail_reached",
        "access_token": "hunter2",
        "transcript_with_tool_calls": entries,
        "recording_multi_channel_url": recording,
    }


ELEVENLABS = {
    "type": "post_call_transcription",
    "event_timestamp": START_S,
    "data": {
        "conversation_id": "e1",
        "agent_id": "a",
        "metadata": {"start_time_unix_secs": START_S, "termination_reason": "Call ended by remote party"},
        "transcript": [
            {"role": "user", "message": "Where is my order?", "time_in_call_secs": 1},
            {
                "role": "agent",
                "message": None,
                "tool_calls": [{"request_id": "t", "tool_name": "find_order"}],
            },
            {
                "role": "agent",
                "tool_results": [{"request_id": "t", "result_value": "Not found", "is_error": True}],
            },
            {"role": "agent", "message": "I cannot find it.", "time_in_call_secs": 4},
        ],
    },
}


def _message(role, text, start_s, end_s):
    metrics = {"started_speaking_at": START_S + start_s, "stopped_speaking_at": START_S + end_s}
    return {"type": "message", "role": role, "content": [text], "metrics": metrics}


LIVEKIT = {
    "job_id": "l1",
    "room_id": "room",
    "audio_recording_started_at": START_S,
    "audio_recording_path": "recordings/audio.ogg",
    "events": [{"type": "close", "reason": "error"}],
    "chat_history": {
        "items": [
            _message("user", "Where is my order?", 1, 3),
            {"type": "function_call", "call_id": "t", "name": "find_order", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "t", "output": "Not found", "is_error": True},
            _message("assistant", "I cannot find it.", 4.5, 6),
        ]
    },
}
