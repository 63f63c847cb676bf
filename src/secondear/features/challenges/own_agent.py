"""The user's own agent as a challenge's target, reached as `simulate` reaches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from secondear.domains.user_code import Function
from secondear.features.simulation.agents import HttpAgent, PythonAgent, Situation, checked_url
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import Prompt
from secondear.records.conversation import Turn


@dataclass(frozen=True, eq=False)
class OwnAgent:
    name: str
    agent: PythonAgent | HttpAgent
    is_text_only = True

    def __str__(self) -> str:
        return self.name

    async def reply_to(self, prompt: Prompt) -> str:
        """Sends the whole history in a new session, with no tools. Raises Ended if there is no reply."""
        turns: Sequence[Turn] = [
            Turn(role="system", text=prompt.instructions),
            *(
                Turn(role="caller" if message.role == "user" else "agent", text=message.text)
                for message in prompt.history
            ),
        ]
        situation = Situation(session=uuid4().hex, turns=turns)
        return (await self.agent.act(situation)).turn.text


def is_own_agent(agent: str) -> bool:
    return agent.startswith(("python:", "http://", "https://"))


def target_named(agent: str, pool: Pool) -> ModelName | OwnAgent:
    timeout_s = pool.spending.settings.timeout_s
    if not is_own_agent(agent):
        return pool.model(agent, "--agent", "python:MODULE:NAME, a URL, ")
    if not agent.startswith("python:"):
        return OwnAgent(checked_url(agent), HttpAgent(agent, timeout_s))
    function = Function.of(agent, "--agent")
    return OwnAgent(function.name, PythonAgent.of(function, timeout_s))
