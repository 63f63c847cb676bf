import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import secondear
from benchmarks.cohorts import NOTHING, PLANTED, found_in, planted, traffic
from secondear import InputError
from secondear.records.cohort import Cohort
from secondear.store import cohorts as stored
from secondear.workspace import Workspace
from tests.calls import command
from tests.conftest import MODELS
from tests.features.validation.test_verdicts import MODEL, answering, write_rubric
from tests.provider import write_chats
from tests.ratings import random

ROWS = 20_000
OPENINGS = {
    "refund": ["I want a refund for my order", "Refund my money", "How long does a refund take"],
    "password": ["I forgot my password", "My password is not accepted", "Reset the password for me"],
    "parcel": ["Where is my parcel", "The parcel has not been delivered", "Track a parcel for me"],
}


def base():
    draw = np.random.default_rng(1)
    minutes = draw.integers(28 * 24 * 60, size=ROWS).tolist()
    start = datetime(2026, 3, 1, tzinfo=UTC)
    return traffic(ROWS, draw).with_columns(
        basket=draw.lognormal(4, 1, ROWS).round(2),
        started_at=pl.Series([start + timedelta(minutes=one) for one in minutes]),
    )


def with_rate(frame, chance, name="failed"):
    return frame.with_columns((pl.Series(random().random(frame.height)) < chance).alias(name))


def searched(frame, **options):
    frame.write_csv("rows.csv")
    return secondear.cohorts("rows.csv", **options)


@pytest.mark.slow
def test_star_has_annoyed_callers_where_planes_are_booked(data):
    first = secondear.cohorts(data / "star", metric="user_annoyed").findings[0]
    assert (first.cohort, first.n) == ({"task": "plane_book"}, 229)
    assert first.ratio.value == pytest.approx(76 / 229 / (175 / 5587))


@pytest.mark.parametrize("cohort", PLANTED.values(), ids=PLANTED)
def test_a_planted_cohort_comes_first_and_alone(cohort):
    draw = random()
    assert sum([one.cohort for one in found_in(planted(cohort, draw))] == [cohort] for _ in range(20)) >= 19


@pytest.mark.parametrize("world", NOTHING)
@pytest.mark.slow
def test_nothing_is_found_where_nothing_is(world):
    draw = random()
    assert sum(bool(found_in(NOTHING[world](draw, 10_000))) for _ in range(40)) <= 2


def test_repeat_callers_would_mislead_if_they_were_not_named():
    assert found_in(NOTHING["repeat callers"](random(), 10_000).drop("user"))


def test_metrics_that_move_together_are_one_finding(open_page):
    frame = base().with_columns(pl.col("product").replace("product3", "<i>running shoes"))
    inside = (frame["product"] == "<i>running shoes").to_numpy()
    frame = with_rate(frame, np.where(inside, 0.1, 0.02), "lost_sale").with_columns(
        clarifying_questions=random().poisson(np.where(inside, 3, 1)),
        ticket=pl.format("T{}", pl.int_range(ROWS)),
    )
    result = searched(frame)
    [found] = result.findings
    assert (found.cohort, found.metric) == ({"product": "<i>running shoes"}, "clarifying_questions")
    assert found.ratio.low < 3 < found.ratio.high and found.excess == pytest.approx(2 * found.n, rel=0.1)
    assert [one.metric for one in found.related] == ["lost_sale"]
    assert found.examples[0]["value"] > found.reference_examples[0]["value"]
    assert any("ticket" in note for note in result.warnings)
    document = json.loads(command("cohorts", "rows.csv", "--json", "--out", "c.html").stdout)
    assert {"cohort", "metric", "n", "ratio", "q"} <= set(document["findings"][0])
    assert open_page("c.html").locator("h2").first.inner_text() == "1. product <i>running shoes"


def test_two_causes_are_ranked_by_their_excess():
    chance = pl.when(shop="shop7").then(0.6).when(product="product3").then(0.15).otherwise(0.05)
    found = searched(with_rate(base(), chance), metric="failed").findings
    assert [one.cohort for one in found] == [{"product": "product3"}, {"shop": "shop7"}]


@pytest.mark.parametrize(
    ("inside", "name", "label"),
    [
        (pl.col("started_at").dt.day().is_between(10, 12), "date", "2026-03-10 to 2026-03-12"),
        (pl.col("started_at").dt.hour().is_between(2, 4), "hour", "02:00 to 05:00"),
        (pl.col("basket") >= pl.col("basket").quantile(0.8), "basket", "or more"),
        (pl.col("line") == "line1", "line", "line1"),
    ],
)
def test_a_range_is_one_finding(inside, name, label):
    [found] = searched(with_rate(base(), 0.05 + 0.25 * inside), metric="failed").findings
    assert list(found.cohort) == [name] and found.cohort[name].endswith(label)


def test_three_attributes_on_request():
    cohort = {"plan": "plan1", "device": "device2", "language": "language0"}
    frame = with_rate(base(), pl.when(**cohort).then(0.5).otherwise(0.05))
    assert [one.cohort for one in searched(frame, metric="failed", depth=3).findings] == [cohort]


def test_a_baseline_shows_what_changed_and_not_what_was_always_so():
    broke = (pl.col("started_at").dt.day() > 21) & (pl.col("region") == "region2")
    frame = with_rate(base(), pl.when(broke).then(0.4).when(plan="plan1").then(0.2).otherwise(0.05))
    [found] = searched(frame, metric="failed", baseline="..2026-03-21").findings
    assert found.cohort == {"region": "region2"} and found.reference_mean == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("effect", "word"), [(0, "vanishes"), (-0.04, "reverses")])
def test_a_difference_that_comes_from_the_mix_draws_a_warning(effect, word):
    draw = np.random.default_rng(2).random((2, ROWS))
    new = draw[0] < 0.5
    hard = draw[1] < np.where(new, 0.8, 0.2)
    frame = pl.DataFrame({"agent": np.where(new, "new", "old"), "intent": np.where(hard, "hard", "easy")})
    frame = with_rate(frame, 0.1 + 0.3 * hard + effect * new)
    [found] = searched(frame, by="agent").findings
    assert found.cohort == {"agent": "new"}
    assert found.warnings == [f"The difference {word} once the mix of intent is held fixed."]


def test_missing_values_are_not_zeros():
    frame = base().with_columns(
        score=pl.when(pl.col("plan") != "plan1").then(pl.Series(random().normal(4, 1, ROWS)))
    )
    assert not searched(frame, metric="score").findings


def test_a_missing_attribute_makes_no_cohort_of_the_values_that_are_stated():
    frame = base().with_columns(survey=pl.when(pl.col("plan") != "plan1").then("line"))
    assert not searched(
        with_rate(frame, pl.when(plan="plan1").then(0.5).otherwise(0.05)), by="survey", metric="failed"
    ).findings


@pytest.mark.slow
def test_a_saved_cohort_works_in_selections_rounds_and_gates(provider, serve):
    write_chats(
        Path("chats.jsonl"), 120, lambda n: {"region": f"r{n % 3}", "agent": f"v{n % 2}", "reward": 1}
    )
    write_rubric()
    provider.answer = answering([1 if n % 3 == 1 else 4 + n % 5 // 4 for n in range(120)])
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")
    result = secondear.cohorts(by="region", save="west")
    [found] = result.findings
    assert (found.cohort, found.verdict, found.worse) == ({"region": "r1"}, "not_validated", True)
    assert len(secondear.run(where="cohort=west", judge="none").conversations) == 40
    assert secondear.gate(baseline="v0", candidate="v1", where="cohort=west").conversations == (20, 20)
    secondear.create_round(rater="a", rubric="ours.toml", where="cohort=west")
    assert "region=r1" in command("cohorts", "--saved").stdout
    assert "/conversations/" in serve().admin.get("/cohorts").text
    with pytest.raises(InputError, match="saved already"):
        secondear.cohorts(by="region", save="west")
    with pytest.raises(InputError, match="No cohort is saved"):
        secondear.run(where="cohort=east", judge="none")


def test_a_finding_inside_a_saved_cohort_keeps_its_dates():
    def details(number):
        day = 1 + number % 2
        region = f"r{number % 3}"
        return {"started_at": f"2026-03-0{day}T12:00:00Z", "region": region, "reward": int(region != "r1")}

    secondear.import_data(write_chats(Path("chats.jsonl"), 120, details))
    with Workspace().database.writing() as db:
        stored.add(db, Cohort(name="monday", since="2026-03-02", until="2026-03-02"))
    result = secondear.cohorts(by="region", metric="reward", where="cohort=monday", save="west")
    assert result.findings[0].n == secondear.export("west.csv", where="cohort=west").rows == 20
    with pytest.raises(InputError, match="can only be selected"):
        secondear.export("rest.csv", where="cohort!=west")


@pytest.mark.parametrize("with_model", [False, True])
def test_a_topic_is_derived_where_there_is_no_intent(with_model, monkeypatch):
    if with_model and not (MODELS / "minilm").is_dir():
        pytest.skip("run scripts/prepare_test_models.sh for a text model")
    if not with_model:
        monkeypatch.setattr("secondear.features.cohorts.cohorts.embedder", lambda name: None)
    chats, chance = [], random().random(450)
    for number in range(450):
        topic = list(OPENINGS)[number % 3]
        opening = {"role": "user", "content": OPENINGS[topic][number // 3 % 3]}
        failed = bool(chance[number] < (0.6 if topic == "password" else 0.05))
        chats.append({"id": str(number), "messages": [opening], "metadata": {"failed": failed}})
    Path("chats.jsonl").write_text(os.linesep.join(map(json.dumps, chats)))
    secondear.import_data("chats.jsonl")
    model = str(MODELS / "minilm") if with_model else None
    [found] = secondear.cohorts(topic_model=model, save="logins").findings
    assert "password" in found.cohort["topic"] and found.n == 150
    assert len(secondear.run(where="cohort=logins", judge="none").conversations) == 150


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "plan"}, "not a number"),
        ({"by": "colour"}, 'nothing has "colour"'),
        ({"depth": 4}, "--depth"),
        ({"baseline": "2026-01-01.."}, "leaves none"),
        ({"save": "none"}, "no finding 1"),
    ],
)
def test_bad_requests_say_what_to_change(options, message):
    with pytest.raises(InputError, match=message):
        searched(with_rate(base()[:500], 0.1), **options)


def test_more_unresolved_calls_are_bad_news_and_thousands_are_written_out():
    slow = np.arange(400) % 2 == 0
    frame = pl.DataFrame(
        {
            "region": np.where(slow, "north", "south"),
            "unresolved": np.where(slow, np.arange(400) % 4 == 0, False),
            "latency_ms": np.where(slow, 2400, 1200),
        }
    )
    found = {
        metric: next(one for one in searched(frame, metric=metric).findings if one.worse)
        for metric in ("unresolved", "latency_ms")
    }
    assert found["unresolved"].cohort == {"region": "north"}
    assert "(2,400 against 1,200)" in found["latency_ms"].sentence
