"""Advice as the app words it: by its pages and buttons, where the terminal names commands and flags."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any

from secondear.render.app_wording import NO_PLANTED_CLIPS

_STEPS = {
    "validate": "Store the verdicts",
    "revalidate": "Run again on the rated calls",
    "recheck": "Run again on the rated calls",
    "calibrate": "Calibrate",
    "audit": "Store the audit",
    "sensitivity": "Store the planted-defect results",
    "run": "Run on the stored calls",
}
_PLACES = {"round": "the Rounds page", "import": "the Add conversations page"}
_COMMAND = re.compile(r'(Run |run |Use )?"secondear ([a-z-]+)[^"]*"')
_TERMINAL_ONLY = re.compile(r'(?<![\w-])--[a-z]|"secondear [a-z]')
_ADVICE = {"reason", "next_step", "warnings", "notes", "redo_when", "construct_reason", "ranking_reason"}


def in_app(message: str) -> str:
    """Names the button for each command, and drops the clauses that only a terminal can follow."""
    if not _TERMINAL_ONLY.search(message):
        return message
    if message.startswith("There are no planted clips here"):
        return NO_PLANTED_CLIPS
    message = re.sub(r"^The workspace .+? holds", "This workspace holds", message)
    kept = []
    for sentence in re.split(r"(?<=\.) +", _COMMAND.sub(_button, message)):
        clauses = [part for part in re.split(r"; |, (?=or )", sentence) if not _TERMINAL_ONLY.search(part)]
        if clauses and not clauses[0].startswith("or "):
            kept.append("; ".join(clauses).rstrip(".") + ".")
    return " ".join(kept) or re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", " "), message)


def _button(command: re.Match[str]) -> str:
    verb, name = command.groups()
    if name in _STEPS:
        choose = "" if not verb else "choose " if verb.islower() else "Choose "
        return f"{choose}“{_STEPS[name]}” under Judges"
    return f"{verb or ''}{_PLACES[name]}" if name in _PLACES else command[0]


def for_app(value: Any, is_advice: bool = False) -> Any:
    """Returns a result with its advice reworded."""
    if isinstance(value, str):
        return in_app(value) if is_advice else value
    if type(value) in (list, tuple):
        return type(value)(for_app(item, is_advice) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: for_app(getattr(value, f.name), f.name in _ADVICE) for f in fields(value) if f.init}
        return replace(value, **parts)
    return value
