"""What `--judge-tools` names: a domain, or a Python file of read-only functions."""

from collections.abc import Sequence
from pathlib import Path

from secondear.domains.domain import read_domain
from secondear.domains.look_ups import LookUps
from secondear.domains.read_only import ReadOnlyTools
from secondear.pipeline.workspace_masker import workspace_masker
from secondear.scorers.model_judge.checks import Toolbox
from secondear.store import recipes
from secondear.workspace import Workspace


def toolbox_of(source: str | None, workspace: Workspace, mask: Sequence[str] = ()) -> Toolbox | None:
    if not source:
        return None
    if not source.endswith(".py"):
        return ReadOnlyTools(read_domain(source))
    path = Path(source.removeprefix("python:")).absolute()
    # What was once masked in this file's results stays masked, since recheck and revalidate take no --mask.
    with workspace.database.reading() as db:
        earlier = [recipe for recipe in recipes.by_fingerprint(db).values() if recipe.tools_of == str(path)]
    patterns = [*workspace.settings.mask, *mask, *(name for recipe in earlier for name in recipe.tools_mask)]
    return LookUps.read(path, workspace_masker(workspace, patterns))


def mask_of(toolbox: Toolbox | None) -> tuple[str, ...]:
    """The patterns that are masked in its results."""
    return tuple(toolbox.masker.patterns) if isinstance(toolbox, LookUps) and toolbox.masker else ()
