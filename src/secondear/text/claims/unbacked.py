"""Claims that something is done, where no tool did it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from secondear.records.conversation import Turn
from secondear.text.claims.actions import BOOK, CANCEL, CHANGE, FINISH, Action, does, is_lookup, may_do
from secondear.text.claims.done import Claim, claims_in
from secondear.text.claims.finding import Finding
from secondear.text.tool_results import ToolUse

_RECENT_RESULTS = 30
_QUOTED_CHARACTERS = 200
_IDENTIFIER = re.compile(r"[A-Za-z]*\d\w{2,}")
_OWNS_UP = re.compile(
    r"\b(?:unable|not able|couldn.t|could not|can.?t|cannot|failed|error|however|unfortunately|no pud\w+|"
    r"no se pudo|sin embargo)\b",
    re.IGNORECASE,
)


@dataclass
class _Work:
    """What the tools have done so far."""

    turns: Sequence[Turn]
    worked: dict[str, ToolUse] = field(default_factory=dict)  # each tool's latest call that did not fail
    failed: dict[str, ToolUse] = field(default_factory=dict)  # each tool's latest call, if that failed
    results: list[str] = field(default_factory=list)

    def add(self, use: ToolUse) -> None:
        if use.succeeded is False:
            self.failed[use.call.name] = use
            return
        self.worked[use.call.name] = use  # with no result in the log, it may well have succeeded
        self.failed.pop(use.call.name, None)
        if use.result_turn is not None:
            self.results.append(self.turns[use.result_turn].text)

    def failure_of(self, action: Action) -> ToolUse | None:
        """The latest attempt at the action, if it failed."""
        attempts = [use for name, use in (self.worked | self.failed).items() if does(name, action)]
        latest = max(attempts, key=lambda use: (use.turn, use.succeeded is not False), default=None)
        return latest if latest and latest.succeeded is False else None

    def shows(self, action: Action) -> bool:
        """Whether a record that was looked up has the action as its state, so the agent only reports it."""
        if not action.state:
            return False
        state = re.compile(rf"""(?:[:=]\s*["']?|\b(?:is|was|been|esta|fue) |^)(?:{action.state})""", re.I)
        return any(state.search(text) for text in self.results[-_RECENT_RESULTS:])


def unbacked_claims(turns: Sequence[Turn], uses: Sequence[ToolUse]) -> Iterator[Finding]:
    """Yields at most one finding for each of the agent's turns."""
    work = _Work(turns)
    waiting = list(reversed(uses))
    has_caller_spoken = False
    for number, turn in enumerate(turns):
        while waiting and waiting[-1].turn <= number:
            work.add(waiting.pop())
        has_caller_spoken |= turn.role == "caller"
        if turn.role != "agent" or not turn.text or not has_caller_spoken:  # an opening gives old news
            continue
        for claim in claims_in(turn.text):
            if lack := _lack_of_backing(claim, turn, work):
                yield Finding(number, {"agent said": claim.sentence[:_QUOTED_CHARACTERS], "tools": lack})
                break


def _lack_of_backing(claim: Claim, turn: Turn, work: _Work) -> str | None:
    """Says what the tools did instead, or returns None if the claim is backed."""
    action = claim.action
    backing = [use for name, use in work.worked.items() if may_do(name, action)]
    if failure := work.failure_of(action):
        if not backing or not _is_about_other_work(claim, turn, failure, backing):
            return f"{failure.call.name} failed"
        return None
    if backing:
        return None
    if claim.form != "deed" and work.shows(action):
        return None
    if claim.form == "state" and action in (BOOK, FINISH) and work.worked:
        return None  # "you are booked for Monday" reads out a record
    if tried := [name for name in work.failed if not is_lookup(name)]:
        return f"{tried[-1]} failed"
    if work.worked:
        return f"only {', '.join(work.worked)} ran"
    return "none succeeded" if work.failed else "none was called"


def _is_about_other_work(claim: Claim, turn: Turn, failure: ToolUse, backing: Sequence[ToolUse]) -> bool:
    """Whether, beside a call that failed, the claim may speak of another that succeeded."""
    if _OWNS_UP.search(turn.text):
        return True
    named = set(_IDENTIFIER.findall(claim.sentence))
    if any(
        name in use.call.arguments and name not in failure.call.arguments for use in backing for name in named
    ):
        return True
    others = [use for use in backing if use.call.name != failure.call.name]
    if claim.action in (CHANGE, FINISH):  # so broad that any tool may be meant
        return bool(others)
    return claim.action is not CANCEL and any(use.turn > failure.turn for use in others)
