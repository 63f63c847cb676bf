"""Names a group after what was said in it."""

from collections import Counter
from textwrap import shorten

from secondear.features.problems.analysis.phrases import (
    as_written,
    sentence_phrases,
    tells_of_trouble,
    without_numbers,
)
from secondear.features.problems.analysis.wordings import FEWEST_MEMBERS, Wording

_LONGEST_NAME = 100


def name_of(cluster: list[Wording]) -> str:
    """Returns the most telling wording as it was written, without the numbers of any one conversation."""
    wording = max(cluster, key=_rank)
    phrase = _widened(wording)
    spellings = Counter(as_written(phrase, line.text) for line in wording.lines.values())
    written, count = spellings.most_common(1)[0]
    if count < FEWEST_MEMBERS:
        written = without_numbers(written)
    name = shorten(written, _LONGEST_NAME, placeholder="…")
    return name[:1].upper() + name[1:]


def _rank(wording: Wording) -> tuple[int, str]:
    weight = 2 if tells_of_trouble(wording.phrase) else 1
    return weight * len(wording.lines), wording.phrase


def _widened(wording: Wording) -> str:
    """Returns the phrase with as much of its sentence as most of its holders share."""
    sentences = [
        f" {sentence} " for line in wording.lines.values() for sentence in sentence_phrases(line.text)
    ]
    enough = max(FEWEST_MEMBERS, 0.6 * len(wording.lines))
    phrase = wording.phrase
    while True:
        wider: Counter[str] = Counter()
        for sentence in sentences:
            before, match, after = sentence.partition(f" {phrase} ")
            if match:
                wider.update(f"{word} {phrase}" for word in before.split()[-1:])
                wider.update(f"{phrase} {word}" for word in after.split()[:1])
        if not wider or max(wider.values()) < enough:
            return phrase
        phrase = wider.most_common(1)[0][0]
