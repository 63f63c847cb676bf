"""A transcript as numbers. Words are kept only as hashes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from secondear.records.conversation import Turn
from secondear.scorers.embedding import Embedder
from secondear.stats.arrays import Floats, Indexes

Transcript: TypeAlias = Sequence[Turn]
Grams: TypeAlias = tuple[NDArray[np.uint32], Floats]  # distinct hashes, and the log of how often each came

_WORD = re.compile(r"\w+(?:'\w+)?|[!?]+")
_HASH_BITS = 28
_PIECE = 4  # letters
_LAST_TURNS = 2
# The caller's words and their pieces, the agent's words, and each side's last turns.
_BLOCK_WEIGHTS = np.array([1, 1, 1, 0.5, 0.5])
_LONGEST_TEXT = 5000
_LONGEST_WORD = 40
_LEAST_DOCUMENTS = 2
_CALLER_TURNS_EMBEDDED = 20
_AGENT_TURNS_EMBEDDED = 2


def grams_of(turns: Transcript) -> Grams:
    caller, agent = ([_WORD.findall(text.lower()) for text in side] for side in _sides(turns))
    caller_grams, agent_grams = ([_word_grams(words) for words in side] for side in (caller, agent))
    blocks = (
        caller_grams,
        [_pieces(word[:_LONGEST_WORD]) for words in caller for word in words],
        agent_grams,
        caller_grams[-_LAST_TURNS:],
        agent_grams[-_LAST_TURNS:],
    )
    hashes = [
        np.array([gram for part in block for gram in part], np.uint32) | np.uint32(number << _HASH_BITS)
        for number, block in enumerate(blocks)
    ]
    distinct, counts = np.unique(np.concatenate(hashes), return_counts=True)
    return distinct, 1 + np.log(counts)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    hashes: NDArray[np.uint32]  # in order
    rarity: Floats

    @classmethod
    def of(cls, documents: Sequence[Grams]) -> Self:
        hashes, counts = np.unique(
            np.concatenate([document_hashes for document_hashes, _ in documents]), return_counts=True
        )
        kept = counts >= _LEAST_DOCUMENTS
        return cls(hashes[kept], 1 + np.log((1 + len(documents)) / (1 + counts[kept])))

    def row(self, grams: Grams) -> tuple[Indexes, Floats]:
        """Columns and their TF-IDF, with each block at its own length."""
        columns = np.searchsorted(self.hashes, grams[0])
        known = columns < len(self.hashes)
        known[known] = self.hashes[columns[known]] == grams[0][known]
        block = grams[0][known] >> _HASH_BITS
        values = grams[1][known] * self.rarity[columns[known]]
        return columns[known], values * _BLOCK_WEIGHTS[block] / np.sqrt(np.bincount(block, values**2))[block]


def embedded(transcripts: Sequence[Transcript], embed: Embedder) -> Floats:
    """The mean and the largest of the caller's turns, and the mean of the agent's last."""
    sides = [
        side[-most:] or [""]
        for turns in transcripts
        for side, most in zip(_sides(turns), (_CALLER_TURNS_EMBEDDED, _AGENT_TURNS_EMBEDDED), strict=True)
    ]
    parts = np.split(embed([text for side in sides for text in side]), np.cumsum([*map(len, sides)])[:-1])
    rows = [
        np.concatenate([caller.mean(axis=0), caller.max(axis=0), agent.mean(axis=0)])
        for caller, agent in zip(parts[::2], parts[1::2], strict=True)
    ]
    return np.array(rows, float)


def _sides(turns: Transcript) -> tuple[list[str], list[str]]:
    caller = [turn.text[:_LONGEST_TEXT] for turn in turns if turn.role in ("caller", None) and turn.text]
    agent = [
        " ".join([turn.text[:_LONGEST_TEXT], *(call.name for call in turn.tool_calls)])
        if turn.role == "agent"
        else "tool_error"
        for turn in turns
        if turn.role == "agent" or turn.error
    ]
    return caller, agent


def _word_grams(words: Sequence[str]) -> list[int]:
    return _hashed([*words, *map(" ".join, pairwise(words))])


@lru_cache(maxsize=1 << 16)
def _pieces(word: str) -> list[int]:
    return _hashed(f"<{word}>"[start : start + _PIECE] for start in range(max(1, len(word) + 3 - _PIECE)))


def _hashed(texts: Iterable[str]) -> list[int]:
    return [crc32(text.encode(errors="replace")) >> (32 - _HASH_BITS) for text in texts]
