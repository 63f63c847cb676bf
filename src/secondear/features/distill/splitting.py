"""Which labels a small judge is trained on, and which it is tested on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondear.features.distill.analysis.comparison import (
    groups_of,
)
from secondear.features.distill.label_gathering import Gathered
from secondear.records.errors import InputError
from secondear.records.labels import Distilled, Label, Target
from secondear.scorers.small.measures import absent
from secondear.stats.folds import folds_of

FOLDS = 5
_LEAST_LABELS = 50
_LEAST_A_SIDE = 15
_FEW_WORDLESS = 0.1  # a share of the labels that is not worth giving up the text features for


def require_enough(labels: Sequence[Label], target: Target) -> None:
    flagged = len({label.group for label in labels if target.flagged(label.value)})
    rest = len({label.group for label in labels if not target.flagged(label.value)})
    if len(labels) < _LEAST_LABELS or min(flagged, rest) < _LEAST_A_SIDE:
        raise InputError(
            f"Too few labels to train on: {len(labels):,}, from {flagged:,} different users or conversations "
            f"where {target}, and {rest:,} where not. It takes at least {_LEAST_LABELS}, with "
            f"{_LEAST_A_SIDE} on each side, and several hundred to do well. "
            '"secondear label panel" gets more.'
        )


def split_labels(
    gathered: Gathered, test_set: Gathered | None, target: Target, seed: int, warnings: list[str]
) -> tuple[list[Label], list[Label]]:
    """Returns the labels to train on and the labels to test on. They share no group."""
    if test_set:
        held = test_set.labels
    else:
        flagged = target.flagged(np.array([label.value for label in gathered.labels]))
        folds = folds_of(groups_of(gathered.labels), flagged, FOLDS, seed + 1)
        held = [label for label, fold in zip(gathered.labels, folds, strict=True) if fold == FOLDS - 1]
    groups = {label.group for label in held}
    taught = [label for label in gathered.labels if label.group not in groups]
    if test_set and (shared := len(gathered.labels) - len(taught)):
        warnings.append(
            f"{shared:,} labels share a user or a transcript with --test, and were not trained on."
        )
    return taught, held


def without_stray_recordings(gathered: Gathered) -> Gathered:
    """Leaves out the labels with no transcript if they are few, and counts them."""
    worded = [label for label in gathered.labels if label.has_words]
    wordless = len(gathered.labels) - len(worded)
    if wordless > _FEW_WORDLESS * len(gathered.labels):
        return gathered
    labelling = replace(gathered.labelling, wordless=gathered.labelling.wordless + wordless)
    return replace(gathered, labelling=labelling, labels=worded)


def testable_labels(held: Sequence[Label], distilled: Distilled, warnings: list[str]) -> list[Label]:
    """Returns the held-out labels that the judge can answer, and counts the rest in a warning."""
    if distilled.measures:
        testable = [label for label in held if not absent(distilled.measures, label.measured)]
    else:
        testable = [label for label in held if label.has_words]
    lack = f"lack the {'measures' if distilled.measures else 'words'} that the judge learned from"
    if not testable:
        raise InputError(f"All the held-out labels {lack}; give --test conversations like the others")
    if untestable := len(held) - len(testable):
        warnings.append(f"{untestable:,} held-out labels {lack}, and were not tested on.")
    return testable
