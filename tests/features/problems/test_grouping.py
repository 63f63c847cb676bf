"""Grouping finds how conversations failed, and finds nothing where there is nothing."""

import json
from dataclasses import asdict, replace
from random import Random

import numpy as np

from secondear.features.problems.analysis.cases import JUDGE, Case, Line, Mark, case_of
from secondear.features.problems.analysis.grouping import Group, Signature, assign, group_cases
from secondear.records.conversation import Conversation, Outcome, Turn
from secondear.records.scored import ScoredConversation

PAYMENT = ["Your card was declined.", "The payment did not go through.", "I couldn't charge the card."]
PRINTER = ["The printer has jammed.", "I cannot print your ticket.", "Printing failed for order {n}."]
TOPICS = [[f"{a}{b}{c}" for b in "aeiou" for c in "klmn"] for a in "bdfgpr"]


def chat(number: int, failed: bool, said: str = "") -> Case:
    random = Random(number)
    topic = TOPICS[number % len(TOPICS)]
    texts = [" ".join(topic[:4]), *(" ".join(random.sample(topic, 6)) for _ in range(3))]
    if said:
        texts.append(said.format(n=1000 + number))
    turns = tuple(Turn(role="agent", text=text, start_s=5.0 * place) for place, text in enumerate(texts))
    conversation = Conversation(
        key=str(number), id=str(number), source="test", turns=turns, outcome=Outcome(reward=float(not failed))
    )
    return case_of(ScoredConversation(conversation=conversation))


def traffic(wordings: list[str] = PAYMENT + PRINTER, reply: str = "") -> list[Case]:
    failed = [chat(number, True, wordings[number // 7] + reply) for number in range(7 * len(wordings))]
    return failed + [chat(number, False) for number in range(100, 250)]


def numbers(groups: list[Group]) -> list[list[int]]:
    return sorted(sorted(int(member.key) for member in group.members) for group in groups)


def test_the_wordings_of_one_kind_are_one_problem() -> None:
    groups = group_cases(traffic())
    assert numbers(groups) == [list(range(21)), list(range(21, 42))]
    assert {(member.turn, member.start_s) for member in groups[0].members} == {(4, 20.0)}
    assert all(f"{group.name}.".replace("#", "{n}") in PAYMENT + PRINTER for group in groups)


def test_long_wordings_that_share_one_rare_word_are_one_problem() -> None:
    kiln = [
        "Yesterday somebody left the kiln cooling beside seven cracked porcelain vases.",
        "Thick smoke poured across the courtyard whenever apprentices lit the kiln.",
        "Replacement bricks lining the old kiln crumbled during glazing season.",
    ]
    assert numbers(group_cases(traffic(kiln + PRINTER))) == [list(range(21)), list(range(21, 42))]


def test_a_stock_sentence_does_not_join_kinds() -> None:
    assert len(group_cases(traffic(reply=" We regret the inconvenience."))) == 2


def test_neither_chance_nor_topic_is_a_problem() -> None:
    random = Random(0)
    assert not group_cases([chat(number, random.random() < 0.25) for number in range(240)])
    assert not group_cases([chat(number, number % len(TOPICS) == 0) for number in range(240)])


def test_where_all_failed_only_words_of_trouble_group() -> None:
    assert numbers(group_cases(traffic()[:21])) == [list(range(21))]
    assert not group_cases([chat(number, True) for number in range(40)])
    assert not group_cases([])


def test_a_stored_signature_places_a_new_wording() -> None:
    stored = [json.dumps(asdict(group.signature)) for group in group_cases(traffic())]
    signatures = [Signature(**json.loads(text)) for text in stored]
    match = assign(chat(900, True, "They declined that payment."), signatures)
    assert match and "your card was declined" in signatures[match[0]].phrases
    assert assign(chat(901, True), signatures) is None
    assert assign(chat(902, False, PAYMENT[0]), signatures) is None


def test_word_vectors_join_paraphrases_with_no_download() -> None:
    kinds = ["The physician is on vacation.", "Our doctor took a holiday.", *PRINTER]
    assert numbers(group_cases(traffic(kinds))) == [list(range(14)), list(range(14, 35))]


def test_a_sentence_model_takes_the_place_of_the_word_vectors() -> None:
    cases = traffic(["The lift is stuck.", "Our elevator jammed."])
    assert len(group_cases(cases, embed=lambda texts: np.eye(len(texts)))) == 2
    assert len(group_cases(cases, embed=lambda texts: np.ones((len(texts), 3)))) == 1


def test_serious_incidents_and_judges_sentences_group() -> None:
    mark = Mark("dead_air", True, None, 12.0, "Nobody spoke.")
    silent = [Case(str(number), "", True, marks=(mark,)) for number in range(2)]
    sentence = Line(JUDGE, "The agent booked the wrong clinic.")
    judged = [replace(chat(number, True), lines=(sentence,)) for number in range(2, 6)]
    names = [group.name for group in group_cases(silent + judged)]
    assert names == ["The agent booked the wrong clinic", "Dead air"]


def test_an_underscore_beside_a_curly_quote_does_not_stop_the_grouping() -> None:
    wordings = [*PAYMENT, *PRINTER, "That\u2019s odd. The loyalty_number is invalid."]
    groups = numbers(group_cases(traffic(wordings)))
    assert list(range(21)) in groups and list(range(21, 42)) in groups
