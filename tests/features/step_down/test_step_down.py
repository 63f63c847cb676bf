import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from benchmarks.small_judges import write_lines
from secondear.features.step_down.analysis import look_among
from secondear.features.validation.analysis.resampling import Resampling
from secondear.records.labels import LearnedMeasure
from secondear.scorers.small.measures import absent, raw_scores

RUBRIC = """name = "tone"
sees = ["transcript"]
[[dimensions]]
name = "warmth"
question = "How warm is it?"
anchors = {1 = "Icy.", 2 = "Cool.", 3 = "Plain.", 4 = "Kind.", 5 = "Lovely."}
"""
WORDS = ["icy", "cool", "plain", "kind", "lovely"]


def rate(scores):
    lines = [f"{item},{rater},warmth,{score}" for item, score in scores.items() for rater in "ab"]
    Path("ratings.csv").write_text("\n".join(["item,rater,dimension,score", *lines]))
    secondear.import_data("ratings.csv")


def rated_chats(count):
    chats = [
        {"id": f"c{n}", "messages": [{"role": "user", "content": f"Order {n} felt {WORDS[n % 5]}."}]}
        for n in range(count)
    ]
    secondear.import_data(write_lines(Path("chats.jsonl"), chats))
    rate({f"c{n}": n % 5 + 1 for n in range(count)})


def test_the_allowance_grows_with_judges_and_with_looks():
    assert [look_among(tried, 1) for tried in (1, 2, 6, 7)] == [1, 2, 3, 4]
    assert look_among(3, 2) == 3


def test_a_missing_measure_is_not_zero():
    gap = LearnedMeasure(
        source="signal", metric="gap", knots=(0, 2), ranks=(-0.5, 0.5), is_usual=True, weight=2, if_missing=3
    )
    assert raw_scores([gap], [{("signal", "gap"): 0}, {}]).tolist() == [-1, 3]
    assert absent([gap], {}) == ["gap"] and not absent([gap], {("signal", "gap"): 0})


@pytest.mark.slow
def test_the_cheapest_trusted_judge_is_named_and_nothing_is_paid_twice(provider):
    def answer(request):
        truth = WORDS.index(re.search(r"felt (\w+)", request.text)[1]) + 1
        return request.scores(6 - truth if request.body["model"] == "gpt-4.1-nano" else truth, ())

    provider.answer = answer
    rated_chats(60)
    Path("tone.toml").write_text(RUBRIC)
    secondear.distill(label="warmth", features="ngrams")
    judges = [f"openai-chat:{name}" for name in ("gpt-4o", "gpt-4o-mini", "gpt-4.1-nano", "unpriced")]
    result = secondear.step_down(judge=judges, rubric="tone.toml")
    [choice] = result.dimensions
    small, nano, mini, large, unpriced = choice.candidates
    assert (choice.tried, choice.cheapest) == (5, "openai-chat:gpt-4o-mini/tone")
    assert (small.learned_from, small.gap.n, small.verdict) == (48, 12, "insufficient")
    assert nano.verdict == "not_trusted" and 0 < mini.usd_per_1000 < large.usd_per_1000
    assert unpriced.holds and unpriced.usd_per_1000 is None
    assert "gpt-4o-mini" in secondear.write_report(result, "page.html").read_text()
    sent = len(provider.requests)
    assert secondear.step_down(judge=judges[1], rubric="tone.toml").dimensions[0].tried == 5
    assert len(provider.requests) == sent


@pytest.mark.slow
def test_a_judge_of_sound_needs_no_transcript_and_goes_stale_with_its_measures():
    Path("clips").mkdir()
    for n in range(50):
        soundfile.write(f"clips/c{n}.wav", np.zeros(2000 + 2000 * (n % 5) + n), 8000)
    secondear.import_data("clips")
    rate({f"c{n}": n % 5 + 1 for n in range(50)})
    trained = secondear.distill(label="warmth")
    assert trained.features == "measures" and trained.test.spearman.value > 0.9
    chat = write_lines(Path("chat.jsonl"), [{"messages": [{"role": "user", "content": "Hello."}]}])

    def judgement():
        [scored] = secondear.run(chat, judge=trained.judge).conversations
        return scored.judgements[0]

    assert (judgement().scores[0].status, judgement().source.fingerprint) == (
        "cannot_tell",
        trained.fingerprint,
    )
    Path("secondear.toml").write_text('[screens]\noff = ["echo"]\n')
    assert judgement().source.fingerprint != trained.fingerprint


@pytest.mark.slow
def test_a_pass_is_confirmed_on_the_same_clusters_as_its_verdict(provider, monkeypatch):
    provider.answer = lambda request: request.scores(
        WORDS.index(re.search(r"felt (\w+)", request.text)[1]) + 1, ()
    )
    rated_chats(80)
    lines = [f"c{n},a,warmth,{n % 5 + 1},call{n // 2},noise" for n in range(80)]
    Path("clips.csv").write_text("\n".join(["item,rater,dimension,score,original,defect", *lines]))
    secondear.import_data("clips.csv")
    Path("tone.toml").write_text(RUBRIC)
    units = set()
    over = Resampling.over

    def noting_the_unit(resampling, places):
        bootstrap = over(resampling, places)
        units.add(bootstrap.unit)
        return bootstrap

    monkeypatch.setattr(Resampling, "over", noting_the_unit)
    [choice] = secondear.step_down(judge="openai-chat:one", rubric="tone.toml").dimensions
    assert (choice.candidates[0].verdict, units) == ("trusted", {"original"})
