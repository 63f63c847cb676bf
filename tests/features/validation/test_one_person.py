"""The first day: one person's answers, guidance and examples, and what an edit flips."""

import json
import re
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.features.rounds.page_answers import answer_on_page
from secondear.features.validation.answers_for_tuning import answers_for_tuning
from secondear.formats.rubric_file import read_rubric
from secondear.workspace import Workspace
from tests import calls
from tests.calls import command
from tests.provider import find, write_chats

MODEL = "openai-chat:one"
EXAMPLE = '[[dimensions.examples]]\nconversation = "chat-0"\nanswer = "fail"\nnote = "Too curt."\n'


def write_rubric(extra="", sees="transcript"):
    Path("ours.toml").write_text(
        f'name = "ours"\nsees = ["{sees}"]\n[[dimensions]]\nname = "kind"\nquestion = "Was it kind?"\n'
        f'anchors.pass = "Yes."\nanchors.fail = "No."\n{extra}'
    )


def failing(numbers):
    def answer(request):
        number = int(re.search(r"order (\d+)", str(request.body["messages"][-1]))[1])
        return request.scores("fail" if number in numbers else "pass", ())

    return answer


def write_sheet(yours, judges):
    rows = [
        f"c{n},me,human,{a},my note {n}\nc{n},bot,judge,{b},its reason {n}\n"
        for n, (a, b) in enumerate(zip(yours, judges, strict=True))
    ]
    Path("r.csv").write_text("item,rater,kind,score,reason\n" + "".join(rows))


@pytest.fixture
def answered(provider):
    """You fail chats 0 to 2 on their pages, and the judge fails 0 and 5."""
    write_chats(Path("chats.jsonl"), 8)
    write_rubric()
    provider.answer = failing({0, 5})
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")
    for n in range(6):
        answer = {"kind": "fail" if n < 3 else "pass"}
        answer_on_page(Workspace(), f"chat-{n}", "ours", answer, {"kind": f"Note {n}."}, ())
    return provider


def test_one_persons_sheet_leads_with_the_plain_sentence(own_folder):
    write_sheet(["fail"] * 11 + ["pass"] * 39, ["fail"] * 7 + ["pass"] * 38 + ["fail"] * 5)
    sentence = "It agrees with you on 41 of 50 (69% to 90%), and catches 7 of your 11 fails."
    shown = " ".join(command("validate", "r.csv", "--out", "v.html").stdout.split())
    assert shown.startswith(sentence) and "my note 7" in shown and "its reason 7" in shown
    assert "about 137 conversations at your rate" in shown
    assert f"<h1>{sentence}" in Path("v.html").read_text()


def test_a_scale_gives_exact_and_near_agreement(own_folder):
    write_sheet([1, 2, 3, 4, 5], [1, 2, 4, 4, 1])
    [reading] = secondear.validate("r.csv").one_person
    assert (reading.n_agreed, reading.within_one.value) == (3, 0.8)
    assert [pair.id for pair in reading.disagreements] == ["c4", "c2"]


def test_categories_are_compared_by_name(provider):
    write_chats(Path("chats.jsonl"), 2)
    Path("ours.toml").write_text(
        'name = "ours"\nsees = ["transcript"]\n[[dimensions]]\nname = "end"\nquestion = "How?"\n'
        'answer = "category"\nanchors.sold = "Sold."\nanchors.lost = "Lost."\n'
    )
    provider.answer = lambda request: json.dumps(
        {"end": {"reason": "So.", "moments": [], "score": "sold", "answer": "sold"}}
    )
    secondear.run("chats.jsonl", judge=MODEL, rubric="ours.toml")
    for n, answer in enumerate(["sold", "lost"]):
        answer_on_page(Workspace(), f"chat-{n}", "ours", {"end": answer}, {}, ())
    [pair] = secondear.validate().one_person[0].disagreements
    assert (pair.your_answer, pair.judge_answer, pair.judge_reason) == ("lost", "sold", "So.")


def test_answers_on_a_page_give_figures_but_no_verdict(answered):
    result = secondear.validate()
    [reading] = result.one_person
    assert (reading.n_agreed, reading.n_items, reading.n_not_blind) == (3, 6, 6)
    assert "Not blind" in reading.caveats[0] and reading.disagreements[0].your_note == "Note 1."
    assert not result.stored and not Workspace().verdicts().newest_first


def test_an_answer_on_a_page_is_no_second_rater(answered):
    Path("r.csv").write_text(
        "item,rater,kind\n".replace("kind", "dimension,score")
        + "".join(f"chat-{n},me,kind,{n % 2}\n" for n in range(8))
    )
    secondear.import_data("r.csv")
    result = secondear.validate()
    assert result.results[0].n_panel_items == 0
    assert (result.one_person[0].n_items, result.one_person[0].n_not_blind) == (8, 6)


def test_a_settled_answer_does_not_hide_the_people_where_no_judge_was_asked():
    secondear.import_data(write_chats(Path("chats.jsonl"), 8))
    write_rubric()
    rows = (
        f"chat-{n},ann,human,kind,{n % 2}\nchat-{n},bob,human,kind,{n % 2}\n"
        f"chat-{n},bot,judge,speed,{n % 5 + 1}\n"
        for n in range(8)
    )
    Path("r.csv").write_text("item,rater,kind,dimension,score\n" + "".join(rows))
    secondear.import_data("r.csv")
    secondear.settle("chat-0", "kind=fail", rubric="ours.toml")
    [result] = secondear.validate(resamples=200).results
    assert (result.judge, result.dimension, result.alpha_humans.value) == (None, "kind", 1)


def test_an_answer_is_changed_and_withdrawn(answered):
    answer_on_page(Workspace(), "chat-0", "ours", {"kind": "pass"}, {}, ())
    answer_on_page(Workspace(), "chat-1", "ours", {"kind": "fail"}, {}, ["kind"])
    given = {a.id: a.answer for a in answers_for_tuning(Workspace(), read_rubric("ours.toml"))}
    assert given["chat-0"] == "pass" and "chat-1" not in given
    with pytest.raises(InputError, match="cannot be rated on"):
        answer_on_page(Workspace(), "chat-0", "ours.toml", {"kind": "pass"}, {}, ())


def test_guidance_keeps_the_answers_and_revalidate_lists_what_flipped(answered):
    write_rubric(f'guidance = "Curt is unkind."\n{EXAMPLE}')
    answered.answer = failing({0, 1, 4, 5})
    result = secondear.revalidate()
    instructions = answered.requests[-1].body["messages"][0]["content"]
    assert all(words in instructions for words in ("Curt is unkind.", "Too curt.", "order 0"))
    [change] = result.flips
    assert [(flip.id, flip.change) for flip in change.flips] == [("chat-4", "worse"), ("chat-1", "better")]
    assert change.n_examples == 1 and result.one_person[0].n_items == result.results[0].n_items == 5
    asked = len(answered.requests)
    shown = command("revalidate", "--out", "v.html").stdout
    assert "1 for the better" in " ".join(shown.split()) and len(answered.requests) == asked
    assert "What flipped" in Path("v.html").read_text()


def test_a_forgotten_example_is_sent_no_more(answered, caplog):
    write_rubric(EXAMPLE)
    secondear.revalidate()
    secondear.forget("chat-0")
    asked = len(answered.requests)
    secondear.revalidate()
    later = [request.text for request in answered.requests[asked:]]
    assert later and not any("order 0" in text or "Too curt" in text for text in later)
    assert "was forgotten" in caplog.text


@pytest.mark.slow
def test_an_audio_rubric_sends_its_examples_recording_first(provider):
    Path("calls").mkdir()
    for n in range(2):
        calls.write(Path(f"calls/chat-{n}.wav"), calls.exchange(gap_s=0.5 + n))
    write_rubric(EXAMPLE, sees="audio")
    provider.answer = lambda request: request.scores("pass", ())
    assert not secondear.run("calls", judge=MODEL, rubric="ours.toml", workers=1).failed
    assert [part["format"] for part in find(provider.requests[0].body, "input_audio")] == ["mp3", "wav"]


@pytest.mark.slow
def test_an_example_that_was_only_imported_is_not_sent_as_an_empty_recording(provider, caplog):
    for n in range(2):
        calls.write(Path(f"chat-{n}.wav"), calls.exchange(gap_s=0.5 + n))
    write_rubric(EXAMPLE, sees="audio")
    provider.answer = lambda request: request.scores("pass", ())
    secondear.import_data("chat-0.wav")
    assert not secondear.run("chat-1.wav", judge=MODEL, rubric="ours.toml", workers=1).failed
    assert [part["format"] for part in find(provider.requests[0].body, "input_audio")] == ["wav"]
    assert "has not been measured yet" in caplog.text


@pytest.mark.slow
def test_the_calls_page_saves_and_withdraws_an_answer(answered, serve, visit):
    server = serve()
    page = visit(server.link)
    page.goto(f"{server.url}/conversations/chat-7")
    with page.expect_navigation():
        page.get_by_role("link", name="satisfaction").click()
    page.select_option('[name="answers.respect"]', "2")
    page.fill('[name="notes.respect"]', "Rude.")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    page.get_by_label("Withdraw this answer").check()
    [answer] = answers_for_tuning(Workspace(), read_rubric("satisfaction"))
    assert (answer.answer, answer.note, answer.blind) == ("2", "Rude.", False)
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    assert not answers_for_tuning(Workspace(), read_rubric("satisfaction"))
    page.goto(f"{server.url}/validation")
    assert page.locator("h1").inner_text().startswith("It agrees with you on 3 of 6")
