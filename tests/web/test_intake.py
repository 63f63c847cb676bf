import asyncio
import base64
import gzip
import hmac
import json
import os
import threading
import time
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, permutations
from pathlib import Path
from urllib.parse import urlencode

import pytest

import secondear
from benchmarks.speed.intake import post_all
from secondear.store import jobs
from secondear.workspace import Workspace
from tests import calls, payloads
from tests.forks import fork
from tests.postgres import is_stored
from tests.server import eventually

pytestmark = pytest.mark.usefixtures("either_database")

SECRET = "a-secret-for-this-test"
SECRETS = dict.fromkeys(
    ("VAPI_WEBHOOK_SECRET", "RETELL_API_KEY", "ELEVENLABS_WEBHOOK_SECRET", "TWILIO_AUTH_TOKEN"), SECRET
)


def stored():
    return list(Workspace().all_scored())


def chat(number):
    return {"id": f"c{number}", "messages": [{"role": "user", "content": f"Where is order {number}?"}]}


def span(trace, number, **attributes):
    values = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    started = str((payloads.START_S + number) * 10**9)
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "startTimeUnixNano": started,
        "attributes": values,
    }


def exchange(*said):
    messages = [
        {"role": ("user", "assistant")[n % 2], "parts": [{"type": "text", "content": text}]}
        for n, text in enumerate(said)
    ]
    return {
        "gen_ai.input.messages": json.dumps(messages[:-1]),
        "gen_ai.output.messages": json.dumps(messages[-1:]),
    }


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def signed(vendor, payload, stamp_s=None):
    body, stamp = json.dumps(payload).encode(), int(stamp_s or time.time())
    digest = hmac.digest(SECRET.encode(), f"{stamp}.".encode() + body, "sha256").hex()
    if vendor == "vapi":
        return {"content": body, "headers": {"x-signature": digest, "x-timestamp": str(stamp)}}
    return {"content": body, "headers": {"elevenlabs-signature": f"t={stamp},v0={digest}"}}


def from_twilio(server, **form):
    from twilio.request_validator import RequestValidator

    signature = RequestValidator(SECRET).compute_signature(f"{server.url}/hooks/twilio?from=us", form)
    headers = {"x-twilio-signature": signature, "content-type": "application/x-www-form-urlencoded"}
    return {"url": "/hooks/twilio?from=us", "content": urlencode(form).encode(), "headers": headers}


@pytest.fixture
def files(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_real_opentelemetry_sdk_exports_to_it(serve):
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    Path("secondear.toml").write_text('mask = ["card_number"]')
    server, provider = serve("--workers", 0), TracerProvider()
    headers = {"authorization": f"Bearer {secondear.create_token('intake', 'app').secret}"}
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=headers, compression=Compression.Gzip)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer, said = provider.get_tracer("app"), ["Hello.", "Hi.", "It is 4111 1111 1111 1111.", "Thanks."]
    for length in (2, 4):
        with tracer.start_as_current_span(
            "turn", attributes={"gen_ai.conversation.id": "one", "user.id": "u"}
        ):
            tracer.start_span("chat", attributes=exchange(*said[:length])).end()
    provider.shutdown()
    (scored,) = stored()
    assert (scored.id, scored.conversation.user) == ("one", "u")
    assert [turn.text for turn in scored.conversation.turns] == [*said[:2], "It is [card_number].", "Thanks."]
    assert is_stored("Thanks.") and not is_stored("4111 1111")
    secondear.forget("one")
    assert not is_stored("Thanks.")


def test_spans_merge_in_any_order_and_however_often_they_come(serve):
    admin = serve("--workers", 0).admin
    for number, order in enumerate(permutations(range(4))):
        name, first, second = {"session.id": f"s{number}"}, 2 * number + 1, 2 * number + 2
        spans = [
            span(first, 1, **name),
            span(first, 2, **exchange("Yes.", "Sure?")),
            span(second, 3, **name),
            span(second, 4, **exchange("Yes.", "Sure?", "Yes.", "Done.")),
        ]
        for place in (*order, order[0]):
            assert admin.post("/v1/traces", json=export(spans[place])).json() == {}
    found = {one.id: [turn.text for turn in one.conversation.turns] for one in stored()}
    assert found == {f"s{number}": ["Yes.", "Sure?", "Yes.", "Done."] for number in range(24)}


def test_what_cannot_be_taken_gets_the_answer_that_its_sender_understands(serve):
    from google.rpc.status_pb2 import Status

    Path("secondear.toml").write_text("monitor.most_queued = 3")
    admin, protobuf = serve("--workers", 0).admin, {"content-type": "application/x-protobuf"}
    assert admin.post("/v1/traces", headers=protobuf).status_code == 200
    bad = admin.post("/v1/traces", content=b"\xff" * 9, headers=protobuf)
    assert bad.status_code == 400 and "not OTLP" in Status.FromString(bad.content).message
    bomb = gzip.compress(bytes(65 << 20), 1)
    assert (
        admin.post("/v1/traces", content=bomb, headers=protobuf | {"content-encoding": "gzip"}).status_code
        == 413
    )
    assert admin.post("/v1/traces", json=[1]).status_code == 400
    partly = admin.post("/v1/traces", json=export({"attributes": 7}, span(1, 1, **exchange("A.", "B."))))
    assert partly.json()["partialSuccess"]["rejectedSpans"] == 1 and len(stored()) == 1
    assert admin.post("/api/conversations", json=[chat(1), {}]).status_code == 400 and len(stored()) == 1
    assert len(admin.post("/api/conversations", json=[chat(1), chat(2)]).json()["items"]) == 2
    eventually(lambda: admin.post("/api/conversations", json=chat(1)).status_code == 429)
    assert admin.post("/api/conversations", json=chat(3)).headers["retry-after"] == "30"
    secondear.worker(until_idle=True)
    eventually(lambda: admin.post("/api/conversations", json=chat(3)).status_code == 200)


def test_events_come_as_json_and_count_once(serve):
    admin = serve("--workers", 0).admin
    admin.post("/api/conversations", json=chat(1))
    for body in (
        {"event": "refund", "conversation_id": "c1"},
        [{"event": "refund", "conversation_id": "c1"}],
    ):
        assert admin.post("/api/events", json=body).json() == {"events": 1, "failed": []}
    assert "The body" in admin.post("/api/events", json={"name": "refund"}).json()["error"]
    secondear.worker(until_idle=True)
    assert stored()[0].scores["had_refund"] == 1


@pytest.mark.slow
def test_each_vendors_signature_is_checked(serve):
    from elevenlabs import ElevenLabs
    from retell.lib.webhook_auth import symmetric

    server = serve("--workers", 0, **SECRETS)
    report = {"message": {"type": "end-of-call-report", "call": payloads.vapi_call("v1")}}
    retell = json.dumps({"event": "call_ended", "call": payloads.retell_call("r1")})
    eleven = signed("elevenlabs", payloads.ELEVENLABS)
    # Their SDK only verifies, so it is asked whether it takes the same signature.
    ElevenLabs(api_key="none").webhooks.construct_event(
        eleven["content"].decode(), *eleven["headers"].values(), SECRET
    )
    requests = [
        {"url": "/hooks/vapi", **signed("vapi", report)},
        {"url": "/hooks/elevenlabs", **eleven},
        {
            "url": "/hooks/retell",
            "content": retell.encode(),
            "headers": {"x-retell-signature": symmetric["sign"](retell, SECRET)},
        },
        from_twilio(server, AccountSid="AC1", CallSid="CA1", RecordingSid="RE1"),
    ]
    client = server.client()
    for request in requests:
        assert client.post(**request | {"content": request["content"] + b" "}).status_code == 401
        assert client.post(**request | {"headers": {}}).status_code == 401
    assert client.post("/hooks/vapi", **signed("vapi", report, time.time() - 600)).status_code == 401
    assert client.post("/hooks/vapi", json=report, headers={"x-vapi-secret": "wrong"}).status_code == 401
    assert not stored()
    assert [client.post(**request).status_code for request in requests * 2] == [200] * 8
    assert client.post(
        "/hooks/vapi", json={"message": {"type": "status-update"}}, headers={"x-vapi-secret": SECRET}
    ).is_success
    assert sorted(one.id for one in stored()) == ["RE1", "e1", "r1", "v1"]
    assert (
        serve("--workers", 0)
        .client()
        .post("/hooks/vapi", json=report, headers={"x-vapi-secret": ""})
        .status_code
        == 401
    )


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
def test_two_vendors_copies_of_a_call_become_one_with_its_recording(serve, files, monkeypatch, order):
    calls.write(Path("served/2010-04-01/Accounts/AC1/Recordings/RE1.wav"), calls.exchange(0.8))
    mono = calls.write(Path("mono.mp3"), calls.exchange(0.8).mean(axis=1)).read_bytes()
    monkeypatch.setenv("TWILIO_BASE_URL", files)
    server, words = serve("--workers", 0, **SECRETS), json.loads(json.dumps(payloads.ELEVENLABS))
    words["data"]["metadata"]["phone_call"] = {"call_sid": "CA1"}
    audio = {
        "type": "post_call_audio",
        "data": {"conversation_id": "e1", "full_audio": base64.b64encode(mono).decode()},
    }
    requests = [
        from_twilio(server, AccountSid="AC1", CallSid="CA1", RecordingSid="RE1"),
        {"url": "/hooks/elevenlabs", **signed("elevenlabs", words)},
        {"url": "/hooks/elevenlabs", **signed("elevenlabs", audio)},
    ]
    for place in order:
        assert server.client().post(**requests[place]).status_code == 200
    secondear.worker(until_idle=True)
    (scored,) = stored()
    assert (scored.id, scored.layout, len(scored.conversation.turns)) == ("e1", "split", 4)
    assert scored.scores["response_gap_p50_s"] == pytest.approx(0.8, abs=0.05)
    assert len(list(Path(".secondear/recordings").glob("*/*"))) == 1


def test_a_call_with_no_words_is_transcribed_and_a_forbidden_link_is_parked(
    serve, files, whisper, closed_address, monkeypatch
):
    Path("secondear.toml").write_text(f'transcribe_model = "{whisper}"\nmonitor.transcribe = true')
    calls.write(Path("served/call.wav"), calls.exchange())
    monkeypatch.setenv("RETELL_BASE_URL", files)
    monkeypatch.setattr(jobs, "_RETRY_AFTER_S", (0, 0, 0))
    admin = serve("--workers", 0).admin
    for call in (
        payloads.retell_call("silent", f"{files}/call.wav") | {"transcript_with_tool_calls": []},
        payloads.retell_call("elsewhere", f"http://{closed_address}/call.wav?token=hunter2"),
    ):
        admin.post("/hooks/retell", json={"event": "call_ended", "call": call})
    secondear.worker(until_idle=True)
    elsewhere, silent = stored()
    assert silent.scores["turns"] >= 3 and elsewhere.scores["tool_errors"] == 1
    shown = admin.get("/api/monitor")
    assert (
        shown.json()["queue"] == {"parked": 1}
        and "is not allowed" in shown.text
        and "hunter2" not in shown.text
    )
    assert secondear.retry_parked() == 1


@pytest.mark.slow
def test_killing_the_server_and_a_worker_under_load_loses_nothing_and_scores_nothing_twice(serve):
    from sqlalchemy import text

    def rows(query):
        with Workspace().database.reading() as db:
            return db.execute(text(query)).all()

    def start_worker():
        return fork(["worker"], os.devnull)

    server, acknowledged = serve("--workers", 0), []
    workers = [start_worker(), start_worker()]
    try:
        bodies = (json.dumps(chat(number // 2 % 1000)).encode() for number in count())
        load = threading.Thread(
            target=asyncio.run, args=[post_all(server.port, server.token, bodies, acknowledged)]
        )
        load.start()
        eventually(lambda: rows("SELECT 1 FROM assessments LIMIT 1 OFFSET 200"))
        workers[0].kill()
        server.kill()
        load.join()
        workers[1].kill()
        workers.append(start_worker())
        eventually(lambda: not secondear.monitor().queue and not rows("SELECT 1 FROM readings"))
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
    keys = {key for (key,) in rows("SELECT key FROM conversations")}
    assert {json.loads(answer)["key"] for answer in acknowledged} <= keys
    passes = Counter(map(tuple, rows("SELECT conversation, source FROM assessments")))
    assert passes == {(key, source): 1 for key in keys for source in {source for _, source in passes}}
    turns = next(trend for trend in secondear.monitor().trends if trend.metric == "turns")
    assert sum(day.n for day in turns.days.values()) == len(keys)
