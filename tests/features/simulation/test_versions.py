"""Both versions of a simulated call's turns, from what each protocol reports."""

import json

import pytest

from secondear.features.simulation.voice.line import CallContext
from secondear.features.simulation.voice.pipecat import PipecatLine, _frame_type
from secondear.features.simulation.voice.playback import Cut, Playback
from secondear.features.simulation.voice.vapi import VapiLine
from secondear.features.simulation.voice.versions import with_reported_words
from secondear.records.conversation import Turn
from secondear.runtime.tasks import run_to_end


def by_vapi(text, is_callers, is_final=True):
    if not is_callers:
        return json.dumps({"type": "voice-input", "input": text})
    kind = "final" if is_final else "partial"
    return json.dumps({"type": "transcript", "role": "user", "transcriptType": kind, "transcript": text})


def by_pipecat(text, is_callers, is_final=True):
    kind = "user-transcription" if is_callers else "bot-tts-text"
    report = {"label": "rtvi-ai", "type": kind, "data": {"text": text, "final": is_final}}
    return _frame_type()(message={"data": json.dumps(report)}).SerializeToString()


@pytest.mark.parametrize(("line_type", "message"), [(VapiLine, by_vapi), (PipecatLine, by_pipecat)])
def test_the_script_is_what_was_said_and_the_report_is_what_was_heard(line_type, message):
    times_s = iter([2.0, 3.4, 3.8, 9.5])
    playback = Playback(cuts=[Cut(11, 2)])
    context = CallContext(
        session="s",
        instructions="",
        tools=(),
        use_tool=None,
        now_s=times_s.__next__,
        playback=playback,
        make_sound=None,
    )
    line = line_type("", context)
    for report in (
        ("Or", True, False),
        ("Order", True),
        ("4103.", True),
        ("That is $15.", False),
        ("It ships on the third of May.", False),
    ):
        run_to_end(line.take(message(*report)))
    turns = [
        Turn(role="caller", text="Order 4102.", start_s=1, end_s=3),
        Turn(role="agent", text="That is $50.", start_s=4, end_s=6),
        Turn(role="caller", text="Okay.", start_s=8, end_s=9),
        Turn(role="agent", text="It ships", start_s=10, end_s=11),
    ]
    assert [(turn.text, turn.said) for turn in with_reported_words(turns, context, 12)] == [
        ("Order 4103.", "Order 4102."),
        ("That is $15.", None),
        ("Okay.", None),
        ("It ships", None),
    ]
