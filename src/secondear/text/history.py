"""Putting a conversation together from model calls, each of which repeats some of what came before."""

from collections.abc import Sequence
from dataclasses import replace

from secondear.records.conversation import Turn

_FARTHEST = 200  # turns; matching any further would take quadratic time


def unseen(history: Sequence[Turn], shown: Sequence[Turn], this_exchange: int = 0) -> list[Turn]:
    """What a model was shown that the history lacks. It may be shown all, the last few turns, or one.

    `this_exchange` is where the history of the present request begins: only from there on is a lone
    message that was seen before a retry, rather than a caller who says "yes" again.
    """
    has_system = any(turn.role == "system" for turn in history)
    system = [] if has_system else [turn for turn in shown if turn.role == "system"][:1]
    known = [turn for turn in history if turn.role != "system"]
    shown = [turn for turn in shown if turn.role != "system"]
    if len(shown) >= len(known) and all(map(is_same, known, shown)):
        return [*system, *shown[len(known) :]]
    for place in reversed(range(len(shown))[-_FARTHEST:]):
        if shown[place].role != "caller":
            for match in reversed(range(len(known))):
                if is_same(known[match], shown[place]):
                    return [*system, *_without(shown[place + 1 :], known[match + 1 :])]
    has_replies = any(turn.role != "caller" for turn in shown)
    return [*system, *_without(shown, known if has_replies else history[this_exchange:])]


def joined_histories(earlier: Sequence[Turn], later: Sequence[Turn]) -> tuple[Turn, ...]:
    """Merges two readings of one conversation, which may overlap in any way."""
    for whole, part in ((earlier, later), (later, earlier)):
        if not _without(part, whole):
            # A tool's own span knows of its failure; the copy in a later prompt does not.
            errors = {turn.tool_call_id: turn.error for turn in part if turn.error and turn.tool_call_id}
            return tuple(
                replace(turn, error=errors[turn.tool_call_id]) if turn.tool_call_id in errors else turn
                for turn in _with_latency_of(part, whole, prefers_part=part is later)
            )
    return (*earlier, *unseen(earlier, later, len(earlier)))


def _with_latency_of(part: Sequence[Turn], whole: Sequence[Turn], prefers_part: bool) -> list[Turn]:
    """Gives each turn the fuller stage times of its two readings. All of `part` must be in `whole`."""
    turns = list(whole)
    places = iter(range(len(whole)))
    for turn in part:
        place = next(place for place in places if is_same(whole[place], turn))
        more_stages = len(turn.stages) - len(whole[place].stages)
        if more_stages > 0 or (turn.stages and more_stages == 0 and prefers_part):
            turns[place] = replace(whole[place], stages=turn.stages, wait_s=turn.wait_s)
    return turns


def is_same(turn: Turn, other: Turn) -> bool:
    if turn.role != other.role:
        return False
    if turn.tool_call_id and other.tool_call_id:
        return turn.tool_call_id == other.tool_call_id
    if turn.tool_calls and other.tool_calls:
        first, second = turn.tool_calls[0], other.tool_calls[0]
        return first.id == second.id if first.id and second.id else first.name == second.name
    shorter, longer = sorted((turn.text.strip(), other.text.strip()), key=len)
    # A reply that was interrupted comes back cut short.
    is_cut = turn.role == "agent" and len(shorter) >= 10 and longer.startswith(shorter)
    return is_cut or (shorter == longer and (bool(shorter) or turn.tool_calls == other.tool_calls))


def _without(turns: Sequence[Turn], known: Sequence[Turn]) -> list[Turn]:
    """Returns the turns that are not among the known ones, matching them in order."""
    rest = list[Turn]()
    start = 0
    for turn in turns:
        places = range(start, len(known) if len(rest) < _FARTHEST else 0)
        match = next((place for place in places if is_same(known[place], turn)), None)
        if match is None:
            rest.append(turn)
        else:
            start = match + 1
    return rest
