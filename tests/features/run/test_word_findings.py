"""Getting a turn's second version, and showing what is found in the words."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

import secondear
from secondear.audio.turn_speech import speech_by_turn
from secondear.features.defects.views.review_text import complaint
from secondear.features.run.views.document import conversation_document
from secondear.records.conversation import Conversation, Track, Transcription, Turn
from secondear.records.incidents import find_incidents
from secondear.records.score import Assessment, Moment, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.render.wording import describe
from secondear.text.masking import Masker
from tests.calls import answer, exchange, greeting, question, seconds, write

SPEECH = [
    Moment(kind="speech", role=role, start_s=start_s, end_s=end_s)
    for role, start_s, end_s in (("agent", 0.9, 3), ("caller", 4.2, 5), ("caller", 6, 7), ("agent", 8.5, 11))
]


def starting_at(*starts_s):
    roles = ("agent", "caller", "agent")
    return [Turn(role=role, text="x", start_s=start_s) for role, start_s in zip(roles, starts_s, strict=True)]


def test_starts_in_whole_seconds_place_the_turns_but_late_or_missing_times_do_not():
    assert speech_by_turn(starting_at(0, 4, 8), SPEECH) == {
        0: [(0.9, 3)],
        1: [(4.2, 5), (6, 7)],
        2: [(8.5, 11)],
    }
    assert speech_by_turn(starting_at(3, 7, 11), SPEECH) is None
    assert speech_by_turn(starting_at(None, None, None), SPEECH) is None


def test_a_turn_that_ends_as_it_starts_is_still_heard_whole():
    turns = [replace(turn, end_s=turn.start_s) for turn in starting_at(1, 4.3, 8.6)]
    assert speech_by_turn(turns, SPEECH) == {0: [(0.9, 3)], 1: [(4.2, 5), (6, 7)], 2: [(8.5, 11)]}


@pytest.mark.slow
def test_only_turns_with_a_value_are_heard_again_unless_a_full_transcript_is_asked_for(calls, whisper):
    reply_s = 5.8 + seconds(question())
    turns = [
        {"role": "agent", "text": "room 4417", "start_s": 0.5, "end_s": 0.5 + seconds(greeting())},
        {"role": "caller", "text": "can you help", "start_s": 5, "end_s": reply_s - 0.8},
        {"role": "agent", "text": "of course", "start_s": reply_s, "end_s": reply_s + seconds(answer())},
    ]
    write(calls / "a.wav", exchange()).with_suffix(".json").write_text(json.dumps({"turns": turns}))
    options = {"judge": "none", "transcribe_model": str(whisper)}
    [scored] = secondear.run(calls, **options).conversations
    assert [turn.text for turn in scored.conversation.transcript] == [turn["text"] for turn in turns]
    assert list(scored.conversation.heard_again) == [0]
    assert "calling" in scored.conversation.heard_again[0]
    assert "word_error_rate" not in scored.scores  # no turn of the caller was heard again
    assert secondear.run(calls, **options).reused == 1
    [scored] = secondear.run(calls, full_transcript=True, **options).conversations
    assert "calling" in scored.conversation.transcript[0].text


def test_a_masked_turn_loses_its_second_hearing_even_if_that_fits_no_pattern():
    def turns(*texts):
        return tuple(Turn(role="caller", text=text, start_s=9.0 * n) for n, text in enumerate(texts))

    heard = turns("it is 4111 1111 1111 1112", "room 41")
    call = Conversation(
        id="a",
        source="a",
        turns=turns("it is 4111 1111 1111 1111", "room 14"),
        second_hearing=Transcription(turns=heard, language=None, model="m", recording_hash=None),
    )
    assert Masker(["card_number"], {}).conversation(call).heard_again == {1: "room 41"}


def test_a_disagreement_blames_neither_side_and_plays_its_turn():
    moment = Moment(
        kind="misheard_value",
        turn=1,
        severity=0.5,
        measurements={"disagreement": True, "in_tool_call": True},
        quotes={"said": "MZ30GI", "heard": "MZ30GY"},
    )
    assessment = Assessment(
        source=Source(kind="measure", name="values", fingerprint="f"),
        input_hash="",
        scores=(Score(metric="misheard_values", value=1, moments=(moment,)),),
    )
    call = Conversation(id="a", source="a", turns=tuple(starting_at(0, 4, 8)), tracks=(Track(uri="a.wav"),))
    [incident] = find_incidents(ScoredConversation(conversation=call, assessments=(assessment,)))
    assert incident.span_s == (4, 8)
    assert describe(incident) == (
        "The platform and our transcription disagree on what the caller said. The value went on into a "
        'tool call. We heard "MZ30GI", the platform heard "MZ30GY".'
    )


def test_a_misheard_value_in_a_chat_is_shown_exported_and_reviewed(either_database):
    messages = [
        {"role": "user", "content": "My code is MZ30GY.", "said": "My code is MZ30GI."},
        {"role": "assistant", "content": "Thank you."},
    ]
    Path("chats.jsonl").write_text(json.dumps({"id": "chat", "messages": messages}))
    result = secondear.run("chats.jsonl")
    [scored] = result.conversations
    [incident] = conversation_document(scored, result.verdicts)["incidents"]
    assert (incident["turn"], incident["quotes"]) == (0, {"said": "MZ30GI", "heard": "MZ30GY"})
    secondear.export("moments.csv", table="moments")
    [row] = csv.DictReader(Path("moments.csv").read_text("utf-8-sig").splitlines())
    assert row["quote.heard"] == "MZ30GY"
    [item] = secondear.review().items
    assert complaint(item).endswith('Said "MZ30GI", heard "MZ30GY".')
    secondear.close_review("chat", "false_alarm")
    queue = secondear.review()
    assert (queue.waiting, queue.screens[0].screen, queue.screens[0].confirmed) == (0, "misheard_value", 0)


def test_voicemail_waits_in_the_queue_but_needs_nobody():
    messages = [
        {"role": "user", "content": "I am not available right now. Please leave a message after the tone."},
        {"role": "assistant", "content": "Hello, this is the clinic."},
    ]
    Path("chats.jsonl").write_text(json.dumps({"id": "chat", "messages": messages}))
    assert secondear.run("chats.jsonl").summary.needs_review == 0
    assert [item.cause for item in secondear.review().items] == ["voicemail"]
    secondear.close_review("chat", "confirmed")
    assert secondear.review().waiting == 0
