"""The calls that a person should hear today."""

from collections.abc import Sequence
from dataclasses import replace

from secondear.analysis.review_queue import ReviewResult, review_queue
from secondear.records.errors import InputError
from secondear.records.selection import Selection
from secondear.workflows.selecting import selected
from secondear.workflows.workspace import PathLike, Workspace


def review(
    *,
    hours: float | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
) -> ReviewResult:
    """The flagged calls that fit `hours` of listening, ranked by severity and grouped by cause."""
    space = Workspace(workspace)
    space.require_conversations()
    return queue_of(space, hours, space.selection(where, since, until))


def queue_of(space: Workspace, hours: float | None, selection: Selection) -> ReviewResult:
    if hours is not None and not 0 < hours < 1e6:
        raise InputError("--hours must be above 0, such as 2")
    limits = space.settings.review
    found = selected(space.flagged(), selection, may_be_empty=True)
    queue = review_queue(found, hours or limits.hours, limits.minutes_per_call)
    return replace(queue, screens=space.screen_records(), skipped_screens=list(space.routing.mostly_wrong))
