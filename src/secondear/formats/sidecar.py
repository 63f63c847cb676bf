"""The JSON file beside a recording."""

from dataclasses import replace
from datetime import tzinfo
from typing import Any

from secondear.formats.call_details import CallDetails, read_details
from secondear.formats.json_text import read_json
from secondear.formats.malformed import MALFORMED, malformed
from secondear.formats.tables import normal_name
from secondear.formats.transcripts.recognisers import recognised
from secondear.formats.transcripts.transcript import Transcript
from secondear.formats.transcripts.turn_lists import TurnLists
from secondear.records.errors import InputError


def read_sidecar(uri: str, zone: tzinfo, date_order: str | None, lists: TurnLists) -> CallDetails:
    document = read_json(uri)
    if isinstance(document, list) and all(isinstance(entry, dict) for entry in document):
        are_turns = len(document) != 1 or {"role", "speaker"} & set(document[0])
        document = {"turns": document} if are_turns else document[0]
    if not isinstance(document, dict):
        raise InputError(f'{uri}: a sidecar is one JSON object, such as {{"agent_version": "v2"}}')
    try:
        transcript = _transcript(document, lists, uri)
        turns, warnings = transcript.turns(lists.names)
    except MALFORMED as error:
        raise malformed(uri, "a transcript", error) from None
    details = read_details(transcript.details, zone, uri, date_order)
    fields = details.fields | {"turns": turns}
    if transcript.id not in (None, ""):
        fields["id"] = str(transcript.id)
    return replace(details, fields=fields, warnings=warnings)


def _transcript(document: dict[str, Any], lists: TurnLists, uri: str) -> Transcript:
    if not lists.is_laid_out(document) and (heard := recognised(document)):
        return replace(heard, id=None)  # a recogniser's id names its job, not the call
    values = {normal_name(name): value for name, value in document.items()}
    if not (transcript := lists.transcript(document, uri)):
        listed = (values[name] for name in ("turns", "transcript") if isinstance(values.get(name), list))
        transcript = lists.of_entries(next(listed, []), uri)
    elif "transcript" not in transcript.details:
        values.pop("transcript", None)  # it was read as turns
    id = next(
        (values.pop(name) for name in ("id", "call_id") if isinstance(values.get(name), str | int)), None
    )
    return replace(transcript, id=transcript.id if lists.layout.id else id, details=values)
