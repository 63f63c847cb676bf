"""The checks that could not be made on a conversation, of which "no faults" must not be said."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from secondear.records.incidents import is_pass_fail
from secondear.records.score import SIGNAL_DEFECTS, Score
from secondear.records.scored import ScoredConversation


class MissedCheck(NamedTuple):
    what: str  # a phrase, such as "turn-taking"
    why: str  # a sentence


def is_checked_at_all(scored: ScoredConversation) -> bool:
    return "speech_s" in scored.scores or "turns" in scored.scores


def missed_checks(scored: ScoredConversation, judges: Sequence[str] = ()) -> list[MissedCheck]:
    """`judges` names those that were meant to score the conversation."""
    unknown = {score.metric: score for score in scored.measures if score.status == "cannot_tell"}
    missed = [
        *_of_the_sound(scored, unknown),
        *_of_the_words(scored, unknown),
        *_of_scorers(scored),
        *(
            MissedCheck(
                f"the judge {name}", "It failed, was stopped, has yet to answer, or got only a sample."
            )
            for name in judges
            if name not in scored.by_judge
        ),
    ]
    return list({check.what: check for check in missed}.values())


def rule_named(score: Score) -> str:
    return f'the rule "{score.metric.removeprefix("rule_")}"'


def _of_the_sound(scored: ScoredConversation, unknown: dict[str, Score]) -> Iterator[MissedCheck]:
    if not scored.conversation.tracks:
        return
    if "speech_s" not in scored.scores:
        yield MissedCheck("the sound", 'The recording has not been measured yet; use "secondear run".')
        return
    if score := unknown.get("response_gap_p50_s"):
        yield MissedCheck("turn-taking", score.reason)
    elif score := unknown.get("barge_ins"):
        yield MissedCheck("interruptions", score.reason)
    screens = [kind for kind in SIGNAL_DEFECTS if f"{kind}_s" in unknown]
    if screens and scored.scores["speech_s"]:
        yield MissedCheck(f"the sound for {', '.join(screens)}", "The settings switch that screening off.")


def _of_the_words(scored: ScoredConversation, unknown: dict[str, Score]) -> Iterator[MissedCheck]:
    conversation = scored.conversation
    if not conversation.transcript:
        if not conversation.tracks:
            yield MissedCheck("the words", "There is neither a transcript nor a recording.")
    elif score := unknown.get("agent_loops"):
        yield MissedCheck("the words", score.reason)
    elif score := unknown.get("perceived_errors"):
        yield MissedCheck("the words", f"{score.reason} Loops and repeats were checked.")
    elif "turns" not in scored.scores:
        yield MissedCheck("the words", 'They have not been measured yet; use "secondear run".')


def _of_scorers(scored: ScoredConversation) -> Iterator[MissedCheck]:
    for assessment in scored.assessments:
        source = assessment.source
        for score in assessment.scores:
            if score.status == "failed":
                yield MissedCheck(f"the {source.kind} {source.name}", "It failed; run it again.")
            elif score.status != "cannot_tell":
                continue
            elif source.kind == "rule" and score.metric != "rule_violations":
                yield MissedCheck(rule_named(score), score.reason)
            elif source.kind == "judge" and is_pass_fail(source.metric(score.metric)):
                yield MissedCheck(f'the check "{score.metric}"', f"The judge {source.name} could not tell.")
