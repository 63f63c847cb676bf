import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import secondear
from secondear import web
from secondear.web import intake
from tests.calls import exchange, write
from tests.postgres import is_stored
from tests.provider import write_chats
from tests.server import PAGES, free_port

pytestmark = pytest.mark.usefixtures("either_database")

CHAT = {"id": "new", "messages": [{"role": "user", "content": "Hello"}], "metadata": {"tier": "gold"}}
MODULES = [import_module(f"secondear.web.{found.name}") for found in pkgutil.iter_modules(web.__path__)]
ROUTES = [
    (method, re.sub(r"\{.*?\}", "1", route.path))
    for module in MODULES
    if hasattr(module, "router")
    for route in module.router.routes
    for method in route.methods
]
INTAKE = [("POST", route.path) for route in intake.routes]


def test_every_route_refuses_no_token_and_the_wrong_kind(serve):
    secondear.import_data(write_chats(Path("chats.jsonl"), 3))
    rater, sender = (secondear.create_token(role, "x").secret for role in ("rater", "intake"))
    server = serve()
    clients = [server.client(token) for token in (None, "wrong", rater, sender)]
    assert len(ROUTES) > 25
    for method, path in [
        *ROUTES,
        *INTAKE,
        ("GET", "/docs"),
        ("GET", "/openapi.json"),
        ("GET", "/rate/../rounds"),
    ]:
        statuses = [client.request(method, path).status_code for client in clients]
        assert statuses[:2] == [401, 401], path
        assert (statuses[2] == 403) != (
            path in ("/rate", "/rate/sign-out") or path.startswith("/rate/items")
        ), path
        assert (statuses[3] == 403) != ((method, path) in INTAKE), path
    assert server.client().get("/healthz").status_code == 200
    assert server.admin.get("/api/conversations").json()["total"] == 3


def test_tokens_are_stored_hashed_and_end_when_revoked(serve):
    server = serve(SECONDEAR_TOKEN="the-admins-own-long-token")
    assert "the-admins" not in server.link
    [made] = server.admin.post("/api/tokens", json={"role": "intake", "name": "dialler"}).json()["links"]
    sender = server.client(made["secret"])
    assert [sender.post("/api/conversations", json=CHAT).status_code for _ in range(2)] == [200, 200]
    assert server.admin.get("/api/conversations?where=tier=gold&q=hell").json()["total"] == 1
    assert is_stored("dialler") and not is_stored(made["secret"])
    secondear.revoke_token("dialler")
    assert sender.post("/api/conversations", json=CHAT).status_code == 401


def test_other_names_and_other_sites_are_refused(serve):
    port = free_port()
    server = serve("--public-url", "https://qa.example.test", port=port)
    assert server.link.startswith("https://qa.example.test/?token=")
    for host, status in (("qa.example.test", 200), (f"localhost:{port}", 200), ("other.example.test", 400)):
        assert server.admin.get("/", headers={"host": host}).status_code == status
    signed_in = server.client().get(f"/rounds?token={server.token}", headers={"host": "qa.example.test"})
    cookie = signed_in.headers["set-cookie"]
    assert signed_in.headers["location"] == "/rounds"
    assert all(flag in cookie for flag in ("HttpOnly", "Secure", "SameSite=lax"))
    browser = {"cookie": cookie.partition(";")[0], "host": "qa.example.test"}
    for origin, status in (
        ({"origin": "https://qa.example.test"}, 200),
        ({"origin": "https://other.example.test"}, 403),
        ({}, 403),
    ):
        assert (
            server.client().post("/api/conversations", json=CHAT, headers=browser | origin).status_code
            == status
        )
    policy = server.admin.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_bad_requests_get_a_message_and_only_known_recordings_are_served(serve, calls):
    write(calls / "known.wav", exchange())
    secondear.run(calls, judge="none")
    unknown = write(calls / "unknown.wav", exchange(2))
    admin = serve().admin
    assert admin.post("/api/tokens", content=b" " * (2 << 20)).status_code == 413
    assert admin.post("/api/conversations", content=iter([b" " * (1 << 20)] * 17)).status_code == 413
    for body in (b"{", b"[" * 100_000, b"[]", json.dumps({"messages": [{"role": "king"}]}).encode()):
        assert "The body" in admin.post("/api/conversations", content=body).json()["error"]
    for query in ("limit=0", "offset=x", "where=nonsense", "since=never"):
        assert admin.get(f"/api/conversations?{query}").status_code == 400
    for name in ("unknown", str(unknown).replace("/", "%2F")):
        assert admin.get(f"/conversations/{name}/audio").status_code == 404
    assert admin.post("/api/rounds", json={"rubric": str(unknown)}).status_code == 400
    part = admin.get("/conversations/known/audio", headers={"range": "bytes=0-3"})
    assert (part.status_code, part.content) == (206, b"RIFF")


def test_every_page_opens_on_an_empty_workspace(serve):
    admin = serve().admin
    assert {path: admin.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)
    secondear.import_data(write_chats(Path("chats.jsonl"), 1))
    unplanted = admin.get("/sensitivity").text
    assert "Add conversations page" in unplanted and "secondear inject" not in unplanted
