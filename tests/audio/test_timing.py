import numpy as np
import pytest

from benchmarks import corpus, timing
from secondear.records.incidents import find_incidents
from tests.calls import (
    RATE,
    answer,
    call,
    exchange,
    greeting,
    measure,
    moments,
    monologue,
    okay,
    question,
    seconds,
    write,
)


@pytest.fixture
def measured(tmp_path):
    return lambda samples, name="x.wav", **options: measure(write(tmp_path / name, samples, **options))


def kinds(scored):
    return [moment.kind for moment in scored.moments if moment.kind != "speech"]


@pytest.mark.parametrize("gap_s", [0.2, 0.8, 2.9])
@pytest.mark.parametrize("condition", ["clean", "noise", "echo", "quiet"])
def test_a_known_gap_is_measured_without_padding(measured, gap_s, condition):
    samples = {
        "clean": lambda x: x,
        "noise": lambda x: corpus.with_noise(x, np.random.default_rng(0)),
        "echo": lambda x: corpus.with_echo(x, delay=RATE // 4),
        "quiet": lambda x: x / 20,
    }[condition](exchange(gap_s))
    scored = measured(samples)
    assert kinds(scored) == ["response_gap"]
    assert scored.scores["response_gap_p50_s"] == pytest.approx(gap_s, abs=0.05)


def test_dead_air_is_the_silence_between_speech_not_around_it(measured):
    scored = measured(np.pad(exchange(4.0), ((5 * RATE, 5 * RATE), (0, 0))))
    [silence] = moments(scored, "dead_air")
    assert (silence.role, silence.duration_s) == ("agent", pytest.approx(4.0, abs=0.05))


def test_a_barge_in_records_how_soon_the_agent_stopped(measured):
    scored = measured(call([(2, question())], [(0.5, monologue()[: round(2.1 * RATE)]), (7, answer())]))
    assert kinds(scored) == ["barge_in", "response_gap"]
    assert scored.scores["time_to_yield_p50_s"] == pytest.approx(0.6, abs=0.2)


def test_an_ignored_barge_in_has_no_time_to_yield(measured):
    scored = measured(call([(2, question())], [(0.5, monologue())]))
    assert scored.scores["ignored_barge_ins"] == 1
    assert "time_to_yield_p50_s" not in scored.scores


def test_an_acknowledgement_is_no_barge_in(measured):
    scored = measured(call([(2, okay())], [(0.5, monologue())]))
    assert kinds(scored) == ["backchannel"]
    assert scored.scores["false_stops"] == 0


def test_stopping_for_an_acknowledgement_is_a_false_stop(measured):
    scored = measured(call([(2, okay())], [(0.5, monologue()[: round(1.9 * RATE)]), (4.5, answer())]))
    assert kinds(scored) == ["backchannel"]
    assert scored.scores["false_stops"] == 1


def test_a_quick_yes_over_the_end_of_a_question_is_an_answer(measured):
    yes_s = 0.5 + seconds(greeting()) - 0.15
    scored = measured(call([(yes_s, okay())], [(0.5, greeting()), (yes_s + seconds(okay()) + 2, answer())]))
    assert scored.scores["false_stops"] == 0
    assert scored.scores["response_gap_p50_s"] == pytest.approx(2, abs=0.05)


def test_a_word_repeated_over_the_agent_is_a_barge_in(measured):
    scored = measured(call([(2 + n, okay()) for n in range(4)], [(0.5, monologue())]))
    assert scored.scores["ignored_barge_ins"] == 1


def test_a_caller_left_without_an_answer_is_an_incident(measured):
    never = measured(call([(5, question())], [(0.5, greeting())], tail_s=20))
    prompts = [(5, question()), *((7.5 + seconds(question()) + 3 * n, okay()) for n in range(4))]
    late = measured(call(prompts, [(0.5, greeting()), (prompts[-1][0] + 1.5, answer())]))
    for scored in (never, late):
        assert [incident.cause.kind for incident in find_incidents(scored)] == ["no_reply"]
    assert measured(exchange()).scores["unanswered_s"] == 0


def test_starting_before_the_caller_ends_is_talk_over_and_no_gap(measured):
    scored = measured(exchange(gap_s=-1.0))
    assert kinds(scored) == ["talk_over"]
    assert scored.scores["talk_over_s"] == pytest.approx(1.0, abs=0.1)


@pytest.mark.parametrize("delay_s", [0, 0.12, 0.5])
def test_the_agents_echo_is_not_the_caller(measured, delay_s):
    scored = measured(corpus.with_echo(call(agent=[(0.5, monologue())]), round(delay_s * RATE)))
    assert {moment.role for moment in moments(scored, "speech")} == {"agent"}
    assert "barge_ins" not in scored.scores


def test_tones_noise_and_music_are_not_speech(measured):
    t = np.arange(4 * RATE) / RATE
    pitch = np.repeat([262, 330, 392, 330, 294, 349, 440, 262], RATE // 2)
    sounds = {
        "keys": (np.sin(2 * np.pi * 770 * t) + np.sin(2 * np.pi * 1336 * t)) * (t % 0.4 < 0.2),
        "noise": np.random.default_rng(0).normal(size=len(t)),
        "music": sum(np.sin(2 * np.pi * k * pitch * t) / k for k in (1, 1.5, 2, 3)) * np.exp(-3 * (t % 0.5)),
    }
    for name, sound in sounds.items():
        samples = exchange(5.0)
        samples[round((5.5 + seconds(question())) * RATE) :][: len(t), 1] += sound * 0.05 / sound.std()
        speech = [m.span_s for m in moments(measured(samples), "speech") if m.role == "agent"]
        assert min(start_s for start_s, _ in speech if start_s > 5) == pytest.approx(
            10 + seconds(question()), abs=0.05
        ), name


@pytest.mark.parametrize(
    ("name", "mixing"),
    [
        ("same.wav", [[1, 1], [1, 1]]),
        ("same.mp3", [[1, 1], [1, 1]]),
        ("panned.wav", [[0.7, 0.3], [0.3, 0.7]]),
        ("inverted.wav", [[1, -1], [1, -1]]),
        ("uneven.wav", [[1, 0.2], [1, 0.2]]),
        ("mix-and-agent.wav", [[1, 0], [1, 1]]),
        ("mono.wav", [[1], [1]]),
    ],
)
def test_both_voices_on_both_channels_is_mixed_and_the_rest_still_runs(measured, name, mixing):
    scored = measured(exchange(4.0) @ np.array(mixing), name)
    assert scored.layout == "mixed"
    assert kinds(scored) == ["dead_air", "response_gap"]
    assert scored.scores["response_gap_p50_s"] == pytest.approx(4, abs=0.05)
    assert "talk_overs" not in scored.scores


def test_silence_has_no_figures_rather_than_zeros(measured):
    assert measured(np.zeros((3 * RATE, 2))).scores == {"duration_s": 3, "speech_s": 0, "unanswered_s": 3}


def test_loudness_and_talk_ratio_follow_the_signal(measured):
    usual, louder = measured(exchange()), measured(exchange() * [1, 2])
    assert usual.scores["agent_loudness_lufs"] == pytest.approx(-26, abs=1.5)
    assert louder.scores["agent_loudness_lufs"] - usual.scores["agent_loudness_lufs"] == pytest.approx(
        6, abs=0.2
    )
    agent_s = seconds(greeting()) + seconds(answer())
    assert usual.scores["agent_talk_ratio"] == pytest.approx(
        agent_s / (agent_s + seconds(question())), abs=0.04
    )


def test_real_calls_match_their_reference_gaps(data):
    errors_s = timing.gap_errors_s(timing.measure(data / "harper-valley/calls"), corpus.reference_gaps())
    assert len(errors_s) == 29
    assert np.isfinite(errors_s).mean() >= 0.85
    assert np.median(errors_s) <= 0.08


def test_real_barge_ins_and_backchannels_are_told_apart(data):
    assert np.mean(timing.events_told_apart("ami") + timing.events_told_apart("vapi")) >= 0.85
