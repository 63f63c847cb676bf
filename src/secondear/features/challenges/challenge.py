"""Does a model keep up with a caller over many turns?"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from secondear.audio.synthesis import USUAL_VOICE
from secondear.features.challenges.analysis import ChallengeResult, Graded, arm_result, comparisons, tags_of
from secondear.features.challenges.arms import ChallengeOptions, arms_for
from secondear.features.challenges.replies import Replying
from secondear.features.challenges.sets import open_set
from secondear.features.simulation.paying import left_for_judges, pool_for
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.pipeline.panel import JudgePanel
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.challenge import Challenge
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.reply import Usage
from secondear.records.score import Source
from secondear.records.spending import Confirm, JudgePlan
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, chosen_from

_DIMENSION = "criterion_met"
_JUDGE_TOKENS_IN = 900  # not counting the history
_JUDGE_TOKENS_OUT = 580


def run_challenge(
    set: PathLike,
    *,
    agent: Sequence[str] | str,
    judge: str,
    input: Sequence[str] | str = (),
    text_agent: str | None = None,
    prompt: PathLike | None = None,
    axis: Sequence[str] | str = (),
    challenge: Sequence[str] | str = (),
    limit: int | None = None,
    speak: bool = False,
    voice: str = USUAL_VOICE,
    transcribe_model: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    confirm: Confirm | None = None,
    workspace: PathLike | None = None,
    on_progress: OnProgress = quietly,
) -> ChallengeResult:
    """Runs each model on each input. The default input is audio if the set has any, and otherwise text.

    An agent may also be the user's own, python:MODULE:NAME or a URL. The default is then text.
    `challenge` gives the ids to run, if not all. `prompt` takes the place of each challenge's instructions.
    """
    space = Workspace(workspace)
    source = open_set(space, os.fspath(set))
    pool = pool_for(
        space.settings, concurrency=concurrency, timeout_s=timeout, max_cost_usd=max_cost, confirm=confirm
    )
    options = ChallengeOptions(
        agent=agent,
        judge=judge,
        input=input,
        text_agent=text_agent,
        prompt=prompt,
        axis=axis,
        challenge=challenge,
        limit=limit,
        speak=speak,
        voice=voice,
        transcribe_model=transcribe_model,
    )
    return ask_and_judge(space, source, pool, options, on_progress)


def ask_and_judge(
    space: Workspace, source: ChallengeSet, pool: Pool, options: ChallengeOptions, on_progress: OnProgress
) -> ChallengeResult:
    """Gets the missing replies through `pool`, and has them judged with what is left under its cap."""
    items, failed = _chosen(source, options)
    arms = arms_for(space, source, pool, options)
    judge_model = pool.model(options.judge, "--judge")
    panel = JudgePanel.of(space, [options.judge], ["challenge"], "mix", pool.spending)
    replying = Replying(
        space=space,
        source=source,
        items=items,
        arms=arms,
        masker=Pipeline.of(space, ScoringOptions(hears_audio=False)).scoring.masker,
        on_progress=on_progress,
    )
    plans = list(replying.plans())
    replies_due = sum(len(replying.due(arm)) for arm in arms)
    reused = [
        f"Stored replies of {arm.model} were used. If it has changed, end its URL with a label such as #v2."
        for arm in arms
        if str(arm.model).startswith(("http://", "https://")) and len(replying.due(arm)) < len(items)
    ]
    if replies_due:  # else the judging announces what it still has to send
        pool.spending.announce([*plans, _judge_plan(pool, judge_model, list(items.values()), replies_due)])
    replying.get_replies()

    stored = space.scored([key for keys in replying.keys.values() for key in keys], ())
    to_judge = [scored.conversation.key for scored in stored if scored.conversation.turns[-1].text]
    rest = replace(left_for_judges(pool), is_announced=replies_due > 0)
    judging = replace(panel, spending=rest).judge_keys(to_judge, (), on_progress)
    # An unreadable row fails again when the audio is read, so it is listed only once.
    failed += [failure for failure in replying.failed if failure not in failed] + judging.failed
    judge_source = panel.judges[0].source
    _, judge_usage = judging.spent.get(judge_source.fingerprint, (0, Usage()))
    runs = []
    for arm in arms:
        graded = [
            _graded(space, item, replying.keys.get((arm.fingerprint, item.id)), judge_source, failed)
            for item in items.values()
        ]
        runs.append(arm_result(str(arm.model), arm.input, graded))
    return ChallengeResult(
        apr=runs[0].apr,
        ars=runs[0].ars,
        axes=runs[0].axes,
        set=source.name,
        judge=judge_source.name,
        verdict=space.verdicts().standing(judge_source, _DIMENSION, (), ()).name,
        runs=runs,
        comparisons=list(comparisons(runs)),
        spent={**pool.usage, judge_source.name: judge_usage},
        failed=failed,
        warnings=[*_warnings(list(items.values())), *reused],
    )


def _warnings(items: Sequence[Challenge]) -> Iterator[str]:
    if any(item.tags is None and tags_of(item) for item in items):
        yield "This set states no tags, so they are guessed from its wording."
    for writer in sorted({item.written_by for item in items if item.written_by})[:3]:
        yield f"Written by {writer}."


def _chosen(source: ChallengeSet, options: ChallengeOptions) -> tuple[dict[str, Challenge], list[Failure]]:
    """Returns the challenges to run, by id and without their audio, and the rows that could not be read."""
    rows = list(source.read(with_audio=False))
    items = [row for row in rows if isinstance(row, Challenge)]
    failed = [row for row in rows if isinstance(row, Failure)]
    if not items:
        raise InputError(failed[0].error if failed else f"{source.source} holds no conversations")
    if ids := dict.fromkeys(as_list(options.challenge)):
        known = {item.id for item in items}
        if unknown := [id for id in ids if id not in known]:
            raise InputError(f'The set has no challenge with the id "{unknown[0][:80]}".')
        items = [item for item in items if item.id in ids]
    if options.limit is not None and options.limit < 1:
        raise InputError("--limit must be 1 or more")
    axes = chosen_from(sorted({item.axis for item in items}), options.axis, "--axis")
    on_axes = [item for item in items if item.axis in axes]
    return {item.id: item for item in on_axes[: options.limit]}, failed


def _judge_plan(pool: Pool, model: ModelName, items: Sequence[Challenge], replies: int) -> JudgePlan:
    share = replies / len(items)
    requests = round(share * sum(len(item.criteria) for item in items))
    history_bytes = sum(len(item.criteria) * len(turn.text) for item in items for turn in item.turns)
    usage = Usage(
        input_tokens=round(share * history_bytes / BYTES_PER_TOKEN) + requests * _JUDGE_TOKENS_IN,
        output_tokens=requests * _JUDGE_TOKENS_OUT,
    )
    return pool.plan("the judge", model, requests, usage)


def _graded(
    space: Workspace, challenge: Challenge, keys: Sequence[str] | None, judge: Source, failed: list[Failure]
) -> Graded:
    """Reads the verdict on each rubric item. `keys` is None if no reply came."""
    verdicts: dict[str, bool] = {}
    is_empty = False
    for scored in space.scored(keys or (), [judge.fingerprint]):
        is_empty = not scored.conversation.turns[-1].text
        value = 0.0 if is_empty else scored.judged.get(_DIMENSION)
        if value is not None:
            verdicts[scored.conversation.key] = value >= 0.5
        elif any(not judgement.failed for judgement in scored.judgements):
            error = f"{judge.name} could not tell on {scored.id}"
            failed.append(Failure(source=scored.conversation.source, error=error))
    met = [verdicts.get(key) for key in keys] if keys else [None] * len(challenge.criteria)
    return Graded(
        id=challenge.id,
        axis=challenge.axis,
        turns=len(challenge.caller_turns),
        tags=tags_of(challenge),
        met=tuple(met),
        is_empty=is_empty,
        keys=tuple(keys or ()),
    )
