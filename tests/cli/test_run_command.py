import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

import secondear
from tests.calls import command, exchange, fresh_command, write

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_json_is_alone_on_stdout_and_a_failure_gives_exit_4(calls):
    write(calls / "[bold]a.wav", exchange(3.5))
    (calls / "b.wav").touch()
    done = fresh_command("run", calls, "--json", "--out", "page.html")
    document = json.loads(done.stdout, parse_constant=pytest.fail)
    [conversation] = document["conversations"]
    assert done.returncode == 4
    assert (conversation["id"], conversation["layout"], conversation["outcome"]) == ("[bold]a", "split", None)
    assert conversation["scores"]["dead_air_s"] == pytest.approx(3.5, abs=0.05)
    assert {"kind", "role", "start_s", "end_s"} <= set(conversation["moments"][0])
    assert 1 <= conversation["judged"]["audio_clarity"] <= 5
    assert document["failed"] == [{"source": str(calls / "b.wav"), "error": document["failed"][0]["error"]}]
    assert document["summary"]["figures"]["response_gap_p95_s"]["reason"]
    assert Path("page.html").exists()
    text = command("run").stdout
    assert "[bold]a" in text
    assert "not validated" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere"], "no such file or folder"),
        (["run", "."], "No recordings"),
        (["run"], "holds no conversations"),
        (["run", ".", "--since", "lately"], "2026-03-31"),
        (["export", "x.txt"], ".csv"),
    ],
)
def test_bad_input_gives_one_message_and_exit_2(arguments, message):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_help_imports_nothing_heavy():
    imports = fresh_command("run", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rsplit("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "sqlalchemy", "polars", "rich.console"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_stopping_midway_loses_no_finished_call(calls, stop):
    for number in range(40):
        write(calls / f"{number}.wav", exchange(1 + number / 100))
    words = [sys.executable, "-m", "secondear", "run", calls, "--workers", "1"]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
    stored = 0
    while stored < 2 and process.poll() is None:
        time.sleep(0.02)
        with contextlib.suppress(sqlite3.Error):
            database = sqlite3.connect("file:.secondear/secondear.db?mode=ro", uri=True)
            [stored] = database.execute("SELECT count(*) FROM conversations").fetchone()
    # Ctrl-C reaches every process; a kill only the driver, and stderr closes once its workers follow it.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    errors = process.communicate(timeout=60)[1]
    if stop == signal.SIGINT:
        assert (process.returncode, "Traceback" in errors) == (130, False)
    result = secondear.run(calls)
    assert stored <= result.reused < 40
    assert len(result.conversations) == 40
