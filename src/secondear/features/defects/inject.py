"""Damaged copies of real calls."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Literal, cast

from secondear.features.defects.planting import Order, plant
from secondear.features.run.run import stored_conversations
from secondear.formats.manifest import MANIFEST, read_manifest, write_manifest
from secondear.formats.tables import TableOptions
from secondear.pipeline.identities import Identities
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.pipeline.run_result import RunConversations
from secondear.pipeline.sampling import in_drawn_order
from secondear.pipeline.sources import Sources
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.planted import DEFECTS, SEVERITIES, PlantedClip, Severity, original_hash
from secondear.records.progress import OnProgress, Progress, quietly
from secondear.records.result import Result
from secondear.records.settings import AgentChannel
from secondear.runtime.processes import ProcessExecutor
from secondear.store import conversations
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import chosen_from, source_paths


@dataclass(kw_only=True)
class InjectResult(Result):
    manifest: Path
    originals: int = 0  # each has an undamaged copy too
    damaged: int = 0
    warnings: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def inject(
    *sources: PathLike | Sequence[PathLike],
    out: PathLike,
    defect: Sequence[str] | str = (),
    severity: Sequence[str] | str = (),
    calls: int = 30,
    role: Literal["agent", "caller"] = "agent",
    seed: int = 0,
    replay: PathLike | None = None,
    agent_channel: AgentChannel | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
    table_options: TableOptions | None = None,
    on_progress: OnProgress = quietly,
) -> InjectResult:
    """Plants each defect at each severity in up to `calls` of the calls, and adds the clips to the workspace.

    With `replay`, it makes that manifest's clips again instead.
    """
    severities = cast(list[Severity], chosen_from(SEVERITIES, severity, "--severity"))
    wanted = list(product(chosen_from(DEFECTS, defect, "--defect"), severities))
    if calls < 1 or role not in ("agent", "caller"):
        raise InputError("--calls must be 1 or more, and --role agent or caller")
    folder = Path(out).expanduser().absolute()
    options = table_options or TableOptions()
    replayed = read_manifest(os.fspath(replay), options) if replay else None
    result = InjectResult(manifest=folder / MANIFEST)
    earlier = read_manifest(str(result.manifest), TableOptions()) if result.manifest.exists() else []
    space = Workspace(workspace)
    paths = source_paths(sources)
    selection = space.selection(where, since, until)
    inputs = Sources(paths, space.settings.with_agent_channel(agent_channel), options)
    incoming = inputs.incoming(space, selection) if paths else stored_conversations(space, False, selection)
    pipeline = Pipeline.of(space, ScoringOptions(), on_progress)
    run = pipeline.start_run()
    result.failed = pipeline.take(incoming, selection, run).failed
    measured = RunConversations(
        workspace=space, run=run, sources=[scorer.source.fingerprint for scorer in pipeline.scoring.scorers]
    )
    if replayed is None:
        keys = _drawn(measured, calls, seed, result.warnings)
        originals = measured.with_keys(keys)
        orders = [
            Order(original=original, folder=folder, wanted=wanted, role=role, seed=seed)
            for original in originals
        ]
    else:
        orders = list(_replays(replayed, measured, folder, result.failed))
    if not orders and not result.failed:
        raise InputError("None of these is a recording of a real call; defects can be planted only in those.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; choose another --out") from error
    clips = {clip.item: clip for clip in earlier}
    try:
        with ProcessExecutor(most_items=len(orders)) as executor:
            for done, (order, planted) in enumerate(executor.map(plant, orders), 1):
                on_progress(Progress("Planting", done, len(orders)))
                if isinstance(planted, Exception):
                    result.failed.append(
                        Failure(source=order.original.conversation.source, error=str(planted))
                    )
                    continue
                clips |= {clip.item: clip for clip, _ in planted}
                records = [new for new, _ in Identities(space).resolve([record for _, record in planted])]
                with space.database.writing() as db:
                    conversations.save(db, records)
                result.originals += 1
                result.damaged += sum(bool(clip.recipe) for clip, _ in planted)
    finally:
        if clips:
            write_manifest(clips.values(), result.manifest)
    return result


def _drawn(measured: RunConversations, most: int, seed: int, warnings: list[str]) -> list[str]:
    real = (
        scored
        for scored in measured
        if scored.conversation.tracks and scored.conversation.origin != "planted"
    )
    distinct = {scored.conversation.recording_hash: scored.conversation for scored in real}
    if len(distinct) > most:
        warnings.append(f"Drew {most:,} of the {len(distinct):,} calls; --calls takes more.")
    return in_drawn_order(distinct.values(), seed)[:most]


def _replays(
    clips: Sequence[PlantedClip], measured: RunConversations, folder: Path, failed: list[Failure]
) -> Iterator[Order]:
    by_original: dict[str, list[PlantedClip]] = {}
    for clip in clips:
        by_original.setdefault(clip.original_hash, []).append(clip)
    for scored in measured:
        if replayed := by_original.pop(original_hash(scored.conversation), None):
            yield Order(original=scored, folder=folder, replayed=replayed)
    missing = "no recording has its sound and channel map; give the original file"
    failed += [Failure(source=unmatched[0].original, error=missing) for unmatched in by_original.values()]
