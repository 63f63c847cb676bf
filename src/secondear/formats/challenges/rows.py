"""Converts between one row of a set and a challenge."""

import base64
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from secondear.formats.conversations.chat_log import chat_turns
from secondear.formats.conversations.messages import decoded
from secondear.formats.malformed import MALFORMED, malformed
from secondear.formats.tables import normal_name
from secondear.records.challenge import Challenge, ChallengeTurn
from secondear.records.errors import InputError

_TURN = re.compile(r"(user|assistant)_turn_(\d{1,4})_(transcript|audio)")
_MOST_CRITERIA = 100
LARGEST_SOUND_BYTES = 200 << 20


def challenge_of(given: Any, place: str, sound_at: Callable[[str], bytes] | None) -> Challenge:
    """`sound_at` reads a file that the row names. With none, the audio is left out."""
    if not isinstance(given, dict):
        raise InputError(f"{place}: this is not an object; give one conversation on each line")
    row = {normal_name(name): value for name, value in given.items() if not _is_null(value)}
    if "conversation" in row and "target_question" in row:
        turns = _text_turns(row["conversation"], place)
        criteria = [_question(row, place)]
    else:
        turns = list(_numbered_turns(row, place, sound_at))
        criteria = _listed(row.get("rubric"), place, "rubric")
    if not turns:
        raise InputError(
            f'{place}: it has no turns; give "user_turn_1_transcript" and so on, or a "CONVERSATION"'
        )
    while turns and turns[-1].role == "agent":  # the reply that a model once gave
        turns.pop()
    if not turns or not 0 < len(criteria) <= _MOST_CRITERIA:
        raise InputError(
            f'{place}: it needs a turn of the user, and a "rubric" of 1 to {_MOST_CRITERIA} items'
        )
    if not (name := str(row.get("id", row.get("question_id", ""))).strip()):
        raise InputError(f'{place}: it has no "id"; give each conversation its own')
    return Challenge(
        id=name,
        axis=normal_name(str(row.get("axis") or "none")).upper(),
        turns=tuple(turns),
        criteria=tuple(criteria),
        tags=tuple(_listed(row["tags"], place, "tags")) if "tags" in row else None,
        scenario=str(row.get("scenario", "")),
        written_by=str(row.get("written_by", "")),
        instructions=str(row.get("instructions", "")),
    )


def numbered(challenge: Challenge) -> Iterator[tuple[str, ChallengeTurn]]:
    """Yields each turn, with the start of its columns' names."""
    number = 0
    for turn in challenge.turns:
        if turn.role == "caller":
            number += 1
            yield f"user_turn_{number}", turn
        else:
            yield f"assistant_turn_{number}", turn


def _numbered_turns(
    row: Mapping[str, Any], place: str, sound_at: Callable[[str], bytes] | None
) -> Iterator[ChallengeTurn]:
    cells: dict[tuple[int, bool], dict[str, Any]] = {}
    for name, cell in row.items():
        if (match := _TURN.fullmatch(name)) and _is_filled(cell):
            cells.setdefault((int(match[2]), match[1] == "assistant"), {})[match[3]] = cell
    spoken = [
        (number, is_agent)
        for (number, is_agent), parts in cells.items()
        if not is_agent or "transcript" in parts
    ]
    # A reply may be missing, but without one of the user's turns it would be another challenge.
    needed = ((number, False) for number in range(1, max(spoken, default=(0, False))[0] + 1))
    for number, is_agent in sorted({*spoken, *needed}):
        column = f"{'assistant' if is_agent else 'user'}_turn_{number}"
        parts = cells.get((number, is_agent), {})
        if "transcript" not in parts:
            raise InputError(
                f'{place}: "{column}_transcript" is empty, but its recording or a later turn is there; '
                "the judge needs the words"
            )
        if isinstance(text := parts["transcript"], dict | list | bytes):
            raise InputError(f'{place}: "{column}_transcript" must be text')
        audio = None
        if sound_at and not is_agent:
            audio = _sound(parts.get("audio"), f"{place}, {column}_audio", sound_at)
        yield ChallengeTurn(role="agent" if is_agent else "caller", text=str(text).strip(), audio=audio)


def _is_null(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))  # as pandas writes a blank


def _is_filled(cell: Any) -> bool:
    if isinstance(cell, dict):
        return any(cell.values())
    return bool(cell.strip()) if isinstance(cell, str) else cell not in (b"", [])


def _sound(cell: Any, place: str, sound_at: Callable[[str], bytes]) -> bytes | None:
    data = None
    path = None
    if isinstance(cell, dict):
        data = cell.get("bytes")
        path = cell.get("path")
    elif isinstance(cell, bytes):
        data = cell
    else:
        path = cell
    try:
        if data:
            data = data if isinstance(data, bytes) else base64.b64decode(data, altchars=b"-_")
        elif path:
            data = sound_at(str(path))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f'{place}: {getattr(error, "strerror", None) or error}; give a "path" beside the set, or '
            '"bytes" in base64'
        ) from None
    if data and len(data) > LARGEST_SOUND_BYTES:
        raise InputError(f"{place}: over the limit of {LARGEST_SOUND_BYTES >> 20} MB")
    return bytes(data) if data else None


def _listed(cell: Any, place: str, column: str) -> list[str]:
    value = decoded(cell)
    if isinstance(value, str) and not value.lstrip().startswith("["):
        value = [value]
    if not isinstance(value or [], list) or not all(isinstance(item, str) for item in value or ()):
        raise InputError(f'{place}: "{column}" must be a JSON list of texts')
    return [item.strip() for item in value or () if item.strip()]


def _text_turns(messages: Any, place: str) -> list[ChallengeTurn]:
    if not isinstance(messages := decoded(messages), list):
        raise InputError(f'{place}: "CONVERSATION" must be a list of messages, each with a role and content')
    try:
        turns = list(chat_turns(messages, place))
    except MALFORMED as error:
        raise malformed(place, "a conversation", error) from None
    return [
        ChallengeTurn(role="agent" if turn.role == "agent" else "caller", text=turn.text) for turn in turns
    ]


def _question(row: Mapping[str, Any], place: str) -> str:
    stated = str(row.get("pass_criteria", "")).strip().lower()
    if not (answer := {"yes": "yes", "true": "yes", "no": "no", "false": "no"}.get(stated)):
        raise InputError(f'{place}: "PASS_CRITERIA" must be YES or NO')
    return f'Asked of the last reply, this question has the answer "{answer}": {row["target_question"]}'
