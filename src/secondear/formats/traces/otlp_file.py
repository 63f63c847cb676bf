"""Files of OTLP traces in protobuf."""

from collections.abc import Iterator
from typing import Any

from secondear.formats.json_records import BROKEN_FILE, cut_short, unzipped
from secondear.formats.json_text import LARGEST_BYTES
from secondear.formats.traces.otlp import from_protobuf
from secondear.records.errors import InputError

_FIRST_TAG = b"\n"


def is_protobuf(opening: bytes) -> bool:
    return (
        (opening.startswith(_FIRST_TAG) or int.from_bytes(opening[:4]) <= LARGEST_BYTES)
        and b"\x12" in opening
        and any(name in opening for name in (b"service.name", b"gen_ai.", b"openinference"))
    )


def protobuf_records(uri: str) -> Iterator[tuple[int, str, Any]]:
    """Reads one export request, or several that each follow their length, as the Collector writes them."""
    number = 0
    place = uri
    try:
        with unzipped(uri) as file:
            while head := file.read(4):
                number += 1
                place = f"{uri}, request {number}"
                if head.startswith(_FIRST_TAG):
                    request = head + file.read(LARGEST_BYTES)
                else:
                    request = file.read(min(int.from_bytes(head), LARGEST_BYTES + 1))
                yield number, place, from_protobuf(request, place)
    except InputError as error:
        yield number, place, error
    except BROKEN_FILE as error:
        yield number, place, cut_short(uri, error)
