"""Any file of conversations: its records, each read by the format that it fits."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import entry_points
from itertools import islice
from typing import Any, Protocol

from secondear.formats.conversations import chat_log, conture, simulator_arena, tau
from secondear.formats.conversations.messages import as_text
from secondear.formats.conversations.reading import Context, Format, Read, at
from secondear.formats.files import File
from secondear.formats.json_records import LIST_KEYS, json_records, opening_bytes, opening_text
from secondear.formats.malformed import MALFORMED, malformed
from secondear.formats.traces import langfuse, langsmith, otlp, otlp_file
from secondear.formats.traces.steps import Step
from secondear.formats.vendors.registry import VENDOR_FORMATS
from secondear.records.errors import InputError

# The first format that fits a record reads it, so the most specific come first.
FORMATS: tuple[Format, ...] = (
    tau.TAU2,
    tau.TAU,
    simulator_arena.FORMAT,
    conture.FORMAT,
    *VENDOR_FORMATS,
    otlp.FORMAT,
    langfuse.FORMAT,
    langsmith.FORMAT,
    chat_log.FORMAT,
)
_KEYS = re.compile(rf'"(?:{"|".join(format.keys for format in FORMATS)})"\s*:')
_SUFFIXES = (".gz", ".pb", ".binpb", ".protobuf", ".otlp", ".bin", ".log")
_ONLY_OF_A_CHAT = {"id", "messages", "metadata", "tools", "started_at"}
_RECORDS_TRIED = 5


class FormatPlugin(Protocol):
    """What an entry point in the group `secondear.formats` names."""

    def recognises(self, opening_text: str) -> bool: ...

    def read(self, uri: str) -> Iterable[Mapping[str, Any]]:
        """Returns the file's conversations as chat logs in OpenAI's form."""


@dataclass(frozen=True)
class Log:
    file: File
    records: Callable[[str, dict[str, Any]], Iterable[tuple[int, str, Any]]]


def log_of(file: File) -> Log | None:
    if file.kind == "audio" or not (
        file.named or file.kind == "json" or file.uri.endswith(_SUFFIXES) or _plugins()
    ):
        return None
    head = opening_bytes(file.uri)
    opening = opening_text(head)
    for plugin in _plugins().values():
        if plugin.recognises(opening):
            return Log(file, partial(_plugin_records, plugin))
    if file.kind == "other" and otlp_file.is_protobuf(head):
        return Log(file, lambda uri, _: otlp_file.protobuf_records(uri))
    if file.kind == "table" or not _KEYS.search(opening):
        return None
    first_records = (record for _, _, record in islice(json_records(file.uri), _RECORDS_TRIED))
    return Log(file, json_records) if any(map(_may_be_read, first_records)) else None


def _may_be_read(record: Any) -> bool:
    """Whether a format fits. A format's key alone is no proof, since a sidecar can hold one too."""
    if not isinstance(record, dict):
        return isinstance(record, InputError)  # so that the error is reported
    if _is_tau2_index(record) or any(format.fits(record) for format in FORMATS):
        return True
    for key in LIST_KEYS:
        if isinstance(record.get(key), list) and any(map(_may_be_read, record[key][:_RECORDS_TRIED])):
            return True
    return False


def _is_tau2_index(record: Any) -> bool:
    return at(record, "info.user_info") is not None


def supported() -> str:
    return ", ".join([*(format.name for format in reversed(FORMATS)), *_plugins()])


def read_log(log: Log, context: Context, version_field: str | None) -> Iterator[Read | Step | InputError]:
    """A bad record gives an error, and the rest are still read."""
    uri = log.file.uri
    stem = log.file.path.stem
    streamed: dict[str, Any] = {}
    context = replace(context, envelope=cache(lambda: _envelope(uri, streamed)))
    for number, place, record in log.records(uri, streamed):
        if isinstance(record, InputError):
            yield record
        else:
            record_context = replace(context, place=place, default_id=f"{stem}-{number}")
            yield from read_record(record, record_context, version_field)


def read_record(
    record: Any, context: Context, version_field: str | None = None
) -> Iterator[Read | Step | InputError]:
    format = _format_of(record)
    if format is None and (key := _list_key(record)):
        for number, item in enumerate(record[key], 1):
            inner = replace(
                context,
                place=f"{context.place}, {key} {number}",
                default_id=f"{context.default_id}-{number}",
                envelope=lambda: record,
            )
            yield from read_record(item, inner, version_field)
    elif not _is_tau2_index(record):
        if format is None:
            format = chat_log.FORMAT
        try:
            for item in format.read(record, context):
                if isinstance(item, Step):
                    yield _step_with_version(item, version_field)
                else:
                    yield with_version(item, record, version_field)
        except InputError as error:
            yield error
        except MALFORMED as error:
            yield malformed(context.place, format.name, error)


def _list_key(record: Any) -> str | None:
    """Returns the key under which an object holds a list of records, if it has one."""
    if not isinstance(record, dict):
        return None
    return next((key for key in LIST_KEYS if isinstance(record.get(key), list)), None)


def _format_of(record: Any) -> Format | None:
    if not isinstance(record, dict):
        return None
    if record.keys() <= _ONLY_OF_A_CHAT and "messages" in record:
        return chat_log.FORMAT
    return next((format for format in FORMATS if format.fits(record)), None)


def _step_with_version(step: Step, field: str | None) -> Step:
    version = None
    if field:
        version = step.payload.get(field) or at(step.payload, field)
    details = {**step.details, "agent": version} if version else step.details
    return replace(step, details=details, payload={})


def with_version(read: Read, record: Mapping[str, Any], field: str | None) -> Read:
    """Takes the agent's version from the record's `field`, if it has that."""
    if not field:
        return read
    # A webhook wraps the call, which an export has at the top level.
    for wrapper in ("", "call.", "data.", "message.", "message.call."):
        version = at(record, wrapper + field)
        if version is not None:
            return replace(read, conversation=replace(read.conversation, agent=as_text(version)))
    return read


def _envelope(uri: str, streamed: dict[str, Any]) -> Mapping[str, Any]:
    """Finds the tasks and settings of a tau2 run, in the simulation's file or its folder's results.json."""
    folder, _, _ = uri.replace("\\", "/").rpartition("/")
    if streamed and "tasks" in streamed and "info" in streamed:
        return streamed
    envelope: dict[str, Any] = {}
    index_uri = uri if streamed else f"{folder.removesuffix('/simulations')}/results.json"
    for _, _, record in json_records(index_uri, envelope):
        if isinstance(record, dict) and "info" in record:
            return record
    return envelope


def _plugin_records(plugin: FormatPlugin, uri: str, _envelope: object) -> Iterator[tuple[int, str, Any]]:
    try:
        for number, record in enumerate(plugin.read(uri), 1):
            yield number, f"{uri}, record {number}", record
    except Exception as error:  # another package's fault must not end the batch
        yield 0, uri, InputError(f"its reader failed: {type(error).__name__}: {error}")


@cache
def _plugins() -> dict[str, FormatPlugin]:
    return {point.name: point.load() for point in entry_points(group="secondear.formats")}
