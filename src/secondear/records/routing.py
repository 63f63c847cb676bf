"""Which of the calls that a screen flags a person must hear."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from secondear.records.estimate import Estimate
from secondear.records.score import SIGNAL_DEFECTS, Assessment
from secondear.records.settings import Review


@dataclass(frozen=True, kw_only=True)
class DefectSensitivity:
    """What planted defects have shown of one form of a judge."""

    fingerprint: str
    tested: tuple[str, ...]
    heard: tuple[str, ...]
    served_models: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ScreenRecord:
    screen: str
    reviewed: int
    confirmed: int
    confirmed_share: Estimate
    is_mostly_wrong: bool  # the whole 95% interval of that share lies under one half


@dataclass(frozen=True)
class Routing:
    always: Collection[str] = Review().always
    ears: Mapping[str, DefectSensitivity] = field(default_factory=dict)  # by fingerprint
    mostly_wrong: Collection[str] = ()  # screens, by the reviewers' answers

    def to_people(self, flagged: Collection[str], judgements: Iterable[Assessment]) -> list[str]:
        """The flagged defects that none of the judges which scored this call is shown to hear."""
        if not flagged:
            return []
        sensitivities = [
            sensitivity
            for judgement in judgements
            if (sensitivity := self.ears.get(judgement.source.fingerprint)) and not judgement.failed
            if judgement.details.get("served_model") in (None, *sensitivity.served_models)
        ]
        heard = {kind for sensitivity in sensitivities for kind in sensitivity.heard} - set(self.always)
        # Silence is timed exactly and is common, so it goes to people only once a judge has failed a test.
        routes_silence = "dead_air" in self.always or any(
            "dead_air" in sensitivity.tested for sensitivity in sensitivities
        )
        silence = ["dead_air"] if routes_silence else []
        return [kind for kind in (*SIGNAL_DEFECTS, *silence) if kind in flagged and kind not in heard]
