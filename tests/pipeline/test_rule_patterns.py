import json
from pathlib import Path

import secondear


def run_rule(pattern, reply):
    Path("rules.toml").write_text(f'[[rules]]\nname = "ours"\nmust_never_say = "{pattern}"')
    messages = [{"role": "user", "content": "Will it work?"}, {"role": "assistant", "content": reply}]
    Path("chat.json").write_text(json.dumps({"id": "a", "messages": messages}))
    return secondear.run("chat.json", rules="rules.toml").conversations[0]


def test_a_space_in_a_pattern_matches_a_no_break_space():
    assert run_rule("I guarantee", "I\u00a0guarantee it.").scores["rule_violations"] == 1


def test_a_misspelt_ready_made_pattern_is_pointed_out(caplog):
    run_rule("card_numbr", "Yes.")
    assert 'Did you mean "card_number"?' in caplog.text
