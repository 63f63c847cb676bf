"""A judge's life in a workspace: rated, validated, calibrated, changed."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import secondear
from benchmarks.panels import World, sheet
from secondear import InputError
from secondear.records.row_counts import RowCounts
from secondear.workspace import Workspace
from tests.calls import command
from tests.provider import write_chats
from tests.ratings import random, written

MODEL, JUDGE = "openai-chat:one", "openai-chat:one/ours"
PEOPLE, SCORES = World(judge_noise=0.1, centre=3.6).draw(90, random())
RATED = 70


def write_rubric(tone="Was it kind?"):
    anchors = "".join(f'anchors.{point} = "Level {point}."\n' for point in range(1, 6))
    dimensions = (
        f'[[dimensions]]\nname = "{n}"\nquestion = "{q}"\n{anchors}'
        for n, q in (("help", "Any use?"), ("tone", tone))
    )
    Path("ours.toml").write_text('name = "ours"\nsees = ["transcript"]\n' + "".join(dimensions))


def answering(scores):
    return lambda request: request.scores(int(scores[int(re.search(r"order (\d+)", request.text)[1])]), ())


def write_ratings():
    rows = pl.concat(sheet(PEOPLE[:, :RATED], SCORES[:RATED], name) for name in ("help", "tone"))
    rows.filter(kind="human").with_columns(
        item=pl.format("chat-{}", "item"), accent=pl.lit("scots")
    ).write_csv("r.csv")


def verdicts(result):
    return {(found.judge, found.dimension): found.verdict for found in result.results}


def standings(judge=MODEL, name=JUDGE, **options):
    result = secondear.run(judge=judge, rubric="ours.toml", **options)
    return [result.standing(name, dimension).name for dimension in ("help", "tone")]


@pytest.fixture
def judged(provider):
    write_chats(Path("chats.jsonl"), 90, lambda number: {"language": "en" if number < 88 else "es"})
    write_rubric()
    write_ratings()
    provider.answer = answering(SCORES)
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")
    secondear.import_data("r.csv")
    return provider


def test_a_verdict_stands_wherever_the_scores_do(judged, open_page):
    assert standings() == ["not_validated"] * 2
    assert set(verdicts(secondear.validate()).values()) == {"trusted"}
    document = json.loads(command("run", "--judge", MODEL, "--rubric", "ours.toml", "--json").stdout)
    assert document["judges"][0]["verdicts"] == {"help": "trusted", "tone": "trusted"}
    by_language = {(c["language"], c["judgements"][0]["verdict"]) for c in document["conversations"]}
    assert by_language == {("en", "trusted"), ("es", "not_validated")}
    assert (
        open_page(document["report"]).locator(".card .badge").first.inner_text() == "trusted, but not for es"
    )
    secondear.export("scores.csv", table="scores", where="language=en")
    assert set(pl.read_csv("scores.csv").filter(kind="judge")["verdict"]) == {"trusted"}
    assert verdicts(secondear.validate("scores.csv")) == verdicts(secondear.validate())


def test_a_verdict_on_chosen_calls_is_not_stored(judged):
    assert not secondear.validate(where="id!=chat-1").stored
    assert standings() == ["not_validated"] * 2


@pytest.mark.slow
def test_another_model_is_stale_until_one_command_judges_the_rated_calls(judged):
    secondear.validate()
    assert standings("openai-chat:two", "openai-chat:two/ours", where="id=chat-80") == ["stale"] * 2
    asked = len(judged.requests)
    assert verdicts(secondear.revalidate()) == {
        ("openai-chat:two/ours", name): "trusted" for name in ("help", "tone")
    }
    assert len(judged.requests) - asked == RATED


def test_rewording_one_dimension_keeps_the_ratings_of_the_other(judged):
    secondear.validate()
    write_rubric(tone="Was it brisk?")
    assert standings(where="id=chat-80") == ["stale"] * 2
    assert any("revalidate" in note for note in secondear.validate().warnings)
    help, tone = secondear.revalidate().results
    assert (help.verdict, tone.verdict) == (
        "trusted",
        "insufficient",
    ) and "wording has changed" in tone.reason
    assert secondear.validate(match="tone=tone").results[1].verdict == "trusted"


@pytest.mark.slow
def test_recheck_passes_the_cache_and_tells_noise_from_a_swapped_model(judged):
    secondear.validate()
    asked = len(judged.requests)
    judged.answer = answering((SCORES + np.resize([1, -1, *[0] * 28], 90)).clip(1, 5))
    judged.served = "one-new"
    assert not secondear.recheck().stale and len(judged.requests) - asked == RATED
    assert standings() == ["trusted"] * 2
    judged.answer = answering((SCORES - 1).clip(1))
    check = secondear.recheck()
    assert check.stale == [JUDGE] and check.results[0].shift.high < -0.8
    assert standings() == ["stale"] * 2
    assert set(verdicts(secondear.validate()).values()) == {"recalibrate"}


def test_recheck_sees_scores_that_were_shuffled_about_the_same_mean(judged):
    secondear.validate()
    judged.answer = answering(random().permutation(SCORES[:RATED]))
    assert secondear.recheck().stale == [JUDGE]


def test_scores_from_another_served_model_are_stale(judged):
    secondear.validate()
    judged.served = "one-new"
    assert run_a_later_chat().standing(JUDGE, "help").name == "stale"


@pytest.mark.slow
def test_calibration_makes_a_new_judge_that_must_be_validated(judged):
    judged.answer = answering((SCORES - 1).clip(1))
    model, name = "openai-chat:low", "openai-chat:low/ours"
    secondear.run(judge=model, rubric="ours.toml")
    [raw, _] = secondear.validate(judge=model).results
    [made] = secondear.calibrate(judge=model).judges
    assert raw.verdict == "recalibrate" and made["fingerprint"] != raw.fingerprint
    assert standings(model, made["name"]) == ["not_validated"] * 2
    assert verdicts(secondear.validate(judge=model))[made["name"], "help"] == "trusted"
    assert (standings(model, name), standings(model, made["name"])) == (["recalibrate"] * 2, ["trusted"] * 2)
    unrated = secondear.run(judge=model, rubric="ours.toml", where="id=chat-80").conversations[0].by_judge
    assert unrated[made["name"]]["help"] == pytest.approx(unrated[name]["help"] + 1, abs=0.5)
    secondear.calibrate(remove=True)
    assert len(secondear.validate(judge=model).results) == 2


def test_estimate_covers_the_unrated_conversations(judged):
    found = secondear.estimate().results[0]
    assert (found.n_judged, found.n_rated) == (90, RATED)
    assert found.corrected.low < PEOPLE.mean() < found.corrected.high


def test_importing_again_changes_only_what_differs(judged):
    assert secondear.import_data("r.csv").unchanged == RATED * 6
    Path("fix.csv").write_text(
        f"file,rater,tone\nChat-0.wav,rater0,{6 - PEOPLE[0, 0] or 1:g}\nchat-1,new,3\n"
    )
    assert "1 ratings replace" in secondear.import_data("fix.csv").warnings[-1]
    counts = {(rater.rater, rater.dimension): rater.n_items for rater in secondear.validate().raters}
    assert (counts["rater0", "help"], counts["rater0", "tone"], counts["new", "tone"]) == (RATED, RATED, 1)


def test_ratings_may_come_before_the_conversations(provider):
    write_chats(Path("chats.jsonl"), 90, lambda number: {"queue": "sales"})
    write_rubric()
    write_ratings()
    provider.answer = answering(SCORES)
    secondear.import_data("r.csv")
    for _ in range(2):
        first = secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml").conversations[0]
    assert first.fields()["accent"] == "scots" and secondear.export("all.csv").rows == 90
    assert secondear.validate().results[0].n_items == RATED


def test_an_id_that_two_conversations_share_is_refused_and_nothing_is_stored():
    for version in ("v1", "v2"):
        secondear.import_data(write_chats(Path(f"{version}.jsonl"), 2, lambda _, v=version: {"agent": v}))
    Path("r.csv").write_text("item,rater,score\nother,ann,3\nchat-1,ann,4\n")
    with pytest.raises(InputError, match='"chat-1" could be any of 2'):
        secondear.import_data("r.csv")
    with pytest.raises(InputError, match="no ratings by people"):
        secondear.validate()


@pytest.mark.slow
def test_the_whole_chain_on_real_audio_and_listeners(data):
    secondear.run(data / "codec-mushra/clips")
    assert secondear.import_data(data / "codec-mushra/ratings.csv").ratings == 1344
    [result] = secondear.validate(match="audio_clarity=quality").results
    assert result.verdict == "not_trusted"
    assert result.spearman_person_others.value == pytest.approx(0.70, abs=0.01)
    assert secondear.revalidate().results == [result]


def looked_at(**options):
    """Returns what the Validation page shows, and its words."""
    result = secondear.validate(store=False, **options)
    return set(verdicts(result).values()), secondear.write_report(result, "page.html").read_text()


def run_a_later_chat():
    write_chats(Path("more.jsonl"), 1)
    Path("more.jsonl").write_text(Path("more.jsonl").read_text().replace("chat-0", "later"))
    return secondear.run("more.jsonl", judge=MODEL, rubric="ours.toml")


def test_looking_stores_nothing_and_shows_what_is_stored(judged):
    shown, page = looked_at()
    assert shown == {"not_validated"} and "Use it" not in page and "secondear validate" in page
    assert not Workspace().verdicts().newest_first
    secondear.validate()
    shown, page = looked_at()
    assert shown == {"trusted"} and "Use it" in page
    page = looked_at(where="id!=chat-1")[1]
    assert "only the selected conversations" in page and "Use it" not in page


@pytest.mark.parametrize("change", ["rubric", "rubric on every chat", "served model"])
def test_a_changed_judge_is_stale_in_every_view(judged, change):
    secondear.validate()
    if change == "served model":
        judged.served = "one-new"
    else:
        write_rubric(tone="Was it brisk?")
    if change == "rubric on every chat":
        standings()
    assert run_a_later_chat().standing(JUDGE, "help").name == "stale"
    for options in ({}, {"where": "id!=chat-1"}):
        shown, page = looked_at(**options)
        assert "trusted" not in shown and "Use it" not in page and "stale" in page
    if change != "rubric on every chat":
        again = secondear.validate().results[0]
        assert (again.verdict, again.finding) == ("stale", "trusted")


def test_going_back_to_the_validated_form_ends_the_staleness(judged):
    secondear.validate()
    write_rubric(tone="Was it brisk?")
    run_a_later_chat()
    write_rubric()
    assert standings(where="id=chat-80") == ["trusted"] * 2
    assert looked_at()[0] == {"trusted"}


def test_a_served_model_that_a_recheck_cleared_stays_cleared(judged):
    secondear.validate()
    judged.served = "one-new"
    run_a_later_chat()
    secondear.recheck()
    assert set(verdicts(secondear.validate()).values()) == {"trusted"}


@pytest.mark.parametrize("abstains", [True, False])
def test_abstaining_counts_against_a_judge_and_never_being_asked_does_not(provider, abstains):
    write_chats(Path("chats.jsonl"), 90, lambda number: {"is_easy": "yes" if number < 55 else "no"})
    write_rubric()
    write_ratings()

    def answer(request):
        number = int(re.search(r"order (\d+)", request.text)[1])
        return request.scores(int(SCORES[number]) if number < 55 else "cannot_tell", ())

    provider.answer = answer
    secondear.import_data("chats.jsonl", "r.csv")
    secondear.run(judge=MODEL, rubric="ours.toml", where=() if abstains else "is_easy=yes")
    validation = secondear.validate()
    result = validation.results[0]
    assert (result.verdict, result.coverage.n) == (("inconclusive", RATED) if abstains else ("trusted", 55))
    assert (validation.rows.read, validation.rows.used) == (2 * (3 * RATED + result.coverage.n), 2 * 4 * 55)


def test_the_workspaces_rows_are_all_accounted_for(judged):
    assert secondear.validate(where="id!=chat-1").rows.left_out == {"outside the selection": 8}
    assert secondear.calibrate(dimension="help").rows.used == 4 * RATED
    assert secondear.estimate().rows == RowCounts.all_used(2 * (3 * RATED + 90))


def test_a_failed_audit_is_shown_beside_a_trusted_verdict():
    people, judge = World(judge_noise=0.1).draw(90, random())
    write_chats(Path("chats.jsonl"), 90, lambda number: {"reward": int(judge[number] < 3), "agent": "v1"})
    sheet(people, judge).with_columns(item=pl.format("chat-{}", "item")).write_csv("r.csv")
    secondear.import_data("chats.jsonl", "r.csv", judge_scale="1-5")
    secondear.audit()
    [result] = secondear.validate(resamples=200).results
    assert result.verdict == "trusted" and "failed its audit" in result.warnings[0]
    assert "Use it" not in result.next_step


def test_each_look_at_more_ratings_is_counted_once():
    people, judge = World(judge_noise=0.3).draw(90, random())

    def look(items, **options):
        secondear.import_data(written(people[:, :items], judge[:items]))
        return secondear.validate(resamples=200, **options).results[0]

    assert [look(items).look for items in (20, 40, 40)] == [1, 1, 1]
    assert look(50, store=False).look == look(60, store=False).look == look(70).look == 2
    assert "look 3" in look(90).reason and Workspace().verdicts().newest_first[0].look == 3
