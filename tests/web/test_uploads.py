"""Uploads, background jobs, and forgetting what they brought."""

import io
import json
import zipfile
from pathlib import Path

import pytest

import secondear
from secondear.features.background import cancel, find_job, runner, start
from secondear.features.background.arrivals import start_upload
from secondear.features.background.runner import run_next
from secondear.features.background.uploads import Upload
from secondear.records.errors import InputError
from secondear.records.reply import Reply, Usage
from secondear.store import jobs, replies
from secondear.workspace import Workspace
from tests.calls import exchange, write
from tests.provider import write_chats

ID = "a" * 32


def chat(id, *texts, **details):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return json.dumps({"id": id, "messages": messages, **details})


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def handed_in(space, files):
    assert space.database
    upload = Upload(space, ID)
    for name, content in files.items():
        with upload.receiving(name, len(content)) as file:
            file.write(content)
    return start_upload(upload, {})


def test_an_upload_neither_writes_nor_reads_outside_its_folder():
    space = Workspace()
    write(Path("private.wav"), exchange())
    for name in ("../x.txt", "/x.txt", "a\\x.txt", "C:x.txt", "..", ""):
        with pytest.raises(InputError, match="Rename"):
            handed_in(space, {name: b"x"})
    transcript = (
        f"Recording: {Path('private.wav').absolute()}\nAgent: Hello there.\nCaller: Hi, I need help.\n"
    )
    members = {"../../out.txt": "x", "call.txt": transcript, "notes.pdf": "x"}
    number = handed_in(space, {"all.zip": zipped(members)})
    assert run_next(space)
    job = find_job(space, number)
    assert [bool(scored.conversation.tracks) for scored in space.all_scored()] == [False]
    assert "out.txt" in str(job.notes) and "notes.pdf" in str(job.notes)
    assert not [*Path().rglob("out.txt"), *Path().rglob("call.txt")]


def test_a_job_is_started_once_cancelled_and_taken_over_from_a_dead_process(monkeypatch):
    space = Workspace()
    number = handed_in(space, {"c.jsonl": chat("a", "Hi", "Hello").encode()})
    assert start(space, "upload", "Again", {"upload": ID}) == number
    cancel(space, number)
    assert not run_next(space) and find_job(space, number).state == "cancelled"
    number = start(space, "upload", "Again", {"upload": ID})
    with monkeypatch.context() as patch, space.database.writing() as db:
        patch.setattr(jobs, "LEASE_S", 0)
        assert jobs.claim(db, "background", "dead", 1)
        assert jobs.depths(db) == {}
    assert run_next(space) and find_job(space, number).result.lines == ["Read 1 conversation."]


def test_a_resumed_job_gets_only_the_rest_of_its_cost_cap(monkeypatch):
    space = Workspace()
    key = secondear.run(write_chats(Path("c.jsonl"), 1)).conversations[0].conversation.key
    reply = Reply(text="", raw="", finish=None, served_model=None, usage=Usage(cost_usd=0.25))
    caps = []

    def spend_and_stop(space, arguments, on_progress):
        caps.append(arguments["max_cost"])
        with space.database.writing() as db:
            replies.add(db, key, "judge", "request", reply)
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "work_of", lambda kind: spend_and_stop)
    start(space, "problems", "Paid", {"max_cost": 1.0})
    assert run_next(space) and run_next(space)
    assert caps == [1.0, 0.75]


def test_a_forgotten_conversation_and_its_events_stay_out_until_readmitted():
    Path("in").mkdir()
    write(Path("in/one.wav"), exchange())
    Path("in/one.json").write_text('{"user": "ann"}')
    Path("in/one.txt").write_text("Agent: Hello there.\nCaller: Hi, I need help.\n")
    Path("in/c.jsonl").write_text(chat("a", "Hi", "Hello", user="ann") + "\n" + chat("b", "Yo", "Hello"))
    Path("events.csv").write_text("user,event,at\nann,refund,2026-01-01T00:00:00Z\n")
    assert secondear.import_data("in", "events.csv").events == 1
    left = secondear.forget(user="ann").files_left
    assert {Path(file).name for file in left} == {"one.wav", "one.json", "one.txt", "c.jsonl"}
    Path("in/c.jsonl").write_text(
        chat("a", "Hi", "Hello", "Bye", user="ann") + "\n" + chat("b", "Yo", "Hello")
    )
    again = secondear.import_data("in", "events.csv")
    assert (again.conversations, again.events, again.rows.left_out) == (1, 0, {"forgotten earlier": 3})
    back = secondear.import_data("in", "events.csv", readmit=True)
    assert (back.conversations, back.events) == (3, 1)


@pytest.mark.slow
def test_calls_are_uploaded_and_their_customer_forgotten_in_a_browser(serve, visit):
    write(Path("one.wav"), exchange())
    Path("calls.csv").write_text("file,user\none.wav,ann\n")
    files = ["one.wav", "calls.csv"]
    server = serve()
    bomb = zipped({"big.txt": bytes(300 << 20)})
    assert "times its size" in server.admin.put(f"/api/uploads/{ID}?name=b.zip", content=bomb).text
    assert server.admin.post("/api/pulls", json={"platform": "/etc"}).status_code == 400
    page = visit(server.link)
    page.goto(f"{server.url}/upload")
    page.set_input_files("#files", files)
    page.fill("#upload [name=agent_version]", "v7")
    page.dblclick("#upload .primary")
    page.click("text=See the results", timeout=120_000)
    page.wait_for_selector("text=version v7")
    assert server.admin.get("/api/jobs/2").status_code == 404
    assert [path.name for path in Path().glob(".secondear/uploads/*/files/one*")] == ["one.wav"]
    page.goto(f"{server.url}/forget?user=ann")
    page.click("text=Forget this customer for good")
    page.wait_for_selector("text=Conversations deleted: 1")
    assert not list(Path().glob(".secondear/uploads/*/files/one*"))
    page.reload()
    page.wait_for_selector("text=1 conversation is kept out")
