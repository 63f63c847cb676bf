"""The labels on one metric, from files or from the workspace, for training and for export."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from secondear.features.distill.analysis.labelling import Labelling
from secondear.features.distill.measuring import LabelMeasures
from secondear.features.importing.import_data import import_data
from secondear.pipeline.observations import SelectionOptions
from secondear.records.conversation import Failure
from secondear.records.labels import Label, Target
from secondear.records.selection import field_name
from secondear.store import recipes, rounds
from secondear.workspace import Workspace
from secondear.workspace.selecting import selected

_PERCEIVED = {"perceived_error": "no_perceived_error"}


@dataclass(frozen=True)
class Gathered:
    labelling: Labelling
    labels: list[Label]
    failed: list[Failure]

    @property
    def warnings(self) -> list[str]:
        messages = []
        if disputed := self.labelling.disputed:
            messages.append(f"{disputed:,} are disputed, and were left out until a person settles them.")
        if wordless := self.labelling.wordless:
            messages.append(f"{wordless:,} have a label but no transcript, and were left out.")
        return messages


def gather(
    space: Workspace,
    paths: Sequence[str],
    name: str,
    teachers: Sequence[str],
    picking: SelectionOptions,
    measures: LabelMeasures | None = None,
) -> Gathered:
    """With `measures`, each label has its conversation's, and a recording needs no transcript."""
    selection = space.selection(picking.get("where", ()), picking.get("since"), picking.get("until"))
    with _holding(space, paths, picking) as (labelled_space, failed):
        labelled_space.require_conversations()
        for spelling in dict.fromkeys((_PERCEIVED.get(field_name(name, ()), name), name)):
            labelling = Labelling(name=spelling, teachers=teachers, takes_recordings=measures is not None)
            if labels := labelling.labels(selected(labelled_space.all_scored(unbiased=True), selection)):
                if measures:
                    labels, unmeasured = measures.added_to(labels, labelled_space, spelling)
                    failed = failed + unmeasured
                return Gathered(labelling, labels, failed)
    raise labelling.why_none()


def target_of(space: Workspace, gathered: Gathered, threshold: float | None) -> Target:
    """Returns the training target, with the question's wording if a judge or a round recorded it."""
    target = gathered.labelling.target(gathered.labels, threshold)
    if not target.metric.definition:
        return target
    with space.database.reading() as db:
        asked = [recipe.rubric for recipe in recipes.by_fingerprint(db).values()]
        asked += [rating_round.rubric for rating_round in rounds.every(db).values()]
    texts = {
        dimension.metric.definition: dimension.text for rubric in asked for dimension in rubric.dimensions
    }
    return replace(target, question=texts.get(target.metric.definition))


@contextmanager
def _holding(
    space: Workspace, paths: Sequence[str], picking: SelectionOptions
) -> Iterator[tuple[Workspace, list[Failure]]]:
    """Yields a workspace that holds the conversations, and the failures from reading them."""
    if not paths:
        yield space, []
        return
    with Workspace.scratch(space.settings) as scratch:
        yield (
            scratch,
            import_data(paths, workspace=scratch, table_options=picking.get("table_options")).failed,
        )
