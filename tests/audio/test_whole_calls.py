"""The agent's side, mono calls, blame for silence, and the sounds of the line."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from secondear.features.run.views.document import conversation_document
from secondear.features.run.views.wording import headline
from secondear.workspace import Workspace
from tests.calls import (
    RATE,
    _turn,
    answer,
    call,
    command,
    greeting,
    monologue,
    okay,
    question,
    seconds,
    write,
)

CALLS_OF_ONE_CALLER = ("call-01", "call-03", "call-05")
TONES = {"keypad_tone": (770, 1336), "ringback": (440, 480)}


def dialogue(outbound=False, gap_s=1.6):
    """Returns the samples, with the agent on the right, and the turns."""
    agent_lines = [greeting(), answer(), _turn("call-04", "agent", 1), _turn("call-12", "agent", 1)]
    script = [("caller", okay())] if outbound else []
    for number, line in enumerate(agent_lines):
        script.append(("agent", line))
        if number < 3:
            script.append(("caller", _turn(CALLS_OF_ONE_CALLER[number], "caller", 0)))
    parts = {"caller": [], "agent": []}
    turns = []
    now_s = 0.0
    for role, samples in script:
        now_s += gap_s if role == "agent" and turns else 0.6
        parts[role].append((now_s, samples))
        turns.append(
            {"role": role, "text": "Some words.", "start_s": now_s, "end_s": now_s + seconds(samples)}
        )
        now_s += seconds(samples)
    return call(**parts), turns


def run_one(samples, sidecar=None, **options):
    write(Path("calls/call.wav"), samples)
    if sidecar:
        Path("calls/call.json").write_text(json.dumps(sidecar))
    [scored] = secondear.run("calls", **{"judge": "none"} | options).conversations
    return scored


def spans(scored, kind):
    return [moment.span_s for moment in scored.moments if moment.kind == kind]


def agent_channel(scored):
    return scored.conversation.tracks[1].channel


def tone(frequencies_hz, length_s):
    times_s = np.arange(round(length_s * RATE)) / RATE
    return sum(0.05 * np.sin(2 * np.pi * frequency_hz * times_s) for frequency_hz in frequencies_hz)


def melody(length_s):
    notes_hz = np.random.default_rng(0).choice([262, 330, 392, 440, 523, 659], round(length_s / 0.4))
    return np.concatenate([tone((hz, 2 * hz, 3 * hz, 1.5 * hz), 0.4) / 2 for hz in notes_hz])


@pytest.mark.parametrize("outbound", [False, True])
@pytest.mark.parametrize("channel", [0, 1])
def test_the_agent_is_found_on_either_side(channel, outbound):
    samples, _ = dialogue(outbound)
    scored = run_one(samples[:, [1 - channel, channel]])
    assert (agent_channel(scored), scored.conversation.agent_side.basis) == (channel, "call")
    assert scored.scores["response_gap_p50_s"] == pytest.approx(1.6, abs=0.08)


def test_a_side_that_was_found_is_kept_and_a_stated_one_wins():
    write(Path("calls/call.wav"), dialogue()[0][:, ::-1])
    printed = command("run", "calls", "--judge", "none").stdout
    assert "The agent is on the left in 1 call, going by how each call opens" in printed
    assert secondear.run("calls", judge="none").reused == 1
    [stated] = secondear.run("calls", judge="none", agent_channel="right").conversations
    assert (agent_channel(stated), stated.conversation.agent_side.basis) == (1, "stated")
    assert stated.scores["response_gap_p50_s"] == pytest.approx(0.6, abs=0.08)
    assert agent_channel(secondear.run("calls", judge="none").conversations[0]) == 1
    [found] = secondear.run("calls", judge="none", agent_channel="auto").conversations
    assert agent_channel(found) == 0


def test_a_clip_from_mid_call_keeps_the_default_unless_a_transcript_or_the_batch_shows_more():
    clip = call([(0.2, answer())], [(0.8 + seconds(answer()), question())])
    scored = run_one(clip)
    assert (agent_channel(scored), scored.conversation.agent_side.basis) == (1, "assumed")

    for number, gap_s in enumerate((1.5, 2.0)):
        write(Path(f"calls/whole-{number}.wav"), dialogue(gap_s=gap_s)[0])
    in_batch = next(scored for scored in secondear.run("calls").conversations if scored.id == "call")
    assert (agent_channel(in_batch), in_batch.conversation.agent_side.basis) == (0, "batch")
    assert not spans(in_batch, "response_gap")
    assert secondear.run("calls").reused == 3


def test_a_transcripts_times_outweigh_the_opening():
    samples, turns = dialogue()
    backwards = [turn | {"role": "agent" if turn["role"] == "caller" else "caller"} for turn in turns]
    assert agent_channel(run_one(samples, {"turns": backwards})) == 0


@pytest.mark.parametrize("speakers", ["voices", "transcript"])
def test_a_mix_gives_the_gaps_of_its_two_channels(speakers):
    samples, turns = dialogue()
    rough = [turn | {"start_s": turn["start_s"] + 0.3, "end_s": turn["end_s"] + 0.3} for turn in turns]
    scored = run_one(samples.sum(axis=1), {"turns": rough} if speakers == "transcript" else None)
    true_gaps = [(turns[n]["end_s"], turns[n + 1]["start_s"]) for n in (1, 3, 5)]
    assert np.array(spans(scored, "response_gap")) == pytest.approx(np.array(true_gaps), abs=0.1)
    document = conversation_document(scored, Workspace(None).verdicts())
    assert (document["layout"], document["speakers"]) == ("mixed", speakers)
    assert "--separate" in document["unavailable"]["barge_ins"]


def test_an_outbound_mix_makes_the_second_voice_the_agent():
    samples, _ = dialogue(outbound=True)
    scored = run_one(samples.sum(axis=1))
    assert scored.scores["response_gap_p50_s"] == pytest.approx(1.6, abs=0.08)
    assert secondear.run("calls", judge="none").reused == 1


def test_one_voice_is_not_split_in_two():
    scored = run_one(dialogue()[0][:, 1])
    assert scored.speakers is None
    assert "response_gap_p50_s" not in scored.scores
    assert "could not be told apart" in scored.warnings[0]


def test_separate_finds_an_overlap_in_a_mix(segmentation_model):
    Path("secondear.toml").write_text(f'separation_model = "{segmentation_model}"')
    samples, turns = dialogue()
    start_s = turns[2]["start_s"] + 0.8
    samples[round(start_s * RATE) :][: len(question()), 0] += question()
    assert "barge_ins" not in run_one(samples.sum(axis=1)).scores
    assert spans(run_one(samples.sum(axis=1), separate=True), "barge_in")[0][0] == pytest.approx(
        start_s, abs=0.5
    )


@pytest.mark.parametrize(
    ("language", "text", "kind"),
    [
        ("en", "Stop!", "barge_in"),
        ("en", "Okay.", "backchannel"),
        ("es", "¡Espere!", "barge_in"),
        ("es", "Vale.", "backchannel"),
    ],
)
def test_words_tell_a_barge_in_from_a_backchannel(language, text, kind):
    turn = {"role": "caller", "text": text, "start_s": 2, "end_s": 2 + seconds(okay())}
    scored = run_one(call([(2, okay())], [(0.5, monologue())]), {"language": language, "turns": [turn]})
    assert [m.kind for m in scored.moments if m.kind in ("barge_in", "backchannel")] == [kind]


@pytest.mark.parametrize(
    ("text", "role", "unsure"),
    [
        ("What is your order number?", "caller", False),
        ("Thank you. Let me check.", "agent", False),
        ("Your parcel is with the", "agent", False),
        (None, "agent", True),
    ],
)
def test_a_silence_between_two_of_the_agents_turns_is_blamed_by_the_words(text, role, unsure):
    end_s = 4 + seconds(answer())
    samples = call([(0.5, okay())], [(4, answer()), (end_s + 8, greeting())])
    turns = [{"role": "agent", "text": text, "start_s": 4, "end_s": end_s}] if text else []
    scored = run_one(samples, {"language": "en", "agent_channel": "right", "turns": turns})
    [silence] = [m for m in scored.moments if m.kind == "dead_air" and m.duration_s > 7]
    assert (silence.role, silence.measurements["unsure"]) == (role, unsure)
    assert (silence.severity < 0.3) == (role == "caller")


@pytest.mark.parametrize("samples", [np.zeros((5 * RATE, 2)), np.zeros(5 * RATE), call([(0.5, question())])])
def test_an_agent_that_never_speaks_is_the_worst_fault(samples):
    write(Path("calls/mute.wav"), samples)
    write(Path("calls/slow.wav"), dialogue(gap_s=12)[0])
    result = secondear.run("calls")
    assert headline(result.summary).startswith("2 of 2 calls had a fault")
    [worst] = result.worst(1)
    assert [(m.kind, m.role, m.severity) for s in worst.measures for m in s.moments] == [
        ("no_reply", "agent", 1)
    ]


def test_tones_and_music_are_named_and_a_hold_is_no_dead_air():
    agent = [(0, tone(TONES["ringback"], 2)), (3, greeting()), (14, melody(10)), (24.5, answer())]
    caller = [(8, tone(TONES["keypad_tone"], 0.1)), (9, question())]
    text = "Good morning, how can I help you today?"
    turns = [{"role": "agent", "text": text, "start_s": 3, "end_s": 3 + seconds(greeting())}]
    scored = run_one(call(caller, agent), {"agent_channel": "right", "turns": turns})
    for kind, span in {"ringback": (0, 2), "keypad_tone": (8, 8.1), "hold_music": (14, 24)}.items():
        assert spans(scored, kind) == [pytest.approx(span, abs=0.1)]
    assert scored.scores["dead_air_s"] == 0
    assert scored.scores["first_word_s"] == pytest.approx(1, abs=0.1)
    assert scored.scores["agent_words_per_minute"] == pytest.approx(8 * 60 / seconds(greeting()), rel=0.05)


@pytest.mark.parametrize(
    ("agent_s", "caller_s", "suspect"), [(1.2, 0, True), (1.2, 1.2, False), (0, 0, False)]
)
def test_a_recorder_that_shifts_one_speaker_is_suspect(agent_s, caller_s, suspect):
    samples, turns = dialogue()
    samples = np.pad(samples, ((0, 2 * RATE), (0, 0)))
    shifted = [
        np.roll(lane, round(by_s * RATE)) for lane, by_s in zip(samples.T, (caller_s, agent_s), strict=True)
    ]
    scored = run_one(np.stack(shifted, axis=1), {"turns": turns})
    assert ("suspect_offset" in scored.review_reasons) == suspect


def test_real_calls_have_the_agent_on_the_left_and_no_overdub(data):
    result = secondear.run(sorted((data / "agent-calls-stereo/calls").glob("*.flac"))[:2], judge="none")
    assert [(agent_channel(scored), scored.scores["overdub_s"]) for scored in result.conversations] == [
        (0, 0)
    ] * 2


def test_a_recorded_notice_in_a_real_mix_is_a_third_voice(data):
    samples, rate_hz = soundfile.read(data / "agent-calls-stereo/calls/call_06.flac")
    soundfile.write("call.wav", samples.sum(axis=1) / 2, rate_hz)
    [scored] = secondear.run("call.wav", judge="none").conversations
    speech = [moment for moment in scored.moments if moment.kind == "speech"]
    assert [(m.role, bool(m.measurements.get("third_voice"))) for m in speech[:2]] == [
        ("agent", True),
        ("agent", False),
    ]
    assert scored.scores["first_word_s"] == pytest.approx(5.5, abs=0.1)
