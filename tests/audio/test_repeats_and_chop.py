"""Stutter, chop and a second voice, and what happens to a screen that is switched off or proves wrong."""

from pathlib import Path

import numpy as np
import pytest

import secondear
from benchmarks.corpus import studio_utterances
from secondear.records.errors import InputError
from tests.calls import (
    RATE,
    answer,
    call,
    command,
    exchange,
    measure,
    moments,
    okay,
    question,
    write,
)


def loudest(samples, length):
    return int(np.convolve(np.square(samples), np.ones(length), "valid").argmax())


def stuttering(piece_s=0.08, copies=3):
    reply = answer().copy()
    length = round(piece_s * RATE)
    end = loudest(reply, length) + length
    return np.concatenate([reply[:end], np.tile(reply[end - length : end], copies), reply[end:]])


@pytest.mark.parametrize(("piece_s", "copies"), [(0.02, 8), (0.06, 3), (0.15, 1), (0.3, 2), (0.1, 12)])
def test_a_stutter_is_an_overdub(piece_s, copies):
    [stutter] = moments(measure(write(Path("a.wav"), exchange(reply=stuttering(piece_s, copies)))), "overdub")
    assert stutter.duration_s == pytest.approx(piece_s * (copies + 1), abs=0.03)


def test_a_word_said_twice_with_one_waveform_is_no_overdub():
    pause = np.zeros(RATE // 10)
    reply = np.concatenate([okay(), pause, okay(), pause, answer(), pause, answer()])
    assert not moments(measure(write(Path("a.wav"), exchange(reply=reply))), "overdub")


@pytest.mark.parametrize("kind", ["repeated", "deleted"])
def test_chop_is_a_dropout(data, kind):
    packets = list(np.concatenate(studio_utterances())[: 6 * RATE].reshape(-1, 480))
    for number in range(len(packets) - 1, 0, -6):
        packets[number] = packets[number - 1] if kind == "repeated" else []
    dropouts = moments(measure(write(Path("a.wav"), exchange(reply=np.concatenate(packets)))), "dropout")
    assert {dropout.measurements.get(kind) for dropout in dropouts} == {True}


def test_a_second_voice_is_noise():
    samples = call([(1, question())], [(5 + 4.5 * n, answer()[: 2 * RATE]) for n in range(3)], tail_s=3)
    samples[:, 1] += np.resize(question(), len(samples)) * 10 ** (-15 / 20)
    [noise] = moments(measure(write(Path("a.wav"), samples)), "noise")
    assert (noise.role, noise.measurements["second_voice"]) == ("agent", True)
    assert noise.measurements["snr_db"] == pytest.approx(15, abs=5)


def test_clarity_falls_with_what_the_screens_find():
    chopped = answer() * (np.arange(len(answer())) % 3200 > 800)
    write(Path("calls/clean.wav"), exchange())
    write(Path("calls/chopped.wav"), exchange(reply=chopped))
    scores = {scored.id: scored.judgements[0].scores[0] for scored in secondear.run("calls").conversations}
    assert scores["chopped"].value < scores["clean"].value - 0.5
    assert "for dropouts in" in scores["chopped"].reason


def test_a_screen_that_is_switched_off_gives_no_figure():
    write(Path("calls/a.wav"), exchange(reply=stuttering()))
    assert secondear.run("calls", judge="none").summary.needs_review == 1
    Path("secondear.toml").write_text('[screens]\noff = ["overdub"]')
    [scored] = secondear.run("calls", judge="none").conversations
    assert not scored.needs_review and "overdub_s" not in scored.scores
    Path("secondear.toml").write_text('[screens]\noff = ["overdubs"]')
    with pytest.raises(InputError, match='"overdubs" is not a screen'):
        secondear.run("calls")


def test_a_screen_that_reviewers_find_mostly_wrong_stops_queueing_calls():
    for number in range(12):
        write(Path(f"calls/{number}.wav"), exchange(0.5 + number / 20, stuttering()))
    secondear.run("calls", judge="none")
    for number in range(9):
        secondear.close_review(str(number), "false_alarm" if number else "confirmed")
    assert secondear.review().waiting == 3
    secondear.close_review("9", "false_alarm")
    assert secondear.review().waiting == 0
    printed = " ".join(command("review").stdout.split())
    assert "Overdub: confirmed 1 of 10" in printed and "no longer sends any to review" in printed
    Path("secondear.toml").write_text("[review]\nskip_wrong_screens = false")
    assert secondear.review().waiting == 2
