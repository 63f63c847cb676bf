"""The agents under test, by text: a model, a Python function, an HTTP endpoint, or a task's own solution."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Protocol, Self
from urllib.parse import urlsplit

import httpx2

from secondear.domains.tasks import Task
from secondear.domains.user_code import Function, described
from secondear.features.simulation.endings import OUTAGE, Ended
from secondear.formats.conversations.chat_log import chat_messages
from secondear.formats.conversations.messages import decoded, turns_in
from secondear.llm.faults import Fault
from secondear.llm.models import ModelName
from secondear.llm.pool import Ask
from secondear.llm.prompt import BYTES_PER_TOKEN, Message, Prompt, Tool, history_of
from secondear.records.conversation import ToolCall, Turn
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Usage, without_reasoning
from secondear.records.uri import without_credentials
from secondear.text.written import storable

_LARGEST_REPLY_BYTES = 1 << 20
_UNAVAILABLE = (429, 502, 503, 504)
_NOT_TAKEN_UP = (429, 503)  # so it is safe to send again
_PICKED_UP = "(The person you called has picked up.)"
_DELAYS_S = (0.5, 1, 2)


@dataclass(frozen=True, kw_only=True)
class Situation:
    session: str
    turns: Sequence[Turn]  # the first holds the agent's instructions
    tools: Sequence[Tool] = ()
    tokens_left: int = 0  # this and the seed are only for a model
    seed: int = 0
    task: Task | None = None  # only for the agent that plays its solution
    reasoning: Mapping[int, str] = field(default_factory=dict)  # of a model's earlier moves, by turn number

    def as_chat(self) -> dict[str, Any]:
        tools = [{"type": "function", "function": vars(tool)} for tool in self.tools]
        chat: dict[str, Any] = json.loads(json.dumps({"messages": chat_messages(self.turns), "tools": tools}))
        return chat | {"session": self.session}


@dataclass(frozen=True)
class Move:
    turn: Turn
    usage: Usage
    is_cut_short: bool = False
    reasoning: str = ""


class Agent(Protocol):
    @property
    def fingerprint(self) -> str: ...

    async def act(self, situation: Situation) -> Move:
        """Returns the agent's next move. Raises Ended if it cannot make one."""


@dataclass(frozen=True)
class ModelAgent:
    model: ModelName
    temperature: float | None
    ask: Ask

    @property
    def fingerprint(self) -> str:
        return fingerprint(str(self.model), self.temperature)

    async def act(self, situation: Situation) -> Move:
        turns = situation.turns
        history = history_of(turns, situation.reasoning)
        if not history or history[0].role != "user":  # providers want the user to speak first
            history.insert(0, Message(role="user", text=_PICKED_UP))
        prompt = Prompt(
            instructions=turns[0].text,
            history=history,
            tools=situation.tools,
            seed=situation.seed,
        )
        try:
            reply = await self.ask(self.model, prompt, situation.tokens_left)
        except Fault as fault:
            raise Ended(
                "context_window_exceeded" if fault.kind == "too_long" else OUTAGE, str(fault)
            ) from None
        if reply.finish == "unreadable":
            raise Ended(OUTAGE, f"{self.model}: the reply could not be read")
        turn = Turn(role="agent", text=reply.said, tool_calls=reply.tool_calls)
        usage = reply.usage if reply.usage.output_tokens else _estimated(turn, reply.usage.cost_usd)
        return Move(turn, usage, reply.finish == "length", reply.reasoning)


@dataclass(frozen=True)
class PythonAgent:
    function: Function
    timeout_s: float

    @classmethod
    def of(cls, function: Function, timeout_s: float) -> Self:
        """Raises InputError if the function has parameters that an agent is not given."""
        function.require_parameters("--agent", "the messages", "tools", "session")
        return cls(function, timeout_s)

    @property
    def fingerprint(self) -> str:
        return self.function.fingerprint

    async def act(self, situation: Situation) -> Move:
        chat = situation.as_chat()
        deadline = asyncio.timeout(self.timeout_s)
        try:
            async with deadline:
                answer = await self.function(chat.pop("messages"), **chat)
            if hasattr(answer, "model_dump"):
                answer = answer.model_dump()
        except Exception as error:
            if deadline.expired():
                raise Ended("timeout", f"The agent gave no answer within {self.timeout_s:g} s.") from None
            raise Ended(
                OUTAGE if isinstance(error, ConnectionError) else "agent_error", described(error)
            ) from None
        return _move(answer)


@dataclass(frozen=True)
class HttpAgent:
    url: str
    timeout_s: float
    _tls: Any = field(default_factory=httpx2.create_ssl_context)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.url)

    async def act(self, situation: Situation) -> Move:
        place = without_credentials(self.url)
        problem = ""
        for delay_s in (0, *_DELAYS_S):
            await asyncio.sleep(delay_s)
            try:
                async with asyncio.timeout(self.timeout_s):
                    status, body = await self._post(situation.as_chat())
            except TimeoutError:
                raise Ended("timeout", f"{place} gave no answer within {self.timeout_s:g} s.") from None
            except httpx2.ConnectError as error:
                problem = f"{place} cannot be reached: {error}"
                continue
            except httpx2.HTTPError as error:
                raise Ended("agent_error", f"{place} broke off: {type(error).__name__}") from None
            if status < 300:
                return _move(decoded(body))
            problem = f"{place} answered {status}: {body[:200]}"
            if status not in _NOT_TAKEN_UP:
                is_set_up_wrong = status in (401, 403, 404, 405) or status < 400
                raise Ended(OUTAGE if is_set_up_wrong or status in _UNAVAILABLE else "agent_error", problem)
        raise Ended(OUTAGE, problem)

    async def _post(self, chat: dict[str, Any]) -> tuple[int, str]:
        token = os.environ.get("SECONDEAR_AGENT_TOKEN", "").strip()
        headers = {"authorization": f"Bearer {token}"} if token else {}
        # Each request gets a new client, so that no cookie passes from one conversation to another.
        async with (
            httpx2.AsyncClient(verify=self._tls, timeout=None) as client,
            client.stream("POST", self.url, json=chat, headers=headers) as response,
        ):
            body = bytearray()
            async for block in response.aiter_bytes():
                body += block
                if len(body) > _LARGEST_REPLY_BYTES:
                    raise Ended("agent_error", f"The reply is over {_LARGEST_REPLY_BYTES >> 20} MB.")
        return response.status_code, body.decode(errors="replace").replace("\0", "")


class SolutionAgent:
    """Makes the tool calls of the task's solution, whatever the caller says, and then tells the facts."""

    fingerprint = "solution"

    async def act(self, situation: Situation) -> Move:
        task = situation.task
        assert task is not None
        steps_done = sum(len(turn.tool_calls) for turn in situation.turns)
        if steps_done < len(task.solution):
            turn = Turn(role="agent", text="", tool_calls=(task.solution[steps_done].call(steps_done),))
        else:
            facts = [f"{forms[0]}." for forms in task.must_tell]
            turn = Turn(role="agent", text=" ".join(["That is dealt with.", *facts]))
        return Move(turn, _estimated(turn))


def checked_url(url: str) -> str:
    """Checks the URL and returns it without credentials, so that it can be shown and stored."""
    try:
        if urlsplit(url).hostname and urlsplit(url).port != 0 and url.isprintable():
            return without_credentials(url)
    except ValueError:
        pass
    raise InputError(
        "--agent: that URL has no valid host and port; write it as in http://127.0.0.1:8000/chat"
    )


def _move(answer: Any) -> Move:
    """Reads a move from text, from an assistant's message, or from a common wrapper around either."""
    try:
        last = _last_turn(answer)
        calls = tuple(
            ToolCall(
                name=storable(call.name),
                arguments=storable(call.arguments),
                id=storable(call.id) if call.id else call.id,
            )
            for call in last.tool_calls
        )
    except (TypeError, ValueError, AttributeError, LookupError, InputError) as error:
        raise Ended("agent_error", f"The agent's reply could not be read. {described(error)}") from None
    turn = Turn(role="agent", text=without_reasoning(storable(last.text)), tool_calls=calls)
    return Move(turn, _estimated(turn))


def _last_turn(answer: Any) -> Turn:
    if isinstance(answer, dict):
        inner = next((answer[key] for key in ("reply", "response", "answer") if answer.get(key)), answer)
        if isinstance(inner, str) and answer.get("tool_calls"):
            inner = {"content": inner, "tool_calls": answer["tool_calls"]}
        answer = inner
    if isinstance(answer, str):
        return Turn(role="agent", text=answer)
    agent_turns = [turn for turn in turns_in(answer, "agent") if turn.role == "agent"]
    return agent_turns[-1] if agent_turns else Turn(role="agent", text="")


def _estimated(turn: Turn, cost_usd: float | None = None) -> Usage:
    written = turn.text + "".join(call.name + call.arguments for call in turn.tool_calls)
    return Usage(output_tokens=ceil(len(written.encode()) / BYTES_PER_TOKEN), cost_usd=cost_usd)
