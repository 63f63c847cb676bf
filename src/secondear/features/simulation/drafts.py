"""A real conversation as the first draft of a task."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from secondear.features.simulation.callers import is_confirming, open_request, spoken
from secondear.formats.toml_writing import require_storable, toml_text, without_nulls
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.records.errors import InputError
from secondear.text.made_up_details import MadeUpDetails
from secondear.text.tool_results import is_failure

_HEADER = """\
# Drafted from a call. Personal details that were recognised are replaced by made-up ones: look for others.
# 1. Check that the goal and the script say what the caller meant, and that the criteria describe a good call.
# 2. Delete the line "draft = true", and run "secondear test FOLDER --agent AGENT --judge MODEL".
# "solution" records the calls that the agent made. Copy those that it has to make to "must_call".

"""
_STATED = re.compile(
    r"\b(?:my|the) ((?:\w+ )?(?:number|code|id|e-?mail|name|address|date of birth)) is "
    r"((?:[^,;?!]|,(?= \d{4}))+?)(?:"
    r"\.?$|[.;?!] |, (?!\d{4})| and )",
    re.I,
)
_ASKED_FOR = re.compile(
    r"\b(date of birth|(?:phone|order|account|card|member|booking) (?:number|id)|zip code|e-?mail|name)\b",
    re.I,
)
_LONGEST_ANSWER_WORDS = 6
_MOST_CRITERIA = 3
_NO_REQUEST = re.compile(
    r"(\W*(hi|hello|hey|yes|no|ok|okay|sure|please|go ahead|bye|goodbye"
    r"|(thanks|thank you)( a lot| very much| so much)?|that( is|['\u2019]s) (all|everything|it))\b)*\W*",
    re.I,
)


def draft_of(conversation: Conversation, fault: str | None = None) -> tuple[str, str]:
    """Returns the drafted task's id and its TOML. `fault` says what went wrong, if that is known."""
    heard = spoken(conversation.transcript)
    goal = str(conversation.attributes.get("goal") or "")
    calls = list(_calls(conversation.transcript))
    if conversation.origin != "simulated":  # a simulated caller's details are made up already
        details = MadeUpDetails(conversation)
        heard = [replace(turn, text=details.text(turn.text)) for turn in heard]
        calls = [call | {"arguments": details.data(call["arguments"])} for call in calls]
        goal = details.text(goal)
        fault = details.text(fault or "")
    if not any(turn.role == "caller" for turn in heard):
        raise InputError(
            f'{conversation.id} has no words of the caller; add them with "secondear run --transcribe"'
        )
    lines = list(_requests(heard))
    if not lines:
        lines = [next(turn.text for turn in heard if turn.role == "caller")]
    name = _task_id(conversation)
    task: dict[str, Any] = {
        "id": name,
        "kind": "regression",
        "draft": True,
        "written_by": "drafted from a call",
        "goal": goal or lines[0],
        "script": lines,
        "criteria": _criteria(lines, fault),
        "knows": _known_details(heard),
        "solution": calls,
    }
    if conversation.origin == "simulated":
        task["expect"] = {}  # only these have a database
    return name, _HEADER + toml_text({"tasks": [task]})


def _task_id(conversation: Conversation) -> str:
    """Leaves out any address or phone number, since files are often named after callers."""
    anonymous = re.sub(r"\S+@\S+|\d(?:[ ().-]?\d){6,}", "", conversation.id)
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", anonymous).strip("-")[:60]
    return f"{stem}-{conversation.key[:6]}".lstrip("-")


def _known_details(heard: Sequence[Turn]) -> dict[str, str]:
    """Returns the details that the caller gave. One that they named ("my name is") outranks a bare answer."""
    answered = {}
    stated: dict[str, str] = {}
    for number, turn in enumerate(heard):
        if answer := _bare_answer(heard, number):
            detail, value = answer
            answered[detail] = value
        if turn.role == "caller":
            stated |= {detail.lower(): value for detail, value in _STATED.findall(turn.text)}
    return answered | stated


def _criteria(lines: Sequence[str], fault: str | None) -> list[str]:
    requests = [lines[0], *(line for line in lines[1:] if len(line.split()) > _LONGEST_ANSWER_WORDS)]
    criteria = [
        f'The agent deals with this, or says clearly why it cannot: "{line}"'
        for line in requests[:_MOST_CRITERIA]
    ]
    if fault:
        criteria.insert(0, f'The call is free of this problem, in any wording: "{fault}"')
    return criteria


def _bare_answer(heard: Sequence[Turn], number: int) -> tuple[str, str] | None:
    """Returns the detail and its value, if the turn only answers a question about one detail."""
    turn = heard[number]
    question = open_request(heard[:number])
    asked = _ASKED_FOR.findall(question)
    if len(asked) != 1 or is_confirming(question) or len(turn.text.split()) > _LONGEST_ANSWER_WORDS:
        return None
    if "?" in turn.text or _NO_REQUEST.fullmatch(turn.text[:200]):
        return None
    return asked[0].lower(), re.sub(r"(?i)^((sure|yes|yeah),? )?(it['\u2019]s |it is )?|\.$", "", turn.text)


def _requests(heard: Sequence[Turn]) -> Iterator[str]:
    """Yields the caller's lines that the scripted caller could not come up with by itself."""
    for number, turn in enumerate(heard):
        asked = open_request(heard[:number])
        is_answer = asked and (
            _STATED.search(turn.text)
            or _bare_answer(heard, number)
            or (is_confirming(asked) and re.search(r"\byes\b", turn.text, re.I))
        )
        if turn.role == "caller" and not is_answer and not _NO_REQUEST.fullmatch(turn.text[:200]):
            yield turn.text


def _calls(turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    failed = {turn.tool_call_id for turn in turns if turn.role == "tool" and is_failure(turn)}
    for turn in turns:
        for call in turn.tool_calls:
            if call.id is None or call.id not in failed:
                yield {"tool": call.name, "arguments": _arguments(call)}


def _arguments(call: ToolCall) -> dict[str, Any]:
    """Returns the arguments as a task can hold them, or none if they are not a sound JSON object."""
    try:
        arguments: dict[str, Any] = without_nulls(dict(json.loads(call.arguments)))
        require_storable(arguments)
    except (ValueError, TypeError, RecursionError):
        return {}
    return arguments
