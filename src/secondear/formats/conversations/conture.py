"""ConTurE's chats, in which people rated each turn and the whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from secondear.formats.conversations.reading import Context, Format, Read
from secondear.formats.tables import normal_name
from secondear.records.conversation import Turn


def read_rated_chat(record: Mapping[str, Any], context: Context) -> Iterator[Read]:
    turns, ratings = [], defaultdict(list)
    for one in record["turns"]:
        turns += [
            Turn.plain("caller", one["user"].removeprefix("User:").strip()),
            Turn.plain("agent", one["chatbot"].removeprefix("Chatbot:").strip()),
        ]
    for rated in (*record["turns"], *record["dialog_ratings"]):
        for name, value in rated.items():
            if isinstance(value, int | float):
                ratings[normal_name(name)].append(value)
    yield context.read(record.get("dialog_id"), turns, {name: fmean(own) for name, own in ratings.items()})


FORMAT = Format(
    "ConTurE", "dialog_id", lambda record: {"turns", "dialog_ratings"} <= record.keys(), read_rated_chat
)
