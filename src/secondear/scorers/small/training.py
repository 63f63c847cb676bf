"""Choosing features by cross-validation, and fitting."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from secondear.records.errors import InputError
from secondear.records.labels import Features, LearnedMeasure, LinearMap, Measured, Target
from secondear.records.progress import OnProgress, Progress
from secondear.scorers.small.features import Grams, Transcript, Vocabulary, embedded, grams_of
from secondear.scorers.small.judge import Predictor
from secondear.scorers.small.linear import Linear, embedder_named
from secondear.scorers.small.measures import learnable, table_of, weighted
from secondear.stats.arrays import Floats, Indexes, Mask

_LOOSENESS = (0.5, 2, 8)  # the inverse of the penalty
_EMBEDDING_LENGTH = 0.8  # beside an n-gram block's 1
_WORTH_EMBEDDING = 0.01  # of AUC or correlation, as it is dozens of times slower
_EMBEDDED_AT_ONCE = 250
WITH_MEASURES: tuple[Features, ...] = ("measures", "ngrams+measures")
_WITH_EMBEDDINGS = ("embeddings", "both")
_WITH_GRAMS = ("ngrams", "both", "ngrams+measures")
# Words and measures together must clearly beat either alone, as that judge needs more and goes stale sooner.
_HEAD_STARTS: dict[Features, float] = {"ngrams": _WORTH_EMBEDDING, "ngrams+measures": -_WORTH_EMBEDDING}


@dataclass(frozen=True, kw_only=True)
class Trained:
    predictor: Predictor
    features: Features
    base_model: str | None
    held_out: Mask
    raw: Floats  # of those held out, each from a model that had not seen it
    tried: dict[str, float]  # the AUC or the rank correlation of each kind of features
    measures: tuple[LearnedMeasure, ...] = ()


@dataclass(frozen=True)
class _Attempt:
    """One cross-validation."""

    looseness: float
    raw: Floats
    quality: float


def train_linear(
    transcripts: Sequence[Transcript],
    values: Floats,
    folds: Indexes,
    target: Target,
    kinds: Sequence[Features],
    base_model: str,
    on_progress: OnProgress,
    measured: Sequence[Measured] = (),
) -> Trained:
    measures = learnable(measured)
    if not measures:
        kinds = [kind for kind in kinds if kind not in WITH_MEASURES]
    if not kinds:
        raise InputError(
            "No measure differs among the labelled conversations, so there is nothing to learn from. "
            "Add recordings, or use --features ngrams on transcripts."
        )
    grams = [grams_of(turns) for turns in transcripts]
    vocabulary = Vocabulary.of(grams)
    by_grams = _gram_table(grams, vocabulary)
    tables: dict[Features, Any] = {"ngrams": by_grams}
    if measures:
        tables["measures"] = table_of(measures, measured)
        tables["ngrams+measures"] = sparse.hstack([by_grams, tables["measures"]], "csr")
    if any(kind in _WITH_EMBEDDINGS for kind in kinds):
        vectors = _embedded(transcripts, base_model, on_progress)
        centre = vectors.mean(axis=0)
        gain = _EMBEDDING_LENGTH / max(1e-6, float(np.sqrt(vectors.var(axis=0).sum())))
        tables["embeddings"] = gain * (vectors - centre)
        tables["both"] = sparse.hstack([by_grams, tables["embeddings"]], "csr")
    best: dict[Features, _Attempt] = {}
    for number, kind in enumerate(kinds):
        on_progress(Progress("Cross-validating", number, len(kinds)))
        best[kind] = _best_attempt(tables[kind], values, folds, target)
    kind = max(kinds, key=lambda name: best[name].quality + _HEAD_STARTS.get(name, 0))
    slopes, bias = _fit(tables[kind], values, target, best[kind].looseness)
    gram_count = len(vocabulary.hashes)
    embeds = kind in _WITH_EMBEDDINGS
    on_embeddings = gain * slopes[-len(centre) :] if embeds else np.zeros(0)
    predictor = Linear(
        vocabulary=vocabulary,
        on_grams=slopes[:gram_count] if kind in _WITH_GRAMS else np.zeros(gram_count),
        on_embeddings=on_embeddings,
        bias=bias - float(centre @ on_embeddings) if embeds else bias,
        base_model=base_model if embeds else None,
    )
    return Trained(
        predictor=predictor,
        features=kind,
        base_model=predictor.base_model,
        held_out=np.ones(len(values), bool),
        raw=best[kind].raw,
        tried={name: attempt.quality for name, attempt in best.items()},
        measures=weighted(measures, slopes[-2 * len(measures) :]) if kind in WITH_MEASURES else (),
    )


def quality(raw: Floats, values: Floats, target: Target) -> float:
    if target.is_binary:
        return float(roc_auc_score(values, raw))
    return float(stats.spearmanr(raw, values).statistic) if np.ptp(raw) else 0.0


def calibrated(raw: Floats, values: Floats, target: Target) -> tuple[LinearMap, LinearMap]:
    """The log odds of being flagged (Platt, 1999), and the rating. Neither may turn the raw score round."""
    centre = float(raw.mean())
    spread = float(raw.std()) or 1.0
    flagged = target.flagged(values)
    standard = ((raw - centre) / spread)[:, None]
    odds = LogisticRegression(C=10).fit(standard, flagged)
    slope = float(odds.coef_[0, 0])
    middle = float(odds.intercept_[0])
    if (slope < 0) != target.flags_low:
        slope = -1e-3 if target.flags_low else 1e-3
        middle = float(np.log(flagged.sum() / (~flagged).sum()))
    rise = max(1e-3, float(standard[:, 0] @ values) / len(values))
    return (
        LinearMap(slope=slope / spread, intercept=middle - slope * centre / spread),
        LinearMap(slope=rise / spread, intercept=float(values.mean()) - rise * centre / spread),
    )


def _gram_table(grams: Sequence[Grams], vocabulary: Vocabulary) -> Any:
    """Returns a sparse row for each transcript. A spare column keeps an empty vocabulary trainable."""
    columns, weights = zip(*map(vocabulary.row, grams), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    shape = (len(grams), len(vocabulary.hashes) + 1)
    return sparse.csr_matrix((np.concatenate(weights), np.concatenate(columns), starts), shape)


def _best_attempt(table: Any, values: Floats, folds: Indexes, target: Target) -> _Attempt:
    attempts = []
    for looseness in _LOOSENESS:
        raw = _out_of_fold(table, values, folds, target, looseness)
        attempts.append(_Attempt(looseness, raw, quality(raw, values, target)))
    return max(attempts, key=lambda attempt: attempt.quality)


def _embedded(transcripts: Sequence[Transcript], model: str, on_progress: OnProgress) -> Floats:
    parts = []
    for start in range(0, len(transcripts), _EMBEDDED_AT_ONCE):
        on_progress(Progress("Embedding", start, len(transcripts)))
        parts.append(embedded(transcripts[start : start + _EMBEDDED_AT_ONCE], embedder_named(model)))
    return np.concatenate(parts)


def _out_of_fold(table: Any, values: Floats, folds: Indexes, target: Target, looseness: float) -> Floats:
    raw = np.zeros(len(values))
    for fold in np.unique(folds):
        slopes, bias = _fit(table[folds != fold], values[folds != fold], target, looseness)
        raw[folds == fold] = table[folds == fold] @ slopes + bias
    return raw


def _fit(table: Any, values: Floats, target: Target, looseness: float) -> tuple[Floats, float]:
    model = (
        LogisticRegression(C=looseness, solver="liblinear", dual=True, tol=0.01, random_state=0)
        if target.is_binary
        else Ridge(alpha=5 / looseness)
    )
    with warnings.catch_warnings():  # cross-validation measures the fit as it is
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(table, values)
    return np.ravel(model.coef_), float(np.ravel(model.intercept_)[0])
