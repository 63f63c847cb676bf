"""Does a signal's choice of agent match real task success?"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Unpack

from secondear.features.audit.analysis.audit import Auditor, rewarded
from secondear.features.audit.analysis.findings import AuditResult
from secondear.pipeline.observations import SelectionOptions, observe, selection_of
from secondear.pipeline.repeats import without_repeats
from secondear.pipeline.trust import audit_context
from secondear.records.audit import Audit
from secondear.records.observations import Observations
from secondear.records.ratings import Scale
from secondear.records.selection import Selection
from secondear.store import audits
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, check_names, source_paths


def audit(
    *sources: PathLike | Sequence[PathLike],
    signal: Sequence[str] | str = (),
    satisfied_at: float | None = None,
    scale: str | None = None,
    judge_family: Sequence[str] | str = (),
    seed: int = 0,
    store: bool = True,
    **picking: Unpack[SelectionOptions],
) -> AuditResult:
    """Tests each signal's ranking and construct validity.

    Audits of the workspace's judges are stored, unless `store` is false. One that is made on a selection
    holds only for gates within that selection.
    """
    check_names(picking, SelectionOptions.__annotations__)
    space = Workspace(picking.get("workspace"))
    paths = source_paths(sources)
    data, _ = without_repeats(observe(space, paths, picking))
    data, warnings = rewarded(data)
    families = {}
    for given in as_list(judge_family):
        name, _, family = given.rpartition("=")
        column = data.name(name, "--judge-family") if name else ""  # "" stands for every signal
        families[column] = family
    auditor = Auditor(
        data=data,
        satisfied_at=satisfied_at,
        scale=Scale.parse(scale, "--scale") if scale else None,
        judge_families=families,
        seed=seed,
    )
    result = auditor.audit(as_list(signal))
    stored = False
    notes: list[str] = []
    if store and not paths:
        stored, notes = _store(space, data, result, selection_of(space, picking))
    elif data.judged and not paths:
        notes = ['Nothing is stored by looking. Gates heed the audit that "secondear audit" last stored.']
    return replace(result, stored=stored, warnings=[*data.notes, *warnings, *notes, *result.warnings])


def _store(
    space: Workspace, data: Observations, result: AuditResult, selection: Selection
) -> tuple[bool, list[str]]:
    """Stores the judges' audits. Returns whether there were any, and the warnings."""
    with space.database.reading() as db:
        latest = {
            (earlier.judge, earlier.dimension): earlier
            for earlier in reversed(audits.newest_first(db))
            if earlier.covers(selection)
        }
    new_audits = []
    warnings = []
    for audited in result.signals:
        if audited.signal not in data.judged:
            continue
        judged = data.judged[audited.signal]
        context = audit_context(data, audited.signal)
        judge = judged.sources[0]
        if (old := latest.get((judge.name, judged.dimension))) and (why := old.outdated_by(*context)):
            warnings.append(f"The audit of {old.made_at:%Y-%m-%d} had lapsed: {why}.")
        if len(judged.sources) > 1:
            warnings.append(
                f"{audited.signal} mixes scores from before and after a change of the judge, so its "
                "audit is not stored."
            )
            continue
        new_audits.append(
            Audit(
                judge=judge.name,
                fingerprint=judge.fingerprint,
                dimension=judged.dimension,
                served_models=context.served_models,
                simulators=context.simulators,
                pool=tuple(sorted({name for names in context.agents for name in names})),
                resolution=audited.resolution,
                made_at=datetime.now(UTC),
                ranking_validity=audited.ranking_validity,
                construct_validity=audited.construct_validity,
                selection=selection,
            )
        )
    if new_audits and selection:
        warnings.append(
            "This audit holds only for gates within the same selection, and replaces no wider one."
        )
    with space.database.writing() as db:
        audits.add(db, new_audits)
    return bool(new_audits), warnings
