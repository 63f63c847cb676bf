"""Taking the words of forgotten conversations out of problems."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from secondear.records.problem import Membership
from secondear.store import alerts, conversations, problems
from secondear.store.database import PAGE_ROWS, Connection

_WORD = re.compile(r"[^\W_]+")
_GAP = "\u2026"


def remove_from_problems(db: Connection, keys: Collection[str]) -> None:
    """Blanks each word of a problem that these conversations hold and none of its other members does.

    Call it before they are deleted. Their quotes then go with them.
    """
    problems.remove_replies(db)  # each reply is about many conversations
    stored = problems.by_id(db)
    if not stored:
        return
    memberships = problems.memberships(db)
    members = defaultdict(list)
    for key, membership in memberships.items():
        members[membership.problem].append(key)
    # A member may have moved since it helped to name a problem, so every problem is looked at.
    forgotten = set[str]()
    for words in _words_of(db, [key for key in keys if key in memberships], memberships):
        forgotten |= words
    raised = [alert for alert in alerts.newest_first(db) if alert.kind == "problem"]
    for problem in stored.values():
        titles = [alert for alert in raised if alert.metric == f"problem {problem.id}"]
        quoted = [part for alert in titles for part in re.findall(r'"(.*)"', alert.title)]
        problem_words = _words([problem.name, json.dumps(problem.signatures, ensure_ascii=False), *quoted])
        private = problem_words & forgotten
        remaining = [key for key in members[problem.id] if key not in keys]
        is_emptied = bool(members[problem.id]) and not remaining
        if not (private or is_emptied):
            continue
        for words in _words_of(db, remaining, memberships):
            private -= words
            if not private:
                break
        if remaining:
            problem.name = _blanked(problem.name, private)
            problem.signatures = [_without(each, private) for each in problem.signatures]
        else:
            problem.name = "(its conversations were forgotten)"
            problem.signatures = []
        problems.save(db, problem)
        for alert in titles:
            before, _, rest = alert.title.partition('"')
            after = rest.rpartition('"')[2]
            alert.title = f'{before}"{problem.name}"{after}'
            alert.signals = dict.fromkeys(alert.signals, alert.title)
            alerts.save(db, alert)


def _words_of(db: Connection, keys: list[str], memberships: Mapping[str, Membership]) -> Iterator[set[str]]:
    for start in range(0, len(keys), PAGE_ROWS):
        for key, conversation in conversations.with_keys(db, keys[start : start + PAGE_ROWS]).items():
            turns = conversation.transcript
            calls = (f"{call.name} {call.arguments}" for turn in turns for call in turn.tool_calls)
            words = _words([memberships[key].quote, *(turn.text for turn in turns), *calls])
            # A signature may hold only the stem of a word.
            yield words | {word[:-cut] for word in words for cut in (1, 2, 3, 4) if len(word) - cut >= 3}


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text.casefold())}


def _blanked(text: str, words: Collection[str]) -> str:
    return _WORD.sub(lambda match: _GAP if match[0].casefold() in words else match[0], text)


def _without(signature: Mapping[str, Any], words: set[str]) -> dict[str, Any]:
    """Drops the phrases and keywords that hold one of the words. The kinds of incident are our own words."""
    kept = dict(signature)
    for field, value in signature.items():
        if isinstance(value, list) and not field.endswith("kinds"):
            kept[field] = [text for text in value if not _words([str(text)]) & words]
    return kept
