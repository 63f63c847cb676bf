"""The document that `run --json` prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from secondear.features.run.views.wording import headline
from secondear.pipeline.run_result import RunResult
from secondear.pipeline.summary.figures import Figure
from secondear.records.call_outcome import outcome_of
from secondear.records.incidents import Incident, find_incidents
from secondear.records.latency import timed_replies
from secondear.records.scored import ScoredConversation
from secondear.records.verdict import Verdicts
from secondear.render.wording import describe


def run_document(result: RunResult, report: Path | None) -> dict[str, Any]:
    summary = result.summary
    return {
        "conversations": (conversation_document(scored, result.verdicts) for scored in result.conversations),
        "failed": result.failed,
        "rows": result.rows,
        "notes": result.notes,
        "problems": result.problems,
        "summary": {
            "headline": headline(summary, len(result.failed)),
            "conversations": summary.conversations,
            "outcomes": summary.outcomes,
            "categories": summary.categories,
            "reused": result.reused,
            "audio_s": summary.audio_s,
            "with_faults": summary.with_faults,
            "needs_review": summary.needs_review,
            "faults": summary.faults,
            "unchecked": summary.unchecked,
            "sides": summary.sides,
            "latency": summary.latency,
            **_figures(summary.figures),
            "splits": {
                name: [
                    {"value": group.value, "conversations": group.conversations, **_figures(group.figures)}
                    for group in groups
                ]
                for name, groups in summary.splits.items()
            },
        },
        "judges": [
            {
                "name": judge.name,
                "fingerprint": judge.fingerprint,
                "verdicts": {
                    metric.name: result.standing(judge.name, metric.name).name for metric in judge.metrics
                },
                **vars(summary.judge_health[judge.name]),
                "cost": result.bills.get(judge.name),
            }
            for judge in summary.judges
        ],
        "plans": result.plans,
        "report": report,
    }


def _figures(figures: Sequence[Figure]) -> dict[str, Any]:
    judged: dict[str, dict[str, Any]] = {}
    for figure in figures:
        if figure.judge:
            judged.setdefault(figure.judge, {})[figure.name] = figure.estimate
    return {
        "figures": {figure.name: figure.estimate for figure in figures if not figure.judge},
        "judged": judged,
    }


def _incident(incident: Incident) -> dict[str, Any]:
    start_s, end_s = incident.span_s or (None, None)
    return {
        "kind": incident.cause.kind,
        "turn": incident.cause.turn,
        "start_s": start_s,
        "end_s": end_s,
        "severity": incident.severity,
        "text": describe(incident),
        "quotes": dict(incident.cause.quotes),
        "measurements": dict(incident.cause.measurements),
    }


def conversation_document(scored: ScoredConversation, verdicts: Verdicts) -> dict[str, Any]:
    conversation = scored.conversation
    outcome = scored.conversation.outcome
    heard_again = conversation.heard_again
    return {
        "id": conversation.id,
        "key": conversation.key,
        "source": conversation.source,
        "duration_s": scored.duration_s,
        "layout": scored.layout,
        "speakers": scored.speakers,
        "agent_side": conversation.agent_side,
        "tracks": [{"uri": t.uri, "channel": t.channel, "role": t.role} for t in conversation.tracks],
        "agent": conversation.agent,
        "started_at": conversation.started_at,
        "user": conversation.user,
        "language": conversation.fields().get("language"),
        "language_basis": "stated" if conversation.spoken_language else conversation.language_basis,
        "origin": conversation.origin,
        "attributes": {**conversation.tags, **conversation.attributes},
        "keyed_metadata": conversation.parsed_metadata(),
        "needs_review": scored.needs_review,
        "review_reasons": scored.review_reasons,
        "warnings": scored.warnings,
        "scores": scored.scores,
        "unavailable": {score.metric: score.reason for score in scored.measures if score.value is None},
        "judged": scored.judged,
        "answers": scored.answers,
        "summary": scored.answers.get("summary"),
        "call_outcome": outcome_of(scored),
        "judgements": [
            {
                "judge": judgement.source.name,
                "dimension": score.metric,
                "status": score.status,
                "value": score.value,
                "answer": score.answer,
                "reason": score.reason,
                "moments": score.moments,
                "fingerprint": judgement.source.fingerprint,
                "repeat": judgement.repeat,
                "verdict": verdicts.of(judgement, score.metric, conversation).name,
            }
            for judgement in scored.judgements
            for score in judgement.scores
        ],
        "replies": [
            {"judge": judgement.source.name, "repeat": judgement.repeat, **judgement.details}
            for judgement in scored.judgements
            if judgement.details
        ],
        "moments": [vars(moment) for moment in scored.moments],
        "findings": [
            {"metric": s.metric, "reason": s.reason, **vars(m)} for s in scored.measures for m in s.moments
        ],
        "incidents": [_incident(incident) for incident in find_incidents(scored)],
        "latency": timed_replies(scored),
        "turns": [
            {
                "role": turn.role,
                "text": turn.text,
                "start_s": turn.start_s,
                "end_s": turn.end_s,
                "words": turn.words,
                "tool_calls": turn.tool_calls,
                "tool_call_id": turn.tool_call_id,
                "error": turn.error,
                "stages": turn.stages,
                "said": turn.said,
                "heard_again": heard_again.get(number),
            }
            for number, turn in enumerate(conversation.transcript)
        ],
        "outcome": {"reward": outcome.reward, "end_reason": outcome.end_reason} if outcome else None,
    }
