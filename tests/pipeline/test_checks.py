"""Text measures, rules, masking and events."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import secondear
from secondear import InputError
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.text.masking import Masker
from secondear.workspace import Workspace
from tests.calls import command, exchange, write
from tests.payloads import retell_call


def chat(id, *lines, **metadata):
    """Caller and agent in turn; a line that ends in () is the agent's call to a tool."""
    messages, role = [], "user"
    for line in lines:
        if line.endswith("()"):
            messages += [
                {"role": "assistant", "tool_calls": [{"function": {"name": line[:-2]}}]},
                {"role": "tool", "content": "ok"},
            ]
        else:
            messages.append({"role": role, "content": line})
            role = "user" if role == "assistant" else "assistant"
    return {"id": id, "messages": messages, "metadata": metadata}


def checked(*chats, **options):
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    return {scored.id: scored for scored in secondear.run("chats.jsonl", **options).conversations}


WORDS = ("clarifying_questions", "repeated_requests", "agent_loops", "handoff")
ENGLISH = (
    "Hello",
    "How can I help you?",
    "I want to cancel my order",
    "What is the order number?",
    "It is 12",
    "What is the order number?",
    "As I said, 12",
    "find()",
    "Is it blue? I will transfer you to a colleague.",
)
SPANISH = (
    "Hola",
    "¿En qué puedo ayudarle?",
    "Quiero cancelar el pedido",
    "¿Cuál es el número?",
    "Quiero cancelar el pedido ya",
    "¿Cuál es el número?",
    "Es el 12",
    "find()",
    "Le paso con un agente.",
)
FRENCH = ("Bonjour, je voudrais annuler ma commande", "Quel est le numéro de la commande ?")


def test_words_are_measured_in_english_and_spanish_and_missing_elsewhere():
    offer = chat("offer", "Where is it?", "Would you like me to transfer you to an agent?", language="en-GB")
    found = checked(
        chat("en", *ENGLISH),
        chat("es", *SPANISH),
        chat("fr", *FRENCH),
        chat("de", *ENGLISH, language="de"),
        offer,
    )
    assert {id: [scored.scores.get(name) for name in WORDS] for id, scored in found.items()} == {
        "en": [2, 1, 1, 1],
        "es": [2, 1, 1, 1],
        "fr": [None, 0, 0, None],
        "de": [None, 0, 1, None],
        "offer": [1, 0, 0, 0],
    }
    assert found["fr"].scores == {"turns": 2, "repeated_requests": 0, "agent_loops": 0}
    assert found["en"].scores["turns"] == 8
    Path(".secondear/languages").mkdir()
    patterns = "".join(
        f'{key} = "xyz"\n' for key in ("asks", "courtesies", "repeats", "hands_off", "only_offers")
    )
    Path(".secondear/languages/fr.toml").write_text(f'names = ["fr"]\ncommon_words = "je est le"\n{patterns}')
    assert checked(chat("fr", *FRENCH))["fr"].scores["clarifying_questions"] == 1


def rules():
    [block] = Path(__file__).parents[2].joinpath("docs/rules.md").read_text().split("```toml\n")[1:2]
    Path("rules.toml").write_text(block.partition("```")[0])
    return "rules.toml"


def test_the_documented_rules_point_at_their_turns(open_page):
    good = chat(
        "good", "Refund please", "This call is recorded.", "Fine", "verify_identity()", "refund()", "Done."
    )
    bad = chat(
        "bad",
        "Refund please",
        "Sure",
        "My card is 4111 1111 1111 1111",
        "refund()",
        "I GUARANTEE it. This call is recorded.",
        *["Is it?", "It is."] * 20,
    )
    found = checked(good, bad, chat("short", "Hello"), rules=rules())
    assert found["good"].scores["rule_violations"] == 0
    broken = {
        s.metric: [m.turn for m in s.moments]
        for s in found["bad"].measures
        if s.value == 0 and s.metric.startswith("rule_")
    }
    assert broken == {
        "rule_discloses": [1],
        "rule_no_promises": [5],
        "rule_no_cards": [2],
        "rule_verifies_first": [3],
        "rule_brief": [None],
    }
    assert {name for name in found["short"].scores if name.startswith("rule_")} == {
        "rule_violations",
        "rule_no_cards",
        "rule_brief",
    }
    page = open_page(secondear.write_report(secondear.run(rules="rules.toml")))
    page.click(".incident:has-text('no_promises')")
    assert "GUARANTEE" in page.inner_text(".turn.now")


def test_a_rule_can_limit_a_judges_score(provider):
    Path("rules.toml").write_text('[[rules]]\nname = "solved"\nmetric = "resolution"\nat_least = 5')
    assert (
        checked(chat("a", "Hi", "Hello"), rules="rules.toml", judge="openai-chat:one")["a"].scores[
            "rule_solved"
        ]
        == 0
    )


def test_patterns_take_linear_time_or_are_refused():
    Path("rules.toml").write_text("[[rules]]\nname = 'x'\nmust_say = '^(a+)+$'")
    assert (
        checked(chat("a", "1 " * 20_000, "a" * 50_000 + "!"), rules="rules.toml", mask="all")["a"].scores[
            "rule_x"
        ]
        == 0
    )
    Path("rules.toml").write_text("[[rules]]\nname = 'x'\nmust_say = '(?<=a)b'")
    done = command("run", "--rules", "rules.toml")
    assert (done.returncode, 'rule "x"' in done.stderr) == (2, True)
    with pytest.raises(InputError, match="card_number"):
        secondear.run(mask="cards")


@pytest.mark.parametrize(
    ("text", "masked"),
    {
        "card 4111-1111-1111-1111 12/27": "card [card_number] 12/27",
        "order 7, 378282246310005.": "order 7, [card_number].",
        "order 4111111111111112 of 2026-03-02 09:14, #5551234567, $1,234,567.89": None,
        "write to a.b+c@mail.example.org.": "write to [email].",
        "it is jo dot x at example dot com ok": "it is [email] ok",
        "call (555) 123-4567 or +34 612 345 678": "call [phone_number] or [phone_number]",
        "five five five, one two three, uh, forty five double six": "[phone_number]",
        "es seis uno dos treinta y cuatro cinco seis siete ocho": "es [phone_number]",
        "four one one one one one one one one one one one one one one two": "[number]",
        "one or two, at twenty five dollars": None,
        "twenty five seats on 2026-03-20, booked 2026-03-02T10:15:00-07:00": None,
    }.items(),
)
def test_private_details_are_masked_and_other_numbers_are_not(text, masked):
    masker: Masker = Pipeline.of(Workspace(), ScoringOptions(mask=["all"])).scoring.masker
    assert masker.text(text) == (masked or text)


@pytest.mark.slow
def test_spoken_digits_are_never_stored_sent_or_heard(provider, serve):
    spoken = ["my", "number", "is", "five", "five", "five", "one", "two", "three", "four", "thanks"]
    words = [{"word": word, "start": 5 + n / 5, "end": 5.2 + n / 5} for n, word in enumerate(spoken)]
    call = retell_call("call-with-digits") | {
        "transcript_with_tool_calls": [{"role": "user", "content": " ".join(spoken), "words": words}]
    }
    Path("call.json").write_text(json.dumps(call))
    write(Path("call.wav"), exchange())
    Path("secondear.toml").write_text('mask = ["all"]')
    [scored] = secondear.run(
        "call.json", judge="google:gemini-3.5-flash", rubric=["voice", "task"]
    ).conversations
    assert (scored.conversation.turns[0].text, scored.needs_review) == (
        "my number is [phone_number] thanks",
        False,
    )
    assert not any(b"five five" in file.read_bytes() for file in Path(".secondear").iterdir())
    assert not any("five five" in request.text for request in provider.requests)
    for sound in (
        provider.requests[0].audio,
        serve().admin.get("/conversations/call-with-digits/audio").content,
    ):
        samples, rate = soundfile.read(io.BytesIO(sound))
        assert (
            not samples[round(5.5 * rate) : round(7.1 * rate)].any()
            and np.abs(samples[5 * rate : round(5.4 * rate)]).max() > 0.01
        )


EVENTS = """
[events.called_back]
event = "conversation"
within = "1d"
[events.spent]
event = "purchase"
within = "2h"
take = "sum"
means = "success"
[events.tickets_before]
event = "ticket"
before = "7d"
take = "count"
"""


def test_events_join_by_user_and_window_and_an_open_window_is_missing():
    Path("secondear.toml").write_text(EVENTS)
    times = {
        "a": ("x", "01T09"),
        "b": ("x", "01T20"),
        "c": ("y", "01T09"),
        "d": ("y", "05T09"),
        "e": (None, "01T09"),
    }
    checked(
        *(chat(id, "Hi", user=user, started_at=f"2026-03-{at}:00:00Z") for id, (user, at) in times.items())
    )
    rows = ["Purchase,x,2026-03-01 10:00,,20"] * 2 + [
        "ticket,x,2026-02-27 10:00,,",
        "purchase,y,2026-03-05 09:30,,5",
        "complaint,,,c,",
        "purchase,,,,1",
    ]
    Path("events.csv").write_text("\n".join(["event,user,time,conversation_id,amount", *rows]))

    def metrics():
        names = ("called_back", "spent", "tickets_before", "had_complaint", "reward")
        return {
            scored.id: [scored.fields().get(name) for name in names] for scored in Workspace().all_scored()
        }

    for _ in range(2):
        result = secondear.import_data("events.csv", "chats.jsonl")
        assert (result.events, result.failed[0].error[:6]) == (5, "line 7")
        assert metrics() == {
            "a": [1, 40, 1, 0, 1],
            "b": [0, 0, 1, 0, 0],
            "c": [0, 0, 0, 1, 0],
            "d": [None, None, 0, 0, None],
            "e": [None, None, None, 0, None],
        }
    secondear.import_data("events.csv", complete_until="2026-03-06")
    assert metrics()["d"] == [None, 5, 0, 0, 1]
    assert secondear.forget(user="x").events == 3


def test_each_of_a_batchs_figures_is_the_mean_of_the_scores_of_that_name():
    said = ["Book it.", "Which day is it?", "No, that's not what I asked.", "Done."]
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    Path("chat.jsonl").write_text(json.dumps({"messages": messages, "metadata": {"language": "en"}}))
    result = secondear.run("chat.jsonl")
    scores = result.conversations[0].scores
    assert (scores["perceived_errors"], scores["agent_loops"]) == (1, 0)
    assert scores.pop("reached_person") == 1  # it has a figure only where some call reached nobody
    assert scores.items() <= {one.name: one.estimate.value for one in result.summary.figures}.items()


@pytest.mark.parametrize("misheard", ["4111 1111 1111 1112", "four one one one " + "one " * 11 + "two"])
def test_a_misheard_card_is_masked_wherever_it_comes_again(misheard):
    pay = {"id": "t", "function": {"name": "pay", "arguments": '{"card": "4111111111111112"}'}}
    messages = [
        {"role": "user", "content": f"It is {misheard}.", "said": "It is 4111 1111 1111 1111."},
        {"role": "assistant", "content": "So 4111-1111-1111-1112, for order 123456789?", "tool_calls": [pay]},
        {"role": "tool", "tool_call_id": "t", "content": "Card 4111111111111112 was declined."},
    ]
    [scored] = secondear.run([{"id": "a", "messages": messages}], mask="card_number").conversations
    assert "1112" not in repr(scored.conversation.turns)
    assert "order 123456789" in scored.conversation.turns[1].text
