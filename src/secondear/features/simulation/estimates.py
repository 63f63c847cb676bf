"""What a run's conversations are likely to cost, for the user to confirm."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from secondear.features.simulation.agents import ModelAgent
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.features.simulation.voice.sip.allowance import dial_plan
from secondear.llm.models import ModelName
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.records.reply import Usage
from secondear.records.spending import JudgePlan

# The sizes of a typical conversation.
_AGENT_STEPS = 10
_CALLER_TURNS = 6
_HISTORY_TOKENS = 600
_REPLY_TOKENS = 150
_BRIEF_TOKENS = 300


def plans_for(grid: TrialGrid, due: Counter[str]) -> Iterator[JudgePlan]:
    """`due` counts the conversations that are still to be played, by agent."""
    domain = grid.setting.domain
    pool = grid.setting.pool
    caller = grid.setting.caller
    domain_tokens = len(f"{domain.policy}{domain.offered}") // BYTES_PER_TOKEN
    steps: Counter[ModelName] = Counter()
    for candidate in grid.candidates:
        if isinstance(candidate.agent, ModelAgent):
            steps[candidate.agent.model] += due[candidate.name] * min(
                _AGENT_STEPS, candidate.limits.max_steps
            )
    for model, count in steps.items():
        yield pool.plan("the agent", model, count, _usage(count, domain_tokens))
    if caller:
        count = due.total() * _CALLER_TURNS
        yield pool.plan("the caller", caller, count, _usage(count, _BRIEF_TOKENS))
    for candidate in grid.candidates:
        if not isinstance(agent := candidate.agent, VoiceAgent):
            continue
        count = due[candidate.name] * _AGENT_STEPS
        usage = replace(_usage(count, domain_tokens), audio_tokens=count * _HISTORY_TOKENS)
        if agent.model:
            yield pool.plan("the agent", agent.model, count, usage, spoken_tokens=usage.output_tokens)
        elif agent.sip_host and (phone := grid.setting.phone):
            yield dial_plan(agent.name, agent.sip_host, due[candidate.name], phone.settings)
        elif agent.billed_by:
            unpriced = replace(usage, cost_usd=None)
            yield JudgePlan(
                judge=agent.name, host=agent.billed_by, requests=due[candidate.name], usage=unpriced
            )


def _usage(requests: int, instruction_tokens: int) -> Usage:
    return Usage(
        input_tokens=requests * (instruction_tokens + _HISTORY_TOKENS), output_tokens=requests * _REPLY_TOKENS
    )
