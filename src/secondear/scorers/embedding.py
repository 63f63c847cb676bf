"""Sentences as vectors, from a small model on this machine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from secondear.audio.model_files import cached_files, fetch_files
from secondear.audio.networks import network_in
from secondear.records.errors import InputError

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model.onnx")
_MOST_TOKENS = 64
_BATCH = 32


class Embedder:
    def __init__(self, tokenizer: Path, network: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._network = network_in(network, threads=0)
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._tokenizer.enable_padding()

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))  # less padding
        vectors: dict[str, NDArray[np.float32]] = {}
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            vectors.update(zip(batch, self._unit_vectors(batch), strict=True))
        return np.array([vectors[text] for text in texts], np.float32)

    def _unit_vectors(self, texts: list[str]) -> NDArray[np.float32]:
        """Returns the sum of each text's token vectors, scaled to a length of 1."""
        encoded = self._tokenizer.encode_batch(texts)
        ids = np.array([encoding.ids for encoding in encoded])
        mask = np.array([encoding.attention_mask for encoding in encoded])
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        inputs = {node.name: offered[node.name] for node in self._network.get_inputs()}
        token_vectors = self._network.run(None, inputs)[0]
        sums = (token_vectors * mask[..., None]).sum(axis=1)
        unit_vectors: NDArray[np.float32] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return unit_vectors


def embedder(name: str | None, option: str = "--topic-model") -> Embedder | None:
    """`name` is a folder or a hub name. With none, the usual model if it is already here."""
    if name and Path(name).is_dir():
        if missing := [file for file in _FILES if not Path(name, file).is_file()]:
            raise InputError(f"{name} has no {missing[0]}; give a sentence model in ONNX form")
        return Embedder(*(Path(name, file) for file in _FILES))
    if name:
        return Embedder(*fetch_files(name, _FILES, f'text model "{name}"', option))
    files = cached_files(MODEL, _FILES)
    return Embedder(*files) if files else None
