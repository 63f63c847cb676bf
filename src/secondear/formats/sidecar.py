"""The JSON file beside a recording."""

from dataclasses import replace
from datetime import tzinfo
from typing import Any

from secondear.formats.call_details import CallDetails, read_details
from secondear.formats.json_text import read_json
from secondear.formats.record_times import turn_times
from secondear.formats.tables import normal_name
from secondear.records.conversation import ROLES, Turn
from secondear.records.errors import InputError


def read_sidecar(uri: str, zone: tzinfo, date_order: str | None) -> CallDetails:
    document = read_json(uri)
    if isinstance(document, list) and all(isinstance(entry, dict) for entry in document):
        are_turns = len(document) != 1 or {"role", "speaker"} & set(document[0])
        document = {"turns": document} if are_turns else document[0]
    if not isinstance(document, dict):
        raise InputError(f'{uri}: a sidecar is one JSON object, such as {{"agent_version": "v2"}}')
    values = {normal_name(name): value for name, value in document.items()}
    listed: list[Any] = next(
        (values[name] for name in ("turns", "transcript") if isinstance(values.get(name), list)), []
    )
    stated_id = next(
        (values.pop(name) for name in ("id", "call_id") if isinstance(values.get(name), str | int)), None
    )
    details = read_details(values, zone, uri, date_order)
    warnings: list[str] = []
    turns = [
        _turn(entry, f"{uri}, turn {number}", number, warnings) for number, entry in enumerate(listed, 1)
    ]
    fields = details.fields | {"turns": tuple(turns)}
    if stated_id not in (None, ""):
        fields["id"] = str(stated_id)
    return replace(details, fields=fields, warnings=tuple(warnings))


def _turn(entry: Any, place: str, number: int, warnings: list[str]) -> Turn:
    if not isinstance(entry, dict):
        raise InputError(f'{place}: a turn is an object, such as {{"role": "agent", "text": "Hello"}}')
    values = {normal_name(name): value for name, value in entry.items()}

    def first(*names: str) -> Any:
        return next((values[name] for name in names if values.get(name) not in (None, "")), None)

    name = first("role", "speaker")
    if (role := ROLES.get(str(name).strip().lower())) is None:
        warnings.append(f'Turn {number} has the role "{name}", which is neither "caller" nor "agent".')
    start_s, end_s = turn_times(first("start_s", "start"), first("end_s", "end"), f"Turn {number}", warnings)
    return Turn(role=role, text=str(first("text", "content", "message") or ""), start_s=start_s, end_s=end_s)
