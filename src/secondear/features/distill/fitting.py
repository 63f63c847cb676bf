"""Choosing a small judge's features, and turning what was trained into chances and thresholds."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Literal

import numpy as np
from scipy.special import expit

from secondear.features.distill.analysis.comparison import (
    cases_of,
)
from secondear.records.errors import InputError
from secondear.records.labels import Distilled, Features, Label, Target
from secondear.records.progress import OnProgress
from secondear.scorers import embedding
from secondear.scorers.small import saved, tuned
from secondear.scorers.small.linear import embedder_named
from secondear.scorers.small.training import WITH_MEASURES, Trained, calibrated, quality
from secondear.stats.arrays import Indexes
from secondear.stats.cascade import thresholds_for


def features_to_try(
    features: Features | Literal["auto"], labels: Sequence[Label], base_model: str, warnings: list[str]
) -> list[Features]:
    if features != "auto":
        return [features]
    if not all(label.has_words for label in labels):
        return list(WITH_MEASURES) if any(label.has_words for label in labels) else ["measures"]
    try:
        embedder_named(base_model)
    except InputError as error:
        if base_model != embedding.MODEL:
            raise
        warnings.append(f"Only n-grams and measures were tried. {error}")
        return ["ngrams", *WITH_MEASURES]
    return ["ngrams", "embeddings", "both", *WITH_MEASURES]


def fine_tuned(
    model: tuned.Tuned,
    labels: Sequence[Label],
    folds: Indexes,
    epochs: int,
    seed: int,
    on_progress: OnProgress,
) -> Trained:
    """Fine-tunes once and holds out one fold for calibration, since tuning five times would take too long."""
    values = np.array([label.value for label in labels])
    held_out = folds == 0
    training_texts = [label.conversation.transcript for label in compress(labels, ~held_out)]
    held_out_texts = [label.conversation.transcript for label in compress(labels, held_out)]
    model.train(training_texts, values[~held_out], epochs, seed, on_progress)
    raw = model.raw(held_out_texts)
    return Trained(
        predictor=model,
        features="lora",
        base_model=model.base_model,
        held_out=held_out,
        raw=raw,
        tried={"lora": quality(raw, values[held_out], model.target)},
    )


def distilled_from(
    trained: Trained,
    taught: Sequence[Label],
    target: Target,
    teacher: str | None,
    max_loss: float,
    max_missed: float,
) -> Distilled:
    labels = list(compress(taught, trained.held_out))
    values = np.array([label.value for label in labels])
    log_odds, rating = calibrated(trained.raw, values, target)
    chance = expit(log_odds(trained.raw))
    count = int(target.flagged(values).sum())
    ranked = np.sort(chance)[::-1]
    return Distilled(
        format=saved.FORMAT_WITH_MEASURES if trained.measures else Distilled.format,
        measures=trained.measures,
        target=target,
        features=trained.features,
        base_model=trained.base_model,
        log_odds=log_odds,
        rating=rating,
        flag_above=float(ranked[count - 1 : count + 1].mean()),
        thresholds=thresholds_for(cases_of(labels, chance, target, teacher), max_loss, max_missed),
        labels=dict(Counter(label.origin for label in taught)),
    )
