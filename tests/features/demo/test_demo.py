import json
import logging
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.workspace import Workspace
from tests.provider import write_chats
from tests.test_docs import ROOT

SHOWN = {
    "/": "How your agent is doing",
    "/conversations": "synthetic-2399",
    "/monitor": "conversations had resolution under",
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


@pytest.fixture
def traced_demo(tmp_path):
    """The demo from a wheel. Gives its JSON, and the sockets and programs that it opened."""
    strace = shutil.which("strace") or pytest.skip("strace is not installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    watch = [strace, "-f", "--seccomp-bpf", "-o", "trace", "-e", "trace=socket,execve"]
    words, environment = (
        [sys.executable, "-m", "secondear", "demo", "--json"],
        {"PYTHONPATH": str(tmp_path / "site")},
    )
    done = subprocess.run([*watch, *words], env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout), Path("trace").read_text()


@pytest.mark.slow
def test_a_wheels_demo_fills_every_page_offline_and_can_be_taken_out(traced_demo, serve, caplog, tmp_path):
    document, trace = traced_demo
    assert [one["source"].startswith(str(tmp_path / "site")) for one in document["conversations"]] == [
        True
    ] * 12
    assert trace.count("execve(") > 1  # the workers were watched too
    assert "AF_INET" not in trace
    assert secondear.demo().reused == 12
    assert [(one.items, one.done) for one in secondear.rounds()] == [(200, 400)]
    assert [gate.decision for gate in secondear.approvals().gates] == ["hold", "ship"]
    stored = list(Workspace().all_scored())
    assert {one.conversation.origin for one in stored} == {"demo", "planted"}
    opinions = {
        a.source.name for one in stored for a in one.assessments if a.source.kind in ("judge", "person")
    }
    assert all(name == "builtin" or name.startswith("simulated-") for name in opinions)
    admin = serve().admin
    for path in SHOWN:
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
