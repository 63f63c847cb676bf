"""A draft check in words."""

from collections.abc import Iterator

from rich.console import RenderableType

from secondear.features.problem_drafts.drafts import DraftCheck
from secondear.render.terminal import estimate_text, text


def draft_summary(draft: DraftCheck) -> Iterator[RenderableType]:
    yield text(f"A draft {draft.kind} for {draft.problem} is in {draft.file}.", "bold")
    yield text(draft.text, "dim")
    yield text("Members that it flags: ") + estimate_text(draft.on_members, "share")
    yield text("Other conversations that it flags: ") + estimate_text(draft.on_rest, "share")
    if draft.held_out:
        yield text("These figures are from a third of the conversations, which it was not made from.")
    elif draft.kind == "rule":
        yield text(
            "With so few members it was tried on those that it was made from, so expect it to do worse."
        )
    option = "--rules" if draft.kind == "rule" else "--judge MODEL --rubric"
    yield text(f'Use it with "secondear run {option} {draft.file}".')
