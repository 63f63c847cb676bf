"""One conversation as pages show it: a row of a list, or in detail."""

from collections.abc import Collection
from datetime import tzinfo
from typing import Any

from secondear.features.run.views import outcomes
from secondear.features.run.views.stages import stage_bars
from secondear.pipeline.summary.splits import label
from secondear.records.call_outcome import BAD_CATEGORIES, outcome_of
from secondear.records.conversation import Conversation, Turn
from secondear.records.ending import in_words
from secondear.records.incidents import SEVERE, find_incidents
from secondear.records.planted import HARMLESS_REPEAT
from secondear.records.score import LINE_SOUNDS, REVIEW, WORD_FINDINGS, Assessment, Metric, Score
from secondear.records.scored import ScoredConversation
from secondear.records.unchecked import missed_checks
from secondear.records.verdict import Verdicts
from secondear.render import numbers, wording
from secondear.render.word_findings import versions

_LONGEST_TEXT = 1500
_SOUND_DIMENSIONS = ("audio_clarity", "overall_fidelity")
_SOURCE_TITLES = {"judge": "Judge", "person": "Rater", "reviewer": "Lead", "outcome": "Verified"}


def faults(scored: ScoredConversation) -> list[list[Any]]:
    """Lists the name, the worst severity and the count of each kind of fault."""
    by_name: dict[str, list[Any]] = {}
    # A failed reward is an incident already.
    if (outcome := outcome_of(scored)) and outcome.went_wrong and outcome.basis != "reward":
        name = outcomes.name(outcome.category) if outcome.category in BAD_CATEGORIES else "Went wrong"
        by_name[name] = [name, wording.severity_word(SEVERE), 1]
    for incident in find_incidents(scored):
        name = wording.incident_name(incident)
        if name not in by_name:
            by_name[name] = [name, wording.severity_word(incident.severity), 0]
        by_name[name][2] += 1
    return list(by_name.values())


def lower_is_better(scored: ScoredConversation) -> set[str]:
    """Returns the judged dimensions on which a low score is good news."""
    return {
        metric.name
        for judgement in scored.judgements
        for metric in judgement.source.metrics
        if metric.better == "lower"
    }


def lowest_score(scored: ScoredConversation, dimensions: Collection[str]) -> float | None:
    skipped = lower_is_better(scored)
    scores = (value for name, value in scored.judged.items() if name in dimensions and name not in skipped)
    return min(scores, default=None)


def row(scored: ScoredConversation, zone: tzinfo) -> dict[str, Any]:
    conversation = scored.conversation
    turns = scored.conversation.transcript
    states = []
    if scored.needs_review:
        states.append(("Needs review", "review"))
    elif scored.review:
        states.append(("Reviewed", "good"))
    if conversation.origin != "production":
        states.append(("synthetic" if conversation.origin == "demo" else conversation.origin, "minor"))
    length = numbers.counted(len(turns), "turn") if turns else ""
    return {
        "key": conversation.key,
        "id": scored.id[:200],
        "opening": next((turn.text[:200] for turn in turns if turn.role == "caller"), ""),
        "started": f"{conversation.started_at.astimezone(zone):%Y-%m-%d %H:%M}"
        if conversation.started_at
        else "",
        "agent": (conversation.agent or "")[:40],
        "faults": faults(scored),
        "states": states,
        "length": numbers.clock(scored.duration_s) if scored.duration_s else length,
        "lowest": lowest_score(scored, scored.judged),
    }


def detail(
    scored: ScoredConversation, zone: tzinfo, verdicts: Verdicts, whole: bool = False
) -> dict[str, Any]:
    """Returns all that a page shows of one conversation. Long texts are cut short unless `whole` is set."""
    conversation = scored.conversation
    longest = None if whole else _LONGEST_TEXT
    return {
        "duration_s": scored.duration_s,
        "layout": scored.layout,
        "speakers": scored.speakers,
        "sounds": [[wording.label(m.kind), *m.span_s] for m in scored.moments if m.kind in LINE_SOUNDS],
        "facts": _facts(scored, zone, longest),
        "told": outcomes.of_call(scored),
        "warnings": [
            *scored.warnings,
            *(
                f"Not checked: {check.what}. {check.why}"
                for check in missed_checks(scored)
                if check.why not in scored.warnings
            ),
        ],
        "speech": [[m.role, m.start_s, m.end_s] for m in scored.moments if m.kind == "speech"],
        "stages": stage_bars(scored),
        "gaps": [m.span_s for m in scored.moments if m.kind == "response_gap"],
        "incidents": [
            {
                "name": wording.incident_name(incident),
                "severity": wording.severity_word(incident.severity),
                "text": wording.without_quotes(incident),
                "quotes": versions(incident.cause),
                "span": incident.span_s,
                "turn": incident.cause.turn,
            }
            for incident in find_incidents(scored)
        ],
        "turns": [
            [turn.role, _shortened(_turn_text(turn), longest), turn.start_s, turn.end_s]
            for turn in conversation.transcript
        ],
        "second_versions": _second_versions(scored.conversation, longest),
        "judges": _opinions(scored, verdicts, longest),
    }


def _facts(scored: ScoredConversation, zone: tzinfo, longest: int | None) -> dict[str, str]:
    conversation = scored.conversation
    facts = {
        name: label(value)[:200]
        for name, value in conversation.fields().items()
        if name not in ("id", "agent")
    }
    if "platform_end_reason" in facts:
        facts["platform_end_reason"] = in_words(facts["platform_end_reason"])
    facts |= {name: _shortened(text, longest) for name, text in conversation.keyed_metadata.items()}
    if conversation.started_at:
        facts["started"] = f"{conversation.started_at.astimezone(zone):%Y-%m-%d %H:%M %Z}"
    return facts | {"channels": wording.channel_map(scored), "file": conversation.source}


def _opinions(scored: ScoredConversation, verdicts: Verdicts, longest: int | None) -> list[dict[str, Any]]:
    """Returns the scores of each judge, person and verified outcome, under its heading."""
    by_heading: dict[str, list[dict[str, Any]]] = {}
    for assessment in sorted(scored.assessments, key=lambda assessment: assessment.source.kind):
        if assessment.source.kind in _SOURCE_TITLES and assessment.source != REVIEW:
            by_heading.setdefault(_heading(assessment), []).extend(
                _score(scored, assessment, score, verdicts, longest) for score in assessment.scores
            )
    return [{"name": heading, "scores": scores} for heading, scores in by_heading.items()]


def _second_versions(conversation: Conversation, longest: int | None) -> dict[int, tuple[str, str]]:
    """For each turn whose second version reads differently, whose version that is and its text."""
    turns = conversation.transcript
    second = {number: ("we heard", text) for number, text in conversation.heard_again.items()}
    second |= {number: ("said", turn.said) for number, turn in enumerate(turns) if turn.said is not None}
    return {
        number: (name, _shortened(text, longest))
        for number, (name, text) in second.items()
        if text != turns[number].text
    }


def _heading(assessment: Assessment) -> str:
    title = _SOURCE_TITLES[assessment.source.kind]
    again = f", asked again ({assessment.repeat + 1})" if assessment.repeat else ""
    if assessment.repeat == HARMLESS_REPEAT:
        again = ", after a harmless change to the audio"
    return f"{title}: {assessment.source.name}{again}"


def _turn_text(turn: Turn) -> str:
    return "\n".join(
        filter(None, [turn.text, *(f"→ {call.name}({call.arguments})" for call in turn.tool_calls)])
    )


def _shortened(text: str, longest: int | None) -> str:
    return text if not longest or len(text) <= longest else f"{text[:longest]}… (shortened here)"


def _answer(score: Score, metric: Metric) -> str:
    if score.answer is not None:
        return score.answer.replace("_", " ") if metric.kind == "category" else ""
    if score.value is None:
        return wording.label(score.status).lower()
    if metric.high != 1:
        return f"{score.value:g} of {metric.high:g}" if metric.high else f"{score.value:g}"
    if score.value not in (0, 1):  # a chance, or a partial reward
        return f"{score.value:.2f} of 1"
    if metric.better == "lower":
        return "yes" if score.value else "no"
    return "pass" if score.value else "fail"


def _score(
    scored: ScoredConversation, judgement: Assessment, score: Score, verdicts: Verdicts, longest: int | None
) -> dict[str, Any]:
    standing = verdicts.of(judgement, score.metric, scored.conversation)
    metric = next(metric for metric in judgement.source.metrics if metric.name == score.metric)
    is_judged = score.status == "scored" and metric.kind != "text" and judgement.source.kind == "judge"
    sounds_wrong = any(reason not in WORD_FINDINGS for reason in scored.review_reasons)
    overruled = is_judged and score.metric in _SOUND_DIMENSIONS and sounds_wrong and scored.needs_review
    return {
        "name": wording.label(score.metric),
        "answer": _answer(score, metric),
        "reason": _shortened(
            score.answer if metric.kind == "text" and score.answer else score.reason, longest
        ),
        "spans": [moment.span_s for moment in score.moments if moment.start_s is not None],
        "turns": [moment.turn for moment in score.moments if moment.start_s is None],
        "verdict": [wording.standing(standing), wording.tone(standing.name), standing.reason]
        if is_judged
        else None,
        "caution": "does not clear this call: a person must listen" if overruled else None,
    }
