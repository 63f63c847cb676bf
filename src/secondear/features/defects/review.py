"""The calls that a person should hear today."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from secondear.features.defects.analysis.review_queue import ReviewResult, review_queue
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.planted import DEFECTS
from secondear.records.score import REVIEW, Assessment, Score
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Selection
from secondear.store import assessments
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import chosen_from
from secondear.workspace.selecting import mistake_in, selected

_LONGEST_NOTE = 10_000

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SavedReview:
    flagged: list[str]
    labels: dict[str, bool]  # whether each kind that was answered was heard
    note: str

    @property
    def version(self) -> str:
        return fingerprint(self.labels, self.note)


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
    selection = space.selection(where, since, until)
    queue = queue_of(space, hours, selection)
    if selection.conditions and not queue.waiting and (mistake := mistake_in(selection, space.all_scored())):
        log.warning("%s", mistake)
    return queue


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
    answer_review(Workspace(workspace), conversation, outcome, defect, note or None, reviewer)


def answer_review(
    space: Workspace,
    conversation: str,
    outcome: str,
    defect: Sequence[str] | str,
    note: str | None,
    reviewer: str | None,
    only: str | None = None,
    seen: str | None = None,
) -> None:
    """Answers one reason for review, or all. With no note, the earlier one stays.

    `seen` is the version of the review that the reviewer had before them.
    """
    if outcome not in ("confirmed", "false_alarm"):
        raise InputError(f'"{outcome}" is no outcome; use confirmed or false_alarm')
    scored = space.one(conversation)
    key = scored.conversation.key
    with space.database.writing() as db:
        scored = replace(scored, assessments=tuple(assessments.current(db, [key])[key]))
        saved = saved_review(scored)
        if only:
            labels = _one_label(saved, only, outcome == "confirmed")
        else:
            labels = _all_labels(scored.id, saved, outcome == "confirmed", defect)
        note = saved.note if note is None else note[:_LONGEST_NOTE]
        if (labels, note) == (saved.labels, saved.note):
            return
        _require_current(saved, seen)
        details = {
            "outcome": "confirmed" if any(labels.values()) else "false_alarm",
            "reviewer": reviewer,
            "flagged": [kind for kind in saved.flagged if kind in labels],
            "open": [kind for kind in saved.flagged if kind not in labels],
        }
        scores = tuple(
            Score(metric=f"heard_{kind}", value=float(heard), reason=note) for kind, heard in labels.items()
        )
        closed = Assessment(
            source=REVIEW, input_hash=scored.conversation.recording_hash or "", scores=scores, details=details
        )
        assessments.add(db, [(key, closed)])


def reopen_review(space: Workspace, conversation: str, seen: str | None = None) -> None:
    """Puts a call back in the queue. Its labels no longer count."""
    scored = space.one(conversation)
    key = scored.conversation.key
    with space.database.writing() as db:
        scored = replace(scored, assessments=tuple(assessments.current(db, [key])[key]))
        if scored.review:
            _require_current(saved_review(scored), seen)
            assessments.retire(db, [key], REVIEW, [0])


def saved_review(scored: ScoredConversation) -> SavedReview:
    scores = scored.review.scores if scored.review else ()
    return SavedReview(
        flagged=list(dict.fromkeys([*scored.alarms, *(moment.kind for moment in scored.word_findings)])),
        labels={score.metric.removeprefix("heard_"): bool(score.value) for score in scores},
        note=scores[0].reason if scores else "",
    )


def _require_current(saved: SavedReview, seen: str | None) -> None:
    if seen not in (None, saved.version):
        raise InputError(
            "This review was changed after you opened the page. Reload to see it, and try again."
        )


def _one_label(saved: SavedReview, kind: str, is_heard: bool) -> dict[str, bool]:
    if kind not in saved.flagged:
        raise InputError(f'This call is not flagged for "{kind[:64]}". Reload the page.')
    if saved.labels.get(kind, is_heard) != is_heard:
        raise InputError("This has been answered the other way already. Open the call to change the answer.")
    return saved.labels | {kind: is_heard}


def _all_labels(
    id: str, saved: SavedReview, is_confirmed: bool, defect: Sequence[str] | str
) -> dict[str, bool]:
    offered = list(dict.fromkeys([*DEFECTS, *saved.flagged, *saved.labels]))
    named = chosen_from(offered, defect, "--defect") if defect else []
    if not is_confirmed:
        heard = []
    elif named:
        heard = list(named)
    elif any(saved.labels.values()):  # confirming again keeps what was answered
        heard = [kind for kind in (*saved.flagged, *saved.labels) if saved.labels.get(kind, True)]
    else:
        heard = saved.flagged
    if not saved.flagged and not heard:
        raise InputError(
            f"{id} was not flagged. To record a defect that the screens missed, name it with --defect."
        )
    return {kind: kind in heard for kind in (*saved.flagged, *heard)}
