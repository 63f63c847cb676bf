"""Groups of texts that mean much the same, each named by its typical phrases."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 30)  # of topics, to try
_MOST_FITTED = 5000
_STEPS = 15
_STARTS = 3
_MOST_WORDS = 1000
_PHRASES = 3
_PAIR_WEIGHT = 1.3  # two words name a topic better than one
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be been but by can could d do for from get had has have hello help
        hey hi how i if in is it just know like ll m me my name need no not of ok okay on or please s so t
        thank thanks that the there this to ve want was we what will with would yes you your""",
    )
)


def topics(texts: Sequence[str], embed: Callable[[Sequence[str]], Vectors] | None, seed: int) -> list[str]:
    """Returns the name of each text's topic. Without a model, texts are alike when they share words."""
    random = np.random.default_rng(seed)
    distinct = list(dict.fromkeys(texts))
    sample = [distinct[place] for place in random.permutation(len(distinct))[:_MOST_FITTED]]
    embed = embed or _word_counter(sample)
    vectors = embed(sample)
    mean = vectors.mean(axis=0)
    vectors = _unit(vectors - mean)
    counts = [count for count in _COUNTS if count == _COUNTS[0] or count <= len(sample) / 2]
    tries = (_centres(vectors, count, random) for count in counts for _ in range(_STARTS))
    centres = max(tries, key=lambda attempt: _silhouette(attempt, vectors))
    nearest = dict(zip(sample, (vectors @ centres.T).argmax(axis=1).tolist(), strict=True))
    names = _names(sample, [nearest[text] for text in sample])
    rest = [text for text in distinct if text not in nearest]
    for page in (rest[start : start + _MOST_FITTED] for start in range(0, len(rest), _MOST_FITTED)):
        nearest |= zip(page, ((embed(page) - mean) @ centres.T).argmax(axis=1).tolist(), strict=True)
    return [names.get(nearest[text], "other") for text in texts]


def _centres(vectors: Vectors, count: int, random: np.random.Generator) -> Vectors:
    """k-means by cosine, from a k-means++ start."""
    centres = vectors[random.integers(len(vectors), size=1)]
    for _ in range(count - 1):
        far = np.square(1 - (vectors @ centres.T).max(axis=1), dtype=float) + 1e-12
        centres = np.vstack([centres, vectors[random.choice(len(vectors), p=far / far.sum())]])
    for _ in range(_STEPS):
        centres = _recentred(centres, vectors)
    return centres


def _recentred(centres: Vectors, vectors: Vectors) -> Vectors:
    nearest = (vectors @ centres.T).argmax(axis=1)
    return _unit((nearest == np.unique(nearest)[:, None]).astype(np.float32) @ vectors)


def _silhouette(centres: Vectors, vectors: Vectors) -> float:
    """How much nearer a text is to its own topic's texts than to the next topic's, on average."""
    is_member = (vectors @ centres.T).argmax(axis=1)[:, None] == np.arange(len(centres))
    others = is_member.sum(axis=0) - is_member
    far = 1 - (vectors @ (vectors.T @ is_member.astype(np.float32)) - is_member) / others.clip(1)
    inner = far[is_member]
    outer = np.where(is_member, 2, far).min(axis=1)
    return float(np.mean((others[is_member] > 0) * (outer - inner) / np.maximum(inner, outer).clip(1e-9)))


def _names(texts: Sequence[str], owners: Sequence[int]) -> dict[int, str]:
    everywhere = Counter(phrase for text in texts for phrase in _phrases(text))
    names = {}
    for owner, size in sorted(Counter(owners).items()):
        members = (text for text, topic in zip(texts, owners, strict=True) if topic == owner)
        counts = Counter(phrase for text in members for phrase in _phrases(text))
        typical = {}
        for phrase, count in counts.items():
            weight = _PAIR_WEIGHT if " " in phrase else 1
            typical[phrase] = count * log(count / size * len(texts) / everywhere[phrase]) * weight
        chosen: list[str] = []
        for phrase in sorted(typical, key=lambda candidate: (-typical[candidate], candidate))[:20]:
            if typical[phrase] > 0 and set(phrase.split()).isdisjoint(" ".join(chosen).split()):
                chosen.append(phrase)
        names[owner] = ", ".join(chosen[:_PHRASES])[:80] or "other"
    return names


def _phrases(text: str) -> set[str]:
    words = re.findall(r"[^\W\d_]+", text.casefold())
    pairs = (" ".join(pair) for pair in pairwise(words) if _FILLERS.isdisjoint(pair))
    return {*words, *pairs} - _FILLERS


def _word_counter(sample: Sequence[str]) -> Callable[[Sequence[str]], Vectors]:
    counts = Counter(phrase for text in sample for phrase in sorted(_phrases(text)))
    places = {phrase: place for place, (phrase, _) in enumerate(counts.most_common(_MOST_WORDS))}

    def embed(texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), len(places) + 1), np.float32)
        for row, text in enumerate(texts):
            for phrase in _phrases(text) & places.keys():
                vectors[row, places[phrase]] = sqrt(log(1 + len(sample) / counts[phrase]))
        return _unit(vectors)

    return embed


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(1e-9, np.linalg.norm(vectors, axis=1, keepdims=True)), np.float32)
