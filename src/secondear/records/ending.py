"""Why a conversation ended, in our words, whichever platform said it."""

import re
from functools import lru_cache

# The first that fits. The names are tau2-bench's, where it has one.
_REASONS = {
    "voicemail": "voicemail|machine|ivr_reached",
    "no_answer": "no_answer|did_not_answer|busy|dial_failed|declined|not_joined|invalid_destination|spam",
    "too_many_errors": "too_many_errors",
    "context_window_exceeded": "context_window|token_limit|max_tokens",
    "max_steps": "max_steps|step_limit|max_turns",
    "user_error": "^user_error|^caller_(left_early|out_of_character)",
    "agent_error": "^agent_error",
    "infrastructure_error": (
        "infrastructure|connection_refused|concurrency|payment|credit|quota|budget|telephony|sip_|network"
    ),
    "error": "error|connection_dropped|fail|fault|not_found|not_valid|shutdown|join_timed_out",
    "transfer": "transfer(?!_cancelled)|forward|hand_?off|take_over",
    "silence": "silence|agent_silent|inactiv",
    "timeout": "max(imum)?_duration|time_?out|timed_out|time_limit|never_stopped",
    "agent_stop": "^(agent|assistant|bot)_(stop|end|hang|hung|said)|end_call",
    "user_stop": "^(user|customer|caller|client|participant)_(stop|end|h[au]ng|disconn|request)|remote_party",
    "ended": "^(hang_?up|hung_up|ended|completed?|task_completed|normal|manual.*)$",
}
_NORMAL = ("user_stop", "agent_stop", "transfer", "ended")
_NOT_THE_AGENTS = ("voicemail", "no_answer", "user_error", "infrastructure_error")


@lru_cache(maxsize=1024)
def end_reason(stated: str) -> str:
    words = re.sub(r"[\W_]+", "_", stated[:300].lower()).strip("_")
    return next((name for name, pattern in _REASONS.items() if re.search(pattern, words)), "other")


def is_completed(stated: str) -> bool | None:
    """The completion bit. None where the reason is unknown, or says nothing of the agent."""
    reason = end_reason(stated)
    return None if reason in (*_NOT_THE_AGENTS, "other") else reason in _NORMAL
