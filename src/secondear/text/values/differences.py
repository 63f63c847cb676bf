"""Where two versions of a turn differ in a value, and how many of their words differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq, Levenshtein

from secondear.text.values.pieces import MASKED, Piece, joined_keys, same_piece, with_names_as_words
from secondear.text.values.vocabulary import FUNCTION_WORDS, RADIO_ALPHABET, word_set

_DAYS = word_set(
    "monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday "
    "lunes martes miercoles jueves viernes sabado domingo hoy ayer"
)
_NEAR = 12  # pieces; looking no further keeps a long turn linear
_MOST_QUOTED = 4  # pieces
_SAME_NAME = 85  # how alike, of 100, two spellings of a place or product are


@dataclass(frozen=True)
class Difference:
    """The pieces of each version. One side is empty where a value was dropped or added."""

    kind: str  # a value's, or "word" for a day or a proper noun
    original: Sequence[Piece]
    heard: Sequence[Piece]
    is_cut_off: bool  # nothing more was heard after it


def value_differences(text: str, original: Sequence[Piece], heard: Sequence[Piece]) -> Iterator[Difference]:
    """Yields the values that were heard otherwise, and those added. `original` is the pieces of `text`."""
    original_keys = {piece.key for piece in original}
    heard_keys = {piece.key for piece in heard}
    for ours, theirs in _unlike_stretches(original, heard):
        around = [
            *original[max(0, ours.start - 1) : ours.stop + 1],
            *heard[max(0, theirs.start - 1) : theirs.stop + 1],
        ]
        if any(piece.key == MASKED for piece in around):
            continue  # the other version may be the masked value, or a part of it
        lost = _unmatched(original[ours], heard[theirs])
        gained = _unmatched(heard[theirs], original[ours])
        # What is left of a spelling such as "B as in boy" is no rival to the value that it explains.
        rivals = [piece for piece in reversed(gained) if piece.value and piece.key not in original_keys]
        words = [piece for piece in gained if not piece.value][:_MOST_QUOTED]
        is_cut_off = not gained and theirs.stop == len(heard)
        for piece in lost:
            if piece.value:
                is_repeat = piece.key in heard_keys
                is_spelling = " as in " in piece.value.text
                if is_repeat and (is_spelling or not rivals):
                    rivals.clear()
                    continue
                instead = [rivals.pop()] if rivals else words
                if len(lost) == 1 and len(rivals) < _MOST_QUOTED:
                    instead += reversed(rivals)  # one value was heard as several
                yield Difference(piece.value.kind, [piece], instead, is_cut_off)
                words = []
            elif _is_key_word(text, piece) and piece.key not in heard_keys:
                is_respelled = any(fuzz.ratio(piece.key, word.key) >= _SAME_NAME for word in words)
                if piece.key in _DAYS or not is_respelled:
                    yield Difference("word", [piece], words or rivals[-1:], is_cut_off)
        if not any(piece.value or _is_key_word(text, piece) for piece in lost):
            for piece in reversed(rivals):
                if piece.value and piece.value.kind not in ("number", "name"):
                    yield Difference(piece.value.kind, lost[:_MOST_QUOTED], [piece], is_cut_off=False)


def word_errors(original: Sequence[Piece], heard: Sequence[Piece]) -> tuple[int, int]:
    """Returns the words that were changed, dropped or added, and the number of words in the original."""
    original = with_names_as_words(original)
    heard = with_names_as_words(heard)
    keys = [piece.key for piece in heard]
    rewritten = []
    done = 0
    for ours, theirs in _unlike_stretches(original, heard):
        # Words that are only written differently take the original's form, and so count as right.
        if not (_unmatched(original[ours], heard[theirs]) or _unmatched(heard[theirs], original[ours])):
            rewritten += keys[done : theirs.start] + [piece.key for piece in original[ours]]
        else:
            rewritten += keys[done : theirs.start]
            for place, piece in enumerate(heard[theirs], ours.start):
                near = original[max(ours.start, place - _NEAR) : min(ours.stop, place + _NEAR)]
                rewritten.append(next((other.key for other in near if same_piece(piece, other)), piece.key))
        done = theirs.stop
    rewritten += keys[done:]
    return Levenshtein.distance([piece.key for piece in original], rewritten, score_hint=32), len(original)


def _unlike_stretches(a: Sequence[Piece], b: Sequence[Piece]) -> Iterator[tuple[slice, slice]]:
    done_a = 0
    done_b = 0
    edits = LCSseq.editops([piece.key for piece in a], [piece.key for piece in b])
    for block in edits.as_matching_blocks():
        if block.a > done_a or block.b > done_b:
            yield slice(done_a, block.a), slice(done_b, block.b)
        done_a = block.a + block.size
        done_b = block.b + block.size


def _unmatched(pieces: Sequence[Piece], others: Sequence[Piece]) -> list[Piece]:
    """The pieces that the others do not hold in another form, or cut up in another way."""
    joined_others = {joined for first in range(len(others)) for joined, _ in joined_keys(others, first)}
    matched: set[int] = set()
    for first, piece in enumerate(pieces):
        for joined, after in joined_keys(pieces, first):
            if joined in joined_others:
                matched.update(range(first, after))
        middle = first * len(others) // len(pieces)
        if any(same_piece(piece, other) for other in others[max(0, middle - _NEAR) : middle + _NEAR]):
            matched.add(first)
    return [piece for place, piece in enumerate(pieces) if place not in matched]


def _is_key_word(text: str, piece: Piece) -> bool:
    """Whether it names a day, or has a capital within a sentence, as places and products do."""
    if piece.key in _DAYS:
        return True
    written = text[piece.start : piece.end]
    before = text[max(0, piece.start - 2) : piece.start]
    is_within_sentence = len(before) == 2 and before[0].isalnum() and before[1] == " "
    is_ordinary = written.lower().replace("\u2019", "'") in FUNCTION_WORDS or piece.key in RADIO_ALPHABET
    return (
        is_within_sentence
        and len(written) > 2
        and written[0].isupper()
        and not (written.isupper() or is_ordinary)
    )
