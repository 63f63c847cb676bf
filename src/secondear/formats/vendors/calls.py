"""What the platforms' calls have in common."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from secondear.formats.conversations.reading import Context, Read
from secondear.formats.record_times import timed_words, turn_times
from secondear.formats.stage_times import on_replies
from secondear.records.conversation import Turn, Wait
from secondear.records.ending import end_reason


def platform_call(
    context: Context,
    platform: str,
    id: object,
    turns: Iterable[Turn],
    details: Mapping[str, Any],
    ending: object,
    recordings: Iterable[object] = (),
    untied_waits: Iterable[Wait] = (),
) -> Read:
    """Builds a call from the given details alone, so that secrets elsewhere in a payload are not stored."""
    checked = []
    warnings: list[str] = []
    for number, turn in enumerate(turns, 1):
        start_s, end_s = turn_times(turn.start_s, turn.end_s, f"Turn {number}", warnings)
        checked.append(replace(turn, start_s=start_s, end_s=end_s, words=timed_words(turn.words, start_s)))
    ended = {"end_reason": end_reason(str(ending)), "platform_end_reason": str(ending)} if ending else {}
    read = context.read(
        id, on_replies(checked), {**details, "platform": platform, **ended}, platform, recordings
    )
    conversation = replace(read.conversation, warnings=tuple(warnings), untied_waits=tuple(untied_waits))
    return replace(read, conversation=conversation)


def utc_text(moment: datetime | None) -> str | None:
    """Writes a time as the APIs take it in a query."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
