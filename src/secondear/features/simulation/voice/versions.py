"""Both versions of a simulated call's turns, from what its platform reported on the line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from secondear.audio.spans import Span
from secondear.features.simulation.voice.line import CallContext
from secondear.records.conversation import Role, Turn, Wait
from secondear.text.written import storable

_QUICKEST_RECOGNITION_S = 0.3  # words that come sooner after a turn began belong to the one before


def with_reported_words(turns: Sequence[Turn], context: CallContext, ended_s: float) -> list[Turn]:
    """Gives each turn the platform's own text. A caller's script becomes what was really said.

    A turn of which the platform reported nothing stays as it is, with one version.
    """
    reported: dict[int, str] = defaultdict(str)
    by_caller = _spans(turns, "caller")
    for at_s, text in context.recognised:
        if begun := [n for n, (start_s, _) in by_caller.items() if start_s + _QUICKEST_RECOGNITION_S <= at_s]:
            reported[begun[-1]] += text
    by_agent = _spans(turns, "agent")
    whole = whole_agent_turns(turns, context, ended_s)
    for at_s, text in context.meant:
        number = _first_not_over(by_agent, at_s)
        if number is not None and number in whole:
            reported[number] += text
    result = list(turns)
    for number, pieces in reported.items():
        if text := " ".join(storable(pieces).split()):
            turn = turns[number]
            result[number] = replace(turn, text=text, said=turn.text if turn.role == "caller" else None)
    return result


def with_waits(turns: Sequence[Turn], context: CallContext) -> tuple[list[Turn], tuple[Wait, ...]]:
    """Gives each of the agent's turns the stage times of its first reply. Returns the other waits too."""
    result = list(turns)
    by_agent = _spans(turns, "agent")
    timed = set()
    untied = []
    for at_s, wait in context.waits:
        number = _first_not_over(by_agent, at_s)
        if number is None or number in timed:
            untied.append(wait)
        else:
            result[number] = replace(turns[number], stages=wait.stages, wait_s=wait.total_s)
            timed.add(number)
    return result, tuple(untied)


def whole_agent_turns(turns: Sequence[Turn], context: CallContext, ended_s: float) -> dict[int, list[Span]]:
    """The speech of the agent's turns that played to their end. Words that were cut off are not misspoken."""
    cuts_s = [cut.at_s for cut in context.playback.cuts]
    if context.playback.end_s > ended_s:
        cuts_s.append(ended_s)
    return {
        number: [(start_s, end_s)]
        for number, (start_s, end_s) in _spans(turns, "agent").items()
        if not any(start_s <= at_s <= end_s + 1 for at_s in cuts_s)
    }


def _first_not_over(spans: dict[int, Span], at_s: float) -> int | None:
    """Returns the number of the turn that is under way at this time, or else of the next to begin."""
    return next((number for number, (_, end_s) in spans.items() if at_s <= end_s), None)


def _spans(turns: Sequence[Turn], role: Role) -> dict[int, Span]:
    return {
        number: (turn.start_s, turn.end_s)
        for number, turn in enumerate(turns)
        if turn.role == role and turn.start_s is not None and turn.end_s is not None
    }
