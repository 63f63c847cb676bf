"""A real conversation as the first draft of a task."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import tomli_w

from secondear.features.simulation.callers import is_confirming, open_request, spoken
from secondear.records.conversation import Conversation, Turn
from secondear.records.errors import InputError

_HEADER = """\
# A draft, made from what was said in one conversation. It may hold personal details: replace them.
# 1. Write the goal as the caller meant it, and make what they know fit the domain's database.
# 2. "solution" holds the calls that the agent made. Make them the right ones.
# 3. Under "expect", put what must change in the database; under "must_tell", what the caller must hear.
# 4. Delete the line "draft = true", and run "secondear domain check DOMAIN --suite FOLDER".

"""
_STATED = re.compile(
    r"\b(?:my|the) ((?:\w+ )?(?:number|code|id|e-?mail|name|address)) is ([^,;?!]+?)(?:\.?$|[.,;?!] | and )",
    re.I,
)
_NO_REQUEST = re.compile(
    r"(\W*(hi|hello|hey|yes|no|ok|okay|sure|please|go ahead|bye|goodbye"
    r"|(thanks|thank you)( a lot| very much| so much)?|that( is|['\u2019]s) (all|everything|it))\b)*\W*",
    re.I,
)


def draft_of(conversation: Conversation) -> tuple[str, str]:
    """Returns the drafted task's id and its TOML."""
    heard = spoken(conversation.transcript)
    if not any(turn.role == "caller" for turn in heard):
        raise InputError(
            f'{conversation.id} has no words of the caller; add them with "secondear run --transcribe"'
        )
    lines = list(_requests(heard))
    if not lines:
        lines = [next(turn.text for turn in heard if turn.role == "caller")]
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", conversation.id).strip("-")[:60]
    name = f"{stem}-{conversation.key[:6]}".lstrip("-")
    said = (turn.text for turn in heard if turn.role == "caller")
    task = {
        "id": name,
        "kind": "regression",
        "draft": True,
        "goal": str(conversation.attributes.get("goal") or lines[0]),
        "script": lines,
        "must_tell": [],
        "knows": {what.lower(): value for text in said for what, value in _STATED.findall(text)},
        "expect": {},
        "solution": list(_calls(conversation.transcript)),
    }
    return name, _HEADER + tomli_w.dumps({"tasks": [task]})


def _requests(heard: Sequence[Turn]) -> Iterator[str]:
    """Yields the caller's lines that the scripted caller could not come up with by itself."""
    for number, turn in enumerate(heard):
        asked = open_request(heard[:number])
        is_answer = asked and (
            _STATED.search(turn.text) or (is_confirming(asked) and re.search(r"\byes\b", turn.text, re.I))
        )
        if turn.role == "caller" and not is_answer and not _NO_REQUEST.fullmatch(turn.text[:200]):
            yield turn.text


def _calls(turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    failed = {turn.tool_call_id for turn in turns if turn.error}
    for call in (call for turn in turns for call in turn.tool_calls):
        if call.id is not None and call.id in failed:
            continue
        arguments = {}
        with suppress(ValueError, TypeError, RecursionError):
            given = {
                name: value for name, value in dict(json.loads(call.arguments)).items() if value is not None
            }
            tomli_w.dumps(given)  # TOML cannot hold all that JSON can
            arguments = given
        yield {"tool": call.name, "arguments": arguments}
