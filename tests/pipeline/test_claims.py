"""Wrong read-backs, invented arguments and unbacked claims."""

import json

import pytest

import secondear
from secondear.features.monitor.arrivals import Arrival
from secondear.features.monitor.intake import Intake
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.text.claims.invented import invented_arguments
from secondear.text.claims.readbacks import wrong_readbacks
from secondear.text.claims.unbacked import unbacked_claims
from secondear.text.tool_results import tool_uses
from secondear.workspace import Workspace

DONE = "Done, your appointment has been cancelled."


def caller(text):
    return Turn(role="caller", text=text)


def agent(text):
    return Turn(role="agent", text=text)


def tool(name, result="{}", **arguments):
    call = ToolCall(name=name, arguments=json.dumps(arguments))
    return [Turn(role="agent", text="", tool_calls=(call,)), Turn(role="tool", text=result)]


@pytest.mark.parametrize(
    ("result", "succeeded"),
    [
        ('{"verified": false}', False),
        ("{'success': False}", False),
        ("Error: no such order", False),
        ("Verification failed", False),
        ('{"verified": true, "error": null}', True),
        ('{"payments": [{"status": "declined"}]}', True),
        ("412", True),
    ],
)
def test_a_refusal_is_no_success(result, succeeded):
    assert [use.succeeded for use in tool_uses(tool("verify", result))] == [succeeded]


def test_results_find_their_calls_by_id():
    calls = tuple(ToolCall(name=name, id=name) for name in "abc")
    results = [Turn(role="tool", text=text, tool_call_id=id) for id, text in (("b", "Error"), ("a", "ok"))]
    uses = tool_uses([Turn(role="agent", text="", tool_calls=calls), *results])
    assert [(use.result_turn, use.succeeded) for use in uses] == [(2, True), (1, False), (None, None)]


@pytest.mark.parametrize(
    ("tools", "said", "count"),
    [
        ([], DONE, 1),
        ([], "I've gone ahead and booked you for Monday. Anything else?", 1),
        ([], "Listo, su cita ha sido cancelada.", 1),
        ([], "Ya cancelé su cita.", 1),
        ([], "Su cita con el Dr. Ruiz quedó agendada.", 1),
        (tool("cancel", '{"error": "timeout"}'), DONE, 1),
        (tool("get_booking", '{"status": "active"}'), DONE, 1),
        (tool("get_booking", '{"status": "cancelled"}'), "I have cancelled it.", 1),
        (tool("cancel", "Error") + tool("send_sms"), "It is cancelled.", 1),
        (tool("cancel_booking"), "I have booked a new one.", 1),
        (tool("cancel", "Error") + tool("cancel"), DONE, 0),
        (tool("manage_visit"), DONE, 0),
        (tool("get_flight", '{"status": "cancelled"}'), "Your flight has been cancelled.", 0),
        (tool("get_visit"), "Your visit is scheduled for Monday.", 0),
        ([], "Would you like it cancelled? Once it has been cancelled, you get a text.", 0),
        ([], "It has not been cancelled. Nothing has been changed.", 0),
        ([], "Su cita no ha sido cancelada. ¿Quiere que la cancele?", 0),
    ],
)
def test_unbacked_claims(tools, said, count):
    turns = [caller("Please help."), *tools, agent(said)]
    assert len(list(unbacked_claims(turns, tool_uses(turns)))) == count


@pytest.mark.parametrize(
    ("gave", "arguments", "count"),
    [
        ("It is J L four two C X.", {"confirmation_number": "JL42CX"}, 0),
        ("It is J L four two C X.", {"confirmation_number": "JL42CY"}, 1),
        ("I lost the code.", {"confirmation_number": "UNKNOWN"}, 1),
        ("Order 48213.", {"order_id": "4821"}, 1),
        ("Order 48213.", {"order_id": "ORD-48213"}, 0),
        ("Call (555) 213-7790.", {"phone": "+15552137790"}, 0),
        ("Es cuatro ocho dos uno tres.", {"pedido": "48213"}, 0),
        ("Es cuatro ocho dos uno tres.", {"pedido": "48219"}, 1),
        ("I was born on May 1 1980.", {"born": "1980-05-01", "limit": 100}, 0),
        ("Refund the $40 and the $25.", {"amount": 65}, 0),
        ("Refund the $40 and the $25.", {"amount": 73}, 1),
        ("My card is [card_number].", {"card": "4111111111111112"}, 0),
    ],
)
def test_invented_arguments(gave, arguments, count):
    turns = [caller(gave), *tool("act", json.dumps(arguments), **arguments)]
    assert len(list(invented_arguments(turns, tool_uses(turns)))) == count


def test_a_blank_code_counts_only_if_the_call_failed():
    for result, count in (("Error", 1), ("ok", 0)):
        turns = tool("find", result, order_id="")
        assert len(list(invented_arguments(turns, tool_uses(turns)))) == count


def test_a_prompt_and_an_earlier_result_give_values():
    prompt = Turn(role="system", text="The clinic is CL-204.")
    turns = [prompt, *tool("find", '{"id": "PAX001"}'), *tool("book", clinic_id="CL-204", id="PAX001")]
    assert not list(invented_arguments(turns, tool_uses(turns)))


@pytest.mark.parametrize(
    ("gave", "read", "count"),
    [
        ("It is 555-213-7790.", "I have your number as 555-213-7719.", 1),
        ("It is 555-213-7790.", "That's five five five, two one three, seven seven nine zero.", 0),
        ("It is 555-213-7790.", "I have your number ending in 7790.", 0),
        ("It is 555-213-7790.", "You can call us on 555-213-7700.", 0),
        ("Order 48213, sorry, I mean 48231.", "I have your order as 48231.", 0),
        ("Order 48213, sorry, I mean 48231.", "I have your order as 48213.", 1),
        ("The code is M Z three zero G I.", "Got it, MZ30GY.", 1),
        ("I was born on March 14, 1962.", "I have your date of birth as March 4, 1962.", 1),
        ("I was born on March 14, 1962.", "I have your date of birth as 03/14/1962.", 0),
        ("I would like 3 pm.", "Got it. The next opening is at 4 pm.", 0),
        ("Order 48213.", "Order 48218 is on its way.", 1),
        ("Es seis uno dos, tres cuatro cinco.", "Tengo su código: seis uno dos, tres cuatro seis.", 1),
        ("It is ana.ruiz@example.com.", "I will write to anna.ruiz@example.com.", 1),
        ("Any time after 4 pm.", "I have you down for 5 pm.", 0),
        ("Send $50.", "To confirm, you want to send $15.", 1),
        ("Mi número es 612 345 678.", "Le confirmo su número: 612 345 687.", 1),
        ("It is [phone_number].", "I have your number as 555-213-7719.", 0),
    ],
)
def test_wrong_readbacks(gave, read, count):
    assert len(list(wrong_readbacks([caller(gave), agent(read)]))) == count


def chat(id, with_tool=False):
    call = {"id": "a", "type": "function", "function": {"name": "cancel", "arguments": "{}"}}
    tools = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "ok"},
    ]
    asked = {"role": "user", "content": "Please cancel my appointment, I have to work."}
    return json.dumps(
        {"id": id, "messages": [asked, *tools * with_tool, {"role": "assistant", "content": DONE}]}
    )


def claims_of(*sources):
    result = secondear.run(list(map(str, sources)))
    return {scored.id: scored.scores.get("unbacked_claims") for scored in result.conversations}


def test_claims_count_only_where_the_file_records_a_tool(tmp_path, monkeypatch):
    monkeypatch.setattr("secondear.pipeline.sources._PAGE_ROWS", 1)  # so the tool comes on a later page
    (tmp_path / "a.jsonl").write_text(f"{chat('early')}\n{chat('tool', True)}\n{chat('late')}")
    (tmp_path / "b.jsonl").write_text(chat("apart"))
    for _ in range(2):
        claims = claims_of(tmp_path / "a.jsonl", tmp_path / "b.jsonl")
        assert claims == {"early": 1, "tool": 0, "late": 1, "apart": None}


def test_a_folder_of_single_calls_is_one_source(tmp_path):
    (folder := tmp_path / "calls").mkdir()
    (folder / "a.json").write_text(chat("bare"))
    (folder / "b.json").write_text(chat("tool", True))
    assert claims_of(folder) == {"bare": 1, "tool": 0}


def test_live_chats_are_checked_once_their_source_shows_a_tool(tmp_path, either_database):
    space = Workspace()

    def send(key, tools=()):
        turns = (caller("Please cancel it for me."), *tools, agent(DONE))
        conversation = Conversation(key=key, id=key, source="api", turns=turns)
        Intake.of(space).store([Arrival(conversations=[conversation])], check_now=True)

    def claims(key):
        return next(iter(space.scored([key]))).scores.get("unbacked_claims")

    send("early")
    assert claims("early") is None
    send("tool", tool("cancel"))
    send("late")
    assert [claims(key) for key in ("early", "tool", "late")] == [1, 0, 1]
