"""Misheard and misspoken values, from the file to the finding."""

import json
from pathlib import Path

import secondear
from secondear.audio.recording import Recording
from secondear.records.conversation import Conversation, Transcription, Turn, Word
from secondear.records.scored import ScoredConversation
from secondear.scorers.misheard import MisheardValues
from secondear.scorers.scorer import Subject


def run(folder: Path, *messages, **options):
    path = folder / "chats.jsonl"
    path.write_text(json.dumps({"id": "a", "messages": messages}))
    [scored] = secondear.run(path, judge="none", workspace=folder / "space", **options).conversations
    return scored


def caller(heard, said=None):
    return {"role": "user", "content": heard, "said": said}


def lookup(code, **rest):
    call = {"id": "1", "function": {"name": "find", "arguments": json.dumps({"code": code})}}
    return {"role": "assistant", "content": "One moment.", "tool_calls": [call], **rest}


def findings(scored):
    return [m for score in scored.measures for m in score.moments if m.kind.startswith("mis")]


def test_values_with_consequences_rank_first(tmp_path):
    scored = run(
        tmp_path,
        caller("It is MZ30GY, for the 8:55 a.m.", "It is M Z three zero G I, for the eight fifty five a m"),
        lookup("MZ30GY"),
        caller("I paid $50.", "I paid fifteen dollars."),
        {"role": "assistant", "content": "You paid $50?"},
        caller("No, less. It was on Thursday.", "No, less. It was on Tuesday."),
        {"role": "assistant", "content": "Gate 14, at 3 pm.", "said": "Gate forty, at three p m."},
    )
    assert [(m.turn, m.quotes, m.measurements, m.severity) for m in findings(scored)] == [
        (0, {"said": "M Z three zero G I", "heard": "MZ30GY"}, {"in_tool_call": True}, 0.9),
        (2, {"said": "fifteen dollars", "heard": "$50"}, {"corrected": True}, 0.7),
        (4, {"said": "Tuesday", "heard": "Thursday"}, {}, 0.4),
        (5, {"meant": "14", "heard": "forty"}, {}, 0.4),
    ]
    assert (scored.scores["misheard_values"], scored.scores["misspoken_values"]) == (3, 1)
    assert scored.scores["word_error_rate"] == round(3 / 15, 4)


def test_a_changed_second_version_is_scored_again_under_the_same_key(tmp_path):
    plain = run(tmp_path, caller("Room 15"), lookup("15"))
    wrong = run(tmp_path, caller("Room 15", "Room fifty"), lookup("15", said="One moment."))
    right = run(tmp_path, caller("Room 15", "Room fifteen"), lookup("15"))
    gone = run(tmp_path, caller("Room 15"), lookup("15"))
    runs = (plain, wrong, right, gone)
    assert [scored.scores.get("misheard_values") for scored in runs] == [None, 1, 0, None]
    assert len({scored.conversation.key for scored in runs}) == 1


def test_a_masked_value_is_in_no_finding_and_no_second_version(tmp_path):
    scored = run(
        tmp_path,
        caller("Call 555 213, room 15", "Call five five five two one three seven seven nine zero, room 15"),
        caller("It is jo@gmail.com", "It is joe at gmail dot com"),
        caller("Policy AB1234 for the price of $50", "Policy A B one two three four for the price of $15"),
        mask=["all", r"[A-Z]{2}\d{4}"],
    )
    assert [m.quotes for m in findings(scored)] == [{"said": "$15", "heard": "$50"}]
    said = " ".join(turn.said for turn in scored.conversation.turns)
    assert not any(secret in said for secret in ("five", "gmail", "three"))


def test_our_transcription_is_aligned_by_its_words_and_only_disagrees():
    words = [Word(text=w, start_s=9 + n, end_s=10 + n) for n, w in enumerate(["the", "code", "is", "MZ30GI"])]
    ours = (
        Turn(role="caller", text="Hello, I need", start_s=0, end_s=1),
        Turn(role="caller", text="two seats.", start_s=2, end_s=3),
        Turn(role="caller", text="Well, I never.", start_s=5, end_s=6),
        Turn(role="caller", text="the code is MZ30GI", start_s=9, end_s=13, words=tuple(words)),
    )
    conversation = Conversation(
        id="a",
        source="a",
        turns=(
            Turn(role="caller", text="Hello I need 2 seats"),
            Turn(role="caller", text="The code is MZ30GY"),
        ),
        transcription=Transcription(turns=ours, language="en", model="m", recording_hash=None),
    )
    subject = Subject(scored=ScoredConversation(conversation=conversation), recording=Recording(()))
    [moment] = MisheardValues(()).assess(subject, "").scores[0].moments
    assert (moment.turn, moment.span_s, moment.measurements) == (3, (12, 13), {"disagreement": True})
    assert moment.quotes == {"said": "MZ30GI", "heard": "MZ30GY"}


def test_a_stated_version_is_compared_even_if_our_transcription_heard_nothing():
    conversation = Conversation(
        id="a",
        source="a",
        turns=(Turn(role="caller", text="Room 15", said="Room fifty"),),
        transcription=Transcription(turns=(), language=None, model="m", recording_hash=None),
    )
    subject = Subject(scored=ScoredConversation(conversation=conversation), recording=Recording(()))
    [moment] = MisheardValues(()).assess(subject, "").scores[0].moments
    assert (moment.turn, moment.quotes) == (None, {"said": "fifty", "heard": "15"})
