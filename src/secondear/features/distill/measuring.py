"""The measures of labelled conversations, for a small judge to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.conversation import Failure
from secondear.records.labels import Label
from secondear.records.progress import OnProgress
from secondear.records.score import Source
from secondear.records.scored import ScoredConversation
from secondear.scorers.registry import learnable_measures
from secondear.scorers.scorer import Scorer, in_order
from secondear.scorers.small.measures import measured_by
from secondear.workspace import Workspace


@dataclass(frozen=True)
class LabelMeasures:
    pipeline: Pipeline
    scorers: Sequence[Scorer]

    @classmethod
    def of(cls, space: Workspace, on_progress: OnProgress) -> Self:
        pipeline = Pipeline.of(space, ScoringOptions(), on_progress)
        scorers = learnable_measures(pipeline.scoring.scorers)
        extra = [scorer for scorer in scorers if scorer not in pipeline.scoring.scorers]
        scoring = replace(pipeline.scoring, scorers=in_order([*pipeline.scoring.scorers, *extra]))
        return cls(replace(pipeline, scoring=scoring), scorers)

    @property
    def sources(self) -> list[Source]:
        return [scorer.source for scorer in self.scorers]

    def added_to(
        self, labels: Sequence[Label], space: Workspace, metric: str
    ) -> tuple[list[Label], list[Failure]]:
        """Returns the labels with their conversations' measures, taking any that `space` lacks."""
        keys = [label.conversation.key for label in labels]
        due = [scored.conversation.key for scored in space.scored(keys) if self._is_due(scored)]
        failed = replace(self.pipeline, space=space).rescore(due)
        sources = self.sources
        measured = {}
        for scored in space.scored(keys):
            # A label that is itself a measure must not be read off the features.
            measured[scored.conversation.key] = {
                (source, name): value
                for (source, name), value in measured_by(sources, scored).items()
                if name != metric
            }
        return [replace(label, measured=measured.get(label.conversation.key, {})) for label in labels], failed

    def _is_due(self, scored: ScoredConversation) -> bool:
        stored = {assessment.source.fingerprint for assessment in scored.assessments}
        return any(
            scorer.source.fingerprint not in stored and scorer.input_hash(scored) for scorer in self.scorers
        )
