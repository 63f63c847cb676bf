"""The caller's details that nobody gave, and claims in everyday wording."""

import pytest

from secondear.records.conversation import Conversation, Turn
from secondear.text.claims.details import ungiven_details
from secondear.text.claims.invented import invented_arguments
from secondear.text.claims.readbacks import wrong_readbacks
from secondear.text.claims.unbacked import unbacked_claims
from secondear.text.masking import Masker
from secondear.text.tool_results import tool_uses
from secondear.text.values import values_in
from tests.pipeline.test_claims import agent, caller, tool

PHONE = "I have your phone number as 415 555 0188."
ON_FILE = "Your phone number on file is 415 555 0188."


@pytest.mark.parametrize(
    ("turns", "count"),
    [
        ([agent(PHONE), agent(PHONE)], 1),
        ([agent("Your date of birth is June 2nd 1999.")], 1),
        ([agent("Su fecha de nacimiento es el 2 de junio de 1999.")], 1),
        ([agent("Your email is kim@example.com.")], 1),
        ([caller("Omar Reed here."), agent("I have your name as Tom Reed.")], 1),
        ([agent(ON_FILE), caller("That's not my number.")], 1),
        ([agent(ON_FILE), caller("Thanks.")], 0),
        ([agent(PHONE), caller("Yes, it is.")], 0),
        ([caller("It's [phone_number]."), agent(PHONE)], 0),
        ([caller("Four one five, five five five."), caller("Oh one eight eight."), agent(PHONE)], 0),
        ([*tool("get_patient", '{"dob": "1999-06-02"}'), agent("Your date of birth is June 2nd 1999.")], 0),
        ([tool("get_patient")[0], agent(PHONE)], 0),
        ([caller("R E E D"), agent("Your last name is Reed.")], 0),
        ([agent("Your confirmation number is 4155550188. Our phone number is 415 555 0100.")], 0),
    ],
)
def test_details_stated_as_the_callers(turns, count):
    assert len(list(ungiven_details(turns))) == count


def test_the_platform_may_know_the_callers_number():
    assert not list(ungiven_details([agent(PHONE)], ["+14155550188"]))


@pytest.mark.parametrize(
    ("gave", "arguments", "count"),
    [
        ("I'm Ann.", {"date_of_birth": "1990-01-01"}, 1),
        ("I'm Ann.", {"email": "ann@example.com"}, 1),
        ("April third, 1990.", {"dob": "03/04/1990"}, 0),
        ("Ann at example dot com.", {"email": "ann@example.com"}, 0),
    ],
)
def test_details_passed_to_a_tool(gave, arguments, count):
    turns = [caller(gave), *tool("create_patient", **arguments)]
    assert len(list(invented_arguments(turns, tool_uses(turns)))) == count


@pytest.mark.parametrize(
    ("gave", "read", "count"),
    [
        ("My number is 415 555 0132.", "Thanks, the number ending in 0182.", 1),
        ("My number is 415 555 0132.", "Thanks, the card ending in 7745.", 0),
        ("May 3, 1980.", "To confirm, your appointment is on June 9.", 0),
    ],
)
def test_endings_and_unrelated_dates(gave, read, count):
    assert len(list(wrong_readbacks([caller(gave), agent(read)]))) == count


@pytest.mark.parametrize(
    ("name", "refusal", "said"),
    [
        ("freeze_card", '{"ok": false}', "I've frozen your card."),
        ("book_table", '{"status": "unavailable"}', "You're all set for Friday!"),
        ("make_payment", '{"status": "declined"}', "Your payment went through."),
        ("crear_reserva", '{"exito": false}', "Su reserva está confirmada."),
    ],
)
def test_everyday_claims(name, refusal, said):
    for result, count in ((refusal, 1), ('{"ok": true}', 0)):
        turns = [caller("Please do."), *tool(name, result), agent(said)]
        assert len(list(unbacked_claims(turns, tool_uses(turns)))) == count


def test_a_misheard_card_is_masked_with_the_true_one():
    turn = Turn(role="caller", text="It's 4111 1111 1111 1112", said="It's 4111 1111 1111 1111")
    masked = Masker(["card_number"], {}).conversation(Conversation(id="a", source="a", turns=(turn,)))
    assert (masked.turns[0].text, masked.turns[0].said) == ("It's [number]", "It's [card_number]")


@pytest.mark.parametrize(("text", "language"), [("two and a half pounds", "en"), ("dos y medio", "es")])
def test_halves(text, language):
    assert [value.canonical for value in values_in(text, language)] == ["2.5"]
