"""Scorers from other packages."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Any, Protocol

from secondear.formats.conversations.chat_log import chat_messages
from secondear.records.conversation import Conversation
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation


class ScorerPlugin(Protocol):
    """What an entry point in the group `secondear.scorers` names."""

    version: str  # change it, and stored conversations are scored again
    metrics: Sequence[str]

    def score(self, chat_log: Mapping[str, Any]) -> Mapping[str, float | None]: ...


@dataclass(frozen=True)
class PluginCheck:
    name: str

    @property
    def _plugin(self) -> ScorerPlugin:
        return _loaded()[self.name]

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
        return conversation.transcript_hash and fingerprint(
            conversation.transcript_hash, conversation.fields()
        )

    def assess(self, scored: ScoredConversation, input_hash: str) -> Assessment:
        try:
            given = self._plugin.score(_chat_log(scored.conversation))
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


def plugin_checks() -> list[PluginCheck]:
    return [PluginCheck(name) for name in _loaded()]


@cache
def _loaded() -> dict[str, ScorerPlugin]:
    return {point.name: point.load() for point in entry_points(group="secondear.scorers")}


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
