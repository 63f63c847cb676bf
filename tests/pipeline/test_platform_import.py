"""Calls from a platform's API, played by a loopback server."""

import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
import soundfile

import secondear
from secondear import InputError
from secondear.formats.vendors.downloads import Platform
from secondear.records.settings import Downloads
from secondear.workspace import Workspace
from tests.calls import RATE, exchange
from tests.payloads import retell_call, vapi_call


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.asked.append((url.path, self.headers.get("authorization")))
        answer = self.server.answer(url.path, json.loads(body) if body else dict(parse_qsl(url.query)))
        status, headers, content = answer if isinstance(answer, tuple) else (200, {}, answer)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for block in (
            [content]
            if isinstance(content, bytes)
            else [json.dumps(content).encode()]
            if isinstance(content, list | dict)
            else content
        ):
            self.wfile.write(block)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def api(own_folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked, server.handle_error = (
            f"http://127.0.0.1:{server.server_port}",
            [],
            lambda *_: None,
        )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        for name in ("VAPI", "RETELL", "TWILIO"):
            monkeypatch.setenv(f"{name}_BASE_URL", server.url)
        for key in ("VAPI_API_KEY", "RETELL_API_KEY", "TWILIO_ACCOUNT_SID", "TWILIO_AUTH_TOKEN"):
            monkeypatch.setenv(key, "key")
        monkeypatch.setattr(Platform, "page_size", 3)
        yield server
        server.shutdown()


def wav():
    file = io.BytesIO()
    soundfile.write(file, exchange(), RATE, format="WAV")
    return file.getvalue()


def test_vapi_is_paged_resumed_and_forgotten_with_its_audio(api):
    days = (9, 8, 7, 7, 6, 5, 1)  # a page ends between two calls of one instant
    calls = [
        vapi_call(f"c{n}", f"2026-03-0{day}T09:00:00.000Z", f"{api.url}/private")
        for n, day in enumerate(days)
    ]
    broken = {"/call/c4/stereo-recording"}

    def answer(path, query):
        if path == "/call":
            if len(api.asked) == 1:
                return 429, {"retry-after": "0"}, b""
            before = [
                c
                for c in calls
                if c["createdAt"] <= query.get("createdAtLe", "9")
                and c["createdAt"] < query.get("createdAtLt", "9")
            ]
            return [c for c in before if c["createdAt"] >= query["createdAtGe"]][: int(query["limit"])]
        return (
            wav()
            if path == "/file"
            else (403, {}, b"")
            if path in (*broken, "/private")
            else (302, {"location": "/file"}, b"")
        )

    api.answer = answer
    first = secondear.import_data("vapi:", since="2026-03-02")
    assert (first.conversations, [failure.source for failure in first.failed]) == (6, ["vapi:c4"])
    broken.clear()
    api.asked.clear()
    result = secondear.run("vapi:", since="2026-03-02", judge="none")
    assert [path for path, _ in api.asked if path != "/call"] == ["/call/c4/stereo-recording", "/file"]
    assert [scored.scores["response_gap_p50_s"] for scored in result.conversations] == pytest.approx(
        [0.8] * 6, abs=0.05
    )
    assert secondear.forget("c4").files_deleted == 1
    assert len(list(Path(".secondear/recordings/vapi").iterdir())) == 5


def test_retell_and_twilio_are_paged(api):
    def answer(path, query):
        page = int(query.get("pagination_key") or query.get("Page") or 0)
        if path == "/v3/list-calls":
            return {"items": [{"call_id": f"r{page}"}], "has_more": not page, "pagination_key": "1"}
        if path.startswith("/v2/get-call/"):
            return retell_call(path[-2:], f"{api.url}/file")
        if path.endswith("Recordings.json"):
            recording = {"sid": f"RE{page}", "date_created": "Mon, 02 Mar 2026 09:00:00 +0000"}
            return {"recordings": [recording], "next_page_uri": None if page else f"{path}?Page=1"}
        return wav() if path == "/file" or query.get("RequestedChannels") == "2" else (404, {}, b"")

    api.answer = answer
    result = secondear.run("retell:", "twilio:", judge="none")
    assert {scored.id: scored.layout for scored in result.conversations} == dict.fromkeys(
        ("r0", "r1", "RE0", "RE1"), "split"
    )
    assert {authorization for _, authorization in api.asked} == {"Bearer key", "Basic a2V5OmtleQ=="}


def test_a_missing_or_wrong_key_is_named(api, monkeypatch):
    api.answer = lambda *_: (401, {}, b"")
    for _ in range(2):
        with pytest.raises(InputError, match="VAPI_API_KEY"):
            secondear.import_data("vapi:")
        monkeypatch.delenv("VAPI_API_KEY", raising=False)
    assert len(api.asked) == 1


@pytest.mark.parametrize(
    "address",
    [
        "http://storage.vapi.ai/x",
        "https://storage.vapi.ai.example.test/x",
        "https://storage.vapi.ai@example.test/x",
        "https://storage.vapi.ai:8443/x",
        "https://192.0.2.1/x",
        "https://localhost/x",
        "file:///x",
        "https://example.test/storage.vapi.ai",
    ],
)
def test_other_hosts_are_refused_before_any_request_also_after_a_redirect(address):
    asked = []

    def answer(request):  # in this process: no connection is opened
        asked.append((request.url.host, request.headers.get("authorization")))
        return httpx2.Response(
            302, headers={"location": "https://files.example.test/x" if len(asked) == 1 else address}
        )

    limits = Downloads(allowed_hosts=("files.example.test",))
    platform = Platform(
        base_url="https://api.example.test",
        authorization="key",
        limits=limits,
        _client=httpx2.Client(transport=httpx2.MockTransport(answer)),
    )
    for start in (address, "https://api.example.test/x"):
        with pytest.raises(InputError, match="not allowed"):
            platform.download(start, Path("x"))
    assert asked == [("api.example.test", "key"), ("files.example.test", None)]


def test_a_download_is_limited_in_size_and_time_and_leaves_nothing(api):
    api.answer = lambda path, _: (
        200,
        {},
        (time.sleep(0.05 * (path == "/slow")) or b"x" * 1000 for _ in range(2000)),
    )
    for path, limits in (("big", Downloads(largest_mb=1)), ("slow", Downloads(longest_s=0.2))):
        with pytest.raises(InputError, match="downloads"):
            Platform(base_url=api.url, authorization="key", limits=limits).download(
                f"{api.url}/{path}", Path("out/x")
            )
    assert not list(Path("out").iterdir())


def test_a_refusal_is_quoted_without_the_key(api, monkeypatch):
    monkeypatch.setenv("VAPI_API_KEY", "a-long-test-key")
    api.answer = lambda *_: (400, {}, {"message": ["Your plan keeps 14 days.", "a-long-test-key"]})
    with pytest.raises(InputError, match=r'400 \("Your plan keeps 14 days. \[secret\]"\)'):
        secondear.import_data("vapi:")


def test_twilio_s_direction_says_who_is_on_which_channel(api):
    directions = ("inbound", "trunking-terminating", "outbound-api")

    def answer(path, _):
        if path.endswith("Recordings.json"):
            return {"recordings": [{"sid": name, "call_sid": name} for name in directions]}
        return {"direction": Path(path).stem} if "/Calls/" in path else wav()

    api.answer = answer
    secondear.import_data("twilio:")
    calls = {scored.id: scored.conversation for scored in Workspace().all_scored()}
    assert [calls[name].channel_map_declared for name in directions] == [True, True, False]
    assert [calls[name].tracks[0].channel for name in directions[:2]] == [0, 1]
