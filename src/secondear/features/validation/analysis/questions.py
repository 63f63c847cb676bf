"""Ratings, sorted into the questions that both people and judges answered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from secondear.features.validation.analysis.scales import judge_scale, on_scale, people_scale
from secondear.pipeline.rows import numbered
from secondear.records.calibration import Calibration, DimensionMap
from secondear.records.errors import InputError
from secondear.records.ratings import OFF_SCALE, Ratings, Scale
from secondear.records.selection import field_name
from secondear.stats.arrays import TIE_DECIMALS, Floats, Indexes, Mask, codes
from secondear.stats.panel import RatingPanel

REWORDED = "an answer to another wording"


class NothingToCompare(InputError):
    """No score has a person's rating to go with it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class JudgeAnswers:
    """One judge's answers, with a place for every item. NaN stands for none."""

    judge: str | None
    dimension: str
    fingerprint: str | None = None
    scale: Scale
    raw: Floats  # on the judge's own scale
    scores: Floats  # the same, but pass or fail where the people said that
    held_out: Floats  # the same, but for a calibrated judge, by maps that never saw the item
    same_scale: bool = True
    reasons: Mapping[int, str] = field(default_factory=dict)
    asked: Mask  # all the items, unless some are known not to have been put to it
    rows: Indexes  # the places of its scores in Ratings.rows


@dataclass(frozen=True, kw_only=True, eq=False)
class Question:
    dimension: str
    scale: Scale
    panel: RatingPanel
    places: Indexes  # of the panel's items among all items
    people: Sequence[str]
    judges: Sequence[JudgeAnswers]
    rows: Indexes  # the places of the people's ratings in Ratings.rows
    reworded: int = 0  # ratings that were left out, since they answered another wording


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """What the user has said of judges, dimensions and scales. A scale under None is for every dimension."""

    judges: Sequence[str] = ()
    dimensions: Sequence[str] = ()
    matches: Mapping[str, str] = field(default_factory=dict)
    scales: Mapping[str | None, Scale] = field(default_factory=dict)
    judge_scales: Mapping[str | None, Scale] = field(default_factory=dict)
    threshold: float | None = None
    with_unjudged: bool = False  # also the dimensions that people rated and no judge scored


class Questions:
    def __init__(self, ratings: Ratings, pairing: Pairing) -> None:
        self._ratings = ratings
        self._pairing = pairing
        self.notes: list[str] = []
        self._guessed: dict[str, list[str]] = {}
        self.dropped: list[tuple[str, Indexes]] = []  # reasons, each with places in Ratings.rows
        rows = ratings.rows.with_row_index("row")
        people = rows.filter(is_judge=False)
        judges = rows.filter(is_judge=True)
        if people.is_empty():
            raise NothingToCompare(
                "No rating is by a person. Give people's ratings too, "
                'or bring them in with "secondear import".'
            )
        self._people = {key[0]: rows for key, rows in people.partition_by("dimension", as_dict=True).items()}
        self._judges = judges.partition_by("rater", "dimension", as_dict=True)
        self.all = [
            self._question(*key, judge_dimensions)
            for key, judge_dimensions in sorted(self._paired().items(), key=str)
        ]
        for scale, names in self._guessed.items():
            self.notes.append(
                f"Took the people's scale to be {scale} for {', '.join(names)}; --scale sets it."
            )

    def _paired(self) -> dict[tuple[str, str | None], list[tuple[str, str]]]:
        """Groups the (judge, dimension) pairs by the people's dimension and the wording that it must have."""
        dimensions = {dimension for _, dimension in self._judges}
        matches = {
            _one_of(judge_dimension, dimensions, "--match", "judge"): _one_of(
                human_dimension, self._people, "--match", "person"
            )
            for judge_dimension, human_dimension in self._pairing.matches.items()
        }
        wanted = {
            _one_of(name, {*dimensions, *self._people}, "--dimension", "one")
            for name in self._pairing.dimensions
        }
        if not self._judges:
            return {(name, None): [] for name in self._people if not wanted or name in wanted}
        paired: dict[tuple[str, str | None], list[tuple[str, str]]] = {}
        unrated = set()
        for (judge, dimension), rows in sorted(self._judges.items()):
            human_dimension = matches.get(dimension) or field_name(dimension, self._people)
            if self._pairing.judges and judge not in self._pairing.judges:
                continue
            if wanted and not wanted & {dimension, human_dimension}:
                continue
            if human_dimension not in self._people:
                unrated.add(dimension)
                continue
            wording = rows["wording"][0]
            applies = (
                wording
                and dimension not in matches
                and (self._people[human_dimension]["wording"] != wording).any()
            )
            paired.setdefault((human_dimension, wording if applies else None), []).append((judge, dimension))
        if self._pairing.with_unjudged and not self._pairing.judges:
            unjudged = self._people.keys() - {name for name, _ in paired}
            paired |= {(name, None): [] for name in unjudged if not wanted or name in wanted}
        if unrated:
            note = (
                f"Nobody rated {', '.join(sorted(unrated))}. People rated {', '.join(sorted(self._people))}"
            )
            note += "; to pair two names, pass --match JUDGE_DIMENSION=HUMAN_DIMENSION."
            if not paired:
                raise NothingToCompare(note)
            self.notes.append(note)
        return paired

    def _question(self, dimension: str, wording: str | None, judges: Sequence[tuple[str, str]]) -> Question:
        all_rows = self._people[dimension]
        rows = all_rows
        if wording:
            rows = rows.filter(pl.col("wording").is_null() | (pl.col("wording") == wording))
            self.dropped.append((REWORDED, all_rows.filter(pl.col("wording") != wording)["row"].to_numpy()))
        stated = _stated(self._pairing.scales, dimension) or self._ratings.scales.get((None, dimension))
        hints = (self._ratings.scales.get(key) for key in judges if key[1] == dimension)
        scale = people_scale(rows["score"].to_numpy(), stated, next(filter(None, hints), None))
        if not stated:
            self._guessed.setdefault(str(scale), []).append(dimension)
        reworded = all_rows.height - rows.height
        kept = self._on_scale(rows, scale, "people", dimension)
        rows = _merged(kept, scale)
        people = rows["rater"].unique().sort()
        item = rows["item"].to_numpy()
        person = numbered(rows["rater"])
        answers = [self._judged(judge, judge_dimension, scale) for judge, judge_dimension in judges]
        if not answers:
            no_scores = np.full(len(self._ratings.ids), np.nan)
            answers.append(
                JudgeAnswers(
                    judge=None,
                    dimension=dimension,
                    scale=scale,
                    raw=no_scores,
                    scores=no_scores,
                    held_out=no_scores,
                    asked=np.zeros(len(no_scores), bool),
                    rows=np.array([], np.intp),
                )
            )
        return Question(
            dimension=dimension,
            scale=scale,
            panel=RatingPanel(
                item=codes(item), person=person, value=rows["score"].to_numpy(), people=len(people)
            ),
            places=np.unique(item),
            people=people.to_list(),
            judges=answers,
            rows=kept["row"].to_numpy(),
            reworded=reworded,
        )

    def _judged(self, judge: str, dimension: str, people: Scale) -> JudgeAnswers:
        rows = self._judges[judge, dimension]
        stated = _stated(self._pairing.judge_scales, dimension) or self._ratings.scales.get(
            (judge, dimension)
        )
        scale = judge_scale(rows["score"].to_numpy(), stated, people)
        kept = self._on_scale(rows, scale, judge, dimension)
        rows = _merged(kept, scale)
        raw = np.full(len(self._ratings.ids), np.nan)
        raw[rows["item"].to_numpy()] = rows["score"].to_numpy()
        scores = raw
        if people.pass_fail and not np.isin(rows["score"].to_numpy(), people.ends).all():
            given = self._pairing.threshold
            threshold = (scale.low + scale.high) / 2 if given is None else given
            scores = np.where(np.isnan(raw), np.nan, np.where(raw >= threshold, people.high, people.low))
            self.notes.append(
                f"{judge} passes an item on {dimension} from {threshold:g}; --threshold sets that."
            )
        elif scale.ends != people.ends and not people.pass_fail:
            hint = "" if stated else " --judge-scale sets its scale."
            self.notes.append(
                f"{judge} scores {dimension} from {scale} and people from {people}, so only ranks can be "
                f"compared until it is calibrated.{hint}"
            )
        return JudgeAnswers(
            judge=judge,
            dimension=dimension,
            fingerprint=self._ratings.fingerprints.get((judge, dimension)),
            scale=scale,
            raw=raw,
            scores=scores,
            held_out=scores,
            same_scale=people.pass_fail or scale.ends == people.ends,
            reasons=dict(rows.select("item", "reason").drop_nulls().iter_rows()),
            asked=self._ratings.asked.get((judge, dimension), np.ones(len(raw), bool)),
            rows=kept["row"].to_numpy(),
        )

    def _on_scale(self, rows: pl.DataFrame, scale: Scale, whose: str, dimension: str) -> pl.DataFrame:
        """Returns the rows whose scores lie on the scale, and notes the others."""
        fits = pl.Series(on_scale(rows["score"].to_numpy(), scale))
        if off := rows.filter(~fits).sort("item", "rater").rows(named=True):
            self.notes.append(
                f"Left out {len(off):,} of {rows.height:,} scores by {whose} on {dimension} as off the "
                f"scale of {scale}, such as {off[0]['score']:g} for {self._ratings.ids[off[0]['item']]}."
            )
            self.dropped.append((OFF_SCALE, rows.filter(~fits)["row"].to_numpy()))
        return rows.filter(fits)


def _merged(rows: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """Averages repeats, and returns a sorted row for each item and rater."""
    merged = rows.group_by("item", "rater").agg(pl.mean("score"), pl.first("reason"))
    return merged.with_columns(pl.col("score").round(TIE_DECIMALS).clip(*scale.ends)).sort("item", "rater")


def with_calibrated(question: Question, calibrations: Sequence[Calibration], keys: pl.Series) -> Question:
    """Adds each judge's calibrated form after it, if it has one for this question."""

    def forms(judged: JudgeAnswers) -> Iterator[JudgeAnswers]:
        yield judged
        for calibration in calibrations:
            mapped = calibration.maps.get(judged.dimension)
            is_for_judge = calibration.base_fingerprint == (judged.fingerprint or judged.judge)
            if is_for_judge and mapped and mapped.human_dimension == question.dimension:
                source = calibration.source
                fingerprint = source.fingerprint if judged.fingerprint else None
                named = replace(judged, judge=source.name, fingerprint=fingerprint)
                yield calibrated(named, mapped, question, keys)

    return replace(question, judges=[form for judged in question.judges for form in forms(judged)])


def calibrated(
    judged: JudgeAnswers, mapped: DimensionMap, question: Question, keys: pl.Series
) -> JudgeAnswers:
    scores = mapped.curve(judged.raw)
    held_out = scores.copy()
    folds = np.array([mapped.fold_of_item.get(key, -1) for key in keys])
    for fold, curve in enumerate(mapped.fold_curves):
        held_out[folds == fold] = curve(judged.raw[folds == fold])
    if question.scale.pass_fail:  # the map is then a threshold, so the ranks depend on it too
        scores = held_out
    return replace(
        judged, scale=question.scale, raw=scores, scores=scores, held_out=held_out, same_scale=True
    )


def _stated(scales: Mapping[str | None, Scale], dimension: str) -> Scale | None:
    named = (scale for name, scale in scales.items() if name and field_name(name, [dimension]) == dimension)
    return next(named, scales.get(None))


def _one_of(name: str, known: Mapping[str, object] | set[str], option: str, who: str) -> str:
    if (matched := field_name(name, known)) not in known:
        raise InputError(
            f'{option}: no {who} scored "{name}"; use one of {", ".join(sorted(known)) or "none"}'
        )
    return matched
