"""Options, WAV headers and judges' answers."""

import io
import json
import random
import wave
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import example, given
from hypothesis import strategies as st

from secondear.audio.wav_header import stated_length
from secondear.features.simulation.voice.events import KINDS, EventPlan
from secondear.records.reply import Reply, Usage
from secondear.records.rubric import Rubric
from secondear.records.selection import Condition, Selection
from secondear.scorers.model_judge.answers import Unusable, read_answer
from tests.properties.damage import (
    ODD_TEXTS,
    assert_sound,
    damaged_json,
    or_a_clear_error,
    seeded,
    spliced,
    words,
)

ZONE = ZoneInfo("Asia/Tokyo")
RUBRIC = Rubric(
    name="r",
    sees={"audio"},
    dimensions=[{"name": "tone", "question": "Kind?", "anchors": {"1": "No", "2": "Yes"}}],
)
ANSWER = {"tone": {"reason": "Kind", "moments": [{"turn": 1}, {"start_s": 1, "end_s": 2}], "score": 2}}


def typed(*valid):
    garbled = st.one_of(spliced(text.encode()) for text in valid).map(
        lambda data: data.decode(errors="replace")
    )
    return garbled | st.sampled_from([*valid, *ODD_TEXTS])


@seeded(150)
@given(
    typed("gap_s>=1.5", "Agent Version!=v2"),
    st.text() | st.integers() | st.floats() | st.booleans() | st.just(10**400),
)
@example("id=\udcff", "a")
def test_any_condition_can_be_tested_or_gives_a_clear_error(text, value):
    with or_a_clear_error():
        condition = Condition.parse(text)
        assert condition.key
        assert_sound(condition)
        assert condition.holds({condition.key: value}) in (True, False)
        assert not condition.holds({})


@seeded(60)
@given(words, st.integers(-(10**9), 10**9), st.integers(-(10**9), 10**9))
def test_a_condition_compares_as_python_does(key, actual, wanted):
    truths = {"=": actual == wanted, "!=": actual != wanted, "<": actual < wanted, ">=": actual >= wanted}
    for value in (actual, str(actual)):
        assert {
            sign: Condition.parse(f"{key} {sign} {wanted}").holds({key: value}) for sign in truths
        } == truths


@seeded(100)
@given(typed("2026-03-31", "2026-03-31T14:05+02:00", "7d"))
@example("\udcff")
@example("0001-01-01")
@example("9999-12-31T23:59:59-23:00")
def test_any_dates_give_a_range_or_a_clear_error(text):
    for ends in ((text, None), (None, text)):
        with or_a_clear_error():
            assert_sound(Selection.parse((), *ends, ZONE))


@seeded(30)
@given(st.datetimes(datetime(1970, 1, 1), datetime(2100, 1, 1), timezones=st.just(ZONE)))
def test_a_range_of_one_day_holds_that_day_alone(moment):
    day = Selection.parse((), str(moment.date()), str(moment.date()), ZONE)
    matches = [day.matches({}, (moment + timedelta(days)).astimezone(UTC)) for days in (-1, 0, 1)]
    assert matches == [False, True, False]


@seeded(80)
@given(st.lists(typed("barge-in=0.3", "none"), max_size=2), st.lists(typed("2:pause"), max_size=2))
def test_any_events_give_a_plan_or_a_clear_error(rates, cues):
    with or_a_clear_error():
        plan = EventPlan.parse(rates, cues)
        assert all(0 <= rate <= 1 for rate in plan.rates.values())
        assert {*plan.rates, *plan.at(2, random.Random(0))} <= set(KINDS)


@seeded(30)
@given(
    st.dictionaries(st.sampled_from(KINDS), st.integers(0, 100).map(lambda share: share / 100), min_size=1),
    st.lists(st.tuples(st.integers(1, 9999), st.sampled_from(KINDS))),
)
def test_a_plan_comes_back_as_it_was_written(rates, cues):
    written_rates = [f"{kind}={rate}" for kind, rate in rates.items()]
    written_cues = [f"{turn}:{kind}" for turn, kind in cues]
    assert EventPlan.parse(written_rates, written_cues) == EventPlan(rates, cues)


def wav(frames, channels=1, width=2):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((channels, width, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(frames * channels * width))
    return file.getvalue()


def length_of(data):
    return stated_length(io.BytesIO(data), len(data))


@seeded(200)
@given(spliced(wav(4)) | st.binary().map(b"RIFF\0\0\0\0WAVE".__add__))
def test_any_wav_header_gets_a_verdict_or_a_clear_error(data):
    with or_a_clear_error():
        assert length_of(data) in ("right", "unknown", "too_long")


@seeded(50)
@given(st.integers(2, 500), st.integers(1, 8), st.integers(1, 4))
def test_a_wav_is_right_until_it_is_cut_or_grows(frames, channels, width):
    data = wav(frames, channels, width)
    assert [length_of(file) for file in (data, data[:-2], data + bytes(2000))] == [
        "right",
        "too_long",
        "unknown",
    ]


def scores_in(text):
    reply = Reply(text=text, raw="", finish=None, served_model=None, usage=Usage())
    return read_answer(reply, RUBRIC, (10, 20), turns=3)


def check_answer(data):
    with or_a_clear_error(Unusable):
        [score] = scores_in(data.decode(errors="replace"))
        assert_sound(score)
        assert score.value in ((1, 2) if score.status == "scored" else (None,))
        for moment in score.moments:
            assert moment.turn in range(3) or 10 <= moment.start_s <= moment.end_s <= 20


@seeded(150)
@given(damaged_json(ANSWER))
def test_any_reply_gives_a_score_on_the_scale_or_is_unusable(data):
    check_answer(data)


@seeded(30)
@given(
    words, st.sampled_from([1, 2]), st.sampled_from(["%s", "```json\n%s\n```", "<think>{}</think>So: %s."])
)
def test_an_answer_comes_back_from_any_wrapping(reason, value, wrapping):
    [score] = scores_in(wrapping % json.dumps({"tone": {"reason": reason, "score": value}}))
    assert (score.reason, score.value) == (reason, value)
