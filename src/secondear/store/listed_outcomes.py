"""The outcome that a log shows, as SQL. It is worked out on reading, so that older listings have it too."""

from sqlalchemy import ColumnElement, Connection, String, case, func, or_, select

from secondear.records.call_outcome import BY_END_REASON, EVALUATIONS
from secondear.records.conversation import FULL_REWARD
from secondear.records.ending import end_reason
from secondear.store.schema import listings


def logged_outcome(db: Connection) -> ColumnElement[str]:
    """It agrees with `outcome_of`, where no judge has answered."""
    columns = listings.c
    ending: ColumnElement[str] = columns.texts["end_reason"].as_string()
    endings = {
        stated: BY_END_REASON.get(end_reason(stated))
        for stated in db.scalars(select(ending).distinct())
        if stated
    }

    def ended_as(category: str) -> ColumnElement[bool]:
        return ending.in_([stated for stated, meant in endings.items() if meant == category])

    def evaluated_as(passed: bool) -> ColumnElement[bool]:
        words = [word for word, meant in EVALUATIONS.items() if meant == passed]
        text = columns.texts["platform_success"].as_string()
        number = columns.numbers["platform_success"].as_float()  # true and false are listed as 1 and 0
        return or_(func.lower(text).in_(words), number == float(passed))

    reward = columns.numbers["reward"].as_float()
    is_handed_over = or_(ended_as("transferred"), columns.scores["handoff"].as_float() == 1)
    success = case((is_handed_over, "transferred"), else_="resolved")
    return case(
        (ended_as("no_person_reached"), "no_person_reached"),
        (columns.scores["reached_person"].as_float() == 0, "no_person_reached"),
        (reward >= FULL_REWARD, success),
        (reward.is_not(None), "failed"),
        (evaluated_as(True), success),
        (evaluated_as(False), "failed"),
        (ended_as("failed"), "failed"),
        (is_handed_over, "transferred"),
        (ended_as("abandoned"), "abandoned"),
    ).cast(String)
