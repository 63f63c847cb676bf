"""Plain words and numbers, shared by the terminal and the pages."""

from secondear.records.incidents import SEVERE, Incident
from secondear.records.reply import Usage
from secondear.records.score import FAULT_SEVERITY, WORD_FINDINGS, Moment
from secondear.records.scored import ScoredConversation
from secondear.records.spending import dollars
from secondear.records.verdict import Standing
from secondear.render.numbers import clock, counted, number
from secondear.render.word_findings import finding, is_disagreement, with_versions

_LONGEST_REASON = 300
_FAULTS = {
    "response_gap": "Slow reply",
    "barge_in": "Kept talking",
    "backchannel": "False stop",
    "talk_over": "Talk-over",
    "resampling": "Sample-rate fault",
    "dropout": "Dropouts",
    "truncation": "Cut off",
    "rule_violation": "Rule broken",
    "wrong_readback": "Wrong read-back",
    "invented_argument": "Invented tool argument",
}
_IN_TEXT = {
    "task_failed": "The verified outcome is a failure.",
    "unfinished": "The conversation did not end normally.",
    "repeated_request": "The caller had to say it again.",
    "perceived_error": "The caller seems to think that the agent was wrong.",
    "voicemail": "The call reached voicemail, and no person.",
    "phone_menu": "The call reached a phone menu, and no person.",
    "agent_loop": "The agent repeated itself.",
    "tool_error": "A tool answered with an error.",
}
_TONES = {"trusted": "good", "not_trusted": "severe", "rubric_unclear": "severe"}
_TONES |= dict.fromkeys(("recalibrate", "inconclusive", "stale"), "moderate")
_LABELS = {
    "agent": "Agent version",
    "completed": "Ended normally",
    "clarifying_questions": "Clarifying questions before acting",
    "reached_person": "Reached a person",
    "handoff": "Handed to a person",
    "with_faults": "Calls with a fault",
    "needs_review": "Calls sent to review",
    "response_gap_p50_s": "Response gap, median",
    "response_gap_p95_s": "Response gap, p95",
    "reported_response_gap_p50_s": "Gap as the platform reports it",
    "first_word_p50_s": "Time to the agent's first word, median",
    "agent_words_per_minute": "Agent's words a minute",
    "time_to_yield_p50_s": "Time to yield, median",
    "ignored_barge_in_rate": "Barge-ins ignored",
    "false_stop_rate": "False stops on backchannels",
    "yield_rate": "Yields to a planned barge-in",
    "yield_time_s": "Time to yield to it",
    "backchannel_false_stop_rate": "Stops for a planned backchannel",
    "side_talk_false_stop_rate": "Stops for side talk",
    "pause_jump_in_rate": "Jumps into a pause",
    "silence_reprompt_rate": "Prompts a silent caller",
    "with_talk_over": "Calls with talk-over",
    "with_dead_air": "Calls with dead air",
    "agent_talk_ratio": "Agent's share of talk",
    "agent_loudness_lufs": "Agent loudness",
    "caller_loudness_lufs": "Caller loudness",
    "loudness_lufs": "Loudness of mixed calls",
    "wrong_readbacks": "Wrong read-backs",
    "invented_arguments": "Invented tool arguments",
    "word_error_rate": "Word error rate on the caller",
}
_STAGES = {
    "endpointing": "Wait for the end of the turn",
    "recognition": "Speech recognition time",
    "model": "Model time",
    "tool": "Tool time",
    "synthesis": "Speech synthesis time",
}
_LABELS |= {f"latency_{stage}_p50_s": f"{name}, median" for stage, name in _STAGES.items()}
_LABELS |= {f"latency_{stage}_p95_s": f"{name}, p95" for stage, name in _STAGES.items()}


def label(name: str) -> str:
    if name.startswith("rule_") and name not in ("rule_violation", "rule_violations"):
        return f"Kept the rule {name.removeprefix('rule_')}"
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def fault_name(kind: str) -> str:
    return _FAULTS.get(kind) or label(kind)


def incident_name(incident: Incident) -> str:
    return "Disputed value" if is_disagreement(incident.cause) else fault_name(incident.cause.kind)


def severity_word(severity: float) -> str:
    if severity >= SEVERE:
        return "severe"
    return "moderate" if severity >= FAULT_SEVERITY else "minor"


def standing(verdict: Standing) -> str:
    name = verdict.name.replace("_", " ")
    if verdict.except_languages:
        return f"{name}, but not for {', '.join(verdict.except_languages[:5])}"
    return name


def tone(verdict: str) -> str:
    """Returns the style sheet's name for a verdict's colour."""
    return _TONES.get(verdict, "minor")


def spent(model: str, usage: Usage) -> str:
    return (
        f"{model}: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out. Cost: "
        f"{dollars(usage.cost_usd)}."
    )


def channel_map(scored: ScoredConversation) -> str:
    conversation = scored.conversation
    if scored.layout == "text":
        return "no audio"
    if scored.speakers is None:
        return "voices mixed"
    if scored.speakers == "transcript":
        return "voices mixed, and told apart by the transcript's times"
    if scored.speakers == "voices":
        order = "second" if conversation.agent_is_second_voice else "first"
        text = f"voices mixed, and told apart by their sound; the agent speaks {order}"
    elif conversation.tracks[0].channel is None:
        return "a file per speaker"
    else:
        sides = {0: "left", 1: "right"}
        text = ", ".join(
            f"{track.role} {sides.get(track.channel or 0, f'on channel {track.channel}')}"
            for track in conversation.tracks
        )
    side = conversation.agent_side
    if side and side.reasons:
        return f"{text} (the agent was found because {' and '.join(side.reasons[:2])})"
    is_stated = conversation.channel_map_declared or (side is not None and side.basis == "stated")
    return text if is_stated else f"{text} (assumed)"


def place(incident: Incident) -> str:
    is_at_logged_turn = incident.cause.measurements.get("reported") and incident.cause.turn is not None
    if incident.span_s and not is_at_logged_turn:
        return clock(incident.span_s[0])
    turn = incident.cause.turn
    return "" if turn is None else f"turn {turn + 1}"


def moment_place(moment: Moment) -> str:
    return place(Incident((moment,)))


def describe(incident: Incident) -> str:
    return with_versions(without_quotes(incident), incident.cause)


def without_quotes(incident: Incident) -> str:
    if incident.cause.kind in WORD_FINDINGS:
        return finding(incident.cause)
    if incident.score and incident.cause.kind == "rule_violation":
        return f"{incident.score.metric.removeprefix('rule_')}: {incident.score.reason}"
    if incident.score and incident.judge:
        reason = incident.score.reason[:_LONGEST_REASON]
        return f'It failed the check "{incident.score.metric}" by {incident.judge}. {reason}'.strip()
    if incident.cause.kind in _IN_TEXT:
        return _IN_TEXT[incident.cause.kind]
    others = [m for m in incident.moments if m is not incident.cause]
    if incident.cause.kind == "dead_air":
        others = [m for m in others if m.kind != "response_gap"]  # the same silence
    return " ".join(dict.fromkeys(sentence(moment) for moment in [incident.cause, *others]))


def sentence(moment: Moment) -> str:
    if moment.kind in WORD_FINDINGS:
        return with_versions(finding(moment), moment)
    measured = moment.measurements
    seconds = f"{moment.duration_s:.1f} s"
    voice = f"The {moment.role}'s voice" if moment.role else "The speech"
    match moment.kind:
        case "response_gap" if measured.get("reported"):
            return f"By the log's times, the agent took {seconds} to reply."
        case "response_gap":
            return f"The agent took {seconds} to reply."
        case "no_reply" if measured.get("silent"):
            return "Nobody speaks in this recording, so the agent never did."
        case "no_reply" if measured.get("never_spoke"):
            return "The agent never spoke."
        case "no_reply":
            return f"The caller was left without an answer for {seconds}."
        case "dead_air" if moment.role is None:
            return f"Nobody spoke for {seconds}."
        case "dead_air" if measured.get("unsure"):
            return f"Nobody spoke for {seconds}, perhaps waiting for the {moment.role} (unsure)."
        case "dead_air":
            return f"Nobody spoke for {seconds}, waiting for the {moment.role}."
        case "barge_in" if measured["yielded"]:
            return f"The caller cut in, and the agent took {measured['time_to_yield_s']:.1f} s to stop."
        case "barge_in":
            return f"The caller cut in for {seconds}, and the agent did not stop."
        case "backchannel":
            did = "stopped for" if measured["false_stop"] else "talked on through"
            return f"The agent {did} a short acknowledgement."
        case "talk_over":
            return f"The agent talked over the caller for {measured['overlap_s']:.1f} s."
        case "clipping":
            share = number(measured["share"], "share")
            return f"{voice} is distorted: up to {share} of its samples are clipped."
        case "noise" if measured.get("second_voice"):
            return (
                f"{voice} has a second voice behind it, {measured['snr_db']:.0f} dB quieter, for {seconds}."
            )
        case "noise":
            return f"{voice} is only {measured['snr_db']:.0f} dB above the noise, for {seconds}."
        case "resampling":
            return f"{voice} lost everything above {measured['bandwidth_hz']:,.0f} Hz, for {seconds}."
        case "dropout" if measured.get("repeated"):
            return f"{voice} is choppy: {measured['holes']:.0f} short pieces are repeated."
        case "dropout" if measured.get("deleted"):
            return f"{voice} is choppy: it jumps {measured['holes']:.0f} times, as if pieces were left out."
        case "dropout":
            return f"{voice} drops out {measured['holes']:.0f} times, losing {measured['lost_s']:.2f} s."
        case "echo":
            where = " on the other channel" if measured["on_other_channel"] else ""
            return (
                f"{voice} echoes{where} after {1000 * measured['delay_s']:.0f} ms, "
                f"{-measured['gain_db']:.0f} dB quieter."
            )
        case "truncation":
            return f"{voice} is cut off in the middle of a sound."
        case "overdub" if "repeats" in measured:
            times = counted(round(measured["repeats"]) + 1, "time")
            return (
                f"{voice} stutters: the same {1000 * measured['piece_s']:.0f} ms is played {times} in a row."
            )
        case "overdub":
            twin = clock(max(0, moment.span_s[0] + measured["twin_after_s"]))
            return (
                f"{voice} holds {1000 * measured['length_s']:.0f} ms of the very sound that is heard at "
                f"about {twin}."
            )
    return f"{label(moment.kind)}, {seconds}."
