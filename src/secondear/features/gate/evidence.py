"""Freezing a gate's evidence under an id, and a person's sign-off."""

import getpass
import hashlib
import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from secondear.records.errors import InputError, NotFound
from secondear.records.gate import Approval, GateResult, Scope
from secondear.records.json_form import JsonForm
from secondear.records.result import Result
from secondear.store import ledger
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import plain_name

_GATE = JsonForm(GateResult)
_APPROVAL = JsonForm(Approval)


@dataclass(frozen=True, kw_only=True)
class ApprovalRecord(Result):
    gates: list[GateResult]  # each with its approvals, newest first
    entries: int
    head: str | None  # the last hash, which covers all before it


def freeze(space: Workspace, evidence: GateResult) -> GateResult:
    """Stores the evidence with today's date, unless it is stored already. Returns it with its id."""
    text = _dated_text(evidence)
    id = _id_of(text)
    with space.database.writing() as db:
        if all(_id_of(entry.content) != id for entry in ledger.verified(db) if entry.kind == "gate"):
            ledger.append(db, "gate", text)
    return frozen_gate(space, id)


def id_for(evidence: GateResult) -> str:
    """Returns the id that this evidence would be frozen under."""
    return _id_of(_dated_text(evidence))


def _dated_text(evidence: GateResult) -> str:
    # An id is a hash of this text, so a rule without a correction is written with no such field.
    absent = {place: {"correction"} for place, rule in enumerate(evidence.rules) if not rule.correction}
    return _GATE.write(replace(evidence, made_at=datetime.now(UTC)), exclude={"rules": absent})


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
        entries = (entry for entry in ledger.verified(db) if entry.kind == "approval")
        earlier = [replace(_APPROVAL.read(entry.content), at=approval.at) for entry in entries]
        if approval not in earlier:  # the same signature, sent again, is one signature
            ledger.append(db, "approval", _APPROVAL.write(approval))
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
    all_approvals = [_APPROVAL.read(entry.content) for entry in entries if entry.kind == "approval"]
    gates = []
    for text in (entry.content for entry in reversed(entries) if entry.kind == "gate"):
        evidence = _GATE.read(text)
        id = _id_of(text)
        signatures = [approval for approval in all_approvals if approval.gate == id]
        gates.append(
            replace(
                evidence,
                id=id,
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


def signed(evidence: GateResult, baseline: str | None, candidate: str | None, scope: Scope) -> GateResult:
    """Returns the evidence, marked as not passed unless somebody has signed it.

    Raises InputError if it is about another pair or another scope.
    """
    if (baseline and baseline != evidence.baseline) or (candidate and candidate != evidence.candidate):
        raise InputError(
            f"The evidence {evidence.id} is about {evidence.candidate} against {evidence.baseline}, "
            "not these."
        )
    if evidence.scope not in (None, scope):
        raise InputError(
            f"The scope of the evidence {evidence.id} is {evidence.scope}, but this check is for {scope}. "
            "Give the same --where, --since and --until, or run and sign a gate on this scope."
        )
    if evidence.approvals:
        return evidence
    return replace(
        evidence,
        passed=False,
        warnings=[*evidence.warnings, f'Nobody has signed it. Run "secondear approve {evidence.id}".'],
    )


def _id_of(text: str) -> str:
    """Hashes all but the date, so that a rerun gets the same id. The ledger's chain covers the date."""
    fields = json.loads(text)
    if fields.pop("made_at", None):
        text = json.dumps(fields)
    return f"g{hashlib.sha256(text.encode()).hexdigest()[:15]}"
