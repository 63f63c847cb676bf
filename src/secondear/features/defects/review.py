"""The calls that a person should hear today."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from secondear.features.defects.analysis.review_queue import ReviewResult, review_queue
from secondear.records.errors import InputError
from secondear.records.planted import DEFECTS
from secondear.records.score import REVIEW, WORD_FINDINGS, Assessment, Score
from secondear.records.selection import Selection
from secondear.store import assessments
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import chosen_from
from secondear.workspace.selecting import selected

_LONGEST_NOTE = 10_000


def review(
    *,
    hours: float | None = None,
    where: Sequence[str] | str = (),
    since: str | None = None,
    until: str | None = None,
    workspace: PathLike | None = None,
) -> ReviewResult:
    """Returns the flagged calls that fit `hours` of listening, ranked by severity and grouped by cause."""
    space = Workspace(workspace)
    space.require_conversations()
    return queue_of(space, hours, space.selection(where, since, until))


def queue_of(space: Workspace, hours: float | None, selection: Selection) -> ReviewResult:
    if hours is not None and not 0 < hours < 1e6:
        raise InputError("--hours must be above 0, such as 2")
    limits = space.settings.review
    flagged = selected(space.flagged(), selection, may_be_empty=True)
    queue = review_queue(flagged, hours or limits.hours, limits.minutes_per_call)
    return replace(queue, screens=space.screen_records(), skipped_screens=list(space.routing.mostly_wrong))


def close_review(
    conversation: str,
    outcome: Literal["confirmed", "false_alarm"],
    *,
    defect: Sequence[str] | str = (),
    note: str = "",
    reviewer: str | None = None,
    workspace: PathLike | None = None,
) -> None:
    """Takes a call off the queue, and keeps a label for each defect. `defect` says what was really heard."""
    if outcome not in ("confirmed", "false_alarm"):
        raise InputError(f'"{outcome}" is no outcome; use confirmed or false_alarm')
    space = Workspace(workspace)
    scored = space.one(conversation)
    flagged = list(dict.fromkeys([*scored.alarms, *(moment.kind for moment in scored.word_findings)]))
    if defect:
        heard = chosen_from(
            [*DEFECTS, *(kind for kind in flagged if kind in WORD_FINDINGS)], defect, "--defect"
        )
    elif outcome == "confirmed":
        heard = flagged
    else:
        heard = []
    if not flagged and not heard:
        raise InputError(
            f"{scored.id} was not flagged. To record a defect that the screens missed, name it with --defect."
        )
    scores = tuple(
        Score(metric=f"heard_{kind}", value=float(kind in heard), reason=note[:_LONGEST_NOTE])
        for kind in dict.fromkeys([*flagged, *heard])
    )
    details = {"outcome": outcome, "reviewer": reviewer, "flagged": flagged}
    closed = Assessment(
        source=REVIEW, input_hash=scored.conversation.recording_hash or "", scores=scores, details=details
    )
    with space.database.writing() as db:
        assessments.add(db, [(scored.conversation.key, closed)])
