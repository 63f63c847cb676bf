"""A span of any tracing tool, reduced to what a conversation needs, and the spans of each conversation."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from tempfile import TemporaryFile
from typing import Any, Literal

from secondear.records.conversation import ToolCall, Turn, Wait


@dataclass(frozen=True, kw_only=True)
class Step:
    source: str
    trace: str
    id: str
    kind: Literal["model", "tool", "speech", "other"] = "other"
    at: datetime | None
    conversation: str | None = None  # one step of a trace is enough to name it
    shown: Sequence[Turn] = ()
    said: Sequence[Turn] = ()  # for a tool, its result
    call: ToolCall | None = None
    wait: Wait | None = None  # the latency that it logs
    unread: bool = False  # some of its content was not understood
    details: Mapping[str, Any] = field(default_factory=dict)
    payload: Mapping[str, Any] = field(default_factory=dict)  # only for finding the agent's version

    @property
    def key(self) -> tuple[str, str]:
        return self.trace, self.id

    @property
    def start_s(self) -> float:
        """Seconds since 1970, for ordering. A step with no time comes first."""
        return self.at.timestamp() if self.at else 0


class Steps:
    """A conversation's spans may lie anywhere in any file, so they wait on disk until all are read."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 - closed by `grouped`
        self._offsets: dict[str, list[int]] = defaultdict(list)
        self._conversations: dict[str, str] = {}

    def add(self, step: Step) -> None:
        if step.conversation:
            self._conversations.setdefault(step.trace, step.conversation)
        self._offsets[step.trace].append(self._file.tell())
        pickle.dump(step, self._file)

    def grouped(self) -> Iterator[tuple[str, list[Step]]]:
        """Yields the steps of each conversation in time order. A trace that names none stands alone."""
        by_conversation: dict[str, list[int]] = defaultdict(list)
        for trace, offsets in self._offsets.items():
            by_conversation[self._conversations.get(trace, trace)] += offsets
        with self._file:
            for id, offsets in by_conversation.items():
                steps = {}
                for offset in offsets:
                    self._file.seek(offset)
                    step = pickle.load(self._file)
                    steps[step.key] = step
                yield id, sorted(steps.values(), key=lambda step: step.start_s)
