import logging
import re
import shlex
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.workflows.workspace import Workspace
from tests.calls import command
from tests.provider import write_chats
from tests.server import PAGES
from tests.test_docs import blocks

SHOWN = {
    "/": "synthetic-2399",
    "/monitor": "simulated-careful-judge.resolution was under",
    "/review": "call-11",
    "/rounds": "simulated raters",
    "/report": "call-10",
    "/validation": "simulated-careful-judge can stand in",
    "/estimate": "simulated-pleased-judge",
    "/sensitivity": "Overdub",
    "/audit": "Pleasant",
    "/cohorts": "cancel",
    "/gates": "demo-v4",
    "/challenges": "demo-synthetic",
    "/access": "simulated-rater-1",
}


def test_the_demo_fills_every_page_once_and_can_be_taken_out(serve, caplog):
    for _ in range(2):
        assert len(secondear.demo().conversations) == 12
    assert [(one.items, one.done) for one in secondear.rounds()] == [(200, 400)]
    assert [gate.decision for gate in secondear.approvals().gates] == ["hold", "ship"]
    stored = list(Workspace().all_scored())
    assert {one.conversation.origin for one in stored} == {"demo", "planted"}
    opinions = {
        a.source.name for one in stored for a in one.assessments if a.source.kind in ("judge", "person")
    }
    assert all(name == "builtin" or name.startswith("simulated-") for name in opinions)
    admin = serve().admin
    for path in PAGES:
        assert SHOWN[path] in admin.get(path).text, path

    with caplog.at_level(logging.WARNING):
        secondear.import_data(write_chats(Path("own.jsonl"), 3))
    assert "demo --remove" in caplog.text
    assert secondear.remove_demo() == len(stored)
    assert Workspace().require_conversations() == 3 and not secondear.monitor().alerts
    secondear.demo(judge="none")
    assert Workspace().require_conversations() == 3 + 12  # nothing simulated joins real conversations


def test_the_demos_files_overwrite_nothing():
    Path("notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        secondear.demo_files(".")


def test_the_tutorials_commands_print_what_it_says():
    steps, evidence = "".join(blocks("tutorial.md", "console")).split("$ secondear ")[1:], ""
    assert len(steps) > 10
    for line, *shown in map(str.splitlines, steps):
        done = command(*(evidence if word == "ID" else word for word in shlex.split(line, comments=True)))
        assert done.returncode == line.endswith("exits 1"), (line, done.stderr)
        for words in shown:
            assert words in done.stdout + done.stderr, (line, done.stdout)
        evidence = next(iter(re.findall(r"\bg[0-9a-f]{15}\b", done.stdout)), evidence)
