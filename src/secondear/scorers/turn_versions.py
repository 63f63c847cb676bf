"""The turns of a conversation that have a second version, from whichever source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from secondear.records.conversation import SIDES, Conversation, Role, Turn
from secondear.text.values.pieces import Piece, pieces_of

_LEAST_SHARED = 0.3  # of a turn's words; with fewer, our transcription is of something else
_MOST_PIECES_IN_BARE_VALUE = 3


@dataclass(frozen=True, kw_only=True)
class TurnVersions:
    number: int  # among the platform's turns
    shown_at: int | None  # in the transcript that people see, which may be ours; None if that is empty
    spoken: str
    is_ours: bool  # `spoken` is our recogniser's, and may be the one that is wrong


class _TurnPiece(NamedTuple):
    turn: int
    piece: Piece


def turn_versions(conversation: Conversation, language: str | None) -> list[TurnVersions]:
    """Returns them in order. What a log states was said outranks our second hearing and our transcript."""
    turns = conversation.turns
    versions = {}
    if conversation.transcription:
        versions = {pair.number: pair for pair in _aligned(turns, conversation.transcription.turns, language)}
    stated = {n: turn.said for n, turn in enumerate(turns) if turn.said is not None and turn.role in SIDES}
    for number, spoken in (conversation.heard_again | stated).items():
        shown_at = versions[number].shown_at if number in versions else _shown_at(conversation, number)
        versions[number] = TurnVersions(
            number=number, shown_at=shown_at, spoken=spoken, is_ours=number not in stated
        )
    return [versions[number] for number in sorted(versions)]


def _shown_at(conversation: Conversation, number: int) -> int | None:
    """Returns the turn that is as far into the shown transcript as this one is into the platform's."""
    if not conversation.transcript:
        return None
    return number * len(conversation.transcript) // len(conversation.turns)


def _aligned(
    platform_turns: Sequence[Turn], our_turns: Sequence[Turn], language: str | None
) -> Iterator[TurnVersions]:
    """Shares our words out among the platform's turns. The words decide, since the clocks may differ."""
    if all(turn.role for turn in our_turns):
        for side in SIDES:
            yield from _aligned_within((side,), platform_turns, our_turns, language)
    else:
        yield from _aligned_within((*SIDES, None), platform_turns, our_turns, language)


def _aligned_within(
    roles: Sequence[Role | None],
    platform_turns: Sequence[Turn],
    our_turns: Sequence[Turn],
    language: str | None,
) -> Iterator[TurnVersions]:
    theirs = _pieces(platform_turns, roles, language)
    ours = _pieces(our_turns, roles, language)
    if not (theirs and ours):
        return
    owners, shared_counts = _owners(theirs, ours)
    their_counts = Counter(piece.turn for piece in theirs)
    ours_by_owner: dict[int, list[_TurnPiece]] = defaultdict(list)
    for piece, owner in zip(ours, owners, strict=True):
        if owner is not None:
            ours_by_owner[owner].append(piece)
    for number, pieces in ours_by_owner.items():
        # A bare value that was misheard shares nothing, but is as short in both versions.
        is_short = max(len(pieces), their_counts[number]) <= _MOST_PIECES_IN_BARE_VALUE
        is_alike = shared_counts[number] >= _LEAST_SHARED * their_counts[number]
        if platform_turns[number].role and (is_short or is_alike):
            middle = pieces[len(pieces) // 2]
            spoken = _text_of(pieces, our_turns)
            yield TurnVersions(number=number, shown_at=middle.turn, spoken=spoken, is_ours=True)


def _pieces(turns: Sequence[Turn], roles: Sequence[Role | None], language: str | None) -> list[_TurnPiece]:
    return [
        _TurnPiece(number, piece)
        for number, turn in enumerate(turns)
        if turn.role in roles
        for piece in pieces_of(turn.text, language)
    ]


def _owners(
    theirs: Sequence[_TurnPiece], ours: Sequence[_TurnPiece]
) -> tuple[list[int | None], Counter[int]]:
    """Returns the platform's turn for each of our pieces, and how many pieces each turn shares with us."""
    owners: list[int | None] = [None] * len(ours)
    shared_counts: Counter[int] = Counter()
    their_keys = [piece.key for _, piece in theirs]
    our_keys = [piece.key for _, piece in ours]
    for step in Levenshtein.opcodes(their_keys, our_keys, score_hint=64):
        numbers = [piece.turn for piece in theirs[step.src_start : step.src_end]]
        if step.tag in ("equal", "replace"):
            owners[step.dest_start : step.dest_end] = numbers
        if step.tag == "equal":
            shared_counts.update(numbers)
    # A word that the platform lacks goes with the one before it in our own turn, or else the one after.
    for place in range(1, len(ours)):
        if owners[place] is None and ours[place].turn == ours[place - 1].turn:
            owners[place] = owners[place - 1]
    for place in reversed(range(len(ours) - 1)):
        if owners[place] is None and ours[place].turn == ours[place + 1].turn:
            owners[place] = owners[place + 1]
    return owners, shared_counts


def _text_of(pieces: Sequence[_TurnPiece], turns: Sequence[Turn]) -> str:
    """Returns the text as it is written, from the first to the last of these pieces in each turn."""
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    for number, piece in pieces:
        starts.setdefault(number, piece.start)
        ends[number] = piece.end
    return " ".join(turns[number].text[start : ends[number]] for number, start in starts.items())
