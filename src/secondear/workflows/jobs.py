"""One conversation's share of a run: the local scorers that have not yet seen it as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from secondear.audio.identity import require_unchanged
from secondear.audio.recording import Recording
from secondear.audio.transcribe import Transcriber
from secondear.records.conversation import Conversation
from secondear.records.score import Assessment, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Check, Scorer, Subject
from secondear.scorers.signal import SignalMeasures
from secondear.text.masking import Masker


@dataclass(frozen=True, kw_only=True)
class Job:
    """One conversation's outstanding work. It travels to a worker, which returns it done."""

    scored: ScoredConversation  # with the assessments that may still hold
    scorers: tuple[Scorer, ...]
    transcriber: Transcriber | None
    checks: Sequence[Check] = ()
    masker: Masker | None = None
    position: int
    made: tuple[Assessment, ...] = ()
    was_read_earlier: bool = False  # so its files may have changed since

    @property
    def is_heavy(self) -> bool:
        return bool(self.scored.conversation.tracks and (self.scorers or self.transcriber))

    def done(self) -> "Job":
        if self.was_read_earlier:
            require_unchanged(self.scored.conversation)
        return carry_out(self)


def plan(
    conversation: Conversation,
    stored: Sequence[Assessment],
    scorers: Sequence[Scorer],
    transcriber: Transcriber | None,
    position: int,
    checks: Sequence[Check] = (),
    masker: Masker | None = None,
) -> Job:
    transcribed_by = conversation.transcription and conversation.transcription.model
    transcribe = transcriber and conversation.tracks and transcribed_by != transcriber.fingerprint
    due = tuple(scorer for scorer in scorers if _is_due(scorer, conversation, stored))
    # New words, or the other side for the agent, can change what any scorer says.
    if transcribe or any(isinstance(scorer, SignalMeasures) for scorer in due):
        due = tuple(scorers)
    return Job(
        scored=ScoredConversation(conversation=conversation, assessments=tuple(stored)),
        scorers=due,
        transcriber=transcriber if transcribe else None,
        checks=checks,
        masker=masker,
        position=position,
    )


def carry_out(job: Job) -> Job:
    scored, made = job.scored, []
    conversation = scored.conversation
    recording = Recording(conversation.tracks, as_recorded=True)
    signal = next((scorer for scorer in job.scorers if isinstance(scorer, SignalMeasures)), None)
    hearing = None
    if signal:
        hearing = signal.hear(conversation, recording)
        if job.transcriber:
            transcription = job.transcriber.transcribe(conversation, recording, hearing.speech)
            conversation = replace(conversation, transcription=transcription)
            conversation = job.masker.conversation(conversation) if job.masker else conversation
        conversation, hearing = signal.find_agent(conversation, hearing)
        recording = recording.with_tracks(conversation.tracks)
        scored = replace(scored, conversation=conversation)
    for scorer in job.scorers:
        if _is_due(scorer, conversation, job.scored.assessments):
            subject = Subject(scored=scored, recording=recording, heard=hearing)
            made.append(scorer.assess(subject, scorer.input_hash(conversation) or ""))
            scored = _with(scored, made[-1])
    for check in job.checks:
        if (input_hash := check.input_hash(scored)) and not _holds(
            scored.assessments, check.source, input_hash
        ):
            made.append(check.assess(scored, input_hash))
            scored = _with(scored, made[-1])
    return Job(scored=scored, scorers=(), transcriber=None, position=job.position, made=tuple(made))


def _is_due(scorer: Scorer, conversation: Conversation, stored: Sequence[Assessment]) -> bool:
    input_hash = scorer.input_hash(conversation)
    return input_hash is not None and not _holds(stored, scorer.source, input_hash)


def _holds(stored: Sequence[Assessment], source: Source, input_hash: str) -> bool:
    return any(
        (one.source.fingerprint, one.input_hash) == (source.fingerprint, input_hash) and not one.failed
        for one in stored
    )


def _with(scored: ScoredConversation, made: Assessment) -> ScoredConversation:
    kept = (one for one in scored.assessments if not made.source.takes_over_from(one.source))
    return ScoredConversation(conversation=scored.conversation, assessments=(*kept, made))
