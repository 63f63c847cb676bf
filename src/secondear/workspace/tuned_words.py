"""Taking forgotten conversations out of tuned rubrics."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from secondear.formats.rubric_editing import edited, rubric_text, write_rubric
from secondear.formats.toml_file import read_toml
from secondear.records.errors import InputError
from secondear.records.rubric import Dimension, Rubric
from secondear.store import recipes, tunings
from secondear.text.quoting import phrases_in, sentences, telling_phrases
from secondear.workspace.examples import outdate_verdicts
from secondear.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def remove_from_rubrics(space: Workspace, keys: set[str]) -> None:
    """Removes their examples, and guidance that quotes them, from stored judges and from tuned files.

    Call it before they are deleted.
    """
    with space.database.writing() as db:
        tunings.remove_proposals(db)  # each is about many conversations
        known = recipes.by_fingerprint(db)
        affected = [tuning for tuning in tunings.every(db) if keys.intersection(tuning.keys)]
    tuned_on = {key for tuning in affected for key in tuning.keys}
    files = {tuning.file for tuning in affected if tuning.file}
    for judge, recipe in known.items():
        if (cleaned := _without(space, recipe.rubric, keys, tuned_on)) != recipe.rubric:
            files.add(recipe.rubric_source)
            with space.database.writing() as db:
                outdate_verdicts(db, keys)  # while the recipe still names its examples
                recipes.correct(db, judge, replace(recipe, rubric=cleaned))
    for path in filter(Path.is_file, map(Path, sorted(files))):
        try:
            rubric = read_toml(path, Rubric)
            if (cleaned := _without(space, rubric, keys, tuned_on)) != rubric:
                write_rubric(path, edited(rubric_text(path), rubric, cleaned))
                log.warning(
                    "%s quoted or named a forgotten conversation, and no longer does. That changes the "
                    'judge, so run "secondear revalidate".',
                    path,
                )
        except (InputError, OSError) as error:
            log.warning("%s may still quote a forgotten conversation; check it yourself. %s", path, error)


def _without(space: Workspace, rubric: Rubric, keys: set[str], tuned_on: set[str]) -> Rubric:
    """A phrase is private unless the rubric's wording, or a conversation that stays, holds it too."""
    tuned_on = tuned_on.union(rubric.tuned_on)
    if not keys & tuned_on:
        return rubric
    advice = [sentence for dimension in rubric.dimensions for sentence in sentences(dimension.guidance)]
    phrases = {phrase for sentence in advice for phrase in telling_phrases(sentence)}
    private = phrases_in(phrases, _texts(space, keys & tuned_on))
    private -= phrases_in(private, [rubric.instructions, *(d.text for d in rubric.dimensions)])
    if private:
        private -= phrases_in(private, _texts(space, tuned_on - keys))

    def cleaned(dimension: Dimension) -> Dimension:
        every = sentences(dimension.guidance)
        kept = [sentence for sentence in every if not telling_phrases(sentence) & private]
        guidance = dimension.guidance if kept == every else "".join(kept).strip()
        examples = tuple(example for example in dimension.examples if example.key not in keys)
        return dimension.model_copy(update={"guidance": guidance, "examples": examples})

    dimensions = tuple(map(cleaned, rubric.dimensions))
    return rubric if dimensions == rubric.dimensions else rubric.model_copy(update={"dimensions": dimensions})


def _texts(space: Workspace, keys: Collection[str]) -> Iterator[str]:
    """Yields all that a model may have read of these conversations."""
    for scored in space.scored(sorted(keys)):
        yield from map(str, scored.conversation.attributes.values())
        for turn in scored.conversation.transcript:
            yield turn.text
            yield from (call.arguments for call in turn.tool_calls)
        yield from (score.reason for a in scored.assessments for score in a.scores if score.reason)
