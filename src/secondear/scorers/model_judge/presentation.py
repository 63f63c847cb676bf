"""How a conversation is put before a judge. It gets no id, version, score or screen's finding."""

import io
import json
from collections.abc import Iterator
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
import soundfile

from secondear.audio.identity import require_unchanged
from secondear.audio.mp3 import to_mp3
from secondear.audio.planting.harmless import harmlessly_changed
from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined
from secondear.audio.stream import Samples
from secondear.llm.prompt import Audio
from secondear.records.conversation import Conversation, Role
from secondear.records.recipe import Presentation
from secondear.records.rubric import Rubric
from secondear.records.scored import ScoredConversation
from secondear.scorers.model_judge.context import shown_attributes

# In mono, either comes to 16 MB as base64, inside the 20 MB that every provider takes.
_LOSSLESS_S = 6 * 60
_LONGEST_PART_S = 25 * 60
_MP3_BITS_PER_S = 64_000
_CUT_SEARCH_S = 30

AUDIO_NOTES = {
    "mix": "The audio holds both speakers on one channel. Tell them apart by what they say.",
    "timeline": "The audio holds both speakers on one channel. Any speaker timeline was measured from it.",
    "agent": "The audio holds only the agent. It is silent while the caller speaks, which is no fault.",
    "stereo": "The audio is in stereo, with the caller on the left channel and the agent on the right.",
}
_LANES: dict[Presentation, tuple[Role | None, ...]] = {
    "mix": (None,),
    "timeline": (None,),
    "agent": ("agent",),
    "stereo": ("caller", "agent"),
}


def longest_request_s(presentation: Presentation) -> float:
    return _LONGEST_PART_S / len(_LANES[presentation])


def parts_of(
    scored: ScoredConversation, presentation: Presentation, longest_part_s: float | None
) -> list[Span]:
    """The whole call, or for a long one, about equal parts that are cut in pauses and leave nothing out."""
    duration_s = scored.duration_s or 0
    longest_s = longest_request_s(presentation)
    if longest_part_s and longest_part_s < longest_s:
        longest_s = longest_part_s
        if duration_s <= longest_s:
            return [(0.0, duration_s)]
    search_s = min(_CUT_SEARCH_S, longest_s / 8)
    count = ceil(duration_s / (longest_s - 2 * search_s)) or 1
    speech = joined((m.span_s for m in scored.moments if m.kind == "speech"), 0.0) if count > 1 else []
    pauses = [(after[0] - before[1], (before[1] + after[0]) / 2) for before, after in pairwise(speech)]
    cuts_s = []
    for number in range(1, count):
        aim_s = duration_s * number / count
        near = [(length_s, middle_s) for length_s, middle_s in pauses if abs(middle_s - aim_s) <= search_s]
        cuts_s.append(round(max(near)[1] if near else aim_s, 2))
    return list(pairwise([0.0, *cuts_s, duration_s]))


def material(
    scored: ScoredConversation, rubric: Rubric, presentation: Presentation, span_s: Span | None
) -> str:
    """All that is shown as text. As JSON, nothing said in the call can pose as our own words."""
    conversation = scored.conversation
    shown: dict[str, Any] = {}
    if "goal" in rubric.sees:
        shown["caller_goal"] = conversation.attributes.get("goal")
    if rubric.attributes:
        shown["attributes"] = shown_attributes(conversation, rubric)
    if span_s:
        start_s, end_s = span_s
        shown["audio_length_s"] = round(end_s - start_s, 1)
        if span_s != (0, scored.duration_s):
            shown["part_of_a_longer_call"] = {"starts_at_s": start_s, "whole_length_s": scored.duration_s}
        if presentation == "timeline" and scored.layout == "split":
            shown["speaker_timeline"] = [
                f"{max(0, m.span_s[0] - start_s):.1f}-{min(m.span_s[1], end_s) - start_s:.1f} {m.role}"
                for m in scored.moments
                if m.kind == "speech" and m.span_s[1] > start_s and m.span_s[0] < end_s
            ]
    if rubric.sees & {"transcript", "tool_calls", "system_prompt"}:
        shown["turns"] = list(shown_turns(conversation, rubric))
    return json.dumps(shown, ensure_ascii=False)


def audio_of(
    conversation: Conversation,
    presentation: Presentation,
    span_s: Span,
    harmless_change: bool = False,
    beside_s: float = 0.0,
) -> Audio:
    """`beside_s` is the length of any other audio that has to fit in the same request."""
    require_unchanged(conversation)
    roles = _LANES[presentation]
    blocks: list[Samples] = []  # each has a row for each channel
    for window in Recording(conversation.tracks).windows():
        blocks.append(np.stack([window.cut(window.lane(role), *span_s) for role in roles]))
        if window.end_s >= span_s[1]:
            break
    if harmless_change:
        blocks = [np.stack([harmlessly_changed(lane, window.rate_hz) for lane in np.hstack(blocks)])]
    # Two voices can add up to more than full scale, and we must not add clipping of our own.
    peak = max(1.0, *(float(np.abs(block).max(initial=0)) for block in blocks))
    if (span_s[1] - span_s[0] + beside_s) * len(roles) > _LOSSLESS_S:
        layout = "stereo" if presentation == "stereo" else "mono"
        mp3 = to_mp3((block / peak for block in blocks), window.rate_hz, _MP3_BITS_PER_S * len(roles), layout)
        return Audio(data=mp3, format="mp3")
    wav = io.BytesIO()
    soundfile.write(wav, np.hstack(blocks).T / peak, window.rate_hz, "PCM_16", format="WAV")
    return Audio(data=wav.getvalue(), format="wav")


def shown_turns(conversation: Conversation, rubric: Rubric) -> Iterator[dict[str, Any]]:
    for number, turn in enumerate(conversation.transcript):
        needs = {"tool": "tool_calls", "system": "system_prompt"}.get(turn.role or "", "transcript")
        shown: dict[str, Any] = {"text": turn.text} if turn.text and needs in rubric.sees else {}
        if "tool_calls" in rubric.sees:
            if turn.tool_calls:
                shown["tool_calls"] = [vars(call) for call in turn.tool_calls]
            if turn.tool_call_id:
                shown["answers_call"] = turn.tool_call_id
        if shown:
            yield {"turn": number, "role": turn.role or "unknown", **shown}
