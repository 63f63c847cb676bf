import io
import json
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from secondear.features.run.run import SAMPLES
from secondear.pipeline.summary.summary import summarise
from secondear.records.score import Moment, Score
from secondear.store import assessments, conversations, runs
from secondear.workspace import previews
from tests.browser import hold_playback, until_player_is_ready
from tests.calls import answer, exchange, write
from tests.provider import write_chats

uses_demo = pytest.mark.xdist_group("demo page")  # in one process, which makes the page once

HOSTILE = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    result = secondear.run(SAMPLES, workspace=tmp_path_factory.mktemp("demo"))
    return result, secondear.write_report(result)


def listed(page):
    return page.locator("tr.call button").all_inner_texts()


@uses_demo
def test_a_click_plays_the_moment_and_one_incident_is_one_card(demo, open_page):
    page = open_page(demo[1])
    page.get_by_role("button", name="Dead air 1").click()
    assert listed(page) == ["call-07"]
    page.get_by_role("button", name="call-07").click()
    cards = page.locator(".incident")
    assert "Nobody spoke for 6.0 s" in cards.first.inner_text()
    assert not cards.filter(has_text="took 6.0 s").count()
    hold_playback(page)
    cards.first.click()
    until_player_is_ready(page)
    page.wait_for_selector("text=Pause")
    page.wait_for_selector(".turn.now")
    assert page.evaluate("[player.paused, player.currentTime]") == [False, pytest.approx(12.5, abs=1.3)]


@uses_demo
def test_the_embedded_audio_is_the_call_on_the_calls_clock(demo, open_page):
    [worst] = demo[0].worst(1)
    data = json.loads(open_page(demo[1]).locator("#data").text_content())
    embedded, rate = soundfile.read(io.BytesIO(b64decode(data["details"][0]["clips"][0][2])))
    original, original_rate = soundfile.read(worst.conversation.source)
    assert rate == original_rate
    assert np.corrcoef(embedded[: 20 * rate], original[: 20 * rate].sum(axis=1))[0, 1] > 0.95


@uses_demo
def test_calls_sort_filter_and_split(demo, open_page):
    page = open_page(demo[1])
    assert set(listed(page)[:7]) == {f"call-{number:02}" for number in range(5, 12)}
    page.get_by_role("button", name="Gap, p95").click()
    assert listed(page)[0] == "call-07"
    page.fill("#search", "v1")
    page.select_option("#fault", "review")
    assert sorted(listed(page)) == ["call-05", "call-06"]
    assert "v2" in page.locator(".split:visible").inner_text()
    page.select_option("#split", label="Intent")
    assert "billing" in page.locator(".split:visible").inner_text()
    assert "synthetic" in page.locator(".lead").inner_text()


def test_users_text_stays_text(calls, open_page):
    for agent in (HOSTILE, "v2"):
        details = {
            "id": agent,
            "agent": agent,
            "note": HOSTILE,
            "turns": [{"role": "agent", "text": HOSTILE}],
        }
        write(calls / f"{len(agent)}.wav", exchange(len(agent) / 10)).with_suffix(".json").write_text(
            json.dumps(details)
        )
    (calls / "<img src=x>.wav").touch()
    page = open_page(secondear.write_report(secondear.run(calls)))
    assert listed(page)[0] == HOSTILE
    assert HOSTILE in page.locator(".turn").first.inner_text()
    assert not page.locator("img").count()


def test_ten_thousand_calls_stay_under_20_mb(tmp_path, open_page):
    result = secondear.run(SAMPLES)
    samples, shown = list(result.conversations), result.conversations
    with shown.workspace.database.writing() as db:
        for start in range(12, 10_000, 500):
            copies = {number: samples[number % 12] for number in range(start, min(start + 500, 10_000))}
            conversations.save(
                db, [replace(s.conversation, key=str(n), id=f"{n:036}") for n, s in copies.items()]
            )
            assessments.add(db, [(str(n), a) for n, s in copies.items() for a in s.assessments])
            runs.add(db, shown.run, {number: str(number) for number in copies})
    path = secondear.write_report(replace(result, summary=summarise(shown)))
    assert path.stat().st_size < 20e6
    page = open_page(path)
    assert page.locator("#count").inner_text() == "10,000 of 10,000"
    assert page.locator(".incident:enabled").count()


def test_a_long_call_full_of_incidents_stays_under_20_mb(calls, monkeypatch, open_page):
    """To be quick, 90 s stand for 90 minutes, and the report's budget is a sixtieth too."""
    budget_s = previews._ONE_CALL_BUDGET_S / 60
    monkeypatch.setattr(previews, "_ONE_CALL_BUDGET_S", budget_s)
    monkeypatch.setattr(previews, "_WHOLE_CALLS_S", 10)
    monkeypatch.setattr(previews, "_FEWEST_CLIPS", 1)
    write(calls / "long.wav", np.tile(exchange(3, np.clip(answer() * 30, -1, 1)), (6, 1)))
    page = open_page(secondear.write_report(secondear.run(calls, judge="none")))
    [call] = json.loads(page.locator("#data").text_content())["details"]
    assert 0 < sum(end_s - start_s for start_s, end_s, _ in call["clips"]) <= budget_s
    assert 60 * sum(len(mp3) for _, _, mp3 in call["clips"]) < 16e6
    assert page.locator(".incident").first.is_enabled()
    assert page.evaluate("[59.9, 3599, 3725].map(clock)") == ["0:59", "59:59", "1:02:05"]


def test_the_count_of_misheard_values_leads_to_a_disputed_one(open_page):
    result = secondear.run(write_chats(Path("chats.jsonl"), 2), judge="none")
    scored = result.conversations[0]
    moment = Moment(kind="misheard_value", turn=0, severity=0.8, measurements={"disagreement": True})
    assessment = replace(
        scored.assessments[0], scores=(Score(metric="misheard_values", value=1, moments=(moment,)),)
    )
    with result.conversations.workspace.database.writing() as db:
        assessments.add(db, [(scored.conversation.key, assessment)])
    page = open_page(secondear.write_report(replace(result, summary=summarise(result.conversations))))
    assert page.locator("[data-fault]").all_inner_texts() == ["Misheard value 1"]
    page.click("[data-fault]")
    assert listed(page) == [scored.id]


def test_a_judges_top_score_does_not_clear_a_clipped_call(provider, open_page):
    provider.answer = lambda request: request.scores(5, [{"start_s": 10, "end_s": 12}])
    result = secondear.run(SAMPLES / "call-01.opus", SAMPLES / "call-11.flac", judge="openai-chat:own")
    page = open_page(secondear.write_report(result))
    assert "Needs review" in page.locator("tr.call").first.inner_text()
    clarity = page.locator(".score", has_text="Audio clarity: 5 of 5")
    assert "does not clear this call" in clarity.inner_text()
    assert "Because of the test." in clarity.inner_text()
    assert "Cost: unknown. People would have needed 0.7 h" in page.inner_text("main")
    hold_playback(page)
    clarity.get_by_role("button").click()
    until_player_is_ready(page)
    page.wait_for_selector("text=Pause")
    assert page.evaluate("player.currentTime") == pytest.approx(9.5, abs=1.1)
