"""Fetching the stored conversations that a rubric names as examples."""

import logging
from dataclasses import replace

from secondear.pipeline.workspace_masker import full_masker
from secondear.records.rubric import Example
from secondear.records.scored import ScoredConversation
from secondear.scorers.model_judge.judge import ModelJudge
from secondear.workspace import Workspace
from secondear.workspace.examples import example_keys

log = logging.getLogger(__name__)


def with_examples(judge: ModelJudge, space: Workspace) -> ModelJudge:
    """Returns the judge with its examples as they are stored now, masked. Its fingerprint is the same."""
    if not judge.rubric.stored_examples:
        return judge
    with space.database.reading() as db:
        keys = example_keys(db, judge.rubric)
    # An example goes out with every request, so it is masked whatever the run was told to mask.
    masker = full_masker(space)
    # An example need not meet the rubric's conditions, and is not looked up with tools.
    unconditional = replace(judge, rubric=judge.rubric.model_copy(update={"where": ()}), toolbox=None)
    fetched: dict[Example, ScoredConversation] = {}
    for example, matches in keys.items():
        stored = list(space.scored(matches))
        if not stored:
            problem: str | None = "it is not in this workspace, or was forgotten"
        elif len(stored) > 1:
            problem = f'several conversations have that id; add a "key", one of {", ".join(matches[:5])}'
        elif judge.listens and stored[0].conversation.tracks and not stored[0].duration_s:
            problem = 'its recording has not been measured yet; use "secondear run" on it'
        else:
            problem = unconditional.obstacle(stored[0])
        if problem:
            name = example.conversation or example.key
            log.warning('%s is not shown its example "%s": %s.', judge.source.name, name, problem)
        else:
            fetched[example] = replace(stored[0], conversation=masker.conversation(stored[0].conversation))
    return replace(judge, stored_examples=fetched)
