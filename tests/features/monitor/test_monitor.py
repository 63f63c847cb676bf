import json
import random
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import secondear
from secondear.features.monitor import arrivals, duties, large_judge, worker
from secondear.features.monitor.intake import Intake
from secondear.records.cohort import Cohort
from secondear.scorers.text import TextMeasures
from secondear.store import cohorts, jobs
from secondear.workspace import Workspace
from tests.calls import command
from tests.server import eventually

pytestmark = pytest.mark.usefixtures("either_database")

NUMBERS = count()
JUDGE = "openai-chat:large"


def chats(total, failing, seed=0, **metadata):
    """A failed one also has the caller repeat themselves."""
    chance = random.Random(seed)
    for _ in range(total):
        region = chance.choice(["north", "south", "east", "west"])
        failed = chance.random() < (failing(region) if callable(failing) else failing)
        said = ["Where is my parcel, please?", "Pardon?", "As I said, my parcel." if failed else "Order 7."]
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
        yield {
            "id": f"<c{next(NUMBERS)}>",
            "messages": messages,
            "metadata": {"failed": failed, "region": region, **metadata},
        }


def send(records):
    space, records = Workspace(), list(records)
    for start in range(0, len(records), 1000):
        arrival = arrivals.chat_logs(json.dumps(records[start : start + 1000]).encode(), space.settings)
        Intake.of(space).store([arrival], check_now=False)
    work()


def work():
    """As if each duty's time had come."""
    with Workspace().database.writing() as db:
        db.execute(jobs.jobs.update().where(jobs.jobs.c.kind == "duty").values(due_at=datetime.now(UTC)))
    secondear.worker(until_idle=True)


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.bodies += [body] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_one_incident_is_one_alert_with_examples_and_a_recovery_notice(receiver, monkeypatch, serve, visit):
    monkeypatch.setenv("SECONDEAR_ALERT_WEBHOOK", receiver.url)
    with Workspace().database.writing() as db:
        cohorts.add(db, Cohort(name="north", where=("region=north",)))
    Path("history.jsonl").write_text("\n".join(map(json.dumps, chats(2500, 0.05))))
    secondear.import_data("history.jsonl")
    send(chats(300, 0.05, seed=1))
    assert not secondear.monitor().alerts
    receiver.status = 500
    send(chats(800, 0.3, seed=2))
    status = secondear.monitor()
    (alert,) = status.alerts
    assert {"failed", "repeated_requests", "failed in north"} <= alert.signals.keys()
    assert all(one.conversation.attributes["failed"] for one in Workspace().scored(alert.examples))
    assert "answered 500" in status.parked[0].error
    receiver.status = 200
    work()
    assert len(receiver.bodies) == 1 and "|&lt;c" in json.loads(receiver.bodies[0])["text"]
    assert "1 open alert" in command("monitor").stdout

    from prometheus_client.parser import text_string_to_metric_families

    server = serve("--workers", 0)
    scraper = server.client(secondear.create_token("metrics", "prometheus").secret)
    families = {one.name: one.samples for one in text_string_to_metric_families(scraper.get("/metrics").text)}
    assert families["secondear_open_alerts"][0].value == 1 and scraper.get("/api/monitor").status_code == 403
    page = visit(server.link)
    page.click("text=Monitor")
    page.click("text=Have people rate these")
    page.wait_for_selector("text=Done →")
    page.click("text=Draft regression scenarios")
    page.wait_for_selector("text=drafts in")
    assert (
        secondear.rounds()[0].items
        == len(list(Path(".secondear/scenarios").iterdir()))
        == len(alert.examples)
    )

    send(chats(3000, 0.02, seed=3))
    assert [one.closed_by for one in secondear.monitor().alerts] == ["recovery"]
    assert len(receiver.bodies) == 2 and b"recovered" in receiver.bodies[1]


@pytest.mark.slow
def test_the_daily_search_finds_a_broken_cohort_once(monkeypatch):
    monkeypatch.setattr(worker, "_FIRST_LOOK_S", {})
    send(chats(1500, lambda region: 0.3 if region == "east" else 0.03))
    work()
    (alert,) = secondear.monitor().alerts
    assert alert.kind == "cohort" and "east" in alert.title and alert.examples
    secondear.close_alert(alert.id)
    work()
    assert [one.closed_by for one in secondear.monitor().alerts] == ["person"]


@pytest.mark.slow
def test_the_servers_own_worker_scores_and_notices_when_traffic_stops(serve):
    Path("secondear.toml").write_text('[monitor]\nquiet_minutes = 0.02\nsmall_judges = ["patterns"]')
    admin = serve().admin
    admin.post("/api/conversations", json=list(chats(30, 0)))
    (alert,) = eventually(lambda: secondear.monitor().alerts)
    assert alert.kind == "traffic"
    eventually(lambda: admin.get("/api/conversations").json()["items"][0]["judged"])
    admin.post("/api/conversations", json=list(chats(1, 0)))
    eventually(lambda: secondear.monitor().alerts[-1].closed_by == "recovery")


def test_a_poisonous_conversation_is_parked_and_the_rest_go_on(monkeypatch):
    def assess(self, subject, input_hash, usual=TextMeasures.assess):
        return 1 / 0 if subject.scored.id == "poison" else usual(self, subject, input_hash)

    monkeypatch.setattr(TextMeasures, "assess", assess)
    monkeypatch.setattr(jobs, "_RETRY_AFTER_S", (0, 0, 0))
    send([*chats(5, 0), next(chats(1, 0)) | {"id": "poison"}, *chats(5, 0)])
    status = secondear.monitor()
    assert [(status.ids[job.subject], job.error[:17]) for job in status.parked] == [
        ("poison", "ZeroDivisionError")
    ]
    assert sum("turns" in one.scores for one in Workspace().all_scored()) == 10


def judge_settings(provider, budget_usd, more=""):
    provider.answer = lambda request: request.scores("fail" if "As I said" in request.text else "pass", [])
    Path("secondear.toml").write_text(
        f'prices."{JUDGE}" = {{ input = 1, output = 10 }}\njudging.max_output_tokens = 200\n[monitor]\n'
        f'judge = "{JUDGE}"\nrubric = "perceived_error"\nsample = 0.2\ndaily_budget_usd = '
        f"{budget_usd}\n{more}"
    )


@pytest.mark.slow
def test_flagged_conversations_all_go_to_the_large_judge_and_its_rate_stays_unbiased(provider, receiver):
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

    judge_settings(provider, 100, f'evaluations_url = "{receiver.url}"')
    records = list(chats(600, 0.2))
    send(records)
    work()
    failed = sum(one["metadata"]["failed"] for one in records)
    assert sum("As I said" in request.text for request in provider.requests) == failed
    assert failed / len(provider.requests) > 0.45
    (rate,) = next(t for t in secondear.monitor().trends if t.metric.startswith(JUDGE)).days.values()
    assert rate.low < 1 - failed / 600 < rate.high and rate.value == pytest.approx(0.8, abs=0.05)
    said = [one.judged for one in Workspace().all_scored(unbiased=True) if one.judged]
    assert np.mean([one["no_perceived_error"] for one in said]) == pytest.approx(0.8, abs=0.12)
    requests = map(ExportLogsServiceRequest.FromString, receiver.bodies)
    events = [one for request in requests for one in request.resource_logs[0].scope_logs[0].log_records]
    names = [
        one.attributes[1].value.string_value for one in events if one.event_name == "gen_ai.evaluation.result"
    ]
    assert (names.count("turns"), names.count("no_perceived_error")) == (600, len(provider.requests))


@pytest.mark.slow
def test_the_daily_budget_holds(provider, monkeypatch):
    judge_settings(provider, 0.05)
    monkeypatch.setattr(large_judge, "_USUAL_USAGE", large_judge.Usage(input_tokens=100))  # far too hopeful
    for seed in range(2):
        send(chats(200, 0.2, seed))
    status = secondear.monitor()
    assert 0.04 < status.spent_today_usd <= 0.05 and status.queue["judge"] > 0 and not status.parked


@pytest.mark.slow
def test_raters_get_a_random_stream_and_a_swapped_model_is_an_alert(provider, monkeypatch):
    judge_settings(provider, 100, 'raters = ["a", "b"]\nratings_a_day = 4')
    monkeypatch.setattr(worker, "_FIRST_LOOK_S", {})
    monkeypatch.setattr(duties, "JUDGES_EVERY_S", -1)
    records = list(chats(60, 0.5))
    send(records)
    assert (secondear.rounds()[0].items, secondear.rounds()[0].assigned) == (4, 8)
    rows = [
        f"{c['id']},{name},no_perceived_error,{1 - c['metadata']['failed']}" for c in records for name in "ab"
    ]
    Path("ratings.csv").write_text("\n".join(["item,rater,dimension,score", *rows]))
    secondear.import_data("ratings.csv")
    work()
    assert Workspace().verdicts().newest_first
    assert [alert.kind for alert in secondear.monitor().alerts] == ["problem"]  # half of the chats fail alike
    provider.served = "large-2"
    send(chats(20, 0.5))
    work()
    (alert,) = (alert for alert in secondear.monitor().alerts if alert.kind != "problem")
    assert alert.kind == "judge" and "large-2 answered" in alert.title


@pytest.mark.slow
def test_a_stream_starts_again_when_the_settings_turn_its_metric_round():
    for way, total in (("higher", 10), ("lower", 3)):
        Path("secondear.toml").write_text(f'monitor.metrics.depth = "{way}"')
        send(chats(total, 0, depth=2))
    (trend,) = (one for one in secondear.monitor().trends if one.metric == "depth")
    assert sum(day.n for day in trend.days.values()) == 3
