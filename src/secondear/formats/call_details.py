"""What a sidecar or a sheet's row says about a call."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any, Literal, Self, get_args

from secondear.formats.keyed_metadata import id_keys, kept_as_text
from secondear.formats.secrets import is_secret, without_secrets
from secondear.formats.tables import normal_name
from secondear.formats.tables.cell_error import CellError
from secondear.formats.tables.times import parse_times
from secondear.records.conversation import ROLES, Attribute, Conversation, Origin, Outcome, Role
from secondear.records.errors import InputError

NAMES = {
    "agent": ("agent_version", "agent", "version", "assistant_version", "bot_version"),
    "started_at": ("started_at", "start_time", "started", "timestamp", "call_time", "datetime", "date"),
    "user": ("user", "user_id", "customer_id"),
    "language": ("language", "lang", "locale"),
    "origin": ("origin",),
    "reported_duration_s": ("duration_s", "duration_seconds", "duration_secs", "duration_sec"),
    "duration_ms": ("duration_ms",),
    "reward": ("reward",),
    "end_reason": ("end_reason", "ended_reason"),
}
CHANNEL_NAMES = ("channels", "channel_map", "agent_channel", "caller_channel", "left", "right")
_WITH_OFFSET = re.compile(r"[12]\d{3}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)")
_DEEPEST = 3
_LONGEST_PREFIX = 100  # it is copied into each name under it
_OPEN = ("metadata", "attributes")  # their keys become attributes with no prefix
_LARGEST_NUMBER = 10**300  # a larger one cannot be a float, so it is kept as text
_SIDES = {"left": 0, "l": 0, "right": 1, "r": 1}


@dataclass(frozen=True, kw_only=True)
class CallDetails:
    fields: dict[str, Any] = field(default_factory=dict)  # of a Conversation
    attributes: dict[str, Attribute] = field(default_factory=dict)
    channels: dict[Role, int] | Literal["mixed"] | None = None
    warnings: tuple[str, ...] = ()

    def over(self, other: Self) -> Self:
        return replace(
            self,
            fields=other.fields | self.fields,
            attributes=other.attributes | self.attributes,
            channels=self.channels or other.channels,
            warnings=other.warnings + self.warnings,
        )

    def applied_to(self, conversation: Conversation) -> Conversation:
        warnings = conversation.warnings + self.warnings
        return replace(conversation, **self.fields, attributes=self.attributes, warnings=warnings)


def read_details(
    values: Mapping[str, Any], zone: tzinfo, place: str, date_order: str | None = None
) -> CallDetails:
    """Known names become fields, and any other plain value an attribute."""
    keyed: dict[str, Any] = {}
    rest = _flat(values, keyed)
    fields: dict[str, Any] = {}
    if keyed:
        fields["keyed_metadata"] = {name: kept_as_text(by_id) for name, by_id in keyed.items()}
    for name, spellings in NAMES.items():
        if rest.keys().isdisjoint(spellings):
            continue
        spelling = next((key for key in spellings if isinstance(rest.get(key), Attribute | datetime)), None)
        # An "origin" that is none of ours is the user's own: an airport, say.
        if spelling and (name != "origin" or rest[spelling] in get_args(Origin)):
            fields[name] = _field(name, rest.pop(spelling), zone, f'{place}, "{spelling}"', date_order)
    if "duration_ms" in fields:
        fields.setdefault("reported_duration_s", fields.pop("duration_ms") / 1000)
    if "reward" in fields or "end_reason" in fields:
        fields["outcome"] = Outcome(
            reward=fields.pop("reward", None), end_reason=fields.pop("end_reason", None)
        )
    channels = _channels({name: rest.pop(name) for name in CHANNEL_NAMES if name in rest}, place)
    attributes: dict[str, Attribute] = {}
    for name, value in rest.items():
        if not isinstance(value, Attribute) or (isinstance(value, float) and not math.isfinite(value)):
            continue
        if isinstance(value, int) and abs(value) > _LARGEST_NUMBER:
            value = str(value)
        key = f"own_{name}" if name in ("id", "origin") else name
        attributes[key] = without_secrets(value) if isinstance(value, str) else value
    return CallDetails(fields=fields, attributes=attributes, channels=channels)


def _flat(values: Mapping[str, Any], keyed: dict[str, Any], path: str = "", depth: int = 0) -> dict[str, Any]:
    """Flattens {"customer": {"tier": 1}} to customer_tier, and joins a list of words into one text.

    What is keyed by an id is put into `keyed` instead, under the name of the object that holds it.
    """
    flat: dict[str, Any] = {}
    nested = []
    for key, value in values.items():
        name = normal_name(key)
        if (
            value is None
            or is_secret(key)
            or (isinstance(value, str) and value.strip().lower() in ("", "n/a"))
        ):
            continue
        if isinstance(value, dict) and name not in CHANNEL_NAMES and depth < _DEEPEST:
            prefix = "" if name in _OPEN else f"{name[:_LONGEST_PREFIX]}_"
            if by_id := {key: value[key] for key in id_keys(value, is_open=name in _OPEN)}:
                keyed.setdefault(path + name[:_LONGEST_PREFIX], {}).update(by_id)
                value = {key: item for key, item in value.items() if key not in by_id}
            inner = _flat(value, keyed, path + prefix, depth + 1)
            nested.append({prefix + inner_name: item for inner_name, item in inner.items()})
        elif isinstance(value, list) and name not in CHANNEL_NAMES:
            if value and all(isinstance(item, str) for item in value):
                flat[name] = ", ".join(value)
        else:
            flat[name] = value
    if not nested:
        return flat
    merged: dict[str, Any] = {}
    for part in (*reversed(nested), flat):
        merged |= part
    return merged


def _field(name: str, value: Attribute | datetime, zone: tzinfo, place: str, date_order: str | None) -> Any:
    if isinstance(value, datetime):
        return value
    text = str(value).strip()
    if name == "started_at":
        try:
            if _WITH_OFFSET.fullmatch(text):  # the usual form, which this parses twenty times as fast
                with suppress(ValueError):
                    return datetime.fromisoformat(text)
            return parse_times([text], zone, date_order)[text]
        except CellError as error:
            raise InputError(f'{place}: "{text}" {error}') from None
    if name in ("reported_duration_s", "duration_ms", "reward"):
        try:
            if math.isfinite(number := float(value)):
                return number
        except (ValueError, OverflowError):
            pass
        raise InputError(f'{place}: "{text[:40]}" is not a number; write one like 12.5')
    return text


def _channels(stated: Mapping[str, Any], place: str) -> dict[Role, int] | Literal["mixed"] | None:
    if not stated:
        return None
    listed = stated.get("channel_map", stated.get("channels"))
    pairs: list[tuple[Any, Any]] = [
        (speaker, stated[f"{speaker}_channel"])
        for speaker in ("agent", "caller")
        if f"{speaker}_channel" in stated
    ]
    if any(str(value).strip().lower() in ("mixed", "mono") for value in stated.values()):
        return "mixed"
    pairs += [(stated[side], side) for side in ("left", "right") if str(stated.get(side)).lower() in ROLES]
    # A number, "stereo" or "dual" only counts the channels.
    if isinstance(listed, str) and not listed.isdigit() and listed.lower() not in ("stereo", "dual"):
        listed = listed.replace(",", " ").replace(";", " ").split()
    if isinstance(listed, list):
        pairs += [(role, number) for number, role in enumerate(listed) if role is not None]
    elif isinstance(listed, dict):
        pairs += [(key, value) if key.lower() in ROLES else (value, key) for key, value in listed.items()]
    channels: dict[Role, int] = {}
    for name, side in pairs:
        role = ROLES.get(str(name).strip().lower())
        side = str(side).strip().lower()
        number = int(side) if side.isdecimal() and len(side) < 3 else _SIDES.get(side)
        if role not in ("caller", "agent") or number is None or channels.setdefault(role, number) != number:
            raise InputError(
                f'{place}: the channel map puts "{name}" on "{side}"; '
                'give "caller" and "agent" one channel each: left, right, or a number from 0'
            )
    if len(channels) == 1:
        [(role, number)] = channels.items()
        channels["caller" if role == "agent" else "agent"] = 1 - number
    if channels and (len(set(channels.values())) < 2 or min(channels.values()) < 0):
        raise InputError(f"{place}: the channel map must give the caller and the agent a channel each")
    return channels or None
