"""Who notices which planted defect, on which dimension."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from secondear.features.defects.analysis.clips import (
    PEOPLE,
    SCREENS,
    Answer,
    Family,
    Listener,
    Opinions,
)
from secondear.features.defects.analysis.results import (
    NOT_AGAIN,
    Cell,
    Comparison,
    Control,
    ListeningTrial,
    SensitivityResult,
)
from secondear.features.defects.analysis.routes import routes
from secondear.records.estimate import Estimate
from secondear.records.planted import DEFECTS, SEVERITIES
from secondear.records.ratings import REPEATED
from secondear.records.row_counts import RowCounts
from secondear.records.settings import Sensitivity
from secondear.stats import intervals
from secondear.stats.arrays import TIE, codes
from secondear.stats.differences import Share, difference, paired_correlation

_LEAST_CLIPS = 5  # on fewer, the interval is too narrow
_MOST_TIMES_MORE = 200
_NO_SCORE = "a screen gives no score"


@dataclass(frozen=True)
class Study:
    families: Sequence[Family]
    opinions: Opinions
    limits: Sensitivity

    def result(self, always_reviewed: Sequence[str]) -> SensitivityResult:
        defects = {clip.defect for family in self.families for clip in family.damaged}
        listeners = sorted(
            self.opinions.scores, key=lambda listener: (listener.kind != "people", listener.name)
        )
        cells = []
        by_cell = {}
        for defect in sorted(defects, key=_in_order_of(DEFECTS)):
            trials = {}
            for listener in [*listeners, SCREENS]:
                if listener_trials := list(self._trials(listener, defect)):
                    trials[listener] = listener_trials
            of_people = {
                listener.dimension: rated for listener, rated in trials.items() if listener.kind == "people"
            }
            for listener, listener_trials in trials.items():
                cell = self._cell(listener, defect, listener_trials)
                if listener.name != PEOPLE:
                    cell = self._against_people(cell, listener_trials, of_people)
                cells.append(cell)
                by_cell[defect, listener.name, listener.dimension] = listener_trials
        return SensitivityResult(
            results=cells,
            routing=list(routes(cells, always_reviewed, self.limits.least_recall)),
            originals=sum(bool(family.damaged) for family in self.families),
            damaged=sum(len(family.damaged) for family in self.families),
            _trials=by_cell,
            _families=self.families,
        )

    def row_counts(self, read: RowCounts) -> RowCounts:
        """Accounts for the scores of the families' clips, which are those that `read` has as used."""
        used: set[Answer] = set()
        compared: set[Answer] = set()
        for listener, by_clip in self.opinions.scores.items():
            controls = self._control_answers(listener)[1]
            for family, control_answers in zip(self.families, controls, strict=True):
                baseline = self._baseline(listener, family)
                scored = [clip for clip in family.damaged if clip in by_clip]
                if baseline and (scored or control_answers):
                    used.update([baseline, *control_answers, *(by_clip[clip][0] for clip in scored)])
                    compared.update(self.opinions.answers(listener, family.clips))
        counts = read.without(sum(answer.scores for answer in compared - used), REPEATED)
        for reason, count in self.opinions.left_out.items():
            counts = counts.without(count, reason)
        unpaired = counts.used - sum(answer.scores for answer in used)
        return counts.without(unpaired, "the original and its damaged clip were not both scored")

    def _baseline(self, listener: Listener, family: Family) -> Answer | None:
        answers = self.opinions.answers(listener, family.originals)
        return next((answer for answer in answers if not answer.harmless_change), None)

    def _trials(self, listener: Listener, defect: str) -> Iterator[ListeningTrial]:
        scores = self.opinions.scores.get(listener, {})
        for number, family in enumerate(self.families):
            baseline = self._baseline(listener, family)
            for clip in (clip for clip in family.damaged if clip.defect == defect):
                if (
                    listener is SCREENS
                    and defect in DEFECTS
                    and (flagged := clip.is_flagged(defect)) is not None
                ):
                    yield ListeningTrial(clip=clip, family=number, noticed=flagged)
                elif baseline and clip in scores:
                    before = baseline.value
                    after = scores[clip][0].value
                    yield ListeningTrial(
                        clip=clip,
                        family=number,
                        noticed=self._fell(listener, before, after),
                        rose=self._fell(listener, after, before),
                        scores=(before, after),
                    )

    def _control_answers(self, listener: Listener) -> tuple[Control, list[list[Answer]]]:
        """Returns each family's further answers about sound with no defect.

        A deaf judge may answer the same sound alike every time, so a harmless change is the better control.
        """
        changed = []
        again = []
        for family in self.families:
            answers = self.opinions.answers(listener, family.originals)
            harmless = [answer for answer in answers if answer.harmless_change]
            harmless += self.opinions.answers(listener, family.harmless)
            changed.append(harmless if self._baseline(listener, family) else [])
            again.append([answer for answer in answers if not answer.harmless_change][1:2])
        return ("harmless_change", changed) if any(changed) else ("same_audio", again)

    def _false_alarms(self, listener: Listener, defect: str) -> tuple[Control, list[ListeningTrial]]:
        control, answers_by_family = self._control_answers(listener)
        trials = []
        for number, (family, answers) in enumerate(zip(self.families, answers_by_family, strict=True)):
            baseline = self._baseline(listener, family)
            alarms: list[bool] = []
            if listener is SCREENS:
                flags = (original.is_flagged(defect) for original in family.originals)
                alarms = [flagged for flagged in flags if flagged is not None][:1]
            elif baseline and answers:
                alarms = [self._fell(listener, baseline.value, answer.value) for answer in answers]
                if control == "same_audio":  # either could have been the first
                    alarms.append(self._fell(listener, answers[0].value, baseline.value))
            elif baseline and control == "same_audio" and listener.name == "builtin":
                alarms = [False]  # it gives the same sound the same score
            trials += [
                ListeningTrial(clip=family.originals[0], family=number, noticed=noticed) for noticed in alarms
            ]
        return control, trials

    def _fell(self, listener: Listener, before: float, after: float) -> bool:
        return before - after >= self.limits.least_drop * self.opinions.scales[listener].point - TIE

    def _cell(self, listener: Listener, defect: str, trials: Sequence[ListeningTrial]) -> Cell:
        control, alarms = self._false_alarms(listener, defect)
        rises = [replace(trial, noticed=trial.rose) for trial in trials]
        severities = sorted(
            {trial.clip.severity for trial in trials if trial.clip.severity}, key=_in_order_of(SEVERITIES)
        )
        return Cell(
            defect=defect,
            source=listener.name,
            kind=listener.kind,
            dimension=listener.dimension,
            recall=_estimate(trials),
            by_severity={
                name: _estimate(trial for trial in trials if trial.clip.severity == name)
                for name in severities
            },
            mean_fall=_mean_fall(trials),
            false_alarms=_estimate(alarms) if alarms else Estimate(reason=NOT_AGAIN),
            control=control if alarms else None,
            rises=Estimate(reason=_NO_SCORE) if listener is SCREENS else _estimate(rises),
            hears=_hears(trials, alarms, rises) if alarms else None,
        )

    def _against_people(
        self, cell: Cell, trials: Sequence[ListeningTrial], of_people: Mapping[str, Sequence[ListeningTrial]]
    ) -> Cell:
        """Adds to `cell` how the listener compares with people, whose trials are given by dimension."""
        clips = {trial.clip for trial in trials}
        shared = {
            dimension: common
            for dimension, rated in of_people.items()
            if (common := [trial for trial in rated if trial.clip in clips])
        }
        if not shared:
            return cell
        keenest = max(shared, key=lambda dimension: (_share(shared[dimension]).value, len(shared[dimension])))
        against_keenest = self._compared(cell, trials, shared[keenest])
        if cell.kind == "screen":
            cell = against_keenest
        else:
            cell = self._compared(cell, trials, shared.get(cell.dimension, []))
        return replace(
            cell,
            keenest_dimension=keenest,
            against_keenest=against_keenest.against_people,
            keenest_verdict=against_keenest.verdict,
            keenest_more_clips=against_keenest.more_clips,
        )

    def _compared(
        self, cell: Cell, trials: Sequence[ListeningTrial], of_people: Sequence[ListeningTrial]
    ) -> Cell:
        """Adds to `cell` how the listener compares with these trials, on the clips that both scored."""
        people_by_clip = {trial.clip: trial for trial in of_people}
        if not (trials := [trial for trial in trials if trial.clip in people_by_clip]):
            return cell
        sides = (trials, [people_by_clip[trial.clip] for trial in trials])
        correlation = paired_correlation(*(np.array([trial.noticed for trial in side]) for side in sides))
        shares = [_share(side) for side in sides]

        def gap(count: int) -> Estimate:
            first, second = (replace(share, n=share.n * count / len(trials)) for share in shares)
            return difference(first, second, count, correlation)

        verdict = self._verdict(gap(len(trials)))
        counts = sorted({ceil(len(trials) * times) for times in np.geomspace(1, _MOST_TIMES_MORE, 150)})
        enough = (count for count in counts if self._verdict(gap(count)) != "inconclusive")
        more = next((count - len(trials) for count in enough), None) if verdict == "inconclusive" else None
        return replace(cell, against_people=gap(len(trials)), verdict=verdict, more_clips=more)

    def _verdict(self, gap: Estimate) -> Comparison:
        if (gap.n or 0) < _LEAST_CLIPS:
            return "inconclusive"
        if (gap.low or 0) > -self.limits.margin:
            return "non_inferior"
        return "worse" if (gap.high or 0) < 0 else "inconclusive"


def _hears(
    trials: Sequence[ListeningTrial], alarms: Sequence[ListeningTrial], rises: Sequence[ListeningTrial]
) -> bool:
    """Tells whether the scores fall more than chance would have it. A deaf listener's rise as often."""
    correlation = paired_correlation(
        *(np.array([trial.noticed for trial in side]) for side in (trials, rises))
    )
    over_alarms = difference(_share(trials), _share(alarms), len(trials))
    over_rises = difference(_share(trials), _share(rises), len(trials), correlation)
    return (over_alarms.low or 0) > 0 and (over_rises.low or 0) > 0


def _in_order_of(known: Iterable[str]) -> Callable[[str], tuple[int, str]]:
    """A sort key that puts any other names last."""
    places = {name: place for place, name in enumerate(known)}
    return lambda name: (places.get(name, len(places)), name)


def _counts(trials: Iterable[ListeningTrial]) -> tuple[np.ndarray, np.ndarray]:
    """Counts hits and trials by original, since clips of one call are not independent."""
    families, noticed = np.array([(trial.family, trial.noticed) for trial in trials]).T
    return np.bincount(codes(families), noticed), np.bincount(codes(families)).astype(float)


def _estimate(trials: Iterable[ListeningTrial]) -> Estimate:
    return intervals.share(*_counts(trials))


def _share(trials: Sequence[ListeningTrial]) -> Share:
    hits, counts = _counts(trials)
    return Share(float(hits.sum() / counts.sum()), intervals.effective_n(hits, counts))


def _mean_fall(trials: Sequence[ListeningTrial]) -> Estimate:
    falls: dict[int, list[float]] = {}
    for trial in trials:
        if trial.scores:
            falls.setdefault(trial.family, []).append(trial.scores[0] - trial.scores[1])
    if not falls:
        return Estimate(reason=_NO_SCORE)
    return intervals.mean(np.array([np.mean(family_falls) for family_falls in falls.values()]))
