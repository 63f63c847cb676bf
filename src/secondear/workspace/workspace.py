"""The folder where state lives, with its settings."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeAlias

from secondear.formats.toml_file import read_toml
from secondear.records.calibration import Calibration
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError, NotFound
from secondear.records.routing import Routing, ScreenRecord
from secondear.records.score import (
    REVIEW,
    SIGNAL_DEFECTS,
    SUSPECT_RECORDING,
    WORD_FAULTS,
    Assessment,
)
from secondear.records.scored import ScoredConversation
from secondear.records.selection import ProblemCondition, Selection
from secondear.records.settings import Settings
from secondear.records.verdict import Verdicts
from secondear.store import (
    assessments,
    calibrations,
    cohorts,
    conversations,
    defect_sensitivities,
    listings,
    problems,
    samples,
    verdicts,
)
from secondear.store.database import PAGE_ROWS, Database
from secondear.workspace.screen_records import screen_records

PathLike: TypeAlias = str | os.PathLike[str]

SETTINGS_FILE = "secondear.toml"
_DATABASE_FILE = "secondear.db"

log = logging.getLogger(__name__)


class Workspace:
    """Nothing is created on disk until the database is first used."""

    folder: Path
    settings: Settings
    _url: str | None

    def __init__(self, folder: PathLike | None = None) -> None:
        self._database: Database | None = None
        if isinstance(folder, Workspace):  # a fresh view, on the same connections
            self.folder = folder.folder
            self.settings = folder.settings
            self._url = folder._url
            self._database = folder.database
            return
        self.folder = (
            Path(folder or os.environ.get("SECONDEAR_WORKSPACE") or ".secondear").expanduser().absolute()
        )
        files = (path for path in (self.folder / SETTINGS_FILE, Path(SETTINGS_FILE)) if path.is_file())
        self.settings = read_toml(file, Settings) if (file := next(files, None)) else Settings()
        self._url = os.environ.get("SECONDEAR_DATABASE_URL")

    def __fspath__(self) -> str:
        return str(self.folder)

    @classmethod
    @contextmanager
    def scratch(cls, settings: Settings) -> Iterator[Self]:
        """Opens a temporary workspace, so that an analysis of files leaves nothing behind."""
        with TemporaryDirectory() as folder:
            space = cls(folder)
            space.settings = settings
            space._url = None
            with closing(space.database):
                yield space

    @property
    def judges_folder(self) -> Path:
        return self.folder / "judges"

    @property
    def database_file(self) -> Path:
        return self.folder / _DATABASE_FILE

    @property
    def database_url(self) -> str | None:
        return self._url

    @property
    def has_database(self) -> bool:
        return bool(self._url) or self.database_file.exists()

    @property
    def database(self) -> Database:
        if self._database is None:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"{self.folder}: {error.strerror}; choose another --workspace") from error
            self._database = Database(self._url or self.database_file)
            _update_listings(self._database)
        return self._database

    def require_database(self) -> None:
        if not self.has_database:
            raise InputError(f"There is no workspace in {self.folder}; name it with --workspace")

    def require_conversations(self) -> int:
        """Returns the number of conversations. Raises InputError if there are none."""
        if self.has_database:
            with self.database.reading() as db:
                if count := conversations.count(db):
                    return count
        raise InputError(
            f"The workspace {self.folder} holds no conversations. "
            'Start with "secondear run FOLDER", or try "secondear demo".'
        )

    def require_rated(self) -> list[str]:
        """Returns the keys of the conversations that people have rated. Raises InputError if none."""
        self.require_conversations()
        with self.database.reading() as db:
            if keys := assessments.rated_keys(db):
                return keys
        raise InputError(
            f'The workspace {self.folder} holds no ratings by people. Start a round with "secondear round '
            'create", or add some with "secondear import FILE".'
        )

    def require_answered(self) -> list[str]:
        """Returns the keys of the rated conversations, and of those answered on their page."""
        self.require_conversations()
        with self.database.reading() as db:
            keys = assessments.answered_keys(db)
        return keys or self.require_rated()

    @cached_property
    def calibrations(self) -> list[Calibration]:
        with self.database.reading() as db:
            return calibrations.current(db)

    @cached_property
    def routing(self) -> Routing:
        review = self.settings.review
        records = self.screen_records() if review.skip_wrong_screens else []
        mostly_wrong = [record.screen for record in records if record.is_mostly_wrong]
        with self.database.reading() as db:
            return Routing(review.always, defect_sensitivities.by_fingerprint(db), mostly_wrong)

    def screen_records(self) -> list[ScreenRecord]:
        with self.database.reading() as db:
            return screen_records(assessments.from_source(db, REVIEW))

    def verdicts(self) -> Verdicts:
        with self.database.reading() as db:
            return verdicts.current(db)

    def selection(
        self, where: Sequence[str] | str, since: str | None = None, until: str | None = None
    ) -> Selection:
        """`cohort=NAME` stands for a saved cohort's conditions, and `problem=ID` for a problem's members."""
        selection = self._with_cohorts(where, since, until)
        for condition in selection.conditions:
            if condition.key == "problem" and condition.comparison in ("=", "!=") and self.has_database:
                with self.database.reading() as db:
                    if not (problem := problems.find(db, condition.value)):
                        continue  # it may be an attribute of the user's own
                    keys = frozenset(problems.member_keys(db, problem.id))
                members = ProblemCondition(id=problem.id, is_wanted=condition.comparison == "=", keys=keys)
                rest = tuple(other for other in selection.conditions if other != condition)
                selection = replace(selection, conditions=rest, problems=(*selection.problems, members))
        return selection

    def _with_cohorts(self, where: Sequence[str] | str, since: str | None, until: str | None) -> Selection:
        zone = self.settings.zone
        given = Selection.parse(where, since, until, zone)
        named = [c for c in given.conditions if c.key == "cohort" and c.comparison == "="]
        if not (named and self.has_database):
            return given
        with self.database.reading() as db:
            saved = cohorts.by_name(db)
        for condition in named:
            if cohort := saved.get(condition.value):
                rest = tuple(other for other in given.conditions if other != condition)
                of_cohort = Selection.parse(cohort.where, cohort.since, cohort.until, zone)
                given = replace(given, conditions=rest) & of_cohort
        return given

    def warn_of_demo(self) -> None:
        """Warns if the demo's conversations are mixed with real ones, as analyses would pool them."""
        with self.database.reading() as db:
            if conversations.any_from(db, ["demo"]) and conversations.any_from(db, ["production"]):
                log.warning('The demo is mixed with your conversations here; run "secondear demo --remove".')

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
        self, keys: Sequence[str], sources: Sequence[str] | None = None, unbiased: bool = False
    ) -> Iterator[ScoredConversation]:
        """These conversations with their current assessments: all, or those by `sources`, in that order."""
        for start in range(0, len(keys), PAGE_ROWS):
            page = keys[start : start + PAGE_ROWS]
            with self.database.reading() as db:
                records = conversations.with_keys(db, page)
            yield from self._page_with_scores(
                [records[key] for key in page if key in records], sources, unbiased
            )

    def one(self, key_or_id: str) -> ScoredConversation:
        with self.database.reading() as db:
            keys = conversations.keys_where(db, "key", [key_or_id]) or conversations.keys_where(
                db, "id", [key_or_id]
            )
        if len(keys) > 1:
            raise InputError(
                f'"{key_or_id}" could be any of {len(keys)} conversations; use a key: {", ".join(keys[:5])}'
            )
        if not keys:
            raise NotFound(f'There is no conversation "{key_or_id[:100]}".')
        return next(self.scored(keys))

    def all_scored(self, unbiased: bool = False) -> Iterator[ScoredConversation]:
        """`unbiased` leaves out what a judge said only because the conversation was flagged."""
        return (scored for page in self.pages() for scored in self._page_with_scores(page, None, unbiased))

    def flagged(self) -> Iterator[ScoredConversation]:
        """Returns the conversations that may need review, without reading the rest."""
        routing = self.routing
        silence = ["dead_air"] if routing.ears or "dead_air" in routing.always else []
        with self.database.reading() as db:
            keys = listings.with_any(
                db, [*(f"{kind}_s" for kind in (*SIGNAL_DEFECTS, *silence)), *SUSPECT_RECORDING]
            )
            keys += listings.with_word_findings(db, list(WORD_FAULTS.values()))
        return self.scored(list(dict.fromkeys(keys)))

    def _page_with_scores(
        self, page: Sequence[Conversation], sources: Sequence[str] | None, unbiased: bool
    ) -> Iterator[ScoredConversation]:
        keys = [conversation.key for conversation in page]
        with self.database.reading() as db:
            stored = assessments.current(db, keys, sources)
            picked = samples.picked(db, keys) if unbiased else ()
        for conversation in page:
            kept = [
                a for a in stored[conversation.key] if (conversation.key, a.source.fingerprint) not in picked
            ]
            yield self._with_scores(conversation, kept, sources)

    def _with_scores(
        self, conversation: Conversation, stored: list[Assessment], sources: Sequence[str] | None = None
    ) -> ScoredConversation:
        """A calibrated judge's scores are not stored: they follow from its base judge's."""
        current = stored + [
            calibration.applied_to(assessment)
            for calibration in self.calibrations
            for assessment in stored
            if assessment.source.fingerprint == calibration.base_fingerprint
        ]
        if sources is not None:
            current = [assessment for assessment in current if assessment.source.fingerprint in sources]
            current.sort(key=lambda a: (sources.index(a.source.fingerprint), a.repeat))
        return ScoredConversation(conversation=conversation, assessments=tuple(current), routing=self.routing)


def _update_listings(database: Database) -> None:
    """Brings the listings of older versions up to date, in steps, so that an interruption loses little."""
    while True:
        with database.reading() as db:
            keys = listings.outdated(db, 5 * PAGE_ROWS)
        if not keys:
            return
        with database.writing() as db:
            conversations.update_listings(db, keys)
