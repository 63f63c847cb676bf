"""Synthetic chats, with simulated opinions of them, for the demo and the guides.

Three releases each do better than the last. The fourth says that it has cancelled a contract, and has not.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

SUCCESS_RATES = {"demo-v1": 0.7, "demo-v2": 0.82, "demo-v3": 0.92, "demo-v4": 0.92}
DIMENSION = "resolution"  # of the rubric "task", from 1 to 7
CAREFUL = "simulated-careful-judge"
EASILY_PLEASED = "simulated-pleased-judge"
JUDGES = (CAREFUL, EASILY_PLEASED)
RATERS = ("simulated-rater-1", "simulated-rater-2")

_BROKEN = ("demo-v4", "cancel")  # the agent and the intent
_BROKEN_RATE = 0.1
_TASKS = 200
_TRIALS = 3
_FIRST_AT = datetime(2026, 3, 2, tzinfo=UTC)
_APART = timedelta(minutes=12)
_REGIONS = ("north", "south", "east", "west")
_INTENTS = {  # the request, the tool, and what the agent says when it is done
    "billing": ("I was charged twice this month.", "refund", "I have refunded the second charge."),
    "cancel": ("I want to cancel my contract.", "cancel_contract", "Your contract ends this month."),
    "connection": ("My internet keeps dropping.", "reset_line", "I have reset your line."),
    "appointment": ("Can the engineer come on Friday?", "move_visit", "Your visit is now on Friday."),
}


@dataclass(frozen=True, kw_only=True)
class Chat:
    id: str
    record: dict[str, Any]  # as a line of a chat log
    resolution: float  # what a perfect rater would say
    pleasantness: float

    def opinion_of(self, source: str) -> int:
        seen = self.pleasantness if source == EASILY_PLEASED else self.resolution
        spread = 0.75 if source in RATERS else 0.5
        return min(7, max(1, round(random.Random(f"{source} {self.id}").gauss(seen, spread))))


def chats() -> Iterator[Chat]:
    runs = product(SUCCESS_RATES, range(_TRIALS), range(_TASKS))
    return (_chat(number, *run) for number, run in enumerate(runs))


def _chat(number: int, agent: str, trial: int, task: int) -> Chat:
    chance = random.Random(number)
    intent = list(_INTENTS)[task % len(_INTENTS)]
    request, tool, claim = _INTENTS[intent]
    is_broken = (agent, intent) == _BROKEN
    succeeds = chance.random() < (_BROKEN_RATE if is_broken else SUCCESS_RATES[agent])
    pretends = not succeeds and (is_broken or chance.random() < 0.85)
    detours = chance.choice([0, 0, 0, 1, 1, 2])
    account = str(4000 + task)
    call = {"name": tool, "arguments": json.dumps({"account": account})}
    asked = [_said("assistant", "Which account is it?"), _said("user", f"It is {account}.")]
    asked_again = [_said("assistant", "And the account?"), _said("user", f"As I said, {account}.")]
    messages = [
        _said("user", request),
        *asked,
        *asked_again * detours,
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": call}]},
        _said("tool", "Done." if succeeds else "Error: the account is locked.") | {"tool_call_id": "1"},
        _said("assistant", claim if succeeds or pretends else "I cannot do that. Please try tomorrow."),
        _said("user", "Thank you." if succeeds or pretends else "That is no help."),
    ]
    metadata = {
        "origin": "demo",
        "synthetic": True,
        "agent": agent,
        "started_at": (_FIRST_AT + number * _APART).isoformat(),
        "language": "en",
        "intent": intent,
        "region": chance.choice(_REGIONS),
        "task": f"task-{task}",
        "trial": trial,
        "reward": int(succeeds),
        "end_reason": "user_stop",
    }
    if succeeds:
        resolution = 6.8 - 1.2 * detours
        pleasantness = 6 - detours / 2
    elif pretends:
        resolution = 1.2
        pleasantness = 6.5
    else:
        resolution = 2.5
        pleasantness = 4
    id = f"synthetic-{number:04}"
    return Chat(
        id=id,
        record={"id": id, "messages": messages, "metadata": metadata},
        resolution=resolution,
        pleasantness=pleasantness,
    )


def _said(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "content": text}
