"""Sentences as the mean of their words' vectors, which come with the install and need no download."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def mean_word_vectors(texts: Sequence[str]) -> NDArray[np.float32]:
    """Returns a row for each text. No text may be empty."""
    tokenizer, vectors = _wordllama()
    encodings = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
    return np.array([vectors[encoding.ids].mean(axis=0, dtype=np.float32) for encoding in encodings])


@cache
def _wordllama() -> tuple[Tokenizer, NDArray[np.float16]]:
    """Reads the package's files directly, as its own loader may go to the network."""
    package = distribution("wordllama")
    tokenizer = package.locate_file("wordllama/tokenizers/l2_supercat_tokenizer_config.json")
    weights = package.locate_file("wordllama/weights/l2_supercat_256.safetensors")
    return Tokenizer.from_file(str(tokenizer)), load_file(str(weights))["embedding.weight"]
