"""Scorers from other packages."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Any, Protocol

from secondear.audio.recording import Recording
from secondear.formats.conversations.chat_log import chat_messages
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.scorer import Need, Subject


class ScorerPlugin(Protocol):
    """What an entry point in the group `secondear.scorers` names.

    A plug-in that sets `needs_audio` gets the recording too, as the argument `audio`.
    """

    version: str  # change it, and stored conversations are scored again
    metrics: Sequence[str]

    def score(self, chat_log: Mapping[str, Any], **more: Any) -> Mapping[str, float | None]: ...


@dataclass(frozen=True)
class PluginScorer:
    name: str

    @property
    def _plugin(self) -> ScorerPlugin:
        return _loaded()[self.name]

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        return (Need.AUDIO, Need.WORDS) if getattr(self._plugin, "needs_audio", False) else (Need.WORDS,)

    @cached_property
    def source(self) -> Source:
        metrics = tuple(Metric(name=name) for name in self._plugin.metrics)
        return Source(
            kind="measure",
            name=f"plugin {self.name}",
            fingerprint=fingerprint("plugin", self.name, str(self._plugin.version), metrics),
            metrics=metrics,
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        if Need.AUDIO in self.needs:
            inputs = (conversation.heard_hash, conversation.transcript_hash, conversation.stated_fields())
            return fingerprint(*inputs) if conversation.tracks else None
        if not conversation.transcript_hash:
            return None
        return fingerprint(conversation.transcript_hash, conversation.stated_fields())

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        try:
            more = {}
            if Need.AUDIO in self.needs:
                more["audio"] = Recording(scored.conversation.tracks).windows()
            given = self._plugin.score(_chat_log(scored.conversation), **more)
            scores = tuple(_score(name, given.get(name)) for name in self._plugin.metrics)
        except Exception as error:  # another package's fault must not end the batch
            reason = f"{self.source.name} failed: {type(error).__name__}: {error}"
            scores = tuple(
                Score(metric=name, status="failed", reason=reason) for name in self._plugin.metrics
            )
            return Assessment(
                source=self.source, input_hash=input_hash, scores=scores, details={"warnings": [reason]}
            )
        return Assessment(source=self.source, input_hash=input_hash, scores=scores)


def plugin_scorers() -> list[PluginScorer]:
    return [PluginScorer(name) for name in _loaded()]


@cache
def _loaded() -> dict[str, ScorerPlugin]:
    plugins = {}
    for point in entry_points(group="secondear.scorers"):
        try:
            plugins[point.name] = point.load()
        except Exception as error:  # importing another package may raise anything
            raise InputError(
                f'The scorer plug-in "{point.name}" ({point.value}) cannot be loaded: '
                f"{type(error).__name__}: {error}. Mend or uninstall its package."
            ) from error
    return plugins


def _score(name: str, value: float | None) -> Score:
    if value is None or not math.isfinite(value):
        return Score(metric=name, status="cannot_tell", reason="The scorer gave no value.")
    return Score(metric=name, value=float(value))


def _chat_log(conversation: Conversation) -> dict[str, Any]:
    absent: dict[str, Any] = {"tool_call_id": None, "tool_calls": []}
    return {
        "id": conversation.id,
        "messages": [absent | message for message in chat_messages(conversation.transcript)],
        "metadata": conversation.fields(),
    }
