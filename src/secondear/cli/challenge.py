"""`secondear challenge`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import secondear
from secondear.cli import options
from secondear.cli.output import finish, progress_bar, say

app = Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Test whether a model keeps up over many turns."
)

Set = Annotated[
    str,
    Argument(
        metavar="SET", help='A Parquet or JSON Lines file, a hub name, a set of the workspace, or "sample".'
    ),
]
Axis = Annotated[list[str] | None, Option(metavar="NAME", help="Only this axis. Repeatable.")]
Instructions = Annotated[Path | None, Option(metavar="FILE", help="The model's system prompt.")]


@app.command()
@options.including(paying=options.paying)
def run(
    paying: dict[str, Any],
    set: Set,
    agent: Annotated[
        list[str],
        Option(metavar="MODEL|python:MODULE:NAME|URL", help="What is under test. Repeat it to compare."),
    ],
    judge: Annotated[str, Option(metavar="MODEL", help="Rules on each rubric item.")],
    input: Annotated[
        list[str] | None,
        Option(metavar="audio|text|tts|cascade|all", help="Default: audio, if the set has any. Repeatable."),
    ] = None,
    text_agent: Annotated[
        str | None, Option(metavar="MODEL", help="For text and cascade. Default: the agent.")
    ] = None,
    prompt: Instructions = None,
    axis: Axis = None,
    limit: Annotated[int | None, Option(metavar="N", help="Only the first N conversations.")] = None,
    speak: Annotated[
        bool, Option("--speak", help="Ask for spoken replies, from an openai-chat model.")
    ] = False,
    voice: Annotated[
        str, Option(metavar="NAME|FILE", help="A Piper voice, for tts.")
    ] = "en_US-ljspeech-medium",
    transcribe_model: options.TranscribeModel = None,
    timeout: options.Timeout = None,
    out: options.Page = None,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Ask for each conversation's last reply, and judge it item by item."""
    from secondear.features.challenges.views import challenge_summary

    with progress_bar() as on_progress:
        result = secondear.run_challenge(
            set,
            agent=agent,
            judge=judge,
            input=input or (),
            text_agent=text_agent,
            prompt=prompt,
            axis=axis or (),
            limit=limit,
            speak=speak,
            voice=voice,
            transcribe_model=transcribe_model,
            timeout=timeout,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    finish(result, challenge_summary(result), as_json, out)


@app.command()
@options.including(paying=options.paying)
def plan(
    paying: dict[str, Any],
    set: Annotated[str, Argument(metavar="SET", help="The workspace's set to add to.")],
    domain: Annotated[
        str, Option(metavar="NAME|DIR|FILE", help="A domain, or a text that describes your business.")
    ],
    planner: Annotated[str, Option(metavar="MODEL", help="Drafts the scenarios.")],
    agent: Annotated[str, Option(metavar="MODEL", help="The target.")],
    judge: Annotated[str | None, Option(metavar="MODEL", help="Default: the planner.")] = None,
    axis: Axis = None,
    count: Annotated[int, Option(metavar="N", help="Drafts for each axis.")] = 5,
    prompt: Instructions = None,
    seed: options.Seed = 0,
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Have a model draft scenarios, and keep those that the target fails."""
    from secondear.render.terminal import text

    with progress_bar() as on_progress:
        result = secondear.plan_challenge(
            set,
            domain=domain,
            planner=planner,
            agent=agent,
            judge=judge,
            axis=axis or (),
            count=count,
            prompt=prompt,
            seed=seed,
            workspace=workspace,
            on_progress=on_progress,
            **paying,
        )
    summary = f"The target failed {len(result.kept):,} of {result.drafted:,} drafts."
    if result.kept:
        summary += f' They are in the set "{set}", and under Challenges in "secondear serve".'
    finish(result, [text(summary)], as_json)


@app.command()
def export(
    set: Set,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .parquet or .jsonl.")],
    workspace: options.Workspace = None,
    as_json: options.Json = False,
) -> None:
    """Write a set in the columns of Audio MultiChallenge."""
    count = secondear.export_challenge(set, out, workspace=workspace)
    say(f"Wrote {count:,} conversations to {out}.", as_json)
