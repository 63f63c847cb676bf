"""What the platform's own log says about a call. It is shown apart, and never mixed with measurements."""

from itertools import pairwise

from secondear.records.conversation import Conversation
from secondear.records.fingerprint import fingerprint
from secondear.records.score import Assessment, Metric, Score, Source
from secondear.scorers.scorer import Subject
from secondear.scorers.signal import percentile_score

_TOLERATED_SHARE = 0.05
_TOLERATED_S = 1.0  # logs often hold whole seconds


class ReportedFigures:
    source = Source(
        kind="measure",
        name="reported",
        fingerprint=fingerprint("reported", 1),
        metrics=(
            Metric(name="reported_response_gap_p50_s", low=0, better="lower"),
            Metric(name="suspect_duration", low=0, high=1, better="lower"),
        ),
    )

    def input_hash(self, conversation: Conversation) -> str | None:
        times = [(turn.role, turn.start_s, turn.end_s) for turn in conversation.turns]
        if conversation.reported_duration_s is None and all(
            turn.start_s is None for turn in conversation.turns
        ):
            return None
        return fingerprint(times, conversation.reported_duration_s, conversation.recording_hash)

    def assess(self, subject: Subject, input_hash: str) -> Assessment:
        conversation, heard_s = subject.scored.conversation, subject.scored.scores.get("duration_s")
        scores, warnings = [], []
        turns = []
        for number, turn in enumerate(conversation.turns, 1):
            if heard_s and turn.start_s and turn.start_s > heard_s + _TOLERATED_S:
                warnings.append(
                    f"Turn {number} starts at {turn.start_s:g} s, after the recording ends; not timed."
                )
            elif turn.role in ("caller", "agent") and (turn.text or turn.end_s):
                turns.append(turn)
        gaps_s = [
            reply.start_s - turn.end_s
            for turn, reply in pairwise(turns)
            if (turn.role, reply.role) == ("caller", "agent")
            and turn.end_s is not None
            and reply.start_s is not None
            and reply.start_s >= turn.end_s
        ]
        if turns:
            scores.append(
                percentile_score("reported_response_gap_p50_s", gaps_s, 50, "The log times no reply.")
            )
        if heard_s and (stated_s := conversation.reported_duration_s) is not None:
            suspect = abs(heard_s - stated_s) > max(_TOLERATED_S, _TOLERATED_SHARE * stated_s)
            reason = f"The recording lasts {heard_s:.1f} s, and its metadata says {stated_s:.1f} s."
            scores.append(Score(metric="suspect_duration", value=float(suspect), reason=reason))
            if suspect:
                warnings.append(
                    f"Suspect recording. {reason} Its sample rate may be wrong, and its timing too."
                )
        return Assessment(
            source=self.source, input_hash=input_hash, scores=tuple(scores), details={"warnings": warnings}
        )
