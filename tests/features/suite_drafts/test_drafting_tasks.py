import json
from pathlib import Path

import pytest

import secondear
from secondear.domains.tasks import read_tasks
from secondear.features.simulation.drafts import draft_of
from secondear.records.conversation import Conversation, ToolCall, Turn

PROMPT = """\
# Rules
You answer for Dr. Lee. We are closed on
sundays.
- Never give medical advice.
"""
TOOLS = [
    {
        "type": "function",
        "function": {"name": "book", "parameters": {"properties": {"day": {"default": None}}}},
    }
]
GOOD = {
    "id": "Sunday!",
    "goal": "Book a Sunday.",
    "covers": [2, 99],
    "script": ["Sunday, please."],
    "must_tell": ["closed"],
    "tool_results": [{"tool": "book", "result_json": '{"slot": null}'}],
}
UNUSABLE = [
    GOOD | {"must_call": [{"tool": "fly", "arguments_json": "{}"}]},
    GOOD | {"must_call": [{"tool": "book", "arguments_json": '{"hour": 1}'}]},
    GOOD | {"must_tell": []},
    GOOD | {"must_tell": ["?"]},
    "a task",
]


def answer(content):
    lines = []
    for number, line in enumerate(Path("requests.jsonl").read_text().splitlines()):
        request = json.loads(line)
        body = {"choices": [{"message": {"content": json.dumps(content(number, request))}}]}
        lines.append(json.dumps({"custom_id": request["custom_id"], "response": {"body": body}}))
    Path("replies.jsonl").write_text("\n".join(lines))
    return len(lines)


def generate(**options):
    Path("prompt.md").write_text(PROMPT)
    Path("tools.json").write_text(json.dumps(TOOLS))
    return secondear.generate_suite(
        prompt="prompt.md", tools="tools.json", model="openai:gpt-4o", out="suite.toml", **options
    )


def test_a_suite_is_drafted_through_files_and_a_bad_reply_loses_nothing():
    assert generate(requests="requests.jsonl").unanswered == 5
    answer(lambda number, _: {"tasks": [GOOD], "not_rules": [1]} if number else "Sorry.")
    assert generate(requests="requests.jsonl", replies="replies.jsonl").file is None
    assert answer(lambda *_: {"tasks": [GOOD | {"script": ["Open Sunday?"]}, *UNUSABLE]}) == 1
    suite = generate(replies="replies.jsonl")
    assert [(rule.rule, rule.tasks) for rule in suite.rules] == [
        ("We are closed on sundays.", ["sunday", "sunday-2"]),
        ("Never give medical advice.", []),
    ]
    assert suite.rows.left_out == {
        "it names an unknown tool": 1,
        "it names an unknown argument": 1,
        "it checks nothing": 1,
        "it is not a valid task": 2,
        "it repeats another task": 3,
    }
    tasks = read_tasks(suite.file)
    assert [(task.checks_something, task.written_by[:5]) for task in tasks] == [(True, "model")] * 2
    with pytest.raises(secondear.InputError, match="there already"):
        generate(replies="replies.jsonl")


@pytest.mark.slow
def test_a_live_model_is_paid_once(provider):
    provider.answer = lambda _: json.dumps({"tasks": [GOOD]})
    for _ in range(2):
        assert list(generate(overwrite=True).tasks) == ["sunday"]
        assert len(provider.requests) == 5


def test_a_draft_from_a_call_has_criteria_and_consistent_made_up_details():
    said = [
        "Hi, I need to move my visit with Dr. Patel to March 12 at 3 pm.",
        "Can I have your name?",
        "Priya Raghunathan.",
        "Thanks, Priya. What is your date of birth?",
        "June 9th, 1974.",
        "And your phone number?",
        "four one five, eight six seven, five three zero nine",
        "Anything else?",
        "Mail priya.r@gmail.com, and charge 4012 8888 8888 1881 for booking QX7719.",
    ]
    messages = [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(said)]
    arguments = {"name": "Priya Raghunathan", "dob": "1974-06-09", "phone": "+14158675309", "ref": "QX7719"}
    call = {"id": "1", "type": "function", "function": {"name": "move", "arguments": json.dumps(arguments)}}
    messages.append({"role": "assistant", "content": "Done.", "tool_calls": [call]})
    Path("calls.jsonl").write_text(json.dumps({"id": "call", "messages": messages}))
    secondear.run("calls.jsonl")
    [file] = secondear.draft_scenarios("call")
    text = file.read_text().lower()
    for private in (
        "priya",
        "raghunathan",
        "1974",
        "8675309",
        "eight six",
        "gmail",
        "8888",
        "qx7719",
        "database",
    ):
        assert private not in text
    [task] = read_tasks(file)
    made_up = task.solution[0].arguments
    assert (task.knows["name"], task.knows["phone number"]) == (made_up["name"], made_up["phone"])
    assert made_up["dob"][:4] in task.knows["date of birth"]
    assert made_up["ref"] in task.script[-1].say
    assert "Dr. Patel to March 12 at 3 pm" in task.criteria[0]


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ('{"ref": "a", "to": {"day": "Monday", "hour": null}}', {"ref": "a", "to": {"day": "Monday"}}),
        ('{"price": NaN}', {}),
    ],
)
def test_a_draft_keeps_the_arguments_that_toml_can_hold(arguments, kept):
    turns = (
        Turn(role="caller", text="Move my visit."),
        Turn(role="agent", text="Done.", tool_calls=(ToolCall(name="move", arguments=arguments, id="1"),)),
    )
    _, text = draft_of(Conversation(key="abcdef", id="call", source="calls.jsonl", turns=turns))
    Path("draft.toml").write_text(text)
    [task] = read_tasks(Path("draft.toml"))
    assert task.solution[0].arguments == kept


def test_problems_are_judged_and_named_through_files():
    messages = [{"role": "user", "content": "Pay it."}, {"role": "assistant", "content": "Declined."}]
    Path("calls.jsonl").write_text(
        "\n".join(json.dumps({"id": f"c{n}", "messages": messages}) for n in range(3))
    )
    options = {"judge": "openai:gpt-4o", "requests": "requests.jsonl"}
    assert not secondear.problems("calls.jsonl", **options).stored
    scores = {"summary": "answered", "intent": "billing", "outcome": "failed", "what_went_wrong": "answered"}
    entry = {"reason": "So.", "moments": [], "answer": "The card was declined."}
    answer(lambda *_: {name: entry | {"score": score} for name, score in scores.items()})
    assert not secondear.problems("calls.jsonl", replies="replies.jsonl", **options).stored
    assert answer(lambda *_: {"groups": [{"name": "Cards are declined", "items": [1]}]}) == 1
    result = secondear.problems("calls.jsonl", replies="replies.jsonl", **options)
    assert [(problem.name, problem.n) for problem in result.problems] == [("Cards are declined", 3)]
    [file] = secondear.draft_problem_tasks(result.problems[0].id, count=1)
    assert "Cards are declined" in read_tasks(file)[0].criteria[0]
