"""Which of people's ratings helped to make the judge that they are to correct."""

from dataclasses import replace

import numpy as np

from secondear.features.gate.analysis.corrected import PeopleRatings
from secondear.pipeline.tuned_on import tuned_keys_by_judge
from secondear.records.labels import LEARNED_FROM
from secondear.records.observations import Observations
from secondear.records.selection import Condition
from secondear.store import calibrations
from secondear.workspace import Workspace


def with_tuned_rows(
    space: Workspace, data: Observations, column: str, people: PeopleRatings
) -> PeopleRatings:
    """Marks the rated rows that the column's judge was tuned on, has as examples, or was trained on."""
    if column in data.judged:
        judged = [data.judged[column]]
    elif "=" in column:
        judged = list(data.answered.get(Condition.parse(column).key, ()))
    else:
        return people
    judges = {source.fingerprint for each in judged for source in each.sources}
    if not judges or "key" not in data.frame:
        return people
    with space.database.reading() as db:
        judges |= {c.base_fingerprint for c in calibrations.current(db) if c.source.fingerprint in judges}
    keys = data.frame["key"].to_list()
    rated = np.flatnonzero(~np.isnan(people.values)).tolist()
    seen = {key for judge, tuned in tuned_keys_by_judge(space).items() if judge in judges for key in tuned}
    seen.update(
        scored.conversation.key
        for scored in space.scored([keys[row] for row in rated])
        for assessment in scored.assessments
        if assessment.source.fingerprint in judges and assessment.details.get(LEARNED_FROM)
    )
    return replace(people, tuned_rows=tuple(row for row in rated if keys[row] in seen))
