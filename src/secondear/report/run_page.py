"""`run`'s report: one HTML file to listen to."""

import base64
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any

from secondear.analysis.incidents import find_incidents
from secondear.analysis.splits import label
from secondear.records.conversation import Turn
from secondear.records.progress import OnProgress
from secondear.records.score import Assessment, Score
from secondear.records.scored import ScoredConversation
from secondear.records.verdict import Verdicts
from secondear.report import wording
from secondear.report.pages import Page, embedded_json
from secondear.workflows.previews import Preview, make_previews
from secondear.workflows.run_result import RunResult

# With under 10 MB of audio, these keep the page under 20 MB.
_MOST_DETAILED = 200
_DETAILS_BYTES = 3_500_000
_ROWS_BYTES = 5_000_000
_LONGEST_LABEL = 40
_LONGEST_TURN = 1500
_SOUND_DIMENSIONS = ("audio_clarity", "overall_fidelity")
_MOST_FAILURES = 500
_COLUMNS = ("response_gap_p50_s", "response_gap_p95_s")


def run_page(result: RunResult, workers: int | None, on_progress: OnProgress) -> Page:
    summary, zone = result.summary, result.conversations.workspace.settings.zone
    attributes = [name for name in summary.splits if name != "agent"][:6]
    dimensions = [metric.name for judge in summary.judges[:1] for metric in judge.metrics]
    details: list[dict[str, Any]] = []
    detailed, details_bytes = [], 0
    for scored in result.worst(_MOST_DETAILED):
        detail = _detail(scored, zone, result.verdicts)
        if (
            details_bytes := details_bytes + len(embedded_json(detail).encode())
        ) > _DETAILS_BYTES and details:
            break
        detailed.append(scored)
        details.append(detail)
    previews = make_previews(detailed, workers, on_progress)
    for scored, detail in zip(detailed, details, strict=True):
        detail.update(_audio(previews.get(scored.conversation.key)))
    rows, rows_bytes = [], 0
    for scored in result.worst():
        rows.append(_row(scored, attributes, dimensions))
        if (rows_bytes := rows_bytes + len(embedded_json(rows[-1]).encode())) > _ROWS_BYTES:
            break
    context = {
        "summary": summary,
        "bills": result.bills,
        "standing": result.standing,
        "failed": result.failed[:_MOST_FAILURES],
        "failed_count": len(result.failed),
        "listed": len(rows),
        "made_at": datetime.now(zone),
        "data": embedded_json({"rows": rows, "details": details, "attributes": attributes}),
    }
    return Page("run.html", context, script="run.js")


def _row(scored: ScoredConversation, attributes: Sequence[str], dimensions: Sequence[str]) -> dict[str, Any]:
    fields, incidents = scored.conversation.fields(), find_incidents(scored)
    faults: dict[str, list[Any]] = {}
    for incident in incidents:
        name = wording.fault_name(incident.cause.kind)
        faults.setdefault(name, [name, wording.severity_word(incident.severity), 0])[2] += 1
    judged = [scored.judged[name] for name in dimensions if name in scored.judged]
    return {
        "id": scored.id[:200],
        "agent": (scored.conversation.agent or "")[:_LONGEST_LABEL],
        "tags": [label(fields.get(name, ""))[:_LONGEST_LABEL] for name in attributes],
        "faults": list(faults.values()),
        "review": int(scored.needs_review),
        "warned": int(bool(scored.warnings)),
        "numbers": [
            scored.duration_s,
            *(scored.scores.get(name) for name in _COLUMNS),
            min(judged, default=None),
        ],
    }


def _detail(scored: ScoredConversation, zone: tzinfo, verdicts: Verdicts) -> dict[str, Any]:
    conversation = scored.conversation
    facts = {
        name: label(value)[:200]
        for name, value in conversation.fields().items()
        if name not in ("id", "agent")
    }
    if conversation.started_at:
        facts["started"] = f"{conversation.started_at.astimezone(zone):%Y-%m-%d %H:%M %Z}"
    facts |= {"channels": wording.channel_map(conversation, scored.layout), "file": conversation.source}
    return {
        "duration_s": scored.duration_s,
        "layout": scored.layout,
        "facts": facts,
        "warnings": scored.warnings,
        "speech": [[m.role, m.start_s, m.end_s] for m in scored.moments if m.kind == "speech"],
        "gaps": [m.span_s for m in scored.moments if m.kind == "response_gap"],
        "incidents": [
            {
                "name": wording.fault_name(incident.cause.kind),
                "severity": wording.severity_word(incident.severity),
                "text": wording.describe(incident),
                "span": incident.span_s,
            }
            for incident in find_incidents(scored)
        ],
        "turns": [
            [turn.role, _turn_text(turn), turn.start_s, turn.end_s] for turn in conversation.transcript
        ],
        "judges": [
            {
                "name": judgement.source.name
                + f", asked again ({judgement.repeat + 1})" * bool(judgement.repeat),
                "scores": [_score(scored, judgement, score, verdicts) for score in judgement.scores],
            }
            for judgement in scored.judgements
        ],
    }


def _turn_text(turn: Turn) -> str:
    text = "\n".join(
        filter(None, [turn.text, *(f"→ {call.name}({call.arguments})" for call in turn.tool_calls)])
    )
    return text if len(text) <= _LONGEST_TURN else f"{text[:_LONGEST_TURN]}… (shortened here)"


def _score(
    scored: ScoredConversation, judgement: Assessment, score: Score, verdicts: Verdicts
) -> dict[str, Any]:
    standing = verdicts.of(judgement, score.metric, scored.conversation)
    high = next(metric.high for metric in judgement.source.metrics if metric.name == score.metric)
    if score.value is None:
        answer = wording.label(score.status).lower()
    else:
        answer = ("pass" if score.value else "fail") if high == 1 else f"{score.value:g} of {high:g}"
    overruled = score.metric in _SOUND_DIMENSIONS and score.value is not None and scored.needs_review
    return {
        "name": wording.label(score.metric),
        "answer": answer,
        "reason": score.reason[:_LONGEST_TURN],
        "spans": [moment.span_s for moment in score.moments if moment.start_s is not None],
        "turns": [moment.turn for moment in score.moments if moment.start_s is None],
        "verdict": None if score.value is None else [wording.standing(standing), wording.tone(standing.name)],
        "caution": "does not clear this call: a person must listen" if overruled else None,
    }


def _audio(preview: Preview | Exception | None) -> dict[str, Any]:
    if not isinstance(preview, Preview):
        return {"clips": [], "outlines": {}, "silent_because": preview and f"No audio: {preview}."}
    return {
        "clips": [[clip.start_s, clip.end_s, base64.b64encode(clip.mp3).decode()] for clip in preview.clips],
        "outlines": {role or "mixed": peaks for role, peaks in preview.outlines.items()},
    }
