"""Reading from the workspace the verdicts and audits that trust rests on."""

from secondear.pipeline.trust import Trust
from secondear.records.audit import Audit
from secondear.records.selection import Selection
from secondear.store import audits
from secondear.workspace import Workspace


def stored_trust(space: Workspace, selection: Selection) -> Trust:
    """Returns the current evidence that covers the conversations in `selection`."""
    with space.database.reading() as db:
        stored = audits.newest_first(db)
    current: list[Audit] = []
    for audit in stored:
        if audit.covers(selection) and not any(_takes_over(later, audit) for later in current):
            current.append(audit)
    bases = {mapped.source.fingerprint: mapped.base_fingerprint for mapped in space.calibrations}
    return Trust(space.verdicts(), current, bases)


def _takes_over(later: Audit, earlier: Audit) -> bool:
    """An audit replaces an earlier one of the same judge, unless it looked at less."""
    is_same_judge = (later.fingerprint, later.dimension) == (earlier.fingerprint, earlier.dimension)
    return is_same_judge and later.covers(earlier.selection)
