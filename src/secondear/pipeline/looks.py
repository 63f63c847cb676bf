"""Counting how often a question has been asked of growing data. Each look is a chance of a false pass."""

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from secondear.records.fingerprint import fingerprint
from secondear.store import looks
from secondear.workspace import Workspace

_SKETCH_ROWS = 1000
_ANY_SIZE = 2**31 - 1


def look_number(space: Workspace, question: str, rows: Iterable[str], record: bool) -> int:
    """Returns which look at `question` this is, counted from 1.

    Fresh data is a first look, and the same data again keeps its number. Data that contains an earlier
    look's rows and more gets the next number. Each of `rows` identifies one row; their order does not
    matter, and they may repeat. Nothing is written unless `record` is true.
    """
    if not (record or space.has_database):
        return 1
    hashes = _hashes(rows)
    if not hashes:
        return 1
    in_order = sorted(hashes)
    digest = fingerprint(in_order)
    question = fingerprint(question)
    with space.database.writing() if record else space.database.reading() as db:
        if number := looks.number_of(db, question, digest):
            return number
        earlier = looks.smaller_than(db, question, len(hashes))
        number = 1 + max((look.number for look in earlier if hashes.issuperset(look.sketch)), default=0)
        if record:
            sketch = in_order[:_SKETCH_ROWS]
            look = looks.Look(
                question=question, digest=digest, number=number, size=len(hashes), sketch=sketch
            )
            looks.add(db, look)
    return number


def counted_look(space: Workspace, question: str, rows: Iterable[str]) -> int | None:
    """Returns the number of the recorded look at exactly these rows, or None if there has been none."""
    if not (hashes := _hashes(rows)):
        return 1
    with space.database.reading() as db:
        return looks.number_of(db, fingerprint(question), fingerprint(sorted(hashes)))


def sealed_look_number(space: Workspace, questions: Iterable[str], keys: Iterable[str], use: str) -> int:
    """Records a use of sealed conversations, and returns its number, counted from 1.

    Every earlier use counts that shares a question and a conversation with it, whichever judge it tried.
    `use` names all that decides the result, so repeating or resuming one keeps its number.
    """
    hashes = _hashes(keys)
    names = [fingerprint("sealed", question) for question in questions]
    with space.database.writing() as db:
        if number := looks.number_of(db, names[0], use):
            return number
        earlier = [look for name in names for look in looks.smaller_than(db, name, _ANY_SIZE)]
        number = 1 + max((look.number for look in earlier if hashes.intersection(look.sketch)), default=0)
        sketch = sorted(hashes)[:_SKETCH_ROWS]
        for name in names:
            looks.add(
                db, looks.Look(question=name, digest=use, number=number, size=len(hashes), sketch=sketch)
            )
    return number


def _hashes(rows: Iterable[str]) -> set[int]:
    """Returns a hash for each row. Rows that are alike are numbered, so that each of them counts."""
    return {
        int.from_bytes(blake2b(f"{copy} {row}".encode(errors="replace"), digest_size=6).digest())
        for row, count in Counter(rows).items()
        for copy in range(count)
    }
