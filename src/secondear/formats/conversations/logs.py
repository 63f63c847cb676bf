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
from secondear.formats.traces import langfuse, langsmith, otlp, otlp_file
from secondear.formats.traces.steps import Step
from secondear.formats.vendors.registry import VENDOR_FORMATS
from secondear.records.errors import InputError

# The first that fits a record reads it, so the most particular come first.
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
MALFORMED = (KeyError, TypeError, AttributeError, IndexError, ValueError, OverflowError, RecursionError)


class FormatPlugin(Protocol):
    """What an entry point in the group `secondear.formats` names."""

    def recognises(self, opening_text: str) -> bool: ...

    def read(self, uri: str) -> Iterable[Mapping[str, Any]]:
        """Chat logs in OpenAI's form."""


@dataclass(frozen=True)
class Log:
    file: File
    records: Callable[[str, dict[str, Any]], Iterable[tuple[int, str, Any]]]


def log_of(file: File) -> Log | None:
    if file.kind == "audio" or not (
        file.named or file.kind == "json" or file.uri.endswith(_SUFFIXES) or _plugins()
    ):
        return None
    opening = opening_text(head := opening_bytes(file.uri))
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
    """A sidecar, say, can have a telling key somewhere inside it."""
    if not isinstance(record, dict):
        return isinstance(record, InputError)  # to be reported
    listed = (
        item
        for key in LIST_KEYS
        if isinstance(record.get(key), list)
        for item in record[key][:_RECORDS_TRIED]
    )
    return (
        _is_tau2_index(record) or any(one.fits(record) for one in FORMATS) or any(map(_may_be_read, listed))
    )


def _is_tau2_index(record: Any) -> bool:
    return at(record, "info.user_info") is not None


def supported() -> str:
    return ", ".join([*(format.name for format in reversed(FORMATS)), *_plugins()])


def read_log(log: Log, context: Context, version_field: str | None) -> Iterator[Read | Step | InputError]:
    """A bad record gives an error, and the rest are still read."""
    uri, stem, streamed = log.file.uri, log.file.path.stem, dict[str, Any]()
    context = replace(context, envelope=cache(lambda: _envelope(uri, streamed)))
    for number, place, record in log.records(uri, streamed):
        own = replace(context, place=place, default_id=f"{stem}-{number}")
        yield from [record] if isinstance(record, InputError) else read_record(record, own, version_field)


def read_record(
    record: Any, context: Context, version_field: str | None = None
) -> Iterator[Read | Step | InputError]:
    format = _format_of(record)
    if (
        format is None
        and isinstance(record, dict)
        and (key := next((k for k in LIST_KEYS if isinstance(record.get(k), list)), None))
    ):
        for number, item in enumerate(record[key], 1):
            inner = replace(
                context,
                place=f"{context.place}, {key} {number}",
                default_id=f"{context.default_id}-{number}",
                envelope=lambda: record,
            )
            yield from read_record(item, inner, version_field)
    elif not _is_tau2_index(record):
        try:
            for found in (format or chat_log.FORMAT).read(record, context):
                yield (
                    _step_with_version(found, version_field)
                    if isinstance(found, Step)
                    else with_version(found, record, version_field)
                )
        except InputError as error:
            yield error
        except MALFORMED as error:
            yield malformed(context.place, (format or chat_log.FORMAT).name, error)


def malformed(place: str, form: str, error: Exception) -> InputError:
    return InputError(
        f"{place}: it is not as expected of {form} ({type(error).__name__}: {str(error)[:80]}); "
        "export it again"
    )


def _format_of(record: Any) -> Format | None:
    if not isinstance(record, dict):
        return None
    return (
        chat_log.FORMAT
        if record.keys() <= _ONLY_OF_A_CHAT and "messages" in record
        else next((one for one in FORMATS if one.fits(record)), None)
    )


def _step_with_version(step: Step, field: str | None) -> Step:
    version = field and (step.payload.get(field) or at(step.payload, field))
    details = {**step.details, "agent": version} if version else step.details
    return replace(step, details=details, payload={})


def with_version(found: Read, record: Mapping[str, Any], field: str | None) -> Read:
    if not field:
        return found
    inside = ("", "call.", "data.", "message.", "message.call.")  # a webhook wraps what an export has bare
    version = next((value for wrapper in inside if (value := at(record, wrapper + field)) is not None), None)
    return (
        found
        if version is None
        else replace(found, conversation=replace(found.conversation, agent=as_text(version)))
    )


def _envelope(uri: str, streamed: dict[str, Any]) -> Mapping[str, Any]:
    """What a tau2 simulation needs to know of its run: from its own file, or its folder's results.json."""
    folder, _, _ = uri.replace("\\", "/").rpartition("/")
    if streamed and "tasks" in streamed and "info" in streamed:
        return streamed
    found: dict[str, Any] = {}
    for _, _, record in json_records(
        f"{folder.removesuffix('/simulations')}/results.json" if not streamed else uri, found
    ):
        if isinstance(record, dict) and "info" in record:
            return record
    return found


def _plugin_records(plugin: FormatPlugin, uri: str, _envelope: object) -> Iterator[tuple[int, str, Any]]:
    try:
        yield from (
            (number, f"{uri}, record {number}", record) for number, record in enumerate(plugin.read(uri), 1)
        )
    except Exception as error:  # another package's fault must not end the batch
        yield 0, uri, InputError(f"its reader failed: {type(error).__name__}: {error}")


@cache
def _plugins() -> dict[str, FormatPlugin]:
    return {point.name: point.load() for point in entry_points(group="secondear.formats")}
