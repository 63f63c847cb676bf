"""The judges that `--judge` names and that run here, and a cascade's questions to its large judge."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from secondear.formats.rubric_file import read_rubric
from secondear.records.errors import InputError
from secondear.records.labels import CASCADE, PATTERNS, SMALL
from secondear.records.progress import OnProgress
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Spending
from secondear.scorers.scorer import Check
from secondear.scorers.small import saved
from secondear.scorers.small.judge import Cascade, PatternJudge
from secondear.store import samples
from secondear.workflows.checking import Checking
from secondear.workflows.measuring import Measuring
from secondear.workflows.workspace import Workspace

if TYPE_CHECKING:
    from secondear.workflows.judging import Judging
    from secondear.workflows.panel import Panel

log = logging.getLogger(__name__)


def judges_folder(space: Workspace) -> Path:
    return space.folder / "judges"


def is_local(space: Workspace, name: str) -> bool:
    if name in ("builtin", "none"):  # even if a folder has that name
        return False
    return name == PATTERNS or name.startswith((SMALL, CASCADE)) or bool(_folder(space, name))


def with_local_judges(checking: Checking, space: Workspace, names: Sequence[str]) -> Checking:
    text, *rest = checking.checks
    own = [_judge(space, name, text) for name in dict.fromkeys(names) if is_local(space, name)]
    return replace(checking, checks=[text, *own, *rest])


@dataclass(frozen=True)
class Escalation:
    cascade: Cascade
    panel: "Panel | None"

    @classmethod
    def all_of(cls, space: Workspace, checking: Checking, spending: Spending) -> list[Self]:
        found = []
        for cascade in (one for one in checking.checks if isinstance(one, Cascade)):
            panel = None
            if recipe := cascade.small.distilled.teacher:
                from secondear.workflows.panel import Panel  # the providers' libraries take seconds to import

                panel = Panel.again(space, recipe, spending)
            found.append(cls(cascade, panel))
        return found

    def ask(
        self,
        measuring: Measuring,
        conversations: Iterable[ScoredConversation],
        spent_usd: float,
        on_progress: OnProgress,
    ) -> "Judging | None":
        name = self.cascade.source.name
        keys = [one.conversation.key for one in conversations if self.cascade.is_unsure(one)]
        to = self.panel.judges[0].source.name if self.panel else "you, as it has no large judge to ask"
        log.warning("%s is unsure of %s conversations, and leaves them to %s.", name, f"{len(keys):,}", to)
        if not (self.panel and keys):
            return None
        panel = replace(self.panel, spending=self.panel.spending.after(spent_usd))
        own = panel.judges[0].source.fingerprint
        new = [one.conversation.key for one in measuring.space.scored(keys, [own]) if not one.assessments]
        with measuring.space.database.writing() as db:
            samples.save(db, samples.picked_for(own), dict.fromkeys(new, 1.0))
        judging = panel.judge_keys(keys, (), on_progress)
        measuring.measure_stored(keys)
        return judging


def _judge(space: Workspace, name: str, text: Check) -> Check:
    if name == PATTERNS:
        return PatternJudge(read_rubric("perceived_error").dimensions[0].metric, text.source)
    if not (folder := _folder(space, name.removeprefix(SMALL).removeprefix(CASCADE))):
        known = sorted(file.parent.name for file in judges_folder(space).glob(f"*/{saved.DESCRIPTION}"))
        raise InputError(
            f'--judge "{name}": there is no such small judge in {judges_folder(space)}; '
            + (f"use one of {', '.join(known)}" if known else 'train one with "secondear distill"')
        )
    return Cascade(saved.load(folder)) if name.startswith(CASCADE) else saved.load(folder)


def _folder(space: Workspace, name: str) -> Path | None:
    """The workspace's judge of this name, or any judge's folder."""
    places = (judges_folder(space) / name, Path(name).absolute())
    return next((place for place in places if os.path.isfile(place / saved.DESCRIPTION)), None)  # noqa: PTH113 - it never raises
