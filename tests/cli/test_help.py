import pytest
from typer.main import get_command
from typer.testing import CliRunner

from scripts.write_command_reference import PAGE, command_reference
from secondear.cli import app
from secondear.cli.help import COMMANDS_BY_JOB


@pytest.fixture(scope="module")
def commands():
    return get_command(app).commands


def test_each_command_has_one_job(commands):
    grouped = [name for names in COMMANDS_BY_JOB.values() for name in names if name in commands]
    assert sorted(grouped) == sorted(commands), "Add the command to COMMANDS_BY_JOB in cli/help.py."


@pytest.mark.parametrize("group", [None, "round", "problem"])
def test_summaries_are_whole_in_a_narrow_terminal(commands, group):
    words = [group, "--help"] if group else ["--help"]
    shown = "".join(CliRunner().invoke(app, words, terminal_width=60).output.split())
    for command in (commands[group].commands if group else commands).values():
        first_sentence = " ".join(command.help.split("\n\n")[0].split()).split(". ")[0]
        assert first_sentence.replace(" ", "") in shown
    assert ("Decideonarelease:gate" in shown) == (group is None)


def test_the_command_reference_is_current():
    is_current = PAGE.read_text(encoding="utf-8") == command_reference()
    assert is_current, "docs/commands.md is out of date. Run `python -m scripts.write_command_reference`."
