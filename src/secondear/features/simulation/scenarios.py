"""Growing a regression suite from the workspace's conversations."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from secondear.features.simulation.drafts import draft_of
from secondear.records.call_outcome import outcome_of
from secondear.records.errors import InputError
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list


def draft_scenarios(
    *ids: Sequence[str] | str, out: PathLike = "scenarios", workspace: PathLike | None = None
) -> list[Path]:
    """Writes a draft task for each conversation. An existing file is kept, since it may have been edited."""
    space = Workspace(workspace)
    space.require_conversations()
    drafts = []
    for name in chain.from_iterable(map(as_list, ids)):
        scored = space.one(name)
        outcome = outcome_of(scored)
        drafts.append(draft_of(scored.conversation, outcome.sentence if outcome else None))
    return write_drafts(dict(drafts), out)


def write_drafts(drafts: dict[str, str], out: PathLike) -> list[Path]:
    """Writes each task's TOML under its id, unless that file exists."""
    files = {Path(out, f"{name}.toml"): text for name, text in drafts.items()}
    try:
        Path(out).mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            if not file.exists():
                file.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}") from error
    return list(files)
