"""Each metric's plain name, unit and explanation, for every page."""

import re
from dataclasses import dataclass

from secondear.render.numbers import number, three_digits
from secondear.render.wording import label

_STAGE_TIME = re.compile(r"latency_[a-z]+_p(50|95)_s")
_YES_OR_NO = "yes or no"
_METRICS = {
    "duration_s": ("Length", "s", "How long the recording is."),
    "speech_s": ("Speech", "s", "How long somebody was speaking."),
    "turns": ("Turns", "", "How many turns the conversation has."),
    "completed": ("Ended normally", _YES_OR_NO, "It did not end in an error or at a limit."),
    "reached_person": ("Reached a person", _YES_OR_NO, "It was not voicemail or a phone menu."),
    "handoff": ("Handed to a person", _YES_OR_NO, "The agent passed the caller on."),
    "reward": ("Task success", "", "The verified result of the task, where 1 is done."),
    "response_gap_p50_s": ("Response gap, median", "s", "The caller's usual wait for a reply."),
    "response_gap_p95_s": ("Response gap, p95", "s", "Only one reply in twenty took longer."),
    "reported_response_gap_p50_s": ("Reported response gap", "s", "The usual wait, by the platform's log."),
    "first_word_s": ("Time to the first word", "s", "How long the agent took to start speaking."),
    "unanswered_s": ("Left unanswered", "s", "How long the caller waited for a reply that never came."),
    "dead_air_s": ("Dead air", "s", "Long silences in which nobody spoke."),
    "agent_talk_ratio": ("Agent's share of talk", "%", "How much of the speech was the agent's."),
    "agent_words_per_minute": ("Agent's pace", "words a minute", "How fast the agent spoke."),
    "agent_loudness_lufs": ("Agent loudness", "LUFS", "Nearer to zero is louder."),
    "caller_loudness_lufs": ("Caller loudness", "LUFS", "Nearer to zero is louder."),
    "loudness_lufs": ("Loudness", "LUFS", "Of both voices. Nearer to zero is louder."),
    "barge_ins": ("Caller interruptions", "", "Times that the caller cut in."),
    "ignored_barge_ins": ("Interruptions ignored", "", "Times that the agent did not stop for the caller."),
    "time_to_yield_p50_s": ("Time to yield, median", "s", "How long the agent took to stop when cut off."),
    "backchannels": ("Acknowledgements", "", "Short sounds such as “mm-hm” while the agent spoke."),
    "false_stops": ("False stops", "", "Times that the agent stopped for a mere acknowledgement."),
    "talk_overs": ("Talk-overs", "", "Times that the agent spoke over the caller."),
    "talk_over_s": ("Time talking over", "s", "How long the agent spoke over the caller."),
    "clipping_s": ("Clipping", "s", "Speech so loud that it is distorted."),
    "resampling_s": ("Sample-rate fault", "s", "Speech that lost its high frequencies."),
    "noise_s": ("Noise", "s", "Speech that is barely above the background."),
    "dropout_s": ("Dropouts", "s", "Speech with holes or jumps in it."),
    "echo_s": ("Echo", "s", "Speech that is heard again a moment later."),
    "truncation_s": ("Cut off", "s", "Speech that stops in the middle of a sound."),
    "overdub_s": ("Overdub", "s", "The same piece of sound, played twice."),
    "sound_clarity": ("Clarity", "out of 5", "A model's estimate of how clear the speech is."),
    "sound_dnsmos": ("Sound quality", "out of 5", "The DNSMOS model's estimate of a listener's mark."),
    "suspect_duration": ("Doubtful length", _YES_OR_NO, "The recording and the log differ in length."),
    "suspect_offset": ("Doubtful timing", _YES_OR_NO, "The recording and the log's times do not line up."),
    "tool_errors": ("Tool errors", "", "Tool calls that answered with an error."),
    "clarifying_questions": ("Clarifying questions", "", "Questions that the agent asked before acting."),
    "repeated_requests": ("Repeated requests", "", "Times that the caller had to say it again."),
    "agent_loops": ("Agent loops", "", "Times that the agent repeated itself."),
    "perceived_errors": ("Perceived errors", "", "Times that the caller seemed to find the agent wrong."),
    "wrong_readbacks": ("Wrong read-backs", "", "Values that the agent read back wrongly."),
    "invented_arguments": ("Invented tool arguments", "", "Values sent to a tool that nobody had given."),
    "unbacked_claims": ("Unbacked claims", "", "Things said to be done that no tool call did."),
    "misheard_values": ("Misheard values", "", "Values that the agent heard differently than was said."),
    "misspoken_values": ("Misspoken values", "", "Values that the agent spoke differently than it wrote."),
    "word_error_rate": ("Word error rate", "%", "The share of the caller's words that were misheard."),
    "rule_violations": ("Rules broken", "", "How often your rules were broken."),
}


@dataclass(frozen=True)
class PlainMetric:
    name: str
    unit: str = ""
    explanation: str = ""

    def shown(self, value: float) -> str:
        if self.unit == _YES_OR_NO and value in (0, 1):
            return "Yes" if value else "No"
        if self.unit in ("%", _YES_OR_NO):
            return number(value, "share")
        return f"{three_digits(value)} {self.unit}".strip()


def plain_metric(metric: str) -> PlainMetric:
    if metric in _METRICS:
        return PlainMetric(*_METRICS[metric])
    if metric.startswith("rule_"):
        return PlainMetric(label(metric), _YES_OR_NO, "One of your rules.")
    if _STAGE_TIME.fullmatch(metric):
        return PlainMetric(label(metric), "s", "One stage of the agent's replies, by its own trace.")
    return PlainMetric(label(metric))


def is_unremarkable(metric: str, value: float | None) -> bool:
    """Whether a page folds it away. A zero is, unless it means that something went wrong."""
    if value is None:
        return True
    is_rule = metric.startswith("rule_") and metric != "rule_violations"
    is_zero_bad = is_rule or metric in ("completed", "reached_person", "reward")
    return value == 0 and not is_zero_bad
