"""Training a small judge on labels, testing it, and keeping it in the workspace."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack, get_args

import numpy as np

from secondear.features.distill.analysis.comparison import (
    DistillResult,
    HeldOutTest,
    cheapest_of,
    groups_of,
)
from secondear.features.distill.fitting import distilled_from, features_to_try, fine_tuned
from secondear.features.distill.label_gathering import Gathered, gather, target_of
from secondear.features.distill.measuring import LabelMeasures
from secondear.features.distill.splitting import (
    FOLDS,
    require_enough,
    split_labels,
    testable_labels,
    without_stray_recordings,
)
from secondear.pipeline.observations import SelectionOptions
from secondear.records.errors import InputError
from secondear.records.fingerprint import fingerprint
from secondear.records.labels import Distilled, Features, Label, marks_of
from secondear.records.progress import OnProgress, quietly
from secondear.scorers import embedding
from secondear.scorers.small import saved, tuned
from secondear.scorers.small.training import WITH_MEASURES, train_linear
from secondear.stats.folds import folds_of
from secondear.store import recipes
from secondear.workspace import PathLike, Workspace
from secondear.workspace.arguments import as_list, as_paths, check_names, source_paths

_FEW_TO_TEST = 20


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
    paths = source_paths(sources)
    gathered = gather(space, paths, label, teachers, picking, measures)
    if features == "auto":
        gathered = without_stray_recordings(gathered)
    target = target_of(space, gathered, threshold)
    require_enough(gathered.labels, target)
    test_set = gather(space, as_paths([test]), label, teachers, picking, measures) if test else None
    warnings = gathered.warnings + (test_set.warnings if test_set else [])
    taught, held = split_labels(gathered, test_set, target, seed, warnings)
    if test_set:
        require_enough(taught, target)
    values = np.array([example.value for example in taught])
    texts = [example.conversation.transcript for example in taught]
    folds = folds_of(groups_of(taught), target.flagged(values), FOLDS, seed)
    folder = space.judges_folder / name
    if base_model and Path(base_model).is_dir():
        base_model = str(Path(base_model).absolute())
    with TemporaryDirectory() as adapter:
        if features == "lora":
            model = tuned.Tuned(
                base_model=base_model or tuned.BASE_MODEL, adapter=Path(adapter), target=target
            )
            trained = fine_tuned(model, taught, folds, epochs, seed, on_progress)
        else:
            base_model = base_model or embedding.MODEL
            kinds = features_to_try(features, taught, base_model, warnings)
            measured = [example.measured for example in taught]
            trained = train_linear(texts, values, folds, target, kinds, base_model, on_progress, measured)
        large_judge = gathered.labelling.teacher(gathered.labels)
        distilled = distilled_from(trained, taught, target, large_judge, max_loss, max_missed)
        distilled = replace(distilled, learned_from=_marks(taught, by_key=not paths))
        held = testable_labels(held, distilled, warnings)
        saved.save(folder, _with_teacher(space, distilled, gathered, large_judge), trained.predictor)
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
        teacher=large_judge,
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
        teacher=large_judge,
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


def _marks(taught: Sequence[Label], by_key: bool) -> tuple[str, ...]:
    """A key finds a conversation that has grown or been masked since, but holds only in its workspace."""
    marks = {mark for label in taught for mark in marks_of(label.conversation)}
    if by_key:
        marks |= {fingerprint(label.conversation.key) for label in taught}
    return tuple(sorted(marks))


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
