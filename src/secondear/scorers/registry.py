"""Every scorer, and the meaning of every name that `--judge` takes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from secondear.formats.rubric_file import read_rubric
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
from secondear.scorers.sound_quality import SoundQuality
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
    measures = learnable_measures(scorers)
    scorers += plugin_scorers()
    for name in sorted(dict.fromkeys(judges), key=lambda name: name != "builtin"):
        if judge := _local_judge(name, setup, judges_folder, measures):
            small = judge.small if isinstance(judge, Cascade) else judge
            if isinstance(small, SmallJudge):
                scorers += [m for m in measures if m.source in small.measures and m not in scorers]
            scorers.append(judge)
    if setup.rules:
        scorers.append(RuleChecks(setup.rules, setup.digits))
    return in_order(scorers)


def learnable_measures(scorers: Sequence[Scorer]) -> list[Scorer]:
    """Returns our own measures of sound and words, which a small judge may learn from."""
    signal = next(scorer for scorer in scorers if isinstance(scorer, SignalMeasures))
    of_words = [s for s in scorers if isinstance(s, TextMeasures | MisheardValues | ClaimChecks)]
    return [signal, *of_words, SoundQuality(BuiltinJudge(signal))]


def judge_kind(name: str, judges_folder: Path) -> JudgeKind:
    """A name that is none of the others is taken for a model at a provider."""
    match name:
        case "none" | "builtin":
            return name
        case _ if name == PATTERNS:
            return "patterns"
        case _ if name.startswith(CASCADE):
            return "cascade"
        case _ if name.startswith(SMALL) or saved.find(name, judges_folder):
            return "small"
    return "model"


def _local_judge(
    name: str, setup: ScorerSetup, judges_folder: Path, measures: Sequence[Scorer]
) -> Scorer | None:
    match judge_kind(name, judges_folder):
        case "builtin":
            return BuiltinJudge(SignalMeasures.of(setup))
        case "patterns":
            metric = read_rubric("perceived_error").dimensions[0].metric
            return PatternJudge(metric, TextMeasures.of(setup).source)
        case "small":
            return _small_judge(name, judges_folder, measures)
        case "cascade":
            return Cascade(_small_judge(name, judges_folder, measures))
    return None


def _small_judge(name: str, judges_folder: Path, measures: Sequence[Scorer]) -> SmallJudge:
    judge = saved.load(saved.folder_of(name, judges_folder))
    return judge.reading([scorer.source for scorer in measures])
