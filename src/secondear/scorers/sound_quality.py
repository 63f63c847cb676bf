"""The built-in listening scores as measures, for the small judges that learn from them."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.builtin import BuiltinJudge
from secondear.scorers.clarity import clarity_score
from secondear.scorers.scorer import Need, Subject

_VERSION = 1
_METRICS = ("sound_clarity", "sound_dnsmos")


@dataclass(frozen=True)
class SoundQuality:
    builtin: BuiltinJudge

    needs = (Need.AUDIO, Need.MEASURES)

    @cached_property
    def source(self) -> Source:
        return Source(
            kind="measure",
            name="sound",
            fingerprint=fingerprint("sound", _VERSION, self.builtin.source.fingerprint),
            metrics=tuple(Metric(name=name, low=1, high=5, better="higher") for name in _METRICS),
        )

    def input_hash(self, scored: ScoredConversation) -> str | None:
        return self.builtin.input_hash(scored)

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        clarity = clarity_score(subject)
        if clarity.value is None:
            scores = tuple(
                Score(metric=name, status="cannot_tell", reason=clarity.reason) for name in _METRICS
            )
        else:
            dnsmos = fmean(m.measurements["dnsmos"] for m in clarity.moments if "dnsmos" in m.measurements)
            scores = (
                Score(metric="sound_clarity", value=clarity.value),
                Score(metric="sound_dnsmos", value=round(dnsmos, 3)),
            )
        return Assessment(source=self.source, input_hash=input_hash, scores=scores)
