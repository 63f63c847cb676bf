"""The folder where state lives, with its settings."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from secondear.formats.toml_file import read_toml
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.records.scored import ScoredConversation
from secondear.records.settings import Settings
from secondear.store import assessments, conversations
from secondear.store.database import PAGE_ROWS, Database

PathLike: TypeAlias = str | os.PathLike[str]

_SETTINGS_FILE = "secondear.toml"
_DATABASE_FILE = "secondear.db"


class Workspace:
    """Nothing is created on disk until the database is first used."""

    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = (
            Path(folder or os.environ.get("SECONDEAR_WORKSPACE") or ".secondear").expanduser().absolute()
        )
        files = (path for path in (self.folder / _SETTINGS_FILE, Path(_SETTINGS_FILE)) if path.is_file())
        self.settings = read_toml(file, Settings) if (file := next(files, None)) else Settings()
        self._url = os.environ.get("SECONDEAR_DATABASE_URL")
        self._database: Database | None = None

    @property
    def database(self) -> Database:
        if self._database is None:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"{self.folder}: {error.strerror}; choose another --workspace") from error
            self._database = Database(self._url or self.folder / _DATABASE_FILE)
        return self._database

    def require_conversations(self) -> int:
        """How many conversations there are, if any."""
        if self._url or (self.folder / _DATABASE_FILE).exists():
            with self.database.reading() as db:
                if count := conversations.count(db):
                    return count
        raise InputError(
            f"The workspace {self.folder} holds no conversations. "
            'Start with "secondear run FOLDER", or try "secondear demo".'
        )

    def has_audio(self) -> bool:
        with self.database.reading() as db:
            return conversations.any_with_audio(db)

    def pages(self) -> Iterator[list[Conversation]]:
        page: list[Conversation] = []
        while True:
            with self.database.reading() as db:
                page = conversations.page(db, after=page[-1] if page else None)
            if not page:
                return
            yield page

    def scored(
        self, keys: Sequence[str], sources: Sequence[str] | None = None
    ) -> Iterator[ScoredConversation]:
        """These conversations with their current assessments: all, or those by `sources`, in that order."""
        for start in range(0, len(keys), PAGE_ROWS):
            page = keys[start : start + PAGE_ROWS]
            with self.database.reading() as db:
                records, found = conversations.with_keys(db, page), assessments.current(db, page, sources)
            for key in page:
                if key in records:
                    if sources:
                        found[key].sort(key=lambda a: (sources.index(a.source.fingerprint), a.repeat))
                    yield ScoredConversation(conversation=records[key], assessments=tuple(found[key]))

    def all_scored(self) -> Iterator[ScoredConversation]:
        for page in self.pages():
            with self.database.reading() as db:
                found = assessments.current(db, [conversation.key for conversation in page])
            yield from (ScoredConversation(conversation=c, assessments=tuple(found[c.key])) for c in page)
