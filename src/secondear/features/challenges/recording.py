"""A tester speaks with a model, turn by turn, and saves the conversation as a challenge."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from secondear.audio.transcribe import Transcriber
from secondear.audio.utterance import Utterance
from secondear.features.challenges.challenger import NO_WORDS, Challenger, NoReply
from secondear.features.challenges.editing import CHANGING
from secondear.features.challenges.sets import add_to, challenges_in, set_file
from secondear.features.simulation.paying import pool_for
from secondear.records.challenge import AXES, BY_KEYBOARD, BY_MICROPHONE, Challenge, ChallengeTurn
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.reply import Usage
from secondear.runtime.tasks import run_to_end
from secondear.workspace import Workspace

_RATE_HZ = 24_000


@dataclass(frozen=True, kw_only=True)
class Answered:
    reply: str
    transcript: str  # of the last turn
    cost_usd: float | None


def destination(space: Workspace, agent: str) -> str:
    """Returns the host that a tester's recordings would be sent to."""
    return pool_for(space.settings).model(agent, "The model").host


def answer_turn(
    space: Workspace, agent: str, instructions: str, turns: Sequence[ChallengeTurn], transcribe: bool
) -> Answered:
    """Gets the model's reply to the last turn. A text-only model is given the transcript."""
    pool = pool_for(space.settings)
    load_transcriber = partial(Transcriber.load, space.settings.transcribe_model)
    model = pool.model(agent, "The model")
    if not turns or not (turns[-1].audio or turns[-1].text):
        raise InputError("Type or record a turn first.")
    words = turns[-1].text
    if transcribe and turns[-1].audio and not words:
        words = load_transcriber().words_in(Utterance.decoded(turns[-1].audio))
    if model.is_text_only and not (transcribe or words):
        raise InputError(f'{model} cannot hear audio; tick "Write down my words".')
    challenger = Challenger(
        model=model,
        input="text" if model.is_text_only else "audio",
        pool=pool,
        instructions=instructions,
        load_transcriber=load_transcriber,
    )

    async def ask() -> str:
        async with pool:
            return await challenger.answer(
                [*turns[:-1], replace(turns[-1], text=words or NO_WORDS)], is_typed=True
            )

    try:
        return Answered(
            reply=run_to_end(ask()), transcript=words, cost_usd=Usage.total(pool.usage.values()).cost_usd
        )
    except NoReply as problem:
        raise InputError(str(problem)) from None


def save_challenge(
    space: Workspace,
    name: str,
    axis: str,
    turns: Sequence[ChallengeTurn],
    rubric: Sequence[str],
    tags: Sequence[str],
    scenario: str,
    instructions: str = "",
) -> str:
    """Saves the conversation as a challenge, and returns its id.

    The last reply is left out, since that is what a run asks for. Saving it twice keeps one copy,
    but another take of the same words is another challenge.
    """
    file = set_file(space, name)
    criteria = tuple(filter(None, map(str.strip, rubric)))
    history = turns[:-1] if turns and turns[-1].role == "agent" else turns
    if axis not in AXES or not criteria:
        raise InputError("Choose an axis, and write at least one rubric item.")
    if not history or history[-1].role != "caller" or not all(turn.text.strip() for turn in history):
        raise InputError(
            "Each turn needs its words, as the judge reads them. Write in those that are missing."
        )
    takes = [(turn.text, hashlib.sha256(turn.audio or b"").hexdigest()) for turn in history]
    is_spoken = all(turn.audio for turn in history if turn.role == "caller")
    challenge = Challenge(
        id=fingerprint(takes, criteria, axis, list(tags), scenario, instructions.strip())[:16],
        axis=axis,
        turns=tuple(map(_resampled, history)),
        criteria=criteria,
        tags=tuple(tags),
        scenario=scenario,
        written_by=BY_MICROPHONE if is_spoken else BY_KEYBOARD,
        instructions=instructions.strip(),
    )
    with CHANGING:
        kept = {saved.id: saved for saved in challenges_in(file)}
        # An edited challenge keeps its id, so the same id need not mean the same content.
        while challenge.id in kept and kept[challenge.id].text_hash != challenge.text_hash:
            challenge = replace(challenge, id=fingerprint(challenge.id)[:16])
        if challenge.id not in kept:
            add_to(file, challenge)
    return challenge.id


def _resampled(turn: ChallengeTurn) -> ChallengeTurn:
    if not turn.audio:
        return turn
    return replace(turn, audio=Utterance.decoded(turn.audio).at(_RATE_HZ).wav())
