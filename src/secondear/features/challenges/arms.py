"""From a run's options to its arms: each model, on each kind of input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import get_args

from secondear.audio.synthesis import USUAL_VOICE, SyntheticVoice
from secondear.audio.transcribe import Transcriber
from secondear.domains.domain import read_text
from secondear.features.challenges.challenger import Challenger
from secondear.features.challenges.own_agent import OwnAgent, is_own_agent, target_named
from secondear.features.challenges.sets import has_audio
from secondear.formats.challenges.reader import ChallengeSet
from secondear.llm.models import ModelName
from secondear.llm.pool import Pool
from secondear.records.challenge import Input
from secondear.records.errors import InputError
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list


@dataclass(frozen=True, kw_only=True)
class ChallengeOptions:
    """What to run on a set. The fields are those arguments of `run_challenge`."""

    agent: Sequence[str] | str
    judge: str
    input: Sequence[str] | str = ()
    text_agent: str | None = None
    prompt: PathLike | None = None
    axis: Sequence[str] | str = ()
    challenge: Sequence[str] | str = ()
    limit: int | None = None
    speak: bool = False
    voice: str = USUAL_VOICE
    transcribe_model: str | None = None


def arms_for(
    space: Workspace, source: ChallengeSet, pool: Pool, options: ChallengeOptions
) -> list[Challenger]:
    agents = as_list(options.agent)
    inputs = as_list(options.input)
    if not inputs and any(map(is_own_agent, agents)):
        inputs = ["text"]
    whisper_model = options.transcribe_model or space.settings.transcribe_model
    load_transcriber = cache(lambda: Transcriber.load(whisper_model))
    arms = [
        Challenger(
            model=model,
            input=kind,
            pool=pool,
            instructions=read_text(Path(options.prompt)) if options.prompt else "",
            speaks=options.speak,
            voice=SyntheticVoice.load(options.voice) if kind == "tts" else None,
            load_transcriber=load_transcriber,
        )
        for model, kind in _pairs(pool, agents, options.text_agent, _inputs(source, inputs))
    ]
    if options.speak and not all(_can_speak(arm.model) for arm in arms):
        raise InputError("--speak is for openai-chat models; others give speech only in realtime calls")
    return arms


def _can_speak(model: ModelName | OwnAgent) -> bool:
    return isinstance(model, ModelName) and model.provider == "openai-chat"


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
    if not names:
        names = ["audio" if has_audio(source) else "text"]
    elif ("audio" in names or "cascade" in names) and not has_audio(source):
        raise InputError(f"{source.source} has no audio that can be read; use --input text or tts")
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
