"""Languages, repeats and recordings, through a whole run. The conversations are synthetic."""

import json
from pathlib import Path

import pytest

import secondear
from secondear.formats.pattern_files import read_languages
from secondear.records.conversation import Conversation, Turn
from secondear.text.detection import LanguageFinder, patterns_for
from secondear.text.machines import machine_answer
from secondear.text.repeats import agent_repeats, caller_repeats
from secondear.text.words import plain

LANGUAGES = read_languages(Path("no such folder"))
SPANISH = "Buenos días, quisiera cambiar la fecha de mi cita para la semana que viene."
GERMAN = "Guten Tag, ich möchte meinen Termin gerne auf die nächste Woche verschieben."


def numbered(texts, first=0):
    return [(first + 2 * place, plain(text)) for place, text in enumerate(texts)]


def chat(id, *texts, **details):
    roles = ("user", "assistant")
    messages = [{"role": roles[place % 2], "content": text} for place, text in enumerate(texts)]
    return {"id": id, "messages": messages, **details}


def run(tmp_path, chats, **options):
    path = tmp_path / "chats.jsonl"
    path.write_text("\n".join(map(json.dumps, chats)))
    return secondear.run(path, workspace=tmp_path / "workspace", **options)


@pytest.mark.parametrize(
    ("tag", "first", "second", "is_loop"),
    [
        ("en", "What is your date of birth?", "Sorry, could you tell me when you were born?", True),
        ("en", "What is your first name?", "What is your last name?", False),
        ("en", "I am calling about your ord", "I am calling about your order from Monday.", True),
        ("en", "Thank you for waiting.", "Thank you for waiting. It ships on Monday.", False),
        (
            "en",
            "Your ride to the airport costs 20 dollars.",
            "Your ride to the airport costs 30 dollars.",
            False,
        ),
        ("en", "Monday is free. Shall I book the room?", "Friday is free. Shall I book the room?", False),
        ("es", "¿Cuál es su número de pedido?", "¿Me puede indicar el número de pedido?", True),
        ("de", "Wie lautet Ihre Kundennummer?", "Können Sie mir Ihre Kundennummer nennen?", True),
        ("fr", "Pouvez-vous me donner votre nom ?", "Pouvez-vous me donner votre ville ?", False),
        ("ja", "ご注文番号を教えてください。", "ご注文番号を教えて", True),
        ("zh", "请告诉我您的订单号码。", "请告诉我您的出生日期。", False),
    ],
)
def test_loops(tag, first, second, is_loop):
    assert bool(agent_repeats(numbered([first, second]), [], patterns_for(tag, LANGUAGES))) == is_loop


@pytest.mark.parametrize(
    ("tag", "text", "is_repeat"),
    [
        ("en", "Yes, that's all correct.", False),
        ("de", "Ja, das ist alles richtig.", False),
        ("en", "I want to cancel my order.", True),
        ("de", GERMAN, True),
    ],
)
def test_repeated_requests(tag, text, is_repeat):
    assert bool(caller_repeats(numbered([text, text]), patterns_for(tag, LANGUAGES))) == is_repeat


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (
            ["Hi, this is Sam.", "Please leave a message after the tone. For more options, press 1."],
            "voicemail",
        ),
        (["For sales, press 1. To leave a message, press 2.", "Goodbye."], "phone_menu"),
        (["For sales, press 1.", "Front desk, Maria speaking."], None),
        (["It told me to press 1 for billing, and then to press 2."], None),
        (["Can I leave a message for the doctor?"], None),
    ],
)
def test_recordings(texts, kind):
    answer = machine_answer(numbered(texts), numbered(["Hello there."] * len(texts), 1), LANGUAGES)
    assert (answer and answer[0]) == kind


def test_the_setting_decides_short_chats_only():
    page = [
        Conversation(id="", source="", turns=(Turn.plain("caller", text),)) for text in ("ok\x00", GERMAN * 2)
    ]
    assert [c.inferred_language for c in LanguageFinder(LANGUAGES, "es").labelled(page)] == ["es", "de"]


def test_short_chats_take_the_majority_and_skipped_checks_are_told(tmp_path):
    chats = [
        chat("a", SPANISH, "Vale."),
        chat("b", SPANISH, "Sí."),
        chat("c", "ok", "ok"),
        chat("d", GERMAN, "Ja."),
    ]
    result = run(tmp_path, chats, by=["language"])
    assert {group.value: group.conversations for group in result.summary.splits["language"]} == {
        "es": 3,
        "de": 1,
    }
    assert '"de"' in result.summary.unchecked[0].reasons[0]
    assert run(tmp_path, chats, where=["language=es"]).reused == 3


def test_a_menu_keeps_its_loops_and_leaves_the_outcome_rates(tmp_path):
    menu = json.loads((Path(__file__).parent / "data" / "spanish-loop.json").read_text()) | {"reward": 0}
    person = chat("person", "Hi.", "For sales, press 1.", "Actually, that's not my number.", reward=1)
    result = run(tmp_path, [menu, person])
    scores = {scored.id: scored.scores for scored in result.conversations}
    assert (scores["spanish-loop"]["agent_loops"], scores["spanish-loop"]["reached_person"]) == (5, 0)
    assert (scores["person"]["perceived_errors"], scores["person"]["reached_person"]) == (1, 1)
    success = next(figure.estimate for figure in result.summary.figures if figure.name == "task_success")
    assert (success.value, success.n, result.summary.reached_no_person) == (1, 1, 1)


@pytest.mark.slow
def test_the_gate_leaves_voicemail_out_by_name(tmp_path):
    chats = [
        chat(f"{agent}{n}", greeting, f"Hello, number {n}.", agent=agent, reward=reward)
        for agent in ("v1", "v2")
        for n, (greeting, reward) in enumerate(
            [("Hello, who is this?", 1), ("Please leave a message.", 0)] * 10
        )
    ]
    run(tmp_path, chats)
    result = secondear.gate(baseline="v1", candidate="v2", workspace=tmp_path / "workspace")
    assert result.rows.left_out == {"reached no person": 20}
