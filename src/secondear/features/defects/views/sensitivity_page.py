"""The heat map of who hears which defect, with clips to compare."""

import base64
from datetime import datetime

from secondear.features.defects.analysis.clips import Clip
from secondear.features.defects.analysis.results import ListeningTrial, SensitivityResult
from secondear.features.defects.views import sensitivity_text
from secondear.records.progress import OnProgress
from secondear.render import wording
from secondear.render.pages import Page, embedded_json
from secondear.workspace.previews import excerpt

_EXAMPLES_PER_DEFECT = 6
_MOST_DEFECTS = 12
_LEAD_S = 1.5
_TRAIL_S = 1.5
_LONGEST_S = 12


def build_page(result: SensitivityResult, workers: int | None, on_progress: OnProgress) -> Page:
    defects = list(dict.fromkeys(cell.defect for cell in result.results))
    columns: dict[str, list[str]] = {}
    for cell in sorted(result.results, key=lambda cell: ("people", "judge", "screen").index(cell.kind)):
        if cell.dimension not in columns.setdefault(cell.source, []):
            columns[cell.source].append(cell.dimension)
    audio: dict[Clip, list[str]] = {}
    for defect in defects[:_MOST_DEFECTS]:
        audio |= _audio(result, defect)
    places = {clip: place for place, clip in enumerate(audio)}
    cells = [
        {
            "title": f"{wording.fault_name(cell.defect)}: {sensitivity_text.listener(cell)}",
            "lines": sensitivity_text.sentences(cell),
            "examples": [
                {"audio": places[trial.clip], "noticed": trial.noticed, "text": _caption(trial)}
                for trial, _ in sorted(
                    result.examples(cell), key=lambda pair: (pair[0].noticed, -places.get(pair[0].clip, 0))
                )
                if trial.clip in audio
            ],
        }
        for cell in result.results
    ]
    context = {
        "result": result,
        "defects": defects,
        "columns": columns,
        "cells": {(c.defect, c.source, c.dimension): (place, c) for place, c in enumerate(result.results)},
        "routes": {(route.judge, route.defect): route for route in result.routing},
        "headline": sensitivity_text.headline(result),
        "made_at": datetime.now().astimezone(),
        "data": embedded_json({"cells": cells, "audio": list(audio.values())}),
    }
    return Page("sensitivity.html", context, ["sensitivity.js"])


def _audio(result: SensitivityResult, defect: str) -> dict[Clip, list[str]]:
    """Returns the original and the damaged sound of a few clips of each severity, mildest first.

    Clips that most listeners scored are preferred.
    """
    pairs: dict[Clip, list[Clip]] = {}
    cells = [cell for cell in result.results if cell.defect == defect]
    for cell in cells:
        for trial, original in result.examples(cell):
            if trial.clip.scored.conversation.tracks and original.scored.conversation.tracks:
                pairs.setdefault(trial.clip, []).append(original)
    severities = list(dict.fromkeys(name for cell in cells for name in cell.by_severity))
    audio = {}
    for severity in severities[:_EXAMPLES_PER_DEFECT] or [""]:
        clips = sorted(
            (clip for clip in pairs if (clip.severity or "") == severity),
            key=lambda clip: (-len(pairs[clip]), clip.scored.id),
        )
        for clip in clips[: max(1, _EXAMPLES_PER_DEFECT // max(1, len(severities)))]:
            start_s, end_s = clip.span_s or (0, _LONGEST_S)
            end_s = min(end_s, start_s + _LONGEST_S) + _TRAIL_S
            ends_s = (start_s + _TRAIL_S if defect == "dead_air" else end_s, end_s)
            sounds = [
                excerpt(version.scored.conversation, (max(0, start_s - _LEAD_S), until_s))
                for version, until_s in zip((pairs[clip][0], clip), ends_s, strict=True)
            ]
            if all(sounds):
                audio[clip] = [base64.b64encode(sound).decode() for sound in sounds]
    return audio


def _caption(trial: ListeningTrial) -> str:
    scores = f", {trial.scores[0]:.3g} → {trial.scores[1]:.3g}" if trial.scores else ""
    return f"{', '.join(filter(None, [trial.clip.severity, trial.clip.original[:60]]))}{scores}"
