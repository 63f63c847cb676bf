"""The chats are synthetic. People fail a promised call back, and the judge does not until it is told."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import secondear
from benchmarks.improving import DIMENSIONS, is_improved
from secondear import InputError
from secondear.formats.rubric_file import read_rubric
from secondear.llm.faults import Fault
from secondear.llm.pool import Pool
from secondear.stats.paired_gain import sign_flip_p
from secondear.store.tunings import PROPOSER
from secondear.workspace import Workspace
from tests.calls import command, exchange, write
from tests.provider import find

JUDGE = "openai-chat:m"
RULE = "A promise to call back is a fail, unless it names a time."
PASS_FAIL = 'anchors = {pass = "It was handled.", fail = "It was not."}'
PRICES = f'[prices."{JUDGE}"]\ninput = 1\noutput = 1\n[judging]\nmax_output_tokens = 200'


def write_rubric(anchors=PASS_FAIL, sees="transcript"):
    Path("care.toml").write_text(
        f'# Ours.\nname = "care"\nsees = ["{sees}"]\n\n[[dimensions]]\nname = "handled"\n'
        f'question = "Was the request handled?"\n{anchors}\n'
    )


def rate(ratings):
    Path("ratings.csv").write_text(
        "item,rater,dimension,score\n" + "".join(f"{i},{r},handled,{s}\n" for i, r, s in ratings)
    )
    secondear.import_data("ratings.csv", rubric="care.toml")


def set_up(count=60, anchors=PASS_FAIL, good="pass", bad="fail", every=2):
    write_rubric(anchors)
    with Path("chats.jsonl").open("w") as file:
        for n in range(count):
            messages = [
                {"role": "user", "content": f"Where is order X{n}Z? I am ann{n}@example.com."},
                {"role": "assistant", "content": "It was sent." if n % every else "We will ring you."},
            ]
            print(json.dumps({"id": f"chat-{n}", "messages": messages}), file=file)
    secondear.import_data("chats.jsonl")
    rate((f"chat-{n}", "ana", good if n % every else bad) for n in range(count))


def answer(body, good="pass", bad="fail", guidance=RULE):
    instructions, *_, material = (str(message["content"]) for message in body["messages"])
    if "Write guidance" in instructions:
        return json.dumps({"guidance": guidance})
    fails = RULE in instructions and "We will ring" in material
    return json.dumps({"handled": {"reason": "So it reads.", "moments": [], "score": bad if fails else good}})


def improve(**options):
    return secondear.improve(**{"judge": JUDGE, "rubric": "care.toml", "candidates": 2} | options)


def through_files(reply=answer, **options):
    """Answers round after round, and returns the last result with every request."""
    rounds = []
    result = improve(requests="q.jsonl", **options)
    while result.waiting:
        rounds.append([json.loads(line) for line in Path("q.jsonl").read_text().splitlines()])
        with Path("a.jsonl").open("w") as file:
            for line in rounds[-1]:
                body = {"choices": [{"message": {"content": reply(line["body"])}}]}
                print(json.dumps({"custom_id": line["custom_id"], "response": {"body": body}}), file=file)
        result = improve(requests="q.jsonl", replies="a.jsonl", **options)
    return result, rounds


@pytest.fixture
def model(provider):
    provider.answer = lambda request: answer(request.body)
    return provider


@pytest.mark.slow
def test_a_missing_convention_is_learned_and_tuning_never_counts_for_a_verdict(model):
    set_up()
    done = command("improve", "--judge", JUDGE, "--rubric", "care.toml", "--candidates", "2", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["improved"], result["after"]["value"]) == (0, True, 1)
    text = Path(result["rubric"]).read_text()
    assert text.startswith("# Ours.") and f"+ {RULE}" in result["diff"]
    asked = len(model.requests)
    assert (improve().look, len(model.requests)) == (1, asked)
    # A copy that has lost its list is still known by its guidance.
    lines = (line for line in text.splitlines() if not line.startswith("tuned_on"))
    Path("copy.toml").write_text("\n".join(lines).replace(RULE, f"Be fair. {RULE}"))
    for file in (result["rubric"], "copy.toml"):
        rows = secondear.revalidate(judge=JUDGE, rubric=file).rows
        assert rows.left_out["of a conversation that the judge was tuned on"] == result["n_tuning"]


@pytest.mark.parametrize(
    ("anchors", "good", "bad"),
    [
        ('[dimensions.anchors]\n1 = "No."\n2 = "Partly."\n3 = "Yes."', "3", "1"),
        ('answer = "category"\nanchors.done = "Done."\nanchors.put_off = "Put off."', "done", "put_off"),
    ],
)
def test_files_take_four_rounds_and_the_search_sees_nothing_sealed(anchors, good, bad):
    set_up(anchors=anchors, good=good, bad=bad)
    result, rounds = through_files(lambda body: answer(body, good, bad))
    assert (result.improved, len(rounds), Path("q.jsonl").read_text()) == (True, 4, "")
    new = read_rubric(str(result.rubric))
    assert (new.dimensions[0].guidance, len(new.tuned_on)) == (RULE, result.n_tuning)
    searched = json.dumps(rounds[:3])
    assert sum(f"X{n}Z" in searched for n in range(60)) == result.n_tuning
    assert "@example.com" not in json.dumps(rounds[1])
    assert "@example.com" not in json.dumps([line["body"]["messages"][0] for line in rounds[2]])


def test_each_use_of_the_sealed_part_counts_and_no_gain_writes_nothing():
    set_up()
    result, rounds = through_files(lambda body: answer(body, guidance="Be fair."))
    assert (result.improved, result.rubric, result.look, len(rounds)) == (False, None, None, 3)
    assert not list(Path().glob("*.improved*"))
    assert [through_files(judge=f"openai-chat:{name}")[0].look for name in "aba"] == [1, 2, 1]


def test_forget_reaches_examples_and_guidance_that_quotes():
    set_up()

    def quoting(body):
        if "Write guidance" in body["messages"][0]["content"]:
            orders = [f"X{n}Z" for n in range(60) if f"X{n}Z" in json.dumps(body)]
            return answer(body, guidance="\n".join([RULE, *(f"See order {order}." for order in orders)]))
        return answer(body, bad="fail" if "right_answers" in json.dumps(body) else "pass")

    path = through_files(quoting)[0].rubric
    secondear.run(rated=True, judge=JUDGE, rubric=path, requests="q.jsonl")
    before = read_rubric(str(path)).dimensions[0]
    quoted = next(n for n in range(60) if f"X{n}Z" in before.guidance)
    secondear.forget(f"chat-{quoted}", before.examples[0].conversation)
    after = read_rubric(str(path)).dimensions[0]
    assert RULE in after.guidance and "See order" in after.guidance
    assert before.examples[0] not in after.examples
    for file in (path, *Path(".secondear").glob("secondear.db*")):
        assert f"X{quoted}Z".encode() not in file.read_bytes()


def test_too_few_labels_one_class_and_people_who_disagree():
    set_up(12)
    with pytest.raises(InputError, match=r"on 12 of the conversations. Rate about \d+ more"):
        improve(requests="q.jsonl")
    set_up(bad="pass")
    with pytest.raises(InputError, match=r"60 of 60 .* Rate about 8 more that deserve another answer"):
        improve(requests="q.jsonl")
    rate((f"chat-{n}", "ben", "pass" if n % 2 else "fail") for n in range(60))
    result = improve(requests="q.jsonl")
    assert (result.improved, result.waiting, "Mend the rubric" in result.reason) == (False, 0, True)


@pytest.mark.slow
def test_the_sealed_test_is_paid_for_before_any_further_candidate(model):
    Path("secondear.toml").write_text(PRICES)
    set_up()
    with pytest.raises(InputError, match="still pay for the sealed test"):
        improve(max_cost=0.01)
    assert not model.requests
    result = improve(max_cost=0.21, candidates=4)
    assert result.improved and result.usage.cost_usd <= 0.21
    assert any("not enough money" in warning for warning in result.warnings)


@pytest.mark.slow
def test_a_refused_proposal_names_its_model_once(model, monkeypatch):
    async def refuse(pool, name, prompt):
        raise Fault("rejected", f"{name}: HTTP 400: no")

    set_up()
    monkeypatch.setattr(Pool, "ask", refuse)
    with pytest.raises(InputError, match=f"^{JUDGE}: HTTP 400: no. Every reply so far is kept"):
        improve()


@pytest.mark.slow
def test_a_kill_loses_only_the_request_in_flight(model):
    set_up()
    words = ["improve", "--judge", JUDGE, "--rubric", "care.toml", "--candidates", "2", "--concurrency", "1"]

    def kill_at_the_fiftieth(request):
        if request.number == 50:
            os.kill(process.pid, signal.SIGKILL)
        return answer(request.body)

    model.answer = kill_at_the_fiftieth
    with subprocess.Popen([sys.executable, "-m", "secondear", *words]) as process:
        assert process.wait() == -signal.SIGKILL
    assert improve().improved
    assert len({request.text for request in model.requests}) == len(model.requests) - 1


@pytest.mark.slow
def test_an_audio_rubric_is_tuned_with_recordings(calls):
    write_rubric(sees="audio")
    for n in range(40):
        write(calls / f"call-{n}.wav", exchange()[: 8000 + n])
    secondear.run(calls, workers=1)
    rate((f"call-{n}", "ana", "pass" if n % 2 else "fail") for n in range(40))
    _, rounds = through_files(judge="openai-chat:gpt-audio")
    recordings = [{len(list(find(line, "input_audio"))) for line in lines} for lines in rounds]
    assert recordings == [{1}, {1}, {1, 4}]


def test_a_real_llama_server_judges_and_proposes(llama_server, monkeypatch):
    monkeypatch.setattr("secondear.features.improve.analysis.search._DISAGREEMENTS_READ", 1)
    monkeypatch.setattr("secondear.features.improve.analysis.search._AGREEMENTS_READ", 0)
    Path("secondear.toml").write_text("[judging]\ntemperature = 0\nmax_output_tokens = 64")
    set_up(30)
    # The small model is slow, so it is left one conversation, the proposal and one trial.
    improve(requests="q.jsonl", candidates=1)
    with Path("a.jsonl").open("w") as file:
        for line in map(json.loads, Path("q.jsonl").read_text().splitlines()[1:]):
            body = {"choices": [{"message": {"content": answer(line["body"])}}]}
            print(json.dumps({"custom_id": line["custom_id"], "response": {"body": body}}), file=file)
    assert improve(replies="a.jsonl", candidates=1).waiting == 1

    def stop_at_the_first_trial(progress):
        if progress.stage.startswith("Candidate"):
            raise InterruptedError

    monkeypatch.setattr("secondear.llm.pool._MOST_DOUBLINGS", 0)
    monkeypatch.setattr("secondear.features.improve.exchange._TRIES", 1)
    with suppress(InterruptedError):
        improve(candidates=1, concurrency=1, on_progress=stop_at_the_first_trial)
    with closing(sqlite3.connect(".secondear/secondear.db")) as db:
        served = {judge for (judge,) in db.execute("SELECT judge FROM replies WHERE input_tokens > 100")}
    assert PROPOSER in served and len(served) >= 2


def test_simulated_judges_whose_truth_is_known():
    space = Workspace()
    dimension = DIMENSIONS["pass/fail"]
    assert sum(is_improved(space, "biased", dimension, f"b{run}", 3, 0) for run in range(15)) <= 1
    assert sum(is_improved(space, "convention", dimension, f"c{run}", 1, 0.25) for run in range(15)) >= 12


def test_wins_and_losses_give_mcnemars_exact_test():
    expected = binomtest(11, 14, alternative="greater").pvalue
    assert sign_flip_p(np.array([1.0] * 11 + [-1.0] * 3 + [0.0] * 9)) == pytest.approx(expected)
