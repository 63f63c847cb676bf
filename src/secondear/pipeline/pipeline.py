"""The steps that every conversation goes through, whichever way it came."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from secondear.audio.separation.overlaps import overlap_model
from secondear.audio.transcribe import Transcriber
from secondear.formats.pattern_files import read_languages
from secondear.formats.rule_file import read_rules
from secondear.pipeline.batch_sides import settle_sides
from secondear.pipeline.events import event_measures, join_events, store_events
from secondear.pipeline.jobs import Scoring
from secondear.pipeline.measuring import Measuring, MeasuringCounts
from secondear.pipeline.run_result import RunConversations
from secondear.pipeline.sources import Incoming
from secondear.records.conversation import Failure
from secondear.records.progress import OnProgress, quietly
from secondear.records.rules import Rule, Rules
from secondear.records.selection import Selection
from secondear.runtime.executor import Executor
from secondear.scorers.registry import scorers_for
from secondear.scorers.rules import RuleChecks
from secondear.scorers.scorer import Need
from secondear.scorers.setup import ScorerSetup
from secondear.store import runs
from secondear.store.database import PAGE_ROWS
from secondear.text.masking import masker_for
from secondear.workspace import PathLike, Workspace

if TYPE_CHECKING:
    from secondear.formats.tables import Table


@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    """What a command may add to the workspace's settings."""

    judges: Sequence[str] = ()  # as the user named them
    rules: PathLike | Rules | None = None
    mask: Sequence[str] = ()
    separate: bool = False
    transcribe_model: str | None = None
    full_transcript: bool = False
    hears_audio: bool = True  # if not, recordings wait for a later run


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    space: Workspace
    scoring: Scoring
    cluster: Executor | None = None
    workers: int | None = None
    on_progress: OnProgress = quietly

    @classmethod
    def of(cls, space: Workspace, options: ScoringOptions, on_progress: OnProgress = quietly) -> Self:
        """Builds the pipeline. Options that cannot work are refused here, before anything is read."""
        settings = space.settings
        finds_overlaps = options.hears_audio and (options.separate or settings.separate)
        setup = ScorerSetup(
            settings=settings,
            languages=read_languages(space.folder / "languages"),
            rules=_rules(space, options.rules),
            overlap_model=overlap_model(settings.separation_model) if finds_overlaps else None,
        )
        scorers = scorers_for(setup, options.judges, space.judges_folder)
        scoring = Scoring(
            scorers=scorers,
            languages=setup.languages,
            usual_language=settings.language,
            masker=masker_for([*settings.mask, *options.mask], setup.digits),
            transcriber=Transcriber.load(options.transcribe_model) if options.transcribe_model else None,
            full_transcript=options.full_transcript,
        )
        if not options.hears_audio:
            scoring = scoring.without_audio()
        return cls(space=space, scoring=scoring, on_progress=on_progress)

    def take(self, incoming: Incoming, selection: Selection, run: int | None = None) -> MeasuringCounts:
        """Masks, measures and stores the conversations. A run is told which of them were selected."""
        if run is None and incoming.has_audio and self.scoring.hears_audio:
            run = self.start_run()
        measuring = Measuring(
            space=self.space,
            scoring=self.scoring,
            cluster=self.cluster,
            selection=selection,
            run=run,
            on_progress=self.on_progress,
        )
        tally = measuring.measure(incoming, self.workers)
        if measuring.tool_sources.has_examples:
            with self.space.database.writing() as db:
                earlier = measuring.tool_sources.remember(db, incoming.folders)
            of_text = replace(self, scoring=self.scoring.without_audio(), on_progress=quietly)
            tally.failed += of_text.rescore(earlier)
        if run and tally.has_sides_in_doubt and self.scoring.hears_audio:
            batch = RunConversations(workspace=self.space, run=run, sources=None)
            tally.failed += self.rescore(settle_sides(self.space, batch))
        return tally

    def start_run(self) -> int:
        with self.space.database.writing() as db:
            return runs.start(db)

    def take_events(self, sheets: "Sequence[Table]") -> list[Failure]:
        """Stores the sheets' events, and joins all events. Returns the rows that could not be read."""
        failed = [failure for sheet in sheets for failure in store_events(self.space, sheet, None).failed]
        self.join_events()
        return failed

    def join_events(self) -> list[str]:
        """Returns the keys of the conversations whose event metrics changed."""
        measures = event_measures(self.space)
        changed = join_events(self.space, measures) if measures else []
        self.recheck_limits(changed)
        return changed

    @property
    def rules(self) -> list[Rule]:
        checks = (scorer for scorer in self.scoring.scorers if isinstance(scorer, RuleChecks))
        return [rule for scorer in checks for rule in scorer.rules]

    @property
    def has_limits(self) -> bool:
        """Whether a rule limits a metric, which an event or a model judge may supply later."""
        return any(Need.JUDGEMENTS in scorer.needs for scorer in self.scoring.scorers)

    def recheck_limits(self, keys: Sequence[str]) -> None:
        if self.has_limits:
            replace(self, scoring=self.scoring.without_audio(), on_progress=quietly).rescore(keys)

    def rescore(self, keys: Sequence[str]) -> list[Failure]:
        """Brings the scores of stored conversations up to date."""
        pages = (
            [
                scored.conversation
                for scored in self.space.scored(keys[start : start + PAGE_ROWS], ())
                if not scored.conversation.is_awaited
            ]
            for start in range(0, len(keys), PAGE_ROWS)
        )
        incoming = Incoming(count=len(keys), pages=pages, has_audio=False, from_workspace=True)
        return self.take(incoming, Selection()).failed if keys else []


def _rules(space: Workspace, given: PathLike | Rules | None) -> Sequence[Rule]:
    if isinstance(given, Rules):
        return given.rules
    usual = space.folder / "rubrics" / "rules.toml"
    path = given or space.settings.rules or (usual if usual.is_file() else None)
    return read_rules(Path(path)).rules if path else ()
