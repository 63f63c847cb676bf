"""Simulated calls. Those in real time are placed side by side, and the rest run on a fast clock."""

import asyncio
import base64
import json
import socket
import subprocess
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

import secondear
from benchmarks.calls import example_agent
from secondear import CallOptions, InputError
from secondear.audio.telephony import from_mulaw, to_mulaw, to_pcm
from secondear.audio.utterance import Utterance
from secondear.features.simulation.trials import FELL_BEHIND
from secondear.features.simulation.voice.circuit import Clock
from secondear.features.simulation.voice.conditions import conditions
from secondear.features.simulation.voice.openai_realtime import OpenAILine
from secondear.features.simulation.voice.playback import Playback
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.records.reply import Usage
from secondear.records.settings import Price, Settings
from secondear.records.spending import Spending
from secondear.runtime.tasks import run_to_end
from tests import calls as sounds
from tests.provider import Raw
from tests.server import eventually

pytestmark = pytest.mark.xdist_group("real time")

TASK = """
[[tasks]]
id = "short-{}"
goal = "Cancel order 4102."
script = ["Please cancel my order."]
expect.orders.4102.status = "cancelled"
"""


@pytest.fixture
def place(voices):
    Path("short.toml").write_text("".join(map(TASK.format, range(8))))

    def place_(agents, settings="", tasks=1, **options):
        Path("secondear.toml").write_text(f"[calls]\ngreeting_s = 1\n{settings}")
        calls = CallOptions(**{"voice": voices[:1], "event": ["none"], **options.pop("calls", {})})
        result = secondear.simulate(
            agent=agents,
            suite="short.toml",
            tasks=tasks,
            calls=calls,
            judge="none",
            concurrency=32,
            **options,
        )
        by_agent = defaultdict(list)
        for one in result.conversations:
            by_agent[one.conversation.agent].append(one)
        return result, by_agent

    return place_


class FastClock(Clock):
    """Steps from frame to frame with a short wait, in which the agent can answer. It is never late."""

    _now_s = 0.0

    def now_s(self):
        return self._now_s

    async def wait_until(self, time_s):
        await asyncio.sleep((time_s - self._now_s) / 5)
        self._now_s = time_s


@pytest.fixture
def fast_clock(monkeypatch):
    """For agents that keep time by the audio that they get."""
    monkeypatch.setattr("secondear.features.simulation.voice.call.Clock", FastClock)


@pytest.fixture
def sockets():
    servers = []

    def start(handler):
        def quietly(connection):
            with suppress(ConnectionClosed):
                handler(connection)

        servers.append(serve(quietly, "127.0.0.1", 0))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"127.0.0.1:{servers[-1].socket.getsockname()[1]}"

    yield start
    for server in servers:
        server.shutdown()


def speech(rate_hz, seconds=1.5):
    return soxr.resample(sounds.monologue(), sounds.RATE, rate_hz)[: int(seconds * rate_hz)].astype("f4")


def utterances(connection, audio_of):
    """Yields each message, and None whenever the caller has just finished speaking."""
    quiet_frames = None
    for message in connection:
        yield message
        if audio := audio_of(message):
            if np.abs(np.frombuffer(audio, "<i2")).max() > 1000:
                quiet_frames = 0
            elif quiet_frames is not None and (quiet_frames := quiet_frames + 1) == 20:
                quiet_frames = None
                yield None


def test_only_what_was_played_is_heard_and_a_mark_waits_for_its_audio():
    playback, second = Playback(), Utterance(np.full(8000, 0.5, "f4"), 8000)
    for name in "abc":
        playback.add(second, now_s=1)
        playback.mark(name)
    assert (playback.played_marks(1.9), playback.played_marks(2)) == ([], ["a"])
    playback.clear(2.5)
    assert playback.played_marks(2.5) == ["b", "c"]
    assert playback.add(second, now_s=5) == 5
    heard = playback.between(0, 7).reshape(14, -1).mean(axis=1) > 0
    assert list(np.flatnonzero(heard)) == [2, 3, 4, 10, 11]


def test_the_gate_holds_a_slower_and_less_interruptible_version(place, voices):
    with example_agent("--voice", voices[1]) as url:
        result, by_agent = place(
            [f"old={url}/?latency=0.5&yield_after=0.7", f"new={url}/?latency=1.5&yield_after=inf"],
            calls={"cue": ["2:barge_in"]},
            tasks=8,
        )
    old, new = (next(one for one in result.agents if one.agent == name).timing for name in ("old", "new"))
    assert new["response_gap_p50_s"].value - old["response_gap_p50_s"].value == pytest.approx(1, abs=0.3)
    assert old["yield_rate"].value > 0.5 and new["yield_rate"].value == 0
    assert {one.conversation.outcome.reward for one in by_agent["old"]} == {None}
    gate = secondear.gate(baseline="old", candidate="new")
    assert gate.decision == "hold"
    assert {rule.metric for rule in gate.rules} >= {"response_gap_p50_s", "yield_rate"}


@pytest.mark.usefixtures("fast_clock")
def test_planned_events_tell_a_jumpy_agent_from_a_steady_one(place, voices, whisper):
    with example_agent("--voice", voices[1]) as url:
        _, by_agent = place(
            [f"jumpy={url}/?latency=0.3&yield_after=0.1", f"steady={url}/?latency=1.6&yield_after=inf"],
            calls={"cue": ["1:backchannel", "1:pause"], "transcribe_model": str(whisper), "codec": ["g711"]},
        )
    (jumpy,), (steady,) = by_agent["jumpy"], by_agent["steady"]
    for metric in ("backchannel_false_stop_rate", "pause_jump_in_rate"):
        assert (jumpy.scores[metric], steady.scores[metric]) == (1, 0)
    assert "thank you" in steady.conversation.turns[0].text.lower()
    assert steady.conversation.attributes["codec"] == "g711"


@pytest.mark.usefixtures("fast_clock")
def test_each_way_of_failing_has_its_own_reason_and_keeps_what_was_recorded(place, sockets, closed_address):
    payload = base64.b64encode(to_mulaw(speech(8000, 3))).decode()

    def agent(connection):
        kind = connection.request.path.strip("/")
        for _ in range({"endless": 10, "dropped": 1}.get(kind, 0)):
            connection.send(json.dumps({"event": "media", "media": {"payload": payload}}))
        for number, _ in enumerate(connection):
            if number == 100 and kind == "dropped":
                connection.socket.shutdown(socket.SHUT_RDWR)
            elif number == 100 and kind == "garbled":
                connection.send("[")

    address = sockets(agent)
    agents = [f"{kind}=twilio+ws://{address}/{kind}" for kind in ("dropped", "silent", "endless", "garbled")]
    agents.append(f"refused=twilio+ws://{closed_address}")
    result, by_agent = place(agents, "patience_s = 1\nlongest_turn_s = 4")
    assert {name: one.conversation.outcome.end_reason for name, (one,) in by_agent.items()} == {
        "dropped": "connection_dropped",
        "silent": "agent_silent",
        "endless": "agent_never_stopped",
        "garbled": "agent_error",
        "refused": "connection_refused",
    }
    assert "did not take the call" in result.failed[0].error
    for name in ("dropped", "silent", "endless"):
        recording, rate_hz = soundfile.read(by_agent[name][0].conversation.tracks[0].uri)
        assert len(recording) > 1.9 * rate_hz
        assert recording[:, 1].any() == (name != "silent")


@pytest.mark.usefixtures("fast_clock")
def test_lost_packets_reach_the_agent_as_silence_and_the_rate_is_an_attribute(place, sockets):
    lost_shares = []

    def agent(connection):
        media = (event["media"] for event in map(json.loads, connection) if event["event"] == "media")
        frames = [base64.b64decode(one["payload"]) for one in islice(media, 100)]
        lost_shares.append(np.mean([len(set(frame)) == 1 for frame in frames]))

    _, by_agent = place(f"a=twilio+ws://{sockets(agent)}", calls={"packet_loss": [0, 0.3], "noise": [20]})
    assert sorted(lost_shares) == [0, pytest.approx(0.3, abs=0.15)]
    assert {one.conversation.attributes["packet_loss"] for one in by_agent["a"]} == {"0%", "30%"}


def test_a_run_says_when_this_machine_fell_behind_the_clock(place, sockets):
    def agent(connection):
        for number, _ in enumerate(connection):
            if number == 20:
                sum(range(30_000_000))  # holds the interpreter, as a busy machine would
            elif number == 60:
                return

    result, by_agent = place(f"busy=twilio+ws://{sockets(agent)}")
    (call,) = by_agent["busy"]
    assert FELL_BEHIND in call.conversation.warnings and call.conversation.attributes["clock_lag_s"] > 0.04
    assert any("behind the clock" in warning for warning in result.warnings)


def test_a_real_pipecat_pipeline_takes_the_call_by_either_protocol(place, pipecat_python):
    soundfile.write("reply.wav", speech(16000, 3.5), 16000, "PCM_16")
    words = [pipecat_python, Path(__file__).with_name("pipecat_bot.py"), "reply.wav"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as bot:
        try:
            address = f"127.0.0.1:{int(bot.stdout.readline())}"
            agents = [f"{name}={name}+ws://{address}/{name}" for name in ("pipecat", "twilio")]
            _, by_agent = place(agents, calls={"cue": ["2:barge_in"]})
        finally:
            bot.kill()
    assert len(by_agent) == 2
    for (call,) in by_agent.values():
        assert call.conversation.outcome.end_reason == "user_stop"
        assert len(sounds.moments(call, "response_gap")) >= 2
        assert call.scores["yield_rate"] == 1


@pytest.mark.slow
@pytest.mark.usefixtures("fast_clock")
def test_a_call_supplies_both_versions_of_each_sides_words(place, sockets, provider, monkeypatch, whisper):
    def assistant(connection):
        for message in utterances(connection, lambda message: isinstance(message, bytes) and message):
            if message is None:
                heard = {"role": "user", "transcriptType": "final", "transcript": "Please cancel my border."}
                connection.send(json.dumps({"type": "transcript"} | heard))
                connection.send(json.dumps({"type": "voice-input", "input": "Your code is 4417."}))
                connection.send(to_pcm(speech(16000)))

    url = f"ws://{sockets(assistant)}"
    provider.answer = lambda request: Raw({"transport": {"websocketCallUrl": url}}, 201)
    monkeypatch.setenv("VAPI_API_KEY", "key")
    monkeypatch.setenv("VAPI_BASE_URL", provider.url)
    _, by_agent = place("vapi:abc", calls={"transcribe_model": str(whisper)})
    [scored] = by_agent["vapi:abc"]
    asked, reply = scored.conversation.turns[:2]
    assert (asked.text, asked.said) == ("Please cancel my border.", "Please cancel my order.")
    assert reply.text == "Your code is 4417."
    assert scored.conversation.heard_again[1]
    assert scored.scores["word_error_rate"] > 0


@pytest.mark.usefixtures("fast_clock")
def test_a_vapi_assistant_is_called_over_its_socket(place, sockets, provider, monkeypatch):
    reply = to_pcm(speech(16000))
    last_words = []

    def assistant(connection):
        for message in utterances(connection, lambda message: isinstance(message, bytes) and message):
            if message is None:
                connection.send(reply)
            elif isinstance(message, str):
                last_words.append(json.loads(message))

    url = f"ws://{sockets(assistant)}"
    provider.answer = lambda request: Raw({"transport": {"websocketCallUrl": url}}, 201)
    with pytest.raises(InputError, match="VAPI_API_KEY"):
        place("vapi:abc")
    monkeypatch.setenv("VAPI_API_KEY", "key")
    monkeypatch.setenv("VAPI_BASE_URL", provider.url)
    _, by_agent = place("vapi:abc")
    assert provider.requests[0].body["assistantId"] == "abc"
    assert len(sounds.moments(by_agent["vapi:abc"][0], "response_gap")) >= 2
    assert eventually(lambda: last_words) == [{"type": "hangup"}]


@pytest.mark.parametrize(
    ("folder", "prefix", "model"),
    [("openai", "realtime", "gpt-realtime"), ("gemini", "live", "gemini-2.5-flash-native-audio-latest")],
)
@pytest.mark.usefixtures("fast_clock")
def test_a_realtime_model_talks_uses_the_tools_and_earns_the_reward(
    place, sockets, data, monkeypatch, folder, prefix, model
):
    """The recorded traffic, but with our tool in its call, and whole audio where that was cut short."""
    sound, sent = base64.b64encode(to_pcm(speech(24000))).decode(), []

    def recorded(name):
        events = json.loads((data / f"services/{folder}/{prefix}_{name}.json").read_text())
        return [event["data"] for event in events if event.get("direction") == "received"]

    def replay(connection, events):
        audio = iter([sound])
        for event in json.loads(json.dumps(events)):
            for part in event.get("serverContent", {}).get("modelTurn", {}).get("parts", ()):
                if "inlineData" in part:
                    part["inlineData"]["data"] = next(audio, "")
            for call in event.get("toolCall", {}).get("functionCalls", ()):
                call |= {"name": "cancel_order", "args": {"order_number": "4102"}}
            if event.get("type") == "response.output_audio.delta":
                event["delta"] = next(audio, "")
            elif event.get("type") == "response.function_call_arguments.done":
                event |= {"name": "cancel_order", "arguments": '{"order_number": "4102"}'}
            connection.send(json.dumps(event))

    def audio_of(message):
        event = json.loads(message)
        audio = event.get("audio") or event.get("realtimeInput", {}).get("audio", {}).get("data")
        return base64.b64decode(audio) if audio else sent.append(event)

    def server(connection):
        turn, tool = recorded("audio_turn"), recorded("tool_call")
        set_up = 2 if folder == "openai" else 1
        replay(connection, turn[:set_up])
        replies = iter([tool[set_up:] + turn[set_up:]])
        for message in utterances(connection, audio_of):
            if message is None:
                replay(connection, next(replies, turn[set_up:]))

    address = sockets(server)
    for name in ("OPENAI", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{address}/v1")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://{address}")
    result, by_agent = place(f"model=realtime:{model}")
    call = by_agent["model"][0].conversation
    assert (call.outcome.reward, call.outcome.end_reason) == (1, "user_stop")
    assert any("Alex" in turn.text for turn in call.turns if turn.role == "agent")
    assert "cancel_order" in json.dumps(sent[0]) and "85.65" in json.dumps(sent[1:])
    assert next(iter(result.spent.values())).output_tokens > 0


def realtime_server(sockets, monkeypatch, events):
    """Sends the events once it is set up. Returns the list of all that it is sent, but for audio."""
    sent = []

    def server(connection):
        sent.append(json.loads(connection.recv()))
        for event in events:
            connection.send(json.dumps(event))
        for message in connection:
            if "audio" not in message:
                sent.append(json.loads(message))

    address = sockets(server)
    for name in ("OPENAI", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{address}/v1")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", f"http://{address}")
    return sent


@pytest.mark.usefixtures("fast_clock")
def test_a_cancelled_response_runs_no_tool_and_an_error_does_not_end_the_call(place, sockets, monkeypatch):
    events = [{"type": "session.updated"}]
    for status, order in (("cancelled", "4233"), ("completed", "4102")):
        call = {"name": "cancel_order", "arguments": json.dumps({"order_number": order}), "call_id": order}
        events += [
            {"type": "error", "error": {"type": "server_error", "message": "Sorry."}},
            {"type": "response.function_call_arguments.done", "response_id": status, **call},
            {"type": "response.done", "response": {"id": status, "status": status}},
        ]
    sent = realtime_server(sockets, monkeypatch, events)
    call = place("m=realtime:gpt-realtime", "patience_s = 1")[1]["m"][0].conversation
    assert [used.id for turn in call.turns for used in turn.tool_calls] == ["4102"]
    eventually(lambda: len(sent) >= 3)
    assert [event["type"] for event in sent[1:]] == ["conversation.item.create", "response.create"]
    assert call.outcome.end_reason == "agent_silent"


@pytest.mark.parametrize(
    ("is_set_up", "code"), [(False, "invalid_value"), (True, "insufficient_quota"), (True, "server_error")]
)
@pytest.mark.usefixtures("fast_clock")
def test_silence_after_a_providers_error_is_not_the_agents(place, sockets, monkeypatch, is_set_up, code):
    first = {"type": "session.updated" if is_set_up else "session.created"}
    realtime_server(
        sockets, monkeypatch, [first, {"type": "error", "error": {"code": code, "message": "No."}}]
    )
    result, _ = place("realtime:gpt-realtime", "patience_s = 1")
    assert "gpt-realtime: No." in result.failed[0].error


@pytest.mark.parametrize(
    ("model", "thinking"),
    [("gemini-3.8-live-extended-thinking", {"thinkingLevel": "LOW"}), ("gemini-3.8-live", None)],
)
@pytest.mark.usefixtures("fast_clock")
def test_gemini_live_gets_a_thinking_level_only_if_it_needs_one(place, sockets, monkeypatch, model, thinking):
    sent = realtime_server(sockets, monkeypatch, [{"setupComplete": {}}])
    place(f"realtime:{model}", "longest_call_s = 0.1")
    assert sent[0]["setup"]["generationConfig"].get("thinkingConfig") == thinking


@pytest.mark.slow
@pytest.mark.usefixtures("fast_clock")
def test_the_caller_picks_up_an_outbound_call_and_presses_a_key(voices, sockets):
    keys = []

    def agent(connection):
        def audio_of(message):
            payload = json.loads(message).get("media", {}).get("payload")
            return to_pcm(from_mulaw(base64.b64decode(payload)).samples) if payload else None

        reply = {"event": "media", "media": {"payload": base64.b64encode(to_mulaw(speech(8000))).decode()}}
        for message in utterances(connection, audio_of):
            pressed = json.loads(message).get("dtmf") if message else None
            if pressed:
                keys.append(pressed["digit"])
            if pressed or not message:
                connection.send(json.dumps(reply))

    Path("out.toml").write_text('agent_opens = true\n[[tasks]]\nid = "t"\nscript = [{ press = "1" }]')
    calls = CallOptions(voice=voices[:1], event=["none"], background=["pink"], noise=[40])
    result = secondear.simulate(agent=f"twilio+ws://{sockets(agent)}", suite="out.toml", calls=calls)
    call = result.conversations[0]
    hello, pressed, _ = call.conversation.turns
    assert (hello.text, pressed.text, keys) == ("Hello?", "[keypad] 1", ["1"])
    assert hello.end_s + 1.5 < pressed.start_s
    assert call.conversation.attributes["direction"] == "outbound"
    assert 0.2 < call.scores["response_gap_p50_s"] < 1


def test_conditions_are_crossed_and_a_clip_stands_in_for_its_words(voices):
    sounds.write(Path("clips/hello.wav"), sounds.okay())
    Path("clips/hello.txt").write_text("A long sentence that would take far longer to say.")
    made = conditions(voices, [1, 1.3], ["none", 10], ["gsm"], [], Path("clips"))
    assert len({json.dumps(one.attributes) for one in made}) == 8
    clip = made[0].speech("a long sentence that would take far longer to say", 8000)
    assert len(clip) / 8000 <= sounds.seconds(sounds.okay())
    assert 20 * np.log10(clip.std() / made[1].noise(8000).std()) == pytest.approx(10, abs=2)


@pytest.mark.parametrize(
    ("agent", "calls", "fix"),
    [
        ("ws://{}", {}, "say which protocol"),
        ("reference", {"speed": [1.2]}, "need voice agents"),
        ("twilio+ws://{}", {"event": ["sneeze=1"]}, "The kinds are"),
        ("twilio+ws://{}", {"codec": ["mp9"]}, "g711"),
        ("twilio+ws://{}", {"packet_loss": [5]}, "a share such as 0.05"),
    ],
)
def test_bad_options_are_refused_before_any_call(agent, calls, fix, closed_address):
    with pytest.raises(InputError, match=fix):
        secondear.simulate(agent=agent.format(closed_address), calls=CallOptions(**calls))


def test_a_reply_that_cost_nothing_does_not_wipe_out_the_cost_of_its_call():
    model, usual = ModelName("openai-chat", "m"), Settings()
    pool = Pool(Spending(settings=usual.judging), {str(model): Price(input=1, output=1)})
    line = OpenAILine(model, pool, context=None)
    for tokens in (1000, 0, 500):
        run_to_end(line.charge(Usage(input_tokens=tokens), spoken_tokens=0))
    assert line.cost_usd == pytest.approx(0.0015)
