"""Why a conversation ended, in our words, whichever platform said it."""

import re
from functools import lru_cache

_ACCOUNT = "concurrency|payment|credit|quota|budget|funds"
# The first that fits. The names are tau2-bench's, where it has one.
_REASONS = (
    # Vapi says first at what stage a call ended, and the words after that would mislead.
    ("infrastructure_error", "^call_start_|failed_to_connect|outbound_sip|transport_(never|conn|miss)"),
    ("infrastructure_error", f"^(pipeline|call_in_progress)_error.*({_ACCOUNT})"),
    ("infrastructure_error", "^phone_call_provider|^vonage_disconnected"),
    ("error", "^(pipeline|call_in_progress)_error|^call_forwarding_|returned_(invalid|no)_assistant"),
    ("no_answer", "^call_ringing_(?!.*transfer)|^scheduled_call|^registered_call_timeout"),
    ("user_stop", "^customer_ended_call"),
    ("agent_stop", "^call_ending_hook_executed_say"),
    ("ended", "^(call_in_progress_)?(sip|twilio|vonage|telnyx)_completed"),
    ("voicemail", "voicemail|machine|ivr_reached"),
    ("no_answer", "no_answer|did_not_answer|busy|dial_failed|declined|not_joined|invalid_destination|spam"),
    ("no_answer", "misdialed|^vonage_rejected"),
    ("too_many_errors", "too_many_errors"),
    ("context_window_exceeded", "context_window|token_limit|max_tokens"),
    ("max_steps", "max_steps|step_limit|max_turns"),
    ("user_error", "^user_error|^caller_(left_early|out_of_character)|microphone_permission"),
    ("agent_error", "^agent_error"),
    ("infrastructure_error", f"infrastructure|connection_refused|{_ACCOUNT}|telephony|sip_|network"),
    ("error", "error|connection_dropped|fail|fault|not_found|not_valid|shutdown|join_timed_out"),
    ("transfer", "transfer(?!_cancelled)|forward|hand_?off|take_over"),
    ("silence", "silence|agent_silent|inactiv"),
    ("timeout", "max(imum)?_duration|time_?out|timed_out|time_limit|never_stopped"),
    ("agent_stop", "^(agent|assistant|bot)_(stop|end|hang|hung|said)|end_call"),
    ("user_stop", "^(user|customer|caller|client|participant)_(stop|end|h[au]ng|disconn|request)"),
    ("user_stop", "remote_party"),
    ("ended", "^(hang_?up|hung_up|ended|completed?|task_completed|normal|manual.*)$"),
)
_NORMAL = ("user_stop", "agent_stop", "transfer", "ended")
_NOT_THE_AGENTS = ("voicemail", "no_answer", "user_error", "infrastructure_error")


@lru_cache(maxsize=1024)
def end_reason(stated: str) -> str:
    words = re.sub(r"[\W_]+", "_", stated[:300].lower()).strip("_")
    return next((name for name, pattern in _REASONS if re.search(pattern, words)), "other")


def in_words(stated: str) -> str:
    """Writes a platform's code as people would: "silence-timed-out" is "silence timeout"."""
    if " " in stated:
        return stated.rstrip(".")
    words = re.sub(r"[-_.]+", " ", stated.removeprefix("call.in-progress.")).strip()
    words = words.replace("vapifault", "at Vapi:").replace("providerfault", "at the provider:")
    return words.replace("timed out", "timeout")


def is_completed(stated: str) -> bool | None:
    """The completion bit. None where the reason is unknown, or says nothing of the agent."""
    reason = end_reason(stated)
    return None if reason in (*_NOT_THE_AGENTS, "other") else reason in _NORMAL
