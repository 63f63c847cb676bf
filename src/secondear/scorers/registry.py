"""Every scorer, and the meaning of every name that `--judge` takes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from secondear.formats.rubric_file import read_rubric
from secondear.records.errors import InputError
from secondear.records.labels import CASCADE, PATTERNS, SMALL
from secondear.scorers.builtin import BuiltinJudge
from secondear.scorers.claims import ClaimChecks
from secondear.scorers.misheard import MisheardValues
from secondear.scorers.plugins import plugin_scorers
from secondear.scorers.reported import ReportedFigures
from secondear.scorers.rules import RuleChecks
from secondear.scorers.scorer import Scorer, in_order
from secondear.scorers.setup import ScorerSetup
from secondear.scorers.signal import SignalMeasures
from secondear.scorers.small import saved
from secondear.scorers.small.judge import Cascade, PatternJudge, SmallJudge
from secondear.scorers.stages import StageLatency
from secondear.scorers.text import TextMeasures

JudgeKind: TypeAlias = Literal["none", "builtin", "patterns", "small", "cascade", "model"]

# Every conversation gets these. A new measure is one more line.
MEASURES: tuple[Callable[[ScorerSetup], Scorer], ...] = (
    SignalMeasures.of,
    ReportedFigures.of,
    StageLatency.of,
    TextMeasures.of,
    MisheardValues.of,
    ClaimChecks.of,
)


def scorers_for(setup: ScorerSetup, judges: Sequence[str], judges_folder: Path) -> list[Scorer]:
    """The measures, the plug-ins, those of the judges that run here, and the rules, in working order."""
    scorers: list[Scorer] = [build(setup) for build in MEASURES]
    scorers += plugin_scorers()
    for name in sorted(dict.fromkeys(judges), key=lambda name: name != "builtin"):
        if judge := _local_judge(name, setup, judges_folder):
            scorers.append(judge)
    if setup.rules:
        scorers.append(RuleChecks(setup.rules, setup.digits))
    return in_order(scorers)


def judge_kind(name: str, judges_folder: Path) -> JudgeKind:
    """A name that is none of the others is taken for a model at a provider."""
    match name:
        case "none" | "builtin":
            return name
        case _ if name == PATTERNS:
            return "patterns"
        case _ if name.startswith(CASCADE):
            return "cascade"
        case _ if name.startswith(SMALL) or _saved_folder(name, judges_folder):
            return "small"
    return "model"


def _local_judge(name: str, setup: ScorerSetup, judges_folder: Path) -> Scorer | None:
    match judge_kind(name, judges_folder):
        case "builtin":
            return BuiltinJudge(SignalMeasures.of(setup))
        case "patterns":
            metric = read_rubric("perceived_error").dimensions[0].metric
            return PatternJudge(metric, TextMeasures.of(setup).source)
        case "small":
            return _small_judge(name, judges_folder)
        case "cascade":
            return Cascade(_small_judge(name, judges_folder))
    return None


def _small_judge(name: str, judges_folder: Path) -> SmallJudge:
    if folder := _saved_folder(name.removeprefix(SMALL).removeprefix(CASCADE), judges_folder):
        return saved.load(folder)
    known = sorted(file.parent.name for file in judges_folder.glob(f"*/{saved.DESCRIPTION}"))
    advice = f"use one of {', '.join(known)}" if known else 'train one with "secondear distill"'
    raise InputError(f'--judge "{name}": there is no such small judge in {judges_folder}; {advice}')


def _saved_folder(name: str, judges_folder: Path) -> Path | None:
    """The workspace's judge of this name, or any judge's folder."""
    for folder in (judges_folder / name, Path(name).absolute()):
        if os.path.isfile(folder / saved.DESCRIPTION):  # noqa: PTH113 - unlike Path.is_file, it never raises
            return folder
    return None
