"""Strategies that damage valid documents, and what must hold of whatever is read from them."""

import copy
import gzip
import json
import math
import os
import tracemalloc
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from pydantic import BaseModel, TypeAdapter

from secondear.records.conversation import Conversation
from secondear.records.errors import InputError

# SECONDEAR_TEST_EFFORT=50 tries fifty times as many examples.
_EFFORT = int(os.environ.get("SECONDEAR_TEST_EFFORT", "1"))
_STORED = TypeAdapter(Conversation)

ODD_TEXTS = [
    *(
        "",
        " ",
        "\0",
        "a\ud83d",
        "é" * 300,
        "*",
        "^a$",
        "..",
        "/",
        "http://[",
        "[",
        "{}",
        '"',
        "[1]",
        "²",
        "٣",
    ),
    *("NaN", "inf", "-1", "1e999", "1e308", "9" * 5000, "1,234", "true", "user", "tool", "text", "tool_use"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "0001-01-01", "2026-03-02T09:00:00"),
    "Mon, 02 Mar 2026 09:00:00 -0000",
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 2**63, 10**400, 1e308, -1e308, math.nan, math.inf),
    *([], {}, [[]], [None], [1], ["a"], [{}], {"a": 1}, {"": {"": None}}, {"\0\ud83d": [1]}),
    *ODD_TEXTS,
]
_SPLICES = [
    *(bytes([byte]) for byte in b'\0\n\r\t ",:;=.[]{}\\#\x80\xe9\xff'),
    *(
        b"\xef\xbb\xbf",
        b"\xed\xa0\xbd",
        b"\\ud83d",
        b"\\u0000",
        b"\xff\xff\xff\x7f",
        b"9" * 5000,
        b"[" * 2000,
    ),
]

json_values = st.sampled_from(ODD_VALUES) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)
# Text that a reader gives back unchanged.
plain_texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20)
words = st.text("abcXYZéñ日本", min_size=1, max_size=6).map("w{}".format)


def seeded(examples):
    """The fixture that gives a test its own folder need not run again for each example."""
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples * _EFFORT,
        suppress_health_check=list(HealthCheck),
    )


def slots(node):
    """Yields every container in a document, with each of its keys."""
    if not isinstance(node, dict | list):
        return
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        yield from slots(node[key])


@st.composite
def changed(draw, document, values=json_values):
    """Draws the document with a few nodes dropped, renamed, or swapped for a value or another node."""
    root = [json.loads(json.dumps(document))]
    for _ in range(draw(st.integers(1, 3))):
        places = st.sampled_from(list(slots(root))[::-1])
        holder, key = draw(places)
        change = draw(st.sampled_from(["swap"] * 3 + ["graft", "drop", "rename"]))
        if change == "swap" or holder is root:
            holder[key] = copy.deepcopy(draw(values))
        elif change == "graft":
            other, other_key = draw(places)
            holder[key] = copy.deepcopy(other[other_key])
        elif change == "rename" and isinstance(holder, dict):
            holder[draw(st.sampled_from(ODD_TEXTS))] = holder.pop(key)
        else:
            del holder[key]
    return root[0]


@st.composite
def spliced(draw, data):
    """Draws the data cut short, or with a few bytes put in, taken out or overwritten."""
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        piece = draw(st.sampled_from(_SPLICES) | st.binary(max_size=4))
        data = data[:at] + piece + data[at + draw(st.sampled_from([len(piece), 0, 1, 8, len(data)])) :]
    return data


def as_json(value):
    return json.dumps(value).encode()


def damaged_json(document):
    valid = as_json(document)
    return st.one_of(changed(document).map(as_json), changed([document]).map(as_json), spliced(valid))


def damaged_file(valid):
    """Damages a text file as it is, in UTF-16 and gzipped."""
    forms = (valid, valid.decode().encode("utf-16"), gzip.compress(valid, mtime=0))
    return st.one_of(*map(spliced, forms), st.binary())


def saved(name, data):
    Path(name).write_bytes(data)
    return name


@contextmanager
def or_a_clear_error(kind=InputError):
    try:
        yield
    except kind as error:
        assert_sound(error)


def assert_sound(value):
    """Asserts that a value can be stored: whole characters, finite numbers, and times that exist in UTC."""
    if isinstance(value, Exception):
        assert str(value).strip().encode()
    elif isinstance(value, str):
        assert b"\0" not in value.encode()
    elif isinstance(value, float):
        assert math.isfinite(value)
    elif isinstance(value, datetime):
        assert value.tzinfo and value.astimezone(UTC)
    elif isinstance(value, dict | BaseModel):
        assert_sound(list(value.items() if isinstance(value, dict) else value))
    elif isinstance(value, list | tuple | frozenset):
        for item in value:
            assert_sound(item)
    elif is_dataclass(value):
        assert getattr(value, "error", None) != ""
        assert_sound([getattr(value, field.name) for field in fields(value) if field.name != "payload"])
        if isinstance(value, Conversation):
            stored = _STORED.dump_json(value, warnings="error")
            assert _STORED.validate_json(stored).turns == value.turns


def peak_bytes(job):
    """Returns the peak size of Python's heap during the job. What Rust and C++ libraries hold is not seen."""
    tracemalloc.start()
    try:
        with or_a_clear_error():
            job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
