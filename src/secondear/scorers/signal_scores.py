"""The signal measures' metrics, and how each is worked out from what was heard."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from secondear.audio.dialogue import Dialogue
from secondear.audio.hearing import Hearing
from secondear.audio.silences import mute_agent, unanswered
from secondear.audio.spans import Span, joined
from secondear.records.conversation import Role
from secondear.records.score import SIGNAL_DEFECTS, Metric, Moment, Score

_OF_TURNS = (
    Metric(name="response_gap_p50_s", low=0, better="lower"),
    Metric(name="response_gap_p95_s", low=0, better="lower"),
    Metric(name="agent_talk_ratio", low=0, high=1),
    Metric(name="caller_loudness_lufs"),
)
_OF_OVERLAPS = (
    Metric(name="barge_ins", low=0),
    Metric(name="ignored_barge_ins", low=0, better="lower"),
    Metric(name="time_to_yield_p50_s", low=0, better="lower"),
    Metric(name="backchannels", low=0),
    Metric(name="false_stops", low=0, better="lower"),
    Metric(name="talk_overs", low=0, better="lower"),
    Metric(name="talk_over_s", low=0, better="lower"),
)
_OF_THE_AGENT = (
    Metric(name="first_word_s", low=0, better="lower"),
    Metric(name="agent_words_per_minute", low=0),
    Metric(name="agent_loudness_lufs"),
)
_OF_ALL_SPEECH = (
    Metric(name="dead_air_s", low=0, better="lower"),
    Metric(name="loudness_lufs"),
    *(Metric(name=f"{kind}_s", low=0, better="lower") for kind in SIGNAL_DEFECTS),
)
_UNANSWERED = Metric(name="unanswered_s", low=0, better="lower")
METRICS = (
    Metric(name="duration_s", low=0),
    Metric(name="speech_s", low=0),
    _UNANSWERED,
    *_OF_TURNS,
    *_OF_OVERLAPS,
    *_OF_THE_AGENT,
    *_OF_ALL_SPEECH,
)

_NO_SPEECH = "No speech was found."
_NO_OVERLAPS = "Both voices are on one channel, where two at once are found only with --separate."
_NO_WORDS = "None of the agent's words are known. Give a transcript, or add --transcribe."
_SEPARATED = "From voices that were separated in a mixed recording."


def signal_scores(
    hearing: Hearing, dialogue: Dialogue, moments: Sequence[Moment], screens_off: Sequence[str]
) -> tuple[Score, ...]:
    """Returns a score on each of METRICS. One that cannot be measured has the reason in place of a value."""
    by_speaker = [
        _unanswered(hearing, dialogue),
        *_of_turns(hearing, moments),
        *_of_overlaps(hearing, moments),
        *_of_the_agent(hearing, dialogue),
    ]
    if hearing.layout == "mixed":
        by_speaker = [_marked_as_separated(score) for score in by_speaker]
    return (
        Score(metric="duration_s", value=hearing.duration_s),
        Score(metric="speech_s", value=_total_s(joined((m.span_s for m in hearing.speech), 0.0))),
        *by_speaker,
        *_of_all_speech(hearing, moments, screens_off),
    )


def why_unmeasured(hearing: Hearing, *roles: Role) -> str | None:
    """Why these speakers cannot be measured, if so."""
    if not hearing.speech:
        return _NO_SPEECH
    if hearing.why_not_separated:
        return hearing.why_not_separated
    for role in roles:
        if not _spans(hearing, role):
            return f"No speech was found on the {role}'s channel, so turn-taking was not measured."
    return None


def _unavailable(metrics: Sequence[Metric], reason: str) -> list[Score]:
    return [Score(metric=metric.name, status="cannot_tell", reason=reason) for metric in metrics]


def _marked_as_separated(score: Score) -> Score:
    if score.value is None:
        return score
    return replace(score, reason=f"{_SEPARATED} {score.reason}".strip())


def _unanswered(hearing: Hearing, dialogue: Dialogue) -> Score:
    if hearing.speech and hearing.why_not_separated:
        return Score(metric=_UNANSWERED.name, status="cannot_tell", reason=hearing.why_not_separated)
    if dialogue.agent.spans:
        waits = tuple(unanswered(dialogue, hearing.duration_s))
    else:
        waits = (mute_agent(dialogue, hearing.duration_s),)
    return Score(metric=_UNANSWERED.name, value=_total_s([wait.span_s for wait in waits]), moments=waits)


def _of_turns(hearing: Hearing, moments: Sequence[Moment]) -> list[Score]:
    if obstacle := why_unmeasured(hearing, "caller", "agent"):
        return _unavailable(_OF_TURNS, obstacle)
    gaps_s = [moment.duration_s for moment in moments if moment.kind == "response_gap"]
    agent_s = _total_s(_spans(hearing, "agent"))
    caller_s = _total_s(_spans(hearing, "caller"))
    return [
        percentile_score("response_gap_p50_s", gaps_s, 50, "The agent never answered the caller."),
        percentile_score("response_gap_p95_s", gaps_s, 95, "The agent never answered the caller."),
        Score(metric="agent_talk_ratio", value=round(agent_s / (agent_s + caller_s), 3)),
        _loudness(hearing, "caller"),
    ]


def _of_overlaps(hearing: Hearing, moments: Sequence[Moment]) -> list[Score]:
    if obstacle := why_unmeasured(hearing, "caller", "agent"):
        return _unavailable(_OF_OVERLAPS, obstacle)
    if not hearing.has_overlaps:
        return _unavailable(_OF_OVERLAPS, _NO_OVERLAPS)
    barge_ins = [moment.measurements for moment in moments if moment.kind == "barge_in"]
    backchannels = [moment.measurements for moment in moments if moment.kind == "backchannel"]
    talk_overs = [moment.measurements for moment in moments if moment.kind == "talk_over"]
    yields_s = [barge_in["time_to_yield_s"] for barge_in in barge_ins if barge_in["yielded"]]
    values = {
        "barge_ins": len(barge_ins),
        "ignored_barge_ins": len(barge_ins) - len(yields_s),
        "backchannels": len(backchannels),
        "false_stops": sum(backchannel["false_stop"] for backchannel in backchannels),
        "talk_overs": len(talk_overs),
        "talk_over_s": sum(talk_over["overlap_s"] for talk_over in talk_overs),
    }
    return [
        percentile_score("time_to_yield_p50_s", yields_s, 50, "The agent never stopped for a barge-in."),
        *(Score(metric=name, value=round(float(value), 3)) for name, value in values.items()),
    ]


def _of_the_agent(hearing: Hearing, dialogue: Dialogue) -> list[Score]:
    if obstacle := why_unmeasured(hearing, "agent"):
        return _unavailable(_OF_THE_AGENT, obstacle)
    first_word_s = dialogue.agent.spans[0][0]
    rings_s = [
        m.span_s[1] for m in hearing.line_sounds if m.kind == "ringback" and m.span_s[1] <= first_word_s
    ]
    return [
        Score(metric="first_word_s", value=round(first_word_s - max(rings_s, default=0.0), 3)),
        _speaking_rate(dialogue),
        _loudness(hearing, "agent"),
    ]


def _loudness(hearing: Hearing, role: Role) -> Score:
    metric = f"{role}_loudness_lufs"
    if role not in hearing.loudness_lufs:
        return Score(metric=metric, status="cannot_tell", reason="Both voices are on one channel.")
    return Score(metric=metric, value=hearing.loudness_lufs[role])


def _speaking_rate(dialogue: Dialogue) -> Score:
    """Measures words a minute over the agent's turns whose words are known, pauses included."""
    word_counts = {turn: len(dialogue.text("agent", turn).split()) for turn in dialogue.agent_turns.spans}
    spoken_s = _total_s([turn for turn, count in word_counts.items() if count])
    if not spoken_s:
        return Score(metric="agent_words_per_minute", status="cannot_tell", reason=_NO_WORDS)
    words = sum(word_counts.values())
    return Score(
        metric="agent_words_per_minute", value=round(60 * words / spoken_s, 1), reason=f"n = {words} words"
    )


def _of_all_speech(
    hearing: Hearing, moments: Sequence[Moment], screens_off: Sequence[str]
) -> Iterator[Score]:
    if not hearing.speech:
        yield from _unavailable(_OF_ALL_SPEECH, _NO_SPEECH)
        return
    powers = [10 ** (level / 10) for level in hearing.loudness_lufs.values()]
    weights = [_total_s(_spans(hearing, role)) if role else 1.0 for role in hearing.loudness_lufs]
    loudness_lufs = float(10 * np.log10(np.average(powers, weights=weights)))
    yield Score(metric="loudness_lufs", value=round(loudness_lufs, 1))
    for kind in ("dead_air", *SIGNAL_DEFECTS):
        if kind in screens_off:
            yield Score(metric=f"{kind}_s", status="cannot_tell", reason="This screen is switched off.")
        else:
            spans = joined((moment.span_s for moment in moments if moment.kind == kind), 0.0)
            yield Score(metric=f"{kind}_s", value=_total_s(spans))


def percentile_score(metric: str, values: Sequence[float], percent: int, if_none: str) -> Score:
    if not values:
        return Score(metric=metric, status="not_applicable", reason=if_none)
    return Score(
        metric=metric, value=round(float(np.percentile(values, percent)), 3), reason=f"n = {len(values)}"
    )


def _spans(hearing: Hearing, role: Role | None) -> list[Span]:
    """The speaker's own speech, without a recorded notice."""
    return [m.span_s for m in hearing.speech if m.role == role and not m.measurements.get("third_voice")]


def _total_s(spans: Sequence[Span]) -> float:
    return round(sum((end_s - start_s for start_s, end_s in spans), 0.0), 3)
