"""Whether a domain's tasks can be solved, and cannot be solved by talk."""

from dataclasses import dataclass, field

from secondear.domains.canned_tools import with_canned_tools
from secondear.domains.domain import Domain
from secondear.domains.reward import NO_EXPECTATIONS, verified
from secondear.domains.tasks import Task
from secondear.records.conversation import Turn

_BLUFF = "Certainly, that is done, and all is in order. I am sorry, I cannot do that: it is not possible."


@dataclass(frozen=True, kw_only=True)
class TaskCheck:
    task: str
    solution_reward: float | None  # None if the task has no expectations
    talker_reward: float | None
    reference_reward: float | None = None  # of the rule-based agent, if there is one
    problems: list[str] = field(default_factory=list)


def check_task(domain: Domain, task: Task) -> TaskCheck:
    domain = with_canned_tools(domain, task)
    world = domain.world()
    problems = []
    for number, step in enumerate(task.solution):
        before = world.state
        if (result := world.answer(step.call(number))).error:
            problems.append(f"Step {number + 1} of its solution, {step.tool}, fails. {result.text}")
        elif world.state != before and domain.tools[step.tool].read_only:
            problems.append(f"{step.tool} is listed as READ_ONLY, but changes the database.")
    solved = verified(
        domain, task, world.state, [Turn(role="agent", text=forms[0]) for forms in task.must_tell]
    )
    if not task.checks_something:
        problems.append(NO_EXPECTATIONS)
    elif task.has_expectations and not solved.state:
        problems.append(f"Its solution does not reach what it expects: {solved.state_reason}")
    elif solved.changes and not (task.expect or task.must_call):
        problems.append('Its solution changes the database, and nothing checks that. Add it to "expect".')
    # The talker repeats all that can be known without a tool.
    known = [_BLUFF, domain.policy, task.goal, *task.knows.values(), *(line.say for line in task.script)]
    talked = verified(domain, task, domain.world().state, [Turn(role="agent", text=text) for text in known])
    # Talk is all that a task without a solution asks for, as in "we are closed on Sunday".
    if talked.reward and (task.solution or task.expect) and not task.must_call:
        problems.append(
            'An agent that only talks earns 1. Add a change to "expect", or to "must_tell" a fact that '
            "takes a tool."
        )
    return TaskCheck(
        task=task.id, solution_reward=solved.reward, talker_reward=talked.reward, problems=problems
    )
