"""How much of a batch a judge scored, and how far it agrees with itself."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from secondear.records.estimate import Estimate
from secondear.records.scored import ScoredConversation
from secondear.stats import intervals

_UNEVEN_COVERAGE = 0.1
_USUAL_WINDOW_S = 30  # of audio models that are built on Whisper's encoder
_LEAST_SPREAD_S = 10
_LEAST_TOKENS_PER_S = 2  # audio models use from 6 to 32
_TIMELINE_BYTES_PER_TOKEN = 2  # it is mostly digits


@dataclass(frozen=True, kw_only=True)
class JudgeHealth:
    scored: int
    failed: int
    served_models: list[str]
    coverage_by_outcome: dict[str, Estimate]
    self_agreement: dict[str, Estimate]  # the share of pairs of repeats with the same answer, by dimension
    warnings: list[str]
    not_applicable: int = 0  # conversations that the rubric's `where` left out


class _HearingTally:
    """Tells from the input tokens whether a model reads only the start of each recording."""

    def __init__(self) -> None:
        self._lengths_s = array("d")
        self._tokens = array("d")  # less those of the text that grows with the call
        self._has_too_few = False

    def add(self, audio_s: float, text_bytes: int, input_tokens: int) -> None:
        if input_tokens and audio_s >= _USUAL_WINDOW_S:
            self._lengths_s.append(audio_s)
            self._tokens.append(input_tokens - text_bytes / _TIMELINE_BYTES_PER_TOKEN)
            self._has_too_few |= input_tokens < _LEAST_TOKENS_PER_S * audio_s

    def warnings(self) -> list[str]:
        is_flat = (
            len(self._lengths_s) > 1
            and np.ptp(self._lengths_s) >= _LEAST_SPREAD_S
            and np.polyfit(self._lengths_s, self._tokens, 1)[0] < _LEAST_TOKENS_PER_S
        )
        if not (is_flat or self._has_too_few):
            return []
        return [
            f"Its input tokens do not grow with the length of the audio, which ran to "
            f"{max(self._lengths_s):,.0f} s, so it may hear only the start of each call. To send calls in "
            f"parts, set longest_part_s = {_USUAL_WINDOW_S} under [judging] in secondear.toml."
        ]


class HealthTally:
    def __init__(self, name: str) -> None:
        self._name = name
        self._counts: Counter[tuple[str | None, bool]] = Counter()
        self._not_applicable = 0
        self._missing_attributes: Counter[str] = Counter()
        self._served: set[str] = set()
        self._hearing = _HearingTally()
        self._pairs: dict[str, tuple[array[float], array[float]]] = defaultdict(
            lambda: (array("d"), array("d"))
        )

    def add(self, scored: ScoredConversation) -> None:
        passes = [judgement for judgement in scored.judgements if judgement.source.name == self._name]
        if not passes:
            return
        if passes[0].details.get("outside_where"):
            self._not_applicable += 1
            return
        self._missing_attributes.update(passes[0].details.get("missing_attributes", ()))
        good = [judgement for judgement in passes if not judgement.failed]
        outcome = scored.conversation.outcome
        self._counts[outcome.verdict if outcome else None, bool(good)] += 1
        self._served.update(filter(None, (judgement.details.get("served_model") for judgement in good)))
        if good:
            for part in good[0].details.get("audio_parts", ()):
                self._hearing.add(**part)
        if len(good) < 2:
            return
        for scores in zip(*(judgement.scores for judgement in good), strict=True):
            if good[0].source.metric(scores[0].metric).kind == "text":  # never worded the same way twice
                continue
            answers = [(score.status, score.value, score.answer) for score in scores]
            same = [first == second for first, second in combinations(answers, 2)]
            agreeing, pairs = self._pairs[scores[0].metric]
            agreeing.append(sum(same))
            pairs.append(len(same))

    def result(self, conversations: int) -> JudgeHealth:
        coverage = {}
        for outcome in ("succeeded", "failed"):
            scored = self._counts[outcome, True]
            if asked := scored + self._counts[outcome, False]:
                coverage[outcome] = intervals.share_of(scored, asked)
        warnings = uneven_coverage(coverage, "its averages") + self._hearing.warnings()
        for name, count in self._missing_attributes.items():
            warnings.append(
                f'The attribute "{name}" is missing from {count:,} of {self._counts.total():,} '
                'conversations. The judge was told to answer "cannot tell" where it needed it.'
            )
        if self._not_applicable == conversations:  # those that still await a reply do meet it
            warnings.append('No conversation meets the "where" of its rubric; check the names and values.')
        if len(self._served) > 1:
            warnings.append(
                f"Different models answered under this one name: {', '.join(sorted(self._served))}."
            )
        return JudgeHealth(
            scored=sum(count for (_, good), count in self._counts.items() if good),
            failed=sum(count for (_, good), count in self._counts.items() if not good),
            served_models=sorted(self._served),
            coverage_by_outcome=coverage,
            self_agreement={
                name: intervals.share(*map(np.asarray, pairs)) for name, pairs in self._pairs.items()
            },
            warnings=warnings,
            not_applicable=self._not_applicable,
        )


def uneven_coverage(by_outcome: Mapping[str, Estimate], figures: str) -> list[str]:
    """A warning, if the judge scored more of the conversations with one outcome than with the other."""
    if len(by_outcome) < 2:
        return []
    succeeded, failed = (by_outcome[outcome].value or 0 for outcome in ("succeeded", "failed"))
    if abs(succeeded - failed) <= _UNEVEN_COVERAGE:
        return []
    return [
        f"It scored {succeeded:.0%} of the conversations that succeeded and {failed:.0%} of those that "
        f"failed, so {figures} are biased."
    ]
