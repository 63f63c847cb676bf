"""Playing the conversations of a run that are not finished yet, and storing each as it ends."""

import asyncio
import gc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from uuid import uuid4

from secondear.features.simulation.endings import LEFT_EARLY, OUT_OF_CHARACTER, TEST_FAULTS, TO_BE_RETRIED
from secondear.features.simulation.estimates import plans_for
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.saved_replies import SavedReplies
from secondear.features.simulation.trials import FELL_BEHIND, Played, Trial
from secondear.pipeline.sources import Incoming
from secondear.records.conversation import Conversation, Failure
from secondear.records.progress import OnProgress, Progress
from secondear.records.spending import JudgePlan
from secondear.runtime.tasks import each_of, run_to_end
from secondear.store import assessments, conversations, trials
from secondear.store.database import PAGE_ROWS, Connection, in_pages
from secondear.store.locks import Locks
from secondear.text.masking import Masker
from secondear.workspace import Workspace

_OUTAGES_IN_A_ROW = 10


@dataclass(kw_only=True)
class TrialRunner:
    space: Workspace
    grid: TrialGrid
    masker: Masker | None
    on_progress: OnProgress
    retries: int = 0  # of a conversation, at once, after a fault of the caller or the line
    on_played: Callable[[str, Played], None] | None = None  # is given its key, and its words unmasked
    stored_together: int = 1  # more is quicker, but a killed run then loses the conversations that wait
    failed: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    played: int = 0
    resumed: int = 0
    _unstored: list[tuple[Trial, Played]] = field(default_factory=list)
    _due_count: int = 0
    _lagged: int = 0
    _outages: Counter[str] = field(default_factory=Counter)  # in a row, by agent
    _skipped: Counter[str] = field(default_factory=Counter)

    def plans(self) -> list[JudgePlan]:
        due = Counter(trial.candidate.name for trial in self._due())
        self._due_count = due.total()
        self.resumed = len(self.grid) - self._due_count
        return list(plans_for(self.grid, due))

    def play(self) -> None:
        self._set_aside_earlier_versions()
        gc.freeze()  # a full collection would stop the calls' clocks for a tenth of a second
        try:
            with self.space.database.locks() as locks:
                run_to_end(self._play_all(locks))
        finally:
            gc.unfreeze()
            if self._unstored:
                self._store(self._unstored)
        self.resumed = len(self.grid) - self.played - self._skipped.total()  # another command may have helped
        if self._lagged:
            self.warnings.append(
                f"This machine fell behind the clock in {self._lagged:,} of {self.played:,} calls, which "
                "have a clock_lag_s. Their timing may be too slow; lower --concurrency."
            )
        for source, count in self._skipped.items():
            error = (
                f"{count:,} conversations were not started, after {_OUTAGES_IN_A_ROW} outages in a row. "
                "Run again to go on."
            )
            self.failed.append(Failure(source=source, error=error))

    def stored_conversations(self) -> Incoming:
        """Returns the run's conversations, to be measured. They are read from the store a page at a time."""
        has_audio = self.grid.setting.phone is not None
        return Incoming(
            pages=self._stored_pages(), count=len(self.grid), has_audio=has_audio, from_workspace=True
        )

    def _stored_pages(self) -> Iterator[list[Conversation]]:
        for page in self._pages():
            yield [scored.conversation for scored in self.space.scored([trial.key for trial in page], ())]

    async def _play_all(self, locks: Locks) -> None:
        async with self.grid.setting.pool as pool:
            await each_of(self._due(), partial(self._play_if_due, locks), pool.spending.settings.concurrency)

    async def _play_if_due(self, locks: Locks, trial: Trial) -> None:
        async with locks.holding(f"trial {trial.key}"):
            with self.space.database.reading() as db:
                if trials.finished(db, [trial.key]):  # by another command, meanwhile
                    return
                earlier = trials.replies_of(db, trial.key)
            saved = SavedReplies(
                database=self.space.database,
                pool=self.grid.setting.pool,
                masker=self.masker,
                key=trial.key,
                earlier=earlier,
            )
            await self._play(trial, saved)

    async def _play(self, trial: Trial, saved: SavedReplies) -> None:
        source = trial.candidate.source
        if self._outages[source] >= _OUTAGES_IN_A_ROW:
            self._skipped[source] += 1
            return
        played = await self._play_with_retries(trial, saved)
        if self.on_played:
            self.on_played(trial.key, played)
        is_outage = played.ended.reason in TO_BE_RETRIED
        self._outages[source] = self._outages[source] + 1 if is_outage else 0
        if is_outage:
            self.failed.append(
                Failure(source=source, error=f"{trial.id} has no reward. {played.ended.detail}")
            )
        if FELL_BEHIND in played.conversation.warnings:
            self._lagged += 1
        self._unstored.append((trial, played))
        if len(self._unstored) >= self.stored_together:
            batch = self._unstored
            self._unstored = []
            await asyncio.shield(asyncio.to_thread(self._store, batch))
        self.played += 1
        self.on_progress(Progress("Simulating", self.played, self._due_count))

    async def _play_with_retries(self, trial: Trial, saved: SavedReplies) -> Played:
        retries = 0
        while True:
            # A second try gets a session of its own, as the agent may remember the first.
            played = await trial.play(f"{trial.id}-{uuid4().hex[:8]}", datetime.now(UTC), saved.ask)
            if retries == self.retries or played.ended.reason not in TEST_FAULTS:
                return replace(played, retries=retries)
            retries += 1
            if played.ended.reason in (LEFT_EARLY, OUT_OF_CHARACTER):
                trial = replace(trial, caller_faults=trial.caller_faults + 1)

    def _store(self, batch: Sequence[tuple[Trial, Played]]) -> None:
        records = [played.conversation for _, played in batch]
        if self.masker:
            records = [self.masker.conversation(record) for record in records]
        finished = {trial.key for trial, played in batch if played.ended.reason not in TO_BE_RETRIED}
        with self.space.database.writing() as db:
            conversations.remove(db, [trial.key for trial, _ in batch])  # what an earlier outage left
            conversations.save(db, records)
            assessments.add(db, [(trial.key, a) for trial, played in batch for a in played.assessments])
            for trial, _ in batch:
                agent = trial.candidate
                trials.add(db, trial.key, agent.name, agent.fingerprint, trial.place, trial.key in finished)
            trials.remove_replies(db, finished)

    def _pages(self) -> Iterator[Sequence[Trial]]:
        remaining = iter(self.grid)
        while page := list(islice(remaining, PAGE_ROWS)):
            yield page

    def _due(self) -> Iterator[Trial]:
        for page in self._pages():
            with self.space.database.reading() as db:
                done = trials.finished(db, [trial.key for trial in page])
            yield from (trial for trial in page if trial.key not in done)

    def _set_aside_earlier_versions(self) -> None:
        """An agent's name means its latest version. Earlier conversations stay, under NAME@VERSION."""
        for candidate in self.grid.candidates:
            wanted = {trial.place: trial.key for trial in replace(self.grid, candidates=[candidate])}
            with self.space.database.writing() as db:
                names = {}
                for key, version, place in trials.of_agent(db, candidate.name):
                    is_current = version == candidate.fingerprint and wanted.get(place, key) == key
                    names[key] = candidate.name if is_current else f"{candidate.name}@{version[:6]}"
                renamed = _renamed(db, names)
                conversations.save(db, renamed)
            if aside := sorted({str(conversation.agent) for conversation in renamed} - {candidate.name}):
                self.warnings.append(
                    f"{candidate.name} or its tasks have changed. The conversations from before are kept as "
                    f"{', '.join(aside)}."
                )


def _renamed(db: Connection, names: dict[str, str]) -> list[Conversation]:
    renamed = []
    for page in in_pages(names):
        for conversation in conversations.with_keys(db, page).values():
            if conversation.agent != names[conversation.key]:
                renamed.append(replace(conversation, agent=names[conversation.key]))
    return renamed
