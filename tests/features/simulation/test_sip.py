"""Calls over SIP, to real peers on loopback."""

import asyncio
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import secondear
from benchmarks.calls import example_agent
from secondear import CallOptions, InputError
from secondear.features.simulation.endings import OUTAGE, REFUSED, Ended
from secondear.features.simulation.voice.dialing import voice_agent
from secondear.features.simulation.voice.line import CallContext
from secondear.features.simulation.voice.playback import Playback
from secondear.llm.pool import Pool
from secondear.records.settings import Calls, Settings
from secondear.records.spending import Spending
from secondear.runtime.tasks import run_to_end
from tests.server import eventually
from tests.sip_peers import PASSWORD, baresip, kamailio

pytest.importorskip("baresip", reason="the sip extra is not installed")
pytestmark = pytest.mark.xdist_group("real time")

TASK = """
[[tasks]]
id = "short"
goal = "Cancel order 4102."
script = ["Please cancel my order."]
expect.orders.4102.status = "cancelled"
"""


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    for name in ("SIP_USERNAME", "SIP_PASSWORD", "SIP_FROM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def peer(tmp_path):
    with baresip(tmp_path / "peer") as started:
        yield started


@pytest.fixture
def proxy(tmp_path, peer, monkeypatch):
    monkeypatch.setenv("SIP_USERNAME", "tester")
    monkeypatch.setenv("SIP_PASSWORD", PASSWORD)
    with kamailio(tmp_path / "proxy", peer[0]) as port:
        yield port


def agent_at(address):
    return voice_agent(address, Pool(Spending(settings=Settings().judging), {}))


async def listen_for(line, sound_s):
    """Listens until so much sound has arrived, however long that takes, or until the call ends."""
    playback = line.context.playback
    listening = asyncio.create_task(line.listen())
    try:
        async with asyncio.timeout(60):
            while np.count_nonzero(playback.between(0, playback.end_s)) < sound_s * line.rate_hz:
                await asyncio.wait([listening], timeout=0.02)
                if listening.done():
                    return listening.result()
    finally:
        listening.cancel()


def times_logged(log, words, at_least):
    """The peer writes its log in its own time."""
    eventually(lambda: log.read_text().count(words) >= at_least)
    return log.read_text().count(words)


async def call(agent, sound_s=0.6, keys="", **settings):
    """Returns why the call ended, or None if we hung up, and what was heard."""
    start_s, playback = time.monotonic(), Playback()
    context = CallContext(
        session="one",
        instructions="",
        tools=(),
        use_tool=None,
        make_sound=None,
        now_s=lambda: time.monotonic() - start_s,
        playback=playback,
        settings=Calls(**settings),
    )
    line = agent.line(context)
    ended = None
    try:
        await line.open()
        if keys:
            await line.press(keys)
        await listen_for(line, sound_s)
    except Ended as error:
        ended = error
    finally:
        await line.hang_up()
        await line.close()
    return ended, playback.between(0, playback.end_s)


def together(*calls):
    async def place():
        return await asyncio.gather(*calls)

    return run_to_end(place())


def pitch_hz(samples):
    return np.abs(np.fft.rfft(samples, 16000)).argmax() / 2


def simulate(agent, voices, settings="", **options):
    Path("short.toml").write_text(TASK)
    Path("secondear.toml").write_text(f"[calls]\ngreeting_s = 0.5\n{settings}")
    calls = CallOptions(voice=voices[:1], event=["none"])
    return secondear.simulate(agent=agent, suite="short.toml", calls=calls, judge="none", **options)


def test_both_laws_are_heard_over_udp_and_tcp_and_keys_arrive(peer):
    port, log = peer
    results = together(
        call(agent_at(f"sip:agent@localhost:{port}"), keys="4#"),
        call(agent_at(f"sip:alaw@127.0.0.1:{port};transport=tcp")),
    )
    assert [(ended, round(pitch_hz(heard), -1)) for ended, heard in results] == [(None, 440)] * 2
    assert times_logged(log, "BYE sip:", at_least=2) == 2
    assert list(dict.fromkeys(re.findall(r"received \w+.*: '([\d#])'", log.read_text()))) == ["4", "#"]
    assert "X-Secondear-Session: one" in log.read_text()


def test_busy_unanswered_and_unknown_are_faults_of_the_line(tmp_path, closed_address):
    with baresip(tmp_path / "peer", most_calls=1) as (port, log):
        away = agent_at(f"sip:away@127.0.0.1:{port}")
        results = together(
            call(agent_at(f"sip:nobody@127.0.0.1:{port}")),
            call(away, ring_s=0.7),
            call(away, ring_s=0.7),
            call(agent_at(f"sip:agent@{closed_address};transport=tcp")),
        )
        eventually(lambda: "CANCEL sip:" in log.read_text())
    expected = ("is not known", "did not answer within 0.7 s", "is busy (486", "could not be reached")
    for (ended, _), words in zip(results, expected, strict=True):
        assert ended.reason == REFUSED and words in ended.detail


def test_a_hang_up_in_mid_call_is_the_agents(tmp_path):
    with baresip(tmp_path / "peer", seconds=0.5) as (port, _):
        [(ended, _)] = together(call(agent_at(f"sip:agent@127.0.0.1:{port}"), sound_s=10))
    assert ended.reason == "agent_stop" and ended.detail.startswith("The agent hung up after")


@pytest.mark.slow
def test_a_password_opens_each_transport_and_a_strange_certificate_does_not(
    proxy, peer, tmp_path, monkeypatch
):
    by_tls = agent_at(f"sip:agent@127.0.0.1:{proxy + 1};transport=tls")
    [(ended, _)] = together(call(by_tls))
    assert ended.reason == REFUSED and "SSL_CERT_FILE" in ended.detail
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "proxy" / "certificate.pem"))
    plain = [agent_at(f"sip:agent@127.0.0.1:{proxy};transport={name}") for name in ("udp", "tcp")]
    results = together(*map(call, [*plain, by_tls]))
    assert [(ended, round(pitch_hz(heard), -1)) for ended, heard in results] == [(None, 440)] * 3
    assert times_logged(peer[1], "BYE sip:", at_least=3) == 3


def test_a_missing_password_is_asked_for(proxy, monkeypatch):
    monkeypatch.delenv("SIP_USERNAME")
    monkeypatch.delenv("SIP_PASSWORD")
    [(ended, _)] = together(call(agent_at(f"sip:agent@127.0.0.1:{proxy}")))
    assert ended.reason == REFUSED and "asks for a password" in ended.detail


def test_a_rejected_password_is_tried_once_and_kept_nowhere(proxy, voices, monkeypatch, capfd):
    monkeypatch.setenv("SIP_PASSWORD", "not-the-word")
    result = simulate(f"sip:agent@127.0.0.1:{proxy}", voices, trials=2, concurrency=1, workspace="space")
    first, second = (failure.error for failure in result.failed)
    assert "rejected the password" in first and "not dialled" not in first
    assert "not dialled" in second
    assert "not-the-word" not in f"{result}{capfd.readouterr()}"
    assert not any(
        b"not-the-word" in file.read_bytes() for file in Path("space").rglob("*") if file.is_file()
    )


def test_no_packets_is_the_lines_fault_and_silence_is_the_agents(proxy, voices, tmp_path):
    with baresip(tmp_path / "quiet", level=0) as (port, _):
        agents = [f"mute=sip:mute@127.0.0.1:{proxy}", f"quiet=sip:agent@127.0.0.1:{port}"]
        result = simulate(agents, voices, "patience_s = 0.1")
    reasons = {one.conversation.agent: one.conversation.outcome.end_reason for one in result.conversations}
    assert reasons == {"mute": OUTAGE, "quiet": "agent_silent"}
    assert "no audio packets arrived" in result.failed[0].error


def test_nothing_is_dialled_unconfirmed_or_over_the_caps(peer, voices, caplog):
    port, log = peer
    address = f"sip:agent@127.0.0.1:{port}"
    with pytest.raises(InputError, match="Nothing was sent"):
        simulate(address, voices, confirm=lambda plans: False)
    assert "1 call will be dialled through 127.0.0.1, for at most 120 minutes" in caplog.text
    with pytest.raises(InputError, match="3 times, and the cap is 2"):
        simulate(address, voices, "max_sip_calls = 2", trials=3)
    assert "INVITE sip:" not in log.read_text()
    result = simulate(address, voices, "max_sip_minutes = 0.005", trials=2, concurrency=1)
    assert ["max_sip_minutes" in failure.error for failure in result.failed] == [True, True]
    assert times_logged(log, "BYE sip:", at_least=1) == log.read_text().count("INVITE sip:") == 1


def test_a_stopped_command_hangs_up(peer, voices):
    """SIGTERM acts as Ctrl-C, even in a background job, which ignores Ctrl-C itself."""
    port, log = peer
    options = [
        "--agent",
        f"sip:agent@127.0.0.1:{port}",
        "--tasks",
        "1",
        "--voice",
        voices[0],
        "--judge",
        "none",
    ]
    words = [sys.executable, "-m", "secondear", "simulate", *options]
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)
    ) as process:
        eventually(lambda: "ACK sip:" in log.read_text() or process.poll() is not None)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    eventually(lambda: "BYE sip:" in log.read_text())


def test_the_example_agent_answers_with_the_latency_in_its_address(voices):
    with example_agent("--sip", "--voice", voices[0]) as address:
        result = simulate(f"{address};latency=0.4", voices, "longest_call_s = 11")
    [one] = result.conversations
    gaps_s = [moment.duration_s for moment in one.moments if moment.kind == "response_gap"]
    assert gaps_s and gaps_s[0] == pytest.approx(0.4, abs=0.2)  # its usual latency is 0.8 s


@pytest.mark.parametrize(
    ("address", "environment", "fix"),
    [
        ("sip:me:hunter2@127.0.0.1", {}, "set SIP_PASSWORD"),
        ("sip:127.0.0.1", {}, "sip:USER@HOST"),
        ("sip:a@127.0.0.1:99999", {}, "sip:USER@HOST"),
        ("sip:a@127.0.0.1\nVia: x", {}, "sip:USER@HOST"),
        ("sip:a@127.0.0.1;transport=sctp", {}, "udp, tcp or tls"),
        ("sips:a@127.0.0.1", {}, "transport=tls"),
        ("sip:a@127.0.0.1", {"SIP_PASSWORD": "hunter2"}, "Set both"),
        ("sip:a@127.0.0.1", {"SIP_USERNAME": "me", "SIP_PASSWORD": 'hunter2"'}, "double quote"),
        ("sip:a@127.0.0.1", {"SIP_FROM": "+1 555"}, "SIP_FROM"),
    ],
)
def test_a_bad_address_or_account_gets_its_fix(address, environment, fix, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=fix) as error:
        agent_at(address)
    assert "hunter2" not in str(error.value)


def test_speech_that_is_hurried_keeps_its_pitch():
    from secondear.features.simulation.voice.sip.media import hurried

    frames = np.sin(2 * np.pi * 160 * np.arange(8000, dtype="f4") / 8000).reshape(-1, 160)
    shorter = np.concatenate([hurried(frame) for frame in frames])
    assert len(shorter) < 6500 and pitch_hz(shorter) == 160


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "baresip", None)
    with pytest.raises(InputError, match=r"\.\[sip\]"):
        agent_at("sip:a@127.0.0.1")
