"""One conversation by text, from the first line to its end reason."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from secondear.domains.tasks import Task
from secondear.domains.world import World
from secondear.features.simulation.agents import Agent, Situation
from secondear.features.simulation.callers import Caller, spoken
from secondear.features.simulation.endings import Ended
from secondear.llm.prompt import Tool
from secondear.records.conversation import ToolCall, Turn
from secondear.records.reply import Usage
from secondear.records.settings import Limits

_MOST_CALLS_A_STEP = 50
_CUT_SHORT = "One reply was unfinished after {:,} tokens; raise max_output_tokens under [judging]."


@dataclass(kw_only=True)
class TextDialogue:
    session: str
    task: Task
    agent: Agent
    caller: Caller
    world: World
    tools: Sequence[Tool]
    limits: Limits
    chance: random.Random
    turns: list[Turn]  # at first, only the agent's instructions
    usage: list[Usage] = field(default_factory=list)  # of each of the agent's steps
    _errors: int = 0
    _reasoning: dict[int, str] = field(default_factory=dict)  # only the agent's model sees it again

    async def play(self) -> Ended:
        try:
            if self.task.agent_opens:
                await self._agents_turn()
            while True:
                said = await self.caller.speak(spoken(self.turns))
                if said.text:
                    self.turns.append(Turn(role="caller", text=said.text))
                if said.hangs_up:
                    return Ended(said.hangs_up)
                await self._agents_turn()
        except Ended as ended:
            return ended

    async def _agents_turn(self) -> None:
        """Lets the agent call tools until it replies with words alone."""
        has_replied = False
        while not has_replied:
            has_replied = await self._step()

    async def _step(self) -> bool:
        """Plays one step of the agent. Returns whether it is now the caller's turn."""
        tokens_left = self.limits.max_tokens - sum(usage.output_tokens for usage in self.usage)
        if len(self.usage) >= self.limits.max_steps:
            raise Ended("max_steps")
        if tokens_left <= 0:
            raise Ended("max_tokens")
        situation = Situation(
            session=self.session,
            turns=tuple(self.turns),
            tools=self.tools,
            tokens_left=tokens_left,
            seed=self.chance.getrandbits(31),
            task=self.task,
            reasoning=self._reasoning,
        )
        move = await self.agent.act(situation)
        self.usage.append(move.usage)
        turn = move.turn
        used = move.usage.output_tokens
        if used > tokens_left or move.is_cut_short:
            text = turn.text[: len(turn.text) * tokens_left // max(used, tokens_left)]
            if text:
                self.turns.append(Turn(role="agent", text=text))
            raise Ended("max_tokens", _CUT_SHORT.format(used) if used < tokens_left else "")
        if not (turn.text or turn.tool_calls):
            raise Ended("agent_error", "The agent's reply held neither text nor a tool call.")
        if len(turn.tool_calls) > _MOST_CALLS_A_STEP:
            raise Ended("agent_error", f"The agent made over {_MOST_CALLS_A_STEP} tool calls at once.")
        calls = tuple(self._with_ids(turn.tool_calls))
        results = [self.world.answer(call) for call in calls]
        self._reasoning[len(self.turns)] = move.reasoning
        self.turns += [replace(turn, tool_calls=calls), *results]
        self._errors += sum(result.error for result in results)
        if self._errors >= self.limits.max_errors:
            raise Ended("too_many_errors")
        return not calls

    def _with_ids(self, calls: Sequence[ToolCall]) -> Iterator[ToolCall]:
        taken = {call.id for turn in self.turns for call in turn.tool_calls}
        for number, call in enumerate(calls):
            has_new_id = call.id and call.id not in taken
            yield call if has_new_id else replace(call, id=f"call_{len(self.turns)}_{number}")
            taken.add(call.id)
