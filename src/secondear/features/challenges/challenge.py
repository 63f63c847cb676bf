"""Does a model keep up with a caller over many turns?"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import get_args

from secondear.audio.synthesis import USUAL_VOICE, SyntheticVoice
from secondear.audio.transcribe import Transcriber
from secondear.domains.domain import read_text
from secondear.features.challenges.analysis import ChallengeResult, Graded, arm_result, comparisons, tags_of
from secondear.features.challenges.challenger import Challenger
from secondear.features.challenges.replies import Replying
from secondear.features.challenges.sets import open_set
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.llm.prompt import BYTES_PER_TOKEN
from secondear.pipeline.panel import JudgePanel
from secondear.pipeline.pipeline import Pipeline, ScoringOptions
from secondear.records.challenge import Challenge, Input
from secondear.records.conversation import Failure
from secondear.records.errors import InputError
from secondear.records.progress import OnProgress, quietly
from secondear.records.reply import Usage
from secondear.records.score import Source
from secondear.records.spending import Confirm, JudgePlan, spending_for
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, chosen_from

_DIMENSION = "criterion_met"
_JUDGE_TOKENS_IN, _JUDGE_TOKENS_OUT = 900, 580  # beside the history


def run_challenge(
    set: PathLike,
    *,
    agent: Sequence[str] | str,
    judge: str,
    input: Sequence[str] | str = (),
    text_agent: str | None = None,
    prompt: PathLike | None = None,
    axis: Sequence[str] | str = (),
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
    """Each model on each input. With no `input`, that is audio if the set has any, and else text."""
    space = Workspace(workspace)
    usual, source = space.settings, open_set(space, os.fspath(set))
    spending = spending_for(
        usual.judging, {"concurrency": concurrency, "timeout_s": timeout}, max_cost, False, confirm
    )
    pool = Pool(spending, usual.prices)
    items, failed = _chosen(source, axis, limit)
    ears = cache(lambda: Transcriber.load(transcribe_model or usual.transcribe_model))
    arms = [
        Challenger(
            model=model,
            input=kind,
            pool=pool,
            instructions=read_text(Path(prompt)) if prompt else "",
            speaks=speak,
            voice=SyntheticVoice.load(voice) if kind == "tts" else None,
            ears=ears,
        )
        for model, kind in _pairs(pool, as_list(agent), text_agent, _inputs(source, as_list(input)))
    ]
    if speak and any(arm.model.provider != "openai-chat" for arm in arms):
        raise InputError("--speak is for openai-chat models; others give speech only in realtime calls")
    judge_model = pool.model(judge, "--judge")
    panel = JudgePanel.of(space, [judge], ["challenge"], "mix", spending)
    replying = Replying(
        space=space,
        source=source,
        items=items,
        arms=arms,
        masker=Pipeline.of(space, ScoringOptions(hears_audio=False)).scoring.masker,
        on_progress=on_progress,
    )
    plans = list(replying.plans())
    replies_due = sum(plan.requests for plan in plans)
    if replies_due:  # else the judging announces what it still has to send
        spending.announce([*plans, _judge_plan(pool, judge_model, list(items.values()), replies_due)])
    replying.get_replies()

    stored = space.scored([key for keys in replying.keys.values() for key in keys], ())
    to_judge = [one.conversation.key for one in stored if one.conversation.turns[-1].text]
    rest = replace(spending.after(pool.budget.spent_usd), is_announced=replies_due > 0)
    judging = replace(panel, spending=rest).judge_keys(to_judge, (), on_progress)
    # A row that cannot be read is met again when the audio is.
    failed += [one for one in replying.failed if one not in failed] + judging.failed
    judge_source = panel.judges[0].source
    runs = [
        arm_result(
            str(arm.model),
            arm.input,
            [
                _graded(space, one, replying.keys.get((arm.fingerprint, one.id)), judge_source, failed)
                for one in items.values()
            ],
        )
        for arm in arms
    ]
    return ChallengeResult(
        apr=runs[0].apr,
        ars=runs[0].ars,
        axes=runs[0].axes,
        set=source.name,
        judge=judge_source.name,
        verdict=space.verdicts().standing(judge_source, _DIMENSION, (), ()).name,
        runs=runs,
        comparisons=list(comparisons(runs)),
        spent={**pool.usage, judge_source.name: judging.spent.get(judge_source.fingerprint, (0, Usage()))[1]},
        failed=failed,
        warnings=list(_warnings(list(items.values()))),
    )


def _warnings(items: Sequence[Challenge]) -> Iterator[str]:
    if any(one.tags is None and tags_of(one) for one in items):
        yield "This set states no tags, so they are guessed from its wording."
    for writer in sorted({one.written_by for one in items if one.written_by})[:3]:
        yield f"Written by {writer}."


def _chosen(
    source: ChallengeSet, axis: Sequence[str] | str, limit: int | None
) -> tuple[dict[str, Challenge], list[Failure]]:
    read = list(source.read(with_audio=False))
    items = [one for one in read if isinstance(one, Challenge)]
    failed = [one for one in read if isinstance(one, Failure)]
    if not items:
        raise InputError(failed[0].error if failed else f"{source.source} holds no conversations")
    if limit is not None and limit < 1:
        raise InputError("--limit must be 1 or more")
    axes = chosen_from(sorted({one.axis for one in items}), axis, "--axis")
    on_axes = [one for one in items if one.axis in axes]
    return {one.id: one for one in on_axes[:limit]}, failed


def _inputs(source: ChallengeSet, given: Sequence[str]) -> list[Input]:
    known: dict[str, Input] = {name: name for name in get_args(Input)}
    names = [name.strip() for text in given for name in (known if text == "all" else text.split(","))]
    for name in names:
        if name not in known:
            raise InputError(f'--input "{name}" is not known; use {", ".join(known)} or all')
    if not names or {"audio", "cascade"} & {*names}:
        read = (one for one in source.read(with_audio=True) if isinstance(one, Challenge))
        has_audio = any(turn.audio for one in read for turn in one.turns)
        if names and not has_audio:
            raise InputError(f"{source.source} has no audio that can be read; use --input text or tts")
        names = names or ["audio" if has_audio else "text"]
    return [known[name] for name in dict.fromkeys(names)]


def _pairs(
    pool: Pool, agents: Sequence[str], text_agent: str | None, inputs: Sequence[Input]
) -> Iterator[tuple[ModelName, Input]]:
    if not agents:
        raise InputError("Name a model, as in --agent google:MODEL")
    wanted = (
        (name if kind in ("audio", "tts") else text_agent or name, kind) for name in agents for kind in inputs
    )
    for model, kind in dict.fromkeys((pool.model(name, "--agent"), kind) for name, kind in wanted):
        if kind in ("audio", "tts") and model.is_text_only:
            raise InputError(f"{model} cannot hear audio; use --input text or cascade")
        yield model, kind


def _judge_plan(pool: Pool, model: ModelName, items: Sequence[Challenge], replies: int) -> JudgePlan:
    share = replies / len(items)
    requests = round(share * sum(len(one.criteria) for one in items))
    history_bytes = sum(len(one.criteria) * len(turn.text) for one in items for turn in one.turns)
    usage = Usage(
        input_tokens=round(share * history_bytes / BYTES_PER_TOKEN) + requests * _JUDGE_TOKENS_IN,
        output_tokens=requests * _JUDGE_TOKENS_OUT,
    )
    return pool.plan("the judge", model, requests, usage)


def _graded(
    space: Workspace, challenge: Challenge, keys: Sequence[str] | None, judge: Source, failed: list[Failure]
) -> Graded:
    met: list[bool | None] = [] if keys else [None] * len(challenge.criteria)
    is_empty = False
    for scored in space.scored(keys or (), [judge.fingerprint]):
        is_empty = not scored.conversation.turns[-1].text
        value = 0.0 if is_empty else scored.judged.get(_DIMENSION)
        met.append(None if value is None else value >= 0.5)
        if value is None and any(not one.failed for one in scored.judgements):
            failed.append(
                Failure(
                    source=scored.conversation.source, error=f"{judge.name} could not tell on {scored.id}"
                )
            )
    return Graded(
        id=challenge.id,
        axis=challenge.axis,
        turns=len(challenge.caller_turns),
        tags=tags_of(challenge),
        met=tuple(met),
        is_empty=is_empty,
    )
