"""The words of each conversation, by its listing's number."""

import re
import unicodedata
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, Select, column, delete, false, func, insert, select

from secondear.records.conversation import Attribute, Conversation
from secondear.store.database import is_sqlite
from secondear.store.schema import words

_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])")  # Thai, Japanese and Chinese
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")
_MOST_TERMS = 20
_SHORTEST_PREFIX = 4  # a term this long may be the start of a word
_MOST_CHARACTERS = 200_000  # PostgreSQL's index takes 1 MB of a text


def text_of(record: Conversation) -> str:
    fields = map(_as_typed, record.fields().values())
    calls = (f"{call.name} {call.arguments}" for turn in record.turns for call in turn.tool_calls)
    spoken = (turn.text for turn in record.transcript if turn.role in ("caller", "agent", "tool", None))
    return _spaced("\n".join([*fields, *spoken, *calls]))


def _as_typed(value: Attribute) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def remove(db: Connection, numbers: Select[int]) -> None:
    db.execute(delete(words).where(words.c.rowid.in_(numbers)))


def add(db: Connection, texts: Iterable[tuple[int, str]]) -> None:
    """Indexes texts by listing number.

    Give them in order, since SQLite's index starts a new segment at every step backwards.
    """
    is_raw = is_sqlite(db)
    rows = [{"rowid": n, "text": text if is_raw else _plain(text[:_MOST_CHARACTERS])} for n, text in texts]
    db.execute(insert(words), rows)


def numbers_with(db: Connection, wanted: str) -> Select[int] | None:
    """Returns a query for the listings that have every term, or None if there is no term."""
    terms = [_spaced(term.replace("\0", " ")) for term in wanted.split()[:_MOST_TERMS]]
    if not terms:
        return None
    if is_sqlite(db):  # quoted, a term is only ever text
        return select(words.c.rowid).where(words.c.text.match(" ".join(map(_in_sqlite, terms))))
    conditions = [
        condition for term in terms for condition in _in_postgres(_plain(term), len(term) >= _SHORTEST_PREFIX)
    ]
    return select(words.c.rowid).where(*conditions or [false()])


def _in_sqlite(term: str) -> str:
    quoted = '"' + term.replace('"', " ") + '"'
    return f"{quoted}*" if len(term) >= _SHORTEST_PREFIX else quoted


def _in_postgres(phrase: str, is_prefix: bool) -> list[ColumnElement[bool]]:
    if not (parts := phrase.split()):
        return []
    query = func.to_tsquery("simple", " & ".join(parts) + (":*" if is_prefix else ""))
    conditions: list[ColumnElement[bool]] = [column("terms").bool_op("@@")(query)]
    if len(parts) > 1:  # the words must also come in this order
        conditions.append(words.c.text.contains(phrase.rstrip() if is_prefix else phrase))
    return conditions


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def _plain(text: str) -> str:
    """As SQLite's index has it: words in lower case, with no accents, each between spaces."""
    bare = text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text))
    return f" {' '.join(_WORD.findall(bare.lower()))} "
