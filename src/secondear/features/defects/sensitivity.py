"""Who hears the planted defects: people, each judge, and the signal screens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from secondear.features.defects.analysis.clips import Clip, Family, Opinions, families_of
from secondear.features.defects.analysis.results import SensitivityResult
from secondear.features.defects.analysis.sensitivity import Study
from secondear.features.defects.clip_import import import_clips
from secondear.features.run.run import measure_stored
from secondear.features.validation.rating_sources import SheetOptions, parse_scales
from secondear.pipeline.observations import selection_of
from secondear.records.errors import InputError
from secondear.records.planted import HARMLESS, UNDAMAGED
from secondear.records.progress import OnProgress, quietly
from secondear.records.ratings import NOT_SELECTED, OFF_SCALE
from secondear.records.recipe import Presentation
from secondear.records.routing import DefectSensitivity
from secondear.records.row_counts import RowCounts
from secondear.records.selection import Selection
from secondear.records.spending import Confirm, spending_for
from secondear.store import assessments, conversations, defect_sensitivities, recipes
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, check_names, source_paths
from secondear.workspace.selecting import selected

_ONLY_A_SELECTION = "A selection's result changes no routing."


@dataclass(frozen=True)
class _Planted:
    families: list[Family]
    scores_read: int  # on all the planted clips and their originals
    scores_not_selected: int


def sensitivity(
    *sources: PathLike | Sequence[PathLike],
    rubric: PathLike = "voice",
    presentation: Presentation = "timeline",
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    store: bool = True,
    on_progress: OnProgress = quietly,
    **options: Unpack[SheetOptions],
) -> SensitivityResult:
    """The defect-by-dimension matrix, from planted clips and their ratings in `sources` or in the workspace.

    A `judge` that names a model first scores the workspace's clips. What the workspace's judges are shown
    to hear is stored, and decides which flagged calls go to people. With `store=False`, the workspace is only
    read, so no clip is scored either.
    """
    check_names(options, SheetOptions.__annotations__)
    space = Workspace(options.get("workspace"))
    paths = source_paths(sources)
    selection = selection_of(space, options)
    if paths:
        with Workspace.scratch(space.settings) as scratch:
            warnings, failed, sheet_rows = import_clips(scratch, paths, options, on_progress)
            failed += measure_stored(scratch, _keys(_planted(scratch, selection).families), on_progress)
            result, _ = _study(scratch, selection, options, sheet_rows)
        return replace(result, warnings=[*warnings, *result.warnings], failed=failed)
    space.require_conversations()
    models = [name for name in as_list(options.get("judge", ())) if ":" in name]
    if not store:
        if models:
            raise InputError("A model's scores have to be stored; leave out either judge or store=False.")
        return _looked_at(space, selection, options)
    families = _planted(space, selection).families
    failed = measure_stored(space, _keys(families), on_progress)
    if models:
        from secondear.pipeline.panel import JudgePanel  # the providers' libraries take seconds to import

        limits = {"concurrency": concurrency}
        spending = spending_for(space.settings.judging, limits, max_cost, False, confirm)
        panel = JudgePanel.of(space, models, as_paths([rubric]), presentation, spending)
        twice = {family.originals[0].scored.conversation.key for family in families if family.originals}
        changed = (clip for family in families for clip in (*family.damaged, *family.harmless))
        keys = [clip.scored.conversation.key for clip in changed]
        failed += panel.judge_keys([*sorted(twice), *keys], twice, on_progress).failed
    result, opinions = _study(space, selection, options)
    if selection:
        return replace(result, failed=failed, warnings=[*result.warnings, _ONLY_A_SELECTION])
    with space.database.writing() as db:
        for record in _records(result, opinions):
            defect_sensitivities.save(db, record)
    return replace(result, failed=failed, stored=True, warnings=[*result.warnings, *_untested(space, result)])


def _looked_at(space: Workspace, selection: Selection, options: SheetOptions) -> SensitivityResult:
    """Studies the scores that there are. The result counts as stored if the routing in force is the same."""
    result, opinions = _study(space, selection, options)
    if selection:
        return replace(result, warnings=[*result.warnings, _ONLY_A_SELECTION])
    in_force = space.routing.ears
    is_stored = all(in_force.get(record.fingerprint) == record for record in _records(result, opinions))
    if not is_stored:
        result.warnings.append('Calls are not routed by this result until you run "secondear sensitivity".')
    return replace(result, stored=is_stored, warnings=[*result.warnings, *_untested(space, result)])


def _planted(space: Workspace, selection: Selection) -> _Planted:
    stored = [c for page in space.pages() for c in page if {"defect", "original"} <= c.fields().keys()]
    clips = [Clip(scored) for scored in space.scored([conversation.key for conversation in stored])]
    if all(clip.defect in (UNDAMAGED, HARMLESS) for clip in clips):
        raise InputError(
            'There are no planted clips here. Make some with "secondear inject CALLS --out DIR", '
            'or give a sheet that has an "original" and a "defect" for each item.'
        )
    parents = {c.parent for c in stored if c.parent}
    names = {clip.original for clip in clips if not clip.scored.conversation.parent}
    with space.database.reading() as db:
        parents |= {key for id, key in conversations.ids_and_keys(db) if id in names}
    calls = list(map(Clip, space.scored(sorted(parents - {conversation.key for conversation in stored}))))
    undamaged = [*(clip for clip in clips if clip.defect == UNDAMAGED), *calls]
    harmless = [clip for clip in clips if clip.defect == HARMLESS]  # a control serves any selection
    damaged = [clip for clip in clips if clip.defect not in (UNDAMAGED, HARMLESS)]
    chosen = list(map(Clip, selected((clip.scored for clip in damaged), selection, with_planted=True)))
    families = families_of([*chosen, *harmless], undamaged)
    in_any_family = _score_count(families_of([*damaged, *harmless], undamaged))
    return _Planted(
        families=families,
        scores_read=sum(clip.score_count for clip in (*clips, *calls)),
        scores_not_selected=in_any_family - _score_count(families),
    )


def _clips(families: Sequence[Family]) -> list[Clip]:
    return list(dict.fromkeys(clip for family in families for clip in family.clips))


def _score_count(families: Sequence[Family]) -> int:
    return sum(clip.score_count for clip in _clips(families))


def _keys(families: Sequence[Family]) -> list[str]:
    clips = [
        clip for family in families for clip in (*family.originals[:1], *family.damaged, *family.harmless)
    ]
    return list(dict.fromkeys(clip.scored.conversation.key for clip in clips))


def _study(
    space: Workspace, selection: Selection, options: SheetOptions, sheet_rows: RowCounts | None = None
) -> tuple[SensitivityResult, Opinions]:
    """`sheet_rows` is given for a scratch workspace, all of whose scores were read for this study."""
    planted = _planted(space, selection)
    families = planted.families
    opinions = Opinions(_clips(families), parse_scales(options.get("scale", ()), "--scale"))
    study = Study(families, opinions, space.settings.sensitivity)
    result = study.result(space.settings.review.always)
    if not result.results:
        raise InputError(
            "No damaged clip has been scored together with its original. "
            'Run "secondear sensitivity" on the clips, or give it ratings of both.'
        )
    if orphans := [family.clips[0].original for family in families if not family.originals]:
        result.warnings.append(
            f'{len(orphans):,} originals are missing, such as "{orphans[0]}"; only the screens are tested '
            "on their clips."
        )
    if off_scale := opinions.left_out[OFF_SCALE]:
        result.warnings.append(f"Left out {off_scale:,} scores as off their scale; --scale sets it.")
    tried = {trial.clip for trials in result._trials.values() for trial in trials}
    if untried := result.damaged - len(tried):
        result.warnings.append(
            f"{untried:,} of the {result.damaged:,} damaged clips were neither screened nor scored together "
            "with their original, and count in no figure."
        )
    return replace(result, rows=study.row_counts(_rows_read(space, planted, sheet_rows))), opinions


def _rows_read(space: Workspace, planted: _Planted, sheet_rows: RowCounts | None) -> RowCounts:
    """Counts the scores that were read. Those of the clips to study count as used so far."""
    counts = RowCounts.all_used(planted.scores_read)
    if sheet_rows is not None:
        stored = sum(Clip(scored).score_count for scored in space.all_scored())
        counts = replace(sheet_rows, read=sheet_rows.read - sheet_rows.used + stored, used=stored)
    counts = counts.without(planted.scores_not_selected, NOT_SELECTED)
    return counts.without(counts.used - _score_count(planted.families), "of no damaged clip or original")


def _records(result: SensitivityResult, opinions: Opinions) -> Iterator[DefectSensitivity]:
    judges = {
        opinions.fingerprint(listener): listener for listener in opinions.scores if listener.kind == "judge"
    }
    for fingerprint, judge in judges.items():
        served = set()
        for clip in opinions.scores[judge]:
            for judgement in clip.scored.judgements:
                model = judgement.details.get("served_model")
                if model and judgement.source.fingerprint == fingerprint:
                    served.add(model)
        routes = [route for route in result.routing if route.judge == judge.name]
        yield DefectSensitivity(
            fingerprint=fingerprint,
            tested=tuple(route.defect for route in routes),
            heard=tuple(route.defect for route in routes if route.heard),
            served_models=tuple(sorted(served)),
        )


def _untested(space: Workspace, result: SensitivityResult) -> list[str]:
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
        sources = assessments.sources_in_use(db, ["judge"])
    tested = {cell.source for cell in result.results if cell.control == "harmless_change"}
    models = set()
    for source in sources:
        recipe = known.get(source.fingerprint)
        if recipe and "audio" in recipe.rubric.sees and source.name not in tested:
            models.add(recipe.model)
    return [
        f'To test {model} in full, run "secondear sensitivity --judge {model}".' for model in sorted(models)
    ]
