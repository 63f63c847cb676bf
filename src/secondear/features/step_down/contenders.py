"""Which judges are tried, and on which dimensions."""

from collections.abc import Collection, Sequence

from secondear.formats.rubric_file import read_rubric
from secondear.records.errors import InputError
from secondear.records.labels import SMALL
from secondear.scorers.registry import judge_kind
from secondear.scorers.small import saved
from secondear.store import assessments
from secondear.workspace import Workspace


def rated_dimensions(space: Workspace, rubrics: Sequence[str]) -> set[str]:
    """Returns the dimensions to choose a judge for. With none, it refuses before anything is spent."""
    with space.database.reading() as db:
        people = assessments.sources_in_use(db, ["person"])
    rated = {metric.name for source in people for metric in source.metrics if metric.kind != "text"}
    if not rubrics:
        return rated
    asked = {dimension.metric.name for dimension in read_rubric(rubrics[0]).dimensions}
    if not rated & asked:
        raise InputError(
            f"People have rated none of this rubric's dimensions ({', '.join(sorted(asked))}). "
            f"Give the --rubric that asks about {', '.join(sorted(rated))}."
        )
    return rated & asked


def contenders(
    space: Workspace, given: Sequence[str], dimensions: Collection[str]
) -> tuple[list[str], list[str]]:
    """Returns the judges to try, and a note for each small judge that cannot be."""
    kinds = {name: judge_kind(name, space.judges_folder) for name in given}
    if "cascade" in kinds.values():
        raise InputError("A cascade has no price of its own. Name its large judge with --judge instead.")
    judges = [name for name, kind in kinds.items() if kind not in ("small", "none")]
    folders = [file.parent for file in sorted(space.judges_folder.glob(f"[!.]*/{saved.DESCRIPTION}"))]
    named = [saved.folder_of(name, space.judges_folder) for name, kind in kinds.items() if kind == "small"]
    notes = []
    for folder in dict.fromkeys([*folders, *named]):
        try:
            distilled = saved.load(folder).distilled
        except InputError as error:
            notes.append(f"{SMALL}{folder.name} was not tried: {error}.")
            continue
        if distilled.target.metric.name not in dimensions:
            if folder in named:
                notes.append(f"{SMALL}{folder.name} was not tried, as it answers none of these dimensions.")
        elif distilled.learned_from:
            judges.append(f"{SMALL}{folder}")
        else:
            notes.append(
                f"{SMALL}{folder.name} was not tried, as it has no record of the conversations that it "
                'learned from. Train it again with "secondear distill".'
            )
    if not judges:
        advice = 'There is no judge to try. Add --judge MODEL, or train one with "secondear distill".'
        raise InputError(" ".join([*notes, advice]))
    return judges, notes
