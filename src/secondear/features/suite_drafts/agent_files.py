"""Reading an agent's prompt and its tools."""

import json
import re
from pathlib import Path
from typing import Any

from secondear.domains.domain import read_text
from secondear.llm.prompt import Tool
from secondear.records.errors import InputError

_LIST_MARK = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s+")
_HEADING = re.compile(r"\s*(#+ .*|</?[\w -]+>|\[[\w &-]+\])\s*")
_SENTENCE_BREAK = re.compile(
    r"(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\bMs\.)(?<!\bSt\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+(?=[A-ZÀ-Þ¿¡])"
    r"|(?<=\u3002)"
)
_FORM = '[{"type": "function", "function": {"name": ..., "parameters": ...}}]'


def statements_of(prompt: str) -> list[str]:
    """Returns each sentence and list item once. Splitting here means that a model cannot skip one unseen."""
    paragraphs = [""]
    for line in prompt.splitlines():
        if _HEADING.fullmatch(line):
            paragraphs.append("")
        elif line.strip()[:1].islower() or (line.startswith(" ") and not _LIST_MARK.match(line)):
            paragraphs[-1] += f" {line}"  # a wrapped line
        else:
            paragraphs.append(_LIST_MARK.sub("", line))
    sentences = []
    for paragraph in paragraphs:
        sentences += [" ".join(part.split()) for part in _SENTENCE_BREAK.split(paragraph)]
    return list(dict.fromkeys(sentence for sentence in sentences if any(map(str.isalpha, sentence))))


def read_tools(path: Path) -> list[Tool]:
    """Reads a list of tools in the form of Chat Completions or of Responses, alone or under "tools"."""
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); write it as {_FORM}.") from None
    entries = document.get("tools", [document]) if isinstance(document, dict) else document
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} holds no list of tools; write it as {_FORM}.")
    return [_tool(entry, f"{path}, tool {number}") for number, entry in enumerate(entries, 1)]


def _tool(entry: Any, place: str) -> Tool:
    function = entry.get("function", entry) if isinstance(entry, dict) else None
    if not isinstance(function, dict) or not isinstance(name := function.get("name"), str) or not name:
        raise InputError(f"{place} has no name; write the tools as {_FORM}.")
    parameters = function.get("parameters") or function.get("input_schema") or {}
    if not isinstance(parameters, dict) or not isinstance(parameters.get("properties", {}), dict):
        raise InputError(f'{place}: "parameters" must be a JSON schema with an object of "properties".')
    return Tool(name=name, description=str(function.get("description") or ""), parameters=parameters)
