"""The user's rules. Each gives a pass or a fail, and a violation points at its turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from secondear.records.conversation import Turn
from secondear.records.fingerprint import fingerprint
from secondear.records.rules import Rule
from secondear.records.score import Assessment, Metric, Moment, Score, Source, Status
from secondear.records.scored import ScoredConversation
from secondear.records.selection import as_number, field_name
from secondear.scorers.scorer import Need, Subject, at_turn
from secondear.text.masking import places, spelled_out, words_at
from secondear.text.patterns import READY_MADE, matching

_VERSION = 1
_VIOLATION = "rule_violation"
_MOST_MOMENTS = 20


@dataclass(frozen=True)
class RuleChecks:
    rules: Sequence[Rule]
    digits: Mapping[str, str]

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        limits_metrics = any(rule.metric for rule in self.rules)
        return (Need.WORDS, Need.JUDGEMENTS) if limits_metrics else (Need.WORDS, Need.MEASURES)

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="rule",
            name="rules",
            fingerprint=fingerprint(
                "rules", _VERSION, [rule.model_dump() for rule in self.rules], self.digits
            ),
            metrics=(
                Metric(name="rule_violations", low=0, better="lower"),
                *(Metric(name=f"rule_{rule.name}", low=0, high=1, better="higher") for rule in self.rules),
            ),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        conversation = scored.conversation
        return fingerprint(
            conversation.transcript_hash,
            conversation.turns_hash if conversation.transcription else None,
            self._limited(scored),
        )

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        values = self._limited(scored)
        conversation = scored.conversation
        scores = []
        for rule in self.rules:
            if rule.metric:
                scores.append(_within_limits(rule, values[rule.metric], scored))
            elif rule.tool:
                scores.append(_in_order(rule, conversation.turns, has_places=not conversation.transcription))
            else:
                scores.append(self._wording(rule, conversation.transcript))
        checked = [score.value for score in scores if score.value is not None]
        total = (
            Score(metric="rule_violations", value=checked.count(0))
            if checked
            else Score(metric="rule_violations", status="cannot_tell", reason="No rule could be checked.")
        )
        return Assessment(source=self.source, input_hash=input_hash, scores=(total, *scores))

    def _limited(self, scored: ScoredConversation) -> dict[str, float | None]:
        names = [rule.metric for rule in self.rules if rule.metric]
        if all(name in scored.scores for name in names):  # the usual case, without gathering every field
            return {name: scored.scores[name] for name in names}
        fields = scored.fields()
        return {name: as_number(fields.get(name, fields.get(field_name(name, fields), ""))) for name in names}

    def _wording(self, rule: Rule, turns: Sequence[Turn]) -> Score:
        roles = ("caller", "agent", None) if rule.role == "anyone" else (rule.role,)
        spoken = [number for number, turn in enumerate(turns) if turn.role in roles and turn.text]
        spoken = spoken[: rule.within_turns]
        if not spoken:
            return _unchecked(rule, "cannot_tell", "No words of that speaker are known.")
        pattern = rule.pattern or ""
        masked = f"[{rule.pattern}]"  # masking leaves the pattern's name
        texts = [(number, turns[number].text) for number in spoken]
        if pattern not in READY_MADE:
            matches = sorted(matching(pattern, texts))
        elif masked in (whole := " | ".join(text for _, text in texts)) or any(
            places(pattern, whole, self.digits)
        ):
            matches = [
                number for number, text in texts if masked in text or any(places(pattern, text, self.digits))
            ]
        else:
            matches = []
        within = f" in the first {rule.within_turns} turns" if rule.within_turns else ""
        if rule.must_say:
            missed = [] if matches else [at_turn(_VIOLATION, turns, spoken[-1], rule.severity)]
            return _checked(rule, missed, f'"{pattern}" was not said{within}.')
        return _checked(
            rule,
            [self._at_words(rule, turns, number) for number in matches],
            f'"{pattern}" was said{within}.',
        )

    def _at_words(self, rule: Rule, turns: Sequence[Turn], number: int) -> Moment:
        moment = at_turn(_VIOLATION, turns, number, rule.severity)
        words = turns[number].words
        for place in places(rule.pattern or "", spelled_out(words), self.digits) if words else ():
            first, last = words_at(words, place)
            return replace(moment, start_s=words[first].start_s, end_s=words[last].end_s)
        return moment


def _in_order(rule: Rule, turns: Sequence[Turn], has_places: bool) -> Score:
    calls = [(number, call.name) for number, turn in enumerate(turns) for call in turn.tool_calls]
    names = [name for _, name in calls]
    if rule.before not in names:
        return _unchecked(rule, "not_applicable", f"{rule.before} was not called.")
    first = names.index(rule.before or "")
    moment = at_turn(_VIOLATION, turns, calls[first][0], rule.severity)
    early = [] if rule.tool in names[:first] else [moment if has_places else replace(moment, turn=None)]
    return _checked(rule, early, f"{rule.before} was called without {rule.tool} before it.")


def _within_limits(rule: Rule, value: float | None, scored: ScoredConversation) -> Score:
    if value is None:
        return _unchecked(rule, "cannot_tell", f"It has no {rule.metric}.")
    is_over = rule.at_most is not None and value > rule.at_most
    if not is_over and (rule.at_least is None or value >= rule.at_least):
        return _checked(rule, [], "")
    evidence = [
        m
        for assessment in scored.assessments
        for score in assessment.scores
        if score.metric == rule.metric
        for m in score.moments
    ]
    evidence += [moment for moment in scored.moments if (rule.metric or "").startswith(moment.kind)]
    worst = max(evidence, key=lambda moment: moment.severity, default=Moment(kind=_VIOLATION))
    reason = (
        f"{rule.metric} is {value:g}, {f'over {rule.at_most:g}' if is_over else f'under {rule.at_least:g}'}."
    )
    return _checked(rule, [replace(worst, kind=_VIOLATION, severity=rule.severity, measurements={})], reason)


def _checked(rule: Rule, violations: Sequence[Moment], reason: str) -> Score:
    if not violations:
        return Score(metric=f"rule_{rule.name}", value=1)
    return Score(
        metric=f"rule_{rule.name}", value=0, reason=reason, moments=tuple(violations[:_MOST_MOMENTS])
    )


def _unchecked(rule: Rule, status: Status, reason: str) -> Score:
    return Score(metric=f"rule_{rule.name}", status=status, reason=reason)
