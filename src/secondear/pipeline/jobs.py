"""One conversation's share of the work: the scorers that have not yet seen it as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from secondear.audio.hearing import Hearing
from secondear.audio.identity import require_unchanged
from secondear.audio.recording import Recording
from secondear.audio.transcribe import Transcriber
from secondear.audio.turn_speech import speech_by_turn
from secondear.pipeline.second_hearing import listen_again
from secondear.records.conversation import Conversation
from secondear.records.language import Language
from secondear.records.score import Assessment
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Scorer, Subject
from secondear.scorers.signal import SignalMeasures
from secondear.text.detection import LanguageFinder
from secondear.text.masking import Masker

_GROUP_SIZE = 32  # few enough for the words of all their turns to stay cached


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """What is done to each conversation. It travels to the workers."""

    scorers: Sequence[Scorer]  # in working order
    masker: Masker | None = None
    languages: Sequence[Language] = ()
    usual_language: str | None = None
    transcriber: Transcriber | None = None
    full_transcript: bool = False  # even where the platform's own transcript has times

    @cached_property
    def audio_scorers(self) -> list[Scorer]:
        return [scorer for scorer in self.scorers if Need.AUDIO in scorer.needs]

    @property
    def hears_audio(self) -> bool:
        return bool(self.audio_scorers)

    def without_audio(self) -> Self:
        scorers = [scorer for scorer in self.scorers if Need.AUDIO not in scorer.needs]
        return replace(self, scorers=scorers, transcriber=None)

    def language_finder(self) -> LanguageFinder:
        return LanguageFinder(self.languages, self.usual_language)

    def masked(self, conversation: Conversation) -> Conversation:
        return self.masker.conversation(conversation) if self.masker else conversation

    def job(self, conversation: Conversation, stored: Sequence[Assessment], position: int = 0) -> "Job":
        scored = ScoredConversation(conversation=conversation, assessments=tuple(stored))
        if not conversation.tracks:
            return Job(scored=scored, scoring=self, position=position)
        enough = [conversation.transcription]
        if not self.full_transcript:
            enough.append(conversation.second_hearing)
        models = [heard.model for heard in enough if heard]
        transcribes = self.transcriber is not None and self.transcriber.fingerprint not in models
        needs_audio = transcribes or any(_due_hash(scorer, scored) for scorer in self.audio_scorers)
        return Job(
            scored=scored, scoring=self, position=position, needs_audio=needs_audio, transcribes=transcribes
        )


@dataclass(frozen=True, kw_only=True)
class FinishedJob:
    scored: ScoredConversation
    position: int
    new_assessments: tuple[Assessment, ...]


@dataclass(frozen=True, kw_only=True)
class Job:
    scored: ScoredConversation  # with the assessments that may still hold
    scoring: Scoring
    position: int
    needs_audio: bool = False
    transcribes: bool = False
    was_read_earlier: bool = False  # so its files may have changed since

    def done(self) -> FinishedJob:
        [finished] = finish_all([self])
        return finished

    def hear(self, recording: Recording) -> tuple[Conversation, Hearing]:
        """Finds the speech, then the words, and then from both which side is the agent."""
        conversation = self.scored.conversation
        signal = next(scorer for scorer in self.scoring.scorers if isinstance(scorer, SignalMeasures))
        hearing = signal.hear(conversation, recording)
        transcriber = self.scoring.transcriber
        if not (self.transcribes and transcriber):
            return signal.find_agent(conversation, hearing)
        if conversation.turns and not self.scoring.full_transcript:
            # The platform's turns name their speakers, so the sides are settled before we listen.
            call, sided = signal.find_agent(replace(conversation, transcription=None), hearing)
            if speech := speech_by_turn(call.turns, sided.speech):
                heard = listen_again(transcriber, call, recording.with_tracks(call.tracks), speech)
                return self.scoring.masked(replace(call, second_hearing=heard)), sided
        transcription = transcriber.transcribe(conversation, recording, hearing.speech)
        conversation = replace(conversation, transcription=transcription, second_hearing=None)
        conversation = self.scoring.masked(conversation)
        if not conversation.spoken_language:  # not every transcription server names it
            [conversation] = self.scoring.language_finder().labelled([conversation])
        return signal.find_agent(conversation, hearing)


def finish_all(jobs: Sequence[Job]) -> list[FinishedJob]:
    """Does jobs that have the same scorers.

    Each scorer takes a group of conversations in turn. Its code then stays in the processor's caches, which
    saves a fifth of the time.
    """
    finished = []
    for start in range(0, len(jobs), _GROUP_SIZE):
        group = [_StartedJob(job) for job in jobs[start : start + _GROUP_SIZE]]
        for scorer in jobs[start].scoring.scorers:
            for started in group:
                started.score_by(scorer)
        finished += [started.finished() for started in group]
    return finished


class _StartedJob:
    """A job whose recording has been heard, if it needed that, with the assessments made so far."""

    def __init__(self, job: Job) -> None:
        conversation = job.scored.conversation
        if job.was_read_earlier:
            require_unchanged(conversation)
        self._position = job.position
        self._scored = job.scored
        self._recording = Recording(conversation.tracks, as_recorded=True)
        self._hearing: Hearing | None = None
        self._new_assessments: list[Assessment] = []
        if job.needs_audio:
            conversation, self._hearing = job.hear(self._recording)
            self._recording = self._recording.with_tracks(conversation.tracks)
            self._scored = replace(job.scored, conversation=conversation)

    def score_by(self, scorer: Scorer) -> None:
        if self._hearing is None and Need.AUDIO in scorer.needs:
            return
        if input_hash := _due_hash(scorer, self._scored):
            subject = Subject(scored=self._scored, recording=self._recording, heard=self._hearing)
            assessment = scorer.assess(subject, input_hash)
            self._new_assessments.append(assessment)
            self._scored = _with(self._scored, assessment)

    def finished(self) -> FinishedJob:
        new_assessments = tuple(self._new_assessments)
        return FinishedJob(scored=self._scored, position=self._position, new_assessments=new_assessments)


def _due_hash(scorer: Scorer, scored: ScoredConversation) -> str | None:
    """The hash of the scorer's input, unless it has nothing to score or has scored just that before."""
    input_hash = scorer.input_hash(scored)
    if input_hash is None:
        return None
    for stored in scored.assessments:
        is_same = (stored.source.fingerprint, stored.input_hash) == (scorer.source.fingerprint, input_hash)
        if is_same and not stored.failed:
            return None
    return input_hash


def _with(scored: ScoredConversation, assessment: Assessment) -> ScoredConversation:
    kept = [stored for stored in scored.assessments if not assessment.source.takes_over_from(stored.source)]
    return ScoredConversation(conversation=scored.conversation, assessments=(*kept, assessment))
