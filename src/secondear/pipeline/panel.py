"""The model judges of a run. What cannot work is refused here, before anything is measured or spent."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, get_args

from secondear.formats.rubric_file import read_rubric, rubric_path
from secondear.llm.models import ModelName
from secondear.llm.pool import check_model
from secondear.llm.prices import context_tokens
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.pipeline.judging import Judging, StoredConversations
from secondear.pipeline.run_result import JudgeBill, RunConversations
from secondear.pipeline.sampling import check_share, draw
from secondear.pipeline.summary.summary import Summary
from secondear.pipeline.toolboxes import mask_of, toolbox_of
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress
from secondear.records.recipe import Presentation, Recipe
from secondear.records.reply import Usage
from secondear.records.scored import ScoredConversation
from secondear.records.spending import Spending
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.store import recipes, replies, samples
from secondear.store.conversations import keys_where
from secondear.workspace import Workspace

_MOST_REPEATS = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class JudgePanel:
    workspace: Workspace
    judges: Sequence[ModelJudge]
    rubric_sources: Mapping[str, str]  # by name
    spending: Spending
    repeats: int = 1
    sample: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_share(self.sample)
        if not 1 <= self.repeats <= _MOST_REPEATS:
            raise InputError(f"--repeats must be from 1 to {_MOST_REPEATS}")
        if len({judge.source.name for judge in self.judges}) < len(self.judges):
            raise InputError('Two rubrics have the same "name"; rename one')
        for judge in self.judges:
            check_judge(judge, self.workspace, self.spending)

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        models: Sequence[str],
        rubrics: Sequence[str],
        presentation: Presentation,
        spending: Spending,
        tools_of: str | None = None,
        mask: Sequence[str] = (),
    ) -> Self:
        if presentation not in get_args(Presentation):
            raise InputError(
                f'--presentation "{presentation}" is not known; use timeline, mix, agent or stereo'
            )
        toolbox = toolbox_of(tools_of, workspace, mask)
        read = {source: read_rubric(source) for source in rubrics}
        judges = [
            ModelJudge(
                model=model,
                rubric=rubric,
                presentation=presentation,
                temperature=spending.settings.temperature,
                toolbox=toolbox,
                longest_part_s=spending.settings.longest_part_s,
            )
            for model in dict.fromkeys(map(ModelName.parse, models))
            for rubric in read.values()
        ]
        if presentation == "stereo" and any(j.listens and "gemini" in j.model.name for j in judges):
            log.warning(
                "Gemini mixes stereo down to one channel, so it cannot tell the sides apart that way. "
                "--presentation timeline tells it who spoke when."
            )
        files = {rubric.name: s if s == rubric.name else str(rubric_path(s)) for s, rubric in read.items()}
        return cls(workspace=workspace, judges=judges, rubric_sources=files, spending=spending)

    @classmethod
    def again(cls, workspace: Workspace, recipe: Recipe, spending: Spending) -> Self:
        sources = {recipe.rubric.name: recipe.rubric_source}
        return cls(
            workspace=workspace,
            judges=[judge_of(recipe, workspace)],
            rubric_sources=sources,
            spending=spending,
        )

    def judge(self, conversations: RunConversations, on_progress: OnProgress) -> Judging:
        chosen: StoredConversations = conversations
        drawn = {}
        if self.sample is not None:
            drawn = draw(conversations, self.sample, self.seed)
            chosen = Chosen(self.workspace, list(drawn), conversations.sources)
        if not self.spending.dry_run:
            self._save_sample(drawn, chosen)
        return self._ask(chosen, on_progress)

    def _save_sample(self, drawn: Mapping[str, float], chosen: Iterable[ScoredConversation]) -> None:
        """Stores the draw. Its conversations no longer count as picked for what they hold."""
        with self.workspace.database.writing() as db:
            for judge in self.judges:
                fingerprint = judge.source.fingerprint
                samples.save(db, samples.of_judge(fingerprint), drawn)
                if picked := samples.named(db, samples.picked_for(fingerprint)):
                    keys = (scored.conversation.key for scored in chosen)
                    samples.remove(
                        db, samples.picked_for(fingerprint), [key for key in keys if key in picked]
                    )

    def judge_keys(self, keys: Sequence[str], twice: Collection[str], on_progress: OnProgress) -> Judging:
        """Judges these conversations. Those in `twice` are heard again after a harmless change."""
        return self._ask(Chosen(self.workspace, keys), on_progress, twice)

    def _ask(
        self, chosen: StoredConversations, on_progress: OnProgress, twice: Collection[str] = ()
    ) -> Judging:
        if not self.spending.dry_run:
            with self.workspace.database.writing() as db:
                for judge in self.judges:
                    recipes.save(db, judge.source.fingerprint, self._recipe(judge))
        judging = Judging(
            workspace=self.workspace,
            judges=self.judges,
            conversations=chosen,
            repeats=range(self.repeats),
            twice=twice,
            spending=self.spending,
            on_progress=on_progress,
        )
        judging.judge()
        return judging

    def bills(self, judging: Judging, run: int, summary: Summary) -> dict[str, JudgeBill]:
        people = self.workspace.settings.people
        bills = {}
        for source in (judge.source for judge in self.judges if judge.source.name in summary.judge_health):
            requests, usage = judging.spent.get(source.fingerprint, (0, Usage()))
            hours = summary.judge_health[source.name].scored * people.minutes_per_call / 60
            with self.workspace.database.reading() as db:
                all_runs = replies.usage_in_run(db, run, source.fingerprint)
            bills[source.name] = JudgeBill(
                requests=requests,
                this_run=usage,
                all_runs=all_runs,
                people_hours=hours,
                people_usd=hours * people.usd_per_hour,
            )
        return bills

    def _recipe(self, judge: ModelJudge) -> Recipe:
        return Recipe(
            model=str(judge.model),
            rubric=judge.rubric,
            rubric_source=self.rubric_sources[judge.rubric.name],
            presentation=judge.presentation,
            temperature=judge.temperature,
            tools_of=judge.toolbox.source if judge.toolbox else None,
            tools_mask=mask_of(judge.toolbox),
            longest_part_s=judge.longest_part_s,
        )


def judge_of(recipe: Recipe, workspace: Workspace) -> ModelJudge:
    return ModelJudge(
        model=ModelName.parse(recipe.model),
        rubric=recipe.rubric,
        presentation=recipe.presentation,
        temperature=recipe.temperature,
        toolbox=toolbox_of(recipe.tools_of, workspace, recipe.tools_mask),
        longest_part_s=recipe.longest_part_s,
    )


def check_judge(judge: ModelJudge, workspace: Workspace, spending: Spending) -> None:
    model = judge.model
    if judge.listens and model.is_text_only:
        raise InputError(
            f'{model} cannot hear audio, which the rubric "{judge.rubric.name}" needs. '
            "Use an audio model, or --rubric task with a transcript."
        )
    if judge.toolbox and (spending.files or spending.batch):
        raise InputError(
            "A judge with tools needs several rounds for each conversation, so it cannot be asked with "
            "--batch, --requests or --replies. Leave those out, or leave out --judge-tools."
        )
    tokens = sum(len(text.encode()) for text in judge.rubric.document_texts.values()) // BYTES_PER_TOKEN
    if tokens and (context := context_tokens(model)) and tokens > context:
        raise InputError(
            f'The documents of the rubric "{judge.rubric.name}" come to about {tokens:,} tokens, and {model} '
            f"takes {context:,}. Shorten them, or use a model with a larger context."
        )
    check_model(model, workspace.settings.prices, spending, hears=judge.listens)


@dataclass(frozen=True)
class Chosen:
    """Some of a workspace's conversations, read anew on each iteration."""

    workspace: Workspace
    keys: Sequence[str]
    sources: Sequence[str] | None = None

    def __iter__(self) -> Iterator[ScoredConversation]:
        return self.workspace.scored(self.keys, self.sources)

    def __len__(self) -> int:
        with self.workspace.database.reading() as db:
            return len(keys_where(db, "key", self.keys))
