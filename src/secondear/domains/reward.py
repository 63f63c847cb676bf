"""Checks whether a task got done, from the end state and the facts that the agent told. No judge is used."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from secondear.domains.domain import Domain
from secondear.domains.tasks import Task
from secondear.domains.world import Change, changes, merged
from secondear.records.conversation import Turn
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.text.values import mentions
from secondear.text.values.stated import stated_part
from secondear.text.words import plain

VERIFIED = Source(
    kind="outcome",
    name="simulation",
    fingerprint=fingerprint("simulation", 1),
    metrics=tuple(
        Metric(name=name, low=0, high=1, better="higher") for name in ("state_correct", "facts_told")
    ),
)
_TOKEN = re.compile(r"\d(?:-\d){2,}(?!\d)|\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+")
_DIFFERENCES_SHOWN = 3
NO_EXPECTATIONS = 'The task has no expectations, so it has no reward. Give it "expect" or "must_tell".'


@dataclass(frozen=True, kw_only=True)
class Verification:
    state: float | None  # 1 if the end state is as expected; a hook may give partial credit
    state_reason: str
    untold: Sequence[str] | None  # None if there was nothing to tell
    changes: Sequence[Change] | None = None  # to the domain's database, if the agent used it
    has_expectations: bool = True
    needs_state: bool = True  # if not, the facts alone earn the reward where the state is not known

    @property
    def reward(self) -> float | None:
        if not self.has_expectations:
            return None
        if self.state is None:
            return None if self.needs_state else float(not self.untold)
        return 0.0 if self.untold else self.state

    @property
    def facts_reason(self) -> str:
        return f"The caller was not told: {'; '.join(self.untold)}." if self.untold else ""

    def assessment(self, input_hash: str, domain: Domain) -> Assessment:
        facts = Score(metric="facts_told", status="not_applicable", reason="The task names no facts.")
        if self.untold is not None:
            facts = Score(metric="facts_told", value=float(not self.untold), reason=self.facts_reason)
        state = Score(metric="state_correct", status="not_applicable", reason=NO_EXPECTATIONS)
        if self.state is None:
            state = Score(metric="state_correct", status="cannot_tell", reason=self.state_reason)
        elif self.has_expectations:
            state = Score(metric="state_correct", value=self.state, reason=self.state_reason)
        return Assessment(
            source=VERIFIED,
            input_hash=input_hash,
            scores=(state, facts),
            details={"changes": self.changes, "domain": domain.fingerprint},
        )


def verified(
    domain: Domain, task: Task, state: Any, turns: Sequence[Turn], as_values: bool = False
) -> Verification:
    before = json.loads(domain.state_json)
    expected = merged(before, task.expect)
    wrong = [
        f"{'.'.join(place)} is {_shown(value)}, and should be {_shown(_at(expected, place))}."
        for place, value in changes(expected, state)
        if not _alike(value, _at(expected, place))
    ]
    return Verification(
        state=float(not wrong),
        state_reason=" ".join(wrong[:_DIFFERENCES_SHOWN]),
        untold=untold(task, turns, as_values),
        changes=list(changes(before, state)),
        has_expectations=task.has_expectations,
    )


def verified_by_words(task: Task, turns: Sequence[Turn]) -> Verification:
    """For an agent whose back end we cannot see."""
    return Verification(
        state=None,
        state_reason="The agent has a back end of its own.",
        untold=untold(task, turns, as_values=True),
        needs_state=bool(task.expect),
    )


def untold(task: Task, turns: Sequence[Turn], as_values: bool = False) -> list[str] | None:
    """Returns the facts that the agent never told, or None if the task names no facts."""
    if not task.must_tell:
        return None
    is_told = tells if as_values else _is_written
    texts = [turn.text for turn in turns if turn.role == "agent"]
    return [
        forms[0] for forms in task.must_tell if not any(is_told(t, form) for form in forms for t in texts)
    ]


def tells(text: str, fact: str, language: str | None = None) -> bool:
    """Whether the text holds the fact as words or as a value, as "forty-five dollars" holds "$45"."""
    stated = stated_part(text, fact, language)
    return _is_written(stated, fact) or mentions(stated, fact, language)


def _is_written(text: str, fact: str) -> bool:
    return _holds(_tokens(text), _tokens(fact))


def _tokens(text: str) -> list[str]:
    """Splits text into words and numbers, reading 1,049.90 as 1049.9 and 4-1-0-1 as 4101."""
    tokens = (token.replace(",", "").replace("-", "") for token in _TOKEN.findall(plain(text)))
    return [token.rstrip("0").rstrip(".") if "." in token else token for token in tokens]


def _holds(said: Sequence[str], fact: Sequence[str]) -> bool:
    """Whether the fact was said in whole tokens, however they are grouped.

    So "4101" is in "4 1 0 1", but "41" is not in "4101".
    """
    wanted = "".join(fact)
    for start in range(len(said)):
        joined = ""
        for token in said[start : start + len(wanted)]:
            joined += token
            if joined == wanted:
                return True
            if not wanted.startswith(joined):
                break
    return False


def _alike(actual: Any, expected: Any) -> bool:
    """Compares loosely, since an agent may write "12 Elm St." for "12 elm st" or add prices as floats."""
    if isinstance(actual, str) and isinstance(expected, str):
        return _bare(actual) == _bare(expected)
    if isinstance(actual, int | float) and isinstance(expected, int | float):
        return abs(actual - expected) < 1e-6
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_alike, actual, expected))
    if isinstance(actual, dict) and isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(_alike(actual[key], expected[key]) for key in actual)
    return bool(actual == expected)


def _bare(text: str) -> list[str]:
    return [word.rstrip(".,") for word in text.casefold().split()]


def _at(state: Any, place: Sequence[str]) -> list[Any]:
    """Returns the value at `place` in a list, as a Change holds it. The list is empty if there is none."""
    for key in place:
        if key not in state:
            return []
        state = state[key]
    return [state]


def _shown(value: Sequence[Any]) -> str:
    return json.dumps(value[0], ensure_ascii=False)[:100] if value else "absent"
