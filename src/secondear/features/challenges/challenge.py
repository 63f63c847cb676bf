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
from secondear.features.challenges.own_agent import OwnAgent, is_own, target_named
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
    settings = space.settings
    source = open_set(space, os.fspath(set))
    spending = spending_for(
        settings.judging, {"concurrency": concurrency, "timeout_s": timeout}, max_cost, False, confirm
    )
    pool = Pool(spending, settings.prices)
    items, failed = _chosen(source, axis, as_list(challenge), limit)
    load_transcriber = cache(lambda: Transcriber.load(transcribe_model or settings.transcribe_model))
    usual = ["text"] if any(map(is_own, as_list(agent))) else []
    arms = [
        Challenger(
            model=model,
            input=kind,
            pool=pool,
            instructions=read_text(Path(prompt)) if prompt else "",
            speaks=speak,
            voice=SyntheticVoice.load(voice) if kind == "tts" else None,
            load_transcriber=load_transcriber,
        )
        for model, kind in _pairs(pool, as_list(agent), text_agent, _inputs(source, as_list(input) or usual))
    ]
    if speak and any(isinstance(arm.model, OwnAgent) or arm.model.provider != "openai-chat" for arm in arms):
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
    replies_due = sum(len(replying.due(arm)) for arm in arms)
    reused = [
        f"Stored replies of {arm.model} were used. If it has changed, end its URL with a label such as #v2."
        for arm in arms
        if str(arm.model).startswith(("http://", "https://")) and len(replying.due(arm)) < len(items)
    ]
    if replies_due:  # else the judging announces what it still has to send
        spending.announce([*plans, _judge_plan(pool, judge_model, list(items.values()), replies_due)])
    replying.get_replies()

    stored = space.scored([key for keys in replying.keys.values() for key in keys], ())
    to_judge = [scored.conversation.key for scored in stored if scored.conversation.turns[-1].text]
    rest = replace(spending.after(pool.budget.spent_usd), is_announced=replies_due > 0)
    judging = replace(panel, spending=rest).judge_keys(to_judge, (), on_progress)
    # An unreadable row fails again when the audio is read, so it is listed only once.
    failed += [failure for failure in replying.failed if failure not in failed] + judging.failed
    judge_source = panel.judges[0].source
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
        spent={**pool.usage, judge_source.name: judging.spent.get(judge_source.fingerprint, (0, Usage()))[1]},
        failed=failed,
        warnings=[*_warnings(list(items.values())), *reused],
    )


def _warnings(items: Sequence[Challenge]) -> Iterator[str]:
    if any(item.tags is None and tags_of(item) for item in items):
        yield "This set states no tags, so they are guessed from its wording."
    for writer in sorted({item.written_by for item in items if item.written_by})[:3]:
        yield f"Written by {writer}."


def _chosen(
    source: ChallengeSet, axis: Sequence[str] | str, ids: Sequence[str], limit: int | None
) -> tuple[dict[str, Challenge], list[Failure]]:
    rows = list(source.read(with_audio=False))
    items = [row for row in rows if isinstance(row, Challenge)]
    failed = [row for row in rows if isinstance(row, Failure)]
    if not items:
        raise InputError(failed[0].error if failed else f"{source.source} holds no conversations")
    if unknown := [id for id in ids if id not in {item.id for item in items}]:
        raise InputError(f'The set has no challenge with the id "{unknown[0][:80]}".')
    items = [item for item in items if not ids or item.id in ids]
    if limit is not None and limit < 1:
        raise InputError("--limit must be 1 or more")
    axes = chosen_from(sorted({item.axis for item in items}), axis, "--axis")
    on_axes = [item for item in items if item.axis in axes]
    return {item.id: item for item in on_axes[:limit]}, failed


def _inputs(source: ChallengeSet, given: Sequence[str]) -> list[Input]:
    known: dict[str, Input] = {name: name for name in get_args(Input)}
    names: list[str] = []
    for text in given:
        if text == "all":
            names.extend(known)
        else:
            names.extend(name.strip() for name in text.split(","))
    for name in names:
        if name not in known:
            raise InputError(f'--input "{name}" is not known; use {", ".join(known)} or all')
    if not names or {"audio", "cascade"} & {*names}:
        challenges = (row for row in source.read(with_audio=True) if isinstance(row, Challenge))
        has_audio = any(turn.audio for challenge in challenges for turn in challenge.turns)
        if names and not has_audio:
            raise InputError(f"{source.source} has no audio that can be read; use --input text or tts")
        if not names:
            names = ["audio" if has_audio else "text"]
    return [known[name] for name in dict.fromkeys(names)]


def _pairs(
    pool: Pool, agents: Sequence[str], text_agent: str | None, inputs: Sequence[Input]
) -> Iterator[tuple[ModelName | OwnAgent, Input]]:
    if not agents:
        raise InputError("Name a model, as in --agent google:MODEL")
    pairs = []
    for agent in agents:
        for kind in inputs:
            name = text_agent if text_agent and kind not in ("audio", "tts") else agent
            pairs.append((name, kind))
    targets = {name: target_named(name, pool) for name, _ in pairs}
    for model, kind in dict.fromkeys((targets[name], kind) for name, kind in pairs):
        if kind in ("audio", "tts") and model.is_text_only:
            raise InputError(f"{model} cannot hear audio; use --input text or cascade")
        yield model, kind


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
    met: list[bool | None] = [] if keys else [None] * len(challenge.criteria)
    is_empty = False
    for scored in space.scored(keys or (), [judge.fingerprint]):
        is_empty = not scored.conversation.turns[-1].text
        value = 0.0 if is_empty else scored.judged.get(_DIMENSION)
        met.append(None if value is None else value >= 0.5)
        if value is None and any(not judgement.failed for judgement in scored.judgements):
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
        keys=tuple(keys or ()),
    )
