"""A model's reply as tasks. Each is checked alone, so that one bad task does not cost the others."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from secondear.domains.tasks import Task
from secondear.features.suite_drafts.requests import Request, WrittenTask
from secondear.formats.toml_writing import require_storable, toml_text
from secondear.llm.prompt import Tool
from secondear.records.errors import InputError
from secondear.text.words import plain
from secondear.text.written import outer_braces

_LISTS = ("covers", "knows", "tool_results", "must_tell", "must_not_tell", "must_call", "criteria")


class _Unusable(Exception):
    """Its message is the reason under which the task is counted."""


@dataclass(frozen=True, kw_only=True)
class Drafted:
    tasks: list[dict[str, Any]]  # as they are written in TOML
    left_out: list[str]  # a reason for each task
    not_rules: set[int]


@dataclass(frozen=True, kw_only=True)
class ReplyReader:
    request: Request
    statements: Sequence[str]
    tools: Mapping[str, Tool]
    written_by: str

    def read(self, said: str) -> Drafted | None:
        """Returns None for a reply that is not a list of tasks."""
        try:
            reply = json.loads(outer_braces(said))
            entries = reply["tasks"]
            not_rules = {n for n in reply.get("not_rules") or () if n in self.request.statements}
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
        if not isinstance(entries, list) or not (entries or not_rules):
            return None
        drafted = Drafted(tasks=[], left_out=[], not_rules=not_rules)
        for entry in entries:
            try:
                drafted.tasks.append(self._task(entry))
            except _Unusable as reason:
                drafted.left_out.append(str(reason))
            except (InputError, ValueError, TypeError, RecursionError):
                drafted.left_out.append("it is not a valid task")
        return drafted

    def _task(self, entry: Any) -> dict[str, Any]:
        written = WrittenTask.model_validate({name: [] for name in _LISTS} | entry)
        named = [call.tool for call in written.must_call] + [canned.tool for canned in written.tool_results]
        if not self.tools.keys() >= set(named):
            raise _Unusable("it names an unknown tool")
        if not any(written.script):
            raise _Unusable("the caller says nothing")
        if set(map(plain, written.must_tell)) & set(map(plain, written.must_not_tell)):
            raise _Unusable("it both demands and forbids the same words")
        checks = {
            "must_tell": list(filter(None, written.must_tell)),
            "must_not_tell": list(filter(None, written.must_not_tell)),
            "criteria": list(filter(None, written.criteria)),
            "must_call": [self._call(call.tool, call.arguments_json) for call in written.must_call],
        }
        if not any(checks.values()):
            raise _Unusable("it checks nothing")
        task = {
            "id": re.sub(r"[\W_]+", "-", written.id.lower())[:60].strip("-") or "task",
            "kind": self.request.kind,
            "written_by": self.written_by,
            "covers": [text for number, text in enumerate(self.statements, 1) if number in written.covers],
            "goal": written.goal,
            "script": list(filter(None, written.script)),
            "knows": {detail.name: detail.value for detail in written.knows if detail.name and detail.value},
            "tools": {
                canned.tool: {"result": _result(canned.result_json)} for canned in written.tool_results
            },
            **checks,
        }
        task = {name: value for name, value in task.items() if value}
        require_storable(task)
        Task.model_validate(tomllib.loads(toml_text(task)))
        return task

    def _call(self, tool: str, arguments_json: str) -> dict[str, Any]:
        given = dict(json.loads(arguments_json or "{}"))
        arguments = {name: value for name, value in given.items() if value is not None}
        known = self.tools[tool].parameters.get("properties")
        if known is not None and not known.keys() >= arguments.keys():
            raise _Unusable("it names an unknown argument")
        return {"tool": tool, "arguments": arguments} if arguments else {"tool": tool}


def _result(result_json: str) -> Any:
    """A result that is not JSON, or that TOML cannot hold, is given to the agent as text."""
    try:
        result = json.loads(result_json)
        require_storable(result)
        toml_text({"result": result})
    except ValueError:
        return result_json
    return result if isinstance(result, dict) else result_json
