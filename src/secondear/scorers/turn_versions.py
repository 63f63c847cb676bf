"""The turns of a conversation that have a second version, from whichever source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from secondear.records.conversation import Conversation, Role, Turn
from secondear.text.values.pieces import Piece, pieces_of

_SIDES: tuple[Role, ...] = ("caller", "agent")
_LEAST_SHARED = 0.3  # of a turn's words; with fewer, our transcription is of something else


@dataclass(frozen=True, kw_only=True)
class TurnVersions:
    number: int  # among the platform's turns
    shown_at: int  # in the transcript that people see, which may be ours
    spoken: str
    is_ours: bool  # `spoken` is our recogniser's, and may be the one that is wrong


def turn_versions(conversation: Conversation, language: str | None) -> list[TurnVersions]:
    turns = conversation.turns
    versions = {}
    if conversation.transcription:
        versions = {pair.number: pair for pair in _aligned(turns, conversation.transcription.turns, language)}
    stated = {n: turn.said for n, turn in enumerate(turns) if turn.said is not None and turn.role in _SIDES}
    for number, spoken in (conversation.heard_again | stated).items():
        shown_at = number
        if conversation.transcription:
            shown_at = versions[number].shown_at if number in versions else _nearest(conversation, number)
        versions[number] = TurnVersions(
            number=number, shown_at=shown_at, spoken=spoken, is_ours=number not in stated
        )
    return [versions[number] for number in sorted(versions)]


def _nearest(conversation: Conversation, number: int) -> int:
    return number * len(conversation.transcript) // len(conversation.turns)


def _aligned(turns: Sequence[Turn], ours: Sequence[Turn], language: str | None) -> Iterator[TurnVersions]:
    """Shares our words out among the platform's turns. The words decide, since the clocks may differ."""
    knows_speakers = all(turn.role for turn in ours)
    for roles in [(side,) for side in _SIDES] if knows_speakers else [(*_SIDES, None)]:
        theirs = _pieces(turns, roles, language)
        own = _pieces(ours, roles, language)
        if not (theirs and own):
            continue
        owners, is_match = _owners(theirs, own)
        sizes: dict[int, int] = defaultdict(int)
        for number, _ in theirs:
            sizes[number] += 1
        places: dict[int, list[int]] = defaultdict(list)
        for place, number in enumerate(owners):
            if number >= 0:
                places[number].append(place)
        for number, held in places.items():
            shared = sum(is_match[place] for place in held)
            # A bare value that was misheard shares nothing, but is as short in both versions.
            is_short = max(len(held), sizes[number]) <= 3
            if turns[number].role and (is_short or shared >= _LEAST_SHARED * sizes[number]):
                spoken = _words(ours, [own[place] for place in held])
                shown_at = own[held[len(held) // 2]][0]
                yield TurnVersions(number=number, shown_at=shown_at, spoken=spoken, is_ours=True)


def _pieces(
    turns: Sequence[Turn], roles: Sequence[Role | None], language: str | None
) -> list[tuple[int, Piece]]:
    return [
        (number, piece)
        for number, turn in enumerate(turns)
        if turn.role in roles
        for piece in pieces_of(turn.text, language)
    ]


def _owners(
    theirs: Sequence[tuple[int, Piece]], own: Sequence[tuple[int, Piece]]
) -> tuple[list[int], list[bool]]:
    """For each of our pieces, the platform's turn (or -1), and whether that turn has the same piece."""
    owners = [-1] * len(own)
    is_match = [False] * len(own)
    keys = [[piece.key for _, piece in pieces] for pieces in (theirs, own)]
    for step in Levenshtein.opcodes(keys[0], keys[1], score_hint=64):
        if step.tag in ("equal", "replace"):
            owners[step.dest_start : step.dest_end] = [n for n, _ in theirs[step.src_start : step.src_end]]
            is_match[step.dest_start : step.dest_end] = [step.tag == "equal"] * (
                step.dest_end - step.dest_start
            )
    # A word that the platform lacks goes with its neighbour in our own turn.
    forwards = [(place, place - 1) for place in range(1, len(own))]
    for place, neighbour in [*forwards, *((b, a) for a, b in reversed(forwards))]:
        if owners[place] < 0 and own[place][0] == own[neighbour][0]:
            owners[place] = owners[neighbour]
    return owners, is_match


def _words(turns: Sequence[Turn], pieces: Sequence[tuple[int, Piece]]) -> str:
    spans: dict[int, tuple[int, int]] = {}
    for number, piece in pieces:
        spans[number] = (spans[number][0] if number in spans else piece.start, piece.end)
    return " ".join(turns[number].text[start:end] for number, (start, end) in spans.items())
