"""Training a small judge on labels, testing it, and keeping it in the workspace."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack, get_args

import numpy as np
from scipy.special import expit

from secondear.features.distill.analysis.comparison import (
    DistillResult,
    HeldOutTest,
    cases_of,
    cheapest_of,
    groups_of,
)
from secondear.features.distill.label_gathering import Gathered, gather, target_of
from secondear.features.distill.measuring import LabelMeasures
from secondear.pipeline.observations import SelectionOptions
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.labels import Distilled, Features, Label, Target, marks_of
from secondear.records.progress import OnProgress, quietly
from secondear.scorers import embedding
from secondear.scorers.small import saved, tuned
from secondear.scorers.small.linear import embedder_named
from secondear.scorers.small.measures import absent
from secondear.scorers.small.training import WITH_MEASURES, Trained, calibrated, quality, train_linear
from secondear.stats.arrays import Indexes
from secondear.stats.cascade import thresholds_for
from secondear.stats.folds import folds_of
from secondear.store import recipes
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, check_names

_FOLDS = 5
_LEAST_LABELS = 50
_LEAST_A_SIDE = 15
_FEW_TO_TEST = 20
_FEW_WORDLESS = 0.1  # a share of the labels that is not worth giving up the text features for


def distill(
    *sources: PathLike | Sequence[PathLike],
    label: str,
    test: Sequence[PathLike] | PathLike = (),
    name: str | None = None,
    teacher: Sequence[str] | str = (),
    threshold: float | None = None,
    features: Features | Literal["auto"] = "auto",
    base_model: str | None = None,
    epochs: int = 2,
    max_loss: float = 0.02,
    max_missed: float = 0.2,
    seed: int = 0,
    on_progress: OnProgress = quietly,
    **picking: Unpack[SelectionOptions],
) -> DistillResult:
    """Trains a small judge, to be used as `small:NAME` or, in a cascade, as `cascade:NAME`.

    Without `test`, a fifth of the labels is held out for testing.
    """
    check_names(picking, SelectionOptions.__annotations__)
    name = name or re.sub(r"[^\w-]+", "_", label)[:64]
    _check(name, features, epochs, max_loss, max_missed)
    space = Workspace(picking.get("workspace"))
    teachers = as_list(teacher)
    measures = LabelMeasures.of(space, on_progress) if features in ("auto", *WITH_MEASURES) else None
    gathered = gather(space, as_paths(sources), label, teachers, picking, measures)
    if features == "auto":
        gathered = _without_stray_recordings(gathered)
    target = target_of(space, gathered, threshold)
    _require_enough(gathered.labels, target)
    test_set = gather(space, as_paths([test]), label, teachers, picking, measures) if test else None
    warnings = gathered.warnings + (test_set.warnings if test_set else [])
    taught, held = _split(gathered, test_set, target, seed, warnings)
    if test_set:
        _require_enough(taught, target)
    values = np.array([example.value for example in taught])
    texts = [example.conversation.transcript for example in taught]
    folds = folds_of(groups_of(taught), target.flagged(values), _FOLDS, seed)
    folder = space.judges_folder / name
    if base_model and Path(base_model).is_dir():
        base_model = str(Path(base_model).absolute())
    with TemporaryDirectory() as adapter:
        if features == "lora":
            model = tuned.Tuned(
                base_model=base_model or tuned.BASE_MODEL, adapter=Path(adapter), target=target
            )
            trained = _fine_tuned(model, taught, folds, epochs, seed, on_progress)
        else:
            base_model = base_model or embedding.MODEL
            kinds = _kinds(features, taught, base_model, warnings)
            measured = [example.measured for example in taught]
            trained = train_linear(texts, values, folds, target, kinds, base_model, on_progress, measured)
        large = gathered.labelling.teacher(gathered.labels)
        distilled = _described(trained, taught, target, large, max_loss, max_missed)
        distilled = replace(distilled, learned_from=_marks(taught, by_key=not as_paths(sources)))
        held = _testable(held, distilled, warnings)
        saved.save(folder, _with_teacher(space, distilled, gathered, large), trained.predictor)
    judge = saved.load(folder).reading(measures.sources if measures else ())
    started_s = time.process_time()
    chance, scores = judge.predict(
        [example.conversation.transcript for example in held], [example.measured for example in held]
    )
    cpu_s_each = (time.process_time() - started_s) / len(held)
    testing = HeldOutTest(
        labels=held,
        chance=chance,
        scores=scores,
        distilled=distilled,
        base_rate=float(target.flagged(values).mean()),
        teacher=large,
        seed=seed,
    )
    options = testing.options(cpu_s_each, max_loss, max_missed)
    tested = testing.of_small_judge()
    if tested.recall.n < _FEW_TO_TEST:
        warnings.append(f"Only {tested.recall.n} held-out labels are flagged, so the intervals are wide.")
    return DistillResult(
        judge=judge.source.name,
        fingerprint=judge.source.fingerprint,
        path=folder,
        flags=str(target),
        features=trained.features,
        cross_validation=trained.tried,
        labels=dict(Counter(example.origin for example in (*taught, *held))),
        trained_on=len(taught),
        flag_above=distilled.flag_above,
        test=tested,
        baselines=testing.baselines(),
        agreement_with_teacher=testing.agreement(with_people=False),
        agreement_with_people=testing.agreement(with_people=True),
        teacher=large,
        max_loss=max_loss,
        max_missed=max_missed,
        thresholds=distilled.thresholds,
        options=options,
        cheapest=cheapest_of(options),
        warnings=warnings,
        failed=gathered.failed + (test_set.failed if test_set else []),
    )


def _check(name: str, features: str, epochs: int, max_loss: float, max_missed: float) -> None:
    if not re.fullmatch(r"[\w-]{1,64}", name):
        raise InputError("--name takes up to 64 letters, digits, hyphens and underscores")
    if features not in ("auto", *get_args(Features)):
        raise InputError(f'--features "{features}" is not known; use auto, {", ".join(get_args(Features))}')
    if not (0 < max_loss < 1 and 0 < max_missed <= 1 and epochs >= 1):
        raise InputError("--max-loss and --max-missed are shares such as 0.02, and --epochs is 1 or more")
    if features == "lora":
        tuned.require_libraries()


def _require_enough(labels: Sequence[Label], target: Target) -> None:
    flagged = len({label.group for label in labels if target.flagged(label.value)})
    rest = len({label.group for label in labels if not target.flagged(label.value)})
    if len(labels) < _LEAST_LABELS or min(flagged, rest) < _LEAST_A_SIDE:
        raise InputError(
            f"Too few labels to train on: {len(labels):,}, from {flagged:,} different users or conversations "
            f"where {target}, and {rest:,} where not. It takes at least {_LEAST_LABELS}, with "
            f"{_LEAST_A_SIDE} on each side, and several hundred to do well. "
            '"secondear label panel" gets more.'
        )


def _split(
    gathered: Gathered, test_set: Gathered | None, target: Target, seed: int, warnings: list[str]
) -> tuple[list[Label], list[Label]]:
    """Returns the labels to train on and the labels to test on. They share no group."""
    if test_set:
        held = test_set.labels
    else:
        flagged = target.flagged(np.array([label.value for label in gathered.labels]))
        folds = folds_of(groups_of(gathered.labels), flagged, _FOLDS, seed + 1)
        held = [label for label, fold in zip(gathered.labels, folds, strict=True) if fold == _FOLDS - 1]
    groups = {label.group for label in held}
    taught = [label for label in gathered.labels if label.group not in groups]
    if test_set and (shared := len(gathered.labels) - len(taught)):
        warnings.append(
            f"{shared:,} labels share a user or a transcript with --test, and were not trained on."
        )
    return taught, held


def _without_stray_recordings(gathered: Gathered) -> Gathered:
    """Leaves out the labels with no transcript if they are few, and counts them."""
    worded = [label for label in gathered.labels if label.has_words]
    wordless = len(gathered.labels) - len(worded)
    if wordless > _FEW_WORDLESS * len(gathered.labels):
        return gathered
    labelling = replace(gathered.labelling, wordless=gathered.labelling.wordless + wordless)
    return replace(gathered, labelling=labelling, labels=worded)


def _marks(taught: Sequence[Label], by_key: bool) -> tuple[str, ...]:
    """A key finds a conversation that has grown or been masked since, but holds only in its workspace."""
    marks = {mark for label in taught for mark in marks_of(label.conversation)}
    if by_key:
        marks |= {fingerprint(label.conversation.key) for label in taught}
    return tuple(sorted(marks))


def _testable(held: Sequence[Label], distilled: Distilled, warnings: list[str]) -> list[Label]:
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


def _kinds(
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


def _fine_tuned(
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


def _described(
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


def _with_teacher(
    space: Workspace, distilled: Distilled, gathered: Gathered, teacher: str | None
) -> Distilled:
    if not (teacher and distilled.target.question):
        return distilled
    identity = gathered.labelling.sources[teacher].fingerprint
    with space.database.reading() as db:
        return replace(
            distilled, teacher=recipes.by_fingerprint(db).get(identity), teacher_fingerprint=identity
        )
