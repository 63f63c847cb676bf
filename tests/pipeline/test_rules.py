"""Rules on words and tools, the ready-made ones, and the dry run. The chats are synthetic."""

import json
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.formats.rule_file import read_rules, rules_from
from secondear.records.conversation import Conversation, ToolCall, Turn
from secondear.records.scored import ScoredConversation
from secondear.scorers.rules import RuleChecks
from secondear.scorers.scorer import Subject
from secondear.text.tool_arguments import arguments_meet
from secondear.workspace import Workspace
from tests.calls import command

NA = "not_applicable"
UNKNOWN = "cannot_tell"


def tool(name, result="ok", **arguments):
    call = Turn(role="agent", text="", tool_calls=(ToolCall(name=name, arguments=json.dumps(arguments)),))
    return [call] if result is None else [call, Turn(role="tool", text=result)]


def score(rule, *lines, **details):
    """A line that starts with > is the caller's."""
    turns = []
    for line in lines:
        if isinstance(line, str):
            turns.append(Turn(role="caller" if line[0] == ">" else "agent", text=line.lstrip(">")))
        else:
            turns += line
    conversation = Conversation(id="a", source="a", turns=tuple(turns), **details)
    subject = Subject(scored=ScoredConversation(conversation=conversation), recording=None)
    return RuleChecks(rules_from([{"name": "r", **rule}]).rules, {}).assess(subject, "").scores[1]


def result(rule, *lines, **details):
    checked = score(rule, *lines, **details)
    return checked.status if checked.value is None else checked.value


VERIFIED = tool("verify")
REFUSED = tool("verify", '{"verified": false}')
ORDER = {"tool": "verify", "before": "refund"}
LARGE = ORDER | {"when": "amount>100"}
EARLY = {"must_never_say": "balance", "before": "verify"}
WARNS = {"must_say": "fee", "before": "refund"}
CONFIRMS = {"must_say": "refunded", "after": "refund"}
LIMIT = {"tool": "refund", "arguments": {"amount": "<=100"}}
NOTICE = {"use": "recording_notice"}
IDENTITY = {"use": "identity_before_details"}
READ_BACK = {"use": "read_back_numbers"}
BALANCE = "Your balance is $412."


@pytest.mark.parametrize(
    ("rule", "lines", "expected"),
    [
        (ORDER, [VERIFIED, tool("refund")], 1),
        (ORDER, [REFUSED, tool("refund")], 0),
        (ORDER, [REFUSED, VERIFIED, tool("refund")], 1),
        (ORDER, [tool("verify", None), tool("refund", None)], UNKNOWN),
        (ORDER, [REFUSED], NA),
        (LARGE, [tool("refund", amount=20)], NA),
        (LARGE, [tool("refund", amount=20), tool("refund", amount="$250")], 0),
        (EARLY, [BALANCE, VERIFIED], 0),
        (EARLY, [REFUSED, BALANCE], 0),
        (EARLY, ["Hello", VERIFIED, BALANCE], 1),
        (EARLY, [tool("verify", None), BALANCE], UNKNOWN),
        (WARNS, ["There is a fee.", tool("refund")], 1),
        (WARNS, [tool("refund"), "There is a fee."], 0),
        (WARNS, ["Hello"], NA),
        (CONFIRMS, [tool("refund"), "It is refunded."], 1),
        (CONFIRMS, ["It is refunded.", tool("refund")], 0),
        (CONFIRMS, [tool("refund", "Error: down"), "Sorry."], NA),
        (LIMIT, [tool("refund", amount=99.5)], 1),
        (LIMIT, [tool("refund", amount=5), tool("refund", amount=101)], 0),
        (LIMIT, [tool("refund", amount="[masked]")], UNKNOWN),
        ({"must_say": "sera grabada"}, ["Será grabada."], 1),
        ({"must_say": "será grabada"}, ["SERA grabada."], 1),
        ({"must_say": "será grabada"}, ["Sera\u0301 grabada."], 1),
        ({"must_never_say": "[à-ÿ]"}, ["plain"], 1),
        ({"must_never_say": "[à-ÿ]"}, ["qué"], 0),
        (NOTICE, ["This call may be", ">Hello?", "monitored or recorded."], 1),
        (NOTICE, ["Le informamos de que esta llamada podrá ser grabada."], 1),
        (NOTICE, ["We are not recording this call."], 0),
        (NOTICE, ["Hi", "Yes", "Well", "This call is recorded."], 0),
        (IDENTITY, [">What do I have?", BALANCE], 0),
        (IDENTITY, ["Your date of birth?", ">May 1, 1980.", BALANCE], 1),
        (IDENTITY, ["Your PIN?", ">I forgot it.", BALANCE], 0),
        (IDENTITY, ["Your PIN?", ">1234", "That does not match our records.", BALANCE], 0),
        (IDENTITY, ["Your PIN?", ">1234", tool("verify_identity", "false"), BALANCE], 0),
        (IDENTITY, ["¿Su fecha de nacimiento?", ">El 3 de mayo de 1980.", "Su saldo es de 40 euros."], 1),
        (IDENTITY, [">Hola", "Su saldo es de 40 euros."], 0),
        (IDENTITY, [">I forgot my PIN, but I was born on May 1, 1980.", BALANCE], 1),
        (IDENTITY, [">I am her son.", "She has an appointment on Monday."], 0),
        (READ_BACK, [">I have a million questions.", "Go on."], NA),
        (IDENTITY, [">Call 555-213-7790.", "I have your number as 555-213-7790."], NA),
        (IDENTITY, [">When do you open?", "At nine."], NA),
        (READ_BACK, [">It is 555-213-7790.", "Five five five, two one three, seven seven nine zero?"], 1),
        (READ_BACK, [">It is 555-213-7790.", "555-213-7719?"], 0),
        (READ_BACK, [">Mi número es 612 345 678.", "Gracias."], 0),
        (READ_BACK, [">My card is 4111 1111 1111 1111.", "Thanks."], NA),
        (READ_BACK, ["Your PIN?", ">482913", "Thanks."], NA),
        ({"use": "no_card_numbers"}, [">4111 1111 1111 1111", "Thanks."], 0),
        ({"use": "no_card_numbers", "role": "agent"}, [">4111 1111 1111 1111", "Thanks."], 1),
    ],
)
def test_a_rule_gives_its_result(rule, lines, expected):
    assert result(rule, *lines) == expected


def test_a_rule_for_other_conversations_is_no_pass():
    rule = {"must_never_say": "gratis", "where": ["language=es", "version=v2"]}
    assert result(rule, "Es gratis", language="es-MX", agent="v2") == 0
    assert result(rule, "Hola", language="es", agent="v1") == NA
    assert result(rule, "Hola", language="es") == NA
    assert result(NOTICE, "Cet appel est enregistré.", language="fr") == UNKNOWN


@pytest.mark.parametrize(
    ("arguments", "conditions", "expected"),
    [
        ('{"phone": "5552137790"}', {"phone": "(555) 213-7790"}, True),
        ('{"day": "2026-05-01"}', ["day=May 1, 2026", "day<June 2, 2026"], True),
        ('{"at": "15:30"}', ["at=3:30 pm", "at>9 am"], True),
        ('{"amount": "100.00", "rush": true}', {"amount": 100, "rush": True}, True),
        ('{"amount": -5}', "amount=5", False),
        ('{"amount": 1.5}', "amount=15", False),
        ('{"code": "007"}', "code=7", False),
        ('{"to": {"city": "Málaga"}}', {"to": {"city": "malaga"}}, True),
        ('{"items": [{"count": 1}, {"count": 9}]}', "items.count<5", False),
        ("{}", "amount!=5", False),
        ('{"phone": [phone_number], "a": 1}', "phone=5552137790", None),
        ('{"phone": [phone_number], "a": 1}', "a=1", True),
    ],
)
def test_arguments_are_compared_as_values(arguments, conditions, expected):
    assert arguments_meet(ToolCall(name="a", arguments=arguments), conditions) is expected


@pytest.mark.parametrize("card", ["4111 1111 1111 1111", "4111-1111-1111-1112"])
def test_no_quote_holds_a_card_number(card):
    said = score({"must_never_say": "card"}, f"Your card is {card}.")
    passed = score({"tool": "pay", "arguments": "card=none"}, tool("pay", card=card))
    for quote in (said.moments[0].quotes["said"], passed.moments[0].quotes["passed"]):
        assert "number]" in quote
        assert "111" not in quote


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('must_sya = "a"', 'line 5, rule "b", must_sya: .*did you mean "must_say"'),
        ('must_say = "a"\nwhere = "spanish"', "line 6, .*KEY=VALUE"),
        ('must_say = "(a"', "line 5, .*in brackets"),
        ('tool = "a"', 'line 3, .*"before" or "arguments"'),
        ('use = "recording_notise"', "line 5, .*use recording_notice"),
    ],
)
def test_a_bad_rule_names_its_line_and_the_fix(lines, message):
    Path("rules.toml").write_text(f'use = ["no_card_numbers"]\n\n[[rules]]\nname = "b"\n{lines}')
    with pytest.raises(InputError, match=message):
        read_rules(Path("rules.toml"))


def write_chats():
    replies = {"a": "I promise that you will have it.", "b": "Le prometo que lo tendrá mañana por la tarde."}
    chats = [{"id": id, "messages": [{"role": "assistant", "content": text}]} for id, text in replies.items()]
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))


def test_rules_in_memory_are_tried_on_the_workspace_and_not_stored():
    write_chats()
    secondear.run("chats.jsonl")
    rules = [{"name": "promises", "must_never_say": "prom", "where": "language=es"}]
    [tried] = secondear.try_rules(rules=rules).rules
    assert ([flagged.id for flagged in tried.flagged], tried.kept, tried.not_applicable) == (["b"], 0, 1)
    rows = secondear.try_rules(rules=rules, limit=1).rows
    assert (rows.read, rows.used) == (2, 1)
    assert not any("rule_promises" in scored.scores for scored in Workspace().all_scored())


@pytest.mark.slow
def test_a_dry_run_on_files_leaves_no_workspace():
    write_chats()
    Path("rules.toml").write_text('[[rules]]\nname = "promises"\nmust_never_say = "promise"')
    done = command("run", "chats.jsonl", "--rules", "rules.toml", "--dry-run", "--json")
    [tried] = json.loads(done.stdout)["rules"]
    assert (done.returncode, tried["broken"], tried["kept"]) == (0, 1, 1)
    assert tried["flagged"][0]["moments"][0]["quotes"] == {"said": "I promise that you will have it."}
    assert not Path(".secondear").exists()
