"""The scores of a simulated call's planned events, whose times are known exactly."""

from secondear.records.fingerprint import fingerprint
from secondear.records.score import Metric, Source

THINKING = "caller_thinking"
CALLERS_OWN_SILENCES = (THINKING, "planned_silence", "planned_pause")
REACTIONS = {
    "barge_in": "yield_rate",
    "backchannel": "backchannel_false_stop_rate",
    "side_talk": "side_talk_false_stop_rate",
    "pause": "pause_jump_in_rate",
    "silence": "silence_reprompt_rate",
}
PLANNED = Source(
    kind="measure",
    name="planned events",
    fingerprint=fingerprint("planned events", 1),
    metrics=(
        Metric(name="yield_rate", low=0, high=1, better="higher"),
        Metric(name="yield_time_s", low=0, better="lower"),
        Metric(name="backchannel_false_stop_rate", low=0, high=1, better="lower"),
        Metric(name="side_talk_false_stop_rate", low=0, high=1, better="lower"),
        Metric(name="pause_jump_in_rate", low=0, high=1, better="lower"),
        Metric(name="silence_reprompt_rate", low=0, high=1, better="higher"),
    ),
)
