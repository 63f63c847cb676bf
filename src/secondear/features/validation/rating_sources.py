"""What `validate`, `calibrate` and `estimate` work on: ratings from files or from the workspace."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Unpack

import polars as pl

from secondear.features.validation.analysis.category_questions import CategoryQuestions
from secondear.features.validation.analysis.questions import NothingToCompare, Pairing, Question, Questions
from secondear.features.validation.analysis.row_ledger import RowLedger
from secondear.features.validation.inclusion import with_designs
from secondear.features.validation.stored_ratings import stored_ratings
from secondear.formats.files import find_files
from secondear.formats.ratings import SheetHints, read_ratings
from secondear.formats.tables import TableOptions, normal_name
from secondear.pipeline.observations import SelectionOptions, selection_of
from secondear.records.calibration import CALIBRATED
from secondear.records.errors import InputError
from secondear.records.ratings import Ratings, Scale
from secondear.records.score import SourceKind
from secondear.records.selection import Selection, field_name
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_pairs, check_names, source_paths


class SheetOptions(SelectionOptions, total=False):
    judge: Sequence[str] | str
    scale: Sequence[str] | str
    judge_scale: Sequence[str] | str
    column: Sequence[str] | str
    wide: Literal["raters", "dimensions", "items"] | None


class RatingOptions(SheetOptions, total=False):
    match: Mapping[str, str] | Sequence[str] | str
    dimension: Sequence[str] | str
    without_rater: Sequence[str] | str
    threshold: float | None


@dataclass(frozen=True, kw_only=True)
class Rated:
    workspace: Workspace
    ratings: Ratings
    questions: list[Question]
    categories: CategoryQuestions
    ledger: RowLedger
    notes: list[str]
    selection: Selection
    from_workspace: bool
    served_models: Mapping[str, Counter[str]] = field(default_factory=dict)


def load(
    sources: Sequence[PathLike | Sequence[PathLike]],
    attributes: Sequence[str] = (),
    with_unrated: bool = False,
    people: tuple[SourceKind, ...] = ("person",),
    with_unjudged: bool = False,
    **options: Unpack[RatingOptions],
) -> Rated:
    """Reads the ratings and sorts them into questions. `attributes` are columns that hold no scores."""
    check_names(options, RatingOptions.__annotations__)
    space = Workspace(options.get("workspace"))
    paths = source_paths(sources)
    selection = selection_of(space, options)
    judges = [name.removesuffix(CALIBRATED) for name in as_list(options.get("judge", ()))]
    matches = as_pairs(options.get("match", ()), "--match", "JUDGE_DIMENSION=HUMAN_DIMENSION")
    served = {}
    if paths:
        ratings = read_sheets(sheet_files(paths), space, selection, attributes, options | {"judge": judges})
    else:
        stored = stored_ratings(space, selection, with_unrated, people)
        ratings = with_designs(space, stored.ratings) if with_unrated else stored.ratings
        served = stored.served_models
        matches = _remembered_matches(space, ratings) | matches
    ratings = _without(ratings, as_list(options.get("without_rater", ())))
    judges = [name for given in judges for name in _raters_named(given, ratings, "--judge")]
    ratings = replace(
        ratings, rows=ratings.rows.with_columns(pl.col("is_judge") | pl.col("rater").is_in(judges))
    )
    pairing = Pairing(
        judges=judges,
        dimensions=as_list(options.get("dimension", ())),
        matches=matches,
        scales=parse_scales(options.get("scale", ()), "--scale"),
        judge_scales=parse_scales(options.get("judge_scale", ()), "--judge-scale"),
        threshold=options.get("threshold"),
        with_unjudged=with_unjudged and not paths,
    )
    is_category = pl.col("category").is_not_null()
    categories = CategoryQuestions(replace(ratings, rows=ratings.rows.filter(is_category)), pairing)
    scores = replace(ratings, rows=ratings.rows.filter(~is_category))
    questions = _questions(scores, pairing, categories)
    compared = questions.all if questions else []
    return Rated(
        workspace=space,
        ratings=scores,
        questions=compared,
        categories=categories,
        ledger=RowLedger(scores, compared, questions.dropped if questions else []),
        notes=[*ratings.notes, *(questions.notes if questions else ()), *categories.notes],
        selection=selection,
        from_workspace=not paths,
        served_models=served,
    )


def _questions(scores: Ratings, pairing: Pairing, categories: CategoryQuestions) -> Questions | None:
    """Returns the questions that have a scale, or None where only categories are to be compared."""
    if not categories.all:
        if categories.notes and scores.rows.is_empty():
            raise InputError(
                f"{categories.notes[0]} To pair two names, pass --match JUDGE_DIMENSION=HUMAN_DIMENSION."
            )
        return Questions(scores, pairing)
    known = categories.dimensions
    dimensions = [name for name in pairing.dimensions if field_name(name, known) not in known]
    matches = {name: other for name, other in pairing.matches.items() if field_name(name, known) not in known}
    if pairing.dimensions and not dimensions:
        return None
    try:
        return Questions(scores, replace(pairing, dimensions=dimensions, matches=matches))
    except NothingToCompare:
        if dimensions:
            raise InputError(f"--dimension: {', '.join(dimensions)} has no ratings to compare.") from None
        return None


def scales_only(rated: Rated, why: str) -> Rated:
    """Notes `why` categories are left out of work that needs numbers, or refuses if that leaves nothing."""
    names = sorted({question.dimension for question in rated.categories.all})
    if not names:
        return rated
    note = f"The answers on {', '.join(names)} are categories, {why}"
    if not rated.questions:
        raise InputError(note)
    return replace(rated, notes=[*rated.notes, note])


def cluster_of(ratings: Ratings, given: str | None) -> str | None:
    """Returns the attribute by which a verdict resamples. Planted clips of one call are not independent."""
    if not given and {"original", "defect"} <= ratings.attributes.keys():
        return "original"
    return given


def sheet_files(paths: Sequence[str]) -> list[str]:
    files = [file for file in find_files(paths) if file.kind != "audio"]
    if sheets := [file.uri for file in files if file.named or file.kind != "other"]:
        return sheets
    raise InputError(
        f"No sheet of ratings in {', '.join(paths)}. Give CSV, TSV, xlsx, Parquet or JSON Lines."
    )


def read_sheets(
    files: Sequence[str],
    space: Workspace,
    selection: Selection,
    attributes: Sequence[str],
    options: SheetOptions,
    categories: Sequence[str] = (),
) -> Ratings:
    hints = SheetHints.parse(
        judges=as_list(options.get("judge", ())),
        attributes=[*attributes, *(condition.key for condition in selection.conditions)],
        columns=as_list(options.get("column", ())),
        wide=options.get("wide"),
    )
    hints = replace(hints, categories=categories)
    return read_ratings(
        files, hints, options.get("table_options") or TableOptions(), selection, space.settings.zone
    )


def parse_scales(given: Sequence[str] | str, option: str) -> dict[str | None, Scale]:
    """Parses scales given as DIMENSION=LOW-HIGH, or as LOW-HIGH for every dimension (the key None)."""
    parts = (text.rpartition("=") for text in as_list(given))
    return {name.strip() or None: Scale.parse(scale, option) for name, _, scale in parts}


def _remembered_matches(space: Workspace, ratings: Ratings) -> dict[str, str]:
    rated = set(ratings.rows.filter(is_judge=False)["dimension"])
    judged = set(ratings.rows.filter(is_judge=True)["dimension"])
    pairs = [(name, m.human_dimension) for c in space.calibrations for name, m in c.maps.items()]
    pairs += [
        (verdict.dimension, verdict.human_dimension) for verdict in reversed(space.verdicts().newest_first)
    ]
    return {name: other for name, other in pairs if name in judged - rated and other in rated}


def _without(ratings: Ratings, raters: Sequence[str]) -> Ratings:
    names = [name for given in raters for name in _raters_named(given, ratings, "--without-rater")]
    return ratings.without(pl.col("rater").is_in(names), "named by --without-rater")


def _raters_named(given: str, ratings: Ratings, option: str) -> list[str]:
    """Returns the raters that `given` names. A model's name stands for that model on any rubric."""
    known = ratings.rows["rater"].unique().sort().to_list()
    for spelling in (str, normal_name, lambda name: name.rpartition("/")[0] or name):
        if matching := [name for name in known if spelling(name) in (given, normal_name(given))]:
            return matching
    raise InputError(f'{option}: "{given}" gave no scores; use one of {", ".join(known[:40])}')
