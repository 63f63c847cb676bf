"""`run`'s report: one HTML file to listen to."""

import base64
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from secondear.features.run.views import conversation, outcomes, wording
from secondear.pipeline.run_result import RunResult
from secondear.pipeline.summary.splits import label
from secondear.records.progress import OnProgress
from secondear.records.scored import ScoredConversation
from secondear.render.pages import Page, embedded_json
from secondear.render.word_findings import is_disagreement
from secondear.render.wording import fault_name
from secondear.workspace.previews import Preview, make_previews

# With under 10 MB of audio, these keep the page under 20 MB.
_MOST_DETAILED = 200
_DETAILS_BYTES = 3_500_000
_ROWS_BYTES = 5_000_000
_LONGEST_LABEL = 40
_LONGEST_OTHERS = 400  # characters of the fields that only the filter reads
_MOST_FAILURES = 500
_COLUMNS = ("response_gap_p50_s", "response_gap_p95_s")


def build_page(result: RunResult, workers: int | None, on_progress: OnProgress) -> Page:
    summary = result.summary
    zone = result.conversations.workspace.settings.zone
    attributes = [name for name in summary.splits if name != "agent"][:6]
    dimensions = [metric.name for judge in summary.judges[:1] for metric in judge.metrics]
    details: list[dict[str, Any]] = []
    detailed = []
    details_bytes = 0
    for scored in result.worst(_MOST_DETAILED):
        detail = conversation.detail(scored, zone, result.verdicts)
        details_bytes += len(embedded_json(detail).encode())
        if details_bytes > _DETAILS_BYTES and details:
            break
        detailed.append(scored)
        details.append(detail)
    previews = make_previews(detailed, workers, on_progress)
    for scored, detail in zip(detailed, details, strict=True):
        detail.update(_audio(previews.get(scored.conversation.key)))
    rows = []
    rows_bytes = 0
    for scored in result.worst():
        rows.append(_row(scored, attributes, dimensions))
        rows_bytes += len(embedded_json(rows[-1]).encode())
        if rows_bytes > _ROWS_BYTES:
            break
    context = {
        "summary": summary,
        "run_wording": wording,
        "outcome_wording": outcomes,
        "rows": result.rows,
        "notes": result.notes,
        "bills": result.bills,
        "standing": result.standing,
        "failed": result.failed[:_MOST_FAILURES],
        "failed_count": len(result.failed),
        "listed": len(rows),
        "made_at": datetime.now(zone),
        "data": embedded_json({"rows": rows, "details": details, "attributes": attributes}),
    }
    return Page("run.html", context, ["call.js", "stages.js", "run.js"])


def _row(scored: ScoredConversation, attributes: Sequence[str], dimensions: Sequence[str]) -> dict[str, Any]:
    fields = scored.categories | scored.conversation.fields()
    shown = ("id", "agent", "user", *attributes)
    names = ["user", *(name for name in fields if name not in shown)]
    others = (label(fields[name])[:200] for name in names if name in fields)
    row: dict[str, Any] = {
        "id": scored.id[:200],
        "agent": (scored.conversation.agent or "")[:_LONGEST_LABEL],
        "tags": [label(fields.get(name, ""))[:_LONGEST_LABEL] for name in attributes],
        "key": scored.conversation.key,
        "others": " ".join(others)[:_LONGEST_OTHERS],
        "faults": conversation.faults(scored),
        "review": int(scored.needs_review),
        "warned": int(bool(scored.warnings)),
        "numbers": [
            scored.duration_s,
            *(scored.scores.get(name) for name in _COLUMNS),
            conversation.lowest_score(scored, dimensions),
        ],
    }
    # A disputed value has a name of its own, but the summary counts it as misheard or misspoken.
    if kinds := {moment.kind for moment in scored.word_findings if is_disagreement(moment)}:
        row["counted_as"] = sorted(map(fault_name, kinds))
    return row


def _audio(preview: Preview | Exception | None) -> dict[str, Any]:
    if not isinstance(preview, Preview):
        return {"clips": [], "outlines": {}, "silent_because": f"No audio: {preview}." if preview else None}
    return {
        "clips": [[clip.start_s, clip.end_s, base64.b64encode(clip.mp3).decode()] for clip in preview.clips],
        "outlines": {role or "mixed": peaks for role, peaks in preview.outlines.items()},
    }
