"""A conversation's fields as its listing holds them, and conditions on them as SQL."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, String, func, select

from secondear.records.conversation import Attribute
from secondear.records.routing import Routing
from secondear.records.score import FAULT_SEVERITY, SIGNAL_DEFECTS, Assessment, Source
from secondear.records.scored import ScoredConversation
from secondear.records.selection import Condition, as_number, field_name
from secondear.store.database import is_sqlite
from secondear.store.schema import listings, to_json

_ROUTED = (*SIGNAL_DEFECTS, "dead_air")
_NOT_IN_A_PATH = re.compile(r'["\\\x00-\x1f]')
_SAMPLED_ROWS = 300
_MOST_VALUES = 30


def columns_of(scored: ScoredConversation) -> dict[str, Any]:
    """Holds all of `ScoredConversation.fields`, which is what the commands select by."""
    fields = scored.fields()
    alarms = _alarms(scored) if "needs_review" in fields else None
    fields.pop("needs_review", None)
    fields = {name.casefold(): value for name, value in fields.items()} | fields
    named = {_stored_name(name): value for name, value in fields.items()}
    numbers = {name: number for name, value in named.items() if (number := as_number(value)) is not None}
    return {
        "texts": to_json({name: value for name, value in named.items() if isinstance(value, str)}),
        "numbers": to_json(numbers),
        "alarms": alarms,
    }


def holds(db: Connection, condition: Condition, routing: Routing) -> ColumnElement[bool]:
    """Translates a condition into SQL that agrees with `Condition.holds`."""
    columns = listings.c
    key = condition.key
    if field_name(key, ()) == "needs_review":
        kinds = db.scalars(select(columns.alarms).distinct().where(columns.alarms.is_not(None)))
        return columns.alarms.in_(
            [kind for kind in kinds if condition.holds({"needs_review": _needs_review(kind, routing)})]
        )
    spellings = dict.fromkeys(
        [key, key.casefold(), re.sub(r"[\s-]+", "_", key).casefold(), field_name(key, ())]
    )
    tests = [_compared(db, condition, _stored_name(name)) for name in spellings]
    return func.coalesce(*tests) if len(tests) > 1 else tests[0]


def choices(db: Connection) -> dict[str, list[str]]:
    """The fields of the latest conversations, each with some of its values if they are words."""
    columns = listings.c
    query = select(columns.texts, columns.numbers).order_by(columns.number.desc()).limit(_SAMPLED_ROWS)
    values: dict[str, set[str]] = {"needs_review": {"true", "false"}}
    numeric: set[str] = set()
    for texts, numbers in db.execute(query):
        numeric.update(numbers)
        for name, text in texts.items():
            values.setdefault(name, set()).add(text)
    return {name: sorted(values.get(name, ()))[:_MOST_VALUES] for name in sorted({*values, *numeric})}


def _compared(db: Connection, condition: Condition, name: str) -> ColumnElement[bool]:
    """It is null where the conversation has no such field."""
    collation = "BINARY" if is_sqlite(db) else "C"
    text = listings.c.texts[name].as_string().collate(collation)
    number = listings.c.numbers[name].as_float()
    as_text: ColumnElement[bool] = condition.compare(text, condition.value)
    wanted = as_number(condition.value, truths=True)
    if wanted is None:
        return func.coalesce(
            as_text, condition.compare(number.cast(String).collate(collation), condition.value)
        )
    if condition.comparison in ("=", "!="):
        return func.coalesce(as_text, condition.compare(number, wanted))
    return func.coalesce(condition.compare(number, wanted), as_text)


@lru_cache(maxsize=4096)
def _stored_name(name: str) -> str:
    return _NOT_IN_A_PATH.sub(lambda found: f"%{ord(found[0]):02x}", name)


def _alarms(scored: ScoredConversation) -> str:
    """The facts that `needs_review` follows from.

    The routing can change while no conversation does, so the answer itself is not stored. Few
    conversations differ in these facts, so a list can work it out once for each kind.
    """
    if (stated := scored.conversation.fields().get("needs_review")) is not None:
        return json.dumps({"stated": stated})
    if not (scored.moments or scored.alarms):
        return "{}"
    flagged = {moment.kind for moment in scored.moments if moment.severity >= FAULT_SEVERITY}
    routed = scored.unanswered([kind for kind in _ROUTED if kind in flagged])
    others = scored.unanswered([kind for kind in scored.alarms if kind not in _ROUTED])
    judges = {
        (judgement.source.fingerprint, judgement.details.get("served_model"))
        for judgement in scored.judgements
        if routed and not judgement.failed
    }
    facts = {"routed": routed, "others": others, "judges": sorted(judges, key=str)}
    return json.dumps({name: value for name, value in facts.items() if value})


def _needs_review(alarms: str, routing: Routing) -> Attribute:
    facts: Mapping[str, Any] = json.loads(alarms)
    judgements = [
        Assessment(
            source=Source(kind="judge", name="", fingerprint=fingerprint),
            input_hash="",
            details={"served_model": model},
        )
        for fingerprint, model in facts.get("judges", ())
    ]
    reasons = [*routing.to_people(facts.get("routed", ()), judgements), *facts.get("others", ())]
    needed: Attribute = facts.get("stated", any(reason not in routing.mostly_wrong for reason in reasons))
    return needed
