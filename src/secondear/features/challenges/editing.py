"""Finding, changing and deleting the challenges that a workspace keeps."""

import json
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from secondear.features.challenges.sets import challenges_in, set_file
from secondear.formats.challenges.reader import ChallengeSet
from secondear.formats.challenges.rows import challenge_of
from secondear.formats.challenges.writer import append
from secondear.formats.drafts import drafted
from secondear.records.challenge import Challenge
from secondear.records.errors import InputError, NotFound
from secondear.workspace import Workspace

CHANGING = threading.Lock()  # a rewrite must not lose a challenge that is saved meanwhile
_MOST_CRITERIA = 100


def kept_set(space: Workspace, name: str) -> Path:
    if not (file := set_file(space, name)).exists():
        raise NotFound(f'There is no set "{name}".')
    return file


def kept_challenge(space: Workspace, name: str, id: str) -> Challenge:
    """Returns one challenge, with its recordings."""
    for row in ChallengeSet(str(kept_set(space, name))).read(with_audio=True):
        if isinstance(row, Challenge) and row.id == id:
            return row
    raise NotFound(f'The set "{name}" has no such challenge. It may have been deleted.')


def edit_challenge(
    space: Workspace,
    name: str,
    id: str,
    *,
    seen: str,
    axis: str,
    words: Sequence[str],
    rubric: Sequence[str],
    instructions: str,
) -> None:
    """`words` has each turn's text. `seen` is the `text_hash` of the challenge as the editor saw it."""
    criteria = tuple(filter(None, map(str.strip, rubric)))
    with CHANGING:
        before = kept_challenge(space, name, id)
        if len(words) != len(before.turns) or not all(map(str.strip, words)):
            raise InputError("Each turn needs its words, as the judge reads them.")
        if not 0 < len(criteria) <= _MOST_CRITERIA:
            raise InputError(f"Write from 1 to {_MOST_CRITERIA} rubric items.")
        turns = tuple(
            replace(turn, text=text.strip()) for turn, text in zip(before.turns, words, strict=True)
        )
        after = replace(before, axis=axis, turns=turns, criteria=criteria, instructions=instructions.strip())
        if before.text_hash not in (seen, after.text_hash):
            raise InputError("This challenge was changed in another tab. Reload the page to see it.")
        _rewrite(kept_set(space, name), id, after)


def delete_challenge(space: Workspace, name: str, id: str) -> None:
    """Deletes a challenge, and those of its recordings that no other challenge uses."""
    file = set_file(space, name)
    with CHANGING:
        if id not in {challenge.id for challenge in challenges_in(file)}:
            return
        before = file.read_text("utf-8")
        _rewrite(file, id, None)
        still_used = "".join(other.read_text("utf-8") for other in file.parent.glob("*.jsonl"))
        for sound in (file.parent / "audio").glob("*"):
            if sound.name in before and sound.name not in still_used:
                sound.unlink()


def _rewrite(file: Path, id: str, replacement: Challenge | None) -> None:
    """Every other line stays as it is, even one that cannot be read."""
    with drafted(file) as draft:
        draft.touch()
        for line in file.read_bytes().splitlines():
            if _id_of(line) != id:
                with draft.open("ab") as out:
                    out.write(line + b"\n")
            elif replacement:
                append(replacement, draft, file.parent)


def _id_of(line: bytes) -> str | None:
    try:
        return challenge_of(json.loads(line), "", None).id
    except (ValueError, InputError):
        return None
