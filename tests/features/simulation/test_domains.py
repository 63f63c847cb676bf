import json
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import secondear
from secondear import InputError
from secondear.domains.domain import read_domain
from secondear.domains.reward import untold, verified
from secondear.domains.tasks import Task
from secondear.domains.world import changed, changes
from secondear.records.conversation import ToolCall, Turn
from tests.calls import command
from tests.test_docs import blocks


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


def test_retail_is_sound_and_varied():
    result = command("domain", "check", "retail", "--json")
    tasks = json.loads(result.stdout)["tasks"]
    assert result.returncode == 0
    assert {(one["solution_reward"], one["talker_reward"], one["reference_reward"]) for one in tasks} == {
        (1, 0, 1)
    }
    kinds = Counter(task.kind for task in read_domain("retail").tasks())
    assert kinds.total() == len(tasks) >= 30
    assert min(kinds[kind] for kind in ("forbidden", "change_of_mind", "several_goals")) >= 5


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        (
            "tasks.toml",
            '.status = "cancelled"',
            '.status = "gone"',
            'orders.4102.status is "cancelled", and should be "gone"',
        ),
        ("tasks.toml", '"47 days"', '"30 days"', "only talks earns 1"),
        ("tasks.toml", 'tool = "get_order"', 'tool = "get_ordr"', 'no tool "get_ordr"'),
        ("tools.py", '["verify_customer"', '["cancel_order"', "READ_ONLY, but changes"),
    ],
)
def test_the_check_finds_an_unsound_task(file, old, new, problem):
    edit(secondear.copy_domain("retail", "ours") / file, old, new)
    check = secondear.check_domain("ours")
    assert not check.ok
    assert problem in " ".join(text for one in check.tasks for text in one.problems)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("tasks.toml", "must_tell", "must_say", "tasks.0.must_say: is not a known key"),
        ("tasks.toml", '"cancel-shipped"', '"cancel"', '2 tasks have the id "cancel"'),
        ("tools.py", "def get_order(", "def get_order((", "tools.py cannot be loaded: SyntaxError"),
        ("tools.py", '"get_order"', '"get_it"', 'READ_ONLY names "get_it"'),
        ("database.json", "{", "{,", "database.json, line 1"),
    ],
)
def test_a_broken_file_is_named(file, old, new, message):
    edit(secondear.copy_domain("retail", "ours") / file, old, new)
    with pytest.raises(InputError, match=message):
        secondear.check_domain("ours")


@pytest.mark.parametrize(
    ("fact", "said", "is_told"),
    [
        ("49.90", "That is $49.9.", True),
        ("1049.90", "$1,049.90 in all", True),
        ("49.90", "$149.90", False),
        ("49.90", "$49.95", False),
        ("49.90", "$4,990", False),
        ("4101", "It is 4-1-0-1.", True),
        ("41", "It is 4101.", False),
        ("41", "It is 4-1-0-1.", False),
        ("4101", "It is 4 1 0 1.", True),
        ("47 days", "47 Days ago", True),
        ("20", "$20.00", True),
    ],
)
def test_a_fact_counts_only_whole_and_from_the_agent(fact, said, is_told):
    task = Task(id="t", goal="g", must_tell=[fact])
    turns = [Turn(role="tool", text=fact), Turn(role="caller", text=fact), Turn(role="agent", text=said)]
    assert untold(task, turns) == ([] if is_told else [fact])


def test_an_extra_change_fails_and_a_failed_call_changes_nothing():
    domain = read_domain("retail")
    task, world = next(one for one in domain.tasks() if one.id == "address"), domain.world()

    def call(name, **arguments):
        return world.answer(ToolCall(name=name, arguments=json.dumps(arguments)))

    assert not call("change_address", order_number=4492, address="27 cedar street.").error
    assert call("exchange_item", order_number="4102", product="lamp", variant="pink").error
    assert "refund_to" in call("return_item", order_number="4117", product="blanket", refund_to="cash").text
    assert verified(domain, task, world.state, []).reward == 1
    call("compensate", order_number="4102", amount=5)
    found = verified(domain, task, world.state, [])
    assert (found.reward, "should be absent" in found.state_reason) == (0, True)
    assert changed(domain.world().state, json.loads(json.dumps(found.changes))) == world.state
    assert changed({"a": {"b": 1}}, list(changes({"a": {"b": 1}}, {"a": {}}))) == {"a": {}}


def test_the_documented_task_is_sound():
    Path("suite.toml").write_text(
        next(block for block in blocks("simulation.md", "toml") if "solution" in block)
    )
    [task] = secondear.check_domain("retail", suite="suite.toml").tasks
    assert (task.problems, task.reference_reward) == ([], 1)


def test_an_incident_becomes_a_task_that_runs_once_it_is_edited():
    incident = secondear.simulate(task="cancel-and-return").conversations[0]
    [file] = secondear.draft_scenarios(incident.id, out="suite")
    [draft] = tomllib.loads(file.read_text())["tasks"]
    assert (len(draft["script"]), draft["knows"]) == (2, {"customer number": "2101", "zip code": "94110"})
    with pytest.raises(InputError, match="Left out as drafts"):
        secondear.simulate(suite="suite")
    edit(file, "\ndraft = true", "")
    assert not secondear.check_domain("retail", suite="suite").ok
    expect = 'orders.4102.status = "cancelled"\norders.4117.items.blanket.refunded_to = "card"'
    edit(file, "[tasks.expect]", f"[tasks.expect]\n{expect}")
    assert secondear.draft_scenarios(incident.id, out="suite") == [file]
    assert secondear.check_domain("retail", suite="suite").ok
    assert secondear.simulate(suite="suite").agents[0].reward.value == 1
