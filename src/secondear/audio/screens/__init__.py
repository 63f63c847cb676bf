"""Signal screens. Each takes one speaker's voice and finds one kind of defect in it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from secondear.audio.screens import clipping, dropout, echo, noise, overdub, resampling, truncation
from secondear.audio.screens.voice import Defect, Voice
from secondear.audio.spectrum import FRAME_S
from secondear.records.conversation import Role
from secondear.records.score import Moment

SCREENS: dict[str, Callable[[Voice], Iterable[Defect]]] = {
    "clipping": clipping.screen,
    "resampling": resampling.screen,
    "noise": noise.screen,
    "dropout": dropout.screen,
    "echo": echo.screen,
    "truncation": truncation.screen,
    "overdub": overdub.screen,
}
_SAME_INCIDENT_S = 2.0
# An echo is a copy too; a lost packet cuts a word off, and noise or echo can end as abruptly.
_EXPLAINED_BY = {"overdub": ("echo",), "truncation": ("dropout", "noise", "echo")}
_EXPLAINED_WITHIN_S = 1.0
_ECHO_OUTLASTS_STUTTER = 8  # an echo that is found only around a stutter is the stutter


def find_defects(
    voices: Mapping[Role | None, Voice], offset_s: float, screens_off: Collection[str] = ()
) -> Iterator[Moment]:
    """Runs every screen on each voice, except those whose moment kind is in `screens_off`."""
    screens = {kind: screen for kind, screen in SCREENS.items() if kind not in screens_off}
    for role, voice in voices.items():
        if not voice.speech:
            continue
        voice.other = next((other for other in voices.values() if other is not voice), None)
        for kind, screen in screens.items():
            for defect in screen(voice):
                yield Moment(
                    kind=kind,
                    role=role,
                    start_s=round(offset_s + defect.start * FRAME_S, 2),
                    end_s=round(offset_s + defect.end * FRAME_S, 2),
                    severity=round(defect.severity, 2),
                    measurements={
                        name: value if value is True else round(float(value), 3)
                        for name, value in defect.measurements.items()
                    },
                )
        voice.other = None  # two that held each other would keep their spectra in memory


def merge_defects(defects: Iterable[Moment]) -> list[Moment]:
    """Joins a speaker's neighbouring defects of one kind, keeping the worst one's measurements.

    A defect that another explains is dropped.
    """
    merged: list[Moment] = []
    for defect in sorted(defects, key=lambda d: (d.kind, d.role or "", d.span_s)):
        last = merged[-1] if merged else None
        is_same_kind = last is not None and (last.kind, last.role) == (defect.kind, defect.role)
        if last and is_same_kind and defect.span_s[0] - last.span_s[1] <= _SAME_INCIDENT_S:
            worst = max(last, defect, key=lambda d: d.severity)
            merged[-1] = replace(worst, start_s=last.start_s, end_s=max(last.span_s[1], defect.span_s[1]))
        else:
            merged.append(defect)
    return [
        d for d in merged if d.kind not in _EXPLAINED_BY or not any(_explains(cause, d) for cause in merged)
    ]


def _explains(cause: Moment, effect: Moment) -> bool:
    if cause.kind not in _EXPLAINED_BY[effect.kind]:
        return False
    if "repeats" in effect.measurements and cause.duration_s < _ECHO_OUTLASTS_STUTTER * effect.duration_s:
        return False
    start_s = effect.span_s[0]
    twin_s = start_s + effect.measurements.get("twin_after_s", 0)
    return any(
        cause.span_s[0] - _EXPLAINED_WITHIN_S < at_s < cause.span_s[1] + _EXPLAINED_WITHIN_S
        for at_s in (start_s, twin_s)
    )
