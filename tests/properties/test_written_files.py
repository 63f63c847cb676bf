"""What people write by hand: settings, rubrics, patterns, and a domain's tasks and database."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondear.domains.domain import read_domain
from secondear.domains.tasks import read_tasks
from secondear.formats.pattern_files import read_languages
from secondear.formats.rubric_file import read_rubric
from secondear.formats.rule_file import read_rules
from secondear.formats.toml_file import read_toml
from secondear.formats.toml_writing import toml_text
from secondear.records.settings import Settings
from tests.properties.damage import (
    assert_sound,
    changed,
    damaged_json,
    or_a_clear_error,
    plain_texts,
    saved,
    seeded,
    spliced,
    words,
)

TASK = {
    "id": "a",
    "goal": "Cancel",
    "knows": {"zip": 1},
    "script": ["Hi", {"say": "No", "instead_of_yes": True}],
    "solution": [{"tool": "cancel", "arguments": {"order": "1"}}],
    "expect": {"orders": {"1": {"status": "cancelled"}}},
    "must_tell": ["5", ["six", 6]],
}
DIMENSION = {"name": "tone", "question": "Kind?", "anchors": {"1": "No", "2": "Yes"}}
RULES = [
    {"name": "a", "must_say": "hel+o", "within_turns": 1},
    {"name": "b", "metric": "turns", "at_most": 9},
]
PATTERNS = dict.fromkeys(("asks", "courtesies", "repeats", "hands_off", "only_offers", "corrects"), "a|b")


def tasks(path):
    return [(task, task.brief, [step.call(1) for step in task.solution]) for task in read_tasks(path)]


def rubric(path):
    return [(dimension.text, dimension.metric) for dimension in read_rubric(str(path)).dimensions]


def settings(path):
    parsed = read_toml(path, Settings)
    return parsed.zone, [metric.window for metric in parsed.events.values()]


FILES = {
    "tasks": (tasks, {"tasks": [TASK]}),
    "rubric": (rubric, {"name": "r", "sees": ["audio"], "dimensions": [DIMENSION]}),
    "rules": (read_rules, {"rules": RULES}),
    "language": (
        lambda path: read_languages(path.parent),
        PATTERNS | {"names": ["xx"], "digits": {"a": "1"}},
    ),
    "settings": (
        settings,
        {"time_zone": "Asia/Tokyo", "events": {"back": {"event": "call", "within": "1d"}}},
    ),
}


def toml_of(value):
    """Unlike a proper writer, this also writes what TOML forbids."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_of(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_of, value))}]"
    if value is None:
        return "1979-05-27"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def as_toml(document):
    pairs = document.items() if isinstance(document, dict) else ()
    return "\n".join(f"{json.dumps(key)} = {toml_of(value)}" for key, value in pairs).encode()


def check_toml(name, data):
    with or_a_clear_error():
        assert_sound(FILES[name][0](Path(saved("own.toml", data))))


@pytest.mark.parametrize("name", FILES)
def test_each_file_is_read_before_it_is_damaged(name):
    read, document = FILES[name]
    assert tomllib.loads(as_toml(document).decode()) == document
    assert read(Path(saved("own.toml", as_toml(document))))


@pytest.mark.parametrize("name", FILES)
@seeded(50)
@given(data=st.data())
def test_a_damaged_file_is_read_or_gives_a_clear_error(name, data):
    document = FILES[name][1]
    check_toml(name, data.draw(changed(document).map(as_toml) | spliced(toml_text(document).encode())))


@seeded(30)
@given(plain_texts.filter(bool), st.dictionaries(words, plain_texts), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_a_task_comes_back_as_it_was_written(goal, knows, encoding):
    text = toml_text({"tasks": [TASK | {"goal": goal, "knows": knows}]})
    [task] = read_tasks(Path(saved("tasks.toml", text.encode(encoding))))
    assert (task.goal, task.knows, task.expect) == (goal, knows, TASK["expect"])


def check_database(data, policy=b"Be kind."):
    saved("policy.md", policy)
    saved("database.json", data)
    with or_a_clear_error():
        domain = read_domain(".")
        assert isinstance(json.loads(domain.state_json), dict)
        assert domain.world() and domain.policy.encode() is not None


@seeded(50)
@given(damaged_json({"orders": {"1": {"status": "open", "items": [1.5]}}}), spliced(b"Be kind."))
def test_a_damaged_domain_is_read_or_gives_a_clear_error(database, policy):
    check_database(database, policy)
