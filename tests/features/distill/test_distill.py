import json
import subprocess
from datetime import UTC
from pathlib import Path

import numpy as np
import pytest

import secondear
from benchmarks.small_judges import fresh_loss, star_split, synthetic_chats, write_lines
from secondear import InputError
from secondear.features.run.views import conversation as call_view
from secondear.records.incidents import find_incidents
from secondear.stats.folds import folds_of
from tests.calls import command
from tests.provider import write_chats

LARGE, OTHER = "openai-chat:large", "openai-chat:other"
DIMENSION = "no_perceived_error"


def chats(name, count, seed=0, **metadata):
    made = synthetic_chats(count, seed, rate=0.3)
    return write_lines(
        Path(name),
        (
            c | {"metadata": c["metadata"] | {k: f(n, c) for k, f in metadata.items()}}
            for n, c in enumerate(made)
        ),
    )


def crossness(text):
    return text.count("cross")


@pytest.mark.parametrize(
    ("said", "turn"),
    [
        (["Book a table for two.", "A table for ten, then.", "No, I said two."], 2),
        (["Where is my order?", "It is in Leeds.", "Really?", "My mistake, it is in York."], 3),
        (["Quiero una mesa para dos, por favor.", "Para diez.", "Eso no es lo que pedí."], 2),
        (["That is the wrong size that you sent me.", "I can help with that.", "This is so annoying!"], None),
    ],
)
def test_the_patterns_name_the_turn_of_a_perceived_error(said, turn):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    (scored,) = secondear.run(
        write_lines(Path("a.jsonl"), [{"messages": messages}]), judge="patterns"
    ).conversations
    assert scored.judged == {DIMENSION: turn is None}
    assert [moment.turn for moment in scored.judgements[0].scores[0].moments] == [turn] * (turn is not None)


@pytest.mark.slow
def test_on_star_the_small_judge_reaches_its_target(data, tmp_path):
    train, test = star_split(tmp_path)
    done = command(
        "distill", train, "--label", "user_annoyed", "--test", test, "--features", "ngrams", "--json"
    )
    result = json.loads(done.stdout)
    assert result["test"]["auc"]["value"] >= 0.85 and result["test"]["auc"]["n"] == 1154
    assert result["test"]["calibration_gap"]["low"] < 0 < result["test"]["calibration_gap"]["high"]
    assert result["baselines"]["majority"]["recall"]["value"] == 0


def test_conture_is_read_with_its_mean_ratings(data):
    first = next(iter(secondear.run(data / "conture").conversations)).conversation
    assert (first.turns[0].text, first.attributes["human_overall"]) == ("Who would you vote for?", 2)


def test_a_saved_judge_scores_as_it_did_in_its_test_and_earns_a_verdict(minilm, open_page):
    test = chats("test.jsonl", 200, seed=1)
    result = secondear.distill(
        chats("train.jsonl", 300), label="annoyed", test=test, features="both", base_model=str(minilm)
    )
    assert {path.name for path in result.path.iterdir()} == {"judge.json", "weights.npz"}
    assert "cross" not in (result.path / "judge.json").read_text()
    scored = list(secondear.run(test, judge="small:annoyed").conversations)
    truth = np.array([one.conversation.attributes["annoyed"] for one in scored])
    chance = np.array([one.judged["annoyed"] for one in scored])
    assert np.mean((chance - truth) ** 2) == pytest.approx(result.test.brier.value, abs=1e-4)
    assert result.test.auc.low > 0.8
    rows = [
        f"{one.id},{rater},annoyed,{int(true)}"
        for one, true in zip(scored, truth, strict=True)
        for rater in "ab"
    ]
    Path("ratings.csv").write_text("\n".join(["item,rater,dimension,score", *rows]))
    secondear.import_data("ratings.csv")
    (verdict,) = secondear.validate().results
    assert (verdict.judge, verdict.n_items) == ("small:annoyed", 200)
    again = secondear.distill("train.jsonl", label="annoyed", features="ngrams")
    assert again.fingerprint != result.fingerprint
    assert "good enough" in open_page(secondear.write_report(again, "page.html")).inner_text("h1")


def test_a_rated_metric_is_learned_and_noise_is_not(minilm):
    file = chats(
        "a.jsonl",
        300,
        stars=lambda n, c: 5 - min(4, crossness(c["messages"][0]["content"])),
        coin=lambda n, c: n % 2,
    )
    rated = secondear.distill(file, label="stars", base_model=str(minilm))
    assert set(rated.cross_validation) >= {"ngrams", "embeddings", "both"}
    assert rated.flags == "stars is under 3" and rated.test.spearman.low > 0.6 and rated.test.auc.low > 0.8
    noise = secondear.distill(file, label="coin", features="ngrams")
    assert noise.test.auc.low < 0.5 < noise.test.auc.high and not noise.options[2].good_enough


def test_a_user_stays_on_one_side():
    groups = np.random.default_rng(0).integers(40, size=400)
    folds = folds_of(groups, groups < 10, 5, 0)
    assert (
        all(len(set(folds[groups == group])) == 1 for group in range(40))
        and len(set(folds[groups < 10])) == 5
    )
    train = chats("train.jsonl", 300, user=lambda n, c: f"u{n // 3}")
    test = chats("test.jsonl", 60, seed=1, user=lambda n, c: f"u{n // 3}")
    result = secondear.distill(train, label="annoyed", test=test, features="ngrams")
    assert result.trained_on == 240 and "60 labels share a user" in result.warnings[0]


@pytest.mark.parametrize(
    ("count", "options", "fix"),
    [
        (30, {}, "Too few labels"),
        (200, {"label": "mood"}, "use one of .*annoyed"),
        (200, {"name": "../up"}, "--name"),
        (200, {"test": "a.jsonl"}, "Too few labels"),
    ],
)
def test_what_cannot_be_trained_is_refused(count, options, fix):
    with pytest.raises(InputError, match=fix):
        secondear.distill(chats("a.jsonl", count), **{"label": "annoyed", "features": "ngrams", **options})


def test_a_damaged_or_pickled_judge_is_refused():
    path = secondear.distill(chats("a.jsonl", 200), label="annoyed", features="ngrams").path
    np.savez(path / "weights.npz", hashes=np.array([{}], object))
    with pytest.raises(InputError, match="is no small judge"):
        secondear.run("a.jsonl", judge="small:annoyed")
    with pytest.raises(InputError, match="use one of annoyed"):
        secondear.run("a.jsonl", judge="small:other")


@pytest.mark.slow
def test_the_cascades_promise_holds_on_fresh_data(tmp_path):
    lost, missed, asked = np.array([fresh_loss(tmp_path, 800, seed, 3000) for seed in range(5)]).T
    assert lost.max() <= 0.02 and missed.max() <= 0.2 and asked.mean() < 0.8


@pytest.mark.slow
def test_from_a_panel_through_disputes_to_a_cascade(provider):
    def large_fails(text):
        return crossness(text) >= 3 or (crossness(text) == 2 and " word2" in text)

    def answer(request):
        text = request.body["messages"][-1]["content"]
        fails = large_fails(text) and (request.body["model"] == "large" or crossness(text) != 3)
        return request.scores("fail" if fails else "pass", [{"turn": 0}])

    provider.answer = answer
    Path("secondear.toml").write_text(f'prices."{LARGE}" = {{ input = 1, output = 10 }}')
    secondear.import_data(chats("a.jsonl", 450))
    panel = secondear.label_by_panel(
        judge=[LARGE, OTHER], size=400, rater=["a", "b"], check=0, concurrency=32
    )
    assert panel.agreed + panel.disputed == 400 and panel.round.items == {"flagged": panel.disputed}
    disputed = [c for c in synthetic_chats(450, 0, 0.3) if crossness(c["messages"][0]["content"]) == 3]
    for chat in disputed[:20]:
        secondear.settle(chat["id"], f"{DIMENSION}=fail")

    secondear.export_labels(label="perceived_error", out="labels.jsonl")
    rows = [json.loads(line) for line in Path("labels.jsonl").read_text().splitlines()]
    origins = [row["metadata"]["label_origin"] for row in rows]
    assert (origins.count("person"), origins.count("model")) == (20, panel.agreed)
    assert {row["messages"][-1]["content"] for row in rows} == {"pass", "fail"}
    assert "thinking that the agent was wrong" in rows[0]["messages"][0]["content"]

    result = secondear.distill(label="perceived_error", features="ngrams", max_loss=0.05)
    assert result.teacher == f"{LARGE}/perceived_error" and result.options[-1].usd_per_1000 == pytest.approx(
        2
    )
    assert 0 < result.agreement_with_people.n < result.agreement_with_teacher.n
    provider.requests.clear()
    scored = list(secondear.run(chats("b.jsonl", 200, seed=5), judge="cascade:perceived_error").conversations)
    stages = [one.judgements[0].details["stage"] for one in scored]
    assert 0 < stages.count("large") == len(provider.requests) < 100
    right = [one.judged[DIMENSION] == (not large_fails(one.conversation.turns[0].text)) for one in scored]
    assert np.mean(right) >= 0.93


def test_a_tuned_language_model_serves_as_a_judge(torch_python, smollm):
    said = {True: "This is terrible, you got it wrong, number {}.", False: "Lovely, thank you, number {}."}
    write_lines(
        Path("a.jsonl"),
        (
            {
                "messages": [{"role": "user", "content": said[n % 2 == 0].format(n)}],
                "metadata": {"odd": n % 2 == 1},
            }
            for n in range(50)
        ),
    )
    script = f"""
import json, secondear
result = secondear.distill("a.jsonl", label="odd", features="lora", base_model="{smollm}", epochs=1)
scored = secondear.run("a.jsonl", judge=result.judge, where="id<a-13").conversations
pairs = [(one.judged["odd"], one.conversation.attributes["odd"]) for one in scored]
print(json.dumps([result.test.auc.value, pairs]))
"""
    auc, pairs = json.loads(
        subprocess.run([torch_python, "-c", script], stdout=subprocess.PIPE, check=True).stdout
    )
    assert auc > 0.9 and pairs and all((chance > 0.5) == truth for chance, truth in pairs)
    with pytest.raises(InputError, match="finetune"):
        secondear.run("a.jsonl", judge="small:odd")


def test_a_judge_of_a_fault_lists_the_likeliest_first_and_shows_its_chance():
    file = chats("a.jsonl", 200)
    secondear.distill(file, label="annoyed", name="builtin", features="ngrams")
    result = secondear.run(file, judge="small:builtin")
    ranked = [one for one in result.worst() if not find_incidents(one)]
    chances = [one.judged["annoyed"] for one in ranked]
    assert len(chances) > 100 and chances == sorted(chances, reverse=True)
    (judge,) = call_view.detail(ranked[0], UTC, result.verdicts)["judges"]
    assert judge["scores"][0]["answer"] == f"{chances[0]:.2f} of 1"
    assert call_view.row(ranked[0], UTC)["lowest"] is None


def test_the_error_has_an_interval_when_all_test_ratings_are_alike():
    train = chats("train.jsonl", 200, stars=lambda n, c: 5 - min(4, crossness(c["messages"][0]["content"])))
    test = chats("test.jsonl", 60, seed=1, stars=lambda n, c: 5)
    result = secondear.distill(train, label="stars", test=test, features="ngrams", max_missed=1)
    error = result.test.mean_absolute_error
    assert 0 < error.low < error.value < error.high
    assert ">-100%<" not in secondear.write_report(result, "page.html").read_text()


def test_a_panel_draws_only_what_its_rubric_is_for_and_an_export_counts_the_disputes(provider, caplog):
    Path("ours.toml").write_text(
        'name = "ours"\nsees = ["transcript"]\nwhere = ["site=a"]\n[[dimensions]]\nname = "kind"\n'
        'question = "Was it kind?"\nanchors.pass = "Yes."\nanchors.fail = "No."\n'
    )
    secondear.import_data(write_chats(Path("chats.jsonl"), 10, lambda n: {"site": "a" if n < 4 else "b"}))

    def answer(request):
        fails = request.body["model"] == "large" and "order 0" in request.text
        return request.scores("fail" if fails else "pass", ())

    provider.answer = answer
    panel = secondear.label_by_panel(judge=[LARGE, OTHER], rubric="ours.toml", check=0)
    assert (panel.sampled, panel.agreed, panel.disputed) == (4, 3, 1)
    assert secondear.export_labels(label="kind", out="labels.jsonl").rows == 3
    assert "1 are disputed" in caplog.text
