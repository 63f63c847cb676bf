"""Which files and platforms log tools. Only there does the lack of a tool call show that none ran."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from secondear.records.conversation import Conversation
from secondear.records.fingerprint import fingerprint
from secondear.store import aliases, conversations
from secondear.store.database import Connection


class ToolSources:
    """The workspace remembers such a source by an alias of one conversation that records a tool."""

    def __init__(self) -> None:
        self._examples: dict[str, str] = {}  # a conversation's key, for each source that has shown a tool

    def mark(
        self, db: Connection, pairs: Sequence[tuple[Conversation, Conversation | None]]
    ) -> list[tuple[Conversation, Conversation | None]]:
        """Marks the conversations whose source logs tools. Each is paired with its stored form."""
        self._examples |= {new.source: new.key for new, _ in pairs if new.records_tools}
        known = _remembered(db, {new.source for new, _ in pairs if new.source not in self._examples})
        marked = []
        for new, old in pairs:
            logs_tools = new.source in self._examples or new.source in known
            if not new.records_tools and (logs_tools or (old and old.source_records_tools)):
                new = replace(new, source_records_tools=True)
            marked.append((new, old))
        return marked

    def remember(self, db: Connection, folders: Mapping[str, str] | None = None) -> list[str]:
        """Stores what was learned. Returns the keys of the conversations stored before it was known.

        `folders` gives the folder of each file that is one source with the others in it.
        """
        folders = folders or {}
        stored = set(conversations.keys_where(db, "key", set(self._examples.values())))
        examples = {source: key for source, key in self._examples.items() if key in stored}
        by_folder = {folders[source]: key for source, key in examples.items() if source in folders}
        examples |= {source: by_folder[folder] for source, folder in folders.items() if folder in by_folder}
        learned = examples.keys() - _remembered(db, examples)
        aliases.add(db, {_alias(source): examples[source] for source in learned})
        return conversations.unaware_of_tools(db, learned)

    @property
    def has_examples(self) -> bool:
        return bool(self._examples)


def _remembered(db: Connection, sources: Iterable[str]) -> Collection[str]:
    names = {_alias(source): source for source in sources}
    return {names[name] for name in aliases.keys_of(db, names)}


def _alias(source: str) -> str:
    return f"tools of {fingerprint(source)}"
