"""From the options that `simulate` and `test` share to the conversations that they are to play."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from secondear.domains.domain import Domain
from secondear.domains.tasks import Task
from secondear.domains.user_code import Function
from secondear.features.simulation.call_setup import CallOptions, phone_for
from secondear.features.simulation.candidates import Candidate, GivenAgent, candidate_of
from secondear.features.simulation.grid import TrialGrid
from secondear.features.simulation.personas import read_personas
from secondear.features.simulation.setting import Setting
from secondear.features.simulation.voice.dialing import VoiceAgent
from secondear.formats.pattern_files import read_languages
from secondear.llm.pool import Pool
from secondear.records.errors import InputError
from secondear.records.settings import overridden
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_paths

_MOST_CONVERSATIONS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class PlayOptions:
    prompt: PathLike | None = None
    caller: str = "scripted"
    persona: Sequence[PathLike] | PathLike = ()
    trials: int = 1
    degrade: bool = False
    max_steps: int | None = None
    max_tokens: int | None = None
    max_errors: int | None = None
    prepare: str | Callable[..., Any] | None = None
    verify: str | Callable[..., Any] | None = None
    calls: CallOptions = field(default_factory=CallOptions)
    seed: int = 0


def candidates_for(
    space: Workspace, agents: Sequence[GivenAgent], domain: Domain, pool: Pool, options: PlayOptions
) -> Sequence[Candidate]:
    limits = overridden(
        space.settings.simulation,
        {"max_steps": options.max_steps, "max_tokens": options.max_tokens, "max_errors": options.max_errors},
    )
    candidates = []
    for agent in agents:
        candidate = candidate_of(
            agent, domain, pool, limits, Path(options.prompt) if options.prompt else None
        )
        candidates.append(candidate)
        if options.degrade:
            candidates.extend(candidate.degraded())
    return _distinct(candidates)


def grid_for(
    space: Workspace,
    candidates: Sequence[Candidate],
    tasks: Sequence[Task],
    domain: Domain,
    pool: Pool,
    options: PlayOptions,
    checks_words: bool = False,
) -> TrialGrid:
    """With `checks_words`, a call's words are always taken from its sound, by a recogniser."""
    by_voice = [candidate.agent for candidate in candidates if isinstance(candidate.agent, VoiceAgent)]
    if (by_voice or options.calls != CallOptions()) and len(by_voice) < len(candidates):
        raise InputError(
            "Options for calls need voice agents, and a run cannot mix those with agents that take text"
        )
    is_scripted = options.caller == "scripted"
    phone = None
    if by_voice:
        is_wordless = any(not (agent.model or agent.gives_words) for agent in by_voice)
        needs_transcriber = checks_words or (is_wordless and bool(options.verify or not is_scripted))
        phone = phone_for(space, options.calls, needs_transcriber)
    setting = Setting(
        domain=domain,
        pool=pool,
        caller=None if is_scripted else pool.model(options.caller, "--caller", "scripted, "),
        prepare=_hook(options.prepare, "--prepare", "session"),
        verify=_hook(options.verify, "--verify", "session", "messages"),
        phone=phone,
        seed=options.seed,
        languages=read_languages(space.folder / "languages"),
    )
    grid = TrialGrid(
        setting=setting,
        candidates=candidates,
        tasks=tasks,
        personas=read_personas(as_paths([options.persona])),
        trials=options.trials,
    )
    if options.trials < 1 or len(grid) > _MOST_CONVERSATIONS:
        raise InputError(
            f"--trials must be 1 or more, and a run may hold up to {_MOST_CONVERSATIONS:,} conversations"
        )
    return grid


def _hook(given: str | Callable[..., Any] | None, option: str, *optional: str) -> Function | None:
    if given is None:
        return None
    function = Function.of(given, option)
    function.require_parameters(option, "the task", *optional)
    return function


def _distinct(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    if not candidates:
        raise InputError("Name an agent, as in --agent reference")
    name, count = Counter(candidate.name for candidate in candidates).most_common(1)[0]
    if count > 1:
        raise InputError(f'Two agents are called "{name}"; tell them apart with --agent NAME=AGENT')
    return candidates
