"""One conversation's share of a run: the local scorers that have not yet seen it as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from secondear.audio.recording import Recording
from secondear.audio.transcribe import Transcriber
from secondear.records.conversation import Conversation
from secondear.records.score import Assessment
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Scorer, Subject


@dataclass(frozen=True, kw_only=True)
class Job:
    """One conversation's outstanding work. It travels to a worker, which returns it done."""

    scored: ScoredConversation  # with the assessments that still hold
    scorers: tuple[Scorer, ...]
    transcriber: Transcriber | None
    position: int
    made: tuple[Assessment, ...] = ()

    @property
    def is_heavy(self) -> bool:
        return bool(self.scored.conversation.tracks and (self.scorers or self.transcriber))


def plan(
    conversation: Conversation,
    stored: Sequence[Assessment],
    scorers: Sequence[Scorer],
    transcriber: Transcriber | None,
    position: int,
) -> Job:
    known = {(a.source.fingerprint, a.input_hash): a for a in stored}
    holding, due = [], []
    for scorer in scorers:
        if input_hash := scorer.input_hash(conversation):
            if found := known.get((scorer.source.fingerprint, input_hash)):
                holding.append(found)
            else:
                due.append(scorer)
    transcribed_by = conversation.transcription and conversation.transcription.model
    transcribe = transcriber and conversation.tracks and transcribed_by != transcriber.fingerprint
    return Job(
        scored=ScoredConversation(conversation=conversation, assessments=tuple(holding)),
        scorers=tuple(due),
        transcriber=transcriber if transcribe else None,
        position=position,
    )


def carry_out(job: Job) -> Job:
    scored, made = job.scored, []
    conversation = scored.conversation
    recording = Recording(conversation.tracks)
    for scorer in job.scorers:
        made.append(
            scorer.assess(Subject(scored=scored, recording=recording), scorer.input_hash(conversation) or "")
        )
        scored = replace(scored, assessments=(*scored.assessments, made[-1]))
    if job.transcriber:
        speech = [moment for moment in scored.moments if moment.kind == "speech"]
        transcription = job.transcriber.transcribe(conversation, recording, speech)
        scored = replace(scored, conversation=replace(conversation, transcription=transcription))
    return replace(job, scored=scored, scorers=(), transcriber=None, made=tuple(made))
