"""The scorer that checks every rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from secondear.records.conversation import Attribute
from secondear.records.fingerprint import fingerprint
from secondear.records.rules import Rule
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Condition, as_number, field_name
from secondear.records.verdict import base_language
from secondear.scorers.rules import ready_made
from secondear.scorers.rules.limits import check_limits
from secondear.scorers.rules.results import unchecked
from secondear.scorers.rules.tools import check_tools
from secondear.scorers.rules.wording import check_wording
from secondear.scorers.scorer import Need, Subject

_VERSION = 2
_NEVER_JUDGED = ("id", "agent", "user", "language", "origin", "end_reason")
_NEED_PHRASES = ("recording_notice", "identity_before_details")
_PHRASE_LANGUAGES = ("en", "eng", "english", "es", "spa", "spanish", "espanol", "español")


@dataclass(frozen=True)
class RuleChecks:
    rules: Sequence[Rule]
    digits: Mapping[str, str]

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        keys = {field_name(condition.key, ()) for rule in self.rules for condition in rule.where_conditions}
        reads_scores = any(rule.metric for rule in self.rules) or keys.difference(_NEVER_JUDGED)
        return (Need.WORDS, Need.JUDGEMENTS) if reads_scores else (Need.WORDS, Need.MEASURES)

    @cached_property
    def source(self) -> Source:
        rules = [rule.model_dump(exclude_defaults=True) for rule in self.rules]
        return Source(
            kind="rule",
            name="rules",
            fingerprint=fingerprint("rules", _VERSION, rules, self.digits),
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
            self._limited_values(scored),
            self._set_aside(scored),
        )

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        scored = subject.scored
        values = self._limited_values(scored)
        set_aside = self._set_aside(scored)
        scores = [set_aside.get(rule.name) or self._score(rule, scored, values) for rule in self.rules]
        return Assessment(source=self.source, input_hash=input_hash, scores=(_total(scores), *scores))

    def _score(self, rule: Rule, scored: ScoredConversation, values: Mapping[str, float | None]) -> Score:
        if rule.use:
            return ready_made.CHECKS[rule.use](rule, scored.conversation, self.digits)
        if rule.metric:
            return check_limits(rule, values[rule.metric], scored)
        check = check_tools if rule.tool else check_wording
        return check(rule, scored.conversation, self.digits)

    def _limited_values(self, scored: ScoredConversation) -> dict[str, float | None]:
        """The value of each metric that a rule limits."""
        names = [rule.metric for rule in self.rules if rule.metric]
        if all(name in scored.scores for name in names):  # the usual case, without gathering every field
            return {name: scored.scores[name] for name in names}
        fields = scored.fields()
        return {name: as_number(fields.get(name, fields.get(field_name(name, fields), ""))) for name in names}

    def _set_aside(self, scored: ScoredConversation) -> dict[str, Score]:
        """The scores, by name, of the rules that are not for this conversation or its language."""
        rules = [rule for rule in self.rules if rule.where or rule.use in _NEED_PHRASES]
        if not rules:
            return {}
        # The rules' own earlier scores must not decide where they apply.
        others = tuple(assessment for assessment in scored.assessments if assessment.source.kind != "rule")
        fields = replace(scored, assessments=others).fields()
        return {rule.name: score for rule in rules if (score := _why_set_aside(rule, fields))}


def _why_set_aside(rule: Rule, fields: Mapping[str, Attribute]) -> Score | None:
    for condition in rule.where_conditions:
        if field_name(condition.key, fields) not in fields:
            return unchecked(
                rule, "not_applicable", f"The rule is for {condition}, and it has no {condition.key}."
            )
        if not _holds(condition, fields):
            return unchecked(rule, "not_applicable", f"The rule is only for {condition}.")
    language = base_language(str(fields.get("language", "en")))
    has_own_words = rule.tool and rule.details
    if rule.use in _NEED_PHRASES and language not in _PHRASE_LANGUAGES and not has_own_words:
        return unchecked(rule, "cannot_tell", "This ready-made rule knows only English and Spanish.")
    return None


def _holds(condition: Condition, fields: Mapping[str, Attribute]) -> bool:
    """As `--where`, except that a language without a region stands for all its regions."""
    if field_name(condition.key, fields) == "language" and base_language(condition.value) == condition.value:
        return condition.holds({"language": base_language(str(fields["language"]))})
    return condition.holds(fields)


def _total(scores: Sequence[Score]) -> Score:
    if values := [score.value for score in scores if score.value is not None]:
        return Score(metric="rule_violations", value=values.count(0))
    if all(score.status == "not_applicable" for score in scores):
        return Score(metric="rule_violations", status="not_applicable", reason="No rule applies.")
    return Score(metric="rule_violations", status="cannot_tell", reason="No rule could be checked.")
