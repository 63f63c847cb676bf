"""Long silences and whose they are, and callers who are left without an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from secondear.audio.dialogue import HELD_PAUSE_S, Dialogue, moment_of, ramp
from secondear.audio.spans import Span, joined, overlap_s
from secondear.audio.timeline import Timeline
from secondear.records.conversation import Role
from secondear.records.meaning import Meaning
from secondear.records.score import Moment
from secondear.records.settings import Timing

_LEFT_WAITING_S = 10.0
_PROMPT_PAUSE_S = 1.8
_CUT_WITHIN_S = 0.3
_CALLERS_WEIGHT = 0.25  # which keeps the longest silence of a caller's from counting as a fault
_UNSURE_CALLERS_WEIGHT = 0.4


@dataclass(frozen=True)
class _Blame:
    role: Role | None  # who was due to speak
    unsure: bool = False


def dead_air(dialogue: Dialogue, defects: Sequence[Moment], timing: Timing) -> Iterator[Moment]:
    """Long silences between the first and the last speech. Holds and key presses are not silence."""
    if not dialogue.speech:
        return
    first_s = min(moment.span_s[0] for moment in dialogue.speech)
    last_s = max(moment.span_s[1] for moment in dialogue.speech)
    cuts = [m.span_s for m in defects if (m.kind, m.role) == ("truncation", "agent")]
    for before, after in _neighbours(dialogue):
        start_s = before.span_s[1]
        end_s = after.span_s[0]
        silence_s = round(end_s - start_s, 3)
        if silence_s <= timing.dead_air_s or start_s < first_s or end_s > last_s:
            continue
        is_cut = overlap_s(cuts, start_s - _CUT_WITHIN_S, start_s + _CUT_WITHIN_S) > 0
        blame = _blame(before, after, dialogue, is_cut)
        severity = ramp(silence_s, timing.dead_air_s, 3 * timing.dead_air_s, least=0.3)
        if blame.role == "caller":
            severity *= _UNSURE_CALLERS_WEIGHT if blame.unsure else _CALLERS_WEIGHT
        yield moment_of("dead_air", blame.role, (start_s, end_s), severity, unsure=blame.unsure)


def _neighbours(dialogue: Dialogue) -> Iterator[tuple[Moment, Moment]]:
    """Each sound, after the one that ended last before it."""
    sounds = [
        *dialogue.speech,
        *(moment_of("hold", "agent", span, 0) for span in dialogue.holds.spans),
        *(moment_of("keypad_tone", "caller", span, 0) for span in dialogue.key_presses.spans),
    ]
    before, *others = sorted(sounds, key=lambda sound: sound.span_s)
    for after in others:
        yield before, after
        if after.span_s[1] > before.span_s[1]:
            before = after


def _blame(before: Moment, after: Moment, dialogue: Dialogue, is_cut: bool) -> _Blame:
    if before.role is None or after.role is None:
        return _Blame(None, unsure=True)
    if after.kind == "keypad_tone":
        return _Blame("caller")
    if before.kind != "speech" or before.measurements.get("third_voice"):
        return _Blame("agent")
    last_words = _meaning_around(before, dialogue)
    ending = last_words.ending if last_words else None
    if before.role == "caller":
        return _Blame("caller" if ending == "wait" and after.role == "caller" else "agent")

    next_words = _meaning_around(after, dialogue) if (after.kind, after.role) == ("speech", "agent") else None
    if ending in ("wait", "unfinished") or (next_words and next_words.continues_sentence):
        return _Blame("agent")
    if ending == "question":
        return _Blame("caller")
    if is_cut or after.kind == "hold":
        return _Blame("agent")
    if next_words and next_words.checks_presence:
        return _Blame("caller")
    return _Blame(after.role, unsure=ending is None)


def _meaning_around(speech: Moment, dialogue: Dialogue) -> Meaning | None:
    """The meaning of the whole turn that this speech is part of."""
    if speech.role == "agent":
        turns = dialogue.agent_turns
    else:
        turns = Timeline(joined(dialogue.caller.spans, HELD_PAUSE_S))
    turn = turns.at(speech.span_s[0])
    return dialogue.meaning(speech.role, turn) if turn and speech.role else None


def mute_agent(dialogue: Dialogue, duration_s: float) -> Moment:
    """The worst fault, for a call in which the agent never speaks. It covers the whole call."""
    return moment_of(
        "no_reply", "agent", (0.0, duration_s), 1.0, never_spoke=True, silent=not dialogue.speech
    )


def unanswered(dialogue: Dialogue, duration_s: float) -> Iterator[Moment]:
    """Waits that no gap or dead air shows: the caller prompts again and again, or the call runs out."""
    answers: list[Span] = joined([*dialogue.agent.spans, *dialogue.notices.spans, *dialogue.holds.spans], 0.0)
    for (_, from_s), (to_s, _) in pairwise([(0.0, 0.0), *answers, (duration_s, duration_s)]):
        prompts = joined(dialogue.caller.within(from_s, to_s), _PROMPT_PAUSE_S)
        if not prompts:
            continue
        heard_s = prompts[0][1]
        wait_s = to_s - heard_s
        busy = joined([*prompts, *dialogue.key_presses.within(from_s, to_s)], _PROMPT_PAUSE_S)
        silent_s = wait_s - overlap_s(busy, heard_s, to_s)
        never_answered = to_s == duration_s and silent_s > _LEFT_WAITING_S
        kept_prompting = len(prompts) >= 3 and wait_s > _LEFT_WAITING_S and silent_s > wait_s / 2
        if never_answered or kept_prompting:
            yield moment_of("no_reply", "agent", (heard_s, to_s), ramp(silent_s, 0, 20, least=0.3))
