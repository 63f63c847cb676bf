"""Timing, loudness and defects, measured from the sound and, where there are any, the words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from secondear.audio.delivery import CallerVoice
from secondear.audio.dialogue import Dialogue
from secondear.audio.hearing import Hearing, HearingOptions, hear
from secondear.audio.recording import Recording
from secondear.audio.silences import dead_air
from secondear.audio.spans import joined, overlap_s
from secondear.audio.turn_taking import turn_taking
from secondear.records.conversation import AgentSide, Conversation
from secondear.records.fingerprint import fingerprint
from secondear.records.language import Language
from secondear.records.planned import CALLERS_OWN_SILENCES
from secondear.records.score import Assessment, Moment, Source
from secondear.records.scored import ScoredConversation
from secondear.records.settings import Timing
from secondear.scorers.agent_side import with_agent_found
from secondear.scorers.heard_patterns import heard_patterns
from secondear.scorers.scorer import Need, Subject
from secondear.scorers.setup import ScorerSetup
from secondear.scorers.signal_scores import METRICS, signal_scores, why_unmeasured
from secondear.scorers.transcript_fit import fitted_transcript
from secondear.text.meaning import MeaningReader

# Raise this with any change that alters what is measured, so that stored calls are measured again.
_VERSION = 3

_ONE_SIDE_IN_DOUBT = (
    "Only one side speaks, and it is not certain which. If that is the caller, the agent never spoke. "
    "State the side with --agent-channel."
)
_QUIETEST_LUFS = -55


@dataclass(frozen=True)
class SignalMeasures:
    timing: Timing
    languages: Sequence[Language] = ()
    options: HearingOptions = field(default_factory=HearingOptions)
    finds_channel: bool = True  # False where the settings state the agent's channel

    needs = (Need.AUDIO,)

    @classmethod
    def of(cls, setup: ScorerSetup) -> Self:
        return cls(
            timing=setup.settings.timing,
            languages=setup.languages,
            options=HearingOptions(screens_off=setup.settings.screens.off, overlap_model=setup.overlap_model),
            finds_channel=setup.settings.agent_channel == "auto",
        )

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name="signal",
            fingerprint=fingerprint(
                "signal",
                _VERSION,
                self.timing.model_dump(),
                [heard_patterns(language) for language in self.languages],
                sorted(self.options.screens_off),
            ),
            metrics=METRICS,
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        if not conversation.tracks:
            return None
        basis = conversation.agent_side.basis if conversation.agent_side else None
        return fingerprint(
            conversation.recording_hash,
            conversation.turns_hash,
            conversation.transcript_hash,
            conversation.channel_map_declared,
            "found" if basis in ("call", "batch", "assumed") else basis,
            conversation.agent_is_second_voice,
            self.options.overlap_model is not None,
        )

    def hear(self, conversation: Conversation, recording: Recording) -> Hearing:
        hearing = hear(recording, self.options, conversation.turns)
        if hearing.speakers == "voices" and conversation.agent_is_second_voice:
            return hearing.swapped()
        return hearing

    def find_agent(self, conversation: Conversation, hearing: Hearing) -> tuple[Conversation, Hearing]:
        is_unmarked = conversation.agent_side is None and not conversation.channel_map_declared
        # Release 0.1.0 did not note that a side was stated, but it put the agent left only when told to.
        is_left = conversation.tracks[-1].channel == 0
        if is_unmarked and hearing.layout == "split" and (is_left or not self.finds_channel):
            conversation = replace(conversation, agent_side=AgentSide(basis="stated"))
        return with_agent_found(conversation, hearing, self.languages)

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation = subject.scored.conversation
        hearing = subject.hearing
        turns, contradictions = fitted_transcript(conversation, hearing, self.languages)
        reader = MeaningReader.of(conversation, self.languages)
        dialogue = Dialogue(hearing.speech, hearing.line_sounds, turns, reader.read)
        moments = [
            *hearing.speech,
            *hearing.defects,
            *hearing.line_sounds,
            *self._silences(subject, dialogue),
            *self._turn_taking(subject, dialogue),
        ]
        warnings = [*subject.recording.warnings, *_too_quiet(hearing), *contradictions]
        if obstacle := why_unmeasured(hearing, "caller", "agent"):
            warnings.append(obstacle)
            if hearing.speech and hearing.layout == "split" and conversation.is_side_in_doubt:
                warnings.append(_ONE_SIDE_IN_DOUBT)
        return Assessment(
            source=self.source,
            input_hash=input_hash,
            scores=signal_scores(hearing, dialogue, moments, self.options.screens_off),
            moments=tuple(sorted(moments, key=lambda moment: moment.span_s)),
            details={
                "layout": hearing.layout,
                "speakers": hearing.speakers,
                "voiceprints": dict(hearing.voiceprints),
                "warnings": warnings,
            },
        )

    def _silences(self, subject: Subject, dialogue: Dialogue) -> list[Moment]:
        """A simulated caller's own delay is never the agent's fault, so it is not counted."""
        planned = joined((m.span_s for m in subject.scored.moments if m.kind in CALLERS_OWN_SILENCES), 0.0)
        return [
            silence
            for silence in dead_air(dialogue, subject.hearing.defects, self.timing)
            if silence.duration_s - overlap_s(planned, *silence.span_s) > self.timing.dead_air_s
        ]

    def _turn_taking(self, subject: Subject, dialogue: Dialogue) -> list[Moment]:
        voice = None
        if subject.hearing.layout == "split":
            voice = CallerVoice(subject.recording, dialogue.caller, dialogue.agent_turns)
        moments = turn_taking(dialogue, voice, self.timing)
        if subject.hearing.has_overlaps:
            return moments
        return [moment for moment in moments if moment.kind == "response_gap"]


def _too_quiet(hearing: Hearing) -> list[str]:
    if any(level < _QUIETEST_LUFS for level in hearing.loudness_lufs.values()):
        return [f"Speech is under {_QUIETEST_LUFS} LUFS, too quiet to time exactly. Record it louder."]
    return []
