"""Whether a task got done: from the end state and the facts that were told, with no judge."""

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


@dataclass(frozen=True, kw_only=True)
class Verification:
    state: float  # 1 if it is as expected; a hook may give part
    state_reason: str
    untold: Sequence[str] | None  # None if there was nothing to tell
    changes: Sequence[Change] | None = None  # to our database, if that is what the agent used

    @property
    def reward(self) -> float:
        return 0.0 if self.untold else self.state

    @property
    def facts_reason(self) -> str:
        return f"The caller was not told: {'; '.join(self.untold)}." if self.untold else ""

    def assessment(self, input_hash: str, domain: Domain) -> Assessment:
        facts = Score(metric="facts_told", status="not_applicable", reason="The task names no facts.")
        if self.untold is not None:
            facts = Score(metric="facts_told", value=float(not self.untold), reason=self.facts_reason)
        scores = (Score(metric="state_correct", value=self.state, reason=self.state_reason), facts)
        return Assessment(
            source=VERIFIED,
            input_hash=input_hash,
            scores=scores,
            details={"changes": self.changes, "domain": domain.fingerprint},
        )


def verified(domain: Domain, task: Task, state: Any, turns: Sequence[Turn]) -> Verification:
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
        untold=untold(task, turns),
        changes=list(changes(before, state)),
    )


def untold(task: Task, turns: Sequence[Turn]) -> list[str] | None:
    said = [_tokens(turn.text) for turn in turns if turn.role == "agent"]
    missing = (
        forms[0]
        for forms in task.must_tell
        if not any(_holds(one, _tokens(form)) for form in forms for one in said)
    )
    return list(missing) if task.must_tell else None


def _tokens(text: str) -> list[str]:
    """Words and numbers, with 1,049.90 as 1049.9 and 4-1-0-1 as 4101."""
    found = (token.replace(",", "").replace("-", "") for token in _TOKEN.findall(plain(text)))
    return [token.rstrip("0").rstrip(".") if "." in token else token for token in found]


def _holds(said: Sequence[str], fact: Sequence[str]) -> bool:
    """Whole tokens, however they are grouped: "4101" is in "4 1 0 1", but "41" is not in "4101"."""
    wanted = "".join(fact)
    for start in range(len(said)):
        joined = ""
        for token in said[start : start + len(wanted)]:
            if (joined := joined + token) == wanted:
                return True
            if not wanted.startswith(joined):
                break
    return False


def _alike(found: Any, expected: Any) -> bool:
    """An agent may write "12 Elm St." for "12 elm st", and add up prices in floating point."""
    if isinstance(found, str) and isinstance(expected, str):
        return _bare(found) == _bare(expected)
    if isinstance(found, int | float) and isinstance(expected, int | float):
        return abs(found - expected) < 1e-6
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(_alike, found, expected))
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(_alike(found[key], expected[key]) for key in found)
    return bool(found == expected)


def _bare(text: str) -> list[str]:
    return [word.rstrip(".,") for word in text.casefold().split()]


def _at(state: Any, place: Sequence[str]) -> list[Any]:
    """[The value] there, or [] if there is none, as in a Change."""
    for key in place:
        if key not in state:
            return []
        state = state[key]
    return [state]


def _shown(value: Sequence[Any]) -> str:
    return json.dumps(value[0], ensure_ascii=False)[:100] if value else "absent"
