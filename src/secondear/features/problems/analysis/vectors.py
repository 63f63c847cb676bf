"""Word vectors and their main axes. scikit-learn has these too, but takes most of a second to import."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from secondear.stats.arrays import Floats

_EXTRA_DIRECTIONS = 10


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scales each row to a length of 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: np.ndarray = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


def unit_vectors(weights: Sequence[Mapping[str, float]]) -> csr_array:
    """Returns a row of length 1 for each mapping, with the words' columns in alphabetical order."""
    column_of = {
        word: column for column, word in enumerate(sorted({word for row in weights for word in row}))
    }
    rows = np.repeat(np.arange(len(weights)), [len(row) for row in weights])
    columns = np.array([column_of[word] for row in weights for word in row], dtype=np.intp)
    values = np.array([weight for row in weights for weight in row.values()], dtype=np.float64)
    order = np.lexsort((columns, rows))  # so that the sums do not depend on the order of a set
    rows, columns, values = rows[order], columns[order], values[order]
    lengths = np.sqrt(np.bincount(rows, np.square(values)))[rows]
    values /= np.where(lengths > 0, lengths, 1)
    return csr_array((values, (rows, columns)), shape=(len(weights), len(column_of)))


def tf_idf(documents: Sequence[set[str]], fewest_documents: int) -> csr_array:
    """Weighs each word by its smoothed inverse document frequency, and leaves out the rarest."""
    counts = Counter(word for words in documents for word in words)
    weights = {
        word: float(np.log((1 + len(documents)) / (1 + count))) + 1
        for word, count in counts.items()
        if count >= fewest_documents
    }
    return unit_vectors([{word: weights[word] for word in words if word in weights} for words in documents])


def main_axes(matrix: csr_array, count: int) -> Floats:
    """Returns the leading right singular vectors, by the randomised method of Halko and others (2011)."""
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T if is_wide else matrix
    directions = np.random.RandomState(0).normal(size=(tall.shape[1], count + _EXTRA_DIRECTIONS))
    for _ in range(7 if count < 0.1 * min(matrix.shape) else 4):
        directions = np.linalg.qr(tall.T @ (tall @ directions)).Q
    basis = np.linalg.qr(tall @ directions).Q
    left, _, right = np.linalg.svd(basis.T @ tall, full_matrices=False)
    axes: Floats = (basis @ left).T if is_wide else right
    return axes[:count]
