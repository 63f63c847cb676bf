"""Weights on n-grams, on sentence embeddings, or on both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from secondear.scorers.embedding import Embedder, embedder
from secondear.scorers.small.features import Transcript, Vocabulary, embedded, grams_of
from secondear.stats.arrays import Floats

_FILE = "weights.npz"


@cache
def embedder_named(name: str) -> Embedder:
    model = embedder(name, "--base-model")
    assert model
    return model


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear:
    vocabulary: Vocabulary
    on_grams: Floats
    on_embeddings: Floats
    bias: float
    base_model: str | None

    def raw(self, transcripts: Sequence[Transcript]) -> Floats:
        scores: Floats = np.array([self._by_grams(turns) for turns in transcripts]) + self.bias
        if self.base_model:
            scores += embedded(transcripts, embedder_named(self.base_model)) @ self.on_embeddings
        return scores

    def telling_turn(self, turns: Transcript, sign: float) -> int | None:
        """The caller's turn that by itself pulls furthest in this direction."""
        said = [number for number, turn in enumerate(turns) if turn.role == "caller" and turn.text]
        return said[int(np.argmax(sign * self.raw([[turns[n]] for n in said])))] if said else None

    def save(self, folder: Path) -> None:
        np.savez_compressed(
            folder / _FILE,
            allow_pickle=False,
            **vars(self.vocabulary),
            on_grams=self.on_grams,
            on_embeddings=self.on_embeddings,
            bias=self.bias,
        )

    @classmethod
    def load(cls, folder: Path, base_model: str | None) -> Self:
        with np.load(folder / _FILE, allow_pickle=False) as saved:
            if not saved["hashes"].shape == saved["rarity"].shape == saved["on_grams"].shape:
                raise ValueError("its arrays differ in size")
            return cls(
                vocabulary=Vocabulary(saved["hashes"], saved["rarity"]),
                on_grams=saved["on_grams"],
                on_embeddings=saved["on_embeddings"],
                bias=float(saved["bias"]),
                base_model=base_model,
            )

    def _by_grams(self, turns: Transcript) -> float:
        columns, values = self.vocabulary.row(grams_of(turns))
        return float(values @ self.on_grams[columns])
