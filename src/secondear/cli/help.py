"""The lists of commands in `--help`: grouped by job, and with each summary whole."""

import sys
from collections.abc import Sequence
from typing import Any

from typer.core import TyperGroup

COMMANDS_BY_JOB = {
    "Check calls and chats": ("run", "demo", "import", "serve", "review", "export"),
    "Find what goes wrong": ("problems", "problem", "cohorts"),
    "Collect people's ratings": ("rubric", "round", "inject"),
    "Decide whether to trust a judge": (
        "validate",
        "calibrate",
        "estimate",
        "sensitivity",
        "audit",
        "revalidate",
        "recheck",
    ),
    "Make a judge better or cheaper": ("improve", "step-down", "distill", "label"),
    "Test an agent": ("test", "suite", "simulate", "scenario", "domain", "challenge", "example-agent"),
    "Decide on a release": ("gate", "approve", "approvals"),
    "Watch live traffic": ("monitor", "alert", "worker"),
    "Look after the workspace": ("doctor", "backup", "restore", "move", "forget", "token"),
}


class WholeSummaries(TyperGroup):
    """Wraps a long summary, where Typer would cut it off. Typer keeps these arguments' types private."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        self._write_section("Commands", list(self.commands), formatter)

    def _write_section(self, title: str, names: Sequence[str], formatter: Any) -> None:
        width = max(map(len, self.commands))  # so that all sections line up
        rows = [
            (name.ljust(width), self.commands[name].get_short_help_str(limit=sys.maxsize))
            for name in names
            if name in self.commands and not self.commands[name].hidden
        ]
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)


class GroupedByJob(WholeSummaries):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in COMMANDS_BY_JOB.items():
            self._write_section(job, names, formatter)
        grouped = {name for names in COMMANDS_BY_JOB.values() for name in names}
        self._write_section(
            "Other commands", [name for name in self.commands if name not in grouped], formatter
        )
