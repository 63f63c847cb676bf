"""Keeps a workspace as this release writes it, with what it gave: `python -m tests.released.make_workspace`.

Run it once for each release. A kept one is never made again.
"""

import json
import os
import shutil
import tempfile
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import secondear
from secondear.features.background import start
from secondear.features.background.runner import run_next
from secondear.features.monitor import arrivals
from secondear.features.monitor.intake import Intake
from secondear.store import copying
from secondear.workspace import Workspace
from tests import payloads
from tests.provider import Provider

TABLES = ("conversations", "scores", "moments", "turns", "replies")
TOKEN_FILE = "intake-token.txt"


def exported(table):
    secondear.export(file := Path(f"{table}.jsonl"), table=table, where="id!=")
    return [json.loads(line) for line in file.read_text().splitlines()]


def row_counts():
    with Workspace().database.reading() as db:
        return copying.row_counts(db)


def fill():
    files = secondear.demo_files("files")
    lines = (files / "chats.jsonl").read_text().replace('"origin": "demo", ', "").splitlines()
    old, new = lines[1200:1320], lines[1800:1920]
    ids = {json.loads(line)["id"] for line in old + new}
    Path("chats.jsonl").write_text("\n".join(old + new))
    header, *rows = (files / "judges.csv").read_text().splitlines()
    rows = [row for row in rows if row.partition(",")[0] in ids]
    rated = [row.replace("careful-judge,judge", f"rater-{n},human") for row in rows[:160:2] for n in (1, 2)]
    Path("scores.csv").write_text("\n".join([header, *rows, *rated]))
    Path("events.csv").write_text(f"event,conversation_id\ncomplaint,{min(ids)}\n")
    secondear.run(sorted(files.glob("calls/call-0[17].opus")))
    secondear.inject(out="planted", defect="echo", severity="severe", calls=1)
    secondear.sensitivity()
    secondear.import_data("chats.jsonl", "scores.csv", "events.csv", rubric="task")
    with Provider() as provider:
        os.environ.update(provider.environment())
        secondear.run(judge="openai-chat:mock", rubric="satisfaction", where="task=task-0")
        provider.shutdown()
    secondear.create_round(rater="simulated-rater-3", rubric="task", size=3, raters_per_item=1)
    secondear.validate(judge="simulated-careful-judge")
    secondear.calibrate(judge="simulated-careful-judge")
    secondear.audit()
    secondear.cohorts(metric="reward", by=["agent", "intent"], save="cancels")
    held = secondear.gate(baseline="demo-v3", candidate="demo-v4")
    secondear.approve(held.id, by="lead", reason="A test")
    secondear.distill(label="reward", features="ngrams")
    secondear.simulate(agent="reference", tasks=2)
    secondear.problems()
    run_a_suite()
    start(Workspace(), "problems", "Find problems", {"judge": None, "max_cost": None})
    run_next(Workspace())
    Path(TOKEN_FILE).write_text(secondear.create_token("intake", "app").secret)
    send_live()


def run_a_suite():
    """One of its conversations is then forgotten."""
    Path("agent.py").write_text('def agent(messages):\n    return "We are closed."\n')
    Path("suite.toml").write_text('[[tasks]]\nid = "sunday"\ngoal = "Open?"\nmust_tell = ["closed"]\n')
    secondear.run_suite("suite.toml", agent="python:agent.py:agent", trials=2)
    secondear.forget(next(row["key"] for row in exported("conversations") if row.get("task") == "sunday"))


def send_live():
    """Some are scored, and raise an alert as the traffic stops. The rest stay in the queue."""
    Path(".secondear/secondear.toml").write_text("[monitor]\nquiet_minutes = 0.0001\nsettle_s = 0\n")
    space = Workspace()
    said = [{"role": "user", "parts": [{"type": "text", "content": "Hello"}]}]
    attributes = [{"key": "gen_ai.input.messages", "value": {"stringValue": json.dumps(said)}}]
    span = {"traceId": "1" * 32, "spanId": "1" * 16, "startTimeUnixNano": f"{payloads.START_S}{0:09}"}
    trace = {"resourceSpans": [{"scopeSpans": [{"spans": [span | {"attributes": attributes}]}]}]}
    chats = ({"id": f"live-{n}", "messages": [{"role": "user", "content": f"Order {n}"}]} for n in range(32))
    intake = Intake.of(space)
    intake.store([arrivals.chat_logs(json.dumps([*islice(chats, 30)]).encode(), space.settings)], False)
    secondear.worker(until_idle=True)
    intake.store([arrivals.chat_logs(json.dumps([*chats]).encode(), space.settings)], False)
    intake.store([arrivals.telemetry(json.dumps(trace).encode(), "traces", True, space.settings)], False)


def main():
    kept = Path(__file__).with_name(version("secondear"))
    (folder := Path(tempfile.gettempdir(), "released")).mkdir()
    os.chdir(folder)
    fill()
    gave = {table: exported(table) for table in TABLES} | {"rows": row_counts()}
    gave["head"] = secondear.approvals().head
    print("Empty tables:", [name for name, count in gave["rows"].items() if not count])
    Workspace().database.compact(thoroughly=True)
    shutil.copytree(".secondear", "kept/.secondear", ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    shutil.move(TOKEN_FILE, "kept")
    Path("kept/gave.json").write_text(json.dumps(gave))
    shutil.make_archive(str(kept), "xztar", "kept")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
