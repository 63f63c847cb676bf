"""The optional `secondear.toml`."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator

from secondear.records.planted import Defect


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Timing(Section):
    dead_air_s: float = Field(default=3.0, gt=0)
    slow_response_s: float = Field(default=2.0, gt=0)
    slow_yield_s: float = Field(default=1.0, gt=0)


class Judging(Section):
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout_s: float = Field(default=120, gt=0)
    max_output_tokens: int = Field(default=4096, ge=1)
    temperature: float | None = Field(default=None, ge=0)


class Price(Section):
    """In USD per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    audio: float | None = Field(default=None, ge=0)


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
    alt_epsilon: float = Field(default=0.15, ge=0, le=1)


class Sensitivity(Section):
    least_drop: float = Field(default=1, gt=0)
    margin: float = Field(default=0.2, gt=0, le=1)
    least_recall: float = Field(default=0.5, ge=0, le=1)


class Review(Section):
    always: tuple[Defect, ...] = ("clipping", "resampling")
    hours: float = Field(default=2, gt=0)
    minutes_per_call: float = Field(default=3, gt=0)


class Server(Section):
    public_url: str = Field(default="http://127.0.0.1:8765", pattern=r"^https?://[\w.:\[\]-]+/?$")

    @field_validator("public_url")
    @classmethod
    def _without_slash(cls, url: str) -> str:
        return url.rstrip("/")


class Settings(Section):
    time_zone: str = "UTC"
    agent_channel: Literal["left", "right"] = "right"
    transcribe_model: str = "small"
    retention_days: int | None = Field(default=None, ge=1, le=36_500)
    server: Server = Server()
    timing: Timing = Timing()
    judging: Judging = Judging()
    people: People = People()
    validation: Validation = Validation()
    sensitivity: Sensitivity = Sensitivity()
    review: Review = Review()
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
