"""Joins the steps of one conversation into its turns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from secondear.formats.stage_times import on_replies
from secondear.formats.traces.history import History
from secondear.formats.traces.steps import Step
from secondear.formats.traces.waits import TurnNumbers, waits_by_turn
from secondear.records.conversation import Role, Turn


def turns_of(steps: Sequence[Step]) -> list[Turn]:
    """Joins steps into turns. Speech spans, where a side has them, stand in for the model's text."""
    innermost = _without_outer_spans(steps)
    heard = {turn.role for step in innermost if step.kind == "speech" for turn in step.said}
    turns, numbers = _as_spoken(innermost, heard) if heard else _as_written(innermost)
    turns = on_replies(turns, waits_by_turn(steps, numbers))
    return sorted(turns, key=lambda turn: turn.role != "system")


def has_words(turns: Sequence[Turn]) -> bool:
    return any(turn.role in ("caller", "agent") and turn.text for turn in turns)


def unread_spans(steps: Sequence[Step]) -> int:
    """Counts the spans that the turns rest on, and whose content was not wholly understood."""
    return len({step.key for step in _without_outer_spans(steps) if step.unread})


def warnings_of(steps: Sequence[Step]) -> tuple[str, ...]:
    warnings = []
    if count := unread_spans(steps):
        warnings.append(
            f"In {count:,} of its spans, some content was not understood. That is left out of its turns."
        )
    if _unconfirmed_reply(steps):
        warnings.append("No speech span holds the agent's last reply, so it may not have been spoken.")
    return tuple(warnings)


def _without_outer_spans(steps: Sequence[Step]) -> list[Step]:
    """Drops the spans around model calls, which repeat them. The outermost supplies a side that they lack."""
    by_trace: dict[str, list[int]] = defaultdict(list)
    for place, step in enumerate(steps):
        by_trace[step.trace].append(place)
    before: dict[int, Step] = {}
    after: dict[int, Step] = {}
    for places in by_trace.values():
        in_trace = [steps[place] for place in places]
        inner = [step for step in in_trace if step.kind in ("model", "speech")]
        outer = [step for step in in_trace if step.kind == "other"]
        unread = [step for step in outer if step.unread]
        asking = [step for step in outer if step.shown] or unread
        replying = [step for step in outer if step.said] or unread
        has_caller = any(turn.role == "caller" for step in inner for turn in (*step.shown, *step.said))
        if asking and not has_caller:
            before[places[0]] = replace(asking[0], said=())
        if replying and not any(step.said for step in inner):
            after[places[-1]] = replace(replying[0], shown=())
    kept = []
    for place, step in enumerate(steps):
        if place in before:
            kept.append(before[place])
        if step.kind != "other":
            kept.append(step)
        if place in after:
            kept.append(after[place])
    return kept


def _as_written(steps: Sequence[Step]) -> tuple[list[Turn], TurnNumbers]:
    """Takes all the turns from the model calls and tools."""
    history = History()
    numbers: TurnNumbers = {}
    for step in steps:
        history.add_input(step)
        number = len(history.turns)
        added = history.add_output(step)
        if not _is_second_record(step, added):
            numbers[step.key] = number
    return history.turns, numbers


def _as_spoken(steps: Sequence[Step], heard: set[Role | None]) -> tuple[list[Turn], TurnNumbers]:
    """Takes the `heard` sides' words from the speech spans, and all else from the model calls."""
    history = History()
    unconfirmed = _unconfirmed_reply(steps)
    turns: list[Turn] = []
    numbers: TurnNumbers = {}
    for step in steps:
        if step.kind == "speech":
            for turn in step.said:
                if turns and turns[-1].role == turn.role and not turns[-1].tool_calls:
                    turns[-1] = replace(turn, text=f"{turns[-1].text} {turn.text}")
                else:
                    turns.append(turn)
                numbers[step.key] = len(turns) - 1 if turn.role == "agent" else len(turns)
            continue
        turns += _without_words(history.add_input(step), heard)
        added = history.add_output(step)
        if not _is_second_record(step, added):
            numbers[step.key] = len(turns)
        turns += added if step is unconfirmed else _without_words(added, heard)
    return turns, numbers


def _is_second_record(step: Step, added: Sequence[Turn]) -> bool:
    """Whether the step only repeats a model call, whose time must not count twice."""
    return step.kind == "model" and bool(step.said) and not added


def _without_words(turns: Sequence[Turn], roles: set[Role | None]) -> Iterator[Turn]:
    for turn in turns:
        if turn.role not in roles:
            yield turn
        elif turn.tool_calls:
            yield replace(turn, text="")


def _unconfirmed_reply(steps: Sequence[Step]) -> Step | None:
    """Returns the last model call if the agent's speech spans end before it, as in an export cut short."""
    last = None
    is_heard = False
    for step in steps:
        if step.kind == "model":
            last = step if has_words(step.said) else None
        elif step.kind == "speech" and any(turn.role == "agent" for turn in step.said):
            is_heard = True
            last = None
    return last if is_heard else None
