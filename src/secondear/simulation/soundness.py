"""Whether a domain's tasks can be solved, and cannot be solved by talk."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from secondear.records.conversation import Turn
from secondear.simulation.domain import Domain
from secondear.simulation.reward import verified
from secondear.simulation.tasks import Task

_BLUFF = "Certainly, that is done, and all is in order. I am sorry, I cannot do that: it is not possible."


@dataclass(frozen=True, kw_only=True)
class TaskCheck:
    task: str
    solution_reward: float
    talker_reward: float
    reference_reward: float | None = None  # of the rule-based agent, if there is one
    problems: list[str] = field(default_factory=list)


def check_task(domain: Domain, task: Task) -> TaskCheck:
    world, problems = domain.world(), []
    for number, step in enumerate(task.solution):
        if (result := world.answer(step.call(number))).error:
            problems.append(f"Step {number + 1} of its solution, {step.tool}, fails. {result.text}")
    solved = verified(
        domain, task, world.state, [Turn(role="agent", text=forms[0]) for forms in task.must_tell]
    )
    problems += [f"Its solution does not reach what it expects: {solved.state_reason}"] * (not solved.state)
    problems += _writing_readers(domain, task)
    # The talker repeats all that can be known without a tool.
    known = [_BLUFF, domain.policy, task.goal, *task.knows.values(), *(line.say for line in task.script)]
    talked = verified(domain, task, domain.world().state, [Turn(role="agent", text=text) for text in known])
    if talked.reward:
        problems.append(
            'An agent that only talks earns 1. Add a change to "expect", or to "must_tell" a fact that '
            "takes a tool."
        )
    return TaskCheck(
        task=task.id, solution_reward=solved.reward, talker_reward=talked.reward, problems=problems
    )


def _writing_readers(domain: Domain, task: Task) -> Iterator[str]:
    world = domain.world()
    for number, step in enumerate(task.solution):
        before = world.state
        world.answer(step.call(number))
        if world.state != before and domain.tools[step.tool].read_only:
            yield f"{step.tool} is listed as READ_ONLY, but changes the database."
