"""Sets of challenges, as JSON Lines and as Parquet."""

import io
import math
from pathlib import Path

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from secondear.formats.challenges.reader import ChallengeSet
from secondear.formats.challenges.writer import write_set
from secondear.records.challenge import AXES, Challenge, ChallengeTurn
from secondear.records.conversation import Failure
from tests.properties.damage import (
    as_json,
    assert_sound,
    damaged_json,
    or_a_clear_error,
    saved,
    seeded,
    spliced,
    words,
)
from tests.properties.documents import MESSAGES

SPOKEN = {
    "id": "a",
    "axis": "VOICE_EDITING",
    "user_turn_1_transcript": "One",
    "user_turn_1_audio": {"bytes": "UklGRg==", "path": "one.wav"},
    "assistant_turn_1_transcript": "Two",
    "user_turn_2_transcript": "Three",
    "assistant_turn_2_transcript": "Four",
    "user_turn_3_transcript": "Five",
    "rubric": '["Is kind"]',
    "tags": ["short"],
}
WRITTEN = {"QUESTION_ID": "b", "CONVERSATION": MESSAGES, "TARGET_QUESTION": "Kind?", "PASS_CRITERIA": "YES"}


def as_parquet(row):
    parquet.write_table(pyarrow.Table.from_pylist([row]), file := io.BytesIO(), compression="none")
    return file.getvalue()


def read(data, with_audio=True):
    return list(ChallengeSet(saved("set", data)).read(with_audio))


def check_set(data):
    with or_a_clear_error():
        for item in read(data):
            assert_sound(Exception(item.error) if isinstance(item, Failure) else item)
            assert isinstance(item, Failure) or (item.criteria and item.turns[-1].role == "caller")


@seeded(150)
@given(damaged_json(SPOKEN) | damaged_json(WRITTEN) | spliced(as_parquet(SPOKEN)))
def test_a_damaged_set_gives_challenges_or_clear_errors(data):
    check_set(data)


caller_turns = st.builds(
    ChallengeTurn, role=st.just("caller"), text=words, audio=st.none() | st.binary(min_size=1)
)
exchanges = st.tuples(caller_turns) | st.tuples(
    st.builds(ChallengeTurn, role=st.just("agent"), text=words), caller_turns
)


@pytest.mark.parametrize("name", ["set.jsonl", "set.parquet"])
@seeded(20)
@given(
    st.builds(
        Challenge,
        id=words,
        axis=st.sampled_from(list(AXES)),
        turns=st.lists(exchanges, min_size=1, max_size=10).map(lambda parts: sum(parts, ())),
        criteria=st.tuples(words, words),
        tags=st.none() | st.tuples() | st.tuples(words),
    )
)
def test_a_challenge_comes_back_as_it_was_written(name, challenge):
    write_set(lambda: [challenge], Path(name))
    assert list(ChallengeSet(name).read(with_audio=True)) == [challenge]


def without(*columns):
    return {name: value for name, value in SPOKEN.items() if name not in columns}


@pytest.mark.parametrize("write", [as_json, as_parquet])
@pytest.mark.parametrize("with_audio", [False, True])
@pytest.mark.parametrize("column", ["user_turn_1_transcript", "user_turn_2_transcript"])
def test_a_user_turn_without_words_is_an_error_when_others_follow(column, with_audio, write):
    for row in (without(column), *(SPOKEN | {column: blank} for blank in (None, "", " ", math.nan))):
        [failure] = read(write(row), with_audio)
        assert f'"{column}" is empty' in failure.error


def test_a_reply_or_a_recording_shows_that_the_last_user_turn_is_missing():
    for sign in ({"assistant_turn_3_transcript": "Six"}, {"user_turn_3_audio": "five.wav"}):
        [failure] = read(as_json(without("user_turn_3_transcript") | sign), with_audio=False)
        assert '"user_turn_3_transcript" is empty' in failure.error


def test_a_reply_may_be_missing_and_the_last_columns_blank():
    blanks = {"user_turn_4_transcript": math.nan, "user_turn_4_audio": {"bytes": None, "path": None}}
    [challenge] = read(as_json(without("assistant_turn_1_transcript") | blanks))
    assert [turn.text for turn in challenge.turns] == ["One", "Three", "Four", "Five"]


def test_two_replies_in_a_row_are_both_written():
    said = [("user", "One"), ("assistant", "Two"), ("assistant", "Three"), ("user", "Four")]
    challenges = read(
        as_json(WRITTEN | {"CONVERSATION": [{"role": role, "content": text} for role, text in said]})
    )
    write_set(lambda: challenges, Path("set.jsonl"))
    [challenge] = ChallengeSet("set.jsonl").read(with_audio=False)
    assert [turn.text for turn in challenge.turns] == ["One", "Two\nThree", "Four"]
