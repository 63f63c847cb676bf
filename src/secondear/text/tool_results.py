"""Pairs each call to a tool with its result, and tells whether it succeeded."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from secondear.records.conversation import ToolCall, Turn

_FAILURE = re.compile(
    r'\s*(?:error\b|exception\b|traceback\b|\{.{0,200}?"(?:error"\s*:\s*(?:"[^"]|\{|true)|success"\s*:\s*false|status"\s*:\s*"(?:error|failed)"))',
    re.IGNORECASE | re.DOTALL,
)
_REFUSED = "error|failed|failure|denied|declined|rejected|unauthori[sz]ed|unverified|mismatch|time_?out"
_NOT_DONE = (
    "not[_ ](?:found|verified|available)|unavailable|conflict|"
    "(?:fallid|rechazad|denegad)[ao]|no[_ ]disponible"
)
_REFUSED_IN_WORDS = re.compile(
    rf"""["']?(?:false["']?\s*$|(?:{_REFUSED}|timed out|invalid|unable to|could not|couldn't|cannot"""
    r"|not (?:found|verified|authori[sz]ed|allowed)|no se (?:pudo|puede)|fall[oó])\b"
    r"|(?:\w+ ){1,2}(?:failed|denied|timed out|fallid[ao])\b)",
    re.IGNORECASE,
)
# A field that says whether the tool did what was asked, in JSON or as Python prints it.
_REFUSED_IN_FIELD = re.compile(
    r"""["'](?:(?:is_?|identity_?|user_?|customer_?)?"""
    r"(?:ok|success|successful|succeeded|verified|authenticated|authori[sz]ed|valid|match|matched|verificado|[eé]xito|exitoso)"
    r"""["']\s*:\s*["']?false"""
    rf"""|(?:status|result|outcome|estado|resultado)["']\s*:\s*"""
    rf"""(?:false|["'](?:{_REFUSED}|{_NOT_DONE})["'])"""
    r"""|(?:error|is_?error)["']\s*:\s*(?:["'][^"']|true))""",
    re.IGNORECASE,
)
_READ_CHARACTERS = 300  # a verdict comes early, and what follows is the data that was asked for


@dataclass(frozen=True, kw_only=True)
class ToolUse:
    turn: int
    call: ToolCall
    result_turn: int | None
    succeeded: bool | None  # None where no result is logged


def is_failure(turn: Turn) -> bool:
    """Whether a tool's turn reports an error. A tool that works and answers "no" has made none."""
    return bool(turn.error or _FAILURE.match(turn.text))


def tool_uses(turns: Sequence[Turn]) -> list[ToolUse]:
    """Returns every call in order. A result answers the call whose id it bears, or else the oldest open one.

    A call has not succeeded if its tool failed, or refused with a result such as {"verified": false}.
    """
    calls: list[tuple[int, ToolCall]] = []
    results: dict[int, int] = {}  # from a place in `calls` to a turn
    open_by_id: dict[str | None, deque[int]] = defaultdict(deque)
    open_calls: deque[int] = deque()
    has_results = False
    for number, turn in enumerate(turns):
        if turn.tool_calls and has_results:
            open_calls.clear()  # a call that was passed over must not take a later call's result
            open_by_id.pop(None, None)
            has_results = False
        for call in turn.tool_calls:
            open_by_id[call.id].append(len(calls))
            open_calls.append(len(calls))
            calls.append((number, call))
        if turn.role != "tool":
            continue
        has_results = True
        waiting = open_calls
        if turn.tool_call_id:  # if no call has this id, it answers one that has none
            waiting = open_by_id[turn.tool_call_id] or open_by_id[None]
        while waiting and waiting[0] in results:
            waiting.popleft()
        if waiting:
            results[waiting.popleft()] = number
    return [
        ToolUse(
            turn=number,
            call=call,
            result_turn=results.get(place),
            succeeded=_succeeded(turns[results[place]]) if place in results else None,
        )
        for place, (number, call) in enumerate(calls)
    ]


def _succeeded(result: Turn) -> bool:
    if is_failure(result):
        return False
    text = result.text[:_READ_CHARACTERS].lstrip()
    if not text.startswith("{"):
        return not _REFUSED_IN_WORDS.match(text)
    # A field of a nested record, such as one declined payment in a list, is data and no verdict.
    return not any(_depth(text[: field.start()]) == 1 for field in _REFUSED_IN_FIELD.finditer(text))


def _depth(opening: str) -> int:
    """How many objects are open at the end of this JSON, not counting wrappers such as "result"."""
    wrappers = len(re.findall(r"""["'](?:result|data|output)["']\s*:\s*\{[^}]*$""", opening))
    return opening.count("{") - opening.count("}") - wrappers
