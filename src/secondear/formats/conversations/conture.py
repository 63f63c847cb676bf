"""ConTurE's chats, in which people rated each turn and the whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from secondear.formats.conversations.reading import Context, Format, Read
from secondear.formats.tables import normal_name
from secondear.records.conversation import Role, Turn
from secondear.records.errors import InputError
from secondear.records.selection import as_number

_SPEAKERS: dict[str, Role] = {"user": "caller", "chatbot": "agent"}


def read_rated_chat(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    turns = []
    ratings = defaultdict(list)
    for number, exchange in enumerate(record["turns"], 1):
        for key, role in _SPEAKERS.items():
            if not isinstance(text := exchange.get(key), str):
                raise InputError(f'{context.place}, turn {number}: "{key}" is missing; give what was said')
            turns.append(Turn.plain(role, text.lstrip().removeprefix(f"{key.title()}:").strip()))
    for rated in (*record["turns"], *record["dialog_ratings"]):
        for name, value in rated.items():
            is_rating = name not in _SPEAKERS and isinstance(value, str | int | float)
            if is_rating and (rating := as_number(value)) is not None:
                ratings[normal_name(name)].append(rating)
    if isinstance(id := record.get("dialog_id"), float) and id.is_integer():
        id = int(id)
    yield context.read(id, turns, {name: fmean(values) for name, values in ratings.items()})


FORMAT = Format(
    "ConTurE", "dialog_id", lambda record: {"turns", "dialog_ratings"} <= record.keys(), read_rated_chat
)
