"""Builds conversations from spans that arrive a few at a time, in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from secondear.formats.conversations.reading import Context
from secondear.formats.traces.steps import Step
from secondear.formats.traces.turns import has_words, turns_of, warnings_of
from secondear.pipeline.identities import merged
from secondear.records.conversation import Conversation, Turn
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.monitoring import StoredSpan
from secondear.records.settings import Settings
from secondear.store import conversations, spans
from secondear.store.database import Connection
from secondear.text.masking import Masker

_PLATFORM = "trace"


def to_store(steps: Sequence[Step], settings: Settings, masker: Masker | None) -> Iterator[StoredSpan]:
    """Yields the spans to store. Only what a conversation needs is kept, and it is masked."""
    context = Context(source="api", place="A span", default_id="", zone=settings.zone)
    for step in steps:
        has_content = step.shown or step.said or step.unread or step.wait
        if not (has_content or step.conversation or {"user", "metadata"} & step.details.keys()):
            continue
        turns = [*step.shown, *step.said]
        if step.call:
            turns.append(Turn(role="agent", text="", tool_calls=(step.call,)))
        try:
            part = context.read(step.trace, turns, step.details, _PLATFORM).conversation
        except InputError as error:
            part = replace(
                context.read(step.trace, turns, {}, _PLATFORM).conversation, warnings=(str(error),)
            )
        part = replace(part, started_at=step.at)
        yield StoredSpan(
            trace=step.trace,
            id=step.id,
            kind=step.kind,
            named=step.conversation,
            shown=len(step.shown),
            has_call=bool(step.call),
            unread=step.unread,
            wait=step.wait,
            part=masker.conversation(part) if masker else part,
        )


def grown_by(db: Connection, new: Sequence[StoredSpan]) -> list[Conversation]:
    """Stores the new spans, and returns their conversations, each rebuilt from all of its spans."""
    if not new:
        return []
    keys = spans.owners(db, {span.trace for span in new})
    for span in new:
        unnamed = fingerprint(_PLATFORM, span.trace)
        known = keys.get(span.trace)
        if known is None or (span.named and known == unnamed):
            keys[span.trace] = fingerprint(_PLATFORM, span.named or span.trace)
            if known and known != keys[span.trace]:  # until now it stood as a conversation of its own
                spans.move(db, span.trace, keys[span.trace])
                conversations.remove(db, [known])
    spans.add(db, new, keys)
    whole = (_told_by(key, its_spans) for key, its_spans in spans.of(db, set(keys.values())).items())
    return [conversation for conversation in whole if has_words(conversation.turns)]


def _told_by(key: str, its_spans: list[StoredSpan]) -> Conversation:
    its_spans.sort(
        key=lambda span: (span.part.started_at.timestamp() if span.part.started_at else 0, span.id)
    )
    steps = [
        Step(
            source="api",
            trace=span.trace,
            id=span.id,
            kind=span.kind,
            at=span.part.started_at,
            shown=span.part.turns[: span.shown],
            said=span.part.turns[span.shown : len(span.part.turns) - span.has_call],
            call=span.part.turns[-1].tool_calls[0] if span.has_call else None,
            unread=span.unread,
            wait=span.wait,
        )
        for span in its_spans
    ]
    details = reduce(merged, (replace(span.part, turns=()) for span in its_spans))
    name = next((span.named for span in its_spans if span.named), its_spans[0].trace)
    warnings = details.warnings + warnings_of(steps)
    return replace(details, key=key, id=name, turns=tuple(turns_of(steps)), warnings=warnings)
