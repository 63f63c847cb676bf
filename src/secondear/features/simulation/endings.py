"""Why a simulated conversation ends."""

from secondear.text.written import storable

# These say nothing of the agent, so they earn no reward, not even 0.
OUTAGE = "infrastructure_error"
LEFT_EARLY = "caller_left_early"
OUT_OF_CHARACTER = "caller_out_of_character"
REFUSED = "connection_refused"
TO_BE_RETRIED = (OUTAGE, REFUSED)
NOT_THE_AGENTS = (*TO_BE_RETRIED, LEFT_EARLY, OUT_OF_CHARACTER)
TEST_FAULTS = (*NOT_THE_AGENTS, "connection_dropped")  # in a test, neither a pass nor a failure
NORMAL = ("user_stop", "agent_stop")


class Ended(Exception):
    """The conversation cannot go on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason = reason
        self.detail = storable(detail)  # it may quote the agent
