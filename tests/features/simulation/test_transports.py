"""Plain audio WebSockets, keypad tones, and sessions of the real livekit-agents."""

import asyncio
import json
from pathlib import Path

import numpy as np
import pytest

import secondear
from benchmarks.calls import example_agent
from secondear import CallOptions, InputError
from secondear.audio.telephony import to_pcm
from secondear.features.simulation.voice.line import CallContext
from secondear.features.simulation.voice.pcm import AudioFormat, PcmLine
from secondear.features.simulation.voice.playback import Playback
from secondear.features.simulation.voice.twilio import TwilioLine
from secondear.runtime.tasks import run_to_end
from tests import calls as sounds
from tests.features.simulation.test_calls import FastClock
from tests.other_python import simulated_by

pytestmark = pytest.mark.xdist_group("real time")

BOT = Path(__file__).with_name("livekit_bot.py")
TASK = """
[[tasks]]
id = "short"
goal = "Cancel order 4102."
script = ["Cancel it."]
expect.orders.4102.status = "cancelled"
tools.refund_order.result = "Refunded, but only in this test."
"""


def line_of(kind, address=""):
    """Returns a line that is not connected, and a list of all that it sends."""
    sent = []

    async def keep(message, *_):
        sent.append(message)

    context = CallContext(
        session="s",
        instructions="",
        tools=(),
        use_tool=None,
        now_s=lambda: 0.0,
        playback=Playback(),
        make_sound=keep,
    )
    line = kind(address, context)
    line.write = keep
    line.dial = lambda *_: asyncio.sleep(0)
    return line, sent


def test_samples_that_are_split_between_messages_are_joined_and_text_is_not_played():
    line, _ = line_of(PcmLine, "ws://agent/?rate=8000&output_rate=24000")
    sound = np.linspace(-0.5, 0.5, 2400, dtype="f4")
    data = to_pcm(sound)
    for message in (data[:1], "hello", data[1:334], b"", '{"type": []}', data[334:1001], "[1]", data[1001:]):
        run_to_end(line.take(message))
    playback = line.context.playback
    assert (line.rate_hz, playback.end_s) == (8000, 0.1)
    assert playback.between(0, 0.1) == pytest.approx(sound, abs=1e-4)
    run_to_end(line.take('{"event": "clear"}'))
    assert playback.end_s == 0


@pytest.mark.parametrize(
    ("encoding", "silence"), [("linear16", b"\0\0"), ("PCMU", b"\xff"), ("alaw", b"\xd5")]
)
def test_each_encoding_has_its_standard_code_for_silence(encoding, silence):
    audio = AudioFormat.of_url(f"ws://agent/?encoding={encoding}")
    assert audio.encode(np.zeros(1, "f4")) == silence
    sound = np.linspace(-0.9, 0.9, 99, dtype="f4")
    assert audio.decode(audio.encode(sound)) == pytest.approx(sound, abs=0.02)


@pytest.mark.parametrize(
    ("agent", "fix"),
    [
        ("pcm+ws://127.0.0.1:1/?rate=16k", "rate=16000"),
        ("pcm+ws://127.0.0.1:1/?output_rate=11025", "multiple of 50"),
        ("pcm+ws://127.0.0.1:1/?encoding=opus", "pcm16, mulaw or alaw"),
        ("livekit:agent.py", "livekit:MODULE:NAME"),
        ("livekit:agent.py:make", "pip install"),
    ],
)
def test_a_badly_named_agent_is_refused_with_the_fix(agent, fix):
    with pytest.raises(InputError, match=fix):
        secondear.simulate(agent=agent)


def test_keys_are_tones_in_the_audio_but_messages_for_twilio():
    line, sent = line_of(PcmLine)
    run_to_end(line.press("1#"))
    spectra = np.abs(np.fft.rfft(sent[0].reshape(2, -1), n=line.rate_hz))
    pairs_hz = [(spectrum[:1000].argmax(), 1000 + spectrum[1000:].argmax()) for spectrum in spectra]
    assert pairs_hz == [(697, 1209), (941, 1477)]

    line, sent = line_of(TwilioLine)
    run_to_end(line.open())
    sent.clear()
    run_to_end(line.press("1#"))
    assert [json.loads(message)["dtmf"]["digit"] for message in sent[::2]] == ["1", "#"]
    assert not np.any(sent[1::2])


def options_for(agents, voices, cue):
    Path("short.toml").write_text(TASK)
    Path("secondear.toml").write_text("[calls]\nend_of_turn_s = 0.6")
    calls = CallOptions(voice=voices[:1], event=["none"], cue=[cue])
    return {"agent": agents, "suite": "short.toml", "calls": calls, "judge": "none", "concurrency": 16}


def test_the_example_agent_answers_plain_audio_in_any_format(voices, monkeypatch):
    monkeypatch.setattr("secondear.features.simulation.voice.call.Clock", FastClock)
    formats = ["encoding=alaw", "rate=22050&output_rate=16000"]
    with example_agent("--voice", voices[1]) as url:
        url = url.replace("twilio+", "pcm+")
        agents = [f"v{number}={url}/?latency=0.6&{query}" for number, query in enumerate(formats)]
        calls = list(secondear.simulate(**options_for(agents, voices, "2:barge_in")).conversations)
    assert len(calls) == len(formats)
    for call in calls:
        assert call.conversation.outcome.end_reason == "user_stop"
        assert call.scores["yield_rate"] == 1
        assert sounds.moments(call, "response_gap")[-1].duration_s == pytest.approx(0.6, abs=0.2)


def test_real_livekit_sessions_take_calls_in_this_process(voices, livekit_python):
    endings = {
        **dict.fromkeys(("talker", "shop", "instance", "broken_tool", "canned"), "user_stop"),
        **dict.fromkeys(("broken_hook", "no_agent"), "agent_error"),
        "leaver": "agent_stop",
        "unreachable": "infrastructure_error",
    }
    agents = [f"{name}=livekit:{BOT}:{name}" for name in endings]
    scored = simulated_by(livekit_python, **options_for(agents, voices, "1:barge_in"))
    scores = {call.conversation.agent: call.scores for call in scored}
    calls = {call.conversation.agent: call.conversation for call in scored}
    assert {name: call.outcome.end_reason for name, call in calls.items()} == endings

    for name in ("shop", "instance"):
        greeting, request, asking, result, reply = calls[name].turns[:5]
        assert (greeting.text, reply.text) == ("Hello, how can I help?", "That is cancelled.")
        assert request.text == "Please cancel my odor." and "Cancel it." in request.said
        assert [(call.name, call.arguments) for call in asking.tool_calls] == [
            ("cancel_order", '{"order": "4102"}')
        ]
        assert result.text == "Order 4102 is cancelled."
        assert {"tool", "model", "synthesis"} <= {time.stage for time in reply.stages}
        assert scores[name]["latency_tool_p50_s"] >= 0.1

    assert scores["talker"]["yield_rate"] == 1
    cut_off = calls["talker"].turns[0].text
    assert cut_off.startswith("Hello and welcome") and "at all" not in cut_off
    results = {name: [turn for turn in call.turns if turn.role == "tool"] for name, call in calls.items()}
    assert results["broken_tool"][0].error and "KeyError" in results["broken_tool"][0].text
    assert results["canned"][0].text == "Refunded, but only in this test."
    assert "ZeroDivisionError: division by zero (livekit_bot.py, line" in calls["broken_hook"].warnings[0]
    assert "`session, agent`" in calls["no_agent"].warnings[0]
