"""One trial's result: all of its checks, each with the place where it can be read or heard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from secondear.features.simulation.endings import LEFT_EARLY, OUT_OF_CHARACTER, TEST_FAULTS
from secondear.features.simulation.trials import Played, Trial
from secondear.features.suites.analysis import trial_status
from secondear.features.suites.checks import (
    call_checks,
    ending_checks,
    rule_checks,
    state_checks,
    word_checks,
)
from secondear.features.suites.criteria import CriteriaJudge
from secondear.records.conversation import Conversation, Turn
from secondear.records.scored import ScoredConversation
from secondear.records.suite_run import Check, TrialResult
from secondear.scorers.rules.results import without_cards
from secondear.text.masking import Masker

_LONGEST_QUOTE = 300  # characters
_FAULTS = {
    LEFT_EARLY: "The simulated caller hung up on an open question.",
    OUT_OF_CHARACTER: "The simulated caller fell out of its part.",
}
_NOT_STARTED = "It was not started, as the agent could not be reached for the tasks before it."


@dataclass(frozen=True, kw_only=True)
class Grader:
    judge: CriteriaJudge | None
    checks_database: bool
    digits: Mapping[str, str]
    masker: Masker | None
    public_url: str

    def result(self, trial: Trial, played: Played | None, stored: ScoredConversation | None) -> TrialResult:
        conditions = trial.condition.attributes.values() if trial.condition else ()
        result = TrialResult(
            conversation=trial.key if stored else None,
            number=trial.number,
            setting=", ".join(map(str, [trial.persona.name, *conditions])),
            status="not_run",
            retries=played.retries if played else 0,
        )
        if played is None:
            return replace(result, fault=_NOT_STARTED)
        if stored is None:
            return replace(result, fault="Its conversation was forgotten during the run.")
        if (ended := played.ended).reason in TEST_FAULTS:
            return replace(
                result, fault=self._masked(ended.detail or _FAULTS.get(ended.reason, ended.reason))
            )
        # The stored words may be masked, and a mask would hide a phone number that was rightly told.
        heard = replace(stored.conversation, turns=played.heard_turns, transcription=None)
        checks = self._checks(trial, played, replace(stored, conversation=heard))
        checks = [self._placed(check, heard) for check in checks]
        return replace(result, status=trial_status(checks), checks=checks)

    def _checks(self, trial: Trial, played: Played, scored: ScoredConversation) -> list[Check]:
        task = trial.task
        turns = scored.conversation.turns
        has_hook = trial.setting.verify is not None
        checks = [
            *ending_checks(played.ended, turns),
            *word_checks(task, turns, scored.conversation.language),
            *call_checks(task, turns),
            *rule_checks(task, scored, self.digits),
        ]
        if has_hook or self.checks_database:
            checks += state_checks(task, scored, has_hook)
        if self.judge:
            checks += self.judge.checks(task, scored)
        if all(check.status == "not_applicable" for check in checks):
            return [replace(check, status="not_checked") for check in checks]
        return checks

    def _placed(self, check: Check, conversation: Conversation) -> Check:
        """Masks the check, and adds the turn that it is about, with its time, its words and a link."""
        turns = conversation.turns
        number = check.turn
        start_s = check.start_s
        if number is None and start_s is not None:
            number = _turn_at(turns, start_s)
        if number is not None and start_s is None:
            start_s = _time_of(turns, number)
        link = f"{self.public_url}/conversations/{conversation.key}"
        if conversation.tracks:
            link = f"{Path(conversation.tracks[0].uri).as_uri()}#t={start_s or 0:.1f}"
        return replace(
            check,
            expectation=self._masked(check.expectation),
            reason=self._masked(check.reason),
            turn=number,
            quote="" if number is None else self._quote(turns[number]),
            start_s=start_s,
            conversation=conversation.key,
            link=link,
        )

    def _quote(self, turn: Turn) -> str:
        """Masks before it cuts, since half of a secret fits no pattern."""
        parts = [turn.text, *(f"{call.name}({call.arguments})" for call in turn.tool_calls)]
        text = without_cards(self._masked(" ".join(" ".join(parts).split())), self.digits)
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."

    def _masked(self, text: str) -> str:
        return self.masker.text(text) if self.masker else text


def _time_of(turns: Sequence[Turn], number: int) -> float | None:
    """Returns when a turn began. One with no time, such as a tool call, takes that of the turn before."""
    return next((turn.start_s for turn in reversed(turns[: number + 1]) if turn.start_s is not None), None)


def _turn_at(turns: Sequence[Turn], time_s: float) -> int | None:
    """The turn that is under way at this time, or else the next to begin."""
    return next(
        (n for n, turn in enumerate(turns) if turn.end_s is not None and turn.end_s > time_s + 0.1), None
    )
