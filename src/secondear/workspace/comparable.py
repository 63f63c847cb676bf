"""The versions and metrics that a form offers."""

from typing import Any

from secondear.store import comparable
from secondear.workspace.workspace import Workspace


def offered(space: Workspace) -> dict[str, Any]:
    with space.database.reading() as db:
        return {"versions": comparable.versions(db), "metrics": comparable.metric_names(db)}
