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

_GATE, _APPROVAL = TypeAdapter(GateResult), TypeAdapter(Approval)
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
    data, settings = observe(space, as_paths(sources), picking), space.settings
    old, new = (
        rows_named(data, given, option, space.selection)
        for given, option in ((baseline, "--baseline"), (candidate, "--candidate"))
    )
    if (old & new).any():
        raise InputError(
            f"{(old & new).sum():,} conversations belong to both the baseline and the candidate; make "
            "them distinct"
        )
    data = data.only(old | new)
    arms = Arms(
        data=data,
        is_candidate=new.filter(old | new),
        adjust_for=settings.gate.adjust_for
        if adjust_for is None
        else [n for n in as_list(adjust_for) if n != "none"],
        seed=seed,
    )
    rules = _rules(settings.gate.rules, as_list(metric), margin, better, data.frame.columns)
    with space.database.reading() as db:
        ruling = GateDecision(arms, Trust(space.verdicts(), audits.newest_first(db)))
    results = [ruling.result(rule) for rule in rules]
    warnings = [*data.notes, *arms.warnings(), *ruling.pleased_but_failing()]
    warnings += [
        f"Completion fell from {one.baseline:.0%} to {one.candidate:.0%}."
        for one in results
        if one.metric == COMPLETED and (one.difference.value or 0) < 0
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
            one.metric: tuple(s.fingerprint for s in data.judged[one.metric].sources)
            for one in results
            if one.metric in data.judged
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
    found = frozen_gate(space, id)
    if found.decision != "ship" and not reason.strip():
        raise InputError(f'The gate said "{found.decision}". To override that, say why with --reason.')
    approval = Approval(
        gate=found.id,
        by=plain_name(by or getpass.getuser(), "--by"),
        at=datetime.now(UTC),
        reason=reason.strip(),
        overrides=found.decision != "ship",
    )
    with space.database.writing() as db:
        ledger.append(db, "approval", _APPROVAL.dump_json(approval).decode())
    return frozen_gate(space, id)


def approvals(*, head: str | None = None, workspace: PathLike | None = None) -> ApprovalRecord:
    """Verifies the chain and gives all of it. `head` is a hash noted earlier, which must still be in it."""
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
        found, own = _GATE.validate_json(text), [one for one in signed if one.gate == _id_of(text)]
        gates.append(
            replace(
                found,
                id=_id_of(text),
                approvals=own,
                overridden=any(one.overrides for one in own),
                passed=found.decision == "ship" or bool(own),
            )
        )
    return ApprovalRecord(gates=gates, entries=len(entries), head=entries[-1].hash if entries else None)


def frozen_gate(space: Workspace, id: str) -> GateResult:
    if found := next((one for one in approvals(workspace=space).gates if one.id == id), None):
        return found
    raise NotFound(f'No gate has the id "{id[:40]}" in {space.folder}; "secondear approvals" lists them.')


def _signed(found: GateResult, baseline: str | None, candidate: str | None) -> GateResult:
    if (baseline or found.baseline, candidate or found.candidate) != (found.baseline, found.candidate):
        raise InputError(
            f"The evidence {found.id} is about {found.candidate} against {found.baseline}, not these."
        )
    if found.approvals:
        return found
    return replace(
        found,
        passed=False,
        warnings=[*found.warnings, f'Nobody has signed it. Run "secondear approve {found.id}".'],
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
    names = metrics or (() if configured else [rule.metric for rule in usual])
    rules = [known.get(name) or GateRule(metric=name) for name in names] or list(configured)
    given = {name: value for name, value in (("margin", margin), ("better", better)) if value is not None}
    try:
        rules = [GateRule.model_validate(rule.model_dump() | given) for rule in rules]
    except ValidationError as error:
        raise InputError(f"--{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
    if COMPLETED in columns and all(rule.metric != COMPLETED for rule in rules):
        rules.append(known.get(COMPLETED) or GateRule(metric=COMPLETED))
    return rules
