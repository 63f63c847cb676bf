"""Joins the wordings that tell of one kind of failure."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from secondear.features.problems.analysis.contrast import Contrast
from secondear.features.problems.analysis.phrases import as_written, sentence_phrases, stems_of, themes_of
from secondear.features.problems.analysis.vectors import unit_rows, unit_vectors
from secondear.features.problems.analysis.wordings import Wording
from secondear.stats.tails import binomial_above
from secondear.text.word_vectors import mean_word_vectors

Embed: TypeAlias = Callable[[Sequence[str]], NDArray[Any]]

_LEAST_LIKENESS = 0.18
_LEAST_LIKENESS_ALONE = 0.2
_COMMON_MEANING_REMOVED = 0.5  # all the sentences share much, which tells none apart
_WORDINGS_FOR_A_MEAN = 20  # the mean of fewer is mostly their own meaning, so less of it is removed
_REFINING_PASSES = 5
_MOSTLY = 0.7
_LINES_READ = 30
_UNSHARED_WEIGHT = 0.3
_SHARED_CHANCE = 0.002


def merge_wordings(wordings: list[Wording], contrast: Contrast, embed: Embed | None) -> list[list[Wording]]:
    if not wordings:
        return []
    likeness = _likeness(wordings, contrast, embed)
    clusters = _join_strays(_refined(_average_linkage(likeness), likeness), likeness)
    return [[wordings[place] for place in cluster] for cluster in clusters]


def _likeness(wordings: list[Wording], contrast: Contrast, embed: Embed | None) -> NDArray[np.float64]:
    stems = [_usual(wording, stems_of) for wording in wordings]
    themes = [dict.fromkeys(_usual(wording, themes_of), 1.0) for wording in wordings]
    likeness = _cosines(_weighted(stems, contrast)) + 0.2 * _share_beyond_chance(stems, contrast)
    likeness += 0.2 * _cosines(themes) + 0.3 * _same_tool(wordings) + _together(wordings)
    return likeness + 1.2 * _alike_in_meaning(wordings, embed or mean_word_vectors)


def _alike_in_meaning(wordings: list[Wording], embed: Embed) -> NDArray[np.float64]:
    vectors = unit_rows(embed([_written_sentence(wording) for wording in wordings]))
    removed = _COMMON_MEANING_REMOVED * min(1, len(wordings) / _WORDINGS_FOR_A_MEAN)
    vectors = unit_rows(vectors - removed * vectors.mean(axis=0))
    return np.asarray(vectors @ vectors.T, dtype=np.float64)


def _written_sentence(wording: Wording) -> str:
    text = next(iter(wording.lines.values())).text
    return as_written(_sentence(text, wording.phrase), text)


def _weighted(stems: list[list[str]], contrast: Contrast) -> list[dict[str, float]]:
    """A stem that no other wording has counts for little, or a long sentence would be like nothing."""
    counts = Counter(stem for used in stems for stem in used)
    return [
        {stem: contrast.rarity(stem) * (1 if counts[stem] > 1 else _UNSHARED_WEIGHT) for stem in used}
        for used in stems
    ]


def _share_beyond_chance(stems: list[list[str]], contrast: Contrast) -> NDArray[np.float64]:
    """Marks the pairs with a stem that more wordings hold than its ordinary use explains."""
    turns = sum(len(case.lines) for case in contrast.cases[contrast.failed :])
    shared = np.zeros((len(stems), len(stems)))
    for stem, count in Counter(stem for used in stems for stem in used).items():
        rate = (contrast.stem_counts[stem] + 1) / (turns + 1)
        # The first holder is given, so only the rest are evidence.
        if count > 1 and binomial_above(count - 2, len(stems) - 1, rate) <= _SHARED_CHANCE:
            places = [place for place, used in enumerate(stems) if stem in used]
            shared[np.ix_(places, places)] = 1
    return shared


def _usual(wording: Wording, read: Callable[[str], set[str]]) -> list[str]:
    """Returns what most of its sentences hold, which leaves out names and whatever else was said with it."""
    lines = list(wording.lines.values())[:_LINES_READ]
    counts = Counter(feature for line in lines for feature in read(_sentence(line.text, wording.phrase)))
    return [feature for feature, count in counts.items() if count >= _MOSTLY * len(lines)]


def _sentence(text: str, phrase: str) -> str:
    """The rest of the turn may be a stock apology, which would make every wording alike."""
    return next((sentence for sentence in sentence_phrases(text) if f" {phrase} " in f" {sentence} "), phrase)


def _cosines(features: list[dict[str, float]]) -> NDArray[np.float64]:
    if not any(features):
        return np.zeros((len(features), len(features)))
    vectors = unit_vectors(features)
    return np.asarray((vectors @ vectors.T).toarray())


def _same_tool(wordings: list[Wording]) -> NDArray[np.float64]:
    tools = [Counter(line.tool for line in wording.lines.values() if line.tool) for wording in wordings]
    if len({tool for counts in tools for tool in counts}) < 2:
        tools = [Counter() for _ in wordings]  # where one tool does everything, its name tells nothing
    return _cosines([{tool: float(n) for tool, n in counts.items()} for counts in tools])


def _together(wordings: list[Wording]) -> NDArray[np.float64]:
    """Wordings in the same conversations, such as an error and its reply, are parts of one failure."""
    cosines = _cosines([{str(row): 1.0 for row in wording.lines} for wording in wordings])
    return np.where(cosines >= 0.35, cosines, 0.0)


def _average_linkage(likeness: NDArray[np.float64]) -> list[list[int]]:
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    if len(likeness) == 1:
        return [[0]]
    top = max(likeness.max(), 1.0)
    tree = linkage(top - likeness[np.triu_indices(len(likeness), 1)], "average")
    labels = fcluster(tree, top - _LEAST_LIKENESS, "distance")
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _refined(clusters: list[list[int]], likeness: NDArray[np.float64]) -> list[list[int]]:
    """Moves each wording to the cluster that it is most like, since linkage never undoes an early join."""
    labels = np.zeros(len(likeness), dtype=int)
    for label, cluster in enumerate(clusters):
        labels[cluster] = label
    excess = likeness - _LEAST_LIKENESS
    np.fill_diagonal(excess, 0)
    for _ in range(_REFINING_PASSES):
        for place, row in enumerate(excess):
            by_cluster = np.bincount(labels, weights=row)
            if by_cluster.max() > 0:
                labels[place] = by_cluster.argmax()
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def _join_strays(clusters: list[list[int]], likeness: NDArray[np.float64]) -> list[list[int]]:
    """A paraphrase may share a word with only one of the others, which an average hides.

    So one or two wordings on their own join the cluster that is clearly the nearest.
    """
    for stray in sorted(clusters, key=len):
        others = [cluster for cluster in clusters if cluster and cluster is not stray]
        if not others or not 0 < len(stray) <= 2:
            continue
        links = np.array([likeness[np.ix_(stray, cluster)].max() for cluster in others])
        runner_up = np.sort(links)[-2] if len(links) > 1 else 0.0
        if links.max() >= max(_LEAST_LIKENESS_ALONE, 1.3 * runner_up):
            others[links.argmax()].extend(stray)
            stray.clear()
    return [cluster for cluster in clusters if cluster]
