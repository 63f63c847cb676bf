"""Signal screens. Each takes one speaker's voice and finds one kind of defect in it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from secondear.audio.screens import clipping, dropout, noise, resampling
from secondear.audio.screens.voice import Defect, Voice
from secondear.audio.spectrum import FRAME_S
from secondear.records.conversation import Role
from secondear.records.score import Moment

SCREENS: dict[str, Callable[[Voice], Iterable[Defect]]] = {
    "clipping": clipping.screen,
    "resampling": resampling.screen,
    "noise": noise.screen,
    "dropout": dropout.screen,
}
_SAME_INCIDENT_S = 2.0


def find_defects(voice: Voice, role: Role | None, offset_s: float) -> list[Moment]:
    if not voice.speech:
        return []
    return [
        Moment(
            kind=kind,
            role=role,
            start_s=round(offset_s + defect.start * FRAME_S, 2),
            end_s=round(offset_s + defect.end * FRAME_S, 2),
            severity=round(defect.severity, 2),
            measurements={name: round(float(value), 3) for name, value in defect.measurements.items()},
        )
        for kind, screen in SCREENS.items()
        for defect in screen(voice)
    ]


def merge_defects(defects: Iterable[Moment]) -> list[Moment]:
    """Joins a speaker's neighbouring defects of one kind, keeping the worst one's measurements."""
    merged: list[Moment] = []
    for defect in sorted(defects, key=lambda d: (d.kind, d.role or "", d.span_s)):
        last = merged[-1] if merged else None
        same = last and (last.kind, last.role) == (defect.kind, defect.role)
        if last and same and defect.span_s[0] - last.span_s[1] <= _SAME_INCIDENT_S:
            worst = max(last, defect, key=lambda d: d.severity)
            merged[-1] = replace(worst, start_s=last.start_s, end_s=max(last.span_s[1], defect.span_s[1]))
        else:
            merged.append(defect)
    return merged
