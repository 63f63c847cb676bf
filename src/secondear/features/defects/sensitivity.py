"""Who hears the planted defects: people, each judge, and the signal screens."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from secondear.features.defects.analysis.clips import Clip, Family, Opinions, families_of
from secondear.features.defects.analysis.sensitivity import SensitivityResult, Study
from secondear.features.importing.import_ratings import RatingsImport
from secondear.features.run.run import measure_stored
from secondear.features.validation.rating_sources import SheetOptions, parse_scales, selection_of
from secondear.formats.files import find_files
from secondear.formats.manifest import manifest_rows
from secondear.formats.ratings import is_ratings_sheet
from secondear.formats.tables import TableOptions
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Conversation, Failure
from secondear.records.errors import InputError
from secondear.records.planted import UNDAMAGED
from secondear.records.progress import OnProgress, quietly
from secondear.records.recipe import Presentation
from secondear.records.routing import DefectSensitivity
from secondear.records.selection import Selection
from secondear.records.spending import Confirm, spending_for
from secondear.store import assessments, conversations, defect_sensitivities, recipes
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, check_names
from secondear.workspace.selecting import selected

_OF_A_CLIP = ("original", "original_hash", "defect", "severity", "start_s", "end_s")


def sensitivity(
    *sources: PathLike | Sequence[PathLike],
    rubric: PathLike = "voice",
    presentation: Presentation = "timeline",
    concurrency: int | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    on_progress: OnProgress = quietly,
    **options: Unpack[SheetOptions],
) -> SensitivityResult:
    """The defect-by-dimension matrix, from planted clips and their ratings in `sources` or in the workspace.

    A `judge` that names a model first scores the workspace's clips. What the workspace's judges are shown
    to hear is stored, and decides which flagged calls go to people.
    """
    check_names(options, SheetOptions.__annotations__)
    space = Workspace(options.get("workspace"))
    paths = as_paths(sources)
    selection = selection_of(space, options)
    if paths:
        with Workspace.scratch(space.settings) as scratch:
            warnings, failed = _bring_in(scratch, paths, options, on_progress)
            failed += measure_stored(scratch, _keys(_families(scratch, selection)), on_progress)
            result, _ = _study(scratch, selection, options)
        return replace(result, warnings=[*warnings, *result.warnings], failed=failed)
    space.require_conversations()
    families = _families(space, selection)
    failed = measure_stored(space, _keys(families), on_progress)
    if models := [name for name in as_list(options.get("judge", ())) if ":" in name]:
        from secondear.pipeline.panel import JudgePanel  # the providers' libraries take seconds to import

        limits = {"concurrency": concurrency}
        spending = spending_for(space.settings.judging, limits, max_cost, False, confirm)
        panel = JudgePanel.of(space, models, as_paths([rubric]), presentation, spending)
        twice = {family.originals[0].scored.conversation.key for family in families if family.originals}
        keys = [clip.scored.conversation.key for family in families for clip in family.damaged]
        failed += panel.judge_keys([*sorted(twice), *keys], twice, on_progress).failed
    result, opinions = _study(space, selection, options)
    if selection:
        return replace(
            result, failed=failed, warnings=[*result.warnings, "A selection's result changes no routing."]
        )
    _store(space, result, opinions)
    return replace(result, failed=failed, stored=True, warnings=[*result.warnings, *_untested(space, result)])


def _families(space: Workspace, selection: Selection) -> list[Family]:
    stored = [c for page in space.pages() for c in page if {"defect", "original"} <= c.fields().keys()]
    clips = [Clip(scored) for scored in space.scored([conversation.key for conversation in stored])]
    if not (damaged := [clip.scored for clip in clips if clip.defect != UNDAMAGED]):
        raise InputError(
            'There are no planted clips here. Make some with "secondear inject CALLS --out DIR", '
            'or give a sheet that has an "original" and a "defect" for each item.'
        )
    parents = {c.parent for c in stored if c.parent}
    names = {clip.original for clip in clips if not clip.scored.conversation.parent}
    with space.database.reading() as db:
        parents |= {key for id, key in conversations.ids_and_keys(db) if id in names}
    calls = map(Clip, space.scored(sorted(parents - {conversation.key for conversation in stored})))
    undamaged = [*(clip for clip in clips if clip.defect == UNDAMAGED), *calls]
    return families_of(map(Clip, selected(damaged, selection, with_planted=True)), undamaged)


def _keys(families: Sequence[Family]) -> list[str]:
    clips = [clip for family in families for clip in (*family.originals[:1], *family.damaged)]
    return list(dict.fromkeys(clip.scored.conversation.key for clip in clips))


def _study(
    space: Workspace, selection: Selection, options: SheetOptions
) -> tuple[SensitivityResult, Opinions]:
    families = _families(space, selection)
    clips = list(dict.fromkeys(clip for family in families for clip in (*family.originals, *family.damaged)))
    opinions = Opinions(clips, parse_scales(options.get("scale", ()), "--scale"))
    result = Study(families, opinions, space.settings.sensitivity).result(space.settings.review.always)
    if not result.results:
        raise InputError(
            "No damaged clip has been scored together with its original. Give the clips, or ratings of both."
        )
    if orphans := [family.damaged[0].original for family in families if not family.originals]:
        result.warnings.append(
            f'{len(orphans):,} originals are missing, such as "{orphans[0]}"; only the screens are tested '
            "on their clips."
        )
    if opinions.off_scale:
        result.warnings.append(f"Left out {opinions.off_scale:,} scores as off their scale; --scale sets it.")
    return result, opinions


def _bring_in(
    scratch: Workspace, paths: Sequence[str], options: SheetOptions, on_progress: OnProgress
) -> tuple[list[str], list[Failure]]:
    """Imports the clips, manifests and ratings in `paths`. Returns the warnings and failures."""
    files = find_files(paths)
    table_options = options.get("table_options") or TableOptions()
    named = {file.uri for file in files if file.named}
    failed: list[Failure] = []
    if recordings := [file.uri for file in files if file.kind == "audio"]:
        pipeline = Pipeline.of(scratch, ScoringOptions(hears_audio=False), on_progress)
        incoming = Sources(recordings, scratch.settings, table_options).incoming(scratch, Selection())
        failed = pipeline.take(incoming, Selection()).failed
    sheets = {
        file.uri: manifest_rows(file.uri, table_options)
        for file in files
        if file.kind == "table" or (file.named and file.kind != "audio")
    }
    _tag(scratch, [row for rows in sheets.values() for row in rows or ()])
    ratings = [
        uri
        for uri, rows in sheets.items()
        if rows is None and (uri in named or is_ratings_sheet(uri, table_options))
    ]
    if not ratings:
        return [], failed
    unselected = options | {"where": (), "since": None, "until": None}
    imported = RatingsImport(scratch, ratings, None, unselected, attributes=_OF_A_CLIP).store()
    return imported["warnings"], failed


def _tag(space: Workspace, rows: Sequence[dict[str, Any]]) -> None:
    with space.database.writing() as db:
        keys = dict(conversations.ids_and_keys(db))
        for row in rows:
            key = keys.get(row["item"]) or keys.get(row["item"].rpartition(".")[0])
            known = conversations.with_keys(db, [key])[key] if key else Conversation.awaited(row["item"])
            tags = {"defect": UNDAMAGED} | {name: row[name] for name in _OF_A_CLIP if row[name] is not None}
            conversations.save(db, [replace(known, tags=tags, origin="planted")])


def _store(space: Workspace, result: SensitivityResult, opinions: Opinions) -> None:
    judges = {
        opinions.fingerprint(listener): listener for listener in opinions.scores if listener.kind == "judge"
    }
    with space.database.writing() as db:
        for fingerprint, judge in judges.items():
            served = set()
            for clip in opinions.scores[judge]:
                for judgement in clip.scored.judgements:
                    model = judgement.details.get("served_model")
                    if model and judgement.source.fingerprint == fingerprint:
                        served.add(model)
            routes = [route for route in result.routing if route.judge == judge.name]
            tested = tuple(route.defect for route in routes)
            heard = tuple(route.defect for route in routes if route.heard)
            defect_sensitivities.save(
                db,
                DefectSensitivity(
                    fingerprint=fingerprint, tested=tested, heard=heard, served_models=tuple(sorted(served))
                ),
            )


def _untested(space: Workspace, result: SensitivityResult) -> list[str]:
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
        sources = assessments.sources_in_use(db, ["judge"])
    tested = {cell.source for cell in result.results if cell.hears is not None}
    models = set()
    for source in sources:
        recipe = known.get(source.fingerprint)
        if recipe and "audio" in recipe.rubric.sees and source.name not in tested:
            models.add(recipe.model)
    return [
        f'To test {model} in full, run "secondear sensitivity --judge {model}".' for model in sorted(models)
    ]
