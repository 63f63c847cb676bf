"""What holds for every route and page. They are found from the app itself, so a new one is covered."""

import json
import os
import re
from pathlib import Path

import pytest

import secondear
from secondear.features.overview import tallies
from secondear.render.app_wording import in_app
from secondear.render.metrics import plain_metric
from secondear.store.schema import listings
from secondear.web import app, intake
from secondear.web.places import is_admin_only, is_under
from secondear.workspace import Workspace
from tests.browser import click_and_load
from tests.calls import exchange, write
from tests.provider import write_chats
from tests.server import PAGES

INTAKE = [("POST", route.path) for route in intake.routes]
ROUTES = [
    (method, route.path) for router in app.ROUTERS for route in router.routes for method in route.methods
]
TERMINAL = re.compile(r"(?<![\w-])--[a-z][\w-]*|(?<!\.)secondear (?!is\b|has\b|can\b)[a-z]+")


def allowed_roles(method, path):
    if is_under(path, "/rate"):
        return {"rater"}
    roles = {"admin"}
    if path == "/sign-out" or (method in ("GET", "HEAD") and not is_admin_only(path)):
        roles.add("viewer")
    if (method, path) in INTAKE:
        roles.add("intake")
    return roles | {"metrics"} if path == "/metrics" else roles


@pytest.mark.slow
def test_every_route_answers_only_the_roles_that_it_is_for(serve):
    secondear.import_data(write_chats(Path("chats.jsonl"), 3))
    server = serve()
    roles = ("admin", "viewer", "rater", "intake", "metrics")
    clients = {role: server.client(secondear.create_token(role, "x").secret) for role in roles}
    nobody = server.client()
    assert len(ROUTES) > 40
    wrong = []
    for method, pattern in [*ROUTES, *INTAKE]:
        path = re.sub(r"\{.*?\}", "1", pattern)
        assert nobody.request(method, path).status_code == 401, path
        for role, client in clients.items():
            status = client.request(method, path).status_code
            if (status in (401, 403)) == (role in allowed_roles(method, path)) or status >= 500:
                wrong.append((role, method, path, status))
    assert not wrong
    assert clients["viewer"].get("/access").status_code == 403


def import_outcomes(count=12):
    chats = [
        {
            "id": f"c{n}",
            "messages": [{"role": "user", "content": f"Hello {n}"}],
            "started_at": f"2026-03-0{1 + n % 4}T12:00:00Z",
            "metadata": {"agent": f"v{n % 2}", "platform_success": n % 3 > 0},
        }
        for n in range(count)
    ]
    Path("outcomes.jsonl").write_text("\n".join(map(json.dumps, chats)))
    secondear.import_data("outcomes.jsonl")


@pytest.mark.slow
def test_every_page_is_accessible_names_no_flag_and_says_who_is_signed_in(serve, browser):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    server = serve()
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(120_000)
    page.add_init_script("window.setInterval = () => 0")  # or a page could update itself during a check
    faults = []
    page.on("pageerror", lambda error: faults.append((page.url, str(error))))
    page.goto(server.link)
    assert page.get_attribute("text=Add your first conversations", "href") == "/upload"
    import_outcomes()
    secondear.run(write(Path("call.wav"), exchange()), judge="none")

    page.reload()
    counts = page.eval_on_selector_all("td a", "links => links.map((a) => [a.search, a.textContent])")
    assert sorted(int(count) for _, count in counts) == [2, 2, 4, 4, 6, 6]
    for query, count in counts:
        assert server.admin.get(f"/api/conversations{query}").json()["total"] == int(count)
    assert server.admin.get("/?q=hello").headers["location"] == "/conversations?q=hello"

    page.goto(f"{server.url}/access")
    page.fill("[name=name]", "Vera")
    page.select_option("[name=role]", "viewer")
    page.dblclick("text=Create")
    viewer_link = page.input_value(".link")
    with page.expect_response("**/api/tokens"):
        page.click("text=Create")
    assert len(secondear.tokens()) == 1

    items = server.admin.get("/api/conversations").json()["items"]
    calls = {item["layout"]: f"/conversations/{item['key']}" for item in items}
    plain = [path for method, path in ROUTES if method == "GET" and not re.search(r"\{|^/(api|rate)\b", path)]
    for path in dict.fromkeys([*PAGES, *plain, *calls.values(), "/report?where=x"]):
        if "text/html" not in server.admin.get(path).headers.get("content-type", "") and path not in PAGES:
            continue
        status = page.goto(server.url + path).status
        text = page.inner_text("body")
        if status != 200 or "Signed in as admin" not in text:
            faults.append((path, status))
        faults += [(path, words) for words in TERMINAL.findall(page.inner_text("main"))]
        for violation in axe.run(page).response["violations"]:
            faults.append((path, violation["id"], violation["nodes"][0]["html"][:120]))
    assert not faults, os.linesep.join(map(str, faults))

    page.goto(f"{server.url}/monitor")
    page.evaluate("document.querySelector('h1').textContent = 'Old'")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.wait_for_selector("h1:text-is('Old')", state="detached")

    page.goto(f"{server.url}/?{viewer_link.partition('?')[2]}")
    assert "Signed in as Vera (viewer)" in page.inner_text("header")
    click_and_load(page, "text=Sign out")
    page.wait_for_selector("text=You are signed out")
    assert page.goto(server.url).status == 401
    page.close()


def test_kept_counts_are_marked_and_replaced_when_conversations_arrive(monkeypatch):
    monkeypatch.setattr(tallies, "_COUNTED_AT_ONCE", 0)
    import_outcomes(6)
    kept = tallies.KeptTallies()
    space = Workspace()
    first, _ = kept.get(space)
    assert kept.get(space) == (first, False)
    import_outcomes(9)
    assert kept.get(space) == (first, True)
    kept._recount.result()
    second, is_updating = kept.get(space)
    assert (second.total.outcomes, is_updating) == ({"resolved": 6, "failed": 3}, False)


def test_the_overview_counts_what_it_leaves_out():
    import_outcomes(3)
    assert tallies.count(Workspace()).left_out == {}
    secondear.import_data(write_chats(Path("chats.jsonl"), 2))
    with Workspace().database.writing() as db:
        db.execute(listings.update().where(listings.c.started_at.is_(None)).values(origin="simulated"))
    counted = tallies.count(Workspace())
    assert (counted.total.n, counted.left_out) == (3, {"simulated": 2})


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("--hours must be above 0", "“Hours” must be above 0"),
        ("--depth must be 1, 2 or 3", "“Depth” must be 1, 2 or 3"),
        ('Nobody has signed it. Run "secondear approve 1a".', "Nobody has signed it. Use the Gates page."),
        ('Stale. Run "secondear calibrate --all".', "Stale. Use “Calibrate” under Judges."),
        ("It has no margin; --margin gives it one.", "It has no margin; “Margin” gives it one."),
        ("Took the scale to be 1 to 5; --scale sets it.", "Took the scale to be 1 to 5."),
        ("It used up its steps. See --max-steps. It got 0.5.", "It used up its steps. It got 0.5."),
        ("None matches; loosen --where or --since.", "None matches; loosen “Where” or “Since”."),
        ("Unknown name. Start it with --public-url.", "Unknown name. Start it with --public-url."),
        ("The id a--b is unknown.", "The id a--b is unknown."),
    ],
)
def test_messages_name_pages_and_fields_in_the_app(message, shown):
    assert in_app(message) == shown


def test_a_small_share_is_not_shown_as_zero():
    assert plain_metric("word_error_rate").shown(0.004) == "0.4%"
