"""A cascade's questions to its large judge."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from secondear.pipeline.pipeline import Pipeline
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Spending
from secondear.scorers.small.judge import Cascade
from secondear.store import samples

if TYPE_CHECKING:
    from secondear.pipeline.judging import Judging
    from secondear.pipeline.panel import JudgePanel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Escalation:
    cascade: Cascade
    panel: "JudgePanel | None"

    @classmethod
    def all_of(cls, pipeline: Pipeline, spending: Spending) -> list[Self]:
        escalations = []
        for cascade in (scorer for scorer in pipeline.scoring.scorers if isinstance(scorer, Cascade)):
            panel = None
            if recipe := cascade.small.distilled.teacher:
                # The providers' libraries take seconds to import.
                from secondear.pipeline.panel import JudgePanel

                panel = JudgePanel.again(pipeline.space, recipe, spending)
            escalations.append(cls(cascade, panel))
        return escalations

    def ask(
        self, pipeline: Pipeline, conversations: Iterable[ScoredConversation], spent_usd: float
    ) -> "Judging | None":
        name = self.cascade.source.name
        keys = [scored.conversation.key for scored in conversations if self.cascade.is_unsure(scored)]
        large = self.panel.judges[0].source.name if self.panel else "you, as it has no large judge to ask"
        log.warning("%s is unsure of %s conversations, and leaves them to %s.", name, f"{len(keys):,}", large)
        if not (self.panel and keys):
            return None
        panel = replace(self.panel, spending=self.panel.spending.after(spent_usd))
        fingerprint = panel.judges[0].source.fingerprint
        stored = pipeline.space.scored(keys, [fingerprint])
        unjudged = [scored.conversation.key for scored in stored if not scored.assessments]
        with pipeline.space.database.writing() as db:
            samples.save(db, samples.picked_for(fingerprint), dict.fromkeys(unjudged, 1.0))
        judging = panel.judge_keys(keys, (), pipeline.on_progress)
        pipeline.rescore(keys)
        return judging
