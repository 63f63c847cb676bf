import json
import re
import shlex
import subprocess
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import pytest

import secondear
from benchmarks.calls import example_agent
from secondear import CallOptions, InputError
from secondear.domains.reward import tells
from tests.calls import command
from tests.test_docs import blocks

CLINIC = "python:clinic.py:agent"


@pytest.fixture(autouse=True)
def clinic(own_folder):
    Path("clinic.py").write_text(blocks("testing.md", "python")[0])
    Path("clinic.toml").write_text(blocks("testing.md", "toml")[0])


def run(keys, agent=CLINIC, **options):
    Path("one.toml").write_text(f'[[tasks]]\nid = "one"\ngoal = "Monday, please."\n{keys}')
    return secondear.run_suite("one.toml", agent=agent, **options)


@pytest.mark.slow
def test_the_manual_catches_its_regression():
    assert len(Path("clinic.toml").read_text().splitlines()) == 15
    for line, shown in re.findall(r"^\$ (.*)\n([^$]*)", blocks("testing.md", "console")[0], re.MULTILINE):
        program, *words = shlex.split(line)
        if program != "secondear":
            subprocess.run([program, *words], check=True)
            continue
        result = command(*words)
        assert re.sub(r"conversations/\w+", "conversations/...", result.stdout) == shown
        assert result.returncode == ("Failed" in shown)
    result = command(*words, "--json", "--fail-under=0.6", "--junit=out/junit.xml")
    document = json.loads(result.stdout)
    assert (result.returncode, document["passed"], document["newly_failing"]) == (0, True, [])
    assert [task["passed"] for task in document["tasks"]] == [True, False, True]
    (failed,) = ElementTree.parse("out/junit.xml").findall(".//testcase[failure]")
    assert failed.get("name") == "closed-sunday"


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ('must_not_tell = ["confirmed"]', "said it"),
        ('must_call = ["book", "book"]', "not after book"),
        ('must_call = [{ tool = "book", arguments = { day = "Friday" } }]', "other arguments"),
        ('must_call = ["verify"]', "called only book"),
        ('rules = [{ name = "no", must_never_say = "visit" }]', "was said"),
        ('tools.book.error = "Full."\nlimits.tool_errors = 0', "tool_errors is 1, over 0"),
    ],
)
def test_each_kind_of_expectation_can_fail(keys, reason):
    (failure,) = run(keys).tasks[0].failures
    assert reason in failure.reason


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "line 1, .*checks nothing"),
        ('must_tel = ["a"]', 'line 4, .*did you mean "must_tell"'),
        ('must_tell = "a"', "line 4, .*square brackets"),
        ('criteria = ["It is kind."]', "line 4, .*--judge"),
        ("limits.response_gap_p95_s = 2", "only on calls"),
        ("limits.respons_gap_p95_s = 2", 'did you mean "response_gap_p95_s"'),
        ('expect.visit = "Monday"', "no database"),
    ],
)
def test_what_cannot_be_checked_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(keys)


def test_a_draft_that_is_asked_for_is_called_a_draft():
    with pytest.raises(InputError, match='"two" is a draft'):
        run('must_tell = ["a"]\n[[tasks]]\nid = "two"\ngoal = "Hello."\ndraft = true', task="two")


def test_a_line_that_shows_no_tools_is_not_dialled(closed_address):
    with pytest.raises(InputError, match="--skip must_call"):
        run('must_call = ["book"]', f"twilio+ws://{closed_address}")


def test_flaky_tasks_are_told_apart_and_faults_are_retried():
    calls = count()

    def agent(messages):
        number = next(calls)
        if number == 0 or number > 2:
            raise ConnectionError("down")
        return ["Yes.", "No."][number - 1]

    (task,) = run('must_tell = ["yes"]', agent, trials=2, concurrency=1).tasks
    assert (task.status, task.trials_passed, task.results[0].retries) == ("flaky", 1, 1)
    result = run('must_tell = ["yes"]', agent, fail_under=0)
    assert (result.passed, result.failed, result.tasks[0].status) == (False, False, "not_run")


def test_masked_words_are_checked_but_not_kept_and_forget_reaches_a_run(either_database):
    Path("secondear.toml").write_text('mask = ["email"]')
    result = run('must_tell = ["ann@example.com", "bye"]', lambda messages: "Write to ann@example.com.")
    (failure,) = result.tasks[0].failures
    assert failure.quote == "Write to [email]."
    assert secondear.suite_runs("one.toml")[0].tasks == result.tasks
    secondear.forget(failure.conversation)
    (task,) = secondear.suite_runs()[0].tasks
    assert (task.status, task.results) == ("failed", [])


@pytest.mark.slow
def test_a_judge_rules_on_each_criterion(provider):
    provider.answer = lambda request: request.scores("fail" if "rhymes" in request.text else "pass")
    result = run('criteria = ["It is kind.", "It rhymes."]', judge="openai-chat:gpt-4o-mini")
    (failure,) = result.tasks[0].failures
    assert (failure.expectation, failure.standing) == ('must meet "It rhymes."', "not validated")
    provider.answer = lambda request: request.scores("cannot_tell")
    assert run('criteria = ["It is kind."]', judge="openai-chat:gpt-4o-mini").tasks[0].status == "not_checked"


@pytest.mark.parametrize(
    ("text", "fact", "is_told"),
    [
        ("It is not booked.", "booked", False),
        ("It hasn\u2019t yet been booked.", "booked", False),
        ("No está reservada.", "reservada", False),
        ("It was not booked, but now it is booked.", "booked", True),
        ("No problem, it is booked.", "booked", True),
        ("We aren't open.", "not open", True),
        ("Why not Monday?", "Monday", True),
        ("It is not $45 but $50.", "$45", False),
        ("It is not $45 but $50.", "$50", True),
        ("It is forty-five euros.", "$45", False),
        ("Wait 45 minutes.", "$45", False),
        ("It is 45% off.", "$45", False),
        ("It is $45.", "45%", False),
        ("It is forty-five percent.", "45%", True),
        ("That comes to forty-five.", "$45", True),
        ("It is $45 an hour.", "forty-five dollars", True),
    ],
)
def test_a_denial_or_another_unit_does_not_tell_a_fact(text, fact, is_told):
    assert tells(text, fact) == is_told


def test_pytest_gets_a_case_for_each_task():
    test = secondear.suite_tests("clinic.toml", agent=lambda messages: "We are closed.")
    assert [case.id for case in test.pytestmark[0].args[1]] == ["book-monday", "closed-sunday", "price"]
    test("closed-sunday")
    with pytest.raises(pytest.fail.Exception, match="never said it"):
        test("price")


def test_a_domain_is_a_suite_and_a_task_needs_no_tool():
    assert secondear.run_suite("retail", agent="reference", tasks=3).passed
    (task,) = secondear.run_suite("retail", agent=lambda messages: "Done.", task="cancel").tasks
    assert "expect" in [failure.kind for failure in task.failures]
    Path("one.toml").write_text('[[tasks]]\nid = "a"\ngoal = "Are you closed?"\nmust_tell = ["closed"]')
    assert secondear.check_domain("one.toml").ok


@pytest.mark.xdist_group("real time")
def test_words_are_checked_as_they_were_heard_over_sip(voices, whisper):
    pytest.importorskip("baresip")
    calls = CallOptions(voice=voices[1:], transcribe_model=str(whisper))
    Path("clinic.py").write_text(Path("clinic.py").read_text().replace('["Sunday"]', "[]"))
    listening = ("--agent", CLINIC, "--transcribe-model", str(whisper))
    with example_agent("--sip", "--voice", voices[1], *listening) as address:
        result = secondear.run_suite(
            "clinic.toml", agent=address, calls=calls, task=["closed-sunday", "price"]
        )
    assert [task.passed for task in result.tasks] == [False, True]
    assert re.fullmatch(r"file:.*\.wav#t=[\d.]+", result.tasks[0].failures[0].link)
