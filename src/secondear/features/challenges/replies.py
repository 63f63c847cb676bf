"""Getting each model's last reply, and storing it once for each rubric item.

So a rubric item's verdict is an ordinary score of an ordinary conversation: it can be rated, validated and
asked for again like any other.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from secondear.features.challenges.analysis import arm_name, tags_of
from secondear.features.challenges.challenger import Challenger, NoReply
from secondear.features.challenges.own_agent import OwnAgent
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.records.challenge import BY_KEYBOARD, Challenge
from secondear.records.conversation import Conversation, Failure, Turn
from secondear.records.fingerprint import fingerprint
from secondear.records.progress import OnProgress, Progress
from secondear.records.reply import Usage
from secondear.records.spending import JudgePlan
from secondear.runtime.tasks import each_of, run_to_end
from secondear.store import conversations, trials
from secondear.store.locks import Locks
from secondear.text.masking import Masker
from secondear.workspace import Workspace

ASKING = "Asking"  # the stage of progress
_REPLY_TOKENS = 600
_AUDIO_TOKENS_PER_CHARACTER = 2.5  # speech runs at about 13 characters and 32 tokens a second


@dataclass(kw_only=True)
class Replying:
    space: Workspace
    source: ChallengeSet
    items: Mapping[str, Challenge]  # by id, without their audio
    arms: Sequence[Challenger]
    masker: Masker | None
    on_progress: OnProgress
    keys: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # by arm's fingerprint and id
    failed: list[Failure] = field(default_factory=list)
    _done: int = 0

    def due(self, arm: Challenger) -> list[Challenge]:
        """Returns the conversations to which no reply of this arm is stored."""
        with self.space.database.reading() as db:
            done = {
                place for _, version, place in trials.of_agent(db, _name(arm)) if version == arm.fingerprint
            }
        return [item for item in self.items.values() if item.text_hash not in done]

    def plans(self) -> Iterator[JudgePlan]:
        for arm in self.arms:
            if isinstance(arm.model, OwnAgent):
                continue  # its cost is not known
            due = self.due(arm)
            written = 0
            spoken = 0
            for challenge in due:
                written += len(arm.instructions or challenge.instructions)
                written += sum(len(turn.text) for turn in challenge.turns)
                if arm.is_by_ear:
                    spoken += sum(len(turn.text) for turn in challenge.caller_turns)
            audio_tokens = round(spoken * _AUDIO_TOKENS_PER_CHARACTER)
            usage = Usage(
                input_tokens=(written - spoken) // BYTES_PER_TOKEN + audio_tokens,
                audio_tokens=audio_tokens,
                output_tokens=_REPLY_TOKENS * len(due),
            )
            yield arm.pool.plan(f"the agent on {arm.input}", arm.model, len(due), usage)

    def get_replies(self) -> None:
        with self.space.database.locks() as locks:
            run_to_end(self._get_all(locks))

    async def _get_all(self, locks: Locks) -> None:
        async with self.arms[0].pool as pool:
            work = ((challenge, arm) for challenge in self._with_audio() for arm in self.arms)
            await each_of(work, partial(self._get_under_lock, locks), pool.spending.settings.concurrency)

    def _with_audio(self) -> Iterator[Challenge]:
        if not any(arm.needs_audio for arm in self.arms):
            yield from self.items.values()
            return
        remaining = dict(self.items)
        problems = []
        for row in self.source.read(with_audio=True):
            if isinstance(row, Failure):
                problems.append(row)
            elif remaining.pop(row.id, None):
                yield row
            if not remaining:
                return
        self.failed += problems
        yield from remaining.values()

    async def _get_under_lock(self, locks: Locks, work: tuple[Challenge, Challenger]) -> None:
        challenge, arm = work
        async with locks.holding(f"challenge {challenge.text_hash} {arm.fingerprint}"):
            await self._get(challenge, arm)

    async def _get(self, challenge: Challenge, arm: Challenger) -> None:
        sounds = [
            hashlib.sha256(turn.audio or b"").hexdigest() for turn in challenge.turns if arm.needs_audio
        ]
        keys = [
            fingerprint(challenge.text_hash, sounds, arm.fingerprint, n)
            for n in range(len(challenge.criteria))
        ]
        with self.space.database.reading() as db:
            stored = conversations.with_keys(db, keys)
        is_typed = challenge.written_by == BY_KEYBOARD
        try:
            if len(stored) < len(keys):
                self._store(
                    challenge, arm, keys, await arm.answer(challenge.turns, challenge.instructions, is_typed)
                )
            self.keys[arm.fingerprint, challenge.id] = keys
        except NoReply as problem:
            self.failed.append(
                Failure(
                    source=self.source.source, error=f"{challenge.id} got no reply on {arm.input}: {problem}"
                )
            )
        self._done += 1
        self.on_progress(Progress(ASKING, self._done, len(self.items) * len(self.arms)))

    def _store(self, challenge: Challenge, arm: Challenger, keys: Sequence[str], reply: str) -> None:
        shared = {
            "challenge": self.source.name,
            "task": challenge.id,
            "axis": challenge.axis,
            "input": arm.input,
        }
        records = [
            Conversation(
                key=key,
                id=f"{challenge.id}-{number}-{key[:6]}",
                source=self.source.source,
                agent=_name(arm),
                started_at=datetime.now(UTC),
                origin="simulated",
                attributes={**shared, "goal": criterion, **dict.fromkeys(tags_of(challenge), "yes")},
                turns=(*challenge.transcript, Turn(role="agent", text=reply)),
            )
            for number, (key, criterion) in enumerate(zip(keys, challenge.criteria, strict=True), 1)
        ]
        with self.space.database.writing() as db:
            conversations.remove(db, keys)  # if only some were forgotten, the rest hold another reply
            if self.masker:
                records = [self.masker.conversation(record) for record in records]
            conversations.save(db, records)
            trials.add(db, keys[0], _name(arm), arm.fingerprint, challenge.text_hash, is_finished=True)


def _name(arm: Challenger) -> str:
    return arm_name(str(arm.model), arm.input)
