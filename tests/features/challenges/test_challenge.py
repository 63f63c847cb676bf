import base64
import json
import re
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import secondear
from secondear import InputError
from secondear.audio.utterance import Utterance
from secondear.features.rounds import rater_tasks as rating
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.speech import sendable
from secondear.records.reply import without_reasoning
from secondear.workspace import Workspace
from tests.browser import until
from tests.calls import command, question
from tests.provider import Raw, chat_reply, find

MODELS = {"agent": "openai-chat:agent", "judge": "openai-chat:judge"}


def shown(request):
    return json.loads(request.body["messages"][1]["content"])


def answering(
    reply=lambda request: "An answer.", verdict=lambda goal, reply: "fail" if "bad" in goal else "pass"
):
    def answer(request):
        if request.body.get("model") not in ("judge", "other"):
            return reply(request)
        return request.scores(verdict(shown(request)["caller_goal"], shown(request)["turns"][-1]["text"]))

    return answer


def write_set(*rubrics, path="set.jsonl"):
    rows = (
        {
            "id": n,
            "axis": "AB"[n % 2],
            "user_turn_1_transcript": f"Question {n}",
            "rubric": json.dumps(rubric),
        }
        for n, rubric in enumerate(rubrics)
    )
    Path(path).write_text("\n".join(map(json.dumps, rows)))
    return path


def of(provider, model):
    return [one for one in provider.requests if one.body.get("model") == model]


def test_apr_and_ars_are_by_conversation_not_pooled(provider):
    provider.answer = answering()
    rubrics = (
        ["ok"],
        ["ok 1", "bad 2", "bad 3", "bad 4"],
        ["ok 1", "ok 2"],
        ["bad 1", "bad 2", "bad 3", "ok 4", "ok 5"],
    )
    words = ("challenge", "run", write_set(*rubrics), "--agent", MODELS["agent"], "--judge", MODELS["judge"])
    result = json.loads(command(*words, "--json", "--out", "page.html").stdout)
    assert (result["apr"]["value"], result["apr"]["n"]) == (0.5, 4)
    assert result["ars"]["value"] == pytest.approx((1 + 1 / 4 + 1 + 2 / 5) / 4)  # pooled, it would be 6 of 12
    assert [result["axes"][axis]["ars"]["value"] for axis in "AB"] == pytest.approx([1, 0.325])
    assert result["axes"]["A"]["ars"]["low"] < 1
    assert (len(of(provider, "agent")), len(of(provider, "judge"))) == (4, 12)
    assert "12 rubric items" in command(*words).stdout and "66%" in Path("page.html").read_text()
    assert len(provider.requests) == 16


def test_an_empty_reply_meets_nothing_and_a_failure_is_neither_pass_nor_fail(provider):
    replies = ["<think>It is ok.</think>", "<think>secret</think>Fine.", "Fine.", Raw({}, 400)]
    provider.answer = answering(
        lambda request: replies[int(request.body["messages"][0]["content"][-1])],
        lambda goal, reply: "maybe" if goal == "odd" else "pass",
    )
    result = secondear.run_challenge(write_set(["a"], ["a"], ["a", "odd"], ["a"]), **MODELS)
    [run] = result.runs
    assert [one.met for one in run.items] == [(False,), (True,), (True, None), (None,)]
    assert (run.apr.value, run.apr.n, run.apr_range, run.empty_replies, len(result.failed)) == (
        0.5,
        2,
        (0.25, 0.75),
        1,
        2,
    )
    assert not any("secret" in one.text for one in of(provider, "judge"))
    replies[3], provider.requests[:] = "Fine.", []
    provider.answer = answering(lambda _: "Fine.")
    assert secondear.run_challenge("set.jsonl", **MODELS).apr.value == 0.75
    assert (len(of(provider, "agent")), len(of(provider, "judge"))) == (1, 2)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("<thinking>a\nb</thinking>\nYes.", "Yes."),
        ("Hm.</think>Yes.", "Yes."),
        ("<think>cut sho", ""),
        ("1 < 2, I think.", "1 < 2, I think."),
    ],
)
def test_reasoning_is_stripped(written, said):
    assert without_reasoning(written) == said


def test_the_cap_covers_replies_and_verdicts(provider):
    Path("secondear.toml").write_text(
        "".join(f'[prices."{one}"]\ninput = 1\noutput = 1\n' for one in MODELS.values())
    )
    provider.answer = answering()
    result = secondear.run_challenge(write_set(*[["a", "b"]] * 10), max_cost=0.025, **MODELS)
    assert result.failed and result.apr.n
    assert len(provider.requests) * 0.0011 <= 0.025


def test_text_multichallenge_and_bad_rows(provider):
    talk = [
        {"role": "user", "content": "No nuts."},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "A cake?"},
    ]
    row = {
        "QUESTION_ID": "q",
        "AXIS": "INFERENCE_MEMORY",
        "CONVERSATION": talk,
        "TARGET_QUESTION": "Has it nuts?",
    }
    rows = [row | {"PASS_CRITERIA": "NO"}, row | {"PASS_CRITERIA": "NO"}, row, {"id": 1, "rubric": "a"}]
    Path("set.jsonl").write_text("\n".join(map(json.dumps, rows)) + "\n{oops")
    provider.answer = answering()
    result = secondear.run_challenge("set.jsonl", **MODELS)
    assert of(provider, "agent")[0].body["messages"] == talk
    assert 'answer "no": Has it nuts?' in shown(of(provider, "judge")[0])["caller_goal"]
    assert [re.search(r"line \d", one.error)[0] for one in result.failed] == [
        f"line {n}" for n in (2, 3, 4, 5)
    ]
    with pytest.raises(InputError, match="no audio"):
        secondear.run_challenge("set.jsonl", input="audio", **MODELS)


def test_a_set_cannot_name_a_file_outside_its_folder():
    Path("sets").mkdir()
    Path("private.wav").write_bytes(b"RIFF")
    row = {
        "id": 1,
        "rubric": "a",
        "user_turn_1_transcript": "Hi",
        "user_turn_1_audio": {"path": "../private.wav"},
    }
    Path("sets/a.jsonl").write_text(json.dumps(row))
    assert "outside the folder" in next(ChallengeSet("sets/a.jsonl").read(with_audio=True)).error


@pytest.mark.slow
def test_the_public_transcripts_run_whole(provider, data):
    provider.answer = answering(verdict=lambda goal, reply: "pass")
    result = secondear.run_challenge(data / "audio-multichallenge/text.jsonl", **MODELS)
    counts = {
        "INFERENCE_MEMORY": 132,
        "INSTRUCTION_RETENTION": 120,
        "VOICE_EDITING": 117,
        "SELF_COHERENCE": 83,
    }
    assert {axis: rates.apr.n for axis, rates in result.axes.items()} == counts
    assert (len(of(provider, "agent")), len(of(provider, "judge")), result.failed) == (452, 1712, [])
    assert (list(result.runs[0].lengths), set(result.runs[0].tags)) == (
        list("345678"),
        {"sound_cue", "conditional"},
    )


def test_each_input_carries_what_it_should_and_they_are_compared_in_pairs(provider, whisper, voices):
    secondear.export_challenge("sample", "set.parquet")
    first = next(ChallengeSet("set.parquet").read(with_audio=True))
    provider.answer = answering(
        lambda request: "Heard." if request.audio else "Read.",
        lambda goal, reply: "pass" if reply == "Read." else "fail",
    )
    result = secondear.run_challenge(
        "set.parquet",
        input="all",
        limit=1,
        concurrency=1,
        voice=voices[0],
        transcribe_model=str(whisper),
        **MODELS,
    )
    audio, text, tts, cascade = (one.body["messages"] for one in of(provider, "agent"))
    assert [one["content"] for one in text] == [turn.text for turn in first.turns]
    assert audio[1::2] == tts[1::2] == cascade[1::2] == text[1::2]
    real, synthetic = (
        [base64.b64decode(part["data"]) for part in find(one, "input_audio")] for one in (audio, tts)
    )
    assert real == [Utterance.decoded(turn.audio).wav() for turn in first.caller_turns]
    assert len(synthetic) == 3 and not set(synthetic) & set(real)
    assert min(Utterance.decoded(one).duration_s for one in synthetic) > 2
    assert all([part["type"] for part in one["content"]] == ["input_audio"] for one in audio[::2] + tts[::2])
    assert "Friday" in cascade[0]["content"] and cascade != text
    assert {shown(one)["turns"][0]["text"] for one in of(provider, "judge")} == {first.turns[0].text}
    changes = [(one.second.rpartition("/")[2], one.apr.value) for one in result.comparisons[:3]]
    assert changes == [("text", 1), ("tts", 0), ("cascade", 1)]
    assert result.comparisons[0].apr.low < 0


def test_the_sample_covers_every_axis_and_says_what_it_is():
    items = list(ChallengeSet("sample").read(with_audio=True))
    assert len(Counter(one.axis for one in items)) == 4
    assert {tag for one in items for tag in one.tags} == {"sound_cue", "conditional"}
    assert all(
        "synthetic" in one.written_by and all(turn.audio for turn in one.caller_turns) for one in items
    )


def test_a_spoken_reply_is_graded_on_its_words(provider, whisper, voices):
    from secondear.audio.synthesis import SyntheticVoice

    speech = SyntheticVoice.load(voices[0]).speak("Your table is booked for Friday.")
    pcm = base64.b64encode((speech.at(24000).samples * 32767).astype("<i2").tobytes()).decode()
    part = {"inlineData": {"mimeType": "audio/L16;codec=pcm;rate=24000", "data": pcm}}
    gemini = Raw({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
    openai = chat_reply(
        {"audio": {"id": "a", "expires_at": 1, "data": "AAAA", "transcript": "As it was said."}}
    )
    provider.answer = answering(lambda request: openai if "model" in request.body else gemini)
    secondear.run_challenge(write_set(["a"]), speak=True, **MODELS)
    secondear.run_challenge(
        "set.jsonl", agent="google:g", judge=MODELS["judge"], transcribe_model=str(whisper)
    )
    assert of(provider, "agent")[0].body["modalities"] == ["text", "audio"]
    first, second = (shown(one)["turns"][-1]["text"] for one in of(provider, "judge"))
    assert (first, "Friday" in second) == ("As it was said.", True)


def test_long_recordings_are_packed_to_fit_a_request():
    turn = Utterance(np.resize(question(), 48_000 * 80).astype(np.float32), 48_000).wav()
    sounds, duration_s = sendable([turn, turn])
    assert ([one.format for one in sounds], duration_s) == (["mp3", "mp3"], 160)
    assert Utterance.decoded(sounds[0].data).duration_s == pytest.approx(80, abs=0.2)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file():
    def peak_mb(rows):
        noise = np.random.default_rng(0)
        sounds = [{"bytes": noise.bytes(1 << 20), "path": "a.wav"} for _ in range(rows)]
        columns = {
            "id": list(range(rows)),
            "rubric": ['["a"]'] * rows,
            "user_turn_1_transcript": ["Hi"] * rows,
        }
        parquet.write_table(
            pa.table(columns | {"user_turn_1_audio": sounds}), "big.parquet", row_group_size=10
        )
        code = (
            "from secondear.formats.challenges.reader import ChallengeSet\n"
            "assert sum(len(one.turns[0].audio) for one in ChallengeSet('big.parquet').read(True)) == "
            f"{rows << 20}\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.check_output([sys.executable, "-c", code])) / 1024

    assert peak_mb(200) < peak_mb(30) + 60


@pytest.mark.slow
def test_a_hub_name_is_streamed(provider, monkeypatch):
    secondear.export_challenge("sample", "set.parquet")
    content = Path("set.parquet").read_bytes()

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = [{"type": "file", "path": "data/test.parquet", "size": len(content), "oid": "0"}]
            body = json.dumps(listing if "/tree/" in self.path else {"id": "team/set"}).encode()
            if "/resolve/" in self.path:
                start, end = map(int, re.findall(r"\d+", self.headers["range"]))
                body = content[start : end + 1]
            self.send_response(206 if "/resolve/" in self.path else 200)
            self.send_header("content-length", len(body))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        provider.answer = answering()
        [run] = secondear.run_challenge("team/set", limit=2, **MODELS).runs
        hub.shutdown()
    assert (run.input, run.apr.n) == ("audio", 2)


@pytest.mark.slow
def test_people_can_rate_the_verdicts_and_validate_the_judge(provider):
    provider.answer = answering()
    secondear.run_challenge(write_set(*[["ok", "bad"]] * 35), **MODELS)
    secondear.create_round(rubric="challenge", rater=["a", "b"], size=70, where="challenge=set")
    space = Workspace()
    for rater in "ab":
        for item in rating.worklist(space, rater):
            goal = rating.blind_view(rating.task_for(space, rater, item["id"]))["goal"]
            rating.respond(
                space, rater, item["id"], answers={"criterion_met": "pass" if goal == "ok" else "fail"}
            )
    [found] = secondear.validate(cluster="task").results
    assert (found.n_items, found.kappa.value) == (70, 1)
    assert secondear.run_challenge("set.jsonl", **MODELS).verdict == found.verdict


def planning(request):
    if request.body["model"] != "planner":
        return f"Reply to {len(request.body['messages'])}."
    is_hard = shown(request)["test_number"].endswith("-0")
    return json.dumps(
        {
            "scenario": "Move a booking.",
            "caller_turns": ["One.", "Two.", "Three."],
            "rubric": ["bad" if is_hard else "ok"],
        }
    )


def test_the_planner_keeps_what_the_target_fails(provider):
    provider.answer = answering(planning)
    options = {
        "domain": "retail",
        "planner": "openai-chat:planner",
        "axis": "voice_editing",
        "count": 3,
    } | MODELS
    result = secondear.plan_challenge("ours", **options)
    assert (result.drafted, len(result.kept), result.failed) == (3, 1, [])
    assert "final-sale" in of(provider, "planner")[0].text
    sent = len(provider.requests)
    assert (secondear.plan_challenge("ours", **options).kept, len(provider.requests)) == (result.kept, sent)
    secondear.plan_challenge("ours", **options | {"count": 1, "judge": "openai-chat:other"})
    assert {shown(request)["caller_goal"] for request in of(provider, "other")} == {"bad"}  # of one draft
    assert secondear.export_challenge("ours", "ours.parquet") == 1
    [row] = parquet.read_table("ours.parquet").to_pylist()
    assert (row["axis"], row["rubric"], row["written_by"]) == (
        "VOICE_EDITING",
        '["bad"]',
        "model: openai-chat:planner",
    )
    assert [row[f"assistant_turn_{k}_transcript"] for k in (1, 2, 3)] == ["Reply to 2.", "Reply to 4.", None]


def test_a_tester_records_a_challenge_in_the_browser(provider, serve, visit):
    provider.answer = answering(planning)
    secondear.plan_challenge(
        "drafts", domain="retail", planner="openai-chat:planner", axis="self_coherence", count=1, **MODELS
    )
    provider.requests.clear()
    server = serve()
    page = visit(server.link)
    page.goto(f"{server.url}/challenges")
    page.fill("[name=agent]", MODELS["agent"])
    page.select_option("[name=scenario]", "0")
    for turn in (1, 2):
        page.click("text=Record a turn")
        page.wait_for_selector("text=Recording…")
        page.wait_for_timeout(1200)
        page.click("text=Stop and send")
        until(page, f"document.querySelectorAll('#turns .take').length == {2 * turn}")
    assert "127.0.0.1" in page.inner_text("#destination")
    assert len(list(find(provider.requests[-1].body, "input_audio"))) == 2
    page.click("#save")
    page.wait_for_selector("text=Each turn needs its words")
    for box, words in zip(page.locator("#turns textarea").all(), ("Hello.", "<b>Again.</b>"), strict=True):
        box.fill(words)
    page.fill("[name=rubric]", "Is brief.\nIs kind.")
    page.click("#save")
    page.wait_for_selector("text=Saved to")
    Path("ours.parquet").write_bytes(server.admin.get("/challenges/ours.parquet").content)
    [saved] = ChallengeSet("ours.parquet").read(with_audio=True)
    assert ([turn.text for turn in saved.turns], saved.axis) == (
        ["Hello.", "Reply to 2.", "<b>Again.</b>"],  # the scenario's instructions come first
        "SELF_COHERENCE",
    )
    sound = Utterance.decoded(saved.turns[0].audio)
    assert sound.duration_s > 0.5 and np.abs(sound.samples).max() > 0.01
    assert secondear.run_challenge("ours", **MODELS).runs[0].rubric_items == 2


def test_speech_that_cannot_be_read_fails_only_its_own_conversation(provider):
    noise = chat_reply({"audio": {"id": "a", "expires_at": 1, "data": "AAAA", "transcript": ""}})
    provider.answer = answering(lambda request: noise if "Question 0" in request.text else "Fine.")
    result = secondear.run_challenge(write_set(["a"], ["a"]), **MODELS)
    assert [one.met for one in result.runs[0].items] == [(None,), (True,)]


def test_a_spoken_reply_is_priced_as_audio(provider):
    def cost_usd(audio_tokens):
        reply = chat_reply("Fine.", output_tokens=1000)
        reply.body["usage"]["completion_tokens_details"] = {"audio_tokens": audio_tokens}
        provider.answer = answering(lambda request: reply)
        options = MODELS | {"agent": "openai-chat:gpt-audio-1.5", "workspace": str(audio_tokens)}
        result = secondear.run_challenge(write_set(["a"]), speak=True, **options)
        return result.spent["openai-chat:gpt-audio-1.5"].cost_usd

    assert cost_usd(1000) - cost_usd(0) == pytest.approx(1000 * (64 - 10) / 1e6)
