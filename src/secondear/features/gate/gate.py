"""Ship, hold or inconclusive; and a person's sign-off."""

import getpass
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, Unpack

from pydantic import TypeAdapter, ValidationError

from secondear.features.gate.analysis.arms import Arms
from secondear.features.gate.analysis.rules import COMPLETED, GateDecision, decide
from secondear.pipeline.observations import SelectionOptions, observe
from secondear.pipeline.rows import rows_named
from secondear.pipeline.trust import Trust
from secondear.records.errors import InputError, NotFound
from secondear.records.gate import Approval, GateResult
from secondear.records.observations import GAPS
from secondear.records.settings import GateRule
from secondear.store import audits, ledger
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, check_names, plain_name

_GATE = TypeAdapter(GateResult)
_APPROVAL = TypeAdapter(Approval)
_FOR_SIMULATED_CALLS = [GateRule(metric="response_gap_p50_s", margin=0.2), GateRule(metric="yield_rate")]


@dataclass(frozen=True, kw_only=True)
class ApprovalRecord:
    gates: list[GateResult]  # each with its approvals, newest first
    entries: int
    head: str | None  # the last hash, which covers all before it


def gate(
    *sources: PathLike | Sequence[PathLike],
    baseline: str | None = None,
    candidate: str | None = None,
    metric: Sequence[str] | str = (),
    margin: float | None = None,
    better: Literal["higher", "lower"] | None = None,
    adjust_for: Sequence[str] | str | None = None,
    require_approval: str | None = None,
    seed: int = 0,
    **picking: Unpack[SelectionOptions],
) -> GateResult:
    """Compares a candidate with a baseline, and freezes the evidence under an id.

    With `require_approval`, it compares nothing: it passes if that evidence has been signed.
    """
    check_names(picking, SelectionOptions.__annotations__)
    space = Workspace(picking.get("workspace"))
    if require_approval:
        return _signed(frozen_gate(space, require_approval), baseline, candidate)
    if not (baseline and candidate):
        raise InputError("Give --baseline and --candidate: each an agent, KEY=VALUE, or dates as FROM..TO")
    data = observe(space, as_paths(sources), picking)
    settings = space.settings
    old = rows_named(data, baseline, "--baseline", space.selection)
    new = rows_named(data, candidate, "--candidate", space.selection)
    if (old & new).any():
        raise InputError(
            f"{(old & new).sum():,} conversations belong to both the baseline and the candidate; make "
            "them distinct"
        )
    data = data.only(old | new)
    if adjust_for is None:
        held_fixed: Sequence[str] | None = settings.gate.adjust_for
    else:
        held_fixed = [name for name in as_list(adjust_for) if name != "none"]
    arms = Arms(data=data, is_candidate=new.filter(old | new), adjust_for=held_fixed, seed=seed)
    rules = _rules(settings.gate.rules, as_list(metric), margin, better, data.frame.columns)
    with space.database.reading() as db:
        ruling = GateDecision(arms, Trust(space.verdicts(), audits.newest_first(db)))
    results = [ruling.result(rule) for rule in rules]
    warnings = [*data.notes, *arms.warnings(), *ruling.pleased_but_failing()]
    warnings += [
        f"Completion fell from {result.baseline:.0%} to {result.candidate:.0%}."
        for result in results
        if result.metric == COMPLETED and (result.difference.value or 0) < 0
    ]
    if COMPLETED not in data.frame:
        warnings.append("Nothing says how these conversations ended, so the completion tripwire did not run.")
    decision, reason = decide(results)
    used = data.frame.drop(GAPS, "source", "key", strict=False).with_columns(
        arms.is_candidate.alias("is candidate")
    )
    evidence = GateResult(
        decision=decision,
        reason=reason,
        baseline=baseline,
        candidate=candidate,
        conversations=(int(old.sum()), int(new.sum())),
        rules=results,
        warnings=warnings,
        data_hash=hashlib.sha256(used.write_csv().encode()).hexdigest(),
        judges={
            result.metric: tuple(source.fingerprint for source in data.judged[result.metric].sources)
            for result in results
            if result.metric in data.judged
        },
    )
    text = _GATE.dump_json(evidence).decode()
    with space.database.writing() as db:
        if all(entry.content != text for entry in ledger.verified(db)):
            ledger.append(db, "gate", text)
    return frozen_gate(space, _id_of(text))


def approve(
    id: str, *, by: str | None = None, reason: str = "", workspace: PathLike | None = None
) -> GateResult:
    """Signs a gate's evidence. Anything but a ship needs a reason, and shows as overridden."""
    space = Workspace(workspace)
    evidence = frozen_gate(space, id)
    if evidence.decision != "ship" and not reason.strip():
        raise InputError(f'The gate said "{evidence.decision}". To override that, say why with --reason.')
    approval = Approval(
        gate=evidence.id,
        by=plain_name(by or getpass.getuser(), "--by"),
        at=datetime.now(UTC),
        reason=reason.strip(),
        overrides=evidence.decision != "ship",
    )
    with space.database.writing() as db:
        ledger.append(db, "approval", _APPROVAL.dump_json(approval).decode())
    return frozen_gate(space, id)


def approvals(*, head: str | None = None, workspace: PathLike | None = None) -> ApprovalRecord:
    """Verifies the hash chain and returns every gate. `head` is an earlier hash that must be in it."""
    with Workspace(workspace).database.reading() as db:
        entries = ledger.verified(db)
    if head and all(entry.hash != head for entry in entries):
        raise InputError(
            f"The record does not hold {head}: it was cut short or rewritten since, or this is another "
            "workspace."
        )
    signed = [_APPROVAL.validate_json(entry.content) for entry in entries if entry.kind == "approval"]
    gates = []
    for text in (entry.content for entry in reversed(entries) if entry.kind == "gate"):
        evidence = _GATE.validate_json(text)
        signatures = [approval for approval in signed if approval.gate == _id_of(text)]
        gates.append(
            replace(
                evidence,
                id=_id_of(text),
                approvals=signatures,
                overridden=any(approval.overrides for approval in signatures),
                passed=evidence.decision == "ship" or bool(signatures),
            )
        )
    return ApprovalRecord(gates=gates, entries=len(entries), head=entries[-1].hash if entries else None)


def frozen_gate(space: Workspace, id: str) -> GateResult:
    for evidence in approvals(workspace=space).gates:
        if evidence.id == id:
            return evidence
    raise NotFound(f'No gate has the id "{id[:40]}" in {space.folder}; "secondear approvals" lists them.')


def _signed(evidence: GateResult, baseline: str | None, candidate: str | None) -> GateResult:
    """Returns the evidence, marked as not passed unless somebody has signed it."""
    if (baseline and baseline != evidence.baseline) or (candidate and candidate != evidence.candidate):
        raise InputError(
            f"The evidence {evidence.id} is about {evidence.candidate} against {evidence.baseline}, "
            "not these."
        )
    if evidence.approvals:
        return evidence
    return replace(
        evidence,
        passed=False,
        warnings=[*evidence.warnings, f'Nobody has signed it. Run "secondear approve {evidence.id}".'],
    )


def _id_of(text: str) -> str:
    return f"g{hashlib.sha256(text.encode()).hexdigest()[:15]}"


def _rules(
    configured: Sequence[GateRule],
    metrics: Sequence[str],
    margin: float | None,
    better: str | None,
    columns: Sequence[str],
) -> list[GateRule]:
    usual = [GateRule(metric="reward")] if "reward" in columns else []
    if "yield_rate" in columns:
        usual += _FOR_SIMULATED_CALLS
    known = {rule.metric: rule for rule in (*usual, *configured)}
    if metrics:
        rules = [known.get(name) or GateRule(metric=name) for name in metrics]
    elif configured:
        rules = list(configured)
    else:
        rules = usual
    given = {name: value for name, value in (("margin", margin), ("better", better)) if value is not None}
    try:
        rules = [GateRule.model_validate(rule.model_dump() | given) for rule in rules]
    except ValidationError as error:
        raise InputError(f"--{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
    if COMPLETED in columns and all(rule.metric != COMPLETED for rule in rules):
        rules.append(known.get(COMPLETED) or GateRule(metric=COMPLETED))
    return rules
