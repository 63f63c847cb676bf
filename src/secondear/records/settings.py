"""The optional `secondear.toml`."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Timing(Section):
    dead_air_s: float = Field(default=3.0, gt=0)
    slow_response_s: float = Field(default=2.0, gt=0)
    slow_yield_s: float = Field(default=1.0, gt=0)


class Settings(Section):
    time_zone: str = "UTC"
    agent_channel: Literal["left", "right"] = "right"
    transcribe_model: str = "small"
    timing: Timing = Timing()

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
