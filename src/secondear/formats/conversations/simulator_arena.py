"""SimulatorArena's conversations between people and a tutor."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from secondear.formats.conversations.messages import as_text
from secondear.formats.conversations.reading import Context, Format, Read
from secondear.records.conversation import Role, Turn

_KEPT = ("overall_rating", "math_expertise", "level", "type", "why_stop", "why_ask_tutor", "problem_1_turns")
_SPEAKERS: tuple[Role, Role] = ("caller", "agent")


def read_tutoring(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    exchanges = zip_longest(record["user_queries"], record["ai_responses"])
    turns = [
        Turn(role=role, text=as_text(text))
        for pair in exchanges
        for role, text in zip(_SPEAKERS, pair, strict=True)
        if text is not None
    ]
    details = {name: record.get(name) for name in _KEPT} | {
        "agent": record.get("model"),
        "task": as_text(record.get("problem_id")),
        "reward": {"correct": 1, "incorrect": 0}.get(record.get("problem_1_correctness", "")),
    }
    yield context.read(None, turns, details)


FORMAT = Format(
    "SimulatorArena",
    "user_queries",
    lambda record: {"user_queries", "ai_responses"} <= record.keys(),
    read_tutoring,
)
