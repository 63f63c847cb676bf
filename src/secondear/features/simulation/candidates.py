"""An agent as the user names it, with its prompt and limits; and its capped variants."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from secondear.domains.domain import Domain, read_text
from secondear.domains.user_code import Function
from secondear.features.simulation.agents import (
    Agent,
    HttpAgent,
    ModelAgent,
    PythonAgent,
    SolutionAgent,
    checked_url,
)
from secondear.features.simulation.voice.dialing import VoiceAgent, voice_agent
from secondear.llm.pool import Pool
from secondear.records.fingerprint import fingerprint
from secondear.records.settings import Limits

GivenAgent: TypeAlias = str | Callable[..., Any]

_CAPS = (("steps", 3), ("steps", 6), ("tokens", 100), ("errors", 1))
_NAMED = re.compile(r"([\w.-]{1,64})=(.+)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    name: str
    family: str
    agent: Agent | VoiceAgent
    limits: Limits
    prompt: str = ""

    @property
    def source(self) -> str:
        return f"simulate:{self.name}"

    @property
    def is_remote(self) -> bool:
        """Whether it runs at an address, where a change to it cannot be seen."""
        return "://" in self.family or self.family.startswith(("vapi:", "sip:"))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.agent.fingerprint, self.prompt, self.limits.model_dump())

    def instructions(self, domain: Domain) -> str:
        """Returns the prompt followed by the policy, or with the policy in place of `{policy}`."""
        if "{policy}" in self.prompt:
            return self.prompt.replace("{policy}", domain.policy)
        return f"{self.prompt}\n\n{domain.policy}".strip()

    def degraded(self) -> Iterator["Candidate"]:
        for kind, cap in _CAPS:
            applies = kind == "steps" or not isinstance(self.agent, VoiceAgent)
            if applies and cap < getattr(self.limits, f"max_{kind}"):
                limits = self.limits.model_copy(update={f"max_{kind}": cap})
                yield replace(self, name=f"{self.name}-{kind}{cap}", limits=limits)


def candidate_of(
    given: GivenAgent, domain: Domain, pool: Pool, limits: Limits, prompt: Path | None
) -> Candidate:
    """Builds a candidate from an `--agent` value. `NAME=AGENT` lets the user name it."""
    named = _NAMED.fullmatch(given) if isinstance(given, str) else None
    family, agent = _agent(named[2] if named else given, domain, pool)
    if named:
        name = named[1]
    elif prompt:
        name = f"{family}+{prompt.stem}"
    else:
        name = family
    return Candidate(
        name=name,
        family=family,
        agent=agent,
        limits=limits,
        prompt=read_text(prompt) if prompt else "",
    )


def reference_of(domain: Domain, timeout_s: float) -> Agent:
    if not (file := domain.folder / "reference.py").exists():
        return SolutionAgent()
    function = Function.of(f"python:{file}:agent", str(file))
    return PythonAgent.of(replace(function, name="reference"), timeout_s)


def _agent(given: GivenAgent, domain: Domain, pool: Pool) -> tuple[str, Agent | VoiceAgent]:
    timeout_s = pool.spending.settings.timeout_s
    if given == "reference":
        return "reference", reference_of(domain, timeout_s)
    if not isinstance(given, str) or given.startswith("python:"):
        function = Function.of(given, "--agent")
        return function.name, PythonAgent.of(function, timeout_s)
    if by_voice := voice_agent(given, pool):
        return by_voice.name, by_voice
    if given.startswith(("http://", "https://")):
        return checked_url(given), HttpAgent(given, timeout_s)
    model = pool.model(
        given,
        "--agent",
        "reference, python:MODULE:NAME, a URL, twilio+ws://..., pipecat+ws://..., pcm+ws://..., "
        "livekit:MODULE:NAME, sip:USER@HOST, vapi:ID, realtime:MODEL, ",
    )
    return str(model), ModelAgent(model, pool.spending.settings.temperature, pool.ask)
