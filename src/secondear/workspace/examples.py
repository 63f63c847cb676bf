"""Which stored conversations are a judge's examples, and what follows when one is forgotten."""

from collections.abc import Set
from dataclasses import replace

from secondear.records.rubric import Example, Rubric
from secondear.store import calibrations, recipes, verdicts
from secondear.store.conversations import keys_where
from secondear.store.database import Connection

_FORGOTTEN = 'One of the judge\'s examples was forgotten. Run "secondear revalidate".'


def example_keys(db: Connection, rubric: Rubric) -> dict[Example, list[str]]:
    """Returns the keys that each stored example names: none if it is gone, several if its id is shared."""
    keys = {}
    for example in rubric.stored_examples:
        if example.key:
            keys[example] = keys_where(db, "key", [example.key])
        else:
            keys[example] = keys_where(db, "id", [example.conversation or ""])
    return keys


def examples_by_judge(db: Connection) -> dict[str, set[str]]:
    """Returns the keys of the conversations that each judge has as examples, by fingerprint."""
    return {
        fingerprint: {key for keys in example_keys(db, recipe.rubric).values() for key in keys}
        for fingerprint, recipe in recipes.by_fingerprint(db).items()
        if recipe.rubric.stored_examples
    }


def outdate_verdicts(db: Connection, forgotten: Set[str]) -> None:
    """Makes stale the verdicts of the judges that are about to lose an example."""
    judges = {judge for judge, keys in examples_by_judge(db).items() if keys & forgotten}
    if not judges:
        return
    judges |= {c.source.fingerprint for c in calibrations.current(db) if c.base_fingerprint in judges}
    earlier = reversed(verdicts.current(db).newest_first)
    verdicts.add(db, [replace(v, stale_because=_FORGOTTEN) for v in earlier if v.fingerprint in judges])
