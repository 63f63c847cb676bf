"""The conversations of a run: agents by tasks by personas by trials."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import product

from secondear.formats.conversations.chat_log import chat_messages
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.records.conversation import Attribute, Conversation, Outcome, Turn
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Usage
from secondear.records.score import Assessment
from secondear.simulation import callers
from secondear.simulation.candidates import Candidate
from secondear.simulation.dialogue import Dialogue
from secondear.simulation.domain import Domain
from secondear.simulation.endings import LEFT_EARLY, NORMAL, NOT_THE_AGENTS, OUTAGE, Ended
from secondear.simulation.personas import Persona
from secondear.simulation.reward import Verification, untold, verified
from secondear.simulation.tasks import Task
from secondear.simulation.user_code import Function, described
from secondear.simulation.world import World


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What all of a run's conversations share."""

    domain: Domain
    pool: Pool
    caller: ModelName | None = None  # else it is scripted
    prepare: Function | None = None
    verify: Function | None = None
    seed: int = 0

    @property
    def simulator(self) -> str:
        return str(self.caller or "scripted")

    @cached_property
    def fingerprint(self) -> str:
        hooks = [hook and hook.fingerprint for hook in (self.prepare, self.verify)]
        return fingerprint(self.domain.fingerprint, self.caller and callers.INSTRUCTIONS, hooks)


@dataclass(frozen=True, kw_only=True)
class Played:
    conversation: Conversation
    verification: Assessment | None
    ended: Ended


@dataclass(frozen=True, kw_only=True)
class Trial:
    setting: Setting
    candidate: Candidate
    task: Task
    persona: Persona
    number: int

    @cached_property
    def place(self) -> str:
        """The same in every run that asks for this conversation, whatever has been edited since."""
        setting = self.setting
        return fingerprint(
            setting.domain.name, self.task.id, self.persona.name, self.number, setting.simulator, setting.seed
        )

    @cached_property
    def key(self) -> str:
        written = (
            self.task.model_dump_json(exclude_defaults=True),
            self.persona.model_dump_json(exclude_defaults=True),
        )
        return fingerprint(
            self.place, self.setting.fingerprint, self.candidate.name, self.candidate.fingerprint, written
        )

    @property
    def id(self) -> str:
        return f"{self.task.id}-{self.persona.name}-{self.number}-{self.key[:6]}"

    def chance(self, use: str) -> random.Random:
        """Every agent meets the same caller, which makes their comparison closer."""
        return random.Random(f"{self.place} {use}")

    def new_caller(self) -> callers.Caller:
        given = (self.task.brief, self.persona, self.chance("caller"))
        model = self.setting.caller
        return (
            callers.ModelCaller(*given, model, self.setting.pool) if model else callers.ScriptedCaller(*given)
        )

    async def play(self, session: str, started_at: datetime) -> Played:
        domain = self.setting.domain
        dialogue = Dialogue(
            session=session,
            task=self.task,
            agent=self.candidate.agent,
            caller=self.new_caller(),
            world=domain.world(),
            tools=[] if self.setting.verify else domain.offered,
            limits=self.candidate.limits,
            chance=self.chance("agent"),
            turns=[Turn(role="system", text=self.candidate.instructions(domain))],
        )
        ended = await self.prepared(session) or await dialogue.play()
        cost_usd = Usage.total(dialogue.usage).cost_usd
        attributes = {"cost_usd": cost_usd} if cost_usd else {}
        return await self.concluded(session, started_at, dialogue.turns, dialogue.world, ended, attributes)

    async def prepared(self, session: str) -> Ended | None:
        try:
            if self.setting.prepare:
                await self.setting.prepare(self.task.model_dump(), session=session)
        except Exception as error:
            return Ended(OUTAGE, f"--prepare failed. {described(error)}")
        return None

    async def concluded(
        self,
        session: str,
        started_at: datetime,
        turns: Sequence[Turn],
        world: World,
        ended: Ended,
        attributes: Mapping[str, Attribute],
    ) -> Played:
        found = None
        if ended.reason != OUTAGE:
            try:
                found = await self._verified(session, turns, world)
            except Exception as error:
                ended = Ended(OUTAGE, f"--verify failed. {described(error)}")
        if found and found.reward == 1 and ended.reason == LEFT_EARLY:  # nothing was left undone
            ended = Ended("user_stop")
        if ended.reason in NOT_THE_AGENTS:
            found = None
        setting, task = self.setting, self.task
        stated = {"domain": setting.domain.name, "task": task.id, "kind": task.kind, "goal": task.goal}
        stated |= {
            "persona": self.persona.name,
            "simulator": setting.simulator,
            "family": self.candidate.family,
        }
        conversation = Conversation(
            key=self.key,
            id=self.id,
            source=self.candidate.source,
            agent=self.candidate.name,
            started_at=started_at,
            origin="simulated",
            attributes={name: value for name, value in stated.items() if value}
            | {"trial": self.number}
            | dict(attributes),
            outcome=Outcome(
                reward=found.reward * (ended.reason in NORMAL) if found else None, end_reason=ended.reason
            ),
            turns=tuple(turns),
            warnings=(ended.detail,) * bool(ended.detail),
        )
        return Played(
            conversation=conversation,
            verification=found.assessment(self.key, setting.domain) if found else None,
            ended=ended,
        )

    async def _verified(self, session: str, turns: Sequence[Turn], world: World) -> Verification:
        if not (hook := self.setting.verify):
            return verified(self.setting.domain, self.task, world.state, turns)
        answer = await hook(self.task.model_dump(), session=session, messages=chat_messages(turns))
        if isinstance(answer, str) or answer is None or not 0 <= float(answer) <= 1:
            raise InputError(f"it must return True, False or a number from 0 to 1, not {answer!r}")
        return Verification(
            state=float(answer), state_reason=f"By {hook.name}.", untold=untold(self.task, turns)
        )


@dataclass(frozen=True, kw_only=True)
class Grid:
    setting: Setting
    candidates: Sequence[Candidate]
    tasks: Sequence[Task]
    personas: Sequence[Persona]
    trials: int

    def __len__(self) -> int:
        return len(self.candidates) * len(self.tasks) * len(self.personas) * self.trials

    def __iter__(self) -> Iterator[Trial]:
        """Agents take turns, so that a run that is cut short has treated them alike."""
        for number, persona, task, candidate in product(
            range(self.trials), self.personas, self.tasks, self.candidates
        ):
            yield Trial(setting=self.setting, candidate=candidate, task=task, persona=persona, number=number)
