"""A spent quota, a full disk, and the end of the work."""

import resource
import time
from pathlib import Path

import pytest

import secondear
from secondear.features.monitor import large_judge
from secondear.store import jobs
from secondear.workspace import Workspace
from tests.calls import command
from tests.features.monitor.test_monitor import chats, judge_settings, send, work
from tests.provider import Raw
from tests.server import eventually

SPENT = Raw({"error": {"message": "insufficient_quota"}}, 429)


def judged():
    return sum(bool(scored.judged) for scored in Workspace().all_scored())


@pytest.mark.slow
@pytest.mark.parametrize("refusal", [SPENT, Raw({"error": {"message": "Resource exhausted"}}, 429)])
def test_jobs_wait_for_a_spent_quota_and_resume_by_themselves(provider, monkeypatch, refusal):
    monkeypatch.setattr(jobs, "_RETRY_AFTER_S", ())  # one failed attempt would park a job
    monkeypatch.setattr(large_judge, "_FIRST_PAUSE_S", 0.01)
    judge_settings(provider, 100)
    answer, provider.answer = provider.answer, lambda _: refusal
    send(chats(1, 1))
    send(chats(2, 1))
    assert secondear.monitor().queue == {"judge": 3}
    provider.answer = answer
    eventually(lambda: work() or judged() == 3)
    assert not secondear.monitor().queue and not secondear.monitor().paused


@pytest.mark.slow
def test_a_pause_is_shown_and_holds_back_new_jobs(either_database, provider, monkeypatch):
    monkeypatch.setattr(large_judge, "_FIRST_PAUSE_S", 600)
    judge_settings(provider, 100)
    answer, provider.answer = provider.answer, lambda _: SPENT
    for _ in range(2):
        send(chats(2, 1))
    assert len(provider.requests) == 1 and "quota is used up" in secondear.monitor().paused.reason
    assert "will try again by itself" in command("monitor").stdout
    provider.answer = answer
    assert secondear.retry_parked() == 2
    work()
    assert judged() == 4


@pytest.mark.slow
def test_jobs_that_release_0_1_0_parked_for_a_quota_resume(provider):
    judge_settings(provider, 100)
    answer, provider.answer = provider.answer, lambda _: SPENT
    send(chats(2, 1))
    with Workspace().database.writing() as db:
        db.execute(jobs.jobs.update().where(jobs.jobs.c.kind == "judge").values(due_at=None, attempts=4))
    provider.answer = answer
    work()
    assert judged() == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_with_its_log_on_a_full_disk_the_server_answers_503(serve):
    server = serve("--workers", 0, log="/dev/full")
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    event = {"event": "refund", "conversation_id": "a"}
    for path, body in (("/api/conversations", list(chats(2, 0))), ("/api/events", event)) * 2:
        answer = server.admin.post(path, json=body)
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "10")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert server.admin.post("/api/conversations", json=list(chats(2, 0))).status_code == 200


def test_draining_ends_with_the_work(monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_S", 600)  # leases are renewed every minute
    started_s = time.monotonic()
    work()
    assert time.monotonic() - started_s < 50
