"""Counts of conversations by outcome, day and version. In a large workspace they are kept between views."""

from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from threading import Lock

from secondear.features.defects.review import queue_of
from secondear.records.estimate import Estimate
from secondear.records.score import Source
from secondear.stats.intervals import share_of
from secondear.store import assessments, overview
from secondear.workspace import Workspace

_COUNTED_AT_ONCE = 5_000  # conversations
_OLDEST = timedelta(minutes=2)  # an edit to a stored conversation's fields moves no stamp


@dataclass
class Tally:
    n: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    gaps_s: list[float] = field(default_factory=list)

    @property
    def known(self) -> int:
        return self.outcomes.total()

    def share(self, outcome: str) -> Estimate | None:
        """Returns this outcome's share of the known outcomes."""
        return share_of(self.outcomes[outcome], self.known) if self.known else None


@dataclass(frozen=True, kw_only=True)
class Tallies:
    stamp: tuple[int, int, int]
    counted_at: datetime
    conditions: list[str]  # that select what was counted
    left_out: dict[str, int]  # by origin
    total: Tally
    days: dict[date, Tally]
    versions: dict[str, Tally]
    to_review: int
    judges: list[tuple[Source, str | None]]  # each with the model that last answered


def count(space: Workspace) -> Tallies:
    total = Tally()
    days: dict[date, Tally] = defaultdict(Tally)
    versions: dict[str, Tally] = defaultdict(Tally)
    zone = space.settings.zone
    with space.database.reading() as db:
        stamp = overview.stamp(db)
        origins = overview.origins(db)
        # Tests would blur the picture of real traffic.
        origin = "production" if "production" in origins and len(origins) > 1 else None
        for started_at, version, outcome, gap_s in overview.rows(db, origin):
            groups = [total]
            if started_at:
                groups.append(days[started_at.astimezone(zone).date()])
            if version:
                groups.append(versions[version])
            for group in groups:
                group.n += 1
                if outcome:
                    group.outcomes[outcome] += 1
                if gap_s is not None:
                    group.gaps_s.append(gap_s)
        latest = {judge.name: judge for judge in assessments.sources_in_use(db, ["judge"])}
        judges = [(judge, assessments.last_served_model(db, judge.fingerprint)) for judge in latest.values()]
    return Tallies(
        stamp=stamp,
        counted_at=datetime.now(UTC),
        conditions=[f"origin={origin}"] if origin else [],
        left_out={name: n for name, n in origins.items() if origin and name != origin},
        total=total,
        days=dict(days),
        versions=dict(versions),
        to_review=queue_of(space, None, space.selection(())).waiting,
        judges=judges,
    )


class KeptTallies:
    """Recounts a large workspace in the background, so that nobody waits for it after the first view."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._counter = ThreadPoolExecutor(1)
        self._kept: Tallies | None = None
        self._recount: Future[Tallies] | None = None

    def get(self, space: Workspace) -> tuple[Tallies, bool]:
        """Returns the counts, and whether newer ones are on their way."""
        with space.database.reading() as db:
            stamp = overview.stamp(db)
        if stamp[0] <= _COUNTED_AT_ONCE:
            self._kept = self._recount = None
            return count(space), False
        with self._lock:
            if self._recount and self._recount.done():
                finished, self._recount = self._recount, None
                self._kept = finished.result()
            if self._kept is None:
                self._kept = count(space)
            elif not self._recount and (
                self._kept.stamp != stamp or datetime.now(UTC) - self._kept.counted_at > _OLDEST
            ):
                self._recount = self._counter.submit(count, space)
            return self._kept, self._recount is not None
