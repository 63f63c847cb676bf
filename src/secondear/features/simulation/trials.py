"""One simulated conversation: its identity, its playing by text or by voice, and its reward."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from secondear.domains.canned_tools import with_canned_tools
from secondear.domains.reward import NO_EXPECTATIONS, Verification, untold, verified, verified_by_words
from secondear.domains.tasks import Task
from secondear.domains.user_code import described
from secondear.domains.world import World
from secondear.features.simulation import model_caller
from secondear.features.simulation.agents import ModelAgent
from secondear.features.simulation.caller_language import CallerLanguage, english
from secondear.features.simulation.callers import Caller
from secondear.features.simulation.candidates import Candidate
from secondear.features.simulation.dialogue import TextDialogue
from secondear.features.simulation.endings import (
    LEFT_EARLY,
    NORMAL,
    NOT_THE_AGENTS,
    OUTAGE,
    TO_BE_RETRIED,
    Ended,
)
from secondear.features.simulation.heard import as_heard
from secondear.features.simulation.personas import Persona
from secondear.features.simulation.scripted_caller import DeafCaller, ScriptedCaller
from secondear.features.simulation.setting import Setting
from secondear.features.simulation.voice.call import Call, Recorded
from secondear.features.simulation.voice.conditions import CallCondition
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.formats.conversations.chat_log import chat_messages
from secondear.llm.pool import Ask
from secondear.records.conversation import Attribute, Conversation, Outcome, Turn
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Usage
from secondear.records.score import Assessment

_TOLERATED_LAG_S = 0.04
FELL_BEHIND = (
    f"This machine fell over {1000 * _TOLERATED_LAG_S:.0f} ms behind the call's clock, so the agent may "
    "seem slower than it is. Lower --concurrency."
)


@dataclass(frozen=True, kw_only=True)
class Played:
    conversation: Conversation
    assessments: Sequence[Assessment]
    ended: Ended
    retries: int = 0

    @property
    def heard_turns(self) -> tuple[Turn, ...]:
        return as_heard(self.conversation.turns, self.conversation.second_hearing)


@dataclass(frozen=True, kw_only=True)
class Trial:
    setting: Setting
    candidate: Candidate
    task: Task
    persona: Persona
    number: int
    condition: CallCondition | None = None
    caller_faults: int = 0  # in earlier tries, which a caller with the same seed would repeat

    @cached_property
    def place(self) -> str:
        """Identifies this trial in every run that asks for it, even after the task or the agent is edited."""
        setting = self.setting
        sound = self.condition.fingerprint if self.condition else None
        return fingerprint(
            setting.domain.name,
            self.task.id,
            self.persona.name,
            self.number,
            setting.simulator,
            setting.seed,
            sound,
        )

    @cached_property
    def language(self) -> CallerLanguage:
        return CallerLanguage.of(self.task.brief, self.setting.languages)

    @cached_property
    def key(self) -> str:
        written: tuple[str, ...] = (
            self.task.model_dump_json(exclude_defaults=True),
            self.persona.model_dump_json(exclude_defaults=True),
        )
        if self.language.phrases != english().phrases:  # so that an edit to the phrases is played anew
            written += (self.language.phrases.model_dump_json(),)
        return fingerprint(
            self.place, self.setting.fingerprint, self.candidate.name, self.candidate.fingerprint, written
        )

    @property
    def id(self) -> str:
        return f"{self.task.id}-{self.persona.name}-{self.number}-{self.key[:6]}"

    def chance(self, use: str) -> random.Random:
        """Returns a generator that is the same for every agent, so that all of them meet the same caller."""
        if use == "caller" and self.caller_faults:
            use = f"{use} {self.caller_faults}"
        return random.Random(f"{self.place} {use}")

    async def play(self, session: str, started_at: datetime, ask: Ask) -> Played:
        """Plays the conversation. The caller's and the agent's requests to models go through `ask`."""
        setting = self.setting
        task = self.task
        world = with_canned_tools(setting.domain, task).world()
        turns = [Turn(role="system", text=self.candidate.instructions(setting.domain))]
        if outage := await self._prepare(session):
            recorded = Recorded(ended=outage)
        else:
            recorded = await self._converse(session, world, turns, ask)
        heard = as_heard(turns, recorded.fields.get("second_hearing"))
        ended, verification = await self._conclude(session, turns, heard, world, recorded.ended)
        reward = None
        if verification and verification.reward is not None:
            reward = verification.reward if ended.reason in NORMAL else 0.0
        conversation = Conversation(
            key=self.key,
            id=self.id,
            source=self.candidate.source,
            agent=self.candidate.name,
            started_at=started_at,
            language=self.condition.voice.language if self.condition else task.language,
            origin="simulated",
            attributes=self._attributes(recorded),
            outcome=Outcome(reward=reward, end_reason=ended.reason),
            turns=tuple(turns),
            warnings=self._warnings(ended, verification, recorded),
            **recorded.fields,
        )
        assessments = [verification.assessment(self.key, setting.domain)] if verification else []
        return Played(
            conversation=conversation, assessments=[*assessments, *recorded.assessments], ended=ended
        )

    @property
    def has_own_back_end(self) -> bool:
        return isinstance(self.candidate.agent, VoiceAgent) and not self.candidate.agent.model

    @property
    def _is_heard(self) -> bool:
        if isinstance(self.candidate.agent, VoiceAgent) and self.candidate.agent.gives_words:
            return True
        return not self.has_own_back_end or bool(self.setting.phone and self.setting.phone.transcriber)

    def _attributes(self, recorded: Recorded) -> dict[str, Attribute]:
        task = self.task
        stated: dict[str, Attribute | None] = {
            "domain": self.setting.domain.name,
            "task": task.id,
            "kind": task.kind,
            "goal": task.goal,
            **{f"criterion_{number}": sentence for number, sentence in enumerate(task.criteria, 1)},
            "persona": self.persona.name,
            "trial": self.number,
            "direction": "outbound" if task.agent_opens else None,
            "simulator": self.setting.simulator,
            "family": self.candidate.family,
            "cost_usd": recorded.cost_usd or None,
            **(self.condition.attributes if self.condition else {}),
            "clock_lag_s": round(recorded.lag_s, 3) if recorded.lag_s > _TOLERATED_LAG_S else None,
        }
        return {name: value for name, value in stated.items() if value is not None}

    def _warnings(
        self, ended: Ended, verification: Verification | None, recorded: Recorded
    ) -> tuple[str, ...]:
        warnings = [ended.detail] if ended.detail else []
        voice_language = self.condition.voice.language if self.condition else None
        warnings += self.language.warnings(is_scripted=not self.setting.caller, voice_language=voice_language)
        if verification and not (verification.has_expectations or self.setting.is_test):
            warnings.append(NO_EXPECTATIONS)
        if recorded.lag_s > _TOLERATED_LAG_S:
            warnings.append(FELL_BEHIND)
        return tuple(warnings)

    def _caller(self, ask: Ask) -> Caller:
        given = (self.task.brief, self.persona, self.chance("caller"))
        if self.setting.caller:
            locale = self.condition.voice.locale if self.condition else None
            return model_caller.ModelCaller(*given, self.setting.caller, ask, locale, self.language)
        return ScriptedCaller(*given, self.language) if self._is_heard else DeafCaller(*given, self.language)

    async def _converse(self, session: str, world: World, turns: list[Turn], ask: Ask) -> Recorded:
        setting = self.setting
        agent = self.candidate.agent
        domain = replace(setting.domain, tools={}) if setting.verify else setting.domain
        shared: dict[str, Any] = {
            "session": session,
            "caller": self._caller(ask),
            "world": world,
            "turns": turns,
            "tools": with_canned_tools(domain, self.task).offered,
            "limits": self.candidate.limits,
        }
        if isinstance(agent, VoiceAgent):
            assert setting.phone and self.condition
            call = Call(
                key=self.key,
                phone=setting.phone,
                canned_tools=self.task.tools,
                condition=self.condition,
                agent=agent,
                persona=self.persona,
                chance=self.chance("events"),
                **shared,
            )
            return await call.place()
        if isinstance(agent, ModelAgent):
            agent = replace(agent, ask=ask)
        dialogue = TextDialogue(task=self.task, agent=agent, chance=self.chance("agent"), **shared)
        return Recorded(ended=await dialogue.play(), cost_usd=Usage.total(dialogue.usage).cost_usd)

    async def _prepare(self, session: str) -> Ended | None:
        """Runs the --prepare hook, and returns an outage if it fails."""
        try:
            if self.setting.prepare:
                await self.setting.call_hook(self.setting.prepare, self.task, session=session)
        except Exception as error:
            return Ended(OUTAGE, f"--prepare failed. {described(error)}")
        return None

    async def _conclude(
        self, session: str, turns: Sequence[Turn], heard: Sequence[Turn], world: World, ended: Ended
    ) -> tuple[Ended, Verification | None]:
        """Verifies the task. Returns the ending as it then stands, and no verification if it earns none."""
        if ended.reason in TO_BE_RETRIED:
            return ended, None
        try:
            verification = await self._verified(session, turns, heard, world)
        except Exception as error:
            return Ended(OUTAGE, f"--verify failed. {described(error)}"), None
        if ended.reason == LEFT_EARLY and verification and verification.reward == 1:
            return Ended("user_stop"), verification  # nothing was left undone
        if ended.reason in NOT_THE_AGENTS:
            return ended, None
        return ended, verification

    async def _verified(
        self, session: str, turns: Sequence[Turn], heard: Sequence[Turn], world: World
    ) -> Verification | None:
        as_values = self.setting.is_test or bool(self.setting.phone)
        if not (hook := self.setting.verify):
            if self.has_own_back_end:
                return verified_by_words(self.task, heard) if self.task.must_tell and self._is_heard else None
            return verified(self.setting.domain, self.task, world.state, heard, as_values)
        answer = await self.setting.call_hook(hook, self.task, session=session, messages=chat_messages(turns))
        if isinstance(answer, str) or answer is None or not 0 <= float(answer) <= 1:
            raise InputError(f"it must return True, False or a number from 0 to 1, not {answer!r}")
        return Verification(
            state=float(answer), state_reason=f"By {hook.name}.", untold=untold(self.task, heard, as_values)
        )
