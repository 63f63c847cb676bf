"""Choosing and making the audio that a report can afford to carry."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from secondear.audio.excerpts import Preview, preview
from secondear.audio.identity import require_unchanged
from secondear.audio.mp3 import to_mp3
from secondear.audio.recording import Recording
from secondear.audio.spans import Span, joined
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.incidents import find_incidents
from secondear.records.progress import OnProgress, Progress
from secondear.records.scored import ScoredConversation
from secondear.runtime.processes import ProcessExecutor

__all__ = ["Preview", "excerpt", "make_previews"]

# At 4 kB a second, and a third more as base64, this comes to under 10 MB.
_BUDGET_S = 1800
_ONE_CALL_BUDGET_S = 2700  # under 15 MB, for a report that has no long list to make room for
_WHOLE_CALLS_S = 600
_MOST_CALLS = 60
_LEAD_S = 2.5
_TRAIL_S = 2.0
_LONGEST_CLIP_S = 14
_FEWEST_CLIPS = 5
_EXCERPT_BITS_PER_S = 48_000


@dataclass(frozen=True)
class _Order:
    scored: ScoredConversation
    spans: list[Span]


def make_previews(
    worst_first: Sequence[ScoredConversation], workers: int | None, on_progress: OnProgress
) -> dict[str, Preview | Exception]:
    """Returns previews by conversation key.

    The very worst calls are included whole, and the next ones around their incidents.
    """
    orders = []
    whole_left_s = float(_WHOLE_CALLS_S)
    left_s = float(_ONE_CALL_BUDGET_S if len(worst_first) == 1 else _BUDGET_S)
    calls = [scored for scored in worst_first if scored.conversation.tracks]
    if sum(scored.duration_s or 0 for scored in calls) <= left_s:
        whole_left_s = left_s
    else:
        calls = calls[:_MOST_CALLS]
    for place, scored in enumerate(calls):
        duration_s = scored.duration_s or 0
        share_s = left_s / (len(calls) - place)
        is_whole = duration_s <= whole_left_s
        spans = [(0.0, duration_s)] if is_whole else _around_incidents(scored, duration_s, share_s)
        cost_s = sum(end_s - start_s for start_s, end_s in spans)
        if spans and cost_s <= left_s:
            orders.append(_Order(scored, spans))
            left_s -= cost_s
            whole_left_s -= cost_s
    previews: dict[str, Preview | Exception] = {}
    with ProcessExecutor(workers, most_items=len(orders)) as executor:
        for order, result in executor.map(_make, orders):
            previews[order.scored.conversation.key] = result
            on_progress(Progress("Writing the report", len(previews), len(orders)))
    return previews


def excerpt(conversation: Conversation, span: Span) -> bytes:
    """Returns a stretch of a call as an MP3 that is good enough to hide no defect.

    It is empty if the recording is gone or has changed.
    """
    try:
        require_unchanged(conversation)
        pieces = [
            (w.cut(w.mixed(), *span).copy(), w.rate_hz) for w in Recording(conversation.tracks).windows()
        ]
    except InputError:
        return b""
    return to_mp3((samples for samples, _ in pieces), pieces[0][1], _EXCERPT_BITS_PER_S)


def _around_incidents(scored: ScoredConversation, duration_s: float, share_s: float) -> list[Span]:
    spans = [incident.span_s for incident in find_incidents(scored) if incident.span_s]
    spans += [
        m.span_s for a in scored.judgements for s in a.scores for m in s.moments if m.start_s is not None
    ]
    clips = [(max(0, a - _LEAD_S), min(duration_s, b + _TRAIL_S, a + _LONGEST_CLIP_S)) for a, b in spans]

    def length_s(count: int) -> float:
        return sum(end_s - start_s for start_s, end_s in joined(clips[:count], 1.0))

    fitting = bisect_right(range(1, len(clips) + 1), share_s, key=length_s)
    return joined(clips[: max(_FEWEST_CLIPS, fitting)], 1.0)


def _make(order: _Order) -> Preview:
    conversation = order.scored.conversation
    require_unchanged(conversation)
    split = order.scored.layout == "split"
    return preview(Recording(conversation.tracks), order.scored.duration_s or 0, order.spans, split)
