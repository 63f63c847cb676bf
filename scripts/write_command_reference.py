"""Writes docs/commands.md from each command's `--help`: `python -m scripts.write_command_reference`."""

from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

from secondear.cli import app
from secondear.cli.help import COMMANDS_BY_JOB

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
WIDTH = 100
INTRODUCTION = """\
# Commands

This page holds the `--help` of every command. `python -m scripts.write_command_reference` writes it, so
make any change in the command's own help.
"""


def help_block(context) -> str:
    lines = [line.rstrip() for line in context.get_help().splitlines()]
    return "\n".join(["```text", *lines, "```\n"])


def sections(parent, name: str, level: int) -> Iterator[str]:
    """Yields the heading and help of a command, and then those of its subcommands."""
    command = parent.command.commands[name]
    if command.hidden:
        return
    context = command.context_class(command, info_name=name, parent=parent)
    yield f"{'#' * level} {context.command_path.removeprefix('secondear ')}\n"
    yield help_block(context)
    for subcommand in getattr(command, "commands", ()):
        yield from sections(context, subcommand, level + 1)


def command_reference() -> str:
    root = get_command(app)
    context = root.context_class(root, info_name="secondear", terminal_width=WIDTH, **root.context_settings)
    parts = [INTRODUCTION, help_block(context)]
    for job, names in COMMANDS_BY_JOB.items():
        parts.append(f"## {job}\n")
        for name in names:
            if name in root.commands:
                parts += sections(context, name, level=3)
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(command_reference(), encoding="utf-8")
