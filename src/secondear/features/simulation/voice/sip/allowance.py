"""How much one run may dial one SIP address. A call may ring a real phone, and be billed by the minute."""

from dataclasses import dataclass

from secondear.features.simulation.endings import OUTAGE, REFUSED, Ended
from secondear.records.errors import InputError
from secondear.records.reply import Usage
from secondear.records.settings import Calls
from secondear.records.spending import JudgePlan


@dataclass(frozen=True, kw_only=True)
class DialPlan(JudgePlan):
    most_minutes: float

    def __str__(self) -> str:
        calls = "1 call" if self.requests == 1 else f"{self.requests:,} calls"
        return (
            f"{self.judge}: {calls} will be dialled through {self.host}, for at most {self.most_minutes:g} "
            "minutes in all. Any charge for them is not known here."
        )


def dial_plan(name: str, host: str, calls: int, settings: Calls) -> DialPlan:
    """Raises InputError if there are more calls than the settings allow."""
    if calls > settings.max_sip_calls:
        raise InputError(
            f"This would dial {name} {calls:,} times, and the cap is {settings.max_sip_calls:,}. Play fewer "
            "tasks or trials, or raise max_sip_calls under [calls] in secondear.toml."
        )
    return DialPlan(
        judge=name,
        host=host,
        requests=calls,
        usage=Usage(cost_usd=None),
        most_minutes=settings.max_sip_minutes,
    )


@dataclass
class Allowance:
    """What has been used so far, second tries included."""

    calls: int = 0
    connected_s: float = 0.0
    rejection: str | None = None  # of the password. Carriers lock an account that keeps trying.

    def take_call(self, settings: Calls) -> None:
        if self.rejection:
            raise Ended(REFUSED, f"This call was not dialled. {self.rejection}")
        if self.calls >= settings.max_sip_calls:
            raise _used_up(f"{settings.max_sip_calls:,} calls", "max_sip_calls")
        self.take_time(0, settings)
        self.calls += 1

    def take_time(self, seconds: float, settings: Calls) -> None:
        self.connected_s += seconds
        if self.connected_s >= 60 * settings.max_sip_minutes:
            raise _used_up(f"{settings.max_sip_minutes:g} minutes", "max_sip_minutes")


def _used_up(amount: str, setting: str) -> Ended:
    return Ended(
        OUTAGE,
        f"The run reached its cap of {amount} over SIP. Raise {setting} under [calls] in secondear.toml.",
    )
