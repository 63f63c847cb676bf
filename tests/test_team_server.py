import json
import shlex
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from typer.main import get_command
from typer.testing import CliRunner

import secondear
from secondear.cli import app
from secondear.features.run.run import SAMPLES

ROOT = Path(__file__).parents[1]


def statuses():
    return {check.name: check.status for check in secondear.doctor().checks}


def test_doctor_connects_nowhere_creates_nothing_and_shows_no_key(monkeypatch):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: attempts.append(arguments))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **_: attempts.append(arguments))
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    outcome = CliRunner().invoke(app, ["doctor", "--json"])
    assert (outcome.exit_code, json.loads(outcome.stdout)["ok"]) == (0, True)
    assert "OPENAI_API_KEY" in outcome.output
    assert "not-a-real-key" not in outcome.output
    assert not attempts
    assert not Path(".secondear").exists()


@pytest.mark.parametrize(("version", "status"), [((3, 51, 2), "warning"), ((3, 51, 3), "ok")])
def test_doctor_warns_of_an_old_sqlite(monkeypatch, version, status):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert statuses()["sqlite"] == status


def test_doctor_finds_a_missing_recording(either_database):
    secondear.import_data(shutil.copy(SAMPLES / "call-01.opus", "call.opus"))
    assert statuses().items() >= {"database": "ok", "recordings": "ok"}.items()
    Path("call.opus").unlink()
    assert statuses()["recordings"] == "warning"


def test_doctor_leaves_an_older_database_as_it_is():
    secondear.create_token("viewer", "ana")
    with closing(sqlite3.connect(".secondear/secondear.db", isolation_level=None)) as db:
        db.execute("UPDATE alembic_version SET version_num = '0006'")
        assert statuses()["database"] == "warning"
        assert db.execute("SELECT * FROM alembic_version").fetchall() == [("0006",)]


@pytest.mark.parametrize(
    ("file", "text", "check"),
    [
        ("secondear.db", "no database " * 100, "database"),
        ("secondear.toml", "colour = 1", "settings"),
        ("secondear.toml", 'rules = "gone.toml"', "rules"),
        ("secondear.toml", '[monitor]\njudge = "anthropic:m"\ndaily_budget_usd = 1', "live judge"),
    ],
)
def test_doctor_names_a_problem(file, text, check):
    Path(".secondear").mkdir()
    Path(".secondear", file).write_text(text)
    assert statuses()[check] == "problem"
    assert CliRunner().invoke(app, ["doctor"]).exit_code == 1


def test_compose_gives_options_that_exist_and_opens_only_the_proxy():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    for name in ("server", "worker"):
        _, command, *options = services[name]["command"]
        get_command(app).commands[command].make_context(command, options)


def test_the_workflow_s_commands_pass():
    shutil.copytree(ROOT / "examples" / "github-actions", ".", dirs_exist_ok=True)
    rows = (f"{agent},{task},1" for agent in ("old", "new") for task in range(200))
    Path("runs").mkdir()
    Path("runs/runs.csv").write_text("\n".join(["agent,task,reward", *rows]))
    for name, job in yaml.safe_load(Path("secondear.yml").read_text())["jobs"].items():
        [line] = [step["run"] for step in job["steps"] if step.get("run", "").startswith("secondear")]
        words = shlex.split(line.replace("$BASELINE", "old").replace("$CANDIDATE", "new"))
        outcome = CliRunner().invoke(app, words[1:])
        assert outcome.exit_code == 0, outcome.output
        assert Path(f"{name}.md").exists()
        assert Path(f"{name}.xml").exists()
