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
from tests.calls import command
from tests.provider import write_chats
from tests.ratings import random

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
    write_chats(Path("more.jsonl"), 1)
    Path("more.jsonl").write_text(Path("more.jsonl").read_text().replace("chat-0", "later"))
    assert (
        secondear.run("more.jsonl", judge=MODEL, rubric="ours.toml").standing(JUDGE, "help").name == "stale"
    )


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
