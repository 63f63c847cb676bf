"""The optional `secondear.toml`."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, Self, TypeAlias, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from secondear.records.conversation import ROLES, Role
from secondear.records.errors import InputError
from secondear.records.planted import Defect
from secondear.records.score import SIGNAL_DEFECTS

AgentChannel: TypeAlias = Literal["auto", "left", "right"]


class Section(BaseModel):
    # A validator is built on first use, since most commands need only a few of them.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


Part = TypeVar("Part", bound=Section)


def overridden(usual: Part, options: Mapping[str, object]) -> Part:
    """Returns the settings with these options in their place. An option that is None is ignored."""
    try:
        return usual.model_validate(usual.model_dump() | {k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).removesuffix("_s").replace("_", "-")
        raise InputError(f"--{option}: {first['msg']}") from None


class Timing(Section):
    dead_air_s: float = Field(default=3.0, gt=0)
    slow_response_s: float = Field(default=2.0, gt=0)
    slow_yield_s: float = Field(default=1.0, gt=0)


class Screens(Section):
    off: tuple[str, ...] = ()

    @field_validator("off")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in SIGNAL_DEFECTS:
                raise ValueError(f'"{name}" is not a screen; use {", ".join(SIGNAL_DEFECTS)}')
        return names


class JudgingSettings(Section):
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout_s: float = Field(default=120, gt=0)
    max_output_tokens: int = Field(default=4096, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    longest_part_s: float | None = Field(default=None, ge=5, le=1440)  # of the audio in one request


class Limits(Section):
    """On an agent, in one simulated conversation."""

    max_steps: int = Field(default=50, ge=1, le=10_000)
    max_tokens: int = Field(default=50_000, ge=1)
    max_errors: int = Field(default=10, ge=1)


class Calls(Section):
    """How a simulated caller takes turns."""

    greeting_s: float = Field(default=3, gt=0)
    patience_s: float = Field(default=8, gt=0)
    end_of_turn_s: float = Field(default=1, gt=0)
    longest_turn_s: float = Field(default=45, gt=0)
    longest_call_s: float = Field(default=300, gt=0, le=3600)
    pause_s: float = Field(default=1, gt=0, le=60)
    silence_s: float = Field(default=7, gt=0)
    ring_s: float = Field(default=30, gt=0, le=300)
    max_sip_calls: int = Field(default=100, ge=1)
    max_sip_minutes: float = Field(default=120, gt=0, allow_inf_nan=False)


class Price(Section):
    """In USD per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    audio: float | None = Field(default=None, ge=0)
    audio_output: float | None = Field(default=None, ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class People(Section):
    minutes_per_call: float = Field(default=21, gt=0)
    usd_per_hour: float = Field(default=20, ge=0)


class Validation(Section):
    least_items: int = Field(default=30, ge=10)
    ceiling_share: float = Field(default=0.85, gt=0, le=1)
    least_human_agreement: float = Field(default=0.3, ge=0, le=1)
    gap_margin: float = Field(default=0.1, gt=0, le=1)
    most_bias_share: float = Field(default=0.125, gt=0, le=1)
    least_within_one: float = Field(default=0.6, ge=0, le=1)
    least_coverage: float = Field(default=0.9, ge=0, le=1)
    alt_epsilon: float = Field(default=0.15, ge=0, le=1)


class Sensitivity(Section):
    least_drop: float = Field(default=1, gt=0)
    margin: float = Field(default=0.2, gt=0, le=1)
    least_recall: float = Field(default=0.5, ge=0, le=1)


class Review(Section):
    always: tuple[Defect, ...] = ("clipping", "resampling")
    hours: float = Field(default=2, gt=0)
    minutes_per_call: float = Field(default=3, gt=0)
    skip_wrong_screens: bool = True


class Server(Section):
    public_url: str = Field(default="http://127.0.0.1:8765", pattern=r"^https?://[\w.:\[\]-]+/?$")

    @field_validator("public_url")
    @classmethod
    def _without_slash(cls, url: str) -> str:
        return url.rstrip("/")


class Versions(Section):
    field: str | None = None  # a path into the payload, such as "assistant.metadata.version"
    deployed: dict[str, datetime | date] = {}

    def at(self, moment: datetime, zone: tzinfo) -> str | None:
        """The version that was live."""
        times = {
            name: when if isinstance(when, datetime) else datetime.combine(when, time())
            for name, when in self.deployed.items()
        }
        aware = {name: when if when.tzinfo else when.replace(tzinfo=zone) for name, when in times.items()}
        return max(
            (name for name, when in aware.items() if when <= moment), key=aware.__getitem__, default=None
        )


class Transcripts(Section):
    """Who the speakers are, and where JSON of an unknown layout has its turns. A path is such as "a.b"."""

    roles: dict[str, Role] = {}
    turns: str | None = None  # the path to the list, and to the call's id, in a record
    id: str | None = None
    speaker: str | None = None  # the paths within a turn
    text: str | None = None
    start: str | None = None
    end: str | None = None
    time_unit: Literal["s", "ms"] | None = None


class Downloads(Section):
    allowed_hosts: tuple[str, ...] = ()
    largest_mb: float = Field(default=500, gt=0)
    longest_s: float = Field(default=600, gt=0)


_SPAN = r"^\d{1,4}[mhdw]$"
_UNIT_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 10_080}


class EventMetric(Section):
    event: str
    within: str | None = Field(default=None, pattern=_SPAN)
    before: str | None = Field(default=None, pattern=_SPAN)
    take: Literal["any", "count", "sum"] = "any"
    means: Literal["success", "failure"] | None = None

    @model_validator(mode="after")
    def _has_one_window(self) -> Self:
        if self.within and self.before:
            raise ValueError('give "within" or "before", not both')
        if self.event == "conversation" and not self.window:
            raise ValueError('another conversation needs "within" or "before"')
        return self

    @property
    def window(self) -> timedelta | None:
        span = self.within or self.before
        return timedelta(minutes=int(span[:-1]) * _UNIT_MINUTES[span[-1]]) if span else None


class GateRule(Section):
    metric: str
    margin: float | None = Field(default=None, ge=0)
    better: Literal["higher", "lower"] | None = None
    percentile: float | None = Field(default=None, gt=0, lt=100)  # rather than the mean
    advisory: bool = False
    judge: bool = False  # for a column of a sheet, which cannot say so itself


class Gate(Section):
    rules: tuple[GateRule, ...] = ()
    adjust_for: tuple[str, ...] | None = None


class AlertLimit(Section):
    """A fixed limit on a metric's mean over the latest live conversations."""

    metric: str = Field(min_length=1)
    at_most: float | None = None
    at_least: float | None = None
    window: int = Field(default=100, ge=1, le=10_000)  # in conversations
    cohort: str | None = None  # a saved one

    @model_validator(mode="after")
    def _has_one_bound(self) -> Self:
        if (self.at_most is None) == (self.at_least is None):
            raise ValueError(f'the limit on "{self.metric}" needs exactly one of at_most and at_least')
        return self

    @property
    def is_upper(self) -> bool:
        return self.at_most is not None

    @property
    def bound(self) -> float:
        return next(bound for bound in (self.at_most, self.at_least) if bound is not None)


class Monitor(Section):
    small_judges: tuple[str, ...] = ()
    judge: str | None = None  # the large one
    rubric: str = "task"
    daily_budget_usd: float | None = Field(default=None, gt=0)
    sample: float = Field(default=0.05, gt=0, le=1)
    transcribe: bool = False
    metrics: dict[str, Literal["higher", "lower", "ignore"]] = {}  # which way is better
    limits: tuple[AlertLimit, ...] = ()
    alert_on_rules: tuple[str, ...] = ()  # one violation of any of these is an alert
    false_alerts_a_month: float = Field(default=0.05, gt=0, le=1)
    quiet_minutes: float = Field(default=15, gt=0)
    settle_s: float = Field(default=60, ge=0)
    recheck_days: float = Field(default=7, gt=0)
    raters: tuple[str, ...] = ()
    ratings_a_day: int = Field(default=5, ge=1, le=1000)
    most_queued: int = Field(default=1_000_000, ge=1)
    evaluations_url: str | None = Field(default=None, pattern=r"^https?://")

    @model_validator(mode="after")
    def _has_a_budget(self) -> Self:
        if self.judge and not self.daily_budget_usd:
            raise ValueError('a "judge" needs a "daily_budget_usd"')
        return self

    @property
    def limited_metrics(self) -> set[str]:
        return {limit.metric for limit in self.limits}


class Settings(Section):
    time_zone: str = "UTC"
    # A tag such as "es", for conversations that state none and are not clearly in another.
    language: str | None = Field(default=None, pattern=r"^[A-Za-z]{2,20}([-_][A-Za-z0-9]+)*$")
    agent_channel: AgentChannel = "auto"
    separate: bool = False
    separation_model: str | None = None  # a file, in place of the download
    transcribe_model: str = "small"
    retention_days: int | None = Field(default=None, ge=1, le=36_500)
    rules: str | None = None
    mask: tuple[str, ...] = ()
    versions: Versions = Versions()
    transcripts: Transcripts = Transcripts()
    downloads: Downloads = Downloads()
    events: dict[str, EventMetric] = {}
    gate: Gate = Gate()
    server: Server = Server()
    timing: Timing = Timing()
    screens: Screens = Screens()
    judging: JudgingSettings = JudgingSettings()
    simulation: Limits = Limits()
    calls: Calls = Calls()
    people: People = People()
    validation: Validation = Validation()
    sensitivity: Sensitivity = Sensitivity()
    review: Review = Review()
    monitor: Monitor = Monitor()
    prices: dict[str, Price] = {}

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone; use a name like "Europe/Madrid"') from None
        return name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def stated_agent_channel(self) -> AgentChannel | None:
        """None unless an option or the settings file gives it."""
        return self.agent_channel if "agent_channel" in self.model_fields_set else None

    def with_roles(self, stated: Mapping[str, str] | Sequence[str] | str) -> Self:
        """Adds the roles of `--role NAME=caller` to those of the settings."""
        if isinstance(stated, Mapping):
            stated = [f"{name}={role}" for name, role in stated.items()]
        roles = dict(self.transcripts.roles)
        for pair in [stated] if isinstance(stated, str) else stated:
            name, _, role = (part.strip() for part in pair.rpartition("="))
            if not name or role.lower() not in ROLES:
                raise InputError(f'--role "{pair}" is not understood; write NAME=caller or NAME=agent')
            roles[name] = ROLES[role.lower()]
        return self.model_copy(update={"transcripts": self.transcripts.model_copy(update={"roles": roles})})

    def with_agent_channel(self, side: str | None) -> Self:
        if side not in (None, "auto", "left", "right"):
            raise InputError(f'--agent-channel "{side}" is not known; use auto, left or right')
        return self.model_copy(update={"agent_channel": side}) if side else self
