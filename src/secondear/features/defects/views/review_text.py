"""The review queue in words."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.defects.analysis.review_queue import QueueItem, ReviewResult
from secondear.render import numbers, wording
from secondear.render.terminal import table, text


def review_summary(result: ReviewResult) -> Iterator[RenderableType]:
    yield text(review_headline(result), "bold")
    for group in result.groups:
        rows = table(
            f"{wording.fault_name(group.cause)}: {len(group.items):,} of {group.waiting:,}", "", "", ""
        )
        for item in group.items:
            at = wording.moment_place(item.moment) if item.moment else ""
            rows.add_row(text(item.id), wording.severity_word(item.severity), at, text(complaint(item)))
        yield ""
        yield rows
    if result.screens:
        yield ""
        yield text("What reviewers made of each screen", "bold")
        yield from map(text, screen_lines(result))


def screen_lines(result: ReviewResult) -> Iterator[str]:
    for record in result.screens:
        interval = numbers.interval(record.confirmed_share, "share")
        name = wording.fault_name(record.screen)
        line = f"{name}: confirmed {record.confirmed:,} of {record.reviewed:,} ({interval})."
        if record.screen in result.skipped_screens:
            line += " It is mostly wrong on your calls, so it no longer sends any to review."
        yield line


def review_headline(result: ReviewResult) -> str:
    if not result.waiting:
        return "No call is waiting for review."
    waiting = f"{numbers.counted(result.waiting, 'call is', 'calls are')} waiting for review."
    if len(result.items) == result.waiting:
        return waiting
    return f"{waiting} The worst {len(result.items):,} fit in {result.hours:g} h."


def complaint(item: QueueItem) -> str:
    if item.moment:
        return wording.sentence(item.moment)
    if item.cause == "suspect_offset":
        return "One speaker's channel is shifted against the times in the call's log."
    return "The recording's length is not the stated one."
