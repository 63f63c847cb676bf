"""The options that `simulate` and `test` share: what is played, who calls, and how a call sounds."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import secondear
from secondear.cli import options

AGENT_KINDS = (
    "a model, python:MODULE:NAME, a URL, sip:USER@HOST, livekit:MODULE:NAME, pcm+ws://..., twilio+ws://..., "
    "pipecat+ws://..., vapi:ID or realtime:MODEL."
)


def playing(
    task: Annotated[list[str] | None, Option(metavar="ID", help="Only this task. Repeatable.")] = None,
    tasks: Annotated[int | None, Option(metavar="N", help="Only the first N tasks.")] = None,
    trials: Annotated[int, Option(metavar="N", help="Play each N times.")] = 1,
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="The agent's instructions, before the policy.")
    ] = None,
    caller: Annotated[str, Option(metavar="scripted|MODEL", help="Who plays the caller.")] = "scripted",
    persona: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="cooperative (default), impatient, distracted, anxious, terse, sceptical, or all.",
        ),
    ] = None,
    max_steps: Annotated[
        int | None, Option(metavar="N", help="An agent's replies in one conversation. Default: 50.")
    ] = None,
    max_tokens: Annotated[
        int | None, Option(metavar="N", help="What it may write in one. Default: 50,000.")
    ] = None,
    max_errors: Annotated[
        int | None, Option(metavar="N", help="The failed tool calls that end one. Default: 10.")
    ] = None,
    prepare: Annotated[
        str | None, Option(metavar="python:MODULE:NAME", help="Sets up your own back end for a task.")
    ] = None,
    verify: Annotated[
        str | None, Option(metavar="python:MODULE:NAME", help="Checks your own back end afterwards.")
    ] = None,
    seed: options.Seed = 0,
    concurrency: Annotated[int | None, Option(metavar="N", help="Conversations at once. Default: 8.")] = None,
    timeout: options.Timeout = None,
    max_cost: options.MaxCost = None,
    yes: options.Yes = False,
) -> dict[str, Any]:
    return {
        "task": task or (),
        "tasks": tasks,
        "trials": trials,
        "prompt": prompt,
        "caller": caller,
        "persona": persona or (),
        "max_steps": max_steps,
        "max_tokens": max_tokens,
        "max_errors": max_errors,
        "prepare": prepare,
        "verify": verify,
        "seed": seed,
        "timeout": timeout,
        **options.paying(concurrency, max_cost, yes),
    }


def call_options(
    voice: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Calls: a Piper voice, with its language and accent. Repeatable."),
    ] = None,
    speed: Annotated[
        list[float] | None, Option(metavar="X", help="Calls: the speaking rate, such as 1.3. Repeatable.")
    ] = None,
    noise: Annotated[
        list[str] | None, Option(metavar="DB|none", help="Calls: noise, so far under the speech. Repeatable.")
    ] = None,
    codec: Annotated[
        list[str] | None, Option(metavar="NAME", help="Calls: none, g711, gsm or opus. Repeatable.")
    ] = None,
    packet_loss: Annotated[
        list[float] | None, Option(metavar="SHARE", help="Calls: such as 0.05. Repeatable.")
    ] = None,
    background: Annotated[
        list[str] | None,
        Option(
            metavar="pink|babble|DIR", help="Calls: what the noise is; DIR holds your sounds. Repeatable."
        ),
    ] = None,
    loss_burst: Annotated[
        list[float] | None,
        Option(metavar="MS", help="Calls: lose packets in bursts of this mean length. Repeatable."),
    ] = None,
    clips: Annotated[
        Path | None, Option(metavar="DIR", help="Calls: recorded lines, each beside a .txt with its words.")
    ] = None,
    event: Annotated[
        list[str] | None,
        Option(
            metavar="KIND=CHANCE",
            help="Calls: barge_in, backchannel, side_talk, pause, correction, silence; or none.",
        ),
    ] = None,
    cue: Annotated[
        list[str] | None, Option(metavar="TURN:KIND", help="Calls: such an event at that turn. Repeatable.")
    ] = None,
    transcribe: Annotated[
        bool, Option("--transcribe", help="Calls: let the scripted caller hear the agent's words.")
    ] = False,
    transcribe_model: options.TranscribeModel = None,
) -> "secondear.CallOptions":
    return secondear.CallOptions(
        voice=voice or (),
        speed=speed or (),
        noise=noise or (),
        codec=codec or (),
        packet_loss=packet_loss or (),
        background=background or (),
        loss_burst=loss_burst or (),
        clips=clips,
        event=event or (),
        cue=cue or (),
        transcribe=transcribe,
        transcribe_model=transcribe_model or None,
    )
